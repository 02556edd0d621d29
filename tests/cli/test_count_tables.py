"""Tables in which a row stands for several people."""

import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import great_expectations as gx
import pandas as pd
import pyarrow.parquet as pq
import pytest

import gx_fairness as gxf
from gx_fairness.storage.reading.text import CsvFile
from tests.cli.conftest import FAIR, PSI, UNFAIR
from tests.support import FIELDS, define, quiet

# Bickel, Hammel and O'Connell (1975), as in R's UCBAdmissions.
FREQ = [512, 313, 89, 19, 353, 207, 17, 8, 120, 205, 202, 391]
FREQ += [138, 279, 131, 244, 53, 138, 94, 299, 22, 351, 24, 317]
LEVELS = {"Dept": list("ABCDEF"), "Gender": ["Male", "Female"], "Admit": ["Admitted", "Rejected"]}
BERKELEY = pd.MultiIndex.from_product(LEVELS.values(), names=LEVELS).to_frame(index=False)
BERKELEY["Freq"] = FREQ
GAP = 1198 / 2691 - 557 / 1835
KEYS = {"protected_columns": ["Gender"], "outcome_column": "Admit", "favorable_outcome": "Admitted"}
SPARSE = BERKELEY.drop(index=[3, 7, 20])


def stop(cli, frame=BERKELEY, command="check", **keys):
    cli.configure(frame, **KEYS | keys)
    code, found = cli.json(command)
    assert code == 2 or not found["error"]
    return found["error"] or ""


@pytest.mark.slow
@pytest.mark.parametrize("header", ["Freq", "n", "COUNT(*)", "num_applicants", "headCount", "0"])
@pytest.mark.parametrize("frame", [BERKELEY, SPARSE], ids=["whole", "without some rows"])
def test_the_column_is_named(cli, frame, header):
    assert f"`count_column: {header!r}`" in stop(cli, frame.rename(columns={"Freq": header}))


def test_row_numbers_and_shares_do_not_hide_it(cli):
    frame = SPARSE.assign(share=SPARSE.Freq / 4526).reset_index()
    assert "'Freq'" in stop(cli, frame, "run", remediate={"output": "fair.csv"})
    assert not Path("fair.csv").exists()


@pytest.mark.usefixtures("duckdb")
@pytest.mark.parametrize("frame", [BERKELEY, SPARSE], ids=["whole", "without some rows"])
def test_in_a_database(cli, frame):
    with closing(sqlite3.connect("data.sqlite")) as connection:
        frame.to_sql("t", connection, index=False)
    assert "'Freq'" in stop(cli, data={"url": "sqlite:///data.sqlite", "table": "t"})
    assert "'Freq'" in stop(cli, frame, data={"path": "data.csv", "engine": "duckdb"})


def test_the_ways_out(cli):
    assert not stop(cli, expectations=[{**PSI, "count_column": None}])
    assert not stop(cli, weight_column="Freq")
    assert "'Freq'" in stop(cli, weight_column="Freq", confidence=0.95, on_inconclusive="pass")
    cli.configure(BERKELEY, **KEYS)
    config = Path("fairness.yml")
    config.write_text(config.read_text().replace("{", '{"count_column": null, ', 1))
    assert cli.json()[1]["results"][0]["observed_value"] == 0


@pytest.mark.parametrize(
    "more",
    [{"n": 1}, {"count": 0.5}, {"account_number": range(200)}, {"country": 44}, {"total": "x"}],
    ids=lambda more: next(iter(more)),
)
def test_other_columns_are_no_counts(cli, more):
    cli.configure(FAIR.assign(**more))
    assert cli.json()[0] == 0


def test_people_with_a_count_of_something_are_people(cli, compas):
    assert not stop(cli, None, data=str(compas.path), **compas.fields)
    few = compas.frame[["sex", "two_year_recid", "priors_count"]].reset_index()
    assert not stop(cli, few, **compas.fields | {"protected_columns": ["sex"]})


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"remediate": {"output": "a.csv", "removed_keys": "b.csv"}}, "removed_keys"),
        ({"remediate": {"output": "a.csv", "pick": "boundary"}}, "pick: boundary"),
        ({"evaluate": {}}, "evaluate"),
    ],
)
def test_what_needs_people_is_refused(cli, keys, name):
    error = stop(cli, None, "run", count_column="Freq", **keys)
    assert f"{name} needs a row for each person" in error


@pytest.mark.parametrize(("header", "flags"), [("Freq", []), ("k", ["--count-column", "K"])])
def test_init_proposes_the_column(cli, header, flags):
    BERKELEY.rename(columns={"Freq": header}).to_csv("data.csv", index=False)
    roles = "--protected", "Gender", "--outcome", "Admit", "--favorable", "Admitted"
    assert "557 of 1,835" in cli("init", "data.csv", *roles, *flags).stdout
    code, found = cli.json()
    assert (code, found["results"][0]["observed_value"]) == (1, pytest.approx(GAP))


FORMATS = {
    "csv": (lambda frame, path: frame.to_csv(path, index=False), pd.read_csv),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "xlsx": (lambda frame, path: frame.to_excel(path, index=False), pd.read_excel),
    "jsonl": (
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        lambda path: pd.read_json(path, lines=True),
    ),
}


def repaired(cli, source, output, method="undersample"):
    remediate = {"output": output, "method": method}
    cli.configure(None, data=source, count_column="freq", remediate=remediate, **KEYS)
    code, found = cli.json("run")
    assert code == 0, found
    return found["repair"]


