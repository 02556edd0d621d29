"""A Delta Lake table. Only the library's own engine applies deletion vectors and renamings."""

import os
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from gx_fairness.core.errors import DataError, import_extra
from gx_fairness.storage.batches import rows_at_once
from gx_fairness.storage.lakes.base import LakeTable
from gx_fairness.storage.locations import is_remote, with_account
from gx_fairness.storage.reading.base import FileOptions, RequiredColumns
from gx_fairness.storage.reading.parquet import batches_of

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
        self._path = path
        if options.version is not None:
            self.title = f"version {options.version} of {self.title}"
        with self.explaining():
            address = with_account(path) if is_remote(path) else os.fspath(path.resolve())
            self._table = deltalake.DeltaTable(address, version=options.version)
            self._engine = deltalake.QueryBuilder(_SETTINGS).register("rows", self._table)
            self.arrow_schema = pa.schema(self._table.schema().to_arrow())
        self.version = self._table.version()
        if options.version not in (None, self.version):
            raise DataError(f"There is no {self.title}.")

    def _scan(self, names: list[str], coded: list[str]) -> Iterator[pa.RecordBatch]:
        if self._files is None:
            listed = ", ".join(map(_quoted, names))
            yield from self._query(f"SELECT {listed} FROM rows WHERE {self._condition}")
            return
        rows = rows_at_once(len(names))
        for path, given in self._files.items():
            stored, own_coded = ([n for n in each if n not in given] for each in (names, coded))
            for batch in batches_of(path, stored, own_coded, rows):
                cells = [pa.repeat(given[n], len(batch)) if n in given else batch[n] for n in names]
                yield pa.record_batch(cells, names)

    @cached_property
    def _files(self) -> dict[Path, dict[str, pa.Scalar]] | None:
        """The live files with their partitions' values, if they hold the rows just as they are.

        Read as Parquet, they keep their dictionaries, which the engine would spell out.
        """
        from deltalake.exceptions import DeltaProtocolError

        if is_remote(self._path) or self._condition != "true":
            return None
        try:
            self._table.to_pyarrow_dataset()
        except DeltaProtocolError:  # the table may have deletion vectors or renamed columns
            return None
        paths = {self._path / name: given for name, given in sorted(self._partitions.items())}
        return paths if all(starmap(self._is_complete, paths.items())) else None

    def _is_complete(self, path: Path, given: Collection[str]) -> bool:
        """A file lacks what was added to the table later. A shallow clone's lie elsewhere."""
        own = {each.name: each.type for each in pq.read_schema(path)} if path.is_file() else {}
        return all(
            own.get(e.name) == e.type if pa.types.is_nested(e.type) else e.name in {*own, *given}
            for e in self.arrow_schema
        )

    @cached_property
    def _partitions(self) -> dict[str, dict[str, pa.Scalar]]:
        """For each live file, the value of each column that the table is partitioned by."""
        files = pa.table(self._table.get_add_actions(flatten=True))
        columns = {n: files[f"partition.{n}"] for n in self._table.metadata().partition_columns}
        names = enumerate(map(unquote, files["path"].to_pylist()))
        return {name: {n: cells[row] for n, cells in columns.items()} for row, name in names}

    def _partition_cells(self, name: str) -> list[Any] | None:
        if name not in self._table.metadata().partition_columns:
            return None
        return list({each[name].as_py() for each in self._partitions.values()})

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
