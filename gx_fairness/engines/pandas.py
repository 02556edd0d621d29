"""A pandas DataFrame as a source."""

from typing import Any

import numpy as np
import pandas as pd
from great_expectations.execution_engine import PandasExecutionEngine

from gx_fairness.counts import Array, Counts, Grouping, Key
from gx_fairness.engines.conditions import keeping_nulls
from gx_fairness.engines.pandas_cells import Cells, to_numbers
from gx_fairness.engines.source import Source
from gx_fairness.errors import ConfigError, DataError

_POSITION = "__gx_fairness_position__"


class PandasSource(Source):
    """`positions` says where these rows stood in the source that they were kept from."""

    def __init__(
        self,
        frame: pd.DataFrame,
        removal_order: Array | None = None,
        positions: Array | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(frame, pd.DataFrame):
            raise ConfigError(f"Expected a pandas DataFrame, not {type(frame).__name__}.")
        if removal_order is not None and np.shape(removal_order) != (len(frame),):
            raise ConfigError(
                f"removal_order needs one number for each of the {len(frame):,} rows, "
                f"but has shape {np.shape(removal_order)}."
            )
        self.frame, self.removal_order, self.positions = frame, removal_order, positions

    @property
    def data(self) -> pd.DataFrame:
        return self.frame

    def schema(self) -> dict[str, str]:
        return {str(name): str(dtype) for name, dtype in self.frame.dtypes.items()}

    def row_count(self) -> int:
        return len(self.frame)

    def keep(self, counts: Counts, kept: Array, seed: int) -> "PandasSource":
        cell = self._cells(counts.grouping).locate(counts)
        # Every row gets its lot, so that the order of removal does not depend on the plan.
        lot = np.random.default_rng(seed).random(len(cell))
        # A stable sort of narrow integers is a radix sort, in linear time.
        by_cell = np.argsort(cell.astype(np.min_scalar_type(len(kept))), kind="stable")
        ends, stays = np.cumsum(counts.rows), np.ones(len(cell), dtype=bool)
        for index in np.flatnonzero(kept < counts.rows):
            rows = by_cell[ends[index] - counts.rows[index] : ends[index]]
            removed = len(rows) - kept[index]
            if self.removal_order is None:
                line = np.argpartition(lot[rows], removed - 1)
            else:
                line = np.lexsort((lot[rows], self.removal_order[rows]))
            stays[rows[line[:removed]]] = False
        positions = np.flatnonzero(stays)
        return PandasSource(self.frame.take(positions), positions=positions)

    def weigh(self, counts: Counts, factors: Array, column: str) -> "PandasSource":
        weights = factors[self._cells(counts.grouping).locate(counts)]
        if old := counts.grouping.weight_column:
            weights = weights * to_numbers(self.frame[old], old)
        frame = self.frame.copy()
        frame[column] = weights
        return PandasSource(frame, positions=np.arange(len(frame)))

    def _count(self, grouping: Grouping) -> Counts:
        return self._cells(grouping).count()

    def _cells(self, grouping: Grouping) -> Cells:
        conditions = {key: self._meets(key) for key in grouping.keys if key.kind == "condition"}
        return Cells(self.frame, grouping, conditions)

    def _meets(self, key: Key) -> Array:
        """GX applies the condition, so that it means here what it means in a checkpoint."""
        numbered = self.frame.assign(**{_POSITION: np.arange(len(self.frame))})
        try:
            domain = {"row_condition": keeping_nulls(key.condition)}
            chosen = _engine_for(numbered).get_domain_records(domain)
        except Exception as error:
            raise DataError(f"Cannot apply the row condition {key.column}: {error}") from error
        meets = np.zeros(len(self.frame), dtype=bool)
        meets[chosen[_POSITION].to_numpy()] = True
        return meets

    def _engine(self) -> PandasExecutionEngine:
        return _engine_for(self.frame)


def _engine_for(frame: Any) -> PandasExecutionEngine:
    engine = PandasExecutionEngine()
    engine.load_batch_data("gx_fairness", frame)
    return engine
