"""The config's `evaluate` section, and the calls that need scikit-learn, which load it late."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal

import pandas as pd
from great_expectations.expectations.expectation import Expectation
from pydantic import Field

from gx_fairness.cli.config_base import Section
from gx_fairness.counts import Array
from gx_fairness.errors import UnmeasurableError
from gx_fairness.solvers.options import RepairOptions

ModelName = Literal["logistic_regression", "random_forest", "gradient_boosting", "svm", "mlp"]


class Evaluate(Section):
    """Train models on original and on repaired rows, and score them on untouched rows."""

    models: Annotated[tuple[ModelName, ...], Field(min_length=1)] = ("logistic_regression",)
    trials: Annotated[int, Field(ge=1)] = 5
    """How many splits into training and test rows to make."""
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.2
    drop_columns: tuple[str, ...] = ()
    """Columns that the models must not see, such as IDs and those that leak the outcome."""


def run_evaluation(
    settings: Evaluate,
    frame: pd.DataFrame,
    expectations: Sequence[Expectation],
    options: RepairOptions,
    pick: str = "random",
) -> dict[str, Any]:
    """The evaluation for the run record. If no split can be repaired, it has only a note."""
    from gx_fairness.models import evaluate_repair

    try:
        return evaluate_repair(
            frame,
            expectations,
            list(dict.fromkeys(settings.models)),
            trials=settings.trials,
            test_size=settings.test_size,
            drop_columns=settings.drop_columns,
            pick=pick,
            **asdict(options),
        ).to_dict()
    except UnmeasurableError as error:
        empty = {"trials": 0, "test_size": settings.test_size, "pick": pick, "models": []}
        return {**empty, "notes": [str(error)]}


def boundary_order(
    frame: pd.DataFrame,
    expectations: Sequence[Expectation],
    seed: int,
    drop_columns: Sequence[str] = (),
) -> Array:
    """The `removal_order` for `remediate.pick: boundary`."""
    from gx_fairness.models import boundary_distance

    return boundary_distance(frame, expectations, drop_columns=drop_columns, seed=seed)
