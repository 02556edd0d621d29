"""What is done for a whole batch at once gives what it gives cell by cell."""

import datetime as dt
import json
import random
from pathlib import Path

import pandas as pd
import pytest

import gx_fairness as gxf
from gx_fairness.core import dates
from gx_fairness.core.errors import DataError
from gx_fairness.engines.frames.file import FileSource
from gx_fairness.engines.frames.stream import StreamSource
from gx_fairness.expectations import row_wise
from gx_fairness.storage.reading import parsing
from gx_fairness.storage.reading.base import FileOptions, RequiredColumns
from tests.cli.conftest import PSI, UNFAIR
from tests.storage.test_batches import shown, small_batches
from tests.support import FIELDS

pytestmark = pytest.mark.usefixtures("cli")


def run(data, as_of=None, **keys):
    config = {**FIELDS, "expectations": [PSI], **keys}
    if isinstance(data, pd.DataFrame):
        return gxf.run(config, data=data, as_of=as_of)
    return gxf.run(config | {"data": data}, as_of=as_of)


def test_times_that_are_read_at_once_are_those_that_are_read_one_by_one():
    parts = [
        ["2026-03-01", "2024-02-29", "2026-02-29", "2026-13-01", "1000-01-01", "2026-3-1"],
        ["", "T23:59", " 00:00:00", "T24:00", " 10:60", "T10:00:60", "T10", "T01:02:03.25"],
        ["", "Z", "+02", "-0330", "+05:45", "+24:00", "+01:60", " "],
    ]
    read = 0
    for text in map("".join, pd.MultiIndex.from_product(parts)):
        for is_zoned in False, True:
            try:
                (time,) = dates.read_iso(pd.Series([text]), is_zoned)
            except ValueError:
                continue
            assert time.to_pydatetime() == dates.read_certain(text), text
            read += 1
    assert read == 3 * (4 + 3 * 4)


@pytest.mark.parametrize("zone", ["", "Z", "-03:30"])
@pytest.mark.parametrize("last", [None, "2 Mar 2026 10:00", "2026-03-02T10:00+09:00", "2026-02-30"])
def test_a_window_of_text_has_the_rows_that_it_has_in_memory(zone, last):
    start = dt.datetime.fromisoformat("2026-03-01")
    times = [(start + dt.timedelta(minutes=30 * n)).isoformat() + zone for n in range(199)]
    rows = UNFAIR.sample(frac=1, random_state=0).assign(at=[*times, last])
    rows.to_csv("data.csv", index=False)
    window = {"column": "at", "period": "day", "timezone": "Asia/Tokyo"}
    with small_batches(500):
        found, expected = (run(each, "2026-03-03", window=window) for each in ("data.csv", rows))
        config = {"data": "data.csv", **FIELDS, "expectations": [PSI], "window": window}
        among_others = gxf.backfill(config | {"history": "h"}, "2026-03-02", "2026-03-04")
    assert (found.error, bool(found.error)) == (expected.error, last == "2026-02-30")
    for each in [found] if found.error else [found, among_others.datasets[0]]:
        assert [e.details for e in each.results] == [e.details for e in expected.results]


def test_cells_of_several_lines_do_not_need_the_slow_parser(monkeypatch):
    monkeypatch.delattr(parsing.Parser, "_any_rows")
    UNFAIR.assign(address="Flat 2, Mill Road\nLeeds\nLS1 4AP").to_csv("data.csv", index=False)
    with small_batches(100):
        assert run("data.csv").data.rows == 200


def source_of(lines, **options):
    Path("data.jsonl").write_text("\n".join(lines))
    return FileSource(Path("data.jsonl"), FileOptions(**options), RequiredColumns())


@pytest.mark.parametrize(
    "lines", [['{"a": [{}', "{}]}", "{}, {}"], ['{"a": 1}, 5'], ['{"a": 1}, 5, {}'], ["1"]]
)
def test_lines_that_are_json_only_together_are_refused(lines):
    with pytest.raises(DataError, match="Line 2 is not a JSON object"):
        source_of(['{"a": 0}', *lines, '{"a": 0}'])


