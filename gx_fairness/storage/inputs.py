"""The files that paths, folders and globs stand for."""

import glob
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import pyarrow as pa

from gx_fairness.core.errors import ConfigError, DataError, listing
from gx_fairness.storage.formats import ENDINGS, conversion_advice, known_format
from gx_fairness.storage.lakes.markers import lake_format, refuse_tables
from gx_fairness.storage.locations import in_store_of, is_remote, local_copies, reaching
from gx_fairness.storage.partitions import Span
from gx_fairness.storage.reading.layout import header_key
from gx_fairness.storage.walking import files_in, matching

Paths: TypeAlias = Path | Sequence[Path]

# What operating systems, Excel and Spark leave beside the data.
_NOT_DATA = re.compile(
    r"(\.|~\$).*|Thumbs\.db|desktop\.ini|__MACOSX|.*\.manifest\.json|.*_\$folder\$"
    r"|_temporary"
)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class InputFile:
    """One file of an input.

    Attributes:
        name: What messages call it.
        folders: The cell that each folder named like `year=2026` gives to all its rows.
        in_folder: Whether it was found by listing a folder.
    """

    path: Path
    name: str
    folders: dict[str, str | None] = field(default_factory=dict)
    in_folder: bool = False


def each_of(paths: Paths) -> list[Path]:
    return list(paths) if isinstance(paths, Sequence) else [paths]


def find_inputs(paths: Paths, span: Span | None = None) -> list[InputFile]:
    """In the order given, and by name within a folder or a glob. A file counts once."""
    given, found = each_of(paths), dict[Path, InputFile]()
    if not given:
        raise ConfigError("The list of files is empty.")
    for path in given:
        for file in _files_at(path, is_alone=len(given) == 1):
            found.setdefault(file.path.resolve(), file)
    files = list(found.values())
    # A link may lead into a table, or out of one.
    places = chain(found, (file.path.absolute() for file in files))
    refuse_tables(folder for place in places for folder in place.parents)
    if span is None:
        return files
    within = span.files_within({file.path: file.folders for file in files})
    return [file for file in files if file.path in within]


@contextmanager
def fetched(
    paths: Sequence[Path], stated_format: str | None, span: Span | None = None
) -> Iterator[list[Path]]:
    """Yield local copies of what lies in a store. A lake table stays where it is."""
    if lake_format(paths, stated_format):
        yield list(paths)
        return
    for path in filter(is_remote, paths):
        with reaching("read", path):
            refuse_tables(_folders_above(path))

    def skipped(files: list[Any]) -> set[Path]:
        data = {each: _folder_cells(Path(each.path)) for each in files if _is_data(Path(each.path))}
        return data.keys() - span.files_within(data) if span else set()

    with local_copies(paths, skipped) as copies:
        yield copies


def _folders_above(remote: Any) -> list[Path]:
    """Return the folders that a copy would lack, and so would not show to be a table's."""
    matches = [remote]
    if glob.has_magic(remote.path) and not remote.exists():
        matches = [in_store_of(remote, name) for name in remote.fs.glob(remote.path)]
    return [remote, *(folder for match in matches for folder in match.parents)]


def input_format(files: Sequence[InputFile], stated: str | None) -> str:
    """The one format of these files. Hive's parts have no ending, and are taken for Parquet."""
    if stated:
        return stated
    first: dict[str, str] = {}
    for file in files:
        if advice := conversion_advice(file.path):
            raise DataError(f"Cannot read {file.path}: {advice}")
        kind = known_format(file.path) or ("parquet" if file.in_folder else None)
        if kind is None:
            raise ConfigError(
                f"Cannot tell the format of {file.path}. Under data, set `format` (csv for any "
                "separator, parquet, jsonl or excel), and `columns` if the file has no header. "
                f"These endings need no format: {listing(ENDINGS)}."
            )
        first.setdefault(kind, file.name)
    if len(first) > 1:
        raise DataError(
            f"The files differ in their format, as {' and '.join(first.values())} do. "
            "Name those of one format, with a list or a glob such as *.csv."
        )
    return next(iter(first))


def _files_at(path: Path, is_alone: bool) -> list[InputFile]:
    # What exists is no pattern, even if its name has brackets.
    root = next(filter(os.path.exists, [path, *path.parents]), Path())
    if root == path and not path.is_dir():
        return [InputFile(path, path.name if is_alone else str(path))]
    pattern, files = path.relative_to(root), []
    with reaching("read", path):
        for match in sorted(matching(root, pattern.parts)):
            for file in files_in(match, _NOT_DATA):
                if _is_data(place := file.relative_to(root)):
                    name = str(place if is_alone else file)
                    files.append(InputFile(file, name, _folder_cells(place), file != match))
    if files:
        return files
    if root == path:
        raise DataError(f"The folder {path} holds no data files.")
    is_glob = glob.has_magic(str(pattern))
    raise DataError(f"No file matches {path}." if is_glob else f"There is no file {path}.")


def _is_data(place: Path) -> bool:
    is_marker = place.name.startswith("_") and known_format(place) is None  # such as _SUCCESS
    return not is_marker and not any(map(_NOT_DATA.fullmatch, place.parts))


def folder_columns(file: InputFile, headers: Collection[str]) -> dict[str, str | None]:
    """What a file's folders add to its own columns."""
    own = set(map(header_key, headers)) if file.folders else set()
    return {key: cell for key, cell in file.folders.items() if header_key(key) not in own}


def folder_types(files: Sequence[InputFile]) -> dict[str, pa.DataType]:
    """Whole numbers only where all print as they are written, so `zip=01234` stays text."""
    types: dict[str, pa.DataType] = {}
    for key, cell in (each for file in files for each in file.folders.items()):
        if cell is None or re.fullmatch("0|-?[1-9][0-9]{0,8}", cell):
            types.setdefault(header_key(key), pa.int32())
        else:
            types[header_key(key)] = pa.string()
    return types


def _folder_cells(place: Path) -> dict[str, str | None]:
    pairs = (part.partition("=") for part in place.parts[:-1])
    return {
        unquote(key): None if value == _HIVE_NULL else unquote(value)
        for key, sign, value in pairs
        if key and sign
    }
