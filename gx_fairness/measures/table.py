"""The counts as one check sees them: by subgroup and class, with the rows left out explained."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gx_fairness.core.counts import Array, Counts, Key
from gx_fairness.core.labels import Label, locate, placed_name, subgroup_name
from gx_fairness.core.notes import mention
from gx_fairness.measures.coding import TWO_CLASSES, Classes, Coded, classify, distinct_rows, encode
from gx_fairness.measures.exact import divide
from gx_fairness.measures.inferred import TOLD, TOLD_SQUARED
from gx_fairness.measures.intervals import kish_size, size_for_intervals
from gx_fairness.measures.mass import favorable_mass, originals, rows_per_original, weights
from gx_fairness.measures.settings import Settings

Identity = tuple[tuple[str, Label], ...]


@dataclass(frozen=True)
class Rate:
    """Which rate is meant: of outcomes or of predictions, among which rows."""

    of: str
    given: int | None = None
    among: str | None = None

    def signed_sums(self, values: Array) -> Array:
        """From an array by unit, outcome and prediction to one by unit and class."""
        if self.of == "prediction":
            values = values.swapaxes(1, 2)
        return np.asarray(values.sum(axis=2) if self.given is None else values[:, :, self.given])

    def of_units(self, masses: Array) -> Array:
        """The same for masses, which stop at 0 though an inferred group's estimate can be less."""
        return np.asarray(np.maximum(self.signed_sums(masses), 0))


OUTCOME_RATE = Rate("outcome")
TRUE_POSITIVE = Rate("prediction", 0, "rows with a favorable outcome")
FALSE_POSITIVE = Rate("prediction", 1, "rows with an unfavorable outcome")
RATES = {
    "statistical_parity": [Rate("prediction")],
    "equal_opportunity": [TRUE_POSITIVE],
    "predictive_equality": [FALSE_POSITIVE],
    "equalized_odds": [TRUE_POSITIVE, FALSE_POSITIVE],
    "predictive_parity": [Rate("outcome", 0, "rows with a favorable prediction")],
}


def rates_judged(settings: Settings) -> list[Rate]:
    return RATES[settings.criterion] if settings.judges_predictions else [OUTCOME_RATE]


def rows_with_gaps(left_out: Mapping[str, int]) -> int:
    """Of the rows left out, how many lack a value."""
    return sum(rows for reason, rows in left_out.items() if reason.startswith("missing"))


@dataclass(frozen=True)
class Pinned:
    """Fixes the subgroups to compare from a repair's input, so that shrinking one hides nothing."""

    input: Counts
    exempt: frozenset[Identity] = field(default_factory=frozenset)


