"""Data that comes in parts is read whole, or the command stops and names the part."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gx_fairness.runs import runner
from tests.support import groups

EVEN, SKEWED = groups(f=(5, 10), m=(5, 10)), groups(f=(1, 10), m=(9, 10))
BOTH = {"f": (6, 20), "m": (14, 20)}


def check(cli, path, engine="pandas", command="check", keys=None, **data):
    """Each subgroup's favorable outcomes and rows, or the reason for stopping."""
    cli.configure(None, data={"path": path, "engine": engine, **data}, **keys or {})
    code, found = cli.json(command)
    if code == 2:
        return cli.complaint
    subgroups = found["results"][0]["details"]["subgroups"]
    return {each["labels"]["g"]: (each["favorable"], each["size"]) for each in subgroups}


def folder(*frames, names=("a", "b")):
    for name, frame in zip(names, frames, strict=True):
        Path("parts", name).parent.mkdir(parents=True, exist_ok=True)
        frame.to_parquet(f"parts/{name}.parquet", index=False)
    return "parts"


def text(*blocks):
    parts = (each if isinstance(each, str) else each.to_csv(index=False) for each in blocks)
    Path("data.csv").write_text("".join(parts))
    return "data.csv"


def workbook(*frames):
    rows = [row for frame in frames for row in [list(frame), *frame.to_numpy().tolist()]]
    pd.DataFrame(rows).to_excel("data.xlsx", index=False, header=False)
    return "data.xlsx"


def json_lines(*frames):
    Path("data.jsonl").write_text("".join(f.to_json(orient="records", lines=True) for f in frames))
    return "data.jsonl"


@pytest.mark.parametrize(
    "second",
    [
        SKEWED.rename(columns={"g": "G", "y": " Y_"}),
        SKEWED[["y", "g"]].assign(note="new"),
        SKEWED.astype({"g": "category", "y": float}),
    ],
    ids=["spelling", "order and a new column", "types"],
)
def test_parquet_parts_are_united(cli, engine, second):
    assert check(cli, folder(EVEN, second), engine) == BOTH


def test_partitions_are_united(cli, engine):
    halves = [SKEWED[SKEWED.g == each][["y"]] for each in "fm"]
    assert check(cli, folder(EVEN, *halves, names=["a", "g=f/a", "G=m/a"]), engine) == BOTH


def test_a_narrow_float_keeps_its_bin_beside_a_wide_one(cli, engine):
    first, second = (each.assign(g=each.g.map({"f": 0.1, "m": 0.7})) for each in (EVEN, SKEWED))
    path = folder(first, second.astype({"g": "float32"}))
    found = check(cli, path, engine, keys={"bins": {"g": [0.7]}})
    assert found == {"<0.7": (6, 20), "≥0.7": (14, 20)}


def test_the_output_has_the_columns_of_all_parts(cli, engine):
    path = folder(EVEN.assign(code=1), SKEWED.rename(columns={"g": "G"}).assign(code="x", new=2))
    keys = {"remediate": {"output": "fair.parquet", "method": "reweigh"}}
    assert check(cli, path, engine, "run", keys) == BOTH
    written = pd.read_parquet("fair.parquet")
    assert list(written) == ["g", "y", "code", "new", "fairness_weight"]
    assert written.groupby(["code", "g"]).size().tolist() == [10] * 4
    assert written["new"].sum() == 40


@pytest.mark.parametrize(
    ("frames", "phrase"),
    [
        ((EVEN, SKEWED.rename(columns={"g": "gender"})), "b.parquet has no column 'g'"),
        ((EVEN[["y"]], SKEWED), "a.parquet has no column 'g'"),
        ((EVEN, SKEWED.astype({"y": bool})), "'y': int64 in a.parquet, bool in b.parquet"),
    ],
)
def test_parquet_parts_that_cannot_be_united_are_named(cli, engine, frames, phrase):
    assert phrase in check(cli, folder(*frames), engine)


def test_a_part_without_any_label_is_missing_and_not_refused(cli, engine):
    blank = pd.DataFrame({"g": pd.array([None] * 2, pd.ArrowDtype(pa.null())), "y": [0, 1]})
    assert check(cli, folder(blank, SKEWED), engine) == {"f": (1, 10), "m": (9, 10), None: (1, 2)}


def test_json_lines_whose_keys_change(cli):
    assert check(cli, json_lines(EVEN, SKEWED.rename(columns={"g": "G"}))) == BOTH
    renamed = SKEWED.rename(columns={"g": "gender"})
    assert "Line 21 has the key 'gender' in place of 'g'" in check(cli, json_lines(EVEN, renamed))
    assert "Line 21" in check(cli, json_lines(EVEN, renamed, EVEN))
    assert check(cli, json_lines(EVEN, EVEN[:1][["y"]], SKEWED)) == BOTH | {None: (1, 1)}


@pytest.mark.slow
@pytest.mark.parametrize("header", ["g,y\n", "\ufeffG, Y\n", '\n"g","y"\n'])
def test_a_repeated_header_is_no_person(cli, engine, header):
    rows = SKEWED.to_csv(index=False, header=False)
    assert check(cli, text(EVEN, header, rows), engine) == BOTH


def test_a_label_that_is_also_a_header_is_a_person(cli, engine):
    path = text(SKEWED.replace({"y": {1: "y", 0: "n"}}), "x,y\n")
    found = check(cli, path, engine, keys={"favorable_outcome": "y"})
    assert found == {"f": (1, 10), "m": (9, 10), "x": (1, 1)}


@pytest.mark.parametrize("second", [SKEWED[["y", "g"]], SKEWED.rename(columns={"g": "gender"})])
def test_another_header_below_is_named(cli, engine, second):
    assert "looks like another header than 'g, y'" in check(cli, text(EVEN, second), engine)


