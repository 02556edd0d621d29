"""Headers: which row of a sheet has them, and which spellings mean one column."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from gx_fairness.core.errors import DataError, Private, listing
from gx_fairness.core.labels import fold

# Those that are tried, besides the space.
SEPARATORS = ",;\t|"
EMPTY_FILE = "The file is empty."


def header_key(name: object) -> str:
    """Equal for headers that differ only in case, spaces, underscores or Unicode form."""
    return _key(str(name))


@lru_cache(maxsize=1 << 14)  # the first rows of each file are searched under each separator
def _key(text: str) -> str:
    label = fold(text)
    return "" if label is None else re.sub(r"[\s_\ufeff]+", "", str(label))


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def names_found(row: Sequence[object], wanted: Collection[str]) -> int:
    return len({header_key(cell) for cell in row} & {header_key(name) for name in wanted})


def find_header(rows: Sequence[Sequence[object]], wanted: Collection[str]) -> int:
    """The first row that names most of the wanted columns, else the first that is about full."""
    found = [names_found(row, wanted) for row in rows]
    if max(found, default=0):
        return found.index(max(found))
    filled = [sum(not is_blank(cell) for cell in row) for row in rows]
    if not max(filled, default=0):
        raise DataError(EMPTY_FILE)
    return next(index for index, count in enumerate(filled) if count > 0.6 * max(filled))


def renaming(headers: Sequence[object], wanted: Collection[str]) -> dict[object, str]:
    """From the file's spelling of a header to the suite's."""
    names: dict[object, str] = {}
    for name in set(wanted) - set(headers):
        alike = [each for each in dict.fromkeys(headers) if header_key(each) == header_key(name)]
        if len(alike) > 1:
            raise DataError(
                f"Column {name!r} could be any of {listing(map(repr, alike))}. Spell it exactly."
            )
        if alike and alike[0] not in wanted:
            names[alike[0]] = name
    return names


def as_wanted(headers: Sequence[str], wanted: Collection[str]) -> list[str]:
    """The headers, as the suite spells them."""
    spelled = renaming(headers, wanted)
    return [spelled.get(each, each) for each in headers]


def united_names(parts: Iterable[Collection[str]]) -> dict[str, str]:
    """From each part's spelling of a header to the first. Two in one part stay two columns."""
    first: dict[str, str] = {}
    keys: dict[str, str] = {}
    apart = set()
    for names in parts:
        own = [keys.setdefault(name, header_key(name)) for name in dict.fromkeys(names)]
        apart |= {key for key in own if own.count(key) > 1}
    return {n: n if key in apart else first.setdefault(key, n) for n, key in keys.items()}


def require_in_each(
    parts: Iterable[tuple[str, Collection[str]]], names: Mapping[str, str], wanted: Collection[str]
) -> list[str]:
    """Return the united names that are wanted, and raise if the headers of a part lack one."""
    columns = list(dict.fromkeys(names.values()))
    spellings = {*wanted, *renaming(columns, wanted)}
    read = [name for name in columns if name in spellings]
    for part, headers in parts:
        own = {names[header] for header in headers}
        if lacking := [name for name in read if name not in own]:
            raise DataError(
                f"Its part {part} has no column {lacking[0]!r}, as other parts do.",
                Private(f" It has: {listing(map(repr, headers), most=50)}."),
            )
    return read
