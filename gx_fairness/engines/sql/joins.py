"""A join as queries. Keys compare exactly, whatever the collation."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from gx_fairness.core.columns import NUMBERS, TIMES, Expression
from gx_fairness.core.errors import DataError
from gx_fairness.engines.source import Join
from gx_fairness.engines.sql.columns import SqlColumns


def joined_and_unmatched(data: SqlColumns, join: Join) -> tuple[Any, Any]:
    """Return a query for every row with the taken columns, and one for the rows without a match."""
    relation, (keys, query) = data.relation, _sides(data, join, join.taken)
    pairs = list(zip(keys, query.selected_columns, strict=False))
    if relation.dialect.name in ("sqlite", "mysql", "mariadb"):
        # They have no hash join. This makes them store the subquery and index its keys.
        query = query.distinct()
    if relation.dialect.name in ("mysql", "mariadb"):  # which index a long text's checksum only
        for place, (own, its) in enumerate(list(pairs)):
            if isinstance(own.type, sa.String):
                checksum = sa.func.crc32(its.element).label(f"checksum{place}")
                query = query.add_columns(checksum)
                pairs.append((sa.func.crc32(own), checksum))
    other = query.subquery()
    matches = sa.and_(*(own == other.c[its.name] for own, its in pairs))
    rows = relation.select().select_from(relation.rows.outerjoin(other, matches))
    taken = zip(list(other.c)[len(keys) :], join.taken, strict=False)
    named = (column.label(relation.identifier(name)) for column, name in taken)
    return rows.add_columns(*named), rows.where(other.c[0].is_(None))


def repeated_keys(data: SqlColumns, join: Join) -> Any:
    """Return a query for each key that the other table has more than once."""
    keys = list(_sides(data, join, ())[1].subquery().c)
    return sa.select(*keys).group_by(*keys).having(sa.func.count() > 1)


def _sides(data: SqlColumns, join: Join, taken: Sequence[str]) -> tuple[list[Expression], Any]:
    """Return the data's keys, and a query for the other table's filled keys and these columns."""
    own, its, filled, other = [], [], [], join.other.columns
    for name, its_name in join.keys.items():
        reading = _reading(data, name, other, its_name)
        own.append(getattr(data, reading)(name))
        its.append(getattr(other, reading)(its_name))
        filled.append(its[-1].is_not(None))
        if other.type(its_name) == "text":
            filled.append(~other.has_label(its_name, [""]))
    terms = enumerate([*its, *map(other.relation.column, taken)])
    return own, sa.select(*(term.label(f"c{place}") for place, term in terms)).where(*filled)


def _reading(data: SqlColumns, own: str, other: SqlColumns, its: str) -> str:
    """Numbers match by value. Beside text, a whole number or a date matches as it is printed."""
    kinds = {data.type(own), other.type(its)}
    if kinds <= set(NUMBERS):
        return "value"
    if len(kinds) == 1 and kinds <= set(TIMES):
        return "label"
    if kinds & {"float", "timestamp", "instant"}:
        raise DataError(
            f"The join cannot match key {own!r} with {its!r}, as their types differ "
            f"({' and '.join(sorted(kinds))}). Give both the same type."
        )
    return "listable" if len(kinds) == 1 else "text"
