"""Rows that are not what their place suggests: data among titles, or a header among the data."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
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
from gx_fairness.storage.reading.grid import Grid, rows_with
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


def _pieces(row: Iterable[object]) -> list[str]:
    """The filled cells. A lone one is split, as it may be a line with another separator."""
    cells = [text for text in map(_text, row) if text]
    return [*map(str.strip, _BETWEEN.split(cells[0]))] if len(cells) == 1 else cells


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
    may[may] = np.array([header_key(_text(cell)) in keys for cell in distinct.tolist()], bool)[
        codes
    ]
    return may


def _are_known(known: set[str], cells: pd.Series) -> pd.Series:
    return cells.isin([cell for cell in cells.unique().tolist() if _text(cell) in known])


def _have_breaks(cells: pd.Series) -> pd.Series:
    return cells.str.contains("[\r\n]")


def _are_empty(cells: pd.Series) -> pd.Series:
    return cells.isna() | (cells == "")


def _have_separators(cells: pd.Series) -> pd.Series:
    return cells.astype(str).str.contains(f'[{SEPARATORS}"]', na=False)


class _Labels(dict[int, dict[object, str]]):
    """For each place, the text of each distinct cell."""

    def add(self, rows: Grid) -> "_Labels":
        for place, texts in self.items():
            for cells in rows.column(place):
                if (room := _MOST_LABELS - len(texts)) <= 0:
                    break
                new = (cell for cell in cells.unique().tolist() if cell not in texts)
                texts |= {cell: _text(cell) for cell in islice(new, room)}
        return self


class Strays:
    """Examines the rows below a header. What it finds does not depend on their batches."""

    def __init__(self, header: Sequence[object], body: Grid, labels: Collection[str]) -> None:
        self.header, self.body = list(header), body
        self.keys = [header_key(_text(cell)) for cell in self.header]
        wanted = set(map(header_key, labels))
        places = [place for place, key in enumerate(self.keys) if key in wanted]
        self.places = places or [place for place, key in enumerate(self.keys) if key]

    @cached_property
    def _by_labels(self) -> tuple[Grid, Grid]:
        """The rows that lack a label, and those that have them all."""
        return self.body.split(partial(self._rows_with, {""}), self.places)

    @cached_property
    def known(self) -> dict[int, set[str]]:
        """The labels of each examined column, in the rows that have them all."""
        return {p: {*texts.values()} for p, texts in self._labels(self._by_labels[1]).items()}

    def _labels(self, rows: Grid) -> _Labels:
        return _Labels({place: {} for place in self.places}).add(rows)

    def _rows_with(self, keys: Collection[str], rows: pd.DataFrame) -> Array:
        """Of rows in the examined columns."""
        return rows_with(rows, partial(_have_key, keys))

    def refuse_data_among(self, titles: Sequence[Sequence[object]]) -> None:
        """`titles` are the rows above a header that was found, and not set."""
        width = sum(map(bool, self.keys))
        rows = {number: _pieces(row) for number, row in enumerate(titles, 1)}
        foreign = {n for n, row in enumerate(titles, 1) if self._has_other_separator(row)}
        rows = {
            number: row
            for number, row in rows.items()
            if number in foreign or (sum(map(bool, row)) >= min(2, width) and row[:1] != ["#"])
        }
        is_block = sum(len(row) >= width for row in rows.values()) > 1
        repeats = Counter((len(row), *each) for row in rows.values() for each in enumerate(row))
        for number, row in rows.items():
            shared = sum(bool(known & {*row}) for known in self.known.values())
            recurs = any(repeats[(len(row), *each)] > 2 for each in enumerate(row))
            is_alike = shared + (len(row) > 0.6 * width) > 1 or (len(row) >= width and is_block)
            if recurs or is_alike or number in foreign:
                raise DataError(
                    row_named(number, titles[number - 1]),
                    " looks like part of a table, but stands above the header in row "
                    f"{len(titles) + 1}. {_JOINED} To leave out what is above, under data set "
                    f"`header_row: {len(titles) + 1}`.",
                )

    def repeated_headers(self, refuses_others: bool = True) -> list[int]:
        """The numbers of the rows that repeat the header. Any other header is refused."""
        suspects, others = self.body.split(
            partial(self._rows_with, {*self.keys} - {""}), self.places
        )
        if not suspects:
            return []
        # A header's words stand nowhere else in their columns, unlike the "y" of a column `y`.
        usual, repeated = self._labels(others), []
        for place in self.places * 2:  # one cleared row can clear others
            labels = [cell for cell, text in usual[place].items() if text]
            is_usual = partial(rows_with, test=partial(pd.Series.isin, values=labels))
            cleared, suspects = suspects.split(is_usual, [place])
            usual.add(cleared)
        for number, row in suspects.rows():
            own = [header_key(_text(cell)) for cell in row]
            if own == self.keys:
                repeated.append(number)
            elif refuses_others and all(as_number(key) is None or key in self.keys for key in own):
                raise DataError(
                    row_named(number, row),
                    " looks like another header",
                    Private(f" than {_quoted(self.header)}"),
                    f". {_JOINED} {IF_INTENDED}",
                )
        return repeated

    def refuse_shifted(self) -> None:
        """A row that lacks a label in its place, but holds most of them some cells away."""
        self._refuse_other_separators()
        displaced, _ = self._by_labels[0].split(self._have_none_in_place, self.places)
        for number, row in displaced.rows():
            if all(cell is None or cell == "" for cell in row[1:]):  # split by another separator
                pieces = {*_pieces(row)}
                held = sum(bool(known & pieces) for known in self.known.values())
                is_shifted = len(pieces) > 1 and held > 1
            else:
                is_shifted = any(_text(row[p]) for p in self.places) and self._fits_if_moved(row)
            if is_shifted:
                raise self._out_of_line(number, row)

    def _fits_if_moved(self, row: Sequence[object]) -> bool:
        """Return whether one step, the same for all cells, puts most labels in their places."""
        steps = Counter(
            found - place
            for found, text in enumerate(map(_text, row))
            for place, known in self.known.items()
            if text in known
        )
        return max(steps.values(), default=0) > max(1, len(self.known) / 2)

    def _have_none_in_place(self, rows: pd.DataFrame) -> Array:
        # The columns of few labels settle nearly every row, and so spare a look at its ID.
        left = rows
        for place, known in sorted(self.known.items(), key=lambda each: len(each[1])):
            left = left[~rows_with(left[[place]], partial(_are_known, known))]
        return rows.index.isin(left.index)  # type: ignore[no-any-return]

    def _refuse_other_separators(self) -> None:
        """Among the rows that end early."""

        def are_suspects(rows: pd.DataFrame) -> Array:
            return self._rows_with({""}, rows) | rows_with(rows, _have_separators)

        suspects, _ = self.body.split(are_suspects, self.places)
        short, _ = suspects.split(partial(rows_with, test=_are_empty), [self.body.width - 1])
        for rows in short.frames():
            for number, *row in rows.drop_duplicates().itertuples(name=None):
                in_place = any(_text(row[place]) in known for place, known in self.known.items())
                if self._has_other_separator(row, is_doubtful=in_place):
                    raise self._out_of_line(number, row)

    def _has_other_separator(self, row: Sequence[object], is_doubtful: bool = False) -> bool:
        """Whether it splits into a whole row, with labels, headers or numbers in it."""
        line = "\0".join(each for each in row if each and isinstance(each, str))
        for separator in f"{SEPARATORS} ":
            pieces = line.split(separator)
            is_quoted = line.count(f'"{separator}"') > 1
            if is_quoted or len(pieces) >= max(2, sum(map(bool, self.keys))):
                is_prose = '"' not in line and (separator == " " or f"{separator} " in line)
                texts = {_text(each.strip('"')) for each in pieces}
                signs = sum(bool(known & texts) for known in self.known.values())
                signs = max(signs, len({*map(header_key, texts)} & {*self.keys} - {""}))
                numbers = sum(as_number(text) is not None for text in texts)
                if signs >= 2 or (signs + numbers and not (is_doubtful or is_prose)):
                    return not is_prose or len(pieces) == len(self.keys)
        return False

    def _out_of_line(self, number: int, row: Iterable[object]) -> DataError:
        return DataError(
            row_named(number, row),
            " does not line up with the header",
            Private(f" {_quoted(self.header)}"),
            f": it lacks a cell, or has another separator. {IF_INTENDED}",
        )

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
