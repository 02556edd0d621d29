"""Two protected columns as a grid of their intersections, with each one's own at the margins."""

import re
from collections import Counter
from typing import Any

from gx_fairness.core.labels import label_text
from gx_fairness.core.text import clip
from gx_fairness.findings.groups import Breakdown, Group
from gx_fairness.views.drawing import INK, svg
from gx_fairness.views.requirements import figure_name
from gx_fairness.views.words import Voice, capitalized, quoted, show

# The most labels down and across.
_ON_PAGE_ONE, _WITH_A_CHECK = (7, 4), (14, 7)
# Shades that spanned less, in points or as a share, would make a small gap look wide.
_NARROWEST_SPAN = 0.2
# A figure of fewer people is bracketed, and sets no shade.
_FEW = 30


def grid(breakdown: Breakdown, is_turned: bool, is_large: bool = False) -> tuple[str, str]:
    """Return the picture of the first two columns, and a note on it. Further ones are added up.

    If it `is_turned`, its rates are those of the unfavorable outcome.
    """
    most_lines, most_across = _WITH_A_CHECK if is_large else _ON_PAGE_ONE
    crossed = breakdown.by(breakdown.columns[:2])
    sizes = {column: Counter[Any]() for column in breakdown.columns[:2]}
    for group in crossed:
        for column, label in group.labels.items():
            sizes[column][label] += round(group.size)
    down, across = sorted(sizes, key=lambda column: -len(sizes[column]))
    lines, places = (
        sorted((label for label, _ in sizes[column].most_common(most)), key=natural_order)
        for column, most in ((down, most_lines), (across, most_across))
    )
    margins = [*breakdown.by([down]), *breakdown.by([across])]
    rows, columns = (
        [{name: label} for label in own] for name, own in ((down, lines), (across, places))
    )
    if margins:
        rows, columns = [*rows, {}], [*columns, {}]
    groups = {frozenset(group.labels.items()): group for group in [*crossed, *margins]}
    cells = {
        (x, y): groups.get(frozenset((row | column).items()))
        for y, row in enumerate(rows)
        for x, column in enumerate(columns)
        if row or column
    }
    shown = [group for group in cells.values() if group]

    def value(group: Group) -> float:
        return 1 - group.value if is_turned else group.value

    values = [value(group) for group in shown if group.size >= _FEW] or [0]
    least_span = _NARROWEST_SPAN * (max(map(abs, values)) if breakdown.is_of_amounts else 1)
    span = max(max(values) - min(values), least_span) or 1

    def draw(axes: Any) -> None:
        from matplotlib import colormaps

        for (x, y), group in cells.items():
            text = "–"
            fill: Any = "white"
            if group:
                text = show(value(group)) if breakdown.is_of_amounts else f"{value(group):.0%}"
                fill = colormaps["Blues"](0.08 + 0.47 * (value(group) - min(values)) / span)
            if group and group.size < _FEW:
                text, fill = f"({text})", "white"
            is_margin = not (rows[y] and columns[x])
            axes.bar(x, 1, 1, y - 0.5, color=fill, edgecolor="white", lw=1.5)
            weight = "bold" if is_margin else "normal"
            axes.text(x, y, text, ha="center", va="center", color=INK, size=10, weight=weight)
        if margins:
            axes.axhline(len(lines) - 0.5, color=INK, lw=0.8)
            axes.axvline(len(places) - 0.5, color=INK, lw=0.8)
        width = 24 if len(places) <= 4 else 10
        for ticks, labels, most in (axes.set_yticks, rows, 24), (axes.set_xticks, columns, width):
            names = [clip(label_text(*own.values()), most) if own else "All" for own in labels]
            ticks(range(len(names)), names, size=9)
        axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
        axes.xaxis.tick_top()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)

    notes = {
        "A dash is empty or masked.": len(shown) < len(cells),
        f"Brackets mark fewer than {_FEW} people.": any(group.size < _FEW for group in shown),
        "The margins cover the subgroups shown.": any(group.is_partial for group in shown),
        "Only the commonest labels fit.": (len(lines), len(places))
        != (len(sizes[down]), len(sizes[across])),
    }
    title = f"{_subject(breakdown, is_turned)}, by {clip(down, 40)} and {clip(across, 40)}"
    note = " ".join(text for text, applies in notes.items() if applies)
    return svg(f"{title}, as a grid" if is_large else title, 0.35 + 0.27 * len(rows), draw), note


def _subject(breakdown: Breakdown, is_turned: bool) -> str:
    result, voice = breakdown.result, Voice.of(breakdown.result)
    subject = figure_name(result) if breakdown.is_of_amounts else ""
    if not subject:
        outcome = voice.outcome("unfavorable" if is_turned else "favorable", result.judged)
        subject = f"rate of {outcome}"
    if not breakdown.is_counted:
        subject = f"{'estimated' if result.inferred else 'weighted'} {subject}"
    if breakdown.among:
        subject += f" among {voice.among(breakdown.among)}"
    if result.name:
        subject += f" in {quoted(result.name)}"
    if condition := result.settings.get("row_condition"):
        subject += f" where {quoted(condition)}"
    return capitalized(subject)


def natural_order(label: object) -> tuple[float, bool, str]:
    """Return a key that sorts numbers and bins by size, and then all other labels.

    >>> sorted(["≥50", "30–<50", "<30", "other", 5], key=natural_order)
    [5, '<30', '30–<50', '≥50', 'other']
    """
    text = str(label)
    number = re.match(r"[<≥]?(-?\d+(\.\d+)?)", text)
    return float(number[1] if number else "inf"), not text.startswith("<"), text
