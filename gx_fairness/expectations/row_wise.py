"""GX's own expectations on a file. Those that judge each row by itself need only a batch of it."""

from collections.abc import Iterable, Sequence

from great_expectations.core import ExpectationValidationResult
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from gx_fairness.engines.frames.stream import StreamSource
from gx_fairness.engines.source import Source
from gx_fairness.gx_compat.validation import error_message, validate_quietly

# Not every expectation that counts unexpected rows is here: a unique value depends on the others.
_ROW_WISE = {
    "expect_column_values_to_be_null",
    "expect_column_values_to_not_be_null",
    "expect_column_values_to_be_between",
    "expect_column_values_to_be_in_set",
    "expect_column_values_to_not_be_in_set",
    "expect_column_values_to_match_regex",
    "expect_column_values_to_not_match_regex",
    "expect_column_values_to_match_regex_list",
    "expect_column_values_to_not_match_regex_list",
    "expect_column_values_to_match_strftime_format",
    "expect_column_value_lengths_to_be_between",
    "expect_column_value_lengths_to_equal",
    "expect_column_pair_values_to_be_equal",
    "expect_column_pair_values_a_to_be_greater_than_b",
}
_COUNTS = ("element_count", "missing_count", "unexpected_count")


def validate(
    source: Source, configurations: Sequence[ExpectationConfiguration]
) -> list[ExpectationValidationResult]:
    """Return a result for each of these configurations, which have distinct IDs."""
    parts: Iterable[Source] = [source]
    if (
        isinstance(source, StreamSource)
        and not source.file.uses_duckdb
        and all(_is_row_wise(each, source) for each in configurations)
    ):
        parts = source.parts()
    found: dict[str | None, list[ExpectationValidationResult]] = {}
    for part in parts:
        with part.gx_engine() as engine:
            for outcome in validate_quietly(engine, configurations):
                found.setdefault(getattr(outcome.expectation_config, "id", None), []).append(
                    outcome
                )
    return [_added_up(found[each.id], each) for each in configurations]


def _is_row_wise(configuration: ExpectationConfiguration, source: StreamSource) -> bool:
    name, column = configuration.type, configuration.kwargs.get("column", "")
    # A condition may compare a row with all the others.
    if name not in _ROW_WISE or configuration.kwargs.get("row_condition"):
        return False
    # pandas prints each time with as many digits as the finest one of the column needs.
    is_printed = "regex" in name or "lengths" in name
    return not (is_printed and column in source.schema() and source.dtype(column).kind in "mM")


def _added_up(
    outcomes: Sequence[ExpectationValidationResult], configuration: ExpectationConfiguration
) -> ExpectationValidationResult:
    """Return what GX finds in all rows, given what it has found in each part of them."""
    if len(outcomes) == 1 or any(map(error_message, outcomes)):
        return next(filter(error_message, outcomes), outcomes[0])
    keys = [key for key in _COUNTS if key in outcomes[0].result]
    counts = {key: sum(int(each.result[key]) for each in outcomes) for key in keys}
    judged = counts["element_count"] - counts.get("missing_count", 0)
    unexpected, mostly = counts["unexpected_count"], configuration.kwargs.get("mostly", 1)
    return ExpectationValidationResult(
        success=not judged or (judged - unexpected) / judged >= mostly,
        expectation_config=configuration,
        result=counts | {"unexpected_percent": unexpected / judged * 100 if judged else None},
    )
