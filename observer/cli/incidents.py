"""Commands for the person on call."""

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
    For,
    deliver_or_warn,
    open_runtime,
    print_json,
    user_name,
)
from observer.model.durations import parse_duration
from observer.model.incidents import Incident, Status

if TYPE_CHECKING:
    from observer.runtime import Runtime

Id = Annotated[int, typer.Argument(metavar="ID", help="As `observer incidents` lists it.")]


def incidents(
    incident_id: Annotated[
        int | None, typer.Argument(metavar="ID", help="Show this one, with its evidence.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Include resolved ones.")] = False,
    asset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only those that reach this asset.")
    ] = None,
    owner: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only those whose root cause is theirs.")
    ] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """List the unresolved incidents, or show one.

    Example: observer incidents 7
    """
    from observer.cli import display
    from observer.incidents.search import IncidentFilter
    from observer.incidents.standing import standing
    from observer.store.incidents import get, survivor

    with open_runtime(config) as runtime:
        result = standing(runtime, IncidentFilter(asset, owner=owner, include_resolved=everything))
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
        display.show_unalerted(result.faults, result.catalog)
        display.show_silences(result.silences, runtime.settings, result.catalog)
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

    _act(config, as_json, lambda runtime, now: acknowledge(runtime, incident_id, now, user_name()))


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
        lambda runtime, now: actions.mute(runtime, incident_id, period, now, user_name()),
    )


def resolve(
    incident_id: Id,
    expected: Annotated[
        bool, typer.Option("--expected", help="Accept the new level as normal.")
    ] = False,
    noise: Annotated[
        bool, typer.Option("--noise", help="A false alarm: have its check allow such a value.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Close an incident.

    Example: observer resolve 7 --expected
    """
    from observer.incidents import actions

    how = actions.resolution_of(expected, noise)
    _act(
        config,
        as_json,
        lambda runtime, now: actions.resolve(runtime, incident_id, now, user_name(), how),
    )


def reopen(incident_id: Id, as_json: AsJson = False, config: Config = None) -> None:
    """Take back an acknowledgement, a mute, or a resolve of any kind.

    Example: observer reopen 7
    """
    from observer.incidents import actions

    _act(
        config, as_json, lambda runtime, now: actions.reopen(runtime, incident_id, now, user_name())
    )


def _act(
    config: Path | None, as_json: bool, action: Callable[["Runtime", datetime], Incident]
) -> None:
    from observer.cli.display import local_time
    from observer.report import incident_json

    with open_runtime(config) as runtime:
        now = datetime.now(UTC)
        incident = action(runtime, now)
        if as_json:
            print_json({"incidents": [incident_json(incident, runtime.metadata().catalog)]})
        elif incident.status is Status.MUTED and incident.muted_until:
            until = local_time(incident.muted_until, runtime.settings)
            print(f"Incident {incident.id} is muted until {until}.")
        else:
            last = incident.timeline[-1]
            detail = f": {last.detail}" if last.detail and last.at == now else ""
            print(f"Incident {incident.id} is {incident.status}{detail}.")
        deliver_or_warn(runtime)
