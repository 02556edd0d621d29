"""The columns of a table of subgroups say what they hold."""

import pandas as pd
import pytest

from tests.reports.support import disparity, elements, record, report, text_of


@pytest.mark.parametrize(
    ("criterion", "heading", "rate"),
    [
        ("equal_opportunity", "Wrongly unfavorable", "25.0%"),
        ("predictive_equality", "Wrongly favorable", "20.0%"),
        ("predictive_parity", "Wrong predictions", "28.6%"),
    ],
)
def test_a_column_of_errors_names_their_kind(tmp_path, criterion, heading, rate):
    pairs = [(1, 1)] * 30 + [(1, 0)] * 10 + [(0, 1)] * 12 + [(0, 0)] * 48
    frame = pd.DataFrame([(g, *pair) for g in "ab" for pair in pairs], columns=["g", "y", "p"])
    check = disparity(prediction_column="p", criterion=criterion)
    table = elements(report(tmp_path, record(frame, [check])).checks[0], "table")[-1]
    headings, row, _ = map(text_of, elements(table, "tr"))
    assert (headings.endswith(heading), row.endswith(rate)) == (True, True)
