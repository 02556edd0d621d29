"""From the bytes of a file to its text."""

import codecs
import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import webencodings

from gx_fairness.core.errors import DataError
from gx_fairness.storage.formats import is_gzipped

MARK = "\ufeff"
HOLDS_NUL = (
    "it holds NUL characters, so it is damaged or has another encoding. If so, under data set "
    "`encoding`, such as utf-16-le or utf-32."
)
_NOT_TEXT = {
    b"\x1f\x8b": "compressed with gzip. Let its name end in .gz, or unpack it",
    b"PK\x03\x04": "a ZIP archive or a workbook. Unpack it, or under data set `format: excel`",
    b"\xd0\xcf\x11\xe0": "an old or encrypted workbook. Save it as .xlsx without a password",
}


def encoding_of(path: Path, stated: str) -> str:
    """Return the encoding that a byte-order mark names, or else the stated one."""
    with open_bytes(path) as file:
        start = file.read(4)
    for signature, advice in _NOT_TEXT.items():
        if start.startswith(signature):
            raise DataError(f"it is not text, but {advice}.")
    codec = codecs.lookup(stated)
    if codec.name.startswith("utf-32"):  # the web lacks it, and would take its mark for UTF-16's
        return stated
    decoder = webencodings.IncrementalDecoder(webencodings.Encoding(stated, codec), "strict")
    decoder.decode(start.ljust(4))
    return str(decoder.encoding.codec_info.name)


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if is_gzipped(path) else file


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Open the file behind its byte-order mark, if it has one."""
    with open_bytes(path) as content, io.TextIOWrapper(content, encoding, newline="") as file:
        if file.read(1) != MARK:
            file.seek(0)
        yield file


def has_mark(path: Path, encoding: str) -> bool:
    with open_bytes(path) as content, io.TextIOWrapper(content, encoding) as file:
        return file.read(1) == MARK
