"""Repair only the training folds of a cross-validation. On made-up data; needs imbalanced-learn."""

import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import OneHotEncoder

import gx_fairness
from gx_fairness.models import FairUndersampler

rng = np.random.default_rng(0)
people = pd.DataFrame(
    {
        "sex": rng.choice(["female", "male"], 4000),
        "region": rng.choice(["north", "south"], 4000),
        "skill": rng.normal(size=4000),
    }
)
favored = (people["sex"] == "male") + 0.7 * (people["region"] == "north")
people["hired"] = 1.5 * people["skill"] + favored + rng.logistic(size=4000) > 1
fields = {
    "protected_columns": ["sex", "region"],
    "outcome_column": "hired",
    "favorable_outcome": True,
}

suite = [gx_fairness.ExpectIntersectionalDisparityToBeBelow(threshold=0.05, **fields)]
encoder = make_column_transformer((OneHotEncoder(), ["sex", "region"]), remainder="passthrough")
pipelines = {
    "original": make_pipeline(encoder, LogisticRegression()),
    # The sampler comes first, where the protected columns still have their names.
    "repaired": make_pipeline(FairUndersampler(suite), encoder, LogisticRegression()),
}
gaps = {}
for name, pipeline in pipelines.items():
    predicted = cross_val_predict(pipeline, people.drop(columns="hired"), people["hired"])
    scored = people.assign(predicted=predicted)
    measured = gx_fairness.measure(scored, **fields, prediction_column="predicted")
    gaps[name] = measured.intersectional_disparity
    print(f"{name}: accuracy {(predicted == people['hired']).mean():.3f}, ψ {gaps[name]:.3f}")
