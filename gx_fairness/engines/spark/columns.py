"""Which cell each row of a Spark DataFrame falls in, and the one aggregation that counts them."""

import datetime as dt
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pyspark.sql import Column, DataFrame, Window, types
from pyspark.sql import functions as F

from gx_fairness.core.columns import NUMBERS, ColumnType, Expression
from gx_fairness.core.counts import Grouping, Tally
from gx_fairness.core.errors import DataError, require_columns, withheld
from gx_fairness.core.labels import NUMBER, NUMBER_OR_MISSING
from gx_fairness.engines.pushdown import PushedColumns
from gx_fairness.engines.source import Spelling, nested_values
from gx_fairness.engines.spark import tallies

_TYPES: dict[ColumnType, type | tuple[type, ...]] = {
    "integer": (types.IntegralType, types.BooleanType),
    "float": types.FractionalType,
    "date": types.DateType,
    "timestamp": types.TimestampNTZType,
    "instant": types.TimestampType,
    "text": (types.StringType, types.CharType, types.VarcharType, types.NullType),
}
# These errors name a table, a path or a format, and come before any row is read.
_ABOUT_A_PLACE = (
    "TABLE_OR_VIEW_NOT_FOUND",
    "SCHEMA_NOT_FOUND",
    "PATH_NOT_FOUND",
    "DATA_SOURCE_NOT_FOUND",
)


@contextmanager
def explaining(purpose: str = "read the data") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # By name, as pyspark-client comes without py4j.
        is_sparks = type(error).__module__.startswith(("pyspark.", "py4j."))
        if not (is_sparks or isinstance(error, ConnectionError)):
            raise
        cause = getattr(error, "java_exception", None)
        lines = str(cause.getMessage() if cause else error).strip().splitlines() or ["no reason"]
        reason, code = lines[0].rstrip(".:;"), _code_of(cause or error)
        is_public = purpose == "start" or code in _ABOUT_A_PLACE
        said = reason if is_public else withheld(reason, code)
        raise DataError(f"Spark cannot {purpose}: ", said, ".") from error


def _code_of(error: Any) -> str:
    """Return Spark's name for an error of Python or Java, or else the name of its class."""
    with suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Spark 4 prefers getCondition, which Spark 3 lacks
        if code := error.getErrorClass():
            return str(code)
    with suppress(Exception):
        return str(error.getClass().getSimpleName())
    return type(error).__name__


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def named(name: str) -> Column:
    """A column, even one with a dot in its name."""
    return F.col(quoted(name))


def is_collated(data_type: types.DataType) -> bool:
    return getattr(data_type, "collation", "UTF8_BINARY") != "UTF8_BINARY"


