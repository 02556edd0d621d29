"""Queries for the rows that a plan keeps, lowers, weighs or copies.

SQL has no portable hash or seeded random number. So a cell's rows are numbered in the order of
their values, and row n of m gets the place (stride · n + offset) mod m. That is a permutation:
exactly k rows have a place below k. Equal rows get different places, and the offset gives every
row the same chance.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from gx_fairness.core.counts import COPY_COLUMN, Array, Counts
from gx_fairness.engines.source import lowered_count, lowering_offsets
from gx_fairness.engines.sql.columns import as_float
from gx_fairness.engines.sql.counting import CountingColumns
from gx_fairness.engines.sql.relation import Relation

_STRIDES_TRIED = 32


def split(
    data: CountingColumns, counts: Counts, kept: Array, seed: int, key_columns: Sequence[str]
) -> tuple[Any, Any]:
    """Return the rows that stay and those that go, of which there must be some."""
    plan = [
        (cell, (cell, size, int(kept[cell]), *permutation(size, seed, cell)))
        for cell, size in enumerate(counts.rows.tolist())
        if kept[cell] < size
    ]
    rows, (cell, size, quota, stride, offset) = data.with_plan(counts, plan)
    place = sa.over(sa.func.row_number(), cell, _order(data, key_columns))
    number = sa.cast(place, sa.BigInteger)  # in MySQL it is unsigned
    surplus = ((number * stride + offset) % size - quota).label("gx_fairness_surplus")
    located = data.relation.select().select_from(rows)
    *own, beyond = located.add_columns(surplus).where(cell.is_not(None)).subquery().c
    # Cells that lose nothing are not sorted.
    stay = sa.union_all(located.where(cell.is_(None)), sa.select(*own).where(beyond < 0))
    return stay, sa.select(*own).where(beyond >= 0)


def lowered(data: CountingColumns, counts: Counts, kept: Array, seed: int) -> Any:
    """Return every row, with its count lowered."""
    relation, name = data.relation, str(counts.grouping.count_column)
    numbers = range(len(kept)), counts.rows, kept, lowering_offsets(counts, seed)
    plan = list(enumerate(np.column_stack(numbers).astype(int).tolist()))
    rows, (cell, *planned) = data.with_plan(counts, plan)
    size, quota, offset = (sa.cast(each, sa.BigInteger) for each in planned)
    people = sa.cast(sa.case((quota < size, data.number(name))), sa.BigInteger)
    running = sa.over(sa.func.sum(people), cell, _order(data), rows=(None, 0))
    count = lowered_count(people, sa.cast(running, sa.BigInteger), size, quota, offset)
    count = sa.cast(data.flavor.rounded(count), sa.BigInteger)
    count = data.flavor.in_type(count, data.type(name), relation.type_name(name))
    columns = {each: relation.column(each) for each in relation.names}
    columns[name] = sa.func.coalesce(count, columns[name]).label(relation.identifier(name))
    return sa.select(*columns.values()).select_from(rows)


def weighed(data: CountingColumns, counts: Counts, factors: Array, column: str) -> Any:
    """Return every row with its new weight. One outside the plan has the factor 1."""
    rows, (factor,) = data.with_plan(counts, [(c, [float(f)]) for c, f in enumerate(factors)])
    weight: Any = sa.func.coalesce(as_float(factor), data.constant(1.0))
    if old := counts.grouping.weight_column:
        weight *= data.number(old)
    named = weight.label(data.relation.identifier(column))
    return data.relation.select().add_columns(named).select_from(rows)


def repeated(data: CountingColumns, counts: Counts, times: Array, once: Relation) -> Any:
    """Return every row, `times` copies of each row of a cell, and the rows of `once` as copies."""

    def marked(relation: Relation, mark: int) -> Any:
        flag = sa.literal_column(str(mark), sa.Integer).label(relation.identifier(COPY_COLUMN))
        return relation.select().add_columns(flag)

    parts = [marked(data.relation, 0), marked(once, 1)]
    # A cell that is listed several times is joined to each of its rows as often.
    if plan := [(cell, [number]) for cell, most in enumerate(times) for number in range(most)]:
        rows, (number,) = data.with_plan(counts, plan)
        parts.append(marked(data.relation, 1).select_from(rows).where(number.is_not(None)))
    return sa.union_all(*parts)


def _order(data: CountingColumns, key_columns: Sequence[str] = ()) -> list[Any]:
    """With every column in the order, only rows that are equal can tie."""
    return list(map(data.sortable, dict.fromkeys([*key_columns, *data.relation.names])))


def permutation(size: int, seed: int, cell: int) -> tuple[int, int]:
    """A stride and an offset that spread the rows that go evenly over the cell."""
    generator = np.random.default_rng([seed, cell])
    drawn = generator.integers(size, size=_STRIDES_TRIED).tolist()
    strides = [1, *(each for each in drawn if math.gcd(each, size) == 1)]
    return min(strides, key=lambda each: _clumping(each, size)), int(generator.integers(size))


def _clumping(stride: int, size: int) -> int:
    """The largest term of the continued fraction: large if rows would go in runs or cycles."""
    largest = 0
    while stride:
        largest = max(largest, size // stride)
        size, stride = stride, size % stride
    return largest
