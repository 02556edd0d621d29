"""The coarsest labels that fit the subgroups which fare worse than a check allows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, compress, product

from gx_fairness.findings.groups import (
    ERROR_RATE,
    Breakdown,
    Group,
    differ,
    estimates,
    pooled,
    tail_of_pairs,
)
from gx_fairness.measures.exact import FLOAT_TIE, excess
from gx_fairness.results.result import Result
from gx_fairness.results.subgroups import reference_place

# Labels of more columns are no shorter to tell than the subgroups themselves.
_MOST_POOLED_COLUMNS = 3
_MOST_REFERENCES = 200
# Among thousands of small subgroups, chance alone puts most beyond a limit.
_MOST_DOUBTFUL = 10


def _log_ratio(low: float, high: float) -> float:
    """Return ε of two favorable rates, which is set by either outcome."""
    if low == 0 or high == 1:
        return math.inf
    return math.log(max(high / low, (1 - low) / (1 - high)))


# How a measure follows from the lower and the higher value of a pair.
_OF_A_PAIR: dict[str | None, Callable[[float, float], float]] = {
    "difference": lambda low, high: high - low,
    "relative": lambda low, high: (high - low) / high if high > 0 else 0,
    "ratio": lambda low, high: low / high,
    "log_ratio": _log_ratio,
}


def direction(result: Result) -> int | None:
    """Return 1 if a higher figure is better, -1 if it is worse, and None if only the user knows."""
    settings = result.settings
    is_adjusted_rate = result.family == "adjusted_gap" and not settings.get("value_column")
    if result.family in ("rates", "candidate", "worse_off") or is_adjusted_rate:
        # A group whose approvals succeed less often is not for that the one that is harmed.
        return None if result.classes or settings.get("criterion") == "predictive_parity" else 1
    if settings.get("actual_column") and settings.get("error") != "signed":
        return -1
    if result.family == "auc_gap":
        return 1
    return {"favorable": 1, "unfavorable": -1}.get(settings.get("higher_values_are") or "")


class _Limit:
    """How much worse than another a check lets a group fare."""

    def __init__(self, breakdown: Breakdown) -> None:
        self.result = result = breakdown.result
        self.compared = {group.key for group in breakdown.groups if group.is_compared}
        self._measure = _OF_A_PAIR.get(result.measure["comparison"])
        self._bound = result.limit, result.measure["higher_is_fairer"]
        self._more_is_worse = direction(result) == -1

    def is_exceeded(self, worse: Group, better: Group) -> bool:
        low, high = (better, worse) if self._more_is_worse else (worse, better)
        if self._measure is None or low.value >= high.value:
            return False
        return bool(excess(self._measure(low.value, high.value), *self._bound) > FLOAT_TIE)


def _exceeds(limits: Sequence[_Limit], worse: Group, better: Group) -> bool:
    return any(limit.is_exceeded(worse, better) for limit in limits)


@dataclass(frozen=True)
class Gap:
    """A group that fares worse than its `reference`, by the limits of these `results`."""

    group: Group
    reference: Group
    results: Sequence[Result]
    is_significant: bool = False


class Search:
    """Finds the gaps in a breakdown, by the limits of all the checks that have its figures."""

    def __init__(self, breakdowns: Sequence[Breakdown]) -> None:
        self.breakdown = breakdowns[0]
        self._limits = list(map(_Limit, breakdowns))
        self._by_labels = self.breakdown.members(self.breakdown.columns)
        self._sign = direction(self.breakdown.result) or 1

    def gaps(self) -> list[Gap]:
        """Return the gaps. Beside a sure one, a few lucky people make nobody else a victim."""
        gaps = list(self._covering())
        if not gaps:
            return []
        are_sure = differ([gap.group for gap in gaps], [gap.reference for gap in gaps], self._tail)
        sure = [replace(gap, is_significant=True) for gap in compress(gaps, are_sure)]
        doubtful = [gap for gap, is_sure in zip(gaps, are_sure, strict=True) if not is_sure]
        if sure:
            doubtful = [gap for gap in doubtful if gap.group.size <= gap.reference.size]
        return sure + sorted(doubtful, key=shortfall, reverse=True)[:_MOST_DOUBTFUL]

    def _covering(self) -> Iterator[Gap]:
        """Yield gaps from the coarsest on, until each subgroup beyond a limit lies in one."""
        untold = set(self._harmed)
        for tables in self._tables:
            fitting = [gap for columns in tables for gap in self._fitting(columns, untold)]
            for gap, members in sorted(fitting, key=lambda pair: -shortfall(pair[0])):
                if untold.intersection(members):
                    untold.difference_update(members)
                    yield gap

    @cached_property
    def _tables(self) -> list[list[tuple[str, ...]]]:
        """Return the combinations of columns that are searched, by their number of columns."""
        columns = self.breakdown.columns
        widths = [*range(1, min(len(columns), _MOST_POOLED_COLUMNS + 1)), len(columns)]
        return [list(combinations(columns, width)) for width in widths]

    @cached_property
    def _tail(self) -> float:
        """Return the chance to err for one pair, as any pair of any table could be picked."""
        subgroups = len(self.breakdown.groups)
        counts = (len(self.breakdown.by(columns)) for tables in self._tables for columns in tables)
        return tail_of_pairs(subgroups, *(count for count in counts if count < subgroups))

    @cached_property
    def _stated_reference(self) -> Group | None:
        groups = self.breakdown.groups
        place = reference_place([group.labels for group in groups], self.breakdown.result.settings)
        return None if place is None else groups[place]

    @cached_property
    def _best_off(self) -> Group | None:
        """Return the reference group, or else the subgroup that most surely fares well."""
        if self.breakdown.result.settings.get("reference_group"):
            return self._stated_reference
        compared = set[str]().union(*(limit.compared for limit in self._limits))
        groups = [group for group in self.breakdown.groups if group.key in compared]
        ends = self._at_worst(groups, tail_of_pairs(len(compared)))
        return max(groups, key=lambda group: (ends[group], group.size), default=None)

    def _at_worst(self, groups: Sequence[Group], tail: float) -> dict[Group, float]:
        """Return the worse end of each one's interval, signed so that more is better."""
        bounds = estimates(groups, tail)
        ends = bounds.low if self._sign == 1 else -bounds.high
        return dict(zip(groups, ends.tolist(), strict=True))

    @cached_property
    def _plausible_worst(self) -> dict[Group, float]:
        return self._at_worst(self.breakdown.groups, ERROR_RATE / 2)

    @cached_property
    def _harmed(self) -> dict[Group, list[_Limit]]:
        """Return the subgroups that are beyond a limit, with the limits that they are beyond."""
        harmed: dict[Group, list[_Limit]] = {}
        if not (best_off := self._best_off):
            return harmed
        for limit, group in product(self._limits, self.breakdown.groups):
            if group.key in limit.compared and limit.is_exceeded(group, best_off):
                harmed.setdefault(group, []).append(limit)
        return harmed

    def _fitting(
        self, columns: tuple[str, ...], untold: set[Group]
    ) -> Iterator[tuple[Gap, list[Group]]]:
        groups, members = self.breakdown.by(columns), self.breakdown.members(columns)
        references = self._references(groups)
        for group in groups:
            inside = members.get(tuple(group.labels.values()), [])
            harmed = [member for member in inside if member in self._harmed]
            if untold.isdisjoint(harmed) or self._stated_reference in inside:
                continue
            exceeded = {limit for member in harmed for limit in self._harmed[member]}
            limits = [limit for limit in self._limits if limit in exceeded]
            reference = self._reference(group, references, limits)
            if reference is None:
                continue
            harmed = [
                member
                for member in harmed
                if _exceeds(limits, member, reference)
                or _exceeds(limits, member, self._counterpart(member, reference))
            ]
            if harmed and self._fare_alike(harmed, inside):
                yield Gap(group, reference, [limit.result for limit in limits]), harmed

    def _reference(
        self, group: Group, largest_first: Sequence[Group], limits: Sequence[_Limit]
    ) -> Group | None:
        """Return the best off among the large groups that fare better by more than a limit."""
        largest = next((other for other in largest_first if _exceeds(limits, group, other)), None)
        if largest is None:
            return None
        large = (other for other in largest_first if 2 * other.size >= largest.size)
        return max(large, key=lambda other: self._sign * other.value)

    def _counterpart(self, member: Group, reference: Group) -> Group:
        """Return the subgroup in the reference that has the member's other labels, if any does."""
        labels = {**member.labels, **reference.labels}
        return self._by_labels.get(tuple(labels.values()), [reference])[0]

    def _references(self, groups: Sequence[Group]) -> list[Group]:
        """Return those that a group may be set against, the largest first."""
        if self._stated_reference:
            return [self._stated_reference]
        largest = sorted(groups, key=lambda group: (-group.size, -self._sign * group.value))
        best_off = [group for group in groups if group is self._best_off]
        references: list[Group] = []
        for group in largest[:_MOST_REFERENCES] + best_off:
            # One that fares no better than a larger one would never be chosen.
            if not references or self._sign * (group.value - references[-1].value) > 0:
                references.append(group)
        return references

    def _fare_alike(self, harmed: Sequence[Group], members: Sequence[Group]) -> bool:
        """Tell whether the members within the limit are too small to tell from the rest."""
        others = [member for member in members if member not in self._harmed]
        if not others:
            return True
        level = self._sign * pooled({}, harmed).value
        return all(self._plausible_worst[member] <= level for member in others)


def shortfall(gap: Gap) -> float:
    """Return how many more would fare well at the reference's rate.

    For amounts, it is the number of people whose whole amount the gap adds up to.
    """
    values = gap.group.value, gap.reference.value
    unit = 1 if gap.results[0].family == "rates" else max(map(abs, values)) or 1
    return gap.group.size * abs(values[0] - values[1]) / unit
