"""`check` on files that are larger than the memory that it is allowed. Needs Linux.

python -m benchmarks.engine_duckdb
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from benchmarks.timing import FIELDS, people

CAP_MB = 1024
BLOCK_ROWS, BLOCKS = 100_000, 300
CHECK = """
from gx_fairness.cli.app import main
try:
    main()
finally:
    print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def write_files(folder):
    """One block many times over, so that the block alone gives the right answer."""
    block = people(BLOCK_ROWS)
    random = np.random.default_rng(0)
    block["note"] = [random.bytes(20).hex() for _ in range(BLOCK_ROWS)]
    table, text = pa.Table.from_pandas(block), block.to_csv(index=False, header=False)
    with (
        pa.parquet.ParquetWriter(
            folder / "big.parquet", table.schema, compression="none"
        ) as writer,
        (folder / "big.csv").open("w") as file,
    ):
        file.write(",".join(block.columns) + "\n")
        for _ in range(BLOCKS):
            writer.write_table(table)
            file.write(text)
    rates = (block["y"] == "yes").groupby([block["race"], block["sex"]]).mean()
    return rates.max() - rates.min()


def check(path, engine):
    """The observed value, the seconds and the peak resident megabytes; or None."""
    config, result = path.with_name("fairness.yml"), path.with_name(f"{path.name}.{engine}.json")
    suite = [{"type": "expect_intersectional_disparity_to_be_below", "threshold": 0.1}]
    data = {"path": path.name, "engine": engine}
    config.write_text(json.dumps({"data": data, **FIELDS, "expectations": suite}))
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", CHECK, "check", config, "--json", result],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB << 20,) * 2),
        # The cap counts what is reserved, and OpenBLAS reserves for each core.
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    results = json.loads(result.read_text())["results"] if result.exists() else []
    if not results or results[0]["observed_value"] is None:
        print(f"{path.name}, {engine}: {(done.stdout + done.stderr)[-300:]}", file=sys.stderr)
        return None
    seconds, peak = time.perf_counter() - start, int(done.stdout.split()[-1]) / 1024
    return results[0]["observed_value"], seconds, peak


def main():
    print(f"{BLOCK_ROWS * BLOCKS:,} rows, under a cap of {CAP_MB:,} MB\n")
    print("| File | Size | Engine | Result |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        expected = write_files(Path(folder))
        for path in Path(folder, "big.parquet"), Path(folder, "big.csv"):
            for engine in "duckdb", "pandas":
                outcome = "no verdict"
                if found := check(path, engine):
                    assert abs(found[0] - expected) < 1e-12, (found, expected)
                    outcome = f"the right value in {found[1]:.0f} s, peak {found[2]:.0f} MB"
                size = path.stat().st_size >> 20
                print(f"| {path.name} | {size:,} MB | {engine} | {outcome} |", flush=True)


if __name__ == "__main__":
    main()
