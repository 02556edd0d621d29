"""The source that a `data` section describes. Engines that need an extra are imported late."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from gx_fairness.config.model import Data, JoinedData
from gx_fairness.core.errors import FairnessError, import_extra, listing
from gx_fairness.core.secrets import SECRET_NAME, hide, name_of
from gx_fairness.engines.frames.file import FileSource, open_file
from gx_fairness.engines.source import RowSource
from gx_fairness.storage.lakes import iceberg
from gx_fairness.storage.lakes.markers import is_iceberg_metadata
from gx_fairness.storage.locations import VARIABLE, expand
from gx_fairness.storage.partitions import Span
from gx_fairness.storage.reading.base import RequiredColumns


@dataclass(frozen=True)
class Opened:
    """A source, and the files on this machine that it reads, if any."""

    source: RowSource
    files: Sequence[Path] = ()


@contextmanager
def open_source(
    data: Data, folder: Path, needs: RequiredColumns, span: Span | None = None
) -> Iterator[Opened]:
    """With a span, the source may lack the rows outside it."""
    with _engine(data, folder, needs, span) as source:
        yield Opened(source, source.paths if isinstance(source, FileSource) else ())


def _engine(
    data: Data, folder: Path, needs: RequiredColumns, span: Span | None
) -> AbstractContextManager[RowSource]:
    if data.url is not None:
        import_extra("sqlalchemy", "sql")
        from gx_fairness.runs.database import open_database

        joined_keys = [name for join in data.join or () for name in join.pairs.values()]
        return open_database(data, folder, [*needs.named, *joined_keys])
    if data.spark is not None:
        import_extra("pyspark", "spark")
        import_extra("sqlalchemy", "sql")
        from gx_fairness.runs.spark import open_spark

        return open_spark(data, folder)
    if data.engine == "duckdb":
        import_extra("duckdb_engine", "duckdb")
    return open_file(data.path or [], data, needs, span, uses_duckdb=data.engine == "duckdb")


def source_name(data: Data, folder: Path) -> str:
    """For messages and records, so without any secret."""
    if data.path is not None:
        return listing(map(name_of, data.path), 3)
    if data.catalog is not None:
        return f"iceberg:{data.catalog}/{data.table}"
    if data.spark is not None:
        return f"spark:{data.spark.table or name_of(expand(data.spark.path or ''))}"
    import_extra("sqlalchemy", "sql")
    from gx_fairness.runs.database import database_name

    return database_name(data, folder)


def files_of(data: Data | None, folder: Path) -> list[Path]:
    """Return the files, folders and globs that hold the rows, and those that are joined to them."""
    files: list[Path] = []
    places: list[Data | JoinedData] = [data, *(data.join or ())] if data else []
    for place in places:
        files += place.path or []
        with suppress(FairnessError, ImportError):  # opening the data will say what is wrong
            if place.spark and place.spark.path:
                path = expand(place.spark.path).removeprefix("file:")
                files.append(folder / Path(path).expanduser())
            elif place.catalog:
                files.append(iceberg.folder_of(None, place))
            elif place.path and is_iceberg_metadata(place.path[0]):
                files.append(iceberg.folder_of(place.path[0], place))
            elif place.url:
                from gx_fairness.runs.database import parse_url

                url = parse_url(place.url, folder)
                if url.get_backend_name() in ("sqlite", "duckdb") and url.database:
                    files.append(Path(url.database))
    return files


def without_secrets(text: str, data: Data | None, folder: Path) -> str:
    """Hide the secrets of this data's database or Spark session, wherever they stand."""
    with suppress(FairnessError, ImportError):  # what could not be opened has told nothing
        if data and data.url is not None:
            from gx_fairness.engines.sql.database import redact
            from gx_fairness.runs.database import parse_url

            text = redact(text, parse_url(data.url, folder))
        elif data and data.spark is not None:
            given = {**data.spark.options, **data.spark.config}
            secret = [str(value) for name, value in given.items() if SECRET_NAME.search(name)]
            variables = [each[0] for each in VARIABLE.finditer(str([*given.values()]))]
            text = hide(text, map(expand, secret + variables))
    return text
