"""Replay 30 nightly batches. One rate drops on night 20, and a subgroup vanishes on night 25."""

import datetime as dt
import subprocess
import sys
import tempfile

import great_expectations as gx
from great_expectations.core import RunIdentifier
from loans import FIELDS, applications

import gx_fairness


def batch(night):
    rates = {(sex, age): 0.6 for sex in ("female", "male") for age in ("young", "middle", "older")}
    if night >= 20:
        rates["female", "young"] = 0.4
    if night >= 25:
        del rates["male", "older"]
    return applications(rates, per_subgroup=800, seed=night)


history = sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp()
baseline, sure = batch(0), {"confidence": 0.95, "on_inconclusive": "pass"}
expectations = [
    gx_fairness.ExpectSubgroupRatesToBeStable.from_data(baseline, threshold=0.05, **FIELDS, **sure),
    gx_fairness.ExpectNoSubgroupToBeLost.from_data(baseline, **FIELDS),
]

context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = {"globally": False}
asset = context.data_sources.add_pandas("loans").add_dataframe_asset("applications")
validation = gx.ValidationDefinition(
    name="nightly",
    data=asset.add_batch_definition_whole_dataframe("all"),
    suite=context.suites.add(gx.ExpectationSuite("drift", expectations)),
)
checkpoint = context.checkpoints.add(
    gx.Checkpoint(
        name="nightly",
        validation_definitions=[context.validation_definitions.add(validation)],
        actions=[gx_fairness.RecordAction(name="record", directory=history)],
    )
)
for night in range(1, 31):
    time = dt.datetime(2026, 4, night, 2, tzinfo=dt.timezone.utc)
    checkpoint.run({"dataframe": batch(night)}, run_id=RunIdentifier(run_time=time))

subprocess.run([sys.executable, "-m", "gx_fairness.cli", "history", history], check=True)
