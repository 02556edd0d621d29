"""A file as the output of a repair, written from the original rows of a frame or a file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gx_fairness.core.counts import COPY_COLUMN
from gx_fairness.core.errors import ConfigError, DataError
from gx_fairness.engines.frames.kinds import Change, as_frame
from gx_fairness.engines.frames.local import LocalSource
from gx_fairness.engines.source import Outlet, Output, Source
from gx_fairness.storage.atomic import replacing
from gx_fairness.storage.files import draft_rows, format_of
from gx_fairness.storage.locations import locate
from gx_fairness.storage.original import OriginalRows
from gx_fairness.storage.writing.base import Batches, Rows


class FileOutlet(Outlet):
    """Rows outside a view are neither written nor called removed."""

    def __init__(
        self, source: LocalSource, original: OriginalRows, count_column: str | None
    ) -> None:
        self.source, self.original, self.count_column = source, original, count_column

    def output_at(self, table: str | None, path: str | None) -> Output:
        if path is None:
            raise ConfigError("Rows in memory or in a file go to a file, and not to output_table.")
        return _FileOutput(self, locate(path))

    def check_keys(self, key_columns: Sequence[str], path: str) -> None:
        self.original.check_keys(key_columns, locate(path))

    def write_removed_keys(self, kept: Source, key_columns: Sequence[str], path: str) -> None:
        """Without `key_columns`, a row's key is its position in the input, counted from 0."""
        assert isinstance(kept, LocalSource)
        stays, place = np.zeros(self.source.input_size, dtype=bool), locate(path)
        for rows in kept.origins():
            stays[rows] = True

        def removed() -> Iterator[Change]:
            return (Change(rows[~stays[rows]]) for rows in self.source.origins())

        size = sum(len(each.rows) for each in removed())
        keys = Batches(size, lambda: (pd.DataFrame({"row": each.rows}) for each in removed()))
        if key_columns:
            keys = self._edited(self.original.keys(key_columns, place), removed, size)
        with replacing(place) as draft:
            draft_rows(keys, place, draft)
            self.original.require_unchanged()

    def draft(self, kept: Source, output: Path, draft: Path) -> None:
        assert isinstance(kept, LocalSource)
        before, (rows, style) = self.source.schema(), self.original.rows_for(output)
        added = {
            n: np.int64 if n == COPY_COLUMN else float for n in kept.schema() if n not in before
        }
        headers = {name: header for header, name in self.original.suite_names().items()}
        lowered = {name: headers.get(name, name) for name in filter(None, [self.count_column])}

        def changes() -> Iterator[Change]:
            for positions, batch in zip(kept.origins(), kept.batches(), strict=True):
                yield Change(
                    positions,
                    {header: batch.number(name) for name, header in lowered.items()},
                    {name: batch.number(name).astype(kind) for name, kind in added.items()},
                )

        draft_rows(self._edited(rows, changes, kept.row_count()), output, draft, style)
        self.original.require_unchanged()

    def _edited(self, rows: Batches, changes: Callable[[], Iterable[Change]], size: int) -> Batches:
        """Return the `size` rows that changes make of the input. There is at least one change."""
        if rows.size != self.source.input_size:
            raise DataError("The input has changed since it was validated.")

        def edited() -> Iterator[Rows]:
            batches = iter(rows.read())
            batch, start = next(batches), 0
            for change in [Change.joined([*changes()], rows.size)] if rows.is_whole else changes():
                if not size:
                    yield self._changed(batch, change)
                while len(change.rows):
                    if change.rows[0] < start:  # copies come after all the originals
                        batches = iter(rows.read())
                        batch, start = next(batches), 0
                    while change.rows[0] >= start + len(batch):
                        batch, start = next(batches), start + len(batch)
                    beyond = np.flatnonzero(change.rows >= start + len(batch))
                    end = beyond[0] if len(beyond) else len(change.rows)
                    yield self._changed(
                        batch, replace(change[:end], rows=change.rows[:end] - start)
                    )
                    change = change[end:]

        return Batches(size, edited)

    def _changed(self, batch: Rows, change: Change) -> Rows:
        if not isinstance(batch, pd.DataFrame):  # it stays in Arrow, as pandas would change types
            return as_frame(batch).changed(change)
        rows = as_frame(self.original.without_repeats(batch) if change.lowered else batch)
        is_numbered = batch.index.equals(pd.RangeIndex(len(batch))) and not batch.index.name
        changed = rows.changed(change)
        # Or Parquet would gain a column of row numbers.
        return changed.reset_index(drop=True) if is_numbered else changed


class _FileOutput(Output):
    """The rows are validated where they are, so they are written only when published."""

    def __init__(self, outlet: FileOutlet, path: Path) -> None:
        self.name, self._outlet, self._path = str(path), outlet, path

    def check(self) -> None:
        format_of(self._path)
        self._outlet.original.check(self._path)

    def store(self, rows: Source) -> Source:
        self._rows = rows
        return rows

    @contextmanager
    def publishing(self) -> Iterator[Source]:
        with replacing(self._path) as draft:
            self._outlet.draft(self._rows, self._path, draft)
            yield self._rows

    def discard(self) -> None:
        """A draft is removed as soon as publishing ends."""
