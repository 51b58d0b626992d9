"""From all open anomalies to incidents, and the messages that those owe."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from observer.cycle.patience import BriefInspector
from observer.diagnose.investigate import investigate
from observer.diagnose.lifecycle import MEMORY, track
from observer.findings import load_findings
from observer.landscape import Landscape
from observer.model.findings import Notice, Silence
from observer.model.incidents import Change, Diagnosis, Incident, Status
from observer.model.names import table_name
from observer.notify.announce import announce
from observer.notify.digest import announce_digest, digest_due
from observer.notify.troubles import announce_troubles
from observer.runtime import Runtime
from observer.store import incidents
from observer.store.conclusions import latest_news, record_conclusion
from observer.store.silences import all_silences
from observer.store.troubles import all_troubles, clear_troubles, connection_scope, replace_troubles

_CONFIGURATION = "configuration"
_UNLISTED = "It has since been dropped, or may no longer be read. If that is fine, resolve this."


def conclude(
    runtime: Runtime, landscape: Landscape, inspector: BriefInspector, now: datetime, notify: bool
) -> list[Change]:
    with runtime.store.read() as db:
        news = latest_news(db)
        findings = load_findings(db, landscape)
        previous = incidents.unresolved(db, or_resolved_since=now - MEMORY)
        silences = recent_silences(db, now)
    diagnoses = investigate(landscape.scene, findings.anomalies, inspector, previous, now, silences)
    diagnoses = [inspector.to_be_continued(diagnosis) for diagnosis in diagnoses]
    with runtime.store.write() as db:
        runtime.raise_if_retired()  # its probes were cancelled, and its configuration is outdated
        # Read again: someone may have acknowledged an incident while the probes ran.
        incidents.lock(db)
        previous = incidents.unresolved(db, or_resolved_since=now - MEMORY)
        diagnoses += _out_of_sight(previous, diagnoses, landscape)
        changes = track(previous, diagnoses, now, incidents.next_id(db), silences)
        incidents.save(db, (change.after for change in changes))
        if not runtime.unasked:  # or a table would be missed for not having been listed yet
            _record_troubles(db, landscape)
        record_conclusion(db, news)
        if notify:
            _announce(db, landscape, findings.notices, now)
    return changes


def recent_silences(db: sa.Connection, now: datetime) -> list[Silence]:
    return [silence for silence in all_silences(db) if silence.end > now - MEMORY]


def _out_of_sight(
    previous: Sequence[Incident], diagnoses: Sequence[Diagnosis], landscape: Landscape
) -> list[Diagnosis]:
    """Most engines hide a table that may no longer be read, so vanishing is not recovering."""
    found = {anomaly.key for diagnosis in diagnoses for anomaly in diagnosis.anomalies}
    kept = []
    for old in (each.diagnosis for each in previous if each.status is not Status.RESOLVED):
        name = None if old.root.job else table_name(old.root.asset or "")
        if not name or name.id in landscape.tables or old.root.key in found:
            continue
        entry = landscape.rules.table(name)
        if entry and entry.enabled and name.connection in landscape.settings.connections:
            kept.append(replace(old, evidence=(_UNLISTED,), symptoms=()))
    return kept


def _record_troubles(db: sa.Connection, landscape: Landscape) -> None:
    """Adds those of the configuration, and drops those of whatever it no longer names."""
    connections = landscape.settings.connections
    current = {_CONFIGURATION, *map(connection_scope, connections), *landscape.watched}
    clear_troubles(db, lambda scope: scope not in current)
    outages = all_troubles(db, map(connection_scope, connections))
    replace_troubles(db, {_CONFIGURATION: landscape.troubles(outages)})


def _announce(
    db: sa.Connection, landscape: Landscape, notices: Sequence[Notice], now: datetime
) -> None:
    settings, catalog, ownership = landscape.settings, landscape.catalog, landscape.ownership

    def owners_of(notice: Notice) -> Sequence[str]:
        if notice.job:
            return ownership.of_job(notice.job, landscape.job_outputs.get(notice.job, ()))
        return ownership.of_asset(str(notice.asset))

    announce(db, settings, catalog, now)
    announce_troubles(db, all_troubles(db), settings, catalog, now)
    if digest_due(db, settings, now):
        unowned = [asset for asset in landscape.monitored if not ownership.of_asset(asset)]
        unowned.sort(key=lambda asset: -len(landscape.graph.readers(asset)))
        announce_digest(db, notices, unowned, owners_of, settings, catalog, now)
