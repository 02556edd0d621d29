"""A verdict for each of 100 segments of 10 million rows, against a bare GROUP BY.

python -m benchmarks.segments [pandas] [duckdb] [postgresql]
"""

import sys
import tempfile

import great_expectations as gx
import numpy as np

import gx_fairness as gxf
from benchmarks.engines import COLUMNS, LARGE
from benchmarks.timing import FIELDS, medians, people, report
from tests.engines import backends, servers
from tests.support import define, quiet, results_of

SEGMENTS = 100
# Every segment fails, which is the dearest case, as each failure is explained.
GATE = gxf.ExpectIntersectionalDisparityToBeBelow(threshold=0.1, segment_by=["shop"], **FIELDS)


def compare(bare, gates):
    """`gates` has functions, by name, that give the result's details."""
    assert len(bare()) == 20 * SEGMENTS
    for gate in gates.values():
        assert [each["verdict"] for each in gate()["segments"]] == ["fail"] * SEGMENTS
    against, *times = medians(bare, *gates.values(), repeats=5)
    for name, time in zip(gates, times, strict=True):
        target = "≤ 1.5" if name == "duckdb, `run()`" else "≤ 1.3"
        report(f"{name}: {SEGMENTS} segments against GROUP BY, 10M rows", time, against, target)


def in_pandas():
    frame = people(LARGE).assign(shop=np.random.default_rng(1).integers(SEGMENTS, size=LARGE))
    gates = {"pandas, `check()`": lambda: gxf.check(frame, [GATE]).results[0].details}
    compare(lambda: frame.groupby(list(frame)).size(), gates)


def in_database(url):
    backend, table = backends.Sql(url), backends.unique("people")
    columns = ", ".join([*COLUMNS, f"CAST(floor(random() * {SEGMENTS}) AS INTEGER) AS shop"])
    backend.execute(
        f"CREATE TABLE {table} AS SELECT {columns} FROM generate_series(1, {LARGE}) AS series(id)"
    )
    context = quiet(gx.get_context(mode="ephemeral"))
    definitions = [define(context, backend.batch(context, table)[0], [GATE])]
    gate = context.checkpoints.add(gx.Checkpoint(name="gate", validation_definitions=definitions))
    entry = {"type": GATE.expectation_type, **GATE.configuration.kwargs}
    config = {"data": {"url": url, "table": table}, "expectations": [entry]}
    gates = {
        f"{backend.name}, `run()`": lambda: gxf.run(config).results[0].details,
        f"{backend.name}, checkpoint": lambda: results_of(gate.run())[0].result["details"],
    }
    query = f"SELECT shop, race, sex, y, count(*) FROM {table} GROUP BY shop, race, sex, y"
    with backend.engine.connect() as connection:
        if backend.name == "postgresql":
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql(f"VACUUM ANALYZE {table}")
        compare(lambda: connection.exec_driver_sql(query).all(), gates)
    backend.execute(f"DROP TABLE {table}")


def in_duckdb():
    with tempfile.TemporaryDirectory() as folder:
        in_database(f"duckdb:///{folder}/people.duckdb")


def in_postgresql():
    with servers.postgres_server() as url:
        in_database(url)


if __name__ == "__main__":
    engines = {"pandas": in_pandas, "duckdb": in_duckdb, "postgresql": in_postgresql}
    print("| Work | Ours | Against | Ratio | Target |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or engines:
        engines[name]()
