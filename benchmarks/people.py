"""In PostgreSQL: inferred groups against the bare query of their sums, and memory by person.

python -m benchmarks.people
"""

import os
from itertools import combinations_with_replacement

os.environ["GX_ANALYTICS_ENABLED"] = "false"

import gx_fairness as gxf
from benchmarks.engines import LARGE, SMALL, peak_megabytes
from benchmarks.timing import medians, report
from tests.engines import backends, servers

CHANCES = [f"p{place}" for place in range(6)]
GAP = {"type": "expect_intersectional_disparity_to_be_below", "threshold": 0.1}
OUTCOME = {"outcome_column": "y", "favorable_outcome": 1, "expectations": [GAP]}


def load(url, table, rows):
    drawn = ", ".join(f"power(random(), 4) AS {name}" for name in CHANCES)
    scaled = ", ".join(f"{name} / ({' + '.join(CHANCES)}) AS {name}" for name in CHANCES)
    connection = backends.Sql(url).engine.connect().execution_options(isolation_level="AUTOCOMMIT")
    connection.exec_driver_sql(
        f"CREATE TABLE {table} AS SELECT id / 10 AS person, mod(id / 10, 2) AS sex, "
        f"(random() < 0.5)::int AS y, {scaled} "
        f"FROM (SELECT id, {drawn} FROM generate_series(1, {rows}) AS id) AS drawn"
    )
    connection.exec_driver_sql(f"VACUUM ANALYZE {table}")
    return connection


def gate(url, table, **fields):
    run = gxf.run({"data": {"url": url, "table": table}, **OUTCOME, **fields})
    assert run.exit_code == 0, run.summary


def main():
    print("| Work | Ours | Against | Ratio | Target |\n|---|---|---|---|---|")
    with servers.postgres_server() as url:
        load(url, "small", SMALL)
        connection, peaks = load(url, "large", LARGE), []
        for table in "small", "large":  # the peak only rises, so the small one goes first
            gate(url, table, protected_columns=["sex"], person_column="person")
            peaks.append(peak_megabytes())
        report("peak memory by person, 10M against 1M", *peaks[::-1], "≤ 1.1", "MB")
        products = map(" * ".join, combinations_with_replacement(CHANCES, 2))
        sums = ", ".join(f"sum({term})" for term in [*CHANCES, *products])
        bare = f"SELECT y, count(*), {sums} FROM large GROUP BY y"
        groups = {"race": dict(zip(CHANCES, CHANCES, strict=True))}
        times = medians(
            lambda: gate(url, "large", protected_columns=["race"], protected_probabilities=groups),
            lambda: connection.exec_driver_sql(bare).all(),
            repeats=21,  # single turns vary by a tenth
        )
        report("six probabilities against the query of their sums, 10M rows", *times, "≤ 1.3")


if __name__ == "__main__":
    main()
