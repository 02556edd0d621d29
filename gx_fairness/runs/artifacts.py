"""What a run leaves behind: its record, its reports, and the manifest beside its output."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from gx_fairness.config.datasets import Plan
from gx_fairness.config.inheritance import layers
from gx_fairness.config.model import Config, Report
from gx_fairness.config.salvage import outputs_in, outputs_of
from gx_fairness.core.errors import ConfigError, FairnessError, public_text
from gx_fairness.core.periods import Period
from gx_fairness.repair import manifest
from gx_fairness.reports.output import Approval, Written, write
from gx_fairness.results.record import RunRecord
from gx_fairness.runs.result import Run
from gx_fairness.runs.runner import Runner
from gx_fairness.storage.atomic import refuse_overwriting
from gx_fairness.storage.files import holds_table
from gx_fairness.storage.locations import locate, place_of
from gx_fairness.storage.permissions import made_from


class CollisionError(ConfigError):
    """A file that a run would write is one that it reads, or writes otherwise."""


def refuse_collisions(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    try:
        for output in outputs:
            for source in inputs:
                refuse_overwriting(source, output)
    except ConfigError as error:
        raise CollisionError(str(error)) from error
    places = list(map(place_of, outputs))
    for output, place in zip(outputs, places, strict=True):
        if places.count(place) > 1:
            raise CollisionError(f"Two outputs would go to {output}. Give each a path of its own.")


def refuse_overwriting_data(config: object, data: object, paths: Sequence[Path]) -> None:
    """Before the config is read. It and the data may be given as something else than a file."""
    named = [Path(each) for each in (config, data) if isinstance(each, str | PathLike) and each]
    refuse_collisions(named, paths)
    for path in paths:  # a config with mistakes cannot tell which file is the data
        if holds_table(path) and path.exists():
            raise ConfigError(
                f"{path} looks like data, and would be overwritten. Choose another path."
            )


def refuse_collisions_of(runners: Sequence[Runner], also_written: Sequence[Path]) -> None:
    """Data sets may share a history and a report, and no other output."""
    configs = [each.config for each in runners if each.request.repairs]
    by_report(configs)  # which refuses two templates for one file
    shared = [
        *(each.config.history for each in runners if each.config.history),
        *(path for each in configs if each.report for path in each.report.output),
    ]
    outputs = [*also_written, *(shared if len(runners) == 1 else dict.fromkeys(shared))]
    elsewhere: list[tuple[object, str]] = []
    for runner in runners:
        if remediate := runner.remediate:
            places = filter(None, [remediate.output, remediate.removed_keys])
            for place in places:
                if isinstance(place, str):  # an address of Spark's
                    elsewhere.append((None, place))
                else:
                    outputs.append(place)
            if remediate.output_table and (data := runner.data):
                elsewhere.append(((data.url, data.schema_name), remediate.output_table))
    for (_, name), count in Counter(elsewhere).items():
        if count > 1:
            raise CollisionError(f"Two outputs would go to {name}. Give each a place of its own.")
    refuse_collisions(list({path: 0 for each in runners for path in _paths_read(each)}), outputs)


def _paths_read(runner: Runner) -> list[Path]:
    project, config = runner.project, runner.config
    sections = [each for each in (runner.data, config.data, config.baseline) if each]
    declarations = config.report.declarations if config.report else None
    paths = [config.suite, declarations, *(each.baseline for each in project.entries)]
    paths += [layer.path for layer in project.merged.layers]
    lists = [*(each.path for each in sections), *(j.path for e in sections for j in e.join or ())]
    return [*filter(None, paths), *(path for each in lists for path in each or ()), *runner.inputs]


def write_reports(
    settings: Report,
    folders: Sequence[Path],
    more: Sequence[RunRecord],
    datasets: Sequence[str] | None = None,
    expected: Sequence[str] = (),
    span: Period | None = None,
    approval: Approval | None = None,
) -> Written:
    """On the records in the folders, and on those of runs that keep no history."""
    with made_from(folders):
        return write(
            more,
            settings.output,
            settings.declarations,
            settings.mask_below,
            folders=folders,
            datasets=datasets,
            template=settings.template,
            expected=expected,
            span=span,
            approval=approval,
        )


def by_report(configs: Sequence[Config]) -> list[tuple[Report, list[int]]]:
    """Each report, with the positions of the configs that it covers."""
    groups: dict[Path, tuple[Report, list[int]]] = {}
    for position, config in enumerate(configs):
        for path in config.report.output if config.report else ():
            assert config.report is not None
            settings, members = groups.get(path, (config.report, []))
            if settings.template != config.report.template:
                raise CollisionError(f"Two templates would go to {path}. Give each its own path.")
            # A report shows every data set of its history folder.
            beside = (e.report for e in configs if config.history and e.history == config.history)
            strictest = max(e.mask_below for e in (settings, config.report, *beside) if e)
            own = settings.model_copy(update={"output": [path], "mask_below": strictest})
            groups[path] = own, [*members, position]
    joined: dict[object, tuple[Report, list[int]]] = {}
    for settings, members in groups.values():
        paths = joined.get(tuple(members), (settings, members))[0].output
        output = list(dict.fromkeys([*paths, *settings.output]))
        joined[tuple(members)] = settings.model_copy(update={"output": output}), members
    return list(joined.values())


def write_reports_on(runs: Sequence[Run], whole: Run, plan: Plan | None = None) -> None:
    """Failing to write one is an error of `whole`."""
    for settings, members in by_report([each._config for each in runs]):
        covered = [runs[position] for position in members]
        folders = [run._config.history for run in covered if run._config.history]
        with as_error_of(whole), made_from(path for run in covered for path in run._inputs):
            more = [run._record for run in covered if not run._config.history]
            expected = plan.unchosen_for(settings.output) if plan else []
            written = write_reports(settings, folders, more, expected=expected)
            whole._wrote("report", *written.paths)
            if written.template:
                whole._wrote("declarations", written.template)


@contextmanager
def as_error_of(run: Run) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (text := run._word(error)) not in (run.error or ""):
            run.error = " ".join(filter(None, [run.error, text]))
            run._unwritten.append(text)


def begin(runner: Runner) -> str | None:
    """A run that is killed leaves this manifest. Gives what is wrong if it cannot be written."""
    if runner.project.mistake and runner.request.repairs:
        merged = runner.project.merged
        _end_currency(outputs_in(merged.keys), merged.folders.get("remediate", Path()))
    if output := runner.remediate and runner.remediate.manifested:
        try:
            manifest.begin(output)
        except FairnessError as error:
            return public_text(error)
    return None


@contextmanager
def stale_unless_run(config: Path | Mapping[str, Any], repairs: bool) -> Iterator[None]:
    """If a run cannot even start, its output's manifest must not vouch for an earlier run."""
    try:
        yield
    except Exception:
        if repairs:
            _end_currency(outputs_of(config), config.parent if isinstance(config, Path) else Path())
            with suppress(FairnessError):
                for layer in layers(config):
                    _end_currency(outputs_in(layer.keys), layer.folder)
        raise


def _end_currency(outputs: Iterable[object], folder: Path) -> None:
    """Let the manifests of these outputs say that they are not current."""
    for given in outputs:
        with suppress(FairnessError, TypeError):  # it may be no path at all
            output = locate(given, folder)
            if manifest.exists(output):
                manifest.end(output, None)


def end(run: Run, runner: Runner) -> None:
    """Write the manifest. Failing to do so is an error of the run."""
    remediate = runner.config.remediate
    if not (runner.request.repairs and remediate and (output := remediate.manifested)):
        return
    # Data that may not be repaired can have an output of its own, from before its role.
    is_own = "remediate" in runner.project.merged.layers[-1].keys
    with as_error_of(run):
        if runner.remediate or (is_own and manifest.exists(output)):
            unrepaired = "skipped" if run.skipped or not runner.remediate else "error"
            manifest.end(output, run.repair, unrepaired, run=run._record.id)
