"""Spark's outputs: a folder of Parquet files, or a table of the catalog.

Spark has no transactions. The old output is set aside, and put back if the draft cannot take its
name.
"""

import re
import uuid
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame

from gx_fairness.core.errors import ConfigError, DataError
from gx_fairness.engines.source import MARK, Output
from gx_fairness.engines.spark.errors import explaining
from gx_fairness.engines.sql.source import SqlSource
from gx_fairness.storage.formats import endings_of

# Readers of Parquet skip files that start with an underscore.
_MARK_FILE = "_gx_fairness"
# By Hadoop's custom, a folder has this file only while it is complete.
_WHOLE = "_SUCCESS"
SourceOf = Callable[[DataFrame], SqlSource]


class _RenamedOutput(Output):
    """`_target`, `_draft` and `_old` are places, in whatever form the subclass needs."""

    _target: Any
    _draft: Any
    _old: Any

    def __init__(self, frame: DataFrame, name: str, source_of: SourceOf) -> None:
        if not hasattr(frame.sparkSession, "_jsc"):
            raise ConfigError("On Spark Connect, set no output, and write repair.data yourself.")
        self.name, self._frame, self._spark = name, frame, frame.sparkSession
        self._purpose, self._source_of = f"write {name}", source_of
        self._token = uuid.uuid4().hex[:12]

    @abstractmethod
    def _exists(self, place: Any) -> bool: ...

    @abstractmethod
    def _is_marked(self) -> bool: ...

    @abstractmethod
    def _holds_input(self) -> bool: ...

    @abstractmethod
    def _write_draft(self, frame: DataFrame) -> None: ...

    @abstractmethod
    def _read(self, place: Any) -> DataFrame: ...

    @abstractmethod
    def _move(self, place: Any, to: Any) -> None: ...

    @abstractmethod
    def _remove(self, place: Any) -> None: ...

    def check(self) -> None:
        try:
            with explaining(self._purpose):
                if self._holds_input():
                    raise self.is_the_input()
                self._is_replaced()
                self._write_draft(self._frame.limit(0))
                self._move(self._draft, self._old)  # not every catalog can rename
                self._remove(self._old)
        finally:
            self.discard()

    def store(self, rows: SqlSource) -> SqlSource:
        def write(frame: DataFrame) -> SqlSource:
            with explaining(self._purpose):
                self._remove(self._draft)
                self._write_draft(frame)
                return self._source_of(self._read(self._draft))

        return rows.stored_by(write)

    @contextmanager
    def publishing(self) -> Iterator[SqlSource]:
        with explaining(self._purpose):
            replaces = self._is_replaced()
            if replaces:
                self._move(self._target, self._old)
            moved = False
            try:
                self._move(self._draft, self._target)
                moved = True
                yield self._source_of(self._read(self._target))
            except BaseException:
                if moved:
                    self._move(self._target, self._draft)
                if replaces:
                    self._move(self._old, self._target)
                raise
        with suppress(DataError), explaining():
            self._remove(self._old)

    def discard(self) -> None:
        with suppress(DataError), explaining():
            self._remove(self._draft)

    def _is_replaced(self) -> bool:
        exists = self._exists(self._target)
        if exists and not self._is_marked():
            raise self.not_ours()
        return exists

    def _input_files(self) -> list[str]:
        """From the plan as written: once a frame is cached, as GX does, `inputFiles` is empty."""
        leaves = self._frame._jdf.queryExecution().analyzed().collectLeaves()
        files = list(self._frame.inputFiles())
        for leaf in map(leaves.apply, range(leaves.size())):
            if leaf.nodeName() == "LogicalRelation":
                relation = leaf.relation()
                if relation.getClass().getSimpleName() == "HadoopFsRelation":
                    roots = relation.location().rootPaths()
                    files += [roots.apply(index).toString() for index in range(roots.size())]
        return files


