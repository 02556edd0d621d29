"""A source's rows period by period, counted in one scan however many periods there are."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from gx_fairness.core.calendar import Calendar
from gx_fairness.core.columns import Columns
from gx_fairness.core.counts import Array, Counts, Grouping
from gx_fairness.core.errors import DataError
from gx_fairness.engines.frames.local import LocalSource
from gx_fairness.engines.source import RowSource, Source

if TYPE_CHECKING:
    from gx_fairness.engines.sql.counting import CountingColumns

_UNDATED = -1


def columns_for_periods(source: Source) -> Columns:
    """A period's rows lie anywhere in a file, so its columns are loaded once for all periods."""
    return source.loaded if isinstance(source, LocalSource) else source.columns


class Periods:
    """The periods between `edges`. The calendar is one of `columns_for_periods`.

    `remarks` gives those of a period by its number. It is asked only after a count, so that the
    rows without a date come from that scan.
    """

    def __init__(
        self,
        source: Source,
        calendar: Calendar,
        edges: Sequence[dt.date],
        remarks: Callable[[int], tuple[str, ...]] = lambda number: (),
    ) -> None:
        self.source, self.calendar, self.edges, self.remarks = source, calendar, edges, remarks
        self._groups: dict[Grouping, dict[int, list[Any]] | DataError] = {}

    def __iter__(self) -> Iterator[Source]:
        numbers = range(len(self.edges) - 1)
        if not isinstance(self.source, LocalSource):
            yield from (_RemotePeriod(self, number) for number in numbers)
            return
        for number in numbers:
            view = self.source.gathered(self._positions[number])
            view.remarks = self.remarks(number)
            yield view

    def require_dates(self) -> None:
        """Raise unless the calendar's column can be read as dates."""
        self.calendar.within(self.edges[0], self.edges[-1])

    @cached_property
    def _positions(self) -> list[Array]:
        rows = np.flatnonzero(self.calendar.within(self.edges[0], self.edges[-1]))
        period = np.asarray(self.calendar.numbers(self.edges))[rows].astype(np.int16)
        ends = np.cumsum(np.bincount(period, minlength=len(self.edges) - 1))
        return np.split(rows[np.argsort(period, kind="stable")], ends[:-1])

    @cached_property
    def undated(self) -> int:
        """How many rows have no date, and so lie in no period."""
        if isinstance(self.source, LocalSource):
            return int(self.calendar.undated().sum())
        return self.size(_UNDATED)

    def size(self, number: int) -> int:
        """From a scan that has been made, if one counted all rows."""
        if isinstance(self.source, LocalSource):
            return len(self._positions[number])
        whole = (g for g, found in self._groups.items() if not g.where and isinstance(found, dict))
        grouping = next(whole, Grouping(()))
        return sum(row[len(grouping.keys) + 1] for row in self.groups(grouping).get(number, []))

    def groups(self, grouping: Grouping) -> dict[int, list[Any]]:
        """A failure is kept too, or every period would scan again."""
        if grouping not in self._groups:
            try:
                self._groups[grouping] = self.columns.groups_by_part(grouping, *self._parts)
            except DataError as error:
                self._groups[grouping] = error
        if isinstance(found := self._groups[grouping], DataError):
            raise found
        return found

    @property
    def columns(self) -> "CountingColumns":
        return cast("CountingColumns", self.source.columns)

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        calendar, edges = self.calendar, self.edges
        number = self.columns.case([(calendar.undated(), _UNDATED)], calendar.numbers(edges))
        return number, calendar.within(edges[0], edges[-1]) | calendar.undated()


class _RemotePeriod(Source):
    """Its counts come from the scan of all periods. GX's own expectations get a view."""

    def __init__(self, periods: Periods, number: int) -> None:
        super().__init__()
        self._periods, self._number = periods, number

    @property
    def remarks(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._periods.remarks(self._number)

    @property
    def data(self) -> Any:
        return self._view.data

    @property
    def columns(self) -> Columns:
        return self._periods.columns

    def schema(self) -> dict[str, str]:
        return self._periods.source.schema()

    def row_count(self) -> int:
        return self._periods.size(self._number)

    def _count(self, grouping: Grouping) -> Counts:
        if any(key.is_fitted for key in grouping.keys):  # no other period would ask for it
            return self._view.count(grouping)
        groups = self._periods.groups(grouping).get(self._number, [])
        return self._periods.columns.counts_of(grouping, groups, more_keys=1)

    def gx_engine(self) -> AbstractContextManager[Any]:
        return self._view.gx_engine()

    @cached_property
    def _view(self) -> Source:
        periods = self._periods
        rows = periods.calendar.within(*periods.edges[self._number : self._number + 2])
        return cast(RowSource, periods.source).where(rows)
