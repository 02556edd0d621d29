"""The charts of amounts, calibration, shares and segments."""

from typing import Any

import numpy as np

from gx_fairness.core.text import clip
from gx_fairness.results.shapes import Entry
from gx_fairness.views import drawing
from gx_fairness.views.drawing import BLUE, GREY, ORANGE, Rows


def values_chart(rows: Rows, figure: str) -> str:
    def kind(entry: Entry) -> str:
        plain = "Compared" if entry["compared"] else "Not compared"
        return "Sets the verdict" if entry["sets_verdict"] else plain

    def draw(axes: Any) -> None:
        placed = [(y, entry) for y, (_, entry) in enumerate(rows)]
        if boxes := [(y, *e["middle_half"]) for y, e in placed if e.get("middle_half")]:
            axes.hlines(*zip(*boxes, strict=True), color=drawing.BAND, lw=8, label="Middle half")
        kinds, keys = [kind(e) for _, e in rows], ("value", "value_interval", "baseline_value")
        drawing.dots(axes, rows, kinds, ["Sets the verdict"], keys)
        drawing.name_rows(axes, [name for name, _ in rows], of_rates=False)
        axes.set_xlabel(clip(figure, 60))
        drawing.legend(axes)

    return drawing.svg(f"{figure}, by subgroup", drawing.rows_height(len(rows)), draw)


def curves_chart(rows: Rows, names: list[str]) -> str:
    def draw(axes: Any) -> None:
        for side, (marker, colour) in enumerate([("D-", ORANGE), ("o-", BLUE)]):
            rates = np.array([row["sides"][side]["rate"] for _, row in rows], dtype=float)
            # Matplotlib leaves a label that begins with an underscore out of the legend.
            axes.plot(
                rates, marker, color=colour, ms=4.5, lw=1.1, label=f" {clip(names[side], 50)}"
            )
        ticks = range(0, len(rows), len(rows) // 11 + 1)
        axes.set_xticks(ticks, [rows[each][1]["name"].replace(" to ", "\nto ") for each in ticks])
        axes.set(xlabel="Scores", ylabel="Favorable outcome", ylim=(-0.02, 1.02))
        axes.tick_params(color=GREY)
        axes.grid(axis="y")
        drawing.as_percent(axes.yaxis)
        drawing.legend(axes)

    return drawing.svg("Rate of the favorable outcome by score", 2.1, draw)


def shares_chart(rows: Rows) -> str:
    def draw(axes: Any) -> None:
        places = range(len(rows))
        data, population = (
            [each[key] for _, each in rows] for key in ("share", "population_share")
        )
        axes.barh(places, data, height=0.55, color=BLUE, label="In the data")
        axes.plot(population, places, "D", color=ORANGE, mec="white", label="In the population")
        drawing.name_rows(axes, [name for name, _ in rows])
        axes.set_xlabel("Share")
        drawing.legend(axes)

    return drawing.svg(
        "Shares of the data and of the population", drawing.rows_height(len(rows)), draw
    )


def segments_chart(rows: Rows, threshold: float) -> str | None:
    drawn = [row for row in rows if isinstance(row[1]["value"], int | float)]

    def draw(axes: Any) -> None:
        points = [(row["value"], y, row["verdict"]) for y, (_, row) in enumerate(drawn)]
        drawing.verdict_dots(axes, points)
        axes.axvline(threshold, color=GREY, ls="--", lw=1, label="Threshold")
        drawing.name_rows(axes, [name for name, _ in drawn], of_rates=False)
        axes.set_xlabel("Value")
        drawing.legend(axes)

    return drawing.svg("Value by segment", drawing.rows_height(len(drawn)), draw) if drawn else None
