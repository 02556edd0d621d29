"""The columns of a frame in memory, read as labels, numbers and times."""

import datetime as dt
from collections.abc import Collection, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from gx_fairness.core.columns import NUMBERS, SIGNS, Columns, ColumnType
from gx_fairness.core.counts import Array
from gx_fairness.core.errors import DataError, UnfitColumnError, require_columns
from gx_fairness.core.labels import Label, read_number, to_label
from gx_fairness.engines.frames.arrow_text import SAMPLE_ROWS, encode_text, holds_arrow_text
from gx_fairness.engines.frames.kinds import as_frame
from gx_fairness.engines.source import nested_values

_TYPES: dict[str, ColumnType] = {
    **dict.fromkeys("biu", "integer"),
    "f": "float",
    "M": "timestamp",
    "m": "ordered",
}
_PLAIN = str, Real, Decimal, np.bool_, dt.date, np.datetime64, UUID


def factorize(column: pd.Series, name: str) -> tuple[Array, Sequence[object]]:
    """A code for each row, −1 for null, and the value for each code."""
    if isinstance(column.dtype, pd.CategoricalDtype) and len(column.dtype.categories) < 1000:
        return column.array.codes, _as_list(column.dtype.categories)
    if holds_arrow_text(column.dtype):
        return encode_text(column)
    try:
        codes, values = (
            _by_identity(column) if _shares_objects(column) else column.array.factorize()
        )
    except (TypeError, NotImplementedError) as error:
        raise nested_values(name) from error
    return codes, _as_list(values)


def _addresses(column: pd.Series) -> Array:
    return np.frombuffer(np.asarray(column.array).tobytes(), np.uintp)


def _shares_objects(column: pd.Series) -> bool:
    """Readers of files and databases often let equal cells be one object. This is a guess."""
    holds_objects = column.dtype == object or isinstance(column.dtype, pd.StringDtype)
    if not holds_objects or len(column) <= SAMPLE_ROWS:
        return False
    return len(pd.unique(_addresses(column.iloc[:SAMPLE_ROWS]))) < SAMPLE_ROWS // 4


def _by_identity(column: pd.Series) -> tuple[Array, Any]:
    """Tells the objects apart by their addresses, and compares only one row of each."""
    places, addresses = pd.factorize(_addresses(column), size_hint=SAMPLE_ROWS)
    first_row = np.empty(len(addresses), dtype=np.intp)
    first_row[places[::-1]] = np.arange(len(places))[::-1]
    codes, values = column.array.take(first_row).factorize()
    return codes[places], values


def to_numbers(column: pd.Series, name: str) -> Array:
    """A column as floats with NaN for null. Text must spell numbers."""
    if _is_float32(column.dtype):
        return np.asarray(pa.array(column).cast(pa.string()).cast(pa.float64()))
    if column.dtype.kind in "biuf":
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    codes, values = factorize(column, name)
    numbers = np.full(len(values) + 1, np.nan)
    used = np.unique(codes[codes >= 0]).tolist()
    numbers[used] = [read_number(to_label(values[code]), name) for code in used]
    return np.asarray(numbers[codes])


def _is_float32(dtype: Any) -> bool:
    return bool(dtype.kind == "f" and dtype.itemsize == 4)


def _as_list(values: Any) -> list[object]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.categories.take(values.codes)
    if _is_float32(values.dtype):
        values = to_numbers(pd.Series(values), "")
    return list(values.tolist())


