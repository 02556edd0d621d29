"""The policy's checks for what the user has said of the data, fitted to the rows at hand."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, cast

from gx_fairness.config.suite import build
from gx_fairness.config.windows import Window
from gx_fairness.core.errors import DataError, Private, UnmeasurableError
from gx_fairness.definitions.definition import Definition
from gx_fairness.engines.source import Source
from gx_fairness.history.judgement import has_a_value
from gx_fairness.measures.settings import Settings
from gx_fairness.results.kind import known_kinds
from gx_fairness.results.result import Result
from gx_fairness.starter import policy
from gx_fairness.starter.policy import Fields, Question

Blanks = Literal["zero", "leave-out"]
# Stands for a result's summary, which can name a small subgroup or quote a cell.
WITHHELD = "To see why, run this where the variable CI is not set."
_TINY = 10
_LOWER_MINIMUMS = 2, _TINY, policy.SMALL


@dataclass(frozen=True)
class Score:
    column: str
    higher_are: str
    favorable: dict[str, Any] | None = None


@dataclass(frozen=True)
class Choices:
    """What the user has said of the data.

    Attributes:
        fields: The shared fields of the expectations.
        predictions: For each column of a model's decisions, its fields on predictions.
        blanks: For a column of amounts, what a blank in it means.
        outcome_is_true: Whether the outcome is what really happened, which a model predicts.
    """

    fields: Fields
    role: str | None = None
    score: Score | None = None
    predictions: Sequence[Fields] = ()
    amounts: Sequence[str] = ()
    blanks: Mapping[str, Blanks] = field(default_factory=dict)
    higher_values_are: str | None = None
    window: Window | None = None
    on_inconclusive: str | None = None
    outcome_is_true: bool = False

    @property
    def has_outcome(self) -> bool:
        return "outcome_column" in self.fields

    @property
    def can_be_repaired(self) -> bool:
        has_own_rows = not {"person_column", "protected_probabilities"} & self.fields.keys()
        return self.has_outcome and has_own_rows

    @property
    def repairs(self) -> bool:
        return self.can_be_repaired and self.role == "training"

    @property
    def outcome_only_warns(self) -> bool:
        return self.outcome_is_true and self.role != "training"

    @property
    def intervals(self) -> Fields:
        """The defaults by which a stated `on_inconclusive` holds for every check."""
        if not self.on_inconclusive:
            return {}
        return {"confidence": policy.CONFIDENCE, "on_inconclusive": self.on_inconclusive}


@dataclass(frozen=True)
class Trial:
    """A question, and its result on the rows at hand."""

    question: Question
    result: Result

    @property
    def is_omitted(self) -> bool:
        return self.question.without_verdict == "omit" and not self.result.has_verdict

    @property
    def stops_the_gate(self) -> bool:
        return not (self.result.success or self.question.only_warns or self.is_omitted)


def narrowed(fields: Fields, condition: Fields) -> Fields:
    """Return a `row_condition` for the rows that meet both this one and any that `fields` has."""
    if "row_condition" in fields:
        condition = {"type": "and", "conditions": [fields["row_condition"], condition]}
    return {"row_condition": condition}


def questions_for(choices: Choices) -> Iterator[Question]:
    """Yield the policy's questions on each kind of column that the user has named."""
    settings = Settings.pick(choices.fields)
    for question in _by_column(choices):
        is_mean = question.check.get("statistic", "mean") == "mean"
        if not settings.inferred:
            yield question
        elif known_kinds()[question.check["type"]].takes_probabilities and is_mean:
            # No companion could judge the groups that cannot be told apart.
            yield question.changed({}, without=["single_group", "max_excluded_share"])
        elif known := settings.known.protected_columns:
            yield question.changed({"protected_columns": known})


def _by_column(choices: Choices) -> Iterator[Question]:
    if choices.outcome_only_warns:
        yield policy.on_true_outcomes()
    elif choices.has_outcome:
        yield from policy.on_outcomes()
    for prediction in choices.predictions:
        yield from policy.on_predictions(prediction)
    if score := choices.score:
        yield from policy.on_scores(score.column, score.higher_are, score.favorable)
    for column in choices.amounts:
        reading: Fields = {}
        if choices.blanks.get(column) == "zero":
            reading = {"missing_amount": "zero"}
        elif column in choices.blanks:
            is_filled = {"type": "nullity", "column": {"name": column}, "is_null": False}
            reading = narrowed(choices.fields, is_filled)
        if choices.higher_values_are:
            reading = {**reading, "higher_values_are": choices.higher_values_are}
        yield from (question.changed(reading) for question in policy.on_amounts(column))


