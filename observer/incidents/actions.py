"""What people do about incidents, from the command line, Slack or the web pages."""

from collections.abc import Callable
from datetime import datetime, timedelta

import sqlalchemy as sa

from observer.checks.feedback import forget
from observer.incidents import lifecycle
from observer.incidents.teaching import teach, unteach
from observer.model.errors import ConflictError, InputError
from observer.model.incidents import Incident, Resolution, Status
from observer.model.messages import Action
from observer.notify.content.incident import MUTE_FOR
from observer.notify.dispatch.announce import announce
from observer.runtime import Runtime
from observer.store import incidents, leases
from observer.store import tables as stored_tables
from observer.store.cycles import present
from observer.store.silences import all_silences

RESOLUTIONS = {
    Action.RESOLVE: Resolution.MANUAL,
    Action.EXPECTED: Resolution.EXPECTED,
    Action.NOISE: Resolution.NOISE,
}


def acknowledge(runtime: Runtime, incident_id: int, now: datetime, actor: str) -> Incident:
    return _change(runtime, incident_id, now, lambda _, i: lifecycle.acknowledged(i, now, actor))


def mute(
    runtime: Runtime, incident_id: int, length: timedelta, now: datetime, actor: str
) -> Incident:
    return _change(
        runtime, incident_id, now, lambda _, i: lifecycle.muted(i, now + length, now, actor)
    )


def resolve(
    runtime: Runtime,
    incident_id: int,
    now: datetime,
    actor: str,
    how: Resolution = Resolution.MANUAL,
) -> Incident:
    """As expected or as noise, it also teaches the checks of the root and of all its symptoms."""

    def change(db: sa.Connection, incident: Incident) -> Incident:
        resolved = lifecycle.resolved(incident, now, actor, how)
        _refuse_if_superseded(db, incident)
        teach(db, incident, how, now)
        return resolved

    return _change(runtime, incident_id, now, change)


def reopen(runtime: Runtime, incident_id: int, now: datetime, actor: str) -> Incident:
    """Takes back an acknowledgement, a mute, or a resolve of any kind."""

    def change(db: sa.Connection, incident: Incident) -> Incident:
        _refuse_if_superseded(db, incident)
        for silence in lifecycle.silences_over(incident, all_silences(db), present(db, now)):
            advice = f"`observer unsilence {silence.id}` ends that"
            raise ConflictError(f"the table of incident {incident.id} is silenced; {advice}")
        unteach(db, incident, now)
        return lifecycle.reopened(incident, now, actor)

    return _change(runtime, incident_id, now, change)


def perform(
    runtime: Runtime,
    action: Action,
    incident_id: int,
    now: datetime,
    actor: str,
    mute_for: timedelta = MUTE_FOR,
) -> Incident:
    """What a button does."""
    match action:
        case Action.ACKNOWLEDGE:
            return acknowledge(runtime, incident_id, now, actor)
        case Action.MUTE:
            return mute(runtime, incident_id, mute_for, now, actor)
        case Action.REOPEN:
            return reopen(runtime, incident_id, now, actor)
        case _:
            return resolve(runtime, incident_id, now, actor, RESOLUTIONS[action])


def resolution_of(expected: bool, noise: bool) -> Resolution:
    if expected and noise:
        raise InputError("it is either expected, a change that stays, or noise, a false alarm")
    return Resolution.EXPECTED if expected else Resolution.NOISE if noise else Resolution.MANUAL


def relearn(runtime: Runtime, name: str, since: datetime | None, now: datetime) -> list[str]:
    """Forgets the history, and makes the tables due so that the next cycle reads it again."""
    metadata = runtime.metadata()
    named = metadata.catalog.tables_named(name)
    assets = sorted(metadata.watched.keys() & named)  # a glob may match others too
    if not assets:
        metadata.require_watched(named[0])
    with runtime.store.write() as db:
        for asset in assets:
            record = stored_tables.load_record_for_update(db, asset)
            forgotten = forget(record.state, record.history, since)
            stored_tables.save(db, [stored_tables.Revision(record, *forgotten)], now)
        leases.finish(db, assets, None)
    return assets


def _refuse_if_superseded(db: sa.Connection, incident: Incident) -> None:
    """One fault has one incident, so a resolved one is final once a newer one has its fault."""
    if incident.status is not Status.RESOLVED:
        return
    for other in incidents.unresolved(db):
        if incident.diagnosis.root.key in (each.key for each in other.diagnosis.anomalies):
            raise ConflictError(f"the fault of incident {incident.id} is now incident {other.id}")


def _change(
    runtime: Runtime,
    incident_id: int,
    now: datetime,
    change: Callable[[sa.Connection, Incident], Incident],
) -> Incident:
    catalog = runtime.metadata().catalog
    with runtime.store.write() as db:
        incidents.lock(db)
        incident = change(db, incidents.survivor(db, incident_id))
        incidents.save(db, [incident])
        announce(db, runtime.settings, catalog, now, only=incident.id)
    return incident
