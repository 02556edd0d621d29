"""ψ_intersect."""

from gx_fairness.expectations.base import FairnessExpectation, Fields, Number, Text
from gx_fairness.measures.check import Check
from gx_fairness.measures.disparity import Disparity
from gx_fairness.measures.rate_check import RateCheck
from gx_fairness.measures.settings import Settings


class ExpectIntersectionalDisparityToBeBelow(FairnessExpectation):
    """Expect the favorable rates of all subgroups to lie close together.

    A subgroup is one combination of values of all protected columns.

    Args:
        threshold: The largest value that passes.
        aggregate: How the gaps of all pairs are combined: `max`, `sum` or `mean`.
    """

    threshold: Number
    aggregate: Text = "max"

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        return RateCheck(settings, values["threshold"], Disparity(values["aggregate"]))
