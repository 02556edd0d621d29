"""The cells of a sheet, kept batch by batch, so that each rule can look at all of them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gx_fairness.core.counts import Array
from gx_fairness.storage.batches import is_coded
from gx_fairness.storage.spool import Spool

Test: TypeAlias = Callable[[pd.Series], Array | pd.Series]


class Batch:
    """The rows of a frame that do not go. Its index has their numbers in the file."""

    def __init__(self, frame: pd.DataFrame, goes: Array, spool: Spool) -> None:
        if goes.any():  # their cells must not count when a column's type is told
            frame = pd.DataFrame({p: _without_unused_texts(c) for p, c in frame[~goes].items()})
        self.size, self.numbers = len(frame), spool.put(frame.index)
        self.columns = [spool.put(cells.reset_index(drop=True)) for _, cells in frame.items()]

    def frame(self, places: Iterable[int] | None = None) -> pd.DataFrame:
        places = range(len(self.columns)) if places is None else places
        columns = {place: self.columns[place]() for place in places}
        return pd.DataFrame(columns, range(self.size), copy=False).set_axis(self.numbers())

    def rows(self, is_chosen: Array, once: bool = False) -> Iterator[tuple[int, list[Any]]]:
        """Yield the number and the cells of each chosen row, or `once` of those that are equal."""
        if is_chosen.any():
            rows = self.frame()[is_chosen]
            for number, *row in (rows.drop_duplicates() if once else rows).itertuples(name=None):
                yield number, row


class Grid:
    """The rows that are not blank. Columns are named by their places."""

    def __init__(self, frames: Iterable[pd.DataFrame], spool: Spool) -> None:
        self._batches, self._spool = [Batch(f, _are_blank_rows(f), spool) for f in frames], spool

    def __iter__(self) -> Iterator[Batch]:
        return (batch for batch in self._batches if batch.size)

    def column(self, place: int) -> Iterator[pd.Series]:
        return (batch.columns[place]() for batch in self)

    def tail(self, count: int) -> pd.DataFrame:
        rows: list[tuple[int, list[Any]]] = []
        for batch in reversed(self._batches):
            rows[:0] = batch.rows(np.arange(batch.size, 0, -1) <= count - len(rows))
        return pd.DataFrame([row for _, row in rows], [number for number, _ in rows], dtype=object)

    def drop(self, numbers: Collection[int]) -> None:
        for place, batch in enumerate(self._batches):
            if len(numbers) and (goes := batch.numbers().isin(numbers)).any():
                self._batches[place] = Batch(batch.frame(), goes, self._spool)


def cells_that(column: pd.Series, test: Test) -> Array:
    """Which cells pass a test. Of compact text, it sees each distinct cell once."""
    if not is_coded(column):
        return np.asarray(test(column), dtype=bool)
    passes = np.asarray(test(pd.Series(column.cat.categories)), dtype=bool)
    return passes[column.array.codes] if passes.any() else np.zeros(len(column), dtype=bool)


def rows_with(frame: pd.DataFrame, test: Test) -> Array:
    """Which rows have a cell that passes the test."""
    found = np.zeros(len(frame), dtype=bool)
    for _, column in frame.items():
        found |= cells_that(column, test)
    return found


def rows_without(rows: pd.DataFrame, tests: Iterable[tuple[int, Test]]) -> pd.DataFrame:
    """Return the rows in which no cell passes its place's test. Each sees only what is left."""
    for place, test in tests:
        if (passes := cells_that(rows[place], test)).all():
            return rows[:0]
        rows = rows[~passes]
    return rows


def are_filled(cells: pd.Series) -> pd.Series:
    return cells.notna() & (cells.astype(str).str.strip() != "")


def _are_blank_rows(rows: pd.DataFrame) -> Array:
    return np.asarray(rows.index.isin(rows_without(rows, ((p, are_filled) for p in rows)).index))


def _without_unused_texts(cells: pd.Series) -> pd.Series:
    return cells.cat.remove_unused_categories() if is_coded(cells) else cells
