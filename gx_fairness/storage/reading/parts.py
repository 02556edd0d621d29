"""Parquet files as one table, though they may differ in their columns."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet

from gx_fairness.core.errors import DataError, listing, require_columns
from gx_fairness.storage.batches import PLAIN_TEXT, regrouped, rows_at_once, value_type
from gx_fairness.storage.inputs import InputFile
from gx_fairness.storage.reading.base import explaining, lacks_column
from gx_fairness.storage.reading.layout import header_key, spellings_of, united_names

_LENGTH_BYTES, _BUFFER_BYTES, _SAMPLE_ROWS = 4, 1 << 20, 1000


class Parts:
    """Each part must have the `needed` columns, in types that go together."""

    def __init__(self, files: Sequence[InputFile], needed: Collection[str]) -> None:
        self.files, self._is_outgrown = files, dict[str, bool]()
        self.stored, self._sizes, self._bytes = zip(*map(_described, files), strict=True)
        types = folder_types(files)
        schemas = []
        for file, own in zip(files, self.stored, strict=True):
            given = folder_columns(file, own.names)
            schemas.append([*own, *(pa.field(key, types[header_key(key)]) for key in given)])
        headers = [[field.name for field in fields] for fields in schemas]
        for names in headers:
            require_columns(names, names)
        self.names = united_names(headers)
        self._fields = [{self.names[field.name]: field for field in each} for each in schemas]
        columns = list(dict.fromkeys(self.names.values()))
        read = spellings_of(columns, needed)
        self.schema = pa.schema([self._united(name, name in read) for name in columns])
        if all(each == schemas[0] for each in schemas):
            self.schema = self.schema.with_metadata(self.stored[0].metadata or {})

    def _united(self, name: str, is_read: bool) -> pa.Field:
        found: dict[Any, str] = {}
        for file, size, fields in zip(self.files, self._sizes, self._fields, strict=True):
            if name not in fields and is_read and size:
                raise lacks_column(file.name, name, fields)
            found.setdefault(fields[name].with_name(name) if name in fields else None, file.name)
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

    def disagree_on(self, name: str) -> bool:
        return len({fields[name].type for fields in self._fields if name in fields}) > 1

    @property
    def row_count(self) -> int:
        return int(sum(self._sizes))

    @property
    def text_in_a_row(self) -> int:
        """The bytes that it takes on average, as stored but not compressed."""
        return int(sum(each.total() for each in self._bytes) // max(self.row_count, 1))

    def spelled_text_in_a_row(self) -> int:
        """The same once it is read, by the first rows. Text that recurs is stored only once."""
        if not (names := [each.name for each in self.schema if each.type in PLAIN_TEXT]):
            return self.text_in_a_row
        first = next(self.tables(names, _SAMPLE_ROWS))
        text = sum(pa.compute.sum(pa.compute.binary_length(e)).as_py() or 0 for e in first.columns)
        return max(self.text_in_a_row, int(text) // max(len(first), 1))

    def tables(self, names: list[str], rows: int, is_compact: bool = False) -> Iterator[pa.Table]:
        """These columns, so many rows at a time. Compact text is a dictionary where that pays."""
        fields = [self.schema.field(name) for name in names]
        if is_compact:
            coded = pa.dictionary(pa.int32(), pa.string())
            fields = [e.with_type(coded) if self._recurs(e) else _widened(e) for e in fields]
        else:
            fields = [_widened(each) if self._outgrows_codes(each) else each for each in fields]
        schema = pa.schema(fields, self.schema.metadata)
        parts = zip(self.files, self.stored, self._fields, strict=True)
        tables = (table for part in parts for table in _read(*part, schema, rows))
        return regrouped(tables if self.row_count else [schema.empty_table()], rows)

    def _outgrows_codes(self, field: pa.Field) -> bool:
        """Whether the parts' dictionaries together have more values than one of them can count."""
        if _widened(field) != field and field.name not in self._is_outgrown:
            values: set[Any] = set()
            for table in self.tables([field.name], rows_at_once(1), is_compact=True):
                values.update(*(each.dictionary.to_pylist() for each in table[0].chunks))
            most = np.iinfo(field.type.index_type.to_pandas_dtype()).max
            self._is_outgrown[field.name] = len(values) > most
        return self._is_outgrown.get(field.name, False)

    def _recurs(self, field: pa.Field) -> bool:
        """Whether it is text that all parts store in less room than its lengths would take."""
        if field.type not in PLAIN_TEXT or self.disagree_on(field.name):
            return False
        parts = zip(self._bytes, self._fields, strict=True)
        stored = sum(own.get(f[field.name].name, 0) for own, f in parts if field.name in f)
        return bool(stored < _LENGTH_BYTES * self.row_count)

    def refuse_rounded_times(self) -> None:
        """Raise if an INT96 timestamp has nanoseconds, which reading it drops."""
        for file in self.files:
            with _opened(file.path) as coarse, _opened(file.path, "ns") as fine:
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

    def range_indexes(self) -> list[dict[str, range]]:
        """Each part's named index, if pandas stored it only as its first number and its step."""
        found = []
        for stored, size in zip(self.stored, self._sizes, strict=True):
            levels = (stored.pandas_metadata or {}).get("index_columns", ())
            ranges = {
                str(each["name"]): range(each["start"], each["stop"], each["step"])
                for each in levels
                if isinstance(each, dict) and each["name"] not in (None, *stored.names)
            }
            found.append({name: each for name, each in ranges.items() if len(each) == size})
        return found

    def with_range_index(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """All rows, with such an index as a column, so that it survives removing rows."""
        indexes, start = self.range_indexes(), 0
        for table in tables:
            yield self._indexed(table, start, indexes)
            start += len(table)

    def _indexed(self, table: pa.Table, start: int, indexes: list[dict[str, range]]) -> pa.Table:
        described = table.schema.pandas_metadata
        names = list(dict.fromkeys(name for own in indexes for name in own))
        for name in names:
            stored = table[name] if name in table.column_names else pa.nulls(len(table), pa.int64())
            pieces, passed = list[Any](), start
            for own, size in zip(indexes, self._sizes, strict=True):
                rows = range(size)[max(passed, 0) :][: len(table) - len(pieces)]
                if name in own:
                    pieces += own[name][rows.start : rows.stop]
                else:
                    pieces += stored.slice(len(pieces), len(rows)).to_pylist()
                passed -= size
            kind = stored.type if pa.types.is_floating(stored.type) else pa.int64()
            others = table.select([each for each in table.column_names if each != name])
            table = others.append_column(name, pa.array(pieces, kind))
        if names and described:
            kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            described["columns"] += [{"name": each, "field_name": each, **kinds} for each in names]
            pandas = json.dumps(described | {"index_columns": names})
            table = table.replace_schema_metadata(table.schema.metadata | {b"pandas": pandas})
        return table


def _widened(field: pa.Field) -> pa.Field:
    """pandas gives a dictionary the smallest codes that fit it, and so leaves no room for more."""
    if not pa.types.is_dictionary(field.type) or field.type.index_type.bit_width >= 32:
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))


