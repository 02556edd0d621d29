"""What masking and the views both need to know of stored subgroups and gaps."""

from collections.abc import Sequence
from typing import Any

from gx_fairness.core.labels import locate
from gx_fairness.results.shapes import Entry

# No result holds an amount of fewer people, and very many such subgroups are a list of people.
TINY = 5


def worst_first(entry: Entry) -> tuple[Any, ...]:
    """Sort the compared subgroups first, by their drift if they have any, else by their rate."""
    rate, drift = entry.get("rate"), abs(entry.get("change") or 0)
    return not entry["compared"], -drift, rate is None, rate, entry["size"] or 0, entry["name"]


def class_counts(entry: Entry) -> list[float]:
    return entry.get("class_counts") or [entry["favorable"], entry["size"] - entry["favorable"]]


def labels_of(entry: Entry, columns: Sequence[str]) -> list[Any]:
    """Return a subgroup's labels for these columns, which may be those of its stratum."""
    return [{**entry.get("stratum", {}), **entry["labels"]}[column] for column in columns]


def reference_place(subgroups: Sequence[Entry], settings: Entry) -> int | None:
    """Return where the reference group stands among these subgroups' labels, if it does."""
    if not (settings.get("reference_group") and subgroups):
        return None
    labels = dict(zip(settings["protected_columns"], settings["reference_group"], strict=True))
    wanted = [labels[column] for column in subgroups[0]]
    found = [list(subgroup.values()) for subgroup in subgroups]
    return next(iter(locate([wanted], found, bool(settings.get("exact_labels")))[0]), None)


def width(gap: Entry) -> float:
    """Return the adjusted gap that is judged. One that cannot be compared at all is the widest."""
    if gap["unexplained"] is None:
        return float("inf")
    return float(max(abs(gap["unexplained"]), gap.get("either_way") or 0))


def widest_first(adjusted: Entry) -> list[Entry]:
    """Return the gaps to the reference and any wider one, each with its own `reference`."""
    gaps: list[Entry] = [{**gap, "reference": adjusted["reference"]} for gap in adjusted["gaps"]]
    between = adjusted.get("between", [])[:1]
    if between and (not gaps or width(between[0]) > width(gaps[0])):
        return [*between, *gaps]
    return gaps


def widest_finding(scan: Entry) -> Entry:
    """Return the finding that lies furthest below, or the first if the rates are withheld."""
    rated = [found for found in scan["findings"] if found["rate"] is not None]
    gaps = [found["expected"] - found["rate"] for found in rated]
    return dict(rated[gaps.index(max(gaps))] if rated else scan["findings"][0])
