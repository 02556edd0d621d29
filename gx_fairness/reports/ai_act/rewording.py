"""A masked record in the user's words. The JSON report keeps the data's own names."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

from gx_fairness.core.labels import terms_name
from gx_fairness.core.notes import mention
from gx_fairness.measures.coding import TWO_CLASSES
from gx_fairness.reports.words import Words
from gx_fairness.results.kind import names_columns
from gx_fairness.results.record import RunRecord
from gx_fairness.results.result import Result

# The keys whose values are names of columns, and those whose own keys are.
_COLUMNS = {"column", "columns", "strata", "protected", "factors", "value_column", "binned"}
_COLUMNS |= {"averaged_over", "columns_with_gaps"}
_BY_COLUMN = {"by_factor", "auc", "columns"}
# The keys whose values are names of subgroups or of segments.
_NAMES = {"name", "segment", "subgroup", "subgroups", "low", "high", "moved", "set_by"}
_NAMES |= {"over_represented", "too_small_to_tell", "pooled_with", "lost_subgroups", "left_alone"}
_UNTOUCHED = {"settings", "condition", "outcomes", "predictions", "waived", "merged_labels"}


class Rewording:
    """Gives the labels, names and columns in a record's figures the user's words.

    A name is made anew from its labels, which are looked up in `record` as it is stored.
    """

    def __init__(self, words: Words, record: RunRecord) -> None:
        self.words = words
        results = [*record.results, *(part for r in record.results for part in r.segments)]
        figures = [[[r.details, r.subgroups, r.absent] for r in results], record.explanation]
        entries = list(_entries([*figures, record.profile])) if words.named_columns else []
        words.require_distinct(entry["labels"] | entry.get("stratum", {}) for entry in entries)
        self._names = {entry["name"]: self._name(entry) for entry in entries}

    def _name(self, entry: dict[str, Any]) -> str:
        labels, stratum = (
            self.words.of_labels(entry.get(key, {})) for key in ("labels", "stratum")
        )
        return str(mention(labels, None, stratum)["name"])

    def record(self, masked: RunRecord) -> RunRecord:
        if not self.words.named_columns:
            return masked
        parts = {
            key: self.figures(getattr(masked, key)) for key in ("results", "repair", "explanation")
        }
        return masked.model_copy(update=parts | {"profile": self._profile(masked.profile)})

    def figures(self, figure: Any, key: str = "") -> Any:
        if key in _UNTOUCHED:
            return figure
        if isinstance(figure, Result):
            return self._result(figure)
        if isinstance(figure, list):
            return [self.figures(part, key) for part in figure]
        if isinstance(figure, dict):
            return self._mapping(figure, key)
        if key in _COLUMNS and isinstance(figure, str):
            return self.words.column(figure)
        return self._names.get(figure, figure) if key in _NAMES else figure

    def _mapping(self, figure: dict[str, Any], key: str) -> dict[str, Any]:
        words = self.words
        if key in ("labels", "stratum"):
            return words.of_labels(figure)
        if key in _BY_COLUMN:
            return {words.column(column): value for column, value in figure.items()}
        reworded = {
            name: self.figures(part, name) for name, part in figure.items() if name != "terms"
        }
        if figure.get("labels") and "name" in figure:
            reworded["name"] = self._name(figure)
        if "terms" in figure:
            reworded["name"] = terms_name(map(self._term, figure["terms"]))
        if "protected" in figure and "label" in figure:
            reworded["label"] = words.label(figure["protected"], figure["label"]) or figure["label"]
        return reworded

    def _term(self, term: dict[str, Any]) -> dict[str, Any]:
        labels = [self.words.label(term["column"], label) or label for label in term["labels"]]
        return term | {"column": self.words.column(term["column"]), "labels": labels}

    def _result(self, result: Result) -> Result:
        if not result.is_fairness or result.verdict == "error":
            return result
        details = self.figures(result.details) | {"settings": self._settings(result)}
        for what in "outcome", "prediction":
            classes, column = details.get(f"{what}s", {}), result.settings.get(f"{what}_column")
            texts = {
                name: [self.words.label(str(column), label) for label in classes.get(name, [])]
                for name in TWO_CLASSES
            }
            worded = {name: own for name, own in texts.items() if own and all(own)}
            for part in [details, *details.get("segments", [])] if worded else ():
                part[f"{what}s"] = classes | {"words": worded}
        return result.changed(details=details)

    def _settings(self, result: Result) -> dict[str, Any]:
        settings = dict(result.settings)
        if isinstance(labels := settings.get("reference_group"), list):
            reference = dict(zip(settings["protected_columns"], labels, strict=False))
            settings["reference_group"] = list(self.words.of_labels(reference).values())
        # The report says in which column of the data the outcome is.
        for key in filter(names_columns, settings.keys() - {"outcome_column", "prediction_column"}):
            settings[key] = self.figures(settings[key], "columns")
        return settings

    def _profile(self, profile: dict[str, Any] | None) -> Any:
        """Reword a profile. It has every column, so words that are another's name cannot stand."""
        if not profile or "error" in profile:
            return profile
        taken = {column["name"] for column in profile["columns"]} - self.words.columns.keys()
        free = {name: text for name, text in self.words.columns.items() if text not in taken}
        cautious = copy(self)
        cautious.words = replace(self.words, columns=free)
        columns = [e | {"name": cautious.words.column(e["name"])} for e in profile["columns"]]
        return cautious.figures(profile) | {"columns": columns}


def _entries(figure: Any) -> Iterator[dict[str, Any]]:
    """Yield each subgroup or segment that is stored with its name and its labels."""
    if isinstance(figure, dict):
        if "name" in figure and isinstance(figure.get("labels"), dict) and figure["labels"]:
            yield figure
        figure = [part for key, part in figure.items() if key not in _UNTOUCHED]
    for part in figure if isinstance(figure, list) else ():
        yield from _entries(part)
