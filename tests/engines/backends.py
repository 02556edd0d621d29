"""One Arrow table, loaded into each engine and checked there through a real checkpoint."""

import math
import sys
import uuid

import great_expectations as gx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import gx_fairness as gxf
from gx_fairness.actions.validations import validations_of
from gx_fairness.definitions.item import evaluate
from gx_fairness.engines.choice import source_of_frame
from gx_fairness.expectations.suites import item_of, resolve, result_of_gx
from tests.support import define, frame_batch, quiet

TRINO = pytest.param("trino", marks=pytest.mark.trino)
SNOWFLAKE = pytest.param("snowflake", marks=pytest.mark.warehouses)
DATABASES = ["sqlite", "postgresql", "duckdb", "mysql", TRINO, SNOWFLAKE]


def as_doubles(rows):
    """Returns the table for a database that has no narrower floats."""
    for place, field in enumerate(rows.schema):
        if field.type == pa.float32():
            printed = rows[place].cast(pa.string()).cast(pa.float64())
            rows = rows.set_column(place, field.name, printed)
    return rows


def unique(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:8]}"


def as_arrow(rows):
    if isinstance(rows, pd.DataFrame):
        return pa.Table.from_pandas(rows, preserve_index=False)
    return rows


class Backend:
    """`load` gives a handle, which the other methods take."""

    def run(self, handle, expectations, actions=(), **options):
        context = quiet(gx.get_context(mode="ephemeral"))
        batch, parameters = self.batch(context, handle, **options)
        definitions = [define(context, batch, expectations)]
        checkpoint = gx.Checkpoint(name="gate", validation_definitions=definitions, actions=actions)
        return context.checkpoints.add(checkpoint).run(parameters)

    def results(self, handle, expectations, **options):
        return validations_of(self.run(handle, expectations, **options))[0].results

    def validated(self, handle, expectations):
        """As `results`, without a checkpoint, which would build each expectation a dozen times."""
        batch, parameters = self.batch(quiet(gx.get_context(mode="ephemeral")), handle)
        suite = gx.ExpectationSuite("suite")
        suite.expectations = [e.copy(update={"id": str(i)}) for i, e in enumerate(expectations)]
        found = batch.get_batch(parameters).validate(suite).results
        ordered = sorted(found, key=lambda each: int(each.expectation_config.id))
        return [
            result_of_gx(*pair) for pair in zip(map(item_of, expectations), ordered, strict=True)
        ]

    def repair(self, handle, expectations, **fields):
        action = gxf.UndersampleAction(name="repair", **fields)
        (repair,) = gxf.remediations(self.run(handle, expectations, [action]))
        return repair


class Pandas(Backend):
    name = "pandas"

    def load(self, rows):
        return as_arrow(rows).to_pandas()

    def batch(self, context, handle):
        return frame_batch(context), {"dataframe": handle}

    def fetch(self, data):
        return data


class InMemory(Backend):
    """GX has no data source for these frames, so they take the way of our own functions."""

    def __init__(self, name):
        self.name = name

    def load(self, rows):
        if self.name == "arrow":
            return as_arrow(rows)
        import polars

        frame = polars.from_arrow(as_arrow(rows))
        return frame.lazy() if self.name == "lazy" else frame

    def results(self, handle, expectations):
        return evaluate(source_of_frame(handle), resolve(expectations))

    validated = results

    def repair(self, handle, expectations, method="undersample", **fields):
        return getattr(gxf, method)(handle, expectations, **fields)

    def fetch(self, data):
        return (data.collect() if self.name == "lazy" else data).to_pandas()


class Spark(Backend):
    name = "spark"

    def __init__(self, session, folder):
        self.session, self.folder = session, folder

    def load(self, rows):
        path = self.folder / f"{unique('rows')}.parquet"
        pa.parquet.write_table(as_arrow(rows), path)
        return self.session.read.parquet(str(path))

    def batch(self, context, handle, persist=False):
        asset = context.data_sources.add_spark("spark", persist=persist).add_dataframe_asset("rows")
        return asset.add_batch_definition_whole_dataframe("all"), {"dataframe": handle}

    def fetch(self, data):
        return pd.DataFrame(data.collect(), columns=data.columns)


