"""A config's Spark table or path as a source."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyspark
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from gx_fairness.config.addresses import for_spark
from gx_fairness.config.model import Data
from gx_fairness.core.errors import ConfigError
from gx_fairness.core.secrets import holds_password
from gx_fairness.engines.spark.errors import explaining
from gx_fairness.engines.spark.source import SparkSource
from gx_fairness.storage.locations import expand

# The run that started a session holds this, so that no other uses what it is going to stop.
_STARTING = threading.RLock()


@contextmanager
def open_spark(data: Data, folder: Path) -> Iterator[SparkSource]:
    settings = data.spark
    assert settings is not None
    if data.null_values:
        raise ConfigError("null_values is for files. On Spark, use the reader's options.")
    options, path = _expanded(settings.options), expand(settings.path or "")
    if holds_password(path):  # Spark's own log would show it
        raise ConfigError(
            "spark.path holds a password. Give that under spark.config or spark.options, "
            "as ${NAME}. A database goes under data.url."
        )
    with _session(_expanded(settings.config)) as session:
        with explaining():
            has_header = settings.table is None and settings.format == "csv"
            reader = session.read.options(**({"header": "true"} if has_header else {}) | options)
            if settings.table is not None:
                frame = reader.table(settings.table)
            else:
                local = for_spark(folder / Path(path).expanduser())
                frame = reader.format(settings.format).load(
                    path if urlsplit(path).scheme else local
                )
        yield SparkSource.of(frame)


@contextmanager
def _session(config: dict[str, Any]) -> Iterator[SparkSession]:
    """Yield the session that any thread has started, or else a new one, which is then stopped."""
    with ExitStack() as ending:
        with _STARTING, explaining("start"):
            running = None
            with suppress(PySparkRuntimeError):
                running = SparkSession.active()
            # Stopping a session stops its context too. pyspark-client has none.
            context = (
                hasattr(pyspark, "SparkContext") and pyspark.SparkContext._active_spark_context
            )
            # A session of Spark Connect is found only by its own builder.
            session = (running or SparkSession).builder.config(map=config).getOrCreate()
            if not (running or context):
                ending.enter_context(_STARTING)
                ending.callback(session.stop)
        yield session


def _expanded(settings: Mapping[str, str | bool | int]) -> dict[str, Any]:
    return {key: expand(each) if isinstance(each, str) else each for key, each in settings.items()}
