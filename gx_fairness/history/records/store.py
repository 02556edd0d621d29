"""Run records as files, one each, so that parallel runs need no lock."""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError
from pydantic_core import from_json

from gx_fairness.core.errors import DataError
from gx_fairness.privacy.cells import without_cells
from gx_fairness.results.record import FORMAT_VERSION, RunRecord
from gx_fairness.storage.atomic import write_text
from gx_fairness.storage.locations import is_remote, reaching

CHANGED = "it was changed after it was written"


class DamagedRecordError(DataError):
    """A file among the records that is not a whole record, or not the one that was written."""


def save(record: RunRecord, folder: Path) -> Path:
    path = folder / f"{record.id}.json"
    write_text(path, without_cells(record).model_dump_json() + "\n")
    return path


def sealed(record: RunRecord) -> RunRecord:
    """Return the record with the digest of what `save` writes of it."""
    record = record.model_copy(update={"salt": secrets.token_hex(16)})
    content = from_json(without_cells(record).model_dump_json())
    return record.model_copy(update={"digest": _digest_of(content)})


def _digest_of(content: dict[str, Any]) -> str:
    rest = {key: value for key, value in content.items() if key != "digest"}
    text = json.dumps(rest, sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def read(path: Path) -> tuple[RunRecord, str]:
    """Return a record and the digest of its content, which one of an earlier release has too.

    A store that does not answer is an error, and no damage: its record may be a failure.
    """
    with reaching("read", path):
        try:
            stored = path.read_bytes()
        except OSError as error:
            if is_remote(path) and not isinstance(error, FileNotFoundError | PermissionError):
                raise
            raise DamagedRecordError(f"{path}: {error.strerror or error}.") from error
    try:
        # `model_validate_json` takes twice as long, as most of a record stays plain JSON.
        record = RunRecord.model_validate(content := from_json(stored))
    except ValueError as error:
        raise DamagedRecordError(f"{path}: {_fault(error)}.") from error
    digest = _digest_of(content)
    if (record.digest or record.logical_time) and record.digest != digest:
        raise DamagedRecordError(f"{path}: {CHANGED}.")
    return record, digest


def _fault(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return f"it is damaged (Invalid JSON: {error})"
    first = error.errors()[0]
    if first["loc"] == ("format_version",) and first["type"] != "missing":
        found = json.dumps(first["input"])
        return f"it has format version {found}, and this release reads {FORMAT_VERSION}; upgrade"
    where = ".".join(map(str, first["loc"]))
    return f"it is damaged ({where + ': ' if where else ''}{first['msg']})"


def stamps(folder: Path) -> dict[str, str]:
    """Return the names of the JSON files, each with a text that changes when the file does.

    A folder that does not exist yet has none.
    """
    with reaching("read", folder), suppress(FileNotFoundError):
        if is_remote(folder):
            listed = cast(Any, folder).fs.ls(cast(Any, folder).path, detail=True)
            found = {info["name"].rpartition("/")[2]: _remote_stamp(info) for info in listed}
            return {name: stamp for name, stamp in found.items() if name.endswith(".json")}
        with os.scandir(folder) as files:
            return {file.name: _stamp(file) for file in files if file.name.endswith(".json")}
    return {}


def _stamp(file: os.DirEntry[str]) -> str:
    status = file.stat(follow_symlinks=False)
    return f"{status.st_size}-{status.st_ctime_ns}-{status.st_mtime_ns}"


def _remote_stamp(info: dict[str, Any]) -> str:
    return "-".join(str(info[key]) for key in ("size", "ETag", "etag", "mtime") if key in info)
