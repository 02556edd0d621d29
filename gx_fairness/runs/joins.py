"""A config's `join`: each other table, opened on the data's engine, and the columns to take."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from gx_fairness.config.addresses import for_spark
from gx_fairness.config.model import Data, JoinedData, SparkData
from gx_fairness.core.errors import ConfigError, DataError, listing, require_columns
from gx_fairness.engines.choice import is_spark
from gx_fairness.engines.frames.local import LocalSource
from gx_fairness.engines.frames.source import FrameSource
from gx_fairness.engines.source import Join, RowSource, Source
from gx_fairness.runs.sources import open_source
from gx_fairness.storage.files import format_of
from gx_fairness.storage.lakes.markers import lake_format
from gx_fairness.storage.reading.base import FileOptions, RequiredColumns


def needs_of_data(needs: RequiredColumns, joins: Sequence[JoinedData]) -> RequiredColumns:
    """A column that the suite needs may be on any side, so only the first keys are required."""
    return _needs(_with_keys(needs, joins), list(joins[0].pairs)) if joins else needs


@contextmanager
def open_joins(
    source: RowSource, data: Data | None, folder: Path, needs: RequiredColumns
) -> Iterator[list[Join]]:
    """Open each table in turn. Its keys may be columns that an earlier one has brought."""
    every, joins = (data and data.join) or [], list[Join]()
    with ExitStack() as stack:
        for place, settings in enumerate(every):
            assert data is not None
            if joins:
                source = source.join(joins[-1])[0]
            wanted = _with_keys(needs, every[place + 1 :])
            needs_of_other = _needs(wanted, list(settings.pairs.values()))
            other = stack.enter_context(_other_side(source, data, settings, folder, needs_of_other))
            join = Join(other, settings.pairs, _taken(source, other, settings, wanted, needs.named))
            if repeated := source.repeated_keys(join):
                raise DataError(
                    f"The joined {settings.title} has duplicate keys: {repeated:,} value(s) of "
                    f"{listing(map(repr, join.keys.values()))} occur more than once, so rows would "
                    "count twice. Keep one row for each key."
                )
            joins.append(join)
        yield joins


def _with_keys(needs: RequiredColumns, joins: Sequence[JoinedData]) -> RequiredColumns:
    return needs.with_codes([name for settings in joins for name in settings.pairs])


def unmatched_remark(settings: JoinedData, unmatched: int) -> tuple[str, ...]:
    remark = (
        f"{unmatched:,} row(s) are unmatched in the joined {settings.title}, so its columns "
        "count as missing there."
    )
    return (remark,) if unmatched else ()


def _needs(needs: RequiredColumns, keys: list[str]) -> RequiredColumns:
    return replace(needs, required=()).with_codes(keys)


def _taken(
    source: Source,
    other: Source,
    settings: JoinedData,
    needs: RequiredColumns,
    judged: Collection[str],
) -> list[str]:
    own, its = source.schema(), other.schema()
    try:
        require_columns(settings.pairs, own)
    except DataError as error:
        raise DataError(f"Before the join of {settings.title}: ", error) from error
    try:
        require_columns([*settings.pairs.values(), *(settings.take or ())], its)
    except DataError as error:
        raise DataError(f"In the joined {settings.title}: ", error) from error
    shared_keys = {name for name, its_name in settings.pairs.items() if name == its_name}
    offered = [name for name in settings.take or its if name not in shared_keys]
    # Most engines take two names that differ in case for one column.
    lower = {name.lower() for name in own}
    if both := [name for name in offered if name.lower() in lower and name in judged]:
        raise ConfigError(
            f"The data and the joined {settings.title} both have {listing(map(repr, both))}. To "
            "judge the data's own, list the other columns to join under `take`."
        )
    wanted = offered if needs.columns is None else [n for n in offered if n in needs.named]
    return [name for name in wanted if name.lower() not in lower]


@contextmanager
def _other_side(
    source: Any, data: Data, settings: JoinedData, folder: Path, needs: RequiredColumns
) -> Iterator[Source]:
    if isinstance(source, LocalSource):
        with _in_memory(settings, data, folder, needs) as other:
            yield other
    elif is_spark(source.data):
        place = Data(spark=_on_spark(settings), null_values=settings.null_values)
        with open_source(place, folder, needs) as opened:
            yield opened.source
    elif (
        settings.path or settings.catalog or settings.spark or settings.url not in (None, data.url)
    ):
        raise ConfigError(
            "Rows stay in their database, so they can be joined only to a table or a query there."
        )
    else:
        from gx_fairness.runs.database import table_in

        yield table_in(source.relation.database, _in_database(settings, data))


@contextmanager
def _in_memory(
    settings: JoinedData, data: Data, folder: Path, needs: RequiredColumns
) -> Iterator[Any]:
    if settings.spark:
        raise ConfigError("Only data on Spark can be joined to `spark`.")
    if settings.path or settings.catalog:
        options = settings.model_dump(include=set(FileOptions.model_fields), exclude_unset=True)
        with open_source(Data(path=settings.path, **options), folder, needs) as opened:
            yield opened.source
        return
    with open_source(_in_database(settings, data), folder, needs) as opened:
        yield _fetched(opened.source, needs.columns)


def _fetched(table: Any, wanted: Collection[str] | None) -> FrameSource:
    names = [name for name in table.schema() if wanted is None or name in wanted]
    return FrameSource(table.fetched(names))


def _in_database(settings: JoinedData, data: Data) -> Data:
    own = settings.beside(data)
    if own.url is None:
        raise ConfigError("join: the data is in no database, so the table needs its own `url`.")
    place = {"url": own.url, "table": own.table, "query": own.query, "schema": own.schema_name}
    return Data.model_validate(place | {"null_values": settings.null_values})


def _on_spark(settings: JoinedData) -> SparkData:
    if settings.spark:
        return settings.spark
    if settings.url or settings.query or settings.catalog or len(settings.path or ()) > 1:
        raise ConfigError("Data on Spark can be joined to a `table`, one `path`, or `spark`.")
    if not settings.path:
        return SparkData(table=settings.table)
    (path,) = settings.path
    if lake_format([path], settings.format) or settings.version is not None:
        raise ConfigError("Data on Spark is joined to a Delta Lake or Iceberg table by `spark`.")
    kind = settings.format or (format_of(path) if path.suffix else "parquet")
    kind = {"jsonl": "json"}.get(kind, kind)
    options: dict[str, Any] = {"sep": settings.separator} if settings.separator else {}
    return SparkData(path=for_spark(path), format=kind, options=options)
