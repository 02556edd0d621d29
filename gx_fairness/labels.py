"""Labels: what a cell's value is on every engine, and when two values are the same."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd

Label = str | int | float | bool | None

# No leading zeros: "007" is a code, not the number 7.
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_BIN = re.compile(r"<|≥|[-+.0-9e]+–<")
_TRUTH = {"true": 1, "false": 0}


def to_label(value: object) -> Label:
    """The JSON value that stands for a value of any engine.

    >>> [to_label(v) for v in (np.int8(3), 2.0, float("nan"), dt.datetime(2026, 1, 2))]
    [3, 2, None, '2026-01-02']
    """
    if isinstance(value, str):
        return str(value)
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.timedelta64):
        value = pd.Timedelta(value)
    elif isinstance(value, np.generic):
        value = value.item()
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, int):
        return value
    if isinstance(value, float | Decimal):
        if math.isnan(value):
            return None
        if math.isinf(value):
            return str(float(value))
        return int(value) if value == int(value) else float(value)
    if isinstance(value, dt.datetime):
        is_date = value.tzinfo is None and value.time() == dt.time()
        return value.date().isoformat() if is_date else value.isoformat(sep=" ")
    return str(value)


def fold(label: Label, exact: bool = False) -> Label:
    """The identity of a label: spellings of one label fold alike, and blank text is null."""
    if exact or not isinstance(label, str):
        return label
    return unicodedata.normalize("NFKC", label).casefold().strip() or None


def as_number(label: Label) -> int | float | None:
    """The number that a label spells, if any."""
    if not isinstance(label, str):
        return label
    text = label.strip().lower()
    if _NUMERAL.fullmatch(text):
        return float(text) if "." in text else int(text)
    return _TRUTH.get(text)


def matches(configured: Label, label: Label, exact: bool = False) -> bool:
    """Whether a configured value means this label. Only here do types not matter.

    >>> matches(1, "1.0"), matches("1", True), matches(7, "007")
    (True, True, False)
    """
    if isinstance(configured, str) == isinstance(label, str) or None in (configured, label):
        return fold(configured, exact) == fold(label, exact)
    return as_number(configured) == as_number(label)


def locate(
    configured: Iterable[Sequence[Label]], found: Sequence[Sequence[Label]], exact: bool
) -> list[list[int]]:
    """For each configured subgroup, the positions of the found subgroups that it means."""

    def loose(labels: Sequence[Label]) -> tuple[Label, ...]:
        return tuple(fold(each) if as_number(each) is None else as_number(each) for each in labels)

    candidates: dict[tuple[Label, ...], list[int]] = {}
    for position, labels in enumerate(found):
        candidates.setdefault(loose(labels), []).append(position)
    return [
        [
            position
            for position in candidates.get(loose(wanted), [])
            if all(matches(a, b, exact) for a, b in zip(wanted, found[position], strict=True))
        ]
        for wanted in configured
    ]


def sort_key(label: Label) -> tuple[int, float, str]:
    """Numbers first, then text, then null."""
    if label is None:
        return 2, 0, ""
    return (1, 0, label) if isinstance(label, str) else (0, label, "")


def bin_labels(edges: Sequence[float]) -> list[str]:
    """The name of each bin.

    >>> bin_labels([25, 45])
    ['<25', '25–<45', '≥45']
    """
    names = [str(to_label(edge)) for edge in edges]
    inner = [f"{low}–<{high}" for low, high in pairwise(names)]
    return [f"<{names[0]}", *inner, f"≥{names[-1]}"]


def subgroup_name(columns: Iterable[str], labels: Iterable[Label]) -> str:
    """A subgroup as people read it.

    >>> subgroup_name(["race", "age", "sex"], ["Black", "<25", None])
    'race=Black, age <25, sex=(missing)'
    """
    texts = ("(missing)" if label is None else str(label) for label in labels)
    return ", ".join(
        f"{column}{' ' if _BIN.match(text) else '='}{text}"
        for column, text in zip(columns, texts, strict=True)
    )
