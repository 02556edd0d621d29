"""Write the table of what each kind of check supports: `python -m docs.supports`.

Each entry is the kind's own answer to a definition with that field, so none can differ from it.
"""

import re
from pathlib import Path

import pandas as pd

import gx_fairness
from gx_fairness.definitions.definition import Definition, defaults_of
from gx_fairness.history.monitor.panels import reason_not_to_monitor
from gx_fairness.results.kind import REQUIRED

PAGE = Path(__file__).with_name("expectations.md")
_TABLE = re.compile(r"(?ms)^\| Expectation \| Needs an outcome \|.*?\n$")
_ROWS = pd.DataFrame(
    {
        "sex": ["f", "m"] * 60,
        "job": ["a", "a", "b", "b"] * 30,
        "hired": [1, 0, 0] * 40,
        "new": [1, 1, 0, 0, 1] * 24,
        "old": [1, 0, 0, 0, 1] * 24,
        "number": range(120),
    }
)
_REQUIRED_VALUES = {
    "protected_columns": ["sex"],
    "threshold": 0.1,
    "min_ratio": 0.8,
    "population": {"f": 1, "m": 1},
    "subgroups": [["f"]],
    "baseline": None,
    "factors": ["job"],
    "value_column": "number",
    "score_column": "number",
    "higher_scores_are": "favorable",
    "current_prediction_column": "old",
}
_OUTCOME = {"outcome_column": "hired", "favorable_outcome": 1}
_PREDICTIONS = {"prediction_column": "new", "favorable_prediction": 1}
# For each column of the table, the ways in which a check may be asked for it.
_OPTIONS = {
    "Predictions": [_PREDICTIONS],
    "`confidence`": [{"confidence": 0.9, "on_inconclusive": "pass"}, {"confidence": 0.9}],
    "Confounders": [{"confounder_columns": ["job"]}],
    "Reference group": [{"reference_group": ["m"]}],
    "Weights": [{"weight_column": "weight"}],
    "Inferred groups": [{"protected_probabilities": {"sex": {"f": "p_f", "m": "p_m"}}}],
}


def _takes(kind, fields):
    try:
        Definition.of(kind, fields)
    except gx_fairness.ConfigError:
        return False
    return True


def _plainest_fields(kind):
    """Return the fewest fields that define a check of this kind."""
    required = [name for name, default in defaults_of(kind).items() if default is REQUIRED]
    fields = {name: _REQUIRED_VALUES[name] for name in required}
    for more in {}, _PREDICTIONS, _OUTCOME, _OUTCOME | _PREDICTIONS:
        if _takes(kind, fields | more):
            return fields | more
    raise ValueError(f"{kind.type} needs a field that {__name__} has no value for.")


def _row(expectation):
    kind = expectation.kind
    fields = _plainest_fields(kind)
    (result,) = gx_fairness.check(_ROWS, [expectation(**fields)]).results
    with_outcome = fields | _OUTCOME if _takes(kind, fields | _OUTCOME) else fields
    answers = [
        "outcome_column" in fields,
        *(any(_takes(kind, with_outcome | way) for way in ways) for ways in _OPTIONS.values()),
        Definition.of(kind, fields).check.steers_repair,
        reason_not_to_monitor(result) is None,
    ]
    return [f"`{expectation.__name__}`", *("yes" if answer else "" for answer in answers)]


def table():
    names = [name for name in gx_fairness.__all__ if name.startswith("Expect")]
    header = ["Expectation", "Needs an outcome", *_OPTIONS, "Repair", "Monitor"]
    rows = [header, *(_row(getattr(gx_fairness, name)) for name in names)]
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def updated_page():
    return _TABLE.sub(table(), PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