class Table:
    """A unit is a subgroup within a stratum; without segments or confounders, it is a subgroup.

    `rows`, `mass` and `squares` are indexed by unit, outcome class and prediction class. They
    hold the numbers of rows, their weights and their squared weights. `originals` is `rows`
    without copies, which make up no minimum size.
    """

    lacking = "missing_prediction"

    def __init__(
        self, counts: Counts, settings: Settings, min_groups: int = 2, pinned: Pinned | None = None
    ) -> None:
        self.counts, self.settings, self.min_groups = counts, settings, min_groups
        self.coded = {
            column: encode(counts, settings.key(column), settings.exact_labels)
            for column in settings.label_columns
        }
        self.protected = [self.coded[column] for column in settings.protected_columns]
        self.cell_lacks_protected = np.any([each.is_null for each in self.protected], axis=0)
        self.outcomes, self.predictions = self._classify()
        self.cell_plays_a_part = ~np.all(
            [self._cells_outside(rate) for rate in rates_judged(settings)], axis=0
        )
        self._find_units()
        self._sum_classes()
        self._choose_compared(pinned)

    def _classify(self) -> tuple[Classes, Classes]:
        settings, cells = self.settings, len(self.counts.cells)
        outcomes = predictions = Classes(["any"], np.zeros(cells, dtype=np.intp), {})
        if settings.outcome_column:
            values = settings.favorable_outcome, settings.unfavorable_outcome
            coded = self.coded[settings.outcome_column]
            outcomes = classify(coded, *values, "outcome", settings.exact_labels)
        if settings.prediction_column:
            values = settings.prediction_values
            coded = self.coded[settings.prediction_column]
            predictions = classify(coded, *values, "prediction", settings.exact_labels)
        elif settings.probability_column:
            usable = self.counts.values(Key(settings.probability_column, "probability"))
            of_cell = np.array([0 if each else -1 for each in usable], dtype=np.intp)
            predictions = Classes(TWO_CLASSES, of_cell, {})
        return outcomes, predictions

    def _find_units(self) -> None:
        placed = self.counts.rows > 0
        if self.settings.missing_protected != "group":
            placed &= ~self.cell_lacks_protected
        dividing = [self.coded[column] for column in self.settings.strata]
        self.unit_columns: list[Coded] = dividing + self.protected
        cell_codes = np.column_stack([each.codes for each in self.unit_columns])
        if not self.cell_plays_a_part.all():  # rows that play no part need no protected value
            combination = distinct_rows(cell_codes)[1]
            plays = np.bincount(combination, self.cell_plays_a_part & placed)[combination] > 0
            placed &= plays | ~self.cell_lacks_protected
        self._unit_codes, unit = distinct_rows(cell_codes[placed])
        self.cell_unit = np.full(len(placed), -1)
        self.cell_unit[placed] = unit
        self.codes = self._unit_codes[:, len(dividing) :]
        strata = self._unit_codes[:, : len(dividing)]
        changes = np.diff(strata, axis=0, prepend=strata[:1]).any(axis=1)
        self.stratum = np.cumsum(changes)
        self.all_rows = np.bincount(unit, self.counts.rows[placed]).round().astype(np.int64)
        self.all_originals = np.bincount(unit, originals(self.counts)[placed])

    def _sum_classes(self) -> None:
        counts, settings = self.counts, self.settings
        outcome, prediction = self.outcomes.of_cell, self.predictions.of_cell
        self.cell_is_known = known = (self.cell_unit >= 0) & (outcome >= 0) & (prediction >= 0)
        index = self.cell_unit[known], outcome[known], prediction[known]
        shape = len(self.codes), len(self.outcomes.names), len(self.predictions.names)
        self.cell_mass, squares = weights(counts) if settings.is_weighted else (counts.rows,) * 2
        repeats = rows_per_original(counts)
        self.is_uneven = bool(settings.is_weighted or (repeats > 1).any())
        squares = squares * repeats

        def gather(values: Array) -> Array:
            result = np.zeros(shape)
            np.add.at(result, index, values[known])
            return result

        self.rows, self.mass, self.squares = map(gather, (counts.rows, self.cell_mass, squares))
        self.originals = gather(originals(counts))
        self.size = self.rows.sum(axis=(1, 2)).round().astype(np.int64)
        if settings.probability_column:
            whole = self.mass[..., 0]
            soft = gather(favorable_mass(counts))[..., 0]
            share = np.clip(divide(soft, whole), 0, 1)
            split = np.stack([share, 1 - share], axis=-1)
            self.rows, self.mass, self.squares, self.originals = (
                each[..., :1] * split
                for each in (self.rows, self.mass, self.squares, self.originals)
            )

    def _choose_compared(self, pinned: Pinned | None) -> None:
        # Rows without an outcome count here, or blanking outcomes would excuse a subgroup.
        deciding_rows = self.all_originals
        self.exempt = np.zeros(len(self.codes), dtype=bool)
        if pinned is not None:
            before = Table(pinned.input, replace(self.settings, weight_column=None))
            rows_before = dict(zip(before.identities, before.all_originals, strict=True))
            deciding_rows = np.array([rows_before.get(each, 0) for each in self.identities])
            self.exempt = np.array([each in pinned.exempt for each in self.identities], dtype=bool)
        self.small_in: dict[Rate, Array] = {}
        self.compared_in: dict[Rate, Array] = {}
        least = self.settings.min_subgroup_size
        has_gaps = self.per_unit_sum(self.cell_plays_a_part & ~self.cell_is_known) > 0
        self.is_blank = has_gaps & (
            self.per_unit_sum(self.cell_plays_a_part & self.cell_is_known) == 0
        )
        for rate in rates_judged(self.settings):
            # Unless a size is asked for, a rate without rows stops the check instead.
            outside = self._rows_outside(rate) if least > 1 else 0
            small = np.round(deciding_rows - outside, 6) < least
            if self.settings.inferred:
                sizes = self.told_sizes(rate, with_blanks=True).round(6)
                small |= (sizes < self.settings.estimated.least_size) & self._is_inferred
            compared = ~small & ~self.is_blank & ~self.exempt
            one_is_enough = (
                self.settings.single_group == "zero"
                and len(np.unique(self.codes[compared], axis=0)) == 1
            )
            if self.min_groups > 1 and not one_is_enough:
                compared &= np.bincount(self.stratum, ~small & ~self.is_blank)[self.stratum] > 1
                if self.settings.reference_group is not None:
                    compared &= np.isin(self.stratum, self.stratum[compared & self.is_reference])
            self.small_in[rate], self.compared_in[rate] = small, compared
        self.compared = np.any(list(self.compared_in.values()), axis=0)

    @property
    def _is_inferred(self) -> Array:
        """Tell for each unit whether it is an inferred group, and not the rows without any."""
        place = self.settings.protected_columns.index(str(self.settings.inferred))
        return np.array([labels[place] is not None for labels in self.labels], dtype=bool)

    def told_sizes(self, rate: Rate, with_blanks: bool = False) -> Array:
        """Return how many people of known group would tell as much as each inferred unit does."""
        cells = ~self._cells_outside(rate) & (self.cell_is_known | with_blanks)
        mass, squares = (
            self.per_unit_sum(self.counts.aggregates[name] * cells) for name in (TOLD, TOLD_SQUARED)
        )
        return kish_size(np.maximum(mass, 0), squares)

    def _cells_outside(self, rate: Rate) -> Array:
        """Tell for each cell whether it is known not to be in the rate's denominator."""
        condition = self.outcomes if rate.of == "prediction" else self.predictions
        if rate.given is None:
            return np.zeros(len(condition.of_cell), dtype=bool)
        return np.asarray(condition.of_cell == 1 - rate.given)

    def _rows_outside(self, rate: Rate) -> Array:
        """Each unit's rows that are known not to be in the rate's denominator."""
        if rate.given is not None and rate.of == "outcome" and self.settings.probability_column:
            return np.asarray(self.originals[:, :, 1 - rate.given].sum(axis=1))
        return self.per_unit_sum(originals(self.counts) * self._cells_outside(rate))

    def per_unit_sum(self, values: Array) -> Array:
        """Add up a figure of each cell."""
        placed = self.cell_unit >= 0
        return np.bincount(self.cell_unit[placed], values[placed], len(self.codes))

    @cached_property
    def identities(self) -> list[Identity]:
        """What each unit is, in terms that hold from one batch to the next."""
        return [
            tuple(
                (column.key.column, column.identities[code])
                for column, code in zip(self.unit_columns, codes, strict=True)
            )
            for codes in self._unit_codes.tolist()
        ]

    @cached_property
    def unit_labels(self) -> list[list[Label]]:
        """Each unit's labels, in the order of the strata and then of the protected columns."""
        return [
            [column.labels[code] for column, code in zip(self.unit_columns, codes, strict=True)]
            for codes in self._unit_codes.tolist()
        ]

    @cached_property
    def labels(self) -> list[list[Label]]:
        """Each unit's labels, in the order of the protected columns."""
        return [labels[len(self.settings.strata) :] for labels in self.unit_labels]

    @cached_property
    def is_reference(self) -> Array:
        """Per unit."""
        found = np.zeros(len(self.codes), dtype=bool)
        if (labels := self.settings.reference_group) is not None:
            found[locate([labels], self.labels, self.settings.exact_labels)[0]] = True
        return found

    @property
    def number_keys(self) -> tuple[Key, ...]:
        """The keys that tell whether the numbers that this table reads are usable."""
        return self.settings.grouping.keys

    @property
    def needs(self) -> str:
        """What a row must have to be judged, besides its subgroup."""
        return "outcome or prediction" if self.settings.judges_predictions else "outcome"

    def stratum_labels(self, unit: int) -> dict[str, Label]:
        return dict(zip(self.settings.strata, self.unit_labels[unit], strict=False))

    def name(self, unit: int) -> str:
        name = subgroup_name(self.settings.protected_columns, self.labels[unit])
        return placed_name(name, self.stratum_labels(unit))

    def labelled(self, unit: int) -> dict[str, Any]:
        """A unit's `name`, and its `labels` by protected column."""
        labels = dict(zip(self.settings.protected_columns, self.labels[unit], strict=True))
        return {"name": self.name(unit), "labels": labels}

    def mention(self, unit: int) -> dict[str, Any]:
        labels = dict(zip(self.settings.protected_columns, self.labels[unit], strict=True))
        return mention(labels, int(self.all_rows[unit]), self.stratum_labels(unit))

    def interval_size(self, mass: Array, squares: Array, outcome: int = 0) -> Array:
        """The rows of equal weight that would tell as much about each group's rate of a class."""
        return size_for_intervals(mass, squares, outcome) if self.is_uneven else mass.sum(axis=1)

    @cached_property
    def id_columns(self) -> list[Coded]:
        """The columns of the units whose labels stand for single people."""
        protected = self.settings.protected_columns
        return [e for e in self.unit_columns if e.names_people(e.key.column in protected)]

    @property
    def cell_is_judged(self) -> Array:
        return np.asarray(self.cell_is_known & np.append(self.compared, False)[self.cell_unit])

    def _size_in(self, rate: Rate) -> Array:
        return np.asarray(rate.of_units(self.rows).sum(axis=1))

    @property
    def judged(self) -> Array:
        """Each unit's rows that are compared. Equalized odds can take those of one outcome only."""
        sizes = [self._size_in(rate) * compared for rate, compared in self.compared_in.items()]
        return np.asarray(np.sum(sizes, axis=0))

    @cached_property
    def set_aside(self) -> dict[str, Array]:
        """Each unit's rows that play a part and go unjudged, by the first reason that applies."""
        rows, no_outcome = self.counts.rows * self.cell_plays_a_part, self.outcomes.of_cell < 0
        reasons = {
            "missing_outcome": self.per_unit_sum(rows * no_outcome),
            self.lacking: self.per_unit_sum(rows * (~no_outcome & ~self.cell_is_known)),
        }
        has_reference = self.settings.reference_group is not None
        for rate, small in self.small_in.items():
            alone = ~self.compared_in[rate] & ~small & ~self.exempt
            unreferred = alone & ~self.is_reference & has_reference
            for reason, units in {
                "indistinct" if self.settings.inferred else "small_subgroup": small,
                "too_small_to_tell": self.exempt & ~small,
                "single_group": alone & ~unreferred,
                "no_reference_group": unreferred,
            }.items():
                reasons[reason] = reasons.get(reason, 0) + self._size_in(rate) * units
        return reasons

    @property
    def unplaced(self) -> int:
        """The rows that play a part, and are left out for a missing protected value."""
        return round(float(self.counts.rows[self.cell_plays_a_part & (self.cell_unit < 0)].sum()))

    @cached_property
    def left_out(self) -> dict[str, int]:
        """The rows that go unjudged, by reason."""
        totals = {"missing_protected": self.unplaced}
        totals |= {reason: round(rows.sum()) for reason, rows in self.set_aside.items()}
        return {reason: rows for reason, rows in totals.items() if rows}

    def row_account(self) -> dict[str, Any]:
        used = self.counts.total - sum(self.left_out.values())
        return {"total": self.counts.total, "used": used, "left_out": dict(self.left_out)}

    def similar_labels(self) -> Iterator[dict[str, Any]]:
        """Labels that only closing punctuation keeps apart, which is usually a typing error."""
        for coded in self.protected:
            alike: dict[str, list[Label]] = {}
            for label, identity in zip(coded.labels, coded.identities, strict=True):
                if isinstance(identity, str):
                    alike.setdefault(identity.rstrip(".,;:"), []).append(label)
            for labels in (each for each in alike.values() if len(each) > 1):
                yield {"column": coded.key.column, "labels": labels}

    def merges(self) -> Iterator[dict[str, Any]]:
        personal = {each.key.column for each in self.id_columns}
        for column, coded in self.coded.items():
            yield from [] if coded.is_like_an_id or column in personal else coded.merges
