"""An output table appears whole and validated, or nothing changes."""

import re
import runpy
import sys
import threading

import great_expectations.expectations as gxe
import pandas as pd
import pytest

import gx_fairness as gxf
from gx_fairness.engines.sql import flavors
from gx_fairness.engines.sql.database import Database, subquery_of
from gx_fairness.engines.sql.relation import Relation
from gx_fairness.engines.sql.source import SqlSource
from tests.engines import backends
from tests.engines.samples import RACE, awkward, disparity, gap, most_rows_of_unfair, unfair
from tests.support import ROOT


def write(database, source, output="fair", suite=None, **fields):
    return database.repair(source, suite or [disparity()], output_table=output, **fields)


def before_validation(monkeypatch, callback):
    """Calls back when the draft is written and not yet validated."""
    from gx_fairness.repair.job import Job

    verify = Job.verify
    monkeypatch.setattr(Job, "verify", lambda *given: (callback(), verify(*given))[1])


@pytest.mark.slow
def test_the_output_is_written_and_then_replaced(database, tmp_path):
    source, name = database.load(unfair()), 'Fair "5%" :rows; --'
    if database.name == "trino":
        assert "named in lower case" in write(database, source, name).summary
        name = name.lower()
    if database.name == "snowflake":  # whose dialect takes `:rows` in a name for a parameter
        name = "fair"
    keys = {"key_columns": ["id"], "removed_keys_path": tmp_path / "removed.csv"}
    repair = write(database, source, name, **keys)
    assert (repair.status, repair.output) == ("repaired", name), repair.summary
    kept, removed = database.fetch(repair.data), pd.read_csv(tmp_path / "removed.csv")
    assert len(kept) == most_rows_of_unfair()
    assert sorted([*kept["id"], *removed["id"]]) == list(range(200))
    assert write(database, source, name, [disparity(0.02)]).status == "repaired"
    assert gap(database.fetch(name)) <= 0.02 + 1e-12
    assert database.tables() == {source, name}
    assert database.fetch(source).equals(unfair().astype(database.fetch(source).dtypes))


@pytest.mark.slow
def test_awkward_columns_keep_their_names_and_values(database):
    source = database.load(awkward())
    check = disparity(protected_columns=[RACE], outcome_column="Hired", favorable_outcome="yes")
    assert write(database, source, suite=[check], method="reweigh").status == "repaired"
    written, given = (
        database.fetch(each).sort_values("id", ignore_index=True) for each in ("fair", source)
    )
    if database.name == "trino":
        given.columns = given.columns.str.lower()
    pd.testing.assert_frame_equal(written.drop(columns="fairness_weight"), given)


def test_sqlite_keeps_declared_types_and_views_on_the_output(sqlite):
    source = sqlite.load(unfair().assign(flag=True, day=pd.Timestamp("2026-01-01").date()))
    write(sqlite, source)
    sqlite.execute("CREATE VIEW downstream AS SELECT * FROM fair")
    assert write(sqlite, source).status == "repaired"
    columns = sqlite.sa.inspect(sqlite.engine).get_columns
    before, after = ([repr(c["type"]) for c in columns(name)] for name in (source, "fair"))
    assert before == after


def test_someone_elses_table_is_left_alone(database):
    source, theirs = database.load(unfair()), database.load(unfair().head(3), "fair")
    repair = write(database, source)
    assert repair.status == "skipped"
    assert "fair exists and was not written by gx_fairness" in repair.summary
    assert (len(database.fetch(theirs)), database.tables()) == (3, {source, theirs})


@pytest.mark.slow
@pytest.mark.parametrize("source", ["fair", "SELECT * FROM fair", "its_view"])
def test_an_earlier_output_that_is_now_the_input_is_not_replaced(database, source):
    rows = write(database, database.load(unfair()), suite=[disparity(0.3)]).rows_kept
    database.execute("CREATE VIEW its_view AS SELECT * FROM fair")
    repair = write(database, source)
    assert repair.status == "skipped"
    assert "input is read from the output" in repair.summary or "depend on it" in repair.summary
    assert len(database.fetch("fair")) == rows


@pytest.mark.slow
@pytest.mark.parametrize("database", ["sqlite", "postgresql", "mysql"], indirect=True)
def test_a_rejected_repair_leaves_the_old_output(database):
    source = database.load(unfair())
    built_in = [
        gxe.ExpectColumnValuesToBeUnique(column="id"),
        gxe.ExpectColumnValuesToBeOfType(column="g", type_="TEXT"),
        gxe.ExpectColumnMeanToBeBetween(column="y", min_value=0.1),
        gxe.ExpectColumnMeanToBeBetween(column="g", min_value=1, severity="warning"),
    ]
    first = write(database, source, suite=[disparity(0.3), *built_in])
    assert first.status == "repaired", first.summary
    repair = write(database, source, suite=[disparity(), gxe.ExpectTableRowCountToEqual(value=200)])
    assert (repair.status, repair.output) == ("rejected", None)
    assert (len(database.fetch("fair")), database.tables()) == (first.rows_kept, {source, "fair"})


