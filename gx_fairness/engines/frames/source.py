"""A pandas or Polars DataFrame, or an Arrow table, as a source."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from gx_fairness.core.counts import Array, Counts, Grouping
from gx_fairness.core.errors import ConfigError
from gx_fairness.engines.frames.cells import Cells, persons_in
from gx_fairness.engines.frames.columns import FrameColumns
from gx_fairness.engines.frames.kinds import Change, for_writing, is_lazy
from gx_fairness.engines.frames.local import LocalSource, Step
from gx_fairness.storage.original import OriginalRows


class FrameSource(LocalSource):
    """Its rows are one batch. `positions` says where they stood in the source `input`."""

    def __init__(self, frame: Any, removal_order: Array | None = None) -> None:
        super().__init__()
        self.frame, self.removal_order = frame, removal_order
        self.positions: Array | None = None
        self.input: FrameSource | None = None
        if removal_order is not None and np.shape(removal_order) != (len(self.columns.frame),):
            raise ConfigError(
                f"removal_order needs one number for each of the {len(self.columns.frame):,} rows, "
                f"but has shape {np.shape(removal_order)}."
            )

    @cached_property
    def original(self) -> OriginalRows:  # type: ignore[override]
        return OriginalRows(for_writing((self.input or self).all_columns()))

    @property
    def data(self) -> Any:
        return self.frame.lazy() if self.input and is_lazy(self.input.frame) else self.frame

    @cached_property
    def columns(self) -> FrameColumns:
        return FrameColumns(self.frame)

    @property
    def loaded(self) -> FrameColumns:
        return self.columns

    def batches(self, grouping: Grouping | None = None) -> Iterator[FrameColumns]:
        yield self.columns

    def origins(self) -> Iterator[Array]:
        yield np.arange(len(self.columns.frame)) if self.positions is None else self.positions

    def all_columns(self) -> Any:
        return self.columns.frame.native

    def schema(self) -> dict[str, str]:
        frame = self.columns.frame
        return dict(zip(frame.names, map(str, frame.types), strict=True))

    def row_count(self) -> int:
        return len(self.columns.frame)

    def locate(self, counts: Counts) -> Array | None:
        """Each counted row's position among the cells. None if a column is not in memory."""
        is_read = set(counts.grouping.columns) <= set(self.columns.frame.names)
        return Cells(self.columns, counts.grouping).locate(counts) if is_read else None

    def derived(self, steps: Iterable[Step]) -> "FrameSource":
        change = Change.joined([each for _, each in steps], len(self.columns.frame))
        new = FrameSource(self.columns.frame.changed(change))
        new.input, new.positions = self.input or self, self.positions
        if change.rows is not None:
            new.positions = change.rows if self.positions is None else self.positions[change.rows]
        return new

    def _count(self, grouping: Grouping) -> Counts:
        return Cells(self.columns, grouping, persons_in([self.columns], grouping)).count()

    def _kept(self, cells: Iterator[Array]) -> Iterable[Array]:
        return list(cells)
