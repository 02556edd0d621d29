"""Row conditions: what they mean is decided here, and an engine only supplies the primitives.

Numbers and dates are compared in the engine. Text is judged in Python, one distinct value at a
time, because no engine folds labels or reads dates as we do; the engine gets the list of those
that qualify. Where a column has too many to list, the engine judges the plainly spelled ones.
"""

import datetime as dt
import json
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import Any
from zoneinfo import ZoneInfo

from gx_fairness.core import dates
from gx_fairness.core.columns import (
    MOST_LISTED,
    NUMBERS,
    SIGNS,
    TIMES,
    Columns,
    Expression,
    RemoteColumns,
)
from gx_fairness.core.errors import DataError, Private, UnfitColumnError, listing
from gx_fairness.core.labels import NUMBER, Label, as_number, fold, locate, normalize, read_number

_ASCII = "^[ -~]*$"
_ISO_DAY = "[1-9][0-9]{3}-[01][0-9]-[0-3][0-9]"
_ISO_TIME = "[ t][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?"
_UTC: dt.tzinfo = dt.timezone.utc
_YAML_TRUTH = {True: ("yes", "y", "on", "t"), False: ("no", "n", "off", "f")}
_SAMPLE = 1000
_MOST_UNPLAIN = 100_000


@dataclass(frozen=True, order=True)
class RowCondition:
    """A condition in GX's stored form, as JSON, with the settings that say how to read text.

    A time without a zone is meant in `timezone` or, without one, on the data's own clock. One that
    `is_edge` is no user's condition, but tells on which side of a date in `bins` a row lies.
    """

    tree: str
    exact_labels: bool = False
    date_format: str = ""
    text: str = field(default="", compare=False)
    timezone: str = ""
    is_edge: bool = False

    @property
    def columns(self) -> list[str] | None:
        """The columns that it reads. None if it is in an engine's own syntax."""
        leaves = list(leaves_of(json.loads(self.tree)))
        if not all("column" in leaf for leaf in leaves):
            return None
        sides = "column", "other_column"
        return [leaf[side]["name"] for leaf in leaves for side in sides if side in leaf]


@dataclass(frozen=True)
class Selection:
    """An expression that is true for the rows that meet a condition, and what to tell the user."""

    rows: Expression
    remarks: tuple[str, ...]


def select(condition: RowCondition, columns: Columns) -> Selection:
    """Resolve a condition against the types of the columns, once for each table."""
    if condition not in columns.selections:
        resolver = Resolver(condition, columns)
        try:
            rows = resolver.meets(json.loads(condition.tree))
        except DataError as error:
            what = "`bins`" if condition.is_edge else f"the row condition {condition.text}"
            raise type(error)(f"Cannot apply {what}. ", error) from error
        columns.selections[condition] = Selection(rows, tuple(dict.fromkeys(resolver.remarks)))
    selection: Selection = columns.selections[condition]
    return selection


def describe(node: Mapping[str, Any]) -> str:
    """Return a stored condition in GX's words, or as it was written if it is for the engine."""
    if "conditions" in node:
        return "(" + f" {node['type'].upper()} ".join(map(describe, node["conditions"])) + ")"
    if "column" not in node:
        return str(node["pass_through_filter"])
    name, value = node["column"]["name"], node.get("parameter")
    if "is_null" in node:
        return f"{name} IS {'NULL' if node['is_null'] else 'NOT NULL'}"
    if isinstance(value, list):
        value = f"({', '.join(map(str, value))})"
    return f"{name} {node['operator']} {node.get('other_column', {}).get('name', value)}"


