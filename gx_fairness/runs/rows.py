"""The rows that a run judges: the data, within its window, with the joined columns."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import cast

import pandas as pd

from gx_fairness.config.model import Data, JoinedData
from gx_fairness.config.windows import Window
from gx_fairness.core.calendar import Calendar
from gx_fairness.core.counts import Untold
from gx_fairness.core.errors import DataError, require_columns
from gx_fairness.core.open_conditions import is_null
from gx_fairness.core.periods import Period
from gx_fairness.engines.frames.columns import FrameColumns
from gx_fairness.engines.frames.stream import StreamSource
from gx_fairness.engines.periods import Periods, columns_for_periods
from gx_fairness.engines.source import Join, RowSource, Source
from gx_fairness.runs.joins import needs_of_data, open_joins, unmatched_remark
from gx_fairness.runs.sources import Opened, open_source
from gx_fairness.storage.partitions import Span
from gx_fairness.storage.reading.base import RequiredColumns


@dataclass(frozen=True)
class Rows:
    """All the data, and the files on this machine that it is read from, if any."""

    source: RowSource
    files: Sequence[Path]
    window: Window | None
    joins: Sequence[tuple[Join, JoinedData]]

    @property
    def joined(self) -> list[str]:
        """The columns that the joins add, which are never written."""
        return [name for join, _ in self.joins for name in join.taken]

    def view(self, period: Period | None = None) -> RowSource:
        source, remarks, undated = self.source, tuple[str, ...](), 0
        if self.window and period:
            calendar = self.window.calendar(self._timed(source).columns)
            with self._explaining():
                undated = source.where(calendar.undated()).row_count()
                if undated:
                    _require_a_date(self.window, undated, source.row_count())
                remarks += self.window.remarks(undated)
                source = source.where(calendar.within(period.start, period.end))
        for join, settings in self.joins:
            source, unmatched = source.join(join)
            remarks += unmatched_remark(settings, unmatched.row_count())
        source.remarks = remarks
        if undated:
            source.untold = lambda: self._undated
        return source

    @cached_property
    def _undated(self) -> list[Untold]:
        """The rows without a date, among those of all periods."""
        column, source = cast(Window, self.window).column, self.source
        for join, _ in self.joins:
            source = source.join(join)[0]
        return [Untold("no_date", [column], is_null(column), source)]

    def by_period(self, edges: Sequence[dt.date]) -> Iterator[Source]:
        window, source, unmatched = cast(Window, self.window), self.source, []
        for join, settings in self.joins:
            source, strays = source.join(join)
            unmatched.append((settings, Periods(*self._with_calendar(strays, edges), edges)))

        all_rows = cache(source.row_count)

        def remarks(number: int) -> tuple[str, ...]:
            if periods.undated and not periods.size(number):  # as all rows may take another scan
                with self._explaining():
                    _require_a_date(window, periods.undated, all_rows())
            said = window.remarks(periods.undated)
            for settings, strays in unmatched:
                said += unmatched_remark(settings, strays.size(number))
            return said

        periods = Periods(*self._with_calendar(source, edges), edges, remarks)
        with self._explaining():
            periods.require_dates()

        def with_undated(period: Source) -> Source:
            period.untold = lambda: self._undated if periods.undated else []
            return period

        return map(with_undated, periods)

    def _timed(self, source: Source) -> Source:
        """Return the same rows, with times for the window's text if a file has them in ISO."""
        window = cast(Window, self.window)
        if isinstance(source, StreamSource) and not window.date_format:
            return source.with_times(window.column)
        return source

    def _with_calendar(self, source: Source, edges: Sequence[dt.date]) -> tuple[Source, Calendar]:
        """Return at least the rows between the edges and those without a date, and their days."""
        window, timed = cast(Window, self.window), self._timed(source)
        if timed is source:
            return source, window.calendar(columns_for_periods(source))
        calendar = window.calendar(timed.columns)
        rows = calendar.within(edges[0], edges[-1]) | calendar.undated()
        source, timed = (cast(StreamSource, each).where(rows) for each in (source, timed))
        times = pd.concat([each[window.column] for each in timed.batches()], ignore_index=True)
        return source, window.calendar(FrameColumns(times.to_frame(window.column)))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            raise DataError("Cannot apply the window. ", error) from error


def _require_a_date(window: Window, undated: int, rows: int) -> None:
    """Without any, every period would seem to be a quiet one."""
    if undated == rows:
        raise DataError(f"Column {window.column!r} is empty in every row.")


@contextmanager
def open_rows(
    given: RowSource | None,
    data: Data | None,
    folder: Path,
    needs: RequiredColumns,
    window: Window | None = None,
    period: Period | None = None,
) -> Iterator[Rows]:
    """`given` takes the place of the rows that `data` names, and is joined as they would be.

    With a period, partitions that lie outside it may be left out.
    """
    settings = (data and data.join) or []
    own = needs_of_data(needs, settings)
    if window:
        own = own.with_codes([window.column])
    opening: AbstractContextManager[Opened]
    if given:
        opening = nullcontext(Opened(given))
    else:
        data, span = cast(Data, data), None
        if window and period:
            span = Span(
                window.column, period, window.timezone, window.date_format, data.null_values
            )
        opening = open_source(data, folder, own, span)
    with opening as opened, open_joins(opened.source, data, folder, needs) as joins:
        if window:
            require_columns([window.column], opened.source.schema())
        yield Rows(opened.source, opened.files, window, list(zip(joins, settings, strict=True)))
