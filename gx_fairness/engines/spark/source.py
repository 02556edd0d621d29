"""A Spark DataFrame as a source, which is repaired without bringing a cell together in one task.

Each row gets a rank, a seeded hash of what identifies it, and those up to their cell's cutoff go.
A histogram of the ranks tells which bucket holds the cutoff, so only that bucket is sorted.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pyspark.sql import Column, DataFrame, Window, types
from pyspark.sql import functions as F

from gx_fairness.core.counts import Array, Counts
from gx_fairness.core.errors import ConfigError
from gx_fairness.engines.source import Output
from gx_fairness.engines.spark.errors import explaining
from gx_fairness.engines.spark.output import CatalogOutput, ParquetOutput, quoted
from gx_fairness.engines.spark.relation import FrameRelation
from gx_fairness.engines.sql.source import SqlSource

_CELL, _RANK, _COPY, _COPIES = (f"gx_fairness_{n}" for n in ("cell", "rank", "copy", "copies"))
_CUTOFF = "gx_fairness_cutoff"
_BUCKET_BITS = 12
_COPIES_PER_TASK = 10_000


class SparkSource(SqlSource):
    relation: FrameRelation
    input: FrameRelation

    @classmethod
    def of(cls, frame: DataFrame) -> "SparkSource":
        return cls(FrameRelation(frame))

    @property
    def data(self) -> DataFrame:
        return self.relation.frame

    def output_at(self, table: str | None, path: str | None) -> Output:
        if table is not None:
            return CatalogOutput(self.input.frame, table, SparkSource.of)
        return ParquetOutput(self.input.frame, str(path), SparkSource.of)

    def _check_keys_path(self, path: str) -> None:
        self.output_at(None, path).check()

    def write_columns(self, columns: Sequence[str], path: str) -> None:
        output = self.output_at(None, path)
        try:
            output.store(SparkSource.of(self.data.select(*map(_named, columns))))
            with output.publishing():
                pass
        finally:
            output.discard()

    @explaining()
    def _cut(self, counts: Counts, kept: Array, seed: int) -> tuple[DataFrame, DataFrame]:
        frame, key_columns = self.data, self.key_columns
        surplus = {cell: n for cell, n in enumerate((counts.rows - kept).tolist()) if n}
        rows, (cell,) = self.columns.with_plan(counts, [(cell, [cell]) for cell in surplus])
        query = self.relation.select().add_columns(cell.label(_CELL)).select_from(rows)
        located = self.relation.frame_of(query)
        to_cut = located.where(F.col(_CELL).isNotNull())
        if key_columns and _are_unique(to_cut, key_columns):
            identity = list(key_columns)
        else:
            to_cut, identity = _number_copies(to_cut), [*frame.columns, _COPY]
        # The hash skips nulls, so (1, null) and (null, 1) need telling apart.
        parts = [part for name in identity for part in (_named(name), _named(name).isNull())]
        ranked = to_cut.withColumn(_RANK, F.xxhash64(F.lit(str(seed)), *parts))
        cutoffs = _small_table(frame, _cutoffs(ranked, surplus), f"{_CELL} int, {_CUTOFF} long")
        ranked, goes = ranked.join(cutoffs, _CELL, "left"), F.col(_RANK) <= F.col(_CUTOFF)
        own = [_named(name) for name in frame.columns]
        whole = located.where(F.col(_CELL).isNull()).select(*own)
        return whole.union(ranked.where(~goes).select(*own)), ranked.where(goes).select(*own)

    @contextmanager
    def gx_engine(self) -> Iterator[Any]:
        from gx_fairness.gx_compat.batches import engine_with

        yield engine_with(self.data, self.data.sparkSession)


def _named(name: str) -> Column:
    """Return a column, even one with a dot in its name."""
    return F.col(quoted(name))


def _small_table(beside: DataFrame, rows: Sequence[Sequence[Any]], columns: str) -> DataFrame:
    """To broadcast. Built from JSON, as `createDataFrame` would need Python on the executors."""
    names = [each.split()[0] for each in columns.split(",")]
    text = json.dumps([dict(zip(names, row, strict=True)) for row in rows])
    parsed = F.from_json(F.lit(text), f"array<struct<{columns}>>")
    return F.broadcast(beside.sparkSession.range(1, numPartitions=1).select(F.inline(parsed)))


def _are_unique(rows: DataFrame, columns: Sequence[str]) -> bool:
    copies = rows.groupBy(_CELL, *map(_named, columns)).agg(F.count("*").alias(_COPIES))
    return copies.where(F.col(_COPIES) > 1).isEmpty()


def _number_copies(rows: DataFrame) -> DataFrame:
    """The same rows, where those that are equal differ in a new column.

    A window would gather all copies in one task. So they are counted, and made again in lots.
    """
    for field in rows.schema:
        if not _can_be_grouped(field.dataType):
            raise ConfigError(
                f"Spark cannot tell rows apart by column {field.name!r}, of type "
                f"{field.dataType.simpleString()}. Set key_columns to columns that are unique."
            )
    copies, lot, size = F.col(_COPIES), F.col(_COPY), _COPIES_PER_TASK
    distinct = rows.groupBy(*map(_named, rows.columns)).agg(F.count("*").alias(_COPIES))
    lots = distinct.withColumn(_COPY, _each(F.lit(0), copies - 1, size))
    # A fixed number, or Spark would merge these partitions for being small.
    tasks = rows.sparkSession.conf.get("spark.sql.shuffle.partitions") or ""
    spread = lots.repartition(int(tasks) if tasks.isdigit() else 200, *map(_named, lots.columns))
    return spread.withColumn(_COPY, _each(lot, F.least(lot + size, copies) - 1, 1)).drop(_COPIES)


def _each(first: Column, last: Column, step: int) -> Column:
    return F.explode(F.sequence(first.cast("long"), last, F.lit(step).cast("long")))


def _can_be_grouped(data_type: types.DataType) -> bool:
    """Under a collation, rows that differ would be made again as one of them."""
    if isinstance(data_type, types.StructType):
        return all(_can_be_grouped(field.dataType) for field in data_type)
    if isinstance(data_type, types.ArrayType):
        return _can_be_grouped(data_type.elementType)
    is_plain = getattr(data_type, "collation", "UTF8_BINARY") == "UTF8_BINARY"
    return is_plain and data_type.typeName() not in ("map", "variant")


def _cutoffs(ranked: DataFrame, surplus: dict[int, int]) -> list[tuple[int, int]]:
    """For each cell, the rank of the last row that goes. One row per cell is collected."""
    ranks = ranked.select(_CELL, _RANK, F.shiftright(_RANK, 64 - _BUCKET_BITS).alias("bucket"))
    wanted = _small_table(ranked, list(surplus.items()), f"{_CELL} int, surplus long")
    size = F.col("count")
    below = F.sum(size).over(Window.partitionBy(_CELL).orderBy("bucket")) - size
    buckets = (
        ranks.groupBy(_CELL, "bucket")
        .count()
        .join(wanted, _CELL)
        .withColumn("place", F.col("surplus") - below)
        .where(F.col("place").between(1, size))
        .select(_CELL, "bucket", "place")
    )
    places = _small_table(ranked, buckets.collect(), f"{_CELL} int, bucket long, place long")
    last = (
        ranks.join(places, [_CELL, "bucket"])
        .withColumn("number", F.row_number().over(Window.partitionBy(_CELL).orderBy(_RANK)))
        .where(F.col("number") == F.col("place"))
    )
    return [(cell, rank) for cell, rank in last.select(_CELL, _RANK).collect()]
