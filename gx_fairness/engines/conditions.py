"""Row conditions that select the same rows on every engine and in every dtype."""

from typing import Any

from great_expectations.expectations.row_conditions import (
    OrCondition,
    deserialize_row_condition,
)


def keeping_nulls(condition: Any) -> Any:
    """Says outright that a null differs from any value: SQL and nullable dtypes drop its row."""
    if isinstance(condition, dict):
        condition = deserialize_row_condition(condition)
    kind = getattr(condition, "type", None)
    if kind in ("and", "or"):
        return condition.copy(update={"conditions": [*map(keeping_nulls, condition.conditions)]})
    if kind == "comparison" and str(condition.operator) in ("!=", "NOT_IN"):
        return OrCondition(conditions=[condition, condition.column.is_null()])
    return condition
