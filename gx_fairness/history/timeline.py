"""What the records say over time: each measure and segment, who came and went, and events."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gx_fairness.history.identity import Name, as_key, folded, names_of
from gx_fairness.history.policy import PolicyChanges
from gx_fairness.history.records.events import Event
from gx_fairness.results.record import RunRecord
from gx_fairness.results.result import Result
from gx_fairness.views.summary import summary

Subgroups = dict[str, str]
Series = dict[str, Any]


def timelines(
    records: Iterable[RunRecord], events: Mapping[str, Sequence[Event]] | None = None
) -> list[dict[str, Any]]:
    """Return one for each data set, from records in the order of history. None of them is kept.

    `events` are the corrections and resolutions, by the id of the run that they follow.
    """
    by_dataset: dict[str, _Timeline] = defaultdict(_Timeline)
    for record in records:
        by_dataset[record.dataset].add(record, (events or {}).get(record.id, []))
    return [{"dataset": name, **timeline.to_dict()} for name, timeline in by_dataset.items()]


class _Timeline:
    def __init__(self) -> None:
        self._runs: list[dict[str, Any]] = []
        self._checks: dict[str, Series] = {}
        self._subgroup_changes: list[dict[str, Any]] = []
        self._events: list[Event] = []
        self._subgroups: dict[str, Subgroups] = {}
        self._policy = PolicyChanges()

    def add(self, record: RunRecord, events: Sequence[Event]) -> None:
        when = {
            "run": record.id,
            "time": record.time.isoformat(timespec="seconds"),
            "period": record.period and record.period.to_dict(),
        }
        facts = {
            "data": record.data.source,
            "rows": record.data.rows,
            "status": record.status,
            "repair": record.repair and record.repair["status"],
            "error": record.error,
            "tags": record.tags,
            "supersedes": record.supersedes,
        }
        self._runs.append(when | facts)
        for name, result in zip(names_of(record.results), record.results, strict=True):
            self._add_check(name, result, when)
        self._compare_subgroups(record, when)
        self._events += [when | event for event in [*self._policy.in_run(record), *events]]

    def _add_check(self, name: Name, result: Result, when: dict[str, Any]) -> None:
        settings = result.settings
        check = self._checks.setdefault(name.identity, _blank(segments={}))
        check["type"], check["title"] = result.type, name.title
        check["protected_columns"] = settings.get("protected_columns")
        _extend(check, result, when)
        for part in result.segments:
            if part.labels:
                blank = _blank(name=part.name, labels=part.labels)
                segment = check["segments"].setdefault(_folded(part.labels, settings), blank)
                _extend(segment, part, when)

    def _compare_subgroups(self, record: RunRecord, when: dict[str, Any]) -> None:
        """Set the run against the last one that formed its subgroups in the same way."""
        for key, now in _subgroups(record).items():
            before, self._subgroups[key] = self._subgroups.get(key, now), now
            appeared = [name for labels, name in now.items() if labels not in before]
            vanished = [name for labels, name in before.items() if labels not in now]
            if appeared or vanished:
                self._subgroup_changes.append({**when, "appeared": appeared, "vanished": vanished})

    def to_dict(self) -> dict[str, Any]:
        checks = self._checks.values()
        return {
            "runs": self._runs,
            "checks": [check | {"segments": list(check["segments"].values())} for check in checks],
            "subgroup_changes": self._subgroup_changes,
            "events": self._events,
        }


def _blank(**heading: Any) -> Series:
    return {**heading, "values": [], "alarms": [], "failing_since": None}


def _extend(series: Series, result: Result, when: dict[str, Any]) -> None:
    """Add one run of a check or of a segment. A missing baseline raises no alarm."""
    series["values"].append(
        {
            **when,
            "verdict": "too small" if result.too_small else result.verdict,
            "success": result.success,
            "observed_value": result.value,
            "waived": bool(result.waiver),
            "threshold": result.limit,
        }
    )
    if result.success:
        series["failing_since"] = None
    elif not (result.needs_baseline or result.too_small):
        if series["failing_since"] is None or series["alarms"][-1]["verdict"] != result.verdict:
            alarm = {"verdict": result.verdict, "summary": result.summary or summary(result)}
            series["alarms"].append(when | alarm)
        series["failing_since"] = series["failing_since"] or when


def _subgroups(record: RunRecord) -> dict[str, Subgroups]:
    """Return the names by their labels, for each way of forming subgroups or segments."""
    found: dict[str, Subgroups] = {}
    for result in record.results:
        # A subgroup that is masked has not vanished.
        if not result.has_counts or record.masking.get("is_active"):
            continue
        settings = result.settings
        how = [*map(settings.get, ("bins", "row_condition", "missing_protected"))]
        # With segments, these subgroups are those of all rows together.
        lists = {"protected_columns": result.details["subgroups"]}
        lists |= {"segment_by": result.details["segments"]} if result.segments else {}
        for columns, listed in lists.items():
            key = as_key([columns, sorted(settings[columns]), how])
            if key not in found:
                named = (entry for entry in listed if entry["labels"])
                found[key] = {_folded(entry["labels"], settings): entry["name"] for entry in named}
    return found


def _folded(labels: dict[str, Any], settings: Mapping[str, Any]) -> str:
    return repr(folded(labels, settings))
