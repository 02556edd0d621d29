"""One AI Act report on a training, a validation and a test set. The data is synthetic."""

from pathlib import Path

import great_expectations as gx
import numpy as np
import pandas as pd

import gx_fairness

folder = Path("ai-act-report")
random = np.random.default_rng(0)
rows = 12_000
data = pd.DataFrame(
    {
        "sex": random.choice(["female", "male"], rows),
        "age": random.integers(18, 66, rows),
    }
)
chance = np.where((data["sex"] == "female") & (data["age"] < 30), 0.4, 0.6)
data["hired"] = np.where(random.random(rows) < chance, "yes", "no")
splits = {"train": data[:8000], "validation": data[8000:10_000], "test": data[10_000:]}

context = gx.get_context(mode="ephemeral")
asset = context.data_sources.add_pandas("hiring").add_dataframe_asset("applicants")
batch = asset.add_batch_definition_whole_dataframe("all")

for name, frame in splits.items():
    # Only training data is repaired. The other sets must stay as the world is, so they warn.
    expectation = gx_fairness.ExpectIntersectionalDisparityToBeBelow(
        protected_columns=["sex", "age"],
        bins={"age": [30, 50]},
        outcome_column="hired",
        favorable_outcome="yes",
        threshold=0.1,
        severity="critical" if name == "train" else "warning",
    )
    suite = context.suites.add(gx.ExpectationSuite(name, [expectation]))
    definition = gx.ValidationDefinition(name=name, data=batch, suite=suite)
    actions = [
        gx_fairness.UndersampleAction(name="repair", output_path=folder / "train.parquet"),
        gx_fairness.RecordAction(name="record", directory=folder / "history"),
        # With the history, the report covers the sets of earlier runs too.
        gx_fairness.AIActReportAction(
            name="report",
            output_path=[folder / "report.html", folder / "report.json"],
            declarations_path=folder / "ai_act.yml",
            history_directory=folder / "history",
        ),
    ]
    checkpoint = gx.Checkpoint(
        name=name,
        validation_definitions=[context.validation_definitions.add(definition)],
        actions=actions if name == "train" else actions[1:],
    )
    context.checkpoints.add(checkpoint).run(batch_parameters={"dataframe": frame})

print(f"Open {folder / 'report.html'}, then fill in {folder / 'ai_act.yml'} and run this again.")
