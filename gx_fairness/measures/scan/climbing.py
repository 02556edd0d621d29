"""The search among more subgroups than can be listed.

It looks at each column, at each pair, and at the protected columns with each other one. The best
subgroups then gain a condition at a time. A condition must pay for itself: the chance to err is
shared among all subgroups that could be named, and simple ones get more of it. So a p-value holds
however the subgroup was found, with no shuffles and no rows held out.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np

from gx_fairness.core.conditions import RowCondition
from gx_fairness.core.counts import Array
from gx_fairness.core.errors import UnfitColumnError
from gx_fairness.core.progress import OutOfTimeError, Tick
from gx_fairness.measures.features import Feature
from gx_fairness.measures.scan.scores import (
    Candidate,
    Scorer,
    choices,
    condition_cost,
    depth_cost,
    gap,
)
from gx_fairness.measures.scan.tallies import (
    MOST_CELLS,
    ROWS,
    Subgroup,
    Tallies,
    profile,
    tally,
)

_SEEDS, _MOST_CONDITIONS, _MOST_SWEEPS, _SHORTLIST = 6, 6, 5, 12


@dataclass(frozen=True, eq=False)
class _Peak:
    """`value` is the score less the cost of the conditions."""

    subgroup: Subgroup
    sums: Array
    score: float
    value: float


class Climb:
    """`anchor` are the columns whose combinations are all looked at."""

    def __init__(self, tallies: Tallies, scorer: Scorer, tick: Tick, anchor: Sequence[int]) -> None:
        self.tallies, self.scorer, self.tick, self.anchor = tallies, scorer, tick, tuple(anchor)
        self.features = tallies.features
        # On the way to a severe gap lie milder ones, which the threshold would hide.
        self.guides = list(dict.fromkeys([scorer, replace(scorer, threshold=0)]))
        self.peaks: list[_Peak] = []

    def search(self) -> list[_Peak]:
        """The best first. If none lies below what is expected, the one that comes nearest."""
        with suppress(OutOfTimeError):
            self._single_columns()
            self._anchored()
            seeds = self._pairs()
            for done, (guide, seed) in enumerate(seeds):
                self._grow(guide, seed, (done, len(seeds)))
        if peaks := [each for each in self.peaks if each.score > 0]:
            return _varied(sorted(peaks, key=lambda each: -each.value), _SHORTLIST, 3)
        known = [each for each in self.peaks if each.score == 0]
        return sorted(known, key=lambda each: -float(self.scorer.gap(each.sums)))[:1]

    def _single_columns(self) -> None:
        tallies = self.tallies
        self.peaks.append(self._peak(self.scorer, {}, tallies.judged.total))
        self.tick("Looking at each column", 0, 1)
        tallies.prepare(tallies.everything)
        for block in tallies.blocks(tallies.everything, MOST_CELLS):
            self.tick("Looking at each column", block[0], len(self.features))
            tallies.prepare(block)
            for column in block:
                sums = tallies.table([column])
                self.peaks.append(self._with_best(self.scorer, {}, column, sums))
                # Where none lies below the threshold, this is the lowest rate to tell of.
                self.peaks.append(self._with_best(self.guides[-1], {}, column, sums))
                self.peaks[-1] = self._rescored(self.peaks[-1])

    def _anchored(self) -> None:
        tallies = self.tallies
        anchors = [self.anchor] if len(self.anchor) > 1 and tallies.fit(self.anchor) else []
        for anchor in anchors + [tallies.everything] * tallies.fit(tallies.everything):
            self._from_best_cell(anchor)
            for done, column in enumerate(tallies.beside(anchor)):
                self.tick("Crossing the protected columns", done, len(self.features))
                self._from_best_cell((*anchor, column))

    def _from_best_cell(self, columns: Sequence[int]) -> None:
        table = self.tallies.table(columns)
        for guide in self.guides:
            if start := self._best_cell(guide, table, columns):
                self._settle(self._ascend(guide, table, start).subgroup)

    def _best_cell(self, scorer: Scorer, table: Array, columns: Iterable[int]) -> Subgroup:
        scores = replace(scorer, least_rows=1)(table)
        if (large := scorer(table)).max() > 0:
            scores = large
        cell = zip(sorted(columns), np.unravel_index(scores.argmax(), scores.shape), strict=True)
        start = {each: np.arange(self.features[each].width) == code for each, code in cell}
        return start if scores.max() > 0 else {}

    def _pairs(self) -> list[tuple[Scorer, _Peak]]:
        """The subgroups that are worth growing."""
        tallies = self.tallies
        found: dict[Scorer, list[_Peak]] = {guide: [] for guide in self.guides}
        blocks = tallies.blocks(tallies.everything, math.sqrt(MOST_CELLS))
        waiting = set(filter(tallies.fit, combinations(tallies.everything, 2)))
        total = len(waiting)
        for first, second in combinations_with_replacement(blocks, 2):
            self.tick("Looking at each pair of columns", total - len(waiting), total)
            if first == second and len(blocks) > 1:
                continue
            tallies.prepare(both := sorted({*first, *second}))
            for pair in filter(waiting.__contains__, combinations(both, 2)):
                waiting.remove(pair)
                for guide in self.guides:
                    found[guide] += self._of_pair(guide, pair)
        self.peaks += found[self.scorer]
        ranked = {guide: sorted(own, key=lambda e: -e.value) for guide, own in found.items()}
        return [(guide, e) for guide, own in ranked.items() for e in _varied(own, _SEEDS, 2)]

    def _of_pair(self, scorer: Scorer, pair: tuple[int, int]) -> list[_Peak]:
        """The best with a condition on both. Starting at a cell finds what no column shows."""
        table = self.tallies.table(pair)
        if not (cell := self._best_cell(scorer, table, pair)):
            return []
        alone = self._with_best(scorer, {}, pair[1], table.sum(axis=1)).subgroup
        peaks = (self._ascend(scorer, table, e, may_drop=False) for e in (cell, cell | alone))
        best = max(peaks, key=lambda each: each.value)
        return [best] if best.score > 0 else []

    def _grow(self, guide: Scorer, peak: _Peak, progress: tuple[int, int]) -> None:
        self._settle(peak.subgroup)
        while len(peak.subgroup) < _MOST_CONDITIONS:
            self.tick("Narrowing the best subgroups", *progress)
            profiles = self.tallies.profiles(peak.subgroup).items()
            steps = [self._with_best(guide, peak.subgroup, *each) for each in profiles]
            step = max(steps, key=lambda each: each.value, default=peak)
            if step is peak or step.score <= 0:
                return
            step = self._ascend(guide, self.tallies.table(step.subgroup), step.subgroup, False)
            self._settle(step.subgroup)
            if step.value <= peak.value:
                return
            peak = step

    def _settle(self, start: Subgroup) -> None:
        """Keep the best subgroup near this one, by the score that is judged."""
        if start:
            self.peaks.append(self._ascend(self.scorer, self.tallies.table(start), start))

    def _ascend(
        self, scorer: Scorer, table: Array, start: Subgroup, may_drop: bool = True
    ) -> _Peak:
        """Improve one condition at a time. The table is by the columns of `start`."""
        peak = self._peak(scorer, start, tally(table, start))
        for _ in range(_MOST_SWEEPS):
            before = peak
            for column in sorted(start):
                rest = {each: own for each, own in peak.subgroup.items() if each != column}
                sums = profile(table, rest, column, start)
                rivals = [peak, self._with_best(scorer, rest, column, sums)]
                rivals += [self._peak(scorer, rest, sums.sum(axis=1))] if may_drop else []
                # Dropping a condition of a subgroup that scores nothing would be no gain.
                peak = max(rivals, key=lambda each: (each.score > 0, round(each.value, 9)))
            if peak is before:
                break
        return peak

    def _with_best(self, scorer: Scorer, rest: Subgroup, column: int, sums: Array) -> _Peak:
        """`rest` with the best condition on one more column, given its tally by that column."""
        feature, places = self.features[column], np.arange(self.features[column].width)
        if feature.is_ordered:
            matrix = choices(feature)
            options, sizes = sums @ matrix.T, matrix.sum(axis=1)
        else:  # the best set of labels is one of the lowest rates (Neill, 2012)
            order = np.argsort(-gap(sums).round(12), kind="stable")
            options = np.hstack([sums, sums[:, order].cumsum(axis=1)])
            sizes = np.r_[np.ones_like(places), places + 1]
        scores = scorer(options)
        values = scores - condition_cost(feature, sizes)
        best = int((values + 1000 * (scores > 0)).round(9).argmax())
        if feature.is_ordered:
            chosen = matrix[best]
        else:
            chosen = places == best if best < len(places) else order.argsort() < sizes[best]
        return self._peak(scorer, rest | {column: chosen}, options[:, best], scores[best])

    def _cost(self, subgroup: Subgroup) -> float:
        costs = (condition_cost(self.features[e], own.sum()) for e, own in subgroup.items())
        return depth_cost(len(self.features), len(subgroup)) + float(sum(costs))

    def _peak(
        self, scorer: Scorer, subgroup: Subgroup, sums: Array, score: float | None = None
    ) -> _Peak:
        score = scorer.of(sums) if score is None else float(score)
        return _Peak(subgroup, sums, score, score - self._cost(subgroup))

    def _rescored(self, peak: _Peak) -> _Peak:
        return self._peak(self.scorer, peak.subgroup, peak.sums)

    def candidate(self, peak: _Peak, is_tested: bool, whole: Array | None = None) -> Candidate:
        """`whole` is the subgroup's tally of all rows, where this search saw only some."""
        whole = peak.sums if whole is None else whole
        tail = max(map(self.scorer.tail, (peak.sums, whole)))
        p_value = math.exp(min(math.log(tail) + self._cost(peak.subgroup), 0)) if tail else 0.0
        subgroup = dict(sorted(peak.subgroup.items()))
        return Candidate(subgroup, whole, self.scorer.of(whole), p_value if is_tested else None)


