"""Row conditions mean the same on every engine: what a plain-Python oracle says they mean."""

import datetime as dt
import operator
import random
import re
import unicodedata

import pandas as pd
import pyarrow as pa
import pytest
from great_expectations.expectations.row_conditions import Column

import gx_fairness as gxf
from gx_fairness.core import conditions
from tests.engines.samples import disparity, unfair
from tests.support import FIELDS, groups, judge

UTC = dt.timezone.utc
C = Column("c")
DAY, NEXT = dt.date(2025, 12, 31), dt.date(2026, 1, 1)
NOONS = [dt.datetime.combine(each, dt.time(12)) for each in (DAY, NEXT)]


def halves(first, second, type=None):
    """Either half has a gap of 0.6, and the whole has none."""
    rows = pd.concat([groups(f=(8, 10), m=(2, 10)), groups(f=(2, 10), m=(8, 10))])
    table = pa.Table.from_pandas(rows, preserve_index=False)
    return table.append_column("c", pa.array([first] * 20 + [second] * 20, type))


def results(engine, rows, *row_conditions, **fields):
    suite = [disparity(row_condition=each, **fields) for each in row_conditions]
    return engine.validated(engine.load(rows), suite)


ONE_HALF = {
    "numbers": (halves(2025, 2026), [C != "2025", C.is_not_in(["2025"]), C >= " 2026"]),
    "text numbers": (halves("2025.0", "2026"), [C != 2025, C != "2025", C < 2026]),
    "dates": (halves(DAY, NEXT), [C != DAY, C == NEXT, C >= NEXT, C <= "2025-12", C == "2026"]),
    "timestamps": (halves(*NOONS), [C != DAY, C == NEXT, C > DAY, C <= DAY, NOONS[1] <= C]),
    "UTC": (
        halves(*(each.replace(tzinfo=UTC) for each in NOONS)),
        [C != DAY, C == NEXT, C >= NEXT, C < "2026-01-01T13:00+02:00"],
    ),
    "US dates": (halves("03/15/24", "02/10/26"), [C < NEXT, C != "2024-03-15", C >= "01/31/25"]),
    "named months": (halves("Mar 5, 2024", "10-Feb-2026 3:00 PM"), [C < NEXT, C == "2026-02-10"]),
    "periods of text": (
        halves("2025-03-01", "2026-03-01"),
        [C != "2025", C != "2025-03", C == 2025],
    ),
    "US times": (halves("03/15/2024 10:00", "02/10/2026 11:00"), [C != "3/15/2024"]),
    "weekdays": (halves("Mon, 03 Mar 2025", "Tue, 03 Mar 2026"), [C >= "2026"]),
    "local midnights": (
        halves("2026-01-01T00:00:00+01:00", "2025-12-01T00:00:00+01:00"),
        [C < NEXT, C == NEXT, C >= "2025-12-31T23:00Z"],
    ),
    "no date": (halves("0000-00-00", "2026-01-01"), [C == NEXT]),
    "versions": (halves("1.2.0", "1.3.0"), [C >= "1.3.0"]),
    "quarters": (halves("2025-Q4", "2026-Q1"), [C >= "2026-Q1"]),
    "no month": (halves("Marketing 1", "Sales"), [C >= "N"]),
    "dates as numbers": (halves(20251231, 20260101), [C < NEXT, C != DAY]),
    "spellings": (halves("Plant  ", "Sales"), [C.is_in(["plant", "HQ"]), C != "ＰＬＡＮＴ"]),
    "blank": (halves(" ", "x"), [C.is_null(), C.is_not_null(), C != ""]),
    "booleans": (halves(True, False), [C != "true", C == 0]),
    "float32": (halves(0.7, 0.6, pa.float32()), [C >= 0.7, C != 0.7, C < 0.7]),
    "large integers": (halves(2**53, 2**53 + 1), [C != 2**53 + 1, C > 2**53]),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", ONE_HALF)
def test_a_condition_selects_the_half_that_it_names(engine, case):
    rows, row_conditions = ONE_HALF[case]
    for result in results(engine, rows, *row_conditions):
        assert (result.verdict, result.observed_value) == ("fail", pytest.approx(0.6)), result
        assert result.details["rows"]["total"] == 20


def test_one_cell_of_text_among_the_years(engine):
    rows = halves("2025", "2026").to_pandas()
    rows.loc[0, "c"] = "unknown"
    differs, later = results(engine, rows, C != 2025, C > 2025)
    assert (differs.verdict, differs.details["rows"]["total"]) == ("fail", 21)
    assert "must hold numbers, but holds other text" in later.summary


@pytest.mark.slow
def test_ambiguous_dates_need_date_format(engine):
    rows = halves("03/04/2025", "02/10/2025")
    (refused,) = results(engine, rows, C < "2025-03-20")
    assert refused.verdict == "error"
    assert "can be read in several ways" in refused.summary
    assert "date_format" in refused.summary
    (american,) = results(engine, rows, C < "2025-03-01", date_format="%m/%d/%Y")
    (british,) = results(engine, rows, C < "2025-05-01", date_format="%d/%m/%Y")
    assert american.details["worst_pair"]["low"]["name"] == "g=f"
    assert british.details["worst_pair"]["low"]["name"] == "g=m"


@pytest.mark.parametrize(
    ("rows", "condition", "cause"),
    [
        (halves(2025, 2026), C != "last year", "holds numbers, and 'last year' is none"),
        (halves(DAY, NEXT), C != "yesterday", "holds dates, and 'yesterday' cannot be read"),
        (halves(DAY, NEXT), C >= "01/02/2026", "date_format"),
        (halves("01", "02"), C != 1, "has 1, but some have text that reads alike"),
        (halves("45000", "46000"), C != NEXT, "date_format"),
        (halves("03/2024", "01/2026"), C < "01/2026", "date_format"),
        (halves("2025-12-31", "soon"), C < NEXT, "must hold dates, but holds another value"),
        (halves("yes", "no"), C != True, "has True, but some have text"),  # noqa: E712
        (halves("1.50", "x"), C != "1.5", "has '1.5', but some have text"),
        (halves("$900", "$1,200"), C >= "$1,000", "no sure order"),
        (halves("9:30", "14:00"), C >= "12:00", "no sure order"),
        (halves("Q4 2025", "Q1 2026"), C >= "Q1 2026", "no sure order"),
        (halves("2025-12", "2026-01"), C > "2025", "no sure order"),
        (halves("a", "b"), C != ["a"], "use IN or NOT_IN"),
    ],
    ids=range(14),
)
def test_a_value_that_does_not_convert_is_an_error(engine, rows, condition, cause):
    (result,) = results(engine, rows, condition)
    assert result.verdict == "error"
    assert cause in result.summary


@pytest.mark.slow
def test_a_value_that_matches_no_row_is_named(engine):
    for rows, values in [
        (halves("Plant", "Sales"), ["plant", "Salse"]),
        (halves(2025, 2026), [2025, 2062]),
        (halves(DAY, NEXT), ["2025-12-31", "2062-01-01"]),
    ]:
        (result,) = results(engine, rows, C.is_in(values))
        assert f"no row of column 'c' matches {values[1]!r}." in result.summary


def test_a_year_is_a_period_of_dates_written_as_numbers(engine):
    (result,) = results(engine, halves(20250301, 20260301), C >= "2026", date_format="%Y%m%d")
    assert result.observed_value == pytest.approx(0.6)


def test_a_frames_days_are_those_of_its_own_zone(pandas):
    midnights = [dt.datetime(2025, 12, day, 23, tzinfo=UTC) for day in (30, 31)]
    rows = halves(*midnights, pa.timestamp("us", "Europe/Berlin"))
    for result in results(pandas, rows, C == NEXT, C >= NEXT, C >= "2025-12-31T23:00Z"):
        assert result.details["worst_pair"]["low"]["name"] == "g=f"
        assert result.details["rows"]["total"] == 20


def test_a_float32_is_the_decimal_that_it_prints_as(engine):
    rows = halves(0.7, 0.6, pa.float32())
    suite = [disparity(confounder_columns=["c"], bins=bins) for bins in ({"c": [0.7]}, None)]
    binned, plain = engine.results(engine.load(rows), suite)
    assert binned.observed_value == pytest.approx(0.6)
    assert {each["stratum"]["c"] for each in plain.details["subgroups"]} == {0.6, 0.7}


def test_an_order_of_the_columns_own_is_kept(postgresql):
    levels = ["low", "mid", "high"]
    frame = halves("low", "high").to_pandas()
    postgresql.execute(
        "CREATE TYPE level AS ENUM ('low', 'mid', 'high')",
        f"CREATE TABLE t AS SELECT g, y, CAST(c AS level) AS c FROM {postgresql.load(frame)}",
    )
    check = disparity(row_condition=C > "Low")
    frame["c"] = pd.Categorical(frame["c"], levels, ordered=True)
    for found in judge(frame, check), postgresql.results("t", [check])[0]:
        assert found.details["worst_pair"]["low"]["name"] == "g=f"


@pytest.mark.slow
@pytest.mark.parametrize("spellings", [(1, "1"), (0.0, "-0.0"), ("2", "2.0"), (True, "True")])
def test_a_number_and_its_text_are_one_label(spellings):
    frame = groups(a=(8, 10), b=(2, 10), other=(5, 10))
    frame["g"] = pd.Series([*[spellings[0]] * 10, *[spellings[1]] * 10, *["x"] * 10], dtype=object)
    assert len(judge(frame, disparity()).details["subgroups"]) == 2
    drift = gxf.ExpectSubgroupRatesToBeStable.from_data(frame, threshold=0.1, **FIELDS)
    assert judge(frame, drift).value == 0


def test_codes_stay_apart_and_do_not_drift_from_themselves():
    frame = groups(a=(8, 10), b=(2, 10))
    frame["g"] = pd.Series([1.1] * 10 + ["1.10"] * 10, dtype=object)
    drift = gxf.ExpectSubgroupRatesToBeStable.from_data(frame, threshold=0.1, **FIELDS)
    assert (judge(frame, disparity()).verdict, judge(frame, drift).value) == ("fail", 0)


# For the property test. Each column has its cells, each with the value that it means.
def at(*parts):
    return dt.datetime(*parts)


MOMENTS = [at(2025, 12, 31), at(2025, 12, 31, 23, 59, 59), at(2026, 1, 1), at(2026, 1, 1, 9, 30)]
MESSY = {
    "integer": ("number", pa.int64(), [(n, n) for n in (-1, 0, 1, 7, 2025)]),
    "double": ("number", pa.float64(), [(0.7, 0.7), (-0.0, 0), (7.0, 7), (float("nan"), None)]),
    "single": ("number", pa.float32(), [(0.7, 0.7), (1.0, 1), (2025.5, 2025.5)]),
    "boolean": ("number", pa.bool_(), [(True, 1), (False, 0)]),
    "date": ("time", pa.date32(), [(DAY, MOMENTS[0]), (NEXT, MOMENTS[2])]),
    "naive": ("time", pa.timestamp("us"), [(each, each) for each in MOMENTS]),
    "aware": ("time", pa.timestamp("us", "UTC"), [(e.replace(tzinfo=UTC), e) for e in MOMENTS]),
    "numerals": ("numeral", pa.string(), [("7", 7), (" 1.0", 1), ("0.7", 0.7), ("", None)]),
    "iso": (
        "date text",
        pa.string(),
        [
            *zip(
                ["2025-12-31", "2025-12-31T23:59:59Z", "2026-01-01 00:00:00.000"],
                MOMENTS,
                strict=False,
            ),
            ("2026-01-01T09:30+00:00", MOMENTS[3]),
            (" ", None),
        ],
    ),
    "american": ("date text", pa.string(), [("12/31/2025", MOMENTS[0]), ("1/1/2026", MOMENTS[2])]),
    "words": (
        "word",
        pa.string(),
        [
            ("Plant ", "plant"),
            ("PLANT", "plant"),
            ("Straße", "strasse"),
            ("o'k%", "o'k%"),
            ("", None),
        ],
    ),
}
NUMBER_VALUES = [0, 1, 7, 0.7, 2025, "7", "0.7", "2025.5"]
TIME_VALUES = [DAY, "2026-01-01", "2026-01-02", MOMENTS[1], "2026-01-01T09:30:00Z"]
WORD_VALUES = ["plant", "STRASSE", "o'k%", "sales"]
SIGNS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
SIGNS |= {">": operator.gt, ">=": operator.ge}


class Refused(Exception):
    pass


def meaning(family, value, ordering):
    """The first and the last value that a condition's value covers."""
    if value in TIME_VALUES:
        if family not in ("time", "date text"):
            raise Refused
        start = dt.datetime.fromisoformat(str(value).rstrip("Z"))
        return start, start + dt.timedelta(days=1, microseconds=-1) * (len(str(value)) == 10)
    is_number = value in NUMBER_VALUES
    if family == "time" or (family == "number" and not is_number):
        raise Refused
    if family in ("number", "numeral") and is_number:
        return float(value), float(value)
    if ordering and (family != "word" or is_number):
        raise Refused
    word = unicodedata.normalize("NFKC", str(value)).casefold()
    return word, word


def oracle(family, cells, sign, values):
    ordering = sign[0] in "<>"
    spans = [meaning(family, value, ordering) for value in values]
    if ordering:
        bound = spans[0][sign in ("<=", ">")]
        return [cell is not None and SIGNS[sign](cell, bound) for cell in cells]

    def equals(cell, first, last):
        kinds = [(isinstance(each, str), isinstance(each, dt.datetime)) for each in (cell, first)]
        return kinds[0] == kinds[1] and first <= cell <= last

    found = [cell is not None and any(equals(cell, *span) for span in spans) for cell in cells]
    return found if sign in ("==", "IN") else [not each for each in found]


def draw_leaf(generator, meant):
    """A condition, and the rows that meet it or None where it must be refused."""
    name = generator.choice(list(MESSY))
    family, column = MESSY[name][0], Column(name)
    sign = generator.choice([*SIGNS, "IN", "NOT_IN", "null", "column"])
    if sign == "null":
        return column.is_null(), [cell is None for cell in meant[name]]
    is_time = family in ("time", "date text")
    if sign == "column" and hasattr(column == column, "other_column"):
        kin = [("time", "date text"), ("number", "numeral"), ("word",)]
        kin = next(each for each in kin if family in each)
        other = generator.choice([each for each in MESSY if MESSY[each][0] in kin])
        compare = SIGNS[generator.choice(list(SIGNS))]
        pairs = zip(meant[name], meant[other], strict=True)
        return compare(column, Column(other)), [None not in p and compare(*p) for p in pairs]
    sign = sign.replace("column", "==")
    own = TIME_VALUES if is_time else WORD_VALUES if family == "word" else NUMBER_VALUES
    pool = own if generator.random() < 0.8 else [*NUMBER_VALUES[:4], *TIME_VALUES, *WORD_VALUES]
    if sign in SIGNS:
        values = [generator.choice(pool)]
        condition = SIGNS[sign](column, values[0])
    else:  # GX takes lists of text or of numbers
        values = generator.sample([each for each in pool if isinstance(each, str)], 2)
        condition = column.is_in(values) if sign == "IN" else column.is_not_in(values)
    try:
        return condition, oracle(family, meant[name], sign, values)
    except Refused:
        return condition, None


@pytest.mark.slow
@pytest.mark.parametrize("most_listed", [10_000, 1], ids=["few labels", "too many to list"])
def test_every_engine_agrees_with_the_oracle(engine, most_listed, monkeypatch):
    monkeypatch.setattr(conditions, "MOST_LISTED", most_listed)
    generator, size = random.Random(most_listed), 40
    # Each row has a power of two of people, so that a total tells which rows were selected.
    columns = {"g": ["a", "b"] * 20, "y": [1, 1, 0, 0] * 10, "n": [2**row for row in range(size)]}
    meant = {}
    for name, (_, arrow_type, cells) in MESSY.items():
        drawn = [*cells, *generator.choices([*cells, (None, None)], k=size - len(cells))]
        generator.shuffle(drawn)
        columns[name] = pa.array([cell for cell, _ in drawn], arrow_type)
        meant[name] = [value for _, value in drawn]
    cases = []
    for _ in range(40 if engine.name == "spark" else 100):
        condition, rows = draw_leaf(generator, meant)
        if generator.random() < 0.3:
            join = generator.choice([operator.and_, operator.or_])
            other, its_rows = draw_leaf(generator, meant)
            condition = join(condition, other)
            rows = rows and its_rows and list(map(join, rows, its_rows))
        cases.append((condition, rows))
    found = results(engine, pa.table(columns), *(each for each, _ in cases), count_column="n")
    assert 0 < sum(rows is None for _, rows in cases) < len(cases) / 3
    for (condition, rows), result in zip(cases, found, strict=True):
        if most_listed == 1 and re.search("too many to compare with another", result.summary):
            continue
        total = result.details.get("rows", {}).get("total")
        expected = rows and sum(2**row for row in range(size) if rows[row])
        assert total == expected, (condition, result.summary)


@pytest.mark.parametrize(
    ("engine", "tags"),
    [("postgresql", "ARRAY[g]"), ("duckdb", "[g]"), ("duckdb", "{'a': g}"), ("spark", "array(g)")],
    indirect=["engine"],
)
def test_a_list_is_not_compared_as_it_is_printed(engine, tags):
    rows = engine.load(unfair())
    if engine.name == "spark":
        rows = rows.selectExpr("*", f"{tags} AS tags")
    else:
        rows = f"SELECT *, {tags} AS tags FROM {rows}"
    conditions = Column("tags") != "a", Column("tags").is_not_null()
    compared, filled = engine.results(rows, [disparity(row_condition=each) for each in conditions])
    assert (compared.verdict, "nested values" in compared.summary) == ("error", True)
    assert filled.observed_value == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("cells", "condition"),
    [
        ([b"test", b"real"], C != "test"),
        ([("test",), ("real",)], C != "test"),
        ([dt.time(9), dt.time(10)], C != "09:00"),
        (pd.to_timedelta([9, 100], "D"), C != "9 days"),
        (pd.to_timedelta([9, 100], "D"), C > "30"),
    ],
)
def test_a_value_of_another_type_is_not_guessed_at(cells, condition):
    frame = unfair().assign(c=list(cells) * 100)
    (result,) = gxf.check(frame, [disparity(row_condition=condition)]).results
    assert (result.verdict, "is in doubt" in result.summary) == ("error", True)


@pytest.mark.parametrize(
    ("term", "condition", "verdict"),
    [
        ("to_jsonb(g)", C != "a", "error"),
        ("make_interval(days => 40)", C > "30", "error"),
        ("make_interval(days => 40)", C > "30 days", "fail"),
        ("CAST('low' AS level)", C != "high", "fail"),
        ("gen_random_uuid()", C != "00000000-0000-0000-0000-000000000000", "fail"),
    ],
)
def test_postgresql_compares_only_what_has_one_meaning(postgresql, term, condition, verdict):
    postgresql.execute("CREATE TYPE level AS ENUM ('low', 'high')")
    rows = f"SELECT *, {term} AS c FROM {postgresql.load(unfair())}"
    assert postgresql.results(rows, [disparity(row_condition=condition)])[0].verdict == verdict
