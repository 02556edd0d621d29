"""Windows, joins and backfills give the same counts on every engine as plain Python does."""

import datetime as dt
import random
from collections import Counter
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import gx_fairness as gxf
from gx_fairness.core import conditions, counts
from gx_fairness.engines.sql import columns
from tests.cli.conftest import PSI
from tests.engines import backends
from tests.support import FIELDS, groups

DAY = dt.date(2026, 3, 27)
BERLIN = ZoneInfo("Europe/Berlin")  # whose clocks change on 29 March


class Place:
    """Where a test's tables live, and the config that names them."""

    def __init__(self, name, backend=None):
        self.name, self.backend = name, backend
        self.is_sql = isinstance(backend, backends.Sql)

    def put(self, rows):
        rows, name = backends.as_arrow(rows), backends.unique("rows")
        if self.is_sql:
            return {"table": self.backend.load(rows, name)}
        if self.name == "csv":
            rows.to_pandas(integer_object_nulls=True).to_csv(f"{name}.csv", index=False)
            return {"path": f"{name}.csv"}
        pa.parquet.write_table(rows, f"{name}.parquet")
        return {"path": f"{name}.parquet"}

    def config(self, rows, joined=None, keys=("id",), **more):
        data = self.put(rows)
        if self.is_sql:
            data["url"] = self.backend.url
        elif self.name == "spark":
            data = {"spark": {"path": str(Path(data["path"]).absolute())}}
        elif self.name == "streamed":
            data["engine"] = "duckdb"
        if joined is not None:
            data["join"] = self.put(joined) | {"keys": keys if isinstance(keys, dict) else [*keys]}
        return {"data": data, **FIELDS, "expectations": [PSI], **more}

    @property
    def output(self):
        return {"output_table": "fair"} if self.is_sql else {"output": "fair.parquet"}

    def written(self):
        return self.backend.fetch("fair") if self.is_sql else pd.read_parquet("fair.parquet")


