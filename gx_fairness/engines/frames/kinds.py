"""The kinds of frame in memory: pandas, Arrow and Polars, each read and rebuilt in its own way."""

import math
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gx_fairness.core.counts import Array
from gx_fairness.core.errors import ConfigError, DataError, UnfitColumnError, withheld
from gx_fairness.storage.batches import (
    WITHOUT_VIEWS,
    is_coded,
    taken,
    with_plain_nulls,
    without_views,
)
from gx_fairness.storage.writing.base import plain


@dataclass(frozen=True)
class Change:
    """Some rows of a frame, or all, with new counts in some columns, and columns added or dropped.

    Where a count is NaN, the cell stays as it is.
    """

    rows: Any = None
    lowered: Mapping[Any, Array] = field(default_factory=dict)
    added: Mapping[str, Any] = field(default_factory=dict)
    dropped: Sequence[str] = ()

    def __getitem__(self, rows: slice) -> "Change":
        lowered, added = ({n: v[rows] for n, v in e.items()} for e in (self.lowered, self.added))
        return Change(self.rows[rows], lowered, added)

    @classmethod
    def joined(cls, changes: Sequence["Change"], size: int) -> "Change":
        """Return the change that gives the rows of all these, of a frame of this size."""

        def columns(parts: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
            return {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}

        if len(changes) == 1:
            return changes[0]
        rows = np.concatenate([np.arange(size) if e.rows is None else e.rows for e in changes])
        return cls(rows, columns([e.lowered for e in changes]), columns([e.added for e in changes]))


def _lowered(cells: Iterable[Any], counts: Array) -> list[Any]:
    """The new counts, each in the type of the cell that it replaces."""

    def lower(cell: Any, count: float) -> Any:
        if math.isnan(count) or plain(cell) is None:
            return cell
        if isinstance(cell, str) and re.sub(r"[.,]00?\s*$|\D", "", cell) == str(int(count)):
            return cell  # unchanged, so it stays as typed
        return type(cell)(int(count))

    return [lower(cell, count) for cell, count in zip(cells, counts.tolist(), strict=True)]


class Frame(ABC):
    """`native` is the user's own object. It is never changed."""

    def __init__(self, native: Any) -> None:
        self.native = native

    def __len__(self) -> int:
        return len(self.native)

    @property
    def names(self) -> list[Any]:
        return list(self.native.columns)

    @property
    def index_names(self) -> list[Any]:
        return list(self.native.index.names) if isinstance(self.native, pd.DataFrame) else []

    @property
    def types(self) -> list[Any]:
        return list(self.native.dtypes)

    @abstractmethod
    def column(self, name: str) -> pd.Series: ...

    @abstractmethod
    def changed(self, change: Change) -> Any:
        """Return a native frame, in which each column that stays has its type."""

    @abstractmethod
    def to_pandas(self) -> pd.DataFrame:
        """For GX's own expectations, conditions in pandas' syntax, and models."""


class _Pandas(Frame):
    @cached_property
    def names(self) -> list[Any]:
        """A header may be a number, as that of `groupby().size()` is."""
        return list(map(str, self.native.columns))

    def column(self, name: str) -> pd.Series:
        column = self.native[self._header(name)]
        return column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column

    def _header(self, name: str) -> Any:
        return self.native.columns[self.names.index(name)]

    def changed(self, change: Change) -> pd.DataFrame:
        frame = self.native.copy() if change.rows is None else self.native.take(change.rows)
        for name, counts in change.lowered.items():
            name = self._header(name)
            dtype = "category" if is_coded(frame[name]) else frame[name].dtype
            frame[name] = pd.Series(_lowered(frame[name], counts), dtype=dtype).array
        for name, cells in change.added.items():
            frame[name] = getattr(cells, "array", cells)  # by position, whatever the index
        return frame.drop(columns=list(change.dropped)) if change.dropped else frame

    def to_pandas(self) -> pd.DataFrame:
        return self.native


class _Arrow(Frame):
    @property
    def names(self) -> list[Any]:
        return list(self.native.column_names)

    @property
    def types(self) -> list[Any]:
        return list(self.native.schema.types)

    def column(self, name: str) -> pd.Series:
        return _over_buffers(self.native[name])

    def changed(self, change: Change) -> pa.Table:
        table = self.native if change.rows is None else taken(self.native, change.rows)
        for name, counts in change.lowered.items():
            cells = pa.array(_lowered(table[name].to_pylist(), counts), table.field(name).type)
            table = table.set_column(self.names.index(name), table.field(name), cells)
        for name, cells in change.added.items():
            table = table.append_column(name, pa.array(cells))
        return table.drop_columns(list(change.dropped))

    def to_pandas(self) -> pd.DataFrame:
        # By the metadata, columns that were once an index would become one again.
        return _in_plain_types(self.native).replace_schema_metadata().to_pandas()


class _Polars(Frame):
    def column(self, name: str) -> pd.Series:
        column = self.native.get_column(name)
        try:
            if column.dtype != polars().Object:  # Arrow would be given the objects' addresses
                return _over_buffers(column.to_arrow())
        except pa.ArrowException:
            pass
        raise UnfitColumnError(
            f"Column {name!r} is of type {column.dtype}. Cast it to text or a number."
        )

    def changed(self, change: Change) -> Any:
        frame = self.native if change.rows is None else self.native[change.rows]
        columns = [polars().Series(name, cells) for name, cells in change.added.items()]
        for name, counts in change.lowered.items():
            cells = _lowered(frame[name].to_list(), counts)
            columns.append(polars().Series(name, cells, frame.schema[name]))
        return frame.with_columns(columns).drop(list(change.dropped))

    def to_pandas(self) -> pd.DataFrame:
        return self.native.to_pandas()


def polars() -> Any:
    """The module if it is imported, as it must be for a frame of its to exist."""
    return sys.modules.get("polars")


def is_lazy(data: Any) -> bool:
    return polars() is not None and isinstance(data, polars().LazyFrame)


def is_frame(data: Any) -> bool:
    return is_lazy(data) or _kind_of(data) is not None


def as_frame(data: Any) -> Frame:
    """A LazyFrame is collected."""
    data = collect(data) if is_lazy(data) else data
    if kind := _kind_of(data):
        return kind(data)
    raise ConfigError(
        f"Expected a pandas DataFrame, a Polars frame or an Arrow table, not {type(data).__name__}."
    )


def collect(lazy: Any, step: str = "collect") -> Any:
    """Run a step of a LazyFrame that can fail: `collect` or `collect_schema`."""
    try:
        return getattr(lazy, step)()
    except (polars().exceptions.PolarsError, OSError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        cause = reason if isinstance(error, OSError) else withheld(reason, type(error).__name__)
        raise DataError("Polars cannot read the data: ", cause, ".") from error


def _kind_of(data: Any) -> type[Frame] | None:
    if polars() is not None and isinstance(data, polars().DataFrame):
        return _Polars
    if isinstance(data, pa.Table):
        return _Arrow
    return _Pandas if isinstance(data, pd.DataFrame) else None


def _over_buffers(column: Any) -> pd.Series:
    """A Series that only points to Arrow's buffers, whose kernels then do the work."""
    column = without_views(column)
    if pa.types.is_dictionary(column.type) and column.type.ordered:
        # pandas knows the order of an enum only as that of a categorical, which shares its codes.
        return with_plain_nulls(pa.table([column], ["column"])[0]).to_pandas()
    return pd.Series(pd.arrays.ArrowExtensionArray(column), copy=False)


def _in_plain_types(table: pa.Table) -> pa.Table:
    """Return the table without the views and the nulls in dictionaries that few kernels take."""
    types = (each.with_type(WITHOUT_VIEWS.get(each.type, each.type)) for each in table.schema)
    columns = [with_plain_nulls(without_views(each)) for each in table.columns]
    return pa.Table.from_arrays(columns, schema=pa.schema(types, table.schema.metadata))


def for_writing(data: Any) -> pd.DataFrame | pa.Table:
    """Return a frame in a form whose rows can be taken and written."""
    if isinstance(data, pd.DataFrame):
        return data
    return _in_plain_types(data) if isinstance(data, pa.Table) else data.to_arrow()
