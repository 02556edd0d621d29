"""`init`."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from gx_fairness.atomic import refuse_overwriting, write_text
from gx_fairness.cli.config import Data
from gx_fairness.cli.file_input import FileInput
from gx_fairness.cli.inputs import Needs
from gx_fairness.cli.terminal import Screen, escape_controls
from gx_fairness.engines.files import format_of
from gx_fairness.errors import ConfigError, UnmeasurableError, listing
from gx_fairness.labels import Label, fold, matches, subgroup_name, to_label
from gx_fairness.measurement import Measurement, measure

_MOST_UNBINNED = 10
_USUAL_MIN_SIZE = 30
_MOST_LISTED = 60

_TEMPLATE = """\
# `gx-fairness check {name}` validates the data; `gx-fairness run {name}` also repairs it.
# Paths are relative to this file.
data: {data}

# These are defaults for the expectations below.
protected_columns: {protected_columns}
outcome_column: {outcome_column}
favorable_outcome: {favorable_outcome}
unfavorable_outcome: {unfavorable_outcome}  # any further value stops the check
{bins}min_subgroup_size: {min_subgroup_size}  # smaller subgroups are listed, but not compared

# To tell bias from chance, judge an interval and not the measured value:
# confidence: 0.95
# on_inconclusive: fail

# The thresholds are starting points. No law sets them: choose yours, and note why.
expectations:
  # The largest gap between two subgroups' favorable rates.
  - type: expect_intersectional_disparity_to_be_below
    threshold: 0.10
  # Each subgroup's chance of each outcome is at least 80% of any other's.
  - type: expect_differential_fairness_to_satisfy_eighty_percent_rule
    severity: warning

# Repair training data only. The input is never changed.
remediate:
  output: {output}
  seed: 0

history: out/history
# report: {{output: out/report.html, declarations: ai_act.yml}}

