"""The time and the peak memory of the command on large files. Needs Linux.

python -m benchmarks.streaming [FOLDER]

The files take about 4 GB. In a given folder they are kept for the next run.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from benchmarks.timing import FIELDS, people

BLOCK_ROWS = 1_000_000
SUITE = [{"type": "expect_intersectional_disparity_to_be_below", "threshold": 0.1}]
# VmHWM, unlike getrusage, does not inherit the peak of the parent process.
COMMAND = """
from gx_fairness.cli.app import main
try:
    main()
finally:
    print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def written(folder, block, millions, ending):
    """One block many times over, so that the block alone gives the right answer."""
    path, draft = folder / f"people-{millions}-{block.shape[1]}.{ending}", folder / "draft"
    if path.exists():
        return path
    if ending == "csv":
        text = block.to_csv(index=False, header=False)
        with draft.open("w") as file:
            file.writelines([",".join(block.columns) + "\n", *[text] * millions])
    else:
        table = pa.Table.from_pandas(block).replace_schema_metadata()
        with pa.parquet.ParquetWriter(draft, table.schema) as writer:
            for _ in range(millions):
                writer.write_table(table)
    return draft.rename(path)


def command(name, path, **keys):
    """The result and the peak resident megabytes of one process."""
    config, result = path.with_name("fairness.yml"), path.with_name("result.json")
    config.write_text(json.dumps({"data": path.name, **FIELDS, "expectations": SUITE, **keys}))
    result.unlink(missing_ok=True)
    done = subprocess.run(
        [sys.executable, "-c", COMMAND, name, config, "--json", result],
        env=os.environ | {"GX_ANALYTICS_ENABLED": "false"},
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return json.loads(result.read_text()), int(done.stdout.split()[-1]) / 1024


def measure(folder):
    block = people(BLOCK_ROWS)
    rates = (block["y"] == "yes").groupby([block["race"], block["sex"]]).mean()

    random = np.random.default_rng(0)
    noted = block.assign(note=[random.bytes(20).hex() for _ in range(BLOCK_ROWS)])

    def check(path):
        result, peak = command("check", path)
        assert abs(result["results"][0]["observed_value"] - (rates.max() - rates.min())) < 1e-12
        return peak

    def repair(path):
        output = path.with_stem("repaired")
        result, peak = command("run", path, remediate={"output": output.name})
        assert result["repair"]["status"] == "repaired", result["repair"]["summary"]
        output.unlink()
        return peak

    print("| Work | Time | Peak memory | Target |\n|---|---|---|---|")
    for work, job, rows, millions, kind, most in (
        ("`check`", check, block, 10, "Parquet", "≤ 300 MB"),
        ("`check`", check, block, 100, "Parquet", "≤ 600 MB"),
        ("`run` with a repair", repair, block, 30, "Parquet", "≤ 600 MB"),
        ("`run` with a repair", repair, block, 30, "CSV", "≤ 600 MB"),
        ("`check`, with notes", check, noted, 30, "Parquet", ""),
        ("`check`, with notes", check, noted, 30, "CSV", ""),
    ):
        path, start = written(folder, rows, millions, kind.lower()), time.perf_counter()
        peak, seconds = job(path), time.perf_counter() - start
        figures = f"{seconds:,.1f} s | {peak:,.0f} MB | {most}"
        print(f"| {work}, {millions}M rows of {kind} | {figures} |", flush=True)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1] if sys.argv[1:] else scratch))


if __name__ == "__main__":
    main()
