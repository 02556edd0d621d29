"""Measure a DataFrame, see what each threshold would cost, and compare the two repairs."""

from loans import FIELDS, applications

import gx_fairness

loans = applications()
measured = gx_fairness.measure(loans, **FIELDS)
print(measured, measured.subgroups, sep="\n\n")

expectation = gx_fairness.ExpectIntersectionalDisparityToBeBelow(threshold=0.1, **FIELDS)
print(gx_fairness.tradeoff(loans, expectation))
for repair in (
    gx_fairness.undersample(loans, [expectation]),
    gx_fairness.reweigh(loans, [expectation]),
):
    print(f"{repair.status}: {repair.summary}")
