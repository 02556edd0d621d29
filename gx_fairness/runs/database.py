"""A config's database as a source. No message here shows the URL, which holds a password."""

import importlib.util
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa

from gx_fairness.config.model import Data
from gx_fairness.core.errors import ConfigError, DataError, import_extra, require_columns
from gx_fairness.engines.sql.database import Database, subquery_of
from gx_fairness.engines.sql.relation import Relation
from gx_fairness.engines.sql.source import SqlSource
from gx_fairness.storage.locations import expand

_PARTS = re.compile(r"([^:/]+://)([^/]*@)?([^?]*)(.*)", re.DOTALL)
# By driver: its module, and our extra that installs it.
_EXTRAS = {
    "psycopg2": ("psycopg2", "postgresql"),
    "pymysql": ("pymysql", "mysql"),
    "trino": ("trino", "trino"),
    "duckdb": ("duckdb_engine", "duckdb"),
}
_MALFORMED = (
    "data.url is not a database URL, such as postgresql://user:${PASSWORD}@host/database. "
    "Within a whole URL, write an @ of the password or an option as %40."
)


def parse_url(template: str, folder: Path) -> sa.URL:
    text = _expanded(template)
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise ConfigError(_MALFORMED) from None
    backend = url.get_backend_name()
    if backend in ("sqlite", "duckdb"):
        return _beside(url, folder)
    # The rest of such a password would be taken for the host, and shown in errors.
    if text.partition("://")[2].partition(":")[2].count("@") > 1:
        raise ConfigError(_MALFORMED)
    if re.search(r":.*@|;.*=", f"{url.host}/{url.database}"):
        raise ConfigError(_MALFORMED)
    if url.drivername in ("postgres", "postgresql"):
        # SQLAlchemy's default driver depends on its version, and our extra installs psycopg2.
        only_newer = importlib.util.find_spec("psycopg") and not importlib.util.find_spec(
            "psycopg2"
        )
        return url.set(drivername="postgresql+psycopg" if only_newer else "postgresql+psycopg2")
    # SQLAlchemy's default is mysqlclient, and our extra installs PyMySQL.
    if url.drivername in ("mysql", "mariadb") and not importlib.util.find_spec("MySQLdb"):
        return url.set(drivername=f"{url.drivername}+pymysql")
    return url


@contextmanager
def open_database(data: Data, folder: Path, named: Sequence[str] = ()) -> Iterator[SqlSource]:
    assert data.url is not None
    database = Database(_engine(parse_url(data.url, folder)))
    database.named = named
    try:
        yield table_in(database, data)
    finally:
        database.roll_back()
        database.engine.dispose()


def table_in(database: Database, data: Data) -> SqlSource:
    if data.null_values:
        raise ConfigError("null_values is for files. In a database, use NULLIF in a query.")
    origin = subquery_of(data.query or "")
    if data.table is not None:
        origin = sa.table(data.table, schema=data.schema_name)
    relation = Relation(database, origin)
    require_columns(relation.names, relation.names)  # it can be read, and no two share a name
    return SqlSource(relation, data.schema_name)


def database_name(data: Data, folder: Path) -> str:
    url = parse_url(str(data.url), folder)
    table = data.table and ".".join(filter(None, [data.schema_name, data.table]))
    return f"{url.get_backend_name()}:{Path(url.database or '').name}/{table or 'query'}"


def _engine(url: sa.URL) -> sa.Engine:
    if needed := _EXTRAS.get(url.drivername.rpartition("+")[2]):
        import_extra(*needed)
    try:
        return sa.create_engine(url)
    except (sa.exc.NoSuchModuleError, ImportError):
        raise ConfigError(f"No SQLAlchemy driver for {url.drivername!r} is installed.") from None
    except (sa.exc.ArgumentError, ValueError):
        raise ConfigError(_MALFORMED) from None


def _expanded(template: str) -> str:
    """A variable that is a password or an option may hold any character."""
    parts = _PARTS.fullmatch(template)
    if parts is None:
        return expand(template)
    scheme, login, place, options = parts.groups("")
    escaped = [expand(each, lambda value: quote(value, safe="")) for each in (login, options)]
    return f"{expand(scheme)}{escaped[0]}{expand(place)}{escaped[1]}"


def _beside(url: sa.URL, folder: Path) -> sa.URL:
    if not url.database or url.database.startswith((":memory:", "file:", "md:")):
        return url
    path = folder / Path(url.database).expanduser()
    if not path.is_file():  # or the driver would make an empty one
        raise DataError(f"There is no database file {path}.")
    return url.set(database=str(path))