def climb(
    tallies: Tallies,
    scorer: Scorer,
    tick: Tick,
    anchor: Sequence[int],
    most: int,
    error_rate: float | None,
) -> list[Candidate]:
    """The best subgroup and, while each is a finding, the best on the rows that are left."""
    search = Climb(tallies, scorer, tick, anchor)
    found = [search.candidate(each, bool(error_rate)) for each in search.search()[:1]]
    # Time may run out, or no row condition may be able to name a label.
    with suppress(OutOfTimeError, UnfitColumnError):
        while 0 < len(found) < most and found[-1].subgroup and found[-1].is_finding(error_rate):
            tick("Setting aside what was found", len(found), most)
            search = Climb(tallies.without(_condition(tallies, found)), scorer, tick, anchor)
            later = _later(search, tallies, found, bool(error_rate))
            if (best := next(later, None)) is None:
                break
            found.append(best)
    return found


def _later(
    search: Climb, tallies: Tallies, earlier: Sequence[Candidate], is_tested: bool
) -> Iterator[Candidate]:
    smallest = min(each.sums[ROWS] for each in earlier)
    for peak in (each for each in search.search() if each.score > 0 and each.subgroup):
        whole = tally(tallies.table(peak.subgroup), peak.subgroup)
        shared = whole[ROWS] - peak.sums[ROWS]
        if 2 * shared <= max(whole[ROWS], smallest) and search.scorer.of(whole) > 0:
            yield search.candidate(peak, is_tested, whole)


