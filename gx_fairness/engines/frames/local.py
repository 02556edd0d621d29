"""Rows that this process goes through in their order: those of a frame, or of a file."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from gx_fairness.core.counts import COPY_COLUMN, Array, Counts, Grouping
from gx_fairness.core.errors import ConfigError
from gx_fairness.engines.frames import joins, picking
from gx_fairness.engines.frames.cells import Cells
from gx_fairness.engines.frames.columns import FrameColumns
from gx_fairness.engines.frames.kinds import Change
from gx_fairness.engines.frames.output import FileOutput, write_removed_keys
from gx_fairness.engines.source import Join, Output, RowSource, Source
from gx_fairness.storage.batches import in_batch, rows_at_once
from gx_fairness.storage.locations import locate
from gx_fairness.storage.original import OriginalRows

# A change to the batch of that number.
Step = tuple[int, Change]


class LocalSource(RowSource):
    """Its rows come in at least one batch. Other sources are made by steps from those batches.

    Attributes:
        original: All rows of the frame or file that these come from, as an output needs them.
        lowered: The column of counts, if a repair has lowered them.
    """

    original: OriginalRows
    removal_order: Array | None = None
    lowered: str | None = None

    @property
    @abstractmethod
    def loaded(self) -> FrameColumns:
        """All rows in memory at once, in the columns that the suite needs."""

    @abstractmethod
    def batches(self, grouping: Grouping | None = None) -> Iterator[FrameColumns]:
        """With a grouping, each is ready to apply its conditions."""

    @abstractmethod
    def origins(self) -> Iterator[Array]:
        """For each batch, where its rows stand in that frame or file."""

    @abstractmethod
    def all_columns(self) -> Any:
        """A frame of all rows and of every column."""

    @abstractmethod
    def derived(self, steps: Iterable[Step]) -> "LocalSource": ...

    @abstractmethod
    def _kept(self, cells: Iterator[Array]) -> Iterable[Array]:
        """For several passes."""

    def where(self, rows: Any) -> "LocalSource":
        chosen = map(np.flatnonzero, [rows] if isinstance(rows, np.ndarray) else rows)
        return self.derived(enumerate(map(Change, chosen)))

    def without(self, added: Sequence[str]) -> "LocalSource":
        return self.derived(enumerate(Change(dropped=added) for _ in self.origins()))

    def join(self, join: Join) -> tuple["LocalSource", "LocalSource"]:
        taken = {name: joins.with_room_for_nulls(join.other.loaded[name]) for name in join.taken}
        is_unmatched = []

        def changes() -> Iterator[Change]:
            for rows in joins.matches(self.batches(), next(self.batches()), join):
                is_unmatched.append(np.packbits(rows < 0))
                yield Change(added={n: joins.cells_at(cells, rows) for n, cells in taken.items()})

        return self.derived(enumerate(changes())), self.where(map(np.unpackbits, is_unmatched))

    def repeated_keys(self, join: Join) -> int:
        return joins.repeated_keys(next(self.batches()), join)

    def gathered(self, rows: Array) -> "LocalSource":
        """The rows at these rising positions, out of `loaded`. For one of many scattered parts."""
        return self.derived([(0, Change(rows))])

    def cells(self, counts: Counts) -> Iterator[Array]:
        """For each batch, each row's position among the cells; −1 if its cell has no people."""
        narrow = np.min_scalar_type(-len(counts.cells) - 1)
        for batch in self.batches(counts.grouping):
            yield Cells(batch, counts.grouping).locate(counts).astype(narrow)

    def keep(self, counts: Counts, kept: Array, seed: int) -> "LocalSource":
        if column := counts.grouping.count_column:
            new = self.derived(self._lowering(counts, kept, seed, column))
            new.lowered = column
            return new
        cells = self._kept(self.cells(counts))
        staying = picking.staying(cells, counts, kept, seed, self.removal_order)
        return self.derived(enumerate(map(Change, staying)))

    def weigh(self, counts: Counts, factors: Array, column: str) -> "LocalSource":
        def changes() -> Iterator[Change]:
            old = counts.grouping.weight_column
            for batch, cell in zip(self.batches(), self.cells(counts), strict=True):
                weights = np.append(factors, 1)[cell]
                yield Change(added={column: weights * batch.number(old) if old else weights})

        return self.derived(enumerate(changes()))

    def repeat(self, counts: Counts, added: Array, seed: int) -> "LocalSource":
        def steps() -> Iterator[Step]:
            cells = self._kept(self.cells(counts))
            for number, cell in enumerate(cells):
                yield number, Change(added={COPY_COLUMN: np.zeros(len(cell), np.int64)})
            for number, times in enumerate(picking.copies(cells, counts, added, seed)):
                rows = np.repeat(np.arange(len(times)), times)
                for start in range(0, len(rows), size := rows_at_once(1)):
                    some = rows[start : start + size]
                    yield number, Change(some, {}, {COPY_COLUMN: np.ones(len(some), np.int64)})

        return self.derived(steps())

    def _lowering(self, counts: Counts, kept: Array, seed: int, column: str) -> Iterator[Step]:
        if self.removal_order is not None:
            raise ConfigError("A removal order cannot go with count_column, as no row is removed.")
        people = zip(self.cells(counts), (e.number(column) for e in self.batches()), strict=True)
        for number, lowered in enumerate(picking.lowered(people, counts, kept, seed)):
            yield number, Change(lowered={column: lowered})

    def output_at(self, table: str | None, path: str | None) -> Output:
        if path is None:
            raise ConfigError("Rows in memory or in a file go to a file, and not to output_table.")
        return FileOutput(self, locate(path))

    def check_keys(self, key_columns: Sequence[str], path: str) -> None:
        self.original.check_keys(key_columns, locate(path))

    def write_removed_keys(self, kept: Source, key_columns: Sequence[str], path: str) -> None:
        assert isinstance(kept, LocalSource)
        write_removed_keys(self, kept, key_columns, locate(path))

    def gx_engine(self) -> AbstractContextManager[Any]:
        from gx_fairness.gx_compat.batches import lent

        return lent(self.loaded.frame.to_pandas())


def at(batches: Iterable[Array], rows: Array) -> Array:
    """The values at these rising positions, counted through all batches."""
    found, start = [], 0
    for batch in batches:
        found.append(batch[in_batch(rows, start, len(batch))])
        start += len(batch)
    return np.concatenate(found)
