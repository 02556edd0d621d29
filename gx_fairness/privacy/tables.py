"""What a result may say, once the audit of its record has chosen the subgroups to hide."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gx_fairness.core.labels import subgroup_name
from gx_fairness.measures.settings import Settings, counted_as
from gx_fairness.privacy.margins import margins_by
from gx_fairness.results.shapes import MASKED, Entry
from gx_fairness.results.subgroups import class_counts, worst_first
from gx_fairness.results.titles import judged

_SHOWN = "name", "labels", "stratum", "size", "favorable", "rate", "interval", "compared"


@dataclass(eq=False)
class SubgroupList:
    """Subgroups of one result that share no row. Sets hold subgroups' names.

    `hidden` are the `small` subgroups, and those that would give one back. `new_weights` is the
    column that a repair added, which the result's settings do not name. `in_open_margins` has a
    subgroup's name with a column, if the audit lets the sum by that column through.
    """

    entries: list[Entry]
    details: Entry
    after_repair: bool
    small: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)
    may_show_pool: bool = True
    new_weights: str | None = None
    has_margins: bool = False
    in_open_margins: set[tuple[str, str]] = field(default_factory=set)

    @classmethod
    def of_counts(cls, entries: Sequence[Entry], details: Entry) -> "SubgroupList":
        """A table of the input that is no check's, with every subgroup that has rows.

        An entry has `labels`, `size` and perhaps `favorable`. `details` are shaped like a
        result's: their `settings`, `outcomes` and `predictions` say which rows were counted.
        """

        def filled(entry: Entry) -> Entry:
            labels, size, favorable = entry["labels"], entry["size"], entry.get("favorable")
            return {
                "name": subgroup_name(labels, labels.values()),
                "favorable": None,
                "rate": favorable / size if size and favorable is not None else None,
                "interval": None,
                "compared": True,
                **({"class_counts": [size]} if favorable is None else {}),
                **entry,
            }

        return cls(list(map(filled, entries)), {"subgroup_confidence": None, **details}, False)

    @property
    def settings(self) -> Entry:
        return dict(self.details["settings"])

    @property
    def weight_column(self) -> str | None:
        return self.new_weights or self.settings.get("weight_column")

    @property
    def inferred(self) -> str | None:
        """The column of this list whose groups are estimates."""
        column = Settings.pick(self.settings).inferred
        return column if column in self.columns else None

    @property
    def among(self) -> str | None:
        return self.entries[0].get("among")

    @property
    def is_partial(self) -> bool:
        return bool(self.among or self.settings.get("row_condition"))

    @property
    def is_stratified(self) -> bool:
        return "stratum" in self.entries[0]

    @cached_property
    def total(self) -> float:
        return float(sum(each["size"] for each in self.entries))

    @property
    def columns(self) -> set[str]:
        return {*self.entries[0]["labels"], *self.entries[0].get("stratum", {})}

    @property
    def rank(self) -> tuple[Any, ...]:
        """Plain, fine tables come first, and are the last to be left out of the audit."""
        return (
            self.is_stratified,
            self.is_partial,
            -len(self.columns),
            self.after_repair,
            -self.total,
        )

    def is_for(self, entry: Entry) -> bool:
        """Whether a subgroup has this list's columns, and is among the same rows."""
        return (self.entries[0]["labels"].keys(), self.among) == (
            entry["labels"].keys(),
            entry.get("among"),
        )

    def named(self, names: set[str]) -> list[Entry]:
        return [each for each in self.entries if each["name"] in names]

    @cached_property
    def margins(self) -> dict[str, list[Entry | None]]:
        """Return the rows of each column's own table, with None for one that is withheld."""

        def by(column: str) -> list[Entry | None]:
            def may_show(members: list[Entry]) -> bool:
                hidden = self.hidden.intersection(entry["name"] for entry in members)
                return all((name, column) in self.in_open_margins for name in hidden)

            return list(margins_by(column, self.entries, self.details, may_show))

        return {column: by(column) for column in self.entries[0]["labels"] if self.has_margins}

    def table(self, below: int) -> dict[str, Any]:
        """The rows that may be shown."""
        details, first = self.details, self.entries[0]
        what = judged(self.settings)
        classes = details.get(f"{what}s", {}).get("classes")
        if classes and len(classes) != len(class_counts(first)):
            classes = None
        rows = []
        for entry in self.entries:
            if entry["name"] in self.hidden:
                continue
            row = {key: entry[key] for key in _SHOWN if key in entry}
            if classes:
                row["class_counts"] = class_counts(entry)
            if "current_rate" in entry:
                row |= {key: entry[key] for key in ("current_rate", "change")}
            elif "change" in entry and entry["baseline_size"] >= below:
                row |= {key: entry[key] for key in ("baseline_rate", "change")}
            rows.append(row)
        return {
            "columns": list(first["labels"]),
            "strata": list(first.get("stratum", {})),
            "rate_of": what,
            "among": self.among,
            "row_condition": self.settings.get("row_condition"),
            "weight_column": self.weight_column,
            "counts": counted_as(self.settings),
            "classes": classes,
            "confidence": details["subgroup_confidence"],
            "subgroups": sorted(rows, key=worst_first),
            "masked": self._pool(below) if self.hidden else None,
        } | ({"inferred": self.inferred} if self.inferred else {})

    def _pool(self, below: int) -> dict[str, Any]:
        """The hidden subgroups as one row. Small ones go unnamed: that one exists is a fact too."""
        members = self.named(self.hidden)
        size = sum(each["size"] for each in members)
        favorable = sum(each["favorable"] or 0 for each in members)
        has_size = self.may_show_pool and len(members) > 1 and size >= below and not self.inferred
        has_outcomes = has_size and members[0]["favorable"] is not None
        has_rate = has_outcomes and not self.weight_column
        return {
            "small_subgroups": len(self.small),
            "pooled_with": [each["name"] for each in members if each["name"] not in self.small],
            "size": size if has_size else None,
            "favorable": favorable if has_outcomes else None,
            "rate": favorable / size if has_rate else None,
        }


