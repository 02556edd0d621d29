"""Which checks of a run can serve a bias audit, and the applicants that each has counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gx_fairness.core.counts import COPY_COLUMN
from gx_fairness.core.labels import Label, fold, normalize
from gx_fairness.core.placeholders import PLACEHOLDER
from gx_fairness.measures.ranges import MEDIAN, quantiles_in
from gx_fairness.measures.settings import OUTCOME_FIELDS, Settings
from gx_fairness.privacy.tables import SubgroupList
from gx_fairness.reports.template import Content
from gx_fairness.results.record import RunRecord
from gx_fairness.results.result import Result, titles

# The settings that say who is counted and how. The others only shape a check's verdict.
_COUNTING = (
    *("row_condition", "count_column", "exact_labels", "date_format"),
    *OUTCOME_FIELDS,
    *("prediction_column", "favorable_prediction", "unfavorable_prediction"),
)


@dataclass(frozen=True)
class Sample:
    """The applicants of one check, each counted once."""

    title: str
    result: Result

    @property
    def settings(self) -> Settings:
        return Settings.pick(self.result.settings)

    @property
    def decided_in(self) -> str:
        return str(self.settings.prediction_column or self.settings.outcome_column)

    @property
    def is_scoring(self) -> bool:
        return bool(quantiles_in(self.settings.ranges.get(self.decided_in)))

    @property
    def favorable(self) -> list[Label]:
        return list(self.result.details.get(f"{self.result.judged}s", {}).get("favorable", []))

    @property
    def undecided(self) -> int:
        return int(sum(each.get("missing", 0) for each in self.result.subgroups))

    def covers(self, other: "Sample") -> bool:
        """Whether its tables include all of the other's."""
        own, its = self.settings, other.settings
        return self._counting == other._counting and all(
            name in own.protected_columns
            and (own.bins or {}).get(name) == (its.bins or {}).get(name)
            for name in its.protected_columns
        )

    @property
    def _counting(self) -> Content:
        return {key: each for key, each in self.result.settings.items() if key in _COUNTING}

    def lists(self) -> list[SubgroupList]:
        """One for each protected column, and one for their intersections. Unknown is None."""
        columns = self.settings.protected_columns
        sets = [[each] for each in columns] + [columns] * (len(columns) > 1)
        keys = "outcomes", "predictions", "condition"
        details = {key: value for key, value in self.result.details.items() if key in keys}
        shared = self._counting | {"bins": self.settings.bins}
        return [
            SubgroupList.of_counts(
                self._summed(each), details | {"settings": shared | {"protected_columns": each}}
            )
            for each in sets
        ]

    def _summed(self, columns: Sequence[str]) -> list[Content]:
        """Over strata, and over segments, which may spell a label differently.

        Those `missing` an outcome are in no table, but the audit needs every row in its place.
        """
        exact = self.settings.exact_labels
        spelling: dict[Any, Label] = {}
        sums: dict[tuple[Label, ...], Content] = {}
        for entry in (e for e in self.result.subgroups if e["size"] or e.get("missing")):
            given = {name: _known(entry["labels"][name]) for name in columns}
            labels = {n: spelling.setdefault((n, fold(e, exact)), e) for n, e in given.items()}
            row = sums.setdefault((*labels.values(),), {"labels": labels})
            for key in "size", "favorable", "missing":
                row[key] = row.get(key, 0) + entry.get(key, 0)
        return list(sums.values())


def samples_of(record: RunRecord) -> tuple[list[Sample], list[Content]]:
    """The samples, none of which another covers; and the fairness checks that give none."""
    samples: list[Sample] = []
    refused = []
    for title, result in zip(titles(record.results), record.results, strict=True):
        if not result.is_fairness:
            continue
        sample = Sample(title, result)
        if reason := _why_not(sample, record):
            refused.append({"check": title, "reason": reason})
        elif not any(each.covers(sample) for each in samples):
            samples = [*(each for each in samples if not sample.covers(each)), sample]
    return samples, refused


def _known(label: Label) -> Label:
    return None if label is None or PLACEHOLDER.fullmatch(normalize(str(label))) else label


def _why_not(sample: Sample, record: RunRecord) -> str | None:
    result, settings = sample.result, sample.settings
    if not result.has_verdict:
        return "It could not be measured. The run says why."
    if result.family != "rates":
        return "It is no check of selection rates."
    if reason := _unfit_setting(sample):
        return reason
    rows, entries = result.details["rows"], result.subgroups
    if not entries or any(each["favorable"] is None for each in entries):
        return "It does not say who counts as selected. Set favorable_outcome."
    if COPY_COLUMN in record.data.columns:
        return "The data holds the copies of a repair, which are no applicants."
    if any([*each["labels"]] != settings.protected_columns for each in entries):
        return "With column_aggregate it has no counts of the intersections."
    if rows["left_out"].get("missing_protected"):
        return "With missing_protected: exclude it has no counts of the unknown categories."
    if settings.prediction_column and rows["left_out"].get("missing_outcome"):
        return "It drops applicants without an outcome. Name the tool's decision as outcome_column."
    if sum(each["size"] + each.get("missing", 0) for each in entries) != rows["total"]:
        return "Its subgroups do not hold all of its rows."
    return None


def _unfit_setting(sample: Sample) -> str | None:
    settings = sample.settings
    if settings.protected_probabilities:
        return "With protected_probabilities its categories are inferred, and not applicants' own."
    if settings.person_column:
        return "With person_column it counts parts of people, and not applications."
    if settings.probability_column:
        return "With probability_column it counts chances, and not people who were selected."
    if settings.criterion != "statistical_parity":
        return f"With criterion: {settings.criterion} it counts only some of the applicants."
    if not sample.is_scoring:
        return None
    if dict(settings.ranges[sample.decided_in]) != {"above": MEDIAN}:
        return "A scoring rate is the share above the median, which is `{above: median}`."
    if settings.prediction_column and settings.favorable_prediction is None:
        return "It cuts the scores at the outcomes' median. Set favorable_prediction."
    if settings.weight_column:
        return "With weight_column its median is weighted, and not that of the full sample."
    return None
