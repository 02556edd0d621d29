"""The functions that users call to run a gate."""

import datetime as dt
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from gx_fairness.config.datasets import Plan, load_all
from gx_fairness.config.model import Config
from gx_fairness.config.project import Project
from gx_fairness.config.suite import Entry
from gx_fairness.config.windows import as_day
from gx_fairness.core.errors import ConfigError, listing
from gx_fairness.core.period_units import Unit
from gx_fairness.engines.choice import source_of_frame
from gx_fairness.engines.frames.kinds import as_frame, is_lazy
from gx_fairness.engines.source import RowSource
from gx_fairness.history.tags import checked_tags
from gx_fairness.results.result import SEVERITIES, Severity
from gx_fairness.runs import backfills
from gx_fairness.runs.artifacts import as_error_of, refuse_overwriting_data, stale_unless_run
from gx_fairness.runs.metrics import to_prometheus
from gx_fairness.runs.result import Run
from gx_fairness.runs.runner import Request
from gx_fairness.runs.whole_config import execute, failed_to_start, plan_of
from gx_fairness.storage.atomic import write_text
from gx_fairness.storage.locations import is_remote, locate
from gx_fairness.storage.permissions import made_from

if TYPE_CHECKING:
    from gx_fairness.expectations.suites import SuiteLike


def check(
    data: Any,
    suite: "SuiteLike",
    *,
    expectation_parameters: Mapping[str, Any] | None = None,
    fail_on: Severity = "critical",
) -> Run:
    """Judge data by a suite. Nothing is changed or written.

    Args:
        data: A pandas, Polars or Spark frame, an Arrow table, or the path of a file.
        suite: A GX suite, a list of expectations, or one expectation.
        expectation_parameters: Values for the suite's `$PARAMETER`s.
        fail_on: The lowest severity whose failure fails the gate.

    Raises:
        ConfigError: If the arguments are mistaken. Data that cannot be judged raises nothing:
            the run then has an exit code of 2.
    """
    from gx_fairness.expectations.suites import resolve  # a config's run may do without GX

    entries = list(map(Entry, resolve(suite, expectation_parameters)))
    project = Project(None, Config(expectations=[]), entries)
    return execute(Plan([project], is_list=False), Request(_rows(data), _severity(fail_on)))


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    data: Any = None,
    repair: bool = True,
    fail_on: Severity | None = None,
    as_of: dt.date | str | None = None,
    dataset: str | None = None,
    name: str | None = None,
    metrics: str | os.PathLike[str] | None = None,
    tags: Mapping[str, Any] | None = None,
) -> Run:
    """Do what `gx-fairness run` does: judge, repair if needed, record and report.

    Args:
        config: The path of a config, or its content. A dict's paths start at the working directory.
        data: A frame, a table or a path, in place of the config's data.
        repair: If false, do what `gx-fairness check` does.
        fail_on: The lowest severity whose failure fails the gate, in place of the config's.
        as_of: The day before which the window ends, and on which waivers are judged.
        dataset: Of the config's `datasets`, run only this one.
        name: Record the run under this name.
        metrics: A file for the results in Prometheus' text format.
        tags: Keys and values to keep in the record, besides the config's.

    Raises:
        ConfigError: If the config cannot be read or has mistakes.
    """
    files = [locate(metrics)] if metrics else []
    refuse_overwriting_data(config, data, files)

    def write_metrics(outcome: Run) -> None:
        with as_error_of(outcome), made_from(outcome._inputs):
            for path in files:
                write_text(path, to_prometheus(outcome))

    try:
        with stale_unless_run(_given(config), repair):
            rows = None if data is None else _rows(data)
            day = None if as_of is None else as_day(as_of, "as_of")
            request = Request(rows, fail_on and _severity(fail_on), repair, day)
            request = replace(request, tags=checked_tags(tags or {}))
        plan = plan_of(_given(config), request, dataset, name)
    except Exception as error:
        write_metrics(failed_to_start(_given(config), error))
        raise
    if (
        repair
        and is_lazy(data)
        and any(e.config.remediate or e.config.evaluate for e in plan.projects)
    ):
        request = replace(request, data=_rows(as_frame(data).native))  # these need every column
    outcome = execute(plan, request, files, write_metrics)
    write_metrics(outcome)
    return outcome


def backfill(
    config: str | os.PathLike[str] | Mapping[str, Any],
    start: dt.date | str,
    end: dt.date | str,
    every: Unit | None = None,
    *,
    data: Any = None,
    dataset: str | None = None,
) -> Run:
    """Do what `gx-fairness backfill` does: write a record for each past period, from one scan.

    Args:
        config: The path of a config, or its content. It needs `window` and `history`.
        start: The first day.
        end: The first day that is left out.
        every: `day`, `week` or `month`. By default, the window's `period`.
        data: A frame, a table or a path, in place of the config's data.
        dataset: Of the config's `datasets`, only this one.

    Returns:
        A run whose `datasets` has a run for each period.

    Raises:
        ConfigError: If the config or the arguments have mistakes.
    """
    if every not in (None, *get_args(Unit)):
        raise ConfigError(f"every must be 'day', 'week' or 'month', not {every!r}.")
    days = as_day(start, "The start"), as_day(end, "The end")
    plan = load_all(_given(config), dataset=dataset).fit_for(data)
    return backfills.backfill(plan, Request(None if data is None else _rows(data)), *days, every)


def _given(config: str | os.PathLike[str] | Mapping[str, Any]) -> Path | Mapping[str, Any]:
    return config if isinstance(config, Mapping) else Path(config)


def _rows(data: Any) -> RowSource | Path:
    return (
        locate(data)
        if isinstance(data, str | os.PathLike) or is_remote(data)
        else source_of_frame(data)
    )


def _severity(name: Severity) -> Severity:
    if name not in SEVERITIES:
        raise ConfigError(f"fail_on must be one of {listing(map(repr, SEVERITIES))}, not {name!r}.")
    return name