@pytest.fixture(params=["csv", "parquet", "streamed", *backends.DATABASES, "spark"])
def place(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if request.param in ("csv", "parquet", "streamed"):
        request.getfixturevalue("duckdb")
        return Place(request.param)
    return Place(request.param, request.getfixturevalue(request.param))


def sizes(run):
    (result,) = run.results
    return {e["labels"]["g"]: (e["favorable"], e["size"]) for e in result.subgroups}


def tally(rows):
    hits, total = Counter(g for g, y in rows if y), Counter(g for g, _ in rows)
    return {g: (hits[g], total[g]) for g in total}


def moments(count=240):
    draw, start = random.Random(1), dt.datetime(2026, 3, 26, tzinfo=dt.timezone.utc)
    times = [start + dt.timedelta(minutes=30 * step) for step in range(count)]
    return [(time, g, draw.randrange(2)) for time in times for g in "ab"]


SPELLINGS = {
    "instant": lambda time: time,
    "naive": lambda time: time.astimezone(BERLIN).replace(tzinfo=None),
    "date": lambda time: time.astimezone(BERLIN).date(),
    "text": lambda time: time.isoformat(),
    "german": lambda time: f"{time.astimezone(BERLIN):%d.%m.%Y}",
}


@pytest.mark.slow
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_backfill_and_single_windows_count_what_python_does(place, spelling):
    if (place.name, spelling) == ("sqlite", "instant"):
        spelling = "text"  # SQLAlchemy would store it without its zone
    rows = moments()
    table = [{"day": SPELLINGS[spelling](time), "g": g, "y": y} for time, g, y in rows]
    table = pa.Table.from_pylist([*table, {"day": None, "g": "a", "y": 1}])
    window = {"column": "day", "period": "day", "timezone": "Europe/Berlin"}
    config = place.config(table, window=window, history="history")
    days = [DAY + dt.timedelta(n) for n in range(3)]
    expected = [
        tally([(g, y) for time, g, y in rows if time.astimezone(BERLIN).date() == day])
        for day in days
    ]
    assert [sum(n for _, n in each.values()) for each in expected] == [96, 96, 92]
    runs = gxf.backfill(config, DAY, DAY + dt.timedelta(3)).datasets
    assert [each.error for each in runs] == [None] * 3
    assert (list(map(sizes, runs)), [each.period.start for each in runs]) == (expected, days)
    single = gxf.run(config, as_of="2026-03-30")
    assert (sizes(single), single.data.rows, runs[2].data.rows) == (expected[2], 92, 92)
    assert single.results[0].summary == runs[2].results[0].summary
    assert "1 row(s) of the data have no 'day'" in single.summary


def test_text_times_too_many_to_list_are_divided_by_the_engine(database, tmp_path, monkeypatch):
    for module in conditions, columns:
        monkeypatch.setattr(module, "MOST_LISTED", 5)
    rows = moments()
    odd = [{"day": "27 March 2026", "g": "a", "y": 1}]
    table = [{"day": f"{time:%Y-%m-%d %H:%M:%S}", "g": g, "y": y} for time, g, y in rows] + odd
    window = {"column": "day", "period": "day"}
    config = Place("", database).config(pa.Table.from_pylist(table), window=window)
    runs = gxf.backfill(config | {"history": tmp_path / "h"}, "2026-03-26", "2026-03-29").datasets
    assert [each.data.rows for each in runs] == [96, 97, 96]


def test_a_backfill_takes_one_scan(postgresql, tmp_path):
    import sqlalchemy as sa

    year = pd.date_range("2025-01-01", periods=365).repeat(8)
    rows = pd.DataFrame({"day": year.date, "g": [*"aabb"] * 730, "y": [0, 1] * 1460})
    window, scans = {"column": "day", "period": "day"}, []
    config = Place("", postgresql).config(rows, window=window, history=tmp_path / "h")

    def note(connection, cursor, statement, *_):
        if config["data"]["table"] in statement and "WHERE false" not in statement:
            scans.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        whole = gxf.backfill(config, "2025-01-01", "2026-01-01")
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert (whole.exit_code, len(whole.datasets), len(scans)) == (0, 365, 1)


def test_the_limit_on_cells_holds_for_each_period(sqlite, tmp_path, monkeypatch):
    monkeypatch.setattr(counts, "MAX_CELLS", 4)
    days = [groups(a=(1, 2), b=(1, 2)).assign(day=f"2026-03-0{n}") for n in (1, 2, 3)]
    rows = pd.concat([*days, groups(c=(1, 2)).assign(day="2026-03-03")])
    window = {"column": "day", "period": "day"}
    config = Place("", sqlite).config(rows, window=window, history=tmp_path / "h")
    runs = gxf.backfill(config, "2026-03-01", "2026-03-04").datasets
    assert [each.exit_code for each in runs] == [0, 0, 2]


def split(frame):
    """The decisions without their protected column, and the people in another order."""
    frame = frame.assign(id=range(len(frame)))
    return frame.drop(columns="g"), frame[["g", "id"]][::-1].assign(secret="x")


@pytest.mark.slow
def test_a_joined_repair_writes_the_windows_rows_and_no_joined_column(place):
    inside = groups(a=(60, 100), b=(35, 100)).assign(day=DAY)
    outside = groups(a=(0, 30), b=(30, 30)).assign(day=DAY - dt.timedelta(1))
    decisions, people = split(pd.concat([outside, inside]))
    remediate = place.output | {"key_columns": ["id"], "removed_keys": "gone.parquet"}
    remediate["may_reveal"] = "g"
    window = {"column": "day", "period": "day"}
    config = place.config(decisions, people, window=window, remediate=remediate)
    run = gxf.run(config, as_of=DAY + dt.timedelta(1))
    assert (run.error, run.exit_code, run.repair.status) == (None, 0, "repaired")
    assert sizes(run) == {"a": (60, 100), "b": (35, 100)}
    written, gone = place.written(), pd.read_parquet("gone.parquet")
    assert list(written) == ["y", "day", "id"]
    assert sorted([*written["id"], *gone["id"]]) == list(range(60, 260))
    rates = written.merge(people).groupby("g")["y"].mean()
    assert rates.max() - rates.min() <= 0.1 + 1e-12
    assert run.repair.rows_kept == len(written) == gxf.undersample(inside, suite()).rows_kept


def suite():
    return [gxf.ExpectIntersectionalDisparityToBeBelow(**FIELDS, threshold=0.1)]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["undersample", "reweigh"])
