"""One data set's config, checked. All its mistakes are reported together."""

import importlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError

from gx_fairness.config.inheritance import Layer, Merged, title_of
from gx_fairness.config.model import Config, Data, Explain
from gx_fairness.config.suite import DEFAULT_KEYS, Entry, build, stored_suite
from gx_fairness.core.errors import ConfigError, FairnessError, did_you_mean
from gx_fairness.definitions.definition import count_column_of, definitions_in
from gx_fairness.definitions.item import Item, Suite
from gx_fairness.history.waivers import waiver_problems
from gx_fairness.storage.locations import is_address, locate

_NAMING = ("name", "description", "type")


@dataclass(frozen=True)
class Project:
    """A config with its expectations. `path` is None where it was not read from a file.

    With a `mistake`, it has only what is needed to record that and to tell someone.
    """

    path: Path | None
    config: Config
    entries: list[Entry]
    merged: Merged = field(default_factory=Merged, repr=False)
    mistake: str | None = None

    def folder(self, key: str = "data") -> Path:
        """Where the paths under a key start."""
        return self.merged.folders.get(key, Path())

    @property
    def title(self) -> str:
        return title_of(self.path)

    @property
    def name(self) -> str:
        return self.config.name or name_by_default(self.path)

    def data(self, path: str | Path | None) -> Data | None:
        """The config's data or, in its place, a file that is read and joined in the same way."""
        configured = self.config.data
        if path is None:
            return configured
        if configured is not None and configured.path is not None:
            return configured.model_copy(update={"path": [locate(path)]})
        joins = [join.beside(configured) for join in configured.join or ()] if configured else []
        return Data(path=[locate(path)], join=joins)

    @property
    def fail_on(self) -> str:
        remediate = self.config.remediate
        return self.config.fail_on or (remediate and remediate.fail_on) or "critical"

    def explaining(self, options: Mapping[str, Any]) -> "Project":
        """Return the project for `gx-fairness explain`, which counts no earlier period again."""
        own = (self.config.explain or Explain()).model_copy(update={**options, "when": "always"})
        window = self.config.window and self.config.window.model_copy(update={"revisit": 0})
        changes = {"explain": own, "window": window}
        return replace(self, config=self.config.model_copy(update=changes))

    def history(self) -> Path:
        if self.config.history is None:
            raise ConfigError(
                f"{self.title} keeps no records. Add a line like `history: out/history`."
            )
        return self.config.history

    @property
    def suite(self) -> list[Item]:
        """The items as the config gives them, so without the baselines that a run adds."""
        return [entry.item for entry in self.entries]


def name_by_default(path: Path | None) -> str:
    return path.stem if path else "data"


def build_project(
    merged: Merged, with_suite: bool = True, siblings: Sequence[Merged] = ()
) -> Project:
    """Without the suite, old records can be read even if its modules or files have gone.

    `siblings` are all the config's data sets, if it has a list of them.
    """
    path, raw = merged.path, dict(merged.keys)
    title = f"{title_of(path)} (data set {raw.get('name')!r})" if siblings else title_of(path)
    defaults = {key: raw.pop(key) for key in DEFAULT_KEYS if key in raw}
    if not with_suite:  # nor need the data be within reach
        raw = {key: each for key, each in raw.items() if key not in ("data", "remediate")}
    if isinstance(raw.get("window"), dict):
        raw["window"] = {"date_format": defaults.get("date_format"), **raw["window"]}
    is_spark = isinstance(raw.get("data"), dict) and "spark" in raw["data"]
    problems, config = [], None
    try:
        config = Config.model_validate(
            raw, context={"folders": merged.folders, "is_spark": is_spark}
        )
    except ValidationError as error:
        problems += [_describe(each, raw) for each in error.errors()]
    # Records are worded by the kinds of check that these modules define, if they still exist.
    unimported = [problem for layer in merged.layers for problem in _import(layer)]
    problems += unimported if with_suite else []
    entries = _entries(merged, defaults, problems) if with_suite else []
    if config and with_suite and not problems:
        suite = [entry.item for entry in entries]
        problems += _at_odds_with_counts(config, suite)
        problems += waiver_problems(config.waivers, suite, _names_among(siblings))
    if len(problems) == 1:
        raise ConfigError(f"{title}: {problems[0]}")
    if problems or config is None:
        raise ConfigError("\n- ".join([f"{title} has {len(problems)} mistakes:", *problems]))
    return Project(path, config, entries, merged)


def _entries(merged: Merged, defaults: dict[str, Any], problems: list[str]) -> list[Entry]:
    given = _valid(merged.keys.get("parameters"), dict[str, Any]) or {}
    entries, faults = [], dict[tuple[str, str], list[str]]()
    for layer in merged.suites:
        is_inherited = layer.path is not None and layer.path != merged.path
        place = f" of {layer.path}" if is_inherited else ""
        listed, stored = _listed(layer, layer is merged.suites[-1], problems)
        for number, entry in enumerate(listed, 1):
            try:
                entries.append(
                    build(entry, defaults, {**stored, **defaults, **given}, layer.folder)
                )
            except ConfigError as error:
                faults.setdefault((place, str(error)), []).append(str(number))
    problems += [
        f"expectation {', '.join(n)}{place}: {text}" for (place, text), n in faults.items()
    ]
    if merged.suites and not (entries or problems):
        problems.append("There are no expectations, so any data would pass.")
    if entries and not faults:
        problems += _unused_bins(defaults.get("bins"), [entry.item for entry in entries])
    return entries