class ParquetOutput(_RenamedOutput):
    def __init__(self, frame: DataFrame, path: str, source_of: SourceOf) -> None:
        super().__init__(frame, path, source_of)
        if not path.lower().endswith(endings_of("parquet")):
            raise ConfigError(f"Spark writes Parquet, so {path} needs to end in .parquet.")
        with explaining(self._purpose):
            session: Any = self._spark
            self._path = session._jvm.org.apache.hadoop.fs.Path
            self._settings = session._jsparkSession.sessionState().newHadoopConf()
            self._files = self._path(path).getFileSystem(self._settings)
            if self._files.getScheme() == "file":  # Java follows neither os.chdir nor a link
                path = _resolved(path)
            self._target = self._files.makeQualified(self._path(path))
            # Spark will not read from a folder that is hidden by a dot or an underscore.
            self._draft, self._old = (
                self._target.suffix(f".{role}-{self._token}") for role in ("draft", "old")
            )

    def _exists(self, place: Any) -> bool:
        return bool(self._files.exists(place))

    def _is_marked(self) -> bool:
        return self._exists(self._path(self._target, _MARK_FILE))

    def _holds_input(self) -> bool:
        own = _folder(self._target.toString())
        inputs = [_folder(each) for each in self._input_files()]
        return any(each.startswith(own) or own.startswith(each) for each in inputs)

    def _write_draft(self, frame: DataFrame) -> None:
        frame.write.parquet(self._draft.toString())
        self._files.create(self._path(self._draft, _MARK_FILE)).close()

    def _read(self, place: Any) -> DataFrame:
        self._spark.catalog.refreshByPath(place.toString())  # or a cache of the old rows is used
        return self._spark.read.parquet(place.toString())

    def _move(self, place: Any, to: Any) -> None:
        """Rename a folder, or leave it as it was. An object store moves its files one by one."""
        failure = DataError(f"Spark cannot {self._purpose}: renaming {place.getName()} failed.")
        if self._exists(to):  # Hadoop would move it into that folder
            raise failure
        self._remove(self._path(place, _WHOLE))
        try:
            if not self._files.rename(place, to):
                raise failure
        except BaseException:
            for file in self._files.listStatus(to) if self._exists(to) else ():
                back = self._path(place, file.getPath().getName())
                if not (self._exists(back) or self._files.rename(file.getPath(), back)):
                    raise
            self._remove(to)
            self._files.create(self._path(place, _WHOLE)).close()
            raise
        self._files.create(self._path(to, _WHOLE)).close()

    def _remove(self, place: Any) -> None:
        self._files.delete(place, True)


class CatalogOutput(_RenamedOutput):
    def __init__(self, frame: DataFrame, table: str, source_of: SourceOf) -> None:
        super().__init__(frame, table, source_of)
        *namespace, name = table.split(".")
        self._target, self._draft, self._old = (
            ".".join(map(quoted, [*namespace, each]))
            for each in (name, *(f"gx_fairness_{r}_{self._token}" for r in ("draft", "old")))
        )

    def _exists(self, place: Any) -> bool:
        return self._spark.catalog.tableExists(place)

    def _is_marked(self) -> bool:
        return self._spark.catalog.getTable(self._target).description == MARK

    def _holds_input(self) -> bool:
        if not self._exists(self._target):
            return False
        table = self._spark.catalog.getTable(self._target)
        name = re.escape(".".join([*(table.namespace or []), table.name]))
        plan = self._frame._jdf.queryExecution().analyzed().toString()
        if re.search(rf"\b{name}\b", plan, re.IGNORECASE):
            return True
        facts = self._spark.sql(f"DESCRIBE TABLE EXTENDED {self._target}").collect()
        folders = tuple(_folder(fact[1]) for fact in facts if fact[0] == "Location")
        return any(_folder(each).startswith(folders) for each in self._input_files())

    def _write_draft(self, frame: DataFrame) -> None:
        frame.write.saveAsTable(self._draft)
        self._spark.sql(f"ALTER TABLE {self._draft} SET TBLPROPERTIES ('comment' = '{MARK}')")

    def _read(self, place: Any) -> DataFrame:
        return self._spark.table(place)

    def _move(self, place: Any, to: Any) -> None:
        # The new name is one within the table's catalog, so it must not name that.
        namespace = self._spark.catalog.getTable(place).namespace or []
        name = ".".join([*map(quoted, namespace), to.rpartition(".")[2]])
        self._spark.sql(f"ALTER TABLE {place} RENAME TO {name}")

    def _remove(self, place: Any) -> None:
        self._spark.sql(f"DROP TABLE IF EXISTS {place}")


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _resolved(path: str) -> str:
    return f"file:{Path(path.removeprefix('file:')).resolve()}"


def _folder(uri: str) -> str:
    """In one spelling, and with a closing slash so that `a` is no prefix of `ab`."""
    return re.sub("/+", "/", f"{_resolved(uri) if uri.startswith('file:') else uri}/")
