"""A Spark DataFrame as a table, on which Spark runs the SQL that is written for Databricks.

No column's name enters that SQL, as Spark would read `${x}` in it as a variable and, under one
setting, the whole as a pattern.
"""

import uuid
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql import compiler

from gx_fairness.core.columns import ColumnType, Expression
from gx_fairness.engines.spark.errors import explaining
from gx_fairness.engines.sql.relation import Relation
from gx_fairness.engines.sql.warehouses import INSTANT, Databricks

_ENCODED = "encoded_"
_TYPE_NAMES = {"timestamp": INSTANT, "timestamp_ntz": "timestamp", "void": "string"}


class _Types(compiler.GenericTypeCompiler):
    def visit_string(self, type_: Any, **options: Any) -> str:
        return "STRING"

    def visit_datetime(self, type_: Any, **options: Any) -> str:
        return "TIMESTAMP_NTZ"


class _Dialect(DefaultDialect):
    name, type_compiler_cls = "spark", _Types
    supports_native_boolean, div_is_floordiv = True, False


class _Flavor(Databricks):
    is_tested = True

    def __init__(self, has_collations: bool) -> None:
        self._has_collations = has_collations

    def text(self, expression: Expression) -> Expression:
        # Spark 3 does not know the word COLLATE.
        return super().text(expression) if self._has_collations else sa.cast(expression, sa.String)

    def in_type(self, count: Expression, kind: ColumnType, type_name: str) -> Expression:
        return sa.cast(count, _Declared(type_name))


class _Declared(sa.types.UserDefinedType[Any]):
    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **options: Any) -> str:
        return self.name


class _View(sa.TableClause):
    """The name under which a query reads a frame."""

    inherit_cache = False
    frame: DataFrame


class FrameRelation(Relation):
    rows: _View

    def __init__(self, frame: DataFrame) -> None:
        with explaining():
            self.frame, self.names, self.schema = frame, frame.columns, dict(frame.dtypes)
            declared = [(name, kind.partition(" collate ")[0]) for name, kind in frame.dtypes]
        self._types = [(name, _TYPE_NAMES.get(kind, kind)) for name, kind in declared]
        self.dialect, self.flavor = _Dialect(), _Flavor(dict(declared) != self.schema)
        columns: list[Any] = [sa.column(self.identifier(name)) for name in self.schema]
        self.origin = self.rows = _View(f"gx_fairness_{uuid.uuid4().hex}", *columns)
        self._conditions: dict[str, str] = {}
        self._update_view()

    @explaining()
    def _update_view(self) -> None:
        """Give it the frame's columns, and one for each condition in Spark's syntax."""
        flags = list(map(F.expr, self._conditions.values()))
        rows = self.frame.select("*", *flags) if flags else self.frame
        rows = rows.toDF(*map(_encoded, self.names), *self._conditions)
        # Dropping a view uncaches any frame with the same plan, so its plan has to be a new one.
        self.rows.frame = rows.where(f"'{self.rows.name}' != ''")

    def identifier(self, name: str) -> str:
        return _encoded(name)

    @explaining()
    def fetch(self, query: Any) -> Sequence[Sequence[Any]]:
        return self._run(query).collect()

    def derived(self, query: Any) -> "FrameRelation":
        return FrameRelation(query if hasattr(query, "sparkSession") else self.frame_of(query))

    @explaining()
    def frame_of(self, query: Any) -> DataFrame:
        """Return the lazy result of a query on this frame, and on any that is joined to it."""
        rows = self._run(query)
        if self._conditions:
            rows = rows.drop(*self._conditions)
        return rows.toDF(*map(_decoded, rows.columns))

    def _run(self, query: Any) -> DataFrame:
        session, options = self.frame.sparkSession, {"literal_binds": True}
        views = {part for part in sa.sql.visitors.iterate(query) if isinstance(part, _View)}
        try:
            for view in views:
                view.frame.createOrReplaceTempView(view.name)
            return session.sql(str(query.compile(dialect=self.dialect, compile_kwargs=options)))
        finally:
            if hasattr(session, "_jsc"):  # Spark Connect looks for the views at each use
                for view in views:
                    session.catalog.dropTempView(view.name)

    @explaining()
    def verbatim(self, condition: str) -> Expression:
        _ = self.frame.where(condition).schema  # which raises unless it is a condition
        flag = sa.column(f"condition_{len(self._conditions)}", sa.Boolean)
        self._conditions[flag.name] = condition
        self.rows.append_column(flag)
        self._update_view()
        return flag


def _encoded(name: str) -> str:
    return _ENCODED + name.encode().hex()


def _decoded(name: str) -> str:
    is_encoded = name.startswith(_ENCODED)
    return bytes.fromhex(name.removeprefix(_ENCODED)).decode() if is_encoded else name
