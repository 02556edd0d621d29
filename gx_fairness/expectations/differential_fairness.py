"""ε-differential fairness."""

from gx_fairness.expectations.base import FairnessExpectation, Fields, Number
from gx_fairness.measures.check import Check
from gx_fairness.measures.rate_check import RateCheck
from gx_fairness.measures.ratios import EIGHTY_PERCENT_RULE, DifferentialFairness
from gx_fairness.measures.settings import Settings


class ExpectDifferentialFairnessToBeBelow(FairnessExpectation):
    """Expect no outcome to be more than e^threshold times as likely in one subgroup as in another.

    Without `favorable_outcome`, each outcome value is a class of its own.

    Args:
        threshold: The largest ε that passes.
        smoothing: A pseudo-count added to each outcome of each subgroup.
    """

    threshold: Number
    smoothing: Number = 0

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        return RateCheck(settings, values["threshold"], DifferentialFairness(values["smoothing"]))


class ExpectDifferentialFairnessToSatisfyEightyPercentRule(FairnessExpectation):
    """Expect each subgroup's chance of every outcome to be at least 80% of any other's.

    Args:
        smoothing: A pseudo-count added to each outcome of each subgroup.
    """

    smoothing: Number = 0

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        return RateCheck(settings, EIGHTY_PERCENT_RULE, DifferentialFairness(values["smoothing"]))
