"""JSON Lines, in which each object has its own keys, and each value its own type."""

import json
import math
import secrets
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gx_fairness.core.errors import DataError
from gx_fairness.storage import batches
from gx_fairness.storage.batches import (
    EXACT_IN_A_FLOAT,
    TEXT,
    coalesced,
    compact,
    is_coded,
    side_by_side,
    spelled_out,
)
from gx_fairness.storage.formats import CsvStyle
from gx_fairness.storage.inputs import InputFile, folder_columns, folder_types
from gx_fairness.storage.reading.base import PlainFiles, explaining
from gx_fairness.storage.reading.decoding import HOLDS_NUL, MARK, encoding_of, open_text
from gx_fairness.storage.reading.layout import EMPTY_FILE, header_key, require_in_each, united_names
from gx_fairness.storage.reading.strays import IF_INTENDED
from gx_fairness.storage.spool import Spool
from gx_fairness.storage.writing.base import ABSENT, Batches

_SURE_DIGITS, _FLOAT_DIGITS = 15, 17
_FAULTS = ValueError, ArithmeticError, RecursionError
_BYTES_IN_PYTHON = 4  # about so many more than in Arrow


class _LongFloat(float):
    """A float that was written with all 17 digits, as C does, and that prints so again."""

    def __repr__(self) -> str:
        return f"{self:.{_FLOAT_DIGITS}g}"


def _fraction(text: str) -> float | Decimal:
    """Return a float, unless that would print with other digits."""
    number = float(text)
    if len(text) <= _SURE_DIGITS and sys.float_info.min <= abs(number) < math.inf:
        return number
    exact = Decimal(text)
    floats = number, _LongFloat(number)
    return next((each for each in floats if Decimal(repr(each)) == exact), exact)


def _objects(lines: list[str], first: int) -> tuple[Sequence[int], list[dict[str, Any]]]:
    """Return the numbers of the lines that are not blank, and their objects."""
    decode = json.JSONDecoder(parse_float=_fraction).decode
    # One call is much quicker. Each line holds one value if all the marks between them are intact.
    with suppress(*_FAULTS):
        mark = secrets.randbits(29)
        values = decode("[" + f",{mark},".join(lines) + "]")
        rows, marks = values[::2], values[1::2]
        if marks == [mark] * (len(lines) - 1) and list(map(type, rows)) == [dict] * len(lines):
            return range(first, first + len(lines)), rows
    found = {}
    for number, line in enumerate(lines, first):
        if text := line.removeprefix(MARK).strip():
            with suppress(*_FAULTS):
                found[number] = decode(text)
            if not isinstance(found.get(number), dict):
                raise _no_object(number, text)
    return list(found), list(found.values())


def _no_object(number: int, line: str) -> DataError:
    if "\0" in line:
        return DataError(HOLDS_NUL)
    fault = "starts an array" if line.startswith("[") else "is not a JSON object"
    return DataError(
        f"Line {number:,} {fault}. In JSON Lines, each line holds one whole object and no more."
    )


def _column(cells: list[Any]) -> pd.Series:
    """Text and whole numbers are stored as such, if all the cells are and fit."""
    with suppress(UnicodeError, OverflowError, pa.ArrowTypeError):
        if isinstance(cells[0], str):
            if not (text := pa.chunked_array([cells], pa.large_string())).null_count:
                return compact(text)
        elif set(map(type, cells)) == {int}:
            return pd.Series(np.array(cells, np.int64))
    return pd.Series(cells, dtype=object)


