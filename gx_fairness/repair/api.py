"""The functions that users call to repair data."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gx_fairness.core.counts import DEFAULT_WEIGHT_COLUMN
from gx_fairness.core.errors import ConfigError, UnmeasurableError, require_columns
from gx_fairness.core.progress import Ticker
from gx_fairness.engines.choice import source_of_frame
from gx_fairness.engines.source import RowSource
from gx_fairness.expectations.suites import SuiteLike, resolve
from gx_fairness.measures.exact import as_fraction
from gx_fairness.measures.validation import Ratio, misfits, refuse
from gx_fairness.repair.job import Job
from gx_fairness.repair.leeway import in_doubt
from gx_fairness.repair.oversampling import add_copies
from gx_fairness.repair.result import Repair
from gx_fairness.repair.reweighing import add_weights
from gx_fairness.repair.tradeoffs import default_thresholds, tradeoff_rows
from gx_fairness.repair.undersampling import remove_rows, remove_rows_at
from gx_fairness.results.result import Severity
from gx_fairness.solvers.options import RepairOptions
from gx_fairness.solvers.removal import fairest_value

# How far beyond the fairest value its limit may lie, where blanks leave that value in doubt.
_SLACKS = (0, 0.01, 0.03, 0.1, 0.3)


def undersample(
    frame: Any,
    suite: SuiteLike,
    *,
    expectation_parameters: Mapping[str, Any] | None = None,
    removal_order: ArrayLike | None = None,
    key_columns: Sequence[str] | None = None,
    **options: Any,
) -> Repair:
    """Remove as few rows as possible, so that all fairness expectations of a suite hold together.

    Args:
        frame: A pandas, Polars or Spark DataFrame, or an Arrow table. It is never changed.
        suite: A GX suite, or a list of expectations.
        expectation_parameters: Values for the suite's `$PARAMETER`s.
        removal_order: A number for each row; within a cell, the lowest go first. By default
            they go at random.
        key_columns: On Spark, columns that identify a row. Without them all columns do, which
            is slower.
        **options: `solver`, `warm_start`, `population`, `generations`, `seed`, `preserve`,
            `min_retention`, `fail_on`, `time_limit`, `margin` and `keep_measurable`.
    """
    source = _source(frame, removal_order, key_columns)
    expectations = resolve(suite, expectation_parameters)
    return remove_rows(Job(source, expectations, RepairOptions(**options), "undersample"))


def oversample(
    frame: Any,
    suite: SuiteLike,
    *,
    expectation_parameters: Mapping[str, Any] | None = None,
    key_columns: Sequence[str] | None = None,
    max_copies: int = RepairOptions.max_copies,
    margin: float | str = 0,
    seed: int = RepairOptions.seed,
    fail_on: Severity = "critical",
    time_limit: float = RepairOptions.time_limit,
) -> Repair:
    """Keep every row, and add as few copies as possible, so that the suite holds.

    The new column `fairness_copy` is 1 for a copy, and no row gets more than `max_copies`. Split
    the data first. The other arguments are those of `undersample`.
    """
    options = RepairOptions(
        max_copies=max_copies, margin=margin, seed=seed, fail_on=fail_on, time_limit=time_limit
    )
    source, expectations = _source(frame, None, key_columns), resolve(suite, expectation_parameters)
    return add_copies(Job(source, expectations, options, "oversample"))


def reweigh(
    frame: Any,
    suite: SuiteLike,
    *,
    weight_column: str = DEFAULT_WEIGHT_COLUMN,
    expectation_parameters: Mapping[str, Any] | None = None,
    fail_on: Severity = "critical",
    margin: float | str = 0,
    keep_measurable: bool = RepairOptions.keep_measurable,
) -> Repair:
    """Keep every row, and add `weight_column` with weights under which the suite holds.

    Each subgroup keeps its total weight. The other arguments are those of `undersample`.
    """
    expectations = resolve(suite, expectation_parameters)
    options = RepairOptions(fail_on=fail_on, margin=margin, keep_measurable=keep_measurable)
    job = Job(_source(frame), expectations, options, "reweigh")
    return add_weights(job, weight_column)


def tradeoff(
    frame: Any, expectation: SuiteLike, thresholds: Iterable[float] | None = None, **options: Any
) -> pd.DataFrame:
    """Tabulate how many rows a repair would keep at each of several thresholds.

    Without `thresholds`, it chooses some. `options` are those of `undersample`.
    """
    job = _single(frame, expectation, options)
    demand = job.demands[0]
    chosen = default_thresholds(demand) if thresholds is None else list(thresholds)
    refuse(problem for each in chosen for problem in demand.at(each).check.problems())
    table = pd.DataFrame(tradeoff_rows(demand, job.counts.rows, job.options, chosen))
    return table.astype({"rows_kept": "Int64", "upper_bound": "Int64"}) if chosen else table


def fairest_subset(frame: Any, expectation: SuiteLike, keep: float, **options: Any) -> Repair:
    """Make the data as fair as it can be while at least the share `keep` of its rows stays.

    Fairness is the expectation's measure, and its threshold is ignored. The best value is found to
    within 0.0001. `options` are those of `undersample`.
    """
    refuse(misfits(keep=(keep, Ratio)))
    job = _single(frame, expectation, options)
    # The measured value is what is lowered, so an interval plays no part.
    measured = job.checks[0].without_confidence()
    demand = replace(job.demands[0], check=measured)
    min_rows = math.ceil(as_fraction(keep) * job.counts.total)
    with Ticker() as tick:
        best = fairest_value(demand, job.counts.rows, job.options, tick, min_rows)
    if not math.isfinite(best):
        return job.outcome("infeasible", f"{demand.name} stays infinite with {min_rows:,} rows.")
    eased = demand.at(best).check.stricter_by(-1e-12)  # a float may round the wrong way
    check = demand.at(eased).check
    before = [job.fairness[0].result_of(check.assess(demand.counts))]
    final = Job(job.source, job.suite, job.options, "undersample", before)
    final.checks[0], final.demands = check, [demand.at(eased)]
    if refusal := final.refusal():
        return refusal
    # Aiming deeper would break `keep`, so here it is the limit that makes room for blanks.
    for slack in _SLACKS:
        final.checks[0] = replace(check, threshold=check.stricter_by(-slack))
        repair = remove_rows_at(final, [0])
        if not in_doubt(final, repair):
            break
    return repair


def _source(
    frame: Any, removal_order: ArrayLike | None = None, key_columns: Sequence[str] | None = None
) -> RowSource:
    source = source_of_frame(frame, None if removal_order is None else np.asarray(removal_order))
    if isinstance(key_columns, str):
        raise ConfigError(f"key_columns must be a list, such as [{key_columns!r}].")
    require_columns(key_columns or (), source.schema())
    return source.for_repair(key_columns)


def _single(frame: Any, expectation: SuiteLike, options: Mapping[str, Any]) -> Job:
    if options.get("margin"):
        raise ConfigError("This tries thresholds of its own, so it takes no margin.")
    options = {**options, "fail_on": "info"}
    source = _source(frame, key_columns=options.pop("key_columns", None))
    job = Job(source, resolve(expectation), RepairOptions(**options), "undersample")
    if len(job.suite) == 1 and not job.before[0].has_verdict:
        raise UnmeasurableError(job.before[0].summary)
    if len(job.suite) != 1 or not job.bound or not job.demands[0].comparisons:
        raise ConfigError("Give one fairness expectation with a threshold that a repair can meet.")
    return job
