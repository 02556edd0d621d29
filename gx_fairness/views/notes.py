"""The sentence for each note.

A template can name the note's figures and the check's settings. `who` lists the note's subgroups,
`values` their labels, and `counted` is "rows" or "people".
"""

from collections.abc import Callable
from string import Formatter
from typing import Any

from gx_fairness.core.errors import Private, UnmeasurableError, listing
from gx_fairness.core.notes import Note, without_numbers
from gx_fairness.core.text import clip
from gx_fairness.measures.probabilities import LEAST_EFFECTIVE_SIZE
from gx_fairness.measures.settings import Settings, counted_as
from gx_fairness.results.shapes import MASKED, Entry
from gx_fairness.views.words import Voice, by_reason, count, names, number_of, show

_CANNOT_FAIL = "This check cannot fail, so it shows nothing: "
_SHARE = "more{by_weight} than max_excluded_share ({max_excluded_share:g}) allows."
_UNEVEN = (
    ". That is more than chance explains{by_outcome}, and enough to hide a gap beyond the limit. "
    "Fill in the values, or leave those {counted} out with is_not_null() in the row_condition."
)
_IN_STRATA = "Too many {counted} of {who} are in segments or strata where they "
_POOLED = ", and with all strata together the check fails."
_TOLD = f"an effective size of {LEAST_EFFECTIVE_SIZE}"
_SEGREGATED = "so the groups may be segregated."
_REMEDIES = {
    "indistinct": f"To be told apart, an inferred group needs {_TOLD}. Use more rows or fewer "
    "columns, or pool small groups with `bins`.",
    "no_date": "Fill in the missing dates.",
    "unknown_condition": "To leave out those who lack a value, say so in row_condition.",
    "no_baseline": "Look for a renamed label, or accept a new baseline.",
    "too_few_in_baseline": "A baseline needs at least five people to hold a subgroup's figure. Use "
    "fewer columns or segments, or a baseline with more rows.",
    "single_group": f"They have nobody to be compared with, {_SEGREGATED}",
    "nobody_alike": f"Another subgroup has hardly anyone like them, {_SEGREGATED} Or the rows are "
    "too few: then use fewer factors or bins, or a higher min_subgroup_size.",
}
_UNUSABLE = {
    "amount": "infinite, or beyond 1e100,",
    "count": "null, negative or not a whole number",
    "weight": "null, negative or infinite",
    "probability": "outside 0 to 1",
}

