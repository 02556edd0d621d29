"""The gate against a bare GROUP BY, and Python's memory against the rows, in PostgreSQL and Spark.

python -m benchmarks.engines [postgresql] [spark]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

os.environ["GX_ANALYTICS_ENABLED"] = "false"

import great_expectations as gx

import gx_fairness as gxf
from benchmarks.timing import FIELDS, medians, report
from tests.engines import backends, servers
from tests.support import define, quiet

SMALL, LARGE = 1_000_000, 10_000_000
# In the SQL that PostgreSQL and Spark share. Women are accepted less often.
COLUMNS = [
    "id",
    "CASE id % 5 WHEN 0 THEN 'White' WHEN 1 THEN 'Black' WHEN 2 THEN 'Asian-Pac-Islander' "
    "WHEN 3 THEN 'Amer-Indian-Eskimo' ELSE 'Other' END AS race",
    "CASE WHEN id % 7 < 3 THEN 'Female' ELSE 'Male' END AS sex",
    "CASE WHEN random() < CASE WHEN id % 7 < 3 THEN 0.3 ELSE 0.5 END THEN 'yes' ELSE 'no' END AS y",
]
SUITE = [
    gxf.ExpectIntersectionalDisparityToBeBelow(threshold=0.1, **FIELDS),
    gxf.ExpectIndependentDisparityToBeBelow(threshold=0.1, **FIELDS),
    gxf.ExpectDifferentialFairnessToBeBelow(threshold=0.5, **FIELDS),
    gxf.ExpectImpactRatioToSatisfyFourFifthsRule(**FIELDS),
    gxf.ExpectSubgroupFairnessToBeBelow(threshold=0.1, **FIELDS),
]


def in_postgresql(rows, url):
    """The backend, its handle on the rows, the bare query, and a function that cleans up."""
    backend, table = backends.Sql(url), backends.unique("people")
    series = f"generate_series(1, {rows}) AS id"
    backend.execute(f"CREATE TABLE {table} AS SELECT {', '.join(COLUMNS)} FROM {series}")
    connection = backend.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
    connection.exec_driver_sql(f"VACUUM ANALYZE {table}")
    bare = f"SELECT race, sex, y, count(*) FROM {table} GROUP BY race, sex, y"
    drop = f"DROP TABLE IF EXISTS {table}, benchmark_fair"
    run = connection.exec_driver_sql
    return backend, table, lambda: run(bare).all(), lambda: run(drop)


def in_spark(rows, folder):
    session = servers.spark_session(folder)
    session.range(rows).selectExpr(*COLUMNS).write.parquet(f"{folder}/people")
    frame = session.read.parquet(f"{folder}/people")

    def bare():
        return frame.groupBy("race", "sex", "y").count().collect()

    return backends.Spark(session, folder), frame, bare, session.stop


def peak_megabytes():
    """Not `ru_maxrss`, which a process inherits from its parent."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def measure(engine, rows, place):
    backend, handle, bare, clean_up = (in_spark if engine == "spark" else in_postgresql)(
        rows, place
    )
    try:
        context = quiet(gx.get_context(mode="ephemeral"))
        batch, parameters = backend.batch(context, handle)
        definitions = [define(context, batch, SUITE)]
        gate = context.checkpoints.add(
            gx.Checkpoint(name="gate", validation_definitions=definitions)
        )
        figures = {}
        if rows == LARGE:
            rivals = lambda: gate.run(parameters), bare
            medians(*rivals, repeats=3 if engine == "spark" else 1)  # warms caches and the JVM
            figures["gate"], figures["bare"] = medians(*rivals, repeats=9)
        start = time.perf_counter()
        repair = backend.repair(handle, SUITE, output_table="benchmark_fair", key_columns=["id"])
        assert repair.status == "repaired", repair.summary
        return {**figures, "repair": time.perf_counter() - start, "peak": peak_megabytes()}
    finally:
        clean_up()


def in_own_process(engine, rows, url):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.engines", "--measure", engine, str(rows)]
        done = subprocess.run(
            command, input=url or folder, stdout=subprocess.PIPE, text=True, check=True
        )
    return json.loads(done.stdout.splitlines()[-1])


def main(engines):
    print("| Work | Ours | Against | Ratio | Target |\n|---|---|---|---|---|")
    for engine in engines:
        with servers.postgres_server() if engine == "postgresql" else nullcontext() as url:
            small, large = (in_own_process(engine, rows, url) for rows in (SMALL, LARGE))
        report(f"{engine}: gate against GROUP BY, 10M rows", large["gate"], large["bare"], "≤ 1.2")
        report(
            f"{engine}: peak memory, 10M against 1M", large["peak"], small["peak"], "≤ 1.1", "MB"
        )
        report(f"{engine}: gate and repair, 10M against 1M", large["repair"], small["repair"], "")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(sys.argv[2], int(sys.argv[3]), sys.stdin.read())))
    else:
        main(sys.argv[1:] or ["postgresql", "spark"])
