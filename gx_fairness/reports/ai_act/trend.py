"""The content for one data set's last runs: values, periods, incidents and changes of policy."""

from collections.abc import Iterator

from gx_fairness.history.identity import identities
from gx_fairness.history.judgement import stops_the_gate, was_repaired
from gx_fairness.history.policy import PolicyChanges
from gx_fairness.history.records.recent import Recent
from gx_fairness.privacy.mask import mask
from gx_fairness.reports.ai_act.checks import measured
from gx_fairness.reports.ai_act.coverage import coverage_of
from gx_fairness.reports.ai_act.incidents import Incidents
from gx_fairness.reports.records import which_run
from gx_fairness.reports.template import Content
from gx_fairness.results.record import RunRecord
from gx_fairness.results.result import titles
from gx_fairness.views.candidate import accuracy
from gx_fairness.views.exhibits import segment_rows

MOST_RUNS = 60
_MOST_SEGMENTS = 5


def trend_of(recent: Recent, latest: RunRecord) -> Content:
    """Follow the segments that are worst in the `latest` record, which has been masked."""
    followed = {
        identity: [each.name for each in result.segments[:_MOST_SEGMENTS]]
        for identity, result in zip(identities(latest.results), latest.results, strict=True)
    }
    runs, events, changes, below = [], [], PolicyChanges(), latest.masking["below"]
    name, most = latest.dataset, None if recent.span else MOST_RUNS
    further, incidents, candidates = recent.events(name), Incidents(), []
    if before := recent.before(name, most):
        changes.in_run(before)
        incidents.begin_after(before, mask(before, below, values_only=True))
    for record in recent.last(name, most):
        masked = latest if record.id == latest.id else mask(record, below, values_only=True)
        runs.append(_run(masked, followed))
        when = which_run(record)
        happened = [*changes.in_run(record), *further.get(record.id, [])]
        events += [when | event for event in happened]
        incidents.follow(record, masked, when, happened)
        candidates += [when | {"tags": record.tags} | entry for entry in _candidates(masked)]
    return {
        "runs": runs,
        "events": events,
        "candidates": candidates,
        "coverage": coverage_of(runs, recent.span),
        "incidents": incidents.listed,
    }


def _candidates(record: RunRecord) -> Iterator[Content]:
    """Yield each comparison of a candidate model with the current one."""
    for title, result in zip(titles(record.results), record.results, strict=True):
        if result.topic == "release":
            models, settings = result.details.get("models", {}), result.settings
            yield {
                "check": title,
                "verdict": result.verdict,
                "value": result.value,
                "threshold": result.limit,
                "accuracy": accuracy(result),
                "candidate": {
                    "column": settings.get("prediction_column"),
                    **models.get("candidate", {}),
                },
                "current": {
                    "column": settings.get("current_prediction_column"),
                    **models.get("current", {}),
                },
            }


def _state(record: RunRecord) -> str:
    """Return a run's status, or else the repair or waiver that let its failure through."""
    if record.status != "failed":
        return record.status
    if was_repaired(record.repair):
        return "repaired"
    is_stopped = any(stops_the_gate(result, record.fail_on) for result in record.results)
    is_waived = not is_stopped and any(result.waiver for result in record.results)
    return "waived" if is_waived else "failed"


def _run(record: RunRecord, followed: dict[str, list[str]]) -> Content:
    results = record.results
    checks = [
        {
            "title": title,
            "verdict": result.verdict,
            "needs_baseline": result.needs_baseline,
            "waived": bool(result.waiver),
            "value": result.value,
            "value_among_shown": measured(result)["value_among_shown"],
            "threshold": result.measure["threshold"],
            "segments": [
                e for e in segment_rows(result) if e["name"] in followed.get(identity, [])
            ],
        }
        for identity, title, result in zip(
            identities(results), titles(results), results, strict=True
        )
        if result.measure
    ]
    return {
        **which_run(record),
        "status": record.status,
        "state": _state(record),
        "tags": record.tags,
        "rows": record.data.rows,
        "repair": record.repair and record.repair["status"],
        "suite_fingerprint": record.suite.fingerprint,
        "checks": checks,
    }
