"""Writing repaired rows, and the keys of those that went."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gx_fairness.engines.files import CsvStyle, write_frame
from gx_fairness.engines.pandas import PandasSource
from gx_fairness.errors import DataError, require_columns
from gx_fairness.remediation.repair import Repair


def kept_positions(repair: Repair) -> Any:
    source = repair._source
    assert isinstance(source, PandasSource)
    return np.arange(source.row_count()) if source.positions is None else source.positions


def write_rows(repair: Repair, original: pd.DataFrame, path: Path, style: CsvStyle | None) -> None:
    """`original` has all the input's rows, in the form in which they are to be written."""
    if len(original) != repair.rows_before:
        raise DataError("The input has changed since it was validated.")
    rows = original.take(kept_positions(repair))
    if column := repair.details.get("weight_column"):
        rows = rows.assign(**{column: repair.data[column].to_numpy()})
    if original.index.equals(pd.RangeIndex(len(original))) and not original.index.name:
        rows = rows.reset_index(drop=True)  # or Parquet would gain a column of row numbers
    write_frame(rows, path, style)


def write_removed_keys(
    repair: Repair, original: pd.DataFrame, key_columns: Sequence[str] | None, path: Path
) -> None:
    """Without `key_columns`, a row's key is its position in the input, counted from 0."""
    removed = np.setdiff1d(np.arange(len(original)), kept_positions(repair))
    require_columns(key_columns or [], original.columns)
    keys = (
        original[list(key_columns)].take(removed) if key_columns else pd.DataFrame({"row": removed})
    )
    write_frame(keys.reset_index(drop=True), path)


def csv_as_typed(path: Path, reader_options: dict[str, Any]) -> tuple[pd.DataFrame, CsvStyle]:
    """A CSV asset's cells as text, so that `007` stays `007`."""
    layout = {key: value for key, value in reader_options.items() if key not in _CONVERSIONS}
    style = CsvStyle(
        layout.get("sep") or layout.get("delimiter"),
        layout.get("decimal") or ".",
        layout.get("encoding") or "utf-8",
    )
    if len(style.separator or ",") != 1:  # a pattern, which cannot be written
        style = CsvStyle(None, style.decimal, style.encoding)
    return pd.read_csv(path, **layout, dtype=str, na_filter=False), style


_CONVERSIONS = (
    "filepath_or_buffer",
    "dtype",
    "converters",
    "parse_dates",
    "true_values",
    "false_values",
    "na_values",
    "na_filter",
)
