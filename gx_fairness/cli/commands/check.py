"""`check` and `run`."""

from collections.abc import Callable
from enum import Enum
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from gx_fairness.cli.junit import to_junit
from gx_fairness.cli.next_step import next_step
from gx_fairness.cli.reading import ColumnsOption, FormatOption, reading_options
from gx_fairness.cli.streams import as_json, emit, is_stdout, stdout_reserved
from gx_fairness.cli.terminal import Screen
from gx_fairness.config.windows import as_day
from gx_fairness.history.tags import checked_tags, pairs_in
from gx_fairness.results.result import SEVERITIES
from gx_fairness.runs.artifacts import (
    CollisionError,
    as_error_of,
    refuse_overwriting_data,
    stale_unless_run,
)
from gx_fairness.runs.metrics import to_prometheus
from gx_fairness.runs.result import Run
from gx_fairness.runs.runner import Request
from gx_fairness.runs.whole_config import execute, failed_to_start, plan_of
from gx_fairness.storage.locations import locate

Severity = Enum("Severity", {name: name for name in SEVERITIES}, type=str)  # type: ignore[misc]
ConfigArgument = Annotated[Path, typer.Argument(metavar="CONFIG", help="The config file.")]


def to_json(run: Run) -> str:
    return as_json(run.to_dict())


FORMATS = {
    "--json": to_json,
    "--junit": to_junit,
    "--metrics": to_prometheus,
    "--markdown": Run.to_markdown,
}


def path_option(*names: str, help: str) -> Any:
    """As text, since a `Path` would drop a slash from `s3://`."""
    return typer.Option(*names, metavar="PATH", help=help)


DataOption = Annotated[str | None, path_option(help="Files to use in place of the config's data.")]
JsonOption = Annotated[
    str | None, path_option("--json", help="Write the results as JSON; - is standard output.")
]
JunitOption = Annotated[str | None, path_option(help="Write the results as JUnit XML.")]
FailOnOption = Annotated[
    Severity | None, typer.Option(help="The lowest severity that fails the gate.")
]
AsOfOption = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="The window ends just before this day. By default, today."),
]
DatasetOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of the config's data sets, only this one.")
]
NameOption = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="Record the run under this name.")
]
TagOption = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Keep this in the record. Repeatable.")
]
MetricsOption = Annotated[str | None, path_option(help="Write the results for Prometheus.")]
MarkdownOption = Annotated[str | None, path_option(help="Write a comment for a pull request.")]
VerboseOption = Annotated[bool, typer.Option("--verbose", help="Show each check's own figures.")]


def gate(
    config: ConfigArgument,
    data: DataOption = None,
    json: JsonOption = None,
    junit: JunitOption = None,
    fail_on: FailOnOption = None,
    as_of: AsOfOption = None,
    dataset: DatasetOption = None,
    name: NameOption = None,
    metrics: MetricsOption = None,
    tag: TagOption = None,
    format: FormatOption = None,
    columns: ColumnsOption = None,
    markdown: MarkdownOption = None,
    verbose: VerboseOption = False,
    repairs: bool = False,
) -> Run:
    """Run a config, show the outcome and write it where the flags say."""
    formats = zip((json, junit, metrics, markdown), FORMATS.values(), strict=True)
    targets = [(path if is_stdout(path) else locate(path), form) for path, form in formats if path]
    files = {path: form for path, form in targets if not isinstance(path, str)}
    paths = [path for path, _ in targets if not isinstance(path, str)]
    refuse_overwriting_data(config, data, paths)

    def write_files(outcome: Run) -> None:
        for path, form in files.items():
            with as_error_of(outcome):
                emit(form(outcome), path, outcome._inputs)

    with stdout_reserved(len(paths) < len(targets)):
        try:
            with stale_unless_run(config, repairs):
                day = None if as_of is None else as_day(as_of, "--as-of")
                reading = reading_options(format=format, columns=columns)
                tags = checked_tags(pairs_in(tag or [], "--tag"))
            request = Request(data, fail_on and fail_on.value, repairs, day, reading, tags)
            outcome = execute(plan_of(config, request, dataset, name), request, paths, write_files)
        except CollisionError:
            raise
        except Exception as error:  # the files are still written, so that stale ones do not stay
            outcome = failed_to_start(config, error)
        write_files(outcome)
        flags = {"--data": data, "--dataset": dataset, "--as-of": as_of}
        hint = None if verbose else next_step(outcome, config, flags)
        Screen(is_verbose=verbose).run(outcome, hint)
    for target, form in targets:
        if isinstance(target, str):
            emit(form(outcome), target, outcome._inputs)
    return outcome


def _command(repairs: bool) -> Callable[..., None]:
    """Make a command whose flags are the arguments of `gate`, but for `repairs`."""

    def command(**flags: Any) -> None:
        raise typer.Exit(gate(**flags, repairs=repairs).exit_code)

    flags = [flag for flag in signature(gate).parameters.values() if flag.name != "repairs"]
    command.__signature__ = Signature(flags)  # type: ignore[attr-defined]
    return command


check = _command(repairs=False)
run = _command(repairs=True)
