"""Probabilities in a database or on Spark: each row's are checked, and scaled to add up to 1."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

from gx_fairness.core.columns import Expression
from gx_fairness.core.counts import Key, share_limits

if TYPE_CHECKING:
    from gx_fairness.engines.pushdown import PushedColumns

# PostgreSQL refuses a product that is too small to tell from 0.
_NEGLIGIBLE = 1e-30


def with_shares(
    data: "PushedColumns", parts: Sequence[Expression], where: Expression | None
) -> "PushedColumns":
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
    known, second = dict(zip(first, rows.parts, strict=True)), []
    for place, part in enumerate(parts):
        if not isinstance(part, Key):
            second.append(known[place])
        elif part.kind == "shares":
            second.append(_state(rows, [known[name] for name in part.reads], known[part.reads]))
        else:  # nothing guards it, as the state sets unusable rows apart
            share = known[part.column] + rows.constant(_NEGLIGIBLE)
            total = rows.as_float(known[part.reads])  # or SQLAlchemy would make it a decimal
            second.append(share / total if len(part.reads) > 1 else share)
    return rows.computed(second, None)


def _probability(data: "PushedColumns", column: str) -> Expression:
    """Return a number that may be NaN, which lies within no limits and needs no test."""
    is_plain = data.type(column) == "float"
    return data.as_float(data.label(column)) if is_plain else data.number(column)


def _state(rows: "PushedColumns", shares: Sequence[Expression], total: Expression) -> Expression:
    """Return 0 for usable shares, a faulty one's number, -1 for a faulty total, or null."""
    zero, most, low, high = (rows.constant(float(n)) for n in (0, *share_limits(len(shares))))
    # Most rows end at this test, which takes half the comparisons.
    are_plain = reduce(operator.and_, (share >= zero for share in shares), total.between(low, most))
    is_blank = reduce(operator.and_, (rows.is_null(rows.without_nan(share)) for share in shares))
    faults = [
        (rows.is_null(share) | ~share.between(zero, most), number)
        for number, share in enumerate(shares, 1)
    ]
    return rows.case([(are_plain, 0), (is_blank, None), *faults, (total.between(low, high), 0)], -1)
