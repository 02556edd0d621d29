"""The command to try after a gate has failed."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from gx_fairness.runs.result import Run


def next_step(run: Run, config: Path, flags: Mapping[str, str | None]) -> str | None:
    """Return a line to print. `flags` are those that chose the rows."""
    stopping = [result for own in run.datasets or [run] for result in own._stopping]
    failed = [result for result in stopping if result.is_fairness and result.verdict == "fail"]
    if run.success or not failed:
        return None
    chosen = [word for flag, value in flags.items() if value for word in (flag, value)]
    is_explicable = any(r.family == "rates" and not (r.inferred or r.classes) for r in failed)
    if is_explicable and not run.explanation:
        command = ["explain", str(config), *chosen]
    elif run._config.history and run._config.report and "report" not in run.written:
        command = ["report", str(config)]
    else:
        return "Add --verbose for each check's figures."
    return f"Next: gx-fairness {shlex.join(command)} (or add --verbose)"
