"""What an engine offers for reading columns. Row conditions are built from these primitives."""

import datetime as dt
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal

from gx_fairness.core.labels import Label

# An engine's own expression, or an array. `&`, `|` and `~` combine the true-or-false ones.
Expression = Any

# `instant` is a timestamp with a zone. `ordered` is any other type with an order of its own, such
# as an enum, and `nested` is a list, map or record. The boxed types hold one kind of value in a
# column that could hold any.
ColumnType = Literal[
    "integer",
    "float",
    "date",
    "timestamp",
    "instant",
    "text",
    "ordered",
    "nested",
    "boxed_number",
    "boxed_date",
]
NUMBERS = ("integer", "float")
TIMES = ("date", "timestamp", "instant")
MOST_LISTED = 10_000

SIGNS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Columns(ABC):
    """The columns of one table. Booleans are the integers 0 and 1, and NaN is null."""

    def __init__(self) -> None:
        self.selections: dict[object, Any] = {}

    @abstractmethod
    def type(self, column: str) -> ColumnType: ...

    @abstractmethod
    def is_plain(self, column: str) -> bool:
        """Whether its values are text, numbers or dates. Others have no one spelling, or a unit."""

    def zone(self, column: str) -> dt.tzinfo | None:
        """The zone of a column of instants, where the engine keeps one."""
        return None

    @abstractmethod
    def value(self, column: str) -> Expression:
        """A column of numbers, or an ordered one, ready to compare."""

    @abstractmethod
    def number(self, column: str) -> Expression:
        """Any column as a double. A 32-bit float is the decimal that it prints as."""

    @abstractmethod
    def seconds(self, column: str) -> Expression:
        """A column of times, as seconds since 1970."""

    @abstractmethod
    def labels(self, column: str) -> list[Label]:
        """The distinct values that are not null. A remote list stops past MOST_LISTED."""

    @abstractmethod
    def has_label(self, column: str, labels: Sequence[Label]) -> Expression:
        """True where the column has one of these, out of its `labels`."""

    @abstractmethod
    def has_number(
        self, column: str, numbers: Sequence[float]
    ) -> tuple[Expression, Collection[Label]]:
        """True where the column has one of these; and those of them that it has."""

    @abstractmethod
    def look_up(
        self, column: str, labels: Sequence[Label], numbers: Sequence[float | None]
    ) -> Expression:
        """Each row's number, given one for each of the column's `labels`."""

    @abstractmethod
    def compare(self, term: Expression, sign: str, value: Any) -> Expression: ...

    @abstractmethod
    def compare_time(self, column: str, sign: str, moment: dt.datetime) -> Expression:
        """`sign` is `>=` or `<`, and `moment` is in UTC."""

    @abstractmethod
    def compare_terms(self, first: Expression, sign: str, second: Expression) -> Expression:
        """Never true where either is null."""

    @abstractmethod
    def is_missing(self, column: str) -> Expression: ...

    @abstractmethod
    def negate(self, test: Expression) -> Expression:
        """True wherever the test is not, also where a null leaves it unknown."""

    @abstractmethod
    def hold_somewhere(self, tests: Sequence[Expression]) -> list[bool]:
        """For each test, whether some row meets it."""

    @abstractmethod
    def verbatim(self, condition: str) -> Expression:
        """A condition in the engine's own syntax."""


class RemoteColumns(Columns):
    """Columns whose labels may be too many to fetch, so that the engine has to read the text."""

    @abstractmethod
    def text(self, column: str) -> Expression:
        """The column as text that compares by code point."""

    @abstractmethod
    def call(self, function: str, *arguments: Any) -> Expression:
        """`lower`, `trim` or `replace`, as SQL has them."""

    @abstractmethod
    def fits(self, column: str, pattern: str) -> Expression:
        """True where the text, in lower case, matches a regular expression."""

    @abstractmethod
    def is_in(self, term: Expression, values: Sequence[Any]) -> Expression: ...

    @abstractmethod
    def case(self, branches: Sequence[tuple[Expression, Any]], default: Any = None) -> Expression:
        """The value of the first branch whose condition holds."""

    def place_among(self, is_below: Sequence[Expression], first: int = 0) -> Any:
        """Count the rising edges that a row is not below, starting from `first`.

        In a tree of cases a row meets few of many edges. It is wide, as SQL Server nests only ten.
        """
        if not is_below:
            return first
        step, branches, start = len(is_below) // 5 + 1, [], 0
        for cut in range(step - 1, len(is_below), step):
            branches.append((is_below[cut], self.place_among(is_below[start:cut], first + start)))
            start = cut + 1
        return self.case(branches, self.place_among(is_below[start:], first + start))

    @abstractmethod
    def labels_where(self, column: str, where: Expression | None, most: int) -> list[Label]:
        """Like `labels`, among some rows; the list stops once it exceeds `most`."""
