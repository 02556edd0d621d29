"""Which cell each row of a DataFrame falls in, and the counts that follow."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from gx_fairness.counts import MAX_CELLS, Array, Counts, Grouping, Key
from gx_fairness.engines.arrow_text import encode_text, holds_arrow_text
from gx_fairness.errors import DataError, require_columns
from gx_fairness.labels import to_label

# Small enough to stay in the processor's cache, and to refuse an ID column at once.
_CHUNK_ROWS = 1 << 18
_DENSE_LIMIT = 1 << 20


class Cells:
    """`conditions` has, for each condition key, whether each row meets it."""

    def __init__(
        self, frame: pd.DataFrame, grouping: Grouping, conditions: Mapping[Key, Array]
    ) -> None:
        require_columns(grouping.columns, frame.columns)
        self.grouping, self.length = grouping, len(frame)
        self.columns = [
            pd.Series(conditions[key].astype(np.int8)) if key in conditions else frame[key.column]
            for key in grouping.keys
        ]
        self.starts = range(0, max(self.length, 1), _CHUNK_ROWS)

    def count(self) -> Counts:
        if len(self.starts) == 1:
            return self._count_chunk(0)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            try:
                return reduce(add, pool.map(self._count_chunk, self.starts))
            finally:
                pool.shutdown(cancel_futures=True)

    def locate(self, counts: Counts) -> Array:
        """Each row's position among the cells of `counts`."""
        position = {cell: index for index, cell in enumerate(counts.cells)}
        found = []
        for start in self.starts:
            ids, used, cells, _ = self._identify(start)
            lookup = np.zeros(used.max(initial=0) + 1, dtype=np.int32)
            lookup[used] = [position[tuple(map(to_label, cell))] for cell in cells]
            found.append(lookup[ids])
        return np.concatenate(found)

    def _count_chunk(self, start: int) -> Counts:
        ids, used, cells, rows = self._identify(start)
        weight, probability = (self._usable(kind, start) for kind in ("weight", "probability"))

        def total(values: Array | None) -> Array | None:
            return None if values is None else np.bincount(ids, values)[used]

        squared = None if weight is None else weight**2
        if weight is not None and probability is not None:
            probability = probability * weight
        return Counts.of(self.grouping, cells, rows, *map(total, (weight, squared, probability)))

    def _usable(self, kind: str, start: int) -> Array | None:
        for key, column in zip(self.grouping.keys, self.columns, strict=True):
            if key.kind == kind:
                numbers = to_numbers(column.iloc[start : start + _CHUNK_ROWS], key.column)
                return np.where(_IS_USABLE[kind](numbers), numbers, 0)
        return None

    def _identify(self, start: int) -> tuple[Array, Array, list[tuple[object, ...]], Array]:
        """Each row's cell number; then the numbers in use, their cells and their rows."""
        coded = [
            _encode(column.iloc[start : start + _CHUNK_ROWS], key)
            for key, column in zip(self.grouping.keys, self.columns, strict=True)
        ]
        # Code −1 is null, so each key takes one more number than it has values.
        sizes = [len(values) + 1 for _, values in coded]
        dense = math.prod(sizes) <= _DENSE_LIMIT
        ids: Array = np.zeros(len(coded[0][0]), dtype=np.int32 if dense else np.int64)
        for (codes, _), size in zip(coded, sizes, strict=True):
            ids *= size
            np.add(ids, codes, out=ids, casting="unsafe")
            ids += 1
            if not dense:
                ids = pd.factorize(ids)[0]
        rows = np.bincount(ids)
        used = np.flatnonzero(rows)
        if len(used) > MAX_CELLS:
            keys = self.grouping.keys
            raise self.grouping.too_many_cells(
                {key.column: size - 1 for key, size in zip(keys, sizes, strict=True)}
            )
        if dense:
            per_key = [each - 1 for each in np.unravel_index(used, sizes)]
        else:
            a_row = np.empty(len(used), dtype=np.intp)
            a_row[ids] = np.arange(len(ids))
            per_key = [codes[a_row] for codes, _ in coded]
        labels = [
            [None if code < 0 else values[code] for code in codes.tolist()]
            for (_, values), codes in zip(coded, per_key, strict=True)
        ]
        return ids, used, list(zip(*labels, strict=True)), rows[used]


_IS_USABLE: dict[str, Callable[[Array], Array]] = {
    "weight": lambda numbers: (numbers >= 0) & (numbers < np.inf),
    "probability": lambda numbers: (numbers >= 0) & (numbers <= 1),
}


def _encode(column: pd.Series, key: Key) -> tuple[Array, Sequence[object]]:
    """A code for each row, −1 for null, and the key's value for each code."""
    if key.kind in ("label", "condition"):
        return _factorize(column)
    numbers = to_numbers(column, key.column)
    if key.kind == "bins":
        codes, values = np.searchsorted(key.edges, numbers, side="right"), len(key.edges) + 1
    else:
        codes, values = _IS_USABLE[key.kind](numbers), 2
    return np.where(np.isnan(numbers), -1, codes), range(values)


def _factorize(column: pd.Series) -> tuple[Array, Sequence[object]]:
    if isinstance(column.dtype, pd.CategoricalDtype) and len(column.dtype.categories) < 1000:
        return column.array.codes, column.dtype.categories.tolist()
    if holds_arrow_text(column.dtype):
        return encode_text(column)
    try:
        codes, values = column.array.factorize()
    except (TypeError, NotImplementedError) as error:
        raise DataError(
            f"Column {column.name!r} holds lists or other nested values, which cannot be labels."
        ) from error
    return codes, values.tolist()


def to_numbers(column: pd.Series, name: str) -> Array:
    """A column as floats with NaN for null. Text must spell numbers."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    codes, values = _factorize(column)
    numbers = np.full(len(values) + 1, np.nan)
    for code in np.unique(codes[codes >= 0]).tolist():
        label = to_label(values[code])
        if label is not None and str(label).strip():
            try:
                numbers[code] = float(label)
            except ValueError:
                raise DataError(
                    f"Column {name!r} must hold numbers, but holds {label!r}."
                ) from None
    return np.asarray(numbers[codes])
