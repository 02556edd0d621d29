"""No database merges labels that differ: not MySQL, and not one that we know nothing of."""

import datetime as dt

import pandas as pd
import pyarrow as pa
import pytest
from great_expectations.expectations.row_conditions import Column

from tests.engines import backends
from tests.engines.samples import disparity, gap, most_rows_of_unfair, unfair
from tests.support import groups

LONG = "x" * 3000


def two_labels(database, first, second, declared):
    """A gap of 0.6 between two labels, and none from a third once those are merged."""
    rows = groups(**{first: (8, 10), second: (2, 10), "other": (5, 10)})
    name = backends.unique("people")
    database.execute(
        f"CREATE TABLE {name} (g {declared}, y integer)",
        f"INSERT INTO {name} SELECT g, y FROM {database.load(rows)}",
    )
    return name


@pytest.mark.parametrize(
    ("first", "second", "declared"),
    [
        ("Māori", "Maori", "varchar(20)"),
        ("Māori", "Maori", "text COLLATE utf8mb4_unicode_ci"),
        ("Müller", "Muller", "char(20) COLLATE latin1_german1_ci"),
        ("𠮷", "𠮟", "varchar(20)"),
        ("a", "a ", "varchar(20) COLLATE utf8mb4_bin"),
        ("a", "A", "varchar(20) CHARACTER SET utf16"),
        (f"{LONG}a", f"{LONG}b", "text"),
    ],
    ids=["accent", "text", "latin1", "four bytes", "trailing space", "case", "long"],
)
def test_mysql_tells_labels_apart(mysql, first, second, declared):
    table = two_labels(mysql, first, second, declared)
    suite = [
        disparity(exact_labels=True),
        disparity(0.4, exact_labels=True, row_condition=Column("g") != first),
    ]
    whole, rest = mysql.results(table, suite)
    assert (whole.observed_value, rest.observed_value) == pytest.approx((0.6, 0.3))
    assert mysql.repair(table, [disparity(0.3, exact_labels=True)], output_table="fair").success
    assert gap(mysql.fetch("fair")) <= 0.3 + 1e-12


@pytest.mark.parametrize(
    ("declared", "first", "second"),
    [
        ("varbinary(2)", "x'fe'", "x'ff'"),
        ("float", "0.1234567", "0.1234568"),
        ("bit(1)", "1", "0"),
        ("enum('a', 'b')", "'a'", "'b'"),
        ("bigint unsigned", str(2**64 - 1), str(2**64 - 2)),
        ("time", "'01:00'", "'02:00'"),
    ],
    ids=lambda each: each,
)
def test_mysql_types_hide_no_label(mysql, declared, first, second):
    mysql.execute(
        f"CREATE TABLE people (g {declared}, y integer)",
        f"INSERT INTO people SELECT IF(g = 'a', {first}, {second}), y FROM {mysql.load(unfair())}",
    )
    assert mysql.repair("people", [disparity()], output_table="fair").status == "repaired"
    assert len(mysql.fetch("fair")) == most_rows_of_unfair()
    columns = mysql.sa.inspect(mysql.engine).get_columns
    assert repr(columns("fair")[0]["type"]) == repr(columns("people")[0]["type"])


def test_mysql_does_not_take_infinity_for_a_weight(mysql):
    rows = unfair().assign(w=["inf", *["1"] * 199])
    (result,) = mysql.results(mysql.load(rows), [disparity(weight_column="w")])
    assert result.verdict == "unmeasurable"


def test_a_connection_that_would_garble_labels_is_refused(mysql):
    table = two_labels(mysql, "𠮷", "𠮟", "text")
    (result,) = backends.MySql(f"{mysql.url}&charset=utf8").results(table, [disparity()])
    assert (result.verdict, "charset=utf8mb4" in result.summary) == ("error", True)


@pytest.fixture
def unknown(mysql, monkeypatch):
    """MariaDB, treated as a database that has no flavor of its own."""
    from gx_fairness.engines.sql import database, flavors

    monkeypatch.delitem(database._FLAVORS, "mysql")
    # Casts take the connection's collation, and a new name the current schema.
    monkeypatch.setattr(flavors.PlainSql, "renames_across_schemas", True)
    return backends.MySql(f"{mysql.url}&collation=utf8mb4_bin")


@pytest.mark.parametrize("collation", ["utf8mb4_general_ci", "utf8mb4_unicode_520_ci"])
def test_an_unknown_database_that_merges_labels_is_refused(unknown, collation):
    table = two_labels(unknown, "Māori", "Maori", f"text COLLATE {collation}")
    in_condition = disparity(protected_columns=["n"], row_condition=Column("g") == "Maori")
    for result in unknown.results(f"SELECT *, 1 AS n FROM {table}", [disparity(), in_condition]):
        assert result.verdict == "error"
        assert "The collation of column 'g' takes" in result.summary


def test_an_unknown_database_that_pads_text_is_counted_exactly(unknown):
    table = two_labels(unknown, "a", "a ", "text COLLATE utf8mb4_bin")
    suite = [
        disparity(exact_labels=True),
        disparity(0.4, exact_labels=True, row_condition=Column("g") != "a"),
    ]
    whole, rest = unknown.results(table, suite)
    assert (whole.observed_value, rest.observed_value) == pytest.approx((0.6, 0.3))
    assert [each["labels"]["g"] for each in rest.details["subgroups"]] == ["a ", "other"]
    assert unknown.repair(table, [disparity(0.3, exact_labels=True)], output_table="fair").success
    assert gap(unknown.fetch("fair")) <= 0.3 + 1e-12


def test_an_unknown_database_has_its_types_told_from_values(unknown):
    days = [dt.date(2026, 1, 1)] * 150 + [dt.date(2026, 1, 2)] * 50
    rows = pa.Table.from_pandas(pd.DataFrame({"g": [1, 2] * 100, "y": unfair()["y"], "day": days}))
    suite = [disparity(row_condition=(Column("day") < "2026-01-02") & (Column("g") >= "1"))]
    assert unknown.results(unknown.load(rows), suite)[0].details["rows"]["total"] == 150


def test_a_database_without_comments_refuses_an_output_at_once(unknown, monkeypatch):
    table = two_labels(unknown, "a", "b", "text COLLATE utf8mb4_bin")
    monkeypatch.setattr(type(unknown.engine.dialect), "supports_comments", False)
    repair = unknown.repair(table, [disparity()], output_table="fair")
    assert (repair.status, "keeps no comment" in repair.summary) == ("skipped", True)
