"""Where databases differ. `Flavor` is plain SQL, for those that have no subclass of their own."""

import datetime as dt
import math
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, ClassVar, Literal

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from gx_fairness.core.columns import NUMBERS, TIMES, ColumnType, Expression
from gx_fairness.core.errors import DataError
from gx_fairness.core.labels import NUMBER, NUMBER_OR_MISSING

_INTEGERS = ("tinyint", "smallint", "int", "integer", "bigint", "hugeint")
_FLOAT32 = ("real", "float")
_TEXTS = ("text", "varchar", "character varying", "char", "character", "citext", "string")
_TYPES: dict[str, ColumnType] = {
    **dict.fromkeys(("boolean", *_INTEGERS, *(f"u{each}" for each in _INTEGERS)), "integer"),
    **dict.fromkeys((*_FLOAT32, "double", "double precision", "numeric", "decimal"), "float"),
    **dict.fromkeys(_TEXTS, "text"),
    **dict.fromkeys((f"timestamp{each}" for each in ("", "_s", "_ms", "_ns")), "timestamp"),
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "instant",
    "datetime": "timestamp",
    "date": "date",
    "number": "float",
}
_TYPES_OF_VALUES: dict[type | tuple[type, ...], str] = {
    str: "string",
    bool: "boolean",
    (int, float, Decimal): "number",
    dt.datetime: "datetime",
    dt.date: "date",
}
_NESTED = r"\]$|^(array|map|struct|row|record|union|object)\b"
_UTF8 = mysql.CHAR(charset="utf8mb4")
# While we wait for a table's lock, all its new readers wait behind us.
LOCK_SECONDS = 5


class Sealed(sa.TypeDecorator[str]):
    """Text with a closing mark, so that a database that pads cannot take `a ` for `a`."""

    impl, cache_ok, mark = sa.Unicode, True, "."

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value[:-1]


