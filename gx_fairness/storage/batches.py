"""Columns that are read a batch of rows at a time, and kept for later passes."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from gx_fairness.core.counts import Array
from gx_fairness.storage.spool import Spool

T = TypeVar("T")
TEXT = pd.Series([], dtype=str).dtype
BATCH_ROWS = 1 << 18
BATCH_CELLS = 1 << 21
BATCH_TEXT_BYTES = 1 << 24
BATCH_CHARACTERS = 1 << 23
# With fewer rows, the time goes to handling a batch and not to its cells.
FEW_ROWS = 4096
EXACT_IN_A_FLOAT = 2**53
PLAIN_TEXT = (pa.string(), pa.large_string())
CODED = pa.dictionary(pa.int32(), pa.string())
# Arrow has few kernels for its view types.
WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def rows_at_once(columns: int, text_in_a_row: int = 0) -> int:
    by_text = BATCH_TEXT_BYTES // max(text_in_a_row, 1)
    return max(1, min(BATCH_ROWS, BATCH_CELLS // max(columns, 1), by_text))


def in_batch(rows: Array, start: int, size: int) -> Array:
    """Those of these rising positions that lie in a batch, counted from its first row."""
    return rows[slice(*np.searchsorted(rows, [start, start + size]))] - start


def value_type(kind: pa.DataType) -> pa.DataType:
    """That of the values, also where a dictionary holds them."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_text(kind: pa.DataType) -> bool:
    return value_type(kind) in (*PLAIN_TEXT, pa.string_view())


def without_views(cells: Any) -> Any:
    is_view = pa.types.is_string_view(cells.type) or pa.types.is_binary_view(cells.type)
    return cells.cast(WITHOUT_VIEWS[cells.type]) if is_view else cells


