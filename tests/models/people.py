"""Made-up applicants whose outcome depends on merit and, unfairly, on their subgroup."""

import numpy as np
import pandas as pd
from scipy.special import expit

from gx_fairness import ExpectIntersectionalDisparityToBeBelow

PROTECTED = ["sex", "region"]
FIELDS = {"protected_columns": PROTECTED, "outcome_column": "hired", "favorable_outcome": "yes"}


def applicants(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "sex": rng.choice(["f", "m"], rows),
            "region": rng.choice(["north", "south"], rows, p=[0.7, 0.3]),
            "skill": rng.normal(size=rows),
            "degree": rng.choice(["none", "college", "doctorate"], rows),
        }
    )
    merit = 1.5 * frame["skill"] + 0.5 * (frame["degree"] != "none")
    favor = 1.0 * (frame["sex"] == "m") + 0.7 * (frame["region"] == "north")
    return frame.assign(hired=np.where(rng.random(rows) < expit(merit + favor - 1.3), "yes", "no"))


def gate(threshold=0.05, **fields):
    return [ExpectIntersectionalDisparityToBeBelow(threshold=threshold, **{**FIELDS, **fields})]


def as_numbers(frame):
    return pd.get_dummies(frame.drop(columns="hired"), drop_first=True).to_numpy(float)


def largest_gap(frame, favorable):
    """ψ_intersect by pandas alone."""
    rates = frame.assign(favorable=np.asarray(favorable)).groupby(PROTECTED)["favorable"].mean()
    return rates.max() - rates.min()
