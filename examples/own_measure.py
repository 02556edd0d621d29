"""Turn a function of counts into an expectation that can be gated and repaired."""

import numpy as np
from loans import FIELDS, applications

import gx_fairness


def rate_spread(favorable, size):
    """Expect the standard deviation of the subgroups' rates to be small."""
    return np.std(favorable / size)


ExpectRateSpreadToBeBelow = gx_fairness.define_expectation("ExpectRateSpreadToBeBelow", rate_spread)

repair = gx_fairness.undersample(
    applications(), [ExpectRateSpreadToBeBelow(threshold=0.03, **FIELDS)]
)
print(f"{repair.status}: {repair.summary}")
