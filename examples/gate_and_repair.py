"""Gate a DataFrame in a GX checkpoint, and repair it when the suite fails."""

import great_expectations as gx
from loans import FIELDS, applications

import gx_fairness

context = gx.get_context(mode="ephemeral")
asset = context.data_sources.add_pandas("loans").add_dataframe_asset("applications")
suite = gx.ExpectationSuite(
    "fairness", [gx_fairness.ExpectIntersectionalDisparityToBeBelow(threshold=0.1, **FIELDS)]
)
validation = gx.ValidationDefinition(
    name="training",
    data=asset.add_batch_definition_whole_dataframe("all"),
    suite=context.suites.add(suite),
)
checkpoint = gx.Checkpoint(
    name="gate",
    validation_definitions=[context.validation_definitions.add(validation)],
    actions=[gx_fairness.UndersampleAction(name="repair", output_path="out/fair.parquet")],
)
result = context.checkpoints.add(checkpoint).run({"dataframe": applications()})

print("The input passes:", result.success)
for repair in gx_fairness.remediations(result):
    print(f"{repair.status}: {repair.summary} Written to {repair.output}.")
