"""The value that a masked report gives for reweighed data, whose counts have not changed."""

import json
from pathlib import Path

import pandas as pd
import pytest

import gx_fairness as gxf
from gx_fairness.views.exhibits import exhibit
from tests.cli.conftest import PSI, UNFAIR
from tests.reports.support import disparity
from tests.support import groups


def after_reweighing(cli, check):
    rows = groups(a=(240, 400), b=(140, 400), c=(150, 300), few=(1, 8), fewer=(6, 7))
    keys = {"remediate": {"output": "fair.csv", "method": "reweigh"}, "expectations": [check]}
    cli.configure(rows, report={"output": "report.json", "mask_below": 10}, **keys)
    assert gxf.run("fairness.yml").repair.status == "repaired"
    (found,) = json.loads(Path("report.json").read_text())["datasets"][0]["repair"]["checks"]
    assert found["after"]["value"] == "masked"
    return found["after"]["value_among_shown"]


def test_a_gap_is_that_of_the_weighted_rates(cli):
    value = after_reweighing(cli, PSI | {"aggregate": "mean", "threshold": 0.05})
    rows = pd.read_csv("fair.csv").query("g in ['a', 'b', 'c']")
    weights = rows.fairness_weight
    rates = (weights * rows.y).groupby(rows.g).sum() / weights.groupby(rows.g).sum()
    assert value == pytest.approx(sum(abs(x - y) for x in rates for y in rates) / 6)


def test_no_value_is_given_that_would_need_the_weights(cli):
    check = {"type": "expect_outcome_association_to_be_below", "threshold": 0.001}
    assert after_reweighing(cli, check) is None


@pytest.mark.parametrize(
    ("weights", "headings"), [(None, ["Favorable", "Rate"]), ("w", ["Weighted rate"])]
)
def test_a_rate_that_the_counts_do_not_give_is_called_weighted_and_has_no_count(weights, headings):
    rows = UNFAIR.assign(w=UNFAIR.y + 1)
    (result,) = gxf.check(rows, [disparity(weight_column=weights)]).results
    assert list(exhibit(result).columns) == ["Rows", *headings, "95% interval", "Compared"]
