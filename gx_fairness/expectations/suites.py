"""From GX's suites and expectations to items, and from GX's results to ours."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from great_expectations import ExpectationSuite
from great_expectations.core import ExpectationValidationResult
from great_expectations.exceptions import SuiteParameterError
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.util import convert_to_json_serializable

from gx_fairness.core.errors import ConfigError, public_text
from gx_fairness.definitions.item import Item, Suite, Wording
from gx_fairness.engines.source import Source
from gx_fairness.expectations import row_wise
from gx_fairness.expectations.base import FairnessExpectation, item_fields
from gx_fairness.gx_compat.validation import error_message, error_of_builtin
from gx_fairness.privacy.cells import is_of_amounts
from gx_fairness.results.result import Result
from gx_fairness.results.shapes import to_json_number

# The rest of such a result holds values from rows, which records must not.
_COUNTS_ONLY = (
    "element_count",
    "unexpected_count",
    "unexpected_percent",
    "missing_count",
    "value_count",
)
SuiteLike = ExpectationSuite | Expectation | Iterable[Expectation] | Suite


@dataclass(frozen=True, eq=False, kw_only=True)
class Builtin(Item):
    """One of GX's own expectations, or another plugin's. GX judges it."""

    expectation: Expectation

    @classmethod
    def judge_all(cls, source: Source, items: Sequence[Any], word: Wording) -> list[Result]:
        configurations = [item.expectation.configuration for item in items]
        counted = [index for index, item in enumerate(items) if item._has_amounts]
        configurations += [_counting_values(configurations[index]) for index in counted]
        for index, configuration in enumerate(configurations):
            configuration.id = str(index)
            configuration.kwargs.pop("batch_id", None)
        outcomes = row_wise.validate(source, configurations)
        for index, outcome in zip(counted, outcomes[len(items) :], strict=True):
            if rows := outcome.result.get("element_count"):
                outcomes[index].result["value_count"] = rows - outcome.result["unexpected_count"]
        pairs = zip(items, outcomes[: len(items)], strict=True)
        return [result_of_gx(*pair, word) for pair in pairs]

    @property
    def _has_amounts(self) -> bool:
        return is_of_amounts(self.type) and "column" in self.stated

    def error(self, message: str) -> Result:
        return self.result(False, None, self._details("error") | {"summary": message})

    def result_of(self, success: bool, reported: Mapping[str, Any]) -> Result:
        """Turn the `result` of GX into ours, which holds no value of a row."""
        counts = {key: _scalar(reported[key]) for key in _COUNTS_ONLY if key in reported}
        observed = _scalar(reported.get("observed_value"))
        return self.result(success, observed, self._details("pass" if success else "fail") | counts)

    def _details(self, verdict: str) -> dict[str, Any]:
        settings = {name: value for name, value in self.stated.items() if name != "batch_id"}
        return {
            "kind": "builtin",
            "verdict": verdict,
            "settings": convert_to_json_serializable(settings),
        }


def _counting_values(of: ExpectationConfiguration) -> ExpectationConfiguration:
    """Return an expectation whose result tells how many values another's figure rests on."""
    keys = {"column", "row_condition", "condition_parser"} & of.kwargs.keys()
    kwargs = {key: of.kwargs[key] for key in keys}
    return ExpectationConfiguration("expect_column_values_to_not_be_null", kwargs)


def item_of(expectation: Expectation) -> Item:
    if isinstance(expectation, FairnessExpectation):
        return expectation.definition()
    return Builtin(expectation=expectation, **item_fields(expectation, {}))


def resolve(suite: SuiteLike, parameters: Mapping[str, Any] | None = None) -> list[Item]:
    """Return the items of what a user gives as a suite, with its parameters filled in."""
    values = dict(parameters or {})
    if isinstance(suite, ExpectationSuite):
        values = {**suite.suite_parameters, **values}
        suite = suite.expectations
    given = [suite] if isinstance(suite, Expectation) else suite
    if items := [_resolved(expectation, values) for expectation in given]:
        return items
    raise ConfigError("The suite has no expectations, so it would pass any data.")


def _resolved(expectation: object, parameters: dict[str, Any]) -> Item:
    if isinstance(expectation, Item):
        return expectation
    if not isinstance(expectation, Expectation):
        raise ConfigError(f"Expected a GX suite or a list of expectations; found {expectation!r}.")
    configuration = expectation.configuration
    try:
        configuration.process_suite_parameters(parameters)
        return item_of(configuration.to_domain_obj())
    except (SuiteParameterError, ValueError) as error:
        raise ConfigError(f"{expectation.expectation_type}: {error}") from error


def in_suite_order(
    ids: Sequence[str | None], results: Iterable[ExpectationValidationResult]
) -> list[ExpectationValidationResult]:
    """Sort GX's results, which it groups by column, with errors in front."""
    place = {id: index for index, id in enumerate(ids)}
    return sorted(
        results,
        key=lambda result: place.get(getattr(result.expectation_config, "id", None), len(place)),
    )


def result_of_gx(
    item: Item, outcome: ExpectationValidationResult, word: Wording = public_text
) -> Result:
    if message := error_message(outcome):
        # Our own checks raise only public texts inside GX.
        return item.error(message if item.is_fairness else word(error_of_builtin(outcome)))
    success, reported = bool(outcome.success), outcome.result or {}
    if isinstance(item, Builtin):
        return item.result_of(success, reported)
    return item.result(success, reported.get("observed_value"), reported["details"])


def _scalar(value: Any) -> Any:
    value = convert_to_json_serializable(value)
    if isinstance(value, list | dict):
        return None
    return to_json_number(float(value)) if isinstance(value, float) else value
