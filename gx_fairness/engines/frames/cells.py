"""Which cell each row of a DataFrame falls in, and the counts that follow."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import add, mul
from typing import cast

import numpy as np
import pandas as pd

from gx_fairness.core.conditions import RowCondition, select
from gx_fairness.core.counts import REPEATS, USABLE, Array, Counts, Grouping, Key, share_limits
from gx_fairness.core.labels import to_label
from gx_fairness.engines.frames.columns import FrameColumns, factorize, to_numbers
from gx_fairness.engines.frames.fillings import tally
from gx_fairness.engines.frames.persons import Encoded, Persons

# Small enough to stay in the processor's cache, and to refuse an ID column at once.
_CHUNK_ROWS = 1 << 18
_DENSE_LIMIT = 1 << 20
_ERRORS = {"absolute": np.abs, "signed": np.positive, "squared": np.square}


class Cells:
    """The rows of a frame that meet a grouping's condition, taken a chunk at a time."""

    def __init__(
        self, columns: FrameColumns, grouping: Grouping, persons: Persons | None = None
    ) -> None:
        """With a person's key, `persons` are those of these rows and of any that follow."""
        self.grouping, self.length = grouping, len(columns.frame)
        self.columns = [_column_of(key, columns) for key in grouping.keys]
        self.others = {key.minus: columns[key.minus] for key in grouping.keys if key.minus}
        shares = (name for key in grouping.keys if key.kind == "shares" for name in key.reads)
        self.others |= {name: columns[name] for name in shares}
        self.others |= {name: columns[name] for name in grouping.tallied}
        if grouping.where:
            chosen = np.flatnonzero(select(grouping.where, columns).rows)
            self.others = {name: each.take(chosen) for name, each in self.others.items()}
            self.columns, self.length = [each.take(chosen) for each in self.columns], len(chosen)
        self.persons = persons and persons.take(0, self.length)
        if self.persons and grouping.person:
            self.columns[grouping.keys.index(grouping.person)] = pd.Series(self.persons.state)
        starts = range(0, max(self.length, 1), _CHUNK_ROWS)
        self.chunks = [slice(start, start + _CHUNK_ROWS) for start in starts]

    def count(self) -> Counts:
        if len(self.chunks) == 1:
            return self.count_chunk(self.chunks[0])
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            try:
                return reduce(add, pool.map(self.count_chunk, self.chunks))
            finally:
                pool.shutdown(cancel_futures=True)

    def locate(self, counts: Counts) -> Array:
        """Each row's position among the cells of `counts`; −1 if its cell has no people."""
        position = {cell: index for index, cell in enumerate(counts.cells)}
        found = []
        for chunk in self.chunks:
            ids, used, cells, _ = self._identify(chunk)
            lookup = np.zeros(used.max(initial=0) + 1, dtype=np.int32)
            lookup[used] = [position.get(tuple(map(to_label, cell)), -1) for cell in cells]
            found.append(lookup[ids])
        return np.concatenate(found)

    def count_chunk(self, chunk: slice, begun: Counts | None = None) -> Counts:
        """With the counts of the chunk's earlier rows, its sums go on from theirs."""
        ids, used, cells, rows = self._identify(chunk)
        numbers = {
            key: _usable(to_numbers(self._chunk(column, key, chunk), key.column), key) - key.centre
            for key, column in zip(self.grouping.keys, self.columns, strict=True)
            if key.kind in USABLE
        }
        for key in self.grouping.keys:
            if key.kind == "shares":
                numbers |= self._shares(key.reads, chunk)
        people = None
        if self.persons:
            people = self.persons.share[chunk]
            numbers[REPEATS] = 1 / people
        if name := self.grouping.count_column:
            people = np.nan_to_num(numbers[Key(name, "count")], nan=1)
        if people is not None:
            rows = np.bincount(ids, people)[used]
        if self.grouping.tallies:
            columns = {name: self.others[name].iloc[chunk] for name in self.grouping.tallied}
            cell = np.searchsorted(used, ids)
            found = tally(self.grouping.tallies, columns, cell, len(used), people)
            own = Counts.of(self.grouping, cells, rows, **found)
            return own if begun is None else begun + own  # whole numbers, which never round
        aggregates, size = {}, used.max(initial=0) + 1
        if begun is not None:  # its cells go first, as if each were one more row
            number = dict(zip(cells, used.tolist(), strict=True))
            absent = [cell for cell in begun.cells if cell not in number]
            number |= {cell: size + place for place, cell in enumerate(absent)}
            first = np.array([number[cell] for cell in begun.cells], dtype=np.intp)
            ids, size = np.append(first, ids), size + len(absent)
            cells, before = [*cells, *absent], used
            used = np.append(used, np.arange(size - len(absent), size))
            rows = np.bincount(np.append(first, before), np.append(begun.rows, rows), size)[used]
        for each in self.grouping.aggregates:
            values = reduce(mul, (numbers[key] for key in each.factors))
            if people is not None:
                values = values * (people if each.merge == "sum" else np.where(people, 1, np.nan))
            if begun is not None:
                values = np.append(begun.aggregates[each.name], values)
            aggregates[each.name] = each.per_cell(ids, values, size)[used]
        return Counts.of(self.grouping, cells, rows, **aggregates)

    def _shares(self, names: tuple[str, ...], chunk: slice) -> dict[Key, Array]:
        """Return the probabilities, scaled so that several add up to 1 exactly."""
        shares = [to_numbers(self.others[name].iloc[chunk], name).clip(0, 2) for name in names]
        total = np.maximum(reduce(add, shares), 0.5) if len(names) > 1 else 1
        pairs = zip(names, shares, strict=True)
        return {Key(name, "share", reads=names): share / total for name, share in pairs}

    def _chunk(self, column: pd.Series, key: Key, rows: slice) -> pd.Series:
        if key.null_is_zero:
            return pd.Series(to_numbers(column.iloc[rows], key.column)).fillna(0)
        if not key.minus:
            return column.iloc[rows]
        other = to_numbers(self.others[key.minus].iloc[rows], key.minus)
        with np.errstate(invalid="ignore", over="ignore"):
            return pd.Series(_ERRORS[key.error](to_numbers(column.iloc[rows], key.column) - other))

    def _identify(self, chunk: slice) -> tuple[Array, Array, list[tuple[object, ...]], Array]:
        """Each row's cell number; then the numbers in use, their cells and their rows."""
        if not self.grouping.keys:
            size = len(range(self.length)[chunk])
            return np.zeros(size, dtype=np.int32), np.zeros(1, dtype=int), [()], np.array([size])
        coded = [
            _encode(self._chunk(column, key, chunk), key)
            for key, column in zip(self.grouping.keys, self.columns, strict=True)
        ]
        # Code −1 is null, so each key takes one more number than it has values.
        sizes = [len(values) + 1 for _, values in coded]
        dense = math.prod(sizes) <= _DENSE_LIMIT
        ids: Array = np.zeros(len(coded[0][0]), dtype=np.int32 if dense else np.int64)
        for (codes, _), size in zip(coded, sizes, strict=True):
            ids *= size
            np.add(ids, codes, out=ids, casting="unsafe")
            ids += 1
            if not dense:
                ids = pd.factorize(ids)[0]
        rows = np.bincount(ids)
        used = np.flatnonzero(rows)
        if len(used) > self.grouping.most_cells:
            keys = self.grouping.keys
            raise self.grouping.too_many_cells(
                {key.column: size - 1 for key, size in zip(keys, sizes, strict=True)}
            )
        if dense:
            per_key = [each - 1 for each in np.unravel_index(used, sizes)]
        else:
            a_row = np.empty(len(used), dtype=np.intp)
            a_row[ids] = np.arange(len(ids))
            per_key = [codes[a_row] for codes, _ in coded]
        labels = []
        for (_, values), codes in zip(coded, per_key, strict=True):
            known = {code: to_label(values[code]) for code in set(codes.tolist()) - {-1}}
            labels.append(list(map(known.get, codes.tolist())))
        return ids, used, list(zip(*labels, strict=True)), rows[used]


