"""A table of counts gives the results and the repairs of the rows that it stands for."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from great_expectations.expectations.row_conditions import Column

import gx_fairness as gxf
from gx_fairness.views.summary import readings
from tests.engines.samples import disparity
from tests.support import FIELDS, judge

# Admitted and applied, for departments A to F (Bickel, Hammel and O'Connell 1975).
MEN = [(512, 825), (353, 560), (120, 325), (138, 417), (53, 191), (22, 373)]
WOMEN = [(89, 108), (17, 25), (202, 593), (131, 375), (94, 393), (24, 341)]
BERKELEY = pd.DataFrame(
    [
        (gender, department, admitted, people)
        for gender, figures in {"Male": MEN, "Female": WOMEN}.items()
        for department, (hits, size) in zip("ABCDEF", figures, strict=True)
        for admitted, people in ((1, hits), (0, size - hits))
    ],
    columns=["g", "dept", "y", "n"],
)


def expanded(table):
    return table.loc[table.index.repeat(table["n"].astype(int))].drop(columns="n")


def drawn_table(seed):
    random = np.random.default_rng(seed)
    cells = list(itertools.product("abc", ["x", "z", None], [0, 1], [0, 1]))
    table = pd.DataFrame(cells, columns=["g", "site", "y", "guess"])
    people = random.integers(5, 40, len(table)) * (1 + (table["g"] == "a") * table["y"])
    table["n"] = people * (random.random(len(table)) > 0.1)
    nobody = table.head(2).assign(g="nobody", n=0)
    table = pd.concat([table, nobody], ignore_index=True)
    return table.assign(w=random.choice([0.5, 1, 3], len(table)), p=random.random(len(table)))


def every_check(**counted):
    shared, sure = FIELDS | counted, {"confidence": 0.9, "on_inconclusive": "fail"}
    return [
        disparity(**counted, **sure),
        disparity(**counted, **sure, weight_column="w"),
        disparity(**counted, probability_column="p", weight_column="w"),
        disparity(**counted, prediction_column="guess", criterion="equalized_odds"),
        disparity(**counted, confounder_columns=["site"], min_subgroup_size=40),
        disparity(**counted, segment_by=["site"], **sure),
        disparity(**counted, row_condition=Column("site") != "x"),
        gxf.ExpectDifferentialFairnessToBeBelow(threshold=0.2, smoothing=1, **shared),
        gxf.ExpectNoSubgroupToBeLost(subgroups=[["a"], ["nobody"]], min_count=50, **shared),
        gxf.ExpectSubgroupSharesToMatchPopulation(population={"b": 0.5}, min_ratio=0.9, **shared),
    ]


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items() if key != "settings"}
    if isinstance(value, list):
        return list(map(rounded, value))
    if isinstance(value, str):
        return value.replace("people", "rows")
    return round(value, 9) if isinstance(value, float) else value


def test_berkeley(engine):
    sure = {"confidence": 0.95, "on_inconclusive": "pass"}
    (result,) = engine.results(engine.load(BERKELEY), [disparity(count_column="n", **sure)])
    assert result.observed_value == pytest.approx(0.141645, abs=1e-6)
    assert (result.verdict, result.details["rows"]["total"]) == ("fail", 4526)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_results_equal_those_of_the_expansion(engine, pandas, seed):
    table = drawn_table(seed)
    expected = pandas.results(expanded(table), every_check())
    found = engine.results(engine.load(table), every_check(count_column="n"))
    for own, reference in zip(found, expected, strict=True):
        assert reference.verdict != "error"
        assert rounded(own.details) == rounded(reference.details)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "dtype"), [(5, "int64"), (1, float), (7, str)])
def test_a_repair_lowers_the_counts_to_those_of_the_expansion(engine, seed, dtype):
    # A third of the people have no site, which is enough to hide any gap unless they are left out.
    at_x = (Column("site") == "x") & Column("site").is_not_null()

    def suite(**counted):
        return [disparity(**counted), disparity(row_condition=at_x, **counted)]

    table = drawn_table(seed).assign(id=lambda frame: range(len(frame)))
    expected = gxf.undersample(expanded(table), suite())
    repair = engine.repair(engine.load(table.astype({"n": dtype})), suite(count_column="n"))
    assert (repair.status, expected.status) == ("repaired", "repaired"), repair.summary
    assert (repair.rows_before, repair.rows_kept) == (expected.rows_before, expected.rows_kept)
    assert repair.details["removed"] == expected.details["removed"]
    lowered = engine.fetch(repair.data).sort_values("id", ignore_index=True)
    assert isinstance(lowered["n"][0], str) is (dtype is str)
    assert lowered["n"].astype(float).between(0, table["n"]).all()
    assert lowered["w"].tolist() == table["w"].tolist()
    sizes = expanded(lowered).groupby(["g", "y"]).size()
    assert sizes.to_dict() == expected.data.groupby(["g", "y"]).size().to_dict()


def test_people_go_from_every_row_of_a_cell_in_proportion():
    repair = gxf.undersample(BERKELEY, [disparity(0.02, count_column="n")])
    both = BERKELEY.assign(kept=repair.data["n"])
    totals = both.groupby(["g", "y"])[["n", "kept"]].transform("sum")
    assert (both["kept"] - both["n"] * totals["kept"] / totals["n"]).abs().max() < 1
    assert repair.data["n"].dtype == BERKELEY["n"].dtype


@pytest.mark.slow
def test_reweighing_gives_the_weights_of_the_expansion(engine):
    table = drawn_table(0)
    expected = gxf.reweigh(expanded(table), [disparity()])
    repair = engine.repair(engine.load(table), [disparity(count_column="n")], method="reweigh")
    weights = engine.fetch(repair.data).groupby(["g", "y"])["fairness_weight"].mean()
    assert weights["nobody"].tolist() == [1]
    reference = expected.data.groupby(["g", "y"])["fairness_weight"].mean()
    assert weights.drop("nobody").tolist() == pytest.approx(reference.tolist())


@pytest.mark.slow
@pytest.mark.parametrize("count", [-1, 2.5, None, float("inf")])
def test_a_count_that_is_no_number_of_people_is_unmeasurable(engine, count):
    table = BERKELEY.astype({"n": float})
    table.loc[3, "n"] = count
    (result,) = engine.results(engine.load(table), [disparity(1 / 2, count_column="n")])
    assert result.verdict == "unmeasurable"
    assert "'n'" in result.summary


def test_what_needs_single_rows_refuses_a_count_column():
    counted = disparity(count_column="n")
    with pytest.raises(gxf.ConfigError, match="count_column"):
        gxf.undersample(BERKELEY, [counted], removal_order=np.arange(24))
    with pytest.raises(gxf.ConfigError, match="count_column"):
        gxf.undersample(BERKELEY, [counted, disparity()])
    with pytest.raises(gxf.ConfigError, match="count_column"):
        gxf.evaluate_repair(BERKELEY, [counted])


def test_measure_and_baselines_count_people():
    measured = gxf.measure(BERKELEY, ["g"], "y", 1, count_column="n")
    assert measured.impact_ratio == pytest.approx(0.682, abs=5e-4)
    drift = gxf.ExpectSubgroupRatesToBeStable.from_data(
        BERKELEY, threshold=0.01, count_column="n", **FIELDS
    )
    assert judge(expanded(BERKELEY).assign(n=1), drift).value == 0


def test_sentences_count_people_and_not_rows(tmp_path):
    table = drawn_table(0)
    table.loc[0, "y"] = None
    strict = [
        disparity(count_column="n", **e)
        for e in ({"min_subgroup_size": 250}, {"max_excluded_share": 0})
    ]
    run = gxf.check(table, [*every_check(count_column="n"), *strict])
    run.report(tmp_path / "report.json")
    (dataset,) = json.loads((tmp_path / "report.json").read_text())["datasets"]
    said = [run.summary, *dataset["gaps"], *(note for e in run.results for note in readings(e))]
    said += [sentence for each in dataset["checks"] for sentence in each["findings"]]
    said += [
        repair(BERKELEY, [disparity(count_column="n")]).summary
        for repair in (gxf.undersample, gxf.reweigh)
    ]
    assert not re.findall(r".{0,40}\b(?:rows\b|row\(s\)).{0,40}", " ".join(said), re.IGNORECASE)
    assert "of 4,526 people" in said[-2]


def test_a_table_of_counts_is_not_taken_for_people(engine):
    suite = [disparity(), disparity(count_column=None, name="people")]
    unstated, stated = engine.results(engine.load(BERKELEY.drop(index=7)), suite)
    assert (unstated.verdict, stated.verdict) == ("unmeasurable", "pass")
    assert "`count_column: 'n'`" in unstated.summary


def test_a_time_limit_in_the_search_for_counts_gives_no_pass(postgresql):
    """Only a query that reads `n` is slow, and as one row a person these rows have no gap."""
    postgresql.execute(
        "CREATE FUNCTION slowly(n int) RETURNS int STABLE LANGUAGE plpgsql "
        "AS 'BEGIN PERFORM pg_sleep(5); RETURN n; END'"
    )
    cells = "('a', 1, 90), ('a', 0, 10), ('b', 1, 20), ('b', 0, 80)"
    query = f"SELECT g, y, slowly(n) AS n FROM (VALUES {cells}) AS cells (g, y, n)"
    options = f"-csearch_path={postgresql.schema} -cstatement_timeout=500"
    url = postgresql.engine.url.update_query_dict({"options": options})
    data = {"url": url.render_as_string(hide_password=False), "query": query}
    gap = {"type": "expect_intersectional_disparity_to_be_below", "threshold": 0.1}
    run = gxf.run({"data": data, **FIELDS, "expectations": [gap]})
    assert (run.exit_code, "statement timeout" in run.summary) == (2, True)


@pytest.mark.parametrize("header", [0, ("n", "sum")])
def test_a_header_that_is_no_text_hides_no_counts(header):
    table = pd.DataFrame({"g": list("aabb"), "y": [1, 0, 1, 0], header: [60, 40, 40, 60]})
    run = gxf.check(table, [disparity()])
    assert (run.exit_code, str(header) in run.error) == (2, True)
    repair = gxf.undersample(table, [disparity(count_column=str(header))])
    assert list(repair.data) == list(table)
    assert repair.data[header].sum() == repair.rows_kept < 200


def failing_counts(engine):
    """Return a table of counts whose column `n` breaks the engine, for no fault of its type."""
    table = pd.DataFrame({"g": list("aabb"), "y": [1, 0, 1, 0], "n": [90, 10, 20, 80]})
    rows = engine.load(table)
    if engine.name == "spark":
        return rows.selectExpr("g", "y", "IF(n > 0, raise_error('executor lost'), n) AS n")
    if engine.name == "duckdb":
        return f"SELECT g, y, IF(n > 0, error('out of memory'), n) AS n FROM {rows}"
    import polars as pl

    return rows.with_columns(pl.col("n").cast(pl.Int8) * 0 + pl.col("g").cast(pl.Int8))


@pytest.mark.parametrize("engine", ["lazy", "duckdb", "spark"], indirect=True)
def test_no_failure_of_an_engine_hides_counts(engine):
    (result,) = engine.results(failing_counts(engine), [disparity()])
    assert result.verdict == "error"


@pytest.mark.parametrize(
    ("engine", "nested"),
    [
        ("postgresql", "to_json(id)"),
        ("duckdb", "[id]"),
        ("spark", "map('id', id)"),
        ("spark", "make_ym_interval(1, 2)"),
    ],
    indirect=["engine"],
)
def test_a_column_that_cannot_be_grouped_does_not_stop_a_check(engine, nested):
    rows = engine.load(pd.DataFrame({"g": list("aabb") * 5, "y": [1, 0] * 10, "id": range(20)}))
    if engine.name == "spark":
        rows = rows.selectExpr("g", "y", f"{nested} AS total", "id")
    else:
        rows = f"SELECT g, y, {nested} AS total, id FROM {rows}"
    assert engine.results(rows, [disparity()])[0].verdict == "pass"
