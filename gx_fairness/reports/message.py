"""What a message says of a run. The text is masked, and has no exact counts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from gx_fairness.core.errors import escape_controls
from gx_fairness.findings.finding import findings_of, leading
from gx_fairness.history import tags
from gx_fairness.history.failures import Failure, Part, View, failures, no_longer_stopping
from gx_fairness.history.judgement import JUDGED, VERDICTS, was_repaired
from gx_fairness.history.policy import changes_since
from gx_fairness.privacy.mask import DEFAULT_MASK_BELOW, masking
from gx_fairness.privacy.rough import rough
from gx_fairness.results.record import RunRecord
from gx_fairness.views.harms import Teller
from gx_fairness.views.summary import report_findings
from gx_fairness.views.words import show

Occasion = Literal["new_failure", "failure", "recovery", "error", "always"]
DEFAULT_WHEN: tuple[Occasion, ...] = ("new_failure", "recovery", "error")
_MOST_FAILURES = 10
# What chat services would take for a mention or a link.
_MARKUP = re.compile(r"<(?=[!@#]|\w+:)|@(?=everyone|here|channel|all\b)|\](?=\()", re.IGNORECASE)


@dataclass(frozen=True)
class Subject:
    """A run to tell of. `contacts` and `warnings` are lines to add.

    `late` are the earlier periods that it found newly failing, and `is_latest` says that no later
    period is on record.
    """

    record: RunRecord
    previous: RunRecord | None
    verdict: str
    contacts: Sequence[str] = ()
    warnings: Sequence[str] = ()
    mask_below: int = DEFAULT_MASK_BELOW
    late: Sequence[RunRecord] = ()
    is_latest: bool = True

    @cached_property
    def _masked(self) -> View:
        return masking(self.mask_below)

    def _view(self, record: RunRecord) -> RunRecord:
        masked = self._masked(record)
        if self.mask_below <= 1:
            return masked
        return masked.model_copy(update={"results": list(map(rough, masked.results))})

    def _findings(self) -> Iterator[str]:
        """Yield the leading findings that stop the gate and that no check's own sentences give."""
        record = self.record
        found = findings_of(self._masked(record).results, record.fail_on)
        teller = Teller(self._view(record).results, is_rough=self.mask_below > 1)
        stopping = [finding for finding in found if finding.stops_the_gate]
        yield from (teller.tell(finding) for finding in leading(stopping) if finding.gap)

    @cached_property
    def _failing(self) -> list[Failure]:
        is_untold = self.previous and self.previous.is_untold
        return failures(self.record, None if is_untold else self.previous, self._view)

    @cached_property
    def failures(self) -> list[Failure]:
        return [failure for failure in self._failing if failure.part.stops_the_gate]

    @cached_property
    def eased(self) -> list[tuple[Part, Part | None]]:
        """A run that could not judge says nothing of what failed before."""
        is_judged = self.record.status in JUDGED
        return no_longer_stopping(self.record, self.previous, self._view) if is_judged else []

    @cached_property
    def occasions(self) -> set[Occasion]:
        record, previous = self.record, self.previous
        failed = [each for each in self.failures if each.part.result.has_verdict]
        is_error = bool(record.error) or record.status == "error"
        was_error = previous is not None and (previous.status == "error" or previous.error)
        # Neither leaves a failing check of its own, which `eased` would show.
        was_stopped = was_error or (previous is not None and previous.late_failures)
        repaired, worked_before = _repair_worked(record), _repair_worked(previous)
        has_eased = (
            self.eased or (was_stopped and not failed) or (repaired and worked_before is False)
        )
        is_new = any(e.is_new or (worked_before and repaired is False) for e in failed)
        found: dict[Occasion, object] = {
            "always": True,
            "error": is_error or any(late.status == "error" for late in self.late),
            "failure": failed or self.late,
            "new_failure": is_new or self.late,
            "recovery": has_eased and not (is_error or record.skipped),
        }
        return {name for name, holds in found.items() if holds}

    @property
    def title(self) -> str:
        record = self.record
        period = f", {record.period}" if record.period else ""
        verdict = "FAILED, and was repaired" if was_repaired(record.repair) else self.verdict
        return _as_text(f"Fairness gate {verdict}: {record.dataset}{period}")

    @property
    def body(self) -> str:
        return "\n".join(map(_as_text, self._lines()))

    def _lines(self) -> Iterator[str]:
        record, listed = self.record, self.failures[:_MOST_FAILURES]
        if record.error:
            yield f"Error: {record.error}"
        yield from self._findings()
        for late in self.late:
            found = (e.part for e in failures(late, None, self._view) if e.part.stops_the_gate)
            for part in list(found)[:_MOST_FAILURES]:
                yield f"New for {late.period}, which was counted again: {_state(part, None)}"
        for check in {id(each.part.check): each.part.check for each in listed}.values():
            for failure in (each for each in listed if each.part.check is check):
                state = _state(failure.part, failure.before)
                yield f"{'New' if failure.is_new else 'Not new'}: {state}"
            yield from report_findings(check)
        if len(self.failures) > _MOST_FAILURES:
            yield f"And {len(self.failures) - _MOST_FAILURES:,} more, which the record has."
        if (repair := record.repair) and repair["status"] != "not_needed":
            outcome = "The data was repaired." if _repair_worked(record) else "The repair failed."
            yield f"{outcome} Its status is {repair['status'].replace('_', ' ')}."
        yield from (_eased(then, now) for then, now in self.eased[:_MOST_FAILURES])
        for part in [each.part for each in self._failing if each.part.waived][:_MOST_FAILURES]:
            yield f"Waived until {(part.waived or {})['until']}: {part.name}."
        if not (self.failures or record.error or record.skipped):
            yield f"No check stops the gate{' in this period' if self.late else ''}."
        yield from changes_since(self.previous or record, record)[:_MOST_FAILURES]
        yield from self.warnings

    @property
    def closing(self) -> str:
        """Return the last lines, which even a message that is cut short keeps."""
        tagged = [f"Tags: {tags.in_words(self.record.tags)}"] if self.record.tags else []
        return "\n".join(map(_as_text, [*tagged, *self.contacts]))

    @property
    def kind(self) -> str:
        """Return Apprise's type of the message. Only a `success` ends an incident."""
        if self.verdict == VERDICTS["passed"] and self.is_latest:
            return "success"
        return "failure" if self.verdict in (VERDICTS["failed"], VERDICTS["error"]) else "info"


