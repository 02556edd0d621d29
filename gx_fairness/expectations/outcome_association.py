"""Association of the outcome with the protected columns."""

from typing import ClassVar

from gx_fairness.expectations.base import (
    CONFIDENCE_FIELDS,
    FairnessExpectation,
    Fields,
    Number,
    Text,
)
from gx_fairness.measures.association import Association
from gx_fairness.measures.check import Check
from gx_fairness.measures.rate_check import RateCheck
from gx_fairness.measures.settings import Settings


class ExpectOutcomeAssociationToBeBelow(FairnessExpectation):
    """Expect the protected columns to say little about the outcome.

    Args:
        threshold: The largest value that passes.
        method: `mutual_information` (in nats), `pearson`, `spearman` or `kendall`.
    """

    threshold: Number
    method: Text = "mutual_information"

    refuses: ClassVar[frozenset[str]] = CONFIDENCE_FIELDS

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        return RateCheck(settings, values["threshold"], Association(values["method"]))