@pytest.mark.slow
@pytest.mark.parametrize(
    "first",
    [
        SKEWED.rename(columns={"g": "gender"}),
        SKEWED.to_csv(index=False, header=False),
        "f,0\n",
        SKEWED.rename(columns={"g": "gender"}).to_csv(index=False, sep=";"),
        "gender,hired\nwoman,no\nman,yes\n",
    ],
    ids=["another header", "no header", "one row", "another separator", "other words"],
)
@pytest.mark.parametrize("more", [{}, dict.fromkeys("abcd", "x")], ids=["as wide", "wider"])
def test_data_above_the_header_is_not_taken_for_titles(cli, first, more):
    if more and "woman" in str(first):
        first += "woman,no\n" * 2
    path = text(first, EVEN.assign(**more))
    row = len(Path(path).read_text().splitlines()) - 20
    message = check(cli, path)
    assert f"`header_row: {row}`" in message
    assert check(cli, path, header_row=row) == {"f": (5, 10), "m": (5, 10)}


@pytest.mark.parametrize(
    ("first", "rows"),
    [
        ("x,2\n", EVEN),
        ("x,2,,\n", EVEN.assign(note="", city="Leeds")),
        ("x,withdrawn,7\n", EVEN.assign(id=range(100, 120))),
        ("x,withdrawn\n", EVEN.replace({"y": {0: "no", 1: "yes"}})),
    ],
)
def test_a_lone_person_above_the_header_needs_no_known_label(cli, first, rows):
    assert "`header_row: 2`" in check(cli, text(first, rows))


@pytest.mark.parametrize(
    ("title", "more"),
    [
        ("Hires, first quarter\n", {}),
        ("Report date:,2026-03-01\n", {}),
        ('"ACME\nHiring\nFirst quarter"\n', {}),
        ("# exported,by,tool\n", {}),
        ("Gender,Hired?,Age in years\n", {"age": 30}),
        ("Fiscal year,2026,draft,\n", {"age": 30, "note": ""}),
        ("Exported,2026-01-31,,\nBy,HR,,\n", {"a": "", "b": ""}),
    ],
)
def test_titles_of_several_cells_are_skipped(cli, title, more):
    assert check(cli, text(title, pd.concat([EVEN, SKEWED]).assign(**more))) == BOTH


@pytest.mark.parametrize(("stored", "written"), [(None, 1000), (np.int8(7), 1000), (True, "1000")])
def test_a_range_index_keeps_its_values_beside_a_part_that_stores_it(cli, stored, written):
    path = folder(EVEN, SKEWED.assign(id=stored))
    EVEN.set_axis(pd.RangeIndex(1000, 1020, name="id")).to_parquet("parts/a.parquet")
    keys = {"remediate": {"output": "fair.parquet", "method": "reweigh"}}
    assert check(cli, path, "pandas", "run", keys) == BOTH
    assert pd.read_parquet("fair.parquet")["id"][0] == written


def test_workbooks_joined_end_to_end(cli, excel):
    assert check(cli, workbook(EVEN, SKEWED)) == BOTH
    assert "Row 22 ('y, g') looks like another" in check(cli, workbook(EVEN, SKEWED[["y", "g"]]))
    assert "`header_row: 22`" in check(cli, workbook(SKEWED.rename(columns={"g": "sex"}), EVEN))


@pytest.mark.parametrize("between", [0, 5])
@pytest.mark.parametrize(("opens", "closes"), [('f,0,"5', 'm,1,6"'), ('"f,0,5', 'm",1,6')])
def test_a_stray_quote_is_named(cli, engine, between, opens, closes):
    lines = "\n".join([opens, *["f,0,x"] * between, closes, ""])
    message = check(cli, text(EVEN.assign(note="x"), lines), engine)
    assert f"swallows {between + 1} more line(s)" in message


def test_a_stray_quote_in_the_header_or_in_a_row_that_ends_early(cli, engine):
    rows = EVEN.assign(note="x", more="x").to_csv(index=False, header=False)
    assert "swallows 1 more" in check(cli, text('g,y,note,"more\nf,0,x,6"\n', rows), engine)
    assert "swallows 1 more" in check(cli, text("g,y,note,more\n", rows, 'f,0,"x,x\nm,1,x,6"\n'))


def test_a_cell_may_hold_several_lines(cli, engine):
    path = text(pd.concat([EVEN, SKEWED]).assign(address="1 Main St\nSpringfield, IL, 62701"))
    assert check(cli, path, engine) == BOTH


@pytest.mark.parametrize("line", ["f,1\n", "7;f;1\n", "7,f,1,8,m,0\n"])
def test_a_row_that_does_not_line_up_is_named(cli, engine, line):
    message = check(cli, text(EVEN.assign(id=7)[["id", "g", "y"]], line), engine)
    assert "22" in message
    assert "Cannot read" in message


def test_a_row_that_only_ends_early_is_counted(cli):
    path = text(EVEN.assign(note="x"), SKEWED.to_csv(index=False, header=False))
    assert check(cli, path) == BOTH


def test_nothing_is_written_from_a_file_that_changes_during_the_run(cli, monkeypatch):
    validate = runner.evaluate

    def validate_while_it_changes(*arguments):
        result = validate(*arguments)
        folder(EVEN, SKEWED)  # as many rows as before, but not those that passed
        return result

    monkeypatch.setattr(runner, "evaluate", validate_while_it_changes)
    keys = {"remediate": {"output": "fair.parquet"}}
    assert "changed while it was checked" in check(cli, folder(EVEN, EVEN), "pandas", "run", keys)
    assert not Path("fair.parquet").exists()
    assert not json.loads(Path("fair.parquet.manifest.json").read_text())["output_is_current"]