_OF_COLUMNS = {
    "no_rows": "There are no rows to judge.",
    "like_an_id": "{role} column {column!r} has {distinct:n} distinct values in {rows:n} "
    "{counted}, like an ID. Leave it out, or group it with `bins`.",
    "protected_missing": "Protected column {column!r} is missing in {rows:rows}, and "
    "missing_protected is 'fail'.",
    "mostly_missing": "{role} column {column!r} is missing{placeholder:or} in {rows:n} of "
    "{total:n} {counted} ({share:.1%}), more than max_missing_share ({max_missing_share:g}) "
    "allows.",
    "unusable": "{role} column {column!r} is {kind:fault} in {rows:rows}.",
    "unusable_count": "Count column {column!r} is {kind:fault} in {rows:n} row(s).",
    "no_person": "Column {person_column!r} is blank, or has a placeholder, in {rows:n} row(s), "
    "so it cannot be told whose they are.",
    "no_persons_key": "Of the {total:n} people in {person_column!r}, {rows:n} have two labels in a "
    "protected column. Correct them, or name a column in which each value is one person.",
    "shared_key": "A value of {person_column!r} has far more rows than the others, and two labels "
    "in a protected column. If it stands for unknown people, give each of them a key.",
    "no_probability": "Column {column!r} is outside 0 to 1, or blank beside the other "
    "probabilities, in {rows:rows}.",
    "probabilities_off": "The probabilities in {columns:list} do not add up to 1, within rounding, "
    "in {rows:rows}. Give a column for every group, also for all others together.",
    "table_of_counts": "The data looks like a table of counts, in which a row stands for as many "
    "people as column {column!r} says. If so, set `count_column: {column!r}`, or `weight_column` "
    "if those are shares. If each row is one person, set `count_column: null`, which is "
    "`count_column=None` in Python.",
    "copies": "Copies would narrow this check's interval. Judge the rows whose {column!r} is 0, or "
    "leave out confidence.",
    "one_label_left": "Protected column {column!r} has one label left once its missing values are "
    "excluded. Set single_group to 'zero' if that is expected.",
    "unordered": "A correlation needs an order, but column {column!r} has more than two groups and "
    "not all are numbers ({values}). Use mutual_information, code the groups as numbers, or "
    "exclude missing values.",
    "too_many_segments": "segment_by gives {segments:n} segments, and the limit is {most}. Use "
    "fewer columns, or group numbers with `bins`.",
    "too_many_pairs": "This check compares at most {most} pairs of subgroups, and there are "
    "{pairs:n}. Set reference_group or min_subgroup_size, or use fewer columns.",
}
_OF_OUTCOMES = {
    "outcome_like_an_id": "Column {column!r} has {distinct:n} distinct values in {rows:n} rows, "
    "like an ID or an amount. Name another {what}_column, give a range of favorable numbers like "
    "{{'at_least': 100}}, or group numbers with `bins`.",
    "number_of_classes": "Column {column!r} has {distinct:n} distinct value(s), and needs 2 to "
    "{most} to serve as classes. Set favorable_{what}, or `bins` for numbers.",
    "favorable_absent": "The favorable {what} {wanted:list} never occurs in column {column!r}. Its "
    "values are: {values}.",
    "range_empty": "The favorable {what} never occurs: no number in {column!r} is {range}.",
    "stray_values": "Column {column!r} holds {values} besides {known:list}. Correct stray values, "
    "or list each under favorable_{what} or unfavorable_{what}.",
    "other_classes": "No class in {outcome_column!r} occurs in {prediction_column!r}. Spell them "
    "alike, or set favorable_outcome and favorable_prediction.",
    "only_predicted": "Column {prediction_column!r} holds {values}, which is no class in "
    "{outcome_column!r}. Spell the classes alike, or set favorable_outcome.",
    "never_favorable": "The favorable {what} never occurs in the subgroups that are compared.",
    "one_outcome": "Only one outcome occurs in the subgroups that are compared.",
    "backwards": "The probabilities in {probability_column!r} run against the outcome: they are "
    "lower where it is favorable. They must be chances of the favorable outcome, so check "
    "favorable_outcome, or give 1 minus each.",
}
_OF_SUBGROUPS = {
    "no_mass": "No row of the compared subgroups has its {needs} and a weight above 0.",
    "no_reference": "The reference group {reference} has no {counted}. The largest subgroups are: "
    "{who}.",
    "small_reference": "The reference group {reference} has fewer than min_subgroup_size "
    "({min_subgroup_size:,}) {among:among}.",
    "indistinct_reference": "The reference group {reference} falls short of " + _TOLD + ".",
    "too_few_large": "Too few subgroups have min_subgroup_size ({min_subgroup_size:,}) "
    "{among:among} to compare them: {large:n} of {total:n}.",
    "too_few_told": "The probabilities tell too few subgroups apart to compare them: {large:n} of "
    "{total:n}. A subgroup needs " + _TOLD + ", which takes more rows or sharper probabilities.",
    "all_blank": "The {needs} is missing for all {counted} of {who}.",
    "no_groups": "Every row lacks a protected value, so there are no groups to compare.",
    "no_stratum_pair": "No stratum of {columns:list} has two subgroups.",
    "one_group": "There is only one group ({who}), and nothing to compare it with. Set "
    "single_group to 'zero' if that is expected.",
    "no_rate": "The rate of {who} is undefined: there are no {among:among}.",
    "no_weighted_rate": "The rate of {who} is undefined: there are no {counted} with an outcome "
    "and a weight above 0.",
    "not_a_number": "{title} is not a number for these counts.",
    "infinite_labels": "ε of the labels is infinite, as a subgroup lacks an outcome, so no model "
    "could exceed it. Set smoothing or min_subgroup_size.",
    "both_infinite": "ε is infinite for both models, as a subgroup never gets one of the "
    "decisions. Set smoothing or min_subgroup_size.",
    "no_segment": "No segment can be judged.",
}
_OF_AMOUNTS = {
    "no_figure": "There is no figure for {who}: no row has its {needs} and a weight above 0.",
    "no_deviation": "With one row each, these have no standard deviation: {who}. Set "
    "min_subgroup_size.",
    "no_base": "A relative gap needs a base above 0, and the {centre} is 0 or less for {who}. Use "
    "scale 'absolute' or 'standardized'.",
    "no_base_then": "A relative change needs a base above 0, and the baseline has 0 or less for "
    "{who}. Use scale 'absolute'.",
    "left_open": "There are too many distinct values to list, so they were ranked in bins: the "
    "exact value is between {least:value} and {most:value}. That leaves the verdict open at a "
    "limit of {threshold:value}. Round the values, so that they can be ranked exactly.",
    "no_auc": "The AUC is undefined for {who}, as it takes both outcomes to rank. Set "
    "min_subgroup_size, or collect more data.",
    "no_alike_scores": "No scores are alike in {who}. Lower score_bins, or set min_subgroup_size.",
    "unfit_factors": "These cannot be factors: {columns:why}.",
    "nobody_to_compare": "{who} has no {counted} to compare.",
    "never_alike": "These cannot be compared, as they are never alike in {factors:list}: {who}. "
    "The groups may be segregated. Otherwise use fewer factors, wider `bins` or a higher "
    "min_subgroup_size.",
}
_OF_EXPECTED = {
    "no_baseline": "There is no baseline yet. Accept a recorded run with `gx-fairness baseline "
    "CONFIG`, name a data file as `baseline`, or build the expectation with .from_data().",
    "unfit_baseline": "The accepted baseline, run {run}, does not fit this check: it {why}. "
    "Restore the settings, or accept a run that has the new ones with `gx-fairness baseline "
    "CONFIG`.",
    "none_matched": "No subgroup is large enough both now and in the baseline.",
    "label_gone": "No {counted} of {who} are left, though the baseline had many, spread over small "
    "subgroups. Look for a filter or a renamed label, or accept a new baseline.",
    "outgrown": "The baseline has too few {counted} of {who} to hold their figure, and there are "
    "now far more, who would go unjudged. Look at their figure, and accept a new baseline.",
    "stray_population": "population is given for each column apart, but {stray:list} is not among "
    "the protected columns ({protected_columns:list}).",
    "no_weight": "No row with a weight above 0 is left to judge.",
    "other_population": "No subgroup of the population occurs in the data, which has {who}. Spell "
    "its columns and labels as the data does.",
    "partial_population": "The numbers in population add up to {sum}, so they must cover everyone, "
    "but {rows:n} of {total:n} {counted} are in {who}. Add the missing labels, or give shares of "
    "1, such as 0.13 for 13%.",
    "unexpected_subgroups": "max_ratio cannot be judged for a population share of 0, and {rows:n} "
    "of {total:n} {counted} have one, " + _SHARE + " Give a share above 0 for {who}.",
}
_OF_SEARCHES = {
    "partial_scan": "Nothing was found, but not all that was asked for could be searched.",
    "one_protected_group": "Nothing was found, but the protected columns hold only one group.",
    "one_label": "Protected column {column!r} has one label, so nothing can tell it.",
    "too_few_for_proxies": "Under {least} rows are too few to show a proxy.",
    "partial_proxies": "Not every column could be measured. Name those that need no check under "
    "`exclude`.",
    "no_other_column": "There is no other column to measure.",
}
_FUTILE = {
    "fixed_in_strata": "the {what} is the same throughout each stratum. Check confounder_columns.",
    "fixed": "every {what} that it compares is {name}. Check favorable_{what}, and whether rows "
    "were filtered by their {what}.",
    "copied": "the {what} in {column!r} only repeat the outcomes in {outcome_column!r}. Name the "
    "model's own column.",
    "decided": "among {among:among}, {every} prediction is {name}. If the outcome is known only "
    "for those who were approved, compare the decisions with criterion 'statistical_parity'.",
    "out_of_reach": "for these subgroups, the value is at most {reach:value}, and the limit is "
    "{limit}. Lower the {setting}.",
    "at_worst": "the current model is so unfair that no candidate could be worse by more than the "
    "limit, and this one is no fairer. Set min_subgroup_size, or use another measure.",
    "fixed_amount": "the amount in {value_column!r} is the same in every row{where}. Check "
    "value_column.",
    "tied_medians": "most {counted} share one amount, so the medians agree where the means do not, "
    "as for {who}. Use statistic 'mean' or 'wasserstein'.",
    "one_score": "each subgroup has one score in {score_column!r}, so every AUC is 0.5.",
    "settled": "those who are alike in the factors never differ. Check factors.",
    "nothing_to_search": "there is only one group.",
    "all_favorable": "every {what} is favorable.",
    "no_rest": "no subgroup has min_subgroup_size ({min_subgroup_size:,}) {counted} and leaves as "
    "many for the rest.",
    "rare_outcome": "one of the outcomes has too few {counted} to tell a gap of {threshold:value} "
    "from chance. Lower the threshold.",
}
_OBJECTIONS = {
    "too_many_in_all": "{rows:n} of {total:n} {counted} ({share:.1%}) would go unjudged "
    "({reasons:reasons}), " + _SHARE + "{chief:remedy}",
    "mostly_blank": "The {needs} is missing for {rows:n} of {total:n} {counted} of {who}, "
    + _SHARE,
    "skipped": "{rows:n} of {total:n} {counted} of {who} would go unjudged ({reasons:reasons}), "
    + _SHARE
    + "{chief:remedy}",
    "skipped_for_another": "More {counted} of {who} lack another protected value than "
    "max_excluded_share ({max_excluded_share:g}) allows. Set missing_protected to 'group', so that "
    "they are judged.",
    "uneven": "The {needs} is missing for {rows:n} of {total:n} {counted} of {who}" + _UNEVEN,
    "far_apart": "Some {counted} have no reference group to be compared with, and two subgroups "
    "({who}) lie so far apart that no reference group could be within the limit of both.",
    "small_in_strata": _IN_STRATA
    + "number fewer than min_subgroup_size ({min_subgroup_size:,})"
    + _POOLED,
    "told_in_larger_pieces": "Too many {counted} of {who} are in subgroups or strata that fall "
    "short of " + _TOLD + ". With fewer columns that group can be told apart, and the check fails.",
    "too_wide_to_miss": "Some groups fall short of " + _TOLD + ", and are not compared. But "
    "with them the check fails by more than chance explains, between these two: {who}.",
    "alone_in_strata": _IN_STRATA + "are compared almost only with each other" + _POOLED,
    "no_stratum": "Many {counted} lack a segment or stratum, and were not compared" + _POOLED,
    "further_classes": "Another class does not pass either.",
    "behind_a_few": "Small subgroups hide a change: among those of at least {least} {counted}, "
    "the candidate fails. Set min_subgroup_size, or pool small groups with `bins`.",
    "cut_too_fine": "The value is beyond the limit, and the subgroups are too small to tell that "
    "from chance. But by {columns:crossed}{where} the check fails.",
}
_REMARKS = {
    "remark": "{text}",
    "recorded": "{text}",
    "withheld": "The reason concerns a masked subgroup, and is in the run record.",
    "median": "In {column!r}, what counts as favorable is {range}.",
    "worst_class": "Each class was set against the rest. The worst is {values}, which here counts "
    "as favorable.",
    "skipped_classes": "Not judged, as they are rare, never predicted or never mistaken: {values}.",
    "two_labels": "The data has a fault: there are two labels in {column!r} for {rows:rows}. "
    "Such a person counts in part for each.",
    "new_people": "The monitor assumes new people in each {where}: one who returns counts again.",
    "identical": "The two models decide alike on every row that is compared.",
    "levelled_down": "The candidate is fairer only because it selects fewer of the better-off "
    "({who}). The worst-off gain next to nothing.",
    "losers": "Though the widest gap shrinks, these are selected less often: {who}.",
    "selected_less": "With the candidate, these are selected less often: {who}.",
    "some_outcomes": "Only {rows:n} of {total:n} {counted} have an outcome. If those are the ones "
    "who were approved, this describes the approved alone, and not how the score treats the rest.",
    "set_by": "It is set by {who}.",
    "set_by_column": "It is set by column {column!r}.",
    "set_by_rate": "{subject} is set by {who}, at {rate:.1%} against the {aim} rate of "
    "{centre:.1%}.",
    "relative_limit": "A relative limit is a share, as 0.05 is 5%, and this one is 100% or more.",
    "worse_than_chance": "Every AUC of {score_column!r} is below 0.5, which is worse than chance. "
    "Check higher_scores_are.",
    "unshared_bins": "Bins of {score_column!r} that one of two subgroups lacks were not compared.",
    "pooled_pairs": "No pair alone rules out chance, but those that differ only in {column!r} do "
    "together.",
    "no_share": "Not judged, for want of a population share: {parts:parts}.",
    "misspelled": "Check its spelling: the data also has {who}.",
    "small_in_scan": "Subgroups of the protected columns that are under min_subgroup_size "
    "({min_subgroup_size:,}), and were judged only with others: {small:n}.",
    "beyond_by_chance": "The value exceeds the limit, but not beyond chance.",
    "run_by_run": "This check is judged run by run, and not by the monitor: {why}.",
}
TEMPLATES = (
    _OF_COLUMNS
    | _OF_OUTCOMES
    | _OF_SUBGROUPS
    | _OF_AMOUNTS
    | _OF_EXPECTED
    | _OF_SEARCHES
    | {code: _CANNOT_FAIL + text for code, text in _FUTILE.items()}
    | _OBJECTIONS
    | _REMARKS
)


