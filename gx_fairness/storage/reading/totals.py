"""Rows of totals, which can look just like people, and so are neither counted nor dropped."""

import re
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from gx_fairness.core.errors import DataError, Private
from gx_fairness.storage.reading.cells import Role
from gx_fairness.storage.reading.grid import Grid, cells_that
from gx_fairness.storage.reading.layout import is_blank
from gx_fairness.storage.reading.strays import IF_INTENDED

_SUM = r"(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt\w*)\b.{0,20}"
_TOTAL = re.compile(rf"{_SUM}|(grand )?(average|mean)\b.{{0,20}}", re.IGNORECASE)
_FOOTER_ROWS = 5


def refuse_totals(body: Grid) -> None:
    """Raise if one of the last rows starts with a word for totals, and no earlier row has it."""
    tail = body.tail(_FOOTER_ROWS)
    for offset, row in enumerate(tail.to_numpy()):
        place, cell = next((index, each) for index, each in enumerate(row) if not is_blank(each))
        if not _TOTAL.fullmatch(str(cell).strip()):
            continue
        if sum((cells == cell).sum() for cells in body.column(place)) == sum(tail[place] == cell):
            raise DataError(
                "A row near the end starts ",
                Private(f"with {cell!r}, "),
                f"like a totals row. Under data, set `skip_footer: {len(tail) - offset}` to leave "
                "it out, or `skip_footer: 0` to count it.",
            )


def refuse_sums(body: Grid, roles: Mapping[int, Role]) -> None:
    """Raise if the rows with a label such as `Total` add up to all the others, wherever they are.

    The word alone does not tell, as a disability can be total.
    """
    amounts = [place for place, role in roles.items() if role == "amount"]

    def totals(label: int) -> Iterator[pd.DataFrame]:
        for batch in body:
            if (is_total := cells_that(batch.columns[label](), _name_sums)).any():
                yield batch.frame(amounts)[is_total]

    for label in (place for place, role in roles.items() if role == "label" and amounts):
        if (first := next(totals(label), None)) is None:
            continue
        for amount in amounts:
            own = _sum(rows[amount] for rows in totals(label))
            if own and 2 * own == _sum(body.column(amount)):
                raise DataError(
                    f"Row {first.index[0]:,} and those with its label are the totals of the other "
                    f"rows, so everyone would count twice. Remove them. {IF_INTENDED}"
                )


def _name_sums(cells: pd.Series) -> pd.Series:
    return cells.astype(str).str.strip().str.fullmatch(f"{_SUM}|all", case=False, na=False)


def _sum(column: Iterable[pd.Series]) -> float:
    """Add up a column by its digits, so that it does not matter what separates the thousands."""
    digits = (cells.astype(str).str.replace(r"\D", "", regex=True) for cells in column)
    return float(sum(pd.to_numeric(cells, errors="coerce").sum() for cells in digits))
