"""The hook that repairs a checkpoint's data when its suite fails on fairness."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, List, Literal, Optional

from great_expectations.checkpoint import ActionContext, CheckpointResult, ValidationAction
from pydantic import v1 as pydantic

from gx_fairness.actions.judging import day_of, judged_validations, ruling_action, waivers_in
from gx_fairness.actions.record import AIActReportAction
from gx_fairness.actions.state import state_of
from gx_fairness.actions.validations import Validation
from gx_fairness.core.counts import DEFAULT_WEIGHT_COLUMN
from gx_fairness.core.errors import ConfigError, DataError, FairnessError, public_text
from gx_fairness.engines.frames.local import LocalSource
from gx_fairness.expectations.rendering import REPAIR_KEY
from gx_fairness.gx_compat.checkpoints import annotate_stored
from gx_fairness.repair import manifest
from gx_fairness.repair.delivery import Delivery
from gx_fairness.repair.fingerprint import with_fingerprint
from gx_fairness.repair.methods import Method, RepairSettings
from gx_fairness.repair.result import Repair
from gx_fairness.reports.catalog import ALL_TOPICS
from gx_fairness.reports.declarations import refusal_of_repair
from gx_fairness.results.kind import KINDS
from gx_fairness.results.result import gate_status
from gx_fairness.solvers.options import RepairOptions
from gx_fairness.storage.atomic import refuse_overwriting
from gx_fairness.storage.files import format_of
from gx_fairness.storage.locations import as_place, as_text, expand, locate
from gx_fairness.storage.original import CsvAsset, OriginalRows
from gx_fairness.storage.permissions import made_from
from gx_fairness.views.repairs import without_figures

logger = logging.getLogger(__name__)

_PLACEHOLDER = "{validation}"


class UndersampleAction(ValidationAction):
    """Repair the data of each validation that fails on fairness, and write what passes.

    `gx_fairness.remediations(result)` gives the repairs. The fields from `solver` on are the
    options of `undersample()`.

    Args:
        output_path: Where the rows that pass go, repaired or not. `{validation}` stands for the
            validation's name, and is required if there are several.
        output_table: The same, as a table of the batch's database or Spark catalog.
        method: `undersample`; or, to keep every row, `reweigh` or `oversample`.
        validations: The names of the validation definitions to repair; by default, all.
        key_columns: The columns that identify a row.
        removed_keys_path: A file for the `key_columns` of the rows that were removed.
    """

    type: Literal["gx_fairness_undersample"] = "gx_fairness_undersample"
    output_path: Optional[str] = None
    output_table: Optional[str] = None
    method: Method = "undersample"
    weight_column: str = DEFAULT_WEIGHT_COLUMN
    validations: Optional[List[str]] = None
    key_columns: Optional[List[str]] = None
    removed_keys_path: Optional[str] = None
    solver: str = RepairOptions.solver
    warm_start: bool = RepairOptions.warm_start
    population: int = RepairOptions.population
    generations: int = RepairOptions.generations
    seed: int = RepairOptions.seed
    preserve: str = RepairOptions.preserve
    min_retention: float = RepairOptions.min_retention
    fail_on: str = RepairOptions.fail_on
    time_limit: float = RepairOptions.time_limit
    margin: Any = RepairOptions.margin
    keep_measurable: bool = RepairOptions.keep_measurable
    max_copies: int = RepairOptions.max_copies

    @pydantic.validator("output_path", "removed_keys_path", pre=True)
    def _path_as_text(cls, path: Any) -> Optional[str]:
        path = as_text(path)
        if path is not None and not str(path).endswith("}"):  # a variable may hold the ending
            format_of(Path(path))
        return None if path is None else str(path)

    @pydantic.root_validator(skip_on_failure=True)
    def _refuse_mistakes(cls, values: dict[str, Any]) -> dict[str, Any]:
        _options(values)
        if values["removed_keys_path"] and values["removed_keys_path"] == values["output_path"]:
            raise ValueError("removed_keys_path and output_path must differ.")
        if values["output_path"] and values["output_table"] is not None:
            raise ValueError("Give output_path or output_table, not both.")
        return values

    def run(
        self, checkpoint_result: CheckpointResult, action_context: Optional[ActionContext] = None
    ) -> dict[str, Any]:
        run, everything = checkpoint_result, judged_validations(checkpoint_result)
        chosen = [each for each in everything if each.name in (self.validations or [each.name])]
        repairs = [*self._unknown_names(everything)]
        for validation in chosen:
            with made_from(validation.files):
                repair = self._delivered(run, validation, everything, is_shared=len(chosen) > 1)
            repairs.append(replace(repair, validation=validation.name))
            _tell_data_docs(run, validation, repair)
        for repair in repairs:
            level = logging.INFO if repair.success else logging.WARNING
            logger.log(level, "%s: %s", repair.validation, repair.summary)
        state_of(run).repairs += repairs
        return {"repairs": [repair.to_dict() for repair in repairs]}

    def _unknown_names(self, validations: Sequence[Validation]) -> Iterator[Repair]:
        for name in sorted(set(self.validations or []) - {each.name for each in validations}):
            why = f"The checkpoint has no validation definition named {name!r}."
            yield replace(self._skipped(why), validation=name)

    def _skipped(self, why: str) -> Repair:
        return Repair("skipped", self.method)._remarking(why)

    def _delivered(
        self, run: CheckpointResult, own: Validation, every: Sequence[Validation], is_shared: bool
    ) -> Repair:
        """Return the repair. Whatever becomes of it, the manifest beside a file says so."""
        file = None
        try:
            path, keys = (
                _path_for(e, own, every) for e in (self.output_path, self.removed_keys_path)
            )
            if path and own.definition.data_source.type.startswith("pandas"):
                manifest.begin(file := locate(path))
            self._require_placeholders(is_shared)
            table = _table_for(self.output_table, own, every)
            repair = with_fingerprint(self._repair(run, own, table, path, keys), file, own.suite)
            if file:
                manifest.end(file, repair, run=None)
            return repair
        except Exception as error:  # raising would skip the actions that follow
            with suppress(FairnessError):
                if file:
                    manifest.end(file, None, run=None)
            return self._skipped(f"No repair was made. {public_text(error)}")

    def _require_placeholders(self, is_shared: bool) -> None:
        for name in "output_path", "output_table", "removed_keys_path":
            if is_shared and _PLACEHOLDER not in (getattr(self, name) or _PLACEHOLDER):
                raise ConfigError(
                    f"There are several validations, so {name} needs {_PLACEHOLDER} in it. Or "
                    "choose one of them with `validations`."
                )

    def _repair(
        self,
        run: CheckpointResult,
        validation: Validation,
        table: Optional[str],
        path: Optional[str],
        keys: Optional[str],
    ) -> Repair:
        if error := state_of(run).errors.get(validation.name):
            raise DataError(error)
        if gate_status(validation.results, self.fail_on) == "failed":
            _require_training_data(run, validation)
        source = validation.source
        if table is not None and isinstance(source, LocalSource):
            raise ConfigError("output_table needs a batch in a database or on Spark.")
        options = _options(dict(self))
        settings = RepairSettings(self.method, options, self.weight_column, self.key_columns)
        if path and isinstance(source, LocalSource) and (typed := _cells_as_typed(validation)):
            source.original = typed
        delivery = Delivery(source, validation.suite, settings, table, path, keys)
        has_waivers = any(day_of(run) <= waiver.until for waiver in waivers_in(run))
        return delivery.run_with_waivers(validation.results, has_waivers)


def _tell_data_docs(run: CheckpointResult, validation: Validation, repair: Repair) -> None:
    if not (text := without_figures(repair.status, repair.method)):
        return
    try:
        annotate_stored(run, validation.definition, {REPAIR_KEY: text}, KINDS)
    except Exception as error:  # raising would skip the actions that follow
        why = public_text(error)
        logger.warning("%s: Data Docs do not show the repair. %s", validation.name, why)


def _require_training_data(run: CheckpointResult, validation: Validation) -> None:
    """Raise if the data is monitored, or the checkpoint's declarations give it another use."""
    if (ruling := ruling_action(run)) and ruling.monitor is not None:
        raise ConfigError("The monitor judges many runs together and a repair one, so not both.")
    for action in run.checkpoint_config.actions:
        if isinstance(action, AIActReportAction) and action.declarations_path:
            path = locate(action.declarations_path)
            if refusal := refusal_of_repair(path, ALL_TOPICS, validation.name):
                raise ConfigError(refusal)