@dataclass(eq=False)
class Disclosure:
    """What may be said of one result, whose subgroups are in `subgroup_lists`.

    `small_names` and `protected` are the small subgroups and the columns of the whole run.
    Where a difference of two tables is small, it `hides_others` though no subgroup is.
    Unless it `shows_totals`, even counts of the whole data would give a subgroup back.
    """

    below: int
    small_names: set[str]
    protected: set[str]
    subgroup_lists: Sequence[SubgroupList] = ()
    hides_others: bool = False
    shows_totals: bool = True

    def over(self, lists: Sequence[SubgroupList]) -> "Disclosure":
        """The same for other lists of the run."""
        small = self.small_names.union(*(each.small for each in lists))
        flags = self.hides_others, self.shows_totals
        return Disclosure(self.below, small, self.protected, lists, *flags)

    @property
    def is_active(self) -> bool:
        return bool(self.small_names) or self.hides_others

    @property
    def hidden(self) -> list[Entry]:
        return [entry for each in self.subgroup_lists for entry in each.named(each.hidden)]

    @property
    def hides_compared(self) -> bool:
        return any(each["compared"] for each in self.hidden)

    @cached_property
    def tables(self) -> list[dict[str, Any]]:
        return [each.table(self.below) for each in self.subgroup_lists]

    def shows(self, entry: Entry) -> bool:
        lists = (each for each in self.subgroup_lists if each.among == entry.get("among"))
        return not any(entry["name"] in each.hidden for each in lists)

    def name(self, name: str) -> str:
        return MASKED if name in self.small_names else name

    def is_small(self, mention: Entry) -> bool:
        """Tell whether a subgroup that may be in no table must go unnamed."""
        return mention["name"] in self.small_names or self.is_few(mention["size"] or 0)

    def label(self, details: Entry, column: str | None, label: Any) -> Any:
        """Mask an outcome or prediction that only a few rows have, and that no setting states."""
        for entry in details.get("unstated_labels", ()):
            if entry["labels"] == {column: label} and self.is_few(entry["size"]):
                return MASKED
        return label

    def is_few(self, rows: float) -> bool:
        """Whether so many rows are too few to show. None at all give nobody away."""
        return 0 < rows < self.below

    def count(self, rows: int) -> int | str:
        """Return a number of rows that are in no subgroup, or the words that mask it."""
        if not self.shows_totals:
            return MASKED
        return f"fewer than {self.below}" if self.is_few(rows) else rows

    def coarse(self, share: float | None, rows: int) -> float | None:
        """A share of `rows`, rounded to a step that is wider than a small subgroup."""
        digits = next((each for each in (2, 1) if rows >= 2 * self.below * 10**each), None)
        is_shown = share is not None and digits is not None and self.shows_totals
        return round(share or 0.0, digits) if is_shown else None
