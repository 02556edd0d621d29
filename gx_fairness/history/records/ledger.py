"""A folder of records as a command found it, and what the command has added since."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gx_fairness.core.errors import DataError, listing
from gx_fairness.history.records import index
from gx_fairness.history.records.series import Series
from gx_fairness.storage.locations import place_of


class Ledger:
    """It lists the folder once, however many data sets share it."""

    def __init__(self, folder: Path, reads_all: bool = False) -> None:
        self.folder, self._survey = folder, index.survey(folder, reads_all)
        self._series: dict[str, Series] = {}
        self._entries: dict[str, list[index.Entry]] = {}
        for entry in self._survey.entries:
            self._entries.setdefault(entry.dataset, []).append(entry)

    @property
    def datasets(self) -> list[str]:
        return list(self._entries)

    def only_dataset(self) -> str:
        if not self.datasets:
            raise DataError(no_records([self.folder]))
        if self.datasets[1:]:
            names = listing(map(repr, self.datasets))
            raise DataError(f"{self.folder} has several data sets. Choose with --dataset: {names}.")
        return self.datasets[0]

    def of(self, dataset: str) -> Series:
        if dataset not in self._series:
            losses = [loss for loss in self._survey.losses if loss.dataset in (dataset, None)]
            entries = self._entries.get(dataset, [])
            self._series[dataset] = Series(self.folder, dataset, entries, losses)
        return self._series[dataset]

    @property
    def damaged(self) -> list[str]:
        """Return a sentence for each lost record, but for old ones that were cleared away."""
        return [
            loss.sentence
            for loss in self._survey.losses
            if loss.dataset is None or not self.of(loss.dataset).is_cleared_away(loss)
        ]

    @property
    def faults(self) -> list[str]:
        """Return a sentence for each record that is not as it was written, or not in its file."""
        survey = self._survey
        lost = (loss for loss in survey.losses if loss.dataset or loss.is_named_as_record)
        moved = (entry for entry in survey.entries if entry.file != f"{entry.id}.json")
        return [
            *(loss.fault for loss in lost),
            *(f"{self.folder / entry.file}: it holds the record {entry.id}." for entry in moved),
        ]

    def remember(self) -> None:
        """Bring the index up to date."""
        added = [entry for series in self._series.values() for entry in series.saved]
        if added or not self._survey.is_indexed:
            lost = (loss.entry for loss in self._survey.losses if loss.entry)
            index.remember(self.folder, [*lost, *self._survey.entries, *added])


class Ledgers:
    """The folders of one command, each opened when it is first needed."""

    def __init__(self) -> None:
        self._opened: dict[Path, Ledger] = {}

    def at(self, folder: Path) -> Ledger:
        place = place_of(folder)
        if place not in self._opened:
            self._opened[place] = Ledger(folder)
        return self._opened[place]

    def remember(self) -> None:
        for ledger in self._opened.values():
            ledger.remember()


@contextmanager
def opened(folder: Path) -> Iterator[Ledger]:
    yield (ledger := Ledger(folder))
    ledger.remember()


def no_records(folders: Sequence[Path], datasets: Collection[str] | None = None) -> str:
    which = f" of {listing(map(repr, datasets))}" if datasets else ""
    where = f" in {listing(folders)}" if folders else ""
    return f"There are no run records{which}{where}. `gx-fairness run` writes them."
