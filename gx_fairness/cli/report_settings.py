"""The `report:` section of the config file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from gx_fairness.cli.config_base import ConfigPath, Section
from gx_fairness.history.record import RunRecord
from gx_fairness.reports.output import DEFAULT_MASK_BELOW, Written, check_ending, write

__all__ = ["Report", "Written", "write_reports"]


class Report(Section):
    output: Annotated[
        list[Annotated[ConfigPath, AfterValidator(check_ending)]],
        Field(min_length=1),
        BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value),
    ]
    """A file, or a list of files, ending in .html, .pdf or .json."""
    declarations: ConfigPath | None = None
    """The provider's declarations. If the file does not exist, a template is written there."""
    mask_below: Annotated[int, Field(ge=0, strict=True)] = DEFAULT_MASK_BELOW
    """Subgroups of fewer rows are masked. 0 masks nothing."""


def write_reports(
    settings: Report, records: Sequence[RunRecord], damaged: Sequence[str] = ()
) -> Written:
    return write(records, settings.output, settings.declarations, settings.mask_below, damaged)
