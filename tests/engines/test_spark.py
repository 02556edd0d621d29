"""What is particular to Spark: DataFrames in and out, Parquet, tables, and large subgroups."""

import datetime as dt
import math
import os
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import great_expectations.expectations as gxe
import pandas as pd
import pytest

import gx_fairness as gxf
from tests.engines import backends, servers
from tests.engines.over_connect import config_on
from tests.engines.samples import disparity, gap, most_rows_of_unfair, unfair
from tests.support import ROOT, unavailable


def test_the_functions_take_a_spark_frame_and_collect_only_counts(spark, monkeypatch):
    frame, fetched = spark.load(unfair()), []
    collect = type(frame).collect
    with monkeypatch.context() as patch:
        patch.setattr(type(frame), "collect", lambda f: fetched.append(collect(f)) or fetched[-1])
        for method in "toPandas", "toLocalIterator":
            patch.setattr(type(frame), method, None)
        repair = gxf.undersample(frame, [disparity()], key_columns=["id"])
        weighed = gxf.reweigh(frame, [disparity()])
        curve = gxf.tradeoff(frame, disparity(), [0.1], key_columns=["id"])
    assert max(map(len, fetched)) == 4  # the cells
    assert repair.data.count() == curve["rows_kept"][0] == most_rows_of_unfair()
    assert repair.data.dtypes == frame.dtypes
    assert weighed.data.columns == [*frame.columns, "fairness_weight"]
    with pytest.raises(gxf.ConfigError, match="needs a frame in memory"):
        gxf.undersample(frame, [disparity()], removal_order=range(200))


def test_a_repair_leaves_the_cache_and_the_catalog_as_they_were(spark):
    frame = spark.load(unfair()).cache()
    before = spark.session.sql("SHOW VIEWS").count()
    repair = gxf.undersample(frame, [disparity()], key_columns=["id"])
    assert repair.data.count() == most_rows_of_unfair()
    assert frame.storageLevel.useMemory
    assert spark.session.sql("SHOW VIEWS").count() == before
    frame.unpersist()


def test_columns_that_no_check_reads_may_share_a_name(spark):
    frame = spark.load(unfair()).selectExpr("*", "id", "id AS ID")
    assert gxf.check(frame, [disparity()]).results[0].observed_value == pytest.approx(0.4)


@pytest.mark.parametrize("kind", ["int", "decimal(5,1)", "string"])
def test_lowered_counts_keep_their_type(spark, kind):
    table = unfair().value_counts(["g", "y"]).rename("n").reset_index()
    frame = spark.load(table).selectExpr("g", "y", f"CAST(n AS {kind}) AS n")
    repair = gxf.undersample(frame, [disparity(count_column="n")])
    assert repair.data.dtypes == frame.dtypes
    assert sum(float(row["n"]) for row in repair.data.collect()) == most_rows_of_unfair()


def test_a_condition_in_sparks_syntax_stays_one_condition(spark):
    def judged(text):
        check = disparity(row_condition=text, condition_parser="spark")
        return gxf.check(spark.load(unfair()), [check]).results[0]

    assert judged("id % 2 = 0 OR g LIKE '%' -- everyone").observed_value == pytest.approx(0.4)
    assert judged("id < 0) OR (id >= 0").verdict == "error"


@pytest.mark.parametrize("method", ["undersample", "oversample", "reweigh"])
def test_no_name_is_read_as_a_variable_or_a_pattern(spark, method):
    rows = unfair().assign(**{"g${x}": unfair()["g"], "g": "a", "pay (usd)": 1, "Column1": 0})
    session = spark.session.newSession()
    session.conf.set("spark.sql.parser.quotedRegexColumnNames", True)
    frame = session.read.parquet(*spark.load(rows).inputFiles())
    condition = {"row_condition": "Column1 = 0", "condition_parser": "spark"}
    repair = getattr(gxf, method)(frame, [disparity(protected_columns=["g${x}"], **condition)])
    assert repair.status == "repaired"
    assert repair.data.columns[: len(frame.columns)] == frame.columns
    assert len(repair.data.columns) == len(frame.columns) + (method != "undersample")


def test_a_condition_in_sparks_syntax_sees_the_frames_own_names(spark):
    frame = spark.load(unfair()).alias("people")
    check = disparity(row_condition="people.id >= 0", condition_parser="spark")
    assert gxf.check(frame, [check]).results[0].observed_value == pytest.approx(0.4)


def test_rows_that_cannot_be_compared_need_keys(spark):
    frame = spark.load(unfair()).selectExpr("*", "map('id', id) AS extra")
    with pytest.raises(gxf.ConfigError, match=r"column 'extra'.*Set key_columns"):
        gxf.undersample(frame, [disparity()])
    assert gxf.undersample(frame, [disparity()], key_columns=["id"]).status == "repaired"


