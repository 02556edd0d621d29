"""A run as a short comment in Markdown, for a pull request or a job's summary."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gx_fairness.core.errors import escape_controls
from gx_fairness.core.text import clip
from gx_fairness.history import tags
from gx_fairness.history.failures import no_longer_stopping
from gx_fairness.history.judgement import stops_the_gate, with_waiver
from gx_fairness.history.policy import changes_since
from gx_fairness.results.result import Result, titles
from gx_fairness.views import candidate
from gx_fairness.views.notes import sentence
from gx_fairness.views.sentences import findings
from gx_fairness.views.summary import alarms
from gx_fairness.views.words import show, value_of

if TYPE_CHECKING:
    from gx_fairness.runs.result import Run

_MOST_ROWS, _MOST_POINTS, _LONGEST_POINT = 8, 4, 600
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKUP = re.compile(r"[\\`*\[\]|~$&<>]|(?<![^\W_])_|_(?![^\W_])")
# What a forge would make a mention, a reference, an emoji or a link of, even if it is escaped.
_LINKING = re.compile(r"[@#](?=\w)|:(?=//|[\w+-]+:)|\bwww(?=\.)|!(?=\d)", re.IGNORECASE)


class _Check(NamedTuple):
    title: str
    result: Result
    fail_on: str

    @property
    def short_title(self) -> str:
        return clip(self.title, 120)

    @property
    def stops_the_gate(self) -> bool:
        return stops_the_gate(self.result, self.fail_on)


def to_markdown(whole: "Run") -> str:
    """Return the verdict, a table of checks, what changed and the tags. `whole` must be masked."""
    runs = whole._worst_first or [whole]
    checks = [
        _Check(f"{run._title}: {title}" if whole.datasets else title, result, run.fail_on)
        for run in runs
        for title, result in zip(titles(run.results), run.results, strict=True)
    ]
    checks.sort(key=lambda check: (not check.stops_the_gate, check.result.verdict == "pass"))
    failing = [*_of_each(whole, _troubles), *_of_checks(checks, _why_not)]
    warnings = [line for run in [*runs, whole] for line in run.warnings]
    warnings += _of_checks(checks, _caveats)
    blocks = [
        [_heading(whole, runs)],
        _table(checks),
        _points("What does not pass", failing),
        _points("What changed", [*_of_checks(checks, _comparison), *_of_each(whole, _changes)]),
        _points("Warnings", [*dict.fromkeys(warnings)]),
    ]
    if given := {key: value for run in runs for key, value in run.tags.items()}:
        blocks.append([f"Tags: {_text(clip(tags.in_words(given), _LONGEST_POINT))}"])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _heading(whole: "Run", runs: Sequence["Run"]) -> str:
    heading = f"### Fairness gate {whole._verdict}"
    if whole.success and any(run._is_repaired for run in runs):
        heading += " after a repair"
    if whole.name and not whole.datasets:
        heading += f": {_text(clip(whole._title, 100))}"
    return heading


def _of_checks(checks: Sequence[_Check], sentences: Callable[[Result], Iterator[str]]) -> list[str]:
    """Return a line for each check of which there is something to say."""
    said = ((check.short_title, " ".join(sentences(check.result))) for check in checks)
    return [f"{title}: {text}" for title, text in said if text]


def _of_each(whole: "Run", lines: Callable[["Run"], Iterator[str]]) -> list[str]:
    """Return the lines on a run and on each of its data sets, which then begin with its name."""
    parts = (f"{run._title}: {line}" for run in whole._worst_first for line in lines(run))
    return [*lines(whole), *parts]


def _troubles(run: "Run") -> Iterator[str]:
    yield from filter(None, [run.error])
    yield from run._late_lines


def _changes(run: "Run") -> Iterator[str]:
    """Yield what a repair did, and what differs from the previous run."""
    if run.repair and run.repair.status != "not_needed":
        yield f"The table shows the data as it was received. Repair: {run.repair.summary}"
    if not (previous := run._previous):
        return
    for failure in run._failures:
        if failure.is_new and failure.before:
            yield f"New since the previous run: {failure.part.name}."
    if not run.error:
        for then, _ in no_longer_stopping(run._record, previous, run._view):
            yield f"No longer stops the gate: {then.name}."
    yield from changes_since(previous, run._record)


def _why_not(result: Result) -> Iterator[str]:
    if result.success:
        return
    if result.monitor and result.monitor["alarm"]:
        yield from alarms(result)
    if not _is_comparison(result):
        yield findings(result)[0]
    elif result.verdict == "fail":
        yield "Against the current model, the candidate is beyond the limit."
    else:
        yield "These rows cannot tell whether the candidate is within the limit."


def _is_comparison(result: Result) -> bool:
    return result.topic == "release" and result.has_verdict


def _comparison(result: Result) -> Iterator[str]:
    if not _is_comparison(result):
        return
    part = result.deciding or result
    if "models" not in part.details:
        yield "The worst segment is so small that it is masked."
        return
    if result.deciding:
        yield f"In the worst segment, {part.name}:"
    yield from candidate.sentences(part)
    yield from (sentence(note, result.settings) for note in part.notes if note["code"] != "remark")


def _caveats(result: Result) -> Iterator[str]:
    notes = (note for note in result.notes if note["code"] == "some_outcomes")
    return (sentence(note, result.settings) for note in notes)


def _table(checks: Sequence[_Check]) -> list[str]:
    if not checks:
        return []
    lines = ["| Check | Verdict | Value | Limit |", "|---|---|--:|--:|"]
    for check in checks[:_MOST_ROWS]:
        result = check.result
        verdict = with_waiver(result.verdict, result.waiver)
        if check.stops_the_gate:
            verdict = f"**{verdict}**"
        elif not (result.success or result.waiver):
            verdict += f" ({result.severity})"
        limit, value = "", clip(value_of(result), 30)
        if result.limit is not None:
            limit = f"{'≥' if result.measure['higher_is_fairer'] else '≤'} {show(result.limit)}"
        if result.interval and result.has_verdict:
            low, high = (show(float(f"{float(end):.3g}")) for end in result.interval)
            value += f" ({low} to {high})"
        lines.append(f"| {_text(check.short_title)} | {verdict} | {_text(value)} | {limit} |")
    if rest := checks[_MOST_ROWS:]:
        passed = sum(check.result.verdict == "pass" for check in rest)
        lines.append(f"| {len(rest):,} more | {passed:,} pass | | |")
    return lines


def _points(heading: str, lines: Sequence[str]) -> list[str]:
    if not lines:
        return []
    shown = [clip(line, _LONGEST_POINT) for line in lines[:_MOST_POINTS]]
    if more := len(lines[_MOST_POINTS:]):
        shown.append(f"And {more:,} more.")
    # A word joiner keeps a user's first word from starting a heading or a list of its own.
    texts = (text if text[:1].isalpha() else f"\u2060{text}" for text in map(_text, shown))
    return [f"**{heading}**", "", *(f"- {text}" for text in texts)]


def _text(text: str) -> str:
    """Return text on one line, such that nothing in it is markup."""
    line = _LINKING.sub("\\g<0>\u200b", escape_controls(" ".join(text.splitlines())))
    return _MARKUP.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), line)