@pytest.mark.slow
def test_nothing_is_visible_before_it_is_validated(database, monkeypatch):
    source, seen = database.load(unfair()), []
    before_validation(monkeypatch, lambda: seen.append(database.tables()))
    assert write(database, source).status == "repaired"
    (visible,) = seen
    drafts = {each for each in visible if each.startswith("gx_fairness_draft_")}
    assert visible - drafts == {source}
    create_commits = database.name in ("mysql", "trino", "snowflake")
    assert len(drafts) == create_commits


@pytest.mark.slow
def test_rows_added_during_a_repair_stop_it(database, monkeypatch):
    from gx_fairness.engines.sql.output import TableOutput

    source, store = database.load(unfair()), TableOutput.store

    def store_late(output, rows):
        database.execute(f"INSERT INTO {source} VALUES ('c', 1, 999)")
        return store(output, rows)

    monkeypatch.setattr(TableOutput, "store", store_late)
    repair = write(database, source)
    assert (repair.status, database.tables()) == ("skipped", {source})
    assert "data changed" in repair.summary


@pytest.mark.slow
@pytest.mark.parametrize("has_old", [True, False], ids=["replacing", "first"])
def test_a_failure_while_publishing_leaves_things_as_they_were(database, has_old):
    table = database.load(unfair())
    old = write(database, table).rows_kept if has_old else None
    before = database.tables()
    source = SqlSource(Relation(Database(database.engine), database.sa.table(table)))
    output = source.output_at("fair", None)
    output.store(source)
    with pytest.raises(ZeroDivisionError), output.publishing():
        _ = 1 / 0
    output.discard()
    assert database.tables() == before
    assert not has_old or len(database.fetch("fair")) == old


@pytest.mark.parametrize("database", ["sqlite", "postgresql", "mysql"], indirect=True)
def test_under_autocommit_a_refused_repair_leaves_the_old_output(database):
    rows = write(database, database.load(unfair()), suite=[disparity(0.3)]).rows_kept
    engine = database.sa.create_engine(database.url, isolation_level="AUTOCOMMIT")
    source = SqlSource(Relation(Database(engine), subquery_of("SELECT * FROM fair")))
    output = source.output_at("fair", None)
    output.store(source)
    with pytest.raises(gxf.ConfigError, match="input is read from"), output.publishing():
        pass
    output.discard()
    assert len(database.fetch("fair")) == rows
    with engine.connect() as connection:  # the caller's setting is as it was
        connection.exec_driver_sql("DELETE FROM fair")
    engine.dispose()
    assert database.fetch("fair").empty


@pytest.mark.parametrize("database", ["postgresql", "mysql"], indirect=True)
def test_a_table_in_use_is_not_waited_for_without_end(database, monkeypatch):
    monkeypatch.setattr(flavors, "LOCK_SECONDS", 1)
    source = database.load(unfair())
    rows = write(database, source, suite=[disparity(0.3)]).rows_kept
    with database.engine.connect() as reader:
        reader.exec_driver_sql("SELECT * FROM fair").all()
        # Without a limit the test fails when this lets the repair through, and does not hang.
        release = threading.Timer(30, reader.rollback)
        release.start()
        repair = write(database, source)
        release.cancel()
    assert re.search("Cannot write the table fair: .*ock (wait )?timeout", repair.summary)
    assert (len(database.fetch("fair")), database.tables()) == (rows, {source, "fair"})
    assert write(database, source).status == "repaired"


def test_the_mark_is_found_in_ansi_mode(mysql):
    source = mysql.load(unfair())
    mysql.load(unfair(), "Fair")
    ansi = backends.MySql(f"{mysql.url}&sql_mode=ANSI")
    assert [write(ansi, source).status for _ in range(2)] == ["repaired"] * 2
    assert "not written by gx_fairness" in write(ansi, source, "Fair").summary


def test_invisible_columns_are_not_lost(mysql):
    source = mysql.load(unfair())
    mysql.execute(f"ALTER TABLE {source} ADD note INT DEFAULT 7 INVISIBLE")
    assert "would lack the invisible column(s) 'note'" in write(mysql, source).summary
    assert mysql.tables() == {source}
    assert write(mysql, f"SELECT g, y, note FROM {source}").status == "repaired"
    assert set(mysql.fetch("fair")["note"]) == {7}


