"""The one GX metric: the table of counts. GX computes equal metrics once for a suite."""

import json
from typing import Any

from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations.metrics.metric_provider import metric_value
from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider

from gx_fairness.counts import Counts, Grouping, Key
from gx_fairness.engines.pandas_cells import Cells

METRIC_NAME = "table.fairness_counts"


def value_kwargs(grouping: Grouping) -> dict[str, str]:
    """Only the grouping goes in: a threshold or a favorable value would cost another scan."""
    return {"grouping": json.dumps([[key.column, key.kind, key.edges] for key in grouping.keys])}


def _grouping(kwargs: dict[str, Any]) -> Grouping:
    keys = json.loads(kwargs["grouping"])
    return Grouping.of(Key(column, kind, tuple(edges)) for column, kind, edges in keys)


class FairnessCounts(TableMetricProvider):
    metric_name = METRIC_NAME
    value_keys = ("grouping",)

    @metric_value(engine=PandasExecutionEngine)
    def _pandas(
        cls,
        execution_engine: PandasExecutionEngine,
        metric_domain_kwargs: dict[str, Any],
        metric_value_kwargs: dict[str, Any],
        **_: Any,
    ) -> Counts:
        frame = execution_engine.get_domain_records(metric_domain_kwargs)
        return Cells(frame, _grouping(metric_value_kwargs), {}).count()