def test_data_that_passes_or_is_reweighed_is_written_without_the_join(place, method):
    decisions, people = split(groups(a=(5 if method == "undersample" else 8, 10), b=(5, 10)))
    remediate = place.output | {
        "method": method,
        "may_reveal": ["g"] if method == "reweigh" else [],
    }
    run = gxf.run(place.config(decisions, people, remediate=remediate))
    assert (run.error, run.exit_code) == (None, 0)
    added = ["fairness_weight"] * (method == "reweigh")
    assert (list(place.written()), len(place.written())) == (["y", "id", *added], 20)


@pytest.mark.parametrize(
    ("settings", "telling"),
    [
        ({"method": "reweigh"}, "weights"),
        ({"method": "reweigh", "may_reveal": ["secret"]}, "weights"),
        ({"method": "oversample"}, "copies"),
        ({"key_columns": ["id"], "removed_keys": "gone.csv"}, "removed keys"),
    ],
)
def test_a_repair_that_reveals_a_joined_protected_column(tmp_path, monkeypatch, settings, telling):
    monkeypatch.chdir(tmp_path)
    decisions, people = split(groups(a=(60, 100), b=(35, 100)))
    decisions.to_csv("decisions.csv", index=False)
    people.to_csv("people.csv", index=False)
    config = {**FIELDS, "expectations": [{"type": suite()[0].expectation_type, "threshold": 0.1}]}
    config["remediate"] = {"output": "fair.csv", **settings}
    config["data"] = {"path": "decisions.csv", "join": {"path": "people.csv", "keys": "id"}}
    run = gxf.run(config)
    assert (run.exit_code, (tmp_path / "fair.csv").exists()) == (2, False)
    assert f"The {telling} of this repair" in run.error
    assert '`may_reveal: ["g"]`' in run.error
    assert gxf.run(config, repair=False).exit_code == 1
    config["data"] = {"path": "people.csv", "join": {"path": "decisions.csv", "keys": "id"}}
    assert gxf.run(config).exit_code == 0  # the protected column is the data's own


def test_keys_match_exactly_and_the_unmatched_are_missing(place):
    ids = ["007", "7", "x", "X", "é", "e", "", None, "absent"]
    decisions = pa.table({"key": ids, "y": [1, 0, 1, 0, 1, 0, 1, 1, 1]})
    people = pa.table({"id": [*ids[:8], None, ""], "g": [*"ababab", *"cccc"]})
    config = place.config(decisions, people, {"key": "id"}, missing_protected="group")
    run = gxf.run(config)
    assert sizes(run) == {"a": (3, 3), "b": (0, 3), None: (3, 3)}
    assert "3 row(s) are unmatched in the joined" in run.summary


@pytest.mark.slow
def test_a_number_matches_its_text_and_duplicate_keys_are_refused(place):
    decisions, people = split(groups(a=(8, 10), b=(2, 10)))
    people = people.astype({"id": str})
    assert sizes(gxf.run(place.config(decisions, people))) == {"a": (8, 10), "b": (2, 10)}
    run = gxf.run(place.config(decisions, pd.concat([people, people[:2]])))
    assert (run.exit_code, "duplicate keys: 2 value(s) of 'id'" in run.error) == (2, True)


def test_a_join_that_matches_nothing_does_not_pass(place):
    decisions, people = split(groups(a=(8, 10), b=(2, 10)))
    run = gxf.run(place.config(decisions, people.assign(id=people["id"] + 100)))
    assert (run.exit_code, run.results[0].verdict) == (2, "unmeasurable")


@pytest.mark.slow
def test_a_backfill_with_a_join_segments_and_a_check_of_gxs_own(place):
    first = groups(a=(5, 10), b=(5, 10)).assign(day=DAY, s="x", z=1)
    second = groups(a=(9, 10), b=(1, 10)).assign(
        day=DAY + dt.timedelta(1), s="x", z=[None] + [1] * 19
    )
    decisions, people = split(pd.concat([first, second]))
    checks = [PSI, {"type": "expect_column_values_to_not_be_null", "column": "z"}]
    keys = {"window": {"column": "day", "period": "day"}, "history": "h", "segment_by": ["s"]}
    config = place.config(decisions, people[1:], expectations=checks, **keys)
    runs = gxf.backfill(config, DAY, DAY + dt.timedelta(2)).datasets
    assert [[e.verdict for e in run.results] for run in runs] == [["pass"] * 2, ["fail"] * 2]
    assert ["1 row(s) are unmatched" in each.summary for each in runs] == [False, True]


