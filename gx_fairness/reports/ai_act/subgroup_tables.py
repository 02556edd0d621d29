"""A masked table of subgroups as the pages print and draw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gx_fairness.core.text import clip
from gx_fairness.measures.table import FALSE_POSITIVE, TRUE_POSITIVE
from gx_fairness.results.shapes import MASKED, Entry
from gx_fairness.views import drawing
from gx_fairness.views.drawing import Columns
from gx_fairness.views.sentences import error_rate
from gx_fairness.views.words import (
    Voice,
    interval_name,
    percent,
    plural,
    pool_name,
    short_name,
    whole,
)

# The kind of error among the rows with one outcome.
_ERRORS = {TRUE_POSITIVE.among: "Wrongly unfavorable", FALSE_POSITIVE.among: "Wrongly favorable"}


@dataclass(frozen=True)
class SubgroupTable:
    """`cited` are the subgroups that the checks' texts quote, in this table or in others."""

    table: Entry
    cited: Sequence[Entry]
    say: Voice

    @cached_property
    def own_cited(self) -> list[Entry]:
        names = {each["name"] for each in self.table["subgroups"]}
        return [e for e in self.cited if e["name"] in names and e["among"] == self.table["among"]]

    @cached_property
    def rows(self) -> list[Entry]:
        """Strata stay together, as only their own rows are compared. Quoted ones come first."""
        names = {each["name"] for each in self.own_cited}
        rows = [{**e, "is_cited": e["name"] in names} for e in self.table["subgroups"]]
        strata = [repr(e.get("stratum")) for e in sorted(rows, key=lambda e: not e["is_cited"])]
        places = {stratum: place for place, stratum in enumerate(dict.fromkeys(strata))}
        return sorted(rows, key=lambda each: places[repr(each.get("stratum"))])

    def first(self, most: int) -> list[Entry]:
        """The first rows, of which the last give way to any quoted ones beyond them."""
        places = sorted(range(len(self.rows)), key=lambda place: not self.rows[place]["is_cited"])
        return [self.rows[each] for each in sorted(places[: max(most, len(self.own_cited))])]

    def after(self, most: int) -> list[Entry]:
        printed = {each["name"] for each in self.first(most)}
        return [each for each in self.rows if each["name"] not in printed]

    @property
    def heading(self) -> str:
        return clip(" · ".join(self.table["columns"] + self.table["strata"]), 90)

    @property
    def _is_rated(self) -> bool:
        if "margin_of" in self.table:
            return True
        pool = self.table["masked"] or {}
        return any(e["rate"] is not None for e in self.rows) or pool.get("favorable") is not None

    @property
    def _quotes_unfavorable(self) -> bool:
        return self._is_rated and any(e["outcome"] == "unfavorable" for e in self.own_cited)

    def _rate_of(self, outcome: str) -> str:
        return f"Rate of {self.say.outcome(outcome, self.table['rate_of'])}"

    def title(self, outcome: str = "favorable") -> str:
        table = self.table
        subject = self._rate_of(outcome) if self._is_rated else table["counts"].capitalize()
        among = table["among"] and f" among {self.say.among(table['among'])}"
        strata = table["strata"] and f", within each {' × '.join(table['strata'])}"
        where = table["row_condition"] and f", where {clip(table['row_condition'], 120)}"
        by = clip(f", by {' × '.join(table['columns'])}{strata or ''}", 120)
        return f"{subject}{among or ''}{by}{where or ''}"

    @property
    def columns(self) -> Columns:
        table = self.table
        columns = drawing.size_column(table["counts"], "inferred" in table)
        if not self._is_rated:
            if classes := table["classes"]:
                heading = f"By {table['rate_of']}: {clip(' / '.join(map(str, classes)), 200)}"
                columns[heading] = self._by_class
            return columns
        columns |= drawing.rate_columns(table["weight_column"], "inferred" in table)
        if any("current_rate" in each for each in self.rows):
            columns["Current model"] = lambda each: percent(each["current_rate"])
        elif any("change" in each for each in self.rows):
            columns["Baseline"] = _baseline
        else:
            columns |= drawing.interval_column(table["confidence"])
        if self._quotes_unfavorable and table["weight_column"]:
            columns["Unfavorable"] = lambda each: percent(_turned(each)["rate"])
        elif self._quotes_unfavorable and "inferred" not in table:
            columns["Unfavorable"] = lambda each: (
                f"{whole(each['size'] - each['favorable'])} ({percent(_turned(each)['rate'])})"
            )
        if among := table["among"]:
            columns[_ERRORS.get(among, "Wrong predictions")] = lambda each: percent(
                None if each["rate"] is None else error_rate(each["rate"], among)
            )
        return columns

    def _by_class(self, row: Entry) -> str:
        if self.table["weight_column"] or not row["size"]:
            return " / ".join(map(whole, row["class_counts"]))
        return " / ".join(f"{whole(n)} ({percent(n / row['size'])})" for n in row["class_counts"])

    @property
    def pools(self) -> list[tuple[str, list[str]]]:
        """The row of what is masked, with its cells."""
        if not (pool := self.table["masked"]):
            return []
        known = [pool[key] for key in ("size", "favorable")]
        cells = [MASKED if each is None else whole(each) for each in known]
        has_counts = self._is_rated and not self.table["weight_column"]
        cells = [*cells, percent(pool["rate"])] if has_counts else [cells[0], MASKED]
        name = plural(pool["withheld"], "masked group") if "withheld" in pool else pool_name(pool)
        return [(name, [*cells, *"–––"][: len(self.columns)])]

    def chart(self, most: int) -> str | None:
        """Of the rate that is quoted. A long table is drawn by its first rows and the quoted."""
        outcome = "unfavorable" if self._quotes_unfavorable else "favorable"
        rows = [each for each in self.first(most) if each["rate"] is not None]
        named = [(short_name(e), _turned(e) if self._quotes_unfavorable else e) for e in rows]
        label, title = self._rate_of(outcome), self.title(outcome)
        return drawing.rate_chart(named, None, label, title) if len(rows) > 1 else None

    def chart_note(self, most: int) -> str:
        level = interval_name(self.table["confidence"])
        notes = [f"Lines are {level}s: the fewer the rows, the longer the line."]
        if len(self.rows) > most:
            notes.append(f"Of {len(self.rows):,} subgroups, the first and the quoted are drawn.")
        if self.table["masked"]:
            notes.append("Masked subgroups are not drawn.")
        return " ".join(notes)


def _baseline(row: Entry) -> str:
    return percent(row["baseline_rate"]) if "change" in row else MASKED if row["compared"] else "–"


def _turned(row: Entry) -> Entry:
    """With the rate of the unfavorable outcome."""
    if row["rate"] is None:
        return row
    interval = row["interval"] and [1 - each for each in reversed(row["interval"])]
    return {**row, "rate": 1 - row["rate"], "interval": interval}
