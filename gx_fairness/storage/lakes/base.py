"""One snapshot of a lake table, read like a file whose values have types."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gx_fairness.core.errors import ConfigError, DataError, FairnessError
from gx_fairness.storage.batches import CODED, is_text, regrouped, rows_at_once, taken, value_type
from gx_fairness.storage.formats import CsvStyle
from gx_fairness.storage.partitions import Span
from gx_fairness.storage.reading.base import FileOptions, RequiredColumns
from gx_fairness.storage.reading.structured import FEWEST_COLUMNS, ArrowTable
from gx_fairness.storage.writing.base import Batches

# Each pass compares the first so many rows, and then every so-manyth, with the first pass.
_SAMPLE_STEP = 997
_SAMPLE_COLUMNS = 8
# How the libraries name a feature that they lack. Their other words may quote a cell.
_LACKING = re.compile(
    r"Feature '(\w+)' is not supported|table features required: \[([\w, ]+)\]|(equality deletes)"
)


class LakeTable(ArrowTable):
    """A subclass loads the snapshot, and gives its `title`, `arrow_schema` and `version`."""

    title: str

    def __init__(self, options: FileOptions, needs: RequiredColumns) -> None:
        super().__init__(options, needs)
        self._sample: dict[int, int] = {}

    @abstractmethod
    def _scan(self, names: list[str], coded: list[str]) -> Iterable[pa.RecordBatch]:
        """Return these columns, always in one order of rows. `coded` ones may be dictionaries."""

    @abstractmethod
    def _partition_cells(self, name: str) -> list[Any] | None:
        """Return a column's values if the table is partitioned by them, and otherwise None."""

    @abstractmethod
    def _may_have_nulls(self, name: str) -> bool: ...

    @abstractmethod
    def _keep_between(self, name: str, first: Any, last: Any) -> None:
        """Let later scans skip what lies outside these values."""

    def narrow(self, span: Span) -> None:
        """Skip the files outside a span. Rows without a date are weighed against all the others."""
        if span.column not in self.names:
            return
        field = self.arrow_schema.field(self.names.index(span.column))
        with self.explaining():
            bounds = span.bounds_of_type(field.type)
            if bounds is None and (cells := self._partition_cells(field.name)):
                within = span.cells_within(cells)
                bounds = (min(within), max(within)) if within else None
            if bounds and not self._may_have_nulls(field.name):
                self._keep_between(field.name, *bounds)

    def check_keys(self, key_columns: Sequence[str], path: Path) -> None:
        if not key_columns:
            raise ConfigError("A table's rows have no position, so removed keys need key_columns.")
        super().check_keys(key_columns, path)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except FairnessError:
            raise
        except Exception as error:  # each store and catalog has errors of its own
            if not (found := _LACKING.search(str(error))):
                raise DataError(f"Cannot read {self.title}: ", error) from error
            raise DataError(
                f"Cannot read {self.title}: it has {found[found.lastindex or 0]}, which its "
                "library cannot apply. Read it through `data.spark`."
            ) from error

    def _compact_tables(self, names: list[str]) -> Iterator[pa.Table]:
        return self._tables(names, rows_at_once(1), is_compact=True)

    def _as_stored(self, kind: str) -> tuple[Batches, CsvStyle | None]:
        names = self.headers()
        rows = rows_at_once(max(len(names), FEWEST_COLUMNS))
        return Batches(self.edges[-1], lambda: self._tables(names, rows)), None

    def _tables(self, names: list[str], rows: int, is_compact: bool = False) -> Iterator[pa.Table]:
        """Go through the snapshot once. Compact text is a dictionary."""
        sampled = [self.headers()[place] for place in self.needed[:_SAMPLE_COLUMNS]]
        fields = list(map(self.arrow_schema.field, dict.fromkeys([*names, *sampled])))
        coded = [each.name for each in fields if is_compact and is_text(each.type)]
        schema = pa.schema((e.name, CODED if e.name in coded else e.type) for e in fields)
        start = 0
        # Making the dictionaries is most of the work, so the columns take a thread each.
        with self.explaining(), ThreadPoolExecutor() as threads:

            def conformed(batch: pa.RecordBatch) -> pa.Table:
                columns = threads.map(_in_type, batch.select(schema.names).columns, schema.types)
                return pa.table(list(columns), schema=schema)

            batches = map(conformed, self._scan(schema.names, coded))
            for table in regrouped(chain([schema.empty_table()], batches), rows):
                self._require_same_order(table.select(sampled), start)
                start += len(table)
                yield table.select(names)

    def _require_same_order(self, table: pa.Table, start: int) -> None:
        """Columns of several passes are set side by side, and no library promises an order."""
        end, step = start + len(table), _SAMPLE_STEP
        rows = np.union1d(np.arange(start + -start % step, end, step), range(start, min(end, step)))
        rows = rows.astype(np.int64)
        columns = (e.cast(value_type(e.type)) for e in taken(table, rows - start).columns)
        for row, *cells in zip(rows.tolist(), *(e.to_pylist() for e in columns), strict=True):
            digest = hash(repr(cells))
            if self._sample.setdefault(row, digest) != digest:
                raise DataError(f"Cannot read {self.title}: its rows came in two different orders.")


def _in_type(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == CODED and not pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_encode()
    return cells.cast(kind)
