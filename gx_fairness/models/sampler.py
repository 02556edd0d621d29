"""A repair as a step of an imbalanced-learn pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing, check_random_state, indexable

from gx_fairness.core.errors import DataError
from gx_fairness.definitions.definition import Definition
from gx_fairness.engines.frames.kinds import Change, as_frame, collect, is_frame, is_lazy
from gx_fairness.expectations.suites import SuiteLike, resolve
from gx_fairness.measures.validation import choice, refuse
from gx_fairness.models.boundary import PICKS, boundary_distance
from gx_fairness.models.removal import repair_rows
from gx_fairness.models.subgroups import by_position, require_length, sensitive_frame
from gx_fairness.models.task import leading
from gx_fairness.solvers.options import RepairOptions


class FairUndersampler(BaseEstimator):  # type: ignore[misc]
    """A sampler that removes the fewest training rows with which a suite's expectations hold.

    An imbalanced-learn pipeline applies a sampler only when it fits, so test folds stay whole.

    Args:
        suite: A GX suite, or a list of expectations. `y` is their outcome column.
        pick: Which rows of a cell go: `random`, or `boundary` for the least clear cases first.
        drop_columns: Columns of `X` that the model behind `pick="boundary"` must not see.
        random_state: The seed of the repair.
        method: `undersample`, or `oversample` to add up to `max_copies` copies of a row instead.

    The other arguments are those of `undersample`.

    Attributes:
        sample_indices_: The positions of the rows that were kept, in order, and then of any copies.
        repair_summary_: The account of the repair, for a person.
    """

    def __init__(
        self,
        suite: SuiteLike,
        *,
        pick: str = "random",
        drop_columns: Sequence[str] = (),
        expectation_parameters: Mapping[str, Any] | None = None,
        solver: str = RepairOptions.solver,
        warm_start: bool = RepairOptions.warm_start,
        population: int = RepairOptions.population,
        generations: int = RepairOptions.generations,
        preserve: str = RepairOptions.preserve,
        min_retention: float = RepairOptions.min_retention,
        fail_on: str = RepairOptions.fail_on,
        time_limit: float = RepairOptions.time_limit,
        random_state: int | np.random.RandomState | None = RepairOptions.seed,
        margin: float | str = RepairOptions.margin,
        keep_measurable: bool = RepairOptions.keep_measurable,
        method: str = "undersample",
        max_copies: int = RepairOptions.max_copies,
    ) -> None:
        self.suite, self.expectation_parameters = suite, expectation_parameters
        self.pick, self.drop_columns = pick, drop_columns
        self.solver, self.warm_start = solver, warm_start
        self.population, self.generations = population, generations
        self.preserve, self.min_retention = preserve, min_retention
        self.fail_on, self.time_limit, self.random_state = fail_on, time_limit, random_state
        self.margin, self.keep_measurable = margin, keep_measurable
        self.method, self.max_copies = method, max_copies

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None) -> "FairUndersampler":
        """Choose the rows to keep.

        `sensitive_features` has the protected columns, where `X` lacks them: by name, or else in
        the order of `protected_columns`.

        Raises:
            DataError: If the rows cannot be repaired. The message says why.
        """
        refuse(choice("method", self.method, ("undersample", "oversample")))
        refuse(choice("pick", self.pick, PICKS if self.method == "undersample" else ("random",)))
        options, items = self._options(), resolve(self.suite, self.expectation_parameters)
        if sparse.issparse(X):  # only the boundary's model needs the values
            X = X.toarray() if self.pick == "boundary" else np.empty((X.shape[0], 0))
        frame = _as_one_frame(X, y, sensitive_features, leading(items))
        order = None
        if self.pick == "boundary":
            order = boundary_distance(
                frame, items, drop_columns=self.drop_columns, seed=options.seed
            )
        repair, kept = repair_rows(frame, items, options, order, self.method)
        if not repair.success:
            raise DataError(f"The training rows were not repaired. {repair.summary}")
        # The repair itself holds the rows, which must not be saved with a fitted pipeline.
        self.sample_indices_, self.repair_summary_ = kept, repair.summary
        return self

    def fit_resample(self, X: Any, y: Any, *, sensitive_features: Any = None) -> tuple[Any, Any]:
        """The rows of `X` and `y` that are kept, in their own types and order."""
        if is_lazy(X):  # collected once, as a query may order its rows anew each time
            X, y = self.fit_resample(collect(X), y, sensitive_features=sensitive_features)
            return X.lazy(), y
        kept = self.fit(X, y, sensitive_features=sensitive_features).sample_indices_
        X, y = indexable(X, y)
        return _rows_of(X, kept), _rows_of(y, kept)

    def _options(self) -> RepairOptions:
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        names = [each.name for each in fields(RepairOptions) if each.name != "seed"]
        return RepairOptions(seed=seed, **{name: getattr(self, name) for name in names})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.target_tags.required = "sampler", True
        return tags


def _rows_of(data: Any, positions: Any) -> Any:
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return data.take(positions)
    if is_frame(data):
        return as_frame(data).changed(Change(positions))
    return _safe_indexing(data, positions)


def _as_one_frame(X: Any, y: Any, sensitive_features: Any, definition: Definition) -> pd.DataFrame:
    """The table that the expectations describe. Rows match by position, never by index."""
    settings = definition.settings
    frame = by_position(X)
    if y is None or (outcomes := by_position(y)).shape[1] > 1:
        raise DataError("y must be one column of outcomes.")
    require_length("y", len(outcomes), len(frame))
    if settings.outcome_column in frame.columns:
        raise DataError(
            f"X has the outcome column {settings.outcome_column!r}, which a model would only "
            "copy. Give it as y alone."
        )
    added = {str(settings.outcome_column): outcomes.squeeze(axis=1).array}
    protected = list(settings.protected_columns)
    if sensitive_features is not None:
        given = sensitive_frame(sensitive_features, len(frame))
        if not set(protected) & set(given.columns) and given.shape[1] == len(protected):
            given.columns = protected
        added |= {str(name): column for name, column in given.items()}
    elif not is_frame(X):
        raise DataError(
            f"X has no column names, so {protected} cannot be found. Put the sampler before "
            "the encoder, or give sensitive_features."
        )
    return frame.assign(**added)
