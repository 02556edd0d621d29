"""Spark's errors in our words. Those that may quote a row are private."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gx_fairness.core.errors import DataError, withheld

# These errors name a table, a path or a format, and come before any row is read.
_ABOUT_A_PLACE = (
    "TABLE_OR_VIEW_NOT_FOUND",
    "SCHEMA_NOT_FOUND",
    "PATH_NOT_FOUND",
    "DATA_SOURCE_NOT_FOUND",
)


@contextmanager
def explaining(purpose: str = "read the data") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # By name, as pyspark-client comes without py4j.
        is_sparks = type(error).__module__.startswith(("pyspark.", "py4j."))
        if not (is_sparks or isinstance(error, ConnectionError)):
            raise
        cause = getattr(error, "java_exception", None)
        lines = str(cause.getMessage() if cause else error).strip().splitlines() or ["no reason"]
        reason, code = lines[0].rstrip(".:;"), _code_of(cause or error)
        is_public = purpose == "start" or code in _ABOUT_A_PLACE
        said = reason if is_public else withheld(reason, code)
        raise DataError(f"Spark cannot {purpose}: ", said, ".") from error


def _code_of(error: Any) -> str:
    """Return Spark's name for an error of Python or Java, or else the name of its class."""
    with suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Spark 4 prefers getCondition, which Spark 3 lacks
        if code := error.getErrorClass():
            return str(code)
    with suppress(Exception):
        return str(error.getClass().getSimpleName())
    return type(error).__name__
