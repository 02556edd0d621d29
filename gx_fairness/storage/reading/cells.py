"""From cells as typed to numbers, booleans and nulls."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gx_fairness.core.counts import Array
from gx_fairness.core.errors import DataError, Private
from gx_fairness.storage.batches import as_arrow, is_coded
from gx_fairness.storage.spool import Spooled

# What the suite does with a column. It computes nothing with a code, and does not name the others.
Role = Literal["amount", "label", "code", "other"]
# What a look at the whole column has decided to do with any of its cells.
Convert = Callable[[pd.Series], pd.Series]

# No leading zeros, and no more digits than a float holds: such cells are codes.
WHOLE = "(0|[1-9][0-9]{0,14})"
# How a number prints: no plus sign, no padding, and no zeros at the end but that of `41.0`.
PRINTED = f"0([.]0)?|-?([1-9][0-9]{{0,14}}([.]0)?|{WHOLE}[.][0-9]*[1-9])"
MOST_PRINTED = 16  # characters, so that a float holds every digit
_SIGN_BEFORE, _SIGN_AFTER = r"^([-+]?)\p{Sc}\pZ?([-+.,0-9])", r"([0-9])\pZ?\p{Sc}$"
THOUSANDS = {".": ", \u00a0\u202f'", ",": ". \u00a0\u202f'"}


def _number_pattern(mark: str, thousands: str) -> str:
    """Return a pattern for numbers with this decimal mark, for Python and for Arrow."""
    whole = f"({WHOLE}|[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}}){{1,4}})"
    return f"[-+]?({whole}|{whole}?[{mark}][0-9]+)([eE][-+][0-9]{{1,3}})?"


_PATTERNS = {mark: re.compile(_number_pattern(mark, others)) for mark, others in THOUSANDS.items()}
_OTHER_MARK = str.maketrans(".,", ",.")
TRUTH = "[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]"


class Texts:
    """The cells of a column, batch by batch. Those that recur may be there only once."""

    def __init__(self, batches: Iterable[pa.Array], name: object = None) -> None:
        self._batches, self.name = Spooled(batches), name

    @classmethod
    def of(cls, batches: Iterable[pd.Series], name: object = None) -> "Texts":
        return cls((as_arrow(e.cat.categories if is_coded(e) else e) for e in batches), name)

    def __iter__(self) -> Iterator[pa.Array]:
        return iter(self._batches)

    def __bool__(self) -> bool:
        return any(map(len, self))

    def map(self, change: Callable[[pa.Array], pa.Array]) -> "Texts":
        return Texts(map(change, self), self.name)

    def all_are(self, pattern: str) -> bool:
        return all(_are(each, pattern).all() for each in self)

    def any_has(self, pattern: str) -> bool:
        return any(_have(each, pattern).any() for each in self)

    def distinct(self) -> pa.Array:
        return pa.chunked_array(list(self), pa.large_string()).unique()


def _have(texts: pa.Array, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(texts, pattern), dtype=bool)


def _are(texts: pa.Array, pattern: str) -> Array:
    return _have(texts, f"^({pattern})$")


def _numbers(texts: pa.Array, decimal: str) -> Array:
    """Of texts that are numbers with this decimal mark."""
    if pc.all(pc.ascii_is_decimal(texts)).as_py():  # such as IDs, of which there are many
        return np.asarray(texts.cast(pa.float64()))
    digits = pc.replace_substring_regex(texts, rf"[^0-9eE+\-{decimal}]", "")
    pointed = pc.replace_substring(digits, ",", ".").to_numpy(zero_copy_only=False)
    return np.asarray(pointed.astype(float) + 0.0)  # without a negative zero


def _as_integers(column: pd.Series) -> pd.Series:
    return as_arrow(column).cast(pa.int64()).to_pandas().set_axis(column.index)


def _without_currency(texts: pa.Array) -> pa.Array:
    """Drop a currency sign that stands before or after a number."""
    texts = pc.replace_substring_regex(texts, _SIGN_BEFORE, r"\1\2")
    return pc.replace_substring_regex(texts, _SIGN_AFTER, r"\1")


def marks_of(cell: str) -> list[str]:
    """Return the decimal marks under which a cell is a number, with or without a currency sign."""
    bare = "".join(each for each in cell if unicodedata.category(each) != "Sc").strip()
    return [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(bare)]


def evident_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some cells are numbers with one mark only and none with the other."""
    marks = {fitting[0] for fitting in map(marks_of, cells) if len(fitting) == 1}
    return marks.pop() if len(marks) == 1 else None


