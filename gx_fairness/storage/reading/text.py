"""Text whose cells are set apart by commas, semicolons, tabs, bars or spaces."""

import io
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import get_args

import pandas as pd

from gx_fairness.core.errors import DataError
from gx_fairness.storage.batches import recoded
from gx_fairness.storage.formats import CsvStyle
from gx_fairness.storage.inputs import InputFile
from gx_fairness.storage.reading.base import FileOptions, RequiredColumns, explaining
from gx_fairness.storage.reading.cells import (
    Convert,
    Role,
    Texts,
    Typing,
    are_numbers,
    evident_decimal,
    marks_of,
    with_other_mark,
)
from gx_fairness.storage.reading.decoding import (
    HOLDS_NUL,
    encoding_of,
    has_mark,
    open_text,
)
from gx_fairness.storage.reading.grid import Batch
from gx_fairness.storage.reading.layout import SEPARATORS, as_wanted, names_found
from gx_fairness.storage.reading.parsing import Parser, first_broken_line, parsed
from gx_fairness.storage.reading.sheet import Sheet, SheetFile
from gx_fairness.storage.reading.strays import IF_INTENDED, Strays
from gx_fairness.storage.spool import Spool
from gx_fairness.storage.writing.base import Batches

_HEAD_CHARACTERS = 1 << 17


class CsvSheet(Sheet):
    _has_quotes = False  # below the header, once all rows are read

    @cached_property
    def _text(self) -> str:
        """The file's first lines."""
        with open_text(self.file.path, self.encoding) as file:
            text = file.read(_HEAD_CHARACTERS) + file.readline()
        if "\0" in text:
            raise DataError(HOLDS_NUL)
        return text

    def _first_rows(self, separator: str, skips_spaces: bool = True) -> list[list[str]]:
        lines = io.StringIO(self._text, newline="")
        return list(islice(parsed(lines, separator, skips_spaces), self._head_rows))

    @cached_property
    def separator(self) -> str:
        """The one under which a row names the suite's columns, and rows are of equal length."""

        def fit(separator: str) -> tuple[int, int, int]:
            rows = self._first_rows(separator)
            named = max((names_found(row, self.needs.named) for row in rows), default=0)
            widths = Counter(len(row) for row in rows if len(row) > 1)
            most = max(((rows, width) for width, rows in widths.items()), default=(0, 0))
            return 0 if self.options.columns else named, *most

        if self.options.separator:
            return self.options.separator
        best = max(SEPARATORS, key=fit)
        # Any text has spaces, so they separate cells only where nothing else does as well.
        (named, rows, _), (named_by_space, rows_by_space, _) = fit(best), fit(" ")
        if named != named_by_space:
            return " " if named_by_space > named and 2 * rows_by_space > rows else best
        return " " if not named and rows_by_space > 2 * rows else best

    @cached_property
    def skips_spaces(self) -> bool:
        """Whether spaces before a cell are dropped, since they hide quotes that matter."""
        if self.separator == " ":
            return True
        skipped, typed = (self._first_rows(self.separator, each) for each in (True, False))
        if list(map(len, skipped)) != list(map(len, typed)):
            return True
        hidden = {
            place
            for rows in zip(skipped, typed, strict=True)
            for place, (bare, cell) in enumerate(zip(*rows, strict=True))
            if bare.lstrip(" ") != cell.lstrip(" ")
        }
        return bool(hidden) and (
            self._is_spaced
            or any(
                names_found(row[place : place + 1], self.needs.named)
                for row in [*skipped, self.options.columns or []]
                for place in hidden
            )
        )

    @cached_property
    def _is_spaced(self) -> bool:
        """Whether most separators have a space after them."""
        cells = [
            cell for row in self._first_rows(self.separator, False) for cell in row[1:] if cell
        ]
        return 2 * sum(cell.startswith(" ") for cell in cells) > len(cells)

    @cached_property
    def head(self) -> list[list[str]]:
        return self._first_rows(self.separator, self.skips_spaces)

    @cached_property
    def is_padded(self) -> bool:
        """Whether a space follows every separator, and so belongs to no cell."""
        rows = [*self.head[self.title_count : self.start], *self._first_data]
        cells = [cell for row in rows for cell in row[1:] if cell]
        return bool(cells) and all(cell.startswith(" ") for cell in cells)

    @cached_property
    def header(self) -> list[str]:
        if stated := self.stated_header():
            return stated
        if self.title_count >= len(self.head) or not self.head[self.title_count]:
            raise DataError(f"it has no header in row {self.title_count + 1}.")
        names, rows = self.head[self.title_count], self._first_data
        # R writes no name above its column of row names, which all differ.
        is_one_short = {len(row) for row in rows} == {len(names) + 1}
        if is_one_short and any(row[-1].strip() for row in rows):
            has_row_names = len({row[0] for row in rows}) == len(rows) > 1
            return ["", *names] if has_row_names else names
        return names

    def first_cells(self, roles: Collection[Role]) -> list[str]:
        """Return the cells of the first rows, in the columns that have one of these roles."""
        names = as_wanted(self.header, self.needs.named)
        places = [place for place, name in enumerate(names) if self.needs.role(name) in roles]
        return [row[place] for row in self._first_data for place in places if place < len(row)]

    @cached_property
    def amounts_decimal(self) -> str | None:
        """The mark that the judged amounts show. A code such as `1,2` says nothing about them."""
        return evident_decimal(self.first_cells(["amount"]))

    @cached_property
    def any_decimal(self) -> str | None:
        """The mark that any columns show. It settles spellings, and never an amount."""
        return self.amounts_decimal or evident_decimal(self.first_cells(get_args(Role)))

    @property
    def has_only_points(self) -> bool:
        """Whether commas separate the cells, and stand in no number."""
        cells = self.first_cells(get_args(Role))
        return self.separator == "," and not any("," in e and marks_of(e) for e in cells)

    @cached_property
    def encoding(self) -> str:
        return encoding_of(self.file.path, self.options.encoding)

    def _batches(self) -> Iterator[pd.DataFrame]:
        with open_text(self.file.path, self.encoding) as file:
            parser = Parser(file, self.separator, self.skips_spaces, len(self.header))
            yield from parser.batches(self.start)
        self._has_quotes = parser.has_quotes

    def refuse_changed_cells(self) -> None:
        """Raise if reading drops quotes or spaces that belong to a cell."""
        if not self.options.check_layout:
            return
        with explaining(self.file.path), open_text(self.file.path, self.encoding) as file:
            if self.skips_spaces and not (self.separator == " " or self._is_spaced):
                raise DataError(
                    "it has a space before an opening quote, so a repair would drop the leading "
                    f"spaces of every cell. Remove that space. {IF_INTENDED}"
                )
            if not self._has_quotes:
                return
            list(islice(parsed(file, self.separator, self.skips_spaces), self.start))
            if line := first_broken_line(file, self.separator, self.skips_spaces):
                raise DataError(
                    f"Line {self.start + line:,} has text after a closing quote, so a repair would "
                    'change that cell. Within quotes, write a quote as "" (in R, with '
                    f'qmethod = "double"). {IF_INTENDED}'
                )

    def _refuse_swallowed(self, strays: Strays, footer: pd.DataFrame) -> None:
        header = pd.DataFrame([self.header], [self.start])
        strays.refuse_swallowed(header, self.separator, self._is_spaced, own_lines=0)
        for rows in chain(map(Batch.frame, strays.body), [footer]) if self._has_quotes else ():
            strays.refuse_swallowed(rows, self.separator, self._is_spaced, own_lines=1)


