"""From CSV text to batches of rows. Python's csv module says what a row is, and Arrow is quick."""

import importlib.util
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gx_fairness.core.errors import DataError
from gx_fairness.storage import batches
from gx_fairness.storage.batches import compact, side_by_side
from gx_fairness.storage.reading.decoding import HOLDS_NUL
from gx_fairness.storage.reading.layout import is_blank

# Or a quote that is never closed would draw the rest of the file into memory.
_LONGEST_OPEN_QUOTE = 30_000_000
_LINES_IN_A_CELL = 20


def _own_csv_module() -> Any:
    """Load the csv module's core anew, as its limit on a cell is shared by all who import it."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)
    return module


_CSV = _own_csv_module()


def first_broken_line(lines: Iterable[str], separator: str, skips_spaces: bool) -> int | None:
    """Return the number of the first line in which a cell goes on after its closing quote."""
    padding = re.compile(rf'" +(?=[{re.escape(separator)}\r\n]|$)')
    lines = (padding.sub('"', line) for line in lines)
    rows = _CSV.reader(lines, delimiter=separator, skipinitialspace=skips_spaces, strict=True)
    try:
        deque(rows, maxlen=0)
    except _CSV.Error:
        return int(rows.line_num)
    return None


def parsed(lines: Iterable[str], separator: str, skips_spaces: bool) -> Iterator[list[str]]:
    if separator == " ":
        lines = (
            line.rstrip("\r\n").rstrip(" ") + "\n" if '"' not in line else line for line in lines
        )
    try:
        yield from _CSV.reader(lines, delimiter=separator, skipinitialspace=skips_spaces)
    except _CSV.Error as error:  # before Python 3.11, a NUL is the one cause
        raise DataError(HOLDS_NUL) from error


class Parser:
    """Reads an open file whose rows are to have `width` cells, and notes if they have quotes."""

    def __init__(self, file: IO[str], separator: str, skips_spaces: bool, width: int) -> None:
        self._file, self._separator, self._skips_spaces = file, separator, skips_spaces
        self._width, self._number, self.has_quotes = width, 0, False

    def batches(self, skipped: int) -> Iterator[pd.DataFrame]:
        """All but the first rows, each under its number in the file."""
        self._number += len(list(islice(self._rows([]), skipped)))
        while (lines := self._next_lines())[0]:
            if any("\0" in each for each in lines):
                raise DataError(HOLDS_NUL)
            columns = self._even_rows(lines) or self._any_rows("".join(lines))
            frame = side_by_side(list(map(compact, columns)), range(self._width))
            frame.index += self._number + 1
            self._number += len(frame)
            yield frame

    def _next_lines(self) -> list[str]:
        """In pieces, which end outside quotes, if a few more lines bring that about."""
        lines = [self._file.read(batches.BATCH_CHARACTERS), self._file.readline()]
        if '"' in lines[0] or '"' in lines[1]:
            self.has_quotes, quotes = True, sum(each.count('"') for each in lines)
            while quotes % 2 and len(lines) < _LINES_IN_A_CELL:
                lines.append(self._file.readline())
                quotes += lines[-1].count('"')
        return lines

    def _even_rows(self, lines: list[str]) -> list[pa.ChunkedArray] | None:
        """None unless every row has the right width, and the last one ends with these lines."""
        if self._skips_spaces or not self._separator.isascii():
            return None
        # An open quote swallows the mark at the end. That at the start keeps Arrow from taking
        # the first character for a byte-order mark.
        mark = self._separator.join("\0" * self._width) + "\n"
        is_ended = [*filter(None, lines)][-1].endswith(("\r", "\n"))
        content = "".join([mark, *lines, "" if is_ended else "\n", mark]).encode()
        names = list(map(str, range(self._width)))
        types = dict.fromkeys(names, pa.large_string())
        try:
            table = pa.csv.read_csv(
                pa.py_buffer(content),
                pa.csv.ReadOptions(use_threads=False, block_size=len(content), column_names=names),
                pa.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False),
                pa.csv.ConvertOptions(check_utf8=False, column_types=types),
            )
        except pa.ArrowInvalid:
            return None
        return table[1:-1].columns if table[self._width - 1][-1].as_py() == "\0" else None

    def _any_rows(self, lines: str) -> list[pa.ChunkedArray]:
        """Slow, but it can tell what is wrong, and it reads on to the end of the last row."""
        text, width, rows = io.StringIO(lines, newline=""), self._width, list[list[str]]()
        for row in self._rows(text):
            if len(row) > width and not all(map(is_blank, row[width:])):
                raise DataError(
                    f"Row {self._number + len(rows) + 1:,} has {len(row)} cells, but the header "
                    f"has {width}. A cell that holds {self._separator!r} needs quotes. If the "
                    "header is at fault, under data set `separator`, `header_row` or `columns`."
                )
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
            if text.tell() == len(lines):
                break
        return [pa.chunked_array([each], pa.large_string()) for each in zip(*rows, strict=True)]

    def _rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Those of these lines, and then of the file."""
        faults = []

        def further() -> Iterator[str]:
            room = _LONGEST_OPEN_QUOTE
            while room > 0 and (line := self._file.readline()):
                if "\0" in line:
                    raise DataError(HOLDS_NUL)
                room -= len(line)
                yield line
            too_long = f"is still open after {_LONGEST_OPEN_QUOTE:,} characters"
            faults.append("is never closed" if room > 0 else too_long)

        rows = parsed(chain(lines, further()), self._separator, self._skips_spaces)
        for number, row in enumerate(rows, self._number + 1):
            if faults:
                raise DataError(f'Row {number:,} has a quote (") that {faults[0]}.')
            yield row
