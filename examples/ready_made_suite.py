"""Use a suite from expectations/ on columns of your own."""

import json
from pathlib import Path

import great_expectations as gx
from loans import FIELDS, applications

import gx_fairness

path = Path(__file__).parent.parent / "expectations" / "training_data.json"
suite = gx.ExpectationSuite(**json.loads(path.read_text()))

repair = gx_fairness.undersample(applications(), suite, expectation_parameters=FIELDS)
print(f"{repair.status}: {repair.summary}")
