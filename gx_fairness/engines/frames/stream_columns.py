"""The columns of a streamed source. All rows tell what they hold, and each batch is tested."""

import datetime as dt
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gx_fairness.core.columns import Columns, ColumnType
from gx_fairness.core.labels import Label
from gx_fairness.engines.frames.columns import FrameColumns, factorize
from gx_fairness.engines.frames.pieces import PieceColumns
from gx_fairness.storage.batches import is_coded, whole

if TYPE_CHECKING:
    from gx_fairness.engines.frames.stream import StreamSource


@dataclass(frozen=True)
class Term:
    """An expression, as the function that gives its value for a batch of a stream."""

    stream: "StreamSource"
    of: Callable[[PieceColumns], Any]

    def __iter__(self) -> Iterator[Any]:
        return map(self.of, self.stream.batches())

    def __and__(self, other: "Term") -> "Term":
        return Term(self.stream, lambda batch: self.of(batch) & other.of(batch))

    def __or__(self, other: "Term") -> "Term":
        return Term(self.stream, lambda batch: self.of(batch) | other.of(batch))

    def __invert__(self) -> "Term":
        return Term(self.stream, lambda batch: ~self.of(batch))


class StreamColumns(Columns):
    """Memory holds the distinct values of a column whose labels are asked for, and no rows."""

    def __init__(self, stream: "StreamSource") -> None:
        super().__init__()
        self._stream = stream
        self._distinct: dict[str, FrameColumns] = {}
        self._first = next(stream.batches())

    def _values(self, column: str) -> FrameColumns:
        """The column with each value once, in the order in which they first occur."""
        if column not in self._distinct:
            batches = (_once(batch[column], column) for batch in self._stream.batches())
            values = _once(whole(batches, self._stream.dtype(column)), column)
            self._distinct[column] = FrameColumns(values.to_frame(column))
        return self._distinct[column]

    def _term(self, method: Callable[..., Any], *arguments: Any) -> Term:
        """It is tried at once, so that a type which does not fit is refused where it is used."""

        def of(batch: PieceColumns) -> Any:
            return method(batch, *(e.of(batch) if isinstance(e, Term) else e for e in arguments))

        of(self._first)
        return Term(self._stream, of)

    def type(self, column: str) -> ColumnType:
        cells = self._first[column]
        is_told_by_values = is_coded(cells) or cells.dtype.kind == "O"
        return (self._values(column) if is_told_by_values else self._first).type(column)

    def is_plain(self, column: str) -> bool:
        return self._values(column).is_plain(column)

    def zone(self, column: str) -> dt.tzinfo | None:
        return self._first.zone(column)

    def labels(self, column: str) -> list[Label]:
        return self._values(column).labels(column)

    def value(self, column: str) -> Term:
        return self._term(FrameColumns.value, column)

    def number(self, column: str) -> Term:
        return self._term(FrameColumns.number, column)

    def seconds(self, column: str) -> Term:
        return self._term(FrameColumns.seconds, column)

    def has_label(self, column: str, labels: Sequence[Label]) -> Term:
        return self._term(FrameColumns.per_row, column, dict.fromkeys(labels, True), False)

    def has_number(self, column: str, numbers: Sequence[float]) -> tuple[Term, Collection[Label]]:
        present = {
            n for batch in self._stream.batches() for n in batch.has_number(column, numbers)[1]
        }
        return Term(self._stream, lambda batch: batch.has_number(column, numbers)[0]), present

    def look_up(
        self, column: str, labels: Sequence[Label], numbers: Sequence[float | None]
    ) -> Term:
        of_label = dict(zip(labels, np.array(numbers, dtype=float), strict=True))
        return Term(self._stream, lambda batch: pd.Series(batch.per_row(column, of_label, np.nan)))

    def compare(self, term: Term, sign: str, value: Any) -> Term:
        return self._term(FrameColumns.compare, term, sign, value)

    def compare_terms(self, first: Term, sign: str, second: Term) -> Term:
        return self._term(FrameColumns.compare_terms, first, sign, second)

    def compare_time(self, column: str, sign: str, moment: dt.datetime) -> Term:
        return self._term(FrameColumns.compare_time, column, sign, moment)

    def is_missing(self, column: str) -> Term:
        return self._term(FrameColumns.is_missing, column)

    def negate(self, test: Term) -> Term:
        return ~test

    def hold_somewhere(self, tests: Sequence[Term]) -> list[bool]:
        return [any(map(np.any, test)) for test in tests]

    def verbatim(self, condition: str) -> Term:
        """It may compare a row with all the others, as `x > x.mean()` does."""
        rows = self._stream.loaded.verbatim(condition)
        return Term(self._stream, lambda batch: rows[batch.span])


def _once(column: pd.Series, name: str) -> pd.Series:
    codes, _ = factorize(column, name)
    return column[~pd.Series(codes).duplicated().to_numpy()]
