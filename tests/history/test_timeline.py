"""Periods, segments and changes of policy, in the timeline and in the report."""

import great_expectations.expectations as gxe
import pytest

from gx_fairness.history.monitor.monitor import Monitor, MonitorSettings
from gx_fairness.history.timeline import timelines
from gx_fairness.reports.ai_act.trend import MOST_RUNS
from gx_fairness.reports.output import write
from tests.history.support import by_country, day, in_force, recorded, results_of, series_in
from tests.reports.support import disparity, report
from tests.support import groups

FAIR, BAD = {"a": (50, 100), "b": (50, 100)}, {"a": (70, 100), "b": (40, 100)}
GAP = disparity(name="gap")
WAIVER = {"check": "gap", "until": "2027-01-03", "reason": "A <b>pilot</b>", "approved_by": "Risk"}


def timeline(folder):
    (dataset,) = timelines(in_force(folder).records)
    return dataset


def events(folder):
    """The timeline's, which must be the report's too."""
    told = [(each["period"]["start"][-2:], each["text"]) for each in timeline(folder)["events"]]
    written = report(folder / "out", folders=[folder])
    assert [each["text"] for each in written.dataset["events"]] == [text for _, text in told]
    return told


def nights(folder, *suites, **fields):
    for number, suite in enumerate(suites, 1):
        recorded(folder, results_of(groups(**BAD), *suite), day(number), **fields)


@pytest.mark.slow
def test_each_segment_is_followed_in_the_order_of_periods(tmp_path):
    rows = {3: by_country(fr=BAD, DE=FAIR), 1: by_country(FR=FAIR, DE=BAD, IT=FAIR)}
    for number, frame in (rows | {2: by_country(FR=BAD, DE=BAD)}).items():
        recorded(tmp_path, results_of(frame, disparity(segment_by=["country"])), day(number))
    found = timeline(tmp_path)
    segments = {each["labels"]["country"]: each for each in found["checks"][0]["segments"]}
    values = [each["observed_value"] for each in segments["FR"]["values"]]
    assert values == pytest.approx([0, 0.3, 0.3])
    assert segments["FR"]["failing_since"]["period"] == day(2).to_dict()
    assert segments["DE"]["failing_since"] is None
    assert [each["vanished"] for each in found["subgroup_changes"]] == [["country=IT"]]
    written = report(tmp_path / "out", folders=[tmp_path])
    assert written.dataset["period"] == day(3).to_dict()
    assert ">Period</th><td>2027-01-03</td>" in written.html
    assert "by segment" in written.html


def test_changes_of_checks_are_events(tmp_path):
    rows = gxe.ExpectTableRowCountToBeBetween
    loose = disparity(0.4, name="gap")
    nights(
        tmp_path,
        [GAP],
        [loose, rows(min_value=100)],
        [disparity(0.4, name="gap", min_subgroup_size=50, severity="info"), rows(min_value=1)],
        [rows(min_value=1)],
    )
    assert events(tmp_path) == [
        ("02", "gap: threshold changed from 0.1 to 0.4."),
        ("02", "Check added: Table row count to be between."),
        ("03", "gap: min_subgroup_size changed from 1 to 50."),
        ("03", "gap: severity changed from critical to info."),
        ("03", "Table row count to be between: min_value changed from 100 to 1."),
        ("04", "Check removed: gap."),
    ]


def test_errors_and_empty_periods_neither_make_nor_hide_a_change(tmp_path):
    recorded(tmp_path, [GAP.definition().error("Gone.")], day(1))
    recorded(tmp_path, results_of(groups(**BAD), GAP), day(2))
    recorded(tmp_path, [GAP.definition().error("Gone.")], day(3))
    recorded(tmp_path, [], day(4), skipped=True)
    recorded(tmp_path, results_of(groups(**BAD), disparity(0.4, name="gap")), day(5))
    assert events(tmp_path) == [("05", "gap: threshold changed from 0.1 to 0.4.")]


def test_waivers_begin_and_end_as_events(tmp_path):
    results, later = results_of(groups(**BAD), GAP), WAIVER | {"until": "2027-02-01"}
    on, off = {"active": True}, {"active": False}
    lists = [], [WAIVER | on], [WAIVER | on], [WAIVER | off], [later | on], []
    for number, waivers in enumerate(lists, 1):
        recorded(tmp_path, results, day(number), waivers=waivers)
    assert [(when, text.split(".")[0]) for when, text in events(tmp_path)] == [
        ("02", "Waiver begun for gap"),
        ("04", "Waiver expired for gap"),
        ("05", "Waiver begun for gap"),
        ("06", "Waiver withdrawn for gap"),
    ]


def test_the_monitor_s_restarts_and_its_removal_are_events(tmp_path):
    results = results_of(groups(**FAIR), GAP)
    for number in 1, 2:
        monitor = Monitor(MonitorSettings(runs=1), series_in(tmp_path))
        recorded(tmp_path, monitor.judge(results, day(number), None).results, day(number))
    recorded(tmp_path, results, day(3))
    assert events(tmp_path) == [
        ("02", "gap: The monitor's count starts again, as it reached 1 runs."),
        ("03", "gap: monitor changed from 0.05 in 1 runs to unset."),
    ]


@pytest.mark.slow
def test_a_waived_check_is_reported_as_failed_and_waived(tmp_path):
    failed, other = results_of(groups(**BAD), GAP, disparity(0.2))
    waived = failed.model_copy(update={"waived": WAIVER})
    written = report(tmp_path, recorded(tmp_path / "history", [waived], day(1)))
    overview = written.content["overview"]
    assert overview["verdict"] == "The data failed the gate, and the failure is waived."
    assert "Approved by Risk until 2027-01-03. Reason: A &lt;b&gt;pilot" in written.html
    assert '>Fail</span> <span class="badge waived">' in written.html
    partly = report(tmp_path, recorded(tmp_path / "history", [waived, other], day(1)))
    assert partly.content["overview"]["state"] == "failed"


def test_an_empty_period_hides_no_failure_and_is_no_pass(tmp_path):
    recorded(tmp_path, [], day(2), skipped=True)
    overview = report(tmp_path / "out", folders=[tmp_path]).content["overview"]
    assert overview["verdict"] == "The data had no rows to judge."
    nights(tmp_path, [GAP])
    overview = report(tmp_path / "out", folders=[tmp_path]).content["overview"]
    assert overview["state"] == "failed"
    assert "The last 1 period(s) on record had no rows" in str(overview["open"])


@pytest.mark.slow
def test_a_report_keeps_a_data_set_whose_failure_is_old(tmp_path):
    recorded(tmp_path, results_of(groups(**BAD), GAP), day(0), dataset="cards")
    fair = results_of(groups(**FAIR), GAP)
    for number in range(MOST_RUNS + 5):
        recorded(tmp_path, fair, day(number))
    content = report(tmp_path / "out", folders=[tmp_path]).content
    assert content["overview"]["verdict"] == "“cards” failed the gate. “loans” passed the gate."
    assert [(e["run_count"], len(e["runs"])) for e in content["datasets"]] == [(1, 1), (65, 60)]


def test_damage_that_keeps_the_size_is_named(tmp_path):
    nights(tmp_path, [GAP], [GAP])
    path = tmp_path / f"{series_in(tmp_path).latest().id}.json"
    path.write_text(path.read_text().replace('"worst_pair"', '"worst_pear"'))
    (sentence,) = write([], [tmp_path / "out/report.json"], folders=[tmp_path]).damaged
    assert path.name in sentence
