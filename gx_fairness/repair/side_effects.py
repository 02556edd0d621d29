"""What a repair costs beyond its rows: whose rates moved, and which other columns shifted."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gx_fairness.core.counts import Array
from gx_fairness.core.errors import DataError
from gx_fairness.engines.frames.kinds import as_frame
from gx_fairness.engines.frames.local import LocalSource, at
from gx_fairness.engines.source import Source
from gx_fairness.measures.exact import divide
from gx_fairness.measures.table import Table
from gx_fairness.repair import account
from gx_fairness.repair.job import Job
from gx_fairness.solvers.formulation import RepairConstraint

_MOST_SAMPLED, _MOST_LABELS, _BINS, _MOST_COLUMNS = 50_000, 100, 10, 5


def side_effects(
    job: Job,
    demands: Sequence[RepairConstraint],
    factors: Array,
    new: Source,
    of_weights: Array | None = None,
) -> dict[str, Any]:
    """`factors` has what each cell was multiplied by, and `of_weights` its weight, if otherwise."""
    tables = account.telling_tables(demands, factors)
    subgroups, moved = [], []
    for table in (each for each in tables if each.outcomes.has_favorable):
        before, after = account.masses(table, factors, of_weights)
        old, now = (divide(mass[:, 0], mass.sum(axis=1)) for mass in (before, after))
        for unit in np.flatnonzero(after.any(axis=1) & (abs(now - old) > 1e-9)).tolist():
            rates = {"before": float(old[unit]), "after": float(now[unit])}
            subgroups.append(account.subgroup_entry(table, unit) | rates)
            moved.append((now[unit] - old[unit]) * before[unit].sum())
    fell, rose = -sum(e for e in moved if e < 0), sum(e for e in moved if e > 0)
    return {
        "subgroups": sorted(subgroups, key=lambda each: each["after"] - each["before"]),
        "outcomes_lost": _outcomes_lost(tables, factors) if job.method == "undersample" else {},
        "levels_down": bool(fell > 2 * rose),
        "columns": _shifted_columns(job, factors, new),
    }


def _outcomes_lost(tables: Sequence[Table], factors: Array) -> dict[str, Any]:
    if not tables or not tables[0].settings.outcome_column:
        return {}
    names = tables[0].outcomes.names
    rows, lost = np.zeros(len(names)), np.zeros(len(names))
    for table in tables:
        known = table.cell_is_known
        np.add.at(rows, table.outcomes.of_cell[known], table.counts.rows[known])
        np.add.at(lost, table.outcomes.of_cell[known], (table.counts.rows * (1 - factors))[known])
    return {
        str(name): {"rows": round(own), "share": own / size}
        for name, own, size in zip(names, lost.tolist(), rows.tolist(), strict=True)
        if round(own)
    }


def _shifted_columns(job: Job, factors: Array, new: Source) -> list[dict[str, Any]] | None:
    """None where rows stay in their engine, as each column would take two more scans."""
    source, counts = job.source, job.counts
    if not isinstance(source, LocalSource):
        return None
    size, people = source.row_count(), counts.grouping.count_column
    rows = np.arange(min(size, _MOST_SAMPLED))
    if size > _MOST_SAMPLED:
        rows = np.sort(np.random.default_rng(0).choice(size, _MOST_SAMPLED, replace=False))
    origins = at(source.origins(), rows)
    if isinstance(new, LocalSource) and new.row_count() != size:
        times = sum(_occurrences(origins, np.sort(each, kind="stable")) for each in new.origins())
    else:
        times = np.append(factors, 1)[at(source.cells(counts), rows)]
    base = np.ones(len(rows))
    if people:
        base = np.nan_to_num(at((batch.number(people) for batch in source.batches()), rows))
    try:
        sample = source.where(np.isin(each, origins) for each in source.origins())
        frame = as_frame(sample.all_columns()).to_pandas()
    except (DataError, pa.ArrowException):  # a column that no check reads must not stop a repair
        return None
    shifts = []
    for name, column in frame.items():
        if name not in counts.grouping.columns and (codes := _codes(column)) is not None:
            old, now = np.bincount(codes, base), np.bincount(codes, base * times)
            shift = abs(divide(now, now.sum()) - divide(old, old.sum())).sum() / 2
            shifts.append((round(float(shift), 4), str(name)))
    largest = sorted(shifts, key=lambda each: -each[0])[:_MOST_COLUMNS]
    return [{"column": name, "shift": shift} for shift, name in largest if shift]


def _occurrences(values: Array, rising: Array) -> Array:
    return np.searchsorted(rising, values, "right") - np.searchsorted(rising, values)


def _codes(column: pd.Series) -> Array | None:
    """Numbers and times by their tenths, and labels as they are. None for IDs and nested values."""
    with suppress(TypeError, NotImplementedError):
        is_ordered = column.dtype.kind in "iufmM"
        codes, labels = pd.factorize(column, sort=is_ordered)
        if is_ordered and len(labels) > _BINS:
            codes = np.searchsorted(np.quantile(codes, np.arange(1, _BINS) / _BINS), codes)
        elif len(labels) > _MOST_LABELS:
            return None
        return np.asarray(codes + 1)
    return None
