"""Databases that no test can start. Their SQL follows their manuals."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import sqlalchemy as sa

from gx_fairness.core.columns import Expression
from gx_fairness.core.errors import UnfitColumnError
from gx_fairness.engines.sql.flavors import Flavor, facts_of

INSTANT = "timestamp with time zone"


class Snowflake(Flavor):
    has_values_lists = renames_across_schemas = True
    pads, nan_test = False, "equality"
    codes: ClassVar[Mapping[Any, str]] = {
        0: "number",
        1: "double",
        2: "text",
        3: "date",
        8: "timestamp",
        13: "boolean",
        5: "variant",
        6: INSTANT,
        7: INSTANT,
        9: "object",
        10: "array",
        11: "binary",
    }

    def comment_on(self, connection: sa.Connection, table: sa.Table) -> str | None:
        # Its dialect asks by a pattern, and so can give the comment of another table.
        return str(facts_of(connection, table, "tables", "comment")[0][0])

    def text(self, expression: Expression) -> Expression:
        return _collated(sa.cast(expression, sa.String), "")

    def label(self, column: Expression, type_name: str) -> Expression:
        # The driver gives a variant as JSON, in which text has quotes.
        return self.text(column) if type_name == "variant" else super().label(column, type_name)

    def seconds(self, column: Expression, type_name: str) -> Expression:
        moment = sa.func.to_timestamp_ntz(column) if type_name == "date" else column
        return _from_microseconds(sa.func.date_part(sa.text("epoch_microsecond"), moment))


class BigQuery(Flavor):
    pads, nan_test = False, "function"
    codes: ClassVar[Mapping[Any, str]] = {
        **{name.upper(): name for name in ("string", "integer", "boolean", "date", "datetime")},
        **{name.upper(): name for name in ("numeric", "json", "record", "geography", "bytes")},
        "FLOAT": "double",
        "BIGNUMERIC": "numeric",
        "TIMESTAMP": INSTANT,
    }

    def constant(self, value: Any) -> Expression:
        # It would be sent as a DATETIME, which cannot be compared with a TIMESTAMP.
        is_instant = isinstance(value, dt.datetime) and value.tzinfo is not None
        return sa.literal(value, sa.TIMESTAMP() if is_instant else None)

    def text(self, expression: Expression) -> Expression:
        return _collated(sa.cast(expression, sa.String), "")

    def sortable(self, column: Expression, type_name: str) -> Expression:
        # Arrays have no order, and the driver gives them the type of their items.
        return sa.func.to_json_string(column)

    def seconds(self, column: Expression, type_name: str) -> Expression:
        return _from_microseconds(sa.func.unix_micros(sa.cast(column, sa.TIMESTAMP)))


class Databricks(Flavor):
    has_values_lists = renames_across_schemas = sorts_by_text = True
    pads, nan_test = False, "equality"

    def type_names(self, connection: sa.Connection, codes: Sequence[Any]) -> list[str | None]:
        # The driver has one code for times with and without a zone.
        return [None if code == "timestamp" else str(code) for code in codes]

    def type_by_value(self, column: Expression, ask: Callable[[Expression], Any]) -> str:
        return INSTANT if ask(sa.func.typeof(column)) == "timestamp" else "timestamp"

    def can_mark_tables(self, dialect: sa.Dialect) -> bool:
        return True  # its dialect writes comments, and does not say so

    def comment_on(self, connection: sa.Connection, table: sa.Table) -> str | None:
        # Its dialect takes the first row whose name has "Comment" in it, but columns come first.
        describe = sa.DDL("DESCRIBE TABLE EXTENDED %(fullname)s")  # type: ignore[no-untyped-call]
        facts = connection.execute(describe.against(table))
        return {name: value for name, value, *_ in facts.all()}.get("Comment")

    def constant(self, value: Any) -> Expression:
        """Write it out, as a statement takes only 256 parameters."""
        if isinstance(value, str):  # in hexadecimal, as settings decide how quotes are escaped
            return sa.cast(sa.literal_column(f"X'{value.encode().hex()}'"), sa.String)
        if isinstance(value, float):
            return sa.cast(sa.literal_column(f"'{float(value)}'"), sa.Double)
        if isinstance(value, dt.date):
            return _time(value, "TIMESTAMP_NTZ", "TIMESTAMP")
        return sa.literal(value, literal_execute=True)

    def text(self, expression: Expression) -> Expression:
        return sa.cast(expression, sa.String).collate(sa.quoted_name("UTF8_BINARY", quote=False))

    def matches(self, text: Expression, pattern: str) -> Expression:
        return sa.func.regexp_like(text, self.constant(pattern), type_=sa.Boolean)

    def seconds(self, column: Expression, type_name: str) -> Expression:
        if type_name == INSTANT:
            return _from_microseconds(sa.func.unix_micros(column))
        epoch, moment = self.constant(dt.datetime(1970, 1, 1)), sa.cast(column, sa.DateTime)
        # Unlike a subtraction, timestampdiff moves a time that the session's zone skips.
        return sa.cast(sa.cast(moment - epoch, sa.DECIMAL(20, 6)), sa.Double)


class Redshift(Flavor):
    rolls_back_tables = lowers_names = True
    infinity, nan_test = "Infinity", "equality"
    codes: ClassVar[Mapping[Any, str]] = {
        **dict.fromkeys((20, 21, 23), "integer"),
        **dict.fromkeys((25, 1042, 1043), "text"),
        16: "boolean",
        700: "real",
        701: "double",
        1700: "numeric",
        1082: "date",
        1114: "timestamp",
        1184: INSTANT,
    }

    def text(self, expression: Expression) -> Expression:
        # Without a length it would be cut at 256 bytes.
        return _collated(sa.cast(expression, sa.String(65_535)), "case_sensitive")

    def label(self, column: Expression, type_name: str) -> Expression:
        # A boolean cannot be cast to text.
        is_boolean = type_name == "boolean"
        return self.value(column, type_name) if is_boolean else super().label(column, type_name)


class SqlServer(Flavor):
    rolls_back_tables = has_values_lists = True

    def constant(self, value: Any) -> Expression:
        """Written out, as a statement takes only 2,100 parameters."""
        if isinstance(value, dt.date):
            return _time(value, "DATETIME2", "DATETIMEOFFSET")
        return sa.literal(value, sa.Unicode() if isinstance(value, str) else None, True)

    def text(self, expression: Expression) -> Expression:
        return sa.cast(expression, sa.Unicode).collate("Latin1_General_100_BIN2")

    def spelling(self, expression: Expression) -> Expression:
        # A cast keeps six digits of a float, and no seconds of a datetime.
        style: Expression = sa.literal_column("126")
        return self.text(sa.func.convert(sa.text("NVARCHAR(max)"), expression, style))

    def matches(self, text: Expression, pattern: str) -> Expression:
        raise UnfitColumnError(
            "SQL Server has no regular expressions, so it cannot read text as numbers, or judge a "
            "condition on text with very many values. Cast the column in a query."
        )

    def rounded(self, number: Expression) -> Expression:
        return sa.func.round(number, sa.literal_column("0"))

    def seconds(self, column: Expression, type_name: str) -> Expression:
        epoch: Expression = sa.literal_column("'19700101'")
        return _from_microseconds(sa.func.datediff_big(sa.text("microsecond"), epoch, column))


def _time(value: dt.date, without_zone: str, with_zone: str) -> Expression:
    """Write a date or a time out, given the names of the two types of times."""
    name = "DATE"
    if isinstance(value, dt.datetime):
        name = with_zone if value.tzinfo else without_zone
    return sa.literal_column(f"CAST('{value.isoformat()}' AS {name})")


def _collated(text: Expression, collation: str) -> Expression:
    """The empty name takes a collation away."""
    return sa.func.collate(text, sa.literal_column(f"'{collation}'"), type_=sa.String)


def _from_microseconds(microseconds: Expression) -> Expression:
    return sa.cast(microseconds, sa.Double) / 1e6
