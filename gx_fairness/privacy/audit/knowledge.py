"""What a reader knows of the cells, and what they must not learn, as sums of cells."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from gx_fairness.core.counts import Array
from gx_fairness.measures.coding import distinct_rows
from gx_fairness.privacy.audit.cells import Cells, Placed
from gx_fairness.privacy.audit.programs import Sums
from gx_fairness.privacy.audit.tables import AFTER, BEFORE, TOTALS, Key, Table

# A fact is withdrawn once all the keys of one of its options are withheld.
Options = tuple[tuple[Key, ...], ...]
GRANTED, SECRET = -1, -2
# With more columns, only the subgroups of the fewest and of the most of them are summed.
_MOST_SUBSETS = 64


class Knowledge:
    """Each row of `matrix` is a sum that can change by `low` to `high` unnoticed.

    Its `source` is a place in `options`, or else it is `GRANTED` to the reader, or a `SECRET`.
    """

    def __init__(self, cells: Cells, below: int, adds_copies: bool) -> None:
        self._cells, self._below, self._sums = cells, below, Sums()
        self._parts: list[tuple[Array, ...]] = []
        self._places: dict[Options, int] = {}
        placed = [(table, cells.place(table)) for table in cells.tables]
        self._of_rows: list[int] = []
        self._rated = list({each.outcome: each for each in cells.tables if each.outcome}.values())
        self._totals()
        for table, own in placed:
            self._published(table, own)
            self._margins(table, own)
            self._sizes(table, own)
            self._extremes(table, own)
            self._small_subgroups(table, own)
            if adds_copies and table.phase == AFTER:
                self._copies(table, own)
        for first, second in combinations([each for each in placed if each[0].labels], 2):
            self._differences(*first, *second)
        self.matrix = self._sums.matrix(len(cells))
        self.options = list(self._places)
        self.source, self.low, self.high, self.is_rate = map(
            np.concatenate, zip(*self._parts, strict=True)
        )
        self.is_row = np.isin(self.source, self._of_rows)

    def _source(self, *options: Sequence[Key]) -> int:
        return self._places.setdefault(tuple(map(tuple, options)), len(self._places))

    def _sum(self, groups: Array, count: int) -> Array:
        return np.bincount(groups + 1, self._cells.rows, count + 1)[1:]

    def _add(
        self,
        groups: Array,
        count: int,
        source: Array | int,
        low: Array | float = 0,
        high: Array | float = 0,
        factors: Array | None = None,
    ) -> None:
        self._sums.add(groups, count, factors)
        parts = source, low, high, factors is not None
        self._parts.append(tuple(np.full(count, each) for each in parts))

    def _totals(self) -> None:
        """The whole data by outcome and prediction, before and after a repair."""
        cells = self._cells
        columns = dict.fromkeys(view.column for table in cells.tables for view in table.needs)
        for phase in (BEFORE, AFTER):
            self._add(*_grouped(cells.meets(phase), cells.atoms(columns)), self._source([TOTALS]))

    def _published(self, table: Table, own: Placed) -> None:
        rows, classes = len(table.rows), len(table.classes)
        sources = np.array([self._source([row.key]) for row in table.rows])
        self._of_rows += sources.tolist()
        self._add(own.counted, rows * classes, np.repeat(sources, classes))
        of_class = np.where(own.counted < 0, -1, own.counted % classes)
        self._add(of_class, classes, self._source([table.pool]))
        if (own.missing >= 0).any():
            self._add(own.missing, rows, sources)
            lacks = [self._cells.codes(view, [None]) for view in table.needs]
            self._add(*_grouped(own.missing >= 0, lacks), self._source([TOTALS]))
        if table.tells_totals:
            strata, count = _by_labels(table, range(table.strata))
            keys: list[list[Key]] = [[] for _ in range(count)]
            for row, stratum in zip(table.rows, strata.tolist(), strict=True):
                keys[stratum].append(row.key)
            groups = np.where(of_class < 0, -1, strata[own.unit] * classes + of_class)
            self._add(groups, count * classes, np.repeat(list(map(self._source, keys)), classes))

    def _margins(self, table: Table, own: Placed) -> None:
        """Add the counts by each column alone. One that is withheld tells the reader nothing."""
        classes = len(table.classes)
        for keys in zip(*(row.margins for row in table.rows), strict=True):
            places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
            margin = _through(np.array([places[key] for key in keys]), own.counted // classes)
            groups = np.where(margin < 0, -1, margin * classes + own.counted % classes)
            sources = [self._source([key]) for key in places]
            self._add(groups, len(places) * classes, np.repeat(sources, classes))

    def _sizes(self, table: Table, own: Placed) -> None:
        """A reader is granted which subgroups and segments have rows, and which of them few."""
        rows, unit = len(table.rows), own.counted // len(table.classes)
        sizes = self._sum(unit, rows)
        self._on_its_side(unit, sizes, 0 if table.among else 1, max(table.least, self._below))
        if table.among or not sizes.all():
            self._add(own.unit, rows, GRANTED, 1 - self._sum(own.unit, rows), np.inf)
        if table.segments:
            segments, count = _by_labels(table, range(table.segments))
            groups = _through(segments, own.unit)
            self._on_its_side(groups, self._sum(groups, count), 1, self._below)

    def _on_its_side(self, groups: Array, sizes: Array, least: int, compared: int) -> None:
        edges = np.array([0, least, self._below, compared, np.inf])
        side = np.searchsorted(edges, sizes, side="right")
        high = np.maximum(edges[side], self._below) - 1
        self._add(groups, len(sizes), GRANTED, edges[side - 1] - sizes, high - sizes)

    def _copies(self, table: Table, own: Placed) -> None:
        """A copy needs an original."""
        count, is_original = len(table.rows) * len(table.classes), self._cells.meets(BEFORE)
        originals, copies = (np.where(e, own.counted, -1) for e in (is_original, ~is_original))
        is_copied, rows = self._sum(copies, count) > 0, self._sum(originals, count)
        self._add(originals, count, GRANTED, np.where(is_copied & (rows > 0), 1, 0) - rows, np.inf)
        self._add(copies, count, GRANTED, -np.inf, np.where(is_copied, np.inf, 0))

    def _extremes(self, table: Table, own: Placed) -> None:
        """Once a pair is shown as the most extreme, no rate can lie beyond those of its stratum."""
        if not table.pairs:
            return
        rows, classes = len(table.rows), len(table.classes)
        mass = self._sum(own.counted, rows * classes).reshape(rows, classes) + table.smoothing
        sizes, (strata, count) = mass.sum(axis=1), _by_labels(table, range(table.strata))
        rates = mass / np.maximum(sizes, 1e-9)[:, None]
        is_rated = np.array([row.compared for row in table.rows]) & (sizes > 0)
        # A segment has a pair for its verdict, and may have another for its value.
        layers: list[dict[object, int]] = [{}, {}]
        for segment, keys in table.pairs:
            layers[segment in layers[0]][segment] = self._source(*([key] for key in keys))
        segments = [row.labels[: table.segments] for row in table.rows]
        sources = [[layer.get(each, -1) for each in segments] for layer in layers if layer]
        if table.segments:  # the worst one's value is the check's, which bounds them all
            worst = table.pairs[0][0]
            sources.append([layers[worst in layers[1]][worst]] * rows)
        for source in map(np.array, sources):
            kept = np.flatnonzero(is_rated & (source >= 0))
            groups = _through(_places(kept, rows), own.counted // classes)
            for outcome in range(classes if classes > 2 else 1):
                for sign in (1, -1):
                    ends = np.full(count, np.inf)
                    np.minimum.at(ends, strata[is_rated], sign * rates[is_rated, outcome])
                    end = np.where(is_rated, ends[strata], 0)
                    factors = sign * (own.counted % classes == outcome) - end[own.unit]
                    room = np.maximum(sign * mass[:, outcome] - end * sizes, 0)
                    self._add(groups, len(kept), source[kept], -room[kept], np.inf, factors)

    def _small_subgroups(self, table: Table, own: Placed) -> None:
        """Each of them, the coarser subgroups that they make up, and all of them together."""
        unit = own.counted // len(table.classes)
        is_small = self._sum(unit, len(table.rows)) < self._below
        places, seen = range(len(table.labels)), set()
        subsets = [
            e for size in sorted({0, 1, 2, *places[-2:]}) for e in combinations(places, size)
        ]
        for subset in [places, *subsets[:_MOST_SUBSETS]] if is_small.any() else []:
            groups, count = _by_labels(table, subset)
            is_whole = np.bincount(groups, ~is_small)[groups] == 0
            groups = np.where(is_whole if subset or table.among else is_small, groups, -1)
            if subset is not places:
                groups[np.bincount(groups + 1)[groups + 1] < 2] = -1
            if (groups >= 0).any() and (found := groups.tobytes()) not in seen:
                seen.add(found)
                self._secrets(_through(groups, unit), count, table, may_be_empty=subset is places)

    def _differences(self, table: Table, own: Placed, other: Table, its: Placed) -> None:
        """The few rows that one table counts in a subgroup, and the other does not."""
        shared = {e.column for e in table.labels} & {e.column for e in other.labels}
        views = [each for each in (*table.labels, *other.labels) if each.column in shared]
        is_rebinned = table.is_rebinned_in(other)
        is_alike = table.condition == other.condition and not is_rebinned
        rated = table if table.outcome == other.outcome else None
        is_one_side = bool(table.among) != bool(other.among) and rated
        if table.phase != other.phase or (is_alike and not is_one_side):
            return
        first, second = (each.in_scope & each.is_among for each in (own, its))
        inside = first | second if is_rebinned else first ^ second
        found = _grouped(inside, [first, second, *map(self._cells.codes, dict.fromkeys(views))])
        # How few rows of a large subgroup have one outcome is no secret.
        self._secrets(*found, rated, with_size=table.among == other.among)

    def _secrets(
        self,
        groups: Array,
        count: int,
        table: Table | None,
        with_size: bool = True,
        may_be_empty: bool = False,
    ) -> None:
        """The sizes of those groups that are small, and their counts of the table's classes."""
        sizes = self._sum(groups, count)
        has_cells = np.bincount(groups + 1, minlength=count + 1)[1:] > 0
        is_small = has_cells & (sizes < self._below) & ((sizes > 0) | may_be_empty)

        def keep(cells: Array, chosen: Array) -> None:
            if len(places := np.flatnonzero(chosen)):
                self._add(_through(_places(places, count), cells), len(places), SECRET)

        if with_size and self._below > 2:  # else it is 1, as any reader knows
            keep(groups, is_small)
        # If its own table has only sizes, the others may still tell a group's outcomes.
        for rated in [table] if table and table.outcome else self._rated * with_size:
            if not (rated.outcome and is_small.any()):
                return
            classes = self._cells.codes(rated.outcome, rated.classes)
            for each in range(len(rated.classes)):
                members = np.where(classes == each, groups, -1)
                rows = self._sum(members, count)
                keep(members, is_small & (rows > 0))
                # That all are of one class gives everyone away, whatever their number.
                rest = np.where((classes >= 0) & (classes != each), groups, -1)
                keep(rest, is_small & (rows > 0) & (self._sum(rest, count) == 0))


def _grouped(inside: Array, codes: Sequence[Array]) -> tuple[Array, int]:
    """The cells `inside`, numbered by their codes; and the number of groups."""
    groups = np.full(len(inside), -1)
    distinct, groups[inside] = distinct_rows(np.column_stack([inside, *codes])[inside])
    return groups, len(distinct)


def _by_labels(table: Table, places: Sequence[int]) -> tuple[Array, int]:
    """The table's rows, numbered by some of their labels; and the number of groups."""
    found: dict[object, int] = {}
    labels = (tuple(row.labels[place] for place in places) for row in table.rows)
    return np.array([found.setdefault(each, len(found)) for each in labels]), len(found)


def _places(chosen: Array, count: int) -> Array:
    places = np.full(count, -1)
    places[chosen] = np.arange(len(chosen))
    return places


def _through(groups: Array, members: Array) -> Array:
    return np.where(members < 0, -1, groups[members])
