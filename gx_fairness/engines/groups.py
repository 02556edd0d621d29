"""What a pushed-down GROUP BY returns, read as counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from gx_fairness.counts import MAX_CELLS, Counts, Grouping
from gx_fairness.errors import DataError
from gx_fairness.labels import to_label

# One more than may be, so that an ID column is refused without fetching it.
GROUP_LIMIT = MAX_CELLS + 1
CHANGED = "The data changed while it was being repaired, or does not read the same way twice."

Spelling = tuple[str, ...]


@dataclass(frozen=True)
class Groups:
    """Each row has the keys, their spellings if asked for, the count, `sums` and `strays`.

    A spelling is a key as the engine prints it. Rows are found again by it, because a date, a
    NaN or a decimal that has been through Python may no longer equal its original.
    """

    grouping: Grouping
    rows: Sequence[Sequence[Any]]
    sums: Sequence[str]
    strays: Sequence[str]

    def counts(self) -> Counts:
        keys, width = self.grouping.keys, 1 + len(self.sums) + len(self.strays)
        cells = self._cells()
        if len(cells) >= GROUP_LIMIT:
            columns = zip(keys, zip(*cells, strict=True), strict=True)
            raise self.grouping.too_many_cells({k.column: len(set(seen)) for k, seen in columns})
        sizes, *rest = ([row[index] for row in self.rows] for index in range(-width, 0))
        for column, texts in zip(self.strays, rest[len(self.sums) :], strict=True):
            for text in filter(None, texts):
                raise DataError(f"Column {column!r} must hold numbers, but holds {text!r}.")
        return Counts.of(self.grouping, cells, sizes, **dict(zip(self.sums, rest, strict=False)))

    def spellings(self, counts: Counts) -> dict[Spelling, int]:
        """The position among the cells of `counts` that each spelling stands for."""
        if self.counts() != counts:
            raise DataError(CHANGED)
        position = {cell: index for index, cell in enumerate(counts.cells)}
        width = len(self.grouping.keys)
        return {
            tuple(row[width : 2 * width]): position[tuple(map(to_label, cell))]
            for row, cell in zip(self.rows, self._cells(), strict=True)
        }

    def _cells(self) -> list[tuple[object, ...]]:
        return [tuple(self._values(row)) for row in self.rows]

    def _values(self, row: Sequence[Any]) -> Iterable[object]:
        for key, value in zip(self.grouping.keys, row, strict=False):
            if isinstance(value, list | dict | tuple):
                raise nested_values(key.column)
            yield bytes(value) if isinstance(value, memoryview | bytearray) else value


def nested_values(column: str) -> DataError:
    return DataError(
        f"Column {column!r} holds lists or other nested values, which cannot be labels."
    )
