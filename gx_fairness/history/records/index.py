"""What a folder of records holds and what it has lost, known without reading each record again.

The index saves reading, and remembers the latest records, which no later one names yet. It can be
deleted, and parallel runs may overwrite each other's.
"""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from gx_fairness.core.errors import DataError, public_text
from gx_fairness.core.periods import Period
from gx_fairness.history.records import store
from gx_fairness.results.record import RunRecord
from gx_fairness.storage.atomic import replacing
from gx_fairness.storage.locations import STORES, reaching
from gx_fairness.storage.permissions import made_from

INDEX_NAME = "index.jsonl"
_PARALLEL_FETCHES = 8


@dataclass(frozen=True, slots=True)
class Entry:
    """One record's line in the index. A file whose `stamp` has changed is read again.

    Attributes:
        previous: The ids of the records that it names, by their digests. An earlier release's
            record has None.
        time: Its logical time.
        is_whole: Whether every check that counts for the gate has looked at the rows.
        is_monitored: Whether the monitor followed the run.
        has_state: Whether the record has the monitor's state for all checks.
        accepted_losses: For a resolution, the ids of the lost records that it gives up. A run has
            None.
    """

    file: str
    stamp: str
    id: str
    digest: str
    previous: dict[str, str] | None
    dataset: str
    time: AwareDatetime
    period: Period | None
    status: str
    rows: int | None
    fingerprint: str | None
    is_whole: bool
    is_monitored: bool
    has_state: bool
    accepted_losses: list[str] | None

    @classmethod
    def of(cls, record: RunRecord, digest: str) -> "Entry":
        errors = [result for result in record.results if result.verdict == "error"]
        is_followed = any(result.monitor for result in record.results)
        named = dict(zip(record.previous, record.previous_ids, strict=False))
        return cls(
            file=f"{record.id}.json",
            stamp="",
            id=record.id,
            digest=digest,
            previous=named if record.digest else None,
            dataset=record.dataset,
            time=(record.logical_time or record.time).astimezone(dt.timezone.utc),
            period=record.period,
            status=record.status,
            rows=record.data.rows,
            fingerprint=record.data.fingerprint,
            is_whole=bool(record.results) and not any(e.binds(record.fail_on) for e in errors),
            is_monitored=is_followed or bool(record.monitor),
            has_state=bool(record.monitor) or (is_followed and not errors),
            accepted_losses=record.resolution["lost"] if record.resolution else None,
        )

    @property
    def is_run(self) -> bool:
        return self.accepted_losses is None


@dataclass(frozen=True)
class Loss:
    """A record that cannot be read as it was written. `entry` is what the index knew of it.

    `time` is its logical time, or else just before that of the record which names it.
    """

    id: str
    fault: str
    is_gone: bool = False
    dataset: str | None = None
    time: dt.datetime | None = None
    entry: Entry | None = None

    @property
    def sentence(self) -> str:
        """Tell a reader who goes on without it."""
        return self.fault if self.is_gone else f"Skipped {self.fault}"

    @property
    def is_named_as_record(self) -> bool:
        """Tell it from other JSON files in the folder, by the date with which an id begins."""
        return self.id[:8].isdigit()


@dataclass(frozen=True)
class Survey:
    """A folder's whole records in the order in which they were made, and its losses."""

    entries: list[Entry]
    losses: list[Loss]
    is_indexed: bool


_ENTRY = TypeAdapter(Entry)
TICK = dt.timedelta(microseconds=1)


def survey(folder: Path, reads_all: bool = False) -> Survey:
    # The index comes first, or a record that another run adds meanwhile would seem to be gone.
    indexed = _stored(folder)
    stamps = store.stamps(folder)
    unchanged = [entry for entry in indexed if stamps.get(entry.file) == entry.stamp]
    found = {} if reads_all else {entry.file: entry for entry in unchanged}
    unread = sorted(stamps.keys() - found.keys())
    faults = {}
    # Threads that share one connection to an SFTP server block each other for good.
    is_in_store = getattr(folder, "protocol", None) in STORES
    with ThreadPoolExecutor(_PARALLEL_FETCHES if is_in_store else 1) as pool:
        for name, entry in zip(unread, pool.map(partial(_read, folder), unread), strict=True):
            if isinstance(entry, str):
                faults[name.removesuffix(".json")] = entry
            else:
                found[name] = replace(entry, file=name, stamp=stamps[name])
    digests = {entry.id: entry.digest for entry in indexed}
    digests |= {id: digest for e in found.values() for digest, id in (e.previous or {}).items()}
    whole = {}
    for entry in found.values():
        if digests.get(entry.id, entry.digest) == entry.digest:
            whole[entry.id] = entry
        else:
            faults[entry.id] = f"{folder / entry.file}: {store.CHANGED}."
    entries = sorted(whole.values(), key=lambda entry: (entry.time, entry.id))
    return Survey(entries, list(_losses(folder, entries, indexed, faults)), not unread)


def _read(folder: Path, name: str) -> Entry | str:
    try:
        return Entry.of(*store.read(folder / name))
    except store.DamagedRecordError as error:
        return public_text(error)


def _losses(
    folder: Path, whole: Sequence[Entry], indexed: Sequence[Entry], faults: dict[str, str]
) -> Iterator[Loss]:
    namers = {id: entry for entry in reversed(whole) for id in (entry.previous or {}).values()}
    known = {entry.id: entry for entry in indexed}
    for id in sorted({*namers, *known, *faults} - {entry.id for entry in whole}):
        missing = f"The record {folder / f'{id}.json'} is missing."
        loss = Loss(id, faults.get(id, missing), is_gone=id not in faults)
        if entry := known.get(id):
            loss = replace(loss, dataset=entry.dataset, time=entry.time, entry=entry)
        elif namer := namers.get(id):
            loss = replace(loss, dataset=namer.dataset, time=namer.time - TICK)
        yield loss


def _stored(folder: Path) -> list[Entry]:
    path = folder / INDEX_NAME
    with suppress(DataError, ValidationError), reaching("read", path):
        return list(map(_ENTRY.validate_json, path.read_bytes().splitlines()))
    return []


def remember(folder: Path, entries: Iterable[Entry]) -> None:
    # Who may only read the folder gets the same answers, more slowly.
    with (
        suppress(DataError, ValueError),
        made_from([folder]),
        replacing(folder / INDEX_NAME) as draft,
    ):
        draft.write_bytes(b"".join(_ENTRY.dump_json(entry) + b"\n" for entry in entries))
