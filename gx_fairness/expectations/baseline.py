"""Expectations that compare a batch with a baseline."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import pandas as pd

from gx_fairness.engines.pandas import PandasSource
from gx_fairness.engines.source import Source
from gx_fairness.errors import UnmeasurableError
from gx_fairness.expectations.base import FairnessExpectation
from gx_fairness.measures.check import Assessment

Self = TypeVar("Self", bound="BaselineExpectation")


class BaselineExpectation(FairnessExpectation, ABC):
    """With None in `baseline_field`, the result is unmeasurable but lists the subgroups."""

    baseline_field: ClassVar[str]

    @abstractmethod
    def baseline_from(self, subgroups: Sequence[Mapping[str, Any]]) -> list[Any]:
        """The value for `baseline_field`, from the `subgroups` of a result."""

    @property
    def has_baseline(self) -> bool:
        return getattr(self, self.baseline_field) is not None

    def with_baseline(self: Self, subgroups: Sequence[Mapping[str, Any]]) -> Self:
        fields = {name: getattr(self, name) for name in self.__fields_set__}
        return self.parse_obj({**fields, self.baseline_field: self.baseline_from(subgroups)})

    def with_baseline_of(self: Self, source: Source) -> Self:
        assessment = self.to_check().assess(self.counts_in(source))
        if not assessment.details.get("needs_baseline"):
            raise UnmeasurableError(f"The baseline cannot be used. {assessment.summary}")
        return self.with_baseline(assessment.details["subgroups"])

    def echo(self) -> dict[str, Any]:
        """The settings as a result shows them."""
        blank = Assessment("unmeasurable", False, None, {})
        return dict(self.report(blank)["details"]["settings"])

    @classmethod
    def from_data(cls: type[Self], frame: pd.DataFrame, **fields: Any) -> Self:
        """Build the expectation with `frame` as its baseline. Other fields go as keywords."""
        blank = cls.parse_obj({**fields, cls.baseline_field: None})
        return blank.with_baseline_of(PandasSource(frame))
