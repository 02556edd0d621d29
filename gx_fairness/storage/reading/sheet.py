"""Sheets of cells as people typed them, and the one table that they make together."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from gx_fairness.core.errors import DataError, require_columns
from gx_fairness.core.labels import as_number, to_label
from gx_fairness.storage.batches import TEXT, coalesced, recoded, side_by_side, spelled_out
from gx_fairness.storage.inputs import InputFile
from gx_fairness.storage.reading.base import (
    FileOptions,
    PlainFiles,
    RequiredColumns,
    explaining,
    lacks_column,
)
from gx_fairness.storage.reading.cells import Convert, Role, Texts, Typing
from gx_fairness.storage.reading.grid import Grid
from gx_fairness.storage.reading.layout import (
    as_wanted,
    find_header,
    is_blank,
    names_found,
    spellings_of,
    united_names,
    used_columns,
    without_blank_rows,
)
from gx_fairness.storage.reading.parts import folder_columns
from gx_fairness.storage.reading.strays import IF_INTENDED, Strays, row_named
from gx_fairness.storage.reading.totals import refuse_sums, refuse_totals
from gx_fairness.storage.spool import Spool
from gx_fairness.storage.writing.base import Batches, distinct_places

HEAD_ROWS = 100
# A name, and how often it has occurred before: columns of one name are matched in their order.
Header = tuple[str, int]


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

    def _refuse_swallowed(self, strays: Strays, rows: Grid) -> None:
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

    def _examine(self, rows: Grid, footer: int) -> list[int]:
        """Refuses what is out of place, and gives the numbers of rows that repeat the header."""
        options, labels = self.options, self.needs.required or self.needs.named
        if labels and not names_found(self.header, self.needs.named):
            return []  # the missing columns are the better message
        strays = Strays(self.header, rows.without_last(footer)[0], labels)
        if options.check_layout:
            self._refuse_swallowed(strays, rows)
        if options.header_row is None and self.has_header:
            strays.refuse_data_among(self.head[: self.title_count])
        repeated = strays.repeated_headers(options.check_layout)
        if options.check_layout:
            strays.refuse_shifted()
        return repeated

    @cached_property
    def people(self) -> tuple[Grid, dict[int, str]]:
        """The rows that are data, and the names of the columns that are in use, by their places."""
        footer = self.options.skip_footer
        with explaining(self.file.path, self.options.encoding):
            rows = Grid.of(map(without_blank_rows, self._batches()), len(self.header), self.spool)
            if repeated := self._examine(rows, footer or 0):
                _, rows = rows.split(lambda some: some.index.isin(repeated), [])
            if footer is None:
                refuse_totals(rows)
            people, names = rows.without_last(footer or 0)[0], used_columns(self.header, rows)
            if self.options.check_layout:
                wanted = as_wanted(list(names.values()), self.needs.named)
                refuse_sums(people, dict(zip(names, map(self.needs.role, wanted), strict=True)))
            return people, names

    @cached_property
    def columns(self) -> list[tuple[str, int | str]]:
        """Each name, with its place or with the one cell that a folder gives to all rows."""
        _, names = self.people
        folders = folder_columns(self.file, list(names.values()))
        return [*((n, p) for p, n in names.items()), *((n, c or "") for n, c in folders.items())]

    def cells(self, sources: Sequence[int | str]) -> Iterator[list[pd.Series]]:
        """For each batch, the column at each of these places. Text stands for a column of it."""
        rows, _ = self.people
        for size, own in rows.columns([each for each in sources if isinstance(each, int)]):
            yield [own[e] if isinstance(e, int) else _constant(e, size) for e in sources]


def _constant(cell: str, size: int) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(np.zeros(size, dtype=np.int8), [cell]))


def filled(files: Sequence[InputFile]) -> Sequence[InputFile]:
    """Among several files, an empty one adds nothing."""
    return [each for each in files if each.path.stat().st_size] or files


def _is_comment(row: Sequence[Any]) -> bool:
    """Or blank. Without a header, any other row may be a person."""
    return all(map(is_blank, row[1:])) and (
        not row or is_blank(row[0]) or str(row[0]).startswith(("#", "|", "%"))
    )


def _is_headed(cells: Sequence[Any]) -> bool:
    """Whether a word stands above nothing but numbers."""
    first, *others = (as_number(to_label(cell)) is not None for cell in cells)
    return not first and any(map(str.isalpha, str(cells[0] or ""))) and all(others)


def united_headers(
    parts: Sequence[tuple[InputFile, Sequence[str]]], needs: RequiredColumns
) -> tuple[list[Header], list[list[Header]]]:
    """All the headers, and those of each file, in the first one's spelling.

    Each must have the suite's columns if another does, even without rows: its header may be one.
    """
    names = united_names(headers for _, headers in parts)
    read = spellings_of(list(names.values()), needs.named)
    united = [[names[each] for each in headers] for _, headers in parts]
    for (file, headers), own in zip(parts, united, strict=True):
        for name in names.values():
            if name in read and name not in own:
                raise lacks_column(file.name, name, headers)
    keys = [[(name, own[:place].count(name)) for place, name in enumerate(own)] for own in united]
    return list(dict.fromkeys(key for own in keys for key in own)), keys


def require_named(needs: RequiredColumns, headers: Sequence[str], options: FileOptions) -> None:
    """Where no header is one of the suite's, the file may have none."""
    try:
        require_columns(needs.required, headers)
    except DataError as error:
        if options.columns or set(needs.required) & set(headers):
            raise
        raise DataError(
            error, " If the file has no header, under data set `columns`, with a name for each."
        ) from error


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
        files = filled(self.input.files)
        return [self.sheet_type(each, self.options, self.needs, self.spool) for each in files]

    @cached_property
    def _layout(self) -> tuple[list[str], list[list[int | str]]]:
        """The names of all columns, and where each sheet has them. What it lacks is empty."""
        with self.input.reading():
            parts = [(sheet.file, [name for name, _ in sheet.columns]) for sheet in self.sheets]
        united, keys = united_headers(parts, self.needs)
        sources = [
            dict(zip(own, (source for _, source in sheet.columns), strict=True))
            for sheet, own in zip(self.sheets, keys, strict=True)
        ]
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
        return sum(len(sheet.people[0]) for sheet in self.sheets)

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
        require_named(self.needs, headers, self.options)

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
