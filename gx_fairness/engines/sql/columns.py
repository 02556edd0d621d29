"""The columns of a table, a query or a Spark frame, as SQL expressions of labels and numbers."""

import datetime as dt
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from gx_fairness.core import placeholders
from gx_fairness.core.columns import (
    MOST_LISTED,
    NUMBERS,
    SIGNS,
    TIMES,
    ColumnType,
    Expression,
    RemoteColumns,
)
from gx_fairness.core.errors import UnfitColumnError
from gx_fairness.core.labels import Label, read_number, to_label
from gx_fairness.core.placeholders import EMPTY, FILLED, OTHER_DOUBTFUL, OTHER_PLACEHOLDER
from gx_fairness.engines.source import nested_values
from gx_fairness.engines.sql.flavors import Sealed
from gx_fairness.engines.sql.relation import Relation

# Texts that some collation takes for equal: by case, accent, width, punctuation or expansion.
_LOOKALIKES = (("a", "A"), ("e", "é"), ("a", "ā"), ("a", "ａ"), ("ab", "a-b"), ("ss", "ß"))


class SqlColumns(RemoteColumns):
    def __init__(self, relation: Relation) -> None:
        super().__init__()
        self.relation, self.flavor = relation, relation.flavor
        self._types: dict[str, ColumnType] = {}
        self._labels: dict[str, list[Label]] = {}
        self._told_apart: set[str] = set()

    def group(
        self,
        keys: Sequence[Expression],
        totals: Sequence[tuple[str, Expression]],
        where: Expression | None,
        limit: int,
        rows: sa.FromClause | None = None,
    ) -> Sequence[Sequence[Any]]:
        """Run one GROUP BY. Each row has the keys, the number of rows, and each sum, min or max."""
        # Grouping a subquery spares the database from matching expressions that have parameters.
        parts = self._select([*keys, *(term for _, term in totals)], where, rows).subquery().c
        by, terms = list(parts)[: len(keys)], list(parts)[len(keys) :]
        merged = (getattr(sa.func, total[0])(t) for total, t in zip(totals, terms, strict=True))
        query = sa.select(*by, sa.func.count(), *merged).group_by(*by)
        return self.relation.fetch(self.flavor.limited(query, limit))

    def computed(
        self, parts: Sequence[Expression], where: Expression | None, rows: Any = None
    ) -> sa.FromClause:
        """Return rows with these parts, each worked out once however many totals use it."""
        query = self._select(parts, where, rows)
        if self.flavor.no_offset:
            query = query.offset(sa.literal_column(self.flavor.no_offset))
        return query.subquery()

    def _select(self, parts: Sequence[Expression], where: Any, rows: Any) -> sa.Select[Any]:
        named = (_as_stored(part).label(f"p{place}") for place, part in enumerate(parts))
        query = sa.select(*named).select_from(self.relation.rows if rows is None else rows)
        return query if where is None else query.where(where)

    def filling(self, column: str) -> Expression:
        """Return each row's filling, as `core/placeholders.py` defines it."""
        stored, type_name = self.relation.column(column), self.relation.type_name(column)
        kind, tests = self.flavor.type(type_name), []
        if kind is None:  # each value has a type of its own
            is_text = sa.func.typeof(stored) == "text"
            tests = [(is_text, self.case([self._of_text(column)], FILLED)), self._of_number(stored)]
        elif kind == "text" or (kind == "ordered" and self.flavor.holds_words(type_name)):
            tests = [self._of_text(column)]
        elif kind in NUMBERS and type_name.lower() != "boolean":
            stored = self.number(column)
            tests = [self._of_number(stored)]
        return self.case([(stored.is_(None), EMPTY), *tests], FILLED)

    def _of_text(self, column: str) -> tuple[Expression, Expression]:
        which = [
            (self.fits(column, pattern), filling) for pattern, filling in placeholders.FILLINGS
        ]
        return self.fits(column, placeholders.SUSPECT), self.case(which, OTHER_PLACEHOLDER)

    def _of_number(self, number: Expression) -> tuple[Expression, Expression]:
        known = placeholders.OF_NUMBERS
        which = [(number == self.inline(n), f) for n, f in known.items() if f < OTHER_DOUBTFUL]
        return number.in_(list(map(self.inline, known))), self.case(which, OTHER_DOUBTFUL)

    def _typed(self, column: str, may_nest: bool = False) -> tuple[Expression, str]:
        term, type_name = self.relation.column(column), self.relation.type_name(column)
        if self.flavor.type(type_name) == "nested" and not may_nest:
            raise nested_values(column)
        if not (self.flavor.is_tested or column in self._told_apart):
            if self.flavor.type(type_name) == "text":
                self._require_exact_labels(column)
            self._told_apart.add(column)
        return term, type_name

    def _require_exact_labels(self, column: str) -> None:
        """Text that is joined to a column takes its collation, which shows what that merges."""
        text = self.flavor.exact(self.relation.column(column))
        pairs = ([text.concat(self.constant(each)) for each in pair] for pair in _LOOKALIKES)
        merged = self.case([(a == b, place) for place, (a, b) in enumerate(pairs)], -1)
        if (place := self.relation.at_a_value(column, merged)) not in (None, -1):
            first, second = _LOOKALIKES[int(place)]
            raise UnfitColumnError(
                f"The collation of column {column!r} takes {first!r} and {second!r} for the same "
                "text, so it could merge subgroups. Give it a binary collation in a query."
            )

    def type(self, column: str) -> ColumnType:
        if column not in self._types:
            known = self.flavor.type(self.relation.type_name(column))
            self._types[column] = known or self._type_of_values(column)
        return self._types[column]

    def is_plain(self, column: str) -> bool:
        type_name = self.relation.type_name(column)
        return self.flavor.type(type_name) != "ordered" or self.flavor.holds_words(type_name)

    def _type_of_values(self, column: str) -> ColumnType:
        """In SQLite any column can hold any type, and dates are text."""
        stored = self.group([sa.func.typeof(self.relation.column(column))], [], None, 5)
        kinds = {row[0] for row in stored} - {"null"}
        if kinds and kinds <= {"integer", "real"}:
            return "float" if "real" in kinds else "integer"
        is_date = self.relation.schema[column].lower().startswith(("date", "timestamp"))
        return "boxed_date" if is_date else "text"

    def label(self, column: str) -> Expression:
        """Return the column, compared exactly whatever its collation."""
        return self.flavor.label(*self._typed(column))

    def listable(self, column: str) -> Expression:
        """Return what `labels` lists and `has_label` compares."""
        return self.flavor.listable(*self._typed(column))

    def sortable(self, column: str) -> Expression:
        return self.flavor.sortable(*self._typed(column, may_nest=True))

    def text(self, column: str) -> Expression:
        return self.flavor.text(self.relation.column(column))

    def value(self, column: str) -> Expression:
        return self.flavor.value(*self._typed(column))

    def number(self, column: str) -> Expression:
        return self.flavor.number(*self._typed(column))[0]

    def stray(self, column: str) -> Expression | None:
        """Return the column's text where that spells no number, unless its type rules that out."""
        return self.flavor.number(*self._typed(column))[1]

    def seconds(self, column: str) -> Expression:
        return self.flavor.seconds(*self._typed(column))

    def call(self, function: str, *arguments: Any) -> Expression:
        return self.flavor.text(getattr(sa.func, function)(*arguments))

    def fits(self, column: str, pattern: str) -> Expression:
        return self.flavor.matches(sa.func.lower(self.text(column), type_=sa.String), pattern)

    def constant(self, value: Any) -> Expression:
        return self.flavor.constant(value)

    def case(self, branches: Sequence[tuple[Expression, Any]], default: Any = None) -> Expression:
        pairs = ((when, self.inline(then)) for when, then in branches)
        return sa.case(*pairs, else_=self.inline(default))

    def inline(self, value: Any) -> Expression:
        """Return a constant. Whole numbers are written out, as databases limit parameters."""
        if isinstance(value, int):
            return sa.literal_column(str(int(value)), sa.BigInteger)
        return self.constant(value) if isinstance(value, str | float) else value

    def is_in(self, term: Expression, values: Sequence[Any]) -> Expression:
        if not values:
            return self.inline(1) == self.inline(0)  # not every database has `false`
        if isinstance(term.type, Sealed):
            values = [each + Sealed.mark for each in values]
        return term.in_(list(map(self.constant, values)))

    def labels(self, column: str) -> list[Label]:
        if column not in self._labels:
            self._labels[column] = self.labels_where(column, None, MOST_LISTED)
        return self._labels[column]

    def labels_where(self, column: str, where: Expression | None, most: int) -> list[Label]:
        found = self.group([self.listable(column)], [], where, most + 2)
        return [row[0] for row in found if row[0] is not None]

    def has_label(self, column: str, labels: Sequence[Label]) -> Expression:
        return self.is_in(self.listable(column), labels)

    def has_number(
        self, column: str, numbers: Sequence[float]
    ) -> tuple[Expression, Collection[Label]]:
        value = self.value(column)
        test = self.is_in(value, numbers)
        found = self.group([value], [], test, len(numbers) + 1)
        return test, {read_number(to_label(row[0])) for row in found}

    def look_up(
        self, column: str, labels: Sequence[Label], numbers: Sequence[float | None]
    ) -> Expression:
        branches = [
            (self.has_label(column, [label]), self.constant(number))
            for label, number in zip(labels, numbers, strict=True)
            if number is not None
        ]
        return self.case(branches or [(self.has_label(column, []), self.constant(0.0))])

    def compare(self, term: Expression, sign: str, value: Any) -> Expression:
        return self.compare_terms(term, sign, self.constant(value))

    def compare_terms(self, first: Expression, sign: str, second: Expression) -> Expression:
        return SIGNS[sign](first, second)

    def compare_time(self, column: str, sign: str, moment: dt.datetime) -> Expression:
        """The constant takes the column's type, so that indexes and partitions still serve."""
        bound: dt.date = moment
        if self.type(column) == "instant":
            bound = moment.replace(tzinfo=dt.timezone.utc)
        elif self.type(column) == "date":
            bound = moment.date()
            if moment.time() != dt.time():
                sign = ">" if sign == ">=" else "<="
        return self.compare(self.label(column), sign, bound)

    def is_missing(self, column: str) -> Expression:
        if (kind := self.type(column)) == "nested":
            return self.relation.column(column).is_(None)
        read = self.value if kind in NUMBERS else self.label if kind in TIMES else self.listable
        return read(column).is_(None)

    def negate(self, test: Expression) -> Expression:
        return self.case([(test, 1)], 0) == 0

    def hold_somewhere(self, tests: Sequence[Expression]) -> list[bool]:
        flags = [("max", self.case([(test, 1)], 0)) for test in tests]
        found = self.group([], flags, sa.or_(*tests), 1)
        return list(map(bool, found[0][1:]))

    def verbatim(self, condition: str) -> Expression:
        return self.relation.verbatim(condition)


def as_float(number: Expression) -> Expression:
    return sa.cast(number, sa.Double)


def _as_stored(term: Expression) -> Expression:
    """Without SQLAlchemy's conversions of what the driver gives."""
    return term if isinstance(term.type, Sealed) else sa.type_coerce(term, sa.types.NullType())
