"""The query that reads a file in DuckDB, with the cells meaning what they do when pandas reads it.

DuckDB's own guesses come from a sample, and would turn `yes` into true and `1.10` into 1.1.
"""

import codecs
import csv
from collections.abc import Collection
from itertools import compress, islice
from pathlib import Path

from gx_fairness.cli.config import Data
from gx_fairness.cli.inputs import Needs
from gx_fairness.cli.reading.layout import renaming
from gx_fairness.cli.reading.text import CsvSheet, open_text
from gx_fairness.engines.duckdb_files import exactly, identifier, read_parquet, string
from gx_fairness.engines.sql_cells import Relation
from gx_fairness.engines.sql_database import Database, subquery_of, verbatim
from gx_fairness.errors import ConfigError, DataError, require_columns

_ENCODINGS = {"utf-8": "utf-8", "utf-8-sig": "utf-8", "utf-16": "utf-16", "iso8859-1": "latin-1"}
_HEAD_ROWS = 10_000
# No leading zeros, and no more digits than a float holds: such cells are codes.
_WHOLE = "(0|[1-9][0-9]{0,14})"


def parquet_query(database: Database, path: Path, data: Data, needs: Needs) -> str:
    relation = Relation(database, subquery_of(f"SELECT * FROM {read_parquet(path)}"))
    cells = {name: identifier(name) for name in relation.names}
    for name, cell in cells.items():
        if data.null_values and relation.type_name(name) == "VARCHAR":
            cells[name] = _unless_among(cell, cell, data.null_values)
    return _select(cells, read_parquet(path), needs)


def csv_query(database: Database, path: Path, data: Data, needs: Needs) -> str:
    names, reader = _csv_reader(path, data, needs)
    trimmed = {name: f"trim({identifier(name)})" for name in names}
    filled = " OR ".join(f"{cell} <> ''" for cell in trimmed.values())
    rows = f"{reader} WHERE {filled}"
    nulls = ["", *(each.strip() for each in data.null_values)]
    known = {name: _unless_among(cell, cell, nulls) for name, cell in trimmed.items()}
    types = _types(database, reader, known, data.decimal or ".")
    typed = {
        name: f"CAST(replace({known[name]}, ',', '.') AS {kind})" for name, kind in types.items()
    }
    # As labels, "1.1" and "1.10" are two.
    spelled = renaming(names, needs.named)
    labels = [n for n in typed if not needs.named or spelled.get(n, n) in needs.labels]
    if decimals := [name for name in labels if types[name] == "DOUBLE"]:
        merges = [f"count(DISTINCT {typed[n]}) < count(DISTINCT {known[n]})" for n in decimals]
        merged = database.fetch(verbatim(f"SELECT {', '.join(merges)} FROM {reader}"))[0]
        for name in (name for name, merges in zip(decimals, merged, strict=True) if merges):
            del typed[name]
    as_text = {name: _unless_among(identifier(name), trimmed[name], nulls) for name in names}
    return _select(as_text | typed, rows, needs)


def _types(database: Database, reader: str, cells: dict[str, str], mark: str) -> dict[str, str]:
    """The type of each column that holds only booleans or only numbers."""
    patterns = {
        "BOOLEAN": "(?i)true|false",
        "BIGINT": f"[-+]?{_WHOLE}",
        "DOUBLE": f"[-+]?({_WHOLE}|{_WHOLE}?[{mark}][0-9]+)([eE][-+][0-9]+)?",
    }
    candidates = [(name, kind) for name in cells for kind in patterns]
    # The first rows rule out most types cheaply. Only the whole file can confirm one.
    for rows, if_all_null in (f"(FROM {reader} LIMIT {_HEAD_ROWS})", "true"), (reader, "false"):
        tests = ", ".join(
            f"coalesce(bool_and(regexp_full_match({cells[name]}, {string(patterns[kind])})), "
            f"{if_all_null})"
            for name, kind in candidates
        )
        if tests:
            fits = database.fetch(verbatim(f"SELECT {tests} FROM {rows}"))[0]
            candidates = list(compress(candidates, fits))
    return dict(reversed(candidates))  # the narrowest type wins


def _csv_reader(path: Path, data: Data, needs: Needs) -> tuple[list[str], str]:
    try:
        encoding = _ENCODINGS[codecs.lookup(data.encoding).name]
    except LookupError:
        raise ConfigError("With engine: duckdb, encoding is utf-8, utf-16 or latin-1.") from None
    skipped = (data.header_row or 1) - 1
    try:
        separator = CsvSheet(path, data, needs).separator
        with open_text(path, "utf-8-sig" if encoding == "utf-8" else data.encoding) as file:
            header = next(islice(csv.reader(file, delimiter=separator), skipped, None), None)
    except (OSError, EOFError, UnicodeError, csv.Error) as error:
        raise DataError(f"Cannot read {path}: {error}") from error
    if not header:
        raise DataError(f"Cannot read {path}: it has no header in row {skipped + 1}.")
    names = [name or f"column {place}" for place, name in enumerate(header, 1)]
    require_columns(names, names)
    columns = ", ".join(f"{string(name)}: 'VARCHAR'" for name in names)
    return names, (
        f"read_csv({string(exactly(path))}, auto_detect = false, hive_partitioning = false, "
        f"columns = {{{columns}}}, header = true, skip = {skipped}, delim = {string(separator)}, "
        f"""quote = '"', escape = '"', encoding = {string(encoding)})"""
    )


def _unless_among(cell: str, compared: str, nulls: Collection[str]) -> str:
    return f"CASE WHEN {compared} NOT IN ({', '.join(map(string, nulls))}) THEN {cell} END"


def _select(cells: dict[str, str], rows: str, needs: Needs) -> str:
    spelled = renaming(list(cells), needs.named)
    columns = (f"{cell} AS {identifier(spelled.get(name, name))}" for name, cell in cells.items())
    return f"SELECT {', '.join(columns)} FROM {rows}"
