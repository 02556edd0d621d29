"""The keys and sums of a count, as expressions that a database or Spark evaluates.

Each engine supplies the primitives. What they mean is decided once, here, and follows pandas.
"""

import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import Any, Literal

from gx_fairness.counts import Grouping, Key
from gx_fairness.engines.conditions import keeping_nulls
from gx_fairness.errors import DataError

Expression = Any
Kind = Literal["boolean", "integer", "float", "text", "other"]

# For lower-case text, in the syntax that every engine's regular expressions share.
_SPACE = "[ \t\r\n]*"
_NUMERAL = "[+-]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)"
NUMBER = f"^{_SPACE}{_NUMERAL}{_SPACE}$"
NUMBER_OR_MISSING = f"^{_SPACE}({_NUMERAL}|nan)?{_SPACE}$"

_LARGEST = {"weight": sys.float_info.max, "probability": 1.0}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS = {**_ORDERINGS, "==": operator.eq, "!=": operator.ne}


class Expressions(ABC):
    """For one query. `strays` has, for text that was read as numbers, the text that is none."""

    def __init__(self) -> None:
        self.strays: dict[str, Expression] = {}

    @abstractmethod
    def kind(self, column: str) -> Kind: ...

    @abstractmethod
    def label(self, column: str) -> Expression:
        """The column, compared exactly whatever its collation."""

    @abstractmethod
    def value(self, column: str) -> Expression:
        """The label, with null for NaN, which most engines rank above every number."""

    @abstractmethod
    def number(self, column: str) -> Expression:
        """The column as a double or null. Notes in `strays` what cannot be one."""

    @abstractmethod
    def constant(self, value: Any) -> Expression: ...

    @abstractmethod
    def case(self, branches: Sequence[tuple[Expression, Any]], default: Any = None) -> Expression:
        """The value of the first branch whose condition holds."""

    @abstractmethod
    def is_null(self, expression: Expression) -> Expression: ...

    @abstractmethod
    def is_in(self, expression: Expression, values: Sequence[Any]) -> Expression: ...

    @abstractmethod
    def verbatim(self, condition: str) -> Expression:
        """A row condition in the engine's own syntax."""

    def key(self, key: Key) -> Expression:
        if key.kind == "label":
            return self.label(key.column)
        if key.kind == "condition":
            return self.case([(self.meets(key.condition), 1)], 0)
        number = self.number(key.column)
        if key.kind == "bins":
            edges = [self.constant(float(edge)) for edge in key.edges]
            below = [(number < edge, index) for index, edge in enumerate(edges)]
            return self.case([*below, (number >= edges[-1], len(edges))])
        return self.case([(self._is_usable(number, key.kind), 1), (~self.is_null(number), 0)])

    def summands(self, grouping: Grouping) -> dict[str, Expression]:
        """What each row adds to the sums of `Counts`, by their names there."""
        weight = self._usable(grouping.weight_column, "weight")
        probability = self._usable(grouping.probability_column, "probability")
        summands = {} if weight is None else {"weight": weight, "weight_squared": weight * weight}
        if probability is not None:
            weighted = probability if weight is None else probability * weight
            summands["weighted_probability"] = weighted
        return summands

    def selects(self, condition: Any) -> Expression:
        """A filter for a row condition. Strays get through it, so that they are reported."""
        meets = self.meets(condition)
        return reduce(operator.or_, (~self.is_null(each) for each in self.strays.values()), meets)

    def meets(self, condition: Any) -> Expression:
        """GX's own translations disagree on nulls and NaN, so one suite would judge other rows."""
        return self._translate(keeping_nulls(condition))

    def _translate(self, condition: Any) -> Expression:
        if isinstance(condition, str):
            return self.verbatim(condition)
        if condition.type in ("and", "or"):
            join = operator.and_ if condition.type == "and" else operator.or_
            return reduce(join, map(self._translate, condition.conditions))
        if condition.type == "pass_through":
            return self.verbatim(condition.pass_through_filter)
        column = condition.column.name
        if condition.type == "nullity":
            is_null = self.is_null(self.value(column))
            return is_null if condition.is_null else ~is_null
        if condition.type == "comparison":
            return self._compares(column, str(condition.operator), condition.parameter)
        if hasattr(condition, "other_column"):
            compare = _COMPARISONS[str(condition.operator)]
            return compare(self.value(column), self.value(condition.other_column.name))
        raise DataError(f"Cannot apply the row condition {condition!r}.")

    def _compares(self, column: str, sign: str, parameter: Any) -> Expression:
        values = list(parameter) if sign in ("IN", "NOT_IN") else [parameter]
        kind = self.kind(column)
        as_numbers = all(isinstance(each, int | float) for each in values) and (
            kind == "boolean"
            or (kind in ("text", "other") and sign in _ORDERINGS)
            or (kind in ("integer", "float") and isinstance(parameter, bool))
        )
        subject = self.number(column) if as_numbers else self.value(column)
        values = [float(each) for each in values] if as_numbers else values
        if sign in _COMPARISONS:
            return _COMPARISONS[sign](subject, self.constant(values[0]))
        return self.is_in(subject, values) if sign == "IN" else ~self.is_in(subject, values)

    def _is_usable(self, number: Expression, kind: str) -> Expression:
        return (number >= self.constant(0.0)) & (number <= self.constant(_LARGEST[kind]))

    def _usable(self, column: str | None, kind: str) -> Expression | None:
        if column is None:
            return None
        number = self.number(column)
        return self.case([(self._is_usable(number, kind), number)], 0)
