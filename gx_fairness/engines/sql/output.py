"""A table as an output: drafted, validated and renamed.

That is one transaction where the database allows it. Elsewhere the old output is set aside, and
put back if the draft cannot take its name.
"""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

from gx_fairness.core.counts import COPY_COLUMN
from gx_fairness.core.errors import ConfigError, DataError, listing
from gx_fairness.engines.source import MARK, Output
from gx_fairness.engines.sql import grants
from gx_fairness.engines.sql.database import verbatim
from gx_fairness.engines.sql.flavors import MySql
from gx_fairness.engines.sql.relation import Relation
from gx_fairness.storage.reading.layout import as_wanted

if TYPE_CHECKING:
    from gx_fairness.engines.sql.source import SqlSource

SourceOf = Callable[[Relation], "SqlSource"]


class _CreateTableAs(sa.Executable, sa.ClauseElement):
    inherit_cache = False

    def __init__(self, table: sa.Table, query: Any) -> None:
        self.table, self.query = table, query


@compiles(_CreateTableAs)
def _compile(element: _CreateTableAs, compiler: Any, **options: Any) -> str:
    query = compiler.process(element.query, **options)
    return f"CREATE TABLE {compiler.preparer.format_table(element.table)} AS {query}"


@compiles(_CreateTableAs, "databricks")
def _compile_for_databricks(element: _CreateTableAs, compiler: Any, **options: Any) -> str:
    # Without the mapping Delta refuses such names. With it, old clients cannot read the table.
    names = "".join(str(column.name) for column in element.query.selected_columns)
    if not set(names) & set(" ,;{}()\n\t="):
        return _compile(element, compiler, **options)
    table = compiler.preparer.format_table(element.table)
    mapping = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
    return f"CREATE TABLE {table} {mapping} AS {compiler.process(element.query, **options)}"


@compiles(_CreateTableAs, "mssql")
def _compile_for_sql_server(element: _CreateTableAs, compiler: Any, **options: Any) -> str:
    query = compiler.process(element.query, **options)
    return f"SELECT * INTO {compiler.preparer.format_table(element.table)} FROM ({query}) AS kept"


