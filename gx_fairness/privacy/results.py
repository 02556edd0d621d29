"""A result with only what may be passed on. A key that is not named here is left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gx_fairness.core.labels import locate, placed_name
from gx_fairness.core.notes import Note, note, without_numbers
from gx_fairness.privacy.among_shown import among_shown, values_among_shown
from gx_fairness.privacy.cells import holds_a_cell
from gx_fairness.privacy.diagnoses import masked_gaps, masked_proxies, masked_scan
from gx_fairness.privacy.margins import margin_table
from gx_fairness.privacy.tables import Disclosure, SubgroupList
from gx_fairness.results.result import Result
from gx_fairness.results.shapes import MASKED, SET_BY_A_PAIR, Alarm, Entry
from gx_fairness.results.subgroups import TINY, class_counts, labels_of, widest_first, width

# These say nothing of any rows.
_KEPT = (
    *("kind", "segment_kind", "measure", "condition", "verdict", "success", "name", "labels"),
    *("too_small", "skipped", "waived", "needs_baseline", "is_partial", "roles"),
    *("subgroup_confidence", "figure", "compares_distributions", "set_by_excess", "table_digests"),
    *("single_label_columns", "estimate"),
)
# These rest on every subgroup, and would be equations for the masked ones.
_OF_ALL_SUBGROUPS = "cause", "sources", "pooled_value"
_OF_A_SUBGROUP = (
    *("name", "labels", "stratum", "among", "size", "favorable", "class_counts", "compared"),
    *("rate", "interval", "value", "value_interval", "middle_half", "current_rate"),
)
_OF_A_BASELINE = "baseline_size", "baseline_rate", "baseline_value", "change"
# A check that raised has its arguments in place of its settings, and these hold counts.
_TABLES = "subgroups", "baseline", "baseline_sizes", "population"


def masked_result(result: Result, mask: Disclosure) -> Result:
    settings = {key: value for key, value in result.settings.items() if key not in _TABLES}
    details = {key: result.details[key] for key in _KEPT if key in result.details}
    details |= {"settings": settings, "notes": [], "masking": {"below": mask.below}}
    if result.verdict == "error":  # its text is the public one
        return result.changed(details=details | {"summary": result.summary})
    if not result.is_fairness:
        return _masked_builtin(result, mask, details)
    return _Masking(result, mask, details).apply()


def _masked_builtin(result: Result, mask: Disclosure, details: dict[str, Any]) -> Result:
    stated = [value for key, value in result.settings.items() if key.startswith("column")]
    columns = {name for value in stated for name in (value if isinstance(value, list) else [value])}
    is_narrow = result.settings.get("row_condition") or mask.protected & columns
    is_hidden = (mask.is_active and is_narrow) or not mask.shows_totals
    if is_hidden or (holds_a_cell(result, max(mask.below, TINY)) and mask.below > 1):
        details["masking"]["hides_figures"] = True
        return result.changed(
            details=details, observed_value=None if result.value is None else MASKED
        )
    for key in "unexpected_count", "element_count":
        if result.details.get(key) is not None:
            details[key] = mask.count(result.details[key])
    return result.changed(details=details)


def masked_note(given: Note, mask: Disclosure) -> Note:
    """Return a note without its small subgroups, and without numbers that could give one back."""
    is_small = list(map(mask.is_small, given["subgroups"]))
    # What an earlier release recorded as text may name any subgroup.
    is_opaque = given["code"] == "recorded" and mask.is_active
    if is_opaque or (given["figures"].get("tells_outcome") and any(is_small)):
        return note("withheld")
    subgroups = [
        {"name": MASKED, "labels": {}} if small else {k: v for k, v in entry.items() if k != "size"}
        for entry, small in zip(given["subgroups"], is_small, strict=True)
    ]
    figures = given["figures"]
    if mask.is_active or any(is_small):
        figures = without_numbers(figures)
    return Note(code=given["code"], subgroups=subgroups, figures=figures)


class _Masking:
    """Fills in `shown`, the details that may be passed on of one check of fairness."""

    def __init__(self, result: Result, mask: Disclosure, shown: dict[str, Any]) -> None:
        self.result, self.details, self.mask, self.shown = result, result.details, mask, shown
        self.masking: dict[str, Any] = shown["masking"]
        # Unless a figure knows better, the value rests on every subgroup that is compared.
        self.shows_value = not mask.hides_compared
        self.among_shown: float | None = None

    def apply(self) -> Result:
        self._readings()
        self._notes()
        self._names()
        if self.result.segments:
            self._segments()
        else:
            self._subgroups()
            for key, step in _STEPS.items():
                if self.details.get(key) is not None and (self.result.has_verdict or key == "scan"):
                    step(self)
            if self.shows_value and not self.mask.hides_compared:
                self._copy("interval")
        if not self.result.name:
            self._tables()
        # Weights can leave a subgroup that is shown with the amount of a few people.
        if "value" in self.details.get("rounded", ()) and self.mask.below > 1:
            self.shows_value = False
            self.shown.pop("interval", None)
        if self.shows_value or self.result.value is None:
            self._copy("rounded", "bounds", "of_predictions", "of_labels")
            if not self.mask.hides_compared:
                self._copy("estimates")
            return self.result.changed(details=self.shown)
        self.masking["value_among_shown"] = self.among_shown
        return self.result.changed(details=self.shown, observed_value=MASKED)

    def _copy(self, *keys: str) -> None:
        self.shown |= {key: self.details[key] for key in keys if key in self.details}

    def _readings(self) -> None:
        """Say how the rows were read. Those left out as a subgroup may be a masked one."""
        details, mask = self.details, self.mask
        self._copy("missing_shares", "placeholders")
        for what in "outcome", "prediction":
            if f"{what}s" in details:
                column = self.result.settings.get(f"{what}_column")
                self.shown[f"{what}s"] = {
                    key: [mask.label(details, column, label) for label in labels]
                    for key, labels in details[f"{what}s"].items()
                }
        if classes := self.result.classes:
            self.shown[f"{self.result.judged}s"] = {"classes": list(map(self._class, classes))}
        left_out = {
            reason: mask.count(rows)
            if not mask.is_active or reason in ("missing_outcome", "missing_prediction")
            else None
            for reason, rows in details["rows"]["left_out"].items()
        }
        is_whole = left_out == details["rows"]["left_out"] and not mask.is_active
        self.shown["rows"] = details["rows"] if is_whole else {"left_out": left_out}
        labels = {
            pair
            for row in self.result.subgroups
            if mask.shows(row)
            for pair in row["labels"].items()
        }
        self.shown["merged_labels"] = [
            merge
            for merge in details["merged_labels"]
            if not mask.is_active or (merge["column"], merge["label"]) in labels
            if mask.label(details, merge["column"], merge["label"]) != MASKED
        ]
        self.shown["similar_labels"] = [] if mask.is_active else details["similar_labels"]
        if mask.is_active:
            self.shown["missing_shares"] = dict.fromkeys(details.get("missing_shares", ()))
            self.shown["placeholders"] = {
                column: {**found, "share": None}
                for column, found in details.get("placeholders", {}).items()
            }

    def _class(self, name: Any) -> Any:
        """Mask a class that only a few rows have, as it may be a stray cell."""
        counts = map(class_counts, self.details["subgroups"])
        totals = dict(
            zip(self.result.classes or (), map(sum, zip(*counts, strict=True)), strict=False)
        )
        return MASKED if totals.get(name, 0) < self.mask.below else name

    def _notes(self) -> None:
        details, mask = self.details, self.mask
        self.shown["notes"] = [masked_note(given, mask) for given in self.result.notes]
        for key in "reason", "objection":
            if key in details:
                self.shown[key] = masked_note(details[key], mask)
        if not mask.is_active:
            self._copy(*_OF_ALL_SUBGROUPS)
        if gap := details.get("coarse_gap"):
            self.shown["coarse_gap"] = {key: gap[key] for key in ("columns", "averaged_over")}
            for side in () if mask.is_active else ("low", "high"):
                self.shown["coarse_gap"][side] = {**gap[side], "size": None, "value": None}
        if monitor := details.get("monitor"):
            private = "state", "unpooled"
            self.shown["monitor"] = {key: e for key, e in monitor.items() if key not in private}
        if monitor := self.result.monitor:
            self.shown["monitor"]["alarms"] = list(map(self._alarm, monitor["alarms"]))
            if mask.is_active:  # it is an equation in the counts of masked subgroups
                del self.shown["monitor"]["evidence"]

    def _alarm(self, alarm: Alarm) -> dict[str, Any]:
        named = [name for name in (alarm["low"], alarm["high"]) if name]
        named += [placed_name(name, alarm["labels"]) for name in named]
        if alarm["smaller_size"] < self.mask.below or self.mask.small_names.intersection(named):
            segment = alarm["segment"] and MASKED
            return {"since": alarm["since"], "segment": segment, "labels": {}, "low": MASKED}
        keys = "since", "segment", "labels", "low", "high", "outcome"
        shown: dict[str, Any] = {key: value for key, value in alarm.items() if key in keys}
        # Two nights' totals differ by one night's counts, so none of those may have been masked.
        counts = alarm.get("since_then")
        if counts and counts["fewest"] >= self.mask.below and not self.mask.is_active:
            shown["since_then"] = {key: each for key, each in counts.items() if key != "fewest"}
        return shown

    def _names(self) -> None:
        """Mask lists of subgroups. One that has vanished is as small as it was in the baseline."""
        details, mask = self.details, self.mask
        unnamed: Entry = {"name": MASKED, "labels": {}, "size": None}
        for key in "absent", "perhaps_absent":
            entries = details.get(key, [])
            self.shown[key] = [
                unnamed if mask.is_small(e) else {**e, "size": None} for e in entries
            ]
        if "vanished" in details:
            self.shown["vanished"] = [entry["name"] for entry in self.shown["absent"]]
        if "too_small_to_tell" in details:
            self.shown["too_small_to_tell"] = list(map(mask.name, details["too_small_to_tell"]))

    def _subgroups(self) -> None:
        def shown(entry: Entry) -> dict[str, Any]:
            has_past = entry.get("baseline_size", 0) >= self.mask.below
            keys = _OF_A_SUBGROUP + _OF_A_BASELINE if has_past else _OF_A_SUBGROUP
            of_models = ["change"] if "current_rate" in entry else []
            return {key: entry[key] for key in (*keys, *of_models) if key in entry}

        entries = self.result.subgroups if self.mask.subgroup_lists else []
        self.shown["subgroups"] = [shown(entry) for entry in entries if self.mask.shows(entry)]
        self.masking["subgroups_withheld"] = len(entries) - len(self.shown["subgroups"])
        by_column = [rows for own in self.mask.subgroup_lists for rows in own.margins.values()]
        if by_column:
            self.shown["margins"] = [row for rows in by_column for row in rows if row]

    def _tables(self) -> None:
        classes = self.shown.get(f"{self.result.judged}s", {}).get("classes")
        lists = zip(self.mask.subgroup_lists, self.mask.tables, strict=True)
        self.masking["tables"] = [
            {
                "table": table | {"classes": table["classes"] and classes},
                "band": self._band(own),
                "margins": [margin_table(table, *margins) for margins in own.margins.items()],
            }
            for own, table in lists
        ]
        bands = [table["band"] for table in self.masking["tables"]]
        self.shown["allowed_rates"] = next(filter(None, bands), None)

    def _band(self, subgroups: SubgroupList) -> list[float] | None:
        """Return the allowed rates of the worst comparison, whose top is a subgroup's own rate."""
        band = self.details.get("allowed_rates")
        if not (band and self.result.pair) or "stratum" in (low := self.result.pair[0]):
            return None
        if subgroups.among != low.get("among") or not subgroups.named({low["name"]}):
            return None
        shown = (
            e for e in subgroups.entries if e["compared"] and e["name"] not in subgroups.hidden
        )
        is_known = self.result.settings.get("expected_rate") is not None
        return band if is_known or any(abs(e["rate"] - band[1]) < 1e-12 for e in shown) else None

    def _pair(self) -> None:
        details, mask, settings = self.details, self.mask, self.result.settings
        pair, comparison = details["worst_pair"], self.result.measure["comparison"]
        value_pair, has_rates = details.get("value_pair", pair), "rate" in pair["low"]
        aggregates = {settings.get(key, "max") for key in ("aggregate", "column_aggregate")}
        is_by_pair = comparison in SET_BY_A_PAIR or settings.get("expected_rate") is not None
        if aggregates == {"max"} and (is_by_pair or not has_rates):
            self.shows_value = mask.shows(value_pair["low"]) and mask.shows(value_pair["high"])
        if "value_pair" in details:
            self.shown["value_pair"] = {}
        if not mask.hides_compared:
            self._copy("shortfall")
        is_shown = mask.shows(pair["low"]) and mask.shows(pair["high"])
        rest = None
        if has_rates and not (is_shown and self.shows_value):
            is_readable = not self.result.classes or all(table["classes"] for table in mask.tables)
            rest = among_shown(mask.tables, settings, comparison) if is_readable else None
        elif not (is_shown and self.shows_value):
            rest = values_among_shown(self.shown["subgroups"], settings, comparison)
        self.among_shown = rest.value if rest else None
        if not is_shown:
            self.masking |= {"hides_cause": True, "value_among_shown": self.among_shown}
            pair = rest and {"low": rest.low, "high": rest.high, "outcome": rest.outcome}
        elif "bins" in details:
            pair = self._curves(pair)
        if pair and self.result.classes:
            pair = {**pair, "outcome": self._class(pair["outcome"])}
        self.shown["worst_pair"] = pair

    def _curves(self, pair: Entry) -> Entry:
        """Mask the bins of scores that have few rows, as those are small subgroups too."""
        sides = {
            side: {**entry, "bins": _masked_bins(entry["bins"], self.mask.below)}
            for side, entry in pair.items()
        }
        self._copy("bins")
        widest = self.details["widest_bin"]
        if widest and all(entry["bins"][widest - 1]["size"] for entry in sides.values()):
            self._copy("widest_bin")
        return sides

    def _models(self) -> None:
        """The value rests on each model's most extreme pair, and the accuracy on everyone."""
        models, mask = self.details["models"], self.mask
        pairs = self.details["worst_pair"], models["current"]["worst_pair"]
        self.shows_value = all(mask.shows(pair[side]) for pair in pairs for side in ("low", "high"))
        self.among_shown = self.masking["value_among_shown"] = None
        self.masking["rounds_accuracy"] = mask.is_active
        self.shown["models"] = {}
        for name, model in models.items():
            rows = model.get("with_outcome", 0)
            accuracy = None if mask.is_few(rows) else model.get("accuracy")
            if mask.is_active:
                accuracy = mask.coarse(accuracy, rows) if rows >= 200 * mask.below else None
            value = {"value": model["value"]} if self.shows_value else {}
            self.shown["models"][name] = {"accuracy": accuracy, **value}

    def _drift(self) -> None:
        moved = {e["name"]: e for e in self.shown["subgroups"] if "baseline_size" in e}
        self.shows_value = self.details["moved_most"] in moved

        def change(entry: Entry) -> float:
            if "change" in entry:
                return float(abs(entry["change"]))
            is_relative = self.result.measure["unit"] == "share"
            then = entry["baseline_value"]
            if then is None:
                return 0
            return float(abs((entry["value"] or then) - then) / (then if is_relative else 1))

        most = max(moved.values(), key=change, default=None)
        self.among_shown = most and change(most)
        if self.details["moved"] in moved:
            self._copy("moved")
        else:
            self.masking["hides_cause"] = self.result.verdict == "fail"
            self.shown["moved"] = most and most["name"]

    def _lost(self) -> None:
        self.shows_value, gone = True, iter(self.shown["absent"])
        self.shown["lost"] = [
            entry
            if entry["size"] >= max(self.mask.below, 1)
            else {"name": MASKED, "labels": {}, "size": None}
            if entry["size"]
            else {**next(gone), "size": 0}
            for entry in self.details["lost"]
        ]

    def _shares(self) -> None:
        shares = sorted(self.details["shares"], key=lambda share: share["ratio"])
        hidden = _covering(shares, self.mask.hidden)
        self.shown["shares"] = shown = [share for share in shares if share["name"] not in hidden]
        withheld = (" × ".join(share["labels"]) for share in shares if share["name"] in hidden)
        self.masking["shares_withheld"] = dict(Counter(withheld))
        self.shows_value = shares[0]["name"] not in hidden
        self.among_shown = shown[0]["ratio"] if shown else None
        for key in {"set_by", "over_represented"} & self.details.keys():
            self.shown[key] = MASKED if self.details[key] in hidden else self.details[key]

    def _scan(self) -> None:
        self.shown["scan"] = scan = masked_scan(self.details["scan"], self.mask)
        self.shows_value = all(
            found and found["size"] for found in scan["findings"] or [scan["nearest"]]
        )

    def _proxies(self) -> None:
        self.shown["proxies"] = masked_proxies(self.details["proxies"], self.mask)
        self.shows_value = True  # it rests on the counts of another column, which are never shown

    def _adjusted(self) -> None:
        adjusted = self.details["adjusted"]
        self.shown["adjusted"] = shown = masked_gaps(
            adjusted, lambda entry: self.mask.shows(entry) and not self.mask.is_few(entry["size"])
        )
        widest = widest_first(adjusted)[0]
        self.shows_value = all(
            map(self.mask.shows, [adjusted["reference"], widest["reference"], widest])
        )
        self.among_shown = max(map(width, widest_first(shown)), default=None)

    def _segments(self) -> None:
        parts = list(map(self._segment, self.result.segments))
        self.shown["segments"] = [
            {
                key: value
                for key, value in part.details.items()
                if key not in ("settings", "measure")
            }
            | {"value": part.value}
            for part in parts
        ]
        self.shown["subgroups"] = []  # those of all segments together are in no audited table
        self.masking["segments_withheld"] = sum(part.name == MASKED for part in parts)
        self.shows_value = parts[0].value != MASKED
        if self.result.deciding:
            self.shown["segment"] = parts[0].name
            if parts[0].interval and not self.mask.hides_compared:
                self._copy("interval")
            self.shown.setdefault("interval", parts[0].interval)
            if "models" in parts[0].details:
                self.shown["models"] = parts[0].details["models"]
        judged = [part for part in parts if part.has_verdict and not part.too_small]
        values = (
            p.masking.get("value_among_shown") if p.value == MASKED else p.value for p in judged
        )
        worst = min if self.result.measure["higher_is_fairer"] else max
        self.among_shown = worst((float(v) for v in values if v is not None), default=None)

    def _segment(self, part: Result) -> Result:
        # One that has vanished is as large as it was, unless the user has listed it.
        before = (self.mask.below if e["size"] is None else e["size"] for e in part.absent)
        if (part.details["rows"]["total"] or sum(before)) < self.mask.below:
            kept = {
                key: part.details[key]
                for key in ("verdict", "success", "too_small", "waived")
                if key in part.details
            }
            details = kept | {"name": MASKED, "labels": {}, "rows": {"left_out": {}}}
            return part.changed(
                details=details, observed_value=None if part.value is None else MASKED
            )
        return masked_result(part, self._within(part))

    def _within(self, part: Result) -> Disclosure:
        """Return what may be said, in the terms of a segment's own result."""
        names = {self.result.placed(part, entry)["name"]: entry["name"] for entry in part.subgroups}
        lists = [
            replace(
                whole,
                entries=entries,
                details=part.details,
                small={names[name] for name in names.keys() & whole.small},
                hidden={names[name] for name in names.keys() & whole.hidden},
                may_show_pool=False,
                in_open_margins={
                    (names[name], column) for name, column in whole.in_open_margins if name in names
                },
            )
            for whole in self.mask.subgroup_lists
            if (entries := [entry for entry in part.subgroups if whole.is_for(entry)])
        ]
        return self.mask.over(lists)


