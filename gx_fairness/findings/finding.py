"""A run's findings, each of which says who is harmed, with the weightiest first."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gx_fairness.findings.coarsest import Gap, Search, direction, shortfall
from gx_fairness.findings.groups import Breakdown, breakdowns, differ, tail_of_pairs
from gx_fairness.results.result import Result
from gx_fairness.results.shapes import MASKED, Alarm, Entry
from gx_fairness.results.subgroups import widest_finding, widest_first

MOST_LEADING = 3
# A check's place among the results, and that of its segment if it has any.
Place = tuple[int, int | None]
Labels = Mapping[str, Any]
# The settings that say what is compared. Checks that agree in them can show the same gap.
_SUBJECT = (
    *("outcome_column", "prediction_column", "probability_column", "weight_column"),
    *("value_column", "actual_column", "error", "score_column"),
)


@dataclass(frozen=True, eq=False)
class Finding:
    """One subgroup, one comparison, and the `places` of the checks that show it.

    It rests on a `gap` between two groups, on the monitor's `alarm` at that place, or else on its
    check's own figures.
    `people` and `is_significant` are None where those do not tell. `weight` ranks it. Unless it
    `is_harm`, its subgroup differs, and is not known to fare worse.
    """

    places: Sequence[Place]
    subject: str
    segment: Labels
    subgroup: Labels = field(default_factory=dict)
    reference: Labels = field(default_factory=dict)
    people: int | None = None
    is_significant: bool | None = None
    weight: float = 0
    gap: Gap | None = None
    among: str | None = None
    alarm: int | None = None
    is_harm: bool = True
    is_waived: bool = False
    decides_gate: bool = True
    stops_the_gate: bool = False

    def id(self, dataset: str) -> str:
        """Return a name that holds from run to run, whatever the figures and the limits."""
        labels = [sorted(self.segment.items()), sorted(self.subgroup.items())]
        named = json.dumps([dataset, self.subject, labels], default=str)
        return hashlib.sha256(named.encode()).hexdigest()[:8]

    @property
    def rank(self) -> tuple[bool, int, bool, float]:
        """Return a key that puts first what is sure, then what decides the gate, then the most."""
        doubt = [True, None, False].index(self.is_significant)
        return self.is_waived, doubt, not self.decides_gate, -self.weight


def part_at(results: Sequence[Result], place: Place) -> Result:
    check, segment = place
    return results[check] if segment is None else results[check].segments[segment]


def findings_of(results: Sequence[Result], fail_on: str = "critical") -> list[Finding]:
    """Return the findings of results that may be masked. They use no figure that those lack."""
    open_parts = dict(_open_parts(results))
    found = [*_alarms(results), *_gaps(open_parts)]
    told = {place for finding in found for place in finding.places}
    sure = {place for finding in found if finding.is_significant for place in finding.places}
    for place, part in open_parts.items():
        if part.verdict == "fail" and place not in sure:
            finding = _of_check(place, part)
            if place not in told or finding.is_significant:
                found.append(finding)
    merged: dict[str, Finding] = {}
    for finding in found:
        first = merged.setdefault(finding.id(""), finding)
        places = dict.fromkeys([*first.places, *finding.places])
        is_significant = finding.is_significant or first.is_significant
        merged[finding.id("")] = replace(first, places=list(places), is_significant=is_significant)
    judged = (_with_standing(finding, results, fail_on) for finding in merged.values())
    return sorted(judged, key=lambda finding: finding.rank)


def leading(findings: Sequence[Finding]) -> list[Finding]:
    """Return the first few. Chance ones do not pad them, and one stops the gate if any does."""
    sure = [finding for finding in findings if finding.is_significant is not False]
    first = list((sure or findings)[:MOST_LEADING])
    stopping = [finding for finding in findings if finding.stops_the_gate]
    if stopping and not any(finding.stops_the_gate for finding in first):
        first = [*first[: MOST_LEADING - 1], stopping[0]]
    return first


def _open_parts(results: Sequence[Result]) -> Iterator[tuple[Place, Result]]:
    """Yield the checks and segments that do not pass, but for those that an alarm speaks for."""
    for place, result in enumerate(results):
        if not result.is_fairness:
            continue
        alarmed = {alarm["segment"] or "" for alarm in _alarms_of(result)}
        parts: dict[Place, Result] = {(place, n): part for n, part in enumerate(result.segments)}
        is_explained = alarmed or any(part.verdict == "fail" for part in result.segments)
        if not parts or (result.verdict == "fail" and not is_explained):
            parts[place, None] = result
        for key, part in parts.items():
            if part.verdict in ("fail", "inconclusive") and part.name not in alarmed:
                yield key, part


def _alarms_of(result: Result) -> list[Alarm]:
    return result.monitor["alarms"] if result.monitor else []


def _subject(result: Result, among: str | None) -> str:
    compared = {key: result.settings[key] for key in _SUBJECT if result.settings.get(key)}
    if result.judged == "outcome":
        compared.pop("prediction_column", None)
    condition = result.settings.get("row_condition")
    return json.dumps([result.family, result.topic, compared, among, condition], default=str)


def _gaps(parts: Mapping[Place, Result]) -> Iterator[Finding]:
    places = {id(part): place for place, part in parts.items()}
    alike: dict[object, list[Breakdown]] = {}
    for part in parts.values():
        is_undirected = part.family == "rates" and not direction(part)
        # Where only strata together settle a verdict, each of them alone would understate it.
        is_pooled = part.details.get("coarse_gap", {}).get("averaged_over")
        if part.segments or is_undirected or is_pooled:
            continue
        for breakdown in breakdowns(part):
            stated = [part.settings.get(key) for key in ("reference_group", "statistic")]
            key = _subject(part, breakdown.among), breakdown.segment, direction(part), stated
            figures = frozenset((g.key, g.size, g.value) for g in breakdown.groups)
            alike.setdefault((repr(key), figures), []).append(breakdown)
    found: list[Finding] = []
    for search in sorted(map(Search, alike.values()), key=lambda s: not s.breakdown.can_pool):
        breakdown, earlier = search.breakdown, len(found)
        for gap in search.gaps():
            finding = _of_gap(gap, breakdown, [places[id(result)] for result in gap.results])
            wider = [] if breakdown.can_pool else _wider(finding, gap, found[:earlier])
            for n in wider:  # medians cannot be pooled, so they bear out what the means show
                found[n] = replace(found[n], places=[*found[n].places, *finding.places])
            if not wider:
                found.append(finding)
    yield from found


def _wider(finding: Finding, gap: Gap, others: Sequence[Finding]) -> list[int]:
    return [
        place
        for place, other in enumerate(others)
        if (other.subject, other.segment) == (finding.subject, finding.segment)
        if gap.group.lies_in(other.subgroup)
    ]


def _of_gap(gap: Gap, breakdown: Breakdown, places: Sequence[Place]) -> Finding:
    people: int | None = round(gap.group.size if breakdown.is_of_amounts else shortfall(gap))
    if breakdown.result.inferred:  # its sizes are effective ones
        people = None
    return Finding(
        places,
        _subject(breakdown.result, breakdown.among),
        breakdown.segment,
        gap.group.labels,
        gap.reference.labels,
        people,
        gap.is_significant,
        shortfall(gap),
        gap,
        breakdown.among,
        is_harm=direction(breakdown.result) is not None,
    )


def _alarms(results: Sequence[Result]) -> Iterator[Finding]:
    for place, result in enumerate(results):
        segments = {part.name: n for n, part in enumerate(result.segments) if part.name != MASKED}
        today = [entry for part in result.segments or [result] for entry in part.subgroups]
        labels = {entry["name"]: entry["labels"] for entry in today}
        among = {entry.get("among") for entry in today}
        for number, alarm in enumerate(_alarms_of(result)):
            people, counts = None, alarm.get("since_then")
            if counts and counts["low"]["size"]:
                gap = abs(counts["high"]["rate"] - counts["low"]["rate"])
                people = round(counts["low"]["size"] * gap)
            subject = _subject(result, next(iter(among)) if len(among) == 1 else None)
            yield Finding(
                [(place, segments.get(alarm["segment"] or ""))],
                subject if alarm["low"] in labels else subject + alarm["low"],
                alarm["labels"],
                labels.get(alarm["low"], {}),
                labels.get(alarm.get("high"), {}),
                people,
                is_significant=True,
                weight=people or 0,
                alarm=number,
                is_harm=direction(result) is not None,
            )


def _of_check(place: Place, part: Result) -> Finding:
    """Return the finding of a failure that no gap between two plain groups accounts for."""
    details = part.details
    is_sure = part.settings.get("confidence") or part.family == "worse_off"
    worse, better = _named_by(part)
    subject = _subject(part, worse.get("among"))
    if not worse.get("labels"):  # nothing else tells it from the findings of other checks
        subject += part.title + str(worse.get("name", ""))
    is_significant = True if is_sure or "coarse_gap" in details else None
    people, is_harm = None, _shows_harm(part)
    if worse.get("size") and better.get("size") and part.family == "rates" and not part.classes:
        # The sides of a coarse gap have their rates under `value`.
        own, other = (side.get("rate", side.get("value")) for side in (worse, better))
        if is_harm and not part.inferred and None not in (own, other):
            people = round(worse["size"] * abs(other - own))
        is_significant = is_significant or _pair_differs(part, worse, better)
    return Finding(
        [place],
        subject,
        part.labels | worse.get("stratum", {}),
        worse.get("labels", {}),
        better.get("labels", {}),
        people,
        is_significant,
        people or 0,
        is_harm=is_harm,
    )


def _shows_harm(part: Result) -> bool:
    """Tell whether a failure means that the subgroup which it names fares worse."""
    details = part.details
    if part.topic in ("presence", "representation"):
        return not details.get("set_by_excess")
    gaps = widest_first(details["adjusted"]) if "adjusted" in details else []
    if gaps and (gaps[0]["unexplained"] is None or gaps[0].get("either_way")):
        return False
    return part.topic != "drift" and direction(part) is not None


def _pair_differs(part: Result, worse: Entry, better: Entry) -> bool | None:
    for breakdown in breakdowns(part):
        if (breakdown.among, breakdown.segment) != (
            worse.get("among"),
            part.labels | worse.get("stratum", {}),
        ):
            continue
        sides = [g for g in breakdown.groups if g.labels in (worse["labels"], better["labels"])]
        if len(sides) == 2:
            return differ(sides[:1], sides[1:], tail_of_pairs(len(breakdown.groups)))[0]
    return None


def _named_by(part: Result) -> tuple[Entry, Entry]:
    """Return the subgroup that sets a check's verdict and the one it is compared with, if any."""
    details = part.details
    if part.masking.get("hides_cause") or part.segments:
        return {}, {}
    if gap := details.get("coarse_gap"):
        low, high = gap.get("low", {}), gap.get("high", {})
        return (high, low) if direction(part) == -1 else (low, high)
    if lost := part.absent or details.get("lost"):
        return lost[0], {}
    if details.get("scan", {}).get("findings"):
        return widest_finding(details["scan"]), {}
    if gaps := "adjusted" in details and widest_first(details["adjusted"]):
        own, other = gaps[0], gaps[0]["reference"]
        return (other, own) if (own["unexplained"] or 0) < 0 else (own, other)
    if part.pair:
        low, high = part.pair
        is_turned = details["worst_pair"].get("outcome") == "unfavorable" or direction(part) == -1
        return (high, low) if is_turned else (low, high)
    shares = sorted(details.get("shares", []), key=lambda share: share["ratio"])
    name = details.get("moved") or details.get("set_by")
    if shares and not name and part.value != MASKED:
        return shares[0], {}
    return next((entry for entry in [*shares, *part.subgroups] if entry["name"] == name), {}), {}


def _with_standing(finding: Finding, results: Sequence[Result], fail_on: str) -> Finding:
    is_waived, stops = [], []
    for place in finding.places:
        check, part = results[place[0]], part_at(results, place)
        is_waived.append(bool(part.waiver or check.waiver))
        fails = not (check.success or (part.success and finding.alarm is None))
        stops.append(fails and check.binds(fail_on) and not is_waived[-1])
    decides = any(results[check].binds(fail_on) for check, _ in finding.places)
    return replace(
        finding, is_waived=all(is_waived), decides_gate=decides, stops_the_gate=any(stops)
    )
