"""The rules by which a run was judged, and their changes from run to run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from gx_fairness.core.labels import subgroup_name
from gx_fairness.core.text import clip
from gx_fairness.history.identity import Name, as_key, limits_of, names_of
from gx_fairness.history.records.events import Event
from gx_fairness.results.record import RunRecord
from gx_fairness.results.result import Result
from gx_fairness.results.shapes import Entry

# The kinds of event after which a pass may be owed to the rules, and not to the data.
CHANGES_OF_RULES = ("threshold_changed", "setting_changed", "check_removed")


@dataclass(frozen=True)
class _Rule:
    """`unshown` stands for what `settings` do not tell apart. No event may quote it."""

    type: str
    title: str
    plain_title: str
    settings: dict[str, Any]
    is_fairness: bool
    unshown: dict[str, Any]

    @classmethod
    def of(cls, result: Result, name: Name) -> "_Rule":
        monitor = result.monitor
        watched = monitor and f"{1 / monitor['alarm_at']:g} in {monitor['runs']:,} runs"
        settings = {**result.settings, "severity": result.severity, "monitor": watched}
        unshown = dict(result.details.get("table_digests", {}))
        if condition := result.exact_condition:
            unshown["row_condition"] = condition
        return cls(result.type, name.title, name.plain_title, settings, result.is_fairness, unshown)


@dataclass(frozen=True)
class _Policy:
    """A check that ended in an error tells nothing of its settings: its type is `unsure`."""

    rules: dict[str, _Rule]
    unsure: set[str]
    fail_on: str
    waivers: list[dict[str, Any]]


class PolicyChanges:
    """Given one data set's records in order, it tells what each changed."""

    def __init__(self) -> None:
        self._last: _Policy | None = None

    def in_run(self, record: RunRecord) -> list[Event]:
        """Return what its policy changed, and what its monitor did."""
        if not (results := record.results):
            return []
        named = list(zip(names_of(results), results, strict=True))
        rules = {name.identity: _Rule.of(e, name) for name, e in named if e.verdict != "error"}
        unsure = {result.type for result in results if result.verdict == "error"}
        now = _Policy(rules, unsure, record.fail_on, record.waivers)
        last = self._last or replace(now, waivers=[])
        events = [*_check_changes(last, now), *_waiver_changes(last.waivers, now.waivers)]
        if last.fail_on != now.fail_on:
            change = _change("setting_changed", "The gate", "fail_on", last.fail_on, now.fail_on)
            events.append(change | {"check": None})
        for name, result in named:
            if result.monitor and (texts := result.monitor["events"]):
                events.append(_event("monitor", name.title, f"{name.title}: {' '.join(texts)}"))
        kept = {key: rule for key, rule in last.rules.items() if rule.type in unsure}
        self._last = replace(now, rules=kept | rules)
        return events


def changes_since(previous: RunRecord, record: RunRecord) -> list[str]:
    """Return a sentence for each change of the rules, which may be why the verdict is another."""
    changes = PolicyChanges()
    changes.in_run(previous)
    return [event["text"] for event in changes.in_run(record)]


def _check_changes(last: _Policy, now: _Policy) -> Iterator[Event]:
    gone = [r for key, r in last.rules.items() if key not in now.rules and r.type not in now.unsure]
    for key, rule in now.rules.items():
        before = last.rules.get(key)
        # With other settings it is another series, but to a reader the same check.
        alike = (e for e in gone if (e.type, e.plain_title) == (rule.type, rule.plain_title))
        if before is None and (before := next(alike, None)):
            gone.remove(before)
        if before:
            yield from _setting_changes(before, rule)
        elif rule.type not in last.unsure:
            yield _event("check_added", rule.title, f"Check added: {rule.title}.")
    yield from (_event("check_removed", e.title, f"Check removed: {e.title}.") for e in gone)


def _setting_changes(before: _Rule, now: _Rule) -> Iterator[Event]:
    old, new = before.settings, now.settings
    # An older record has none of these, and tells nothing about them.
    for key in sorted(before.unshown.keys() & now.unshown.keys()):
        if before.unshown[key] != now.unshown[key] and old.get(key) == new.get(key):
            how = "was set" if before.unshown[key] is None else "changed"
            event = _event("setting_changed", now.title, f"{now.title}: {key} {how}.")
            yield event | {"setting": key, "before": None, "after": None}
    if old == new:
        return
    for key in old | new:
        # A fairness check states all its settings, so one that it lacks came with a release.
        is_released = now.is_fairness and not (key in old and key in new) and key != "segment_by"
        if old.get(key) != new.get(key) and not is_released:
            kind = "threshold_changed" if key in limits_of(now.type) else "setting_changed"
            yield _change(kind, now.title, key, old.get(key), new.get(key))


def _change(kind: str, title: str, setting: str, before: Any, after: Any) -> Event:
    old, new = ("unset" if each is None else clip(each, 80) for each in (before, after))
    event = _event(kind, title, f"{title}: {setting} changed from {old} to {new}.")
    return event | {"setting": setting, "before": before, "after": after}


def _waiver_changes(last: list[dict[str, Any]], now: list[dict[str, Any]]) -> Iterator[Event]:
    old, new = ({_terms(each): each for each in own} for own in (last, now))
    for terms, waiver in (old | new).items():
        was, is_now = (terms in own and own[terms]["active"] for own in (old, new))
        if is_now and not was:
            text = f"Waiver begun for {_scope(waiver)}. {waiver_terms(waiver)}"
            yield _event("waiver_begun", waiver["check"], text) | {"waiver": waiver}
        elif was and not is_now:
            how = "expired" if terms in new else "withdrawn"
            text = f"Waiver {how} for {_scope(waiver)}. It was to hold until {waiver.get('until')}."
            yield _event(f"waiver_{how}", waiver["check"], text) | {"waiver": waiver}


def _terms(waiver: Entry) -> str:
    return as_key({**waiver, "active": None})


def _scope(waiver: Entry) -> str:
    segment = waiver.get("segment")
    where = f" in {subgroup_name(segment, segment.values())}" if segment else ""
    subgroup = waiver.get("subgroup")
    whom = f", against {subgroup_name(subgroup, subgroup.values())}" if subgroup else ""
    return f"{waiver['check']}{where}{whom}"


def waiver_terms(waiver: Entry, in_words: Callable[[float], str] = str) -> str:
    """
    >>> waiver_terms({"until": "2027-03-31", "approved_by": "Risk", "reason": "A pilot."})
    'Approved by Risk until 2027-03-31. Reason: A pilot.'
    """
    most = waiver.get("up_to")
    limit = "" if most is None else f", for values as far as {in_words(most)}"
    reason = str(waiver.get("reason")).removesuffix(".")
    return (
        f"Approved by {waiver.get('approved_by')} until {waiver.get('until')}{limit}. "
        f"Reason: {reason}."
    )


def _event(kind: str, check: str, text: str) -> Event:
    return {"kind": kind, "check": check, "text": text}
