"""A pandas or Polars DataFrame, or an Arrow table, as a source."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gx_fairness.core.counts import Array, Counts, Grouping
from gx_fairness.core.errors import ConfigError
from gx_fairness.engines.frames.cells import Cells, persons_in
from gx_fairness.engines.frames.columns import FrameColumns
from gx_fairness.engines.frames.kinds import Change, as_frame
from gx_fairness.engines.frames.local import LocalSource, Step


class FrameSource(LocalSource):
    """Its rows are one batch. `positions` says where they stood in the frame `input`."""

    def __init__(
        self,
        frame: Any,
        removal_order: Array | None = None,
        positions: Array | None = None,
        input: Any = None,
    ) -> None:
        super().__init__()
        size = len(as_frame(frame))
        if removal_order is not None and np.shape(removal_order) != (size,):
            raise ConfigError(
                f"removal_order needs one number for each of the {size:,} rows, "
                f"but has shape {np.shape(removal_order)}."
            )
        self.frame, self.removal_order, self.positions = frame, removal_order, positions
        self.input = frame if input is None else input

    @property
    def data(self) -> Any:
        return self.frame

    @cached_property
    def columns(self) -> FrameColumns:
        return FrameColumns(self.frame)

    @property
    def loaded(self) -> FrameColumns:
        return self.columns

    @property
    def input_size(self) -> int:
        return len(self.input)

    def batches(self, grouping: Grouping | None = None) -> Iterator[FrameColumns]:
        yield self.columns

    def origins(self) -> Iterator[Array]:
        yield np.arange(self.row_count()) if self.positions is None else self.positions

    def all_columns(self, rows: Array | None = None) -> Any:
        return self.frame if rows is None else self.columns.frame.changed(Change(rows))

    def schema(self) -> dict[str, str]:
        frame = self.columns.frame
        return dict(zip(map(str, frame.names), map(str, frame.types), strict=True))

    def row_count(self) -> int:
        return len(self.frame)

    def locate(self, counts: Counts) -> Array | None:
        """Each counted row's position among the cells. None if a column is not in memory."""
        is_read = set(counts.grouping.columns) <= set(self.columns.frame.names)
        return Cells(self.columns, counts.grouping).locate(counts) if is_read else None

    def derived(self, steps: Iterable[Step]) -> "FrameSource":
        change, positions = (
            Change.joined([each for _, each in steps], len(self.frame)),
            self.positions,
        )
        if change.rows is not None:
            positions = change.rows if positions is None else positions[change.rows]
        return FrameSource(
            self.columns.frame.changed(change), positions=positions, input=self.input
        )

    def without(self, names: Sequence[str]) -> "FrameSource":
        frame = self.columns.frame.changed(Change(), names)
        return FrameSource(frame, positions=self.positions, input=self.input)

    def _count(self, grouping: Grouping) -> Counts:
        return Cells(self.columns, grouping, persons_in([self.columns], grouping)).count()

    def _kept(self, cells: Iterator[Array]) -> Iterable[Array]:
        return list(cells)
