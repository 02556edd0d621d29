"""Whether a reader with a solver of their own can work out what a report masks."""

import importlib.util
import json
from dataclasses import replace

import pandas as pd
import pytest

from gx_fairness.history.records.recent import Recent
from gx_fairness.privacy import disclosure
from gx_fairness.privacy.audit import programs, witnesses
from gx_fairness.privacy.audit.suppression import Audit, audit
from gx_fairness.reports.ai_act import content as ai_act
from gx_fairness.reports.declarations import Declarations
from gx_fairness.reports.ll144 import content as ll144
from tests.reports.random_reports import Plan, case_of, cases, worksheet_case
from tests.reports.reader import BELOW, ReportReader, WorksheetReader
from tests.reports.support import crossed
from tests.support import unavailable


@pytest.fixture(autouse=True)
def solver():
    if not importlib.util.find_spec("z3"):
        unavailable("the dev extra is not installed")


def switch_off_the_audit(monkeypatch):
    """The small subgroups stay masked, and nothing else is."""
    monkeypatch.setattr(disclosure, "audit", lambda tables, small, *rest: Audit(small, True))


def read(found, template=ai_act, reader=ReportReader):
    """The number of small subgroups in some cases, and those that the reader works out."""
    small, recovered = 0, []
    for case in found:
        content = template.build(Recent([case.record]), Declarations(), BELOW).content
        (dataset,) = content["datasets"]
        findings = [content["findings"]] if "findings" in content else []
        secrets, own = reader(case, dataset, *findings).recovered()
        small, recovered = small + len(secrets), recovered + own
    return small, recovered


def labels(recovered):
    return [dict(each) for _, each, _ in recovered]


def test_a_stratified_table_and_one_of_each_column_do_not_give_one_person_away(monkeypatch):
    cells = {("a", "f"): (0, 1), ("a", "m"): (10, 20), ("b", "f"): (12, 30), ("b", "m"): (25, 40)}
    plans = [Plan("intersectional", ("race",), ("sex",)), Plan("independent", ("race", "sex"))]
    case = case_of(crossed(cells), plans)
    assert read([case]) == (1, [])

    switch_off_the_audit(monkeypatch)
    assert labels(read([case])[1]) == [{"race": "a", "sex": "f"}]


def test_a_column_s_own_table_does_not_give_a_small_subgroup_back(monkeypatch):
    cells = {(race, sex): (10, 30) for race in "abc" for sex in "fm"} | {("a", "f"): (1, 3)}
    case = case_of(crossed(cells), [Plan("intersectional", ("race", "sex"))])
    assert read([case]) == (1, [])

    def with_all_margins(*given):
        withheld = audit(*given).withheld
        return Audit(frozenset(key for key in withheld if key[0] != "margin"), True)

    monkeypatch.setattr(disclosure, "audit", with_all_margins)
    assert labels(read([case])[1]) == [{"race": "a", "sex": "f"}]


@pytest.mark.parametrize(
    ("module", "limit"), [(programs, "MOST_SECONDS"), (witnesses, "MOST_PROGRAMS")]
)
def test_past_a_limit_of_the_audit_the_tables_are_masked_whole(monkeypatch, module, limit):
    cells = {("a", "f"): (0, 1), ("a", "m"): (10, 20), ("b", "f"): (12, 30), ("b", "m"): (25, 40)}
    case = case_of(crossed(cells), [Plan("intersectional", ("race", "sex"))])

    def shown():
        audit.cache_clear()
        (dataset,) = ai_act.build(Recent([case.record]), Declarations(), BELOW).content["datasets"]
        audit.cache_clear()
        return json.dumps(dataset)

    assert "masked whole" not in shown()
    monkeypatch.setattr(module, limit, 0)
    assert "masked whole" in shown()
    assert read([case]) == (1, [])
    audit.cache_clear()


def test_no_value_of_a_condition_s_column_is_assumed_that_the_data_may_lack():
    """All men, less those of the later shift and of race b, are the 2 others of the first."""
    first = {("a", "f"): (10, 27), ("a", "m"): (2, 2), ("b", "f"): (9, 38), ("b", "m"): (21, 28)}
    later = {("a", "f"): (17, 41), ("a", "m"): (6, 8), ("b", "f"): (13, 40), ("b", "m"): (48, 63)}
    frame = pd.concat(crossed(each).assign(shift=n) for n, each in enumerate([first, later]))
    plans = [
        Plan("intersectional", ("race", "sex"), condition="(sex == f OR shift < 1)", least=5),
        Plan("intersectional", ("race", "sex"), condition="shift >= 1"),
        Plan("shares", ("sex",)),
    ]
    assert read([case_of(frame, plans)]) == (1, [])


def test_a_subgroup_that_is_small_in_a_table_of_sizes_keeps_its_outcomes():
    """That all 5 of race c are favored would hold for its 2 women too."""
    cells = {(race, sex): (10, 30) for race in "ab" for sex in "fm"}
    frame = crossed(cells | {("c", "f"): (2, 2), ("c", "m"): (3, 3)})
    plans = [Plan("shares", ("sex",), by=("race",)), Plan("intersectional", ("race",))]
    assert read([case_of(frame, plans)]) == (2, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    "start", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (25, 50, 75))]
)
def test_1000_random_reports_give_no_small_subgroup_back(start):
    found = [case for seed in range(start, start + 25) for case in cases(seed)]
    small, recovered = read(found)
    assert (len(found), recovered) == (250, [])
    assert small > len(found)


@pytest.mark.slow
def test_random_worksheets_give_no_small_category_back():
    small, recovered = read(map(worksheet_case, range(60)), ll144, WorksheetReader)
    assert recovered == []
    assert small > 60


@pytest.mark.slow
def test_without_the_audit_the_reader_works_many_out(monkeypatch):
    switch_off_the_audit(monkeypatch)
    for small, recovered in (
        read(case for seed in range(1, 5) for case in cases(seed)),
        read(map(worksheet_case, range(12)), ll144, WorksheetReader),
    ):
        assert len(recovered) > small / 4


@pytest.mark.slow
def test_applicants_without_an_outcome_give_no_small_category_back():
    def with_undecided(seed):
        case = worksheet_case(seed)
        undecided = case.frame.sample(4, random_state=seed).assign(y=float("nan"))
        both = pd.concat([case.frame, undecided], ignore_index=True)
        return replace(case, record=case_of(both, case.plans).record)

    small, recovered = read(map(with_undecided, range(30)), ll144, WorksheetReader)
    assert recovered == []
    assert small > 30