class TableOutput(Output):
    def __init__(
        self, rows: Relation, name: str, default_schema: str | None, source_of: SourceOf
    ) -> None:
        self.name, self._input, self._source_of = name, rows, source_of
        self._database = rows.database
        schema, _, table = name.rpartition(".")
        longest = rows.database.dialect.max_identifier_length
        if not 0 < len(table.encode()) <= longest:  # PostgreSQL would cut it short in silence
            raise ConfigError(f"output_table needs a name of 1 to {longest} bytes, not {table!r}.")
        token = uuid.uuid4().hex[:12]
        self._table, self._draft, self._old = (
            sa.Table(each, sa.MetaData(), schema=schema or default_schema, comment=MARK)
            for each in (table, f"gx_fairness_draft_{token}", f"gx_fairness_old_{token}")
        )
        if rows.database.flavor.lowers_names and name != name.lower():
            raise ConfigError(f"Here tables are named in lower case. Write {name.lower()!r}.")
        self._purpose = f"write the table {name}"
        self._preparer = rows.database.dialect.identifier_preparer
        self._is_sqlite = rows.database.dialect.name == "sqlite"
        self._has_draft = False
        self._names: list[str] = []

    def check(self) -> None:
        """A trial without rows, since no database tells in a portable way what is allowed."""
        try:
            self._create(self._input.select().where(sa.false()))
            with self._database.connect(self._purpose) as connection:
                self._check_input(connection)
                self._exists(connection, self._table)
                if not self._exists(connection, self._draft):
                    raise DataError(f"Cannot {self._purpose}: a new table cannot be found again.")
                self._rename(connection, self._draft, self._old)
                self._rename(connection, self._old, self._draft)
        finally:
            self.discard()

    def store(self, rows: "SqlSource") -> "SqlSource":
        return rows.stored_by(self._create)

    @contextmanager
    def publishing(self) -> Iterator["SqlSource"]:
        replaces, is_atomic = False, self._database.flavor.rolls_back_tables
        try:
            with self._database.connect(self._purpose) as connection:
                if replaces := self._exists(connection, self._table):
                    grants.copy(connection, self._table, self._draft)
                    if is_atomic:
                        connection.execute(sa.schema.DropTable(self._table))
                    else:
                        self._rename(connection, self._table, self._old)
                    self._require_input()
                self._rename(connection, self._draft, self._table)
                yield self._rows_of(self._table)
                self._database.commit()
        except BaseException:
            if not is_atomic:
                self._put_back(replaces)
            raise
        self._has_draft = False
        if replaces and not is_atomic:
            self._remove(self._old)

    def discard(self) -> None:
        self._database.roll_back()
        if self._has_draft:  # which outlives the rollback where CREATE commits by itself
            self._has_draft = False
            self._remove(self._draft)

    def _remove(self, table: sa.Table) -> None:
        with suppress(DataError), self._database.connect() as connection:
            if _is_there(connection, table):
                connection.execute(sa.schema.DropTable(table))
                connection.commit()

    def _put_back(self, replaces: bool) -> None:
        """Undo the renames that took place. The connection may be lost, so this takes a new one."""
        self._database.roll_back()
        purpose = f"restore {self.name}, whose earlier rows may be in {self._old.name}"
        with self._database.connect(purpose) as connection:
            is_aside = _is_there(connection, self._old)
            was_renamed = (is_aside or not replaces) and not _is_there(connection, self._draft)
            if was_renamed and self._exists(connection, self._table):
                self._rename(connection, self._table, self._draft)
            if is_aside:
                self._rename(connection, self._old, self._table)
            connection.commit()

    def _create(self, query: Any) -> "SqlSource":
        stored = [str(column.name) for column in query.selected_columns]
        self._names = as_wanted(stored, self._database.named)
        if not self._database.flavor.can_mark_tables(self._database.dialect):
            raise self._keeps_no_comments()
        empty = self._empty_draft()
        with self._database.explaining(self._purpose):
            self._database.begin()
        with self._database.connect(self._purpose) as connection:
            if self._has_draft:
                connection.execute(sa.schema.DropTable(self._draft))
            self._has_draft = True
            connection.execute(_CreateTableAs(self._draft, query) if empty is None else empty)
            if empty is not None:
                targets: list[Any] = [sa.column(self._input.identifier(n)) for n in self._names]
                table = sa.table(self._draft.name, *targets, schema=self._draft.schema)
                connection.execute(table.insert().from_select(targets, query))
            if not self._is_sqlite:
                connection.execute(sa.schema.SetTableComment(self._draft))
        return self._rows_of(self._draft)

    def _empty_draft(self) -> Any:
        """The statement that makes it, where CREATE TABLE AS would change the columns' types."""
        rows, names = self._input, self._names
        has_copies = COPY_COLUMN in set(names) - set(rows.names)
        if isinstance(self._database.flavor, MySql):  # whose unions widen text and undo enums
            weight: Any = sa.cast(sa.null(), sa.Integer if has_copies else sa.Double)
            own = (rows.column(n) if n in rows.names else weight.label(n) for n in names)
            return _CreateTableAs(self._draft, sa.select(*own).where(sa.false()))
        if not self._is_sqlite:
            return None
        # DATE and BOOLEAN would become NUM. SQLite has no comments on tables, but keeps those
        # inside their definitions.
        quoted, draft = self._preparer.quote_identifier, self._preparer.format_table(self._draft)
        added = "INTEGER" if has_copies else "REAL"
        columns = ", ".join(
            f"{quoted(rows.identifier(n))} {rows.schema.get(n, added)}" for n in names
        )
        return verbatim(f"CREATE TABLE {draft} (/* {MARK} */ {columns})")

    def _exists(self, connection: sa.Connection, table: sa.Table) -> bool:
        """Raises if it exists and cannot be replaced."""
        if not _is_there(connection, table):
            return False
        if MARK not in (self._database.flavor.comment_on(connection, table) or ""):
            raise self.not_ours() if table is self._table else self._keeps_no_comments()
        grants.refuse_row_security(connection, table)
        return True

    def _keeps_no_comments(self) -> DataError:
        return DataError(
            f"Cannot {self._purpose}: this database keeps no comment on a table, by which "
            "gx_fairness knows its own. Set no output_table, and write repair.data yourself."
        )

    def _check_input(self, connection: sa.Connection) -> None:
        def place(table: Any) -> tuple[str, str]:
            schema = table.schema or connection.dialect.default_schema_name or ""
            return schema.lower(), table.name.lower()

        for part in sa.sql.visitors.iterate(self._input.everything):
            if not isinstance(part, sa.TableClause):
                continue
            if place(part) == place(self._table):
                raise self.is_the_input()
            if hidden := self._database.flavor.invisible_columns(connection, part):
                raise ConfigError(
                    f"The output would lack the invisible column(s) {listing(map(repr, hidden))} "
                    f"of {part.name}. Read it by a query that names the columns to keep."
                )

    def _require_input(self) -> None:
        """An input that cannot be read without the old output used it, in a query or a view."""
        try:
            self._input.fetch(self._input.everything.where(sa.false()))
        except DataError:
            raise self.is_the_input() from None

    def _rename(self, connection: sa.Connection, table: sa.Table, to: sa.Table) -> None:
        old = self._preparer.format_table(table)
        new = self._preparer.format_table(to, self._database.flavor.renames_across_schemas)
        statement = verbatim(self._database.undoubled(f"ALTER TABLE {old} RENAME TO {new}"))
        if connection.dialect.name == "mssql":
            names = {"old": self._database.undoubled(old), "new": to.name}
            values = (sa.bindparam(role, name, sa.Unicode) for role, name in names.items())
            statement = sa.text("EXEC sp_rename :old, :new").bindparams(*values)
        if not self._is_sqlite:
            connection.execute(statement)
            return
        # Or SQLite objects to the views on the output, whose table has just been dropped.
        before = connection.exec_driver_sql("PRAGMA legacy_alter_table").scalar()
        connection.exec_driver_sql("PRAGMA legacy_alter_table = ON")
        try:
            connection.execute(statement)
        finally:
            connection.exec_driver_sql(f"PRAGMA legacy_alter_table = {before}")

    def _rows_of(self, table: sa.Table) -> "SqlSource":
        origin: sa.FromClause = sa.table(table.name, schema=table.schema)
        if self._database.flavor.lowers_names and any(n != n.lower() for n in self._names):
            quoted = self._input.identifier
            columns: list[Any] = [
                sa.column(quoted(n.lower())).label(quoted(n)) for n in self._names
            ]
            origin = sa.select(*columns).select_from(origin).subquery()
        return self._source_of(Relation(self._database, origin))


def _is_there(connection: sa.Connection, table: sa.Table) -> bool:
    return sa.inspect(connection).has_table(table.name, table.schema)
