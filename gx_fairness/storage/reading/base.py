"""What every file reader takes and gives."""

import codecs
import gzip
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
import pyarrow as pa
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gx_fairness.core.errors import DataError, listing, require_columns
from gx_fairness.storage.batches import StoredColumn
from gx_fairness.storage.files import format_of
from gx_fairness.storage.formats import CsvStyle, conversion_advice
from gx_fairness.storage.inputs import InputFile, Paths, each_of, find_inputs
from gx_fairness.storage.original import OriginalRows
from gx_fairness.storage.partitions import Span
from gx_fairness.storage.reading.cells import Role
from gx_fairness.storage.reading.layout import EMPTY_FILE, as_wanted, renaming
from gx_fairness.storage.spool import Spool
from gx_fairness.storage.writing.base import Batches

_COLUMNS_AT_ONCE = 8
_NOT_ONE_TABLE = "what was read may not be one table"


def _text_encoding(name: str) -> str:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise ValueError(f"{name!r} is no text encoding. Try utf-8, cp1252 or utf-16") from None
    return name


def _separator(text: str) -> str:
    character = "\t" if text == r"\t" else text.strip(" ") or text[:1]  # ", " is a comma
    if len(character) != 1 or character in '"\r\n\0':
        raise ValueError("it must be one character, and neither a quote nor a line break")
    return character


class FileOptions(BaseModel):
    """How to read a file. These are keys under `data` in the config."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal["csv", "parquet", "jsonl", "excel", "delta", "iceberg"] | None = None
    """Unset, the file's ending decides. `csv` is text with any separator."""
    columns: Annotated[list[str], Field(min_length=1)] | None = None
    """The columns' names, for a file without a header. With `header_row`, they replace it."""
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    """Between the cells of a CSV file. Unset, it is taken from the header."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark in a CSV file."""
    encoding: Annotated[str, AfterValidator(_text_encoding)] = "utf-8"
    header_row: Annotated[int, Field(ge=1)] | None = None
    """The row of the header, counted from 1. Unset, titles above it are skipped."""
    skip_footer: Annotated[int, Field(ge=0)] | None = None
    """How many rows at the end are not data, such as totals."""
    sheet: str | None = None
    null_values: list[str] = Field(default_factory=list)
    """Cells that mean null, besides empty ones."""
    check_layout: bool = True
    """False reads on where rows look misplaced, such as lines of data inside a quoted cell."""
    version: Annotated[int, Field(ge=0)] | None = None
    """A Delta Lake table's version, or the ID of an Iceberg snapshot. Unset, the latest."""
    catalog: str | None = None
    """In place of `path`, the catalog in pyiceberg's configuration that has the `table`."""
    table: str | None = None


@dataclass(frozen=True)
class RequiredColumns:
    """The columns that a suite reads from a file.

    Attributes:
        columns: Those to load, or None if the suite may read any.
        labels: Those whose values are labels, so that their spelling matters.
        named: All that the suite names. A header may spell them otherwise.
        required: Those without which there is no run.
        codes: Those of the named ones, such as keys, that are read as they are spelled. They
            stay text unless each cell is what its number prints as, so `007` is never `7`.
    """

    columns: Collection[str] | None = None
    labels: Collection[str] = ()
    named: Collection[str] = ()
    required: Collection[str] = ()
    codes: Collection[str] = ()

    def with_codes(self, names: Collection[str]) -> "RequiredColumns":
        """With these required too. One that the suite names already is read as it needs."""
        columns = None if self.columns is None else [*self.columns, *names]
        codes = [*self.codes, *(each for each in names if each not in self.named)]
        named, required = [*self.named, *names], [*self.required, *names]
        return RequiredColumns(columns, self.labels, named, required, codes)

    def role(self, name: object) -> Role:
        if name in self.codes:
            return "code"
        return "label" if name in self.labels else "amount" if name in self.named else "other"


class _Explained(DataError):
    """An error that names its file already."""


