"""Our own batches of a file as a view in DuckDB, where GX's expectations need little memory."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import sqlalchemy as sa

from gx_fairness.core.errors import DataError
from gx_fairness.engines.sql.database import Database, subquery_of
from gx_fairness.engines.sql.relation import Relation
from gx_fairness.engines.sql.source import SqlSource
from gx_fairness.storage.batches import is_coded, value_type
from gx_fairness.storage.reading.base import TableFile


@contextmanager
def in_duckdb(batches: Iterable[pd.DataFrame], file: TableFile) -> Iterator[SqlSource]:
    """Yield a file's batches as a source. They wait in a temporary folder until the block ends."""
    with TemporaryDirectory(prefix="gx_fairness_") as folder:
        # Checking a file must not need the network, so no extension is downloaded.
        config = {"temp_directory": folder, "autoinstall_known_extensions": False}
        engine = sa.create_engine(
            "duckdb:///:memory:", poolclass=sa.StaticPool, connect_args={"config": config}
        )
        database = Database(engine)
        try:
            # A batch has a file of its own, as a column of nulls has no type to share.
            for number, frame in enumerate(batches):
                names = list(_told_apart(list(frame.columns), file.needs.named))
                columns = [_array(cells, file) for _, cells in frame.items()]
                pa.parquet.write_table(
                    pa.table(columns, names), Path(folder, f"{number:09}.parquet")
                )
            with database.connect() as connection:
                connection.exec_driver_sql("SET enable_progress_bar = false")  # it goes to stdout
            files = str(Path(folder, "*.parquet")).replace("'", "''")
            rows = f"read_parquet('{files}', union_by_name = true, hive_partitioning = false)"
            yield SqlSource(Relation(database, subquery_of(f"SELECT * FROM {rows}")))
        finally:
            engine.dispose()


def _array(cells: pd.Series, file: TableFile) -> pa.Array:
    """Return the cells in the file's own type, if it has any."""
    try:
        array = pa.array(
            cells, None if is_coded(cells) else file.arrow_type(cells.name), from_pandas=True
        )
        return array.cast(value_type(array.type))
    except (pa.ArrowException, OverflowError) as error:
        raise DataError(
            f"Column {cells.name!r} holds values that no one type of DuckDB can hold. "
            "Leave out `engine: duckdb`."
        ) from error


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
