"""Columns whose values repeat as the keys of people do, who can have several rows."""

from dataclasses import dataclass, replace

from gx_fairness.core.counts import Countable, Grouping, schema_of
from gx_fairness.core.errors import UnfitColumnError
from gx_fairness.measures.coding import ID_HEADER
from gx_fairness.measures.settings import Settings

# Each column that is tried costs a sort of all rows.
_MOST_COLUMNS, _MOST_ROWS = 3, 5_000_000
_FEWEST_KEYS = 10


@dataclass(frozen=True)
class Repeats:
    """So many `rows` have a value in a column, and so many `keys` are distinct."""

    column: str
    rows: int
    keys: int


def headed_like_keys(source: Countable, rows: int) -> list[str]:
    """Return the columns that may hold people's keys, unless the rows are too many to try them."""
    names = [name for name in schema_of(source) if ID_HEADER.fullmatch(name)]
    return names[:_MOST_COLUMNS] if rows <= _MOST_ROWS else []


def repeats_in(source: Countable, settings: Settings, column: str) -> Repeats | None:
    """Return how a column's values repeat, if they do and each keeps to one subgroup."""
    if column in settings.label_columns:
        return None
    (key,) = replace(settings, person_column=column, segment_by=None).people_keys
    try:
        counts, everyone = source.count(Grouping.of([key])), source.count(Grouping(())).total
    except UnfitColumnError:  # such as lists in its cells
        return None
    people = dict(zip(counts.values(key), counts.rows.tolist(), strict=True))
    rows = everyone - round(people.pop(None, 0))
    keys = round(sum(people.values()))
    is_steady = people.get(0, 0) >= (1 - settings.max_excluded_share) * keys
    return Repeats(column, rows, keys) if is_steady and _FEWEST_KEYS <= keys < rows else None
