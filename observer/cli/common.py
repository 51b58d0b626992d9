"""What all commands share: options, opening the configuration, and exit statuses."""

import getpass
import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from observer import logs
from observer.model.names import Pattern

if TYPE_CHECKING:
    from observer.config.settings import Settings
    from observer.metadata.snapshot import Metadata
    from observer.notify.dispatch.sender import DrainResult
    from observer.runtime import Runtime

_DELIVERY_SECONDS = 20


class ExitStatus(IntEnum):
    WELL = 0
    FINDINGS = 1
    FAILED = 2


Config = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help="Default: $OBSERVER_CONFIG, ./observer.yml or ./config/observer.yml.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Server = Annotated[
    str | None,
    typer.Option(
        "--server", metavar="URL", help="Use a running daemon, with the token in $OBSERVER_TOKEN."
    ),
]
For = Annotated[str, typer.Option("--for", metavar="LENGTH", help="Such as 30m, 2h or 3d.")]
Offline = Annotated[
    bool, typer.Option("--offline", help="Contact no warehouse: use files and what is stored.")
]


def read_settings(config: Path | None) -> "Settings":
    from observer.config.loading import find_config, load_settings

    settings = load_settings(find_config(config))
    logs.hide(settings.secrets)
    return settings


@contextmanager
def open_runtime(config: Path | None) -> Iterator["Runtime"]:
    from observer.runtime import Runtime

    with closing(Runtime(read_settings(config))) as runtime:
        yield runtime


@contextmanager
def open_copy(config: Path | None, with_history: bool = False) -> Iterator["Runtime"]:
    """For a command that changes nothing, and may be run on a branch with production's store."""
    from observer.runtime import Runtime
    from observer.store.copies import metadata_copy

    settings = read_settings(config)
    with (
        metadata_copy(settings.store, with_history) as store,
        closing(Runtime(settings, store)) as runtime,
    ):
        yield runtime


def current_metadata(config: Path | None, offline: bool) -> "Metadata":
    """For questions about lineage, which need no warehouse: one that is down is only a warning."""
    with open_copy(config) as runtime:
        return _listed_afresh(runtime, offline)


def metadata_with(runtime: "Runtime", names: Iterable[str]) -> "Metadata":
    """The store knows no table that is newer than the last cycle, so those are looked for."""
    metadata = runtime.metadata()
    found = (metadata.catalog.matching(Pattern.parse(name)) for name in names)
    if all(any(asset in metadata.tables for asset in assets) for assets in found):
        return metadata
    return _listed_afresh(runtime)


def _listed_afresh(runtime: "Runtime", offline: bool = False) -> "Metadata":
    from observer.cycle.listing import look_around

    view = look_around(runtime, datetime.now(UTC), connections=() if offline else None)
    for outage in view.outages:
        warn(f"{outage.message}; going by files and what is stored")
    return view.metadata


def deliver(runtime: "Runtime") -> "DrainResult | None":
    """What cannot be sent in time stays in the outbox. None if no channel is set up."""
    if not runtime.settings.active_channels:
        return None
    from observer.notify.dispatch.sender import Sender

    sender = Sender(runtime.store, runtime.settings)
    return sender.drain(partial(datetime.now, UTC), timeout=_DELIVERY_SECONDS)


def deliver_or_warn(runtime: "Runtime") -> None:
    if (delivery := deliver(runtime)) and delivery.error:
        warn(f"not every channel has been told yet: {delivery.error}")


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "the command line"


def print_json(report: dict[str, Any]) -> None:
    print(json.dumps(report, indent=2, allow_nan=False))


def complain(message: str) -> None:
    typer.secho(f"error: {logs.redact(message)}", fg="red", err=True)


def warn(message: str) -> None:
    typer.secho(f"warning: {logs.redact(message)}", fg="yellow", err=True)


def finish(report: dict[str, Any], as_json: bool, found: bool = False) -> NoReturn:
    """Ends a command whose report has `errors`. Without --json, the rest has been shown."""
    if as_json:
        print_json(report)
    else:
        for error in report["errors"]:
            complain(error["message"])
    raise typer.Exit(
        ExitStatus.FAILED if report["errors"] else ExitStatus.FINDINGS if found else ExitStatus.WELL
    )
