"""Telling a table from plain files. Its folder also keeps rows that were replaced or deleted."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from gx_fairness.core.errors import ConfigError, DataError
from gx_fairness.storage.locations import is_remote, reaching

_DELTA_LOG = "_delta_log"
_ICEBERG_METADATA = re.compile(r"v?(\d+)(-[-0-9a-f]{36})?(\.gz)?\.metadata\.json(\.gz)?")
_ICEBERG_ADVICE = "Set `path` to its latest metadata file, or name its `catalog` and `table`."
_THROUGH_SPARK = "Read it through `data.spark`, or export its current rows."
# By the folder that marks a table: what it is, and how to read it.
_MARKERS = {
    _DELTA_LOG: ("the Delta Lake table", "Give the table's own folder as the only path."),
    ".hoodie": ("the Hudi table", _THROUGH_SPARK),
    "_spark_metadata": ("the output of a Spark stream", _THROUGH_SPARK),
}


def is_iceberg_metadata(path: Path) -> bool:
    return path.name.endswith(".metadata.json")


def refuse_outdated(metadata: Path) -> None:
    """Raise if a metadata file beside this one of an Iceberg table may be a later one."""
    found = (_ICEBERG_METADATA.fullmatch(each.name) for each in metadata.parent.iterdir())
    numbers = {each[0]: int(each[1]) for each in found if each}
    own = numbers.pop(metadata.name, 0)
    if later := [name for name, number in numbers.items() if number >= own]:
        raise DataError(
            f"{metadata} may be out of date, as {max(later, key=numbers.__getitem__)} lies beside "
            f"it. {_ICEBERG_ADVICE} For an earlier snapshot, set `version` to its ID."
        )


def lake_format(paths: Sequence[Path], stated: str | None) -> str | None:
    """Return `delta` or `iceberg` if the paths name one such table, and None for plain files."""
    if len(paths) == 1 and is_iceberg_metadata(paths[0]) and stated != "delta":
        return "iceberg"
    if stated == "iceberg":
        raise ConfigError(f"`format: iceberg` reads one table. {_ICEBERG_ADVICE}")
    if stated == "delta" and len(paths) != 1:
        raise ConfigError(f"`format: delta` reads one table. {_MARKERS[_DELTA_LOG][1]}")
    if len(paths) == 1 and (stated == "delta" or _is_folder(paths[0] / _DELTA_LOG)):
        return "delta"
    return None


def refuse_tables(folders: Iterable[Path]) -> None:
    """Raise if one of these folders is that of a table."""
    for folder in sorted(set(folders)):
        found = [each for name, each in _MARKERS.items() if _is_folder(folder / name)]
        if _is_folder(metadata := folder / "metadata"):
            with suppress(PermissionError):
                if any(_ICEBERG_METADATA.fullmatch(each.name) for each in metadata.iterdir()):
                    found.append(("the Iceberg table", _ICEBERG_ADVICE))
        for kind, advice in found:
            raise DataError(
                f"The data lies in {kind} {folder}, whose files may hold rows that were replaced, "
                f"deleted or never committed. {advice}"
            )


def _is_folder(path: Path) -> bool:
    """A web server has no folders, and a user may have no right to those above the data."""
    if getattr(path, "protocol", "") in ("http", "https"):
        return False
    if not is_remote(path):
        return os.path.isdir(path)  # noqa: PTH112 (which, unlike Path.is_dir, never raises)
    with reaching("read", path.parent), suppress(PermissionError, FileNotFoundError):
        return path.is_dir()
    return False