def folder_columns(file: InputFile, headers: Collection[str]) -> dict[str, str | None]:
    """What a file's folders add to its own columns."""
    own = set(map(header_key, headers)) if file.folders else set()
    return {key: cell for key, cell in file.folders.items() if header_key(key) not in own}


def folder_types(files: Sequence[InputFile]) -> dict[str, pa.DataType]:
    """Whole numbers only where all print as they are written, so `zip=01234` stays text."""
    types: dict[str, pa.DataType] = {}
    for key, cell in (each for file in files for each in file.folders.items()):
        if cell is None or re.fullmatch("0|-?[1-9][0-9]{0,8}", cell):
            types.setdefault(header_key(key), pa.int32())
        else:
            types[header_key(key)] = pa.string()
    return types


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


def _described(file: InputFile) -> tuple[pa.Schema, int, Counter[str]]:
    """Its schema, its rows, and the bytes of each column of text."""
    with _opened(file.path) as reader:
        facts, sizes = reader.metadata, Counter[str]()
        for place, column in enumerate(reader.schema):
            for group in range(facts.num_row_groups if column.physical_type == "BYTE_ARRAY" else 0):
                sizes[column.path] += facts.row_group(group).column(place).total_uncompressed_size
        return reader.schema_arrow, facts.num_rows, sizes


def _read(
    file: InputFile, physical: pa.Schema, own: dict[str, Any], schema: pa.Schema, rows: int
) -> Iterator[pa.Table]:
    fields = [own.get(name) for name in schema.names]
    pairs = zip(fields, schema, strict=True)
    stored = {f.name: united.type for f, united in pairs if f and f.name in physical.names}
    coded = [n for n, kind in stored.items() if pa.types.is_dictionary(kind)]
    coded = [name for name in coded if physical.field(name).type in PLAIN_TEXT]
    for batch in batches_of(file.path, list(stored), coded, rows):
        yield _conformed(batch, file, fields, schema)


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


def _conformed(batch: pa.RecordBatch, file: InputFile, fields: list[Any], schema: Any) -> pa.Table:
    columns = []
    for field, united in zip(fields, schema, strict=True):
        if field is None:
            cells = pa.nulls(len(batch), united.type)
        elif field.name in batch.schema.names:
            cells = batch[field.name]
        else:
            cells = pa.repeat(pa.scalar(file.folders[field.name], pa.string()), len(batch))
            cells = cells.cast(field.type)
        columns.append(_cast(cells, united))
    return pa.Table.from_arrays(columns, schema=schema)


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
