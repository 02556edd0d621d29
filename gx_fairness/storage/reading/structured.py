"""Parquet files, whose values have types already."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from gx_fairness.storage.batches import as_series, rows_at_once, value_type
from gx_fairness.storage.formats import CsvStyle
from gx_fairness.storage.reading.base import (
    FileOptions,
    PlainFiles,
    RequiredColumns,
    Snapshot,
    TableFile,
)
from gx_fairness.storage.reading.parts import Parts
from gx_fairness.storage.writing.base import Batches

# Writing holds several copies of a batch, so a narrow file's are no longer than those of this many.
FEWEST_COLUMNS = 16


class ArrowTable(TableFile):
    """A table that Arrow gives with the types that it was stored with."""

    arrow_schema: pa.Schema

    @abstractmethod
    def _compact_tables(self, names: list[str]) -> Iterator[pa.Table]:
        """Return these columns batch by batch. Text that recurs may be a dictionary."""

    def headers(self) -> list[str]:
        return list(self.arrow_schema.names)

    def types(self, places: Collection[int] | None = None) -> list[str]:
        return list(map(str, self.arrow_schema.types))

    def arrow_type(self, place: int) -> pa.DataType:
        return value_type(self.arrow_schema.field(place).type)

    def _is_categorical(self, place: int) -> bool:
        return bool(pa.types.is_dictionary(self.arrow_schema.field(place).type))

    def _read(self, places: Sequence[int]) -> Iterator[list[pd.Series]]:
        for table in self._compact_tables([self.headers()[place] for place in places]):
            yield [self._without_null_values(as_series(each)) for each in table.columns]


class ParquetFile(PlainFiles, ArrowTable):
    def __init__(self, input: Snapshot, options: FileOptions, needs: RequiredColumns) -> None:
        super().__init__(input, options, needs)
        with self.explaining():
            self._parts = Parts(input.files, needs.named)
        self.arrow_schema = self._parts.schema

    @classmethod
    def peek(cls, path: Path, options: FileOptions, needs: RequiredColumns) -> Sequence[str]:
        with path.open("rb") as content:
            return list(pa.parquet.read_schema(content).names)

    def _compact_tables(self, names: list[str]) -> Iterator[pa.Table]:
        rows = rows_at_once(1, self._parts.text_in_a_row)
        with self.input.reading():
            yield from self._parts.tables(names, rows, is_compact=True)

    def _as_stored(self, kind: str) -> tuple[Batches, CsvStyle | None]:
        parts = self._parts
        parts.refuse_rounded_times()
        with self.input.reading():
            text = parts.spelled_text_in_a_row()
        rows = rows_at_once(max(len(parts.schema), FEWEST_COLUMNS), text)

        def tables() -> Iterator[pa.Table]:
            with self.explaining(), self.input.reading():
                read = parts.tables(parts.schema.names, rows)
                yield from parts.with_range_index(read)

        return Batches(parts.row_count, tables), None
