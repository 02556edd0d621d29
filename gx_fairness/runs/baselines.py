"""Where a config's checks of drift and lost subgroups get their baseline."""

from gx_fairness.config.model import Data
from gx_fairness.config.project import Project
from gx_fairness.config.suite import Entry, required_columns
from gx_fairness.core.errors import DataError, listing
from gx_fairness.core.notes import note
from gx_fairness.definitions.definition import Definition
from gx_fairness.definitions.item import Item
from gx_fairness.history import baseline
from gx_fairness.results.result import Result
from gx_fairness.runs.rows import open_rows
from gx_fairness.storage.lakes.markers import lake_format
from gx_fairness.views.summary import worded

# How to read a baseline's file, unless it says otherwise, is taken from the data's section.
_INHERITED = {"encoding", "decimal", "null_values"}


def with_baseline(entry: Entry, project: Project) -> Item:
    """Return the item with its baseline. Where there is none, its result says how to set one."""
    definition, config, folder = entry.item, project.config, project.folder("baseline")
    if not isinstance(definition, Definition) or not definition.lacks_baseline:
        return definition
    data = Data(path=[entry.baseline]) if entry.baseline else config.baseline
    is_table = data and data.path and lake_format(data.path, data.format)
    if data and data.path and data.path[0].name.lower().endswith(".json") and not is_table:
        if stored := baseline.subgroups_for(definition, baseline.read(data.path[0])):
            return definition.with_baseline(stored)
        raise DataError(
            f"The baseline {data.path[0]} has no counts for {definition.type} with "
            "these settings. Accept a run of this config, and copy its baseline again."
        )
    if data is not None:
        if config.data is not None:
            inherited = _INHERITED - data.model_fields_set
            data = data.model_copy(update=config.data.model_dump(include=inherited))
        with open_rows(None, data, folder, required_columns([definition], [])) as rows:
            return definition.with_baseline_of(rows.view())
    record = baseline.accepted(config.history, project.name) if config.history else None
    subgroups = record and baseline.subgroups_for(definition, record)
    return definition.with_baseline(subgroups) if subgroups else definition


def with_reason_for_none(item: Item, result: Result, project: Project) -> Result:
    """Let a result that lacks a baseline say so, if one was accepted under other settings."""
    history = project.config.history
    record = result.needs_baseline and history and baseline.accepted(history, project.name)
    if not (record and isinstance(item, Definition)):
        return result
    changed = baseline.changed_settings(item, record)
    why = f"was counted with another {listing(changed)}" if changed else "has no counts for it"
    reason = note("unfit_baseline", run=record.id, why=why)
    return worded(result.changed(details=result.details | {"reason": reason}))
