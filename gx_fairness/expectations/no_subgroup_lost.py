"""Lost subgroups."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic.v1 import Field

from gx_fairness.expectations.base import RATE_FIELDS, Fields, Whole
from gx_fairness.expectations.baseline import BaselineExpectation
from gx_fairness.measures.check import Check
from gx_fairness.measures.presence import PresenceCheck
from gx_fairness.measures.settings import Settings


class ExpectNoSubgroupToBeLost(BaselineExpectation):
    """Expect each listed subgroup to be present. `.from_data()` lists those of a baseline.

    With `outcome_column`, only rows that have an outcome count, and the scan is shared with the
    other expectations on the same columns.

    Args:
        subgroups: Lists of labels, in the order of `protected_columns`.
        min_count: The fewest rows that a subgroup may have.
    """

    subgroups: Any = Field(...)
    min_count: Whole = 1

    baseline_field: ClassVar[str] = "subgroups"
    refuses: ClassVar[frozenset[str]] = RATE_FIELDS | {"weight_column", "max_excluded_share"}

    @classmethod
    def _build(cls, settings: Settings, values: Fields) -> Check:
        return PresenceCheck(settings, 0, values["subgroups"], values["min_count"])

    def baseline_from(self, subgroups: Sequence[Mapping[str, Any]]) -> list[Any]:
        return [
            [each["labels"][column] for column in self.protected_columns]
            for each in subgroups
            if each["size"] >= self.min_count
        ]
