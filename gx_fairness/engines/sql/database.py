"""A database: its connections, its one open transaction, and its errors without secrets."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import sqlalchemy as sa

from gx_fairness.core.errors import DataError, withheld
from gx_fairness.core.secrets import SECRET_NAME, hide
from gx_fairness.engines.sql import flavors, warehouses

_SAVEPOINT = "SAVEPOINT gx_fairness"
_TOKEN_LENGTH = 16
# Errors about connections, rights, names and resources, by SQLSTATE's class or MySQL's number.
# 42601 quotes a part of the statement, which may hold labels.
_ABOUT_NO_ROW = re.compile(
    r"(08|25|28|2B|3D|3F|42(?!601)|53|55|57)\w{3}|10(44|45|49|54)|11(42|43|46)|1205"
)
_FLAVORS: dict[str, type[flavors.Flavor]] = {
    "sqlite": flavors.Sqlite,
    "postgresql": flavors.PostgreSql,
    "duckdb": flavors.DuckDb,
    "mysql": flavors.MySql,
    "mariadb": flavors.MySql,
    "trino": flavors.Trino,
    "snowflake": warehouses.Snowflake,
    "bigquery": warehouses.BigQuery,
    "databricks": warehouses.Databricks,
    "redshift": warehouses.Redshift,
    "mssql": warehouses.SqlServer,
}


class Database:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine, self.dialect = engine, engine.dialect
        self.flavor = _FLAVORS.get(engine.dialect.name, flavors.PlainSql)()
        self._transaction: sa.Connection | None = None
        self.named: Sequence[str] = ()  # the config's columns, which a table may spell otherwise

    @contextmanager
    def connect(
        self, purpose: str = "read the data", reads_rows: bool = True
    ) -> Iterator[sa.Connection]:
        """Yield the open transaction's connection if there is one, as no other sees its draft."""
        with self.explaining(purpose, reads_rows=False):
            opened = nullcontext(self._transaction) if self._transaction else self._open()
        with self.explaining(purpose, reads_rows), opened as connection:
            yield connection

    def _open(self) -> sa.Connection:
        connection = self.engine.connect()
        # The caller's engine may be set to AUTOCOMMIT, under which nothing can be rolled back.
        driver = connection.connection.dbapi_connection
        states = [getattr(driver, name, None) for name in ("autocommit", "autocommit_state")]
        if self.flavor.rolls_back_tables and True in states:
            connection.execution_options(isolation_level=connection.default_isolation_level)
        return connection

    @contextmanager
    def explaining(self, purpose: str, reads_rows: bool = True) -> Iterator[None]:
        """Word a driver's error. Where rows are read, its text may quote one, and is private."""
        try:
            yield
        except (sa.exc.SQLAlchemyError, self.dialect.loaded_dbapi.Error) as error:
            cause = getattr(error, "orig", None) or error
            lines = _message(cause).splitlines() or ["no reason"]  # the rest quotes the statement
            reason = redact(lines[0].rstrip("."), self.engine.url)
            if getattr(error, "connection_invalidated", False):
                raise DataError(f"Cannot {purpose}: the connection was lost ({reason}).") from None
            code = _code_of(cause)
            may_quote = reads_rows and not _ABOUT_NO_ROW.fullmatch(code)
            kind = f"{type(cause).__name__} {code}".strip()
            said = withheld(reason, kind) if may_quote else reason
            raise DataError(f"Cannot {purpose}: ", said, ".") from None

    def begin(self) -> None:
        if self._transaction is None:
            self._transaction = self._open()
            self.flavor.begin(self._transaction)

    def commit(self) -> None:
        assert self._transaction is not None
        self._transaction.commit()
        self.roll_back()

    def roll_back(self) -> None:
        connection, self._transaction = self._transaction, None
        if connection is not None:
            with suppress(sa.exc.SQLAlchemyError):  # a lost connection has rolled back already
                connection.close()

    @contextmanager
    def borrowing(self) -> Iterator[sa.Engine]:
        """An engine that works in the open transaction, if any, and cannot end it."""
        with self.connect() as connection:
            # After a failed statement, PostgreSQL refuses all others until it is rolled back.
            recovers = self.dialect.name == "postgresql"
            if recovers:
                connection.exec_driver_sql(_SAVEPOINT)
            borrowed: Any = _Borrowed(connection.connection.dbapi_connection, recovers)
            pool = sa.StaticPool(lambda: borrowed, dialect=self.dialect)
            yield sa.Engine(pool, self.dialect, self.engine.url)
            borrowed.rollback()
            borrowed.recovers = False  # GX may roll back again when it is collected

    def undoubled(self, compiled: str) -> str:
        """Compiling doubles `%` for drivers that mark their parameters with it."""
        doubles = str(sa.text("%").compile(dialect=self.dialect)) == "%%"
        return compiled.replace("%%", "%") if doubles else compiled


class _Borrowed:
    def __init__(self, connection: Any, recovers: bool) -> None:
        self._connection, self.recovers = connection, recovers

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def rollback(self) -> None:
        if self.recovers:
            with self._connection.cursor() as cursor:
                cursor.execute(f"ROLLBACK TO {_SAVEPOINT}")

    def begin(self) -> None: ...

    def commit(self) -> None: ...

    def close(self) -> None: ...


def _message(error: BaseException) -> str:
    """MySQL's drivers put a number first, and Trino's prints all its fields."""
    if text := getattr(error, "raw_msg", None):  # Snowflake's reason follows a heading
        return " ".join(text.split())
    is_numbered = len(error.args) == 2 and isinstance(error.args[0], int)
    return str(error.args[1] if is_numbered else getattr(error, "message", error)).strip()


def _code_of(error: BaseException) -> str:
    """Return the database's own code for an error, if the driver tells it."""
    names = "pgcode", "sqlstate", "sqlite_errorname", "error_name"
    codes: list[Any] = [number for number in error.args[:1] if isinstance(number, int)]
    codes += [getattr(error, name, None) for name in names]
    return str(next(filter(None, codes), ""))


def verbatim(sql: str) -> sa.TextClause:
    """SQL in which `:name` is no parameter."""
    return sa.text(sql.replace(":", r"\:"))


def identifier(name: str) -> str:
    """In the quotes of standard SQL."""
    return '"' + name.replace('"', '""') + '"'


def subquery_of(sql: str) -> sa.FromClause:
    # The line break ends a comment on the last line.
    return verbatim(sql.strip().rstrip(";") + "\n").columns().subquery()


def redact(text: str, url: sa.URL) -> str:
    """Hide the URL's secrets. A long user or option may be a token, whatever its name is."""
    parts = [(name, value) for name, values in url.normalized_query.items() for value in values]
    parts += [("password", url.password or ""), ("user", url.username or "")]
    return hide(
        text,
        (value for name, value in parts if SECRET_NAME.search(name) or len(value) >= _TOKEN_LENGTH),
    )
