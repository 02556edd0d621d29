"""A file as a source, and a file as the output of a frame's or a file's rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from gx_fairness.core.counts import COPY_COLUMN
from gx_fairness.core.errors import ConfigError, DataError
from gx_fairness.engines.frames.local import LocalSource
from gx_fairness.engines.frames.pieces import Piece
from gx_fairness.engines.frames.stream import StreamSource
from gx_fairness.engines.source import Outlet, Output, Source
from gx_fairness.storage.atomic import replacing
from gx_fairness.storage.files import format_of
from gx_fairness.storage.formats import known_format
from gx_fairness.storage.inputs import Paths, each_of, fetched, input_format
from gx_fairness.storage.lakes.base import LakeTable
from gx_fairness.storage.lakes.delta import DeltaTable
from gx_fairness.storage.lakes.iceberg import IcebergTable
from gx_fairness.storage.lakes.markers import lake_format
from gx_fairness.storage.locations import locate
from gx_fairness.storage.original import Change, Edit, OriginalRows
from gx_fairness.storage.partitions import Span
from gx_fairness.storage.reading.base import (
    FileOptions,
    PlainFiles,
    RequiredColumns,
    Snapshot,
    TableFile,
    explaining,
)
from gx_fairness.storage.reading.json_lines import JsonLinesFile
from gx_fairness.storage.reading.layout import header_key
from gx_fairness.storage.reading.structured import ParquetFile
from gx_fairness.storage.reading.text import CsvFile
from gx_fairness.storage.reading.workbook import ExcelFile

_READERS: dict[str, type[PlainFiles]] = {
    "csv": CsvFile,
    "parquet": ParquetFile,
    "jsonl": JsonLinesFile,
    "excel": ExcelFile,
}


class FileSource(StreamSource):
    """The columns that the suite needs are read at once. Others are read when they are counted.

    With a span, it may lack rows that lie outside that span.
    """

    def __init__(
        self, path: Paths, options: FileOptions, needs: RequiredColumns, span: Span | None = None
    ) -> None:
        file: TableFile
        self.paths: list[Path] = []  # the plain files and folders that hold the rows
        if lake := _lake_table(each_of(path), options, needs):
            file = lake
            if span:
                lake.narrow(span)
        else:
            found = Snapshot(path, span)
            file = _READERS[input_format(found.files, options.format)](found, options, needs)
            is_part = span and span.has_skipped
            self.paths = [each.path for each in found.files] if is_part else each_of(path)
        spans = pairwise(file.edges)
        super().__init__(file, (Piece(file, b - a, partial(range, a, b)) for a, b in spans))


def _lake_table(
    paths: list[Path], options: FileOptions, needs: RequiredColumns
) -> LakeTable | None:
    if options.catalog is not None:
        return IcebergTable(None, options, needs)
    if kind := lake_format(paths, options.format):
        return (DeltaTable if kind == "delta" else IcebergTable)(paths[0], options, needs)
    if options.version is not None:
        raise ConfigError(
            "`version` is for Delta Lake and Iceberg tables, and the data is neither."
        )
    return None


@contextmanager
def open_file(
    paths: Sequence[Path],
    options: FileOptions,
    needs: RequiredColumns,
    span: Span | None = None,
    uses_duckdb: bool = False,
) -> Iterator[FileSource]:
    """Its temporary files go at the end of the block, unless a result still needs their rows."""
    if span:
        span = replace(span, may_hold=cache(partial(_may_hold, span.column, options, needs)))
    with fetched(paths, options.format, span) as copies:
        source = FileSource(copies, options, needs, span)
        source.file.uses_duckdb = uses_duckdb
        try:
            yield source
        finally:
            if not source.file.is_needed_later:
                source.file.spool.close()


def _may_hold(column: str, options: FileOptions, needs: RequiredColumns, path: Path) -> bool:
    """Whether a file has a column, or its start or end does not show that it has none."""
    reader = _READERS[options.format or known_format(path) or "parquet"]
    try:
        with explaining(path):
            headers = reader.peek(path, options, needs)
    except DataError:  # reading it will say what is wrong
        return True
    return headers is None or header_key(column) in map(header_key, headers)


class FileOutlet(Outlet):
    """Writes what a repair made of a source, from that source's original rows.

    Rows outside a view are neither written nor called removed.
    """

    def __init__(
        self, source: LocalSource, original: OriginalRows, count_column: str | None
    ) -> None:
        self.source, self.original, self.count_column = source, original, count_column

    def output_at(self, table: str | None, path: str | None) -> Output:
        if path is None:
            raise ConfigError("Rows in memory or in a file go to a file, and not to output_table.")
        return _FileOutput(self, locate(path))

    def check_keys(self, key_columns: Sequence[str], path: str) -> None:
        self.original.check_keys(key_columns, locate(path))

    def write_removed_keys(self, kept: Source, key_columns: Sequence[str], path: str) -> None:
        assert isinstance(kept, LocalSource)
        stays = np.zeros(self.source.input_size, dtype=bool)
        for rows in kept.origins():
            stays[rows] = True

        def removed() -> Iterator[Change]:
            return (Change(rows[~stays[rows]]) for rows in self.source.origins())

        edit = Edit(len(stays), sum(len(each.kept) for each in removed()), removed)
        self.original.write_keys(edit, key_columns, locate(path))

    def edit(self, rows: Source) -> Edit:
        assert isinstance(rows, LocalSource)
        before = self.source.schema()
        added = {
            n: np.int64 if n == COPY_COLUMN else float for n in rows.schema() if n not in before
        }

        def changes() -> Iterator[Change]:
            for positions, batch in zip(rows.origins(), rows.batches(), strict=True):
                yield Change(
                    positions,
                    {name: batch.number(name) for name in filter(None, [self.count_column])},
                    {name: batch.number(name).astype(kind) for name, kind in added.items()},
                )

        return Edit(self.source.input_size, rows.row_count(), changes)


class _FileOutput(Output):
    """The rows are validated where they are, so they are written only when published."""

    def __init__(self, outlet: FileOutlet, path: Path) -> None:
        self.name, self._outlet, self._path = str(path), outlet, path

    def check(self) -> None:
        format_of(self._path)
        self._outlet.original.check(self._path)

    def store(self, rows: Source) -> Source:
        self._rows = rows
        return rows

    @contextmanager
    def publishing(self) -> Iterator[Source]:
        with replacing(self._path) as draft:
            self._outlet.original.draft(self._outlet.edit(self._rows), self._path, draft)
            yield self._rows

    def discard(self) -> None:
        """A draft is removed as soon as publishing ends."""
