"""Columns that nobody has prepared: numbers are cut into bins, and IDs and free text left out."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gx_fairness.core.counts import MAX_CELLS, Aggregate, Array, Countable, Counts, Grouping, Key
from gx_fairness.core.errors import TooManyCellsError, UnfitColumnError, changed_meanwhile
from gx_fairness.core.labels import (
    Label,
    as_number,
    bin_labels,
    fold,
    read_number,
)
from gx_fairness.measures.coding import ID_HEADER, Coded, encode, labels_in
from gx_fairness.measures.quantiles import extremes
from gx_fairness.measures.settings import Settings

MOST_LABELS = 1000
# Numbers may be codes if each is in about five rows. Four on average leaves room for chance.
ROWS_PER_CODE = 4
MOST_CODES = 45_000
LIKE_AN_ID = "like an ID or free text"
TOO_MANY_LABELS = "too many labels"
OUT_OF_TIME = "out of time"
ONE_VALUE = "one value only"

_MOST_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Feature:
    """A column's values in order, null last. `counts` are of this column alone."""

    key: Key
    labels: list[Label]
    identities: list[Label]
    sizes: Array
    is_ordered: bool
    counts: Counts
    exact: bool

    @property
    def column(self) -> str:
        return self.key.column

    @property
    def width(self) -> int:
        return len(self.labels)

    @property
    def has_null(self) -> bool:
        return None in self.labels[-1:]

    @property
    def filled(self) -> int:
        """How many of its labels are not null."""
        return self.width - self.has_null

    @cached_property
    def spellings(self) -> int:
        """How many cells an engine makes of it."""
        return len(set(self.counts.values(self.key)))

    def codes_in(self, counts: Counts) -> Array:
        """Each cell's place among the labels."""
        values = labels_in(counts, self.key, self.exact)
        place = {identity: code for code, identity in enumerate(self.identities)}
        try:
            code = {value: place[fold(value, self.exact)] for value in set(values)}
        except KeyError:
            raise changed_meanwhile() from None
        return np.array([code[value] for value in values], dtype=np.intp)

    def bounds(self, chosen: Array) -> tuple[Label, Label]:
        """Of a range, with None for an open end. The upper edge of a bin lies outside it."""
        first, last = np.flatnonzero(chosen[: self.filled])[[0, -1]].tolist()
        low, high = self.labels[first], self.labels[last]
        if self.key.kind == "bins":
            edges = [None, *self.key.edges, None]
            low, high = (
                edges[int(self.identities[i] or 0) + n] for i, n in ((first, 0), (last, 1))
            )
        return None if first == 0 else low, None if last == self.filled - 1 else high

    def named(self, chosen: Array) -> Array:
        """The values that `term` spells out: the chosen ones, or the fewer others."""
        return ~chosen if 2 * chosen.sum() > self.width else chosen

    def term(self, chosen: Array) -> dict[str, Any]:
        """Return some of its values as a test of the column, which `terms_name` puts in words."""
        labels = [self.labels[code] for code in np.flatnonzero(chosen)]
        term = {"column": self.column, "test": "in", "labels": labels}
        if len(labels) == 1:
            return term
        if not self.is_ordered:
            named = [self.labels[code] for code in np.flatnonzero(self.named(chosen))]
            return term if len(named) == len(labels) else term | {"test": "not in", "labels": named}
        low, high = self.bounds(chosen)
        if low is None and high is None:
            return term | {"test": "not in", "labels": [None]}
        missing = [None] if labels[-1] is None else []
        return term | {"test": self._range(low, high), "labels": missing}

    def _range(self, low: Any, high: Any) -> str:
        if self.key.kind == "bins":
            names = bin_labels([float(end) for end in (low, high) if end is not None])
            return f" {names[low is not None]}"
        if low is None or high is None:
            return f" ≤{high}" if low is None else f" ≥{low}"
        return f"={low}" if low == high else f" {low}–{high}"


