"""Page one, the terminal and the messages lead with the findings."""

import pandas as pd
import pytest

import gx_fairness as fair
from gx_fairness.reports.message import Subject
from tests.findings.test_findings import by_sex
from tests.reports.support import TWO_COLUMNS, charts_in, crossed, disparity, record, report
from tests.support import load_real

WOMEN = crossed(by_sex((60, 200), (120, 200)))


def declared(folder, text):
    (folder / "ai_act.yml").write_text(text)
    return {"declarations_path": folder / "ai_act.yml"}


def test_page_one_tells_of_people_and_has_a_grid_with_margins(tmp_path):
    words = "thresholds_chosen_by: the committee\nwords: {labels: {sex: {f: women, m: men}}}"
    found = record(WOMEN, [disparity(**TWO_COLUMNS)])
    written = report(tmp_path, found, **declared(tmp_path, words))
    page = written.text("overview")
    assert "30% of women had the favorable outcome (300 of 1,000), against 60% of men." in page
    assert charts_in(written.section("overview")) == [
        "Rate of the favorable outcome, by race and sex"
    ]
    assert page.count("45%") == 5  # each race, at the margin
    assert "chosen by the committee" in page
    (finding,) = written.content["findings"]
    assert (finding["subgroup"], finding["reference"]) == ({"sex": "f"}, {"sex": "m"})
    assert (finding["people"], finding["checks"]) == (300, [found.results[0].title])


def test_page_one_keeps_to_300_words(tmp_path):
    cells = {(f"a long name of race {n}", s): (20 * n, 200) for n in range(1, 10) for s in "fm"}
    found = record(crossed(cells), [disparity(**TWO_COLUMNS)])
    records = [found.model_copy(update={"dataset": f"data set {n}"}) for n in range(8)]
    written = report(tmp_path, *records)
    assert len(written.content["findings"]) > 3
    assert "had the favorable outcome" in written.text("overview")
    assert len(written.text("overview").split()) <= 300


def test_a_message_opens_with_a_finding_without_counts():
    body = Subject(record(WOMEN, [disparity(**TWO_COLUMNS)]), None, "FAILED").body
    assert body.startswith(
        "About 30% of “sex=f” had the favorable outcome, against 60% of “sex=m”.\n"
    )
    assert "300" not in body


def test_check_on_adult_says_each_thing_once_in_150_words(cli):
    flags = "--protected", "race,sex", "--outcome", "income", "--favorable", ">50K", "--no-weight"
    load_real("adult").frame.to_csv("adult.csv", index=False)
    assert cli("init", "adult.csv", *flags).exit_code == 0
    brief, verbose = (cli("check", "fairness.yml", *more).stdout for more in ([], ["--verbose"]))
    assert brief.splitlines()[1].startswith("11% of “sex=Female” had the favorable outcome (1,179 ")
    assert len(brief.split()) <= 150
    assert brief.count("Intersectional disparity") == 1
    assert "Next: gx-fairness explain fairness.yml" in brief
    assert "would need 20 more favorable outcomes" in verbose


def test_the_report_on_compas_leads_with_propublicas_false_positives(cli):
    flags = "--protected", "race,sex", "--outcome", "two_year_recid", "--favorable", "0"
    scores = "--prediction", "score_text", "--favorable-prediction", "Low"
    load_real("compas").frame.to_csv("compas.csv", index=False)
    cli("init", "compas.csv", *flags, *scores, "--unfavorable-prediction", "Medium,High")
    run = fair.run("fairness.yml")
    first = report(cli.folder, run._record).content["findings"][0]
    assert first["text"] == (
        "Among people with a favorable outcome, 45% of “race=African-American” got the unfavorable "
        "prediction (805 of 1,795), against 23% of “race=Caucasian”. At the lower rate, about 380 "
        "fewer would have."
    )


def test_a_message_tells_a_gap_in_a_rare_outcome_without_its_rounded_rates():
    check = fair.ExpectImpactRatioToSatisfyFourFifthsRule(**TWO_COLUMNS)
    found = record(crossed(by_sex((5, 10_000), (40, 10_000), "a")), [check])
    first = Subject(found, None, "FAILED").body.splitlines()[0]
    assert first == "“sex=f” had the favorable outcome less often than “sex=m”."


@pytest.mark.parametrize("settings", [{}, {"report": "report.html"}])
def test_the_next_step_is_a_command_that_works(cli, settings):
    ratio = {"type": "expect_differential_fairness_to_be_below", "threshold": 0.1}
    three = pd.DataFrame({"g": ["a", "b"] * 300, "y": [*"xyxzxxyzzy"] * 60})
    cli.configure(
        three, favorable_outcome=None, expectations=[ratio], history="records", **settings
    )
    failed = cli("check", "fairness.yml")
    assert failed.exit_code == 1
    assert ("Next: gx-fairness report" in failed.stdout) == bool(settings)
    assert (cli("report", "fairness.yml").exit_code == 0) == bool(settings)
