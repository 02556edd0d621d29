"""Turning whatever stops a command into a message and the exit code 2."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from gx_fairness.cli.audience import for_terminal
from gx_fairness.cli.terminal import complain
from gx_fairness.core.errors import ConfigError
from gx_fairness.runs.result import COULD_NOT_JUDGE, explain_failure
from gx_fairness.storage.locations import NOT_A_PATH, is_address


def without_traceback(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command, so that a crash never looks like a failed gate."""

    @functools.wraps(command)
    def guarded(*arguments: Any, **options: Any) -> None:
        try:
            for name, value in options.items():
                if isinstance(value, Path) and is_address(value) and not value.exists():
                    raise ConfigError(f"{name}: {NOT_A_PATH}.")
            command(*arguments, **options)
        except typer.Exit:
            raise
        except Exception as error:
            failure = explain_failure(error)
            complain(for_terminal(failure.public, str(failure)))
            raise typer.Exit(COULD_NOT_JUDGE) from error

    return guarded
