"""Whole processes of the command, against one that only imports GX. Needs Linux.

python -m benchmarks.starting
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.streaming import BLOCK_ROWS, command, written
from benchmarks.timing import medians, people, report

RECORDS = 5


def process(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        path, peaks = written(Path(scratch), people(BLOCK_ROWS), 10, "parquet"), []

        def check():
            result, peak = command("check", path, history="records")
            assert not result["results"][0]["success"]
            peaks.append(peak)

        def cli(*arguments):
            return process("-m", "gx_fairness.cli", *arguments)

        config = path.with_name("fairness.yml")
        works = {
            "`--help`": (cli("--help"), "≤ 0.15"),
            "`check` on 10M rows of Parquet": (check, "≤ 0.55"),
            f"`history` of up to {RECORDS} records": (cli("history", config), "≤ 0.55"),
            "`verify` of the same": (cli("verify", config), "≤ 0.55"),
        }
        functions = (function for function, _ in works.values())
        gx, *times = medians(
            process("-c", "import great_expectations"), *functions, repeats=RECORDS
        )
    print("| Work | Ours | GX's import | Ratio | Target |\n|---|---|---|---|---|")
    for (work, (_, target)), time in zip(works.items(), times, strict=True):
        report(work, time, gx, target)
    print(f"| The peak memory of that `check` | {max(peaks):.0f} MB | | | ≤ 300 MB |")


if __name__ == "__main__":
    main()
