"""Counting in a database or on Spark: the keys and aggregates of a grouping as expressions."""

import datetime as dt
import operator
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import Any

from gx_fairness.core.columns import (
    MOST_LISTED,
    NUMBERS,
    SIGNS,
    TIMES,
    Expression,
    RemoteColumns,
)
from gx_fairness.core.conditions import select
from gx_fairness.core.counts import (
    MAX_CELLS,
    REPEATS,
    USABLE,
    Aggregate,
    Array,
    Counts,
    Grouping,
    Key,
    Tally,
    just_above,
)
from gx_fairness.core.errors import DataError
from gx_fairness.core.labels import Label, not_a_number, read_number, to_label
from gx_fairness.core.placeholders import EMPTY, OTHER_PLACEHOLDER
from gx_fairness.engines.probabilities import with_shares
from gx_fairness.engines.source import CHANGED, Spelling, lowering_offsets, nested_values

Row = Sequence[Any]
MOST_CELLS_OF_ALL_PARTS = 3_000_000
# PostgreSQL refuses a product that is too small to tell from 0.
_NEGLIGIBLE = 1e-100
_PEOPLE = object()


class PushedColumns(RemoteColumns):
    """Each engine supplies the primitives, and what they mean is decided once, here."""

    parts: Sequence[Expression]  # of the rows that `computed` gives

    def __init__(self) -> None:
        super().__init__()
        self._labels: dict[str, list[Label]] = {}

    @abstractmethod
    def label(self, column: str) -> Expression:
        """The column, compared exactly whatever its collation."""

    @abstractmethod
    def stray(self, column: str) -> Expression | None:
        """The column's text where that spells no number. None if its type holds only numbers."""

    @abstractmethod
    def constant(self, value: Any) -> Expression: ...

    @abstractmethod
    def is_null(self, term: Expression) -> Expression: ...

    @abstractmethod
    def as_float(self, number: Expression) -> Expression: ...

    @abstractmethod
    def without_nan(self, number: Expression) -> Expression: ...

    @abstractmethod
    def is_whole(self, number: Expression) -> Expression: ...

    @abstractmethod
    def spelling(self, term: Expression) -> Expression:
        """Text that is equal for equal values only, and never null."""

    @abstractmethod
    def group(
        self,
        keys: Sequence[Expression],
        totals: Sequence[tuple[str, Expression]],
        where: Expression | None,
        limit: int,
    ) -> Sequence[Row]:
        """One GROUP BY. Each row has the keys, the number of rows, and each sum, min or max."""

    @abstractmethod
    def computed(self, parts: Sequence[Expression], where: Expression | None) -> "PushedColumns":
        """Return rows with these `parts`, each worked out once however many totals use it."""

    @abstractmethod
    def over(self, merge: str, term: Expression, alike: Sequence[Expression]) -> Expression:
        """The count, min or max of a term over all rows that agree with this one in `alike`."""

    @abstractmethod
    def filling(self, column: str) -> Expression:
        """Each row's filling, as `core/placeholders.py` defines it. Any type of column has one."""

    @abstractmethod
    def total(self, tally: Tally, fillings: Sequence[int], people: int | None) -> Expression:
        """Return what one row adds to a tally, from the `parts` at these places."""

    def listable(self, column: str) -> Expression:
        """What `labels` lists and `has_label` compares."""
        return self.text(column)

    def labels(self, column: str) -> list[Label]:
        if column not in self._labels:
            self._labels[column] = self.labels_where(column, None, MOST_LISTED)
        return self._labels[column]

    def labels_where(self, column: str, where: Expression | None, most: int) -> list[Label]:
        found = self.group([self.listable(column)], [], where, most + 2)
        return [row[0] for row in found if row[0] is not None]

    def has_label(self, column: str, labels: Sequence[Label]) -> Expression:
        return self.is_in(self.listable(column), labels)

    def has_number(
        self, column: str, numbers: Sequence[float]
    ) -> tuple[Expression, Collection[Label]]:
        value = self.value(column)
        test = self.is_in(value, numbers)
        found = self.group([value], [], test, len(numbers) + 1)
        return test, {read_number(to_label(row[0])) for row in found}

    def look_up(
        self, column: str, labels: Sequence[Label], numbers: Sequence[float | None]
    ) -> Expression:
        branches = [
            (self.has_label(column, [label]), self.constant(number))
            for label, number in zip(labels, numbers, strict=True)
            if number is not None
        ]
        return self.case(branches or [(self.has_label(column, []), self.constant(0.0))])

    def compare(self, term: Expression, sign: str, value: Any) -> Expression:
        return self.compare_terms(term, sign, self.constant(value))

    def compare_terms(self, first: Expression, sign: str, second: Expression) -> Expression:
        return SIGNS[sign](first, second)

    def compare_time(self, column: str, sign: str, moment: dt.datetime) -> Expression:
        """The constant takes the column's type, so that indexes and partitions still serve."""
        bound: dt.date = moment
        if self.type(column) == "instant":
            bound = moment.replace(tzinfo=dt.timezone.utc)
        elif self.type(column) == "date":
            bound = moment.date()
            if moment.time() != dt.time():
                sign = ">" if sign == ">=" else "<="
        return self.compare(self.label(column), sign, bound)

    def is_missing(self, column: str) -> Expression:
        kind = self.type(column)
        read = self.value if kind in NUMBERS else self.label if kind in TIMES else self.listable
        return self.is_null(read(column))

    def negate(self, test: Expression) -> Expression:
        return self.case([(test, 1)], 0) == 0

    def hold_somewhere(self, tests: Sequence[Expression]) -> list[bool]:
        flags = [("max", self.case([(test, 1)], 0)) for test in tests]
        found = self.group([], flags, reduce(operator.or_, tests), 1)
        return list(map(bool, found[0][1:]))

    def count(self, grouping: Grouping) -> Counts:
        return self.counts_of(grouping, self._groups(grouping, [], most=grouping.most_cells))

    def groups_by_part(
        self, grouping: Grouping, part: Expression, rows: Expression
    ) -> dict[int, list[Row]]:
        """One GROUP BY for many parts of the rows. `counts_of` reads each, with one more key."""
        found = self._groups(grouping, [part], rows, MOST_CELLS_OF_ALL_PARTS)
        if len(found) > MOST_CELLS_OF_ALL_PARTS:
            raise DataError(
                f"The periods have more than {MOST_CELLS_OF_ALL_PARTS:,} cells together. Take "
                "fewer periods at a time, and leave out ID columns."
            )
        parts: dict[int, list[Row]] = {}
        for row in found:
            parts.setdefault(row[len(grouping.keys)], []).append(row)
        return parts

    def spelled(self, grouping: Grouping) -> list[Expression]:
        """The keys as the engine prints them. A repair finds rows again by these, because a
        date, a NaN or a decimal that has been through Python may no longer equal its original."""
        return [self.spelling(self._key(key)) for key in grouping.keys]

    def spellings(self, counts: Counts) -> dict[Spelling, int]:
        """The position among the cells of `counts` that each spelling stands for."""
        grouping, width = counts.grouping, len(counts.grouping.keys)
        rows = self._groups(grouping, self.spelled(grouping))
        if self.counts_of(grouping, rows, width).without_empty_cells() != counts:
            raise DataError(CHANGED)
        position = {cell: index for index, cell in enumerate(counts.cells)}
        cells = (tuple(map(to_label, _cell(grouping, row))) for row in rows)
        return {
            tuple(row[width : 2 * width]): position[cell]
            for row, cell in zip(rows, cells, strict=True)
            if cell in position
        }

    def lowering_plan(self, counts: Counts, kept: Array, seed: int) -> dict[Spelling, list[int]]:
        """By spelling: the cell, its people, those that it keeps, and its offset."""
        sizes, offsets = counts.rows.tolist(), lowering_offsets(counts, seed)
        return {
            spelling: [cell, sizes[cell], int(kept[cell]), offsets[cell]]
            for spelling, cell in self.spellings(counts).items()
        }

    def weighing_plan(self, counts: Counts, factors: Array) -> dict[Spelling, list[float]]:
        return {key: [float(factors[cell])] for key, cell in self.spellings(counts).items()}

    def copying_plan(self, counts: Counts, times: Array) -> dict[Spelling, list[int]]:
        cells = self.spellings(counts) if times.any() else {}
        return {key: [int(times[cell])] for key, cell in cells.items() if times[cell]}

    def weight(self, grouping: Grouping, factor: Expression) -> Expression:
        """A row's new weight. A row outside the plan has the factor 1."""
        weight = self.case([(self.is_null(factor), self.constant(1.0))], factor)
        return weight * self.number(old) if (old := grouping.weight_column) else weight

    def _groups(
        self,
        grouping: Grouping,
        more_keys: Sequence[Expression],
        where: Expression | None = None,
        most: int = MAX_CELLS,
    ) -> Sequence[Row]:
        if grouping.where:
            meets = select(grouping.where, self).rows
            where = meets if where is None else where & meets
        people = self._people(grouping.count_column) if grouping.count_column else None
        of_person = {}
        if person := grouping.person:
            of_person[person], people = self._person(person, more_keys)
        keys = [of_person[key] if key in of_person else self._key(key) for key in grouping.keys]
        keys += more_keys
        terms: dict[object, Expression] = {name: self.filling(name) for name in grouping.tallied}
        for each in () if grouping.tallies else grouping.aggregates:
            for factor in _factors(each):
                if factor not in terms:
                    terms[factor] = self._factor(*factor)
        strays = {("stray", name): text for name, text in self._strays(grouping).items()}
        terms.update(strays.items())
        if people is not None:
            terms[_PEOPLE] = people
        rows, parts = self, [*keys, *terms.values()]
        if any(isinstance(part, Key) for part in parts):
            rows = with_shares(self, parts, where)
        elif person or grouping.tallies:
            rows = self.computed(parts, where)
        if rows is not self:
            parts, where = list(rows.parts), None
        places = {term: place for place, term in enumerate(terms, len(keys))}
        totals = [("sum", parts[places[_PEOPLE]])] if _PEOPLE in places else []
        totals += [(each.merge, rows._summand(each, parts, places)) for each in grouping.aggregates]
        totals += [("max", parts[places[stray]]) for stray in strays]
        # One more than may be, so that an ID column is refused without fetching it.
        return rows.group(parts[: len(keys)], totals, where, most + 1)

    def _summand(
        self, aggregate: Aggregate, parts: Sequence[Expression], places: Mapping[object, int]
    ) -> Expression:
        """Return what one row adds to an aggregate. `places` says which part each term is."""
        if isinstance(aggregate, Tally):
            fillings = [places[key.column] for key in aggregate.factors]
            return self.total(aggregate, fillings, places.get(_PEOPLE))
        numbers = [parts[places[factor]] for factor in _factors(aggregate)]
        if _PEOPLE not in places:
            return reduce(operator.mul, numbers)
        people = parts[places[_PEOPLE]]
        numbers += [1 / self.as_float(people) for key in aggregate.factors if key == REPEATS]
        value = reduce(operator.mul, numbers)
        return value * people if aggregate.merge == "sum" else self.case([(people > 0, value)])

    def _person(self, key: Key, parts: Sequence[Expression]) -> tuple[Expression, Expression]:
        """Return a row's value for a person's key, and the part of a person that the row is."""
        filling = self.filling(key.column)
        lacks_key = (filling >= EMPTY) & (filling <= OTHER_PLACEHOLDER)
        alike = [self.label(key.column), *map(self._key, key.within), *parts]
        conflicts = []
        for number, column in enumerate(key.reads, 1):
            label = self._folded(column)
            conflicts.append(
                (self.over("min", label, alike) < self.over("max", label, alike), number)
            )
        # MySQL would keep only four digits of a quotient of decimals.
        share = 1 / self.as_float(self.over("count", self.constant(1), alike))
        state = self.case(conflicts, 0) if conflicts else 0
        return self.case([(~lacks_key, state)]), self.case([(~lacks_key, share)], 1)

    def _folded(self, column: str) -> Expression:
        """Return a label without its case and outer spaces, and null if it is blank."""
        if self.type(column) in NUMBERS:
            return self.value(column)
        return self.call("nullif", self.call("lower", self.call("trim", self.text(column))), "")

    def counts_of(self, grouping: Grouping, rows: Sequence[Row], more_keys: int = 0) -> Counts:
        cells = [_cell(grouping, row) for row in rows]
        if len(cells) > grouping.most_cells:
            raise grouping.too_many_among(cells)
        names = [each.name for each in grouping.aggregates]
        strays = list(self._strays(grouping))
        first = len(grouping.keys) + more_keys + grouping.counts_people
        places = range(first, first + 1 + len(names) + len(strays))
        sizes, *totals = ([row[place] for row in rows] for place in places)
        for column, texts in zip(strays, totals[len(names) :], strict=True):
            for text in filter(None, texts):
                raise not_a_number(column, text)
        return Counts.of(grouping, cells, sizes, **dict(zip(names, totals, strict=False)))

    def _strays(self, grouping: Grouping) -> dict[str, Expression]:
        numeric = [key.column for key in grouping.keys if key.reads_numbers]
        numeric += [name for key in grouping.keys if key.kind == "shares" for name in key.reads]
        return {name: stray for name in numeric if (stray := self.stray(name)) is not None}

    def _key(self, key: Key) -> Expression:
        if key.condition:
            return self.case([(select(key.condition, self).rows, 1)], 0)
        if key.kind == "label":
            return self.label(key.column)
        if key.kind == "shares":
            return key  # left to `with_shares`
        if key.steps:
            steps = [(select(step, self).rows, place) for place, step in enumerate(key.steps)]
            return self.case(steps[::-1])
        number = self._number(key)
        if key.kind == "number":
            return number
        if key.kind == "bins":
            place = self.place_among([self._is_below(number, edge) for edge in key.edges])
            return self.case([(~self.is_null(number), place)])
        return self.case([(self._is_usable(key), 1), (~self.is_null(number), 0)])

    def _number(self, key: Key) -> Expression:
        number = self.number(key.column)
        if key.null_is_zero:
            return self.case([(self.is_null(number), self.constant(0.0))], number)
        if not key.minus:
            return number
        other = self.number(key.minus)
        if key.error == "signed":
            return number - other
        distance = self.case([(number >= other, number - other)], other - number)
        if key.error == "absolute":
            return distance
        # PostgreSQL refuses a square that is too small or too large for a float.
        is_tiny, is_huge = distance < self.constant(_NEGLIGIBLE), distance > self.constant(1e100)
        return self.case([(is_tiny, self.constant(0.0)), (is_huge, distance)], distance * distance)

    def _is_below(self, number: Expression, edge: float) -> Expression:
        if edge == just_above(0):  # not every database takes the smallest number above 0
            return number <= self.constant(0.0)
        return number < self.constant(float(edge))

    def _is_usable(self, key: Key) -> Expression:
        number, (least, greatest) = self._number(key), USABLE[key.kind]
        within = (number >= self.constant(least)) & (number <= self.constant(greatest))
        return self.is_whole(self.case([(within, number)])) if key.kind == "count" else within

    def _factor(self, key: Key, is_multiplied: bool) -> Expression:
        if key.kind == "share":
            return key  # left to `with_shares`
        plain = self._number(key)
        number = self.case([(self._is_usable(key), plain)])
        if key.centre:
            return number - self.constant(float(key.centre))
        if key.kind != "amount" or not is_multiplied:
            return number
        is_tiny = (plain < self.constant(_NEGLIGIBLE)) & (plain > self.constant(-_NEGLIGIBLE))
        return self.case([(is_tiny, self.constant(0.0))], number)

    def _people(self, column: str) -> Expression:
        return self.case([(self._is_usable(Key(column, "count")), self.number(column))], 1)


def _factors(aggregate: Aggregate) -> list[tuple[Key, bool]]:
    """Return the factors that are read from columns, each with whether it is multiplied."""
    return [(key, len(aggregate.factors) > 1) for key in aggregate.factors if key != REPEATS]


def _cell(grouping: Grouping, row: Row) -> list[object]:
    values = list(row[: len(grouping.keys)])
    for place, value in enumerate(values):
        if isinstance(value, (list, dict, tuple)):
            raise nested_values(grouping.keys[place].column)
        if isinstance(value, (memoryview, bytearray)):
            values[place] = bytes(value)
    return values
