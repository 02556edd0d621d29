"""The rows of a file as a source, which goes through them batch by batch."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gx_fairness.core import dates
from gx_fairness.core.conditions import Selection, select
from gx_fairness.core.counts import Array, Counts, Grouping
from gx_fairness.engines.frames.cells import conditions_of, count_batches
from gx_fairness.engines.frames.columns import FrameColumns
from gx_fairness.engines.frames.kinds import Change
from gx_fairness.engines.frames.local import LocalSource, Step
from gx_fairness.engines.frames.pieces import Piece, PieceColumns
from gx_fairness.engines.frames.source import FrameSource
from gx_fairness.engines.frames.stream_columns import StreamColumns
from gx_fairness.storage.batches import TEXT, rows_at_once, side_by_side, whole
from gx_fairness.storage.reading.base import TableFile
from gx_fairness.storage.spool import Spooled

# Up to so many rows, a search may keep a byte for each row and column, which saves it passes.
_MOST_LOCATED = 5_000_000


class StreamSource(LocalSource):
    """Any column of the file can be counted. `data` loads those that the suite needs."""

    def __init__(self, file: TableFile, pieces: Iterable[Piece]) -> None:
        super().__init__()
        self.file, self.original, every = file, file, list(pieces)
        self._pieces = [each for each in every if each.size] or every[:1]

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled result holds its rows, as the spool does not outlive this process."""
        return FrameSource, (self.data,)

    @property
    def data(self) -> pd.DataFrame:
        return self.loaded.frame.native

    @cached_property
    def columns(self) -> StreamColumns:
        return StreamColumns(self)

    @cached_property
    def loaded(self) -> FrameColumns:
        return FrameColumns(self._frame(self.file.needed))

    @cached_property
    def _own_types(self) -> dict[str, Any]:
        """Of the columns that a step added."""
        own = self._pieces[0].own
        return {name: own[name]().dtype for name in own if name not in self.file.names}

    def dtype(self, column: str) -> Any:
        own = self._own_types
        return own[column] if column in own else self.file.column(column).dtype

    def schema(self) -> dict[str, str]:
        own = {name: str(each) for name, each in self._own_types.items()}
        return dict(zip(self.file.names, self.file.types(), strict=True)) | own

    def row_count(self) -> int:
        return sum(each.size for each in self._pieces)

    def batches(self, grouping: Grouping | None = None) -> Iterator[PieceColumns]:
        conditions = conditions_of(grouping) if grouping else []
        tests = {each: select(each, self.columns).rows for each in conditions}
        if grouping:
            self.file.prepare(grouping.columns)
        start = 0
        for piece in self._pieces:
            batch = self._only_batch if len(self._pieces) == 1 else PieceColumns(piece, start)
            for condition in tests.keys() - batch.selections.keys():
                batch.selections[condition] = Selection(tests[condition].of(batch), ())
            yield batch
            start += piece.size

    @cached_property
    def _only_batch(self) -> PieceColumns:
        return PieceColumns(self._pieces[0], 0)

    def origins(self) -> Iterator[Array]:
        return (each.positions() for each in self._pieces)

    def locate(self, counts: Counts) -> Array | None:
        """Each counted row's position among the cells. None if the rows are too many."""
        is_few = self.row_count() <= _MOST_LOCATED
        return np.concatenate(list(self.cells(counts))).astype(np.int32) if is_few else None

    def all_columns(self) -> pd.DataFrame:
        return self._frame(range(len(self.file.names))).reset_index(drop=True)

    def derived(self, steps: Iterable[Step]) -> "StreamSource":
        spool = self.file.spool.branch()
        return StreamSource(self.file, (self._pieces[n].after(e, spool) for n, e in steps))

    def gathered(self, rows: Array) -> "StreamSource":
        frame, size = self.loaded.frame.native, rows_at_once(1)

        def piece(some: Array) -> Piece:
            def column(name: str) -> pd.Series:
                return frame[name].take(some).reset_index(drop=True)

            names = frame.columns[~frame.columns.duplicated(keep=False)]
            positions = frame.index[some].to_numpy()
            return Piece(
                self.file, len(some), lambda: positions, {n: partial(column, n) for n in names}
            )

        starts = range(0, max(len(rows), 1), size)
        return StreamSource(self.file, (piece(rows[start : start + size]) for start in starts))

    def with_times(self, column: str) -> "StreamSource":
        """Return the rows with a column of times in place of its text, if all of that is ISO."""
        for is_zoned in (False, True) if self.dtype(column) == TEXT else ():
            times = (dates.read_iso(batch[column], is_zoned) for batch in self.batches())
            with suppress(ValueError, pa.ArrowException):
                return self.derived(enumerate(Change(added={column: own}) for own in times))
        return self

    def parts(self) -> Iterator["StreamSource"]:
        """Yield a source for each batch."""
        return (StreamSource(self.file, [piece]) for piece in self._pieces)

    @contextmanager
    def gx_engine(self) -> Iterator[Any]:
        if not self.file.uses_duckdb:
            with super().gx_engine() as engine:
                yield engine
            return
        from gx_fairness.engines.sql.duckdb_batches import in_duckdb

        frames = (part.data for part in self.parts())
        with in_duckdb(frames, self.file) as rows, rows.gx_engine() as engine:
            yield engine

    def _count(self, grouping: Grouping) -> Counts:
        return count_batches(partial(self.batches, grouping), grouping)

    def _kept(self, cells: Iterator[Array]) -> Iterable[Array]:
        return Spooled(cells, self.file.spool.branch())

    def _frame(self, places: Sequence[int]) -> pd.DataFrame:
        """The file's columns at these places, and the added ones. Its index has the origins."""
        names, pieces, columns = [self.file.names[p] for p in places], self._pieces, []
        with self.file.explaining():
            for name, stored in zip(names, self.file.columns(places), strict=True):
                cells = (p.own[name]() if name in p.own else stored.take(p.rows()) for p in pieces)
                columns.append(whole(cells, stored.dtype))
            for name, dtype in self._own_types.items():
                columns.append(whole((each.own[name]() for each in pieces), dtype))
        frame = side_by_side(columns, [*names, *self._own_types])
        is_all = len(frame) == self.file.edges[-1] and all(type(e.rows()) is range for e in pieces)
        return frame if is_all else frame.set_axis(np.concatenate(list(self.origins())))
