"""Numbers, subgroups and outcomes in plain words, shared by all views."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gx_fairness.core.errors import listing
from gx_fairness.core.labels import subgroup_name
from gx_fairness.core.text import clip
from gx_fairness.measures.coding import TWO_CLASSES
from gx_fairness.measures.settings import as_list
from gx_fairness.measures.table import RATES
from gx_fairness.results.result import Result
from gx_fairness.results.shapes import MASKED, Entry

_RATE_AMONG = {rate.among: rate for rates in RATES.values() for rate in rates if rate.among}
# Beyond this, a ratio has too many digits to read.
_MOST_LOG_RATIO = 20


@dataclass(frozen=True)
class Voice:
    """The words for what a check counts. `classes` may hold the user's own for each outcome."""

    counted: str = "rows"
    classes: Mapping[str, Entry] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Result) -> "Voice":
        sides = "outcome", "prediction"
        return cls(result.counted, {what: result.details.get(f"{what}s") or {} for what in sides})

    def own(self, name: str, what: str) -> str:
        """Return the user's words for an outcome or prediction, or nothing."""
        words = self.classes.get(what, {}).get("words", {}).get(name, ())
        return " or ".join(quoted(text, 80) for text in words)

    def outcome(self, name: str, what: str) -> str:
        return self.own(name, what) or f"the {name} {what}"

    def among(self, among: str, with_noun: bool = True) -> str:
        """Return the rows that a rate is taken of, given a subgroup's `among`."""
        rate = _RATE_AMONG[among]
        name = str(TWO_CLASSES[rate.given or 0])
        what = "outcome" if rate.of == "prediction" else "prediction"
        if not with_noun:
            return f"{name} {what}"
        plain = f"{'a' if name == 'favorable' else 'an'} {name} {what}"
        return f"{self.counted} with {self.own(name, what) or plain}"


def show(value: float | str | None, threshold: float | None = None) -> str:
    """Return a value for people, with as many digits as it takes to tell it from its threshold.

    >>> show(0.281173), show(0.100004, 0.1), show(3), show("inf")
    ('0.2812', '0.100004', '3', 'inf')
    """
    if value is None or isinstance(value, str):
        return value or "–"
    if threshold is not None and f"{value:.12g}" != f"{threshold:.12g}":
        for digits in range(4, 13):
            own, its = (_rounded(each, digits) for each in (value, threshold))
            if own.replace(",", "") != its.replace(",", ""):
                return own
    return _rounded(value, 4)


def _rounded(value: float, digits: int) -> str:
    """From 1,000 on, all whole digits are given, and count as four."""
    return f"{value:.{digits}g}" if abs(value) < 1000 else f"{value:,.{digits - 4}f}"


def beside(value: float, limit: float, scale: Callable[[float], float]) -> str:
    """Return a value on another scale, with the decimals that tell it from its limit.

    >>> beside(0.28117, 0.1, hundredfold), beside(0.10004, 0.1, hundredfold)
    ('28.1', '10.004')
    >>> beside(0.1, 0.1, hundredfold), beside(0.2231, 0.2231, math.exp)
    ('10', '1.25')
    """
    own, its = scale(value), scale(limit)
    if math.isclose(own, its, rel_tol=1e-12):
        return f"{own:,.4g}" if own < 1000 else f"{own:,.0f}"
    telling = (n for n in range(1, 12) if round(own, n) != round(its, n))
    return f"{own:,.{next(telling, 1)}f}"


def hundredfold(share: float) -> float:
    return 100 * share


def in_percent(value: float, limit: float) -> str:
    return f"{beside(value, limit, hundredfold)}%"


def times_as_likely(log_ratio: float, limit: float) -> str:
    """Return a log ratio in words.

    >>> times_as_likely(1.81, 0.2231), times_as_likely(math.inf, 1)
    ('6.1 times as likely', 'infinitely more likely')
    """
    if log_ratio > _MOST_LOG_RATIO:
        return "infinitely more likely" if math.isinf(log_ratio) else f"ε = {show(log_ratio)}"
    return f"{beside(log_ratio, min(limit, _MOST_LOG_RATIO), math.exp)} times as likely"


