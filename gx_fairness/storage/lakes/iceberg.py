"""An Iceberg table, named by its metadata file or in one of pyiceberg's catalogs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from gx_fairness.core.errors import DataError, import_extra
from gx_fairness.storage.lakes.base import LakeTable
from gx_fairness.storage.lakes.markers import refuse_outdated
from gx_fairness.storage.locations import is_remote, locate, with_account
from gx_fairness.storage.reading.base import FileOptions, RequiredColumns

# So that a store's credentials and endpoint come from where they do for any other file.
_THROUGH_FSSPEC = {"py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO"}


class IcebergTable(LakeTable):
    def __init__(self, path: Path | None, options: FileOptions, needs: RequiredColumns) -> None:
        super().__init__(options, needs)
        import_extra("pyiceberg", "iceberg")
        self.title = f"the Iceberg table {path or options.table}"
        with self.explaining():
            self._table = _loaded(path, options)
            if path and options.version is None:
                refuse_outdated(path)
            if options.version is not None and not self._table.snapshot_by_id(options.version):
                raise DataError(f"There is no snapshot {options.version} of {self.title}.")
            # Without a snapshot's ID, the scan has the columns' latest names.
            self._whole = self._table.scan(snapshot_id=options.version)
            self.arrow_schema = self._whole.projection().as_arrow()
        self.location, snapshot = self._table.location(), self._whole.snapshot()
        self.version = snapshot.snapshot_id if snapshot else None
        self._filter: Any = self._whole.row_filter

    def _files(self, row_filter: Any) -> list[Any]:
        """Return the data files that may hold such rows, each with the deletes that apply to it."""
        files = self._whole.filter(row_filter).plan_files()
        return sorted(files, key=lambda each: each.file.file_path)

    def _scan(self, names: list[str], coded: list[str]) -> Iterator[pa.RecordBatch]:
        from pyiceberg.io.pyarrow import ArrowScan

        table, columns = self._table, self._whole.projection().select(*names)
        scan = ArrowScan(
            table.metadata, table.io, columns, self._whole.row_filter, dictionary_columns=(*coded,)
        )
        # Given all files at once, the library would read ahead without limit.
        for file in self._files(self._filter):
            with _without_notes_on_dictionaries():
                batches = list(scan.to_record_batches([file]))
            yield from batches

    def _partition_cells(self, name: str) -> list[Any] | None:
        column, cells = self._whole.projection().find_field(name).field_id, []
        for task in self._files(self._filter):
            fields = self._table.specs()[task.file.spec_id].fields
            sources = [(each.source_id, str(each.transform)) for each in fields]
            if (column, "identity") not in sources:
                return None
            cells.append(task.file.partition[sources.index((column, "identity"))])
        return cells

    def _may_have_nulls(self, name: str) -> bool:
        expressions = import_extra("pyiceberg.expressions", "iceberg")
        # A filter finds its column by the latest names, which an earlier snapshot may not have.
        is_renamed = self._whole.projection() != self._table.schema()
        return is_renamed or bool(self._files(expressions.IsNull(name)))

    def _keep_between(self, name: str, first: Any, last: Any) -> None:
        expressions = import_extra("pyiceberg.expressions", "iceberg")
        after, before = expressions.GreaterThanOrEqual, expressions.LessThanOrEqual
        self._filter = after(name, first) & before(name, last)


@contextmanager
def _without_notes_on_dictionaries() -> Iterator[None]:
    """The library warns of each dictionary in each file, even of those that were asked for."""

    def is_other(record: logging.LogRecord) -> bool:
        return "does not have a dictionary type" not in record.getMessage()

    logger = logging.getLogger("pyiceberg.io.pyarrow")
    logger.addFilter(is_other)
    try:
        yield
    finally:
        logger.removeFilter(is_other)


def folder_of(path: Path | None, options: FileOptions) -> Path:
    """Return the folder that has a table's data files, which its metadata file or catalog names."""
    return locate(IcebergTable(path, options, RequiredColumns()).location)


def _loaded(path: Path | None, options: FileOptions) -> Any:
    from pyiceberg.catalog import load_catalog
    from pyiceberg.table import StaticTable

    if path is None:
        return load_catalog(options.catalog).load_table(str(options.table))
    if is_remote(path):
        return StaticTable.from_metadata(with_account(path), _THROUGH_FSSPEC)
    return StaticTable.from_metadata(str(path.absolute()))
