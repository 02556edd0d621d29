"""The partitions that a window needs. Skipping the others saves time, and changes no result."""

import datetime as dt
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import pyarrow as pa

from gx_fairness.core import dates
from gx_fairness.core.periods import Period
from gx_fairness.storage.reading.layout import header_key

T = TypeVar("T")


@dataclass
class Span:
    """The days that a run judges, by a window's column, which is read as the window reads it.

    Attributes:
        may_hold: Whether a file may have the column itself, which counts before a folder's name.
        has_skipped: Whether `files_within` has left out a file.
    """

    column: str
    period: Period
    timezone: str
    date_format: str | None
    null_values: Collection[str] = ()
    may_hold: Callable[[Path], bool] = lambda path: True
    has_skipped: bool = False

    def bounds_of_type(self, kind: pa.DataType) -> tuple[Any, Any] | None:
        """Return two dates or times that enclose the span, or None for any other type."""
        start, end = self._midnights()
        if pa.types.is_date(kind):
            return start.date(), end.date() - dt.timedelta(days=1)
        if not pa.types.is_timestamp(kind):
            return None
        if kind.tz:
            zone, utc = ZoneInfo(self.timezone), dt.timezone.utc
            start, end = (each.replace(tzinfo=zone).astimezone(utc) for each in (start, end))
        return start, end if kind.unit == "ns" else end - dt.timedelta(microseconds=1)

    def cells_within(self, cells: Sequence[T]) -> list[T] | None:
        """Return the cells in the span, or None unless every cell is a date beyond doubt.

        If none is in it, the first stays, so that the table still has its columns.
        """
        (start, end), zone, within = self._midnights(), ZoneInfo(self.timezone), []
        nulls = {each.strip() for each in self.null_values}
        for cell in cells:
            moment = dates.read_certain(str(cell), self.date_format)
            if moment is None or str(cell).strip() in nulls:
                return None
            if start <= dates.on_clock(moment, zone) < end:
                within.append(cell)
        return within or list(cells[:1])

    def files_within(self, folders: Mapping[Path, Mapping[str, str | None]]) -> set[Path]:
        """Leave out the files in folders like `day=2026-01-31` that lie outside the span."""
        cells = {
            path: cell
            for path, own in folders.items()
            for name, cell in own.items()
            if header_key(name) == header_key(self.column)
        }
        within = self.cells_within(list(dict.fromkeys(cells.values())))
        skipped = {path for path in cells if within is not None and cells[path] not in within}
        if not skipped or any(map(self.may_hold, cells)):
            return set(folders)
        self.has_skipped = True
        return folders.keys() - skipped

    def _midnights(self) -> tuple[dt.datetime, dt.datetime]:
        start, end = self.period.start, self.period.end
        return dt.datetime.combine(start, dt.time()), dt.datetime.combine(end, dt.time())
