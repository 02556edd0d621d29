"""A masked report of release adcc843, which chose other subgroups to cover the small ones.

That release wrote `masked_by_second_release` in one run. It is never edited.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.cli.conftest import Workspace
from tests.released.test_first_release import read

STORED = Path(__file__).parent / "masked_by_second_release"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    return Workspace(Path.cwd())


def test_it_follows_from_its_record(cli):
    assert read("report.json")["datasets"][0]["is_masked"]
    assert cli("verify", "fairness.yml", "--report", "report.json").exit_code == 0


@pytest.mark.parametrize("drops_a_row", [False, True])
def test_a_figure_that_was_changed_in_it_is_found(cli, drops_a_row):
    report = read("report.json")
    rows = report["datasets"][0]["tables"][0]["subgroups"]
    largest = max(rows, key=lambda row: row["size"])
    largest["favorable"] += 1
    if drops_a_row:
        rows.remove(min(rows, key=lambda row: row["size"]))
    Path("report.json").write_text(json.dumps(report))
    result = cli("verify", "fairness.yml", "--report", "report.json")
    assert (result.exit_code, f"[{rows.index(largest)}].favorable" in result.output) == (1, True)


def test_a_condition_for_pandas_reads_as_it_was_written_and_keeps_its_series(cli):
    assert "PassThrough" in Path("report.json").read_text()
    assert "PassThrough" not in cli("check", "fairness.yml").output
    cli("history", "fairness.yml", "--json", "history.json")
    (dataset,) = read("history.json")["datasets"]
    assert [len(check["values"]) for check in dataset["checks"]] == [2, 2, 2]
    assert dataset["checks"][2]["title"] == "Impact ratio: sex, where shop == 'x'"
    assert "row_condition" not in [event.get("setting") for event in dataset["events"]]
