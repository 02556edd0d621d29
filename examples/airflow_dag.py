"""A nightly gate on the official GX provider for Airflow. `make airflow` runs it."""

import datetime as dt
import os
from pathlib import Path

from airflow.sdk import dag, task
from great_expectations_provider.operators.validate_checkpoint import GXValidateCheckpointOperator

FOLDER = Path(os.environ.get("LOANS_FOLDER", "out/airflow")).resolve()


def fairness_checkpoint(context):
    # Imported here, so that the worker registers the plugin and parsing the DAG stays quick.
    import great_expectations as gx

    import gx_fairness

    source = context.data_sources.add_pandas("loans")
    asset = source.add_csv_asset("applications", FOLDER / "applications.csv")
    expectation = gx_fairness.ExpectIntersectionalDisparityToBeBelow(
        protected_columns=["sex", "age_group"],
        outcome_column="approved",
        favorable_outcome="yes",
        threshold=0.1,
    )
    validation = gx.ValidationDefinition(
        name="nightly",
        data=asset.add_batch_definition_whole_dataframe("all"),
        suite=context.suites.add(gx.ExpectationSuite("fairness", [expectation])),
    )
    return context.checkpoints.add(
        gx.Checkpoint(
            name="gate",
            validation_definitions=[context.validation_definitions.add(validation)],
            actions=[gx_fairness.RecordAction(name="record", directory=FOLDER / "history")],
            # The provider copies results into XCom; this keeps the counts out of it.
            result_format="BOOLEAN_ONLY",
        )
    )


@dag(schedule="0 2 * * *", start_date=dt.datetime(2026, 1, 1), catchup=False)
def fairness_gate():
    @task
    def train():
        print("The data passed, so training may start.")

    gate = GXValidateCheckpointOperator(task_id="gate", configure_checkpoint=fairness_checkpoint)
    gate >> train()


nightly = fairness_gate()

if __name__ == "__main__":
    from loans import UNFAIR, applications

    FOLDER.mkdir(parents=True, exist_ok=True)
    states = []
    for rates in dict.fromkeys(UNFAIR, 0.6), UNFAIR:
        applications(rates).to_csv(FOLDER / "applications.csv", index=False)
        states.append(nightly.test().state)
    print("Fair data, then unfair data:", *states)
    assert states == ["success", "failed"]