@pytest.mark.slow
def test_a_column_of_json_lines_has_the_type_that_pandas_gives_all_its_values():
    values = ["x", "?", 1, -2, 2**63, 1.5, True, None, [1], ...]
    for rng in map(random.Random, range(150)):
        cells = [each for each in rng.choices(values, k=rng.randint(1, 3)) for _ in range(6)]
        lines = [json.dumps({"n": 0} if e is ... else {"n": 0, "v": e}) for e in ["?", *cells]]
        expected = pd.Series(
            [float("nan") if e in (..., "?") else e for e in ["?", *cells]], None, object
        )
        if 2**63 not in cells:
            expected = expected.infer_objects()
        with small_batches(rng.choice([100, 400, 9999])):
            found = source_of(lines, null_values=["?"]).data["v"]
        assert shown(found.to_frame("v")) == shown(expected.to_frame("v")), cells


ROW_WISE = [
    {"type": "expect_column_values_to_be_null", "column": "n"},
    {"type": "expect_column_values_to_not_be_null", "column": "n"},
    {"type": "expect_column_values_to_be_between", "column": "n", "max_value": 189},
    {"type": "expect_column_values_to_be_between", "column": "id", "max_value": 5},
    {"type": "expect_column_values_to_be_in_set", "column": "g", "value_set": ["a"]},
    {"type": "expect_column_values_to_be_in_set", "column": "empty", "value_set": ["a"]},
    {"type": "expect_column_values_to_not_be_in_set", "column": "n", "value_set": [150]},
    {"type": "expect_column_values_to_match_regex", "column": "id", "regex": "1"},
    {"type": "expect_column_values_to_not_match_regex", "column": "id", "regex": "99"},
    {"type": "expect_column_values_to_match_regex_list", "column": "id", "regex_list": ["1", "2"]},
    {"type": "expect_column_values_to_not_match_regex_list", "column": "id", "regex_list": ["99"]},
    {
        "type": "expect_column_values_to_match_strftime_format",
        "column": "id",
        "strftime_format": "p%j",
    },
    {"type": "expect_column_value_lengths_to_be_between", "column": "id", "min_value": 3},
    {"type": "expect_column_value_lengths_to_equal", "column": "id", "value": 4},
    {"type": "expect_column_pair_values_to_be_equal", "column_A": "n", "column_B": "y"},
    {"type": "expect_column_pair_values_a_to_be_greater_than_b", "column_A": "n", "column_B": "y"},
]


@pytest.mark.slow
@pytest.mark.parametrize("mostly", [{}, {"mostly": 0.9}, {"mostly": 0.5}])
def test_gx_finds_in_batches_what_it_finds_in_all_rows(mostly, monkeypatch):
    assert {each["type"] for each in ROW_WISE} == row_wise._ROW_WISE
    numbers, ids = [None] * 100 + [*range(100, 200)], [f"p{n}" for n in range(200)]
    UNFAIR.assign(n=numbers, id=ids, empty=None).to_csv("data.csv", index=False)
    suite, load = [each | mostly for each in ROW_WISE], StreamSource.loaded.func
    whole = run("data.csv", expectations=suite).to_dict()["results"]

    def only_a_batch(source):
        assert source.row_count() < 100
        return load(source)

    monkeypatch.setattr(StreamSource.loaded, "func", only_a_batch)
    with small_batches(600):
        assert run("data.csv", expectations=suite).to_dict()["results"] == whole
    assert {each["success"] for each in whole} == {True, False}


def test_values_are_unique_only_if_they_are_so_in_all_batches():
    UNFAIR.assign(id=[*range(199), 0]).to_csv("data.csv", index=False)
    unique = {"type": "expect_column_values_to_be_unique", "column": "id"}
    with small_batches(300):
        assert run("data.csv", expectations=[unique]).exit_code == 1


@pytest.mark.parametrize(
    "check",
    [
        {"type": "expect_column_values_to_not_match_regex", "regex": ":"},
        {"type": "expect_column_value_lengths_to_equal", "value": 10},
    ],
)
def test_times_are_printed_alike_in_all_batches(check):
    rows = UNFAIR.assign(at=pd.to_datetime(["2026-01-01 00:00"] * 199 + ["2026-01-01 10:00"]))
    rows.to_parquet("data.parquet")
    suite = [check | {"column": "at", "mostly": 0.5}]
    with small_batches():
        assert [run(e, expectations=suite).exit_code for e in (rows, "data.parquet")] == [1, 1]
