"""Gate a table and repair it inside its database. Only counts reach Python.

    python examples/sql_gate_and_repair.py                    # SQLite, in a temporary folder
    python examples/sql_gate_and_repair.py duckdb:///demo.duckdb
    python examples/sql_gate_and_repair.py "$DATABASE_URL"    # PostgreSQL

It creates the tables `example_applicants` and `example_applicants_fair`.
"""

import sys
import tempfile

import great_expectations as gx
import sqlalchemy as sa

import gx_fairness


def create_applicants(url):
    """Each sex and each age is approved equally often. Only their combinations are not."""
    approved_of_500 = {("f", 30): 300, ("f", 55): 200, ("m", 30): 200, ("m", 55): 300}
    rows = [
        {"sex": sex, "age": age + row % 10, "approved": row < approved}
        for (sex, age), approved in approved_of_500.items()
        for row in range(500)
    ]
    types = {"sex": sa.Text, "age": sa.Integer, "approved": sa.Boolean}
    columns = [sa.Column(name, kind) for name, kind in types.items()]
    table = sa.Table("example_applicants", sa.MetaData(), *columns)
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        if not sa.inspect(connection).has_table(table.name):
            connection.execute(sa.schema.CreateTable(table))
            connection.execute(table.insert().values(rows))


def gate_and_repair(url):
    context = gx.get_context(mode="ephemeral")
    source = context.data_sources.add_sql("warehouse", connection_string=url)
    asset = source.add_table_asset("applicants", table_name="example_applicants")
    expectation = gx_fairness.ExpectIntersectionalDisparityToBeBelow(
        protected_columns=["sex", "age"],
        bins={"age": [45]},
        outcome_column="approved",
        favorable_outcome=True,
        threshold=0.10,
    )
    validation = gx.ValidationDefinition(
        name="applicants",
        data=asset.add_batch_definition_whole_table("all"),
        suite=context.suites.add(gx.ExpectationSuite("fairness", [expectation])),
    )
    checkpoint = gx.Checkpoint(
        name="gate",
        validation_definitions=[context.validation_definitions.add(validation)],
        actions=[gx_fairness.UndersampleAction(name="fix", output_table="example_applicants_fair")],
    )
    result = context.checkpoints.add(checkpoint).run()
    (repair,) = gx_fairness.remediations(result)
    print(f"The input passes: {result.success}")
    print(f"{repair.status}, into {repair.output}: {repair.summary}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        url = sys.argv[1] if sys.argv[1:] else f"sqlite:///{folder}/example.sqlite"
        create_applicants(url)
        gate_and_repair(url)
