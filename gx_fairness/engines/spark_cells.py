"""Which cell each row of a Spark DataFrame falls in, and the one aggregation that counts them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as F

from gx_fairness.counts import Counts, Grouping
from gx_fairness.engines.groups import GROUP_LIMIT, Groups, Spelling, nested_values
from gx_fairness.engines.pushdown import NUMBER, NUMBER_OR_MISSING, Expression, Expressions, Kind
from gx_fairness.errors import DataError, require_columns

_KINDS: dict[Kind, type | tuple[type, ...]] = {
    "boolean": types.BooleanType,
    "integer": types.IntegralType,
    "float": types.FractionalType,
    "text": (types.StringType, types.CharType, types.VarcharType),
}


@contextmanager
def explaining(purpose: str = "read the data") -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JError, ConnectionError) as error:
        cause = getattr(error, "java_exception", None)
        lines = str(cause.getMessage() if cause else error).strip().splitlines() or ["no reason"]
        raise DataError(f"Spark cannot {purpose}: {lines[0].rstrip('.:;')}.") from error


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def named(name: str) -> Column:
    """A column, even one with a dot in its name."""
    return F.col(quoted(name))


def is_collated(data_type: types.DataType) -> bool:
    return getattr(data_type, "collation", "UTF8_BINARY") != "UTF8_BINARY"


class SparkCells(Expressions):
    def __init__(self, frame: DataFrame, grouping: Grouping) -> None:
        super().__init__()
        self.frame, self.grouping = frame, grouping
        self._schema = frame.schema

    def count(self, condition: Any = None) -> Counts:
        return self._groups(condition, spelled=False).counts()

    def spellings(self, counts: Counts) -> dict[Spelling, int]:
        return self._groups(None, spelled=True).spellings(counts)

    def with_plan(self, plan: Mapping[Spelling, Sequence[float]], columns: str) -> DataFrame:
        """The rows with their spelling's numbers, or nulls, in `columns` as DDL declares them."""
        spelled = self._spelled()
        names = [f"gx_fairness_spelling_{index}" for index in range(len(spelled))]
        declared = ", ".join([*(f"{name} string" for name in names), columns])
        table = small_table(self.frame, [(*key, *rest) for key, rest in plan.items()], declared)
        matches = [own == F.col(name) for own, name in zip(spelled, names, strict=True)]
        return self.frame.join(table, matches, "left").drop(*names)

    def _spelled(self) -> list[Column]:
        texts = (self.key(key).cast("string") for key in self.grouping.keys)
        return [F.coalesce(F.concat(F.lit("="), text), F.lit("null")) for text in texts]

    def _groups(self, condition: Any, spelled: bool) -> Groups:
        with explaining():
            frame = self.frame if condition is None else self.frame.where(self.selects(condition))
            keys = [*map(self.key, self.grouping.keys), *(self._spelled() if spelled else [])]
            summands = self.summands(self.grouping)
            totals = [*map(F.sum, summands.values()), *map(F.max, self.strays.values())]
            groups = frame.groupBy(*keys).agg(F.expr("count(1)"), *totals)
            rows = groups.limit(GROUP_LIMIT).collect()
        return Groups(self.grouping, rows, list(summands), list(self.strays))

    def _type(self, column: str) -> types.DataType:
        require_columns([column], self._schema.names)
        return self._schema[column].dataType

    def kind(self, column: str) -> Kind:
        found = self._type(column)
        return next((kind for kind, own in _KINDS.items() if isinstance(found, own)), "other")

    def label(self, column: str) -> Expression:
        found = self._type(column)
        if isinstance(found, types.ArrayType | types.MapType | types.StructType):
            raise nested_values(column)
        return F.collate(named(column), "UTF8_BINARY") if is_collated(found) else named(column)

    def value(self, column: str) -> Expression:
        label = self.label(column)
        return F.when(~F.isnan(label), label) if self.kind(column) == "float" else label

    def number(self, column: str) -> Expression:
        if self.kind(column) not in ("text", "other"):
            return self.value(column).cast("double")
        text = self.label(column).cast("string")
        self.strays[column] = F.when(~F.lower(text).rlike(NUMBER_OR_MISSING), text)
        return F.when(F.lower(text).rlike(NUMBER), text).cast("double")

    def constant(self, value: Any) -> Expression:
        return F.lit(value)

    def case(self, branches: Sequence[tuple[Expression, Any]], default: Any = None) -> Expression:
        expression = F.when(*branches[0])
        for branch in branches[1:]:
            expression = expression.when(*branch)
        return expression.otherwise(default)

    def is_null(self, expression: Expression) -> Expression:
        return expression.isNull()

    def is_in(self, expression: Expression, values: Sequence[Any]) -> Expression:
        return expression.isin(list(values)) if values else F.lit(False)

    def verbatim(self, condition: str) -> Expression:
        return F.expr(condition)


def small_table(beside: DataFrame, rows: Sequence[Sequence[Any]], columns: str) -> DataFrame:
    """To broadcast. Built from JSON, as `createDataFrame` would need Python on the executors."""
    names = [each.split()[0] for each in columns.split(",")]
    text = json.dumps([dict(zip(names, row, strict=True)) for row in rows])
    parsed = F.from_json(F.lit(text), f"array<struct<{columns}>>")
    return F.broadcast(beside.sparkSession.range(1, numPartitions=1).select(F.inline(parsed)))
