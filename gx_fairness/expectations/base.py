"""What all fairness expectations share: their fields, and the way to and from a `Definition`."""

import datetime as dt
import json
from abc import ABC
from typing import Any, ClassVar, Dict, List, Optional, Union

import numpy as np
import pandas as pd
from great_expectations.expectations.expectation import BatchExpectation, Expectation
from great_expectations.expectations.row_conditions import RowConditionType
from pydantic import v1 as pydantic

from gx_fairness.checks.base import Check
from gx_fairness.core.counts import SUM_TOLERANCE, Countable
from gx_fairness.core.errors import raising_in_public
from gx_fairness.definitions.definition import UNSTATED, Definition, checked, row_condition
from gx_fairness.engines.choice import source_of_frame
from gx_fairness.engines.source import RowSource
from gx_fairness.expectations.rendering import Rendered, condition_text
from gx_fairness.gx_compat.batches import frame_of
from gx_fairness.gx_compat.plugin import depend_on, register_batch_metric
from gx_fairness.measures.settings import Settings
from gx_fairness.measures.validation import plain
from gx_fairness.results.kind import REQUIRED, Fields, Kind

SuiteParameterDict = Dict[str, Any]  # {"$PARAMETER": name}
Number = Union[float, SuiteParameterDict]
Whole = Union[int, SuiteParameterDict]
Text = Union[str, SuiteParameterDict]
Names = Union[List[str], SuiteParameterDict]

META_KEY = "gx_fairness"
METRIC_NAME = "table.fairness_source"

_GX_FIELDS = {*BatchExpectation.__fields__, "row_condition", "condition_parser"}


def source_of_batch(data: Any) -> RowSource:
    if (frame := frame_of(data)) is not None:
        return source_of_frame(frame)
    from gx_fairness.engines.sql.source import SqlSource

    return SqlSource.of_batch(data)


# The one GX metric: the batch as a source. A suite shares it, and with it every count.
register_batch_metric(METRIC_NAME, source_of_batch)


class FairnessExpectation(Rendered, BatchExpectation, ABC):
    """GX leaves defaults out of stored suites, so no default here may ever change."""

    protected_columns: Names
    outcome_column: Optional[Text] = None
    favorable_outcome: Any = None
    unfavorable_outcome: Any = None
    bins: Optional[Dict[str, Any]] = None
    min_subgroup_size: Whole = Settings.min_subgroup_size
    confidence: Optional[Number] = None
    on_inconclusive: Optional[Text] = None
    criterion: Text = Settings.criterion
    prediction_column: Optional[Text] = None
    favorable_prediction: Any = None
    unfavorable_prediction: Any = None
    probability_column: Optional[Text] = None
    confounder_columns: Optional[Names] = None
    weight_column: Optional[Text] = None
    missing_protected: Text = Settings.missing_protected
    max_excluded_share: Number = Settings.max_excluded_share
    single_group: Text = Settings.single_group
    exact_labels: Union[bool, SuiteParameterDict] = Settings.exact_labels
    count_column: Optional[Text] = UNSTATED
    max_missing_share: Number = Settings.max_missing_share
    date_format: Optional[Text] = None
    segment_by: Optional[Names] = None
    reference_group: Any = None
    person_column: Optional[Text] = None
    protected_probabilities: Optional[Dict[str, Any]] = None
    name: Optional[Text] = None
    row_condition: RowConditionType = None
    condition_parser: Optional[str] = None

    domain_keys: ClassVar[tuple[str, ...]] = ("batch_id", "row_condition", "condition_parser")
    kind: ClassVar[Kind]

    @classmethod
    def is_abstract(cls) -> bool:
        return not hasattr(cls, "kind")

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Return the default, or `REQUIRED`, of each field that is not GX's own."""
        return {
            name: REQUIRED if field.required else field.default
            for name, field in cls.__fields__.items()
            if name not in _GX_FIELDS
        }

    @pydantic.root_validator(pre=True)
    def _refuse_mistakes(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Validate before pydantic's coercion, which would turn True into 1.0 and 2.5 into 2."""
        return given | cls._checked({key: given[key] for key in given if key not in _GX_FIELDS})

    @classmethod
    def _checked(cls, given: Fields) -> dict[str, Any]:
        return checked(cls.kind, cls.defaults(), given, cls.__name__, _GX_FIELDS)

    def definition(self) -> Definition:
        values = {name: getattr(self, name) for name in self.defaults()}
        return Definition(kind=self.kind, values=values, **item_fields(self, values))

    def to_check(self) -> Check:
        return self.definition().check

    def get_validation_dependencies(
        self, execution_engine: Any = None, runtime_configuration: Optional[dict[str, Any]] = None
    ) -> Any:
        dependencies = super().get_validation_dependencies(execution_engine, runtime_configuration)
        depend_on(dependencies, METRIC_NAME, self.configuration.kwargs.get("batch_id"))
        return dependencies

    @raising_in_public()
    def _validate(
        self,
        metrics: dict[str, Any],
        runtime_configuration: Optional[dict[str, Any]] = None,
        execution_engine: Any = None,
    ) -> dict[str, Any]:
        definition = self.definition()
        scan = definition.scan(metrics[METRIC_NAME])
        result = definition.result_of(definition.assess(scan))
        scans = [
            {
                "digest": counts.digest(),
                "checksums": {name: total for name, (total, _) in counts.checksums().items()},
            }
            for counts in scan.counted.values()
        ]
        meta = {"verdict": result.verdict, "counts": scans[0]["digest"], "scans": scans}
        return {
            "success": result.success,
            "result": {"observed_value": result.observed_value, "details": result.details},
            # BOOLEAN_ONLY empties `result` but keeps `meta`.
            "meta": {META_KEY: meta},
        }


def has_changed(definition: Definition, source: Countable, meta: Fields) -> bool:
    """Tell whether a source counts otherwise than when GX's result got `meta` under META_KEY."""
    if "scans" not in meta:  # an error, or a result of the first release
        return "counts" in meta and definition.counts_in(source).digest() != meta["counts"]
    scan = definition.scan(source)
    definition.check.assess(scan)
    now, before = list(scan.counted.values()), meta["scans"]
    return [counts.digest() for counts in now] != [then["digest"] for then in before] or any(
        abs(checksum - then["checksums"][name]) > SUM_TOLERANCE * size
        for counts, then in zip(now, before, strict=True)
        for name, (checksum, size) in counts.checksums().items()
    )


def item_fields(expectation: Expectation, values: Fields) -> dict[str, Any]:
    """Return what makes any expectation an `Item`. `values` say how its condition reads text."""
    condition = getattr(expectation, "row_condition", None)
    if condition is not None:
        tree = json.loads(json.dumps(condition.dict(), default=_stored))
        condition = row_condition(tree, condition_text(condition), values)
    return {
        "type": expectation.expectation_type,
        "stated": expectation.configuration.kwargs,
        "condition": condition,
        "severity": expectation.severity.value,
        "description": expectation.description,
    }


def _stored(value: Any) -> Any:
    """Return a condition's value as it comes back from a stored suite."""
    if isinstance(value, np.datetime64):
        value = value.item() if value.dtype == "datetime64[D]" else pd.Timestamp(value)
    return value.isoformat() if isinstance(value, dt.date) else plain(value)
