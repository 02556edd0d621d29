"""What the records say over time: each measure, when it began to fail, and who came and went."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gx_fairness.history.glance import Glance, Subgroups


def timelines(runs: Iterable[Glance]) -> list[dict[str, Any]]:
    """One for each data set, from runs that are in order of time."""
    by_dataset: dict[str, list[Glance]] = {}
    for run in runs:
        by_dataset.setdefault(run.dataset, []).append(run)
    return [
        {
            "dataset": dataset,
            "runs": [run.when | run.facts for run in own],
            "checks": _checks(own),
            "subgroup_changes": list(_subgroup_changes(own)),
        }
        for dataset, own in by_dataset.items()
    ]


def _checks(runs: Sequence[Glance]) -> list[dict[str, Any]]:
    series: dict[tuple[str, int], dict[str, Any]] = {}
    for run in runs:
        seen: list[str] = []
        for result in run.checks:
            blank: dict[str, Any] = {"values": [], "alarms": [], "failing_since": None}
            check = series.setdefault((result.identity, seen.count(result.identity)), blank)
            seen.append(result.identity)
            check.update(result.heading)
            check["values"].append(run.when | result.value)
            verdict = result.value["verdict"]
            if result.value["success"]:
                check["failing_since"] = None
            elif result.alarm is not None:
                if check["failing_since"] is None or check["alarms"][-1]["verdict"] != verdict:
                    check["alarms"].append(run.when | {"verdict": verdict, "summary": result.alarm})
                check["failing_since"] = check["failing_since"] or run.when
    return list(series.values())


def _subgroup_changes(runs: Sequence[Glance]) -> Iterator[dict[str, Any]]:
    """Each run against the last one that formed its subgroups in the same way."""
    last: dict[str, Subgroups] = {}
    for run in runs:
        for key, now in run.subgroups.items():
            before = last.get(key, now)
            appeared = [name for each, name in now.items() if each not in before]
            vanished = [name for each, name in before.items() if each not in now]
            if appeared or vanished:
                yield {**run.when, "appeared": appeared, "vanished": vanished}
        last.update(run.subgroups)
