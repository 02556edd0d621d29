"""A measure of rates over the subgroups that may be shown, from their published rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gx_fairness.core.counts import Array
from gx_fairness.measures.coding import TWO_CLASSES
from gx_fairness.measures.rates.association import mutual_information
from gx_fairness.measures.rates.base import aggregate_of
from gx_fairness.measures.rates.deviation import RateDistance, SubgroupFairness
from gx_fairness.measures.rates.disparity import Disparity
from gx_fairness.measures.rates.ratios import DifferentialFairness, ImpactRatio
from gx_fairness.measures.settings import Settings
from gx_fairness.results.shapes import Entry
from gx_fairness.results.subgroups import class_counts, reference_place

_SIDE = "name", "labels", "stratum", "size", "value"
_BY_MASS = "weighted_distance", "information"
_OfRates = Disparity | DifferentialFairness | ImpactRatio | RateDistance | SubgroupFairness


@dataclass(frozen=True)
class Extremes:
    """The rows with the `low` and the `high` rate of `outcome`.

    `value` is None where the measure does not follow from the rows. `excess` ranks in any case.
    """

    low: Entry
    high: Entry
    outcome: Any
    value: float | None
    excess: float


def among_shown(
    tables: Sequence[Entry], settings: Entry, comparison: str | None
) -> Extremes | None:
    """The worst comparison in the tables. None if no two subgroups can be compared."""
    by_context: dict[object, list[Extremes]] = {}
    for table in tables:
        least = 1 if settings.get("expected_rate") is not None else 2
        for stratum, rows in by_stratum(table["subgroups"]).items():
            sets = compared_sets(rows, settings) if len(rows) >= least else []
            if found := [_measure(each, table, settings, comparison) for each in sets]:
                own = _combined(found, settings.get("aggregate", "max"))
                by_context.setdefault((stratum, table["among"]), []).append(own)
    over_columns = settings.get("column_aggregate") or "max"
    worst = [_combined(each, over_columns) for each in by_context.values()]
    return max(worst, key=lambda each: each.excess, default=None)


def values_among_shown(
    rows: Sequence[Entry], settings: Entry, comparison: str | None
) -> Extremes | None:
    """Return the widest gap between the subgroups' `value`s, if it follows from those."""
    found = []
    for stratum in by_stratum([row for row in rows if row.get("value") is not None]).values():
        for compared in compared_sets(stratum, settings) if len(stratum) > 1 else []:
            low, *_, high = sorted(compared, key=lambda row: row["value"])
            base = (compared[0] if settings.get("reference_group") else high)["value"]
            unit = {"difference": 1, "relative": base}.get(comparison or "", 0)
            if unit > 0:
                gap = (high["value"] - low["value"]) / unit
                low, high = ({key: row[key] for key in _SIDE if key in row} for row in (low, high))
                found.append(Extremes(low, high, None, gap, gap))
    return max(found, key=lambda extremes: extremes.excess, default=None)


def by_stratum(rows: Sequence[Entry]) -> dict[str, list[Entry]]:
    """The rows that were compared."""
    strata: dict[str, list[Entry]] = {}
    for row in (each for each in rows if each["compared"]):
        strata.setdefault(repr(row.get("stratum")), []).append(row)
    return strata


def compared_sets(rows: list[Entry], settings: Entry) -> list[list[Entry]]:
    """One stratum's rows together, or each with the reference group, which then comes first."""
    if not settings.get("reference_group"):
        return [rows]
    own = reference_place([row["labels"] for row in rows], settings)
    return [] if own is None else [[rows[own], row] for row in rows if row is not rows[own]]


def _combined(found: Sequence[Extremes], how: str) -> Extremes:
    worst = max(found, key=lambda each: each.excess)
    if how == "max" or worst.value is None:
        return worst
    value = float(aggregate_of([each.value for each in found], how))
    return replace(worst, value=value, excess=value)


@dataclass(frozen=True)
class _Published:
    """Rows as the groups of a measure. They tell no weights."""

    rows: Sequence[Entry]
    row_weight = None

    @property
    def column_groups(self) -> list[Array]:
        columns = zip(*(each["labels"].values() for each in self.rows), strict=True)
        return [np.unique(list(map(repr, each)), return_inverse=True)[1] for each in columns]


def _measure(rows: list[Entry], table: Entry, settings: Entry, comparison: str | None) -> Extremes:
    sizes = np.array([[each["size"]] for each in rows], dtype=float)
    mass = counts = np.array(list(map(class_counts, rows)), dtype=float)
    classes, rates = table["classes"] or TWO_CLASSES, counts / sizes
    read_as = Settings.pick({**settings, "weight_column": table["weight_column"]})
    if not (table["classes"] or read_as.is_whole):
        rates = np.array([[each["rate"], 1 - each["rate"]] for each in rows])
        mass = rates * sizes
    measure, groups = _measure_of(comparison, settings), _Published(rows)
    smoothed = DifferentialFairness(settings.get("smoothing") or 0)
    outcome = smoothed.widest_class(mass, groups) if measure == smoothed else 0
    chances = smoothed.chances(mass, groups)[outcome]

    # A table has no weights, so a weighted one gives only what follows from its rates.
    is_relative = comparison == "distance" and settings.get("expected_rate") is None
    needs_weights = settings.get("smoothing") or table["classes"] or comparison in _BY_MASS
    is_known = not (read_as.is_weighted and (needs_weights or is_relative))
    value, excess = None, float(np.ptp(chances))
    if is_known and measure:
        value = float(measure.value(measure.score(mass, groups)))
        excess = -value if measure.higher_is_fairer else value
    elif is_known and comparison == "information":
        value = excess = float(mutual_information(mass))

    def side(row: Any) -> Entry:
        own = {"count": float(counts[row, outcome]), "rate": float(rates[row, outcome])}
        return {**rows[row], **own} | ({"among": table["among"]} if table["among"] else {})

    return Extremes(side(chances.argmin()), side(chances.argmax()), classes[outcome], value, excess)


def _measure_of(comparison: str | None, settings: Entry) -> _OfRates | None:
    """The measure behind a stored result, if it needs nothing that the rows lack."""
    measures: list[_OfRates] = [
        Disparity(settings.get("aggregate", "max")),
        DifferentialFairness(settings.get("smoothing") or 0),
        ImpactRatio(),
        RateDistance(settings.get("expected_rate")),
        SubgroupFairness(),
    ]
    return next((each for each in measures if each.comparison == comparison), None)
