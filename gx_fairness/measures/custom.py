"""A user's own function of counts, as a measure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gx_fairness.counts import Array
from gx_fairness.measures.base import Measure
from gx_fairness.measures.panel import Panel

CountsFunction = Callable[[Array, Array], float]


@dataclass(frozen=True)
class CustomMeasure(Measure):
    function: CountsFunction
    name: str

    is_rational = False

    def score(self, mass: Array, panel: Panel) -> Array:
        tables = mass.reshape(-1, *mass.shape[-2:])
        values = [
            self.function(table[size > 0, 0], size[size > 0]) if size.any() else np.nan
            for table, size in zip(tables, tables.sum(axis=-1), strict=True)
        ]
        return np.array(values, dtype=float).reshape(mass.shape[:-2])

    def describe(self) -> tuple[str, str]:
        return self.name, "value"