def in_words(result: Result, value: Any) -> str:
    """Return a value, a bound or the limit of a check, in a unit that any reader knows."""
    value, limit = float(value), result.limit
    readings: dict[str, Callable[[], str]] = {
        "points": lambda: f"{beside(value, limit, hundredfold)} points",
        "share": lambda: in_percent(value, limit),
        "ratio": lambda: f"{in_percent(value, limit)} of the higher rate",
        "due_share": lambda: f"{in_percent(value, limit)} of its due share",
        "log_ratio": lambda: times_as_likely(value, limit),
        "deviations": lambda: f"{show(value, limit)} standard deviations",
        "count": lambda: f"{value:,.0f} lost",
    }
    return readings.get(result.measure.get("unit", ""), lambda: show(value, limit))()


def value_of(result: Result) -> str:
    """Return a result's value as every table and message has it."""
    value = result.value
    return str(value) if isinstance(value, bool) else clip(show(value, result.limit), 200)


def stated(settings: Entry, name: str, separator: str = ", ") -> str:
    """Return a setting for a sentence. It may still be a suite parameter."""
    value = settings.get(name)
    if isinstance(value, Mapping):
        return f"the parameter {value.get('$PARAMETER')}"
    parts = (show(each) if isinstance(each, float) else str(each) for each in as_list(value))
    return separator.join(parts)


def by_reason(left_out: Mapping[str, int | None]) -> str:
    return listing(
        f"{reason.replace('_', ' ')}: {count(rows)}" for reason, rows in left_out.items()
    )


def count(rows: float | None) -> str:
    return f"[{MASKED}]" if rows is None else f"{rows:,.0f}"


def number_of(rows: int | None, what: str) -> str:
    return f"{count(rows)} {'row(s)' if what == 'rows' else agreeing(rows, what)}"


def agreeing(rows: float | None, what: str) -> str:
    """Return what is counted, `rows` or `people`, in the form that follows this number."""
    if rows != 1:
        return what
    return "row" if what == "rows" else "person"


def plural(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def interval_name(confidence: float) -> str:
    return f"{100 * confidence:g}% interval"


def points(gap: float) -> str:
    return f"{100 * gap:.1f} points"


def expectation_words(expectation_type: str) -> str:
    """Return what a user's own expectation measures, by its name."""
    return expectation_type.removeprefix("expect_").removesuffix("_to_be_below").replace("_", " ")


def quoted(name: object, width: int = 110) -> str:
    return f"“{clip(name, width)}”"


def names(subgroups: Iterable[str], most: int = 5, quote: Callable[[str], str] = quoted) -> str:
    """Return a list of subgroups, which ends with the number of those that are masked."""
    every = list(subgroups)
    shown = dict.fromkeys(quote(name) for name in every if name != MASKED)
    parts = [listing(shown, most, "; ")] if shown else []
    if MASKED in every:
        parts.append(plural(every.count(MASKED), "masked subgroup"))
    return ", and ".join(parts)


def short_name(entry: Entry) -> str:
    """Return a subgroup by its labels alone, where these speak for themselves.

    >>> short_name({"labels": {"race": "Black", "disabled": "yes", "zone": 3}})
    'Black · disabled=yes · zone=3'
    """
    if not entry["labels"]:
        return str(entry["name"])
    return " · ".join(
        clip(label, 80)
        if isinstance(label, str) and not re.fullmatch(r"(?i)[\W\d]*|.|yes|no|true|false", label)
        else subgroup_name([clip(column, 40)], [label])
        for column, label in [*entry["labels"].items(), *entry.get("stratum", {}).items()]
    )


def percent(rate: float | None) -> str:
    return "–" if rate is None else f"{rate:.1%}"


def whole(rows: float | None) -> str:
    """Return a number of rows. Sums of probabilities keep one decimal."""
    return "–" if rows is None else f"{rows:,.1f}".removesuffix(".0")


def pool_name(pool: Entry) -> str:
    small, others = pool["small_subgroups"], pool["pooled_with"]
    masked = plural(small, "masked subgroup")
    if not others:
        return f"{masked} together" if small > 1 else masked
    named = listing(others, 2, "; ")
    return f"{named}, pooled with {masked}" if small else f"{named}, pooled to mask others"
