"""The validations of a checkpoint run, each with the way back to the rows that it judged."""

import datetime as dt
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from great_expectations import ValidationDefinition
from great_expectations.checkpoint import CheckpointResult
from great_expectations.core import ExpectationSuiteValidationResult, ExpectationValidationResult

from gx_fairness.core.errors import DataError, FairnessError, public_text
from gx_fairness.core.period_units import after
from gx_fairness.core.periods import Period
from gx_fairness.definitions.definition import Definition
from gx_fairness.definitions.item import Item, evaluate
from gx_fairness.engines.source import RowSource
from gx_fairness.expectations.base import META_KEY, has_changed, source_of_batch
from gx_fairness.expectations.suites import in_suite_order, item_of, result_of_gx
from gx_fairness.gx_compat.assets import read_with_options
from gx_fairness.gx_compat.batches import validated_batch
from gx_fairness.gx_compat.checkpoints import validate_again
from gx_fairness.gx_compat.validation import error_message
from gx_fairness.results.record import OF_COUNTS
from gx_fairness.results.result import Result
from gx_fairness.storage.locations import as_place

logger = logging.getLogger(__name__)


class Validation:
    """A validation definition with GX's result for it."""

    def __init__(
        self, definition: ValidationDefinition, result: ExpectationSuiteValidationResult
    ) -> None:
        self.definition, self.result = definition, result
        self.name = definition.name
        ids = [each.id for each in definition.suite.expectations]
        self.outcomes = in_suite_order(ids, result.results)

    @cached_property
    def suite(self) -> list[Item]:
        """The items as they were run, with suite parameters filled in."""
        configurations = filter(None, (outcome.expectation_config for outcome in self.outcomes))
        return [item_of(configuration.to_domain_obj()) for configuration in configurations]

    @cached_property
    def results(self) -> list[Result]:
        pairs = list(zip(self.suite, self.outcomes, strict=True))
        emptied = any(  # by BOOLEAN_ONLY
            item.is_fairness and not (outcome.result or error_message(outcome))
            for item, outcome in pairs
        )
        if not emptied:
            return [result_of_gx(*pair) for pair in pairs]
        try:
            return evaluate(self.source, self.suite)
        except FairnessError as error:
            return [item.error(public_text(error)) for item in self.suite]

    @property
    def asset(self) -> Any:
        return self.definition.asset

    @cached_property
    def _batch(self) -> Any:
        parameters = self.result.meta["batch_parameters"]
        try:
            return self.definition.batch_definition.get_batch(parameters)
        except Exception as error:
            raise DataError(f"The batch of {self.name!r} cannot be read again: ", error) from error

    def read_with(self, reader_options: dict[str, Any]) -> Any:
        return read_with_options(self._batch, reader_options)

    @property
    def period(self) -> Period | None:
        return _period(self.result.meta["active_batch_definition"]["batch_identifiers"])

    @property
    def batch_spec(self) -> dict[str, Any]:
        return dict(self.result.meta["batch_spec"])

    @property
    def path(self) -> Path | None:
        """The file that the batch was read from, if any."""
        spec = self.batch_spec
        options = spec.get("reader_options") or {}
        named = [
            spec.get("path"),
            *map(options.get, ("filepath_or_buffer", "path", "path_or_buf", "io")),
        ]
        return next((as_place(str(each)) for each in named if isinstance(each, str | Path)), None)

    @property
    def files(self) -> list[Path]:
        """The file of the batch, or that of its SQLite database, as far as it can be told."""
        source: Any = self.definition.data_source
        if source.type == "sqlite" and (database := source.get_engine().url.database):
            return [Path(database)]
        with suppress(FairnessError):
            return [self.path] if self.path else []
        return []

    @property
    def fingerprint(self) -> str | None:
        """GX's hash of a frame or, where there is none, the digest of the first table of counts."""
        if marker := self.result.meta["batch_markers"].get("pandas_data_fingerprint"):
            return f"pandas-md5:{marker}"
        return next((OF_COUNTS + each for each in map(_digest, self.outcomes) if each), None)

    @cached_property
    def source(self) -> RowSource:
        """The rows that were validated. Raises if they are no longer to be had."""
        source = self._read_again()
        for item, outcome in zip(self.suite, self.outcomes, strict=True):
            meta = (outcome.meta or {}).get(META_KEY, {})
            if isinstance(item, Definition) and has_changed(item, source, meta):
                raise DataError(f"The data of {self.name!r} has changed since it was validated.")
        return source

    def _read_again(self) -> RowSource:
        if self.asset.type == "dataframe":
            # GX keeps the frame under a key that ignores the data, so `source` compares counts.
            return source_of_batch(validated_batch(self.definition, self.result.batch_id))
        return source_of_batch(self._batch.data)


def _period(identifiers: Mapping[str, Any]) -> Period | None:
    """The year, month or day that names a batch. A table's batch has it under its column."""
    parts = next((each for each in identifiers.values() if isinstance(each, Mapping)), identifiers)
    with suppress(KeyError, TypeError, ValueError):  # a batch of all rows, or of no real date
        start = dt.date(int(parts["year"]), int(parts.get("month", 1)), int(parts.get("day", 1)))
        if "day" in parts:
            return Period(start, after("day", start)) if "month" in parts else None
        end = after("month", start) if "month" in parts else start.replace(start.year + 1)
        return Period(start, end)
    return None


def _digest(result: ExpectationValidationResult) -> Any:
    return (result.meta or {}).get(META_KEY, {}).get("counts")


def validations_of(run: CheckpointResult) -> Sequence[Validation]:
    """One for each validation definition.

    When one suite runs on two files of one asset, GX keeps only the last result, and the
    checkpoint can pass though the first failed. That one is judged again, and counts.
    """
    by_id = {result.meta["validation_id"]: result for result in run.run_results.values()}
    definitions = run.checkpoint_config.validation_definitions
    for definition in definitions:
        if definition.id not in by_id:
            by_id[definition.id] = validate_again(run, definition)
            if not by_id[definition.id].success:
                logger.warning("GX dropped the result of %r, which fails.", definition.name)
    return [Validation(definition, by_id[definition.id]) for definition in definitions]
