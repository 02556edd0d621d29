"""The report's charts. They see only the masked content, and give None with nothing to draw."""

from collections.abc import Sequence
from typing import Any

from gx_fairness.core.text import clip
from gx_fairness.results.shapes import MASKED, Entry
from gx_fairness.views.drawing import BLUE, GREY, INK, ORANGE, as_percent, legend, svg, verdict_dots

_NO_REPAIR = ("infeasible", "not_found")


def tradeoff(curve: Entry) -> str | None:
    found = [each for each in curve["points"] if each["share_kept"] is not None]
    none = [each["threshold"] for each in curve["points"] if each["status"] in _NO_REPAIR]

    def draw(axes: Any) -> None:
        points = ([each[key] for each in found] for key in ("threshold", "share_kept"))
        axes.plot(*points, "o-", color=BLUE, ms=4, label="Rows kept")
        if none:
            bottom = axes.get_xaxis_transform()
            style = {"color": GREY, "transform": bottom, "label": "No repair found"}
            axes.plot(none, [0.05] * len(none), "x", **style)
        axes.axvline(curve["threshold"], color=ORANGE, ls="--", lw=1, label="Threshold used")
        axes.set(xlabel=f"Threshold for {clip(curve['measure'], 60).lower()}", ylabel="Rows kept")
        axes.grid(axis="y")
        as_percent(axes.yaxis)
        legend(axes)

    return svg("Rows kept against the threshold", 2.0, draw) if found else None


def trend(runs: Sequence[Entry], title: str) -> str | None:
    """One check over the runs, which are evenly spaced."""
    own = _in_each_run(runs, title)
    valued = [(x, {**e, "value": value}) for x, e in own if (value := _drawn(e)) is not None]
    partial = {x for x, each in own if each["value"] == MASKED}

    def draw(axes: Any) -> None:
        _draw_thresholds(axes, own)
        value_at = {x: each["value"] for x, each in valued}
        axes.plot([value_at.get(x, float("nan")) for x in range(len(runs))], color=INK, lw=0.8)
        verdict_dots(axes, [(x, each["value"], each["verdict"]) for x, each in valued])
        if places := [x for x, _ in valued if x in partial]:
            style = {"color": INK, "mfc": "none", "ms": 9, "mew": 0.6, "label": "Among those shown"}
            axes.plot(places, [value_at[x] for x in places], "o", **style)
        _over_runs(axes, runs)

    return svg(f"{clip(title, 85)}, run by run", 1.35, draw) if len(valued) > 1 else None


def segment_trend(runs: Sequence[Entry], title: str) -> str | None:
    """A line for each segment that the runs follow."""
    own = _in_each_run(runs, title)
    lines: dict[str, dict[int, float]] = {}
    for x, segment in ((x, each) for x, check in own for each in check["segments"]):
        if isinstance(segment["value"], int | float):
            lines.setdefault(segment["name"], {})[x] = segment["value"]

    def draw(axes: Any) -> None:
        _draw_thresholds(axes, own)
        # Blue dots and orange diamonds mean pass and fail in the chart above this one.
        looks = zip("s^vPX", (INK, "#009e73", "#cc79a7", GREY, "#7a6400"), strict=True)
        for (name, values), (marker, colour) in zip(lines.items(), looks, strict=False):
            points = [values.get(x, float("nan")) for x in range(len(runs))]
            axes.plot(points, marker=marker, color=colour, ms=3, lw=0.8, label=f" {clip(name, 34)}")
        _over_runs(axes, runs)

    has_line = any(len(values) > 1 for values in lines.values())
    return (
        svg(f"{clip(title, 85)}, by segment: those that are worst now", 1.6, draw)
        if has_line
        else None
    )


def _in_each_run(runs: Sequence[Entry], title: str) -> list[tuple[int, Entry]]:
    return [(x, e) for x, run in enumerate(runs) for e in run["checks"] if e["title"] == title]


def _draw_thresholds(axes: Any, own: Sequence[tuple[int, Entry]]) -> None:
    limits = [x for x, _ in own], [each["threshold"] for _, each in own]
    axes.step(*limits, "--", where="mid", color=GREY, lw=1, label="Threshold")


def _drawn(check: Entry) -> float | None:
    value = check["value_among_shown" if check["value"] == MASKED else "value"]
    return value if isinstance(value, int | float) else None


def _over_runs(axes: Any, runs: Sequence[Entry]) -> None:
    ticks = range(len(runs) - 1, -1, -(1 + (len(runs) - 1) // 6))
    names = [
        e["period"]["start"] if e["period"] else e["time"][:16].replace("T", "\n") for e in runs
    ]
    axes.set_xticks(ticks, [names[x] for x in ticks])
    axes.set_xlim(-0.4, len(runs) - 0.6)
    axes.update_datalim([(0, 0)])
    axes.margins(y=0.12)
    axes.set_ylabel("Value")
    axes.grid(axis="y")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def performance(models: Sequence[Entry]) -> str | None:
    """AUROC against disparity, with one standard deviation either way."""
    axes_of = "intersectional_disparity", "auroc"

    def point(model: Entry, when: str) -> list[Entry]:
        return [model[when].get(metric) or {"mean": None} for metric in axes_of]

    drawn = [
        model
        for model in models
        if all(e["mean"] is not None for w in ("original", "repaired") for e in point(model, w))
    ]

    def draw(axes: Any) -> None:
        for index, model in enumerate(drawn):
            old, new, marker = (
                point(model, "original"),
                point(model, "repaired"),
                "osD^vP"[index % 6],
            )
            axes.plot(*([a["mean"], b["mean"]] for a, b in zip(old, new, strict=True)), ":", c=GREY)
            for (x, y), colour, fill in ((old, ORANGE, "white"), (new, BLUE, BLUE)):
                style = {"fmt": marker, "color": colour, "mfc": fill, "lw": 0.8}
                axes.errorbar(x["mean"], y["mean"], y["std"], x["std"], **style)
            axes.plot([], [], marker, color=GREY, label=clip(model["model"].replace("_", " "), 28))
        axes.plot([], [], "h", color=ORANGE, mfc="white", label="Original data (hollow)")
        axes.plot([], [], "h", color=BLUE, label="Repaired data (filled)")
        axes.set(xlabel="Disparity of the predictions (lower is fairer)")
        axes.set(ylabel="AUROC (higher is better)", xlim=(0, None))
        axes.grid()
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))

    return svg("Models' performance against their disparity", 2.1, draw) if drawn else None
