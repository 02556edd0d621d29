"""Reading text as dates and times."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gx_fairness.core.errors import DataError, Private

# The first moment, and the first one after it.
Span = tuple[dt.datetime, dt.datetime]

_MONTH = (
    "(?:january|february|march|april|may|june|july|august|september|october|november|december"
    "|jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)"
)
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? +"
_DATE_LIKE = re.compile(
    r"[1-9]\d{3}([-/.]) ?\d\d?\1 ?\d\d?(?!\d)|\d\d?([-/.]) ?\d\d?\2 ?(?:\d\d){1,2}(?!\d)"
    rf"|\d\d?[-/.]\d{{4}}$|(?:19|20)\d{{6}}$|(?:{_WEEKDAY})?(?:\d{{1,4}}\W*)?{_MONTH}\W*\d",
    re.IGNORECASE,
)
_CLOCK = re.compile(
    r"(?:t|,? +)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *([ap]m)?"
    r" *(z|utc|gmt|([+-])(\d\d):?(\d\d)?)?$",
    re.IGNORECASE,
)
_ISO_DAY = "[12][0-9]{3}-[0-9]{2}-[0-9]{2}"
_ISO_CLOCK = "[ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,6})?)?"
_ISO_ZONE = "(Z|[+-][0-9]{2}(:?[0-9]{2})?)"
# These are matched after every separator has become a slash.
_CERTAIN = ("%Y/%m/%d", "%d/%b/%Y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y", "%d/%b/%y", "%Y/%b/%d")
_RIVALS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d")
_ADVICE = "Set date_format to their spelling, such as '%d/%m/%Y'."


def looks_like_date(text: str) -> bool:
    return bool(_DATE_LIKE.match(text.strip()))


def read_certain(text: str, date_format: str | None = None) -> dt.datetime | None:
    """The moment, if the text fits `date_format` or has only one reading.

    >>> str(read_certain("2026-01-02T03:00+01:00")), read_certain("01/02/2026")
    ('2026-01-02 03:00:00+01:00', None)
    """
    if date_format:
        with suppress(ValueError, OverflowError, re.error):
            return dt.datetime.strptime(text.strip(), date_format)
    return _read(text, _CERTAIN)


def read_column(
    texts: Sequence[str], date_format: str | None, column: str
) -> list[dt.datetime | None]:
    """The moment of each text, or None where it is no date. One spelling must fit all dates."""
    moments = [read_certain(text, date_format) for text in texts]
    unread = [i for i, text in enumerate(texts) if moments[i] is None and looks_like_date(text)]
    if not unread:
        return moments
    if date_format:
        raise DataError(
            f"Column {column!r} holds ",
            Private(repr(texts[unread[0]]), "a value"),
            f", which does not fit date_format {date_format!r}.",
        )
    readings = [[_read(texts[index], (pattern,)) for index in unread] for pattern in _RIVALS]
    fitting = {tuple(reading) for reading in readings if None not in reading}
    if not fitting:
        misfit = unread[min(readings, key=lambda each: each.count(None)).index(None)]
        value = Private(repr(texts[misfit]), "a value in another spelling")
        raise DataError(f"Column {column!r} holds ", value, f" among its dates. {_ADVICE}")
    for index, *rivals in zip(unread, *fitting, strict=True):
        if len(days := sorted({f"{each:%Y-%m-%d}" for each in rivals})) > 1:
            raise DataError(
                f"The dates of column {column!r} can be read in several ways",
                Private(f": {texts[index]!r} could be {' or '.join(days)}"),
                f". {_ADVICE}",
            )
        moments[index] = rivals[0]
    return moments


def read_iso(texts: pd.Series, is_zoned: bool) -> pd.Series:
    """Read many texts at once as `read_certain` does. Raise ValueError unless all are plain ISO."""
    if isinstance(texts.dtype, pd.CategoricalDtype):
        times = read_iso(pd.Series(texts.cat.categories), is_zoned)
        return pd.Series(times.array.take(texts.array.codes, allow_fill=True))
    cells = pa.array(texts, pa.large_string())
    pattern = f"^{_ISO_DAY}{_ISO_CLOCK}{_ISO_ZONE}$" if is_zoned else f"^{_ISO_DAY}({_ISO_CLOCK})?$"
    if not pc.all(pc.match_substring_regex(cells, pattern), min_count=0).as_py():
        raise ValueError("Some text has another spelling.")
    times = np.asarray(cells.cast(pa.timestamp("us", "UTC" if is_zoned else None)))
    return pd.Series(times).dt.tz_localize("UTC" if is_zoned else None)


def require_century(
    column: str, values: Sequence[object], moments: Sequence[dt.datetime | None]
) -> None:
    """Raise if a year of two digits was read as a future one, as that of a birth in 1955 is."""
    this_year = dt.datetime.now(dt.timezone.utc).year
    for value, moment in zip(values, moments, strict=True):
        if moment and moment.year > this_year and str(moment.year) not in str(value):
            raise DataError(
                f"Column {column!r} holds ",
                Private(repr(value), "a date"),
                ", whose century cannot be told. Write its years with four digits.",
            )


def span_of(text: str, moment: dt.datetime) -> Span:
    """What a date in a condition covers: a whole day, unless it names a time."""
    is_instant = ":" in text or moment.time() != dt.time()
    length = dt.timedelta(microseconds=1) if is_instant else dt.timedelta(days=1)
    return moment, moment + min(length, dt.datetime.max - moment.replace(tzinfo=None))


def month_or_year(text: str) -> Span | None:
    """The span of `2026-01` or `2026`."""
    found = re.fullmatch(r"([1-8]\d{3})(?:-(0[1-9]|1[0-2]))?", text.strip())
    if not found:
        return None
    year, first, last = int(found[1]), int(found[2] or 1), int(found[2] or 12)
    return dt.datetime(year, first, 1), dt.datetime(year + last // 12, last % 12 + 1, 1)


def on_clock(moment: dt.datetime, zone: dt.tzinfo | None) -> dt.datetime:
    """What a clock in `zone` shows. Without a zone on either side, that is the time as written."""
    with suppress(OverflowError):  # the year 9999 is a common stand-in for "never"
        moment = moment.astimezone(zone) if zone and moment.tzinfo else moment
    return moment.replace(tzinfo=None)


def in_zone(moment: dt.datetime, zone: dt.tzinfo) -> dt.datetime:
    """The moment at which a clock in `zone` shows this time, unless it has a zone of its own."""
    localize = getattr(zone, "localize", None)  # pandas 2 has pytz's zones, which need this
    if moment.tzinfo is None and 1 < moment.year < dt.MAXYEAR:
        return localize(moment) if localize else moment.replace(tzinfo=zone)
    return moment


def not_a_date(column: str, text: object) -> DataError:
    value = Private(repr(text), "another value")
    return DataError(f"Column {column!r} must hold dates, but holds ", value, f". {_ADVICE}")


def _read(text: str, patterns: tuple[str, ...]) -> dt.datetime | None:
    text = re.sub(f"^{_WEEKDAY}", "", text.strip(), flags=re.IGNORECASE)
    clock = _CLOCK.search(text)
    day = _day(text[: clock.start()] if clock else text, patterns)
    if day is None or clock is None:
        return day
    hour, minute, second, fraction, half, zone, sign, zone_hours, zone_minutes = clock.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    offset = dt.timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    try:
        time = dt.time(hours, int(minute), int(second or 0), int(fraction[:6].ljust(6, "0")))
        return dt.datetime.combine(
            day, time, dt.timezone(-offset if sign == "-" else offset) if zone else None
        )
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=1 << 16)
def _day(text: str, patterns: tuple[str, ...]) -> dt.datetime | None:
    text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1/\2/\3", re.sub(r"[-/., ]+", "/", text))
    for pattern in patterns:
        with suppress(ValueError):
            return dt.datetime.strptime(text, pattern)
    return None
