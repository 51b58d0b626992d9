"""What people do about incidents, from the command line, Slack or the web pages."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from observer.checks.amend import accept, forget
from observer.checks.jobs import accept_job
from observer.incidents import lifecycle
from observer.model.catalog import EXPOSURE_PREFIX
from observer.model.errors import InputError
from observer.model.findings import Anomaly, Silence
from observer.model.incidents import Incident
from observer.notify.dispatch.announce import announce
from observer.runtime import Runtime
from observer.store import incidents, jobs, leases
from observer.store import tables as stored_tables
from observer.store.silences import add_silences


def acknowledge(runtime: Runtime, incident_id: int, now: datetime, actor: str) -> Incident:
    return _change(runtime, incident_id, now, lambda _, i: lifecycle.acknowledged(i, now, actor))


def mute(
    runtime: Runtime, incident_id: int, length: timedelta, now: datetime, actor: str
) -> Incident:
    return _change(
        runtime, incident_id, now, lambda _, i: lifecycle.muted(i, now + length, now, actor)
    )


def resolve(
    runtime: Runtime, incident_id: int, now: datetime, actor: str, expected: bool = False
) -> Incident:
    """`expected` accepts the new level as normal, in the root and in all its symptoms."""

    def change(db: sa.Connection, incident: Incident) -> Incident:
        resolved = lifecycle.resolved(incident, now, actor, expected)
        if expected:
            _accept(db, incident.diagnosis.anomalies, now)
        return resolved

    return _change(runtime, incident_id, now, change)


def silence(
    runtime: Runtime, names: Sequence[str], start: datetime, length: timedelta, reason: str | None
) -> list[Silence]:
    assets = sorted({asset for name in names for asset in _assets(runtime, name)})
    silences = [Silence(asset, start, start + length, reason) for asset in assets]
    with runtime.store.write() as db:
        add_silences(db, silences)
    return silences


def relearn(runtime: Runtime, name: str, since: datetime | None, now: datetime) -> list[str]:
    """Forgets the history, and makes the tables due so that the next cycle reads it again."""
    metadata, named = runtime.metadata(), _assets(runtime, name)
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


def _assets(runtime: Runtime, name: str) -> list[str]:
    catalog = runtime.metadata().catalog
    named = catalog.expand(name)
    asset, column = named[0]
    if column:
        raise InputError(f"{name} is a column; name its table, {catalog.display(asset)}")
    if asset.startswith(EXPOSURE_PREFIX):
        raise InputError(f"{name} is an exposure; name the tables that it reads")
    return [each.asset for each in named]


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


def _accept(db: sa.Connection, anomalies: Sequence[Anomaly], now: datetime) -> None:
    by_table = defaultdict(list)
    for anomaly in anomalies:
        if anomaly.asset and not anomaly.job:
            by_table[anomaly.asset].append(anomaly)
    for asset, own in by_table.items():
        record = stored_tables.load_record_for_update(db, asset)
        accepted = accept(record.state, record.history, own, now)
        stored_tables.save(db, [stored_tables.Revision(record, *accepted)], now)
    names = {anomaly.job for anomaly in anomalies}
    records = (record for record in jobs.load_jobs(db) if record.name in names)
    jobs.save_jobs(db, [replace(r, state=accept_job(r.state, now)) for r in records], now)