def conditions_of(grouping: Grouping) -> list[RowCondition]:
    of_keys = (condition for key in grouping.keys for condition in (key.condition, *key.steps))
    return list(filter(None, [grouping.where, *of_keys]))


def _column_of(key: Key, columns: FrameColumns) -> pd.Series:
    """Return the column that a key reads, or its values if conditions give those."""
    if key.condition:
        return pd.Series(select(key.condition, columns).rows.astype(np.int8))
    if key.kind == "shares":
        return pd.Series(_state_of_shares([to_numbers(columns[name], name) for name in key.reads]))
    if key.steps:
        meets = [select(step, columns).rows for step in reversed(key.steps)]
        return pd.Series(np.select(meets, range(len(meets))[::-1], np.nan))
    return columns[key.column]


def _state_of_shares(shares: Sequence[Array]) -> Array:
    most, low, high = share_limits(len(shares))
    with np.errstate(invalid="ignore", over="ignore"):
        total = reduce(add, shares)
    state = np.where((total >= low) & (total <= high), 0.0, -1)
    for number, share in reversed(list(enumerate(shares, 1))):
        state[~((share >= 0) & (share <= most))] = number
    return np.where(np.isnan(shares).all(axis=0), np.nan, state)


def persons_in(batches: Iterable[FrameColumns], grouping: Grouping) -> Persons | None:
    """Return the people of the rows that meet a grouping's condition, if it counts them."""
    if (person := grouping.person) is None:
        return None
    others = [*person.within, *map(Key, person.reads)]
    keys, coded = [], list[list[Encoded]]([] for _ in others)
    for batch in batches:
        rows = np.flatnonzero(select(grouping.where, batch).rows) if grouping.where else slice(None)
        keys.append(batch[person.column].iloc[rows])
        for key, found in zip(others, coded, strict=True):
            found.append(_encode(_column_of(key, batch).iloc[rows], key))
    within = len(person.within)
    column = pd.concat(keys, ignore_index=True).rename(person.column)
    return Persons.of(column, coded[:within], coded[within:])