def judge(source: Source, check: Fields, defaults: Fields) -> Result:
    return cast(Definition, build(check, defaults, {}, Path()).item).judge(source)


def try_policy(source: Source, choices: Choices, defaults: Fields, share: float) -> list[Trial]:
    """Fit each question to the data, of which one run judges this share.

    Raises:
        UnmeasurableError: If a question that the gate needs cannot be answered.
    """
    trials: list[Trial] = []
    for question in questions_for(choices):
        if choices.on_inconclusive and question.leaves_small_out:
            question = question.for_everyone()
        trial = _fit(source, question, defaults, share)
        # Once a check allows for chance, its companion for small subgroups may be the same check.
        if not any(trial.question.repeats(earlier.question) for earlier in trials):
            trials.append(trial)
    return trials + _for_bands(source, trials, choices, defaults)


def _fit(source: Source, question: Question, defaults: Fields, share: float) -> Trial:
    """Return the first form of the question that has a verdict, or else its plain form."""
    trials = []
    for form in _forms(question):
        trial = _try(source, form, defaults)
        if trial.result.has_verdict and _suits_one_run(trial, share):
            return _with_lowest_minimum(source, trial, defaults)
        trials.append(trial)
    if question.without_verdict != "stop":
        return trials[0]
    # Rates that cannot differ in these rows may do so in later ones.
    if not known_kinds()[question.check["type"]].figure_fields:
        for trial in trials:
            if has_a_value(trial.result):
                return trial
    raise UnmeasurableError(
        Private(trials[-1].result.summary, f"A check gives no verdict. {WITHHELD}")
    )


def _forms(question: Question) -> Iterator[Question]:
    """Yield the question as it stands and for ever smaller subgroups, each with its fallback."""
    forms = [question]
    if question.leaves_small_out:
        forms.append(question.changed({"min_subgroup_size": _TINY, **policy.BEYOND_CHANCE}))
        # Where all subgroups are tiny, hardly any gap is significant, so none is excused.
        forms.append(question.for_everyone().changed({}, without=list(policy.BEYOND_CHANCE)))
    elif stated := question.check.get("min_subgroup_size"):
        lower = (minimum for minimum in reversed(_LOWER_MINIMUMS) if minimum < stated)
        forms += [question.changed({"min_subgroup_size": minimum}) for minimum in lower]
    for form in forms:
        yield form
        if question.fallback:
            yield form.changed(question.fallback)


def _try(source: Source, question: Question, defaults: Fields) -> Trial:
    if "on_inconclusive" in defaults:
        question = question.changed({}, without=list(policy.BEYOND_CHANCE))
    return Trial(question, judge(source, question.check, defaults))


def _suits_one_run(trial: Trial, share: float) -> bool:
    """Return whether two subgroups would reach the minimum size even in a quiet period."""
    minimum = trial.question.check.get("min_subgroup_size", 1)
    if share == 1 or minimum < _TINY:
        return True
    sizes = [subgroup["size"] * share for subgroup in trial.result.subgroups]
    return bool(sum(size >= 2 * minimum for size in sizes) >= 2)


def _with_lowest_minimum(source: Source, trial: Trial, defaults: Fields) -> Trial:
    """Take in as many smaller subgroups as a check that allows for chance can judge."""
    if trial.question.leaves_small_out or not (left_out := _left_out(trial)):
        return trial
    for minimum in _LOWER_MINIMUMS:
        wider = _try(source, trial.question.changed({"min_subgroup_size": minimum}), defaults)
        if wider.result.has_verdict and _left_out(wider) < left_out:
            return wider
    return trial


def _left_out(trial: Trial) -> int:
    return sum(not subgroup["compared"] for subgroup in trial.result.subgroups)


def _for_bands(
    source: Source, trials: Sequence[Trial], choices: Choices, defaults: Fields
) -> list[Trial]:
    """Return the scan of the values within our own bins, where it can judge them."""
    judges_outcomes = choices.has_outcome and not choices.outcome_only_warns
    if "bins" not in defaults or "weight_column" in defaults or not judges_outcomes:
        return []
    with suppress(DataError):
        question = policy.on_bands()
        if "protected_probabilities" in defaults:
            known = Settings.pick(defaults).known.protected_columns
            question = question.changed({"protected_columns": known})
        trial = _try(source, question, defaults)
        # No repair can meet a scan, so it may stop training data only if nothing else would.
        is_only_failure = trial.stops_the_gate and not any(t.stops_the_gate for t in trials)
        if trial.result.has_verdict and (is_only_failure or not choices.repairs):
            return [trial]
    return []
