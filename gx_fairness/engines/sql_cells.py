"""Which cell each row of a table or query falls in, and the one GROUP BY that counts them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from gx_fairness.counts import Counts, Grouping
from gx_fairness.engines.groups import GROUP_LIMIT, Groups, Spelling
from gx_fairness.engines.pushdown import Expression, Expressions, Kind
from gx_fairness.engines.sql_database import Database
from gx_fairness.errors import DataError, require_columns


class Relation:
    """A table or a subquery. Its columns are asked for, as SQLite reads a missing one as text."""

    def __init__(self, database: Database, origin: sa.FromClause) -> None:
        self.database, self.origin = database, origin
        self.everything: Any = sa.select(sa.text("*")).select_from(origin)

    @cached_property
    def _description(self) -> list[tuple[str, str]]:
        with self.database.connect() as connection:
            result = connection.execute(self.everything.where(sa.false()))
            names, codes = list(result.keys()), [each[1] for each in result.cursor.description]
            result.close()
            return list(zip(names, self.database.flavor.type_names(connection, codes), strict=True))

    def require(self) -> None:
        """Raise unless it can be read, and its columns can be told apart."""
        require_columns(self.names, self.names)

    @cached_property
    def names(self) -> list[str]:
        return [name for name, _ in self._description]

    def type_name(self, column: str) -> str:
        require_columns([column], self.names)
        return self._description[self.names.index(column)][1]

    def identifier(self, name: str) -> str:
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
        return self.rows.c[name]


class SqlCells(Expressions):
    def __init__(self, relation: Relation, grouping: Grouping) -> None:
        super().__init__()
        self.relation, self.grouping = relation, grouping
        self.database, self.flavor = relation.database, relation.database.flavor

    def count(self, condition: Any = None) -> Counts:
        return self._groups(condition, spelled=False).counts()

    def spellings(self, counts: Counts) -> dict[Spelling, int]:
        return self._groups(None, spelled=True).spellings(counts)

    def look_up(self, plan: Mapping[Spelling, Sequence[float]]) -> tuple[Any, Any, list[Any]]:
        """A table of numbers by spelling; what joins each row to it; the numbers' columns."""
        spelled = self._spelled()
        # Whole numbers are written out, as databases limit the parameters of a statement.
        data = [
            (*spelling, *(_whole(n) if isinstance(n, int) else n for n in numbers))
            for spelling, numbers in plan.items()
        ]
        types = [sa.String() if isinstance(each, str) else sa.Double() for each in data[0]]
        columns: list[Any] = [sa.column(f"column{i}", each) for i, each in enumerate(types, 1)]
        name = "gx_fairness_plan" if self.flavor.names_values else None
        table = sa.select(sa.values(*columns, name=name).data(data)).subquery()
        matches = sa.and_(*(own == listed for own, listed in zip(spelled, table.c, strict=False)))
        return table, matches, list(table.c)[len(spelled) :]

    def _spelled(self) -> list[Expression]:
        """Never null, so that a plain and fast equality can join on them."""
        texts = (self.flavor.text(self.key(key)) for key in self.grouping.keys)
        return [sa.func.coalesce(sa.literal("=") + text, "null") for text in texts]

    def _groups(self, condition: Any, spelled: bool) -> Groups:
        chosen = sa.true() if condition is None else self.selects(condition)
        keys = [*map(self.key, self.grouping.keys), *(self._spelled() if spelled else [])]
        summands = self.summands(self.grouping)
        parts = [*keys, *summands.values(), *self.strays.values()]
        # Grouping a subquery spares the database from matching expressions that have parameters.
        named = (sa.type_coerce(p, sa.types.NullType()).label(f"p{i}") for i, p in enumerate(parts))
        columns = list(sa.select(*named).where(chosen).subquery().c)
        by, rest = columns[: len(keys)], columns[len(keys) :]
        sums = map(sa.func.sum, rest[: len(summands)])
        strays = map(sa.func.max, rest[len(summands) :])
        query = sa.select(*by, sa.func.count(), *sums, *strays).group_by(*by).limit(GROUP_LIMIT)
        return Groups(self.grouping, self.database.fetch(query), list(summands), list(self.strays))

    def _typed(self, column: str) -> tuple[Expression, str]:
        return self.relation.column(column), self.relation.type_name(column)

    def kind(self, column: str) -> Kind:
        return self.flavor.kind(self.relation.type_name(column))

    def label(self, column: str) -> Expression:
        return self.flavor.label(*self._typed(column))

    def value(self, column: str) -> Expression:
        return self.flavor.value(*self._typed(column))

    def number(self, column: str) -> Expression:
        number, stray = self.flavor.number(*self._typed(column))
        if stray is not None:
            self.strays[column] = stray
        return number

    def constant(self, value: Any) -> Expression:
        return sa.literal(value)

    def case(self, branches: Sequence[tuple[Expression, Any]], default: Any = None) -> Expression:
        pairs = ((when, _whole(then) if isinstance(then, int) else then) for when, then in branches)
        return sa.case(*pairs, else_=None if default is None else _whole(default))

    def is_null(self, expression: Expression) -> Expression:
        return expression.is_(None)

    def is_in(self, expression: Expression, values: Sequence[Any]) -> Expression:
        return expression.in_([sa.literal(each) for each in values]) if values else sa.false()

    def verbatim(self, condition: str) -> Expression:
        raise DataError(
            f"The row condition {condition!r} is in the syntax of pandas or Spark. "
            "For a database, build it from GX's Column."
        )


def _whole(number: int) -> Expression:
    return sa.literal_column(str(int(number)), sa.BigInteger)
