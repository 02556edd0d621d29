"""`check`, `run` and `demo`."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import gx_fairness as gxf
from gx_fairness.storage.files import fingerprint
from tests.cli.conftest import FAIR, PSI, UNFAIR
from tests.history.support import in_force
from tests.support import FIELDS, ROOT, groups

EIGHTY = {"type": "expect_differential_fairness_to_satisfy_eighty_percent_rule"}
NOT_NULL = {"type": "expect_column_values_to_not_be_null", "column": "y"}
REMEDIATE = {"output": "out/fair.csv"}


def manifest():
    return json.loads(Path("out/fair.csv.manifest.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize(("expectation", "optimum"), [(PSI, 29026), (EIGHTY, 27487)])
def test_adult_fails_is_repaired_and_passes(cli, adult, expectation, optimum):
    cli.configure(
        None, data=str(adult.path), expectations=[expectation], remediate=REMEDIATE, **adult.fields
    )
    assert cli("check", "fairness.yml").exit_code == 1
    assert not Path("out").exists()
    code, found = cli.json("run")
    assert (code, found["success"], found["input_status"]) == (0, True, "failed")
    repaired = pd.read_csv("out/fair.csv")
    assert (len(repaired), repaired.groupby(["race", "sex"]).ngroups) == (optimum, 10)
    assert cli("check", "fairness.yml", "--data", "out/fair.csv").exit_code == 0


@pytest.mark.slow
def test_compas_is_refused(cli, compas):
    cli.configure(None, data=str(compas.path), remediate=REMEDIATE, **compas.fields)
    result = cli("run", "fairness.yml")
    assert result.exit_code == 1
    assert "one outcome only: “race=Asian, sex=Female, age_cat=25 - 45”" in result.output


@pytest.mark.slow
def test_json_is_in_the_configs_order_and_alone_on_standard_output(cli):
    missing = {"type": "expect_column_values_to_not_be_null", "column": "z", "severity": "info"}
    cli.configure(expectations=[PSI, NOT_NULL, EIGHTY, missing, PSI])
    command = [sys.executable, "-m", "gx_fairness.cli", "check", "fairness.yml", "--json", "-"]
    done = subprocess.run(
        command, capture_output=True, text=True, env={"PYTHONIOENCODING": "ascii"}
    )
    results = json.loads(done.stdout)["results"]
    assert done.returncode == 1
    assert [each["verdict"] for each in results] == ["fail", "pass", "fail", "error", "fail"]
    assert results[0]["observed_value"] == 0.25
    assert "Traceback" not in done.stderr


def test_the_table_shows_value_limit_and_who_is_worst_off(cli):
    cli.configure()
    row = next(line for line in cli("check", "fairness.yml").stdout.splitlines() if "≤" in line)
    assert row.split() == [
        "Intersectional",
        "disparity",
        "fail",
        "0.25",
        "≤",
        "0.1",
        "g=b",
        "(35.0%)",
    ]


def test_severities(cli):
    cli.configure(expectations=[PSI | {"severity": "warning"}])
    assert cli("check", "fairness.yml").exit_code == 0
    assert cli("check", "fairness.yml", "--fail-on", "warning").exit_code == 1


def test_inconclusive_shows_as_such(cli):
    cli.configure(groups(a=(50, 100), b=(0, 2)), confidence=0.95, on_inconclusive="pass")
    result = cli("check", "fairness.yml", "--junit", "junit.xml")
    assert (result.exit_code, "PASSED (1 inconclusive)" in result.stdout) == (0, True)
    assert "Too few rows to tell bias from chance: “g=b”" in result.stdout
    skipped = ElementTree.parse("junit.xml").find(".//skipped")
    assert skipped.get("message").startswith("inconclusive")


def test_the_output_and_its_manifest_over_three_runs(cli):
    cli.configure(FAIR, remediate=REMEDIATE)
    assert cli("run", "fairness.yml").exit_code == 0
    assert Path("out/fair.csv").read_bytes() == Path("data.csv").read_bytes()
    assert (manifest()["status"], manifest()["output_is_current"]) == ("not_needed", True)
    earlier = fingerprint(Path("out/fair.csv"))
    for frame, code, status in (
        (groups(a=(9, 9), b=(0, 9)), 1, "infeasible"),
        (FAIR.head(0), 2, "error"),
    ):
        cli.configure(frame, remediate=REMEDIATE)
        assert cli("run", "fairness.yml").exit_code == code
        assert (manifest()["status"], manifest()["output_is_current"]) == (status, False)
        assert manifest()["fingerprint"] == fingerprint(Path("out/fair.csv")) == earlier


@pytest.mark.parametrize("frame", [FAIR, UNFAIR])
def test_reweighing_always_adds_the_column(cli, frame):
    cli.configure(frame, remediate=REMEDIATE | {"method": "reweigh", "weight_column": "w"})
    assert cli("run", "fairness.yml").exit_code == 0
    written = pd.read_csv("out/fair.csv")
    assert gxf.measure(written, **FIELDS, weight_column="w").intersectional_disparity <= 0.1
    assert len(written) == 200


def test_removed_keys_go_to_their_own_file_and_not_into_the_record(cli):
    frame = UNFAIR.assign(id=[f"0{i}7777" for i in range(200)])
    remediate = REMEDIATE | {"key_columns": ["id"], "removed_keys": "out/gone.csv"}
    cli.configure(frame, remediate=remediate, history="out/history")
    cli("run", "fairness.yml")
    kept, gone = (set(pd.read_csv(f"out/{name}.csv", dtype=str).id) for name in ("fair", "gone"))
    assert gone == set(frame.id) - kept != set()
    record = in_force(Path("out/history")).records[0].model_dump_json()
    assert not any(f'"{key}"' in record for key in frame.id)


@pytest.mark.parametrize(
    ("frame", "keys", "phrase"),
    [
        (UNFAIR, {"outcome_column": "approved"}, "no column 'approved'"),
        (UNFAIR, {"histroy": "h"}, "no key 'histroy'. Did you mean 'history'?"),
        (UNFAIR, {"expectations": [PSI | {"threshold": 10}]}, "from 0 to 1, not 10"),
        (UNFAIR, {"expectations": []}, "no expectations"),
        (UNFAIR, {"favorable_outcome": "yes"}, "'yes' never occurs"),
        (UNFAIR, {"bins": {"gg": [1]}}, "no expectation groups by 'gg'"),
        (UNFAIR.head(0), {}, "no rows"),
        (UNFAIR.assign(g=range(200)), {}, "like an ID"),
        (UNFAIR, {"remediate": {"output": "out/../data.csv"}}, "would overwrite the input"),
        (UNFAIR, {"remediate": {"output": "fair.docx"}}, "Cannot tell the format"),
        (UNFAIR, {"remediate": {"output": "data.csv/fair.csv"}}, "would overwrite the input"),
        (UNFAIR, {"data": "gone.csv"}, "no file gone.csv"),
        (UNFAIR, {"data": None}, "names no `data`"),
    ],
)
def test_what_cannot_be_judged_gets_one_message(cli, frame, keys, phrase):
    cli.configure(frame, **keys)
    before = Path("data.csv").read_bytes()
    result = cli("run", "fairness.yml")
    assert (result.exit_code, result.output.count(phrase)) == (2, 1), result.output
    assert Path("data.csv").read_bytes() == before


def test_all_mistakes_are_reported_together(cli):
    cli.configure(
        remediate={"output": "o.csv", "preserve": "outcome", "sed": 1},
        expectations=[
            {"type": "expect_intersectional_disparity_to_be_bellow"},
            PSI | {"agregate": "max"},
            {"type": "expect_column_values_to_not_be_null", "colum": "y"},
        ],
    )
    output = cli("check", "fairness.yml").stderr
    for nearest in "outcomes", "seed", PSI["type"], "aggregate", "column":
        assert f"Did you mean {nearest!r}?" in output


def test_an_error_replaces_stale_json_and_junit(cli):
    cli.configure(FAIR)
    flags = "--json", "result.json", "--junit", "junit.xml"
    assert cli("check", "fairness.yml", *flags).exit_code == 0
    Path("fairness.yml").write_text("data: [unclosed")
    assert cli("check", "fairness.yml", *flags).exit_code == 2
    assert json.loads(Path("result.json").read_text())["success"] is False
    assert ElementTree.parse("junit.xml").find("testsuite").get("errors") == "1"
    assert cli("check", "fairness.yml", "--json", "data.csv").exit_code == 2
    assert len(pd.read_csv("data.csv")) == 200


def test_a_stored_suite_takes_its_parameters_from_the_config(cli):
    cli.configure(expectations=None, suite=str(ROOT / "expectations/training_data.json"))
    code, found = cli.json()
    assert (code, [each["verdict"] for each in found["results"]]) == (1, ["fail", "fail"])


def test_a_suite_that_does_not_load_whole_is_refused(cli):
    entries = [{"type": NOT_NULL["type"], "kwargs": {"column": "y"}}, {"type": "expect_magic"}]
    Path("suite.json").write_text(json.dumps({"name": "suite", "expectations": entries}))
    cli.configure(expectations=None, suite="suite.json")
    result = cli("check", "fairness.yml")
    assert (result.exit_code, "no expectation 'expect_magic'" in result.stderr) == (2, True)


def test_defaults_reach_only_the_expectations_that_can_honour_them(cli):
    gamma = {"type": "expect_subgroup_fairness_to_be_below", "threshold": 0.1}
    condition = {"type": "comparison", "column": {"name": "age"}, "operator": "<", "parameter": 50}
    by_age = PSI | {"protected_columns": ["age"], "confidence": None}
    cli.configure(
        UNFAIR.assign(age=list(range(100)) * 2),
        bins={"age": [50]},
        confidence=0.9,
        on_inconclusive="pass",
        expectations=[gamma, by_age, PSI | {"row_condition": condition}],
    )
    results = cli.json()[1]["results"]
    assert [each["observed_value"] for each in results] == pytest.approx([0.0625, 0.75, 0.3])
    assert [each["details"]["interval"] is None for each in results] == [True, True, False]


def test_labels_stay_text_on_the_terminal_and_in_xml(cli):
    label = "[bold]<b>&\x1b[2J"
    cli.configure(UNFAIR.replace({"g": {"b": label}}))
    output = cli("check", "fairness.yml", "--junit", "junit.xml").output
    shown = r"g=[bold]<b>&\x1b[2J"
    assert (shown in output, "\x1b" in output) == (True, False)
    assert "g=[bold]<b>&\ufffd[2J" in ElementTree.parse("junit.xml").find(".//failure").get(
        "message"
    )


@pytest.mark.slow
def test_the_demo_is_fair_by_column_and_unfair_together(cli):
    result = cli("demo")
    assert (result.exit_code, "synthetic" in result.stdout) == (0, True)
    (record,) = in_force(Path("gx-fairness-demo/out/history")).records
    assert [each.verdict for each in record.results[:2]] == ["pass", "fail"]
    assert "Report: gx-fairness-demo/out/report.html" in result.stdout
    assert cli("report", "gx-fairness-demo/fairness.yml").exit_code == 0
    assert cli("report", "gx-fairness-demo/fairness.yml", "--strict").exit_code == 1


@pytest.mark.slow
def test_models_are_evaluated_into_the_record(cli):
    frame = pd.concat([UNFAIR] * 4).assign(x=lambda rows: rows.y + (rows.index % 7) / 4)
    remediate = REMEDIATE | {"pick": "boundary"}
    cli.configure(frame, remediate=remediate, evaluate={"trials": 2}, history="history")
    result = cli("run", "fairness.yml")
    (model,) = in_force(Path("history")).records[0].evaluation["models"]
    assert (result.exit_code, "AUROC" in result.stdout) == (0, True)
    assert model["repaired"]["share_kept"]["mean"] < 1


@pytest.mark.slow
def test_the_schema_accepts_configs_and_rejects_typos(cli):
    schema = json.loads(cli("schema").stdout)
    cli("demo")
    config = YAML(typ="safe").load(Path("gx-fairness-demo/fairness.yml"))
    validator = jsonschema.validators.validator_for(schema)
    validator.check_schema(schema)
    validator(schema).validate(config)
    for mistake in {"histroy": "h"}, {"expectations": [PSI | {"treshold": 1}]}, {"criterion": "x"}:
        with pytest.raises(jsonschema.ValidationError):
            validator(schema).validate(config | mistake)


def test_a_run_names_the_blank_declarations_when_it_writes_them(cli):
    cli.configure(report={"output": "report.json", "declarations": "said.yml"})
    assert "Declarations: said.yml" in cli("run", "fairness.yml").output
    assert "Declarations:" not in cli("run", "fairness.yml").output


def test_a_subgroup_that_lacks_a_class_is_not_said_to_have_only_one(cli):
    outcomes = ["lo", "mid", "hi", "top"] * 30 + ["lo", "mid", "hi"] * 40
    frame = groups(a=(0, 120), b=(0, 120)).assign(y=outcomes)
    check = {"type": "expect_differential_fairness_to_be_below", "threshold": 0.2}
    repair = {"output": "fair.csv"}
    cli.configure(frame, favorable_outcome=None, expectations=[check], remediate=repair)
    said = " ".join(cli("run", "fairness.yml").output.split())
    assert "a subgroup that lacks one of the outcomes: “g=b”." in said


@pytest.mark.parametrize(
    "place",
    ["engines.source.Source._counted", "checks.base.Check.assess", "runs.runner.Runner.run"],
)
def test_running_out_of_memory_is_told_in_plain_words(cli, monkeypatch, place):
    def exhaust(*arguments, **options):
        np.empty(2**60, np.uint8)

    cli.configure()
    monkeypatch.setattr(f"gx_fairness.{place}", exhaust)
    done = cli("check", "fairness.yml")
    assert done.exit_code == 2
    assert "The machine ran out of memory." in done.output
    assert "MemoryError" not in done.output


def test_an_imported_module_that_ends_the_program_does_not_pass_the_gate(cli):
    Path("a_script_that_exits.py").write_text("raise SystemExit(0)")
    cli.configure(imports=["a_script_that_exits"])
    done = cli("check", "fairness.yml")
    assert done.exit_code == 2
    assert "'a_script_that_exits' ends the program" in done.output
