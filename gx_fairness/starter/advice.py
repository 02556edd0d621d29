"""What `init` tells the user about the config that it has written."""

import shlex
from collections.abc import Iterator

from gx_fairness.core.errors import listing
from gx_fairness.starter.draft import Starter
from gx_fairness.starter.proposals import WITHHELD
from gx_fairness.starter.survey import Candidates


def advice(starter: Starter, candidates: Candidates, is_passed_on: bool) -> Iterator[str]:
    """Yield a sentence on each thing that the user may want to change."""
    yield from _on_the_checks(starter, is_passed_on)
    yield from _on_unused_columns(starter, candidates)


def readings(starter: Starter) -> Iterator[str]:
    """Yield a sentence on each way in which the data was read."""
    choices, fields = starter.choices, starter.choices.fields
    if count_column := fields.get("count_column"):
        yield f"Each row is taken to stand for as many people as {count_column!r} says."
    if person := fields.get("person_column"):
        yield f"Rows with the same {person!r} are one person. If they are not, pass --no-person."
    for column, groups in fields.get("protected_probabilities", {}).items():
        chances = listing(map(repr, groups.values()))
        yield f"{column!r} is inferred from the probabilities in {chances}."
    if condition := fields.get("row_condition"):
        left_out = listing(map(repr, condition["parameter"]))
        yield f"Rows whose {fields['outcome_column']!r} is {left_out} are not judged."
    for prediction in choices.predictions:
        yield (
            f"{prediction['prediction_column']!r} is judged as a model's predictions of "
            f"{fields['outcome_column']!r}."
        )
    for column, meaning in choices.blanks.items():
        if meaning == "zero":
            yield f"A blank {column!r} counts as 0."
        else:
            yield f"Rows with a blank {column!r} are left out, so who gets one is not judged."


def _on_the_checks(starter: Starter, is_passed_on: bool) -> Iterator[str]:
    choices, fields = starter.choices, starter.choices.fields
    outcome = fields.get("outcome_column")
    if choices.role is None and choices.can_be_repaired and not (choices.score or choices.window):
        yield "This config only judges. To have training data repaired too, pass --role training."
    if choices.role == "training" and not choices.repairs:
        what = (
            "Inferred groups, and people with several rows," if choices.has_outcome else "Amounts"
        )
        yield f"{what} cannot be repaired, so this config only judges them."
    if "protected_probabilities" in fields and (choices.score or choices.amounts):
        yield "Medians, AUC and calibration need known groups, so they leave the inferred ones out."
    unjudged = {t.result.summary: t for t in reversed(starter.trials) if not t.result.has_verdict}
    for summary, trial in reversed(unjudged.items()):
        reason = WITHHELD if is_passed_on else summary
        if trial.is_omitted:
            yield f"“{trial.result.title}” was left out of the config. {reason}"
        else:
            yield f"A check gives no verdict on these rows. {reason}"
    has_row_per_subgroup = all(subgroup["size"] == 1 for subgroup in starter.overview.subgroups)
    may_be_counts = fields.get("count_column") or has_row_per_subgroup
    if may_be_counts and isinstance(fields.get("favorable_outcome"), dict):
        yield (
            f"All people of a row are taken to have its {outcome!r}. If that column counts people "
            "too, this is wrong: give each outcome a row of its own."
        )
    for column in starter.defaults.get("bins", {}):
        yield (
            f"{column!r} was cut into bands. Set `bins` to the edges that matter to you, or delete "
            "it if the numbers are codes."
        )
    if choices.outcome_only_warns:
        yield (
            f"{outcome!r} is taken for what really happened, so a gap in it only warns. "
            "If it is your own decision, delete that check's severity."
        )
    elif (choices.score or choices.predictions) and not choices.repairs:
        yield (
            f"{outcome!r} may be a decision, so a gap in it fails the gate. If it is what really "
            "happened, give the first two checks `severity: warning`."
        )
    if choices.score and not (choices.score.favorable or choices.predictions):
        yield "No error rates are judged. For those, pass --favorable-scores with your cut."
    if starter.noise_warning:
        yield (
            f"{starter.noise_warning} To allow for chance in every check, pass --on-inconclusive "
            "fail_if_significant."
        )


def _on_unused_columns(starter: Starter, candidates: Candidates) -> Iterator[str]:
    choices = starter.choices
    scores = candidates.scores if choices.has_outcome and not choices.score else []
    amounts = [column for column in candidates.amounts if column not in choices.amounts]
    dates = [] if choices.window or choices.role == "training" else candidates.dates
    used = {choices.fields.get("count_column"), *choices.amounts}
    weights = [column for column in candidates.weights if column not in used]
    judged = {prediction["prediction_column"] for prediction in choices.predictions}
    predictions = [column for column in candidates.predictions if column not in judged]
    if candidates.probabilities:
        yield (
            "There seem to be probabilities of groups. To judge those too, run this again with a "
            f"further --protected {shlex.quote(','.join(candidates.probabilities))} and --force."
        )
    for columns, kind, use, flag in (
        (predictions, "predictions", "judge them", "--prediction"),
        (scores, "scores", "audit them", "--score"),
        (amounts, "amounts", "compare them between subgroups", "--amount"),
        (dates, "dates", "judge one period at a time", "--date-column"),
        ([] if "weight_column" in choices.fields else weights, "weights", "use them", "--weight"),
    ):
        if columns:
            yield (
                f"There seem to be {kind} in {listing(map(repr, columns))}. To {use}, run this "
                f"again with {flag} {shlex.quote(columns[0])} and --force."
            )