def test_postgresql_grants_outlive_a_replacement(postgresql):
    source, name = postgresql.load(unfair()), '"Fair 5% :x"'
    reader, narrow, barred = roles = [backends.unique(each) for each in ('"A :%', "b", "c")]
    reader = roles[0] = f'{reader}"'.replace(":", r"\:")
    name = name.replace(":", r"\:")
    postgresql.execute(
        *(f"CREATE ROLE {role}" for role in roles),
        f"ALTER DEFAULT PRIVILEGES IN SCHEMA {postgresql.schema} GRANT ALL ON TABLES TO {barred}",
    )

    def grants():
        query = "SELECT grantee, privilege_type, column_name, is_grantable FROM "
        query += "information_schema.column_privileges WHERE table_name LIKE 'Fair%' "
        query += "AND table_schema = current_schema()"
        return set(map(tuple, postgresql.fetch(query).to_numpy().tolist()))

    write(postgresql, source, "Fair 5% :x")
    postgresql.execute(
        f"GRANT SELECT ON {name} TO {reader} WITH GRANT OPTION",
        f"GRANT UPDATE (y) ON {name} TO {narrow}, PUBLIC",
        f"REVOKE ALL ON {name} FROM {barred}",
    )
    before = grants()
    assert (narrow, "UPDATE", "y", "NO") in before
    assert write(postgresql, source, "Fair 5% :x").status == "repaired"
    assert grants() == before
    postgresql.execute(f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY")
    assert "has row-level security" in write(postgresql, source, "Fair 5% :x").summary


def test_mysql_grants_outlive_a_replacement(mysql):
    source, user = mysql.load(unfair()), backends.unique("reader")
    write(mysql, source, suite=[disparity(0.3)])
    mysql.execute(
        f"CREATE USER {user}@'127.0.0.1' IDENTIFIED BY 'reads-only'",
        f"GRANT SELECT ON fair TO {user}@'127.0.0.1'",
    )
    assert write(mysql, source).status == "repaired"
    url = mysql.engine.url.set(username=user, password="reads-only")
    reader = backends.MySql(url.render_as_string(hide_password=False))
    assert len(reader.fetch("fair")) == most_rows_of_unfair()
    refused = reader.repair("fair", [disparity(0.02)], output_table="fairer")
    assert "Cannot write the table fairer: INSERT, CREATE command denied" in refused.summary


def test_a_dropped_connection_changes_nothing(postgresql, monkeypatch):
    source = postgresql.load(unfair())
    old = write(postgresql, source, suite=[disparity(0.3)]).rows_kept
    cut = (
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE pid <> pg_backend_pid()"
        f" AND relation = CAST('{source}' AS regclass)"
    )
    before_validation(monkeypatch, lambda: postgresql.execute(cut))
    repair = write(postgresql, source)
    assert repair.status == "skipped"
    assert "the connection was lost" in repair.summary
    assert (len(postgresql.fetch("fair")), postgresql.tables()) == (old, {source, "fair"})


def test_a_reader_can_gate_but_not_write(postgresql):
    source, role = postgresql.load(unfair()), backends.unique("reader")
    postgresql.execute(
        f"CREATE ROLE {role} LOGIN PASSWORD 'reads-only'",
        f"GRANT USAGE ON SCHEMA {postgresql.schema} TO {role}",
        f"GRANT SELECT ON {source} TO {role}",
    )
    url = postgresql.engine.url.set(username=role, password="reads-only")
    reader = backends.Sql(url.render_as_string(hide_password=False))
    try:
        repair = write(reader, source)
        assert "Cannot write the table fair: permission denied" in repair.summary
        assert (repair.status, postgresql.tables()) == ("skipped", {source})
        assert reader.repair(source, [disparity()]).rows_kept == most_rows_of_unfair()
    finally:
        postgresql.execute(f"DROP OWNED BY {role}", f"DROP ROLE {role}")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"output_path": "fair.csv"}, "Set output_table"),
        ({"output_table": "x" * 64}, "1 to 63 bytes"),
        ({"output_table": "nowhere.fair"}, 'schema "nowhere" does not exist'),
        ({"output_table": "fair", "key_columns": ["ID"]}, "no column 'ID'"),
        ({"output_table": "fair", "removed_keys_path": "keys.csv"}, "need key_columns"),
    ],
)
def test_mistakes_are_named(postgresql, fields, message):
    source = postgresql.load(unfair())
    assert message in postgresql.repair(source, [disparity()], **fields).summary
    assert postgresql.tables() == {source}


def test_a_dataframe_has_no_output_table(pandas):
    assert "needs a batch in a database" in write(pandas, unfair()).summary


def test_adult_on_postgresql(postgresql, adult, tmp_path):
    actions = [
        gxf.UndersampleAction(name="repair", output_table="fair"),
        gxf.RecordAction(name="record", directory=tmp_path),
    ]
    run = postgresql.run(postgresql.load(adult.frame), [disparity(**adult.fields)], actions)
    (repair,) = gxf.remediations(run)
    assert not run.success
    assert repair.details["measures"][0]["before"] == pytest.approx(0.281173, abs=1e-6)
    kept = postgresql.fetch("fair")
    rates = (kept["income"] == ">50K").groupby([kept["race"], kept["sex"]]).mean()
    assert len(kept) == 29_026
    assert rates.max() - rates.min() <= 0.10 + 1e-12
    (record,) = tmp_path.rglob("*.json")
    assert "29026" in record.read_text()
    assert postgresql.engine.url.password not in record.read_text()


@pytest.mark.slow
def test_the_example(database, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", database.url])
    runpy.run_path(str(ROOT / "examples/sql_gate_and_repair.py"), run_name="__main__")
    assert "The input passes: False" in capsys.readouterr().out
    kept = database.fetch("example_applicants_fair")
    assert (
        gap(kept.assign(g=kept["sex"] + (kept["age"] < 45).astype(str), y=kept["approved"])) < 0.101
    )