class FrameColumns(Columns):
    """Tests are NumPy arrays of booleans, which are false where a null leaves them unknown."""

    def __init__(self, frame: Any) -> None:
        super().__init__()
        self.frame = as_frame(frame)
        self._read: dict[str, pd.Series] = {}
        self._coded: dict[str, tuple[Array, list[Label], ColumnType]] = {}

    def __getitem__(self, column: str) -> pd.Series:
        if column not in self._read:
            if column not in self.frame.names and column in self.frame.index_names:
                raise UnfitColumnError(f"{column!r} is in the frame's index. Call reset_index().")
            require_columns([column], self.frame.names)
            self._read[column] = self.frame.column(column)
        return self._read[column]

    def type(self, column: str) -> ColumnType:
        dtype = self[column].dtype
        if getattr(dtype, "ordered", False):
            kind = self._code(column)[2]
            return "ordered" if kind == "text" else kind
        return _TYPES.get(dtype.kind) or self._code(column)[2]

    def _code(self, column: str) -> tuple[Array, list[Label], ColumnType]:
        """Each row's code, each code's label, and what all the values are."""
        if column not in self._coded:
            codes, values = factorize(self[column], column)
            used = np.bincount(codes.astype(np.intp) + 1, minlength=len(values) + 1)[1:]
            labels = [to_label(each) if n else None for each, n in zip(values, used, strict=True)]
            known = [each for each, label in zip(values, labels, strict=True) if label is not None]
            kind: ColumnType = "text"
            if known and all(isinstance(each, Real | Decimal | np.bool_) for each in known):
                kind = "boxed_number"
            elif known and all(isinstance(each, dt.date | np.datetime64) for each in known):
                kind = "boxed_date"
            self._coded[column] = codes, labels, kind
        return self._coded[column]

    def is_plain(self, column: str) -> bool:
        values = factorize(self[column], column)[1]
        return all(isinstance(each, _PLAIN) or to_label(each) is None for each in values)

    def per_row(self, column: str, of_label: dict[Label, Any], default: Any) -> Array:
        codes, labels, _ = self._code(column)
        return np.asarray(np.array([of_label.get(e, default) for e in [*labels, None]])[codes])

    def value(self, column: str) -> pd.Series:
        series = self[column].reset_index(drop=True)
        if series.dtype.kind in "bf":
            return pd.Series(self.number(column))
        return series

    def number(self, column: str) -> Array:
        return to_numbers(self[column], column)

    def _times(self, column: str) -> Array:
        times = pa.chunked_array(pa.table([self[column].array], [column])[0])
        if not pa.types.is_timestamp(times.type):
            times = times.cast(pa.timestamp("s"))
        return np.asarray(times.to_numpy().astype("datetime64[us]"))

    def zone(self, column: str) -> dt.tzinfo | None:
        if self[column].dtype.type is dt.date:  # pandas 2 raises for Arrow's dates
            return None
        zone: dt.tzinfo | None = getattr(self[column].dt, "tz", None)
        return zone

    def seconds(self, column: str) -> pd.Series:
        return pd.Series((self._times(column) - np.datetime64(0, "us")) / np.timedelta64(1, "s"))

    def labels(self, column: str) -> list[Label]:
        return [label for label in self._code(column)[1] if label is not None]

    def has_label(self, column: str, labels: Sequence[Label]) -> Array:
        if not labels:
            return np.zeros(len(self.frame), dtype=bool)
        return self.per_row(column, dict.fromkeys(labels, True), False)

    def has_number(self, column: str, numbers: Sequence[float]) -> tuple[Array, Collection[Label]]:
        value = self.value(column)
        if value.dtype.kind != "f":  # a float among them would round the large integers
            bounds = np.iinfo(getattr(value.dtype, "numpy_dtype", value.dtype))
            numbers = [n for n in numbers if isinstance(n, int) and bounds.min <= n <= bounds.max]
        test = np.asarray(value.isin(numbers), dtype=bool)
        return test, set(value[test].unique().tolist())

    def look_up(
        self, column: str, labels: Sequence[Label], numbers: Sequence[float | None]
    ) -> pd.Series:
        of_label = dict(zip(labels, np.array(numbers, dtype=float), strict=True))
        return pd.Series(self.per_row(column, of_label, np.nan))

    def compare(self, term: pd.Series, sign: str, value: Any) -> Array:
        try:
            found = SIGNS[sign](term, value)
        except (TypeError, ValueError, OverflowError, pa.ArrowException) as error:
            raise DataError(f"{value!r} has no place in the column's order: ", error) from error
        return np.asarray(found.to_numpy(dtype=bool, na_value=False))

    def compare_terms(self, first: pd.Series, sign: str, second: pd.Series) -> Array:
        return np.asarray(self.compare(first, sign, second) & first.notna() & second.notna())

    def compare_time(self, column: str, sign: str, moment: dt.datetime) -> Array:
        return np.asarray(SIGNS[sign](self._times(column), np.datetime64(moment, "us")))

    def is_missing(self, column: str) -> Array:
        is_number = self.type(column) in NUMBERS
        return np.asarray((self.value(column) if is_number else self[column]).isna())

    def negate(self, test: Array) -> Array:
        return ~test

    def hold_somewhere(self, tests: Sequence[Array]) -> list[bool]:
        return [bool(test.any()) for test in tests]

    def verbatim(self, condition: str) -> Array:
        try:
            found = self.frame.to_pandas().eval(condition)
            return np.asarray(found.astype("boolean").to_numpy(dtype=bool, na_value=False))
        except Exception as error:
            # These two are about the condition's own text.
            reason = str(error) if isinstance(error, NameError | SyntaxError) else error
            raise DataError("pandas cannot evaluate it: ", reason) from error
