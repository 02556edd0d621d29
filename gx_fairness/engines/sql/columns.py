"""Which cell each row of a table or query falls in, and the one GROUP BY that counts them."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import sqlalchemy as sa

from gx_fairness.core.columns import NUMBERS, ColumnType, Expression
from gx_fairness.core.counts import Grouping, Tally
from gx_fairness.core.errors import DataError, require_columns
from gx_fairness.core.placeholders import (
    EMPTY,
    FILLED,
    FILLINGS,
    OF_NUMBERS,
    OTHER_DOUBTFUL,
    OTHER_PLACEHOLDER,
    SUSPECT,
)
from gx_fairness.engines.pushdown import PushedColumns
from gx_fairness.engines.source import Spelling
from gx_fairness.engines.sql.database import Database
from gx_fairness.engines.sql.flavors import Sealed
from gx_fairness.storage.reading.layout import as_wanted

# Texts that some collation takes for equal: by case, accent, width, punctuation or expansion.
_LOOKALIKES = (("a", "A"), ("e", "é"), ("a", "ā"), ("a", "ａ"), ("ab", "a-b"), ("ss", "ß"))


class Relation:
    """A table or a subquery. Its columns are asked for, as SQLite reads a missing one as text."""

    def __init__(self, database: Database, origin: sa.FromClause) -> None:
        self.database, self.origin = database, origin
        self.everything: Any = sa.select(sa.text("*")).select_from(origin)

    @cached_property
    def _types(self) -> list[tuple[str, str | None]]:
        with self.database.connect(reads_rows=False) as connection:
            result = connection.execute(self.everything.where(sa.false()))
            names, codes = list(result.keys()), [each[1] for each in result.cursor.description]
            result.close()
            return list(zip(names, self.database.flavor.type_names(connection, codes), strict=True))

    def require(self) -> None:
        """Raise unless it can be read, and its columns can be told apart."""
        require_columns(self.names, self.names)

    @cached_property
    def names(self) -> list[str]:
        """The columns as the config spells them. `identifier` gives the table's own spelling."""
        return as_wanted([name for name, _ in self._types], self.database.named)

    def type_name(self, column: str) -> str:
        require_columns([column], self.names)
        place = self.names.index(column)
        if self._types[place][1] is None:
            ask = partial(self.at_a_value, column)
            found = self.database.flavor.type_by_value(self.column(column), ask)
            self._types[place] = self._types[place][0], found
        return str(self._types[place][1])

    def at_a_value(self, column: str, term: Expression) -> Any:
        """The term in some row in which the column is not null. None if there is no such row."""
        query = sa.select(term).where(self.column(column).is_not(None)).limit(1)
        return next((row[0] for row in self.database.fetch(query)), None)

    @cached_property
    def schema(self) -> dict[str, str]:
        """Each column's declared type."""
        if self.database.dialect.name != "sqlite":
            return {name: self.type_name(name) for name in self.names}
        # SQLite's driver hides the declared types of a result, but a view shows them.
        query = self.database.literal_sql(self.everything)
        with self.database.connect() as connection:
            connection.exec_driver_sql(f"CREATE TEMP VIEW gx_fairness_types AS {query}")
            try:
                found = connection.exec_driver_sql("PRAGMA temp.table_info(gx_fairness_types)")
                return dict(zip(self.names, (column.type for column in found), strict=True))
            finally:
                connection.exec_driver_sql("DROP VIEW temp.gx_fairness_types")

    def identifier(self, name: str) -> str:
        if name in self.names:
            name = self._types[self.names.index(name)][0]
        # Where names fold to upper case, SQLAlchemy shows them in lower case and must not quote.
        folds = getattr(self.database.dialect, "requires_name_normalize", False)
        return name if folds else sa.quoted_name(name, quote=True)

    @cached_property
    def rows(self) -> sa.FromClause:
        unique = [name for name in self.names if self.names.count(name) == 1]
        columns: list[Any] = [sa.column(self.identifier(name)) for name in unique]
        return sa.select(*columns).select_from(self.origin).subquery()

    def column(self, name: str) -> Expression:
        require_columns([name], self.names)
        return self.rows.c[self.identifier(name)]


