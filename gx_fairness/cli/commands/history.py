"""`history` and `baseline`."""

import json as json_module
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from gx_fairness.cli.audience import is_passed_on
from gx_fairness.cli.commands.check import ConfigArgument, DatasetOption, JsonOption
from gx_fairness.cli.streams import emit, is_stdout
from gx_fairness.cli.terminal import Screen
from gx_fairness.cli.timeline import show_timeline
from gx_fairness.config.datasets import hint_among, load, load_all
from gx_fairness.config.project import Project
from gx_fairness.core.collector import collector_paused
from gx_fairness.core.errors import ConfigError, DataError, listing
from gx_fairness.history import baseline as baselines
from gx_fairness.history.failures import View, in_full
from gx_fairness.history.records.ledger import Ledger, no_records, opened
from gx_fairness.history.records.recent import Recent
from gx_fairness.history.timeline import timelines
from gx_fairness.privacy.mask import DEFAULT_MASK_BELOW, mask
from gx_fairness.results.record import RunRecord
from gx_fairness.storage.atomic import each_place_once
from gx_fairness.storage.locations import is_remote, locate


def warn_of(damaged: list[str]) -> None:
    for message in damaged:
        Screen(stderr=True).say(f"Warning: {message}", "yellow")


def projects_for(config: Path, dataset: str | None) -> list[Project]:
    """That data set's or, as `--name` can record under a name that the config lacks, all."""
    projects = load_all(config, with_suite=False).projects
    chosen = [each for each in projects if each.name == dataset] or projects
    if mistake := next((each.mistake for each in chosen if each.mistake), None):
        raise ConfigError(mistake)
    return chosen


def folders_of(projects: list[Project]) -> list[Path]:
    folders = [each.config.history for each in projects if each.config.history]
    return each_place_once(folders) or [projects[0].history()]


def project_for(config: Path, dataset: str | None) -> tuple[Project, str]:
    """Return the one project that is meant, and the name under which it is recorded."""
    project, *others = projects = projects_for(config, dataset)
    if others and (dataset is None or len(folders_of(projects)) > 1):
        project = load(config, with_suite=False, dataset=dataset)
    return project, dataset or project.name


def history(
    config: Annotated[
        str, typer.Argument(metavar="CONFIG", help="The config file, or a folder of records.")
    ],
    json: JsonOption = None,
    last: Annotated[int, typer.Option(min=1, help="How many runs and events to show.")] = 30,
    dataset: DatasetOption = None,
    segment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Tabulate this segment, as in country=FR.")
    ] = None,
) -> None:
    """Show each measure over time, when it began to fail, and changes of policy."""
    place = locate(config)
    is_folder = is_remote(place) or place.is_dir()
    projects = [] if is_folder else projects_for(place, dataset)
    folders = folders_of(projects) if projects else [place]
    ledgers = list(map(Ledger, folders))
    recent = Recent.of(ledgers, datasets=[dataset] if dataset else None)
    datasets = shown = _timelines(recent, in_full)
    if is_passed_on():  # runs stand side by side in a log, so their figures are rough
        below = max((each.config.mask_below for each in projects), default=DEFAULT_MASK_BELOW)
        shown = _timelines(recent, partial(mask, below=below, values_only=True, is_rough=True))
    warn_of(recent.damaged)
    if not (known := [name for ledger in ledgers for name in ledger.datasets]):
        raise DataError(no_records(folders))
    _require("data set", dataset, known)
    checks = (check for each in shown for check in each["checks"])
    _require("segment", segment, [each["name"] for check in checks for each in check["segments"]])
    for each in [] if is_stdout(json) else shown:
        show_timeline(each, last, segment)
    if json:
        content = {"datasets": datasets, "damaged": recent.damaged}
        emit(json_module.dumps(content) + "\n", json, folders)


def _timelines(recent: Recent, view: View) -> list[dict[str, Any]]:
    events = {id: own for name in recent.datasets for id, own in recent.events(name).items()}
    records = (view(record) for name in recent.datasets for record in recent.last(name))
    with collector_paused():
        return timelines(records, events)


def _require(what: str, name: str | None, known: list[str]) -> None:
    if name is not None and name not in known:
        hint = hint_among(name, list(dict.fromkeys(known)))
        raise DataError(f"No {what} {name!r} is on record.{hint}")


def baseline(
    config: ConfigArgument,
    run: Annotated[str | None, typer.Option(help="The run's id. By default, the latest.")] = None,
    dataset: DatasetOption = None,
) -> None:
    """Accept a recorded run's input as the baseline for drift."""
    project, name = project_for(config, dataset)
    record = _chosen(project.history(), name, run)
    baselines.accept(record, project.history(), name)
    screen = Screen()
    whose = f"data set {record.dataset!r}" if record.dataset != name else None
    facts = ", ".join(map(str, filter(None, [whose, record.data.source, record.period])))
    screen.say(f"The baseline is now the input of run {record.id} ({facts}).")
    if project.config.baseline:
        screen.say("It is not used for drift while the config names a `baseline` file.", "yellow")


def _chosen(folder: Path, dataset: str, run: str | None) -> RunRecord:
    with opened(folder) as ledger:
        warn_of(ledger.damaged)
    if not ledger.datasets:
        raise DataError(no_records([folder]))
    runs = [entry for name in ledger.datasets for entry in ledger.of(name).entries if entry.is_run]
    for entry in runs:
        if entry.id == run:
            return ledger.of(entry.dataset).read(entry)
    if not run and (record := ledger.of(dataset).latest()):
        return record
    wanted = f"with id {run!r}" if run else f"of {dataset!r}"
    latest = listing(sorted((entry.id for entry in runs), reverse=True), 5)
    raise DataError(f"There is no run {wanted}. The latest are: {latest}.")
