"""Before removing rows: does the model get fairer, and what does it cost? On made-up data."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import gx_fairness
from gx_fairness.models import evaluate_repair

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
models = {"linear": "logistic_regression", "tree": DecisionTreeClassifier(min_samples_leaf=100)}
results = {}
for pick in ("random", "boundary"):
    results[pick] = evaluate_repair(people, suite, models, trials=3, pick=pick)
    print(f"pick={pick}\n{results[pick]}\n")
