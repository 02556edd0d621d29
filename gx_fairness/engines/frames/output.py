"""A file as the output of a repair, written from the original rows of a frame or a file.

Rows that a source's window left out are neither written nor called removed.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gx_fairness.core.counts import COPY_COLUMN
from gx_fairness.engines.frames.kinds import Change, as_frame
from gx_fairness.engines.source import Output, Source
from gx_fairness.storage.atomic import replacing
from gx_fairness.storage.files import draft_rows, format_of
from gx_fairness.storage.writing.base import Batches, Rows

if TYPE_CHECKING:
    from gx_fairness.engines.frames.local import LocalSource


class FileOutput(Output):
    """The rows are validated where they are, so they are written only when published."""

    def __init__(self, source: "LocalSource", path: Path) -> None:
        self.name, self._source, self._path = str(path), source, path

    def check(self) -> None:
        format_of(self._path)
        self._source.original.check(self._path)

    def store(self, rows: "LocalSource") -> Source:
        self._kept = rows
        return rows

    @contextmanager
    def publishing(self) -> Iterator[Source]:
        source = self._source
        with replacing(self._path) as draft:
            rows, style = source.original.rows_for(self._path)
            kept = _edited(source, rows, self._changes, self._kept.row_count())
            draft_rows(kept, self._path, draft, style)
            source.original.require_unchanged()
            yield self._kept

    def _changes(self) -> Iterator[Change]:
        kept, before = self._kept, self._source.schema()
        new = {n: np.int64 if n == COPY_COLUMN else float for n in kept.schema() if n not in before}
        headers = {name: header for header, name in self._source.original.suite_names().items()}
        counts = [kept.lowered] if kept.lowered else []
        for positions, batch in zip(kept.origins(), kept.batches(), strict=True):
            lowered = {headers.get(name, name): batch.number(name) for name in counts}
            added = {name: batch.number(name).astype(kind) for name, kind in new.items()}
            yield Change(positions, lowered, added)

    def discard(self) -> None:
        """A draft is removed as soon as publishing ends."""


def write_removed_keys(
    source: "LocalSource", kept: "LocalSource", key_columns: Sequence[str], path: Path
) -> None:
    """Write the keys of the rows that went or, without any, their positions, counted from 0."""
    stays = np.zeros(max(rows.max(initial=0) for rows in source.origins()) + 1, dtype=bool)
    for rows in kept.origins():
        stays[rows] = True

    def removed() -> Iterator[Change]:
        return (Change(rows[~stays[rows]]) for rows in source.origins())

    size = sum(len(each.rows) for each in removed())
    keys = Batches(size, lambda: (pd.DataFrame({"row": each.rows}) for each in removed()))
    if key_columns:
        keys = _edited(source, source.original.keys(key_columns, path), removed, size)
    with replacing(path) as draft:
        draft_rows(keys, path, draft)
        source.original.require_unchanged()


def _edited(
    source: "LocalSource", rows: Batches, changes: Callable[[], Iterable[Change]], size: int
) -> Batches:
    """Return the `size` rows that changes make of the input. There is at least one change."""

    def changed(batch: Rows, change: Change) -> Rows:
        if not isinstance(batch, pd.DataFrame):  # it stays in Arrow, as pandas would change types
            return as_frame(batch).changed(change)
        is_numbered = batch.index.equals(pd.RangeIndex(len(batch))) and not batch.index.name
        batch = source.original.without_repeats(batch) if change.lowered else batch
        batch = as_frame(batch).changed(change)
        # Or Parquet would gain a column of row numbers.
        return batch.reset_index(drop=True) if is_numbered else batch

    def edited() -> Iterator[Rows]:
        batches = iter(rows.read())
        batch, start = next(batches), 0
        for change in [Change.joined([*changes()], rows.size)] if rows.is_whole else changes():
            if not size:
                yield changed(batch, change)
            while len(change.rows):
                if change.rows[0] < start:  # copies come after all the originals
                    batches = iter(rows.read())
                    batch, start = next(batches), 0
                while change.rows[0] >= start + len(batch):
                    batch, start = next(batches), start + len(batch)
                beyond = np.flatnonzero(change.rows >= start + len(batch))
                end = beyond[0] if len(beyond) else len(change.rows)
                yield changed(batch, replace(change[:end], rows=change.rows[:end] - start))
                change = change[end:]

    return Batches(size, edited)
