"""Bias amplification."""

from typing import ClassVar

from gx_fairness.expectations.base import (
    CONFIDENCE_FIELDS,
    FairnessExpectation,
    Fields,
    Number,
    Text,
)
from gx_fairness.measures.amplification import AmplificationCheck
from gx_fairness.measures.check import Check
from gx_fairness.measures.settings import Settings


class ExpectBiasAmplificationToBeBelow(FairnessExpectation):
    """Expect predictions to be hardly less fair than the labels.

    Args:
        threshold: The most by which the predictions' measure may exceed the labels'.
        measure: `differential_fairness` or `subgroup_fairness`.
        smoothing: The pseudo-count for `differential_fairness`.
    """

    threshold: Number
    measure: Text = "differential_fairness"
    smoothing: Number = 0

    refuses: ClassVar[frozenset[str]] = CONFIDENCE_FIELDS | {"criterion"}

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        return AmplificationCheck(
            settings, values["threshold"], values["measure"], values["smoothing"]
        )
