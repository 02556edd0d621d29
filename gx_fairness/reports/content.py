"""The content of the report, as JSON values. Every format is made from this alone."""

from collections.abc import Sequence
from typing import Any

from gx_fairness.history.record import RunRecord
from gx_fairness.reports.declarations import Declarations


def build(
    records: Sequence[RunRecord], declared: Declarations, mask_below: int, damaged: Sequence[str]
) -> dict[str, Any]:
    latest = {each.dataset: each for each in sorted(records, key=lambda each: each.time)}
    return {
        "datasets": [{"name": name, "status": each.status} for name, each in latest.items()],
        "declarations": declared.entries(list(latest)),
    }
