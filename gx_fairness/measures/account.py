"""The account of a check's rows: how many of each unit were judged, and why others were not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from operator import itemgetter
from typing import Any

import numpy as np

from gx_fairness.core.counts import Array, whole_people
from gx_fairness.core.labels import Label
from gx_fairness.core.notes import mention
from gx_fairness.measures.exact import divide
from gx_fairness.measures.table import Identity, Table

# So few rows say more about those people than about their group.
HANDFUL = 5
# With fewer of its rows set aside, a subgroup cannot stop a gate by its share alone.
ENOUGH_ROWS = 30
# A repair leaves these rows alone on purpose, and says so itself.
EXCUSED = "too_small_to_tell"
# Another subgroup has nobody like these rows, though they may be compared with a third.
UNMATCHED = "nobody_alike"


@dataclass(frozen=True)
class Blanks:
    """Per unit, the rows that are `blank` in some respect, and the rows that they are `among`.

    `share` of them belong to the check. One of them weighs `weight` times as much as a judged row.
    """

    what: str
    blank: Array
    among: Array
    share: Array
    weight: Array


@dataclass(frozen=True)
class Level:
    """One way to group the units: by some protected columns, in each stratum or over them all."""

    columns: tuple[int, ...]
    is_within_strata: bool
    group: Array

    @cached_property
    def first_units(self) -> Array:
        return np.unique(self.group, return_index=True)[1]

    def sums(self, values: Array) -> Array:
        return np.bincount(self.group, values)


@dataclass(frozen=True)
class Account:
    """Rows that play no part in the check, like the rejected in predictive parity, are not in it.

    A unit's `identities` and `labels` are those of its `strata`, and then of the `columns`.
    `unplaced` rows lack a protected value, and so are in no unit.
    """

    strata: Sequence[str]
    columns: Sequence[str]
    identities: Sequence[Identity]
    labels: Sequence[Sequence[Label]]
    judged: Array
    set_aside: dict[str, Array]
    weight: Array  # the mean of a unit's rows
    blank_weight: Array  # that of its rows with a blank, as a multiple
    unplaced: int = 0
    lacking: str = field(default="outcome", kw_only=True)

    @classmethod
    def of(cls, table: Table) -> "Account":
        settings = table.settings
        is_blank = table.cell_plays_a_part & ~table.cell_is_known
        return cls(
            settings.strata,
            settings.protected_columns,
            table.identities,
            table.unit_labels,
            table.judged,
            table.set_aside,
            divide(np.maximum(table.per_unit_sum(table.cell_mass), 0), table.all_rows),
            relative_weight(table, is_blank),
            table.unplaced,
            lacking=table.needs,
        )

    @classmethod
    def joined(cls, parts: Sequence["Account"]) -> "Account":
        """Return the accounts of several segments as one."""
        reasons = dict.fromkeys(reason for part in parts for reason in part.set_aside)
        return replace(
            parts[0],
            identities=[identity for part in parts for identity in part.identities],
            labels=[labels for part in parts for labels in part.labels],
            judged=np.concatenate([part.judged for part in parts]),
            set_aside={
                reason: np.concatenate([part.rows_for(reason) for part in parts])
                for reason in reasons
            },
            weight=np.concatenate([part.weight for part in parts]),
            blank_weight=np.concatenate([part.blank_weight for part in parts]),
            unplaced=sum(part.unplaced for part in parts),
        )

    def in_segment(self, identity: Identity, labels: Sequence[Label]) -> "Account":
        """Return a segment's account with its units named as units of the whole data."""
        return replace(
            self,
            strata=[*(column for column, _ in identity), *self.strata],
            identities=[identity + unit for unit in self.identities],
            labels=[[*labels, *unit] for unit in self.labels],
        )

    def setting_aside(self, reason: str, rows: Array) -> "Account":
        """Return the account with so many of each unit's judged rows set aside."""
        rows = np.minimum(rows, self.judged)
        set_aside = self.set_aside | {reason: self.rows_for(reason) + rows}
        return replace(self, judged=self.judged - rows, set_aside=set_aside)

    def judging(self, reason: str) -> "Account":
        """Return the account as if no row had been set aside for this reason."""
        others = {other: rows for other, rows in self.set_aside.items() if other != reason}
        return replace(self, judged=self.judged + self.rows_for(reason), set_aside=others)

    def with_unmatched(self, units: Array, shares: Array) -> "Account":
        """Set aside each unit's largest share that lacks a match. A unit may be listed often."""
        largest = np.zeros(len(self.judged))
        np.maximum.at(largest, units, shares)
        return self.setting_aside(UNMATCHED, largest * self.judged)

    def with_empty_units(
        self, identities: Sequence[Identity], labels: Sequence[Sequence[Label]]
    ) -> "Account":
        none = np.zeros(len(identities))
        more = replace(self, identities=identities, labels=labels, judged=none, unplaced=0)
        ones: dict[str, Any] = {"weight": none + 1, "blank_weight": none + 1}
        return Account.joined([self, replace(more, **ones, set_aside={})])

    def rows_for(self, *reasons: str) -> Array:
        """Return each unit's rows that were set aside for one of these reasons."""
        known = (self.set_aside[reason] for reason in reasons if reason in self.set_aside)
        return sum(known, np.zeros(len(self.judged)))

    @property
    def rows(self) -> Array:
        return np.asarray(self.judged + self.rows_for(*self.set_aside))

    @property
    def total(self) -> int:
        return round(float(self.rows.sum())) + self.unplaced

    @property
    def left_out(self) -> dict[str, int]:
        """Return the rows that count towards `max_excluded_share`, by reason."""
        totals = {"missing_protected": self.unplaced}
        totals |= {reason: round(rows.sum()) for reason, rows in self.set_aside.items()}
        return {reason: rows for reason, rows in totals.items() if rows and reason != EXCUSED}

    @property
    def missing_values(self) -> Blanks:
        blank = self.rows_for(*(each for each in self.set_aside if each.startswith("missing")))
        # Blanks that weigh far more than other rows stand for as many rows.
        times = np.where(self.blank_weight > 2, self.blank_weight, 1)
        among, whole = self.rows + blank * (times - 1), np.ones(len(blank))
        return Blanks(self.lacking, blank * times, among, whole, self.blank_weight / times)

    @property
    def stratum(self) -> Array:
        return self._numbered(range(len(self.strata)))

    @property
    def subgroups(self) -> Level:
        return self._level(tuple(range(len(self.columns))), False)

    def levels(self, within_strata: bool = False) -> Iterator[Level]:
        """Yield the groups by one column, by two and by all, so that no finer cut hides a group."""
        every = tuple(range(len(self.columns)))
        fewer = [some for size in (1, 2) if size < len(every) for some in combinations(every, size)]
        for columns in [*fewer, every]:
            yield self._level(columns, False)
            if within_strata and self.strata:
                yield self._level(columns, True)

    def alone(self, level: Level) -> Array:
        """Return the judged rows of groups whose stratum has hardly anyone of another group."""
        if np.count_nonzero(level.sums(self.judged)) < 2:
            return np.zeros(len(self.judged))
        stratum, place = self.stratum, self._level(level.columns, is_within_strata=True)
        own = place.sums(self.judged)[place.group]
        others = np.bincount(stratum, self.judged)[stratum] - own
        return np.asarray(self.judged * (others <= np.minimum(own / 10, HANDFUL)))

    def lacks(self, places: Sequence[int]) -> Array:
        """Tell for each unit whether its label is missing in one of these places."""
        return np.array([any(labels[at] is None for at in places) for labels in self.labels], bool)

    def _level(self, columns: tuple[int, ...], is_within_strata: bool) -> Level:
        start = len(self.strata)
        places = [*range(start if is_within_strata else 0), *(start + each for each in columns)]
        return Level(columns, is_within_strata, self._numbered(places))

    def _numbered(self, places: Sequence[int]) -> Array:
        """Number the units, alike where they agree in these places."""
        chosen = tuple(places)
        if chosen not in self._numberings:
            key = itemgetter(*chosen) if chosen else lambda _: ()
            numbers: dict[object, int] = {}
            found = [numbers.setdefault(key(unit), len(numbers)) for unit in self.identities]
            self._numberings[chosen] = np.array(found, dtype=np.intp)
        return self._numberings[chosen]

    @cached_property
    def _numberings(self) -> dict[tuple[int, ...], Array]:
        return {}

    def mention(self, level: Level, group: int) -> dict[str, Any]:
        labels, start = self.labels[level.first_units[group]], len(self.strata)
        protected = {self.columns[column]: labels[start + column] for column in level.columns}
        stratum = dict(zip(self.strata, labels, strict=False)) if level.is_within_strata else None
        return mention(protected, whole_people(self.rows[level.group == group].sum()), stratum)


def relative_weight(table: Table, cells: Array) -> Array:
    """Return each unit's mean weight in these cells, as a multiple of that in its other cells."""
    if not table.settings.is_weighted:
        return np.ones(len(table.codes))
    inside, outside = (
        divide(
            table.per_unit_sum(table.cell_mass * side), table.per_unit_sum(table.counts.rows * side)
        )
        for side in (cells, ~cells)
    )
    return np.where(outside > 0, divide(np.maximum(inside, 0), outside), 1)
