"""A file that is read in many batches gives what it gives in one.

GX_FAIRNESS_FUZZ sets how many files are drawn, as ten times their number.
"""

import errno
import gc
import gzip
import io
import os
import pickle
import random
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gx_fairness as gxf
from gx_fairness.core.counts import Aggregate, Grouping, Key
from gx_fairness.core.errors import DataError, FairnessError
from gx_fairness.engines.frames import cells, picking
from gx_fairness.engines.frames.file import FileSource
from gx_fairness.engines.frames.source import FrameSource
from gx_fairness.engines.frames.stream import StreamSource
from gx_fairness.storage import batches, spool
from gx_fairness.storage.files import draft_rows
from gx_fairness.storage.reading import parsing
from gx_fairness.storage.reading.base import FileOptions, RequiredColumns
from gx_fairness.storage.writing.base import Batches
from tests.storage import awkward
from tests.storage.test_fuzz import NAMES, ROUNDS

NEEDS = RequiredColumns([*NAMES, "id"], NAMES[:2], [*NAMES, "id"], NAMES, ["id"])
pytestmark = pytest.mark.usefixtures("cli")


@contextmanager
def small_batches(characters=8000):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCH_ROWS", 97)
        patch.setattr(batches, "BATCH_CHARACTERS", characters)
        patch.setattr(batches, "FEW_ROWS", 2)
        patch.setattr(spool, "_MOST_BYTES_IN_MEMORY", 5000)
        patch.setattr(picking, "_ROWS_IN_A_BAND", 3)
        yield


def shown(frame):
    cells = frame.astype(object).where(frame.notna(), None)
    return repr((frame.dtypes.to_dict(), cells.to_numpy().tolist(), frame.index.tolist()))


def content(path):
    if path.suffix != ".parquet":
        return path.read_bytes()
    table = pq.read_table(path)
    return table.schema.types, table.to_pydict(), shown(table.to_pandas())


def read_and_written(options, output):
    """All that can be seen of a folder of files, up to the first refusal."""
    seen = []
    try:
        source = FileSource(Path("in"), FileOptions(**options), NEEDS)
        seen += [source.schema(), shown(source.all_columns())]
        written = source.output_at(None, output)
        written.check()
        written.store(source)
        with written.publishing():
            pass
    except FairnessError as error:
        return [*seen, str(error)]
    return [*seen, content(Path(output))]


@pytest.mark.slow
@pytest.mark.parametrize("draw", [awkward.exports, awkward.late_cells])
def test_awkward_files_are_read_refused_and_written_alike(draw):
    for rng in map(random.Random, range(ROUNDS // 10)):
        shutil.rmtree("in", ignore_errors=True)
        for name, text in (files := draw(rng)).items():
            Path("in", name).parent.mkdir(parents=True, exist_ok=True)
            Path("in", name).write_bytes(text)
        task = rng.choice(awkward.OPTIONS), rng.choice(["out.csv", "out.parquet"])
        whole = read_and_written(*task)
        with small_batches(rng.choice([150, 300])):
            assert read_and_written(*task) == whole, (files, task)


@pytest.mark.slow
def test_the_quick_parser_and_the_slow_one_find_the_same_rows(tmp_path):
    def rows(text, is_quick):
        (path := tmp_path / "lines").write_bytes(text.encode())
        with path.open(encoding="utf-8", newline="") as file:
            parser = parsing.Parser(file, ",", False, 2)
            if not is_quick:
                parser._even_rows = lambda _: None
            try:
                return [row for each in parser.batches(0) for row in each.itertuples(name=None)]
            except DataError as error:
                return str(error)

    pieces = [*'a ,,""\r\n\ufeff\\', "\r\n", "a,b\n", '"a",""\n', ',"\n"\n']
    for rng in map(random.Random, range(3 * ROUNDS)):
        text = "".join(rng.choices(pieces, k=rng.randrange(1, 7)))
        with small_batches(rng.choice([1, 4, 99])):
            quick = rows(text, is_quick=True)
        assert quick == rows(text, is_quick=False), text


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("odd", ["é", "", None, " a ", "a,b", 'a"b', "a\nb", "a\rb"])
def test_later_batches_of_text_are_written_as_pandas_writes_them(odd, width):
    rows = pd.DataFrame([["a", "b"], [odd, "c"], ["d", "e"]], dtype="string").iloc[:, :width]
    draft_rows(Batches(3, lambda: [rows[:1], rows[1:]]), Path("out.csv"), Path("out.csv"))
    expected = rows.to_csv(index=False, lineterminator="\r\n" if odd == "a\rb" else None)
    assert Path("out.csv").read_bytes() == expected.encode()


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("f,1,2,3\n", "Row 45 has 4 cells"),
        ('f,1,"2\n', 'Row 45 has a quote (") that is never closed'),
        ("result,sex,income\n", "Row 45 ('result, sex, income') looks like another header"),
        ("m;0;7\n", "Row 45 ('m;0;7') does not line up"),
        ("Total,1,9\n", "`skip_footer: 1`"),
    ],
)
def test_a_late_fault_is_named_with_its_row(last, message):
    rows = "f,1,5\nm,0,7\n" * 10
    Path("data.csv").write_text(f'Loans\nsex,result,income\n{rows}\nf,0,"a\nb"\n{rows}{last}')
    with small_batches(100), pytest.raises(DataError) as raised:
        FileSource(Path("data.csv"), FileOptions(), NEEDS)
    assert message in str(raised.value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("usual", "last", "first_and_last"),
    [
        ("5", "7", [5, 7]),
        ("5", "7.5", [5.0, 7.5]),
        ("5", "", [5.0, None]),
        ("5", "007", ["5", "007"]),
        ("true", "", [True, None]),
        ("true", "maybe", ["true", "maybe"]),
        ("1.000", "2,5", [1000.0, 2.5]),
        ("1.000", "2.5", [1.0, 2.5]),
    ],
)
def test_the_last_cell_decides_what_the_first_one_means(usual, last, first_and_last):
    Path("data.csv").write_text("sex;result;income\n" + f"f;1;{usual}\n" * 120 + f"m;0;{last}\n")
    with small_batches(200):
        column = FileSource(Path("data.csv"), FileOptions(), NEEDS).data["income"].iloc[[0, -1]]
    assert repr(column.astype(object).where(column.notna(), None).tolist()) == repr(first_and_last)


