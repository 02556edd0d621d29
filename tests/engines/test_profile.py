"""The column profile gives the same counts on every engine."""

import datetime as dt
import json
import random
from collections import Counter

import pyarrow as pa
import pytest

import gx_fairness as gxf
from gx_fairness.core.labels import normalize
from gx_fairness.core.placeholders import DOUBTFUL_PLACEHOLDER, PLACEHOLDER
from gx_fairness.engines.choice import source_of_frame
from gx_fairness.history.profile import take_profile
from tests.engines import backends
from tests.history.support import in_force

FIELDS = {"protected_columns": ["sex", "age"], "outcome_column": "y", "favorable_outcome": 1}
TEXTS = [
    *(None, "", "  ", "\t", "?", " ? ", "N/A", "(null)", "«NULL»", "\\N", "—", "Race Unknown"),
    *("Not stated", "x: not known", "none", "NA", "-99", "999999"),
    *("cannot available", "Nanã", "nilo", "clerk", "a?", "Clerk", "9"),
]


def table(size=300):
    draw = random.Random(0).choice
    choices = {
        "sex": ["f", "F ", "m"],
        "age": [20, 30, 50],
        "y": [0, 1],
        "n": [0, 1, 5],
        "job": TEXTS,
        "it's 5%": ["?", "a", "b", "c"],
        "pay": [None, float("nan"), -1.0, 99.0, 99.5, 10.0],
        "day": [None, dt.date(2026, 1, 1)],
        "flag": [None, True, False, True],
    }
    return pa.table({name: [draw(each) for _ in range(size)] for name, each in choices.items()})


def kind(value):
    if value is None or value != value or not str(value).strip():
        return "empty"
    text = normalize(f"{value:g}" if isinstance(value, float) else str(value))
    if PLACEHOLDER.fullmatch(text):
        return "placeholders"
    return "doubtful" if DOUBTFUL_PLACEHOLDER.fullmatch(text) else "filled"


def profile_on(engine, rows, folder, **fields):
    suite = [gxf.ExpectIntersectionalDisparityToBeBelow(threshold=0.9, **FIELDS, **fields)]
    handle = engine.load(rows)
    if isinstance(engine, backends.InMemory):
        return take_profile(source_of_frame(handle), engine.results(handle, suite))
    actions = [
        gxf.RecordAction(name="record", directory=folder / "history"),
        gxf.AIActReportAction(name="report", output_path=folder / "report.json"),
    ]
    engine.run(handle, suite, actions)
    (record,) = in_force(folder / "history").records
    assert json.loads((folder / "report.json").read_text())["datasets"][0]["profile"]["is_taken"]
    return record.profile


def test_the_spellings_are_sorted_as_intended():
    assert list(map(kind, TEXTS)) == (
        ["empty"] * 4 + ["placeholders"] * 10 + ["doubtful"] * 4 + ["filled"] * 7
    )


@pytest.mark.slow
def test_every_engine_counts_the_people_with_gaps_as_brute_force_does(engine, tmp_path):
    rows = table()
    profile = profile_on(engine, rows, tmp_path, bins={"age": [40]}, count_column="n")

    kinds, gaps, incomplete = Counter(), Counter(), Counter()
    for row in rows.to_pylist():
        group = row["sex"].strip().lower(), "<40" if row["age"] < 40 else "≥40"
        own = {name: kind(value) for name, value in row.items()}
        kinds.update(dict.fromkeys(own.items(), row["n"]))
        lacking = [name for name, each in own.items() if each in ("empty", "placeholders")]
        gaps.update({(group, name): row["n"] for name in lacking})
        incomplete[group] += row["n"] * bool(lacking)

    assert [each["name"] for each in profile["columns"]] == rows.column_names
    for column in profile["columns"]:
        found = column["empty"], column["placeholders"]["rows"], column["doubtful"]["rows"]
        wanted = (kinds[column["name"], each] for each in ("empty", "placeholders", "doubtful"))
        assert found == tuple(wanted), column["name"]
    job, odd, pay = profile["columns"][4:7]
    assert (job["placeholders"]["spellings"], odd["placeholders"]["spellings"]) == (
        ["?", None],
        ["?"],
    )
    assert pay["doubtful"]["spellings"] == ["-1", "99"]
    assert (profile["counted"], profile["incomplete"]) == ("people", incomplete.total())
    (subgroups,) = (each["subgroups"] for each in profile["tables"])
    groups = {(e["labels"]["sex"].lower(), e["labels"]["age"]): e for e in subgroups}
    assert {key: each["incomplete"] for key, each in groups.items()} == incomplete
    found = {(key, name): n for key, each in groups.items() for name, n in each["columns"].items()}
    assert found == +gaps


def test_a_database_is_scanned_once_and_gives_no_values(sqlite, tmp_path):
    import sqlalchemy as sa

    from gx_fairness.engines.sql.database import Database
    from gx_fairness.engines.sql.relation import Relation
    from gx_fairness.engines.sql.source import SqlSource

    rows = table().append_column("note", pa.array([f"unknown person {n}" for n in range(300)]))
    name, statements = sqlite.load(rows), []
    results = gxf.check(rows, gxf.ExpectIntersectionalDisparityToBeBelow(threshold=1, **FIELDS))
    sa.event.listen(sqlite.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    source = SqlSource(Relation(Database(sqlite.engine), sa.table(name)))
    profile = take_profile(source, results.results)

    assert sum("count(" in each for each in statements) == 1
    assert profile["columns"][-1]["placeholders"] == {"rows": 300, "spellings": [None]}
    assert "person" not in json.dumps(profile)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["pandas", "postgresql"])
def test_a_table_with_more_figures_than_one_query_can_give(request, backend, tmp_path):
    rows = table(20).select(["sex", "age", "y"])
    for place in range(250):
        rows = rows.append_column(f"c{place}", pa.array([True] * 20))
    rows = rows.append_column("last", pa.array(["?"] * 3 + ["a"] * 17))
    profile = profile_on(request.getfixturevalue(backend), rows, tmp_path)

    assert (len(profile["columns"]), profile["incomplete"]) == (254, 3)
    assert profile["columns"][-1]["placeholders"]["rows"] == 3


@pytest.mark.parametrize("backend", ["pandas", "duckdb"])
def test_nested_values_are_only_empty_or_not(request, backend, tmp_path):
    rows = table(20).select(["sex", "age", "y"])
    rows = rows.append_column("tags", pa.array([None, ["unknown"]] * 10))
    engine = request.getfixturevalue(backend)
    if backend == "duckdb":
        pa.parquet.write_table(rows, tmp_path / "rows.parquet")
        engine.load = lambda _: f"SELECT * FROM '{tmp_path / 'rows.parquet'}'"
    tags = profile_on(engine, rows, tmp_path)["columns"][-1]

    assert (tags["empty"], tags["placeholders"]["rows"]) == (10, 0)
