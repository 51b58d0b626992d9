"""From all open anomalies to incidents, and the messages about those."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from observer.cycle.investigation import LiveInspector
from observer.cycle.pending import Pending
from observer.diagnose.investigate import investigate
from observer.incidents.announcing import announce_all
from observer.incidents.lifecycle import MEMORY, track
from observer.incidents.silences import recent_silences
from observer.metadata.snapshot import Metadata
from observer.model.incidents import Change, Diagnosis, Incident, Status
from observer.model.names import table_name
from observer.runtime import Runtime
from observer.store import incidents
from observer.store.conclusions import record_conclusion
from observer.store.errors import (
    all_errors,
    clear_errors,
    connection_scope,
    replace_errors,
    stated_scope,
)

_CONFIGURATION = "configuration"
_UNLISTED = "It has since been dropped, or may no longer be read. If that is fine, resolve this."


def conclude(
    runtime: Runtime,
    metadata: Metadata,
    pending: Pending,
    inspector: LiveInspector,
    now: datetime,
    notify: bool,
) -> list[Change]:
    findings = pending.findings
    with runtime.store.read() as db:
        previous = incidents.unresolved(db, or_resolved_since=now - MEMORY)
        silences = recent_silences(db, now)
    diagnoses = investigate(metadata, findings.anomalies, inspector, previous, now, silences)
    diagnoses = [inspector.to_be_continued(diagnosis) for diagnosis in diagnoses]
    with runtime.store.write() as db:
        runtime.raise_if_retired()  # its probes were cancelled, and its configuration is outdated
        # Read again: someone may have acknowledged an incident while the probes ran.
        incidents.lock(db)
        previous = incidents.unresolved(db, or_resolved_since=now - MEMORY)
        diagnoses += _out_of_sight(previous, diagnoses, metadata)
        changes = track(previous, diagnoses, now, incidents.next_id(db), silences)
        incidents.save(db, (change.after for change in changes))
        if not runtime.unasked:  # or a table would be missed for not having been listed yet
            _record_errors(db, metadata)
        record_conclusion(db, pending.news, pending.alarms | inspector.alarms)
        if notify:
            announce_all(db, metadata, findings.notices, now)
    return changes


def _out_of_sight(
    previous: Sequence[Incident], diagnoses: Sequence[Diagnosis], metadata: Metadata
) -> list[Diagnosis]:
    """Most engines hide a table that may no longer be read, so vanishing is not recovering."""
    found = {anomaly.key for diagnosis in diagnoses for anomaly in diagnosis.anomalies}
    kept = []
    for old in (each.diagnosis for each in previous if each.status is not Status.RESOLVED):
        name = None if old.root.job else table_name(old.root.asset or "")
        if not name or name.id in metadata.tables or old.root.key in found:
            continue
        entry = metadata.entries.table(name)
        if entry and entry.enabled and name.connection in metadata.settings.connections:
            kept.append(replace(old, evidence=(_UNLISTED,), symptoms=()))
    return kept


def _record_errors(db: sa.Connection, metadata: Metadata) -> None:
    """Adds those of the configuration, and drops those of whatever it no longer names."""
    connections = metadata.settings.connections
    current = {_CONFIGURATION, *map(connection_scope, connections), *metadata.watched}
    current.update(stated_scope(a) for a, e in metadata.monitored.items() if e.rules or e.metrics)
    clear_errors(db, lambda scope: scope not in current)
    outages = all_errors(db, map(connection_scope, connections))
    replace_errors(db, {_CONFIGURATION: metadata.configuration_errors(outages)})
