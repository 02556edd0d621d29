"""A threshold on one measure of one or several panels, decided exactly where it is close."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gx_fairness.counts import Array
from gx_fairness.measures.base import Measure, aggregate_of
from gx_fairness.measures.exact import to_fractions
from gx_fairness.measures.panel import Panel

_NEAR = 1e-9
# Sums of weights and logarithms are inexact in any case: this close counts as equal.
FLOAT_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Comparison:
    """Only ψ_indep has several panels: one for each column, combined by `aggregate`."""

    measure: Measure
    threshold: float
    panels: Sequence[Panel]
    aggregate: str = "max"

    def score(self, masses: Sequence[Array]) -> Any:
        scores = [self.measure.score(*each) for each in zip(masses, self.panels, strict=True)]
        return scores[0] if len(scores) == 1 else aggregate_of(scores, self.aggregate)

    def excess(self, value: Any) -> Any:
        """How far a value is on the wrong side of the threshold."""
        return self.threshold - value if self.measure.higher_is_fairer else value - self.threshold

    def judge(
        self, masses: Sequence[Array], prepare: Callable[[Array], Array] = np.asarray
    ) -> tuple[float, bool]:
        """The value for these masses after `prepare`, and whether it meets the threshold."""
        value = float(self.measure.value(self.score([prepare(mass) for mass in masses])))
        excess = self.excess(value)
        if math.isnan(value) or abs(excess) > _NEAR * max(1, self.threshold):
            return value, excess < 0
        if not (self.measure.is_rational and self.panels[0].is_whole):
            return value, excess <= FLOAT_TIE
        score = np.asarray(self.score([prepare(to_fractions(mass)) for mass in masses])).item()
        limit = self.measure.limit(self.threshold)
        if score == limit:
            return self.threshold, True
        return value, bool((score > limit) == self.measure.higher_is_fairer)

    @cached_property
    def outcome(self) -> tuple[float, bool]:
        return self.judge([panel.mass for panel in self.panels])

    def interval(self, error_rate: float) -> tuple[float, float]:
        bounds = [
            self.measure.interval(each, error_rate / len(self.panels)) for each in self.panels
        ]
        low, high = aggregate_of(bounds, self.aggregate)
        # Bounds are on the true value; a smoothed estimate can lie outside them.
        return min(float(low), self.outcome[0]), max(float(high), self.outcome[0])

    def worst_panel(self) -> Panel:
        return max(self.panels, key=lambda panel: float(self.measure.score(panel.mass, panel)))