def _listed(layer: Layer, is_last: bool, problems: list[str]) -> tuple[list[Any], dict[str, Any]]:
    """Its expectations and their parameters. The config's model reports on the last layer."""
    listed, suite = layer.keys.get("expectations"), layer.keys.get("suite")
    if isinstance(suite, str | Path) and listed is None:
        try:
            return stored_suite(locate(suite, layer.folder))
        except FairnessError as error:
            if not any(each.startswith("suite:") for each in problems):
                problems.append(f"suite: {error}")
            return [], {}
    valid = _valid(listed, list[dict[str, Any]])
    if not is_last and (valid is None or suite is not None):
        problems.append(f"{layer.path} needs either a list of `expectations` or a `suite`.")
    return valid or [], {}


def _names_among(siblings: Sequence[Merged]) -> set[str]:
    """Return what the checks of all data sets go by."""
    lists = (each.keys.get("expectations") for each in siblings)
    entries = (entry for own in lists if isinstance(own, list) for entry in own)
    return {str(e.get(key)) for e in entries if isinstance(e, dict) for key in _NAMING}


def _valid(value: Any, kind: Any) -> Any:
    """None if the value is malformed, which the config's model reports."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError:
        return None


def _import(layer: Layer) -> Iterator[str]:
    modules = layer.keys.get("imports") and _valid(layer.keys["imports"], list[str])
    if not modules:
        return
    sys.path.append(str(layer.folder.resolve()))
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as error:
            yield f"imports: {error}."
        except SystemExit as stop:  # its code would pass for the gate's
            if isinstance(stop.code, int) and stop.code > 128:  # a signal's
                raise
            yield f"imports: {module!r} ends the program when it is imported."


def _unused_bins(bins: Any, suite: Suite) -> Iterator[str]:
    grouped = [name for check in definitions_in(suite) for name in check.grouped_columns]
    for column in bins if isinstance(bins, dict) and grouped else ():
        if column not in grouped:
            yield f"bins: no expectation groups by {column!r}.{did_you_mean(column, grouped)}"


def _at_odds_with_counts(config: Config, suite: Suite) -> Iterator[str]:
    remediate = config.remediate
    needs_people = {
        "remediate.removed_keys": remediate and remediate.removed_keys,
        "remediate.pick: boundary": remediate and remediate.pick == "boundary",
        "evaluate": config.evaluate,
    }
    if count_column_of(suite):
        for key in filter(needs_people.get, needs_people):
            yield f"{key} needs a row for each person, so it cannot go with count_column."


def _as_written(place: Sequence[Any], given: Any) -> Iterator[Any]:
    """Yield the steps to a mistake, without a position where one value stands for a list."""
    for step in place:
        if isinstance(given, dict) and step == 0:
            continue
        yield step
        with suppress(LookupError, TypeError):
            given = given[step]


def _describe(error: Any, raw: Mapping[str, Any]) -> str:
    place = list(_as_written(error["loc"], raw))
    *parents, last = place or [""]
    if error["type"] == "extra_forbidden":
        where = f" under {'.'.join(map(str, parents))}" if parents else ""
        if is_address(last):
            return f"A URL stands as a key{where}. It belongs under `url` or `urls`."
        return f"There is no key {last!r}{where}.{did_you_mean(last, _keys(parents))}"
    message = error["msg"].removeprefix("Value error, ")
    # Where one text stands for a list, its position means nothing to the user.
    where = ".".join(map(str, place)).removesuffix(".0")
    if error["type"] == "must_be":
        return f"{where}: {message}"
    if error["type"] in ("value_error", "missing"):
        return f"{where}: {message.rstrip('.')}." if where else f"{message.capitalize()}."
    given = error["input"]
    is_secret = {"url", "urls", "spark"} & {*error["loc"]}
    if isinstance(given, dict | list) or is_secret or is_address(given):
        return f"{where}: {message}."  # the value may hold a password
    hint = ""
    if error["type"] == "literal_error":
        hint = did_you_mean(error["input"], error["ctx"]["expected"].split("'")[1::2])
    return f"{where}: {message}, not {error['input']!r}.{hint}"


def _keys(parents: list[Any]) -> list[str]:
    model: Any = Config
    for name in parents:
        known = model.model_fields.get(name)
        model = next(_sections(known.annotation), model) if known else model
    names = [each.alias or name for name, each in model.model_fields.items()]
    return [*names, *DEFAULT_KEYS, "extends", "datasets"] if model is Config else names


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if hasattr(annotation, "model_fields"):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)
