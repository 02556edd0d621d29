import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import gx_fairness as gxf
from gx_fairness.history import baseline
from gx_fairness.history.timeline import timelines
from tests.cli.conftest import Workspace
from tests.history.support import in_force
from tests.reports.support import disparity, record
from tests.support import FIELDS, ROOT, groups

VERSION_1 = Path(__file__).parent / "version_1"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork")

# Forking after the slow import lets the runs truly overlap.
AT_ONCE = """
import os
import gx_fairness.runs.whole_config, scipy.optimize
from gx_fairness.cli.app import app
children = []
for _ in range(20):
    if not (child := os.fork()):
        os._exit(app(["run", "fairness.yml"], standalone_mode=False) or 0)
    children.append(child)
assert not any(os.waitpid(child, 0)[1] for child in children)
"""
# Dies just before its nth step of writing, with the file in hand cut in half.
KILLED_AT_EACH_STEP = """
import itertools, os, shutil, signal
import gx_fairness.runs.whole_config, scipy.optimize
from gx_fairness.cli.app import app
for step in itertools.count():
    if not (child := os.fork()):
        steps, sync = itertools.count(), os.fsync
        def die(file):
            if next(steps) == step:
                os.ftruncate(file, os.fstat(file).st_size // 2)
                os.kill(os.getpid(), signal.SIGKILL)
            sync(file)
        os.fsync = die
        os._exit(app(["run", "fairness.yml"], standalone_mode=False) or 0)
    status = os.waitpid(child, 0)[1]
    shutil.copytree("out", f"after-{step}-{status}")
    if not status:
        break
"""


def configured(folder):
    Workspace(folder).configure(remediate={"output": "out/fair.csv"}, history="out/history")


def run_script(script, folder):
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True, capture_output=True)


def holds(new, old):
    """An upgrade adds keys, and changes nothing."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_version_1_record_opens_whole():
    (path,) = VERSION_1.glob("*.json")
    history = in_force(VERSION_1)
    assert history.damaged == []
    assert holds(json.loads(history.records[0].model_dump_json()), json.loads(path.read_bytes()))
    assert timelines(history.records)[0]["checks"][1]["failing_since"] is not None
    assert history.records[0].results[1].has_counts


@pytest.mark.slow
@posix_only
def test_twenty_runs_at_once(tmp_path):
    configured(tmp_path)
    run_script(AT_ONCE, tmp_path)
    history = in_force(tmp_path / "out/history")
    assert (len(history.records), history.damaged) == (20, [])
    assert len(pd.read_csv(tmp_path / "out/fair.csv")) == history.records[0].repair["rows_kept"]


@pytest.mark.slow
@posix_only
def test_a_kill_leaves_nothing_half_written(tmp_path):
    configured(tmp_path)
    (tmp_path / "out").mkdir()
    earlier = groups(a=(1, 2), b=(1, 2))
    earlier.to_csv(tmp_path / "out/fair.csv", index=False)
    run_script(KILLED_AT_EACH_STEP, tmp_path)
    whole = {earlier.to_csv(index=False), (tmp_path / "out/fair.csv").read_text()}
    killed = sorted(tmp_path.glob(f"after-*-{signal.SIGKILL:d}"))
    assert len(killed) == 5  # the manifest, the output, the record, the manifest and the index
    for folder in killed:
        assert (folder / "fair.csv").read_text() in whole
        assert in_force(folder / "history").damaged == []
    for folder in killed[1:-1]:
        assert json.loads((folder / "fair.csv.manifest.json").read_text())["status"] == "running"


@pytest.mark.slow
def test_thirty_nights(tmp_path):
    script = ROOT / "examples/thirty_nights.py"
    shown = subprocess.check_output([sys.executable, script, tmp_path], text=True, encoding="utf-8")
    (dataset,) = timelines(in_force(tmp_path).records)
    alarms = [[alarm["time"][:10] for alarm in check["alarms"]] for check in dataset["checks"]]
    assert alarms == [["2026-04-20"], ["2026-04-25"]]
    assert "“sex=female, age_group=young” went from" in dataset["checks"][0]["alarms"][0]["summary"]
    assert "2026-04-25 02:00  Vanished: sex=male, age_group=older." in shown


def test_a_series_and_a_baseline_outlive_new_settings():
    check = gxf.ExpectSubgroupRatesToBeStable(threshold=0.1, baseline=None, **FIELDS)
    frame = groups(a=(5, 10), b=(5, 10))
    old, new = record(frame, [disparity()]), record(frame, [disparity(name="Hiring")])
    for key in "name", "count_column", "max_missing_share", "date_format":
        del old.results[0].details["settings"][key]
    (series,) = timelines([old, new])[0]["checks"]
    assert len(series["values"]) == 2
    assert baseline.subgroups_for(check.definition(), old)
    for change in {"count_column": "n"}, {"date_format": "%d/%m/%Y"}:
        assert baseline.subgroups_for(check.copy(update=change).definition(), old) is None