_STEPS = {
    "worst_pair": _Masking._pair,
    "models": _Masking._models,
    "moved_most": _Masking._drift,
    "lost": _Masking._lost,
    "shares": _Masking._shares,
    "scan": _Masking._scan,
    "proxies": _Masking._proxies,
    "adjusted": _Masking._adjusted,
}


def _masked_bins(bins: Sequence[Entry], below: int) -> list[Entry]:
    """Mask a further bin with the small ones, or the subgroup's totals would give these back."""
    hidden = [place for place, rated in enumerate(bins) if 0 < rated["size"] < below]
    if hidden:
        hidden += [place for place, rated in enumerate(bins) if rated["size"] >= below][:1]
    return [{"size": None, "rate": None} if n in hidden else rated for n, rated in enumerate(bins)]


def _covering(shares: Sequence[Entry], hidden: Sequence[Entry]) -> set[str]:
    """Return the shares that take in a hidden subgroup. They are spelled as in the population."""
    names: set[str] = set()
    for columns in {tuple(share["labels"]) for share in shares}:
        alike = [share for share in shares if tuple(share["labels"]) == columns]
        wanted, found = ([labels_of(e, columns) for e in entries] for entries in (alike, hidden))
        hits = zip(alike, locate(wanted, found, False), strict=True)
        names |= {share["name"] for share, hit in hits if hit}
    return names
