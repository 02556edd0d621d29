"""GX's own notification beside the repair and the record: python notify.py SLACK_WEBHOOK_URL"""

import sys

import great_expectations as gx
from great_expectations.checkpoint import SlackNotificationAction
from loans import FIELDS, applications

import gx_fairness

context = gx.get_context(mode="ephemeral")
asset = context.data_sources.add_pandas("loans").add_dataframe_asset("applications")
expectation = gx_fairness.ExpectIntersectionalDisparityToBeBelow(threshold=0.1, **FIELDS)
validation = gx.ValidationDefinition(
    name="training",
    data=asset.add_batch_definition_whole_dataframe("all"),
    suite=context.suites.add(gx.ExpectationSuite("fairness", [expectation])),
)
checkpoint = gx.Checkpoint(
    name="gate",
    validation_definitions=[context.validation_definitions.add(validation)],
    # An action that raises skips those after it, so the one that needs a network comes last.
    actions=[
        gx_fairness.UndersampleAction(name="repair", output_path="out/fair.parquet"),
        gx_fairness.RecordAction(name="record", directory="out/history"),
        SlackNotificationAction(name="slack", slack_webhook=sys.argv[1], notify_on="failure"),
    ],
)
result = context.checkpoints.add(checkpoint).run({"dataframe": applications()})
print("The input passes:", result.success)
