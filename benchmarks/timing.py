"""Timing rivals in one run, and the synthetic rows that they work on."""

import statistics
import time

import numpy as np
import pandas as pd

FIELDS = {"protected_columns": ["race", "sex"], "outcome_column": "y", "favorable_outcome": "yes"}
_LABELS = {
    "race": ["White", "Black", "Asian-Pac-Islander", "Amer-Indian-Eskimo", "Other"],
    "sex": ["Female", "Male"],
    "y": ["yes", "no"],
}


def people(rows, dtype="string[pyarrow]"):
    random = np.random.default_rng(0)
    codes = {name: random.integers(len(labels), size=rows) for name, labels in _LABELS.items()}
    codes["y"] |= (codes["sex"] == 0) & (random.random(rows) < 0.4)
    columns = {name: pd.Categorical.from_codes(codes[name], _LABELS[name]) for name in codes}
    return pd.DataFrame(columns).astype(dtype)


def medians(*functions, repeats=5):
    """Seconds for each function. They take turns, so that a busy machine slows all alike."""
    times = [[] for _ in functions]
    for _ in range(repeats):
        for function, own in zip(functions, times, strict=True):
            start = time.perf_counter()
            function()
            own.append(time.perf_counter() - start)
    return [statistics.median(each) for each in times]


def report(work, first, second, target, unit="s"):
    """One row of a Markdown table, with the ratio of the first figure to the second."""
    figures = " | ".join(f"{float(f'{each:.3g}'):,g} {unit}" for each in (first, second))
    print(f"| {work} | {figures} | {first / second:,.2f} | {target} |", flush=True)
