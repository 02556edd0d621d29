"""Sheets of cells as people typed them, and the one table that they make together."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd

from gx_fairness.core.errors import DataError
from gx_fairness.core.labels import as_number, to_label
from gx_fairness.storage.batches import TEXT, coalesced, recoded, side_by_side, spelled_out
from gx_fairness.storage.inputs import InputFile, folder_columns
from gx_fairness.storage.reading.base import (
    FileOptions,
    PlainFiles,
    RequiredColumns,
    explaining,
)
from gx_fairness.storage.reading.cells import Convert, Role, Texts, Typing
from gx_fairness.storage.reading.grid import Grid, are_filled, cells_that
from gx_fairness.storage.reading.layout import (
    as_wanted,
    find_header,
    is_blank,
    names_found,
    require_in_each,
    united_names,
)
from gx_fairness.storage.reading.strays import IF_INTENDED, Strays, row_named
from gx_fairness.storage.reading.totals import refuse_sums, refuse_totals
from gx_fairness.storage.spool import Spool
from gx_fairness.storage.writing.base import Batches, distinct_places

HEAD_ROWS = 100


class Sheet(ABC):
    """One CSV file, or the sheet of one workbook."""

    def __init__(
        self, file: InputFile, options: FileOptions, needs: RequiredColumns, spool: Spool
    ) -> None:
        self.file, self.options, self.needs, self.spool = file, options, needs, spool

    @property
    @abstractmethod
    def head(self) -> Sequence[Sequence[Any]]:
        """The first rows, titles included."""

    @property
    @abstractmethod
    def header(self) -> Sequence[Any]: ...

    @abstractmethod
    def _batches(self) -> Iterable[pd.DataFrame]:
        """The rows below the header, each under its number in the file."""

    def _refuse_swallowed(self, strays: Strays, footer: pd.DataFrame) -> None:
        """Only text has quotes."""
        return

    @property
    def has_header(self) -> bool:
        return self.options.columns is None or self.options.header_row is not None

    @cached_property
    def title_count(self) -> int:
        if self.options.header_row is not None:
            return self.options.header_row - 1
        if self.options.columns is None:
            return find_header(self.head, self.needs.named)
        return next((place for place, row in enumerate(self.head) if not _is_comment(row)), 0)

    @property
    def start(self) -> int:
        """How many rows stand above the data."""
        return self.title_count + self.has_header

    @property
    def _head_rows(self) -> int:
        return HEAD_ROWS + (self.options.header_row or 0)

    @cached_property
    def _first_data(self) -> list[Sequence[Any]]:
        return [row for row in self.head[self.start :] if not all(map(is_blank, row))]

    def stated_header(self) -> list[str] | None:
        """The option `columns`, if it is set and fits the rows."""
        if (names := self.options.columns) is None:
            return None
        rows = self._first_data
        ends = (max(p for p, cell in enumerate(row, 1) if not is_blank(cell)) for row in rows)
        least, most = max(ends, default=0), max(map(len, rows), default=len(names))
        if not least <= len(names) <= most:
            raise DataError(f"`columns` has {len(names)} names, but the rows have {least} cells.")
        starts_with_words = len(rows) > 2 and any(map(_is_headed, zip(*rows, strict=False)))
        is_other = rows and names_found(rows[0], names) < len(set(names))
        if starts_with_words and is_other and not self.has_header and self.options.check_layout:
            raise DataError(
                row_named(self.start + 1, rows[0]),
                " is unlike the others. If it is a header or a title, under data set "
                f"`header_row: {self.start + 1}`, and `columns` takes its place. {IF_INTENDED}",
            )
        return names

    @cached_property
    def people(self) -> Grid:
        """The rows that are data."""
        options, named = self.options, self.needs.named
        with explaining(self.file.path, options.encoding):
            rows = Grid(self._batches(), self.spool)
            rows.drop((footer := rows.tail(options.skip_footer or 0)).index)
            if names_found(self.header, named) or not named:  # or what is missing says more
                self._examine(Strays(self.header, rows, self.needs.required or named), footer)
            if options.skip_footer is None:
                refuse_totals(rows)
            if options.check_layout:
                wanted = as_wanted(list(map(_name, self.header)), named)
                refuse_sums(rows, dict(enumerate(map(self.needs.role, wanted))))
            return rows

    def _examine(self, strays: Strays, footer: pd.DataFrame) -> None:
        """Refuse the rows that are out of place, and drop those that repeat the header."""
        if self.options.check_layout:
            self._refuse_swallowed(strays, footer)
        if self.options.header_row is None and self.has_header:
            strays.refuse_data_among(self.head[: self.title_count])
        repeated = strays.repeated_headers(self.options.check_layout)
        if self.options.check_layout:
            strays.refuse_shifted()
        strays.body.drop(repeated)

    @cached_property
    def columns(self) -> list[tuple[str, int | str]]:
        """Each name in use, with its place or with the one cell that a folder gives to all rows."""
        people, own = self.people, list[tuple[str, int | str]]()
        for place, name in enumerate(map(_name, self.header)):
            if name.strip() or any(cells_that(e, are_filled).any() for e in people.column(place)):
                own.append((name, place))
        folders = folder_columns(self.file, [name for name, _ in own])
        return [*own, *((name, cell or "") for name, cell in folders.items())]

    def cells(self, sources: Sequence[int | str]) -> Iterator[list[pd.Series]]:
        """For each batch, the column at each of these places. Text stands for a column of it."""
        for batch in self.people:
            own = {place: batch.columns[place]() for place in sources if isinstance(place, int)}
            yield [own[e] if isinstance(e, int) else _constant(e, batch.size) for e in sources]


def _name(header: object) -> str:
    return "" if header is None else str(header)


def _constant(cell: str, size: int) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(np.zeros(size, dtype=np.int8), [cell]))


def _is_comment(row: Sequence[Any]) -> bool:
    """Return whether a row is a comment or is blank. Without a header, no other is left out."""
    return all(map(is_blank, row[1:])) and (
        not row or is_blank(row[0]) or str(row[0]).startswith(("#", "|", "%"))
    )


def _is_headed(cells: Sequence[Any]) -> bool:
    """Whether a word stands above nothing but numbers."""
    first, *others = (as_number(to_label(cell)) is not None for cell in cells)
    return not first and any(map(str.isalpha, str(cells[0] or ""))) and all(others)


class SheetFile(PlainFiles):
    """Cells are typed over all sheets together."""

    sheet_type: Callable[[InputFile, FileOptions, RequiredColumns, Spool], Any]

    @abstractmethod
    def _typing(self) -> Typing: ...

    @abstractmethod
    def _as_text(self, column: pd.Series) -> pd.Series: ...

    def _aligning(self, sheet: Any, source: int | str, role: Role) -> Sequence[Convert]:
        """What makes a column of one sheet read like those of the others."""
        return ()

    @cached_property
    def sheets(self) -> list[Any]:
        # Among several files, an empty one adds nothing.
        files = [file for file in self.input.files if file.path.stat().st_size] or self.input.files
        return [self.sheet_type(each, self.options, self.needs, self.spool) for each in files]

    @cached_property
    def _layout(self) -> tuple[list[str], list[list[int | str]]]:
        """The names of all columns, and where each sheet has them. What it lacks is empty."""
        with self.input.reading():
            parts = [
                (sheet.file.name, [name for name, _ in sheet.columns]) for sheet in self.sheets
            ]
        names, sources = united_names(headers for _, headers in parts), []
        require_in_each(parts, names, self.needs.named)  # even without rows: its header may be one
        for sheet in self.sheets:
            # Columns of one name are matched in their order.
            numbers: dict[str, Iterator[int]] = defaultdict(count)
            sources.append({(names[n], next(numbers[names[n]])): e for n, e in sheet.columns})
        united = dict.fromkeys(chain(*sources))
        return [name for name, _ in united], [[s.get(key, "") for key in united] for s in sources]

    @cached_property
    def _suite_names(self) -> list[str]:
        return as_wanted(self._layout[0], self.needs.named)

    def _role(self, place: int) -> Role:
        return self.needs.role(self._suite_names[place])

    def _cells(self, places: Sequence[int]) -> Iterator[list[pd.Series]]:
        """These columns as typed, batch by batch. There is at least one batch."""
        return coalesced(self._cells_of_sheets(places))

    def _cells_of_sheets(self, places: Sequence[int]) -> Iterator[list[pd.Series]]:
        names, sources = self._layout
        for sheet, own in zip(self.sheets, sources, strict=True):
            steps = [self._aligning(sheet, own[place], self._role(place)) for place in places]
            for columns in sheet.cells([own[place] for place in places]):
                yield [
                    reduce(recoded, own_steps, cells).rename(names[place])
                    for place, own_steps, cells in zip(places, steps, columns, strict=True)
                ]
        if not self.row_count():
            yield [pd.Series([], dtype=TEXT, name=names[place]) for place in places]

    def row_count(self) -> int:
        return sum(batch.size for sheet in self.sheets for batch in sheet.people)

    @cached_property
    def _distinct_places(self) -> list[int]:
        names, _ = self._layout

        def repeats(first: int, place: int) -> bool:
            pairs = (map(spelled_out, each) for each in self._cells([first, place]))
            return all(one.astype(object).equals(other.astype(object)) for one, other in pairs)

        return distinct_places(names, repeats)

    def without_repeats(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.iloc[:, self._distinct_places]

    def headers(self) -> list[str]:
        return [self._layout[0][place] for place in self._distinct_places]

    def _require(self, headers: list[str]) -> None:
        try:
            super()._require(headers)
        except DataError as error:
            if self.options.columns or set(self.needs.required) & set(headers):
                raise
            raise DataError(
                error, " If the file has no header, under data set `columns`, with a name for each."
            ) from error

    def _read(self, places: Sequence[int]) -> Iterator[list[pd.Series]]:
        own = [self._distinct_places[place] for place in places]
        return self._converted(self._decided(own, self._typing().judged))

    def _decided(
        self, places: Iterable[int], decide: Callable[[Texts, Role], Convert]
    ) -> dict[int, Convert]:
        """What to do with each column, given all its cells and its role in the suite."""
        decided = {}
        for place in places:
            header = self._layout[0][place]
            texts = Texts.of((self._as_text(cells) for (cells,) in self._cells([place])), header)
            decided[place] = decide(texts, self._role(place))
        return decided

    def _converted(self, decided: Mapping[int, Convert]) -> Iterator[list[pd.Series]]:
        for columns in self._cells(list(decided)):
            yield list(map(recoded, map(self._as_text, columns), decided.values()))

    def _for_output(self, columns: Callable[[], Iterable[list[pd.Series]]]) -> Batches:
        def frames() -> Iterator[pd.DataFrame]:
            for batch in columns():
                yield side_by_side(list(map(spelled_out, batch)), self._layout[0])

        return Batches(self.row_count(), frames)

    @property
    def _all_places(self) -> range:
        return range(len(self._layout[0]))
