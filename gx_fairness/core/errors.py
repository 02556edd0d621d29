"""The exceptions, and the wording that their messages share."""

import difflib
import importlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType

from gx_fairness.core.secrets import without_passwords

# They have no glyph, some reorder the text around them, and half a pair cannot be encoded.
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
OUT_OF_MEMORY = (
    "The machine ran out of memory. Give the job more, or judge fewer rows, subgroups or segments "
    "at once."
)


@dataclass(frozen=True)
class Private:
    """A part of a message that may quote the data, and what takes its place in the public text."""

    text: str
    public: str = ""


class FairnessError(Exception):
    """Base of every error that gx_fairness raises on purpose.

    The message is given in parts: text, `Private` text, and other exceptions. What an exception
    of another library says is private, since it may quote a value.

    >>> error = FairnessError("Column 'pay' holds ", Private("'Ann'", "text"), ".")
    >>> str(error), error.public
    ("Column 'pay' holds 'Ann'.", "Column 'pay' holds text.")

    Attributes:
        public: The message without any cell of the data, for all that is stored or passed on.
    """

    def __init__(self, *parts: "str | Private | BaseException") -> None:
        texts = [_both_texts(part) for part in parts]
        super().__init__("".join(part.text for part in texts))
        self.public = "".join(part.public for part in texts)

    def reworded(self, change: Callable[[str], str]) -> "FairnessError":
        """Return an error of the same type, with this change made to both of its texts."""
        return type(self)(Private(change(str(self)), change(self.public)))


def _both_texts(part: str | Private | BaseException) -> Private:
    if isinstance(part, Private):
        return part
    if isinstance(part, FairnessError):
        return Private(str(part), part.public)
    if isinstance(part, OSError) and part.errno and part.errno > 0:
        return Private(str(part), os.strerror(part.errno))
    if isinstance(part, MemoryError):
        return Private(OUT_OF_MEMORY, OUT_OF_MEMORY)
    if isinstance(part, BaseException):
        return withheld(str(part), type(part).__name__)
    return Private(part, part)


def because(public: str, reason: str) -> Private:
    """Return a sentence with its reason, which may name a subgroup and so is private."""
    return Private(f"{public} {reason}", public)


def withheld(text: str, kind: str) -> Private:
    """Mark another program's error message as private. Its kind or code is public."""
    return Private(text, f"{kind} (its text is withheld, as it may quote the data)")


def as_fairness_error(error: Exception) -> FairnessError:
    """Word any exception as one of ours, without the secrets of URLs."""
    if isinstance(error, MemoryError):
        return DataError(OUT_OF_MEMORY)
    if not isinstance(error, FairnessError):
        reason = Private(f": {error}", ", whose text is withheld as it may quote the data")
        error = FairnessError(f"Unexpected {type(error).__name__}", reason)
    return error.reworded(without_passwords)


def public_text(error: Exception) -> str:
    """Return what may be stored or passed on of any exception."""
    return as_fairness_error(error).public


@contextmanager
def raising_in_public() -> Iterator[None]:
    """Raise only the public text. GX stores an exception's text, and those of its causes."""
    try:
        yield
    except Exception as error:
        ours = as_fairness_error(error)
        raise type(ours)(ours.public) from None


class ConfigError(FairnessError, ValueError):
    """A setting is missing, out of range, or at odds with another."""


class DataError(FairnessError, ValueError):
    """The data cannot be read, counted or written."""


class UnfitColumnError(DataError):
    """A column is missing, or its values cannot serve as they are asked to.

    Whoever only tries a column out may pass over this error and no other. Any other may be one of
    the machine or the database, which says nothing about the column.
    """


class TooManyCellsError(UnfitColumnError):
    """A grouping is too fine to be counted."""


class UnmeasurableError(DataError):
    """The data was counted, but the counts do not allow a verdict."""


def listing(items: Iterable[object], most: int = 12, separator: str = ", ") -> str:
    """Join items for a message, and cut a long list short.

    >>> listing("abcd", most=2)
    'a, b and 2 more'
    """
    texts = [str(item) for item in items]
    shown = separator.join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def did_you_mean(name: object, valid: Iterable[object]) -> str:
    """Return a sentence with the nearest valid name, or nothing if none is near."""
    nearest = _nearest(name, valid)
    return f" Did you mean {nearest!r}?" if nearest else ""


def _nearest(name: object, valid: Iterable[object]) -> str | None:
    by_lower = {str(each).lower(): str(each) for each in valid}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower, n=1)
    return by_lower[nearest[0]] if nearest else None


def require_columns(wanted: Iterable[str], existing: Iterable[object]) -> None:
    """Raise unless each wanted column exists exactly once."""
    names = list(existing)
    for column in wanted:
        if column not in names:
            raise UnfitColumnError(f"There is no column {column!r}. ", other_columns(column, names))
        if names.count(column) > 1:
            places = listing(place for place, name in enumerate(names, 1) if name == column)
            full = f"{names.count(column)} columns are named {column!r}"
            public = f"Columns {places} have the same name"
            raise UnfitColumnError(Private(full, public), ". Rename them.")


def other_columns(missing: str, names: Sequence[object]) -> Private:
    """Say which columns there are. Without a header, their names are a person's cells."""
    full = f"{did_you_mean(missing, names)} The columns are: {listing(map(repr, names), most=50)}."
    public = f"There are {len(names):,} column(s)."
    if nearest := _nearest(missing, names):
        public += f" Number {list(map(str, names)).index(nearest) + 1} has a similar name."
    return Private(full.lstrip(), public)


def changed_meanwhile() -> DataError:
    return DataError("The data changed between two counts. Use a snapshot or a past window.")


def column_taken(column: str) -> ConfigError:
    """The refusal to add weights under a name that the data has."""
    return ConfigError(f"The data has a column {column!r} already. Set another weight_column.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ConfigError(
            f"This needs {module}, from the {extra!r} extra. "
            f'In a clone of gx_fairness, run: pip install ".[{extra}]"'
        ) from error


def escape_controls(text: str) -> str:
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
