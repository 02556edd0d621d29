"""Drift of subgroups' rates."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic.v1 import Field

from gx_fairness.expectations.base import Fields, Number
from gx_fairness.expectations.baseline import BaselineExpectation
from gx_fairness.measures.check import Check
from gx_fairness.measures.settings import Settings
from gx_fairness.measures.stability import StabilityCheck, baseline_entries


class ExpectSubgroupRatesToBeStable(BaselineExpectation):
    """Expect each subgroup's favorable rate to stay near its rate in a baseline.

    Args:
        threshold: The largest change that passes.
        baseline: `[{"labels": [...], "size": 200, "favorable": 90}, ...]`, as `.from_data()`
            builds it.
    """

    threshold: Number
    baseline: Any = Field(...)

    baseline_field: ClassVar[str] = "baseline"
    refuses: ClassVar[frozenset[str]] = frozenset({"confounder_columns", "single_group"})

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        return StabilityCheck(settings, values["threshold"], values["baseline"])

    def baseline_from(self, subgroups: Sequence[Mapping[str, Any]]) -> list[Any]:
        return baseline_entries(subgroups, list(self.protected_columns))