class Flavor:
    """A `type_name` is one of those that `type_names` gives."""

    # If not, the database is asked whether it tells labels apart, before any are counted.
    is_tested = False
    # Whether it ignores trailing spaces when it compares text.
    pads = True
    # Whether a rollback undoes CREATE, DROP and renames.
    rolls_back_tables = False
    has_values_lists = False
    # Whether a new name without a schema would move a table to the current schema.
    renames_across_schemas = False
    # Whether a stored table's columns are named in lower case, however they were quoted.
    lowers_names = False
    # An offset of 0, if without one it works out a subquery's column anew wherever that is used.
    no_offset = ""
    # Whether all but numbers and times sort by their text, as types such as json have no order.
    sorts_by_text = False
    # How NaN is found, if the database has it: by the function `is_nan`, or as it equals itself.
    nan_test: Literal["function", "equality"] | None = None
    # The text that a cast reads as infinity.
    infinity = "inf"
    # The driver's type codes. Of any other column, a value has to tell the type.
    codes: ClassVar[Mapping[Any, str]] = {}

    def type_names(self, connection: sa.Connection, codes: Sequence[Any]) -> list[str | None]:
        """From the type codes of a cursor's description."""
        return [self.codes.get(code) if self.codes else None for code in codes]

    def type_by_value(self, column: Expression, ask: Callable[[Expression], Any]) -> str:
        """Name a type that no code tells. `ask` gives a term's value in a row that is filled."""
        value = ask(column)
        if isinstance(value, dt.datetime) and value.tzinfo:
            return "timestamp with time zone"
        return next((name for own, name in _TYPES_OF_VALUES.items() if isinstance(value, own)), "")

    def type(self, type_name: str) -> ColumnType | None:
        """None if each value has a type of its own."""
        if re.search(_NESTED, type_name.lower()):
            return "nested"
        return _TYPES.get(re.sub(r"\(.*\)", "", type_name.lower()), "ordered")

    def holds_words(self, type_name: str) -> bool:
        """Return whether a type with an order of its own is text for all that, as an enum is."""
        return type_name.lower().startswith(("enum", "uuid"))

    def can_mark_tables(self, dialect: sa.Dialect) -> bool:
        return dialect.supports_comments

    def comment_on(self, connection: sa.Connection, table: sa.Table) -> str | None:
        return sa.inspect(connection).get_table_comment(table.name, table.schema)["text"]

    def invisible_columns(self, connection: sa.Connection, table: sa.TableClause) -> list[str]:
        """Return the columns that `SELECT *` leaves out."""
        return []

    def begin(self, connection: sa.Connection) -> None:
        """Prepare a new connection for replacing a table."""

    def limited(self, query: Any, most: int) -> Any:
        """Return a query for at most so many of another's rows."""
        return query.limit(most)

    def constant(self, value: Any) -> Expression:
        return sa.literal(value)

    def text(self, expression: Expression) -> Expression:
        """As text that compares by code point."""
        return sa.cast(expression, sa.String)

    def exact(self, column: Expression) -> Expression:
        """The same for a column that holds text."""
        return self.text(column)

    def spelling(self, expression: Expression) -> Expression:
        """Text that is equal for equal values only."""
        return self.text(expression)

    def matches(self, text: Expression, pattern: str) -> Expression:
        return text.regexp_match(pattern)

    def rounded(self, number: Expression) -> Expression:
        return sa.func.round(number)

    def bin_among(self, number: Expression, edges: Sequence[float]) -> Expression | None:
        """Return how many rising edges a number is not below, if a function does that."""
        return None

    def in_type(self, count: Expression, kind: ColumnType, type_name: str) -> Expression:
        """Return a whole number that can take the place of a value of this type."""
        return sa.cast(count, sa.String(20)) if kind == "text" else count

    def without_nan(self, number: Expression) -> Expression:
        if self.nan_test == "function":
            return sa.case((~sa.func.is_nan(number, type_=sa.Boolean), number))
        if self.nan_test == "equality":
            nan = sa.cast(sa.literal_column("'NaN'"), sa.Double)
            return sa.func.nullif(number, nan, type_=sa.Double)
        return number

    def printed(self, float32: Expression) -> Expression:
        """The double with the digits that a 32-bit float prints as."""
        return sa.cast(sa.cast(float32, sa.String), sa.Double)

    def label(self, column: Expression, type_name: str) -> Expression:
        if type_name.lower() in _FLOAT32:
            return self.value(column, type_name)
        if self.type(type_name) != "text":
            return column
        if not self.pads:
            return self.exact(column)
        sealed = self.exact(column).concat(Sealed.mark)
        return sa.type_coerce(sa.case((column.is_not(None), sealed)), Sealed())

    def listable(self, column: Expression, type_name: str) -> Expression:
        is_text = self.type(type_name) in ("text", None)
        return self.label(column, type_name) if is_text else self.text(column)

    def sortable(self, column: Expression, type_name: str) -> Expression:
        if self.sorts_by_text:
            return column if self.type(type_name) in (*NUMBERS, *TIMES) else self.text(column)
        return self.label(column, type_name)

    def value(self, column: Expression, type_name: str) -> Expression:
        if type_name.lower() == "boolean":
            return sa.cast(column, sa.Integer)
        if type_name.lower() in _FLOAT32:
            return self.without_nan(self.printed(column))
        # A `number` may be a large integer, which a double would round.
        if self.type(type_name) == "float" and type_name != "number":
            return self.without_nan(sa.cast(column, sa.Double))
        return self.label(column, type_name)

    def number(self, column: Expression, type_name: str) -> tuple[Expression, Expression | None]:
        """The column as a double, and its text where that spells no number."""
        if self.type(type_name) in NUMBERS:
            return sa.cast(self.value(column, type_name), sa.Double), None
        text = self.text(column)
        lower: Expression = sa.func.lower(text, type_=sa.String)
        digits = sa.func.replace(sa.func.replace(lower, "infinity", "inf"), "inf", self.infinity)
        number = sa.cast(sa.case((self.matches(lower, NUMBER), sa.func.trim(digits))), sa.Double)
        return number, sa.case((~self.matches(lower, NUMBER_OR_MISSING), text))

    def seconds(self, column: Expression, type_name: str) -> Expression:
        return sa.cast(sa.extract("epoch", column), sa.Double)


class PlainSql(Flavor):
    def exact(self, column: Expression) -> Expression:
        # Some databases have no cast to text without a length, and some cut the text short.
        return sa.type_coerce(column, sa.String)


class _Typed(Flavor):
    """PostgreSQL and DuckDB have NaN, and collations under which unequal text is equal."""

    is_tested = rolls_back_tables = has_values_lists = sorts_by_text = True
    pads, nan_test = False, "equality"

    def text(self, expression: Expression) -> Expression:
        return sa.cast(expression, sa.Text).collate("C")