@pytest.mark.parametrize(("byte", "message"), [(b"\xe9", "not utf-8 text"), (b"\0", "NUL")])
def test_a_bad_byte_beyond_the_first_lines_is_refused(byte, message):
    Path("data.csv").write_bytes(b"sex,result,income\n" + b"f,1,5\n" * 30_000 + b"m,0," + byte)
    with small_batches(50_000), pytest.raises(DataError, match=message):
        FileSource(Path("data.csv"), FileOptions(), NEEDS)


def outcome(config):
    shutil.rmtree("out", ignore_errors=True)
    run = gxf.run(config, as_of="2026-02-10" if "window" in Path(config).read_text() else None)
    assert run.error is None
    assert run.repair is None or run.repair.status == "repaired"
    told = {key: run.to_dict().get(key) for key in ("results", "repair", "data", "explanation")}
    assert "error" not in (run._profile or {})
    files = {p.name: content(p) for p in Path("out").glob("*") if "manifest" not in p.name}
    return told, run._profile, files, run.repair and shown(run.repair.data)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*deprecated as of GX Core")
@pytest.mark.parametrize(
    ("name", "path"),
    [
        *((name, "data.csv.gz") for name in ("conditions", "undersample", "counts", "weights")),
        *((name, "data.parquet") for name in ("conditions", "amounts", "reweigh", "own checks")),
        *(("profile", path) for path in ("data.csv.gz", "parts")),
        *((name, "data.csv.gz") for name in ("diagnosis", "boundary", "for a model")),
        ("to text", "indexed.parquet"),
        ("oversample", "parts"),
        ("window and join", "parts"),
    ],
)
def test_runs_give_the_same_results_and_files(name, path):
    awkward.save_people()
    whole = outcome(config := awkward.config(name, path))
    with small_batches():
        assert outcome(config) == whole


@pytest.fixture
def people():
    awkward.save_people()
    with small_batches():
        yield FileSource(Path("data.parquet"), FileOptions(), RequiredColumns(["g", "y"]))


def test_sums_round_as_they_do_in_one_frame(people, monkeypatch):
    monkeypatch.setattr(cells, "_CHUNK_ROWS", 70)
    grouping = Grouping.of([Key("g")], [Aggregate("sum", (Key("pay", "amount"),))])
    streamed, loaded = (e.count(grouping) for e in (people, FrameSource(awkward.people())))
    assert streamed == loaded
    assert streamed.aggregates["sum"].tolist() == loaded.aggregates["sum"].tolist()


