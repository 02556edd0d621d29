"""Fillings and tallies as Spark SQL. Built from columns, each would take many calls to Java."""

from collections.abc import Iterable, Sequence

from gx_fairness.core import placeholders
from gx_fairness.core.counts import Tally
from gx_fairness.core.placeholders import EMPTY, FILLED, OTHER_DOUBTFUL, OTHER_PLACEHOLDER


def _case(branches: Iterable[tuple[str, object]], default: object = "NULL") -> str:
    return f"CASE {' '.join(f'WHEN {a} THEN {b}' for a, b in branches)} ELSE {default} END"


def of_text(column: str, is_collated: bool) -> str:
    text = f"collate({column}, 'UTF8_BINARY')" if is_collated else f"CAST({column} AS STRING)"

    def fits(pattern: str) -> str:
        # In hexadecimal, as a setting decides what a backslash means in a literal.
        return f"lower({text}) RLIKE CAST(X'{pattern.encode().hex()}' AS STRING)"

    which = _case(((fits(a), b) for a, b in placeholders.FILLINGS), OTHER_PLACEHOLDER)
    return _case([(f"{column} IS NULL", EMPTY), (fits(placeholders.SUSPECT), which)], FILLED)


def of_number(column: str) -> str:
    number, known = f"CAST({column} AS DOUBLE)", placeholders.OF_NUMBERS
    named = ((f"{number} = {a}", b) for a, b in known.items() if b < OTHER_DOUBTFUL)
    suspect = f"{number} IN ({', '.join(map(str, known))})", _case(named, OTHER_DOUBTFUL)
    return _case([(f"{column} IS NULL OR isnan({number})", EMPTY), suspect], FILLED)


def of_other(column: str) -> str:
    return _case([(f"{column} IS NULL", EMPTY)], FILLED)


def part(place: int) -> str:
    """Return the name of a computed column."""
    return f"p{place}"


def total(tally: Tally, fillings: Sequence[int], people: int | None) -> str:
    (low, high), size = tally.fillings, 1 if people is None else part(people)
    tests = [f"{part(place)} BETWEEN {low} AND {high}" for place in fillings]
    if tally.merge == "sum":
        return _case(((test, size) for test in tests), 0)
    return _case([(f"{tests[0]} AND {size} > 0", part(fillings[0]))])
