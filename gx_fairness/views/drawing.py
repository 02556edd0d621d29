"""Charts as inline SVG. Matplotlib is imported on first use, and its state is left as found."""

import hashlib
import html
import io
import re
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gx_fairness.core.text import clip
from gx_fairness.results.shapes import Entry
from gx_fairness.views.words import Voice, interval_name, percent, short_name, whole

# From Okabe and Ito's palette for colour-blind readers. Shapes repeat what colours say.
BLUE, ORANGE, GREY, BAND, INK = "#0072b2", "#d55e00", "#6b7280", "#dcebf5", "#1f2933"
_VERDICT_LOOKS = ("fail", "D", ORANGE), ("inconclusive", "s", GREY), ("pass", "o", BLUE)
WIDTH = 6.9  # inches: the text of an A4 page

_STYLE: Any = {
    "svg.fonttype": "none",  # the reader's fonts cover scripts that matplotlib's do not
    "text.parse_math": False,
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e2e5e9",
    "legend.frameon": False,
}
_SETTINGS_LOCK = threading.Lock()


Columns = dict[str, Callable[[Entry], str]]
Rows = Sequence[tuple[str, Entry]]


@dataclass(frozen=True)
class Exhibit:
    """A table with a row for each entry, worst first, and a chart of the first ones.

    In the report, one that `stands_alone` takes the place of the check's tables of subgroups.
    `masked` names the further rows that stand for what is withheld.
    """

    entries: Sequence[Entry]
    columns: Mapping[str, Callable[[Entry], str]]
    draw: Callable[[Rows], str | None]
    subject: str = "Subgroups"
    order: str = "worst first"
    caption: str = ""
    heading: str = "Subgroup"
    stands_alone: bool = False
    masked: Sequence[str] = ()

    def rows(self, most: int) -> list[list[str]]:
        """The first rows of its table: a name, and a cell for each column."""
        return [
            [
                clip(each["name"], 200) + _among(each),
                *(cell(each) for cell in self.columns.values()),
            ]
            for each in self.entries[:most]
        ]

    def chart(self, most: int) -> str | None:
        return self.draw([(short_name(each) + _among(each), each) for each in self.entries[:most]])


def _among(entry: Entry) -> str:
    """Return what follows a subgroup's name where only some of its rows are meant."""
    return f" ({Voice().among(entry['among'], with_noun=False)})" if entry.get("among") else ""


class Chart(str):
    """A chart's SVG, which can also be drawn anew on matplotlib axes."""

    name: str
    height: float
    draw: Callable[[Any], None]

    def plot(self, axes: Any = None) -> Any:
        """Without axes, it makes a figure with pyplot, so that a notebook shows it."""
        from matplotlib import pyplot, rc_context

        with _SETTINGS_LOCK, rc_context(_STYLE):
            if axes is None:
                axes = pyplot.figure(figsize=(WIDTH, self.height), layout="constrained").gca()
            self.draw(axes)
        return axes


@dataclass(frozen=True)
class Bars:
    """A chart for the terminal: names under `heading`, each with its `figure`, in order."""

    heading: str
    figure: str
    rows: Sequence[tuple[str, float]]
    left_off: int = 0


def svg(title: str, height: float, draw: Callable[[Any], None]) -> str:
    """`draw` gets the axes. The same drawing gives the same text."""
    import matplotlib
    from matplotlib.figure import Figure

    buffer = io.StringIO()
    with _SETTINGS_LOCK, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        matplotlib.rcParams["svg.hashsalt"] = hashlib.sha256(title.encode()).hexdigest()
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(buffer, format="svg")
    text = buffer.getvalue()
    text = text[text.index("<svg") + len("<svg") :]
    # A style sheet or a numbered id inside an SVG would act on the whole page.
    text = re.sub(r"<(metadata|style)\b.*?</\1>", "", text, flags=re.DOTALL)
    text = re.sub(r'<g id="[^"]*"', "<g", text)
    # Browsers take the text for a screen reader from the label, and a PDF from the title.
    attributes, _, body = text.partition(">")
    name = html.escape(title)
    chart = Chart(f'<svg role="img" aria-label="{name}"{attributes}><title>{name}</title>{body}')
    chart.name, chart.height, chart.draw = title, height, draw
    return chart


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 6):g}%")