class SqlColumns(PushedColumns):
    def __init__(self, relation: Relation) -> None:
        super().__init__()
        self.relation = relation
        self.database, self.flavor = relation.database, relation.database.flavor
        self._types: dict[str, ColumnType] = {}
        self._told_apart: set[str] = set()

    def with_plan(
        self,
        grouping: Grouping,
        plan: Mapping[Spelling, Sequence[float]] | Sequence[tuple[Spelling, Sequence[float]]],
    ) -> tuple[Any, list[Any]]:
        """The rows joined to their spelling's numbers, or to nulls; and the numbers' columns."""
        spelled = self.spelled(grouping)
        entries = plan.items() if isinstance(plan, Mapping) else plan
        table = self._table_of([(*spelling, *numbers) for spelling, numbers in entries])
        matches = sa.and_(*(own == listed for own, listed in zip(spelled, table.c, strict=False)))
        return self.relation.rows.outerjoin(table, matches), list(table.c)[len(spelled) :]

    def _table_of(self, rows: Sequence[Sequence[Any]]) -> sa.Subquery:
        data = [tuple(self._inline(each) for each in row) for row in rows]
        names = [f"column{place}" for place, _ in enumerate(data[0], 1)]
        if not self.flavor.has_values_lists:
            selects = (sa.select(*map(sa.label, names, row)) for row in data)
            return sa.union_all(*selects).subquery()
        columns = [sa.column(name, each.type) for name, each in zip(names, data[0], strict=True)]
        # SQLite cannot name the columns of a list, and calls them as we do.
        name = None if self.database.dialect.name == "sqlite" else "gx_fairness_plan"
        return sa.select(sa.values(*columns, name=name).data(data)).subquery()

    def _inline(self, value: Any) -> Expression:
        """Whole numbers are written out, as databases limit the parameters of a statement."""
        if isinstance(value, int):
            return sa.literal_column(str(int(value)), sa.BigInteger)
        return self.constant(value) if isinstance(value, str | float) else value

    def spelling(self, term: Expression) -> Expression:
        return sa.func.coalesce(sa.literal("=") + self.flavor.spelling(term), "null")

    def group(
        self,
        keys: Sequence[Expression],
        totals: Sequence[tuple[str, Expression]],
        where: Expression | None,
        limit: int,
    ) -> Sequence[Sequence[Any]]:
        # Grouping a subquery spares the database from matching expressions that have parameters.
        rows = self._select([*keys, *(term for _, term in totals)], where).subquery()
        by, terms = list(rows.c)[: len(keys)], list(rows.c)[len(keys) :]
        merged = (getattr(sa.func, total[0])(t) for total, t in zip(totals, terms, strict=True))
        query = sa.select(*by, sa.func.count(), *merged).group_by(*by)
        return self.database.fetch(self.flavor.limited(query, limit))

    def computed(self, parts: Sequence[Expression], where: Expression | None) -> "SqlColumns":
        query, rows = self._select(parts, where), copy.copy(self)
        if self.flavor.no_offset:
            query = query.offset(sa.literal_column(self.flavor.no_offset))
        rows._rows = query.subquery()
        rows.parts = list(rows._rows.c)
        return rows

    @cached_property
    def _rows(self) -> sa.FromClause:
        return self.relation.rows

    def _select(self, parts: Sequence[Expression], where: Expression | None) -> Any:
        named = (_as_stored(part).label(f"p{place}") for place, part in enumerate(parts))
        rows = sa.select(*named).select_from(self._rows)
        return rows if where is None else rows.where(where)

    def filling(self, column: str) -> Expression:
        stored, type_name = self.relation.column(column), self.relation.type_name(column)
        kind, tests = self.flavor.type(type_name), []
        if kind is None:  # each value has a type of its own
            is_text = sa.func.typeof(stored) == "text"
            tests = [(is_text, self.case([self._of_text(column)], FILLED)), self._of_number(stored)]
        elif kind == "text" or (kind == "ordered" and self.flavor.may_be_enum(type_name)):
            tests = [self._of_text(column)]
        elif kind in NUMBERS and type_name.lower() != "boolean":
            stored = self.number(column)
            tests = [self._of_number(stored)]
        return self.case([(stored.is_(None), EMPTY), *tests], FILLED)

    def _of_text(self, column: str) -> tuple[Expression, Expression]:
        which = [(self.fits(column, pattern), filling) for pattern, filling in FILLINGS]
        return self.fits(column, SUSPECT), self.case(which, OTHER_PLACEHOLDER)

    def _of_number(self, number: Expression) -> tuple[Expression, Expression]:
        which = [
            (number == self._inline(n), f) for n, f in OF_NUMBERS.items() if f < OTHER_DOUBTFUL
        ]
        return number.in_(list(map(self._inline, OF_NUMBERS))), self.case(which, OTHER_DOUBTFUL)

    def total(self, tally: Tally, fillings: Sequence[int], people: int | None) -> Expression:
        tests = [self.parts[at].between(*map(self._inline, tally.fillings)) for at in fillings]
        size = self._inline(1) if people is None else self.parts[people]
        if tally.merge == "sum":
            return self.case([(test, size) for test in tests], 0)
        return self.case([(tests[0] & (size > self._inline(0)), self.parts[fillings[0]])])

    def _typed(self, column: str) -> tuple[Expression, str]:
        term, type_name = self.relation.column(column), self.relation.type_name(column)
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
            raise DataError(
                f"The collation of column {column!r} takes {first!r} and {second!r} for the same "
                "text, so it could merge subgroups. Give it a binary collation in a query."
            )

    def type(self, column: str) -> ColumnType:
        if column not in self._types:
            known = self.flavor.type(self.relation.type_name(column))
            self._types[column] = known or self._type_of_values(column)
        return self._types[column]

    def _type_of_values(self, column: str) -> ColumnType:
        """In SQLite any column can hold any type, and dates are text."""
        stored = self.group([sa.func.typeof(self.relation.column(column))], [], None, 5)
        kinds = {row[0] for row in stored} - {"null"}
        if kinds and kinds <= {"integer", "real"}:
            return "float" if "real" in kinds else "integer"
        is_date = self.relation.schema[column].lower().startswith(("date", "timestamp"))
        return "boxed_date" if is_date else "text"

    def label(self, column: str) -> Expression:
        return self.flavor.label(*self._typed(column))

    def listable(self, column: str) -> Expression:
        return self.flavor.listable(*self._typed(column))

    def sortable(self, column: str) -> Expression:
        return self.flavor.sortable(*self._typed(column))

    def text(self, column: str) -> Expression:
        return self.flavor.text(self.relation.column(column))

    def value(self, column: str) -> Expression:
        return self.flavor.value(*self._typed(column))

    def number(self, column: str) -> Expression:
        return self.flavor.number(*self._typed(column))[0]

    def stray(self, column: str) -> Expression | None:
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
        pairs = ((when, self._inline(then)) for when, then in branches)
        return sa.case(*pairs, else_=self._inline(default))

    def is_null(self, term: Expression) -> Expression:
        return term.is_(None)

    def as_float(self, number: Expression) -> Expression:
        return sa.cast(number, sa.Double)

    def without_nan(self, number: Expression) -> Expression:
        return self.flavor.without_nan(number)

    def over(self, merge: str, term: Expression, alike: Sequence[Expression]) -> Expression:
        return sa.over(getattr(sa.func, merge)(term), list(alike))

    def is_whole(self, number: Expression) -> Expression:
        return number == self.flavor.rounded(number)

    def is_in(self, term: Expression, values: Sequence[Any]) -> Expression:
        if not values:
            return self._inline(1) == self._inline(0)  # not every database has `false`
        if isinstance(term.type, Sealed):
            values = [each + Sealed.mark for each in values]
        return term.in_(list(map(self.constant, values)))

    def verbatim(self, condition: str) -> Expression:
        raise DataError(
            "It is in the syntax of pandas or Spark. For a database, build it from GX's Column."
        )


def _as_stored(term: Expression) -> Expression:
    """Without SQLAlchemy's conversions of what the driver gives."""
    return term if isinstance(term.type, Sealed) else sa.type_coerce(term, sa.types.NullType())
