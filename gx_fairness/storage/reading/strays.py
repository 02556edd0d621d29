"""Rows that are not what their place suggests: data among titles, or a header among the data."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gx_fairness.core.counts import Array
from gx_fairness.core.errors import DataError, Private
from gx_fairness.core.labels import as_number, fold, to_label
from gx_fairness.storage.batches import as_arrow, spelled_out
from gx_fairness.storage.reading.cells import marks_of
from gx_fairness.storage.reading.grid import Grid, are_filled, cells_that, rows_with, rows_without
from gx_fairness.storage.reading.layout import SEPARATORS, header_key, is_blank

_JOINED = "If exports were joined, give them one header, with the same columns in the same order."
IF_INTENDED = "If the file is right as it is, under data set `check_layout: false`."
# A column with more distinct cells holds IDs or amounts. Its first ones stand for it.
_MOST_LABELS = 100_000
_FEW_LABELS = 100
_BREAK = "\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]"  # as for str.splitlines
_BETWEEN = re.compile(rf"[{SEPARATORS}\r\n]")


def _text(cell: object) -> str:
    return "" if (label := fold(to_label(cell))) is None else str(label)


def _is_number(cell: object) -> bool:
    return bool(marks_of(_text(cell)))


def _pieces(row: Iterable[object]) -> list[str]:
    """Return the filled cells. A lone one is split, as it may be a line with another separator."""
    cells = [text for text in map(_text, row) if text]
    return [*map(str.strip, _BETWEEN.split(cells[0]))] if len(cells) == 1 else cells


def _is_prose(row: Iterable[object]) -> bool:
    """Return whether a space follows a separator, or a colon ends a cell, as in a heading."""
    return bool(re.search(f"[{SEPARATORS}] |:,", ",".join(map(str, row))))


def row_named(number: int, row: Iterable[object]) -> Private:
    """Name a row by its number, and in private also by its cells."""
    return Private(f"Row {number:,} ({_quoted(row)})", f"Row {number:,}")


def _quoted(row: Iterable[object]) -> str:
    text = ", ".join(str(cell) for cell in row if not is_blank(cell))
    return repr(text if len(text) <= 60 else f"{text[:60]}…")


def _have_key(keys: Collection[str], cells: pd.Series) -> Array:
    """Which cells would mean one of these keys as a header."""
    may = np.ones(len(cells), dtype=bool)
    is_long_text = len(cells) > _FEW_LABELS and isinstance(cells.dtype, pd.StringDtype)
    if is_long_text and not re.search(r"\d", "".join(keys)):  # which spares IDs and amounts
        may = ~np.asarray(cells.str.contains("[0-9]"), dtype=bool)
    codes, distinct = pd.factorize(cells[may], use_na_sentinel=False)
    is_key = np.array([header_key(_text(cell)) in keys for cell in distinct.tolist()], bool)
    may[may] = is_key[codes]
    return may


def _are_known(known: set[str], cells: pd.Series) -> pd.Series:
    return cells.isin([cell for cell in cells.unique().tolist() if _text(cell) in known])


def _have_breaks(cells: pd.Series) -> pd.Series:
    return cells.str.contains("[\r\n]")


def _have_separators(cells: pd.Series) -> pd.Series:
    return cells.astype(str).str.contains(f'[{SEPARATORS}"]', na=False)


def _lack_a_label(rows: pd.DataFrame) -> Array:
    return rows_with(rows, partial(_have_key, {""}))


def _have_none_of(labels: Mapping[int, set[str]], rows: pd.DataFrame, among: Array) -> Array:
    """Return which of some rows have none of these labels in its place."""
    # The columns of few labels settle nearly every row, and so spare a look at its ID.
    places = sorted(labels, key=lambda place: len(labels[place]))
    left = rows_without(rows[among], ((p, partial(_are_known, labels[p])) for p in places))
    return np.asarray(rows.index.isin(left.index))


class Strays:
    """Examines the rows below a header. What it finds does not depend on their batches."""

    def __init__(self, header: Sequence[object], body: Grid, labels: Collection[str]) -> None:
        self.header, self.body = list(header), body
        self.keys = [header_key(_text(cell)) for cell in self.header]
        self.width, wanted = sum(map(bool, self.keys)), set(map(header_key, labels))
        places = [place for place, key in enumerate(self.keys) if key in wanted]
        self.places = places or [place for place, key in enumerate(self.keys) if key]

    @cached_property
    def known(self) -> dict[int, set[str]]:
        """The labels of each examined column, in the rows that have them all."""
        return self._labels_outside(_lack_a_label)

    def _labels_outside(self, test: Callable[[pd.DataFrame], Array]) -> dict[int, set[str]]:
        """Return the labels of each examined column, in the rows that fail a test."""
        found: dict[int, set[object]] = {place: set() for place in self.places}
        for rows in (batch.frame(self.places) for batch in self.body):
            for place, cells in rows[~test(rows)].items():
                if (room := _MOST_LABELS - len(found[place])) > 0:
                    new = (cell for cell in cells.unique().tolist() if cell not in found[place])
                    found[place] |= {*islice(new, room)}
        return {place: {*map(_text, cells)} - {""} for place, cells in found.items()}

    def _columns_with(self, texts: Iterable[str]) -> int:
        """Count the examined columns that have one of these texts as a label."""
        return sum(not known.isdisjoint(texts) for known in self.known.values())

    def refuse_data_among(self, titles: Sequence[Sequence[object]]) -> None:
        """Raise if a row above the header could be a person, or be part of another table."""
        rows = [[] if row[:1] == ["#"] else row for row in map(_pieces, titles)]
        repeats = Counter((len(row), *each) for row in rows for each in enumerate(row))
        is_block = sum(len(row) >= self.width for row in rows) > 1
        for number, (title, row) in enumerate(zip(titles, rows, strict=True), 1):
            is_data = (
                (is_block and len(row) >= self.width)
                or any(repeats[(len(row), *each)] > 2 for each in enumerate(row))
                or self._columns_with(row) + (len(row) > 0.6 * self.width) > 1
                or self._has_the_shape_of_a_row(title)
            )
            has_cells = sum(map(bool, row)) >= min(2, self.width)
            if (has_cells and is_data) or self._has_other_separator(title):
                raise DataError(
                    row_named(number, title),
                    " looks like part of a table, but stands above the header in row "
                    f"{len(titles) + 1}. {_JOINED} To leave out what is above, under data set "
                    f"`header_row: {len(titles) + 1}`.",
                )

    def _has_the_shape_of_a_row(self, title: Sequence[object]) -> bool:
        """Return whether it fills the columns, with numbers where the last rows have them."""
        texts = list(map(_text, title))
        if len(texts) < len(self.keys) or not all(texts[place] for place in self.places):
            return False
        is_full, last = sum(map(bool, texts)) >= self.width, self.body.tail(_FEW_LABELS)
        numeric = [
            place for place in last if set(map(_is_number, filter(_text, last[place]))) == {True}
        ]
        if not (cells := [texts[place] for place in numeric if texts[place]]):
            return is_full and (_is_prose(self.header) or not _is_prose(title))
        numbers = sum(map(_is_number, cells))
        return 2 * numbers >= len(cells) if is_full else numbers == len(cells)

    def repeated_headers(self, refuses_others: bool = True) -> list[int]:
        """Return the numbers of the rows that repeat the header. Any other header is refused."""
        usual: dict[int, set[str]] = {}

        def are_suspects(rows: pd.DataFrame) -> Array:
            has_key = rows_with(rows, partial(_have_key, {*self.keys} - {""}))
            return _have_none_of(usual, rows, has_key) if has_key.any() else has_key

        if not any(are_suspects(batch.frame(self.places)).any() for batch in self.body):
            return []
        # A header's words stand nowhere else in their columns, unlike the "y" of a column `y`.
        for _ in range(3):  # the labels of one cleared row can clear others
            before, usual = usual, self._labels_outside(are_suspects)
            if usual == before:
                break
        repeated = []
        for batch in self.body:
            for number, row in batch.rows(are_suspects(batch.frame(self.places))):
                own = [header_key(_text(cell)) for cell in row]
                if own == self.keys:
                    repeated.append(number)
                elif refuses_others and all(as_number(e) is None or e in self.keys for e in own):
                    raise DataError(
                        row_named(number, row),
                        " looks like another header",
                        Private(f" than {_quoted(self.header)}"),
                        f". {_JOINED} {IF_INTENDED}",
                    )
        return repeated

    def refuse_shifted(self) -> None:
        """Raise if a row has another separator, or holds its labels some cells away."""
        for batch in self.body:
            lacks_one = _lack_a_label(judged := batch.frame(self.places))
            if not (is_odd := lacks_one | rows_with(judged, _have_separators)).any():
                continue
            is_chosen = is_odd & ~cells_that(batch.columns[-1](), are_filled)
            if lacks_one.any():
                is_chosen |= _have_none_of(self.known, judged, lacks_one)
            for number, row in batch.rows(is_chosen, once=True):
                in_place = any(_text(row[place]) in known for place, known in self.known.items())
                is_split = is_blank(row[-1]) and self._has_other_separator(row, in_place)
                if is_split or (not in_place and self._fits_if_moved(row)):
                    raise DataError(
                        row_named(number, row),
                        " does not line up with the header",
                        Private(f" {_quoted(self.header)}"),
                        f": it lacks a cell, or has another separator. {IF_INTENDED}",
                    )

    def _fits_if_moved(self, row: Sequence[object]) -> bool:
        """Return whether one step, the same for all cells, puts most labels in their places."""
        if all(map(is_blank, row[1:])):  # its labels may all stand in one cell
            return len(pieces := {*_pieces(row)}) > 1 and self._columns_with(pieces) > 1
        steps = Counter(
            found - place
            for found, text in enumerate(map(_text, row))
            for place, known in self.known.items()
            if text in known
        )
        is_filled = any(_text(row[place]) for place in self.places)
        return is_filled and max(steps.values(), default=0) > max(1, len(self.known) / 2)

    def _has_other_separator(self, row: Sequence[object], is_doubtful: bool = False) -> bool:
        """Whether it splits into a whole row, with labels, headers or numbers in it."""
        line = "\0".join(each for each in row if each and isinstance(each, str))
        for separator in f"{SEPARATORS} ":
            pieces = line.split(separator)
            is_quoted = line.count(f'"{separator}"') > 1
            if is_quoted or len(pieces) >= max(2, self.width):
                is_prose = '"' not in line and (separator == " " or f"{separator} " in line)
                texts = {_text(each.strip('"')) for each in pieces}
                headers = {*map(header_key, texts)} & {*self.keys} - {""}
                signs = max(self._columns_with(texts), len(headers))
                numbers = sum(as_number(text) is not None for text in texts)
                if signs >= 2 or (signs + numbers and not (is_doubtful or is_prose)):
                    return not is_prose or len(pieces) == len(self.keys)
        return False

    def refuse_swallowed(
        self, rows: pd.DataFrame, separator: str, is_spaced: bool, own_lines: int
    ) -> None:
        """A stray quote makes one cell of all the lines up to the next.

        A row's own cells make `own_lines` that look like data. A sentence has a space after each
        comma, which a row has only in a file that `is_spaced`.
        """
        if (rows := rows[rows_with(rows, _have_breaks)]).empty:
            return
        width, of_rows = len(self.keys), _lines_of(rows, separator)
        lines, row = of_rows.flatten(), np.asarray(pc.list_parent_indices(of_rows))
        cells = pc.split_pattern(lines, separator)
        sizes = np.asarray(cells.value_lengths())
        filled = np.asarray(pc.count_substring(pc.utf8_rtrim(lines, separator), separator)) + 1
        is_full = (sizes >= width) & (filled <= width)
        is_prose = np.asarray(pc.match_substring(lines, f"{separator} "))
        is_prose = is_prose & (not is_spaced and separator != " ")
        needed = np.where(is_full, 1 + is_prose, max(2, len(self.places)))
        # Labels are looked at only in the rows that have enough lines with room for them.
        has_room = np.searchsorted(self.places, sizes) >= needed
        has_room &= np.bincount(row, has_room)[row] > own_lines
        for place in self.places if has_room.any() else ():
            held = has_room & (sizes > place)
            labels = pc.list_element(cells.filter(held), place).to_pandas()
            needed[held] -= _are_known(self.known[place], labels).to_numpy()
        counts, alike, full = (
            np.bincount(row, e) for e in (None, needed <= 0, is_full & ~is_prose)
        )
        is_table = (full == counts) & (counts > (1 if width > 2 else 3))
        for found in np.flatnonzero((alike > own_lines) | is_table):
            raise DataError(
                row_named(rows.index[found], of_rows[found][0].as_py().split(separator)),
                f' has a quote (") that swallows {counts[found] - 1:,} more line(s), which look '
                f"like data. Remove or close it. {IF_INTENDED}",
            )


def _lines_of(rows: pd.DataFrame, separator: str) -> pa.ListArray:
    """Return the lines of each row. Only in cells of several lines do separators count as such."""
    columns = []
    for cells in map(spelled_out, (column for _, column in rows.items())):
        flat = cells.str.replace(separator, " ", regex=False)
        columns.append(as_arrow(cells.where(_have_breaks(cells), flat)))
    text = pc.binary_join_element_wise(*columns, pa.scalar(separator, pa.large_string()))
    text = pc.replace_substring_regex(text, f"({_BREAK})$", "")
    return pc.split_pattern_regex(text, _BREAK)
