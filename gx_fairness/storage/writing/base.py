"""What every writer takes, and cells as plain Python values."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from gx_fairness.core.labels import to_label
from gx_fairness.storage.formats import CsvStyle

Rows: TypeAlias = pd.DataFrame | pa.Table

# The cell of a JSON object that lacks the key. It is null in every other format.
# No data holds the ellipsis, which is still itself after pickling.
ABSENT = ...
NESTED = (list, tuple, set, frozenset, Mapping, np.ndarray)


@dataclass(frozen=True)
class Batches:
    """`size` rows, which `read` gives in at least one batch, as often as it is called.

    If `is_whole`, they are one batch, and only all of a column's cells together tell its type.
    """

    size: int
    read: Callable[[], Iterable[Rows]]
    is_whole: bool = False

    @classmethod
    def of(cls, rows: Rows) -> "Batches":
        return cls(len(rows), lambda: [rows], is_whole=True)


class CannotHold(ValueError):
    """A format has no way to store something. For a cell, the message says what it is."""


class Writer(ABC):
    """Writes the format of `path`, of which it uses only the name."""

    def __init__(self, path: Path, style: CsvStyle, size: int) -> None:
        self.path, self.style, self.size = path, style, size

    @abstractmethod
    def prepare(self, rows: Rows) -> Any:
        """A batch in the form that `write` takes. Every refusal comes from here.

        All batches pass through it before any is written, so it can note what they need.
        """

    @abstractmethod
    def write(self, batches: Iterable[Any], file: IO[bytes]) -> None: ...


@contextmanager
def naming(column: object) -> Iterator[None]:
    """Blames a column for a cell that cannot be converted."""
    try:
        yield
    except (pa.ArrowException, ValueError, TypeError, OverflowError, RecursionError) as error:
        what = "values that this format cannot store"
        if isinstance(error, UnicodeError):
            what = "a character that the file's encoding lacks"
        raise CannotHold(
            f"column {column!r} holds {error if isinstance(error, CannotHold) else what}. "
            "Choose another format for the output, or change that column."
        ) from error


def as_frame(rows: Rows) -> pd.DataFrame:
    """A frame with the same values. An index becomes columns, unless it only numbers the rows."""
    if not isinstance(rows, pa.Table):
        is_numbering = not any(rows.index.names) and rows.index.dtype.kind in "iu"
        return rows if is_numbering else rows.reset_index(allow_duplicates=True)
    columns = {}
    for place, (name, cells) in enumerate(zip(rows.column_names, rows.columns, strict=True)):
        with naming(name):
            if cells.type == pa.time64("ns"):
                cells = cells.cast(pa.string())  # Python's times have no nanoseconds
            if pa.types.is_nested(cells.type) or isinstance(cells.type, pa.BaseExtensionType):
                columns[place] = pd.Series(cells.to_pylist(), dtype=object)
            else:
                columns[place] = cells.to_pandas(integer_object_nulls=True)
    return pd.DataFrame(columns).set_axis(rows.column_names, axis=1)


def distinct_places(names: Sequence[object], are_equal: Callable[[int, int], bool]) -> list[int]:
    """Less each column that repeats an earlier one, in its name and in all its cells."""
    firsts = enumerate(map(names.index, names))
    return [place for place, first in firsts if first == place or not are_equal(first, place)]


def without_repeats(frame: pd.DataFrame) -> pd.DataFrame:
    names = list(frame.columns)
    kept = distinct_places(names, lambda a, b: frame.iloc[:, a].equals(frame.iloc[:, b]))
    return frame if len(kept) == len(names) else frame.iloc[:, kept]


def with_distinct_names(frame: pd.DataFrame) -> pd.DataFrame:
    """For the formats that find a column by its name."""
    if [*frame.columns].count("") > 1:
        names = [name or f"column {place}" for place, name in enumerate(frame.columns, 1)]
        frame = frame.set_axis(names, axis=1)
    frame = without_repeats(frame)
    for name in frame.columns[frame.columns.astype(str).duplicated()]:
        raise CannotHold(f"two different columns are named {name!r}. Rename one, or write CSV.")
    return frame


def converted(column: pd.Series, convert: Callable[[Any], Any]) -> list[Any]:
    if column.dtype == np.float32:  # or 0.7 would widen to 0.699999988, and change its bin
        column = column.astype(str).astype(float)
    with naming(column.name):
        return list(map(convert, column.tolist()))


def plain(cell: Any) -> Any:
    """None for every kind of null, and Python's own types for NumPy's."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = pd.Timestamp(cell) if isinstance(cell, np.datetime64) else pd.Timedelta(cell)
    elif isinstance(cell, np.generic):
        cell = cell.item()
    return None if cell is ABSENT or pd.isna(cell) is True else cell


def as_text(cell: Any) -> str:
    """A cell that the format has no type for."""
    if isinstance(cell, bytes | bytearray | memoryview):
        raise CannotHold("raw bytes, which only Parquet can store")
    if isinstance(cell, NESTED):
        return as_json(cell)
    is_exact = isinstance(cell, Decimal) or getattr(cell, "nanosecond", 0) > 0
    return str(cell if is_exact else to_label(cell))


def as_json(cell: Any) -> str:
    """Unlike the json module, this writes every digit of a decimal, and nothing invalid."""
    cell = plain(cell)
    if isinstance(cell, Mapping):
        pairs = (f"{as_json(as_text(key))}: {as_json(each)}" for key, each in cell.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(cell, NESTED):
        return "[" + ", ".join(map(as_json, cell)) + "]"
    if isinstance(cell, float | Decimal):
        if abs(cell) == math.inf:
            raise CannotHold("infinity, which JSON cannot store")
        return str(cell)
    is_native = cell is None or isinstance(cell, str | int)
    text = json.dumps(cell if is_native else as_text(cell), ensure_ascii=False)
    text.encode()  # raises for half of a surrogate pair
    return text
