"""One batch of a streamed source, whose columns are fetched when they are used."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gx_fairness.core.counts import Array
from gx_fairness.core.errors import require_columns
from gx_fairness.engines.frames.columns import FrameColumns
from gx_fairness.engines.frames.kinds import Change, as_frame
from gx_fairness.storage.batches import spelled_out
from gx_fairness.storage.reading.base import TableFile
from gx_fairness.storage.spool import Spool


@dataclass(frozen=True)
class Piece:
    """`rows` gives its rising positions in the file, and `own` its new or changed columns."""

    file: TableFile
    size: int
    rows: Callable[[], range | Array]
    own: Mapping[str, Callable[[], pd.Series]] = field(default_factory=dict)

    def positions(self) -> Array:
        rows = self.rows()
        return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows

    def column(self, name: str) -> pd.Series:
        if name in self.own:
            return self.own[name]()
        require_columns(
            [name], [*self.file.names, *(n for n in self.own if n not in self.file.names)]
        )
        return self.file.column(name).take(self.rows())

    def after(self, change: Change, spool: Spool) -> "Piece":
        size, rows = self.size, self.rows
        own = {name: fetch for name, fetch in self.own.items() if name not in change.dropped}
        if change.rows is not None:
            size, rows = len(change.rows), spool.put(self.positions()[change.rows])
            own = {
                n: spool.put(f().take(change.rows).reset_index(drop=True)) for n, f in own.items()
            }
        for name, counts in change.lowered.items():
            old = spelled_out(self.column(name), self.file.column(name).dtype).to_frame(name)
            own[name] = spool.put(as_frame(old).changed(Change(lowered={name: counts}))[name])
        own |= {name: spool.put(pd.Series(values)) for name, values in change.added.items()}
        return Piece(self.file, size, rows, own)


class PieceColumns(FrameColumns):
    """`span` is where the piece lies among the rows of its source."""

    def __init__(self, piece: Piece, start: int) -> None:
        super().__init__(pd.DataFrame(index=pd.RangeIndex(piece.size)))
        self._piece, self.span = piece, slice(start, start + piece.size)

    def __getitem__(self, column: str) -> pd.Series:
        if column not in self._read:
            self._read[column] = self._piece.column(column)
        return self._read[column]
