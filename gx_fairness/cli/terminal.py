"""What the commands show people."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gx_fairness.cli.audience import for_reader, with_cells
from gx_fairness.core.errors import escape_controls, listing
from gx_fairness.core.text import clip
from gx_fairness.findings.finding import findings_of, leading
from gx_fairness.history import tags
from gx_fairness.history.failures import Failure
from gx_fairness.history.judgement import failing_first, with_waiver
from gx_fairness.repair.result import Repair
from gx_fairness.results.result import Result, titles
from gx_fairness.runs.result import COULD_NOT_JUDGE, PASSED, Run
from gx_fairness.views.exhibits import bars_of
from gx_fairness.views.explanation import sections
from gx_fairness.views.harms import Teller
from gx_fairness.views.sentences import worst_off
from gx_fairness.views.summary import readings, remarks
from gx_fairness.views.words import plural, show, value_of

_LOG_WIDTH = 140
_MOST_REMOVALS = _MOST_NOTES = 8
_MOST_FAILURES = 20
_BAR_WIDTH = 30
_LINE_BREAK = re.compile("[\n\u2028\u2029]")
STYLES = {
    "pass": "green",
    "passed": "green",
    "fail": "bold red",
    "failed": "bold red",
    "inconclusive": "yellow",
    "skipped": "dim",
    "unmeasurable": "bold magenta",
    "error": "bold magenta",
}


def literal(text: object, style: str = "") -> Text:
    """Users' text, as neither markup nor terminal commands."""
    # A line break in a label could start a line of its own, such as PASSED.
    return Text(_LINE_BREAK.sub(r"\\n", escape_controls(str(text))), style=style)


