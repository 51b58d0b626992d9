"""Commands for the person on call."""

import getpass
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from observer.cli.common import (
    AsJson,
    Config,
    ExitStatus,
    deliver,
    metadata_with,
    open_runtime,
    parse_time,
    print_json,
    warn,
)
from observer.model.durations import parse_duration
from observer.model.incidents import Incident, Status

if TYPE_CHECKING:
    from observer.runtime import Runtime

Id = Annotated[int, typer.Argument(metavar="ID", help="As `observer incidents` lists it.")]
For = Annotated[str, typer.Option("--for", metavar="LENGTH", help="Such as 30m, 2h or 3d.")]


def incidents(
    incident_id: Annotated[
        int | None, typer.Argument(metavar="ID", help="Show this one, with its evidence.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Include resolved ones.")] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """List the unresolved incidents, or show one.

    Example: observer incidents 7
    """
    from observer.cli import display
    from observer.incidents.standing import standing
    from observer.store.incidents import get, survivor

    with open_runtime(config) as runtime:
        result = standing(runtime, include_resolved=everything)
        if incident_id is not None:
            with runtime.store.read() as db:
                current, asked = survivor(db, incident_id), get(db, incident_id)
            merged = [asked] if asked and asked.merged_into else []
            result = replace(result, incidents=[current, *merged])
    if as_json:
        print_json(result.to_json())
    elif incident_id is not None:
        if current.id != incident_id:
            display.console().print(f"Incident {incident_id} was merged into {current.id}.")
        display.show_incident(current, runtime.settings, result.catalog)
    else:
        display.show_list(result.incidents, runtime.settings, result.catalog)
        display.show_notices(result.notices, result.catalog)
        display.show_errors(result.errors, result.catalog)
        if result.backlog.count and not result.backlog.error:
            display.console().print(f"Undelivered messages: {result.backlog.count}")
    if any(incident.needs_attention() for incident in result.incidents):
        raise typer.Exit(ExitStatus.FINDINGS)


def ack(incident_id: Id, as_json: AsJson = False, config: Config = None) -> None:
    """Say that you are working on an incident.

    Example: observer ack 7
    """
    from observer.incidents.actions import acknowledge

    _act(config, as_json, lambda runtime, now: acknowledge(runtime, incident_id, now, _user()))


def mute(
    incident_id: Id, length: For = "2h", as_json: AsJson = False, config: Config = None
) -> None:
    """Keep an incident quiet for a while.

    Example: observer mute 7 --for 2h
    """
    from observer.incidents import actions

    period = parse_duration(length)
    _act(
        config,
        as_json,
        lambda runtime, now: actions.mute(runtime, incident_id, period, now, _user()),
    )


def resolve(
    incident_id: Id,
    expected: Annotated[
        bool, typer.Option("--expected", help="Accept the new level as normal.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Close an incident.

    Example: observer resolve 7 --expected
    """
    from observer.incidents import actions

    _act(
        config,
        as_json,
        lambda runtime, now: actions.resolve(runtime, incident_id, now, _user(), expected),
    )


def silence(
    assets: Annotated[list[str], typer.Argument(metavar="ASSET", help="Names or globs.")],
    length: For,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Default: now.")
    ] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Kept with the silence.")
    ] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Keep tables and all below them quiet during a backfill, and learn nothing from it.

    Example: observer silence raw.orders --for 6h --reason "reloading March"
    """
    from observer.cli.display import local_time
    from observer.incidents import actions
    from observer.report import asset_json, time_json

    with open_runtime(config) as runtime:
        begins = parse_time(start, runtime.settings.timezone) if start else datetime.now(UTC)
        period, catalog = parse_duration(length), metadata_with(runtime, assets).catalog
        silences = actions.silence(runtime, assets, begins, period, reason)
    if as_json:
        terms = {"from": time_json(begins), "until": time_json(begins + period), "reason": reason}
        print_json({"silences": [asset_json(each.asset, catalog) | terms for each in silences]})
        return
    since, until = (local_time(moment, runtime.settings) for moment in (begins, begins + period))
    for each in silences:
        print(f"Silenced {catalog.display(each.asset)} and its downstream, {since} to {until}.")


def relearn(
    asset: Annotated[str, typer.Argument(metavar="ASSET", help="A name or a glob.")],
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Default: all of its history.")
    ] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Read a table's history again, as after a backfill.

    Example: observer relearn raw.orders --since 2025-03-01
    """
    from observer.incidents import actions
    from observer.report import asset_json

    with open_runtime(config) as runtime:
        start = parse_time(since, runtime.settings.timezone) if since else None
        catalog = metadata_with(runtime, [asset]).catalog
        assets = actions.relearn(runtime, asset, start, datetime.now(UTC))
    if as_json:
        print_json({"assets": [asset_json(each, catalog) for each in assets]})
        return
    for each in assets:
        print(f"The next cycle reads the history of {catalog.display(each)} again.")


def _act(
    config: Path | None, as_json: bool, action: Callable[["Runtime", datetime], Incident]
) -> None:
    from observer.cli.display import local_time
    from observer.report import incident_json

    with open_runtime(config) as runtime:
        incident = action(runtime, datetime.now(UTC))
        if as_json:
            print_json({"incidents": [incident_json(incident, runtime.metadata().catalog)]})
        elif incident.status is Status.MUTED and incident.muted_until:
            until = local_time(incident.muted_until, runtime.settings)
            print(f"Incident {incident.id} is muted until {until}.")
        else:
            print(f"Incident {incident.id} is {incident.status}.")
        if (delivery := deliver(runtime)) and delivery.error:
            warn(f"not every channel has been told yet: {delivery.error}")


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "the command line"