def count_batches(batches: Callable[[], Iterable[FrameColumns]], grouping: Grouping) -> Counts:
    """In the chunks that one frame of all the rows would have, so that sums round alike."""

    def each_batch() -> Iterator[Cells]:
        persons = persons_in(batches(), grouping)
        for batch in batches():
            yield (cells := Cells(batch, grouping, persons))
            persons = persons and persons.take(cells.length, len(persons.share))

    def chunks() -> Iterator[Counts]:
        begun, room = None, _CHUNK_ROWS
        for cells in each_batch():
            start = 0
            while begun is None or start < cells.length:
                if begun is not None and not room:
                    yield begun
                    begun, room = None, _CHUNK_ROWS
                size = min(room, cells.length - start)
                begun = cells.count_chunk(slice(start, start + size), begun)
                start, room = start + size, room - size
        yield cast(Counts, begun)

    return reduce(add, chunks())


def _usable(numbers: Array, key: Key) -> Array:
    """The numbers, with NaN for those that are not usable as the key's kind."""
    least, greatest = USABLE[key.kind]
    is_usable = (numbers >= least) & (numbers <= greatest)
    if key.kind == "count":
        is_usable &= numbers == np.floor(numbers)
    return np.where(is_usable, numbers, np.nan)


def _encode(column: pd.Series, key: Key) -> tuple[Array, Sequence[object]]:
    """A code for each row, −1 for null, and the key's value for each code."""
    if not key.reads_numbers:
        return factorize(column, key.column)
    numbers = to_numbers(column, key.column)
    if key.kind == "number":
        codes, distinct = pd.factorize(numbers)
        return codes, distinct.tolist()
    if key.kind == "bins":
        codes, values = np.searchsorted(key.edges, numbers, side="right"), len(key.edges) + 1
    else:
        codes, values = ~np.isnan(_usable(numbers, key)), 2
    return np.where(np.isnan(numbers), -1, codes), range(values)
