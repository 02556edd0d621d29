"""`reweigh_for_model()`: weights under which a model's decisions meet the expectations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.pipeline import Pipeline

from gx_fairness.core.counts import DEFAULT_WEIGHT_COLUMN, Array
from gx_fairness.core.errors import ConfigError, column_taken, require_columns
from gx_fairness.core.progress import Ticker
from gx_fairness.definitions.definition import Definition
from gx_fairness.engines.choice import source_of_frame
from gx_fairness.engines.frames.local import LocalSource
from gx_fairness.expectations.suites import SuiteLike, resolve
from gx_fairness.measures.validation import (
    AtLeastOne,
    Integer,
    MustBe,
    misfits,
    one_or_more,
    refuse,
)
from gx_fairness.models.catalog import DEFAULT_MODEL, classifier
from gx_fairness.models.encoding import encoder_for
from gx_fairness.models.fitting import fit_keyword
from gx_fairness.models.folds import Learner
from gx_fairness.models.task import Task, judge_decisions, repairable
from gx_fairness.repair.job import Job
from gx_fairness.repair.result import Repair, Status
from gx_fairness.repair.reweighing import subgroup_weights
from gx_fairness.repair.side_effects import side_effects
from gx_fairness.results.result import Result, Severity
from gx_fairness.solvers.lifting import Lift
from gx_fairness.solvers.options import RepairOptions

METHOD = "reweigh_for_model"
ROUNDS, FOLDS = 4, 3
# A pass of the measured value alone would be luck about as often as not.
_ALLOWING_FOR_NOISE = {"confidence": 0.9, "on_inconclusive": "fail"}
# A smaller fall in the share of rows selected is within the noise of the folds.
_NOTABLE_FALL = 0.03


def reweigh_for_model(
    frame: Any,
    suite: SuiteLike,
    estimator: Any = DEFAULT_MODEL,
    *,
    features: Sequence[str] | None = None,
    drop_columns: Sequence[str] = (),
    encode: bool | None = None,
    weight_column: str = DEFAULT_WEIGHT_COLUMN,
    rounds: int = ROUNDS,
    folds: int = FOLDS,
    seed: int = 0,
    fail_on: Severity = "critical",
    expectation_parameters: Mapping[str, Any] | None = None,
) -> Repair:
    """Add weights under which a model's decisions meet the fairness expectations.

    Each row is judged under weights that were found without it, and a pass allows for chance. It
    is the model that passes, and not the weighted data, which may overshoot parity.

    Args:
        frame: Training rows in memory. They are never changed.
        suite: An expectation, a list or a GX suite. Those on outcomes are judged on decisions.
        estimator: A classifier or a pipeline that takes sample weights, or a short name.
        features: The columns that it learns from; by default all but the outcome and weights.
        drop_columns: Columns that it must not see.
        encode: Whether to turn columns into numbers. By default, a pipeline gets them as they
            are, and so does a classifier unless some are text.
        weight_column: The name of the new column.
        rounds: How often the weights are tried and adjusted.
        folds: How many folds the weights are tried on in each round. One more is held out.
        seed: Sets the folds, and a model without a `random_state`.
    """
    folds_type = Annotated[Integer, Field(ge=2), MustBe("a whole number of at least 2")]
    refuse(misfits(rounds=(rounds, AtLeastOne), folds=(folds, folds_type)))
    options = RepairOptions(seed=seed, fail_on=fail_on)
    job = Job(source_of_frame(frame), resolve(suite, expectation_parameters), options, METHOD)
    trainer = Trainer(estimator, features, drop_columns, encode, rounds, folds)
    return trainer.repair(job, weight_column)


@dataclass(frozen=True)
class Verdicts:
    """Each cell's factor, and the results on decisions for rows that the model had not seen."""

    factors: Array
    results: dict[int, Result]
    selected: float

    @property
    def passes(self) -> bool:
        return all(result.success for result in self.results.values())


