"""Keep every row, and penalize the model for unfair predictions instead. On made-up data."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import gx_fairness
from gx_fairness.models import DifferentialFairnessClassifier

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

features = pd.get_dummies(people.drop(columns="hired"))
train, test, train_features, test_features = train_test_split(people, features, random_state=0)
models = {
    "typical": DifferentialFairnessClassifier(penalty_weight=0),
    "fair": DifferentialFairnessClassifier(),  # aims at the 80% rule
}
epsilon = {}
for name, model in models.items():
    model.fit(train_features, train["hired"], sensitive_features=train[["sex", "region"]])
    chance = model.predict_proba(test_features)[:, 1]
    measured = gx_fairness.measure(test.assign(p=chance), **fields, probability_column="p")
    epsilon[name] = measured.differential_fairness
    print(f"{name}: AUROC {roc_auc_score(test['hired'], chance):.3f}, ε {epsilon[name]:.3f}")
