"""A result's subgroups as groups of people who fare better or worse, alone and pooled."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gx_fairness.measures.intervals import Estimates, difference
from gx_fairness.measures.settings import Settings
from gx_fairness.results.result import Result
from gx_fairness.results.shapes import Entry

ERROR_RATE = 0.05


@dataclass(frozen=True, eq=False)
class Group:
    """People with some labels. `value` is their favorable rate, or else their amount.

    It has `favorable` only if the rate follows from the counts. Where it `is_partial`, it may lack
    subgroups whose amounts are withheld.
    """

    labels: Mapping[str, Any]
    size: float
    value: float
    favorable: float | None = None
    interval: Sequence[float] | None = None
    is_compared: bool = True
    is_partial: bool = False

    @cached_property
    def key(self) -> str:
        """Return what makes it the same group in another check."""
        return repr(self.labels)

    def lies_in(self, labels: Mapping[str, Any]) -> bool:
        return all(
            column in self.labels and self.labels[column] == labels[column] for column in labels
        )


# The subgroups that have each combination of labels in some columns.
Members = dict[tuple[Any, ...], list[Group]]


def estimates(groups: Sequence[Group], tail: float) -> Estimates:
    """Return their intervals at this tail if they have counts, and otherwise the stored ones."""
    values = np.array([group.value for group in groups])
    if all(group.favorable is not None for group in groups):
        return Estimates.of(values, np.array([group.size for group in groups]), tail)
    low, high = np.array([group.interval or (-math.inf, math.inf) for group in groups]).T
    return Estimates(values, values - low, high - values)


def tail_of_pairs(*groups: int) -> float:
    """Return the chance to err that Bonferroni's rule leaves each ordered pair in these tables."""
    return ERROR_RATE / max(sum(count * (count - 1) for count in groups), 2)


def differ(ones: Sequence[Group], others: Sequence[Group], tail: float) -> list[bool]:
    """Tell for each pair whether it differs beyond chance, with this chance to err on each side."""
    low, high = difference(estimates(ones, tail), estimates(others, tail))
    return list(map(bool, (low > 0) | (high < 0)))


def pooled(labels: Mapping[str, Any], members: Sequence[Group]) -> Group:
    """Return the groups as one. Their values must be plain rates or means."""
    size = sum(member.size for member in members)
    if members[0].favorable is not None:
        favorable = sum(member.favorable or 0 for member in members)
        return Group(labels, size, favorable / size, favorable)
    mean = math.fsum(member.size * member.value for member in members) / size
    spans = [(member, member.interval or (-math.inf, math.inf)) for member in members]
    below, above = (
        math.hypot(*(member.size / size * (span[end] - member.value) for member, span in spans))
        for end in (0, 1)
    )
    return Group(labels, size, mean, interval=(mean - below, mean + above))


@dataclass(frozen=True, eq=False)
class Breakdown:
    """The subgroups that a check, or one of its segments, compares with each other."""

    result: Result
    entries: Sequence[Entry]
    _members: dict[tuple[str, ...], Members] = field(default_factory=dict, init=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.entries[0]["labels"])

    @property
    def among(self) -> str | None:
        among: str | None = self.entries[0].get("among")
        return among

    @property
    def segment(self) -> dict[str, Any]:
        """Return the labels of its segment and its stratum."""
        return {**self.result.labels, **self.entries[0].get("stratum", {})}

    @property
    def is_of_amounts(self) -> bool:
        return self.result.family == "value_gap"

    @cached_property
    def is_counted(self) -> bool:
        """Tell whether everybody counts once, with no weight and no probability."""
        settings = Settings.pick(self.result.settings)
        return not (settings.is_weighted or settings.inferred)

    @property
    def can_pool(self) -> bool:
        return self.is_counted and self.result.settings.get("statistic") != "median"

    @cached_property
    def groups(self) -> list[Group]:
        figure = "value" if self.is_of_amounts else "rate"
        known = (entry for entry in self.entries if entry["size"] and entry.get(figure) is not None)
        return list(map(self._group, known))

    def _group(self, entry: Entry) -> Group:
        labels, size, is_compared = entry["labels"], entry["size"], entry["compared"]
        if self.is_of_amounts:
            return Group(labels, size, entry["value"], None, entry["value_interval"], is_compared)
        favorable = entry["favorable"] if self.is_counted else None
        return Group(labels, size, entry["rate"], favorable, entry["interval"], is_compared)

    def members(self, columns: tuple[str, ...]) -> Members:
        if columns not in self._members:
            members = self._members[columns] = {}
            for group in self.groups:
                members.setdefault(tuple(map(group.labels.get, columns)), []).append(group)
        return self._members[columns]

    def by(self, columns: Sequence[str]) -> list[Group]:
        """Return the groups that some of its columns make, as far as their figures are known."""
        if len(columns) == len(self.columns):
            return self.groups
        if not self.can_pool:
            return []
        is_whole = not self.result.masking.get("subgroups_withheld")
        if not (is_whole or self.is_of_amounts):
            return self._audited_margin(columns)
        is_whole &= len(self.groups) == sum(bool(entry["size"]) for entry in self.entries)
        return [
            replace(
                pooled(dict(zip(columns, labels, strict=True)), members), is_partial=not is_whole
            )
            for labels, members in self.members(tuple(columns)).items()
        ]

    def _audited_margin(self, columns: Sequence[str]) -> list[Group]:
        """Return the rows of a column's own table that masking has let through."""
        first = self.entries[0]
        return [
            self._group(entry)
            for entry in self.result.details.get("margins", [])
            if tuple(entry["labels"]) == tuple(columns) and entry["size"]
            if all(entry.get(key) == first.get(key) for key in ("among", "stratum"))
        ]


def breakdowns(result: Result) -> Iterator[Breakdown]:
    """Yield those of a check without segments, or of a segment, if it compares rates or amounts."""
    if result.topic != "gap" or result.family not in ("rates", "value_gap") or result.classes:
        return
    split: dict[object, list[Entry]] = {}
    for entry in result.subgroups:
        place = *entry["labels"], entry.get("among"), repr(entry.get("stratum"))
        split.setdefault(place, []).append(entry)
    yield from (Breakdown(result, entries) for entries in split.values())
