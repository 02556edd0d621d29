"""Subgroup fairness γ."""

from typing import ClassVar

from gx_fairness.expectations.base import CONFIDENCE_FIELDS, FairnessExpectation, Fields, Number
from gx_fairness.measures.check import Check
from gx_fairness.measures.deviation import SubgroupFairness
from gx_fairness.measures.rate_check import RateCheck
from gx_fairness.measures.settings import Settings


class ExpectSubgroupFairnessToBeBelow(FairnessExpectation):
    """Expect each group's distance from the overall rate, times its share of rows, to be small.

    Args:
        threshold: The largest γ that passes.
    """

    threshold: Number

    refuses: ClassVar[frozenset[str]] = CONFIDENCE_FIELDS

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        return RateCheck(settings, values["threshold"], SubgroupFairness())
