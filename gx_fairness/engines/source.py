"""Rows on any engine, as a repair sees them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from great_expectations.core import ExpectationValidationResult
from great_expectations.execution_engine import ExecutionEngine
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.validator import Validator

from gx_fairness.counts import Array, Counts, Grouping


class _QuietValidator(Validator):
    """Needs no data context. Making one would replace the user's as GX's current project."""

    def _determine_progress_bars(self) -> bool:
        return False


class Source(ABC):
    """A source is never changed: `keep` and `weigh` give new ones."""

    def __init__(self) -> None:
        self._counts: dict[Grouping, Counts] = {}

    @property
    @abstractmethod
    def data(self) -> Any:
        """The rows, in the engine's own form."""

    @abstractmethod
    def schema(self) -> dict[str, str]:
        """Each column's name and type."""

    @abstractmethod
    def row_count(self) -> int: ...

    @abstractmethod
    def keep(self, counts: Counts, kept: Array, seed: int) -> "Source":
        """Exactly `kept` rows of each cell of `counts`.

        For one seed, the rows of a smaller plan are among those of a larger one.
        """

    @abstractmethod
    def weigh(self, counts: Counts, factors: Array, column: str) -> "Source":
        """All rows, with a new `column`: the cell's factor, times the grouping's weight if any."""

    @abstractmethod
    def _count(self, grouping: Grouping) -> Counts: ...

    @abstractmethod
    def _engine(self) -> ExecutionEngine[Any]:
        """A GX engine of its own, with these rows as its active batch."""

    def count(self, grouping: Grouping) -> Counts:
        if grouping not in self._counts:
            self._counts[grouping] = self._count(grouping)
        return self._counts[grouping]

    def validate(
        self, configurations: Sequence[ExpectationConfiguration]
    ) -> list[ExpectationValidationResult]:
        """Run GX's own expectations. The results come in any order."""
        with self._validating() as engine:
            validator = _QuietValidator(execution_engine=engine)
            return validator.graph_validate(list(configurations), {"result_format": "BASIC"})

    def _validating(self) -> AbstractContextManager[ExecutionEngine[Any]]:
        return nullcontext(self._engine())
