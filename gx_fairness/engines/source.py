"""Rows on any engine, as a check and a repair see them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gx_fairness.core.columns import Columns, Expression
from gx_fairness.core.conditions import select
from gx_fairness.core.counts import Array, Counts, Grouping, Untold
from gx_fairness.core.errors import ConfigError, DataError, UnfitColumnError
from gx_fairness.measures.inferred import estimated

# The square of this fits in 64 bits.
_MOST_PEOPLE_IN_A_CELL = 3_000_000_000
# Marks an output as ours to replace. Outputs of earlier versions carry it, so it cannot change.
MARK = "Written by gx_fairness, which replaces it on the next run."


class Source(ABC):
    """Rows that can be counted.

    `remarks` say how its rows were chosen. Every check repeats them. `untold` gives the rows
    that a window left out for want of a date.
    """

    remarks: tuple[str, ...] = ()

    def __init__(self) -> None:
        self._counts: dict[Grouping, Counts] = {}
        self.untold: Callable[[], Sequence[Untold]] = tuple

    @property
    @abstractmethod
    def data(self) -> Any:
        """The rows, in the engine's own form."""

    @property
    @abstractmethod
    def columns(self) -> Columns: ...

    @abstractmethod
    def schema(self) -> dict[str, str]:
        """Each column's name and type."""

    @abstractmethod
    def row_count(self) -> int: ...

    @abstractmethod
    def _count(self, grouping: Grouping) -> Counts: ...

    @abstractmethod
    def gx_engine(self) -> AbstractContextManager[Any]:
        """Open a GX engine with these rows as its active batch. Only this imports GX."""

    def has_column(self, name: str) -> bool:
        return name in self.schema()

    def count(self, grouping: Grouping) -> Counts:
        if grouping not in self._counts:
            counts = estimated(self, grouping) if grouping.estimate else self._counted(grouping)
            self._counts[grouping] = counts
        return self._counts[grouping]

    def _counted(self, grouping: Grouping) -> Counts:
        counts = self._count(grouping).without_empty_cells()
        remarks = select(grouping.where, self.columns).remarks if grouping.where else ()
        return replace(counts, remarks=(*self.remarks, *remarks))

    def knowing_counts_of(self, same_rows: "Source") -> "Source":
        self._counts = same_rows._counts
        return self


@dataclass(frozen=True)
class Join:
    """The columns `taken` from `other`. `keys` maps the data's key columns to those of `other`."""

    other: Any
    keys: Mapping[str, str]
    taken: Sequence[str]


class RowSource(Source):
    """A source from which others are derived, and written. It is never changed itself."""

    @abstractmethod
    def where(self, rows: Expression) -> "RowSource":
        """The rows for which an expression of the source's columns is true."""

    @abstractmethod
    def join(self, join: Join) -> tuple["RowSource", "RowSource"]:
        """Every row once, with nulls where no key matches; and the rows for which none does.

        The other side is on the same engine. An empty key matches nothing.
        """

    @abstractmethod
    def repeated_keys(self, join: Join) -> int:
        """How many keys the other side has more than once."""

    @abstractmethod
    def keep(self, counts: Counts, kept: Array, seed: int) -> "Source":
        """Exactly `kept` rows of each cell of `counts`.

        For one seed, the rows of a smaller plan are among those of a larger one. With a count
        column every row stays, and the counts are lowered in proportion.
        """

    @abstractmethod
    def weigh(self, counts: Counts, factors: Array, column: str) -> "Source":
        """All rows, with a new `column`: the cell's factor, times the grouping's weight if any."""

    @abstractmethod
    def repeat(self, counts: Counts, added: Array, seed: int) -> "Source":
        """All rows, and `added` copies in each cell, which `COPY_COLUMN` marks.

        Within a cell, no row gets two copies more than another.
        """

    def for_repair(
        self, key_columns: Sequence[str] | None, output: "Output | None" = None
    ) -> "RowSource":
        """The same rows, ready to be kept or weighed."""
        return self

    @abstractmethod
    def output_at(self, table: str | None, path: str | None) -> "Output":
        """The table if there is one, else the path. Raises if this engine cannot write there."""

    @abstractmethod
    def check_keys(self, key_columns: Sequence[str], path: str) -> None:
        """Raise if the removed keys cannot or must not be written there."""

    @abstractmethod
    def write_removed_keys(self, kept: Source, key_columns: Sequence[str], path: str) -> None:
        """Even if no row went, or the file would show those of an earlier run."""


class Output(ABC):
    """Rows go to a draft, are validated there, and only then take the output's name."""

    name: str

    @abstractmethod
    def check(self) -> None:
        """Raise if the output is the input, is someone else's, or cannot be written."""

    @abstractmethod
    def store(self, rows: Any) -> Source:
        """Write the draft, in place of any earlier one, and give its rows."""

    @abstractmethod
    def publishing(self) -> AbstractContextManager[Source]:
        """The draft's rows as the output, which they become if the block succeeds."""

    @abstractmethod
    def discard(self) -> None:
        """Remove whatever was not published."""

    def not_ours(self) -> ConfigError:
        return ConfigError(
            f"The output {self.name} exists and was not written by gx_fairness, so it is left "
            "alone. Choose another name, or remove it."
        )

    def is_the_input(self) -> ConfigError:
        return ConfigError(f"The input is read from the output {self.name}. Choose another name.")


def lowering_offsets(counts: Counts, seed: int) -> list[int]:
    """For each cell, where the even removal of people from its rows begins."""
    if counts.rows.max() > _MOST_PEOPLE_IN_A_CELL:
        raise DataError(
            f"A repair lowers counts of up to {_MOST_PEOPLE_IN_A_CELL:,} people in a cell."
        )
    return list(np.random.default_rng(seed).integers(counts.rows).tolist())


def lowered_count(count: Any, running: Any, size: Any, quota: Any, offset: Any) -> Any:
    """A row's new count, to be rounded, where a cell of `size` people keeps `quota`.

    `running` is the cell's people up to and including the row. Each row gets the whole steps that
    the running share takes within it, so the new counts add up to the quota exactly.
    """
    after, before = running * quota + offset, (running - count) * quota + offset
    return ((after - after % size) - (before - before % size)) / size


CHANGED = "The data changed while it was being repaired, or does not read the same way twice."


def nested_values(column: str) -> DataError:
    return UnfitColumnError(
        f"Column {column!r} holds lists or other nested values, which cannot be labels."
    )