def test_a_cell_loses_the_rows_with_the_lowest_lots(people):
    counts = people.count(Grouping.of([Key("g"), Key("y")]))
    kept = np.array([0, *counts.rows[1:-1] // 3, counts.rows[-1]])
    rows = people.data.assign(lot=np.random.default_rng(7).random(people.row_count()))
    expected = [
        rows[(rows.g == g) & (rows.y == y)].nlargest(size, "lot")
        for (g, y), size in zip(counts.cells, kept, strict=True)
    ]
    assert people.keep(counts, kept, 7).data.index.tolist() == sorted(pd.concat(expected).index)


def test_copies_go_to_the_first_rows_of_one_shuffle(people):
    counts = people.count(Grouping.of([Key("y")]))
    rows = np.random.default_rng(7).permutation(np.flatnonzero(people.data.y == "yes"))
    copied = people.repeat(counts, np.array([0, len(rows) + 20]), 7).data
    assert copied.index[copied.fairness_copy == 1].tolist() == sorted([*rows, *rows[:20]])


def test_a_repair_with_a_window_and_a_join_loads_no_column_of_the_data(monkeypatch):
    load = StreamSource.loaded.func

    def only_the_joined_table(source):
        assert "region" in source.file.names
        return load(source)

    monkeypatch.setattr(StreamSource.loaded, "func", only_the_joined_table)
    awkward.save_people()
    run = gxf.run(awkward.config("window and join", "data.parquet"), as_of="2026-02-10")
    assert (run.error, run.repair.status) == (None, "repaired")


def repaired(data, output, method):
    shared = {"protected_columns": ["g"], "outcome_column": "y", "favorable_outcome": "yes"}
    psi = {"type": "expect_intersectional_disparity_to_be_below", "threshold": 0.1}
    repair = {"remediate": {"output": output, "method": method}}
    run = gxf.run({"data": data, "expectations": [psi], **shared, **repair})
    assert (run.error, run.repair and run.repair.status) == (None, "repaired")


def unfair(**columns):
    """200 rows. Oversampling never copies the first."""
    outcomes = ["no"] * 60 + ["yes"] * 100 + ["no"] * 40
    return pd.DataFrame({"g": ["a"] * 100 + ["b"] * 100, "y": outcomes, **columns})


@pytest.mark.parametrize(
    ("path", "first", "others"),
    [("in.jsonl", 1.5, 1), ("in.jsonl", [1.5], [1]), ("in.xlsx", 1.5, 1)],
)
def test_copies_have_the_type_that_all_rows_give_their_column(path, first, others):
    rows = unfair(v=pd.Series([first, *[others] * 199], dtype=object))
    if path.endswith("xlsx"):
        rows.to_excel(path, index=False)
    else:
        rows.to_json(path, orient="records", lines=True)
    repaired(path, "out.parquet", "oversample")
    cells = pq.read_table("out.parquet")["v"].to_pylist()
    assert cells == [first, *[others] * max(len(cells) - 1, 200)]


@pytest.mark.parametrize("step", [0, 100])
def test_parts_may_have_more_categories_together_than_their_codes_can_count(step):
    Path("in").mkdir()
    towns = [f"town {n + step * part}" for part in range(2) for n in range(100)]
    for start in 0, 100:
        part = unfair(town=towns)[start : start + 100].astype({"town": "category"})
        part.to_parquet(f"in/{start}.parquet", index=False)
    repaired("in", "out.parquet", "reweigh")
    old, new = (pq.read_schema(each).field("town").type for each in ("in/0.parquet", "out.parquet"))
    assert new.index_type == (pa.int32() if step else old.index_type)
    assert pd.read_parquet("out.parquet")["town"].tolist() == towns


@pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 21, reason="Arrow cannot store views yet")
def test_views_of_text_are_repaired_and_keep_their_type():
    notes = pa.array([f"the note on row {n}" for n in range(200)], pa.string_view())
    pq.write_table(pa.table(unfair()).append_column("note", notes), "in.parquet")
    repaired("in.parquet", "out.parquet", "reweigh")
    assert pq.read_table("out.parquet")["note"].combine_chunks().equals(notes)


@pytest.mark.parametrize("last", ["0s", "9h", "5ms", "5us", "5ns"])
def test_times_have_one_spelling_in_all_batches_of_a_csv_file(last):
    spans = pd.Series(pd.to_timedelta(["1D", None, "2D", "180D", last]))
    times = spans + pd.Timestamp("2026-01-05")
    rows = pd.DataFrame({"span": spans, "time": times, "zoned": times.dt.tz_localize("EST5EDT")})
    draft_rows(Batches(5, lambda: [rows[:1], rows[1:2], rows[2:]]), Path("o.csv"), Path("o.csv"))
    draft_rows(Batches.of(rows), Path("whole.csv"), Path("whole.csv"))
    assert Path("o.csv").read_bytes() == Path("whole.csv").read_bytes()
    written = pd.read_csv("o.csv")
    assert written["time"].to_csv() == times.to_csv(header=["time"])
    assert pd.to_timedelta(written["span"]).tolist() == spans.tolist()
    assert pd.to_datetime(written["zoned"], utc=True).tolist() == rows["zoned"].tolist()


@pytest.mark.parametrize("header", ["sex,result,income", 'sex,result,income,"note'])
def test_an_open_quote_does_not_draw_the_rest_of_the_file_into_memory(header, monkeypatch):
    monkeypatch.setattr(parsing, "_LONGEST_OPEN_QUOTE", 1000)
    row = 1 if '"' in header else 3
    file = io.StringIO(f"{header}\nf,1,5\n" + 'm,0,"7\n' * (row > 1) + "f,1,5\n" * 1000)
    with small_batches(50), pytest.raises(DataError, match=f"Row {row} .* open after 1,000 char"):
        list(parsing.Parser(file, ",", False, 3).batches(1))
    assert file.tell() < 1200


def test_a_nul_is_refused_in_a_cell_that_goes_on_beyond_its_batch():
    file = io.StringIO('f,"a long note\nthat holds \0"\n')
    with small_batches(5), pytest.raises(DataError, match="NUL"):
        list(parsing.Parser(file, ",", False, 2).batches(0))


def test_long_texts_that_recur_are_written_in_short_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_TEXT_BYTES", 10_000)
    pd.DataFrame({"terms": ["x" * 1000] * 500}).to_parquet("data.parquet")
    file = FileSource(Path("data.parquet"), FileOptions(), RequiredColumns()).file
    assert {len(each) for each in file.rows_for(Path("out.parquet"))[0].read()} == {10}


def test_long_texts_make_short_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_TEXT_BYTES", 10_000)
    pd.DataFrame({"note": [f"{n:1000}" for n in range(50)]}).to_parquet("data.parquet")
    file = FileSource(Path("data.parquet"), FileOptions(), RequiredColumns()).file
    written = [len(each) for each in file.rows_for(Path("out.parquet"))[0].read()]
    assert max(*np.diff(file.edges), *written) <= 10


def test_a_file_that_changes_between_passes_is_refused(people):
    pq.write_table(awkward.people().take(np.arange(240)[::-1]), "data.parquet")
    with pytest.raises(DataError, match=r"data\.parquet changed while it was checked"):
        people.count(Grouping.of([Key("member")]))


def test_a_file_that_grows_while_it_is_read_is_refused(monkeypatch):
    def grow(text):
        with Path("data.csv").open("a") as file:
            file.write("\n" * (file.tell() < 30))
        return batches.compact(text)

    Path("data.csv").write_text("sex,result,income\nf,1,5\n")
    monkeypatch.setattr(parsing, "compact", grow)
    with pytest.raises(DataError, match="changed while it was checked"):
        FileSource(Path("data.csv"), FileOptions(), NEEDS)


def test_what_was_judged_can_be_loaded_after_the_file_is_gone(people):
    Path("data.parquet").unlink()
    assert people.data["g"].tolist() == awkward.people()["g"].to_pylist()


def test_a_temporary_folder_that_takes_nothing_is_named(monkeypatch):
    awkward.save_people()
    monkeypatch.setattr(tempfile, "tempdir", os.fspath(Path("missing")))
    with small_batches(), pytest.raises(DataError, match="Set TMPDIR"):
        FileSource(Path("data.csv.gz"), FileOptions(), RequiredColumns())


def test_a_full_disk_is_the_error_of_the_run(monkeypatch):
    class Full(io.BytesIO):
        def write(self, content):
            if self.tell() > 2000:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(content[:500])

    awkward.save_people()
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    with small_batches():
        run = gxf.run(awkward.config("undersample", "data.csv.gz"))
    assert "No space left on device. Set TMPDIR" in run.error
    assert not Path("out/rows.parquet").exists()


@pytest.fixture
def temporary_files(monkeypatch):
    """Those that are opened. The collector is off, as it may not come for hours."""
    files, make = [], tempfile.TemporaryFile

    def noted(**options):
        files.append(make(**options))
        return files[-1]

    monkeypatch.setattr(tempfile, "TemporaryFile", noted)
    gc.disable()
    yield files
    gc.enable()


def test_the_temporary_file_has_no_name_and_one_reader(temporary_files, people):
    people.all_columns()
    (status,) = (os.fstat(each.fileno()) for each in temporary_files)
    assert (status.st_nlink, status.st_mode & 0o077) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "last", "fails"),
    [("amounts", "", False), ("undersample", "," * 20 + "x", True), ("unwritable", "", True)],
)
def test_temporary_files_go_when_a_run_ends(temporary_files, name, last, fails):
    awkward.save_people()
    Path("data.csv").write_bytes(gzip.decompress(Path("data.csv.gz").read_bytes()) + last.encode())
    with small_batches():
        run = gxf.run(awkward.config(name, "data.csv"))
    assert bool(run.error) == fails
    assert {each.closed for each in temporary_files} == {True}


def test_a_pickled_run_has_its_repaired_rows():
    awkward.save_people()
    run = gxf.run(awkward.config("undersample", "data.parquet"))
    assert shown(pickle.loads(pickle.dumps(run)).repair.data) == shown(run.repair.data)
