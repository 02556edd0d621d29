"""A table or a subquery, with the names and types of its columns."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import sqlalchemy as sa

from gx_fairness.core.columns import Expression
from gx_fairness.core.errors import DataError, require_columns
from gx_fairness.engines.sql.database import Database
from gx_fairness.storage.reading.layout import as_wanted


class Relation:
    """Its columns are asked for, as SQLite reads a missing one as text."""

    def __init__(self, database: Database, origin: sa.FromClause) -> None:
        self.database, self.origin = database, origin
        self.dialect, self.flavor = database.dialect, database.flavor
        self.everything: Any = sa.select(sa.text("*")).select_from(origin)

    def fetch(self, query: Any) -> Sequence[Sequence[Any]]:
        with self.database.connect() as connection:
            return connection.execute(query).all()

    def derived(self, query: Any) -> "Relation":
        return Relation(self.database, query.subquery())

    def verbatim(self, condition: str) -> Expression:
        raise DataError(
            "It is in the syntax of pandas or Spark. For a database, build it from GX's Column."
        )

    @cached_property
    def _types(self) -> list[tuple[str, str | None]]:
        with self.database.connect(reads_rows=False) as connection:
            result = connection.execute(self.everything.where(sa.false()))
            names, codes = list(result.keys()), [each[1] for each in result.cursor.description]
            result.close()
            return list(zip(names, self.flavor.type_names(connection, codes), strict=True))

    @cached_property
    def names(self) -> list[str]:
        """The columns as the config spells them. `identifier` gives the table's own spelling."""
        return as_wanted([name for name, _ in self._types], self.database.named)

    def type_name(self, column: str) -> str:
        require_columns([column], self.names)
        place = self.names.index(column)
        if self._types[place][1] is None:
            ask = partial(self.at_a_value, column)
            found = self.flavor.type_by_value(self.column(column), ask)
            self._types[place] = self._types[place][0], found
        return str(self._types[place][1])

    def at_a_value(self, column: str, term: Expression) -> Any:
        """The term in some row in which the column is not null. None if there is no such row."""
        query = sa.select(term).where(self.column(column).is_not(None)).limit(1)
        return next((row[0] for row in self.fetch(query)), None)

    @cached_property
    def schema(self) -> dict[str, str]:
        """Each column's declared type."""
        if self.dialect.name != "sqlite":
            return {name: self.type_name(name) for name in self.names}
        # SQLite's driver hides the declared types of a result, but a view shows them.
        query = self.everything.compile(
            dialect=self.dialect, compile_kwargs={"literal_binds": True}
        )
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
        folds = getattr(self.dialect, "requires_name_normalize", False)
        return name if folds else sa.quoted_name(name, quote=True)

    @cached_property
    def rows(self) -> sa.FromClause:
        unique = [name for name in self.names if self.names.count(name) == 1]
        columns: list[Any] = [sa.column(self.identifier(name)) for name in unique]
        return sa.select(*columns).select_from(self.origin).subquery()

    def select(self, without: Sequence[str] = ()) -> sa.Select[Any]:
        return sa.select(*(self.column(name) for name in self.names if name not in without))

    def column(self, name: str) -> Expression:
        require_columns([name], self.names)
        return self.rows.c[self.identifier(name)]