class _Formatter(Formatter):
    """Knows the ways in which templates write a figure. One that is None has been masked."""

    def __init__(self, voice: Voice) -> None:
        self._ways: dict[str, Callable[[Any], str]] = {
            "n": count,
            "rows": lambda rows: number_of(rows, voice.counted),
            "value": lambda value: count(None) if value is None else show(value),
            "among": lambda among: voice.among(among) if among else voice.counted,
            "list": lambda items: listing(map(repr, items)),
            "crossed": " × ".join,
            "parts": listing,
            "why": lambda reasons: listing(f"{name!r} ({why})" for name, why in reasons.items()),
            "reasons": by_reason,
            "remedy": lambda reason: f" {_REMEDIES[reason]}" if reason in _REMEDIES else "",
            "fault": _UNUSABLE.__getitem__,
            "or": lambda text: f", or reads {clip(text, 40)!r}," if text else "",
        }

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec in self._ways:
            return self._ways[format_spec](value)
        return count(None) if value is None else format(value, format_spec)


def sentence(note: Note, settings: Entry) -> str:
    """Return a note in words. `settings` are those of its check."""
    subgroups, figures = note["subgroups"], note["figures"]
    if note["code"] not in TEMPLATES:
        return f"A newer release left the note {note['code']!r}."
    more = f" and {figures['more']:,} more" if figures.get("more") else ""
    labels = (next(iter(entry["labels"].values()), MASKED) for entry in subgroups)
    voice = Voice(counted_as(settings))
    words = {
        "counted": voice.counted,
        "by_weight": ", by weight," if settings.get("weight_column") else "",
        "who": names((entry["name"] for entry in subgroups), 12, str) + more or "nulls",
        "values": listing(count(None) if each == MASKED else repr(each) for each in labels) + more
        or "all missing",
    }
    known = {**vars(Settings), **settings, **words, **figures}
    return _Formatter(voice).vformat(TEMPLATES[note["code"]], (), known)


def as_error(note: Note, settings: Entry) -> UnmeasurableError:
    """Return the error for a reason. Its public text has no label and no number of the data."""
    unnamed = [{"name": MASKED, "labels": {}}] * len(note["subgroups"])
    public = Note(code=note["code"], subgroups=unnamed, figures=without_numbers(note["figures"]))
    return UnmeasurableError(Private(sentence(note, settings), sentence(public, settings)))