@contextmanager
def explaining(place: Paths, encoding: str = "utf-8") -> Iterator[None]:
    """Turns what goes wrong while reading into an error that names the file and the cause."""
    advice = conversion_advice(each_of(place)[0])

    def cannot(reason: str | DataError) -> DataError:
        return _Explained(f"Cannot read {listing(each_of(place), most=3)}: ", advice or reason)

    try:
        yield
    except _Explained:
        raise
    except UnicodeError as error:
        raise cannot(
            f"it is not {encoding} text. Save it as UTF-8, or under data set `encoding`, such as "
            "cp1252 or utf-16."
        ) from error
    except MemoryError as error:
        raise cannot(
            "it does not fit in memory. Excel is read whole, and some of GX's own "
            "expectations need whole columns unless under data you set `engine: duckdb`."
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise cannot("it is damaged, cut short, or not compressed as its name says.") from error
    except (OSError, RecursionError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or "it is damaged, or not in the format expected"
        raise cannot(f"{reason}.") from error
    except DataError as error:
        raise cannot(error) from error


class Snapshot:
    """An input's files, listed once so that checking and writing see the same ones."""

    def __init__(self, path: Paths, span: Span | None = None) -> None:
        self.path, self._span, self.files = path, span, find_inputs(path, span)
        with explaining(path):
            self._stamps = _stamps(self.files)

    def require_unchanged(self, consequence: str = "nothing was written") -> None:
        try:
            is_same = _stamps(find_inputs(self.path, self._span)) == self._stamps
        except (OSError, DataError):
            is_same = False
        if not is_same:
            name = listing(each_of(self.path), most=3)
            raise _Explained(f"{name} changed while it was checked, so {consequence}.")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around a pass over the files. A change explains whatever else went wrong in it."""
        try:
            yield
        except Exception:
            self.require_unchanged(_NOT_ONE_TABLE)
            raise
        self.require_unchanged(_NOT_ONE_TABLE)


def _stamps(files: list[InputFile]) -> list[tuple[Path, int, int]]:
    return [(each.path, (s := each.path.stat()).st_mtime_ns, s.st_size) for each in files]


class TableFile(OriginalRows, ABC):
    """The file or files that hold one table. A column is read once, when it is first asked for."""

    version: int | None = None
    """That of a lake table's snapshot."""

    def __init__(self, options: FileOptions, needs: RequiredColumns) -> None:
        self.options, self.needs = options, needs
        self.spool = Spool()
        self.is_needed_later = False
        self.uses_duckdb = False  # for GX's own expectations
        self._columns: dict[int, StoredColumn] = {}
        self._checked: set[Path] = set()
        self._stored: dict[str, tuple[Batches, CsvStyle | None]] = {}

    @abstractmethod
    def headers(self) -> list[str]:
        """As the file spells them."""

    @abstractmethod
    def _read(self, places: Sequence[int]) -> Iterable[list[pd.Series]]:
        """The columns at these places among the headers, with proper types, batch by batch.

        There is at least one batch, and the batches are the same for any columns.
        """

    @abstractmethod
    def _as_stored(self, kind: str) -> tuple[Batches, CsvStyle | None]:
        """All rows and columns, for an output in this format."""

    def _is_categorical(self, place: int) -> bool:
        """Whether the file itself says so. Other columns that come as such are compact text."""
        return False

    def arrow_type(self, name: str) -> pa.DataType | None:
        """Return the type of a column's values, if the file itself states one."""
        return None

    def _without_null_values(self, cells: pd.Series) -> pd.Series:
        nulls = self.options.null_values
        return cells.mask(cells.isin(nulls)) if nulls else cells

    def _require(self, headers: list[str]) -> None:
        require_columns(self.needs.required, headers)

    def suite_names(self) -> dict[object, str]:
        return renaming(self.headers(), self.needs.named)

    @cached_property
    def names(self) -> list[str]:
        """The headers, as the suite spells them."""
        with self.explaining():
            names = as_wanted(self.headers(), self.needs.named)
            self._require(names)
            if not names:
                raise DataError(EMPTY_FILE)
            return names

    @cached_property
    def needed(self) -> list[int]:
        """The places of the columns that the suite reads."""
        wanted = [p for p, name in enumerate(self.names) if name in (self.needs.columns or ())]
        return wanted or list(range(len(self.names)))

    def columns(self, places: Sequence[int]) -> list[StoredColumn]:
        unread = [place for place in places if place not in self._columns]
        for start in range(0, len(unread), _COLUMNS_AT_ONCE):
            some = unread[start : start + _COLUMNS_AT_ONCE]
            columns = [StoredColumn(self.spool, self._is_categorical(place)) for place in some]
            with self.explaining():
                for batch in self._read(some):
                    for column, cells in zip(columns, batch, strict=True):
                        column.append(cells)
            self._columns.update(zip(some, columns, strict=True))
        return [self._columns[place] for place in places]

    def prepare(self, names: Collection[str]) -> None:
        """Reads those of these columns that the file has, in as few passes as it can."""
        self.columns([place for place, name in enumerate(self.names) if name in names])

    def column(self, name: str) -> StoredColumn:
        require_columns([name], self.names)
        return self.columns([self.names.index(name)])[0]

    @cached_property
    def edges(self) -> list[int]:
        """The position at which each batch begins, and last the number of rows."""
        return self.columns(self.needed)[0].edges

    def types(self, places: Collection[int] | None = None) -> list[str]:
        """For each header. Only these columns, or else those that were read, have one."""
        read = self._columns if places is None else places
        return [
            str(self._columns[place].dtype) if place in read else "not read"
            for place in range(len(self.names))
        ]

    def schema(self) -> dict[str, str]:
        """By the file's own headers. It does not depend on what else has been counted."""
        return dict(zip(self.headers(), self.types(self.needed), strict=True))

    @abstractmethod
    def explaining(self) -> AbstractContextManager[None]:
        """Turn what goes wrong while reading into an error that names the table."""

    def rows_for(self, output: Path) -> tuple[Batches, CsvStyle | None]:
        self.require_unchanged()
        if (kind := format_of(output)) not in self._stored:
            with self.explaining():
                self._stored[kind] = self._as_stored(kind)
        return self._stored[kind]

    def check(self, output: Path) -> None:
        """Once for each output, as it takes a pass over the file."""
        self.require_unchanged()
        if output not in self._checked:
            super().check(output)
            self._checked.add(output)


class PlainFiles(TableFile):
    """A table that consists of all the rows of some files."""

    def __init__(self, input: Snapshot, options: FileOptions, needs: RequiredColumns) -> None:
        super().__init__(options, needs)
        self.input = input

    @classmethod
    def peek(cls, path: Path, options: FileOptions, needs: RequiredColumns) -> Sequence[str] | None:
        """Return one file's headers, or None if only all its rows would tell them."""
        return None

    def explaining(self) -> AbstractContextManager[None]:
        return explaining(self.input.path, self.options.encoding)

    def require_unchanged(self) -> None:
        self.input.require_unchanged()