def test_a_file_or_a_frame_is_joined_to_a_table(postgresql, in_memory, tmp_path):
    decisions, people = split(groups(a=(60, 100), b=(35, 100)))
    decisions.to_csv(tmp_path / "data.csv", index=False)
    join = {"url": postgresql.url, "table": postgresql.load(people), "keys": ["id"]}
    config = {"data": {"path": tmp_path / "data.csv", "join": join}, **FIELDS}
    config |= {"expectations": [PSI], "remediate": {"output": tmp_path / "fair.csv"}}
    for data in None, decisions[::-1], in_memory.load(decisions):
        run = gxf.run(config, data=data)
        assert (run.error, sizes(run)) == (None, {"a": (60, 100), "b": (35, 100)})
        written = pd.read_csv(tmp_path / "fair.csv")
        assert list(written) == ["y", "id"]
        assert gxf.check(written.merge(people), suite()).success
        assert "g" not in run.repair._source.schema()


@pytest.mark.parametrize("declared", ["bigint", "varchar(255)", "text"])
def test_mysql_does_not_compare_every_pair_of_keys(mysql, declared):
    def rows_read():
        query = mysql.sa.text("SHOW GLOBAL STATUS LIKE 'Handler_read%'")
        return mysql.fetch(query)["Value"].astype(int).sum()

    size = 2000
    config = Place("", mysql).config(*split(groups(a=(5, size // 2), b=(5, size // 2))))
    tables = config["data"]["table"], config["data"]["join"]["table"]
    mysql.execute(*(f"ALTER TABLE {each} MODIFY id {declared}" for each in tables))
    before = rows_read()
    assert sizes(gxf.run(config)) == {"a": (5, size // 2), "b": (5, size // 2)}
    assert rows_read() - before < 40 * size, rows_read() - before


def undated_days(hidden):
    """Two days. `hidden` of the women's rejections on each have no date."""
    days = []
    for day in DAY, DAY + dt.timedelta(1):
        rows = groups(m=(600, 1000), f=(600, 1000 + hidden)).assign(day=day)
        days.append(rows.assign(day=rows.day.where(rows.index < 2000, None)))
    days.append(groups(m=(12, 20), f=(12, 20)).assign(day=None))
    rows = pd.concat(days, ignore_index=True)
    return rows.assign(id=rows.index)


@pytest.mark.slow
@pytest.mark.parametrize(("hidden", "code"), [(0, 0), (500, 2)])
def test_rows_without_a_date_cannot_hide_a_gap(place, hidden, code):
    rows, window = undated_days(hidden), {"column": "day", "period": "day"}
    config = place.config(rows.drop(columns="g"), rows[["id", "g"]], window=window)
    run = gxf.run(config, as_of=DAY + dt.timedelta(1))
    assert run.exit_code == code, run.summary
    assert ("no date: 520" in run.summary) == bool(hidden)
    past = gxf.backfill(config | {"history": "history"}, DAY, DAY + dt.timedelta(2))
    assert [each.exit_code for each in past.datasets] == [code, code]


def test_columns_match_whatever_their_case_and_are_written_as_stored(database, tmp_path):
    place = Place("", database)
    decisions, people = split(groups(a=(60, 100), b=(35, 100)))
    decisions, people = (
        each.assign(id=each["id"].map("{:04}".format)) for each in (decisions, people)
    )
    own = {"type": "expect_column_values_to_not_be_null", "column": "Y"}
    keys = {"protected_columns": ["G"], "outcome_column": "Y", "expectations": [PSI, own]}
    keys["remediate"] = place.output | {"key_columns": ["ID"], "may_reveal": "G"}
    keys["remediate"]["removed_keys"] = tmp_path / "gone.csv"
    run = gxf.run(place.config(decisions, people, ["ID"], **keys))
    assert run.exit_code == 0, run.summary
    assert (run.repair.status, run.results[1].success) == ("repaired", True)
    assert run.results[0].observed_value == pytest.approx(0.25)
    assert list(place.written()) == ["y", "id"]
    gone = pd.read_csv(tmp_path / "gone.csv", dtype=str)
    assert sorted([*place.written()["id"], *gone["ID"]]) == decisions["id"].tolist()
