"""A record that lacks any one key is either skipped by name or read whole."""

import json
from pathlib import Path

import pytest

from gx_fairness.history.monitor.monitor import Monitor, MonitorSettings
from gx_fairness.history.records.index import INDEX_NAME
from gx_fairness.history.records.recent import Recent
from gx_fairness.history.timeline import timelines
from gx_fairness.history.waivers import Waiver
from gx_fairness.history.waiving import Waiving
from gx_fairness.reports.ai_act.content import build
from gx_fairness.reports.declarations import Declarations
from gx_fairness.reports.message import Subject
from tests.history.support import by_country, day, in_force, record_of, results_of, series_in
from tests.reports.support import disparity

RECORD = max((Path(__file__).parents[1] / "released/first_release/history").glob("*.json"))


def places(value):
    """Each mapping with each of its keys. Of like items in a list, the first stands for all."""
    if isinstance(value, dict):
        for key in list(value):
            yield value, key
            if key != "settings":
                yield from places(value[key])
    elif isinstance(value, list):
        for item in value if value and "verdict" in str(value[0]) else value[:1]:
            yield from places(item)


def damage(record, folder, next_run=lambda: None):
    """The keys without which the record is skipped, and those without which something raises."""
    skipped, raised = set(), set()
    for mapping, key in places(record):
        value = mapping.pop(key)
        (folder / "run.json").write_text(json.dumps(record))
        (folder / INDEX_NAME).unlink(missing_ok=True)
        mapping[key] = value
        found = in_force(folder)
        try:
            next_run()
            if found.damaged:
                assert "run.json" in found.damaged[0]
                skipped.add(key)
                continue
            timelines(found.records)
            build(Recent(found.records), Declarations(), 5)
        except (KeyError, TypeError, IndexError, ValueError) as error:
            raised.add((key, repr(error)))
    return skipped, sorted(raised)


@pytest.mark.slow
def test_no_missing_key_raises_later(tmp_path):
    skipped, raised = damage(json.loads(RECORD.read_text(encoding="utf-8")), tmp_path)
    assert raised == []
    assert {"worst_pair", "lost", "shares", "vanished", "change", "rows_kept"} <= skipped


@pytest.mark.slow
def test_nor_does_one_of_segments_a_waiver_or_the_monitor(tmp_path):
    def judged(period):
        return Monitor(MonitorSettings(), series_in(tmp_path)).judge(results, period, None).results

    rows = by_country(FR={"a": (190, 200), "b": (10, 200)}, DE={"a": (5, 10), "b": (5, 10)})
    check = disparity(name="gap", segment_by=["country"])
    results = results_of(rows, check)
    waiver = Waiver(check="gap", until=day(9).end, reason="A pilot", approved_by="Risk")
    waived, _ = Waiving(check.definition(), judged(day(1))[0], [waiver], day(1).end, None).waived()
    record = record_of([waived], day(1), waivers=[waiver.stored(day(1).end)])

    def next_run():
        now = record.model_copy(update={"results": judged(day(2))})
        assert Subject(now, series_in(tmp_path).latest(), "FAILED").body

    skipped, raised = damage(record.model_dump(mode="json"), tmp_path, next_run)
    assert raised == []
    assert {"start", "active", "alarms", "subgroup_keys", "state", "too_small"} <= skipped


REMEDIATE = {"output": "out/fair.csv"}


@pytest.mark.slow
def test_a_record_that_lacks_any_one_key_stops_no_later_run(cli):
    cli.configure(remediate=REMEDIATE, history="history", report="report.json")
    cli("run", "fairness.yml")
    (path,) = Path("history").glob("*.json")
    record = json.loads(path.read_text())
    del record["digest"], record["logical_time"]  # or any change would be found by the digest
    result, repair = record["results"][0], record["repair"]
    details = result["details"]
    for part in details, details["settings"], details["subgroups"][0], repair, repair["details"]:
        for key in list(part):
            kept = part.pop(key)
            path.write_text(json.dumps(record))
            part[key] = kept
            Path("history", INDEX_NAME).unlink(missing_ok=True)
            assert cli("history", "fairness.yml").exit_code in (0, 2), key
            assert cli("report", "fairness.yml").exit_code in (0, 2), key
    del details["settings"]
    path.write_text(json.dumps(record))
    assert cli("run", "fairness.yml").exit_code == 0
