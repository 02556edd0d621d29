"""Our own batches of a file as a view in DuckDB, where GX's expectations need little memory."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet
import sqlalchemy as sa

from gx_fairness.core.errors import DataError
from gx_fairness.engines.sql.database import Database, identifier, subquery_of
from gx_fairness.engines.sql.relation import Relation
from gx_fairness.engines.sql.source import SqlSource


@contextmanager
def in_duckdb(
    batches: Iterable[Sequence[pa.Array]], names: Sequence[str], judged: Collection[str]
) -> Iterator[SqlSource]:
    """Yield the batches as a source. They wait in a temporary folder until the block ends."""
    aliases = map(identifier, _told_apart(names, judged))
    cells = ", ".join(f"c{place} AS {alias}" for place, alias in enumerate(aliases))
    with TemporaryDirectory(prefix="gx_fairness_") as folder:
        # Checking a file must not need the network, so no extension is downloaded.
        config = {"temp_directory": folder, "autoinstall_known_extensions": False}
        engine = sa.create_engine(
            "duckdb:///:memory:", poolclass=sa.StaticPool, connect_args={"config": config}
        )
        database = Database(engine)
        try:
            # A batch has a file of its own, as a column of nulls has no type to share.
            for number, columns in enumerate(batches):
                table = pa.table(list(columns), [f"c{place}" for place in range(len(names))])
                pa.parquet.write_table(table, Path(folder, f"{number:09}.parquet"))
            with database.connect() as connection:
                connection.exec_driver_sql("SET enable_progress_bar = false")  # it goes to stdout
            files = str(Path(folder, "*.parquet")).replace("'", "''")
            rows = f"read_parquet('{files}', union_by_name = true, hive_partitioning = false)"
            yield SqlSource(Relation(database, subquery_of(f"SELECT {cells} FROM {rows}")))
        finally:
            engine.dispose()


def _told_apart(names: Sequence[str], judged: Collection[str]) -> Iterator[str]:
    """Yield a distinct name for each column, since DuckDB ignores case."""
    lowered = [name.lower() for name in names]
    for place, name in enumerate(names):
        if name and lowered.index(name.lower()) == place:
            yield name
        elif name in judged:
            raise DataError(
                f"Two columns are named {name!r} but for their case, which DuckDB ignores. "
                "Rename one, or leave out `engine: duckdb`."
            )
        else:
            yield f"{name} (column {place + 1})".lstrip()
