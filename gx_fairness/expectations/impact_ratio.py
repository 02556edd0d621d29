"""The four-fifths rule."""

from gx_fairness.expectations.base import FairnessExpectation, Fields, Number
from gx_fairness.measures.check import Check
from gx_fairness.measures.rate_check import RateCheck
from gx_fairness.measures.ratios import ImpactRatio
from gx_fairness.measures.settings import Settings


class ExpectImpactRatioToSatisfyFourFifthsRule(FairnessExpectation):
    """Expect the lowest favorable rate to be at least four fifths of the highest.

    Args:
        min_ratio: The smallest ratio that passes.
    """

    min_ratio: Number = 0.8

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        return RateCheck(settings, values["min_ratio"], ImpactRatio())