class PostgreSql(_Typed):
    _collations_merge = True
    _enums: Collection[str] = ()
    # The planner takes a bare 0, which needs a cast, for a real offset, and sums in one process.
    no_offset = "'0'"

    def label(self, column: Expression, type_name: str) -> Expression:
        # Changing the collation slows the scan, and few databases have one that merges labels.
        if type_name in ("text", "character varying") and not self._collations_merge:
            return column
        return super().label(column, type_name)

    def type_names(self, connection: sa.Connection, codes: Sequence[Any]) -> list[str | None]:
        merging = sa.text("SELECT count(*) FROM pg_collation WHERE NOT collisdeterministic")
        self._collations_merge = bool(connection.scalar(merging))
        enums = sa.text("SELECT format_type(oid, NULL) FROM pg_type WHERE typtype = 'e'")
        self._enums = set(connection.scalars(enums))
        query = sa.text("SELECT format_type(code, NULL) FROM unnest(CAST(:codes AS oid[])) AS code")
        return list(connection.scalars(query, {"codes": list(codes)}))

    def holds_words(self, type_name: str) -> bool:
        return type_name in (*self._enums, "uuid")

    def limited(self, query: Any, most: int) -> Any:
        # Under LIMIT, the parallel workers start only once the whole query has been compiled.
        *columns, number = query.add_columns(sa.func.row_number().over()).subquery().c
        return sa.select(*columns).where(number <= most)

    def begin(self, connection: sa.Connection) -> None:
        limit = sa.func.set_config("lock_timeout", f"{LOCK_SECONDS}s", True)
        connection.execute(sa.select(limit).where(sa.func.current_setting("lock_timeout") == "0"))


class DuckDb(_Typed):
    def type_names(self, connection: sa.Connection, codes: Sequence[Any]) -> list[str | None]:
        return [str(code) for code in codes]


