"""The source for a frame. Spark's module is imported only once it is needed."""

from typing import Any

from gx_fairness.core.counts import Array
from gx_fairness.core.errors import ConfigError, import_extra
from gx_fairness.engines.frames.kinds import as_frame, is_lazy
from gx_fairness.engines.frames.lazy import LazySource
from gx_fairness.engines.frames.source import FrameSource
from gx_fairness.engines.source import RowSource


def source_of_frame(frame: Any, removal_order: Array | None = None) -> RowSource:
    if is_lazy(frame):
        return LazySource(frame, removal_order)
    if not is_spark(frame):
        return FrameSource(as_frame(frame).native, removal_order)
    if removal_order is not None:
        raise ConfigError("removal_order needs a frame in memory, as Spark's rows have no order.")
    import_extra("sqlalchemy", "sql")
    from gx_fairness.engines.spark.source import SparkSource

    return SparkSource.of(frame)


def is_spark(frame: Any) -> bool:
    return any(
        each.__name__ == "DataFrame" and each.__module__.startswith("pyspark.sql.")
        for each in type(frame).__mro__
    )
