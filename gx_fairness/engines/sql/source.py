"""Rows that stay where they are, in a database or on Spark, as a source."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, cast

import pandas as pd
import sqlalchemy as sa

from gx_fairness.core.columns import Expression
from gx_fairness.core.counts import Array, Counts, Grouping
from gx_fairness.core.errors import ConfigError, DataError, column_taken, require_columns
from gx_fairness.engines.source import CHANGED, Join, Output, RowSource, Source
from gx_fairness.engines.sql import joins, picking
from gx_fairness.engines.sql.counting import CountingColumns
from gx_fairness.engines.sql.database import Database, subquery_of
from gx_fairness.engines.sql.output import TableOutput
from gx_fairness.engines.sql.relation import Relation
from gx_fairness.storage.files import format_of, write_frame
from gx_fairness.storage.locations import locate


class SqlSource(RowSource):
    """An output table goes into `default_schema` unless its name has one.

    Attributes:
        input: The relation that these rows were first derived from.
        joins: Those that have added columns to it since.
        removed: The rows that went, if these were kept from another source.
    """

    def __init__(self, relation: Relation, default_schema: str | None = None) -> None:
        super().__init__()
        self.relation, self.default_schema = relation, default_schema
        self.input, self.joins = relation, list[Join]()
        self.key_columns: Sequence[str] = ()
        self.output: Output | None = None
        self.removed: SqlSource | None = None

    @classmethod
    def of_batch(cls, data: Any) -> "SqlSource":
        from gx_fairness.gx_compat.sql import origin_of, relation_behind

        engine, origin, schema = origin_of(data)
        database = Database(engine)
        if isinstance(origin, sa.TextClause):
            # GX keeps a query compiled. Compiled again, `= '5%'` would look for `5%%`.
            origin = subquery_of(database.undoubled(origin.text))
        return cls(relation_behind(data) or Relation(database, origin), schema)

    @property
    def data(self) -> Any:
        """A SQLAlchemy `Select`."""
        return sa.select(self.relation.rows)

    def schema(self) -> dict[str, str]:
        return dict(self.relation.schema)

    def has_column(self, name: str) -> bool:
        return name in self.relation.names  # the types may take further queries

    @cached_property
    def columns(self) -> CountingColumns:
        return CountingColumns(self.relation)

    def row_count(self) -> int:
        for grouping, counts in self._counts.items():
            if not (grouping.where or grouping.counts_people):
                return counts.total
        return self._size_of(self.relation.origin)

    def _size_of(self, rows: sa.FromClause) -> int:
        return int(self.relation.fetch(sa.select(sa.func.count()).select_from(rows))[0][0])

    def _count(self, grouping: Grouping) -> Counts:
        return self.columns.count(grouping)

    def derived(self, query: Any) -> "SqlSource":
        new = type(self)(self.relation.derived(query), self.default_schema)
        new.input, new.joins = self.input, self.joins
        return new

    def where(self, rows: Expression) -> "SqlSource":
        return self.derived(sa.select(sa.text("*")).select_from(self.relation.rows).where(rows))

    def join(self, join: Join) -> tuple["SqlSource", "SqlSource"]:
        joined, unmatched = map(self.derived, joins.joined_and_unmatched(self.columns, join))
        joined.joins = [*self.joins, join]
        return joined, unmatched

    def repeated_keys(self, join: Join) -> int:
        return self._size_of(joins.repeated_keys(self.columns, join).subquery())

    def stored_by(self, store: Callable[[Any], "SqlSource"]) -> "SqlSource":
        """Store the `data` without joined columns. It is joined again, and so can be validated."""
        taken = [name for join in self.joins for name in join.taken]
        stored = store((self.derived(self.relation.select(without=taken)) if taken else self).data)
        for join in self.joins:
            stored = stored.join(join)[0]
        return stored

    def output_at(self, table: str | None, path: str | None) -> Output:
        if table is None:
            raise ConfigError(
                f"Rows stay in the database, so they cannot be written to {path}. Set output_table."
            )
        return TableOutput(self.input, table, self.default_schema, SqlSource)

    def check_keys(self, key_columns: Sequence[str], path: str) -> None:
        if not key_columns:
            raise ConfigError("Here rows have no position, so removed keys need key_columns.")
        self._check_keys_path(path)

    def _check_keys_path(self, path: str) -> None:
        format_of(locate(path))

    def write_removed_keys(self, kept: Source, key_columns: Sequence[str], path: str) -> None:
        assert isinstance(kept, SqlSource)
        (kept.removed or self.where(sa.false())).write_columns(key_columns, path)

    def write_columns(self, columns: Sequence[str], path: str) -> None:
        write_frame(self.fetched(columns, in_order=True), locate(path))

    def fetched(self, columns: Sequence[str], in_order: bool = False) -> pd.DataFrame:
        """As objects, or one null would turn large IDs into rounded floats."""
        chosen = [self.relation.column(name) for name in columns]
        rows = self.relation.fetch(sa.select(*chosen).order_by(*(chosen if in_order else ())))
        return pd.DataFrame(list(map(tuple, rows)), columns=list(columns), dtype=object)

    def for_repair(
        self, key_columns: Sequence[str] | None, output: Output | None = None
    ) -> "SqlSource":
        """The same rows. What is kept or weighed from them is stored in the draft of `output`."""
        require_columns(key_columns or (), self.schema())
        twin = copy.copy(self)
        twin.key_columns, twin.output = key_columns or (), output
        return twin

    def keep(self, counts: Counts, kept: Array, seed: int) -> "SqlSource":
        if counts.grouping.count_column:
            return self._as_planned(picking.lowered(self.columns, counts, kept, seed), counts, kept)
        stay, go = self._split(counts, kept, seed)
        new = self._as_planned(stay, counts, kept)
        new.removed = self.derived(go)
        return new

    def weigh(self, counts: Counts, factors: Array, column: str) -> "SqlSource":
        # Unlike pandas, most engines take two such names for one column.
        for name in self.relation.names:
            if name.lower() == column.lower():
                raise column_taken(name)
        weighed = picking.weighed(self.columns, counts, factors, column)
        return self._as_planned(weighed, counts, counts.rows)

    def repeat(self, counts: Counts, added: Array, seed: int) -> "SqlSource":
        # The rows that a removal of that many would take get one copy more.
        once = self.derived(self._split(counts, counts.rows - added % counts.rows, seed)[1])
        repeated = picking.repeated(self.columns, counts, added // counts.rows, once.relation)
        return self._as_planned(repeated, counts, counts.rows + added)

    def _split(self, counts: Counts, kept: Array, seed: int) -> tuple[Any, Any]:
        """Return queries for the rows that stay and for those that go."""
        if (kept >= counts.rows).all():
            return self.relation.select(), self.relation.select().where(sa.false())
        return self._cut(counts, kept, seed)

    def _cut(self, counts: Counts, kept: Array, seed: int) -> tuple[Any, Any]:
        return picking.split(self.columns, counts, kept, seed, self.key_columns)

    def _as_planned(self, query: Any, counts: Counts, rows: Array) -> "SqlSource":
        """Others may write to the data meanwhile, so the result is counted and not assumed."""
        new = self.derived(query)
        if self.output:
            new = cast(SqlSource, self.output.store(new))
        found = new.count(counts.grouping)
        planned = {cell: size for cell, size in zip(counts.cells, rows, strict=True) if size}
        if dict(zip(found.cells, found.rows, strict=True)) != planned:
            raise DataError(CHANGED)
        return new

    @contextmanager
    def gx_engine(self) -> Iterator[Any]:
        from gx_fairness.gx_compat.sql import RelationEngine

        with self.relation.database.borrowing() as borrowed:
            yield RelationEngine(self.relation, borrowed)