def _cells_as_typed(validation: Validation) -> Optional[OriginalRows]:
    spec = validation.batch_spec
    if validation.path is None or spec.get("reader_method") != "read_csv":
        return None
    return CsvAsset(validation.source.data, validation.read_with, spec.get("reader_options") or {})


def _options(values: dict[str, Any]) -> RepairOptions:
    return RepairOptions(**{each.name: values[each.name] for each in fields(RepairOptions)})


def _name_of(own: Validation, everything: Sequence[Validation]) -> str:
    names = [re.sub(r"[^\w-]", "_", each.name) for each in everything]
    index = list(everything).index(own)
    alike = [name.lower() for name in names].count(names[index].lower()) > 1
    return f"{names[index]}-{index + 1}" if alike else names[index]


def _path_for(
    template: Optional[str], own: Validation, everything: Sequence[Validation]
) -> Optional[str]:
    """Return a path that is no input of the checkpoint.

    It stays text, as a `Path` would drop a slash from `s3a://`.
    """
    if template is None:
        return None
    path = expand(template).replace(_PLACEHOLDER, _name_of(own, everything))
    for source in filter(None, (each.path for each in everything)):
        refuse_overwriting(source, as_place(path))
    return path


def _table_for(
    template: Optional[str], own: Validation, everything: Sequence[Validation]
) -> Optional[str]:
    if template is None:
        return None
    # Spark allows no hyphen in a table's name. Doubled, `a-b` and `a_b` stay two names.
    return expand(template).replace(_PLACEHOLDER, _name_of(own, everything).replace("-", "__"))
