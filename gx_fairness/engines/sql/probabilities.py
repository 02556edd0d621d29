"""Probabilities in a database or on Spark: each row's are checked, and scaled to add up to 1."""

import operator
from collections.abc import Sequence
from functools import reduce

import sqlalchemy as sa

from gx_fairness.core.columns import Expression
from gx_fairness.core.counts import Key, share_limits
from gx_fairness.engines.sql.columns import SqlColumns, as_float

# PostgreSQL refuses a product that is too small to tell from 0.
_NEGLIGIBLE = 1e-30


def with_shares(
    data: SqlColumns, parts: Sequence[Expression], where: Expression | None
) -> sa.FromClause:
    """Compute the parts, among which a `Key` stands for a share or for the state of all shares.

    That takes two steps, as a database would add up a row anew for each share.
    """
    first: dict[object, Expression] = {}
    for place, part in enumerate(parts):
        if not isinstance(part, Key):
            first[place] = part
        elif part.kind == "shares":
            numbers = {name: _probability(data, name) for name in part.reads}
            first.update(numbers.items())
            first[part.reads] = reduce(operator.add, numbers.values(), data.constant(_NEGLIGIBLE))
    rows = data.computed(list(first.values()), where)
    known, second = dict(zip(first, rows.c, strict=True)), []
    for place, part in enumerate(parts):
        if not isinstance(part, Key):
            second.append(known[place])
        elif part.kind == "shares":
            second.append(_state(data, [known[name] for name in part.reads], known[part.reads]))
        else:  # nothing guards it, as the state sets unusable rows apart
            share = known[part.column] + data.constant(_NEGLIGIBLE)
            total = as_float(known[part.reads])  # or SQLAlchemy would make it a decimal
            second.append(share / total if len(part.reads) > 1 else share)
    return data.computed(second, None, rows)


def _probability(data: SqlColumns, column: str) -> Expression:
    """Return a number that may be NaN, which lies within no limits and needs no test."""
    is_plain = data.type(column) == "float"
    return as_float(data.label(column)) if is_plain else data.number(column)


def _state(data: SqlColumns, shares: Sequence[Expression], total: Expression) -> Expression:
    """Return 0 for usable shares, a faulty one's number, -1 for a faulty total, or null."""
    zero, most, low, high = (data.constant(float(n)) for n in (0, *share_limits(len(shares))))
    # Most rows end at this test, which takes half the comparisons.
    are_plain = sa.and_(total.between(low, most), *(share >= zero for share in shares))
    is_blank = sa.and_(*(data.flavor.without_nan(share).is_(None) for share in shares))
    faults = [
        (share.is_(None) | ~share.between(zero, most), number)
        for number, share in enumerate(shares, 1)
    ]
    return data.case([(are_plain, 0), (is_blank, None), *faults, (total.between(low, high), 0)], -1)
