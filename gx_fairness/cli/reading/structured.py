"""Parquet and JSON Lines, whose values have types already."""

import json
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from gx_fairness.actions.outputs import kept_positions, write_rows
from gx_fairness.atomic import replacing
from gx_fairness.cli.reading.sheet import Sheet
from gx_fairness.cli.reading.text import open_text
from gx_fairness.engines.files import format_of
from gx_fairness.errors import DataError
from gx_fairness.remediation.repair import Repair


def _without(frame: pd.DataFrame, null_values: list[str]) -> pd.DataFrame:
    return frame.mask(frame.isin(null_values)) if null_values else frame


class ParquetSheet(Sheet):
    @cached_property
    def _dataset(self) -> pa.dataset.Dataset:
        """Files are listed once, so that checking and writing see the same ones."""
        return pa.dataset.dataset(self.path, format="parquet", partitioning="hive")

    def headers(self) -> list[str]:
        if not self._dataset.files:
            raise DataError("The folder holds no Parquet files.")
        return list(self._dataset.schema.names)

    def _read(self, headers: list[str] | None) -> pd.DataFrame:
        # Without pandas' metadata, a stored index is a column like any other.
        frame = self._dataset.to_table(columns=headers).replace_schema_metadata().to_pandas()
        return _without(frame, self.data.null_values)

    def schema(self, frame: pd.DataFrame) -> dict[str, str]:
        return {field.name: str(field.type) for field in self._dataset.schema}

    def write(self, repair: Repair, output: Path) -> None:
        """Stays in Arrow, as pandas would change types on the way."""
        table = self._dataset.to_table()
        if format_of(output) != "parquet":
            frame = table.replace_schema_metadata().to_pandas(integer_object_nulls=True)
            write_rows(repair, frame, output, None)
            return
        table = table.take(kept_positions(repair))
        if column := repair.details.get("weight_column"):
            table = table.append_column(column, pa.array(repair.data[column].to_numpy()))
        with replacing(output) as draft:
            pa.parquet.write_table(table, draft)


class JsonLinesSheet(Sheet):
    @cached_property
    def _objects(self) -> pd.DataFrame:
        rows = []
        with open_text(self.path, self.data.encoding) as file:
            for number, line in enumerate(file, 1):
                if not (text := line.removeprefix("\ufeff").strip()):
                    continue
                try:
                    rows.append(json.loads(text))
                except json.JSONDecodeError as error:
                    raise DataError(f"Line {number:,} is not JSON: {error.msg}.") from error
                if not isinstance(rows[-1], dict):
                    raise DataError(f"Line {number:,} is not a JSON object.")
        if not rows:
            raise DataError("The file is empty.")
        return pd.DataFrame(rows, dtype=object)

    def headers(self) -> list[str]:
        return list(self._objects.columns)

    def _read(self, headers: list[str] | None) -> pd.DataFrame:
        chosen = self._objects if headers is None else self._objects[headers]
        return _without(chosen, self.data.null_values).infer_objects()

    def write(self, repair: Repair, output: Path) -> None:
        write_rows(repair, self._objects, output, None)
