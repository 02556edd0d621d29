"""An input's rows as they are written again after a repair, with every kept cell as it was."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gx_fairness.core.errors import DataError, require_columns
from gx_fairness.storage.files import draft_rows, format_of
from gx_fairness.storage.formats import CsvStyle
from gx_fairness.storage.reading.cells import Texts, Typing
from gx_fairness.storage.writing.base import Batches, Rows, without_repeats

_CONVERSIONS = ("converters", "parse_dates", "true_values", "false_values", "na_values")


class OriginalRows:
    """Rows that are in memory already. A file reader gives its own form for each output."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def rows_for(self, output: Path) -> tuple[Batches, CsvStyle | None]:
        """All rows and columns, in the form that loses least in the output's format."""
        return Batches.of(self._rows), None

    def suite_names(self) -> dict[object, str]:
        """The suite's name for each header that it spells otherwise."""
        return {}

    def require_unchanged(self) -> None:
        """Raise if these may no longer be the rows that were judged."""

    def check(self, output: Path) -> None:
        """Raise if the output's format would change a cell."""
        rows, style = self.rows_for(output)
        draft_rows(rows, output, None, style)

    def check_keys(self, key_columns: Sequence[str], path: Path) -> None:
        format_of(path)
        if key_columns:  # a sheet's limit applies to the removed rows, which are not known yet
            draft_rows(replace(self.keys(key_columns, path), size=0), path, None)

    def without_repeats(self, rows: pd.DataFrame) -> pd.DataFrame:
        return without_repeats(rows)

    def keys(self, key_columns: Sequence[str], path: Path) -> Batches:
        batches, names = self.rows_for(path)[0], self.suite_names()

        def chosen(rows: Rows) -> Rows:
            if isinstance(rows, pa.Table):
                rows = rows.rename_columns([names.get(each, each) for each in rows.column_names])
                require_columns(key_columns, rows.column_names)
                return rows.select(list(key_columns)).replace_schema_metadata()
            rows = self.without_repeats(rows).rename(columns=names)
            require_columns(key_columns, rows.columns)
            return rows[list(key_columns)].reset_index(drop=True)

        return replace(batches, read=lambda: map(chosen, batches.read()))


class CsvAsset(OriginalRows):
    """A frame that pandas read from CSV. It is read again as text, so `007` stays `007`."""

    def __init__(
        self,
        frame: pd.DataFrame,
        read_with: Callable[[dict[str, Any]], pd.DataFrame],
        reader_options: Mapping[str, Any],
    ) -> None:
        super().__init__(frame)
        self._read_with, self._options = read_with, reader_options

    @cached_property
    def _text(self) -> pd.DataFrame:
        layout = {key: each for key, each in self._options.items() if key not in _CONVERSIONS}
        if layout.get("engine") == "pyarrow":  # which makes numbers first, and text of those
            del layout["engine"]
        return self._read_with({**layout, "dtype": str, "na_filter": False})

    def rows_for(self, output: Path) -> tuple[Batches, CsvStyle | None]:
        options = self._options
        separator = options.get("sep") or options.get("delimiter") or ""
        style = CsvStyle(
            separator if len(separator) == 1 else None,  # a pattern cannot be written
            options.get("decimal") or ".",
            options.get("encoding") or "utf-8",
        )
        if len(self._text) != len(self._rows):
            raise DataError("The input has changed since it was validated.")
        if format_of(output) == "csv":
            return Batches.of(self._text), style
        rows, typing = self._rows.copy(deep=False), Typing(_null_values(options), None)
        asked = options.get("dtype") or {}
        for name in rows.columns.intersection(self._text.columns):
            is_asked = not isinstance(asked, Mapping) or name in asked
            is_asked |= name in (options.get("converters") or ()) or rows[name].dtype.kind in "bM"
            if not is_asked:
                text = self._text[name].fillna("").astype(str).set_axis(rows.index)
                # Among numbers, pandas' NA is a null.
                if rows[name].dtype.kind in "iuf" and rows[name].notna().any():
                    text = text.where(rows[name].notna(), "")
                rows[name] = typing.stored(Texts.of([text]), style.decimal)(text)
        return Batches.of(rows), None


def _null_values(reader_options: Mapping[str, Any]) -> list[str]:
    values = reader_options.get("na_values") or ()
    if isinstance(values, Mapping):
        values = [each for own in values.values() for each in np.atleast_1d(own)]
    return list(map(str, [values] if np.isscalar(values) else values))
