"""Expectations that compare a batch with a baseline."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import pandas as pd

from gx_fairness.engines.pandas import PandasSource
from gx_fairness.errors import UnmeasurableError
from gx_fairness.expectations.base import FairnessExpectation

Self = TypeVar("Self", bound="BaselineExpectation")


class BaselineExpectation(FairnessExpectation, ABC):
    """With None in `baseline_field`, the result is unmeasurable but lists the subgroups."""

    baseline_field: ClassVar[str]

    @abstractmethod
    def baseline_from(self, subgroups: Sequence[Mapping[str, Any]]) -> list[Any]:
        """The value for `baseline_field`, from the `subgroups` of a result."""

    @classmethod
    def from_data(cls: type[Self], frame: pd.DataFrame, **fields: Any) -> Self:
        """Build the expectation with `frame` as its baseline. Other fields go as keywords."""
        blank = cls.parse_obj({**fields, cls.baseline_field: None})
        assessment = blank.to_check().assess(blank.counts_in(PandasSource(frame)))
        if not assessment.details.get("needs_baseline"):
            raise UnmeasurableError(f"The baseline cannot be used. {assessment.summary}")
        baseline = blank.baseline_from(assessment.details["subgroups"])
        return cls.parse_obj({**fields, cls.baseline_field: baseline})