class Screen:
    def __init__(self, stderr: bool = False, is_verbose: bool = False) -> None:
        self.is_verbose = is_verbose
        is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
        self.console = Console(stderr=stderr, width=None if is_terminal else _LOG_WIDTH)

    def say(self, text: object = "", style: str = "") -> None:
        """Logs get whole lines, so that they can be searched."""
        self.console.print(literal(text, style), soft_wrap=not self.console.is_terminal)

    def paragraph(self, text: object, style: str = "") -> None:
        self.say(text, style)
        self.say()

    def table(
        self, headers: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[int] = ()
    ) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for index, header in enumerate(headers):
            table.add_column(
                literal(header), justify="right" if index in right else "left", overflow="fold"
            )
        for row in rows:
            table.add_row(*(cell if isinstance(cell, Text) else literal(cell) for cell in row))
        self.console.print(table)

    def explanation(self, found: dict[str, Any], with_tables: bool = False) -> None:
        for section in sections(found):
            self.say(section.title, "bold")
            for sentence in section.sentences:
                self.say(sentence)
            if with_tables and (shown := section.exhibit):
                cells = shown.columns.values()
                rows = (
                    [e["name"], *(cell(e) for cell in cells)]
                    for e in shown.entries[:_MOST_FAILURES]
                )
                self.say()
                self.say(f"{shown.subject}, {shown.order}:")
                self.table([shown.heading, *shown.columns], rows, range(1, len(cells) + 1))
            else:
                self.say()

    def run(self, run: Run, next_step: str | None = None) -> None:
        if run.datasets:
            return self._datasets(run, next_step)
        run = for_reader(run)
        told: set[int] = set()
        if run.results:
            period = f", {run.period}" if run.period else ""
            tagged = f" ({tags.in_words(run.tags)})" if run.tags else ""
            self.say(f"Checked {run.data.source}{period}{tagged}", "bold")
            told = self._findings(run)
            self._failures(run)
            self._results(run.results)
        for line in run._late_lines:
            self.paragraph(line, "red")
        self._checks(run, told)
        if run.explanation:
            self.explanation(run.explanation)
        notes = dict.fromkeys(note for each in run.results for note in readings(each))
        for note in list(notes)[:_MOST_NOTES]:
            self.say(note, "dim")
        if run.repair:
            self._repair(run.repair)
        if run.evaluation:
            self._evaluation(run.evaluation)
        self.ending(run)
        if next_step:
            self.say(next_step)
        self._verdict(run)

    def _findings(self, run: Run) -> set[int]:
        """Say who is harmed, and return the ids of the results that need no paragraph for it."""
        found = findings_of(run.results, run.fail_on)
        # The other kinds say it in their own paragraphs.
        gaps = [finding for finding in found if finding.gap or finding.alarm is not None]
        first, teller = leading(gaps), Teller(run.results)
        for finding in first:
            self.say(teller.tell(finding), "red" if finding.stops_the_gate else "yellow")
        if len(gaps) > len(first):
            self.say(f"A report lists {plural(len(gaps) - len(first), 'more finding')}.")
        told = {place for finding in gaps for place in finding.places}
        untold = {check for finding in set(found) - set(gaps) for check, _ in finding.places}
        for check, result in enumerate(run.results):
            stopping = {(check, n) for n, part in enumerate(result.segments) if part.is_stopping}
            if stopping - told:
                untold.add(check)
        return {id(run.results[check]) for check, _ in told if check not in untold}

    def _checks(self, run: Run, told: set[int]) -> None:
        """Say what neither the findings nor the table do. A verbose screen says it all."""
        brief = [result for result in run.results if result.verdict == "pass"]
        for title, result in failing_first(run.results):
            if result.verdict == "pass" or (not result.has_verdict and result.binds(run.fail_on)):
                continue
            if id(result) in told and result.verdict == "fail" and not self.is_verbose:
                brief.append(result)
                continue
            is_alone = result.is_fairness and len(run.results) == 1
            self.paragraph(result.summary if is_alone else f"{title}. {result.summary}")
            self._bars(result)
        for remark in dict.fromkeys(remark for result in brief for remark in remarks(result)):
            self.say(remark, "yellow")

    def _bars(self, result: Result) -> None:
        """Bars that begin at 0, so that a small gap looks small."""
        if not (result.has_verdict and (bars := bars_of(result))):
            return
        values = [0, *(value for _, value in bars.rows)]
        low, span = min(values), max(values) - min(values) or 1
        rows = []
        for name, value in bars.rows:
            start, end = sorted(round(_BAR_WIDTH * (each - low) / span) for each in (0, value))
            rows.append([clip(name, 60), show(value), "·" * start + "█" * (end - start)])
        if bars.left_off:
            rows.append([f"{bars.left_off:,} more", "", ""])
        self.table([bars.heading, clip(bars.figure, 60), ""], rows, right=(1,))

    def ending(self, run: Run) -> None:
        for kind, paths in run.written.items():
            for path in paths:
                self.say(f"{kind.capitalize()}: {path}")
        for warning in run.warnings:
            self.say(warning, "yellow")

    def _datasets(self, whole: Run, next_step: str | None) -> None:
        for run in whole._worst_first:
            self.say(f"== {run.name} ==", "bold")
            self.run(run)
            self.say()
        self.ending(whole)
        if next_step:
            self.say(next_step)
        self.overall(whole, "data set(s)")

    def overall(self, whole: Run, noun: str) -> None:
        """The last line of several runs."""
        if whole.error:
            complain(with_cells(whole.error, whole))
        names: dict[str, list[str]] = {}
        for run in whole._worst_first:
            names.setdefault(run._verdict.lower(), []).append(run._title)
        parts = (
            f"{len(own):,} {verdict}"
            + ("" if verdict == "passed" else f" ({listing(own, 5, '; ')})")
            for verdict, own in names.items()
        )
        line = f"{whole._verdict}. Of {len(whole.datasets):,} {noun}: {', '.join(parts)}."
        self.say(line, "bold green" if whole.success else STYLES["fail"])

    def _failures(self, run: Run) -> None:
        """Say what is new or waived, where a run is scheduled or is someone's to answer for."""
        failures, config = run._failures, run._config
        is_watched = run.period or config.waivers or run._contacts
        if not (is_watched or (config.history and self.is_verbose)):
            return
        for each in failures[:_MOST_FAILURES]:
            is_known = run._previous is not None
            self.say(_failure_line(each, is_known), "red" if each.part.stops_the_gate else "yellow")
        if len(failures) > _MOST_FAILURES:
            self.say(f"And {len(failures) - _MOST_FAILURES:,} more, which --json lists.")
        for line in run._contacts if failures else ():
            self.say(line)

    def _results(self, results: Sequence[Result]) -> None:
        headers = ["Check", "Verdict", "Value", "Limit", "Worst off"]
        titled = failing_first(results)
        if len(results) == 1:  # it has no neighbours, and "Worst off" names its columns
            titled = [(_title_alone(results[0]), results[0])]
        self.table(headers, (_result_row(*each) for each in titled), right=(2, 3))

    def _repair(self, repair: Repair) -> None:
        self.say(f"Repair: {repair.status.replace('_', ' ')}", "bold")
        self.say(repair.summary)
        removed = repair.details.get("removed") if repair.success else None
        if not removed:
            self.say()
            return
        rows = [
            [
                each["name"],
                f"{each['size']:,}",
                f"{each['removed']:,}",
                f"{each['removed'] / each['size']:.1%}",
                ", ".join(name for name, count in each.get("by_outcome", {}).items() if count),
            ]
            for each in removed[:_MOST_REMOVALS]
        ]
        if len(removed) > _MOST_REMOVALS:
            rest = removed[_MOST_REMOVALS:]
            totals = (f"{sum(each[key] for each in rest):,}" for key in ("size", "removed"))
            rows.append([f"{len(rest):,} more", *totals, "", ""])
        what = "People" if repair.details.get("count_column") else "Rows"
        self.table(["Subgroup", what, "Removed", "Share", "Outcome"], rows, right=(1, 2, 3))

    def _evaluation(self, evaluation: dict[str, Any]) -> None:
        self.say(f"Models on untouched test rows, mean of {evaluation['trials']} splits", "bold")
        metrics = {"auroc": "AUROC", "accuracy": "Accuracy", "intersectional_disparity": "ψ"}
        if any("methods" in each for each in evaluation["models"]):
            metrics |= {
                "recall": "Recall",
                "selection_rate": "Selected",
                "meets_threshold": "Passes",
            }
        rows = [
            [each["model"], data, *(show(scores[name]["mean"]) for name in metrics)]
            for each in evaluation["models"]
            for data, scores in (
                {"original": each["original"]} | each.get("methods", {"repaired": each["repaired"]})
            ).items()
        ]
        if rows:
            right = tuple(range(2, 2 + len(metrics)))
            self.table(["Model", "Trained on", *metrics.values()], rows, right=right)
        for note in evaluation["notes"]:
            self.say(note, "dim")

    def _verdict(self, run: Run) -> None:
        if run.exit_code == COULD_NOT_JUDGE:
            unjudged: dict[str, list[str]] = {run.error: []} if run.error else {}
            for result, title in zip(run.results, titles(run.results), strict=True):
                if not result.has_verdict and result.binds(run.fail_on):
                    unjudged.setdefault(result.summary, []).append(title)
            for message, checks in unjudged.items():
                some = 0 < len(checks) < len(run.results)
                message = with_cells(message, run)
                complain(f"{message} (In: {'; '.join(checks)}.)" if some else message)
            if run._late and not unjudged:
                complain("An earlier period was counted again, and could not be judged.")
            for line in [] if run._failures else run._contacts:
                self.say(line)
            return
        if run._late and not run._stopping:
            periods = listing(late.period for late in run._late)
            self.say(f"{run._verdict} (for {periods}, which was counted again)", STYLES["fail"])
            return
        if run.skipped:
            self.say(run._verdict, "yellow")
            return
        if run.exit_code != PASSED:
            self.say(run._verdict, STYLES["fail"])
            return
        results = run._final_results
        doubts = sum(result.verdict == "inconclusive" for result in results)
        waived = sum(bool(result.waiver) for result in results)
        minor = sum(not result.success for result in results) - waived
        what_passed = "the input failed; the repaired output passes"
        if run.repair and run.repair.method == "reweigh_for_model":
            what_passed = "a model trained with the new weights passes; the output itself may not"
        caveats = {
            what_passed: run._is_repaired,
            f"{doubts} inconclusive": doubts,
            f"{waived} failed and waived": waived,
            f"{minor} failed below severity {run.fail_on}": minor,
        }
        caveat = "; ".join(text for text, applies in caveats.items() if applies)
        self.say(f"{run._verdict} ({caveat})" if caveat else run._verdict, "bold green")


