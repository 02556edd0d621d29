"""Tables whose values have types already, as those of Parquet and of a lake."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence

import pandas as pd
import pyarrow as pa

from gx_fairness.storage.batches import as_series, value_type
from gx_fairness.storage.reading.base import TableFile

# Writing holds several copies of a batch, so a narrow file's are no longer than those of this many.
FEWEST_COLUMNS = 16


class ArrowTable(TableFile):
    """A table that Arrow gives with the types that it was stored with."""

    arrow_schema: pa.Schema

    @abstractmethod
    def _compact_tables(self, names: list[str]) -> Iterator[pa.Table]:
        """Return these columns batch by batch. Text that recurs may be a dictionary."""

    def headers(self) -> list[str]:
        return list(self.arrow_schema.names)

    def types(self, places: Collection[int] | None = None) -> list[str]:
        return list(map(str, self.arrow_schema.types))

    def arrow_type(self, name: str) -> pa.DataType | None:
        return dict(zip(self.names, map(value_type, self.arrow_schema.types), strict=True)).get(
            name
        )

    def _is_categorical(self, place: int) -> bool:
        return bool(pa.types.is_dictionary(self.arrow_schema.field(place).type))

    def _read(self, places: Sequence[int]) -> Iterator[list[pd.Series]]:
        for table in self._compact_tables([self.headers()[place] for place in places]):
            yield [self._without_null_values(as_series(each)) for each in table.columns]
