"""A join of rows in this process. The other side is whole in memory."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gx_fairness.core.counts import Array
from gx_fairness.core.labels import to_label
from gx_fairness.engines.frames.arrow_text import holds_arrow_text
from gx_fairness.engines.frames.columns import FrameColumns, factorize
from gx_fairness.engines.source import Join
from gx_fairness.storage.batches import bundled, value_type

_WHOLE_FLOAT = "^(-?[0-9]+)[.]0$"
_BYTES = pa.large_binary()
_BETWEEN_KEYS = b"\xff"  # which no text in UTF-8 holds


def matches(batches: Iterable[FrameColumns], first: FrameColumns, join: Join) -> Iterator[Array]:
    """Yield for each batch where its rows stand in the other side, and −1 where they do not."""
    keys = [(own, _is_float(join.other.loaded, its)) for own, its in join.keys.items()]
    known = _other_keys(first, join)
    # Arrow hashes the known keys anew for each call, so each call has about as many others.
    for bundle in bundled((_keys(batch, keys) for batch in batches), len, 2 * len(known)):
        found = pc.index_in(pa.chunked_array(bundle), known, skip_nulls=True).fill_null(-1)
        yield from np.split(np.asarray(found), np.cumsum(list(map(len, bundle)))[:-1])


def repeated_keys(first: FrameColumns, join: Join) -> int:
    keys = _other_keys(first, join).drop_null()
    firsts = np.asarray(pc.index_in(keys, keys))
    return len(np.unique(firsts[firsts != np.arange(len(keys))]))


def _other_keys(first: FrameColumns, join: Join) -> pa.Array:
    """Return the other side's keys. The data's first batch tells the types beside them."""
    return _keys(
        join.other.loaded, [(its, _is_float(first, own)) for own, its in join.keys.items()]
    )


def _is_float(columns: FrameColumns, name: str) -> bool:
    return bool(columns[name].dtype.kind == "f")


def _printed(key: object) -> bytes | None:
    if isinstance(key, dt.datetime) and key.tzinfo:
        key = key.astimezone(dt.timezone.utc)
    label = to_label(key)
    return None if label is None else str(label).encode(errors="surrogatepass")


def _keys(columns: FrameColumns, keys: Sequence[tuple[str, bool]]) -> pa.Array:
    """Each row's keys as they are printed, so that the number 7 matches `7` but not `007`."""
    pieces = []
    for name, is_beside_floats in keys:
        cells = columns[name]
        if cells.dtype.kind in "iu" or holds_arrow_text(cells.dtype):
            stored = pa.table({name: cells})[0]
            text = stored.cast(value_type(stored.type)).cast(pa.large_string()).combine_chunks()
        else:
            codes, values = factorize(cells, name)
            labels = pa.array(map(_printed, values), _BYTES)
            text = labels.take(pa.array(codes, mask=codes < 0))
        if is_beside_floats:  # a file's `1000.0` is a float, unless another of its keys is text
            text = pc.replace_substring_regex(text, _WHOLE_FLOAT, r"\1")
        text = text.cast(_BYTES)
        pieces.append(pc.if_else(pc.equal(text, b""), None, text))
    return pc.binary_join_element_wise(*pieces, pa.scalar(_BETWEEN_KEYS, _BYTES))


def with_room_for_nulls(column: pd.Series) -> pd.Series:
    """Whole numbers stay whole."""
    return column.convert_dtypes() if column.dtype.kind in "biu" else column


def cells_at(column: pd.Series, positions: Array) -> pd.Series:
    """Nulls where the position is −1."""
    return pd.Series(column.array.take(positions, allow_fill=True), dtype=column.dtype)
