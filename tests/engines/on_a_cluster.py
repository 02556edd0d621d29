"""Repairs on two executor processes, and reads from Spark's event log what each task took in."""

import json
import sys
from pathlib import Path

import gx_fairness as gxf
from tests.engines.samples import disparity
from tests.engines.servers import spark_session

ROWS = 100_000
CUT_CELL = ROWS // 2 * 7 // 10


def main(folder):
    events = folder / "events"
    events.mkdir()
    settings = {
        "spark.eventLog.enabled": True,
        "spark.eventLog.dir": events.as_uri(),
        "spark.eventLog.compress": False,
        "spark.eventLog.rolling.enabled": False,
        "spark.executor.memory": "512m",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": 2,
        # Or Spark merges partitions for being small, which they are only in a test.
        "spark.sql.adaptive.enabled": False,
        "spark.sql.shuffle.partitions": 6,
    }
    session = spark_session(folder, "local-cluster[2,1,512]", **settings)
    try:
        # In one subgroup all rows differ. In the other, each cell is one row many times over.
        frame = session.range(ROWS, numPartitions=2).selectExpr(
            "id % 2 * id AS id", "id % 2 AS g", "CAST(id DIV 2 % 10 < 3 + 4 * (id % 2) AS int) AS y"
        )
        # With this floor, neither subgroup can close the gap alone.
        repair = gxf.undersample(frame, [disparity()], min_retention=0.6)
        cells = repair.data.groupBy("g").agg({"y": "avg", "*": "count"}).collect()
        assert sum(each["count(1)"] for each in cells) == repair.rows_kept
        assert all(each["count(1)"] < ROWS // 2 for each in cells)
        assert abs(cells[0]["avg(y)"] - cells[1]["avg(y)"]) <= 0.1 + 1e-12
    finally:
        session.stop()
    (log,) = (each for each in events.iterdir() if not each.name.startswith("."))
    tasks = [
        each for each in map(json.loads, log.read_text().splitlines()) if "Task Metrics" in each
    ]
    assert len({each["Task Info"]["Executor ID"] for each in tasks} - {"driver"}) == 2
    most = max(each["Task Metrics"]["Shuffle Read Metrics"]["Total Records Read"] for each in tasks)
    assert 0 < most < CUT_CELL, most


if __name__ == "__main__":
    main(Path(sys.argv[1]))
