"""The SQL for databases that no test can start: compiled by their dialects, parsed by sqlglot."""

import datetime as dt
import re
from types import SimpleNamespace

import numpy as np
import pytest
from great_expectations.expectations.row_conditions import Column

import gx_fairness as gxf
from gx_fairness.core.counts import Counts, Grouping
from tests.engines.samples import disparity

pytestmark = pytest.mark.warehouses

NAMES = ["g", "y", "share 5%", "flag", "day", "moment", "n", "w"]
BIGQUERY = ["STRING", "INTEGER", "FLOAT", "BOOLEAN", "DATE", "TIMESTAMP", "INTEGER", "FLOAT"]
DATABRICKS = ["string", "int", "float", "boolean", "date", "timestamp", "bigint", "double"]
# For each: sqlglot's name for it, and the driver's type codes for NAMES.
WAREHOUSES = {
    "snowflake": ("snowflake", [2, 0, 1, 13, 3, 7, 0, 1]),
    "bigquery": ("bigquery", BIGQUERY),
    "databricks": ("databricks", DATABRICKS),
    "redshift": ("redshift", [1043, 20, 701, 16, 1082, 1184, 20, 701]),
    "mssql": ("tsql", [str, int, float, bool, dt.date, dt.datetime, int, float]),
}
A_ROW = dict(zip(NAMES, ["a", 1, 0.5, True, dt.date.min, dt.datetime.min, 2, 0.5], strict=True))


class Recorder:
    """Stands for an engine, a connection and a result. It has no rows, and connects nowhere."""

    connection = SimpleNamespace(dbapi_connection=None)

    def __init__(self, name):
        import sqlalchemy as sa

        self.url = sa.make_url(f"{name}://")
        self.dialect = self.url.get_dialect()(paramstyle="named")
        self.dialect.loaded_dbapi = SimpleNamespace(Error=sa.exc.DBAPIError)
        self.dialect.default_schema_name = "own"
        self.name, (self.grammar, codes) = name, WAREHOUSES[name]
        self.cursor = SimpleNamespace(description=list(zip(NAMES, codes, strict=True)))
        self.sent, self.rows, self.most_parameters = [], [], 0

    def execute(self, statement):
        import sqlalchemy as sa
        import sqlglot

        if isinstance(statement, sa.Select):
            bound = statement.compile(
                dialect=self.dialect, compile_kwargs={"render_postcompile": True}
            )
            self.most_parameters = max(
                self.most_parameters, len(re.findall(r" :\W?\w|\(:", str(bound)))
            )
        options = {"literal_binds": True}
        sql = " ".join(str(statement.compile(dialect=self.dialect, compile_kwargs=options)).split())
        sqlglot.parse_one(sql, read=self.grammar)
        self.sent.append(sql)
        return self

    def connect(self):
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def keys(self):
        return NAMES

    def all(self):
        return self.rows

    def close(self):
        pass


@pytest.fixture(params=WAREHOUSES)
def source(request, monkeypatch):
    import sqlalchemy as sa

    from gx_fairness.engines.sql.counting import CountingColumns
    from gx_fairness.engines.sql.database import Database
    from gx_fairness.engines.sql.relation import Relation
    from gx_fairness.engines.sql.source import SqlSource

    def at_a_value(relation, column, term, real=Relation.at_a_value):
        real(relation, column, term)
        if getattr(term, "name", None) == "typeof":
            return "timestamp"
        return A_ROW[column] if term is relation.column(column) else None

    def spellings(columns, counts, spelled):
        return [{("=O'Neil",) * len(spelled)}, {("null",) * len(spelled)}]

    monkeypatch.setattr(Relation, "at_a_value", at_a_value)
    monkeypatch.setattr(CountingColumns, "_spellings", spellings)
    database = Database(Recorder(request.param))
    return SqlSource(Relation(database, sa.table("people", schema="hr")), "hr")