class _Part:
    """One file. `shapes` are the lists of keys that its objects have, its folders' included."""

    def __init__(self, file: InputFile, encoding: str, spool: Spool, types: dict[str, Any]) -> None:
        self.file, self._batches, shapes, first = file, [], dict[tuple[str, ...], None](), 1
        path = file.path
        with explaining(path, encoding), open_text(path, encoding_of(path, encoding)) as text:
            while lines := text.readlines(batches.BATCH_CHARACTERS // _BYTES_IN_PYTHON):
                numbers, rows = _objects(lines, first)
                first += len(lines)
                shapes |= (own := dict.fromkeys(map(tuple, rows)))
                columns = {
                    key: spool.put(_column([*map(dict.get, rows, repeat(key), repeat(ABSENT))]))
                    for key in set().union(*own)
                }
                if rows:
                    self._batches.append((len(rows), spool.put(numbers), columns))
        self._given = {
            key: int(cell) if cell is not None and types[header_key(key)] != "string" else cell
            for key, cell in folder_columns(file, set().union(*shapes)).items()
        }
        self.shapes = [(*shape, *self._given) for shape in shapes]

    def __len__(self) -> int:
        return sum(size for size, _, _ in self._batches)

    def cells(self, keys: Sequence[str]) -> Iterator[pd.Series]:
        """Yield the batches of one column, whose key each object spells in one of these ways."""
        given = next((self._given[key] for key in keys if key in self._given), ABSENT)
        for size, _, columns in self._batches:
            cells, *others = [columns[k]() for k in keys if k in columns] or [
                _column([given] * size)
            ]
            for other in others:
                cells = pd.Series(
                    [b if a is ABSENT else a for a, b in zip(cells, other, strict=True)],
                    dtype=object,
                )
            yield cells

    def words(self, keys: Sequence[str]) -> dict[int, str]:
        """Return a column's values as text, under the numbers of the lines that have it."""
        return {
            number: str(cell).casefold()
            for (_, numbers, _), cells in zip(self._batches, self.cells(keys), strict=True)
            for number, cell in zip(numbers(), cells, strict=True)
            if cell is not ABSENT
        }


class JsonLinesFile(PlainFiles):
    @cached_property
    def _parts(self) -> list[_Part]:
        files, types = self.input.files, folder_types(self.input.files)
        with self.input.reading():
            parts = [_Part(each, self.options.encoding, self.spool, types) for each in files]
        return list(filter(len, parts))

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        """For each column, the spellings of its key."""
        names = united_names(dict.fromkeys(each for part in self._parts for each in part.shapes))
        if not names:
            raise DataError(EMPTY_FILE)
        keys: dict[str, list[str]] = {}
        for key, name in names.items():
            keys.setdefault(name, []).append(key)
        headers = ((part.file.name, sorted(set().union(*part.shapes))) for part in self._parts)
        read = require_in_each(headers, names, self.needs.named)
        for part in self._parts if self.options.check_layout else ():
            shapes = [{names[key] for key in shape} for shape in part.shapes]
            for name in read:
                beside = set().union(*(shape for shape in shapes if name in shape))
                for other in sorted(set().union(*shapes) - beside):
                    with explaining(part.file.path):
                        _refuse_renamed(part, keys[name], keys[other])
        return keys

    def headers(self) -> list[str]:
        return list(self._keys)

    def _cells(self, names: Sequence[str]) -> Iterator[list[pd.Series]]:
        keys = [self._keys[name] for name in names]
        batches = (
            each for part in self._parts for each in zip(*map(part.cells, keys), strict=True)
        )
        return coalesced(map(list, batches))

    def _judged(self, name: str) -> Iterator[pd.Series]:
        def judged(cell: Any) -> Any:
            if cell is ABSENT:
                return math.nan
            return float(cell) if type(cell) in (Decimal, _LongFloat) else cell

        for (cells,) in self._cells([name]):
            if cells.dtype == object:
                cells = pd.Series(map(judged, cells.tolist()), dtype=object)
            yield self._without_null_values(cells)

    def _read(self, places: Sequence[int]) -> Iterator[list[pd.Series]]:
        def typed(name: str) -> Iterator[pd.Series]:
            dtype = _type_of(self._judged(name))
            for cells in self._judged(name):
                yield (
                    cells if is_coded(cells) and dtype == TEXT else spelled_out(cells).astype(dtype)
                )

        return map(list, zip(*(typed(self.headers()[place]) for place in places), strict=True))

    def _as_stored(self, kind: str) -> tuple[Batches, CsvStyle | None]:
        def frames() -> Iterator[pd.DataFrame]:
            for columns in self._cells(self.headers()):
                yield side_by_side(list(map(spelled_out, columns)), self.headers()).astype(object)

        if kind == "parquet":  # in which only all the values of a column tell its type
            return Batches.of(pd.concat(frames(), ignore_index=True)), None
        return Batches(sum(map(len, self._parts)), frames), None


def _refuse_renamed(part: _Part, keys: Sequence[str], others: Sequence[str]) -> None:
    """A missing key is a null, unless a key that never stands beside it has taken its place."""
    having, found = part.words(keys), part.words(others)
    is_block = min(found) > max(having) or max(found) < min(having)
    if is_block or {*having.values()} & {*found.values()}:
        raise DataError(
            f"Line {min(found):,} has the key {others[0]!r} in place of {keys[0]!r}. Give them one "
            f"name or, if they differ in meaning, write {keys[0]!r} as null there. {IF_INTENDED}"
        )


def _type_of(batches: Iterable[pd.Series]) -> Any:
    """Return the type that pandas gives all these cells, unless it would round a whole number."""
    # One cell of each kind, and the least and the greatest whole number, stand for all.
    specimens, ends = dict[object, Any](), [0]
    for batch in batches:
        cells = (batch if batch.dtype == object else batch.drop_duplicates()).tolist()
        specimens |= {(type(cell), cell != cell): cell for cell in cells}
        ends += (cell for cell in cells if type(cell) is int)
        ends = [min(ends), max(ends)]
    cells = [*specimens.values(), *filter(None, ends)]
    dtype = pd.Series(cells, dtype=object).infer_objects().dtype
    return object if dtype.kind == "f" and max(map(abs, ends)) > EXACT_IN_A_FLOAT else dtype
