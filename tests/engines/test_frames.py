"""Polars frames and Arrow tables work wherever a pandas frame does, and come back as they went."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from great_expectations.expectations.row_conditions import Column

import gx_fairness as gxf
from gx_fairness.engines.choice import source_of_frame
from gx_fairness.engines.frames import arrow_text, kinds
from tests.engines.samples import disparity, unfair
from tests.support import FIELDS
from tests.test_examples import example  # noqa: F401

pl = pytest.importorskip("polars")


def typed():
    table = pa.Table.from_pandas(unfair(), preserve_index=False)
    more = {
        "big": pa.array([2**62 + 1, None] * 100),
        "small": pa.array([1, None] * 100, pa.uint8()),
        "price": pa.array([Decimal("1.10"), None] * 100),
        "day": pa.array([dt.date(2026, 1, 1), None] * 100),
        "list": pa.array([[1], []] * 100),
        "view": pa.array(["a text of more than twelve bytes", None] * 100, pa.string_view()),
        "coded": pa.array(["x", "z"] * 100).dictionary_encode(),
        "^n.*$": pa.array([3, 2] * 100, pa.int16()),
    }
    return pa.table({**dict(zip(table.column_names, table.columns, strict=True)), **more})


def schema(data):
    return data.schema if isinstance(data, pa.Table) else data.collect_schema()


def records(data):
    return data.to_pylist() if isinstance(data, pa.Table) else data.lazy().collect().to_dicts()


@pytest.mark.slow
def test_a_repair_keeps_the_kind_the_types_and_the_rows_that_pandas_keeps(in_memory):
    data = in_memory.load(typed())
    kept = gxf.undersample(data, [disparity()], seed=3).data
    assert (type(kept), schema(kept)) == (type(data), schema(data))
    ids = gxf.undersample(unfair(), [disparity()], seed=3).data["id"].tolist()
    assert records(kept) == [row for row in records(data) if row["id"] in ids]
    lowered = gxf.undersample(data, [disparity(count_column="^n.*$")]).data
    assert (type(lowered), schema(lowered)) == (type(data), schema(data))
    weighed = gxf.reweigh(data, [disparity()]).data
    weights = [row.pop("fairness_weight") for row in records(weighed)]
    assert weights == gxf.reweigh(unfair(), [disparity()]).data["fairness_weight"].tolist()
    assert gxf.undersample(data, [disparity(0.5)]).data is data


def test_counting_makes_no_pandas_copy(in_memory, monkeypatch):
    for kind in kinds.Frame.__subclasses__():
        monkeypatch.delattr(kind, "to_pandas")
    columns = ["g", "big", "small", "price", "day", "view", "coded"]
    check = disparity(protected_columns=columns, row_condition=Column("coded") == "x")
    (result,) = in_memory.results(in_memory.load(typed()), [check])
    assert result.observed_value == pytest.approx(0.4)
    labels = list(result.details["subgroups"][0]["labels"].values())
    assert labels[1:5] == [2**62 + 1, 1, 1.1, "2026-01-01"]


@pytest.mark.slow
def test_the_other_functions_give_what_they_give_for_pandas(in_memory):
    def answers(data):
        drift = gxf.ExpectSubgroupRatesToBeStable.from_data(data, threshold=0.1, **FIELDS)
        return (
            gxf.measure(data, ["g"], "y", 1).impact_ratio,
            gxf.tradeoff(data, disparity(), [0.1, 0.2])["rows_kept"].tolist(),
            gxf.fairest_subset(data, disparity(), keep=0.9).rows_kept,
            drift.baseline,
            gxf.boundary_distance(data, [disparity()]).tolist(),
            gxf.evaluate_repair(data, [disparity()], trials=1).scores.to_json(),
        )

    assert answers(in_memory.load(unfair())) == answers(unfair())


def test_the_sampler_gives_back_what_it_was_given(in_memory):
    rows = unfair()
    X = in_memory.load(rows[["g", "id"]])
    y = pa.chunked_array([rows["y"]]) if in_memory.name == "arrow" else pl.Series(rows["y"])
    expected = gxf.FairUndersampler([disparity()]).fit_resample(rows[["g", "id"]], rows["y"])
    kept, outcomes = gxf.FairUndersampler([disparity()]).fit_resample(X, y)
    assert (type(kept), type(outcomes)) == (type(X), type(y))
    assert in_memory.fetch(kept)["id"].tolist() == expected[0]["id"].tolist()
    assert outcomes.to_numpy().tolist() == expected[1].tolist()


def test_a_lazy_frame_is_counted_without_its_other_columns():
    lazy = pl.from_pandas(unfair()).lazy().with_columns(broken=pl.col("g").cast(pl.Int64))
    check = disparity(row_condition=Column("id") >= 0)
    assert check.definition().counts_in(source_of_frame(lazy)).total == 200
    with pytest.raises(gxf.DataError, match="Polars cannot read the data"):
        disparity(protected_columns=["broken"]).definition().counts_in(source_of_frame(lazy))


def test_a_lazy_frame_that_changes_is_not_repaired():
    frames = iter([unfair(), unfair().head(190)] * 5)
    lazy = (
        pl.from_pandas(unfair())
        .lazy()
        .map_batches(lambda _: pl.from_pandas(next(frames)), projection_pushdown=False)
    )
    source = source_of_frame(lazy)
    counts = disparity().definition().counts_in(source)
    with pytest.raises(gxf.DataError, match="The data changed"):
        source.keep(counts, counts.rows - 1, 0)


def test_an_enum_keeps_its_order():
    frame = pl.from_pandas(unfair())
    levels = pl.Series(["low", "high"] * 100, dtype=pl.Enum(["low", "mid", "high"]))
    check = disparity(row_condition=Column("level") > "mid")
    assert (
        check.definition().counts_in(source_of_frame(frame.with_columns(level=levels[:200]))).total
        == 100
    )
    later = frame.with_columns(level=levels.sort())
    assert set(check.definition().counts_in(source_of_frame(later)).cells) == {("b", 0), ("b", 1)}


@pytest.mark.parametrize(
    ("values", "dtype", "cause"),
    [(["a"], pl.Object, "Cast it"), ([[1]], None, "nested"), ([{"a": 1}], None, "nested")],
    ids=["objects", "lists", "structs"],
)
def test_columns_that_hold_no_labels_are_refused(values, dtype, cause):
    frame = pl.DataFrame({"g": pl.Series(values * 2, dtype=dtype), "y": [0, 1]})
    with pytest.raises(gxf.DataError, match=cause):
        disparity().definition().counts_in(source_of_frame(frame))


@pytest.mark.parametrize("stored", [pa.string(), pa.dictionary(pa.int8(), pa.string())], ids=str)
def test_arrow_dtypes_of_pandas_take_the_fast_path(stored):
    column = pd.Series(["a", None, "b"] * 500, dtype=pd.ArrowDtype(stored))
    assert arrow_text.holds_arrow_text(column.dtype)
    codes, labels = arrow_text.encode_text(column)
    assert (codes.dtype, codes[:3].tolist(), labels) == (np.int8, [0, -1, 1], ["a", "b"])


def test_the_polars_example(example):  # noqa: F811
    assert "repaired: Removed" in example("polars_gate_and_repair")
    assert 3000 < len(pl.read_parquet("fair.parquet")) < 4000


def test_a_window_of_a_lazy_frame_is_explained_as_that_of_an_eager_one():
    frame = pl.from_pandas(unfair().assign(day="2026-01-01", city=list("xyzz") * 50))
    gap = {"type": "expect_intersectional_disparity_to_be_below", "threshold": 0.1}
    window = {"column": "day", "period": "day"}
    config = {**FIELDS, "expectations": [gap], "window": window, "explain": True}
    eager, lazy = (gxf.run(config, data=e, as_of="2026-01-02") for e in (frame, frame.lazy()))
    assert lazy.explanation["proxies"]["auc"] == eager.explanation["proxies"]["auc"] != {}


def test_sparse_columns_are_read():
    frame = unfair().astype({"y": pd.SparseDtype(float, 0), "id": pd.SparseDtype(float, 0)})
    assert gxf.check(frame, [disparity()]).results[0].observed_value == pytest.approx(0.4)


def test_a_column_in_the_index_is_named():
    assert "reset_index()" in gxf.check(unfair().set_index("g"), [disparity()]).summary


def test_an_unnamed_index_of_keys_is_written(tmp_path):
    frame = unfair().set_axis([f"u{number}" for number in range(200)])
    gap = {"type": "expect_intersectional_disparity_to_be_below", "threshold": 0.1}
    remediate = {"output": str(tmp_path / "fair.csv")}
    gxf.run({**FIELDS, "expectations": [gap], "remediate": remediate}, data=frame)
    written = pd.read_csv(tmp_path / "fair.csv")
    assert written["index"].tolist() == [f"u{number}" for number in written["id"]]