def recorder_of(source):
    return source.relation.database.engine


def sql_of(source):
    return "\n".join(recorder_of(source).sent)


def test_labels_are_grouped_exactly(source):
    disparity().definition().counts_in(source)
    count = recorder_of(source).sent[-1]
    exact = {
        "snowflake": " AS VARCHAR), '')",
        "bigquery": " AS STRING), '')",
        "databricks": " AS STRING) COLLATE UTF8_BINARY",
        "redshift": " AS VARCHAR(65535)), 'case_sensitive') || '.'",
        "mssql": " AS NVARCHAR(max)) COLLATE Latin1_General_100_BIN2) + N'.'",
    }[recorder_of(source).name]
    assert exact in count
    assert re.search("'ā'|[xX]'c481'", sql_of(source))  # the collation was put to the test
    assert ("TOP 100001" if recorder_of(source).name == "mssql" else "LIMIT 100001") in count


def test_numbers_times_and_conditions(source):
    day, moment, name = Column("day"), Column("moment"), recorder_of(source).name
    condition = (Column("g") != "a") & (Column("flag") > 0) & (moment > "2026-01-01") | (
        day < moment
    )
    fields = {"protected_columns": ["share 5%", "flag"], "bins": {"share 5%": [0.5]}}
    disparity(**fields, count_column="n", row_condition=condition).definition().counts_in(source)
    disparity(weight_column="w").definition().counts_in(source)
    text_as_weight = disparity(protected_columns=["flag"], weight_column="g")
    assert "EXTRACT" not in sql_of(source) or name == "redshift"
    assert (">= TIMESTAMP '2026-01-02" in sql_of(source)) is (name == "bigquery")
    if name == "mssql":
        assert "false" not in sql_of(source)
        with pytest.raises(gxf.DataError, match="SQL Server has no regular expressions"):
            text_as_weight.definition().counts_in(source)
        return
    text_as_weight.definition().counts_in(source)
    matching = {"snowflake": "REGEXP", "bigquery": "REGEXP_CONTAINS", "redshift": " ~ "}
    assert matching.get(name, "regexp_like") in recorder_of(source).sent[-1]


def test_repairs_and_their_output(source):
    from gx_fairness.engines.sql import picking

    def counts(**fields):
        grouping = disparity(**fields).definition().counts_in(source).grouping
        return Counts.of(grouping, [[n] * len(grouping.keys) for n in (0, 1)], [7, 9])

    kept, recorder = np.array([5, 9]), recorder_of(source)
    output = source.output_at("fair", None)
    for query in (
        picking.split(source.columns, counts(), kept, 0, [])[0],
        picking.lowered(source.columns, counts(count_column="n"), kept, 0),
        picking.weighed(source.columns, counts(), np.array([0.5, 2.0]), "weight"),
    ):
        output._create(query)
    output._rename(recorder, output._draft, output._table)
    sql, name = sql_of(source).replace("`", ""), recorder.name
    assert ("(VALUES" in sql) is (name not in ("bigquery", "redshift"))
    assert (" % " in sql) is (name != "bigquery")
    assert ("CREATE TABLE hr.gx_fairness_draft" in sql) is (name != "mssql")
    assert ("delta.columnMapping.mode" in sql) is (name == "databricks")
    assert "Written by gx_fairness" in sql
    renamed = {"bigquery": "TO fair", "redshift": "TO fair", "mssql": ", N'fair'"}
    assert sql.endswith(renamed.get(name, "RENAME TO hr.fair"))


def test_joins(source):
    from gx_fairness.engines.source import Join

    joined, unmatched = source.join(Join(source, {"g": "g", "n": "n"}, ["w"]))
    recorder_of(source).execute(joined.relation.everything)
    assert "LEFT OUTER JOIN" in recorder_of(source).sent[-1]
    recorder_of(source).execute(unmatched.relation.everything)
    assert "c0 IS NULL" in recorder_of(source).sent[-1].replace("`", "")


