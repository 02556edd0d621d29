"""What is particular to counting in a database."""

import datetime as dt
from contextlib import contextmanager

import pandas as pd
import pytest
from great_expectations.expectations.row_conditions import Column

import gx_fairness as gxf
from tests.engines.samples import disparity, unfair
from tests.support import FIELDS, groups


@contextmanager
def statements_of(database):
    seen, sa = [], database.sa

    def note(connection, cursor, statement, *_):
        seen.append(" ".join(statement.split()))

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)


def test_five_expectations_scan_once(database):
    table = database.load(unfair())
    suite = [
        disparity(),
        gxf.ExpectIndependentDisparityToBeBelow(threshold=0.5, **FIELDS),
        gxf.ExpectDifferentialFairnessToSatisfyEightyPercentRule(**FIELDS),
        gxf.ExpectImpactRatioToSatisfyFourFifthsRule(**FIELDS),
        gxf.ExpectNoSubgroupToBeLost(subgroups=[["a"], ["b"]], **FIELDS),
    ]
    with statements_of(database) as seen:
        results = database.results(table, suite)
    assert [each.verdict for each in results] == ["fail", "pass", "fail", "fail", "pass"]
    # SQLite tells the types of columns only through a view, which reads no row.
    own = [each for each in seen if table in each and "TEMP VIEW" not in each]
    # GX tries the table when the asset is added, and we ask for its columns without any row.
    tried, described, *probed, scanned = own
    assert len(probed) == (database.name == "snowflake")  # where one row tests the collation
    assert tried.startswith("SELECT 1 FROM")
    assert " LIMIT " in tried
    assert described.endswith(("WHERE false", "WHERE 0 = 1", "WHERE false = 1"))
    assert "GROUP BY" in scanned


def test_a_query_keeps_its_percent_signs(database):
    rows = groups(a=(1, 2), b=(1, 2), **{"5%": (0, 2)})
    query = f"SELECT * FROM {database.load(rows)} WHERE g <> '5%' AND y % 2 = y"
    (result,) = database.results(query, [disparity()])
    assert (result.verdict, result.details["rows"]["total"]) == ("pass", 4)


@pytest.mark.parametrize("database", ["sqlite", "postgresql", "mysql"], indirect=True)
def test_daily_and_monthly_batches(database):
    days = dt.date(2026, 1, 1), dt.date(2026, 1, 2), dt.date(2026, 2, 1)
    parts = groups(a=(9, 10), b=(1, 10)), groups(a=(5, 10), b=(5, 10)), groups(a=(1, 4), b=(0, 4))
    table = database.load(pd.concat(p.assign(day=d) for p, d in zip(parts, days, strict=True)))

    def value(**part):
        return database.results(table, [disparity()], part=part)[0].observed_value

    assert value(year=2026, month=1, day=1) == pytest.approx(0.8)
    assert value(year=2026, month=1) == pytest.approx(0.4)
    assert value(year=2026, month=2) == pytest.approx(0.25)
    action = gxf.UndersampleAction(name="repair", output_table="fair")
    database.run(table, [disparity(0.3)], [action], part={"year": 2026, "month": 1})
    assert {str(day)[:7] for day in database.fetch("fair")["day"]} == {"2026-01"}


@pytest.mark.parametrize("database", ["sqlite", "postgresql", "duckdb"], indirect=True)
def test_a_collation_hides_no_label(database):
    if database.name == "postgresql":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        database.execute(f"CREATE COLLATION nocase ({options})")
    database.execute(
        "CREATE TABLE people (g text COLLATE nocase, y integer)",
        "INSERT INTO people VALUES ('a', 1), ('A', 0), ('b', 1), ('b', 0)",
    )
    suite = [
        disparity(exact_labels=True),
        disparity(row_condition=Column("g") != "A", exact_labels=True),
    ]
    assert [each.observed_value for each in database.results("people", suite)] == [1, 0.5]


def test_text_is_compared_with_a_number_as_a_number(database):
    rows = pd.DataFrame({"g": list("aabb"), "y": [1, 0, 0, 1], "age": ["100", "4", "31", "5"]})
    suite = [disparity(row_condition=Column("age") > 30)]
    assert database.results(database.load(rows), suite)[0].observed_value == 1
    (result,) = database.results(database.load(rows.replace("5", "old")), suite)
    assert "'age' must hold numbers, but holds other text" in result.summary


def test_sqlite_columns_of_mixed_types_are_repaired(sqlite):
    sqlite.execute("CREATE TABLE people (g, y)")
    for label, hits in ("1", 14), ("'1'", 14), ("'2'", 6), ("x'31'", 10):
        rows = ", ".join(f"({label}, {int(row < hits)})" for row in range(20))
        sqlite.execute(f"INSERT INTO people VALUES {rows}")
    assert sqlite.repair("people", [disparity()], output_table="fair").status == "repaired"
    query = "SELECT avg(y) AS rate FROM fair GROUP BY CASE g WHEN '1' THEN 1 ELSE g END"
    rates = sqlite.fetch(sqlite.sa.text(query))["rate"]
    assert len(rates) == 3
    assert rates.max() - rates.min() <= 0.1 + 1e-12


def test_postgresql_types_survive_a_repair(postgresql):
    postgresql.execute(
        "CREATE TYPE side AS ENUM ('a', 'b')",
        "CREATE TABLE people AS SELECT CAST(g AS side) AS g, CAST(y AS numeric(3, 1)) AS y,"
        " json_build_object('id', id) AS extra, ARRAY[id] AS list"
        f" FROM {postgresql.load(unfair())}",
    )
    assert postgresql.repair("people", [disparity()], output_table="fair").status == "repaired"
    columns = postgresql.sa.inspect(postgresql.engine).get_columns
    before, after = ([repr(c["type"]) for c in columns(name)] for name in ("people", "fair"))
    assert before == after
    (result,) = postgresql.results("people", [disparity(protected_columns=["list"])])
    assert "nested values" in result.summary


def test_the_stride_is_a_permutation_that_spreads_the_rows(sqlite):
    from gx_fairness.engines.sql.picking import permutation

    for size in [*range(1, 60), 1000, 30030]:
        for seed in range(5):
            stride, offset = permutation(size, seed, cell=0)
            places = [(stride * row + offset) % size for row in range(1, size + 1)]
            assert sorted(places) == list(range(size))
            if size >= 1000:
                goes = [place < size // 5 for place in places]
                for part in goes[: size // 2], goes[::2], goes[::3]:
                    assert sum(part) / len(part) == pytest.approx(0.2, abs=0.04)