def are_numbers(cells: Texts, mark: str) -> bool:
    """Whether every cell with a digit is a number with this decimal mark."""
    with_digits = cells.map(lambda each: _bare(each.filter(_have(each, "[0-9]"))))
    return with_digits.all_are(_PATTERNS[mark].pattern)


def _bare(texts: pa.Array) -> pa.Array:
    return _without_currency(pc.utf8_trim_whitespace(texts))


def with_other_mark(column: pd.Series, mark: str) -> pd.Series:
    """Numbers with this decimal mark, spelled with the other. Text stays as it is."""
    is_number = _are(_bare(as_arrow(column)), _PATTERNS[mark].pattern)
    return column.mask(is_number, column.str.translate(_OTHER_MARK))


def _survive(texts: Texts, mark: str) -> bool:
    """Whether each text is what its number prints as, and no two are one number."""
    if mark != ".":  # a point among them separates thousands, which no number prints
        if texts.any_has("[.]"):
            return False
        texts = texts.map(lambda each: pc.replace_substring(each, mark, "."))
    if texts.any_has("[.]0$") and texts.any_has("^[^.]*$"):
        return False
    for batch in texts:
        is_short = np.asarray(pc.utf8_length(batch)) <= MOST_PRINTED
        others = batch.filter(~(is_short & _are(batch, PRINTED)))
        if not _are(others, _PATTERNS["."].pattern).all():
            return False
        if list(map(repr, _numbers(others, ".").tolist())) != others.to_pylist():
            return False
    return True


def _currency_signs(texts: Texts) -> set[str]:
    signed = (each.filter(_have(each, r"\p{Sc}")) for each in texts)
    signs = (pc.replace_substring_regex(each, r"\P{Sc}", "").unique() for each in signed)
    return set("".join(sign for each in signs for sign in each.to_pylist()))


class _Reading(NamedTuple):
    kind: Literal["truths", "whole numbers", "numbers", "text"]
    convert: Convert