def complain(message: str) -> None:
    """Only a list of mistakes begins new lines, so that no label can print a line of its own."""
    for line in re.split(r"\n(?=- )", f"Error: {message}"):
        Screen(stderr=True).say(line, "red")


def _failure_line(failure: Failure, has_previous_run: bool) -> str:
    part, before = failure.part, failure.before
    result, threshold = part.result, part.result.measure.get("threshold")
    value = "" if result.observed_value is None else f" at {show(result.observed_value, threshold)}"
    limit = "" if threshold is None else f" (limit {show(threshold)})"
    history = "not in the previous run" if has_previous_run else "no previous run"
    if before:
        was = before.result
        shown = was.verdict if was.observed_value is None else show(was.observed_value, threshold)
        history = f"previous run: {shown}"
    if part.has_alarm:
        value = ", as the monitor's alarm is on" + (f"; this run alone is{value}" if value else "")
    line = f"{part.name}: {_with_severity(result)}{value}{limit}; {history}."
    if waiver := part.waived:
        return (
            f"WAIVED {line} Until {waiver['until']}, by {waiver['approved_by']}: {waiver['reason']}"
        )
    return f"{'NEW' if failure.is_new else 'STILL'} {line}"


def _title_alone(result: Result) -> str:
    columns = " × ".join(result.settings.get("protected_columns", []))
    is_plain = result.title == f"{result.measure.get('title')}: {columns}"
    return str(result.measure["title"]) if is_plain else result.title


def _with_severity(result: Result) -> str:
    is_minor = result.severity != "critical" and result.verdict != "pass"
    return f"{result.verdict} ({result.severity})" if is_minor else result.verdict


def _result_row(title: str, result: Result) -> list[object]:
    measure, threshold = result.measure, result.measure.get("threshold")
    limit = f"{'≥' if measure['higher_is_fairer'] else '≤'} {show(threshold)}" if measure else ""
    has_alarm = result.monitor and result.monitor["alarm"]
    word = _with_severity(result) + (", alarm on" if has_alarm else "")
    verdict = literal(with_waiver(word, result.waiver), STYLES[result.verdict])
    return [title, verdict, value_of(result), limit, worst_off(result)]