def name_rows(axes: Any, names: Sequence[str], of_rates: bool = True) -> None:
    """One row for each name, from the top."""
    axes.set_yticks(range(len(names)), [clip(name, 52) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    if of_rates:
        low, high = axes.get_xlim()
        axes.set_xlim(max(low, -0.02), min(high, 1.02))
        as_percent(axes.xaxis)


def legend(axes: Any) -> None:
    axes.figure.legend(loc="outside upper right", ncols=4, handletextpad=0.5, borderpad=0)


def size_column(counted: str, is_inferred: bool = False) -> Columns:
    heading = "Effective size" if is_inferred else counted.capitalize()
    return {heading: lambda each: whole(each["size"])}


def rate_columns(weight_column: str | None, is_inferred: bool = False) -> Columns:
    """Return the column of the rate, after that of the count if the rate follows from it."""
    if is_inferred:
        return {"Estimated rate": lambda each: percent(each["rate"])}
    if weight_column:
        return {"Weighted rate": lambda each: percent(each["rate"])}
    return {
        "Favorable": lambda each: whole(each["favorable"]),
        "Rate": lambda each: percent(each["rate"]),
    }


def interval_column(confidence: float) -> Columns:
    return {interval_name(confidence): lambda e: " to ".join(map(percent, e["interval"] or [None]))}


def rows_height(rows: int) -> float:
    return 0.75 + 0.165 * rows


def dots(
    axes: Any, rows: Rows, kinds: Sequence[str], marked: Sequence[str], keys: tuple[str, str, str]
) -> None:
    """Each row's figure as a dot in the look of its kind, with its interval and its baseline.

    `keys` name those three in an entry. The kinds that are `marked` stand out.
    """
    figure, interval, baseline = keys
    looks = dict.fromkeys(marked, ("D", ORANGE, ORANGE)) | {"Not compared": ("o", GREY, "white")}
    placed = [(y, entry) for y, (_, entry) in enumerate(rows)]
    if then := [(entry[baseline], y) for y, entry in placed if baseline in entry]:
        axes.plot(*zip(*then, strict=True), "|", color=INK, ms=9, label="Baseline")
    for kind in dict.fromkeys(kinds):
        marker, colour, fill = looks.get(kind, ("o", BLUE, BLUE))
        own = [(y, entry) for y, entry in placed if kinds[y] == kind]
        if spans := [(y, *entry[interval]) for y, entry in own if entry.get(interval)]:
            axes.hlines(*zip(*spans, strict=True), color=colour, lw=1.1)
        points = [entry[figure] for _, entry in own], [y for y, _ in own]
        axes.plot(*points, marker, color=colour, mfc=fill, ms=4.5, label=kind)


def verdict_dots(axes: Any, points: Sequence[tuple[float, float, str]]) -> None:
    """Draw each point, which is an x, a y and a verdict, in the look of that verdict."""
    for verdict, marker, colour in _VERDICT_LOOKS:
        if own := [(x, y) for x, y, its in points if its == verdict]:
            label = verdict.capitalize()
            axes.plot(*zip(*own, strict=True), marker, color=colour, ms=4.5, label=label)


def rate_chart(
    rows: Rows, allowed: Sequence[float] | None, label: str, title: str = ""
) -> str | None:
    """Each named subgroup's rate and interval, against any band of rates that a check allows."""

    def kind(entry: Entry) -> str:
        if not entry["compared"]:
            return "Not compared"
        if allowed is None:
            return "Quoted in the text" if entry.get("is_cited") else "Rate"
        inside = allowed[0] - 1e-12 <= entry["rate"] <= allowed[1] + 1e-12
        return "Within the band" if inside else "Outside the band"

    def draw(axes: Any) -> None:
        if allowed is not None:
            axes.axvspan(*allowed, facecolor=BAND, edgecolor=BLUE, lw=0.4, label="Allowed band")
        kinds, marked = [kind(each) for _, each in rows], ["Outside the band", "Quoted in the text"]
        dots(axes, rows, kinds, marked, ("rate", "interval", "baseline_rate"))
        # A scale that hugs the rates would make a gap of one point look wide.
        top = max(entry["rate"] for _, entry in rows)
        axes.update_datalim([(0.75 * top, 0)])
        axes.autoscale_view()
        name_rows(axes, [name for name, _ in rows])
        figures = axes.secondary_yaxis("right")
        figures.set_ticks(range(len(rows)), [percent(entry["rate"]) for _, entry in rows])
        figures.tick_params(length=0)
        figures.spines[:].set_visible(False)
        axes.set_xlabel(clip(label, 70))
        legend(axes)

    return svg(title or f"{label}, by subgroup", rows_height(len(rows)), draw) if rows else None


def size_chart(rows: Rows, what: str = "rows") -> str | None:
    sizes = [entry["size"] for _, entry in rows]
    if not any(sizes):
        return None

    def draw(axes: Any) -> None:
        axes.barh(range(len(rows)), sizes, height=0.55, color=BLUE)
        name_rows(axes, [name for name, _ in rows], of_rates=False)
        axes.set_xlim(0, 1.03 * max(sizes))
        axes.locator_params(axis="x", integer=True, nbins=6)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set_xlabel(what.capitalize())

    return svg(f"{what.capitalize()} by subgroup", rows_height(len(rows)), draw)


def before_and_after(subgroups: Sequence[Entry], most: int) -> str | None:
    rows = [e for e in subgroups if None not in (e["before"]["rate"], e["after"]["rate"])]
    rows = sorted(rows[:most], key=lambda each: each["before"]["rate"])

    def draw(axes: Any) -> None:
        before, after = ([each[when]["rate"] for each in rows] for when in ("before", "after"))
        places = range(len(rows))
        axes.hlines(places, before, after, color=GREY, lw=1)
        axes.plot(before, places, "D", color=ORANGE, mfc="white", ms=6, label="Before")
        axes.plot(after, places, "o", color=BLUE, ms=4.5, label="After")
        name_rows(axes, [short_name(each) for each in rows])
        axes.set_xlabel("Favorable rate")
        legend(axes)

    title = "Rates before and after the repair"
    return svg(title, rows_height(len(rows)), draw) if rows else None
