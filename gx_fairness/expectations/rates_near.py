"""Rates near an expected rate."""

from typing import Optional

from gx_fairness.expectations.base import FairnessExpectation, Fields, Number
from gx_fairness.measures.check import Check
from gx_fairness.measures.deviation import RateDistance
from gx_fairness.measures.rate_check import RateCheck
from gx_fairness.measures.settings import Settings


class ExpectSubgroupRatesToBeNear(FairnessExpectation):
    """Expect each subgroup's favorable rate to be near one rate.

    Args:
        threshold: The largest distance that passes.
        expected_rate: That rate; if set, one group is enough. Unset, it is the overall rate.
    """

    threshold: Number
    expected_rate: Optional[Number] = None

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        return RateCheck(settings, values["threshold"], RateDistance(values["expected_rate"]))
