"""Each data set's last runs, read one at a time, so that a report's cost does not grow."""

import datetime as dt
from collections.abc import Collection, Iterable, Iterator, Sequence

from gx_fairness.core.errors import public_text
from gx_fairness.core.periods import Period
from gx_fairness.history.records.events import Event, events_by_run
from gx_fairness.history.records.index import Entry
from gx_fairness.history.records.ledger import Ledger
from gx_fairness.history.records.series import Series, current, order_of
from gx_fairness.history.records.store import DamagedRecordError
from gx_fairness.results.record import RunRecord


class Recent:
    """The runs in force in some folders, and `records` that may not be stored yet.

    `damaged` grows as records are read. With a `span`, it has only the runs that touch it.
    """

    def __init__(
        self,
        records: Iterable[RunRecord] = (),
        series: Iterable[Series] = (),
        damaged: Iterable[str] = (),
        expected: Iterable[str] = (),
        span: Period | None = None,
        day: dt.date | None = None,
    ) -> None:
        self.span, self._day = span, day
        self._expected, self.damaged = list(expected), list(damaged)
        self._series = list(series)
        self._runs: dict[str, list[Entry]] = {}
        self._holders: dict[str, Series | RunRecord] = {}
        for stored in self._series:
            self._runs.setdefault(stored.dataset, []).extend(stored.runs)
            self._holders |= {entry.id: stored for entry in stored.entries}
        for record in records:
            if record.id not in self._holders:
                self._take(record)
        for runs in self._runs.values():
            runs.sort(key=order_of)
        self._all = {name: list(runs) for name, runs in self._runs.items()}
        if span:
            for runs in self._runs.values():
                runs[:] = [run for run in runs if _days_of(run).overlaps(span)]

    @classmethod
    def of(
        cls,
        ledgers: Sequence[Ledger],
        records: Iterable[RunRecord] = (),
        datasets: Collection[str] | None = None,
        expected: Iterable[str] = (),
        span: Period | None = None,
        day: dt.date | None = None,
    ) -> "Recent":
        """Return the runs of some `datasets`, or of all."""

        def is_meant(name: str) -> bool:
            return datasets is None or name in datasets

        return cls(
            [record for record in records if is_meant(record.dataset)],
            [ledger.of(name) for ledger in ledgers for name in ledger.datasets if is_meant(name)],
            [sentence for ledger in ledgers for sentence in ledger.damaged],
            filter(is_meant, expected),
            span,
            day,
        )

    def _take(self, record: RunRecord) -> None:
        runs = self._runs.get(record.dataset, [])
        others = [run for run in runs if not record.period or run.period != record.period]
        self._runs[record.dataset] = [*others, Entry.of(record, "")]
        self._holders[record.id] = record

    @property
    def datasets(self) -> list[str]:
        return sorted(self._runs)

    @property
    def missing(self) -> list[str]:
        """The data sets that were `expected`, or whose records are all damaged, without a run."""
        return sorted({each for each in [*self._expected, *self._runs] if not self._runs.get(each)})

    @property
    def day(self) -> dt.date:
        """The day for which a report speaks: the span's last, the given one, or the last run's."""
        if self.span:
            return self.span.end - dt.timedelta(days=1)
        return self._day or max(run.time for runs in self._runs.values() for run in runs).date()

    def _last(self, dataset: str, most: int | None = None) -> list[Entry]:
        return self._runs[dataset][-most if most else 0 :]

    def count(self, dataset: str) -> int:
        return len(self._runs[dataset])

    def current(self, dataset: str) -> RunRecord | None:
        """The run that speaks for the data set. It is a skipped one only if all are."""
        while own := self._runs[dataset]:
            run = current([each for each in own if each.status != "skipped"] or own)
            for record in self._read(dataset, [run]):
                return record
        return None

    def last(self, dataset: str, most: int | None = None) -> Iterator[RunRecord]:
        return self._read(dataset, self._last(dataset, most))

    def before(self, dataset: str, most: int | None = None) -> RunRecord | None:
        """Return the latest whole run before those that `last` gives."""
        runs = self._all[dataset]
        earlier = runs[: runs.index(self._last(dataset, most)[0])]
        return next(self._read(dataset, [run for run in earlier if run.is_whole][-1:]), None)

    def earlier_failures(self, record: RunRecord, most: int) -> Iterator[RunRecord]:
        """Yield the runs that failed before this one, for its period or for none, latest first."""
        own = (series for series in self._series if series.dataset == record.dataset)
        time = record.logical_time or record.time
        failed = [
            entry
            for series in own
            for entry in series.entries
            if entry.status == "failed" and entry.period == record.period and entry.time < time
        ]
        return self._read(record.dataset, failed[::-1][:most])

    def events(self, dataset: str) -> dict[str, list[Event]]:
        """Return the corrections and resolutions, by the id of the run that they follow."""
        own = (series for series in self._series if series.dataset == dataset)
        return {id: events for series in own for id, events in events_by_run(series).items()}

    def anchors(self, dataset: str) -> list[dict[str, str]]:
        """Return the latest records with their digests, which vouch for all before them."""
        own = (series for series in self._series if series.dataset == dataset)
        return [
            {"record": entry.id, "digest": entry.digest}
            for series in own
            for entry in series.entries
            if entry.digest in series.heads and entry.previous is not None
        ]

    def _read(self, dataset: str, runs: Sequence[Entry]) -> Iterator[RunRecord]:
        for run in runs:
            holder = self._holders[run.id]
            try:
                yield holder.read(run) if isinstance(holder, Series) else holder
            except DamagedRecordError as error:
                if (sentence := f"Skipped {public_text(error)}") not in self.damaged:
                    self.damaged.append(sentence)
                self._runs[dataset] = [kept for kept in self._runs[dataset] if kept != run]


def _days_of(run: Entry) -> Period:
    """Return a run's period or, if it has none, the day on which it was made."""
    return run.period or Period(run.time.date(), run.time.date() + dt.timedelta(days=1))
