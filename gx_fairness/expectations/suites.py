"""Running a list of expectations on a source, and matching GX's results to their expectations."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from great_expectations import ExpectationSuite
from great_expectations.core import ExpectationValidationResult
from great_expectations.exceptions import SuiteParameterError
from great_expectations.expectations.expectation import Expectation

from gx_fairness.engines.source import Source
from gx_fairness.errors import ConfigError, DataError
from gx_fairness.expectations.base import FairnessExpectation
from gx_fairness.expectations.results import CheckResult

SuiteLike = ExpectationSuite | Expectation | Iterable[Expectation]


def resolve(suite: SuiteLike, parameters: Mapping[str, Any] | None = None) -> list[Expectation]:
    """Copies of the expectations, with suite parameters filled in."""
    values = dict(parameters or {})
    if isinstance(suite, ExpectationSuite):
        values = {**suite.suite_parameters, **values}
        suite = suite.expectations
    resolved = []
    for expectation in [suite] if isinstance(suite, Expectation) else suite:
        if not isinstance(expectation, Expectation):
            raise ConfigError(
                f"Expected a GX suite or a list of expectations; found {expectation!r}."
            )
        configuration = expectation.configuration
        try:
            configuration.process_suite_parameters(values)
            resolved.append(configuration.to_domain_obj())
        except (SuiteParameterError, ValueError) as error:
            raise ConfigError(f"{expectation.expectation_type}: {error}") from error
    if not resolved:
        raise ConfigError("The suite has no expectations, so it would pass any data.")
    return resolved


def in_suite_order(
    ids: Sequence[str | None], results: Iterable[ExpectationValidationResult]
) -> list[ExpectationValidationResult]:
    """GX groups results by column, and moves errors to the front."""
    place = {each: index for index, each in enumerate(ids)}
    return sorted(
        results,
        key=lambda result: place.get(getattr(result.expectation_config, "id", None), len(place)),
    )


def evaluate(source: Source, expectations: Sequence[Expectation]) -> list[CheckResult]:
    """Fairness expectations are judged from the source's counts, all others by GX."""
    results: dict[int, CheckResult] = {}
    others = []
    for index, expectation in enumerate(expectations):
        if not isinstance(expectation, FairnessExpectation):
            configuration = expectation.configuration
            configuration.id = str(index)
            configuration.kwargs.pop("batch_id", None)
            others.append(configuration)
            continue
        try:
            assessment = expectation.to_check().assess(expectation.counts_in(source))
            results[index] = CheckResult.of_assessment(expectation, assessment)
        except DataError as error:
            results[index] = CheckResult.of_error(expectation, str(error))
    for result in source.validate(others) if others else []:
        assert result.expectation_config is not None
        index = int(str(result.expectation_config.id))
        results[index] = CheckResult.of_gx(expectations[index], result)
    return [results[index] for index in range(len(expectations))]