def leaves_of(node: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    if "conditions" not in node:
        yield node
    for part in node.get("conditions", ()):
        yield from leaves_of(part)


@dataclass(frozen=True)
class _Reading:
    """One way to read text. The engine's `term` reads text that matches `plain` the same way."""

    read: Callable[[Sequence[Label]], Sequence[Any]]
    plain: str
    term: Callable[[RemoteColumns], Expression]
    constant: Callable[[Any], Any] = lambda value: value


class Resolver:
    """Turns the parts of one condition into an engine's expressions."""

    def __init__(self, condition: RowCondition, columns: Columns) -> None:
        self.columns, self.exact = columns, condition.exact_labels
        self.date_format = condition.date_format or None
        self.is_edge = condition.is_edge
        name = condition.timezone
        self.zone = None if not name else _UTC if name == "UTC" else ZoneInfo(name)
        self.remarks: list[str] = []

    def meets(self, node: Mapping[str, Any]) -> Expression:
        columns = self.columns
        if "conditions" in node:
            if not node["conditions"]:
                raise DataError("It has an empty list of conditions.")
            if node["type"] == "not":
                return columns.negate(self.meets(node["conditions"][0]))
            join = operator.and_ if node["type"] == "and" else operator.or_
            return reduce(join, map(self.meets, node["conditions"]))
        if node["type"] == "pass_through":
            return columns.verbatim(node["pass_through_filter"])
        column = node["column"]["name"]
        if node["type"] == "nullity":
            missing = self._is_missing(column)
            return missing if node["is_null"] else columns.negate(missing)
        sign = node["operator"]
        if "other_column" in node:
            return self._compare_columns(column, sign, node["other_column"]["name"])
        values = node["parameter"] if sign in ("IN", "NOT_IN") else [node["parameter"]]
        for value in values:
            if not isinstance(value, str | int | float):
                raise UnfitColumnError(
                    f"{value!r} is no single value. For a list, use IN or NOT_IN."
                )
        if sign in ("<", "<=", ">", ">="):
            return self._is_beyond(column, sign, values[0])
        is_blank = [isinstance(v, str) and not (self.exact or v.strip()) for v in values]
        values = [value for value, blank in zip(values, is_blank, strict=True) if not blank]
        equal, found = self._is_among(column, values)
        equal = equal | self._is_missing(column) if any(is_blank) else equal
        if absent := [value for value, occurs in zip(values, found, strict=True) if not occurs]:
            self.remarks.append(
                f"In the row condition, no row of column {column!r} matches "
                f"{listing(map(repr, absent))}."
            )
        # A null differs from every value, so it meets != and NOT_IN.
        return equal if sign in ("==", "IN") else columns.negate(equal)

    def _is_missing(self, column: str) -> Expression:
        missing = self.columns.is_missing(column)
        if self.exact or self.columns.type(column) in (*NUMBERS, *TIMES, "nested"):
            return missing
        blanks = [each for each in self._candidates(column, [""]) if fold(each) is None]
        return missing | self.columns.has_label(column, blanks)

    def _is_among(self, column: str, values: Sequence[Any]) -> tuple[Expression, list[bool]]:
        """The rows that have one of the values, and for each value whether any row has it."""
        columns, kind = self.columns, self.columns.type(column)
        spans = [self._span(column, value, ordering=False) for value in values]
        days = [self._is_within(column, *span, ordering=False) for span in spans if span]
        others = [value for value, span in zip(values, spans, strict=True) if not span]
        if kind in (*NUMBERS, "boxed_number"):
            others = [_as_number(column, value) for value in others]
        if kind in NUMBERS:
            equal, present = columns.has_number(column, others)
            found = [number in present for number in others]
        else:
            labels = self._candidates(column, others) if others else []
            hits = locate([[each] for each in others], [[e] for e in labels], self.exact, True)
            _refuse_near_misses(column, others, hits, labels)
            if labels and not all(hits) and not columns.is_plain(column):
                raise _not_plain(column, others[hits.index([])])
            equal = columns.has_label(column, [labels[place] for each in hits for place in each])
            found = list(map(bool, hits))
        of_days, of_others = iter(columns.hold_somewhere(days) if days else []), iter(found)
        return reduce(operator.or_, days, equal), [next(of_days if s else of_others) for s in spans]

    def _candidates(self, column: str, values: Sequence[Label]) -> list[Label]:
        """The column's labels or, if they are too many, those that could mean one of `values`."""
        if (columns := self._unlisted(column)) is None:
            return self.columns.labels(column)
        numbers = [number for number in map(as_number, values) if number is not None]
        words = [*(normalize(str(value)) for value in values), "true", "false"]
        near = columns.is_in(_normalized(columns, column), words)
        near |= columns.is_in(columns.number(column), list(map(float, numbers)))
        return _listed(columns, column, near | ~columns.fits(column, _ASCII))

    def _unlisted(self, *names: str) -> RemoteColumns | None:
        """The engine, if it must read these columns itself as one has too many labels to list."""
        columns = self.columns
        is_long = any(len(columns.labels(name)) > MOST_LISTED for name in names)
        return columns if is_long and isinstance(columns, RemoteColumns) else None

    def _is_beyond(self, column: str, sign: str, value: Any) -> Expression:
        columns, kind = self.columns, self.columns.type(column)
        if span := self._span(column, value, ordering=True):
            edge = span[sign in ("<=", ">")]
            start, end = (edge, None) if sign[0] == ">" else (None, edge)
            return self._is_within(column, start, end, ordering=True)
        if kind in NUMBERS:
            return columns.compare(columns.value(column), sign, _as_number(column, value))
        labels = self._filled(column)
        if kind == "ordered":
            if read_number(value) is not None and not columns.is_plain(column):
                raise _not_plain(column, value)
            (same,) = locate([[value]], [[each] for each in labels], self.exact)
            return columns.compare(columns.value(column), sign, labels[same[0]] if same else value)
        numeric = [read_number(each) is not None for each in labels]
        means_number = not isinstance(value, str) or (
            read_number(value) is not None and any(numeric)
        )
        if means_number or (labels and all(numeric)):
            return self._judge(column, self._numbers(column), [(sign, _as_number(column, value))])
        _refuse_misleading_order(column, value, labels)
        return self._judge(column, self._words(column), [(sign, self._word(value))])

    def _span(self, column: str, value: Any, ordering: bool) -> dates.Span | None:
        """The time that a value covers. None if it is not to be compared as a date."""
        kind, text = self.columns.type(column), str(value)
        moment = dates.read_certain(text, self.date_format)
        if kind in (*TIMES, "boxed_date"):
            with suppress(DataError):
                (moment,) = dates.read_column([text], self.date_format, column)
            if span := dates.span_of(text, moment) if moment else dates.month_or_year(text):
                return span
            raise _not_convertible(column, value)
        # Numbers can be dates too, such as 20260131.
        if moment and (read_number(value) is None or self.date_format):
            return dates.span_of(text, moment)
        period = dates.month_or_year(text)
        if kind in (*NUMBERS, "boxed_number"):
            is_digits = re.fullmatch("(%[YymdH])+", self.date_format or "")
            return period if period and is_digits and self._holds_dates(column) else None
        is_spelled_as_date = isinstance(value, str) and dates.looks_like_date(text)
        if not (period or is_spelled_as_date or (ordering and isinstance(value, str))):
            return None
        if not (self._holds_dates(column) or (ordering and is_spelled_as_date)):
            return None
        if is_spelled_as_date and not moment:
            moment = self._as_the_column_spells(column, text, ordering)
            if moment is None and not ordering:
                return None
        if span := dates.span_of(text, moment) if moment else period:
            return span
        raise _not_convertible(column, value)

    def _holds_dates(self, column: str) -> bool:
        texts = [str(each) for each in self._filled(column)[:_SAMPLE]]
        found = sum(
            dates.looks_like_date(text) or bool(dates.read_certain(text, self.date_format))
            for text in texts
        )
        return 2 * found >= len(texts) > 0

    def _as_the_column_spells(self, column: str, text: str, ordering: bool) -> dt.datetime | None:
        """None if the spelling is open and need not be settled, as the column has that label."""
        cells = [str(each) for each in self._filled(column)]
        day_format = self.date_format and re.split("[ T]%[HI]", self.date_format)[0]
        try:
            return (
                dates.read_certain(text, day_format)
                or dates.read_column([text, *cells], self.date_format, column)[0]
            )
        except DataError:
            if ordering or fold(text) not in map(fold, cells):
                raise
            return None

    def _is_within(
        self, column: str, start: dt.datetime | None, end: dt.datetime | None, ordering: bool
    ) -> Expression:
        columns, kind = self.columns, self.columns.type(column)
        bounds = [(sign, edge) for sign, edge in ((">=", start), ("<", end)) if edge]
        zone: dt.tzinfo | None = self.zone
        own = columns.zone(column) if kind in TIMES else None
        if own or kind == "instant":
            bounds = [(sign, dates.in_zone(edge, zone or own or _UTC)) for sign, edge in bounds]
        if bounds[0][1].tzinfo:
            zone = _UTC
        bounds = [(sign, dates.on_clock(edge, _UTC)) for sign, edge in bounds]
        if kind not in TIMES:
            return self._judge(column, self._moments(column, ordering, zone), bounds)
        return reduce(operator.and_, (columns.compare_time(column, *each) for each in bounds))

    def _judge(
        self, column: str, reading: _Reading, bounds: Sequence[tuple[str, Any]]
    ) -> Expression:
        """The rows whose text, read in that way, lies within all the bounds."""
        (labels, is_plain), by_engine = self._divide(column, reading), []
        if is_plain is not None and isinstance(engine := self.columns, RemoteColumns):
            term = reading.term(engine)
            tests = (engine.compare(term, sign, reading.constant(each)) for sign, each in bounds)
            by_engine = [reduce(operator.and_, tests, is_plain)]
        chosen = [
            label
            for label, value in zip(labels, reading.read(labels), strict=True)
            if value is not None and all(SIGNS[sign](value, bound) for sign, bound in bounds)
        ]
        return reduce(operator.or_, by_engine, self.columns.has_label(column, chosen))

    def _divide(self, column: str, reading: _Reading) -> tuple[list[Label], Expression | None]:
        """The labels to read in Python and, if they are not all, the rows left to the engine."""
        if (engine := self._unlisted(column)) is None:
            return self.columns.labels(column), None
        is_plain = engine.fits(column, reading.plain)
        return _listed(engine, column, ~is_plain), is_plain

    def _compare_columns(self, first: str, sign: str, second: str) -> Expression:
        """A row with a null in either column meets no such comparison, as GX has it."""
        columns, names = self.columns, (first, second)
        kinds = list(map(columns.type, names))
        texts = [n for n, kind in zip(names, kinds, strict=True) if kind not in (*NUMBERS, *TIMES)]
        labels = [label for name in texts for label in self._filled(name)]
        if set(kinds) & set(NUMBERS) and set(kinds) & {*TIMES, "boxed_date"}:
            raise DataError(f"Of columns {first!r} and {second!r}, one holds dates, one numbers.")
        reading: Callable[[str], _Reading] = self._words
        typed = columns.value
        if set(kinds) & set(TIMES) or any(
            dates.looks_like_date(str(each)) and read_number(each) is None for each in labels
        ):
            reading, typed = self._moments, columns.seconds
        elif len(texts) < 2 or all(read_number(each) is not None for each in labels):
            reading = self._numbers
        elif kinds == ["ordered"] * 2 and sign not in ("==", "!="):
            texts = []
        terms = {name: typed(name) for name in names if name not in texts}
        terms |= self._text_terms({name: reading(name) for name in texts}, alone=not terms)
        return columns.compare_terms(terms[first], sign, terms[second])

    def _text_terms(self, readings: Mapping[str, _Reading], alone: bool) -> dict[str, Expression]:
        """For each text column, an expression that sorts as its values do."""
        if (columns := self._unlisted(*readings)) is None:
            labels = {name: self.columns.labels(name) for name in readings}
            values = {name: readings[name].read(labels[name]) for name in readings}
            known = sorted({value for each in values.values() for value in each} - {None})
            place = {value: _sortable(value, rank) for rank, value in enumerate(known)}
            return {
                name: self.columns.look_up(name, labels[name], [place.get(each) for each in own])
                for name, own in values.items()
            }
        for name, reading in readings.items():
            odd = _listed(columns, name, ~columns.fits(name, reading.plain))
            if any(each is not None for each in reading.read(odd)) or not (
                alone or reading.plain == NUMBER
            ):
                raise DataError(
                    f"Column {name!r} has more than {MOST_LISTED:,} distinct texts, too many to "
                    "compare with another column. Compare the two in a query."
                )
        return {
            name: columns.case([(columns.fits(name, reading.plain), reading.term(columns))])
            for name, reading in readings.items()
        }

    def _filled(self, column: str) -> list[Label]:
        return [label for label in self.columns.labels(column) if str(label).strip()]

    def _word(self, label: Label) -> str | None:
        return str(label) if self.exact else normalize(str(label)) or None

    def _words(self, column: str) -> _Reading:
        def term(engine: RemoteColumns) -> Expression:
            return engine.text(column) if self.exact else _normalized(engine, column)

        return _Reading(lambda labels: list(map(self._word, labels)), "^[ -~]*[!-~] *$", term)

    def _numbers(self, column: str) -> _Reading:
        return _Reading(
            lambda labels: [read_number(label, column) for label in labels],
            NUMBER,
            lambda engine: engine.number(column),
            float,
        )

    def _moments(
        self, column: str, ordering: bool = True, zone: dt.tzinfo | None = _UTC
    ) -> _Reading:
        """Text that is no date differs from every date, but has no place in their order."""

        def read(labels: Sequence[Label]) -> list[dt.datetime | None]:
            moments = dates.read_column(list(map(str, labels)), self.date_format, column)
            pairs = zip(labels, moments, strict=True)
            strays = [label for label, moment in pairs if not moment and str(label).strip()]
            if strays and (ordering or not self._has_a_date(column, moments)):
                raise dates.not_a_date(column, strays[0])
            if self.is_edge:
                dates.require_century(column, labels, moments)
            return [moment and dates.on_clock(moment, zone) for moment in moments]

        def term(engine: RemoteColumns) -> Expression:
            spaced = engine.call("replace", _normalized(engine, column), "t", " ")
            return engine.call("replace", spaced, "z", "")

        offset = {None: "(z|[+-][0-9:]+)?", _UTC: "(z|[+]00(:00)?)?"}.get(zone, "")
        # With the day before the month, text that looks like ISO is not.
        plain = (
            "^$" if "%Y-%d" in (self.date_format or "") else f"^{_ISO_DAY}({_ISO_TIME}{offset})?$"
        )
        return _Reading(read, plain, term, _shortest_iso)

    def _has_a_date(self, column: str, moments: Sequence[dt.datetime | None]) -> bool:
        return any(moments) or any(dates.read_certain(str(each)) for each in self._filled(column))


def _normalized(engine: RemoteColumns, column: str) -> Expression:
    """What `normalize` gives for ASCII text."""
    return engine.call("lower", engine.call("trim", engine.text(column)))


def _listed(engine: RemoteColumns, column: str, where: Expression) -> list[Label]:
    if len(labels := engine.labels_where(column, where, _MOST_UNPLAIN)) > _MOST_UNPLAIN:
        raise DataError(
            f"Column {column!r} has more than {_MOST_UNPLAIN:,} distinct values that the engine "
            "cannot read by itself. Convert it to a date or a number in a query."
        )
    return labels


def _shortest_iso(moment: dt.datetime) -> str:
    """Without trailing zeros, so that it sorts before every other spelling of the same moment."""
    day, time = moment.isoformat(" ", "microseconds").split()
    return f"{day} {time.rstrip('0:.')}".rstrip()


def _sortable(value: Any, rank: int) -> float:
    if isinstance(value, dt.datetime):
        return value.replace(tzinfo=dt.timezone.utc).timestamp()
    return float(rank if isinstance(value, str) else value)


def _as_number(column: str, value: Any) -> int | float:
    number = as_number(value) if read_number(value) is None else read_number(value)
    if number is None or math.isnan(number):
        raise UnfitColumnError(f"Column {column!r} holds numbers, and {value!r} is none.")
    return int(number) if abs(number) < 2**63 and number == int(number) else float(number)


def _not_convertible(column: str, value: Any) -> DataError:
    return UnfitColumnError(
        f"Column {column!r} holds dates, and {value!r} cannot be read as one. "
        "Write it like 2026-01-31, or set date_format."
    )


def _not_plain(column: str, value: Any) -> DataError:
    return UnfitColumnError(
        f"Column {column!r} holds neither text, numbers nor dates, so what {value!r} means there "
        "is in doubt. Convert the column to one of those."
    )


def _refuse_near_misses(
    column: str, values: Sequence[Any], hits: Sequence[Sequence[int]], labels: Sequence[Label]
) -> None:
    """YAML reads an unquoted 01 as the number 1 and yes as true, which are other labels."""
    for value in (value for value, hit in zip(values, hits, strict=True) if not hit):
        number = read_number(value) if not isinstance(value, str) or "." in value else None
        words = _YAML_TRUTH[value] if isinstance(value, bool) else ()
        for label in labels if number is not None else ():
            if read_number(label) == number or fold(label) in words:
                raise UnfitColumnError(
                    f"No row of column {column!r} has {value!r}, but some have ",
                    Private(f"the text {label!r}", "text that reads alike"),
                    ". If that is meant, write it so, in quotes.",
                )


def _refuse_misleading_order(column: str, value: str, labels: Sequence[Label]) -> None:
    """By the alphabet `$900` is more than `$1,200`, and `Q4 2025` later than `Q1 2026`."""

    def shape(text: object) -> str:
        return re.sub(r"[^\W\d]+", "a", re.sub(r"\d", "9", str(text).strip()))

    runs = list(map(len, re.findall(r"\d+", value)))
    if not runs:
        return
    other = next((label for label in labels if shape(label) != shape(value)), None)
    ends_in_year = len(runs) > 1 and runs[0] != 4 and runs[-1] in (2, 4) and ":" not in value
    if other is not None or ends_in_year:
        raise DataError(
            f"Column {column!r} holds text",
            Private(f" such as {other or value!r}"),
            f", which has no sure order beside {value!r}. Convert it to numbers, set date_format, "
            "or list the values with IN.",
        )
