"""A seeded quarter of nightly runs, in which all goes wrong that a scheduler can get wrong."""

import datetime as dt
import re
from collections import Counter
from itertools import groupby

import numpy as np
import pandas as pd
import pytest

import gx_fairness as gxf
from gx_fairness.history.records import store
from gx_fairness.history.records.ledger import Ledger
from gx_fairness.reports import outbox
from gx_fairness.results.record import RunRecord
from tests.cli.conftest import PSI
from tests.history.support import in_force
from tests.pipeline.test_notifications import hook
from tests.support import FIELDS

__all__ = ["hook"]

FIRST, NIGHTS = dt.date(2026, 1, 1), 90
CHECKS = [
    PSI | {"name": "monitored", "segment_by": ["country"]},
    {"type": "expect_subgroup_rates_to_be_near", "name": "nightly", "threshold": 0.07},
]


class Killed(BaseException):
    pass


def decisions(random):
    """Women in FR are worse off in days 10 to 29, and those in DE from day 65 on."""
    cells = []
    for day in range(NIGHTS):
        for country, is_unfair in ("FR", 10 <= day < 30), ("DE", day >= 65):
            for g, rate in ("m", 0.6), ("f", 0.35 if is_unfair else 0.6):
                for delay, size in enumerate(random.permutation([160, 30, 10])):
                    hits = random.binomial(size, rate)
                    for y, n in (1, hits), (0, size - hits):
                        cells.append((FIRST + dt.timedelta(day), day + delay, country, g, y, n))
    return pd.DataFrame(cells, columns=["day", "arrives", "country", "g", "y", "n"])


class Scheduler:
    def __init__(self, config, random, hook, monkeypatch):
        self.config, self.random, self.hook = config, random, hook
        self.rows, self.mishaps = decisions(random), Counter()
        self.waiting, self.is_calm = [], False
        new = RunRecord.new.__func__

        def by_a_bad_clock(cls, time=None, **fields):
            error = dt.timedelta(random.uniform(-40, 40) * self.happens("clock error", 0.1))
            return new(cls, dt.datetime.now(dt.timezone.utc) + error, **fields)

        monkeypatch.setattr(RunRecord, "new", classmethod(by_a_bad_clock))
        for module, name in (store, "save"), (outbox, "send"), (outbox, "write_text"):
            monkeypatch.setattr(module, name, self.interrupted(getattr(module, name)))

    def happens(self, mishap, chance):
        does = not self.is_calm and self.random.random() < chance
        self.mishaps[mishap] += does
        return does

    def interrupted(self, step):
        """Before a step, another run may go by. Before or after it, this one may be killed."""

        def with_mishaps(*arguments):
            if self.waiting:
                self.run(*self.waiting.pop())
            if self.happens("kill", 0.04):
                raise Killed
            outcome = step(*arguments)
            if self.happens("kill", 0.04):
                raise Killed
            return outcome

        return with_mishaps

    def run(self, day, now):
        while True:
            self.hook.status = 500 if self.happens("endpoint down", 0.4) else 200
            try:
                arrived = self.rows[self.rows.arrives <= now]
                run = gxf.run(self.config, data=arrived, as_of=FIRST + dt.timedelta(day + 1))
            except Killed:
                continue
            assert run.exit_code != 2, run.summary
            return run

    def quarter(self):
        day = 0
        while day < NIGHTS:
            if day + 1 < NIGHTS and self.happens("overlap", 0.15):
                self.waiting.append((day + int(self.random.integers(2)), day + 1))
            self.run(day, day)
            if self.happens("retry", 0.2):
                self.run(max(day - int(self.random.integers(3)), 0), day)
            day += 1
        self.is_calm, self.waiting = True, []
        return self.run(NIGHTS - 1, NIGHTS + 2)


@pytest.mark.slow
@pytest.mark.parametrize("place", ["folder", pytest.param("s3_endpoint", marks=pytest.mark.long)])
def test_a_quarter_of_mishaps_ends_as_one_clean_backfill(
    request, tmp_path, monkeypatch, hook, place
):
    history = tmp_path / "history" if place == "folder" else request.getfixturevalue("bucket") / "h"
    config = {**FIELDS, "count_column": "n", "expectations": CHECKS, "monitor": {}}
    config |= {"window": {"column": "day", "period": "day"}, "history": str(history)}
    random = np.random.default_rng(len(place))
    scheduler = Scheduler(config | {"notify": "${HOOK}"}, random, hook, monkeypatch)
    last = scheduler.quarter()
    assert min(scheduler.mishaps.values()) >= 5
    end, elsewhere = FIRST + dt.timedelta(NIGHTS), {"history": str(tmp_path / "clean")}
    clean = gxf.backfill(config | elsewhere, FIRST, end, data=scheduler.rows).datasets

    monitor = clean[-1].results[0].monitor
    assert [alarm["segment"] for alarm in monitor["alarms"]] == ["country=DE"]
    assert last.results[0].monitor == monitor
    verdicts = [(each.data.rows, each.results[1].verdict) for each in in_force(history).records]
    assert verdicts == [(each.data.rows, each.results[1].verdict) for each in clean]
    assert (Ledger(history, reads_all=True).faults, store.stamps(history / "outbox")) == ([], {})

    for place, check in enumerate(CHECKS):
        failed, eased = days_told(hook.heard, check["name"])
        failing = groupby(range(NIGHTS), lambda day, at=place: not clean[day].results[at].success)
        starts = [next(days) for fails, days in failing if fails]
        assert len(starts) >= 2
        for start in starts:  # on rows that were incomplete, it may have been found a little off
            told = max(day for day in failed if day <= start + 2)
            assert told >= start or not eased & {*range(told + 1, start)}


def days_told(messages, check):
    """The days for which the check was told to fail, and those for which it no longer did."""

    def number(text):
        return (dt.date.fromisoformat(re.search(r"\d{4}-\d\d-\d\d", text)[0]) - FIRST).days

    failed = {number(each) for each in messages if f"\nNew: {check}" in each}
    late = re.findall(rf"New for \S+, which was counted again: {check}", "".join(messages))
    eased = (each for each in messages if re.search(rf"(Recovered|has ended): {check}", each))
    return failed | set(map(number, late)), set(map(number, eased))
