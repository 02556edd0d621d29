"""Data that is not for training is not repaired in silence, and a repair's cost is reported."""

import json
from pathlib import Path

import pytest

import gx_fairness as gxf
from tests.cli.conftest import FAIR, UNFAIR
from tests.support import FIELDS, groups, run_checkpoint

FLAGS = "--protected", "g", "--outcome", "y", "--favorable", "1"
REPAIRED = {"remediate": {"output": "out.csv"}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "typed", "code", "hints"),
    [
        ([*FLAGS, "--role", "training"], None, 0, False),
        ([*FLAGS, "--role", "test"], None, 1, False),
        ([], "g\ny\n1\nproduction\n", 1, False),
        (FLAGS, None, 1, True),
    ],
)
def test_init_switches_repair_on_for_training_data_only(cli, flags, typed, code, hints):
    UNFAIR.to_csv("data.csv", index=False)
    assert ("--role training" in cli("init", "data.csv", *flags, typed=typed).stdout) == hints
    assert cli("run", "fairness.yml").exit_code == code
    assert ("remediate:" in Path("fairness.yml").read_text()) == (code == 0)


def test_init_refuses_an_unknown_role(cli):
    UNFAIR.to_csv("data.csv", index=False)
    assert "training" in cli("init", "data.csv", *FLAGS, "--role", "trainig").stderr
    assert not Path("fairness.yml").exists()


def declare(role):
    Path("said.yml").write_text(json.dumps({"dataset_roles": {"loans": role}}))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "use"),
    [
        ("Test set", "test"),
        ("validation", "validation"),
        ("Not used for training; production decisions", "production"),
        ("training, not test", None),
    ],
)
def test_data_that_is_declared_for_another_use_is_not_repaired(cli, role, use):
    declare(role)
    report = {"output": "r.json", "declarations": "said.yml"}
    cli.configure(name="loans", role="training", report=report, **REPAIRED)
    code, found = cli.json("run")
    assert (code, Path("out.csv").exists()) == ((1, False) if use else (0, True))
    assert (f"call this {use} data" in str(found["warnings"])) == bool(use)


def test_declarations_that_cannot_be_read_allow_no_repair(cli):
    Path("said.yml").write_text("dataset_roles: test")
    cli.configure(name="loans", report={"output": "r.json", "declarations": "said.yml"}, **REPAIRED)
    assert cli.json("run")[0] != 0
    assert not Path("out.csv").exists()


def test_a_report_warns_of_a_repair_whose_data_was_declared_later(cli):
    report = {"output": "r.json", "declarations": "said.yml"}
    cli.configure(name="loans", history="history", report=report, **REPAIRED)
    assert cli.json("run")[0] == 0
    declare("test")
    cli("report", "fairness.yml")
    overview = json.loads(Path("r.json").read_text())["overview"]
    assert "call this test data" in overview["open"][0]["text"]
    assert "not declared as training data" in overview["verdict"]


@pytest.mark.parametrize(("role", "status"), [("test", "skipped"), ("training", "repaired")])
def test_the_action_reads_the_declarations_of_its_checkpoint(tmp_path, role, status):
    (tmp_path / "said.yml").write_text(f"dataset_roles: {{validation: {role}}}")
    paths = {"output_path": tmp_path / "r.json", "declarations_path": tmp_path / "said.yml"}
    actions = [gxf.UndersampleAction(name="repair"), gxf.AIActReportAction(name="report", **paths)]
    suite = [gxf.ExpectIntersectionalDisparityToBeBelow(threshold=0.1, **FIELDS)]
    (repair,) = gxf.remediations(run_checkpoint(UNFAIR, suite, actions))
    assert repair.status == status


def test_the_report_tells_side_effects_without_masked_subgroups(cli):
    frame = groups(a=(60, 100), b=(200, 1000), c=(50, 200), tiny=(3, 8))
    cli.configure(
        frame.assign(rich=frame.y * (frame.g == "a")),
        report={"output": "r.json", "mask_below": 10},
        **REPAIRED,
    )
    recorded = cli.json("run")[1]["repair"]["details"]["side_effects"]
    assert "tiny" in str(recorded)
    assert recorded["columns"][0]["column"] == "rich"
    repair = json.loads(Path("r.json").read_text())["datasets"][0]["repair"]
    assert "tiny" not in str(repair)
    assert "lowering the better-off" in repair["findings"][1]
    assert (
        repair["side_effects"]["favorable_lost"] != recorded["outcomes_lost"]["favorable"]["share"]
    )


@pytest.mark.parametrize("target", ["fairness.yml", "data.csv"])
@pytest.mark.parametrize("mistake", [{}, {"unknown_key": 1}])
def test_the_metrics_overwrite_no_input(cli, target, mistake):
    cli.configure(FAIR, **mistake)
    before = Path(target).read_bytes()
    with pytest.raises(gxf.ConfigError, match="overwrit"):
        gxf.run("fairness.yml", metrics=target)
    assert Path(target).read_bytes() == before


def test_init_offers_no_repair_to_data_that_cannot_have_one(cli):
    people = UNFAIR.assign(person=range(len(UNFAIR)))
    people.loc[people.index.repeat(2)].to_csv("data.csv", index=False)
    flags = "--protected", "g", "--outcome", "y", "--favorable", "1", "--person", "person"
    done = cli("init", "data.csv", *flags)
    assert done.exit_code == 0
    assert "--role training" not in done.stdout