class Sql(Backend):
    options = ""

    def __init__(self, url):
        import sqlalchemy as sa

        self.sa, self.url = sa, url
        self.engine = sa.create_engine(url, poolclass=sa.NullPool)
        self.name = self.engine.dialect.name

    @classmethod
    def in_new_schema(cls, server):
        schema = unique("test")
        Sql(server + cls.options).execute(f"CREATE SCHEMA {schema}")
        backend = cls(f"{server}/{schema}{cls.options}")
        backend.schema = schema
        return backend

    def types(self):
        sa = self.sa
        types = {"bool": sa.Boolean, "int64": sa.BigInteger, "double": sa.Double}
        types |= {"date32[day]": sa.Date, "float": sa.REAL, "timestamp[us]": sa.DateTime}
        return types | {"timestamp[us, tz=UTC]": sa.DateTime(timezone=True)}

    def insert(self, connection, table, values):
        connection.execute(table.insert(), values)

    def load(self, rows, name=None):
        sa, rows, name, types = self.sa, as_arrow(rows), name or unique("rows"), self.types()
        if self.name == "sqlite":
            rows = as_doubles(rows)
        columns = [
            sa.Column(field.name, types.get(str(field.type), sa.Text), key=f"c{place}")
            for place, field in enumerate(rows.schema)
        ]
        table = sa.Table(name, sa.MetaData(), *columns)
        values = rows.rename_columns([each.key for each in columns]).to_pylist()
        with self.engine.begin() as connection:
            connection.execute(sa.schema.CreateTable(table))
            if self.name == "duckdb":  # whose inserts are slow
                connection.connection.register("arrow_rows", rows)
                connection.exec_driver_sql(f'INSERT INTO "{name}" SELECT * FROM arrow_rows')
            elif values:
                self.insert(connection, table, values)
        return name

    def batch(self, context, handle, part=None):
        add = getattr(context.data_sources, _ADDERS.get(self.name, "add_sql"))
        source = add("database", connection_string=self.url)
        if handle.startswith("SELECT"):
            asset = source.add_query_asset("rows", query=handle)
        else:
            asset = source.add_table_asset("rows", table_name=handle)
        if part and "day" in part:
            return asset.add_batch_definition_daily("day", column="day"), part
        if part:
            return asset.add_batch_definition_monthly("month", column="day"), part
        return asset.add_batch_definition_whole_table("all"), None

    def fetch(self, data):
        """From a query, or a table by its name."""
        if isinstance(data, str) and data.startswith("SELECT"):
            data = self.sa.text(data)
        elif isinstance(data, str):
            data = self.sa.select(self.sa.text("*")).select_from(self.sa.table(data))
        with self.engine.connect() as connection:
            result = connection.execute(data)
            return pd.DataFrame(list(map(tuple, result)), columns=list(result.keys()))

    def execute(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                connection.execute(self.sa.text(statement))

    def tables(self):
        return set(self.sa.inspect(self.engine).get_table_names())


class MySql(Sql):
    # Or the driver loads the system's certificates for each connection, which takes 30 ms.
    options = "?ssl_disabled=true"

    def types(self):
        from sqlalchemy.dialects import mysql

        times = {"timestamp[us]": mysql.DATETIME(fsp=6)}
        times["timestamp[us, tz=UTC]"] = mysql.TIMESTAMP(fsp=6)
        return super().types() | times | {"float": mysql.FLOAT}

    def insert(self, connection, table, values):
        """It has no NaN, and no infinity. The tests' infinities lie outside every range."""

        def stored(value):
            is_odd = isinstance(value, float) and not math.isfinite(value)
            return (None if math.isnan(value) else sys.float_info.max) if is_odd else value

        connection.exec_driver_sql("SET time_zone = '+00:00'")
        super().insert(connection, table, [{k: stored(v) for k, v in r.items()} for r in values])


class Trino(Sql):
    def types(self):
        from trino.sqlalchemy.datatype import TIMESTAMP

        times = {"timestamp[us]": TIMESTAMP(6), "timestamp[us, tz=UTC]": TIMESTAMP(6, True)}
        return super().types() | times

    def load(self, rows, name=None):
        """It stores names in lower case, so others come from a query."""
        table, names = super().load(rows, name), as_arrow(rows).column_names
        if all(each.islower() for each in names):
            return table
        quoted = ['"' + each.replace('"', '""').replace(":", "\\:") + '"' for each in names]
        return f"SELECT {', '.join(f'{each} AS {each}' for each in quoted)} FROM {table}"

    def insert(self, connection, table, values):
        """Its driver would send a statement for each row."""
        for start in range(0, len(values), 5000):
            connection.execute(table.insert().values(values[start : start + 5000]))


class Snowflake(Sql):
    def load(self, rows, name=None):
        """The rows go straight into fakesnow's DuckDB, as its own inserts are slow and lack NaN."""
        rows, name, stored = as_doubles(as_arrow(rows)), name or unique("rows"), self._stored
        with self.engine.begin() as connection:
            behind = connection.connection.dbapi_connection._duck_conn
            behind.register("arrow_rows", rows.rename_columns(list(map(stored, rows.column_names))))
            behind.execute(f'CREATE TABLE "{stored(name)}" AS SELECT * FROM arrow_rows')
        return name

    def _stored(self, name):
        return str(self.engine.dialect.denormalize_name(name))


_ADDERS = {"sqlite": "add_sqlite", "postgresql": "add_postgres"}
