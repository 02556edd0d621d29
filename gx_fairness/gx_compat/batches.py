"""The way from GX's batches to their rows, and from frames to GX's engines."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from great_expectations import execution_engine as gx

Engine = gx.ExecutionEngine[Any]


def cached_batch(engine: Any, batch_id: str | None) -> Any:
    """A batch's data, by default the active one's. An id says nothing of which rows it holds."""
    batches = engine.batch_manager
    return batches.batch_data_cache[batch_id or batches.active_batch_data_id]


def validated_batch(definition: Any, batch_id: str | None) -> Any:
    """The data that a validation definition's data source last saw under this id."""
    return cached_batch(definition.data_source.get_execution_engine(), batch_id)


def frame_of(data: Any) -> Any:
    """The pandas or Spark frame of a batch's data. None for SQL."""
    return getattr(data, "dataframe", None)


def engine_with(frame: Any, spark: Any = None) -> Engine:
    """An engine whose active batch is a pandas frame, or a frame of that Spark session."""
    options = {"spark": spark, "persist": False}
    engine = gx.SparkDFExecutionEngine(**options) if spark else gx.PandasExecutionEngine()
    engine.load_batch_data("gx_fairness", frame)
    return engine


@contextmanager
def lent(frame: Any) -> Iterator[Engine]:
    """Yield an engine with this frame. It refers to itself, and so would hold the rows for long."""
    engine = engine_with(frame)
    try:
        yield engine
    finally:
        engine.batch_manager.batch_data_cache.clear()
        engine._metric_cache = {}
