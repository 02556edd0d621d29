"""Labels: what a cell's value is on every engine, and when two values are the same."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from gx_fairness.core.errors import Private, UnfitColumnError

Label = str | int | float | bool | None
# Each label that is pooled, with the name of its pool.
Pools = tuple[tuple[Label, str], ...]

# No leading zeros: "007" is a code, not the number 7.
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_BIN = re.compile(r"<|≥|[-+.0-9e]+–<")
_TRUTH = {"true": 1, "false": 0}

# Numbers in lower-case text, in the syntax that every engine's regular expressions share.
_SPACE = "[ \t\r\n]*"
_DIGITS = "[+-]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)"
NUMBER = f"^{_SPACE}{_DIGITS}{_SPACE}$"
NUMBER_OR_MISSING = f"^{_SPACE}({_DIGITS}|nan)?{_SPACE}$"


def to_label(value: object) -> Label:
    """The JSON value that stands for a value of any engine.

    >>> [to_label(v) for v in (np.int8(3), 2.0, float("nan"), dt.datetime(2026, 1, 2))]
    [3, 2, None, '2026-01-02']
    """
    if isinstance(value, str):
        return str(value)
    if type(value) is int:  # common, and spared the tests below
        return value
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.timedelta64):
        value = pd.Timedelta(value)
    elif isinstance(value, np.floating):
        value = float(str(value))  # a 32-bit 0.7 is 0.7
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


def normalize(text: str) -> str:
    """Text without the differences of case, outer spaces and Unicode form."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def fold(label: Label, exact: bool = False) -> Label:
    """The identity of a label: spellings of one label fold alike, and blank text is null.

    Text that a number prints as is that number. Other digits are a code.

    >>> [fold(each) for each in (" Plant ", "1", "-0.0", "1.5", "1.50", "007", "")]
    ['plant', 1, 0, 1.5, '1.50', '007', None]
    """
    return _fold_text(label, exact) if isinstance(label, str) else label


@lru_cache(maxsize=1 << 14)
def _fold_text(label: str, exact: bool) -> Label:
    text = label if exact else normalize(label)
    number = to_label(as_number(text))
    if number is None:
        return text if exact else text or None
    spellings = [str(number)] if exact else [str(number), f"{number}.0", *_TRUTH, "-0", "-0.0"]
    return number if text in spellings else text


def read_number(label: Label, column: str | None = None) -> int | float | None:
    """The amount that a label holds, if any. With `column`, text that is none is an error."""
    if not isinstance(label, str):
        return label
    if re.match(NUMBER, text := label.lower()):
        return int(text) if re.fullmatch(r"\s*[+-]?\d{1,19}\s*", text) else float(text)
    if column is not None and not re.match(NUMBER_OR_MISSING, text):
        raise not_a_number(column, label)
    return None


def not_a_number(column: str, text: str) -> UnfitColumnError:
    opening = f"Column {column!r} must hold numbers, but holds "
    if text.strip().lower() in ("na", "n/a", "null", "none", "?", "-", "."):
        advice = "If that means a null in a file, list it under `null_values`."
        return UnfitColumnError(f"{opening}{text!r}. {advice}")
    return UnfitColumnError(opening, Private(repr(text), "other text"), ".")


def as_number(label: Label) -> int | float | None:
    """The number that a label spells, if any."""
    if not isinstance(label, str):
        return label
    text = label.strip().lower()
    if len(text) < 300 and _NUMERAL.fullmatch(text):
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


def pooled_label(label: Label, pools: Pools, exact: bool) -> Label:
    """Return the name of a label's pool, or the label itself if it is in none.

    >>> [pooled_label(label, (("Asian", "Other"),), False) for label in ("asian", "White")]
    ['Other', 'White']
    """
    return next((name for member, name in pools if matches(member, label, exact)), label)


def locate(
    configured: Iterable[Sequence[Label]],
    found: Sequence[Sequence[Label]],
    exact: bool,
    every: bool = False,
) -> list[list[int]]:
    """For each configured subgroup, the positions of the found subgroups that it means.

    The number 1.1 can mean the code `1.10`. Unless `every` match is wanted, it does so only
    where no `1.1` was found.
    """

    def loose(labels: Sequence[Label]) -> tuple[Label, ...]:
        folded = list(map(fold, labels))
        return tuple(each if as_number(each) is None else as_number(each) for each in folded)

    def identity(labels: Sequence[Label]) -> list[Label]:
        return [fold(each, exact) for each in labels]

    candidates: dict[tuple[Label, ...], list[int]] = {}
    for position, labels in enumerate(found):
        candidates.setdefault(loose(labels), []).append(position)
    located = []
    for wanted in configured:
        meant = [
            position
            for position in candidates.get(loose(wanted), [])
            if all(matches(a, b, exact) for a, b in zip(wanted, found[position], strict=True))
        ]
        same = [each for each in meant if identity(found[each]) == identity(wanted)]
        located.append(meant if every or not same else same)
    return located


def sort_key(label: Label) -> tuple[int, float, str]:
    """Numbers first, then text, then null."""
    if label is None:
        return 2, 0, ""
    return (1, 0, label) if isinstance(label, str) else (0, label, "")


def bin_labels(edges: Sequence[float | str]) -> list[str]:
    """The name of each bin.

    >>> bin_labels([25, 45])
    ['<25', '25–<45', '≥45']
    """
    names = [str(to_label(edge)) for edge in edges]
    inner = [f"{low}–<{high}" for low, high in pairwise(names)]
    return [f"<{names[0]}", *inner, f"≥{names[-1]}"]


def label_text(label: Label) -> str:
    return "(missing)" if label is None else str(label)


def subgroup_name(columns: Iterable[str], labels: Iterable[Label]) -> str:
    """A subgroup as people read it.

    >>> subgroup_name(["race", "age", "sex"], ["Black", "<25", None])
    'race=Black, age <25, sex=(missing)'
    """
    texts = map(label_text, labels)
    return ", ".join(
        f"{column}{' ' if _BIN.match(text) else '='}{text}"
        for column, text in zip(columns, texts, strict=True)
    )


def terms_name(terms: Iterable[Mapping[str, Any]]) -> str:
    """Return a scan's subgroup as people read it. A `test` is `in`, `not in` or a range.

    >>> terms_name([{"column": "job", "test": "not in", "labels": ["Pilot"]},
    ...             {"column": "age", "test": " ≥25", "labels": [None]}])
    'job≠Pilot and (age ≥25 or missing)'
    """

    def name(column: str, test: str, labels: list[Label]) -> str:
        if test not in ("in", "not in"):
            return f"({column}{test} or missing)" if labels else column + test
        if len(labels) > 1:
            return f"{column} {test} ({', '.join(map(label_text, labels))})"
        if test == "in":
            return subgroup_name([column], labels)
        return f"{column}≠{label_text(labels[0])}"

    return " and ".join(name(**term) for term in terms) or "all rows"


def placed_name(name: str, stratum: Mapping[str, Label]) -> str:
    """A subgroup's name, with its stratum or segment if it has one."""
    return f"{name} (where {subgroup_name(stratum, stratum.values())})" if stratum else name
