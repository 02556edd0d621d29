"""What page one shows: the leading findings, a picture, what was done and what to decide."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gx_fairness.core.errors import listing
from gx_fairness.core.text import clip
from gx_fairness.findings.finding import Finding, leading, part_at
from gx_fairness.findings.groups import breakdowns
from gx_fairness.history.judgement import stops_the_gate
from gx_fairness.reports.ai_act.grid import grid
from gx_fairness.reports.ai_act.layout import Figure, figure_of
from gx_fairness.reports.ai_act.overview import lead_check
from gx_fairness.reports.ai_act.standing import all_checks, is_let_through, state_of
from gx_fairness.reports.template import Content
from gx_fairness.results.record import RunRecord
from gx_fairness.results.result import titles
from gx_fairness.views import drawing
from gx_fairness.views.harms import quotes_unfavorable
from gx_fairness.views.words import quoted

_MOST_WORDS = 300
# The page's headings, its opening lines and its footnote, without what the user has declared.
_FIXED_WORDS = 85
_STOPPED_AS = {"fail": "fails", "inconclusive": "is inconclusive"}
_MOST_DRAWN, _MOST_DONE = 8, 2
_DECISIONS = {
    "error": "Have the data or the checks put right, and hold the data back until it is judged.",
    "failed": "Decide whether to hold back the data or the system, and who will close the gaps.",
    "waived": "Decide by {until} whether to close the gap or to renew the waiver.",
    "skipped": "Find out why there were no rows.",
    "repaired": "Decide whether the repaired data may be used for training.",
    "passed": "The gate calls for none.",
}


@dataclass(frozen=True)
class FrontPage:
    """`findings` are those that fit, and `outcomes` says what counts as favorable in them.

    `remark` says what else stops the gate, or else that the checks found nothing.
    """

    remark: str
    findings: list[Content]
    outcomes: list[str]
    figure: Figure | None
    done: list[Content]
    decision: str


def front_page(
    content: Content, findings: Sequence[Finding], records: Mapping[str, RunRecord]
) -> FrontPage:
    """`findings` go with those of the content, and `records` are masked."""
    overview, told = content["overview"], dict(zip(findings, content["findings"], strict=True))
    first = leading(findings)
    datasets = {dataset["name"]: dataset for dataset in content["datasets"]}
    name = told[first[0]]["dataset"] if first else next(iter(datasets))
    figure = _grid(records[name], first) or _chart(datasets[name])
    if figure and len(datasets) > 1:
        figure = replace(figure, title=f"{clip(name, 30)}: {figure.title}")
    done, outcomes = merged(list(_done(content)))[:_MOST_DONE], datasets[name]["outcomes"][:2]
    if any(dataset["outcomes"][:2] != outcomes for dataset in datasets.values()):
        outcomes = []  # they would be read as those of every data set
    decision = _decision(content, findings)
    remark = _also_stopping(content, findings, records) or _all_clear(content, findings)

    def words() -> int:
        texts = [overview["verdict"], *overview["caveats"], remark, decision, *outcomes]
        texts += _declared(content)
        texts += [f"{e['dataset']} {e['text']}" for e in [*done, *map(told.__getitem__, first)]]
        return _FIXED_WORDS + len(" ".join(texts).split()) + (_words_in(figure) if figure else 0)

    if words() > _MOST_WORDS:
        outcomes = []
    while words() > _MOST_WORDS and len(first) > 1:
        spare = [finding for finding in first[1:] if not finding.stops_the_gate]
        if not (spare or first[0].stops_the_gate):
            break
        first.remove((spare or first)[-1])
    if words() > _MOST_WORDS:
        figure = None
    return FrontPage(remark, [told[finding] for finding in first], outcomes, figure, done, decision)


def _words_in(figure: Figure) -> int:
    drawn = re.findall(r"<text\b[^>]*>([^<]*)", figure.svg)
    return len(" ".join([figure.title, figure.note, *drawn]).split())


def _declared(content: Content) -> Iterator[str]:
    """Yield the texts that the declarations, a span and an issue add to the page."""
    for place, entry in enumerate(content["declarations"]):
        if entry["text"] and (place < 3 or entry["key"] == "thresholds_chosen_by"):
            yield f"{entry['title'] if place < 3 else ''} · {clip(entry['text'], 60)}"
    if span := content["span"]:
        yield f"for {span['start']} to {span['end']}"
    if issue := content["issue"]:
        yield f"Issue {issue['number']} of {issue['date']}, approved by"
        yield clip(issue["approved_by"], 60)


def _also_stopping(
    content: Content, findings: Sequence[Finding], records: Mapping[str, RunRecord]
) -> str:
    """Return a sentence on the checks that stop the gate, and for which no finding speaks."""
    told = {
        (entry["dataset"], check)
        for finding, entry in zip(findings, content["findings"], strict=True)
        if finding.stops_the_gate
        for check, _ in finding.places
    }
    named = []
    for name in (dataset["name"] for dataset in content["datasets"] if not is_let_through(dataset)):
        record = records[name]
        where = f" in {quoted(name, 30)}" if len(records) > 1 else ""
        for place, title in enumerate(titles(record.results)):
            result = record.results[place]
            is_told = (name, place) in told and result.has_verdict
            if stops_the_gate(result, record.fail_on) and not is_told:
                standing = _STOPPED_AS.get(result.verdict, "has no verdict")
                named.append(f"{quoted(title, 70)}{where}, which {standing}")
    return (
        f"The gate is {'also ' if told else ''}stopped by {listing(named, 2, '; ')}."
        if named
        else ""
    )


def _all_clear(content: Content, findings: Sequence[Finding]) -> str:
    """Return that nobody fares worse, if subgroups were compared and nothing qualifies that."""
    overview = content["overview"]
    checks = [check for dataset in content["datasets"] for check in dataset["checks"]]
    is_unqualified = overview["state"] == "passed" and not (findings or overview["caveats"])
    all_pass = all(check["verdict"] == "pass" for check in checks)
    if is_unqualified and all_pass and any(check["topic"] == "gap" for check in checks):
        return "No check found a subgroup that fares worse than its limit allows."
    return ""


def _done(content: Content) -> Iterator[Content]:
    """Yield each repair's first sentence, and then what was done to the other data sets."""
    repairs = {e["name"]: e["repair"] for e in content["datasets"] if e["repair"]}
    for name, repair in repairs.items():
        yield {"dataset": name, "text": repair["findings"][0]}
    yield from (done for done in content["overview"]["done"] if done["dataset"] not in repairs)


