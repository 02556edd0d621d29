"""The result of `evaluate_repair`: every trial's scores, and their mean and spread."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

METRICS = [
    "auroc",
    "accuracy",
    "intersectional_disparity",
    "independent_disparity",
    "differential_fairness",
    "bias_amplification",
    "share_kept",
]


@dataclass(frozen=True, eq=False, repr=False)
class RepairEvaluation:
    """What a repair does to models.

    Attributes:
        scores: A row for each `trial`, `model` and `training` (`original` or `repaired`), with a
            column for each metric.
        test_size: The share of rows that each trial held out.
        pick: How the rows to remove were chosen.
        notes: What was left out or could not be measured, and why.
    """

    scores: pd.DataFrame
    test_size: float
    pick: str
    notes: list[str]

    @property
    def trials(self) -> int:
        """How many trials the scores come from."""
        return int(self.scores["trial"].nunique())

    @property
    def mean(self) -> pd.DataFrame:
        """Each metric's mean over the trials, by model and training rows."""
        return self._by_model().mean()

    @property
    def std(self) -> pd.DataFrame:
        """The same for the sample standard deviation."""
        return self._by_model().std()

    def _by_model(self) -> Any:
        return self.scores.groupby(["model", "training"], sort=False)[METRICS]

    def to_dict(self) -> dict[str, Any]:
        """Means and spreads as JSON values, with None for what could not be measured."""
        tables = {"mean": self.mean, "std": self.std}

        def metrics(*row: str) -> dict[str, Any]:
            return {
                metric: {name: _finite(table.loc[row, metric]) for name, table in tables.items()}
                for metric in METRICS
            }

        return {
            "trials": self.trials,
            "test_size": float(self.test_size),
            "pick": self.pick,
            "notes": list(self.notes),
            "models": [
                {"model": name, **{each: metrics(name, each) for each in ("original", "repaired")}}
                for name in self.scores["model"].unique()
            ],
        }

    def __repr__(self) -> str:
        mean, std = (each.T.map("{:.3f}".format) for each in (self.mean, self.std))
        table = mean + " ± " + std if self.trials > 1 else mean
        return "\n".join([table.to_string(), f"Trials: {self.trials}.", *self.notes])


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
