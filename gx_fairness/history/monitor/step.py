"""One run through the monitor: from the state of all checks before it to that after it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gx_fairness.history.identity import identities
from gx_fairness.history.monitor.panels import reason_not_to_monitor
from gx_fairness.history.monitor.watch import MonitorSettings, Watch
from gx_fairness.results.record import RunRecord
from gx_fairness.results.result import SEVERITIES, Result, titles
from gx_fairness.results.shapes import Alarm, Monitored

# By the identity of each check.
States = dict[str, Monitored]
# Places among a state's `names`.
_TYPE, _NAME = 0, 1
_INHERITED = "The check has a new series, which takes over the alarm of the one before."


@dataclass
class Step:
    """`states` are those of the run's checks, and `dormant` those of checks that it lacks.

    `reasons` say why the monitor does not follow a check. Such a check may still hold an alarm.
    """

    states: States = field(default_factory=dict)
    dormant: States = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)


def step(
    settings: MonitorSettings,
    before: States,
    results: Sequence[Result],
    when: str,
    unpooled: Sequence[Sequence[str]],
) -> Step:
    """Return the monitor after these results. `unpooled` has the waived segments of each."""
    keys = identities(results)
    errors = {result.type for result in results if result.verdict == "error"}
    after = Step(dormant={key: state for key, state in before.items() if key not in keys})
    for key, result in zip(keys, results, strict=True):
        if result.verdict != "error" and (why := reason_not_to_monitor(result)):
            after.reasons[key] = why
    followed = sum(result.verdict != "error" for result in results) - len(after.reasons)
    fewest = min((row["size"] for each in results for row in each.subgroups), default=0)
    newcomers = {
        key: result
        for key, result in zip(keys, results, strict=True)
        if key not in before and result.is_fairness and result.type not in errors
    }
    inherited = _inherited(newcomers, after.dormant)
    for key, result, waived in zip(keys, results, unpooled, strict=True):
        if result.verdict == "error" or not result.is_fairness:
            continue
        state = before.get(key, inherited.get(key))
        share = 0 if key in after.reasons else 1 / followed
        if share or (state and state["alarms"]):
            after.states[key] = Watch(settings, result, when, share, waived, fewest).after(state)
        if key in inherited:
            after.states[key]["events"] = [_INHERITED]
    if not errors:  # so these checks have left the suite
        after.dormant = {key: state for key, state in after.dormant.items() if state["alarms"]}
    return after


def _inherited(newcomers: Mapping[str, Result], dormant: States) -> States:
    """Take out, for each new check, the alarms of one that had its name, or else its type.

    Names go first and then the gravest checks, so that no alarm falls to a mere warning.
    """
    heirs = sorted(newcomers.items(), key=lambda pair: -SEVERITIES.index(pair[1].severity))
    claims = [(key, _NAME, heir.settings.get("name")) for key, heir in heirs]
    claims += [(key, _TYPE, heir.type) for key, heir in heirs]
    inherited: States = {}
    for key, place, name in claims:
        alike = [old for old, e in dormant.items() if e["alarms"] and e["names"][place] == name]
        if name and alike and key not in inherited:
            state = dormant.pop(alike[0])
            alarms: list[Alarm] = [{**alarm, "recovery": []} for alarm in state["alarms"]]
            inherited[key] = {**state, "alarms": alarms, "state": {}, "run": 0}
    return inherited


def named(states: States, results: Sequence[Result]) -> States:
    """Return the states of these results, each with what its check goes by."""
    checks = zip(identities(results), results, titles(results), strict=True)
    return {
        key: {**states[key], "names": [e.type, e.settings.get("name"), e.description, title]}
        for key, e, title in checks
        if key in states
    }


def states_in(record: RunRecord) -> States:
    pairs = zip(identities(record.results), record.results, strict=True)
    own = {key: result.monitor for key, result in pairs if result.monitor}
    return {**(record.monitor or {}).get("dormant", {}), **named(own, record.results)}
