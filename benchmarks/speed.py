"""All speed figures on pandas, each a ratio of medians from one run: make bench"""

import argparse
import datetime as dt
import logging
import tempfile
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from benchmarks import speed_measuring, speed_repairing
from benchmarks.timing import medians, report
from gx_fairness.cli.app import app
from gx_fairness.history.records import store
from tests.history.support import in_force


def history():
    """Through the command, without the time that its imports take."""
    (record,) = in_force(Path(__file__).parent.parent / "tests/history/version_1").records

    def command(folder, records):
        for day in range(records):
            time = record.time + dt.timedelta(days=day)
            store.save(record.model_copy(update={"id": f"run-{day}", "time": time}), folder)
        return lambda: CliRunner().invoke(app, ["history", str(folder)], catch_exceptions=False)

    with tempfile.TemporaryDirectory() as folder:
        times = medians(command(Path(folder, "ten"), 3650), command(Path(folder, "one"), 365))
    report("`history`: 3,650 records, 365", *times, "≤ 12")


PARTS = {
    each.__name__: each
    for each in (
        speed_measuring.peers,
        speed_measuring.counting,
        speed_measuring.many_expectations,
        speed_measuring.wide_file,
        speed_measuring.growth,
        speed_repairing.scaling,
        history,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--fairdo", action="store_true", help="needs GX_FAIRNESS_DATA; slow")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # AIF360 would list its missing extras inside the table.
    print(f"pandas {pd.__version__}\n\n| Work: first, second | First | Second | Ratio | Target |")
    print("|---|---|---|---|---|")
    for name in arguments.only:
        PARTS[name]()
    if arguments.fairdo:
        speed_repairing.fairdo()
