"""A Delta Lake or Iceberg table is judged by the rows of one snapshot, and by no others."""

import datetime as dt
import json
import shutil
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gx_fairness as gxf
from gx_fairness.storage import batches
from gx_fairness.storage.lakes.delta import DeltaTable
from tests.cli.conftest import FAIR, PSI, UNFAIR
from tests.storage.lakes import Delta, Iceberg, as_table
from tests.support import FIELDS, groups

pytestmark = pytest.mark.usefixtures("cli")
DAYS = [dt.date(2026, 3, day) for day in (1, 2, 3)]
WINDOW = {"window": {"column": "day", "period": "day"}}


@pytest.fixture(params=[Delta, Iceberg])
def kind(request):
    return request.param


@pytest.fixture
def lake(kind, tmp_path):
    return kind(tmp_path)


@pytest.fixture
def store(bucket, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    return bucket


def run(data, as_of=None, **keys):
    config = {**FIELDS, "expectations": [PSI], **keys}
    if isinstance(data, pd.DataFrame):
        return gxf.run(config, data=data, as_of=as_of)
    return gxf.run(config | {"data": data}, as_of=as_of)


def findings(found):
    assert found.error is None
    return [(each.verdict, each.observed_value, each.subgroups) for each in found.results]


def with_a_past(lake):
    """Returns the rows that are left by an overwrite, an append, a delete and new names."""

    def stored(frame, start):
        ids = range(start, start + len(frame))
        rows = frame.assign(id=ids, site=[f"s{each % 3}" for each in ids], ssn="078-05-1120")
        return rows.rename(columns={"g": "sex"}).assign(g="decoy")

    rows = stored(UNFAIR, 1000), stored(groups(a=(10, 10), b=(0, 10)), 2000)
    lake.create(as_table(stored(FAIR, 0)), "site")
    lake.write(as_table(rows[0]), "overwrite")
    lake.write(as_table(rows[1]), "append")
    lake.delete("id < 1003")
    renamed = {"g": "old", "sex": "g"}
    lake.alter(renamed, "ssn")
    return pd.concat(rows).query("id >= 1003").rename(columns=renamed).drop(columns="ssn")


def assert_like_its_rows(lake):
    rows = with_a_past(lake)
    remediate = {"output": "fair.parquet", "key_columns": ["id"], "removed_keys": "gone.csv"}
    expected = run(rows, remediate={"output": "expected.parquet"})
    found = run(lake.data, remediate=remediate, history="history")
    assert findings(found) == findings(expected)
    assert (found.repair.status, found.data.version) == ("repaired", lake.version)
    kept, gone = pd.read_parquet("fair.parquet"), pd.read_csv("gone.csv")
    cells = [each.value_counts(["g", "y"]) for each in (kept, pd.read_parquet("expected.parquet"))]
    assert cells[0].to_dict() == cells[1].to_dict()
    others = rows[~rows["id"].isin(gone["id"])]
    assert kept.sort_values("id").to_dict("records") == others.to_dict("records")
    (record,) = Path("history").glob("*.json")
    assert json.loads(record.read_text())["data"]["version"] == lake.version


def test_a_table_with_a_past_is_its_current_rows(lake, monkeypatch, caplog):
    monkeypatch.setattr(batches, "BATCH_ROWS", 50)
    assert_like_its_rows(lake)
    assert "dictionary" not in caplog.text


def test_the_same_in_an_object_store(kind, store):
    lake = kind(store)
    assert_like_its_rows(lake)
    inside = lake.files()[0]
    globs = f"{lake.folder}/**/*.parquet", store / "**" / inside.name
    for path in (*globs, inside, inside.parent):
        assert f"lies in the {lake.name} table s3://" in run(str(path)).error


def test_version_asks_for_an_earlier_snapshot(lake):
    lake.create(as_table(FAIR))
    first = lake.version
    lake.write(as_table(UNFAIR), "overwrite")
    earlier = run(lake.data | {"version": first})
    assert (findings(earlier), earlier.data.version) == (findings(run(FAIR)), first)
    assert findings(run(lake.data)) == findings(run(UNFAIR))
    missing = run(lake.data | {"version": 99})
    assert (missing.exit_code, " 99 of the " in missing.error) == (2, True)
    FAIR.to_csv("plain.csv")
    assert "`version` is for" in run({"path": "plain.csv", "version": 0}).error


def test_an_outdated_metadata_file_needs_a_version(tmp_path):
    lake = Iceberg(tmp_path)
    lake.create(as_table(FAIR))
    old, version = lake.data, lake.version
    lake.write(as_table(UNFAIR), "overwrite")
    assert f"as {Path(lake.data['path']).name} lies beside it" in run(old).error
    assert findings(run(old | {"version": version})) == findings(run(FAIR))
    assert findings(run(lake.data)) == findings(run(UNFAIR))


def test_a_run_reads_one_snapshot_while_others_write(lake, monkeypatch):
    from gx_fairness.runs import runner

    def evaluate_and_overwrite(*arguments, evaluate=runner.evaluate):
        lake.write(as_table(UNFAIR), "overwrite")
        return evaluate(*arguments)

    lake.create(as_table(FAIR))
    monkeypatch.setattr(runner, "evaluate", evaluate_and_overwrite)
    assert run(lake.data, remediate={"output": "out.csv"}).exit_code == 0
    assert pd.read_csv("out.csv").equals(FAIR)


def test_a_path_inside_a_table_is_refused(lake):
    lake.create(as_table(FAIR.assign(site="x")), "site")
    (file,) = lake.files()
    Path("link.parquet").symlink_to(file)
    FAIR.to_parquet("other.parquet")
    globs = f"{lake.folder}/**/*.parquet", "*/**/*.parquet"
    for path in (*globs, file, file.parent, "link.parquet", [str(lake.folder), "other.parquet"]):
        found = run(path if isinstance(path, list) else str(path))
        assert f"lies in the {lake.name} table" in found.error
    assert run("other.parquet").exit_code == 0


@pytest.mark.parametrize(("marker", "name"), [(".hoodie", "Hudi"), ("_spark_metadata", "stream")])
def test_tables_of_other_kinds_are_refused(marker, name):
    Path("t/metadata").mkdir(parents=True)
    Path("t/metadata/notes.metadata.json").touch()
    FAIR.to_parquet("t/0.parquet")
    assert run("t/*.parquet").exit_code == 0
    Path("t", marker).mkdir()
    for path in "t", "t/*.parquet", "t/0.parquet":
        assert name in run(path).error


def test_a_deletion_vector_is_applied(tmp_path):
    lake = Delta(tmp_path)
    lake.create(as_table(FAIR), settings={"delta.enableDeletionVectors": "true"})
    lake.delete_by_vector(range(30))
    found = run(lake.data, remediate={"output": "out.csv", "method": "reweigh"})
    assert findings(found) == findings(run(FAIR[30:]))
    assert pd.read_csv("out.csv")["y"].tolist() == FAIR["y"][30:].tolist()


@pytest.mark.parametrize("partition", [None, "site", "day", "at", "flag", "n"])
def test_a_delta_tables_files_give_the_rows_that_its_engine_gives(tmp_path, partition, monkeypatch):
    noon = dt.datetime(2026, 3, 2, 12, 0, 0, 5, tzinfo=dt.timezone.utc)
    cells = {"site": "a b/%20ü=:", "day": DAYS[1], "at": noon, "flag": True, "n": 2**60 + 1}
    cells |= {"fee": Decimal("1.50"), "tags": [1], "home": {"zip": 7}, "a.b": "x" * 99}
    rows, lake = as_table(UNFAIR.assign(id=range(200), x=[0.5, -0.0] * 100)), Delta(tmp_path)
    for name, cell in cells.items():
        rows = rows.append_column(name, pa.array([cell, cell, None, cell] * 50))
    lake.create(rows, partition, settings={})
    lake.delete("id < 3")
    suite = [PSI | {"protected_columns": ["g", "site", "a.b"], "missing_protected": "group"}]

    def seen():
        remediate = {"output": "o.pq", "method": "reweigh"}
        found = run(lake.data, expectations=suite, remediate=remediate)
        return findings(found), pq.read_table("o.pq").sort_by("id")

    with monkeypatch.context() as patch:
        patch.delattr(DeltaTable, "_query")
        by_files = seen()
    monkeypatch.setattr(DeltaTable, "_files", None)
    assert by_files == seen()
    assert by_files[1].select(rows.column_names).to_pylist() == rows[3:].to_pylist()


def test_a_shallow_clone_has_the_rows_of_its_source(tmp_path):
    source, clone = Delta(tmp_path / "source"), Delta(tmp_path / "clone")
    source.create(as_table(UNFAIR), settings={})
    clone.create(as_table(FAIR), settings={})
    (file,) = source.actions("add")
    clone.commit({"add": file | {"path": (source.folder / file["path"]).as_uri()}})
    assert findings(run(clone.data)) == findings(run(pd.concat([FAIR, UNFAIR])))


@pytest.mark.parametrize("feature", ["hiddenRows", "typeWidening"])
def test_a_feature_that_the_library_lacks_is_refused(tmp_path, feature):
    lake = Delta(tmp_path)
    lake.create(as_table(FAIR), settings={})
    features = {"readerFeatures": [feature], "writerFeatures": [feature]}
    lake.commit({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    assert f"it has {feature.lower()}," in run(lake.data).error.lower()


def with_delete_file(lake, content, deletes, **more):
    """Commits a file of deletes, as Spark and Flink write them and pyiceberg does not."""
    from pyiceberg import manifest
    from pyiceberg.typedef import Record

    path = str(lake.folder / "data/deletes.parquet")
    pq.write_table(deletes, path)
    file = manifest.DataFile.from_args(
        content=manifest.DataFileContent[content],
        file_path=path,
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(),
        record_count=len(deletes),
        file_size_in_bytes=Path(path).stat().st_size,
        **more,
    )
    with lake.table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(file)


def test_icebergs_position_deletes_are_applied_and_equality_deletes_refused(tmp_path):
    lake = Iceberg(tmp_path)
    lake.create(as_table(FAIR))
    positions = pa.table({"file_path": [str(lake.files()[0])] * 30, "pos": range(30)})
    with_delete_file(lake, "POSITION_DELETES", positions)
    assert findings(run(lake.data)) == findings(run(FAIR[30:]))
    with_delete_file(lake, "EQUALITY_DELETES", pa.table({"g": ["a"]}), equality_ids=[1])
    assert "it has equality deletes" in run(lake.data).error


def test_a_lost_file_or_an_empty_table_does_not_pass(lake):
    lake.create(as_table(FAIR.assign(site=["x", "y"] * 100)), "site")
    files = lake.files()
    shutil.move(files[0], "away")
    assert f"Cannot read the {lake.name} table" in run(lake.data).error
    shutil.move("away", files[0])
    lake.delete("y >= 0")
    assert (run(lake.data).exit_code, run(lake.data, on_empty="skip").skipped) == (2, True)


def test_rows_that_come_in_another_order_are_not_written(tmp_path, monkeypatch):
    lake, scan, passes = Delta(tmp_path), DeltaTable._scan, []
    lake.create(as_table(UNFAIR), "g")

    def reversing(*arguments):
        passes.append(list(scan(*arguments)))
        return reversed(passes[-1]) if passes[1:] else passes[-1]

    monkeypatch.setattr(DeltaTable, "_scan", reversing)
    assert "two different orders" in run(lake.data, remediate={"output": "out.csv"}).error
    assert not Path("out.csv").exists()


def test_a_catalog_comes_from_pyicebergs_configuration(tmp_path, monkeypatch):
    lake = Iceberg(tmp_path)
    lake.create(as_table(UNFAIR.assign(id=range(200))))
    from pyiceberg import catalog
    from pyiceberg.utils.config import Config

    monkeypatch.setenv("PYICEBERG_CATALOG__LAKE__URI", lake.settings["uri"])
    monkeypatch.setattr(catalog, "_ENV_CONFIG", Config())  # which is read once, on import
    data = {"catalog": "lake", "table": "hr.loans"}
    found = run(data)
    assert (findings(found), found.data.source) == (findings(run(UNFAIR)), "iceberg:lake/hr.loans")
    with pytest.raises(gxf.ConfigError, match="would overwrite the input"):
        run(data, remediate={"output": str(lake.files()[0])})
    UNFAIR[["y"]].to_csv("decisions.csv", index_label="id")
    joined = {"path": "decisions.csv", "join": data | {"keys": "id", "take": "g"}}
    assert findings(run(joined)) == findings(found)
    assert "Cannot read the Iceberg table hr.gone" in run(data | {"table": "hr.gone"}).error
    assert "latest metadata file" in run({"path": str(lake.folder), "format": "iceberg"}).error


def test_a_repair_keeps_every_type(lake):
    noon = dt.datetime(2026, 1, 2, 12, tzinfo=dt.timezone.utc)
    cells = {"at": noon, "fee": Decimal("1.50"), "tags": ["a"], "n": 2**60 + 1, "a.b c": "x"}
    rows = as_table(FAIR)
    for name, cell in (cells | {"raw": b"\xff", "home": {"zip": "007"}}).items():
        rows = rows.append_column(name, pa.array([cell, None] * 100))
    lake.create(rows)
    suite = [PSI | {"protected_columns": ["g", "a.b c"]}]
    found = run(
        lake.data, expectations=suite, missing_protected="group", remediate={"output": "o.pq"}
    )
    assert found.exit_code == 0, found.summary
    assert pq.read_table("o.pq").to_pylist() == rows.to_pylist()
    keys = {"output": "o.pq", "removed_keys": "gone.csv"}
    assert "need key_columns" in run(lake.data, remediate=keys).error


def test_conditions_joins_and_gxs_own_expectations(lake, engine):
    rows = UNFAIR.assign(id=range(200))
    lake.create(as_table(rows.drop(columns="g")))
    rows[["id", "g"]].to_csv("people.csv", index=False)
    condition = {"type": "comparison", "column": {"name": "id"}, "operator": ">", "parameter": 9}
    unique = {"type": "expect_column_values_to_be_unique", "column": "id"}
    suite = [PSI | {"row_condition": condition}, unique]
    data = lake.data | {"engine": engine, "join": {"path": "people.csv", "keys": "id"}}
    assert findings(run(data, expectations=suite)) == findings(run(rows, expectations=suite))


def test_init_and_a_diagnosis_read_a_table(lake, cli):
    lake.create(as_table(FAIR))
    lake.write(as_table(UNFAIR), "overwrite")
    flags = "--protected", "g", "--outcome", "y", "--favorable", "1", "--output", "new.yml"
    assert cli("init", lake.data["path"], *flags).exit_code == 0
    assert gxf.run("new.yml", repair=False).data.rows == 200


def days(spelled=lambda day: day):
    """Only the second day is unfair."""
    frames = (
        each.assign(day=spelled(d)) for each, d in zip([FAIR, UNFAIR, FAIR], DAYS, strict=True)
    )
    return pd.concat(frames, ignore_index=True)


def spoil(files, kept):
    """Destroys each file that does not hold so many favorable rows, so that reading it fails."""
    for file in files:
        with file.open("rb") as content:
            is_kept = sum(pq.read_table(content)[1].to_pylist()) == kept
        if not is_kept:
            file.write_bytes(b"spoiled")


@pytest.mark.parametrize("spelled", [lambda day: day, str, lambda day: int(f"{day:%Y%m%d}")])
def test_a_window_skips_the_other_partitions(lake, spelled):
    lake.create(as_table(days(spelled)), "day")
    config = {"data": lake.data, **FIELDS, "expectations": [PSI], **WINDOW, "history": "h"}
    runs = gxf.backfill(config, DAYS[0], "2026-03-04").datasets
    assert [(e.exit_code, e.data.version) for e in runs] == [(c, lake.version) for c in (0, 1, 0)]
    assert run(lake.data, "2026-04-01", on_empty="skip", **WINDOW).skipped
    spoil(lake.files(), 95)
    assert findings(run(lake.data, DAYS[2], **WINDOW)) == findings(run(UNFAIR))
    assert run(lake.data, DAYS[1], **WINDOW).exit_code == 2


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_window_of_times_begins_at_midnight_in_its_zone(kind, lake, zone):
    times = pd.date_range("2026-03-01", periods=600, freq="10min", tz=zone, unit="us")
    rows = days().assign(day=times)
    if kind is Iceberg:
        lake.create(as_table(rows), "day", "day")
    else:
        lake.create(as_table(rows[:100]))
        lake.write(as_table(rows[100:]), "append")
    window = {"column": "day", "period": "day", "timezone": "Asia/Tokyo"}
    found, expected = (run(each, DAYS[2], window=window) for each in (lake.data, rows))
    assert (findings(found), found.data.rows) == (findings(expected), 144)


@pytest.mark.parametrize("spelled", [lambda day: day, str])
def test_rows_without_a_date_are_weighed_against_all_periods(lake, spelled):
    rows = pd.concat([days(spelled), groups(a=(20, 40), b=(0, 90)).assign(day=None)])
    lake.create(as_table(rows), "day")
    found, expected = (run(each, DAYS[1], **WINDOW) for each in (lake.data, rows))
    assert found.results[0].summary == expected.results[0].summary
    assert "130 row(s) of the data have no 'day'" in found.summary


def plain_folder(home, rows, ending="parquet", keeps_column=False):
    for day, own in rows.groupby("day", dropna=False):
        folder = home / f"day={'__HIVE_DEFAULT_PARTITION__' if pd.isna(day) else day}"
        folder.mkdir(parents=True, exist_ok=True)
        own = own if keeps_column else own.drop(columns="day")
        content = {
            "parquet": own.to_parquet(index=False),
            "csv": own.to_csv(index=False).encode(),
            "jsonl": own.to_json(orient="records", lines=True).encode(),
        }
        (folder / f"0.{ending}").write_bytes(content[ending])
    return str(home)


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_a_window_skips_plain_folders(ending):
    path = plain_folder(Path("plain"), days(str), ending)
    spoiled = Path(f"plain/day=2026-03-01/0.{ending}")
    content = spoiled.read_bytes()
    # Only the rows are damaged, and not the names of the columns.
    spoiled.write_bytes(content + b'"' if ending == "csv" else b"PAR1" + bytes(40) + content[44:])
    assert findings(run(path, DAYS[2], **WINDOW, history="h")) == findings(run(UNFAIR))
    assert run(path, "2026-03-02", **WINDOW).exit_code == 2
    spoiled.write_bytes(b"\0")
    assert spoiled.parent.name in run(path, DAYS[2], **WINDOW).error


def assert_late_rows_count(home, ending):
    """Only the file outside the window has the column, by which its rows lie in the window."""
    path = plain_folder(home, FAIR.assign(day="2026-03-02"), ending)
    late = groups(a=(100, 100), b=(0, 100)).assign(Day="2026-03-02")
    plain_folder(home, late.assign(day="2026-03-05"), ending)
    assert findings(run(path, DAYS[2], **WINDOW)) == findings(run(pd.concat([FAIR, late])))


@pytest.mark.parametrize("ending", ["parquet", "csv", "jsonl"])
def test_a_files_own_column_counts_before_its_folders_name(ending):
    assert_late_rows_count(Path("late"), ending)
    path = plain_folder(Path("all"), days(str), ending, keeps_column=True)
    Path("all/day=2026-03-02").rename("all/day=2026-03-05")
    assert findings(run(path, DAYS[2], **WINDOW)) == findings(run(UNFAIR))


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_a_files_own_column_counts_in_a_store_too(store, ending):
    assert_late_rows_count(store / "late", ending)


def test_plain_folders_are_read_whole_for_undated_rows_and_for_positions():
    keys = {"output": "out.csv", "removed_keys": "gone.csv"}
    assert run(plain_folder(Path("a"), days(str)), DAYS[2], **WINDOW, remediate=keys).exit_code == 0
    assert pd.read_csv("gone.csv")["row"].between(200, 399).all()
    rows = pd.concat([days(str), groups(a=(20, 40), b=(0, 90)).assign(day=None)])
    found, expected = (run(e, DAYS[1], **WINDOW) for e in (plain_folder(Path("b"), rows), rows))
    assert found.results[0].summary == expected.results[0].summary


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_folders_outside_the_window_are_not_downloaded(store, ending, monkeypatch):
    path, fetched = plain_folder(store / "plain", days(str), ending), []
    get_file = store.fs.get_file
    monkeypatch.setattr(store.fs, "get_file", lambda *a: fetched.append(a[0]) or get_file(*a))
    assert findings(run(path, DAYS[2], **WINDOW)) == findings(run(UNFAIR))
    assert [Path(each).parent.name for each in fetched] == ["day=2026-03-02"]


def test_a_window_follows_a_renamed_partition_column(lake):
    rows = days(str).rename(columns={"day": "dt"}).assign(ssn="x", day="1999-01-01")
    lake.create(as_table(rows), "dt")
    first = lake.version
    lake.alter({"day": "other", "dt": "day"}, "ssn")
    earlier = {"column": "dt", "period": "day"}
    for data, keys in (lake.data, WINDOW), (lake.data | {"version": first}, {"window": earlier}):
        assert findings(run(data, DAYS[2], **keys)) == findings(run(UNFAIR))


def test_a_column_that_was_added_later_is_null_in_earlier_rows(kind, lake):
    later = UNFAIR.assign(site="x")
    lake.create(as_table(FAIR), **({"settings": {}} if kind is Delta else {}))
    if kind is Delta:
        lake.write(as_table(later), "append", schema_mode="merge")
    else:
        with lake.table.update_schema() as update:
            update.union_by_name(as_table(later).schema)
        lake.write(as_table(later), "append")
    keys = {"protected_columns": ["g", "site"], "missing_protected": "group"}
    assert findings(run(lake.data, **keys)) == findings(run(pd.concat([FAIR, later]), **keys))


def test_many_files_and_columns_stay_in_line_for_a_report_and_a_baseline(lake):
    rows = UNFAIR.assign(site=[f"s{n % 40}" for n in range(200)])
    rows = rows.assign(**{f"n{n}": range(200) for n in range(12)})
    lake.create(as_table(rows), "site")
    drift = {"type": "expect_subgroup_rates_to_be_stable", "threshold": 0.05}
    keys = {"report": {"output": "report.json"}, "remediate": {"output": "out.csv"}}
    assert run(lake.data, **keys).exit_code == 0
    written = pd.read_csv("out.csv")
    assert written.equals(rows.loc[written["n0"]].reset_index(drop=True))
    assert run(UNFAIR, expectations=[drift], baseline=lake.data).exit_code == 0


def test_an_iceberg_table_without_a_snapshot_has_no_rows(tmp_path):
    lake = Iceberg(tmp_path)
    lake.create(as_table(days()).slice(0, 0))
    assert run(lake.data, DAYS[2], on_empty="skip", **WINDOW).skipped


def test_an_explanation_has_all_the_days_of_an_alarm(lake):
    rows = pd.concat([groups(a=(700, 1000), b=(300, 1000)).assign(day=day) for day in DAYS])
    lake.create(as_table(rows), "day")
    window = {"column": "day", "period": "day", "revisit": 0}
    keys = {"window": window, "history": "h", "monitor": {}}
    assert run(lake.data, DAYS[1], **keys).exit_code == 1
    explained = run(lake.data, DAYS[2], explain={}, **keys).explanation
    assert "the alarm, from 2026-03-01" in explained["notes"][0]
    assert explained["scan"]["findings"][0]["size"] == 2000


def test_an_output_neither_replaces_a_tables_file_nor_is_more_readable(lake):
    lake.create(as_table(UNFAIR))
    (file,) = lake.files()
    with pytest.raises(gxf.ConfigError, match="would overwrite the input"):
        run(lake.data, remediate={"output": str(file)})
    file.chmod(0o600)
    assert run(lake.data, remediate={"output": "out.csv"}).exit_code == 0
    assert Path("out.csv").stat().st_mode & 0o077 == 0