def _decision(content: Content, findings: Sequence[Finding]) -> str:
    overview = content["overview"]
    if overview["state"] == "passed" and overview["caveats"]:
        return "Decide whether the pass is enough, given the reservations above."
    if overview["state"] == "failed" and not any(finding.stops_the_gate for finding in findings):
        return "Decide whether to hold back the data or the system until the gate passes."
    checks = (check for dataset in content["datasets"] for check in all_checks(dataset))
    until = min((check["waived"]["until"] for check in checks if check["waived"]), default="")
    return _DECISIONS[overview["state"]].format(until=until)


def _grid(record: RunRecord, first: Sequence[Finding]) -> Figure | None:
    """Return the grid of the first finding, or else of the first check that has two columns."""
    parts, among, is_turned = record.results, None, False
    if first:
        parts = [part_at(record.results, place) for place in first[0].places]
        among, is_turned = first[0].among, quotes_unfavorable(first[0])
    tables = [
        breakdown
        for part in parts
        if part.is_fairness and part.has_verdict and not part.segments
        for breakdown in breakdowns(part)
        if len(breakdown.columns) == 2 and breakdown.segment == part.labels and breakdown.groups
    ]
    tables.sort(key=lambda breakdown: breakdown.among != among)
    return figure_of(*grid(tables[0], is_turned)) if tables else None


def merged(statements: Sequence[Content]) -> list[Content]:
    """What holds for several data sets is said once."""
    names: dict[str, list[str]] = {}
    for each in statements:
        own = names.setdefault(each["text"], [])
        own += [clip(each["dataset"], 40)] if each["dataset"] else []
    return [{"dataset": ", ".join(own), "text": text} for text, own in names.items()]


def repair_title(dataset: Content) -> str:
    return (
        f"Rate of {dataset['voice'].outcome('favorable', 'outcome')}, before and after the repair"
    )


def _chart(dataset: Content) -> Figure | None:
    """A repair's effect where there was one, as the rates as received are no longer the data's."""
    if state_of(dataset) == "repaired":
        rows = dataset["repair"]["all_subgroups"]
        note = f"These are the {_MOST_DRAWN} that changed most." if len(rows) > _MOST_DRAWN else ""
        return figure_of(drawing.before_and_after(rows, _MOST_DRAWN), note, repair_title(dataset))
    lead = lead_check(dataset)
    parts = (e for own in dataset["laid"] if own.check is lead for e in [own.figure, *own.parts])
    return next((each for each in parts if isinstance(each, Figure)), None)