class FeatureReader:
    """Numbers with more than `most_values` distinct values get about `bins` bins of equal size."""

    def __init__(self, source: Countable, settings: Settings, bins: int, most_values: int) -> None:
        self.source, self.settings = source, settings
        self.bins, self.most_values = bins, most_values

    def read(self, column: str, most_labels: int = MOST_LABELS) -> Feature | str:
        """The feature, or why there is none."""
        if (key := self.settings.key(column)).edges or key.pools:
            return self._feature(key)
        if ID_HEADER.fullmatch(column):  # only its name tells a number that is an ID from an amount
            own = self.by_label(column, MAX_CELLS)
            if own is None or self._coded(own.counts, own.key).is_like_an_id:
                return LIKE_AN_ID
        found = self.by_label(column, MOST_LABELS)
        if found and found.is_ordered:
            if found.width <= self.most_values:
                return found
            values = [float(_number(each) or 0) for each in found.labels[: found.filled]]
            return self._binned(column, values, found.sizes[: found.filled])
        if found is None:
            with suppress(UnfitColumnError):  # it is text
                return self._binned(column, *self._round_pieces(column))
            found = self.by_label(column, most_labels) if most_labels > MOST_LABELS else None
        if found is None:
            return TOO_MANY_LABELS
        return LIKE_AN_ID if self._coded(found.counts, found.key).is_like_an_id else found

    def as_configured(self, column: str) -> Feature:
        """As every check reads a protected column: by label, or by its `bins`."""
        return self._feature(self.settings.key(column))

    def as_codes(self, feature: Feature, most: int = MOST_CODES) -> Feature | None:
        """Return a column that we cut into bins as labels in no order, if its numbers repeat."""
        if not feature.key.is_fitted:
            return None
        most = min(int(feature.sizes[: feature.filled].sum()) // ROWS_PER_CODE, most)
        codes = self.by_label(feature.column, MOST_LABELS)  # `read` has counted this
        if codes is None and most > MOST_LABELS:
            codes = self.by_label(feature.column, most + 1)
        return replace(codes, is_ordered=False) if codes and codes.filled <= most else None

    def by_label(self, column: str, most: int) -> Feature | None:
        """Each distinct value as a label, unless there are too many."""
        try:
            found = self._feature(Key(column), most)
        except TooManyCellsError:
            return None
        return found if len(found.counts.cells) <= most else None

    def _count(self, key: Key, sums: Iterable[Aggregate] = (), most: int | None = None) -> Counts:
        grouping = Grouping.of([key, *self.settings.people_keys], sums)
        return self.source.count(replace(grouping, most_cells=most or grouping.most_cells))

    def _coded(self, counts: Counts, key: Key) -> Coded:
        return encode(counts, key, self.settings.exact_labels)

    def _feature(self, key: Key, most: int | None = None) -> Feature:
        counts = self._count(key, most=most)
        coded = self._coded(counts, key)
        numbers = [_number(each) for each in coded.labels if each is not None]
        has_numbers = None not in numbers and key.kind == "label"
        order = list(range(len(coded.labels)))
        if has_numbers:
            order[: len(numbers)] = np.argsort(np.array(numbers, float), kind="stable").tolist()
        labels, identities = ([own[i] for i in order] for own in (coded.labels, coded.identities))
        is_ordered = has_numbers or key.kind == "bins"
        sizes, exact = np.array(coded.sizes)[order], self.settings.exact_labels
        return Feature(key, labels, identities, sizes, is_ordered, counts, exact)

    def _binned(self, column: str, starts: Sequence[float], sizes: Array) -> Feature:
        edges = even_cuts(starts, sizes, self.bins)
        return self._feature(Key(column, "bins", tuple(edges or [0.0]), is_fitted=True))

    def _round_pieces(self, column: str) -> tuple[list[float], Array]:
        """Small ranges that start at round numbers, and their rows. Full ones are cut again."""
        ends = extremes(Key(column, "amount"))
        edges = {0.0}
        for _ in range(_MOST_ROUNDS):
            key = Key(column, "bins", tuple(sorted(edges)), is_fitted=len(edges) > 1)
            counts = self._count(key, ends)
            usable = np.flatnonzero(~np.isnan(counts.aggregates["least"]))
            piece, pieces = np.array(counts.values(key))[usable].astype(np.intp), len(edges) + 1
            sizes = np.bincount(piece, counts.rows[usable], pieces)
            low, high = (e.per_cell(piece, counts.aggregates[e.name][usable], pieces) for e in ends)
            full = (sizes > sizes.sum() / self.bins / 2) & (low < high)
            if not full.any():
                break
            edges.update(*map(_round_numbers, low[full].tolist(), high[full].tolist()))
        starts = np.array([-np.inf, *key.edges])
        return starts[sizes > 0].tolist(), sizes[sizes > 0]


def even_cuts(starts: Sequence[float], sizes: Array, bins: int) -> list[float]:
    """Edges that share the rows evenly. A value that many rows have gets a bin of its own.

    >>> even_cuts([0, 1, 2, 3, 4], np.array([96, 1, 1, 1, 1]), 3)
    [1, 3]
    """
    edges: list[float] = []
    left, held = float(sizes.sum()), 0.0
    for start, size in zip(starts, sizes.tolist(), strict=True):
        to_fill = bins - len(edges)
        if held and to_fill > 1 and held + size / 2 > left / to_fill and math.isfinite(start):
            edges.append(start)
            left, held = left - held, 0
        held += size
    return edges


def _round_numbers(low: float, high: float) -> list[float]:
    """From 3 to 30 multiples of a power of ten, between two numbers."""
    power = math.floor(math.log10(max(high / 3 - low / 3, 1e-300)))
    first, last = (math.floor(each / 10.0**power) for each in (low, high))
    return [float(f"{step}e{power}") for step in range(first + 1, last + 1)]


def _number(label: Label) -> float | None:
    """Digits with a leading zero are a code."""
    is_code = isinstance(label, str) and label[:1] == "0" and label[1:2].isdigit()
    number = None if is_code else read_number(label)
    return as_number(label) if number is None else number
