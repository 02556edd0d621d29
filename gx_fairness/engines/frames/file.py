"""Files or a lake table as a source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

from gx_fairness.core.errors import ConfigError, DataError
from gx_fairness.engines.frames.pieces import Piece
from gx_fairness.engines.frames.stream import StreamSource
from gx_fairness.storage.formats import known_format
from gx_fairness.storage.inputs import Paths, each_of, fetched, input_format
from gx_fairness.storage.lakes.base import LakeTable
from gx_fairness.storage.lakes.delta import DeltaTable
from gx_fairness.storage.lakes.iceberg import IcebergTable
from gx_fairness.storage.lakes.markers import lake_format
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
from gx_fairness.storage.reading.parquet import ParquetFile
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
