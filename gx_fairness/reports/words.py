"""The user's words for columns and labels, which pages print in place of the data's codes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gx_fairness.core.errors import ConfigError, did_you_mean
from gx_fairness.core.labels import fold

_SHAPE = "`columns: {COLUMN: words}` and `labels: {COLUMN: {LABEL: words}}`"


@dataclass(frozen=True)
class Words:
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def read(cls, given: Any) -> "Words":
        """From YAML in which every scalar is text."""
        if not isinstance(given, dict):
            raise ConfigError(f"words must hold {_SHAPE}.")
        for key in given.keys() - {"columns", "labels"}:
            hint = did_you_mean(key, ["columns", "labels"])
            raise ConfigError(f"words has the unknown key {key!r}.{hint} It holds {_SHAPE}.")
        labels = given.get("labels") or {}
        if not isinstance(labels, dict):
            raise ConfigError("words.labels must map each column to its labels and their words.")
        return cls(
            _distinct(given.get("columns") or {}, "words.columns"),
            {column: _distinct(own, f"words.labels.{column}") for column, own in labels.items()},
        )

    @property
    def named_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.columns, *self.labels]))

    def column(self, name: str) -> str:
        return self.columns.get(name, name)

    def label(self, column: str, label: Any) -> str | None:
        """None if it has no words. Spellings are merged as they are in the data."""
        return self._folded.get((column, fold(label)))

    def of_labels(self, labels: Mapping[str, Any]) -> dict[str, Any]:
        return {self.column(key): self.label(key, each) or each for key, each in labels.items()}

    def require_distinct(self, subgroups: Iterable[Mapping[str, Any]]) -> None:
        """Words that are another column's or label's own name would merge the two in a table."""
        taken = {(column, fold(text)) for (column, _), text in self._folded.items()}
        for labels in subgroups:
            for column, label in labels.items():
                if column not in self.columns and column in map(self.columns.get, labels):
                    raise ConfigError(f"words.columns uses {column!r}, which is another column.")
                if (column, fold(label)) in taken and not self.label(column, label):
                    raise ConfigError(
                        f"words.labels.{column} uses {label!r}, which is another label of that "
                        "column. Give that one words too."
                    )

    @cached_property
    def _folded(self) -> dict[tuple[str, Any], str]:
        labels = self.labels.items()
        return {(column, fold(key)): text for column, own in labels for key, text in own.items()}


def _distinct(given: Any, place: str) -> dict[str, str]:
    """Two things under one name could not be told apart in a table."""
    if not isinstance(given, dict):
        raise ConfigError(f"{place} must be lines like `name: words`.")
    first: dict[str, str] = {}
    for key, text in given.items():
        if not (isinstance(key, str) and isinstance(text, str) and text.strip()):
            raise ConfigError(f"{place} needs a few words of text for {key!r}.")
        if (other := first.setdefault(text.strip().casefold(), key)) != key:
            raise ConfigError(f"{place} has the same words for {other!r} and {key!r}.")
    return {key: " ".join(text.split()) for key, text in given.items()}
