"""Which charts and tables go with each check. What several checks share is printed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from gx_fairness.core.text import clip
from gx_fairness.findings.groups import Breakdown
from gx_fairness.reports.ai_act.figures import quoted_segments
from gx_fairness.reports.ai_act.grid import grid
from gx_fairness.reports.ai_act.means import below_highest, means_by_column
from gx_fairness.reports.ai_act.subgroup_tables import SubgroupTable
from gx_fairness.reports.template import Content
from gx_fairness.results.result import Result
from gx_fairness.results.shapes import MASKED, Entry
from gx_fairness.views.drawing import Columns, Exhibit, size_column
from gx_fairness.views.exhibits import own_exhibit
from gx_fairness.views.requirements import figure_name
from gx_fairness.views.words import Voice, capitalized, quoted, show

MOST_ROWS = 36
# A check's text stays with its chart. With more rows, the two could leave half a page empty.
MOST_DRAWN = 12
# So could a chart whose rows have long names. That one may go to the next page alone.
_MOST_INCHES_KEPT = 2.8
# Fewer subgroups are as plain in the chart of their rates.
_FEWEST_IN_GRID = 6


@dataclass(frozen=True)
class Figure:
    svg: str
    title: str
    note: str = ""

    @property
    def height(self) -> float:
        """In inches."""
        return float(getattr(self.svg, "height", 0))

    @property
    def stays_with_text(self) -> bool:
        return self.height <= _MOST_INCHES_KEPT


@dataclass(frozen=True)
class Table:
    """`rest` goes to the appendix. Each of `pools` is a name and its cells."""

    caption: str
    heading: str
    columns: Columns
    rows: Sequence[Entry]
    rest: Sequence[Entry] = ()
    pools: Sequence[tuple[str, list[str]]] = ()


@dataclass
class Laid:
    """A check with the `figure` that stays on its page, then its other `parts`.

    `shared_with` are the numbers of the earlier checks that have its tables.
    """

    check: Content
    figure: Figure | None = None
    parts: list[Figure | Table] = field(default_factory=list)
    shared_with: list[int] = field(default_factory=list)

    def add(self, part: Figure | Table | None) -> None:
        if isinstance(part, Figure):
            part = replace(part, title=f"Check {self.check['number']}. {part.title}")
        is_first = not (self.figure or self.parts)
        if isinstance(part, Figure) and is_first and part.stays_with_text:
            self.figure = part
        elif part:
            self.parts.append(part)


def figure_of(svg: str | None, note: str = "", title: str = "") -> Figure | None:
    return Figure(svg, title or getattr(svg, "name", ""), note) if svg else None


def exhibited(exhibit: Exhibit, where: str = "") -> tuple[Figure | None, Table]:
    entries, svg, note = exhibit.entries, exhibit.chart(MOST_DRAWN), exhibit.caption
    if len(entries) > MOST_DRAWN:
        note += f" The first {MOST_DRAWN} rows are drawn."
    pools = [(name, [MASKED] * len(exhibit.columns)) for name in exhibit.masked]
    caption = f"{exhibit.subject}{where}, {exhibit.order}"
    rows = entries[:MOST_ROWS], entries[MOST_ROWS:]
    return (
        figure_of(svg, note, getattr(svg, "name", "") + where),
        Table(caption, exhibit.heading, dict(exhibit.columns), *rows, pools),
    )


def _exhibits(result: Result) -> Iterator[tuple[Exhibit, str]]:
    for part in [] if result.needs_baseline else [result, *quoted_segments(result)]:
        if exhibit := own_exhibit(part):
            yield exhibit, f" in {quoted(part.name)}" if part.name else ""


def _means(result: Result) -> Iterator[Table]:
    """Yield a table for each protected column of a check of means, or of its quoted segments."""
    for part in [result, *quoted_segments(result)]:
        for column, rows in means_by_column(part).items():
            figure = capitalized(figure_name(part))
            caption = f"{figure}, by {column} alone"
            if part.name:
                caption += f" in {quoted(part.name)}"
            if condition := part.settings.get("row_condition"):
                caption += f", where {clip(condition, 120)}"
            if any(row["is_partial"] for row in rows):
                caption += ", among the subgroups shown"
            columns = size_column(part.counted, False) | {
                clip(figure, 40): lambda row: show(row["value"], row["highest"]),
                "Below the highest": below_highest,
            }
            yield Table(caption, clip(column, 90), columns, rows[:MOST_ROWS], rows[MOST_ROWS:])


def lay_out(dataset: Content, results: Sequence[Result]) -> list[Laid]:
    laid = [Laid(each) for each in dataset["checks"]]
    printed: dict[int, int] = {}
    drawn: set[object] = set()
    for own, result in zip(laid, results, strict=True):
        check = own.check
        say, exhibits = Voice.of(result), list(_exhibits(result))
        for exhibit, where in exhibits:
            for part in exhibited(exhibit, where):
                own.add(part)
        for means in _means(result):
            if (content := repr([means.caption, means.rows])) not in drawn:
                drawn.add(content)
                own.add(means)
        if any(exhibit.stands_alone for exhibit, _ in exhibits):
            continue
        places = [each["table"] for each in check["tables"]]
        tables = {e: SubgroupTable(dataset["tables"][e], check["cited"], say) for e in places}
        order = sorted(tables, key=lambda place: not tables[place].own_cited)
        for place in order[:1]:
            table = tables[place]
            drawing = place, repr(table.own_cited)
            if drawing not in drawn and (table.own_cited or place not in printed):
                drawn.add(drawing)
                own.add(figure_of(table.chart(MOST_DRAWN), table.chart_note(MOST_DRAWN)))
        for place in order:
            if place in printed:
                own.shared_with += {printed[place]} - {*own.shared_with}
                continue
            own.add(_table(dataset, place, say))
            if all(len(dataset["tables"][each]["columns"]) < 2 for each in printed):
                own.add(_grid(result, dataset["tables"][place]))
            printed[place] = check["number"]
        for place in check["margin_tables"]:
            # Where another check judges the column alone, the table stands with that check.
            margin = dataset["tables"][place]
            if "margin_of" in margin and margin["subgroups"] and place not in printed:
                own.add(_table(dataset, place, say))
                printed[place] = check["number"]
    return laid


def _table(dataset: Content, place: int, say: Voice) -> Table:
    sharing = (e for e in dataset["checks"] if any(own["table"] == place for own in e["tables"]))
    # A check of amounts or scores quotes from a table of its own.
    cited = [each for check in sharing if not check.get("figures") for each in check["cited"]]
    own = SubgroupTable(dataset["tables"][place], cited, say)
    rows = own.first(MOST_ROWS), own.after(MOST_ROWS)
    return Table(own.title(), own.heading, own.columns, *rows, own.pools)


def _grid(result: Result, table: Content) -> Figure | None:
    entries = [{**row, "among": table["among"]} for row in table["subgroups"]]
    if len(entries) < _FEWEST_IN_GRID or len(table["columns"]) < 2 or table["strata"]:
        return None
    breakdown = Breakdown(result, entries)
    has_rates = breakdown.groups and breakdown.by(table["columns"][:2])
    return figure_of(*grid(breakdown, is_turned=False, is_large=True)) if has_rates else None
