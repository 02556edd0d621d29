"""The `gx-fairness` command. It imports a subcommand only to run it, so that it starts at once."""

import gc
import io
import logging
import os
import signal
import sys
import traceback
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from gx_fairness import __version__
from gx_fairness.core.secrets import without_passwords

# Each is a function of this name in the module of that name, unless `_MODULES` has another.
_SUMMARIES = {
    "init": "Write a commented starter config from the data, and ask what the flags leave open.",
    "check": "Validate the data, and never repair it.",
    "run": "Validate, repair if needed, record and report.",
    "explain": "Say who is worst off, which columns are proxies and how much factors explain.",
    "backfill": "Write a record for each past period, from one scan. It notifies nobody.",
    "history": "Show each measure over time, when it began to fail, and changes of policy.",
    "baseline": "Accept a recorded run's input as the baseline for drift.",
    "resolve": "End the monitor's alarm, on the record, and drop its evidence.",
    "verify": "Check that no record was changed or removed, and that a report follows from them.",
    "report": "Write the report, from the run records alone.",
    "schema": "Print the JSON Schema of the config file, for editors.",
    "demo": "Run the whole job on synthetic loan applications.",
}
_MODULES = {"run": "check", "baseline": "history"}


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> Any:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        return name, _loaded(str(name)), rest

    def invoke(self, ctx: Any) -> Any:
        from gx_fairness.cli import usage

        try:
            usage.refuse_repeats(ctx.meta["arguments"])
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "message"):  # a mistake in usage, which quotes the argument
                error.message = without_passwords(str(error.message))
                usage.end_currency(ctx.meta["arguments"], error.message)
            raise


def _loaded(name: str) -> Any:
    """Import a subcommand, and return it with its flags."""
    from gx_fairness.cli.crashes import without_traceback

    module = import_module(f"gx_fairness.cli.commands.{_MODULES.get(name, name)}")
    alone = typer.Typer(add_completion=False)
    alone.command(name, help=_SUMMARIES[name])(without_traceback(getattr(module, name)))
    return typer.main.get_command(alone)


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for name, summary in _SUMMARIES.items():
    app.command(name, help=summary)(lambda: None)  # only listed: `_loaded` takes its place


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"gx-fairness {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Check data for discrimination across several protected attributes at once.

    Exit codes: 0 passed, 1 failed, 2 could not judge.
    """


def main() -> None:
    gc.set_threshold(20_000)  # at the default of 700, collections take a third of the imports' time
    os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
    if not os.environ.get("GX_FAIRNESS_DEBUG"):
        # What GX logs about a failure reaches the user through the results.
        logging.getLogger("great_expectations").setLevel(logging.CRITICAL + 1)
        warnings.simplefilter("ignore")
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a scheduler's locale may lack ψ
    # By default, this signal ends Python at once, and leaves drafts and copies of the data behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except Exception:  # as when a command cannot be imported. Python's own 1 means a failed gate.
        traceback.print_exc()
        sys.exit(2)
    finally:
        gc.freeze()  # or the last collection would walk every module