def _condition(tallies: Tallies, found: Sequence[Candidate]) -> RowCondition:
    """It holds for the rows of any of these subgroups."""
    features = tallies.features
    parts = ([_as_condition(features[i], own) for i, own in e.subgroup.items()] for e in found)
    tree = {"type": "or", "conditions": [{"type": "and", "conditions": each} for each in parts]}
    return RowCondition(json.dumps(tree), features[0].exact)


def _varied(peaks: Iterable[_Peak], most: int, most_per_column: int) -> list[_Peak]:
    """The first ones, without letting one column with a strong effect fill the list."""
    chosen: dict[frozenset[int], _Peak] = {}
    uses: Counter[int] = Counter()
    for peak in peaks:
        columns = frozenset(peak.subgroup)
        is_open = columns not in chosen and all(uses[e] < most_per_column for e in columns)
        if is_open and len(chosen) < most:
            chosen[columns] = peak
            uses.update(columns)
    return list(chosen.values())


def _as_condition(feature: Feature, chosen: Array) -> dict[str, Any]:
    """In the form in which GX stores a row condition."""
    column = {"column": {"name": feature.column}}
    null = {"type": "nullity", **column, "is_null": True}
    labels = [e for e, own in zip(feature.labels, chosen, strict=True) if own and e is not None]

    def compared(sign: str, value: Any) -> dict[str, Any]:
        return {"type": "comparison", **column, "operator": sign, "parameter": value}

    parts = [compared("IN", labels)] if labels else []
    if labels and feature.key.kind == "bins":
        ends = zip((">=", "<"), feature.bounds(chosen), strict=True)
        within = [compared(sign, edge) for sign, edge in ends if edge is not None]
        parts = [{"type": "and", "conditions": [null | {"is_null": False}, *within]}]
    return {"type": "or", "conditions": parts + [null] * bool(feature.has_null and chosen[-1])}