class Sqlite(Flavor):
    """Any column can hold any type, and a cast reads `25 years` as 25 and `old` as 0."""

    is_tested = rolls_back_tables = has_values_lists = True
    pads, infinity, no_offset = False, "9e999", "0"

    def type_names(self, connection: sa.Connection, codes: Sequence[Any]) -> list[str | None]:
        return [""] * len(codes)

    def type(self, type_name: str) -> None:
        return None

    def can_mark_tables(self, dialect: sa.Dialect) -> bool:
        return True

    def comment_on(self, connection: sa.Connection, table: sa.Table) -> str | None:
        master = sa.table("sqlite_master", sa.column("name"), sa.column("sql"), schema=table.schema)
        named = master.c.name.collate("nocase") == table.name
        return str(connection.scalar(sa.select(master.c.sql).where(named)))

    def begin(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # its driver begins none for CREATE or DROP

    def text(self, expression: Expression) -> Expression:
        return sa.cast(expression, sa.String).collate("binary")

    def spelling(self, expression: Expression) -> Expression:
        # A cast would print 1 and '1' alike, and round floats.
        return sa.func.quote(expression, type_=sa.String).collate("binary")

    def label(self, column: Expression, type_name: str) -> Expression:
        return sa.collate(column, "binary")

    def number(self, column: Expression, type_name: str) -> tuple[Expression, Expression | None]:
        is_text = sa.func.typeof(column).in_(["text", "blob"])
        parsed, stray = super().number(column, type_name)
        number = sa.case((is_text, parsed), else_=sa.cast(column, sa.Double))
        return number, sa.case((is_text, stray))


class MySql(Flavor):
    """MySQL 8 and MariaDB. They have no NaN, and the largest double stands in for infinity."""

    is_tested = renames_across_schemas = True
    pads, infinity, no_offset = False, repr(sys.float_info.max), "0"
    codes: ClassVar[Mapping[Any, str]] = {
        **dict.fromkeys((1, 2, 3, 8, 9, 13), "integer"),
        **dict.fromkeys((0, 246), "decimal"),
        **dict.fromkeys((10, 14), "date"),
        **dict.fromkeys((6, 15, 245, *range(247, 255)), "text"),
        4: "float",
        5: "double",
        7: "timestamp",
        11: "time",
        12: "datetime",
        16: "boolean",
    }

    def type_names(self, connection: sa.Connection, codes: Sequence[Any]) -> list[str | None]:
        if (charset := connection.scalar(sa.text("SELECT @@character_set_results"))) != "utf8mb4":
            raise DataError(
                f"The connection's character set is {charset}, in which different labels can "
                "arrive as the same question marks. Add ?charset=utf8mb4 to the URL."
            )
        # Only a connection tells the two apart. Their `utf8mb4_bin` ignores trailing spaces.
        is_mariadb = getattr(connection.dialect, "is_mariadb", False)
        self._collation = "utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin"
        return super().type_names(connection, codes)

    def type(self, type_name: str) -> ColumnType | None:
        return "instant" if type_name == "timestamp" else super().type(type_name)

    def comment_on(self, connection: sa.Connection, table: sa.Table) -> str | None:
        # SQLAlchemy reads SHOW CREATE TABLE, which has no comment in ANSI mode.
        return str(facts_of(connection, table, "tables", "table_comment")[0][0])

    def invisible_columns(self, connection: sa.Connection, table: sa.TableClause) -> list[str]:
        columns = facts_of(connection, table, "columns", "column_name, extra")
        # MySQL adds my_row_id by itself to tables without a key.
        return [name for name, extra in columns if "INVISIBLE" in extra and name != "my_row_id"]

    def begin(self, connection: sa.Connection) -> None:
        connection.detach()  # so that the limit does not go back to the caller's pool
        limit = f"LEAST(@@lock_wait_timeout, {LOCK_SECONDS})"
        connection.exec_driver_sql(f"SET SESSION lock_wait_timeout = {limit}")

    def constant(self, value: Any) -> Expression:
        if isinstance(value, float) and abs(value) >= sys.float_info.max:
            value = math.nextafter(value, 0)  # so that only infinity equals its stand-in
        return sa.literal(value)

    def text(self, expression: Expression) -> Expression:
        return sa.cast(expression, _UTF8).collate(self._collation)

    def exact(self, column: Expression) -> Expression:
        # As text, all bytes that are not UTF-8 would become question marks.
        is_binary = sa.func.charset(column) == "binary"
        return self.text(sa.case((is_binary, sa.func.hex(column)), else_=sa.cast(column, _UTF8)))

    def printed(self, float32: Expression) -> Expression:
        # It prints six digits, which are too few for some.
        short, full = super().printed(float32), sa.cast(float32, sa.Double)
        return sa.case((sa.cast(short, sa.Float) == float32, short), else_=full)

    def label(self, column: Expression, type_name: str) -> Expression:
        if type_name == "timestamp":  # which reads in the session's zone
            since = sa.func.unix_timestamp(column) * 1_000_000
            epoch: Expression = sa.literal_column("TIMESTAMP '1970-01-01 00:00:00.000000'")
            return sa.func.timestampadd(sa.text("MICROSECOND"), since, epoch)
        is_bit = type_name == "boolean"
        return self.value(column, type_name) if is_bit else super().label(column, type_name)

    def seconds(self, column: Expression, type_name: str) -> Expression:
        moment = self.label(column, type_name)
        since = sa.func.timestampdiff(sa.text("MICROSECOND"), "1970-01-01", moment)
        return sa.cast(since, sa.Double) / 1e6


class Trino(Flavor):
    is_tested = has_values_lists = renames_across_schemas = lowers_names = True
    pads, infinity, nan_test = False, "Infinity", "function"

    def type_names(self, connection: sa.Connection, codes: Sequence[Any]) -> list[str | None]:
        return [str(code) for code in codes]

    def matches(self, text: Expression, pattern: str) -> Expression:
        return sa.func.regexp_like(text, pattern, type_=sa.Boolean)

    def bin_among(self, number: Expression, edges: Sequence[float]) -> Expression | None:
        # It compiles no case for several hundred edges, and ARRAY[…] takes only 254.
        listed: Any = sa.literal_column(f"CAST(JSON '{list(map(float, edges))}' AS ARRAY(DOUBLE))")
        return sa.func.width_bucket(number, listed, type_=sa.BigInteger) if edges else None

    def sortable(self, column: Expression, type_name: str) -> Expression:
        if type_name.startswith(("array", "map", "row", "json")):
            return sa.func.json_format(sa.cast(column, sa.JSON))
        return column

    def seconds(self, column: Expression, type_name: str) -> Expression:
        if self.type(type_name) != "instant":  # or the session's zone would be assumed
            moment = sa.cast(column, sa.TIMESTAMP) if type_name == "date" else column
            column = sa.func.with_timezone(moment, "UTC")
        return sa.func.to_unixtime(column, type_=sa.Double)


def facts_of(connection: sa.Connection, table: sa.TableClause, view: str, facts: str) -> list[Any]:
    """Return a table's rows in a view of the information schema."""
    dialect: Any = connection.dialect
    stored = dialect.denormalize_name if dialect.requires_name_normalize else str
    database, _, schema = (table.schema or dialect.default_schema_name).rpartition(".")
    home = f"{dialect.identifier_preparer.quote(database)}." if database else ""
    query = f"SELECT {facts} FROM {home}information_schema.{view} WHERE table_schema = :schema"
    names = {"schema": stored(schema), "name": stored(table.name)}
    return list(connection.execute(sa.text(f"{query} AND table_name = :name"), names))
