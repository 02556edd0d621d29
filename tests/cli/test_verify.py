"""`verify`, on records and reports that have been tampered with."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gx_fairness as gxf
from gx_fairness.history.records import store
from gx_fairness.history.records.index import INDEX_NAME
from tests.cli.conftest import FAIR, UNFAIR
from tests.history.test_damage import places

RELEASED = Path(__file__).parents[1] / "released"
REPORTS = {"output": ["report.json", "report.html"], "declarations": "declarations.yml"}


@pytest.fixture
def records(cli):
    """Three records of the first release, and five that follow them. Then a report is issued."""
    shutil.copytree(RELEASED / "first_release/history", "history")
    Path("declarations.yml").write_text("provider: A bank\nwords: {columns: {g: group}}\n")
    rows = pd.concat([UNFAIR, FAIR][n % 2].assign(day=f"2026-03-0{n}") for n in range(1, 8))
    window = {"column": "day", "period": "day"}
    cli.configure(rows, name="loans", history="history", window=window, report=REPORTS)
    gxf.backfill("fairness.yml", "2026-03-01", "2026-03-06")
    cli("report", "fairness.yml")
    return sorted(Path("history").glob("*.json"))


def change(path, others, random, reseals=False):
    content = json.loads(path.read_text())
    leaves = [(own, key) for own, key in places(content) if isinstance(own[key], int | float | str)]
    leaves = [(own, key) for own, key in leaves if key != "digest"]
    own, key = leaves[random.integers(len(leaves))]
    own[key] += "x" if isinstance(own[key], str) else 1
    if reseals and "digest" in content:
        content["digest"] = store._digest_of(content)
    path.write_text(json.dumps(content))


def swap(path, others, random):
    other = others[random.integers(len(others))]
    texts = path.read_bytes(), other.read_bytes()
    other.write_bytes(texts[0]), path.write_bytes(texts[1])


HARMS = {
    "change": change,
    "change with a new digest": lambda *given: change(*given, reseals=True),
    "removal": lambda path, *_: path.unlink(),
    "swap": swap,
    "copy of another": lambda path, others, _: shutil.copy(others[0], path),
}


@pytest.mark.slow
@pytest.mark.parametrize("harm", HARMS)
def test_every_harm_to_every_record_is_named(cli, records, harm):
    random, whole = np.random.default_rng(0), {path: path.read_bytes() for path in records}
    (last,) = (each["record"] for each in json.loads(Path("report.json").read_text())["anchors"])
    for path in records * 2:
        HARMS[harm](path, [each for each in records if each != path], random)
        Path("history", INDEX_NAME).unlink(missing_ok=True)
        flags = ["--report", "report.json"] if path.stem == last else []
        result = cli("verify", "fairness.yml", *flags)
        assert (result.exit_code, path.stem in result.stdout) == (1, True)
        for each, content in whole.items():
            each.write_bytes(content)
    assert cli("verify", "fairness.yml").exit_code == 0


@pytest.mark.slow
def test_earlier_records_are_not_rewritten_and_layout_is_no_change(cli, records):
    for path in (RELEASED / "first_release/history").glob("*.json"):
        assert Path("history", path.name).read_bytes() == path.read_bytes()
    for path in records:
        path.write_text(json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True))
    assert "VERIFIED: 8 record(s)" in cli("verify", "history").stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", REPORTS["output"])
def test_a_report_still_follows_after_later_runs_unless_it_was_edited(cli, records, name):
    issued = Path(shutil.copy(name, f"issued-{name}"))
    assert gxf.run("fairness.yml", as_of="2026-03-08")
    assert cli("verify", "fairness.yml", "--report", issued).exit_code == 0
    text = issued.read_text()
    for old, new in ("failed the gate", "passed the gate"), ("25.0", "5.0"):
        assert old in text
        issued.write_text(text.replace(old, new, 1))
        result = cli("verify", "fairness.yml", "--report", issued)
        assert (result.exit_code, "does not follow" in result.stdout) == (1, True)


def test_a_printed_digest_stands_in_for_a_pdf(cli, records):
    (anchor,) = json.loads(Path("report.json").read_text())["anchors"]
    assert anchor["digest"] in Path("report.html").read_text().partition("<body>")[2]
    assert "--digest" in cli("verify", "history", "--report", "report.pdf").stderr
    digests = anchor["digest"], "sha256:00"
    assert [cli("verify", "history", "--digest", each).exit_code for each in digests] == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "report"),
    [
        ("first_release/history", "first_release/report.json"),
        ("second_release/history/checks", "second_release/report.json"),
    ],
)
def test_a_report_of_an_earlier_release_is_compared_by_its_figures(cli, folder, report):
    shutil.copytree(RELEASED / folder, "history")
    result = cli("verify", "history", "--report", RELEASED / report)
    assert (result.exit_code, "but not its wording" in result.stdout) == (0, True)
    content = json.loads((RELEASED / report).read_text())
    content["datasets"][0]["rows"] += 1
    Path("edited.json").write_text(json.dumps(content))
    assert "datasets[0].rows" in cli("verify", "history", "--report", "edited.json").stdout
