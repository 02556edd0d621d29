"""What a report on thousands of subgroups costs, against the same report by release 0.2.0.

python -m benchmarks.report_size [--subgroups N]
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import report

CHECKOUT = Path(__file__).parent.parent
RELEASE = "adcc843"
FORMATS = "html", "pdf"
CONFIG = {
    "data": "../people.parquet",
    "protected_columns": ["origin", "region", "sex"],
    "outcome_column": "hired",
    "favorable_outcome": True,
    "expectations": [
        {"type": "expect_intersectional_disparity_to_be_below", "threshold": 0.1},
        {"type": "expect_differential_fairness_to_satisfy_eighty_percent_rule"},
    ],
    "history": "history",
}


def people(subgroups):
    """Return about 60 people of each subgroup, but so few of every fiftieth that it is masked."""
    random = np.random.default_rng(0)
    sizes = random.integers(30, 90, subgroups)
    sizes[::50] = random.integers(2, 5, len(sizes[::50]))
    subgroup = np.repeat(random.permutation(subgroups), sizes)
    is_female = subgroup % 2 == 0
    return pd.DataFrame(
        {
            "origin": [f"origin {number}" for number in subgroup // 100],
            "region": [f"region {number}" for number in subgroup // 2 % 50],
            "sex": np.where(is_female, "female", "male"),
            "hired": random.random(len(subgroup)) < np.where(is_female, 0.4, 0.5),
        }
    )


def cpu_seconds(source, folder, command, output, exit_code):
    """Run a command of the package in `source`, and return its CPU time."""
    config = CONFIG | {"report": {"output": output}}
    (folder / "fairness.yml").write_text(json.dumps(config))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [sys.executable, "-m", "gx_fairness.cli", command, "fairness.yml"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(source)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == exit_code, done.stdout + done.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report_seconds(source, folder):
    """Record a failing run with the package in `source`, and time its report in each format."""
    folder.mkdir()
    cpu_seconds(source, folder, "run", "report.json", exit_code=1)
    return [cpu_seconds(source, folder, "report", f"report.{name}", 0) for name in FORMATS]


def main(folder, subgroups):
    people(subgroups).to_parquet(folder / "people.parquet")
    # The export takes its version number from the package that is installed, which does no harm.
    archive = subprocess.check_output(["git", "archive", RELEASE, "gx_fairness"], cwd=CHECKOUT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    ours = report_seconds(CHECKOUT, folder / "ours")
    released = report_seconds(folder, folder / "released")
    print("| CPU | This version | 0.2.0 | Ratio | Target |\n|---|---|---|---|---|")
    for name, *seconds in zip(FORMATS, ours, released, strict=True):
        report(f"A report on {subgroups:,} subgroups, as {name.upper()}", *seconds, "≤ 0.2")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subgroups", type=int, default=5000)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().subgroups)