def with_plain_nulls(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Move a null among a dictionary's values into its codes, where pandas and Parquet want it."""

    def moved(chunk: pa.DictionaryArray) -> pa.DictionaryArray:
        is_valid = np.asarray(chunk.dictionary.is_valid())
        codes = pa.array(np.cumsum(is_valid) - 1, mask=~is_valid).cast(chunk.type.index_type)
        values = without_views(chunk.dictionary).drop_null().cast(chunk.type.value_type)
        return pa.DictionaryArray.from_arrays(
            codes.take(chunk.indices), values, ordered=chunk.type.ordered
        )

    if pa.types.is_dictionary(cells.type) and any(e.dictionary.null_count for e in cells.chunks):
        return pa.chunked_array(list(map(moved, cells.chunks)), cells.type)
    return cells


def as_arrow(text: pd.Series) -> pa.Array:
    cells = pa.array(text, pa.large_string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def as_series(cells: pa.ChunkedArray) -> pd.Series:
    """Convert as pandas does, but keep whole numbers that a null would make rounded floats of."""
    series = cells.to_pandas()
    if pa.types.is_integer(cells.type) and cells.null_count and _is_wide(series):
        return cells.to_pandas(types_mapper=lambda kind: _nullable(kind.to_pandas_dtype()))
    return series


def _is_wide(numbers: pd.Series) -> bool:
    return bool(numbers.max() >= EXACT_IN_A_FLOAT or numbers.min() <= -EXACT_IN_A_FLOAT)


def _nullable(dtype: Any) -> Any:
    return pd.UInt64Dtype() if pd.api.types.is_unsigned_integer_dtype(dtype) else pd.Int64Dtype()


def taken(table: pa.Table, rows: Array) -> pa.Table:
    """The rows at these positions, in the table's own types."""
    columns = [without_views(each).take(rows).cast(each.type) for each in table.columns]
    return pa.Table.from_arrays(columns, schema=table.schema)


def regrouped(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Tables of exactly so many rows, but for the last."""
    waiting, size = [], 0
    for table in tables:
        waiting.append(table)
        size += len(table)
        while size > rows:
            whole = pa.concat_tables(waiting)
            yield whole.slice(0, rows)
            waiting, size = [whole.slice(rows)], size - rows
    yield pa.concat_tables(waiting)


def compact(text: pa.ChunkedArray) -> pd.Series:
    """Text whose cells recur becomes a categorical, which is smaller and quicker to work on."""
    recurs = len(text) >= FEW_ROWS and 2 * len(text[:FEW_ROWS].unique()) <= FEW_ROWS
    return (text.dictionary_encode() if recurs else text).to_pandas()


def bundled(batches: Iterable[T], size: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Yield batches that follow each other together, while they have at most so many rows."""
    bundle, rows = list[T](), 0
    for batch in batches:
        if bundle and rows + size(batch) > most:
            yield bundle
            bundle, rows = [], 0
        bundle.append(batch)
        rows += size(batch)
    yield bundle


def coalesced(batches: Iterable[list[pd.Series]]) -> Iterator[list[pd.Series]]:
    """Make one of small batches of text that follow each other, as many small files give."""
    for bundle in filter(None, bundled(batches, lambda batch: len(batch[0]), 2 * FEW_ROWS)):
        yield bundle[0] if len(bundle) == 1 else [whole(e, TEXT) for e in zip(*bundle, strict=True)]


def is_coded(column: Any) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def spelled_out(column: pd.Series, dtype: Any = TEXT) -> pd.Series:
    """The opposite of `compact`."""
    if not is_coded(column) or isinstance(dtype, pd.CategoricalDtype):
        return column
    values = column.cat.categories.astype(dtype).array.take(column.array.codes, allow_fill=True)
    return pd.Series(values, column.index, dtype, column.name)


def recoded(column: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Converts each distinct text of a column once. Text that was compact stays so."""
    if not is_coded(column):
        return convert(column).set_axis(column.index).rename(column.name)
    values = convert(pd.Series(column.cat.categories, dtype=TEXT))
    if values.dtype == TEXT and pd.api.types.infer_dtype(values) != "boolean":
        own, texts = pd.factorize(values)
        values = pd.Series(pd.Categorical.from_codes(own, texts, validate=False))
    return pd.Series(values.array.take(column.array.codes), column.index, values.dtype, column.name)


class StoredColumn:
    """Each batch comes back in the type that the whole column has, though text may be compact."""

    def __init__(self, spool: Spool, is_categorical: bool) -> None:
        self._spool, self._is_categorical = spool, is_categorical
        self._batches: list[Callable[[], pd.Series]] = []
        self.edges = [0]
        self.dtype: Any = None
        self._exact_type: Any = None

    def append(self, batch: pd.Series) -> None:
        self._batches.append(self._spool.put(batch.reset_index(drop=True)))
        self.edges.append(self.edges[-1] + len(batch))
        own = TEXT if is_coded(batch) and not self._is_categorical else batch.dtype
        self.dtype = own if self.dtype is None else _common_type(self.dtype, own)
        if own.kind in "iu" and _is_wide(batch):
            self._exact_type = _nullable(own)
        if self._exact_type is not None and self.dtype.kind == "f":  # by a null in any batch
            self.dtype = self._exact_type

    def take(self, rows: range | Array) -> pd.Series:
        """The cells at these rising positions. A range is one batch."""
        if isinstance(rows, range):
            return self._batch(bisect_left(self.edges, rows.start))
        if not len(rows):
            return self._batch(0).iloc[:0]
        first, last = (bisect_right(self.edges, each) - 1 for each in (rows[0], rows[-1]))
        parts = enumerate(
            np.split(rows, np.searchsorted(rows, self.edges[first + 1 : last + 1])), first
        )
        cells = [self._batch(n).take(own - self.edges[n]) for n, own in parts if len(own)]
        return cells[0].reset_index(drop=True) if len(cells) == 1 else whole(cells, self.dtype)

    def _batch(self, number: int) -> pd.Series:
        batch = self._batches[number]()
        if self._is_categorical:
            return batch.cat.set_categories(self.dtype.categories)
        return batch if is_coded(batch) else batch.astype(self.dtype)


def whole(batches: Iterable[pd.Series], dtype: Any) -> pd.Series:
    return pd.concat([spelled_out(each, dtype) for each in batches], ignore_index=True)


def side_by_side(columns: Sequence[pd.Series], names: Sequence[Any]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(columns)), copy=False).set_axis(list(names), axis=1)


def _common_type(first: Any, second: Any) -> Any:
    """A null anywhere makes floats of whole numbers, and objects of booleans."""
    if isinstance(first, pd.CategoricalDtype):
        return pd.CategoricalDtype(
            first.categories.append(second.categories).unique(), first.ordered
        )
    if first == second:
        return first
    return np.dtype(float if {first.kind, second.kind} <= {*"iuf"} else object)
