"""The check for drift: how far each subgroup's rate has moved since a baseline."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from gx_fairness.counts import Counts
from gx_fairness.errors import listing
from gx_fairness.labels import locate, subgroup_name
from gx_fairness.measures import explain
from gx_fairness.measures.check import Check, Finding
from gx_fairness.measures.comparison import FLOAT_TIE
from gx_fairness.measures.details import describe_data
from gx_fairness.measures.exact import as_fraction
from gx_fairness.measures.intervals import Estimates, difference, largest_distance
from gx_fairness.measures.obstacles import too_many_left_out
from gx_fairness.measures.panel import panels_of
from gx_fairness.measures.presence import NO_BASELINE
from gx_fairness.measures.rate_check import outcome_problems, rate_obstacles
from gx_fairness.measures.table import Pinned, Table
from gx_fairness.measures.validation import label_list, number

Entry = Mapping[str, Any]


def baseline_entries(subgroups: Iterable[Entry], columns: Sequence[str]) -> list[dict[str, Any]]:
    """A baseline, from the `subgroups` of a result."""
    return [
        {
            "labels": [each["labels"][column] for column in columns],
            "size": each["size"],
            "favorable": each["favorable"],
            **{key: each[key] for key in ("rate", "effective_size") if "effective_size" in each},
        }
        for each in subgroups
        if each["rate"] is not None
    ]


def _rate(entry: Entry) -> Fraction:
    if "effective_size" in entry:
        return Fraction(entry["rate"])
    return Fraction(entry["favorable"]) / Fraction(entry["size"])


def _estimates(entries: Sequence[Entry], error_rate: float) -> Estimates:
    rates = np.array([float(_rate(entry)) for entry in entries])
    sizes = np.array([entry.get("effective_size", entry["size"]) for entry in entries])
    return Estimates.for_each(rates, sizes, error_rate)


@dataclass(frozen=True)
class StabilityCheck(Check):
    baseline: Sequence[Entry] | None

    def describe(self) -> tuple[str, str]:
        return "Rate drift", "change"

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        yield from outcome_problems(self.settings)
        yield from number("threshold", self.threshold, 0, 1)
        if self.settings.criterion == "equalized_odds":
            yield "For drift, check equal_opportunity and predictive_equality one by one."
        if self.baseline is not None:
            yield from list(self._baseline_problems())[:1]

    def _baseline_problems(self) -> Iterator[str]:
        entries = self.baseline
        if not (isinstance(entries, list | tuple) and entries) or not all(
            isinstance(entry, Mapping) and {"labels", "size", "favorable"} <= set(entry)
            for entry in entries
        ):
            yield (
                "baseline must be a list like [{'labels': ['Black', 'Female'], 'size': 200, "
                "'favorable': 90}]; .from_data() builds one."
            )
            return
        for entry in entries:
            yield from label_list("baseline", entry["labels"], self.settings.protected_columns)
            bad_size = list(number("Each size in baseline", entry["size"], 1e-9))
            yield from bad_size or number("favorable", entry["favorable"], 0, entry["size"])

    def _find(self, counts: Counts, pinned: Pinned | None) -> Finding:
        table = Table(counts, self.settings, min_groups=1)
        details = describe_data([table])
        if obstacle := next(rate_obstacles([table], panels_of(table)), None):
            return Finding("unmeasurable", None, obstacle, details)
        if self.baseline is None:
            return Finding("unmeasurable", None, NO_BASELINE, {**details, "needs_baseline": True})
        pairs, vanished = self._match(table, details)
        details["vanished"] = vanished
        gone = f"Vanished since the baseline: {listing(vanished, separator='; ')}." * bool(vanished)
        obstacle = next(too_many_left_out(table, details["rows"]["left_out"]), None)
        if obstacle or not pairs:
            reason = obstacle or "No subgroup is large enough both now and in the baseline."
            return Finding("unmeasurable", None, f"{reason} {gone}".strip(), details)

        changes = [_rate(now) - _rate(then) for now, then in pairs]
        for (now, then), change in zip(pairs, changes, strict=True):
            now.update(
                baseline_rate=float(_rate(then)), baseline_size=then["size"], change=float(change)
            )
        worst = max(range(len(pairs)), key=lambda index: abs(changes[index]))
        inexact = self.settings.weight_column or self.settings.probability_column
        holds = abs(changes[worst]) <= as_fraction(self.threshold) + Fraction(
            FLOAT_TIE if inexact else 0
        )
        value, interval = float(abs(changes[worst])), None
        if self.settings.confidence is not None:
            sides = (
                _estimates(side, 1 - self.settings.confidence) for side in zip(*pairs, strict=True)
            )
            low, high = difference(*sides)
            interval = largest_distance(low, high)
            details["interval"] = list(interval)
            if interval[0] > self.threshold:  # name the change that is certain, not the noisiest
                worst = int(np.maximum(low, -high).argmax())
        verdict = self.verdict(holds, interval)
        if verdict == "inconclusive":
            width = 2 * self.threshold
            details["too_small_to_tell"] = explain.too_small_to_tell(details["subgroups"], width)
        now, then = pairs[worst]
        details["drifted"] = now["name"] if verdict == "fail" else None
        sentences = [
            gone,
            self._headline(verdict, value, interval),
            f"{now['name']} went from {now['baseline_rate']:.1%} (of {then['size']:,.0f}) "
            f"to {now['rate']:.1%} (of {now['size']:,.0f}).",
            *explain.caveats(details),
        ]
        if vanished or verdict == "fail":
            verdict = "fail"
            sentences.append("Find out what changed; if it is right, accept a new baseline.")
        return Finding(verdict, value, " ".join(filter(None, sentences)), details)

    def _match(
        self, table: Table, details: dict[str, Any]
    ) -> tuple[list[tuple[dict[str, Any], Entry]], list[str]]:
        """Pair subgroups with their baselines, and count in `details` those that have none."""
        settings = self.settings
        known = [each for each in self.baseline or [] if each["size"] >= settings.min_subgroup_size]
        found = locate([each["labels"] for each in known], table.labels, settings.exact_labels)
        baseline_of = {
            unit: then for then, units in zip(known, found, strict=True) for unit in units
        }
        pairs, rows = [], details["rows"]
        for unit, now in enumerate(details["subgroups"]):
            if now["compared"] and unit in baseline_of:
                pairs.append((now, baseline_of[unit]))
            elif now["compared"]:
                now["compared"], size = False, int(table.size[unit])
                rows["used"] -= size
                rows["left_out"]["no_baseline"] = rows["left_out"].get("no_baseline", 0) + size
        vanished = [
            subgroup_name(settings.protected_columns, then["labels"])
            for then, units in zip(known, found, strict=True)
            if not units
        ]
        return pairs, vanished
