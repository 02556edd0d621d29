"""Drift, written once: how far each subgroup's figure has moved since a baseline."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.special import betaln

from gx_fairness.checks.base import Check, Finding, SegmentChecks
from gx_fairness.checks.gaps import bounded, conclude, judge, left_open
from gx_fairness.checks.obstacles import cannot_fail, refusal
from gx_fairness.checks.presence import by_segment, without_baseline
from gx_fairness.core.counts import Countable, Counts
from gx_fairness.core.labels import Label, locate
from gx_fairness.core.notes import Note, mention, note
from gx_fairness.measures.account import ENOUGH_ROWS, Account
from gx_fairness.measures.amounts.gaps import Gaps
from gx_fairness.measures.coding import encode
from gx_fairness.measures.settings import Settings
from gx_fairness.measures.table import Pinned, Table
from gx_fairness.measures.unevenness import CHANCE, chances_of
from gx_fairness.measures.validation import field_problems, label_problems
from gx_fairness.results.kind import refusing
from gx_fairness.results.shapes import Entry
from gx_fairness.results.subgroups import TINY

NOT_FOR_DRIFT = refusing(
    "confounder_columns",
    "single_group",
    "reference_group",
    why="it compares each subgroup with its own baseline",
)
# Each subgroup of the result, with its entry in the baseline.
Pairs = list[tuple[dict[str, Any], Entry]]
Data = TypeVar("Data")


@dataclass(frozen=True)
class DriftCheck(Check, Generic[Data]):
    """A subclass says what the figure is. An entry of `baseline` has labels and a size too."""

    baseline: list[Any] | None

    is_judged_after_repair = False  # drift is a fact about the input

    @abstractmethod
    def read(self, source: Countable) -> tuple[Data, Table]:
        """Return what the figures are taken from, and the table of its subgroups."""

    @abstractmethod
    def add_figures(self, data: Data, details: dict[str, Any]) -> None:
        """Give each subgroup its figure, or raise `Obstacle`."""

    @abstractmethod
    def past(self, now: Entry, then: Entry) -> dict[str, Any]:
        """Return what a subgroup's entry says of its baseline."""

    @abstractmethod
    def changes(self, pairs: Pairs, tail: float) -> Gaps:
        """Return how far each subgroup has moved."""

    @abstractmethod
    def futility(self, data: Data, pairs: Pairs, value: float) -> Note | None:
        """Return why it could not have failed. A figure that the data fixes may yet have moved."""

    def has_figure(self, then: Entry) -> bool:
        """Tell whether an entry of the baseline has its figure, besides its labels and size."""
        return True

    def span(self, data: Data, pairs: Pairs) -> float:
        return 1

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        if self.baseline and "baseline" not in field_problems(self):
            columns = self.settings.listed_columns
            yield from label_problems("baseline", (e["labels"] for e in self.baseline), columns)

    def for_segments(self, found: Sequence[Sequence[Label]], rows: int) -> SegmentChecks:
        if self.baseline is None:
            return super().for_segments(found, rows)
        baseline, start = self.baseline, len(self.settings.segment_columns)
        checks: SegmentChecks = []
        for labels, places in by_segment([e["labels"] for e in baseline], found, self.settings):
            own = [baseline[each].copy() for each in places]
            for entry in own:
                entry["labels"] = entry["labels"][start:]
            check = replace(self, baseline=own)
            is_missed = any(not self._may_be_chance(each, rows) for each in check._known)
            checks.append((labels, check if len(checks) < len(found) or is_missed else None))
        return checks

    def without_strata(self) -> None:
        """Return no check, as the baseline is one of segments."""

    def by_columns(self, columns: Sequence[str]) -> Check | None:
        return self._pooled(self.settings.on(columns))

    def over_segments(self) -> Check | None:
        return self._pooled(replace(self.settings, segment_by=None))

    def _pooled(self, settings: Settings) -> Check | None:
        """Return the check with fewer columns, if the baseline's entries can be added up."""
        return None

    def may_skip(self, counts: Counts) -> bool:
        """Not if a subgroup of the baseline has vanished."""
        (table,) = self.tables(counts)
        found = zip(self._known, self._located(table), strict=True)
        return all(units or self._may_be_chance(then, counts.total) for then, units in found)

    @property
    def _known(self) -> list[Entry]:
        return [e for e in self.baseline or [] if e["size"] >= self.settings.min_subgroup_size]

    @cached_property
    def _rows_then(self) -> float:
        return float(sum(entry["size"] for entry in self.baseline or []))

    def _located(self, table: Table) -> list[list[int]]:
        return locate([e["labels"] for e in self._known], table.labels, self.settings.exact_labels)

    def mention(self, then: Entry) -> dict[str, Any]:
        labels = zip(self.settings.protected_columns, then["labels"], strict=True)
        return mention(dict(labels), then["size"])

    def _may_be_chance(self, absent: Entry, now: float) -> bool:
        """Fisher's exact test of whether all of a subgroup's rows could fall in the baseline."""
        if self.settings.confidence is None or not self.baseline:
            return False
        # Half of the error rate, as the interval errs towards an alarm with the other half.
        allowed = (1 - self.settings.confidence) / 2 / len(self.baseline)
        return self._chance_of_none(absent["size"], now) > allowed

    def _chance_of_none(self, own: float, now: float) -> float:
        then = self._rows_then
        return float(np.exp(betaln(then + now - own + 1, own) - betaln(then - own + 1, own)))

    def gone_labels(self, source: Countable) -> Iterator[Note]:
        counts, settings = source.count(self.grouping), self.settings
        start = len(settings.segment_columns)
        for place, column in enumerate(settings.protected_columns, start):
            sizes: Counter[Label] = Counter()
            for entry in self.baseline or []:
                sizes[entry["labels"][place]] += entry["size"]
            found = encode(counts, settings.key(column), settings.exact_labels).labels
            located = locate([[e] for e in sizes], [[e] for e in found], settings.exact_labels)
            for (label, size), units in zip(sizes.items(), located, strict=True):
                is_many = size >= max(ENOUGH_ROWS, settings.min_subgroup_size)
                if is_many and not units and self._chance_of_none(size, counts.total) <= CHANCE:
                    yield note("label_gone", [mention({column: label}, size)])

    def _grown(self, table: Table, units: Sequence[int]) -> set[int]:
        """Return those of the units whose share of the rows has risen by more than chance."""
        baseline = self.baseline or []
        wanted, labels = [table.labels[unit] for unit in units], [e["labels"] for e in baseline]
        located = locate(wanted, labels, self.settings.exact_labels) if units else []
        rows, grown = np.array([table.size.sum(), self._rows_then]), set()
        for unit, places in zip(units, located, strict=True):
            own = np.array([table.size[unit], sum(baseline[place]["size"] for place in places)])
            if chances_of(own, rows, np.zeros(2, dtype=int), np.arange(2))[0][0] <= CHANCE:
                grown.add(unit)
        return grown

    def _match(self, table: Table, details: dict[str, Any]) -> tuple[Pairs, Account]:
        """Return the subgroups with their baselines, and the account.

        `details` counts the new subgroups, and names the absent ones. It gets an `objection` if a
        subgroup has outgrown a baseline that was too small to hold its figure.
        """
        known, found = self._known, self._located(table)
        baseline_of = {
            unit: then for then, units in zip(known, found, strict=True) for unit in units
        }
        pairs: Pairs = []
        unmatched = []
        for unit, now in enumerate(details["subgroups"]):
            if now["compared"] and unit in baseline_of and self.has_figure(baseline_of[unit]):
                pairs.append((now, baseline_of[unit]))
            elif now["compared"]:
                now["compared"] = False
                unmatched.append(unit)
        rows, account, grown = details["rows"], Account.of(table), self._grown(table, unmatched)
        for unit in unmatched:
            size = round(account.judged[unit])
            reason = "too_few_in_baseline" if unit in baseline_of else "no_baseline"
            rows["used"] -= size
            rows["left_out"][reason] = rows["left_out"].get(reason, 0) + size
            if unit in baseline_of:
                if size >= TINY and unit in grown:
                    details["objection"] = note("outgrown", [table.mention(unit)])
            elif self.settings.min_subgroup_size > 1 and unit not in grown:
                reason = "small_subgroup"
            account = account.setting_aside(reason, size * (np.arange(len(table.size)) == unit))
        absent = [then for then, units in zip(known, found, strict=True) if not units]
        size = sum(each["size"] for each in details["subgroups"])
        by_chance = [then for then in absent if self._may_be_chance(then, size)]
        gone = [then for then in absent if not self._may_be_chance(then, size)]
        self._note_absent(details, gone, by_chance)
        return pairs, account

    def _note_absent(
        self, details: dict[str, Any], gone: Sequence[Entry], by_chance: Sequence[Entry]
    ) -> None:
        details["absent"] = list(map(self.mention, gone))
        details["perhaps_absent"] = list(map(self.mention, by_chance))
        details["vanished"] = [entry["name"] for entry in details["absent"]]
        details["absent_by_chance"] = [entry["name"] for entry in details["perhaps_absent"]]

    def _find(self, source: Countable, pinned: Pinned | None) -> Finding:
        data, table = self.read(source)
        return conclude(partial(self._judge, data, table), table)

    def _judge(self, data: Data, table: Table, details: dict[str, Any]) -> Finding:
        if self.in_segment and not table.counts.total:
            self._note_absent(details, self._known, [])
            return Finding("fail", None, details)
        self.add_figures(data, details)
        if self.baseline is None:
            return without_baseline(details)
        pairs, account = self._match(table, details)
        if not pairs:
            finding = refusal(note("none_matched", lacks_rows=True), details)
            return replace(finding, accounts=[account])
        finding = self._compare(data, pairs, details)
        if "objection" in details and finding.verdict != "fail":
            finding = finding.refused(details["objection"])
        return replace(finding, accounts=[account], span=self.span(data, pairs))

    def _compare(self, data: Data, pairs: Pairs, details: dict[str, Any]) -> Finding:
        for now, then in pairs:
            now.update(self.past(now, then), baseline_size=then["size"])
        gaps = bounded(self, partial(self.changes, pairs), len(pairs), self.error_rate)
        judged = judge(self, gaps, details)
        is_unsure = judged.verdict == "inconclusive"
        if details["perhaps_absent"]:  # their figures may be any
            judged = judge(self, replace(gaps, above=np.full(len(pairs), np.inf)), details)
        verdict = "fail" if details["absent"] else judged.verdict
        if verdict == "unmeasurable":
            return left_open(details)
        if verdict != "fail" and (reason := self.futility(data, pairs, judged.value)):
            return cannot_fail(reason, judged.value, details)
        moved, most = (pairs[place][0]["name"] for place in (judged.cause, judged.widest))
        details |= {"moved": moved, "moved_most": most}
        details["drifted"] = moved if judged.verdict == "fail" else None
        if verdict == "inconclusive":
            details["too_small_to_tell"] = [moved] if is_unsure else []
        return Finding(verdict, judged.value, details)
