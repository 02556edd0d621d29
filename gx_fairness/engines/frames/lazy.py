"""A Polars LazyFrame as a source. Counting collects only the columns that it needs."""

from collections.abc import Iterator

from gx_fairness.core.counts import Array, Counts, Grouping
from gx_fairness.core.errors import DataError, require_columns
from gx_fairness.engines.frames.cells import conditions_of
from gx_fairness.engines.frames.kinds import collect, polars
from gx_fairness.engines.frames.source import FrameSource
from gx_fairness.engines.source import CHANGED


class LazySource(FrameSource):
    """Whatever needs the rows collects all columns once, and gives a LazyFrame over them."""

    def schema(self) -> dict[str, str]:
        return {name: str(each) for name, each in collect(self.frame, "collect_schema").items()}

    def row_count(self) -> int:
        return int(collect(self.frame.select(polars().len())).item())

    def locate(self, counts: Counts) -> None:
        """Return nothing, as the rows are not in memory."""

    def cells(self, counts: Counts) -> Iterator[Array]:
        if super()._counted(counts.grouping) != counts:
            raise DataError(CHANGED)
        return super().cells(counts)

    def _counted(self, grouping: Grouping) -> Counts:
        """The columns are collected together, as a query may order its rows anew each time."""
        reads = [each.columns for each in conditions_of(grouping)]
        if None in reads:
            return super()._counted(grouping)
        needed = dict.fromkeys([*grouping.columns, *(n for each in reads for n in each or ())])
        require_columns(needed, names := list(self.schema()))
        # By position, as Polars reads a name like `*` or `^a$` as a pattern.
        chosen = polars().nth([names.index(name) for name in needed])
        projection = FrameSource(collect(self.frame.select(chosen)))
        projection.remarks = self.remarks
        return projection.count(grouping)