@dataclass(frozen=True)
class Trainer:
    estimator: Any
    features: Sequence[str] | None = None
    drop_columns: Sequence[str] = ()
    encode: bool | None = None
    rounds: int = ROUNDS
    folds: int = FOLDS

    def repair(self, job: Job, column: str, gates_labels: bool = False) -> Repair:
        """With `gates_labels`, labels that fail are not let through without new weights."""
        if column in job.source.schema():
            raise column_taken(column)
        if refusal := _refusal(job):
            return refusal
        first, best = self.search(job)
        if first.passes and gates_labels and job.failing:
            summary = (
                "No repair was made. The model passes without weights, so it is the labels alone "
                "that fail. Use another method for them."
            )
            return job.outcome("skipped", summary)
        new = job.source.weigh(job.counts, best.factors, column)
        judged = best.results | job.others_on(new)
        results = [judged.get(index, each) for index, each in enumerate(job.before)]
        demands = [each for each in job.demands if each.check.compares_rates]
        details = {
            "weight_column": column,
            "weights": subgroup_weights(demands, best.factors),
            "out_of_fold": [
                {
                    "check": job.titles[index],
                    "threshold": result.measure["threshold"],
                    "before": first.results[index].observed_value,
                    "after": result.observed_value,
                }
                for index, result in best.results.items()
            ],
            "selection_rate": {"before": first.selected, "after": best.selected},
            # It is the model's rates that count, whichever way the labels' rates move.
            "side_effects": side_effects(job, demands, best.factors, new)
            | {"levels_down": first.selected - best.selected > _NOTABLE_FALL},
        }
        if not best.passes:
            return job.outcome("not_found", _advice(best), details=details, results=results)
        status: Status = "not_needed" if first.passes else "repaired"
        whole = {"rows_kept": job.size, "upper_bound": job.size, "results": results}
        return job.conclude(new, job.outcome(status, details=details, **whole))

    def search(self, job: Job) -> tuple[Verdicts, Verdicts]:
        """Return the verdicts without weights, and those with the weights that were found."""
        source, model = _in_memory(job), classifier(self.estimator)
        if not fit_keyword(model, "sample_weight"):
            raise ConfigError(
                f"{type(model).__name__} takes no sample_weight, so none can move it."
            )
        task = Task(source.all_columns(), job.suite, self.drop_columns)
        task.refuse_copies()
        aimed = _aimed(job)
        demands = [d for i, d in zip(job.bound, job.demands, strict=True) if i in aimed]
        cell = np.concatenate(list(source.cells(job.counts))).astype(np.intp)
        given = np.ones(len(cell)) if task.weights is None else np.nan_to_num(task.weights)
        rows, seed = task.labelled, job.options.seed
        learner = Learner(model, task, self._features(task))
        whole = Lift(demands, cell[rows], given[rows])
        parts = learner.folds(rows, self.folds + 1, seed)

        def judged(shifts: Sequence[Array]) -> Verdicts:
            """Judge each part by a model that learned from the others, under that part's shifts."""
            chosen = np.empty(len(rows), dtype=np.int64)
            for held, shift in zip(parts, shifts, strict=True):
                weights = given * whole.factors(shift)[cell]
                chosen[held] = learner.predict(rows[~held], rows[held], weights, seed)[1]
            strict = [_allowing_for_noise(job.fairness[index]) for index in aimed]
            results = judge_decisions(strict, task.frame.take(rows), chosen)
            return Verdicts(
                whole.factors(np.mean(shifts, axis=0)),
                dict(zip(aimed, results, strict=True)),
                float(np.average(chosen, weights=given[rows])),
            )

        unweighted = judged([whole.shift] * len(parts))
        if unweighted.passes:
            return unweighted, unweighted
        shifts = []
        with Ticker() as tick:
            for part, held in enumerate(parts):
                others = rows[~held]
                lift = Lift(demands, cell[others], given[others])
                for number in range(self.rounds):
                    tick(
                        "Training the model", part * self.rounds + number, len(parts) * self.rounds
                    )
                    weights = given * lift.factors(lift.shift)[cell]
                    lift.steer(learner.out_of_fold(others, weights, self.folds, seed + number))
                shifts.append(lift.shift)
        held_out = judged(shifts)
        if not held_out.passes:
            return unweighted, held_out
        # The mean of the parts' weights is what is delivered, and a model can jump between them.
        delivered = judged([np.mean(shifts, axis=0)] * len(parts))
        return unweighted, held_out if delivered.passes else delivered

    def _features(self, task: Task) -> Any:
        if self.features is not None:
            names = one_or_more(self.features)
            require_columns(names, task.frame.columns)
            if hidden := [name for name in names if name not in task.features]:
                raise ConfigError(
                    f"{hidden[0]!r} cannot be a feature: it is dropped, or has a role."
                )
            task.features = task.features[names]
        has_text = any(
            kind.kind not in "biuf" and not isinstance(kind, pd.CategoricalDtype)
            for kind in task.features.dtypes
        )
        is_own = isinstance(self.estimator, Pipeline) or not has_text
        by_default = isinstance(self.estimator, str) or not is_own
        if not (by_default if self.encode is None else self.encode):
            return task.features
        # The encoding never sees an outcome, so all folds can share it.
        return encoder_for(task.tidy_features[0]).fit_transform(task.tidy_features[0])


def _allowing_for_noise(definition: Definition) -> Definition:
    """Return the check with a confidence, unless it has a policy of its own on chance."""
    return (
        definition
        if definition.settings.confidence
        else definition.with_fields(_ALLOWING_FOR_NOISE)
    )


def _in_memory(job: Job) -> LocalSource:
    if not isinstance(source := job.source, LocalSource):
        raise ConfigError("reweigh_for_model trains a model, so it needs rows in memory.")
    return source


def _aimed(job: Job) -> list[int]:
    """The expectations that the model's decisions must meet."""
    repairable(job.suite)
    aimed = [index for index in job.bound if job.checks[index].compares_rates]
    shared = "outcome_column", "favorable_outcome", "weight_column"
    meanings = {repr([job.fairness[index].values[name] for name in shared]) for index in aimed}
    if len(meanings) != 1 or job.fairness[aimed[0]].settings.favorable_outcome is None:
        raise ConfigError(
            "reweigh_for_model needs expectations on rates that bind a repair, all with the same "
            "favorable_outcome and weight_column."
        )
    return aimed


def _refusal(job: Job) -> Repair | None:
    aimed = _aimed(job)
    if unjudged := job.unjudged(sorted({*job.failing, *aimed})):
        return unjudged
    for index in sorted(set(job.failing) - set(aimed)):
        why = f"Weights for a model cannot fix what failed: {job.titles[index]}."
        return job.outcome("skipped", f"No repair was tried. {why}")
    return None


def _advice(best: Verdicts) -> str:
    if any(result.verdict == "fail" for result in best.results.values()):
        return (
            "Weights work best if the model sees the protected columns, which the law may forbid."
        )
    return "To show a pass takes more rows in the smallest subgroups, or a wider threshold."
