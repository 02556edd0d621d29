"""Tables as deltalake and pyiceberg write them."""

import base64
import importlib.util
import json
import os
import struct
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.support import unavailable

# What deltalake's own delete cannot write is a deletion vector, whose text has these digits.
_BASE_85 = bytes.maketrans(
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
)


def library(name):
    if name == "deltalake" and sys.version_info < (3, 11):
        pytest.skip("deltalake needs Python 3.11")
    if not importlib.util.find_spec(name):
        unavailable(f"{name} is not installed")
    return importlib.import_module(name)


class Delta:
    name = "Delta Lake"

    def __init__(self, home):
        self.folder, self._library = home / "loans", library("deltalake")

    @property
    def table(self):
        return self._library.DeltaTable(str(self.folder))

    @property
    def data(self):
        return {"path": str(self.folder)}

    @property
    def version(self):
        return self.table.version()

    def create(self, rows, partition=None, settings=None):
        settings = {"delta.columnMapping.mode": "name"} if settings is None else settings
        self._library.write_deltalake(
            str(self.folder), rows, partition_by=partition, configuration=settings
        )

    def write(self, rows, mode, **more):
        self._library.write_deltalake(str(self.folder), rows, mode=mode, **more)

    def delete(self, condition):
        self.table.delete(condition)

    def files(self):
        return sorted(self.folder.rglob("part-*.parquet"))

    def actions(self, kind):
        lines = (self.folder / f"_delta_log/{0:020}.json").read_text().splitlines()
        return [each[kind] for each in map(json.loads, lines) if kind in each]

    def commit(self, *actions):
        name = f"_delta_log/{self.version + 1:020}.json"
        (self.folder / name).write_text("\n".join(map(json.dumps, actions)))

    def alter(self, renamed, dropped):
        """Commits what Spark does for RENAME COLUMN and DROP COLUMN, which deltalake lacks."""
        (metadata,) = self.actions("metaData")
        schema = json.loads(metadata["schemaString"])
        schema["fields"] = [
            each | {"name": renamed.get(each["name"], each["name"])}
            for each in schema["fields"]
            if each["name"] != dropped
        ]
        metadata["partitionColumns"] = [renamed.get(e, e) for e in metadata["partitionColumns"]]
        self.commit({"metaData": metadata | {"schemaString": json.dumps(schema)}})

    def delete_by_vector(self, positions):
        bitmap = library("pyroaring").BitMap(positions).serialize()
        content = struct.pack("<iqi", 1681511377, 1, 0) + bitmap
        vector = {
            "storageType": "i",
            "pathOrInlineDv": base64.b85encode(content, pad=True).translate(_BASE_85).decode(),
            "sizeInBytes": len(content),
            "cardinality": len(positions),
        }
        (file,) = self.actions("add")
        removed = {"path": file["path"], "dataChange": True, "deletionTimestamp": 1}
        self.commit({"remove": removed}, {"add": file | {"deletionVector": vector}})


class Iceberg:
    name = "Iceberg"

    def __init__(self, home):
        library("pyiceberg")
        from pyiceberg.catalog.sql import SqlCatalog

        self.folder = home / "hr/loans"
        self.settings = {
            "uri": f"sqlite:///{Path('catalog.db').absolute()}",
            "warehouse": str(home),
        }
        if str(home).startswith("s3:"):  # all is stated, so that nothing is looked up elsewhere
            self.settings |= {
                "s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
                "s3.region": "us-east-1",
                "s3.access-key-id": "testing",
                "s3.secret-access-key": "testing",
            }
        if str(home).startswith("abfs:"):
            self.settings["py-io-impl"] = "pyiceberg.io.fsspec.FsspecFileIO"
        self._catalog = SqlCatalog("lake", **self.settings)
        self._catalog.create_namespace("hr")

    @property
    def table(self):
        return self._catalog.load_table("hr.loans")

    @property
    def data(self):
        return {"path": self.table.metadata_location, "format": "iceberg"}

    @property
    def version(self):
        return self.table.current_snapshot().snapshot_id

    def create(self, rows, partition=None, transform="identity"):
        table = self._catalog.create_table("hr.loans", rows.schema, location=str(self.folder))
        if partition:
            with table.update_spec() as update:
                update.add_field(partition, transform, "part")
        if len(rows):
            table.append(rows)

    def write(self, rows, mode):
        getattr(self.table, mode)(rows)

    def delete(self, condition):
        self.table.delete(condition)

    def files(self):
        return sorted(self.folder.rglob("*.parquet"))

    def alter(self, renamed, dropped):
        for old, new in renamed.items():
            with self.table.update_schema() as update:
                update.rename_column(old, new)
        with self.table.update_schema() as update:
            update.delete_column(dropped)


def as_table(frame):
    """Returns the rows with plain text, and without pandas' metadata."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    columns = [pc.cast(e, pa.string()) if e.type == pa.large_string() else e for e in table.columns]
    return pa.table(columns, table.column_names)
