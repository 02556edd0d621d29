"""The result of a run."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gx_fairness.config.model import Config
from gx_fairness.core.errors import FairnessError, UnmeasurableError, as_fairness_error
from gx_fairness.core.periods import Period
from gx_fairness.core.secrets import without_passwords
from gx_fairness.history.failures import Failure, View, failures, in_full
from gx_fairness.history.judgement import (
    VERDICTS,
    failing_first,
    stops_the_gate,
    with_waiver,
)
from gx_fairness.repair.result import Repair
from gx_fairness.reports.catalog import DEFAULT_TEMPLATE, template_named
from gx_fairness.reports.message import contact_lines
from gx_fairness.reports.output import check_ending, write
from gx_fairness.results.record import DataFacts, RunRecord, SuiteFacts
from gx_fairness.results.result import Result, gate_status, titles
from gx_fairness.results.titles import plain_keys
from gx_fairness.runs import display
from gx_fairness.runs.markdown import to_markdown
from gx_fairness.runs.passed_on import passed_on
from gx_fairness.runs.profiles import LaterProfile
from gx_fairness.storage.locations import locate
from gx_fairness.storage.permissions import made_from
from gx_fairness.views.summary import summary

PASSED, FAILED, COULD_NOT_JUDGE = 0, 1, 2
_MOST_LATE = 10
_STATUSES = ("error", "failed", "passed", "skipped")


def explain_failure(error: Exception) -> FairnessError:
    """Word any exception. A crash must not look like a failed gate, so it too means exit code 2."""
    if isinstance(error, FairnessError | MemoryError):
        return as_fairness_error(error)
    if os.environ.get("GX_FAIRNESS_DEBUG"):
        raise error
    return FairnessError(as_fairness_error(error), " (GX_FAIRNESS_DEBUG=1 shows where).")


@dataclass(repr=False)
class Run:
    """The result of `check`, `run` or `backfill`. It is true if the gate passed.

    Attributes:
        name: The data set's name.
        results: One for each expectation, on the data as it was received.
        repair: What the repair did, if one was asked for.
        explanation: With `explain` in the config: the scan, the proxies and the explained gap.
        error: What stopped the run, if anything did. It quotes no cell of the data.
        written: The files and tables that were written, by their kind.
        period: The days that were judged, if the config has a `window`.
        skipped: Whether there were no rows, under `on_empty: skip`.
        warnings: What went wrong without changing the verdict, such as a dead endpoint.
        tags: The config's tags, and those given for this run.
        datasets: A run for each data set or, in a backfill, for each period. Then `results`
            has all of theirs, and the exit code is the worst.
    """

    name: str = ""
    fail_on: str = "critical"
    data: DataFacts = field(default_factory=DataFacts)
    suite: SuiteFacts = field(default_factory=SuiteFacts)
    results: list[Result] = field(default_factory=list)
    repair: Repair | None = None
    evaluation: dict[str, Any] | None = None
    error: str | None = None
    written: dict[str, list[str]] = field(default_factory=dict)
    period: Period | None = None
    skipped: bool = False
    warnings: list[str] = field(default_factory=list)
    datasets: list["Run"] = field(default_factory=list)
    explanation: dict[str, Any] | None = None
    tags: dict[str, str] = field(default_factory=dict)
    _config: Config = field(default_factory=lambda: Config(expectations=[]))
    _waivers: list[dict[str, Any]] = field(default_factory=list)
    _previous: RunRecord | None = None
    # Whether the monitor refused the rows, as it has counted some of them.
    _is_refused: bool = False
    _monitor: dict[str, Any] | None = None
    # The records of the earlier periods that this run found newly failing.
    _late: list[RunRecord] = field(default_factory=list)
    _profile: dict[str, Any] | None = None
    _later_profile: LaterProfile = field(default_factory=LaterProfile, compare=False)
    # What its reader may see of a record, which is everything unless the run is `passed_on`.
    _view: View = field(default_factory=lambda: in_full, compare=False)
    # What is written of the run is no more readable than these files.
    _inputs: list[Path] = field(default_factory=list)
    # Why files could not be written. `error` says it too.
    _unwritten: list[str] = field(default_factory=list)
    # The full text of each error by its public text, for the operator's terminal alone.
    _full_texts: dict[str, str] = field(default_factory=dict)

    def _word(self, error: Exception) -> str:
        """Return the public text of an error, and remember its full text."""
        failure = explain_failure(error)
        self._full_texts.setdefault(failure.public, str(failure))
        return failure.public

    def _wrote(self, kind: str, *places: object) -> None:
        self.written.setdefault(kind, []).extend(without_passwords(str(place)) for place in places)

    def _in_full(self, text: str) -> str:
        """Return the text with each of this run's errors in full, so that it may quote cells."""
        runs = [*self.datasets, self]
        texts = {public: full for run in runs for public, full in run._full_texts.items()}
        for public, full in texts.items():
            text = text.replace(public, full)
        return text

    @property
    def input_status(self) -> str:
        if self.datasets:
            return min((each.input_status for each in self.datasets), key=_STATUSES.index)
        if self.skipped:
            return "skipped"
        return gate_status(self.results, self.fail_on) if self.results else "error"

    @property
    def exit_code(self) -> int:
        """0 if the data or its repair passed, 1 if it failed, 2 if it could not be judged."""
        if self.error or self.input_status == "error":
            return COULD_NOT_JUDGE
        if self.datasets:
            return max(each.exit_code for each in self.datasets)
        if self._late:
            is_failure = self._stopping or any(late.status != "error" for late in self._late)
            return FAILED if is_failure else COULD_NOT_JUDGE
        passes = not self._stopping
        if self.repair:  # where every failure is waived, the data is written though a repair fails
            passes = self.repair.success or (passes and self.repair.output is not None)
        return PASSED if passes else FAILED

    @property
    def _stopping(self) -> list[Result]:
        return [each for each in self.results if stops_the_gate(each, self.fail_on)]

    @property
    def _is_repaired(self) -> bool:
        return self.repair is not None and self.repair.status == "repaired"

    @property
    def _final_results(self) -> list[Result]:
        """On the data that a repair delivered, if one did."""
        return self.repair.results if self.repair and self._is_repaired else self.results

    @property
    def _worst_first(self) -> list["Run"]:
        return sorted(self.datasets, key=lambda each: -each.exit_code)

    @property
    def _failures(self) -> list[Failure]:
        return failures(self._record, self._previous, self._view)

    @property
    def _late_failures(self) -> list[tuple[Period | None, Failure]]:
        found = ((late.period, e) for late in self._late for e in failures(late, None, self._view))
        return [(period, failure) for period, failure in found if failure.part.stops_the_gate]

    @property
    def _late_lines(self) -> list[str]:
        return [
            f"{period} was counted again, and no longer passes: {failure.part.name}. "
            + summary(failure.part.result)
            for period, failure in self._late_failures[:_MOST_LATE]
        ]

    @property
    def _title(self) -> str:
        return f"{self.name}, {self.period}" if self.period else self.name

    @property
    def _verdict(self) -> str:
        if self.success and self.input_status == "skipped":
            return VERDICTS["skipped"]
        return VERDICTS[("passed", "failed", "error")[self.exit_code]]

    @property
    def success(self) -> bool:
        """Whether the data, or its repair, passed the gate."""
        return self.exit_code == PASSED

    @property
    def summary(self) -> str:
        """The verdict, and a line for each thing that a person should know of it."""
        lines = [self._verdict, *filter(None, [self.error])]
        for run in self._worst_first:
            lines.append(f"{run._title}: {run.summary}")
        for title, result in failing_first([] if self.datasets else self.results):
            if result.is_fairness or not result.success:
                verdict = with_waiver(result.verdict, result.waiver)
                lines.append(f"{title} [{verdict}]. {result.summary}")
        lines += self._late_lines
        if self.repair:
            lines.append(f"Repair [{self.repair.status}]. {self.repair.summary}")
        return "\n".join([*lines, *self.warnings, *([] if self.success else self._contacts)])

    @property
    def _contacts(self) -> list[str]:
        return contact_lines(self._config.owner, self._config.runbook)

    def raise_for_status(self) -> None:
        """Raise unless the gate passed.

        The message is the summary. Where an error can quote the data, the exception's cause does.

        Raises:
            UnmeasurableError: If the data could not be judged.
            FairnessError: If it failed.
        """
        if not self.success:
            kind = FairnessError if self.exit_code == FAILED else UnmeasurableError
            full = self._in_full(self.summary)
            raise kind(self.summary) from (None if full == self.summary else kind(full))

    def report(self, path: str | os.PathLike[str], template: str | None = None) -> None:
        """Write the report on this run, as `.html`, `.pdf` or `.json`.

        The declarations, the masking and, unless one is given, the template (`ai_act` or `ll144`)
        are those of the config's `report`, if it has one. A run that has not profiled its columns
        reads the data again to do so.
        """
        runs = self.datasets or [self]
        settings = [each._config.report for each in runs]
        mask_below = max((each._config.report or each._config).mask_below for each in runs)
        declarations = next((each.declarations for each in settings if each), None)
        configured = next((each.template for each in settings if each), DEFAULT_TEMPLATE)
        kind, target = template_named(template or configured), check_ending(locate(path))
        records = [
            each._later_profile.added_to(each._record) if kind.shows_profile else each._record
            for each in runs
        ]
        with made_from(self._inputs):
            write(records, [target], declarations, mask_below, template=kind.name)

    def __bool__(self) -> bool:
        """So that `assert check(...)` does not pass whatever the verdict."""
        return self.success

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def plot(self, check: str | None = None, ax: Any = None) -> Any:
        """Draw the check with this title, or else the first that fails, and return the axes."""
        return display.plot(self, check, ax)

    @cached_property
    def _record(self) -> RunRecord:
        return RunRecord.new(
            dataset=self.name,
            status=self.input_status,
            fail_on=self.fail_on,
            error=self.error,
            data=self.data,
            suite=self.suite,
            results=self.results,
            repair=self.repair and self.repair.to_dict(),
            evaluation=self.evaluation,
            explanation=self.explanation,
            profile=self._profile,
            period=self.period,
            role=self._config.role,
            waivers=self._waivers,
            skipped=self.skipped,
            tags=self.tags,
            monitor=self._monitor,
            late_failures=[late.period for late in self._late],
        )

    def to_markdown(self) -> str:
        """Return a short, masked comment for a pull request or a job's summary."""
        return to_markdown(passed_on(self))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        outcome = {"success": self.success, "input_status": self.input_status, "error": self.error}
        notes = {"written": self.written, "warnings": self.warnings}
        if self.datasets:
            return outcome | {"datasets": [each.to_dict() for each in self.datasets]} | notes
        shown = titles(self.results)
        return {
            "name": self.name,
            **outcome,
            "period": self.period and self.period.to_dict(),
            "role": self._config.role,
            "owner": self._config.owner,
            "runbook": self._config.runbook,
            "failures": [each.to_dict() for each in self._failures],
            "late_failures": [
                {"period": period and period.to_dict(), **failure.to_dict()}
                for period, failure in self._late_failures
            ],
            "tags": self.tags,
            "results": [
                result.model_dump() | {"title": title, "key": key}
                for result, title, key in zip(self.results, shown, plain_keys(shown), strict=True)
            ],
            "repair": self.repair and self.repair.to_dict(),
            "evaluation": self.evaluation,
            "explanation": self.explanation,
            **notes,
        }


def together(runs: list[Run], name: str = "") -> Run:
    results = [result for run in runs for result in run.results]
    inputs = list(dict.fromkeys(path for run in runs for path in run._inputs))
    return Run(name, results=results, datasets=runs, _inputs=inputs)
