"""The `observer` command."""

import gc
import io
import logging
import os
import sys
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from observer.cli import (
    backtest,
    check,
    impact,
    incidents,
    init,
    lineage,
    runs,
    serve,
    silences,
    status,
    trace,
    validate,
)
from observer.cli.common import ExitStatus, complain, print_json
from observer.logs import redact, start_logging
from observer.model.errors import ObserverError

_COMMANDS = {
    "Set up": (serve.demo, init.init, validate.validate, backtest.backtest, init.schema),
    "Monitor": (serve.run, check.check, status.status, status.report, runs.ingest, runs.track),
    "Respond": (
        incidents.incidents,
        incidents.ack,
        incidents.mute,
        incidents.resolve,
        incidents.reopen,
        silences.silence,
        silences.silences,
        silences.unsilence,
        silences.relearn,
    ),
    "Explore": (lineage.lineage, impact.impact, trace.trace, lineage.owners),
}

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"observer {version('observer')}")
        raise typer.Exit


@app.callback()
def _observer(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Watches warehouse tables, and turns one fault into one alert that names its root cause.

    Exit status: 0 if all is well, 1 if something needs attention, 2 if the command failed.
    """


def main() -> NoReturn:
    # Imports and graphs make many objects that last, and each collection would walk them again.
    gc.set_threshold(300_000, 5, 2)
    code = run_command()
    logging.shutdown()
    with suppress(BrokenPipeError):  # the reader has seen enough, as `head` does
        sys.stdout.flush()
    # Python's own exit would wait for a thread stuck on a hung warehouse, or abort under one that
    # is inside DuckDB. The store is safe as it is.
    os._exit(code)


def run_command() -> int:
    """The exit status."""
    start_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # cron's locale may have no arrows or accents
    try:
        app()
    except SystemExit as ending:
        # A mistake in the arguments has been shown by now, but only on standard error.
        if describe := getattr(ending.__context__, "format_message", None):
            _fail_as_json(describe())
        return int(ending.code or ExitStatus.WELL)
    except ObserverError as error:
        _fail(str(error))
    except Exception as error:  # Python's own status for this is 1, which means "findings"
        logging.getLogger(__name__).exception("this is a bug in observer")
        _fail(f"internal error ({type(error).__name__})")
    return ExitStatus.FAILED


def _fail(message: str) -> None:
    complain(message)
    _fail_as_json(message)


def _fail_as_json(message: str) -> None:
    own_arguments = sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv
    if "--json" in own_arguments:
        print_json({"errors": [{"asset": None, "asset_id": None, "message": redact(message)}]})
