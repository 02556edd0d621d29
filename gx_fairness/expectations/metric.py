"""The one GX metric: the table of counts. GX computes equal metrics once for a suite."""

import json
from typing import Any

from great_expectations.execution_engine import (
    PandasExecutionEngine,
    SparkDFExecutionEngine,
    SqlAlchemyExecutionEngine,
)
from great_expectations.expectations.metrics.metric_provider import metric_value
from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider

from gx_fairness.counts import Counts, Grouping, Key
from gx_fairness.engines.conditions import keeping_nulls
from gx_fairness.engines.pandas_cells import Cells

METRIC_NAME = "table.fairness_counts"


def value_kwargs(grouping: Grouping) -> dict[str, str]:
    """Only the grouping goes in: a threshold or a favorable value would cost another scan."""
    return {"grouping": json.dumps([[key.column, key.kind, key.edges] for key in grouping.keys])}


def _grouping(kwargs: dict[str, Any]) -> Grouping:
    keys = json.loads(kwargs["grouping"])
    return Grouping.of(Key(column, kind, tuple(edges)) for column, kind, edges in keys)


def _batch_data(engine: Any, domain: dict[str, Any]) -> Any:
    """The whole batch: the row condition is ours to apply, so that all engines read it alike."""
    batches = engine.batch_manager
    return batches.batch_data_cache[domain.get("batch_id") or batches.active_batch_data_id]


class FairnessCounts(TableMetricProvider):
    """SQLAlchemy and Spark are extras, so their modules are imported on first use."""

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
        condition = keeping_nulls(metric_domain_kwargs.get("row_condition"))
        domain = {**metric_domain_kwargs, "row_condition": condition}
        frame = execution_engine.get_domain_records(domain)
        return Cells(frame, _grouping(metric_value_kwargs), {}).count()

    @metric_value(engine=SqlAlchemyExecutionEngine)
    def _sqlalchemy(
        cls,
        execution_engine: SqlAlchemyExecutionEngine,
        metric_domain_kwargs: dict[str, Any],
        metric_value_kwargs: dict[str, Any],
        **_: Any,
    ) -> Counts:
        from gx_fairness.engines.sql_cells import SqlCells
        from gx_fairness.engines.sql_gx import relation_of

        relation = relation_of(_batch_data(execution_engine, metric_domain_kwargs))
        cells = SqlCells(relation, _grouping(metric_value_kwargs))
        return cells.count(metric_domain_kwargs.get("row_condition"))

    @metric_value(engine=SparkDFExecutionEngine)
    def _spark(
        cls,
        execution_engine: SparkDFExecutionEngine,
        metric_domain_kwargs: dict[str, Any],
        metric_value_kwargs: dict[str, Any],
        **_: Any,
    ) -> Counts:
        from gx_fairness.engines.spark_cells import SparkCells

        frame = _batch_data(execution_engine, metric_domain_kwargs).dataframe
        cells = SparkCells(frame, _grouping(metric_value_kwargs))
        return cells.count(metric_domain_kwargs.get("row_condition"))
