"""Which cell each row falls in, and the one GROUP BY that counts them."""

import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import sqlalchemy as sa

from gx_fairness.core.columns import NUMBERS, Expression
from gx_fairness.core.conditions import select
from gx_fairness.core.counts import (
    MAX_CELLS,
    REPEATS,
    USABLE,
    Aggregate,
    Counts,
    Grouping,
    Key,
    Tally,
    just_above,
)
from gx_fairness.core.errors import DataError, UnfitColumnError
from gx_fairness.core.labels import not_a_number, to_label
from gx_fairness.core.placeholders import EMPTY, OTHER_PLACEHOLDER
from gx_fairness.engines.source import CHANGED, nested_values
from gx_fairness.engines.sql.columns import SqlColumns, as_float
from gx_fairness.engines.sql.probabilities import with_shares

Row = Sequence[Any]
MOST_CELLS_OF_ALL_PARTS = 3_000_000
# PostgreSQL refuses a product that is too small to tell from 0.
_NEGLIGIBLE = 1e-100
_PEOPLE = object()


class CountingColumns(SqlColumns):
    def count(self, grouping: Grouping) -> Counts:
        labels = [key.column for key in grouping.keys if key.kind in ("label", "person")]
        odd = [name for name in labels if not self.is_plain(name)]
        try:
            return self.counts_of(grouping, self._groups(grouping, [], most=grouping.most_cells))
        except DataError as error:
            if not odd or isinstance(error, UnfitColumnError):
                raise
            # An engine cannot group or send every type, such as json.
            raise UnfitColumnError(f"Cannot count by column {odd[0]!r}. ", error) from error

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

    def with_plan(
        self, counts: Counts, plan: Sequence[tuple[int, Sequence[float]]]
    ) -> tuple[Any, list[Any]]:
        """Join each row to the numbers that a plan lists for its cell, or to nulls.

        Return those rows, and the numbers' columns. A cell is found again by the text that the
        engine prints, as a date, a NaN or a decimal may differ once it has been through Python.
        """
        printed = (self.flavor.spelling(self._key(key)) for key in counts.grouping.keys)
        spelled = [sa.func.coalesce(sa.literal("=") + text, "null") for text in printed]
        spellings = self._spellings(counts, spelled)
        table = self._table_of([(*own, *rest) for cell, rest in plan for own in spellings[cell]])
        matches = sa.and_(*(own == listed for own, listed in zip(spelled, table.c, strict=False)))
        return self.relation.rows.outerjoin(table, matches), list(table.c)[len(spelled) :]

    def _spellings(self, counts: Counts, spelled: Sequence[Expression]) -> list[set[Row]]:
        """Return for each cell of `counts` the ways in which its rows are spelled."""
        grouping, width = counts.grouping, len(spelled)
        rows = self._groups(grouping, spelled)
        if self.counts_of(grouping, rows, width).without_empty_cells() != counts:
            raise DataError(CHANGED)
        found: dict[Row, set[Row]] = {}
        for row in rows:
            cell = tuple(map(to_label, _cell(grouping, row)))
            found.setdefault(cell, set()).add(tuple(row[width : 2 * width]))
        return [found[cell] for cell in counts.cells]

    def _table_of(self, rows: list[tuple[Any, ...]]) -> sa.Subquery:
        data = [tuple(map(self.inline, row)) for row in sorted(rows)]
        names = [f"column{place}" for place, _ in enumerate(data[0], 1)]
        if not self.flavor.has_values_lists:
            selects = (sa.select(*map(sa.label, names, row)) for row in data)
            return sa.union_all(*selects).subquery()
        columns = [sa.column(name, each.type) for name, each in zip(names, data[0], strict=True)]
        # SQLite cannot name the columns of a list, and calls them as we do.
        name = None if self.relation.dialect.name == "sqlite" else "gx_fairness_plan"
        table = sa.select(sa.values(*columns, name=name).data(data))
        return table.prefix_with("/*+ BROADCAST */", dialect="spark").subquery()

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
        rows, parts = None, [*keys, *terms.values()]
        if any(isinstance(part, Key) for part in parts):
            rows = with_shares(self, parts, where)
        elif person or grouping.tallies:
            rows = self.computed(parts, where)
        if rows is not None:
            parts, where = list(rows.c), None
        known = dict(zip(terms, parts[len(keys) :], strict=True))
        totals = [("sum", known[_PEOPLE])] if _PEOPLE in known else []
        totals += [(each.merge, self._summand(each, known)) for each in grouping.aggregates]
        totals += [("max", known[stray]) for stray in strays]
        # One more than may be, so that an ID column is refused without fetching it.
        return self.group(parts[: len(keys)], totals, where, most + 1, rows)

    def _summand(self, aggregate: Aggregate, terms: Mapping[object, Expression]) -> Expression:
        """Return what one row adds to an aggregate."""
        if isinstance(aggregate, Tally):
            fillings = [terms[key.column] for key in aggregate.factors]
            tests = [each.between(*map(self.inline, aggregate.fillings)) for each in fillings]
            size = terms.get(_PEOPLE, self.inline(1))
            if aggregate.merge == "sum":
                return self.case([(test, size) for test in tests], 0)
            return self.case([(tests[0] & (size > self.inline(0)), fillings[0])])
        numbers = [terms[factor] for factor in _factors(aggregate)]
        if (people := terms.get(_PEOPLE)) is None:
            return reduce(operator.mul, numbers)
        numbers += [1 / as_float(people) for key in aggregate.factors if key == REPEATS]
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
            least, greatest = sa.over(sa.func.min(label), alike), sa.over(sa.func.max(label), alike)
            conflicts.append((least < greatest, number))
        # MySQL would keep only four digits of a quotient of decimals.
        share = 1 / as_float(sa.over(sa.func.count(), alike))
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
            if (place := self.flavor.bin_among(number, key.edges)) is not None:
                return place
            place = self.place_among([self._is_below(number, edge) for edge in key.edges])
            return self.case([(number.is_not(None), place)])
        return self.case([(self._is_usable(key), 1), (number.is_not(None), 0)])

    def _number(self, key: Key) -> Expression:
        number = self.number(key.column)
        if key.null_is_zero:
            return self.case([(number.is_(None), self.constant(0.0))], number)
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
        if key.kind != "count":
            return within
        count = self.case([(within, number)])
        return count == self.flavor.rounded(count)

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