class SparkColumns(PushedColumns):
    def __init__(self, frame: DataFrame) -> None:
        super().__init__()
        self.frame, self._schema = frame, frame.schema

    def with_plan(
        self, grouping: Grouping, plan: Mapping[Spelling, Sequence[float]], columns: str
    ) -> DataFrame:
        """The rows with their spelling's numbers, or nulls, in `columns` as DDL declares them."""
        spelled = self.spelled(grouping)
        names = [f"gx_fairness_spelling_{index}" for index in range(len(spelled))]
        declared = ", ".join([*(f"{name} string" for name in names), columns])
        table = small_table(self.frame, [(*key, *rest) for key, rest in plan.items()], declared)
        matches = [own == F.col(name) for own, name in zip(spelled, names, strict=True)]
        return self.frame.join(table, matches, "left").drop(*names)

    def spelling(self, term: Expression) -> Expression:
        return F.coalesce(F.concat(F.lit("="), term.cast("string")), F.lit("null"))

    def group(
        self,
        keys: Sequence[Expression],
        totals: Sequence[tuple[str, Expression]],
        where: Expression | None,
        limit: int,
    ) -> Sequence[Sequence[Any]]:
        with explaining():
            frame = self.frame if where is None else self.frame.where(where)
            merged = [getattr(F, merge)(term) for merge, term in totals]
            return frame.groupBy(*keys).agg(F.expr("count(1)"), *merged).limit(limit).collect()

    def computed(self, parts: Sequence[Expression], where: Expression | None) -> "SparkColumns":
        with explaining():
            frame = self.frame if where is None else self.frame.where(where)
            rows = SparkColumns(frame.select(*parts).toDF(*map(tallies.part, range(len(parts)))))
        rows.parts = list(map(F.col, rows._schema.names))
        return rows

    def filling(self, column: str) -> Expression:
        found, name = self.data_type(column), quoted(column)
        if self.type(column) == "text":
            return F.expr(tallies.of_text(name, is_collated(found)))
        is_number = isinstance(found, types.NumericType)
        return F.expr(tallies.of_number(name) if is_number else tallies.of_other(name))

    def total(self, tally: Tally, fillings: Sequence[int], people: int | None) -> Expression:
        return F.expr(tallies.total(tally, fillings, people))

    def data_type(self, column: str) -> types.DataType:
        require_columns([column], self._schema.names)
        return self._schema[column].dataType

    def type(self, column: str) -> ColumnType:
        found = self.data_type(column)
        return next((name for name, own in _TYPES.items() if isinstance(found, own)), "ordered")

    def label(self, column: str) -> Expression:
        found = self.data_type(column)
        if isinstance(found, types.ArrayType | types.MapType | types.StructType):
            raise nested_values(column)
        if isinstance(found, types.FloatType):
            return named(column).cast("string").cast("double")
        return F.collate(named(column), "UTF8_BINARY") if is_collated(found) else named(column)

    def text(self, column: str) -> Expression:
        return self.label(column).cast("string")

    def value(self, column: str) -> Expression:
        label = self.label(column)
        if self.type(column) == "float":
            return self.without_nan(self.as_float(label))
        return label.cast("long") if self.type(column) == "integer" else label

    def number(self, column: str) -> Expression:
        if self.type(column) in NUMBERS:
            return self.value(column).cast("double")
        return F.when(self.fits(column, NUMBER), self.text(column)).cast("double")

    def stray(self, column: str) -> Expression | None:
        if self.type(column) in NUMBERS:
            return None
        return F.when(~self.fits(column, NUMBER_OR_MISSING), self.text(column))

    def seconds(self, column: str) -> Expression:
        if self.type(column) == "instant":
            return F.unix_micros(named(column)) / 1e6
        # Unlike a subtraction, timestampdiff moves a time that the session's zone skips.
        since = named(column).cast("timestamp_ntz") - self.constant(dt.datetime(1970, 1, 1))
        return since.cast("decimal(20, 6)").cast("double")

    def constant(self, value: Any) -> Expression:
        # Through text, as PySpark reads a datetime in the local zone.
        if isinstance(value, dt.datetime):
            return F.lit(value.isoformat()).cast("timestamp" if value.tzinfo else "timestamp_ntz")
        return F.lit(value.isoformat()).cast("date") if isinstance(value, dt.date) else F.lit(value)

    def call(self, function: str, *arguments: Any) -> Expression:
        return getattr(F, function)(*map(F.lit, arguments))

    def fits(self, column: str, pattern: str) -> Expression:
        return F.lower(self.text(column)).rlike(pattern)

    def case(self, branches: Sequence[tuple[Expression, Any]], default: Any = None) -> Expression:
        expression = F.when(*branches[0])
        for branch in branches[1:]:
            expression = expression.when(*branch)
        return expression.otherwise(default)

    def is_null(self, term: Expression) -> Expression:
        return term.isNull()

    def as_float(self, number: Expression) -> Expression:
        return number.cast("double")

    def without_nan(self, number: Expression) -> Expression:
        return F.when(~F.isnan(number), number)

    def over(self, merge: str, term: Expression, alike: Sequence[Expression]) -> Expression:
        return getattr(F, merge)(term).over(Window.partitionBy(*alike))

    def is_whole(self, number: Expression) -> Expression:
        return number == F.round(number)

    def is_in(self, term: Expression, values: Sequence[Any]) -> Expression:
        return term.isin(list(values)) if values else F.lit(False)

    def verbatim(self, condition: str) -> Expression:
        return F.expr(condition)


def small_table(beside: DataFrame, rows: Sequence[Sequence[Any]], columns: str) -> DataFrame:
    """To broadcast. Built from JSON, as `createDataFrame` would need Python on the executors."""
    names = [each.split()[0] for each in columns.split(",")]
    text = json.dumps([dict(zip(names, row, strict=True)) for row in rows])
    parsed = F.from_json(F.lit(text), f"array<struct<{columns}>>")
    return F.broadcast(beside.sparkSession.range(1, numPartitions=1).select(F.inline(parsed)))
