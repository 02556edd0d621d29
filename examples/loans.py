"""Synthetic loan applications for the examples: young women are approved least often."""

import numpy as np
import pandas as pd

FIELDS = {
    "protected_columns": ["sex", "age_group"],
    "outcome_column": "approved",
    "favorable_outcome": "yes",
}
UNFAIR = {
    ("female", "young"): 0.45,
    ("female", "older"): 0.68,
    ("male", "young"): 0.68,
    ("male", "older"): 0.5,
}


def applications(rates=UNFAIR, per_subgroup=1000, seed=0):
    random = np.random.default_rng(seed)
    rows = [
        (sex, age_group, "yes" if luck < rate else "no")
        for (sex, age_group), rate in rates.items()
        for luck in random.random(per_subgroup)
    ]
    return pd.DataFrame(rows, columns=["sex", "age_group", "approved"])