def _repair_worked(record: RunRecord | None) -> bool | None:
    """None if none was tried."""
    if record is None or record.repair is None or record.repair["status"] == "not_needed":
        return None
    return was_repaired(record.repair)


def _eased(then: Part, now: Part | None) -> str:
    """Only a pass under the same settings is a recovery."""
    if now is None:
        return f"No longer judged as before, after it failed: {then.name}."
    is_pass = now.result.verdict == "pass" and now.result.settings == then.result.settings
    if then.has_alarm and now.check.monitor:  # it may have been resolved, which is no recovery
        return f"The alarm has ended: {_state(now, then)}"
    is_recovery = is_pass and not then.has_alarm  # or the monitor was just switched off
    return f"{'Recovered' if is_recovery else 'No longer stops the gate'}: {_state(now, then)}"


def _state(part: Part, before: Part | None) -> str:
    result = part.result
    figures = {
        "value": result.value,
        "limit": result.limit,
        "previous run": before and before.result.value,
    }
    verdict = str(result.verdict)
    if part.has_alarm:
        verdict = "fail, as the monitor's alarm is on"
        figures = {"this run alone": result.value, "limit": result.limit}
    told = (f", {name} {show(v, result.limit)}" for name, v in figures.items() if v is not None)
    return f"{part.name} ({verdict}{''.join(told)})."


def _as_text(line: str) -> str:
    return _MARKUP.sub("\\g<0>\u200b", escape_controls(" ".join(line.splitlines())))


def contact_lines(owner: str | None, runbook: str | None) -> list[str]:
    return [f"{key}: {text}" for key, text in (("Owner", owner), ("Runbook", runbook)) if text]
