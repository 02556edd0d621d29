"""Noticing a table of counts, which passes any gate when each row is taken for one person.

Such a table is known by its shape. It is broken down by some columns, has one row for most
combinations of their values, and has a further column of figures. A header only says where to look.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from gx_fairness.core.counts import MAX_CELLS, Cell, Countable, Counts, Grouping, Key, schema_of
from gx_fairness.core.errors import TooManyCellsError, UnfitColumnError
from gx_fairness.core.labels import Label, as_number
from gx_fairness.measures.settings import Settings

# A table of counts has a row for more than this share of its combinations.
_MOST = 0.5
# In up to so many rows, the cells that were left out can hide any regularity.
_SMALL_TABLE = 150
# In up to so many rows, outcomes that are only nearly balanced are worth a closer look.
_MEDIUM_TABLE = 20_000
_NEARLY_BALANCED = 0.8
_NEARLY_TIED = 0.98
# Fewer people than this may all differ in a few of their columns by chance.
TOO_MANY_FOR_CHANCE = 16
_MOST_COLUMNS = 30
_MOST_LEVELS = 5_000
# "0" is what pandas calls the column of `groupby().size()`.
_HEADER = re.compile(
    r"(?i)(.+[ _])?(counts?|cnt|freq|frequency|n|total|people|persons?)|(n|num|no)[ _].+|size|0"
)
_SURE_HEADER = re.compile(r"(?i)count(\(.*\))?|counts|cnt|freq|frequency|n|len|0")
_FEWEST_AGREEING = 5
_FEWEST_CELLS, _ROUNDING = 4, 0.02
_THOUSANDS = re.compile(r"\d{1,3}([., '\u00a0\u202f]\d{3})+")
_DECIMAL = re.compile(r"-?\d+([.,]\d+)? ?%?")


def find_count_column(
    source: Countable,
    settings: Settings,
    counts: Counts | None = None,
    judged: Collection[str] = (),
) -> str | None:
    """Return the column that seems to hold each row's people, or None if a row is one person.

    Args:
        counts: Counts by the label columns that were fetched already. Nothing more is counted
            unless they suggest such a table.
        judged: Further columns that are known to hold something else, such as amounts.
    """
    if settings.people_keys:
        return None
    chances = [name for columns in settings.estimated.values() for name in columns.values()]
    settings = settings.known
    labels = list(dict.fromkeys(settings.label_columns))
    with suppress(UnfitColumnError):  # a fault in the data, which the check itself names
        counts = counts or source.count(Grouping.of(map(settings.key, labels)))
        others = [name for name in schema_of(source) if name not in labels]
        taken = {*judged, *counts.grouping.columns} - {settings.weight_column}
        if (
            settings.weight_column and settings.confidence is None
        ):  # as weights, counts give the right rates
            taken.add(settings.weight_column)
        if not set(others) - taken or len(others) > _MOST_COLUMNS:
            return None
        shape = _Shape(source, settings, counts.total, chances)
        sizes = _sizes(counts, settings)
        for name in (name for name in others if name not in taken):
            if _HEADER.fullmatch(name) and shape.counts_cells(name, others):
                return name
            if shape.fills_cells(name, others, sizes):
                return name
        # Beside an inferred column alone, a range has a row for each of its numbers in any data.
        if set(labels) <= set(settings.ranges) or not _suggests_counts(sizes, counts, settings):
            return None
        is_as_stored = all(settings.key(name).kind == "label" for name in labels)
        if len(others) == 1 and is_as_stored and counts.rows.max() > 1:
            return None  # rows that agree need one column to part them, besides that of the counts
        unused = shape.columns_of_figures(others)
        if any(column.name == settings.weight_column in taken for column in unused):
            return None
        figures = [column for column in unused if column.name not in taken and column.may_count]
        whole = [column.name for column in figures if column.is_whole]
        return next(iter(whole or [column.name for column in figures]), None)
    return None


def _label_keys(counts: Counts, settings: Settings) -> list[Key]:
    return [key for key in counts.grouping.keys if key.column in settings.label_columns]


def _sizes(counts: Counts, settings: Settings) -> Counter[Cell]:
    """Return the rows of each combination of labels."""
    people: Counter[Cell] = Counter()
    cells = zip(*map(counts.values, _label_keys(counts, settings)), strict=True)
    for cell, rows in zip(cells, counts.rows, strict=False):
        people[cell] += rows
    return Counter({cell: round(rows) for cell, rows in people.items()})


def _suggests_counts(sizes: Counter[Cell], counts: Counts, settings: Settings) -> bool:
    """Return whether the fullest cells are as equal as a breakdown by further columns makes them.

    Every cell of such a table has the same number of rows, but for those left out as empty.
    """
    keys = _label_keys(counts, settings)
    if len(sizes) < 2:
        return False
    if counts.total <= _SMALL_TABLE:
        return True
    (fullest, most), *rest = sizes.most_common()

    def rival(same: list[int]) -> float:
        """Return the next fullest cell that agrees in these keys, as a share of the fullest."""
        agreeing = (rows for cell, rows in rest if all(cell[at] == fullest[at] for at in same))
        return next(agreeing, 0) / most

    outcomes = {settings.outcome_column, settings.prediction_column}
    of_outcome = [place for place, key in enumerate(keys) if key.column in outcomes]
    of_subgroup = [place for place, key in enumerate(keys) if key.column not in outcomes]
    # Where one outcome is rare, only the cells of the other are all there.
    if most <= _SMALL_TABLE and rival(of_outcome) >= _NEARLY_TIED:
        return True
    balance = rival(of_subgroup if of_outcome else [])
    return balance >= (_NEARLY_BALANCED if counts.total <= _MEDIUM_TABLE else 1)


@dataclass(frozen=True)
class _Column:
    """The rows that have each value of one column."""

    name: str
    rows: dict[Label, int]

    @cached_property
    def total(self) -> int:
        return sum(self.rows.values())

    @cached_property
    def numbers(self) -> dict[Label, float]:
        read = {label: _as_figure(label) for label in self.rows}
        return {label: number for label, number in read.items() if number is not None}

    @cached_property
    def holds_figures(self) -> bool:
        """Whether most values are numbers. Published tables put marks like `<5` in small cells."""
        return bool(self.numbers) and 2 * len(self.numbers) >= len(self.rows.keys() - {None})

    @property
    def is_whole(self) -> bool:
        is_percentage = any(str(label).endswith("%") for label in self.numbers)
        return not (is_percentage or any(number % 1 for number in self.numbers.values()))

    @property
    def is_unique(self) -> bool:
        return len(self.rows) == self.total

    @property
    def numbers_the_rows(self) -> bool:
        """Whether it runs through the rows, perhaps with gaps where some were dropped."""
        if not (self.is_whole and len(self.numbers) == self.total):
            return False
        span = max(self.numbers.values()) - min(self.numbers.values()) + 1
        return span == self.total or (self.total >= TOO_MANY_FOR_CHANCE and span <= 2 * self.total)

    @property
    def may_count(self) -> bool:
        if not self.holds_figures or self.numbers_the_rows:
            return False
        # A few negative numbers may be marks too, as -1 often is.
        negative = [number for number in self.numbers.values() if number < 0]
        is_large = max(self.numbers.values()) > 1 or self._holds_shares
        return len(self.rows) > 1 and len(negative) <= 1 and is_large

    @property
    def _holds_shares(self) -> bool:
        """Whether fractions add up to 1, or to 1 in each of some groups."""
        total = sum(number * self.rows[label] for label, number in self.numbers.items())
        return not self.is_whole and total > 0.5 and abs(total - round(total)) < _ROUNDING

    @property
    def evenness(self) -> float:
        """The rows, as a share of what there would be if every value were as common as any."""
        return self.total / (len(self.rows) * max(self.rows.values()))

    @property
    def may_break_down(self) -> bool:
        return self.evenness > _MOST and 1 < len(self.rows) <= self.total / 1.5


def _as_figure(label: Label) -> float | None:
    if isinstance(label, str):
        text = label.strip()
        if _THOUSANDS.fullmatch(text) and not text.startswith("0"):
            return float(re.sub(r"\D", "", text))
        if _DECIMAL.fullmatch(text):
            return float(text.rstrip(" %").replace(",", "."))
    return as_number(label)


@dataclass(frozen=True)
class _Shape:
    """Searches for the columns by which a table is broken down.

    `chances` are the probabilities of inferred groups, which are the same throughout a place.
    """

    source: Countable
    settings: Settings
    total: int
    chances: Sequence[str]

    def columns_of_figures(self, others: Sequence[str]) -> list[_Column]:
        """Return the columns that the breakdown leaves over, or none if the rows are people."""
        breakdown = list(dict.fromkeys(self.settings.label_columns))
        fill, repeats = self._coverage(breakdown)
        if fill <= _MOST:
            return []
        # A column with more values cannot be part of the breakdown, so an ID is not fetched whole.
        most_levels = min(math.ceil(repeats / _MOST), _MOST_LEVELS)
        columns = [self._read(name, most_levels) for name in others] if repeats > 1 else []
        candidates = [column for column in columns if column and column.may_break_down]
        for column in sorted(candidates, key=lambda one: (-one.evenness, one.holds_figures)):
            if repeats > 1:
                finer_fill, finer_repeats = self._coverage([*breakdown, column.name])
                if finer_fill > _MOST and finer_repeats < repeats:
                    breakdown, fill, repeats = [*breakdown, column.name], finer_fill, finer_repeats
        if repeats > 1:
            return []
        unused = [self._read(name, MAX_CELLS) for name in others if name not in breakdown]
        readable = [column for column in unused if column]
        # People never have each outcome once in every combination, whatever else tells them apart.
        is_complete = self.settings.outcome_column in breakdown and fill == 1
        if is_complete and self.total >= TOO_MANY_FOR_CHANCE:
            return readable
        if any(self._describes_people(column, breakdown) for column in readable):
            return []
        return readable

    def fills_cells(self, name: str, others: Sequence[str], sizes: Counter[Cell]) -> bool:
        """Return whether all cells have as many rows, and only this column is headed like counts.

        That finds counts by a column that the table lacks, such as those of several days.
        """
        is_sure = _SURE_HEADER.fullmatch(name)
        if len(sizes) < _FEWEST_CELLS or not (is_sure or _HEADER.fullmatch(name)):
            return False
        if min(sizes.values()) < max(sizes.values()) * (_NEARLY_BALANCED if is_sure else 1):
            return False
        figures = self._read(name, MAX_CELLS)
        if not (figures and figures.may_count and figures.is_whole):
            return False
        # People who were sampled evenly may count something too, beside an ID or other figures.
        rest = (other for other in others if other not in (name, self.settings.weight_column))
        columns = (self._read(other, _MOST_LEVELS) for other in rest)
        return all(e and not e.may_count and (is_sure or not e.is_unique) for e in columns)

    def counts_cells(self, name: str, others: Sequence[str]) -> bool:
        """Return whether a column holds counts, and far fewer rows agree than people's would.

        That also finds a table that omits its empty cells, has a key, or repeats a cell.
        """
        figures = self._read(name, MAX_CELLS) if self.total <= MAX_CELLS else None
        if not (figures and figures.may_count and figures.is_whole):
            return False
        if self.chances and self._lists_places():
            return True
        read = (self._read(other, self.total // 2) for other in others if other != name)
        keys = [Key(each) for each in self.settings.label_columns]
        keys += [Key(column.name) for column in read if column]
        cells = self.source.count(Grouping.of(keys))
        by_chance = math.comb(self.total, 2) * math.prod(
            _chance_to_agree(cells, key) for key in cells.grouping.keys
        )
        agreeing = (cells.rows * (cells.rows - 1)).sum() / 2
        return bool(by_chance >= _FEWEST_AGREEING and agreeing <= by_chance / _FEWEST_AGREEING)

    def _lists_places(self) -> bool:
        """Return whether the probabilities repeat, but hardly ever with the same labels."""
        places, cells = (
            len(self.source.count(Grouping.of(map(Key, names))).cells)
            for names in (self.chances, [*self.chances, *self.settings.label_columns])
        )
        return places <= self.total / 1.5 and cells >= _NEARLY_TIED * self.total

    def _describes_people(self, column: _Column, breakdown: list[str]) -> bool:
        """Return whether a column of text is an ID, or shows a breakdown to be chance."""
        if column.holds_figures or len(column.rows.keys() - {None, ""}) < 2:
            return False
        if column.is_unique:
            return True
        is_small = self.total < TOO_MANY_FOR_CHANCE
        return is_small and self._coverage([*breakdown, column.name])[0] <= _MOST

    def _read(self, name: str, most_cells: int) -> _Column | None:
        with suppress(UnfitColumnError):  # too many values, or values that cannot be labels
            counts = self.source.count(replace(Grouping.of([Key(name)]), most_cells=most_cells))
            if len(counts.cells) <= most_cells:
                labels = counts.values(Key(name))
                return _Column(name, dict(zip(labels, counts.rows.tolist(), strict=True)))
        return None

    def _coverage(self, names: Sequence[str]) -> tuple[float, int]:
        """Return the most that a breakdown by these columns and any others can cover.

        The second figure is the most rows that agree in these columns.
        """
        try:
            counts = self.source.count(Grouping.of(map(Key, names)))
        except TooManyCellsError:
            return self._coverage_in_two_parts(names)
        columns = {name: counts.values(Key(name)) for name in names}
        settings = self.settings
        compared = {*settings.protected_columns, settings.outcome_column}
        for name in names:
            # A second name for a department, or the region of a county, adds no combinations.
            rest = [values for other, values in columns.items() if other != name]
            if name not in compared and any(_implies(values, columns[name]) for values in rest):
                del columns[name]
        repeats = int(counts.rows.max())
        combinations = math.prod(len(set(values)) for values in columns.values())
        return self.total / (combinations * repeats), repeats

    def _coverage_in_two_parts(self, names: Sequence[str]) -> tuple[float, int]:
        """Estimate the coverage where the combinations are too many to count together.

        No combination of the later columns may have more rows than the labels have cells.
        """
        labels = [name for name in names if name in self.settings.label_columns]
        further = [name for name in names if name not in labels]
        if not (labels and further):
            return 0, self.total
        cells = len(self.source.count(Grouping.of(map(Key, labels))).cells)
        fill, rows = self._coverage(further)
        repeats = math.ceil(rows / cells)
        return fill * rows / (cells * repeats), repeats


def _chance_to_agree(counts: Counts, key: Key) -> float:
    rows: Counter[Label] = Counter()
    for label, size in zip(counts.values(key), counts.rows.tolist(), strict=True):
        rows[label] += size
    return sum((size / counts.total) ** 2 for size in rows.values())


def _implies(values: Sequence[Label], other: Sequence[Label]) -> bool:
    return len(set(zip(values, other, strict=True))) == len(set(values))