def test_parquet_is_replaced_only_if_ours_and_valid(spark, tmp_path):
    frame, path = spark.load(unfair()), tmp_path / "fair 5%.parquet"
    keys = {"key_columns": ["id"], "removed_keys_path": tmp_path / "removed.parquet"}
    first = spark.repair(frame, [disparity(0.3)], output_path=path, key_columns=["id"])
    assert first.status == "repaired", first.summary

    # GX caches the frame by default, which hides the files that it is read from.
    action = gxf.UndersampleAction(name="repair", output_path=path)
    (again,) = gxf.remediations(spark.run(first.data, [disparity()], [action], persist=True))
    assert "input is read from the output" in again.summary
    suite = [disparity(), gxe.ExpectTableRowCountToEqual(value=200)]
    assert spark.repair(frame, suite, output_path=path, **keys).status == "rejected"
    assert (list(tmp_path.iterdir()), len(pd.read_parquet(path))) == ([path], first.rows_kept)

    repair = spark.repair(frame, [disparity()], output_path=path, **keys)
    kept, removed = pd.read_parquet(path), pd.read_parquet(tmp_path / "removed.parquet")
    assert len(kept) == repair.data.count() == most_rows_of_unfair()
    assert sorted([*kept["id"], *removed["id"]]) == list(range(200))
    assert len(list(tmp_path.iterdir())) == 2

    unfair().to_parquet(tmp_path / "theirs.parquet")
    repair = spark.repair(frame, [disparity()], output_path=tmp_path / "theirs.parquet")
    assert "was not written by gx_fairness" in repair.summary
    assert len(pd.read_parquet(tmp_path / "theirs.parquet")) == 200


def test_a_table_is_replaced_only_if_ours(spark):
    session, database = spark.session, backends.unique("test")
    session.sql(f"CREATE DATABASE {database}")
    frame = spark.load(unfair())
    frame.write.saveAsTable(f"{database}.theirs")

    def write(rows, table, threshold=0.1, catalog="spark_catalog."):
        fields = {"output_table": f"{catalog}{database}.{table}", "key_columns": ["id"]}
        return spark.repair(rows, [disparity(threshold)], **fields)

    assert "was not written by gx_fairness" in write(frame, "theirs").summary
    first = write(frame, "fair", 0.3, catalog="")
    assert "input is read from the output" in write(first.data, "fair").summary
    assert write(frame, "fair").status == "repaired"
    assert gap(spark.fetch(session.table(f"{database}.fair"))) <= 0.1 + 1e-12
    tables = session.sql(f"SHOW TABLES IN {database}").collect()
    assert {each.tableName for each in tables} == {"theirs", "fair"}


def test_a_run_in_another_thread_leaves_the_session_running(spark, tmp_path):
    unfair().to_parquet(tmp_path / "rows.parquet")
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(gxf.run, config_on(tmp_path / "rows.parquet")).result()
    assert run.results[0].observed_value == pytest.approx(0.4)
    assert spark.session.range(3).count() == 3


def test_a_link_to_the_output_stays_a_link(spark, tmp_path):
    link, folder = tmp_path / "fair.parquet", tmp_path / "served"
    link.symlink_to(folder)
    for threshold in 0.3, 0.2:
        repair = spark.repair(spark.load(unfair()), [disparity(threshold)], output_path=link)
        assert (link.is_symlink(), len(pd.read_parquet(folder))) == (True, repair.rows_kept)
    again = spark.repair(spark.session.read.parquet(str(link)), [disparity()], output_path=link)
    assert "input is read from the output" in again.summary


class FileByFile:
    """Renames a folder as S3A does, by copying its files, and breaks off in one such rename."""

    def __init__(self, files, breaks_at):
        self.files, self.renames_left, self.seemed_whole = files, breaks_at, None

    def __getattr__(self, name):
        return getattr(self.files, name)

    def rename(self, place, to):
        old, new = (Path(each.toUri().getPath()) for each in (place, to))
        self.renames_left -= old.is_dir()
        if self.renames_left or not old.is_dir():
            return self.files.rename(place, to)
        new.mkdir()
        *moved, copied, _ = sorted(old.glob("[!.]*"))
        for file in moved:
            file.rename(new / file.name)
        shutil.copy(copied, new)
        self.seemed_whole = any((each / "_SUCCESS").exists() for each in (old, new))
        return False


@pytest.mark.parametrize("breaks_at", [1, 2], ids=["setting aside", "publishing"])
def test_a_rename_that_breaks_off_leaves_the_old_output_whole(spark, tmp_path, breaks_at):
    from gx_fairness.engines.spark.source import SparkSource

    frame, path = spark.load(unfair()), tmp_path / "fair.parquet"
    SparkSource.of(frame.repartition(4)).write_columns(["id"], str(path))
    source = SparkSource.of(frame.limit(50).repartition(4))
    output = source.output_at(None, str(path))
    output._files = FileByFile(output._files, breaks_at)
    output.store(source)
    with pytest.raises(gxf.DataError, match="renaming"), output.publishing():
        pass
    output.discard()
    assert output._files.seemed_whole is False
    assert sorted(pd.read_parquet(path)["id"]) == list(range(200))
    assert ((path / "_SUCCESS").exists(), list(tmp_path.iterdir())) == (True, [path])


