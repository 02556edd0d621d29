"""Parquet files as one table, though they may differ in their columns."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet

from gx_fairness.core.errors import DataError, listing, require_columns
from gx_fairness.storage.batches import CODED, PLAIN_TEXT, regrouped, rows_at_once, value_type
from gx_fairness.storage.formats import CsvStyle
from gx_fairness.storage.inputs import InputFile, folder_columns, folder_types
from gx_fairness.storage.reading.base import (
    FileOptions,
    PlainFiles,
    RequiredColumns,
    Snapshot,
    explaining,
)
from gx_fairness.storage.reading.layout import header_key, require_in_each, united_names
from gx_fairness.storage.reading.structured import FEWEST_COLUMNS, ArrowTable
from gx_fairness.storage.writing.base import Batches

_LENGTH_BYTES, _BUFFER_BYTES, _SAMPLE_ROWS = 4, 1 << 20, 1000


class _Part:
    """One file.

    Attributes:
        fields: Its own columns and those of its folders, by their headers.
        text_bytes: How much room each column of text takes, as stored but not compressed.
        indexes: Each named index that pandas stored only as its first number and its step.
    """

    def __init__(self, file: InputFile, types: Mapping[str, pa.DataType]) -> None:
        with _opened(file.path) as reader:
            self.file, self.stored, self.size = file, reader.schema_arrow, reader.metadata.num_rows
            self.text_bytes = _text_bytes(reader)
        require_columns(self.stored.names, self.stored.names)
        given = (pa.field(n, types[header_key(n)]) for n in folder_columns(file, self.stored.names))
        self.fields = {field.name: field for field in (*self.stored, *given)}
        ranges = {
            str(level["name"]): range(level["start"], level["stop"], level["step"])
            for level in (self.stored.pandas_metadata or {}).get("index_columns", ())
            if isinstance(level, dict) and level["name"] not in (None, *self.stored.names)
        }
        self.indexes = {name: rows for name, rows in ranges.items() if len(rows) == self.size}

    def tables(self, schema: pa.Schema, names: Mapping[str, str], rows: int) -> Iterator[pa.Table]:
        """Yield the columns of a schema. `names` has the united name for each header."""
        headers = {names[header]: header for header in self.fields}
        wanted = {headers[field.name]: field.type for field in schema if field.name in headers}
        stored = [header for header in wanted if header in self.stored.names]
        coded = [h for h in stored if wanted[h] == CODED and self.fields[h].type in PLAIN_TEXT]
        start = 0
        for batch in batches_of(self.file.path, stored, coded, rows):
            columns = []
            for field in schema:
                if (header := headers.get(field.name)) in stored:
                    cells = batch[header]
                elif header is not None:
                    cell = pa.scalar(self.file.folders[header], pa.string())
                    cells = pa.repeat(cell, len(batch)).cast(self.fields[header].type)
                elif field.name in self.indexes:
                    cells = pa.array(self.indexes[field.name][start : start + len(batch)])
                else:
                    cells = pa.nulls(len(batch), field.type)
                columns.append(_cast(cells, field))
            yield pa.Table.from_arrays(columns, schema=schema)
            start += len(batch)


class ParquetFile(PlainFiles, ArrowTable):
    """Each part must have the suite's columns, in types that go together."""

    def __init__(self, input: Snapshot, options: FileOptions, needs: RequiredColumns) -> None:
        super().__init__(input, options, needs)
        types = folder_types(input.files)
        with self.explaining():
            self._parts = [_Part(file, types) for file in input.files]
            self._names = united_names(part.fields for part in self._parts)
            self.arrow_schema = self._united_schema()
        self._size = sum(part.size for part in self._parts)
        self._text_bytes = sum((part.text_bytes for part in self._parts), Counter[str]())

    def _united_schema(self) -> pa.Schema:
        filled = [(part.file.name, part.fields) for part in self._parts if part.size]
        read = require_in_each(filled, self._names, self.needs.named)
        # For each column, the first part that has each kind of field for it.
        found: dict[str, dict[Any, str]] = {name: {} for name in self._names.values()}
        for part in self._parts:
            own = {self._names[h]: e.with_name(self._names[h]) for h, e in part.fields.items()}
            for name, fields in found.items():
                fields.setdefault(own.get(name), part.file.name)
        schema = pa.schema(_united(name, fields, name in read) for name, fields in found.items())
        is_alike = all(list(part.fields.values()) == list(schema) for part in self._parts)
        return schema.with_metadata(self._parts[0].stored.metadata or {}) if is_alike else schema

    @classmethod
    def peek(cls, path: Path, options: FileOptions, needs: RequiredColumns) -> Sequence[str]:
        with path.open("rb") as content:
            return list(pa.parquet.read_schema(content).names)

    def _tables(self, schema: pa.Schema, rows: int) -> Iterator[pa.Table]:
        tables = (table for part in self._parts for table in part.tables(schema, self._names, rows))
        with self.explaining(), self.input.reading():
            yield from regrouped(tables if self._size else [schema.empty_table()], rows)

    def _compact_tables(self, names: list[str]) -> Iterator[pa.Table]:
        fields = map(self.arrow_schema.field, names)
        schema = pa.schema(e.with_type(CODED) if self._recurs(e) else _widened(e) for e in fields)
        return self._tables(schema, rows_at_once(1, self._text_bytes.total() // max(self._size, 1)))

    def _recurs(self, field: pa.Field) -> bool:
        """Return whether all parts store it as text, in less room than its lengths would take."""
        headers = {header for header, name in self._names.items() if name == field.name}
        types = {part.fields[h].type for part in self._parts for h in headers & part.fields.keys()}
        stored = sum(self._text_bytes[header] for header in headers)
        return types <= {*PLAIN_TEXT} and stored < _LENGTH_BYTES * self._size

    def _as_stored(self, kind: str) -> tuple[Batches, CsvStyle | None]:
        for part in self._parts:
            _refuse_rounded_times(part.file.path)
        fields = [_widened(e) if self._outgrows_codes(e) else e for e in self.arrow_schema]
        schema = self._with_indexes(pa.schema(fields, self.arrow_schema.metadata))
        rows = rows_at_once(max(len(schema), FEWEST_COLUMNS), self._text_in_a_row())
        return Batches(self._size, lambda: self._tables(schema, rows)), None

    def _text_in_a_row(self) -> int:
        """Return its bytes once it is read. Text that recurs is stored only once."""
        size = self._text_bytes.total() // max(self._size, 1)
        if texts := [field for field in self.arrow_schema if field.type in PLAIN_TEXT]:
            first = next(self._tables(pa.schema(texts), _SAMPLE_ROWS))
            read = (pa.compute.sum(pa.compute.binary_length(e)).as_py() or 0 for e in first.columns)
            size = max(size, sum(read) // max(len(first), 1))
        return size

    def _outgrows_codes(self, field: pa.Field) -> bool:
        """Return whether the parts' dictionaries have more values than one of them can count."""
        if _widened(field) == field:
            return False
        chunks = (chunk for t in self._compact_tables([field.name]) for chunk in t[0].chunks)
        values = {value for chunk in chunks for value in chunk.dictionary.to_pylist()}
        return bool(len(values) > np.iinfo(field.type.index_type.to_pandas_dtype()).max)

    def _with_indexes(self, schema: pa.Schema) -> pa.Schema:
        """Add a column for each index that is only a range, so that it survives removing rows."""
        names = list(dict.fromkeys(name for part in self._parts for name in part.indexes))
        fields = {field.name: field for field in schema}
        for name in names:  # another part may store it, in any type
            index = pa.field(name, pa.int64())
            fields[name] = _united(name, dict.fromkeys([fields.get(name, index), index], ""), False)
        metadata, described = schema.metadata, schema.pandas_metadata
        if names and described:
            kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            described["columns"] += [{"name": each, "field_name": each, **kinds} for each in names]
            metadata |= {b"pandas": json.dumps(described | {"index_columns": names})}
        return pa.schema(fields.values(), metadata)


def _united(name: str, found: Mapping[Any, str], is_read: bool) -> pa.Field:
    """Return the field that holds the values of all these. None stands for a part without it."""
    if len(found) == 1:
        return next(iter(found))
    types = {field.type: place for field, place in found.items() if field is not None}
    plain = list(map(value_type, types))
    with suppress(pa.ArrowException):
        schemas = [pa.schema([(name, each)]) for each in plain]
        united = pa.unify_schemas(schemas, promote_options="permissive").field(0)
        rounds = pa.types.is_floating(united.type) and any(map(pa.types.is_decimal, plain))
        if is_read or not rounds:
            return united
    if is_read:
        kinds = listing(f"{kind} in {place}" for kind, place in types.items())
        raise DataError(f"Its parts disagree on the type of column {name!r}: {kinds}.")
    return pa.field(name, pa.string())


def _widened(field: pa.Field) -> pa.Field:
    """pandas gives a dictionary the smallest codes that fit it, and so leaves no room for more."""
    if not pa.types.is_dictionary(field.type) or field.type.index_type.bit_width >= 32:
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))


@contextmanager
def _opened(
    path: Path, int96_unit: str = "us", coded: list[str] | None = None
) -> Iterator[pa.parquet.ParquetFile]:
    """In nanoseconds, Spark's INT96 timestamp 9999-12-31 would overflow to a day in 1816."""
    with explaining(path), path.open("rb") as content:
        if content.read(4) != b"PAR1":
            raise DataError("it is not a Parquet file. If it has another format, set `format`.")
        with pa.parquet.ParquetFile(
            path,
            read_dictionary=coded,
            coerce_int96_timestamp_unit=int96_unit,
            # Or a whole row group would be in memory, however large its writer made it.
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
        ) as reader:
            yield reader


def _text_bytes(reader: pa.parquet.ParquetFile) -> Counter[str]:
    facts, sizes = reader.metadata, Counter[str]()
    for place, column in enumerate(reader.schema):
        for group in range(facts.num_row_groups if column.physical_type == "BYTE_ARRAY" else 0):
            sizes[column.path] += facts.row_group(group).column(place).total_uncompressed_size
    return sizes


def batches_of(path: Path, names: list[str], coded: list[str], rows: int) -> Iterator[Any]:
    """Yield these columns of one file. Those that are `coded` are dictionaries."""
    with _opened(path, coded=coded) as reader:
        size = reader.metadata.num_rows
        # One row group at a time, as Arrow cannot join the dictionaries inside nested columns.
        for group in range(reader.num_row_groups):
            for batch in reader.iter_batches(rows, [group], names):
                size -= len(batch)
                yield batch
        if size:
            raise DataError("it is damaged, as its columns do not have the rows that it states.")


def _refuse_rounded_times(path: Path) -> None:
    """Raise if an INT96 timestamp has nanoseconds, which reading it drops."""
    with _opened(path) as coarse, _opened(path, "ns") as fine:
        leaves = (each.path for each in coarse.schema if each.physical_type == "INT96")
        for name in sorted({*leaves} & {*coarse.schema_arrow.names}):
            both = (each.iter_batches(columns=[name]) for each in (coarse, fine))
            for batches in zip(*both, strict=True):
                micros, nanos = (each[name].cast(pa.int64()) for each in batches)
                if not pa.compute.multiply(micros, 1000).equals(nanos):  # both wrap alike
                    raise DataError(
                        f"column {name!r} holds INT96 timestamps with nanoseconds, which a "
                        "repair would round. Store it in another type."
                    )


def _cast(cells: Any, field: pa.Field) -> Any:
    if cells.type == pa.float32() != field.type:
        cells = cells.cast(pa.string())  # or 0.7 would widen to 0.699999988
    try:
        return cells if cells.type == field.type else cells.cast(field.type)
    except pa.ArrowException as error:
        raise DataError(
            f"Its parts disagree on the type of column {field.name!r}, and no one type holds "
            "all its values."
        ) from error