# The {count} subgroups found, with their favorable outcomes and rows:
{subgroups}
"""


def init(
    data: Annotated[Path, typer.Argument(help="A CSV, TSV, Parquet, JSON Lines or Excel file.")],
    protected: Annotated[
        list[str] | None,
        typer.Option(
            "--protected", "--protected-columns", help="Columns, repeated or with commas."
        ),
    ] = None,
    outcome: Annotated[
        str | None, typer.Option("--outcome", "--outcome-column", help="The outcome's column.")
    ] = None,
    favorable: Annotated[
        list[str] | None,
        typer.Option("--favorable", "--favorable-outcome", help="The good outcome. Repeatable."),
    ] = None,
    unfavorable: Annotated[
        list[str] | None,
        typer.Option("--unfavorable", "--unfavorable-outcome", help="Needed if there are several."),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The config to write.")] = Path(
        "fairness.yml"
    ),
    encoding: Annotated[str | None, typer.Option(help="If the file is not UTF-8.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark, if unclear.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
    skip_footer: Annotated[
        int | None, typer.Option(min=0, help="Rows to leave off the end.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing config.")] = False,
) -> None:
    """Write a commented starter config from the data. It asks for what the flags leave open."""
    refuse_overwriting(data, output)
    if output.exists() and not force:
        raise ConfigError(
            f"{output} exists. Pass --force to replace it, or choose another --output."
        )
    given = {"encoding": encoding, "decimal": decimal, "sheet": sheet, "skip_footer": skip_footer}
    reading = {key: value for key, value in given.items() if value is not None}
    source = Data.model_validate({"path": data, **reading})
    headers = list(FileInput(source, Needs(named=[outcome] if outcome else [])).frame.columns)
    if not (protected and outcome):
        Screen().say(f"The columns are: {listing(headers, most=200)}")
    protected = _split(
        protected or [_ask("Protected columns, with commas", "--protected")], headers
    )
    outcome = outcome or _ask("Outcome column", "--outcome")
    columns = [*protected, outcome]
    frame = FileInput(source, Needs(columns, [outcome], columns, columns)).frame

    fields = {"protected_columns": protected, "outcome_column": outcome}
    fields |= _outcomes(frame[outcome], favorable, unfavorable)
    bins = {name: edges for name in protected if (edges := _propose_bins(frame[name]))}
    measured, size = _measure(frame, {**fields, "bins": bins or None})
    lines = _subgroup_lines(measured, protected)
    path = os.path.relpath(data.resolve(), output.resolve().parent)
    ending = (
        "parquet" if data.is_dir() or format_of(data) == "parquet" else data.name.split(".", 1)[1]
    )
    text = _TEMPLATE.format(
        name=escape_controls(output.name),
        data=_yaml({"path": path, **reading} if reading else path),
        bins=f"bins: {_yaml(bins)}  # proposed, for groups of about equal size\n" if bins else "",
        min_subgroup_size=size,
        output=_yaml(f"out/{data.name.split('.')[0]}-fair.{ending}"),
        count=len(measured.subgroups),
        subgroups="\n".join(
            f"#   {ascii(line)[1:-1] if not line.isprintable() else line}" for line in lines
        ),
        **{key: _yaml(value) for key, value in fields.items()},
    )
    write_text(output, text)
    screen = Screen()
    screen.say(f"Found {len(measured.subgroups):,} subgroups:", "bold")
    for line in lines:
        screen.say(f"  {line}")
    screen.say(f"Wrote {output}. Next: gx-fairness check {output}")


def _ask(question: str, flag: str) -> str:
    try:
        return str(typer.prompt(escape_controls(question))).strip()
    except typer.Abort:
        raise ConfigError(f"No answer was given. Pass {flag}.") from None


def _split(answers: Sequence[str], known: Sequence[object]) -> list[str]:
    """Split at commas, except where a known name holds them."""
    parts = (part for each in answers for part in ([each] if each in known else each.split(",")))
    return [part.strip() for part in parts if part.strip()]


def _outcomes(
    column: pd.Series, favorable: list[str] | None, unfavorable: list[str] | None
) -> dict[str, Any]:
    spelled = {fold(label): label for label in map(to_label, column.value_counts().index[::-1])}
    found = [label for key, label in reversed(spelled.items()) if key is not None]
    values = listing(map(repr, found))

    def chosen(answers: list[str]) -> list[Label]:
        wanted = _split(answers, found)
        return [next((label for label in found if matches(each, label)), each) for each in wanted]

    good = chosen(favorable or [_ask(f"Which outcome is favorable: {values}?", "--favorable")])
    bad = [label for label in found if label not in good]
    if unfavorable or (len(bad) > 1 and set(good) <= set(found)):
        question = f"Which of {listing(map(repr, bad))} are unfavorable, with commas?"
        bad = chosen(
            unfavorable or [_ask(question, f"--unfavorable, as {column.name!r} holds {values}")]
        )
    sides = {"favorable_outcome": good, "unfavorable_outcome": bad}
    return {key: side[0] if len(side) == 1 else side or None for key, side in sides.items()}


def _propose_bins(column: pd.Series) -> list[Label]:
    if not pd.api.types.is_numeric_dtype(column) or column.nunique() <= _MOST_UNBINNED:
        return []
    if len(column) > 100 and column.is_unique and pd.api.types.is_integer_dtype(column):
        return []  # an ID, which measuring refuses by name
    edges = [
        float(f"{edge:.2g}") for edge in np.nanquantile(column.to_numpy(float), [1 / 3, 2 / 3])
    ]
    return [to_label(edge) for edge in sorted(set(edges))]


def _measure(frame: pd.DataFrame, fields: dict[str, Any]) -> tuple[Measurement, int]:
    """The usual minimum size, unless it would leave too much unjudged."""
    try:
        return measure(frame, **fields, min_subgroup_size=_USUAL_MIN_SIZE), _USUAL_MIN_SIZE
    except UnmeasurableError:
        return measure(frame, **fields), 1


def _subgroup_lines(measured: Measurement, columns: Sequence[str]) -> list[str]:
    table = measured.subgroups
    lines = [
        f"{subgroup_name(columns, map(to_label, key if isinstance(key, tuple) else [key]))}: "
        f"{row['favorable']:,} of {row['size']:,}{'' if row['compared'] else ' (not compared)'}"
        for key, row in table.head(_MOST_LISTED).iterrows()
    ]
    return lines + [f"and {len(table) - _MOST_LISTED:,} more"] * (len(table) > _MOST_LISTED)


def _yaml(value: object) -> str:
    """JSON is YAML, and leaves no doubt about `yes` or `007`."""
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)
