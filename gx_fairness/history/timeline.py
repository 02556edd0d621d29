"""What the records say over time: each measure, when it began to fail, and who came and went."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gx_fairness.expectations.results import CheckResult
from gx_fairness.history.baseline import has_counts
from gx_fairness.history.record import RunRecord
from gx_fairness.labels import fold

# A check stays the same check when only these change.
_TUNING = {"threshold", "min_ratio", "confidence", "on_inconclusive", "max_excluded_share"}


def timelines(records: Iterable[RunRecord]) -> list[dict[str, Any]]:
    """One for each data set, from records that are in order of time."""
    by_dataset: dict[str, list[RunRecord]] = {}
    for record in records:
        by_dataset.setdefault(record.dataset, []).append(record)
    return [
        {
            "dataset": dataset,
            "runs": [_run(record) for record in own],
            "checks": _checks(own),
            "subgroup_changes": list(_subgroup_changes(own)),
        }
        for dataset, own in by_dataset.items()
    ]


def _when(record: RunRecord) -> dict[str, Any]:
    return {"run": record.id, "time": record.time.isoformat(timespec="seconds")}


def _run(record: RunRecord) -> dict[str, Any]:
    return {
        **_when(record),
        "data": record.data.source,
        "rows": record.data.rows,
        "status": record.status,
        "repair": record.repair and record.repair["status"],
        "error": record.error,
    }


def _identity(result: CheckResult) -> str:
    """Leaves out empty settings, so that a release that adds one starts no new series."""
    settings = result.details.get("settings", {})
    kept = {
        key: value for key, value in settings.items() if key not in _TUNING and value is not None
    }
    return json.dumps([result.type, kept], sort_keys=True)


def _checks(records: Sequence[RunRecord]) -> list[dict[str, Any]]:
    series: dict[tuple[str, int], dict[str, Any]] = {}
    for record in records:
        seen: list[str] = []
        when = _when(record)
        for result in record.results:
            identity = _identity(result)
            blank: dict[str, Any] = {
                "type": result.type,
                "values": [],
                "alarms": [],
                "failing_since": None,
            }
            check = series.setdefault((identity, seen.count(identity)), blank)
            seen.append(identity)
            check["title"] = result.title
            check["protected_columns"] = result.details.get("settings", {}).get("protected_columns")
            check["values"].append(
                {
                    **when,
                    "verdict": result.verdict,
                    "success": result.success,
                    "observed_value": result.observed_value,
                    "threshold": result.details.get("measure", {}).get("threshold"),
                }
            )
            if result.success:
                check["failing_since"] = None
            elif "needs_baseline" not in result.details:
                if (
                    check["failing_since"] is None
                    or check["alarms"][-1]["verdict"] != result.verdict
                ):
                    check["alarms"].append(
                        {**when, "verdict": result.verdict, "summary": result.summary}
                    )
                check["failing_since"] = check["failing_since"] or when
    return list(series.values())


def _subgroup_changes(records: Sequence[RunRecord]) -> Iterator[dict[str, Any]]:
    """Each run against the last one that formed its subgroups in the same way."""
    last: dict[str, dict[object, str]] = {}
    for record in records:
        current: dict[str, dict[object, str]] = {}
        for result in filter(has_counts, record.results):
            settings = result.details["settings"]
            grouping = [sorted(settings["protected_columns"])]
            grouping += map(settings.get, ("bins", "row_condition", "missing_protected"))
            if (key := json.dumps(grouping, sort_keys=True)) not in current:
                exact = settings.get("exact_labels", False)
                current[key] = {
                    frozenset((c, fold(label, exact)) for c, label in each["labels"].items()): each[
                        "name"
                    ]
                    for each in result.details["subgroups"]
                }
        for key, now in current.items():
            before = last.get(key, now)
            appeared = [name for each, name in now.items() if each not in before]
            vanished = [name for each, name in before.items() if each not in now]
            if appeared or vanished:
                yield {**_when(record), "appeared": appeared, "vanished": vanished}
        last.update(current)
