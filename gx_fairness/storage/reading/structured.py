"""Parquet and JSON Lines, whose values have types already."""

import json
import math
import sys
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from gx_fairness.core.errors import DataError
from gx_fairness.storage.batches import EXACT_IN_A_FLOAT, as_series, rows_at_once, value_type
from gx_fairness.storage.formats import CsvStyle
from gx_fairness.storage.inputs import InputFile
from gx_fairness.storage.reading.base import (
    FileOptions,
    PlainFiles,
    RequiredColumns,
    Snapshot,
    TableFile,
    explaining,
    lacks_column,
)
from gx_fairness.storage.reading.decoding import HOLDS_NUL, encoding_of, open_text
from gx_fairness.storage.reading.layout import (
    EMPTY_FILE,
    header_key,
    spellings_of,
    united_names,
)
from gx_fairness.storage.reading.parts import Parts, folder_columns, folder_types
from gx_fairness.storage.reading.strays import IF_INTENDED
from gx_fairness.storage.writing.base import ABSENT, Batches

_SURE_DIGITS, _FLOAT_DIGITS = 15, 17
# Writing holds several copies of a batch, so a narrow file's are no longer than those of this many.
FEWEST_COLUMNS = 16


def _without(column: pd.Series, null_values: list[str]) -> pd.Series:
    return column.mask(column.isin(null_values)) if null_values else column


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
            yield [_without(as_series(each), self.options.null_values) for each in table.columns]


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


def _refuse_renamed(key: str, rows: dict[int, dict[str, Any]]) -> None:
    """A missing key is a null, unless another key has taken its place."""
    lacking = {number: row for number, row in rows.items() if key not in row}
    if not lacking:
        return
    having = {number: row for number, row in rows.items() if key in row}
    values = {str(row[key]).casefold() for row in having.values()}
    for other in sorted(set().union(*lacking.values()).difference(*having.values())):
        found = {n: str(row[other]).casefold() for n, row in lacking.items() if other in row}
        is_block = min(found) > max(having) or max(found) < min(having)
        if is_block or values & {*found.values()}:
            raise DataError(
                f"Line {min(found):,} has the key {other!r} in place of {key!r}. "
                f"Give them one name or, if they differ in meaning, write {key!r} as null there. "
                + IF_INTENDED
            )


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


def _no_object(number: int, line: str) -> DataError:
    if "\0" in line:
        return DataError(HOLDS_NUL)
    fault = "starts an array" if line.startswith("[") else "is not a JSON object"
    return DataError(
        f"Line {number:,} {fault}. In JSON Lines, each line holds one whole object and no more."
    )


def _typed(cells: pd.Series) -> pd.Series:
    """Give objects their type, unless a float would round a whole number among them."""
    typed = cells.infer_objects()
    is_rounded = typed.dtype.kind == "f" and any(
        type(cell) is int and abs(cell) > EXACT_IN_A_FLOAT for cell in cells
    )
    return cells if is_rounded else typed


class JsonLinesFile(PlainFiles):
    def _lines(self, file: InputFile) -> dict[int, dict[str, Any]]:
        rows, decoder = {}, json.JSONDecoder(parse_float=_fraction)
        with open_text(file.path, encoding_of(file.path, self.options.encoding)) as lines:
            for number, line in enumerate(lines, 1):
                if not (text := line.removeprefix("\ufeff").strip()):
                    continue
                try:
                    rows[number] = decoder.decode(text)
                except (ValueError, ArithmeticError, RecursionError) as error:
                    raise _no_object(number, text) from error
                if not isinstance(rows[number], dict):
                    raise _no_object(number, text)
        return rows

    @cached_property
    def _objects(self) -> pd.DataFrame:
        files, parts = self.input.files, []
        types = folder_types(files)
        for file in files:
            with explaining(file.path, self.options.encoding):
                parts.append(self._lines(file))
            keys = set().union(*parts[-1].values())
            for key, cell in folder_columns(file, keys).items():
                is_number = cell is not None and types[header_key(key)] != "string"
                for row in parts[-1].values():
                    row[key] = int(cell or 0) if is_number else cell
        names = united_names(dict.fromkeys(tuple(row) for part in parts for row in part.values()))
        if not names:
            raise DataError(EMPTY_FILE)
        if any(old != new for old, new in names.items()):
            parts = [
                {n: {names[key]: cell for key, cell in row.items()} for n, row in part.items()}
                for part in parts
            ]
        columns = list(dict.fromkeys(names.values()))
        read = spellings_of(columns, self.needs.named)
        for file, part in zip(files, parts, strict=True):
            own = set().union(*part.values())
            for key in (each for each in columns if part and each in read):
                if key not in own:
                    raise lacks_column(file.name, key, sorted(own))
                if self.options.check_layout:
                    with explaining(file.path):
                        _refuse_renamed(key, part)
        rows = [row for part in parts for row in part.values()]
        cells = {key: [row.get(key, ABSENT) for row in rows] for key in columns}
        return pd.DataFrame({key: pd.Series(each, dtype=object) for key, each in cells.items()})

    def headers(self) -> list[str]:
        return list(self._objects.columns)

    def _read(self, places: Sequence[int]) -> Iterator[list[pd.Series]]:
        """One batch, as the objects are whole in memory."""

        def judged(cell: Any) -> Any:
            if cell is ABSENT:
                return math.nan
            return float(cell) if isinstance(cell, Decimal | _LongFloat) else cell

        columns = (pd.Series(map(judged, self._objects.iloc[:, p]), dtype=object) for p in places)
        yield [_typed(_without(each, self.options.null_values)) for each in columns]

    def _as_stored(self, kind: str) -> tuple[Batches, CsvStyle | None]:
        return Batches.of(self._objects), None