def _unpadded(column: pd.Series) -> pd.Series:
    return column.str.removeprefix(" ")


class CsvFile(SheetFile):
    sheet_type = CsvSheet

    @classmethod
    def peek(cls, path: Path, options: FileOptions, needs: RequiredColumns) -> Sequence[str]:
        return CsvSheet(InputFile(path, path.name), options, needs, Spool()).header

    def _aligning(self, sheet: CsvSheet, source: int | str, role: Role) -> Sequence[Convert]:
        steps: list[Convert] = [_unpadded] if sheet.is_padded and not self._is_padded else []
        if mark := self._other_mark(sheet, source, role):
            steps.append(partial(with_other_mark, mark=mark))
        return steps

    def _other_mark(self, sheet: CsvSheet, source: int | str, role: Role) -> str | None:
        """Return the decimal mark of a judged column, if the files before it have the other."""
        if self.options.decimal or role not in ("amount", "label"):
            return None
        mark = sheet.amounts_decimal if role == "amount" else sheet.any_decimal
        if mark is None or mark == self._any_decimal:
            return None
        cells = Texts.of(cells for (cells,) in sheet.cells([source]))
        return mark if cells.any_has("[0-9][.,]|[.,][0-9]") and are_numbers(cells, mark) else None

    @cached_property
    def _is_padded(self) -> bool:
        return all(sheet.is_padded for sheet in self.sheets)

    @cached_property
    def _amounts_decimal(self) -> str | None:
        marks = [self.options.decimal, *(sheet.amounts_decimal for sheet in self.sheets)]
        has_only_points = all(sheet.has_only_points for sheet in self.sheets)
        return next(filter(None, marks), "." if has_only_points else None)

    @cached_property
    def _any_decimal(self) -> str:
        marks = [self._amounts_decimal, *(sheet.any_decimal for sheet in self.sheets)]
        return next(filter(None, marks), ".")

    def _as_text(self, column: pd.Series) -> pd.Series:
        return recoded(column, _unpadded) if self._is_padded else column

    def _typing(self) -> Typing:
        return Typing(self.options.null_values, self.options.decimal, self._amounts_decimal)

    def _as_stored(self, kind: str) -> tuple[Batches, CsvStyle | None]:
        for sheet, sources in zip(self.sheets, self._layout[1], strict=True):
            sheet.refuse_changed_cells()
            for place, source in enumerate(sources):
                if self._other_mark(sheet, source, self._role(place)):
                    raise DataError(
                        f"the files differ in the decimal mark of {self._layout[0][place]!r}, so a "
                        f"repair would change the cells of {sheet.file.name}. Give them one mark."
                    )
        first, typing, mark = self.sheets[0], self._typing(), self._any_decimal
        if kind == "csv":
            style = CsvStyle(
                first.separator, mark, first.encoding, has_mark(first.file.path, first.encoding)
            )
            return self._for_output(partial(self._cells, self._all_places)), style
        decided = self._decided(self._all_places, lambda c, role: typing.stored(c, mark, role))
        return self._for_output(partial(self._converted, decided)), None