def test_the_constants_and_times_for_databricks_mean_the_same_on_spark(spark):
    import sqlalchemy as sa

    from gx_fairness.engines.sql.warehouses import Databricks

    def value_of(term):
        sql = str(term.compile(compile_kwargs={"literal_binds": True}))
        sql = sql.replace("DATETIME", "TIMESTAMP_NTZ").replace("VARCHAR", "STRING")
        return session.sql(f"SELECT {sql}").first()[0]

    session, flavor = spark.session.newSession(), Databricks()
    session.conf.set("spark.sql.session.timeZone", "America/New_York")
    for value in "O'Neil \\ é :x", "", 0.1 + 0.2, 1e-100, -math.inf, dt.date(2026, 3, 8):
        assert value_of(flavor.constant(value)) == value
    instant = dt.datetime(2026, 3, 8, 2, 30, tzinfo=dt.timezone.utc)  # New York skips 2:30
    for moment in instant, instant.replace(tzinfo=None):
        column = sa.type_coerce(flavor.constant(moment), sa.types.NullType())
        type_name = flavor.type_by_value(column, value_of)
        assert flavor.type(type_name) == ("instant" if moment.tzinfo else "timestamp")
        assert value_of(flavor.seconds(column, type_name)) == instant.timestamp()


def test_a_time_without_a_zone_is_not_moved_by_the_sessions_zone(spark):
    from gx_fairness.engines.spark.source import SparkSource

    session = spark.session.newSession()
    session.conf.set("spark.sql.session.timeZone", "America/New_York")
    frame = session.sql("SELECT TIMESTAMP_NTZ '2026-03-08 02:30:00.25' AS at")
    columns = SparkSource.of(frame).columns
    ((seconds, _),) = columns.group([columns.seconds("at")], [], None, 1)
    assert seconds == dt.datetime(2026, 3, 8, 2, 30, 0, 250_000, dt.timezone.utc).timestamp()


@pytest.mark.server
def test_a_session_of_spark_connect_is_found_and_left_running(tmp_path):
    if reason := servers.why_no_spark():
        unavailable(reason)
    home = Path(pytest.importorskip("pyspark", "4").__file__).parent
    unfair().to_parquet(tmp_path / "rows.parquet")
    settings = ["spark.ui.enabled=false", "spark.connect.grpc.binding.address=127.0.0.1"]

    def server(port):
        given = [*settings, f"spark.connect.grpc.binding.port={port}"]
        main = "--class=org.apache.spark.sql.connect.service.SparkConnectServer"
        quick = "--driver-java-options=-XX:TieredStopAtLevel=1", "--master=local[1]"
        return [
            home / "bin/spark-submit",
            main,
            *quick,
            *(f"--conf={e}" for e in given),
            "spark-internal",
        ]

    with servers.listening(server, tmp_path, SPARK_HOME=home, SPARK_LOCAL_IP="127.0.0.1") as port:
        python = os.environ.get("GX_FAIRNESS_SPARK_CLIENT", sys.executable)
        command = [python, "-m", "tests.engines.over_connect", f"sc://127.0.0.1:{port}", tmp_path]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_a_collation_hides_no_label(spark):
    if not hasattr(spark.session.range(1).schema["id"], "getCollationMetadata"):
        pytest.skip("collations came with Spark 4")
    rows = spark.load(pd.DataFrame({"g": list("aAbb"), "y": [1, 0, 1, 0]}))
    frame = rows.selectExpr("collate(g, 'UTF8_LCASE') AS g", "y")
    assert spark.results(frame, [disparity(exact_labels=True)])[0].observed_value == 1


def test_adult_on_spark(spark, adult, tmp_path):
    path = tmp_path / "fair.parquet"
    repair = spark.repair(spark.load(adult.frame), [disparity(**adult.fields)], output_path=path)
    assert repair.details["measures"][0]["before"] == pytest.approx(0.281173, abs=1e-6)
    kept = pd.read_parquet(path)
    rates = (kept["income"] == ">50K").groupby([kept["race"], kept["sex"]]).mean()
    assert len(kept) == 29_026
    assert rates.max() - rates.min() <= 0.10 + 1e-12


@pytest.mark.server
def test_on_separate_executors_no_task_gets_a_whole_subgroup(tmp_path):
    if reason := servers.why_no_spark():
        unavailable(reason)
    # A process has one Spark context, and the other tests' is local.
    command = [sys.executable, "-m", "tests.engines.on_a_cluster", tmp_path]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_example(spark, capsys):
    repair = runpy.run_path(str(ROOT / "examples/spark_gate_and_repair.py"))["repair"]
    assert repair.status == "repaired"
    assert f"{repair.rows_kept:,} rows were written" in capsys.readouterr().out
