"""Gate a Spark DataFrame and write the repaired rows as Parquet. Only counts reach the driver."""

import tempfile

import great_expectations as gx
from pyspark.sql import SparkSession

import gx_fairness

spark = SparkSession.builder.getOrCreate()
# Each sex and each region is approved equally often. Only their combinations are not.
applicants = spark.range(20_000).selectExpr(
    "id",
    "IF(id % 2 = 0, 'f', 'm') AS sex",
    "IF(id % 4 < 2, 'north', 'south') AS region",
    "id DIV 4 % 10 < IF(id % 4 IN (0, 3), 6, 4) AS approved",
)
expectation = gx_fairness.ExpectIntersectionalDisparityToBeBelow(
    protected_columns=["sex", "region"],
    outcome_column="approved",
    favorable_outcome=True,
    threshold=0.10,
)

context = gx.get_context(mode="ephemeral")
asset = context.data_sources.add_spark("cluster", persist=False).add_dataframe_asset("applicants")
validation = gx.ValidationDefinition(
    name="applicants",
    data=asset.add_batch_definition_whole_dataframe("all"),
    suite=context.suites.add(gx.ExpectationSuite("fairness", [expectation])),
)
with tempfile.TemporaryDirectory() as folder:
    action = gx_fairness.UndersampleAction(
        name="fix", output_path=f"{folder}/fair.parquet", key_columns=["id"]
    )
    checkpoint = gx.Checkpoint(
        name="gate",
        validation_definitions=[context.validation_definitions.add(validation)],
        actions=[action],
    )
    result = context.checkpoints.add(checkpoint).run({"dataframe": applicants})
    (repair,) = gx_fairness.remediations(result)
    print(f"The input passes: {result.success}")
    print(f"{repair.status}: {repair.summary}")
    print(f"{spark.read.parquet(repair.output).count():,} rows were written.")
