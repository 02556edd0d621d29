"""What the monitor reads from one result: its limit, and the counts that it compares."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gx_fairness.core.labels import Label, placed_name, subgroup_name
from gx_fairness.history.identity import folded
from gx_fairness.history.judgement import has_a_value
from gx_fairness.history.monitor.evidence import Limit
from gx_fairness.measures.ranges import quantiles_in
from gx_fairness.results.result import Result
from gx_fairness.results.shapes import SET_BY_A_PAIR, Entry
from gx_fairness.results.subgroups import reference_place

MAX_PAIRS = 1_000_000


def _hashed(*parts: Any) -> str:
    """Return a key that is short, as records hold many."""
    return hashlib.blake2b(repr(list(parts)).encode(), digest_size=6).hexdigest()


# The key of a check without segments, and of all segments together.
WHOLE = _hashed([])


@dataclass(frozen=True)
class Group:
    """`pooled_key` and `pooled_name` are those of the same people in all segments and strata."""

    key: str
    name: str
    pooled_key: str
    pooled_name: str
    labels: dict[str, Any]
    hits: float
    size: float


@dataclass(frozen=True)
class Panel:
    """Subgroups whose rates of one outcome are compared, with each other or with the reference."""

    outcome: str
    is_favorable: bool
    groups: list[Group]
    reference: int | None


@dataclass(frozen=True)
class Part:
    """One segment of a result or, without segments, the whole of it."""

    name: str | None
    labels: dict[str, Any]
    result: Result

    @cached_property
    def key(self) -> str:
        return self._key(self.labels)

    def _key(self, *parts: Any) -> str:
        """Return a key that is equal for all spellings of the labels."""
        return _hashed(*(folded(e, self._settings) if isinstance(e, dict) else e for e in parts))

    @cached_property
    def _settings(self) -> Entry:
        return self.result.settings

    @cached_property
    def panels(self) -> list[Panel]:
        result = self.result
        # A run with one outcome only has no verdict, but to skip it would bias the evidence.
        if not has_a_value(result):
            return []
        alike: dict[str, list[Entry]] = {}
        for each in result.subgroups:
            if each["compared"] and each["size"]:
                context = each.get("stratum"), each.get("among"), sorted(each["labels"])
                alike.setdefault(self._key(*context), []).append(each)
        has_both = result.measure["comparison"] == "log_ratio"
        sides = ["favorable", "unfavorable"] if has_both else ["favorable"]
        return [
            self._panel(columns, listed, reference, side)
            for entries in alike.values()
            for columns, listed, reference in self._groupings(entries)
            for side in sides
            if listed[1:]
        ]

    def _groupings(
        self, entries: list[Entry]
    ) -> Iterator[tuple[list[str], list[Entry], Entry | None]]:
        """Yield the subgroups, and their pools by each column. A reference group stays unpooled."""
        place = reference_place([entry["labels"] for entry in entries], self._settings)
        if place is None and self._settings.get("reference_group") is not None:
            return
        reference = None if place is None else entries[place]
        yield sorted(entries[0]["labels"]), entries, reference
        others = [entry for entry in entries if entry is not reference]
        for column, pools in _by_each_column(others).items() if others else ():
            yield [column], [*pools, reference] if reference else pools, reference

    def _panel(
        self, columns: list[str], entries: list[Entry], reference: Entry | None, side: str
    ) -> Panel:
        among = entries[0].get("among")
        context = self._key(entries[0].get("stratum"), among, columns)
        everywhere = self._key(None, among, columns)
        groups = [
            Group(
                self._key(self.key, context, side, each["labels"]),
                each["name"],
                self._key(WHOLE, everywhere, side, each["labels"]),
                subgroup_name(each["labels"], each["labels"].values()),
                each["labels"],
                each["favorable"] if side == "favorable" else each["size"] - each["favorable"],
                each["size"],
            )
            for each in entries
        ]
        outcome = f"the {side} {self.result.judged}" + (f" among {among}" if among else "")
        place = entries.index(reference) if reference else None
        return Panel(outcome, side == "favorable", groups, place)


def _by_each_column(entries: list[Entry]) -> dict[str, list[Entry]]:
    """Pool subgroups by each column alone, as such a gap is never wider than theirs."""
    poolings = {}
    for column in entries[0]["labels"]:
        pools: dict[Label, dict[str, Any]] = {}
        for entry in entries:
            labels = {column: entry["labels"][column]}
            name = placed_name(subgroup_name(labels, labels.values()), entry.get("stratum", {}))
            empty = {**entry, "name": name, "labels": labels, "size": 0, "favorable": 0}
            pool = pools.setdefault(labels[column], empty)
            pool["size"] += entry["size"]
            pool["favorable"] += entry["favorable"]
        if len(pools) < len(entries):
            poolings[column] = list[Entry](pools.values())
    return poolings


def parts_of(result: Result) -> list[Part]:
    parts = [Part(each.name, each.labels, each) for each in result.segments]
    return parts or [Part(None, {}, result)]


def limit_of(result: Result) -> Limit:
    if result.measure["comparison"] == "log_ratio":
        return Limit(ratio=math.exp(-result.limit))
    return (
        Limit(ratio=result.limit)
        if result.measure["comparison"] == "ratio"
        else Limit(gap=result.limit)
    )


def reason_not_to_monitor(result: Result) -> str | None:
    """Return why the monitor cannot follow a check, or None if it can."""
    settings = result.settings
    if result.family != "rates" or result.measure["comparison"] not in SET_BY_A_PAIR:
        return "it follows only gaps and ratios between two subgroups' rates"
    for key in ("aggregate", "column_aggregate"):
        if settings.get(key, "max") != "max":
            return f"it follows the largest gap, and not {key}: {settings[key]}"
    for key in ("weight_column", "probability_column", "protected_probabilities"):
        if settings.get(key):
            return f"its bound needs plain counts, and does not hold with {key}"
    if any("copies" in each for part in parts_of(result) for each in part.result.subgroups):
        return "its bound needs plain counts, and does not hold with copies of rows"
    if settings.get("favorable_outcome") is None:
        return "it needs a favorable_outcome"
    if any(quantiles_in(settings.get(f"favorable_{each}")) for each in ("outcome", "prediction")):
        return "its bound needs a fixed range, and a median or quantile moves with each run's rows"
    if settings.get("on_inconclusive") == "fail":
        return "on_inconclusive: fail asks each run to show fairness by itself"
    pairs = sum(len(panel.groups) ** 2 for part in parts_of(result) for panel in part.panels)
    if pairs > MAX_PAIRS:
        return f"it follows at most {MAX_PAIRS:,} pairs of subgroups"
    return None
