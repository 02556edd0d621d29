"""ψ_indep."""

from gx_fairness.expectations.base import FairnessExpectation, Fields, Number, Text
from gx_fairness.measures.check import Check
from gx_fairness.measures.disparity import Disparity
from gx_fairness.measures.rate_check import RateCheck
from gx_fairness.measures.settings import Settings


class ExpectIndependentDisparityToBeBelow(FairnessExpectation):
    """Expect the favorable rates to lie close together for each protected column alone.

    Args:
        threshold: The largest value that passes.
        aggregate: How the gaps within a column are combined: `max`, `sum` or `mean`.
        column_aggregate: How the columns' values are combined: `max`, `sum` or `mean`.
    """

    threshold: Number
    aggregate: Text = "max"
    column_aggregate: Text = "max"

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        measure = Disparity(values["aggregate"])
        return RateCheck(settings, values["threshold"], measure, str(values["column_aggregate"]))