class Typing:
    """`decimal` is the mark that was set; `likely` is the one that the rest of the file uses."""

    def __init__(
        self, null_values: Collection[str], decimal: str | None, likely: str | None = None
    ) -> None:
        self.nulls = {"", *(each.strip() for each in null_values)}
        self.marks, self.likely = [decimal] if decimal else list(_PATTERNS), likely

    def judged(self, cells: Texts, role: Role) -> Convert:
        if role == "code":
            return self._stored(cells, self.likely or ".", role) or self._labels
        return self._read(cells, role, self.likely).convert

    def stored(self, cells: Texts, mark: str, role: Role = "other") -> Convert:
        """For a format with types. A column stays text unless every cell survives as a number.

        The exception is an amount, which is the number that was judged.
        """
        return self._stored(cells, mark, role) or self.text

    def text(self, column: pd.Series) -> pd.Series:
        """The cells as typed, with nulls for the empty ones and for `null_values`."""
        texts = as_arrow(column)
        return column.where(self._are_known(texts) | np.asarray(pc.utf8_is_space(texts)))

    def _stored(self, cells: Texts, mark: str, role: Role) -> Convert | None:
        if cells and cells.all_are(WHOLE) and not self._has_nulls(cells):
            return _as_integers  # which spares IDs the rest
        kind, convert = self._read(cells, role, mark)
        if kind == "text":
            return None
        texts = cells.map(lambda each: each.filter(self._are_known(each)))
        if kind == "truths":
            words = texts.distinct().to_pylist()
            is_kept = len({*map(str.lower, words)}) == len(words) and all(map(str.isalpha, words))
            return convert if is_kept or role == "amount" else None
        if not (role == "amount" or _survive(texts, mark)):
            return None
        if kind == "numbers" and texts.all_are(f"-?{WHOLE}"):
            return lambda column: convert(column).astype("Int64")  # or a null would make 7.0 of 7
        return convert

    def _read(self, cells: Texts, role: Role, likely: str | None) -> _Reading:
        text = _Reading("text", self._labels)
        present = cells.map(self._present)
        if not present:
            return text
        if present.all_are(TRUTH):
            dtype = object if self._has_nulls(cells) else bool
            return _Reading("truths", partial(self._truths, dtype))
        signs = _currency_signs(present) if role == "amount" else set()
        if signs:
            present = present.map(_without_currency)
        if (mark := self._mark(present, likely, is_needed=role == "amount")) is None:
            return text
        if len(signs) > 1:
            raise DataError(
                f"Column {cells.name!r} holds amounts in {len(signs)} currencies",
                Private(f" ({' and '.join(sorted(signs))})"),
                ". Convert them to one.",
            )
        if role == "label":  # as labels, "1.1" and "1.10" are two
            spellings = present.distinct()
            if len(np.unique(_numbers(spellings, mark))) < len(spellings):
                return text
        is_whole = not (self._has_nulls(cells) or present.any_has("[.,]"))
        if is_whole and present.any_has("[eE]"):  # fifteen digits without an exponent always are
            found = (_numbers(each, mark) for each in present)
            is_whole = all((abs(own) < 2**53).all() and not (own % 1).any() for own in found)
        convert = partial(self._numbers, mark, np.int64 if is_whole else float)
        return _Reading("whole numbers" if is_whole else "numbers", convert)

    def _mark(self, texts: Texts, likely: str | None, is_needed: bool) -> str | None:
        """The decimal mark under which all the texts are numbers."""
        marks = [mark for mark in self.marks if texts.all_are(_PATTERNS[mark].pattern)]
        if len(marks) < 2:
            return next(iter(marks), None)
        if likely:
            return likely
        for batch in (each.filter(_have(each, "[.,]")) for each in texts):
            first, second = (_numbers(batch, mark) for mark in marks)
            for place in np.flatnonzero(first != second):
                if not is_needed:
                    return None
                raise DataError(
                    f"In column {texts.name!r}, ",
                    Private(
                        f"{batch[place].as_py()!r} could be {first[place]:g} or {second[place]:g}",
                        "a number can be read in two ways",
                    ),
                    '. Under data, set `decimal: "."` or `decimal: ","`.',
                )
        return marks[0]

    def _are_known(self, texts: pa.Array) -> Array:
        nulls = pa.array(self.nulls, texts.type)
        return ~np.asarray(pc.is_in(pc.utf8_trim_whitespace(texts), nulls), dtype=bool)

    def _has_nulls(self, cells: Texts) -> bool:
        return not all(self._are_known(each).all() for each in cells)

    def _present(self, texts: pa.Array) -> pa.Array:
        return pc.utf8_trim_whitespace(texts.filter(self._are_known(texts)))

    def _labels(self, column: pd.Series) -> pd.Series:
        return column.where(self._are_known(as_arrow(column)))

    def _truths(self, dtype: type, column: pd.Series) -> pd.Series:
        texts = as_arrow(column)
        truths = _have(texts, "[Tt]").astype(object)
        truths[~self._are_known(texts)] = None
        return pd.Series(truths, column.index, dtype)

    def _numbers(self, mark: str, dtype: type, column: pd.Series) -> pd.Series:
        texts, numbers = as_arrow(column), np.full(len(column), np.nan)
        numbers[self._are_known(texts)] = _numbers(self._present(texts), mark)
        return pd.Series(numbers.astype(dtype), column.index)