@pytest.mark.parametrize("column", ["day", "moment"])
def test_a_backfill(source, column):
    import sqlglot
    from sqlglot.expressions import Case

    from gx_fairness.core.calendar import Calendar
    from gx_fairness.engines.periods import Periods
    from gx_fairness.runs.backfills import MOST_PERIODS

    def depth(node):
        return isinstance(node, Case) + (depth(node.parent) if node.parent else 0)

    recorder = recorder_of(source)
    periods = {"mssql": MOST_PERIODS, "databricks": 365}.get(recorder.name, 2)
    edges = [dt.date(2026, 3, 28) + dt.timedelta(day) for day in range(periods + 1)]
    calendar = Calendar(source.columns, column, "Europe/Berlin", None)
    assert Periods(source, calendar, edges).groups(Grouping(())) == {}
    sql = recorder_of(source).sent[-1]
    assert ("GROUP BY" in sql, "2026-03-2" in sql) == (True, True)
    assert max(map(depth, sqlglot.parse_one(sql, read=recorder.grammar).find_all(Case))) <= 10
    assert recorder.most_parameters <= 256


@pytest.mark.parametrize("source", ["databricks"], indirect=True)
def test_databricks_gets_few_parameters_for_many_labels_and_columns(source):
    columns, recorder = source.columns, recorder_of(source)
    rows = columns.has_label("g", [f"label {number}" for number in range(300)])
    columns.group([columns.filling("g") for _ in range(100)], [], rows, 1)
    assert 0 < recorder.most_parameters <= 256


@pytest.mark.parametrize("source", ["databricks"], indirect=True)
def test_databricks_compares_times_without_a_zone_as_they_are(source, monkeypatch):
    from gx_fairness.core.calendar import Calendar

    monkeypatch.setattr(type(source.relation), "at_a_value", lambda *_: "timestamp_ntz")
    calendar = Calendar(source.columns, "moment", "Europe/Berlin", None)
    day = calendar.within(dt.date(2026, 3, 28), dt.date(2026, 3, 29))
    source.columns.group([source.columns.label("y")], [], day, 1)
    assert ">= CAST('2026-03-28T00:00:00' AS TIMESTAMP_NTZ)" in sql_of(source)


@pytest.mark.parametrize("source", ["databricks"], indirect=True)
def test_no_column_hides_the_mark_on_databricks(source):
    from gx_fairness.engines.source import MARK

    recorder, table = recorder_of(source), source.output_at("fair", None)._table
    recorder.rows = [("Comments", "string", None), ("Comment", "int", None), ("Comment", MARK, "")]
    assert source.relation.database.flavor.comment_on(recorder, table) == MARK
    assert recorder.sent[-1] == "DESCRIBE TABLE EXTENDED hr.fair"


@pytest.mark.parametrize(("state", "is_public"), [("42S02", True), ("42601", False)])
def test_snowflakes_errors_keep_their_reason(snowflake, state, is_public):
    from snowflake.connector import ProgrammingError

    from gx_fairness.engines.sql.database import Database

    text = "SQL compilation error:\nThe reason."
    with pytest.raises(gxf.DataError) as caught, Database(snowflake.engine).explaining("read"):
        raise ProgrammingError(text, errno=2003, sqlstate=state)
    assert "SQL compilation error: The reason." in str(caught.value)
    assert ("The reason" in caught.value.public) is is_public


def test_snowflake_does_not_take_the_mark_of_a_table_with_a_similar_name(snowflake):
    from tests.engines.samples import unfair

    source = snowflake.load(unfair())
    for _ in range(2):
        assert snowflake.repair(source, [disparity()], output_table="fair1").status == "repaired"
    snowflake.load(unfair(), "fair_")
    repair = snowflake.repair(source, [disparity()], output_table="fair_")
    assert "not written by gx_fairness" in repair.summary
