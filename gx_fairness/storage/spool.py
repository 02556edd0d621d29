"""Keeping batches for a later pass: in memory while they are few, then in a temporary file."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import count, islice
from typing import IO, Any, Generic, TypeVar

from gx_fairness.core.errors import DataError

T = TypeVar("T")
_MOST_BYTES_IN_MEMORY = 1 << 24


class Spool:
    """The file has no name, so nobody else can open it, and it goes when the process does."""

    def __init__(self) -> None:
        self._room = _MOST_BYTES_IN_MEMORY
        self._branches = weakref.WeakSet[Spool]()
        self._closing = ExitStack()
        weakref.finalize(self, self._closing.close)

    def branch(self) -> "Spool":
        """Another spool, which goes when nothing uses it, and at the latest with this one."""
        self._branches.add(spool := Spool())
        return spool

    def close(self) -> None:
        """Gives the room back now. The garbage collector may not come for hours."""
        for each in list(self._branches):
            each.close()
        self._closing.close()

    def put(self, value: T) -> Callable[[], T]:
        """Gives the function that fetches the value, which nobody may change."""
        buffers: list[pickle.PickleBuffer] = []  # which spare a copy of each large array
        parts = [memoryview(pickle.dumps(value, protocol=5, buffer_callback=buffers.append))]
        parts += (each.raw() for each in buffers)
        if sum(sizes := list(map(len, parts))) <= self._room:
            self._room -= sum(sizes)
            return lambda: value
        try:
            start = self._file.seek(0, os.SEEK_END)
            for rest in parts:
                while rest:
                    rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise DataError(
                f"The temporary folder {tempfile.gettempdir()} cannot take the rows of a large "
                f"file: {error.strerror}. Set TMPDIR to a folder with more room."
            ) from error
        return partial(self._get, start, sizes)

    @cached_property
    def _file(self) -> IO[bytes]:
        return self._closing.enter_context(tempfile.TemporaryFile(buffering=0))

    def _get(self, start: int, sizes: list[int]) -> Any:
        self._file.seek(start)
        content, *buffers = (bytearray(self._file.read(size)) for size in sizes)
        return pickle.loads(content, buffers=buffers)


class Spooled(Generic[T]):
    """Values that are made once, when they are first reached, and can be gone through again."""

    def __init__(self, values: Iterable[T], spool: Spool | None = None) -> None:
        self._coming = map((spool or Spool()).put, values)
        self._made: list[Callable[[], T]] = []

    def __iter__(self) -> Iterator[T]:
        for number in count():
            self._made += islice(self._coming, number == len(self._made))
            if number == len(self._made):
                return
            yield self._made[number]()
