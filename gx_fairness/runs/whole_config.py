"""A whole config: each data set is run, recorded and told of, whatever became of the others."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from gx_fairness.config.datasets import Plan, essentials, load_all
from gx_fairness.config.inheritance import merge
from gx_fairness.config.project import name_by_default
from gx_fairness.core.errors import ConfigError, FairnessError
from gx_fairness.reports.message import Subject
from gx_fairness.reports.outbox import Outbox
from gx_fairness.reports.recording import Recording
from gx_fairness.runs import artifacts
from gx_fairness.runs.result import Run, together
from gx_fairness.runs.runner import Request, Runner
from gx_fairness.storage.permissions import made_from

Given = Path | Mapping[str, Any]
_UNFINISHED = "The run has begun, and has not finished."


def plan_of(given: Given, request: Request, dataset: str | None, name: str | None) -> Plan:
    """A config that cannot be read still ends its outputs' currency, and still tells someone."""
    with artifacts.stale_unless_run(given, request.repairs), _telling_of_mistakes(given):
        plan = _chosen(load_all(given, dataset=dataset), request, name)
        for project in plan.projects:
            request.data_of(project)  # which refuses data that cannot take the config's place
        return plan


def _chosen(plan: Plan, request: Request, name: str | None) -> Plan:
    names = [each.name for each in plan.projects]
    if name in names:
        return replace(plan, projects=[plan.projects[names.index(name)]])
    if name is None:
        return plan.fit_for(request.data)
    project = plan.only()
    if not name.strip():
        raise ConfigError("The name must not be empty.")
    renamed = replace(project, config=project.config.model_copy(update={"name": name}))
    return replace(plan, projects=[renamed])


def execute(
    plan: Plan,
    request: Request,
    also_written: Sequence[Path] = (),
    placeholder: Callable[[Run], None] = lambda run: None,
) -> Run:
    """Raises only where files would collide.

    `placeholder` writes `also_written` for a run that has not finished, in case it is killed. What
    it cannot write, it adds to that run's error, and that costs neither a record nor a message.
    """
    runners = [Runner(each, request) for each in plan.projects]
    artifacts.refuse_collisions_of(runners, also_written)
    unfinished = [Run(each.name, error=_UNFINISHED) for each in plan.projects]
    placeholder(stand_in := together(unfinished) if plan.is_list else unfinished[0])
    unwritten = " ".join(stand_in._unwritten) or None
    obstacles = list(map(artifacts.begin, runners))
    if not plan.is_list:
        run = _run(runners[0], obstacles[0], request.repairs, unwritten)
        _remember(request, [run])
        return run
    runs = [_run(runner, obstacle) for runner, obstacle in zip(runners, obstacles, strict=True)]
    _remember(request, runs)
    whole = together(runs)
    whole.error = unwritten
    if request.repairs:
        artifacts.write_reports_on([each for each in runs if not each._is_refused], whole, plan)
    if whole.error and (config := next((e._config for e in runs if e._config.notify), None)):
        whole.warnings += _tell(Run(plan.projects[0].title, error=whole.error, _config=config))
    return whole


def _remember(request: Request, runs: Sequence[Run]) -> None:
    with made_from(path for run in runs for path in run._inputs):
        request.ledgers.remember()


def _run(
    runner: Runner, obstacle: str | None, with_report: bool = False, error: str | None = None
) -> Run:
    """Run a data set, record it and tell of it. `error` has not kept it from running."""
    run = runner.run(obstacle)
    outboxes, own_error = _outboxes(run), run.error
    with made_from(run._inputs):
        # A record of refused rows would take the place of their period's verdict.
        if not (runner.config.history and not run._is_refused and _record(run, runner, outboxes)):
            for outbox in outboxes:
                outbox.owe(_subject(run))
            own_error = run.error
        if with_report and not run._is_refused:
            artifacts.write_reports_on([run], run)
        artifacts.end(run, runner)
        run.error = " ".join(filter(None, [run.error, error])) or None
        for outbox in outboxes:
            if run.error != own_error:
                outbox.owe(replace(_subject(run), previous=run._record, late=()))
            run.warnings += outbox.deliver()
    return run


def _record(run: Run, runner: Runner, outboxes: Sequence[Outbox]) -> bool:
    """Return whether the history could be read, and so the run's message has been put down."""
    is_owed = False
    with artifacts.as_error_of(run):
        recording = Recording.of(runner.series, run._record, is_told=bool(outboxes))
        run._record, run._previous = recording.record, recording.previous
        recording.owe(outboxes, _subject(run))
        is_owed = True
        run._wrote("record", *dict.fromkeys([recording.path, *runner.series.flush()]))
        run.warnings += recording.remarks
    return is_owed


def _outboxes(run: Run) -> list[Outbox]:
    notify, history = run._config.notify, run._config.history
    return [Outbox(run.name, history, notify.urls, notify.when, notify.timeout)] if notify else []


def _subject(run: Run) -> Subject:
    return Subject(
        run._record.model_copy(update={"error": run.error}),
        run._previous,
        run._verdict,
        run._contacts,
        run.warnings,
        run._config.mask_below,
        run._late,
    )


def _tell(run: Run) -> list[str]:
    """Tell of an error that no record holds."""
    warnings = []
    for outbox in _outboxes(run):
        outbox.owe(_subject(run))
        warnings += outbox.deliver()
    return warnings


def failed_to_start(given: Given, error: Exception) -> Run:
    """The run of a config with mistakes, under its name as far as that can be read."""
    run = Run(name_by_default(given if isinstance(given, Path) else None))
    run.error = run._word(error)
    for inherits in True, False:
        with suppress(FairnessError):
            project = essentials(merge(given, inherits))
            return replace(run, name=project.name, _config=project.config)
    return run


@contextmanager
def _telling_of_mistakes(given: Given) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _tell(failed_to_start(given, error))
        raise
