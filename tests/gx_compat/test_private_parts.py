"""Each private part of GX that we rely on. A failure here means that GX has changed it.

The hooks in `gx_compat.projects` are pinned by `tests/gx/test_loading.py`.
"""

import great_expectations as gx
import great_expectations.expectations as gxe
import pytest
from great_expectations.validator.metric_configuration import MetricConfiguration
from great_expectations.validator.validator import ValidationDependencies, Validator

import gx_fairness as gxf
from gx_fairness.gx_compat import batches, plugin
from gx_fairness.gx_compat.validation import error_message, validate_quietly
from tests.support import define, frame_batch, groups

FRAME = groups(a=(1, 2), b=(2, 3))


class Marker(plugin.EmptyStore):
    def __init__(self, store_name="marker"):
        super().__init__(store_name)


def validate(engine, expectation):
    (result,) = validate_quietly(engine, [expectation.configuration])
    return result


def test_an_engine_gives_back_the_frame_that_it_was_given():
    assert batches.frame_of(batches.cached_batch(batches.engine_with(FRAME), None)) is FRAME


def test_a_validated_frame_is_found_again(context):
    definition = define(context, frame_batch(context), [gxe.ExpectColumnToExist(column="g")])
    result = definition.run(batch_parameters={"dataframe": FRAME})
    assert batches.frame_of(batches.validated_batch(definition, result.batch_id)) is FRAME


def test_validation_is_silent(capsys):
    assert callable(Validator._determine_progress_bars)
    mean = gxe.ExpectColumnMeanToBeBetween(column="y", min_value=0.7)
    result = validate(batches.engine_with(FRAME), mean)
    assert (result.success, result.result["observed_value"]) == (False, 0.6)
    assert error_message(result) is None
    assert capsys.readouterr() == ("", "")


def test_the_error_of_a_metric_is_found():
    result = validate(batches.engine_with(FRAME), gxe.ExpectColumnValuesToBeUnique(column="gone"))
    assert "gone" in error_message(result)


def test_the_registry_has_built_in_expectations_and_ours():
    known = plugin.registered_expectations()
    assert known["expect_column_to_exist"] is gxe.ExpectColumnToExist
    assert known["expect_no_subgroup_to_be_lost"] is gxf.ExpectNoSubgroupToBeLost


def test_a_batch_metric_reads_the_batch():
    plugin.register_batch_metric("table.pinned", lambda data: len(batches.frame_of(data)))
    dependencies = ValidationDependencies()
    plugin.depend_on(dependencies, "table.pinned", None)
    (metric,) = dependencies.get_metric_configurations()
    assert isinstance(metric, MetricConfiguration)
    assert batches.engine_with(FRAME).resolve_metrics([metric]) == {metric.id: 5}


def test_a_project_builds_its_stores_when_it_opens(tmp_path):
    config = {"module_name": __name__, "class_name": "Marker"}
    gx.get_context(mode="file", project_root_dir=tmp_path).add_store("marker", dict(config))
    store = gx.get_context(mode="file", project_root_dir=tmp_path).stores["marker"]
    assert isinstance(store, Marker)


@pytest.fixture
def database(tmp_path):
    engine = pytest.importorskip("sqlalchemy").create_engine(f"sqlite:///{tmp_path / 'data'}")
    FRAME.to_sql("people", engine, index=False)
    yield engine
    engine.dispose()


@pytest.mark.parametrize("query", [None, "SELECT * FROM people WHERE g = 'b'"])
def test_a_sql_batch_tells_where_its_rows_are(context, database, query):
    from gx_fairness.engines.sql.source import SqlSource

    source = context.data_sources.add_sqlite("data", connection_string=str(database.url))
    asset = source.add_query_asset("q", query) if query else source.add_table_asset("t", "people")
    data = asset.add_batch_definition_whole_table("all").get_batch().data
    assert batches.frame_of(data) is None
    assert SqlSource.of_batch(data).row_count() == (3 if query else 5)


@pytest.mark.parametrize("is_table", [True, False])
def test_gx_validates_a_relation_of_ours(database, is_table):
    import sqlalchemy as sa

    from gx_fairness.engines.sql.database import Database, subquery_of
    from gx_fairness.engines.sql.relation import Relation
    from gx_fairness.gx_compat.sql import RelationEngine

    origin = sa.table("people") if is_table else subquery_of("SELECT * FROM people")
    engine = RelationEngine(Relation(Database(database), origin), database)
    columns = validate(engine, gxe.ExpectTableColumnsToMatchOrderedList(column_list=["g", "y"]))
    values = validate(engine, gxe.ExpectColumnValuesToBeInSet(column="g", value_set=["a"]))
    assert (columns.success, values.result["unexpected_count"]) == (True, 3)
