"""The faults that are in the data now, whatever people have done about their incidents."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from observer.diagnose.propagation.effects import places
from observer.diagnose.severity import severity_of
from observer.incidents.lifecycle import MEMORY
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly
from observer.model.incidents import Incident, Resolution, Severity
from observer.store import incidents
from observer.store.cycles import last_cycle


@dataclass(frozen=True, slots=True)
class Fault:
    root: Anomaly
    severity: Severity
    faulty: frozenset[str]  # where it begins. Empty once only its symptoms are left
    affected: frozenset[str]
    incident: Incident | None = None  # None under a silence, or until the cycle has concluded

    def touches(self, assets: Collection[str]) -> bool:
        return not (self.faulty.isdisjoint(assets) and self.affected.isdisjoint(assets))


def standing_faults(
    db: sa.Connection,
    metadata: Metadata,
    anomalies: Sequence[Anomaly],
    silenced: Collection[str],
    now: datetime,
) -> list[Fault]:
    """`anomalies` are all that stand, and `silenced` the assets under a silence in force."""
    recent = incidents.unresolved(db, or_resolved_since=min(last_cycle(db) or now, now) - MEMORY)
    unclaimed = {each.key: each for each in anomalies if not each.suspect}
    faults = []
    for incident in sorted(recent, key=lambda each: (each.resolved_at is not None, -each.id)):
        diagnosis = incident.diagnosis
        if incident.resolution not in (None, Resolution.MANUAL):
            continue
        left = [each for each in diagnosis.anomalies if unclaimed.pop(each.key, None)]
        if incident.resolution is None:
            faults.append(_of_incident(incident, diagnosis.symptoms, not diagnosis.recovered_at))
        elif diagnosis.root in left:
            faults.append(_of_incident(incident, left, at_root=True))
        elif left:
            faults.append(_left_over(metadata, incident, left))
    faults.sort(key=lambda fault: fault.incident.id if fault.incident else 0)
    return faults + list(_without_incident(metadata, unclaimed.values(), faults, silenced))


def _of_incident(incident: Incident, symptoms: Iterable[Anomaly], at_root: bool) -> Fault:
    diagnosis = incident.diagnosis
    faulty = frozenset(places(diagnosis.root) if at_root else ())
    reached = {each.asset for each in diagnosis.blast_radius}
    reached.update(asset for symptom in symptoms for asset in places(symptom))
    return Fault(diagnosis.root, diagnosis.severity, faulty, frozenset(reached) - faulty, incident)


def _left_over(metadata: Metadata, incident: Incident, symptoms: Sequence[Anomaly]) -> Fault:
    """No cycle keeps a resolved incident's blast radius current, so it is cut down here."""
    fault = _of_incident(incident, symptoms, at_root=False)
    below = metadata.graph.downstream(asset for each in symptoms for asset in places(each))
    return replace(fault, affected=fault.affected & below)


def _without_incident(
    metadata: Metadata,
    anomalies: Iterable[Anomaly],
    known: Sequence[Fault],
    silenced: Collection[str],
) -> Iterator[Fault]:
    explained = {asset for fault in known for asset in fault.faulty | fault.affected}
    found = {
        anomaly: frozenset(places(anomaly))
        for anomaly in anomalies
        # A backfill is no fault once its silence is over. While it lasts, the data is unfit.
        if metadata.alerts(
            replace(anomaly, silenced=False) if anomaly.asset in silenced else anomaly
        )
    }
    for anomaly, assets in found.items():
        if assets and not assets <= explained:
            below = frozenset(metadata.graph.downstream(assets)) - assets
            yield Fault(anomaly, severity_of(metadata, anomaly, (), ()), assets, below)
