"""A Delta Lake table. Only the library's own engine applies deletion vectors and renamings."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from gx_fairness.core.errors import DataError, import_extra
from gx_fairness.storage.lakes.base import LakeTable
from gx_fairness.storage.locations import is_remote
from gx_fairness.storage.reading.base import FileOptions, RequiredColumns

# With several partitions, the engine gives rows in the order in which its threads finish.
_SETTINGS = {
    "datafusion.execution.target_partitions": "1",
    "datafusion.execution.batch_size": "131072",
}


class DeltaTable(LakeTable):
    def __init__(self, path: Path, options: FileOptions, needs: RequiredColumns) -> None:
        super().__init__(options, needs)
        deltalake = import_extra("deltalake", "delta")
        self.title, self._condition = f"the Delta Lake table {path}", "true"
        if options.version is not None:
            self.title = f"version {options.version} of {self.title}"
        with self.explaining():
            address = str(path) if is_remote(path) else os.fspath(path.resolve())
            self._folder = None if is_remote(path) else address
            self._table = deltalake.DeltaTable(address, version=options.version)
            self._engine = deltalake.QueryBuilder(_SETTINGS).register("rows", self._table)
            self.arrow_schema = pa.schema(self._table.schema().to_arrow())
        self.version = self._table.version()
        if options.version not in (None, self.version):
            raise DataError(f"There is no {self.title}.")

    def _scan(self, names: list[str], coded: list[str]) -> Iterator[pa.RecordBatch]:
        if (files := self._files(coded)) is None:
            cells = ", ".join(map(_quoted, names))
            yield from self._query(f"SELECT {cells} FROM rows WHERE {self._condition}")
            return
        # Given more than a row group at once, Arrow would read ahead without limit.
        for file in sorted(files.get_fragments(), key=lambda each: each.path):
            for group in file.split_by_row_group():
                yield from group.to_batches(files.schema, names)

    def _files(self, coded: list[str]) -> Any:
        """Return the live files if Arrow can read them, which keeps their dictionaries."""
        from deltalake.exceptions import DeltaProtocolError
        from pyarrow.dataset import ParquetReadOptions
        from pyarrow.fs import LocalFileSystem, SubTreeFileSystem

        if self._folder is None:
            return None
        stored = [name for name in coded if name not in self._table.metadata().partition_columns]
        try:
            files = self._table.to_pyarrow_dataset(
                filesystem=SubTreeFileSystem(self._folder, LocalFileSystem()),
                parquet_read_options=ParquetReadOptions(stored, coerce_int96_timestamp_unit="us"),
                file_pruning_predicate=None if self._condition == "true" else self._condition,
            )
        except DeltaProtocolError:  # the table may have deletion vectors or renamed columns
            return None
        # A shallow clone has the files of another table.
        return files if all(Path(self._folder, each).is_file() for each in files.files) else None

    def _partition_cells(self, name: str) -> list[Any] | None:
        if name not in self._table.metadata().partition_columns:
            return None
        files = pa.table(self._table.get_add_actions(flatten=True))
        return list(files[f"partition.{name}"].unique().to_pylist())

    def _may_have_nulls(self, name: str) -> bool:
        found = self._query(f"SELECT 1 FROM rows WHERE {_quoted(name)} IS NULL LIMIT 1")
        return bool(found.read_all().num_rows)

    def _keep_between(self, name: str, first: Any, last: Any) -> None:
        self._condition = f"{_quoted(name)} BETWEEN {_literal(first)} AND {_literal(last)}"

    def _query(self, sql: str) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_stream(self._engine.execute(sql))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: object) -> str:
    return str(value) if isinstance(value, int) else "'" + str(value).replace("'", "''") + "'"