def assert_fair(written, people):
    assert (
        written.drop(columns="Freq").to_numpy().tolist() == BERKELEY[[*LEVELS]].to_numpy().tolist()
    )
    assert written.Freq.dtype.kind == "i"
    assert written.Freq.sum() == people < 4526
    cells = written.groupby(["Gender", "Admit"]).Freq.sum().unstack()
    rates = cells.Admitted / cells.sum(axis=1)
    assert rates.max() - rates.min() <= 0.1 + 1e-12


@pytest.mark.slow
@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("output", ["csv", "parquet", "same"])
def test_a_repair_writes_the_lowered_counts(cli, source, output, request):
    if source == "xlsx":
        request.getfixturevalue("excel")
    output = source if output == "same" else output
    FORMATS[source][0](BERKELEY, f"data.{source}")
    repair = repaired(cli, f"data.{source}", f"fair.{output}")
    assert_fair(FORMATS[output][1](f"fair.{output}"), repair["rows_kept"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["int16", "float32", str, "category", Decimal], ids=str)
def test_lowered_counts_keep_their_type(cli, kind):
    counts = BERKELEY.Freq.map(Decimal) if kind is Decimal else BERKELEY.Freq.astype(kind)
    BERKELEY.assign(Freq=counts).to_parquet("data.parquet")
    repair = repaired(cli, "data.parquet", "fair.parquet")
    written = pq.read_table("fair.parquet")
    assert written.schema == pq.read_schema("data.parquet")
    assert sum(map(int, written["Freq"].to_pylist())) == repair["rows_kept"]


def test_counts_that_need_no_lowering_are_written_as_they_are(cli):
    BERKELEY.to_csv("data.csv", index=False)
    repaired(cli, "data.csv", "weighted.csv", "reweigh")
    assert pd.read_csv("weighted.csv").Freq.tolist() == FREQ
    repaired(cli, "data.csv", "fair.csv")
    assert repaired(cli, "fair.csv", "again.csv")["status"] == "not_needed"
    assert Path("again.csv").read_text() == Path("fair.csv").read_text()


def test_the_action_writes_the_lowered_counts(tmp_path):
    BERKELEY.to_csv(tmp_path / "data.csv", index=False)
    context = quiet(gx.get_context(mode="ephemeral"))
    asset = context.data_sources.add_pandas("files").add_csv_asset("rows", tmp_path / "data.csv")
    check = gxf.ExpectIntersectionalDisparityToBeBelow(threshold=0.1, count_column="Freq", **KEYS)
    definition = define(context, asset.add_batch_definition_whole_dataframe("all"), [check])
    action = gxf.UndersampleAction(name="repair", output_path=tmp_path / "fair.csv")
    checkpoint = gx.Checkpoint(name="gate", validation_definitions=[definition], actions=[action])
    (repair,) = gxf.remediations(context.checkpoints.add(checkpoint).run())
    assert_fair(pd.read_csv(tmp_path / "fair.csv"), repair.rows_kept)


@pytest.mark.parametrize("fault", [MemoryError(), OSError(28, "No space left on device")])
def test_a_fault_of_the_machine_does_not_hide_the_column(cli, monkeypatch, fault):
    read = CsvFile._read

    def all_but_the_counts(file, places):
        if file.names.index("Freq") in places:
            raise fault
        return read(file, places)

    monkeypatch.setattr(CsvFile, "_read", all_but_the_counts)
    cli.configure(BERKELEY, **KEYS)
    code, found = cli.json()
    assert code == 2
    assert "Cannot read data.csv" in found["results"][0]["details"]["summary"]


DAILY = pd.DataFrame({"g": list("aabb"), "y": [1, 0, 1, 0], "count": [90, 10, 20, 80]})
WEEK = pd.concat([DAILY.assign(count=DAILY["count"] + day) for day in range(7)])
BY_SITE = pd.concat([DAILY.assign(count=DAILY["count"] + n, site=n) for n in range(4)])


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (WEEK, "count"),
        (WEEK.iloc[:-1], "count"),
        (WEEK.rename(columns={"count": "num_applicants"}), "num_applicants"),
        (DAILY.assign(loaded=[f"2026-01-01 10:00:0{n}" for n in range(4)]), "count"),
        (BY_SITE.assign(key=[f"k{n}" for n in range(16)]).rename(columns={"count": "k"}), "k"),
        (UNFAIR.value_counts(normalize=True).reset_index(), "proportion"),
        (UNFAIR.groupby("g").y.value_counts(normalize=True).reset_index(), "proportion"),
    ],
    ids=[
        "days",
        "a cell left out",
        "header",
        "times",
        "keys",
        "shares",
        "shares by group",
    ],
)
def test_counts_without_their_breakdown_or_with_a_key_or_as_shares(table, column):
    run = gxf.run({**FIELDS, "expectations": [PSI]}, data=table)
    assert (run.exit_code, f"column {column!r}" in run.error) == (2, True)


def test_weights_beside_the_counts_do_not_hide_them():
    table = DAILY.assign(w=[1.1, 0.9, 1.0, 1.05])
    run = gxf.run({**FIELDS, "expectations": [PSI], "weight_column": "w"}, data=table)
    assert (run.exit_code, "column 'count'" in run.error) == (2, True)
