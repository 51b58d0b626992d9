"""The health of each asset at this moment, from incidents, anomalies and errors."""

from collections import defaultdict
from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from observer.diagnose.propagation.effects import places
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly
from observer.model.incidents import Incident
from observer.model.names import table_name
from observer.model.states import TableState
from observer.store import errors as errors
from observer.store import incidents
from observer.store import tables as stored_tables


class Condition(StrEnum):
    """The worst first. Each has an icon and words of its own, besides a colour."""

    CAUSE = "root cause"
    ANOMALOUS = "anomalous"
    AFFECTED = "affected"
    UNKNOWN = "cannot check"
    LEARNING = "learning"
    HEALTHY = "healthy"
    UNMONITORED = "not monitored"


class State(NamedTuple):
    condition: Condition
    detail: str = ""


class Situation:
    """Reads only what is wrong, so that it stays quick however many tables are healthy."""

    def __init__(self, db: sa.Connection, metadata: Metadata) -> None:
        self._db = db
        self._metadata = metadata
        self.incidents = incidents.unresolved(db)
        self._errors = errors.all_errors(db)
        self._anomalies: dict[str, dict[str, Anomaly]] = defaultdict(dict)
        self._involved: dict[str, dict[int, Incident]] = defaultdict(dict)
        self._causes = {asset for each in self.incidents for asset in places(each.diagnosis.root)}
        for incident in self.incidents:
            for anomaly in incident.diagnosis.anomalies:
                for asset in places(anomaly):
                    self._anomalies[asset][anomaly.key] = anomaly
                    self._involved[asset][incident.id] = incident
            for affected in incident.diagnosis.blast_radius:
                self._involved[affected.asset][incident.id] = incident
        for asset, table_state in stored_tables.all_states(db, with_findings=True).items():
            if asset in metadata.monitored:
                self._anomalies[asset].update(
                    (a.key, a) for a in table_state.anomalies if not a.suspect
                )

    def anomalies(self, asset: str) -> list[Anomaly]:
        return list(self._anomalies.get(asset, {}).values())

    def incidents_of(self, asset: str) -> list[Incident]:
        return list(self._involved.get(asset, {}).values())

    def errors(self, asset: str) -> list[str]:
        name = table_name(asset)
        connection = name.connection if name and asset in self._metadata.monitored else None
        return [
            each.message
            for each in self._errors
            if each.asset == asset
            or (connection and not each.asset and each.connection == connection)
        ]

    def urgency(self, asset: str) -> int:
        return (
            (asset in self._causes) + bool(self._anomalies.get(asset)) + (asset in self._involved)
        )

    def states(self, assets: Collection[str]) -> dict[str, State]:
        found = stored_tables.states_of(self._db, list(assets))
        return {asset: self._state(asset, found.get(asset, TableState())) for asset in assets}

    def _state(self, asset: str, table_state: TableState) -> State:
        if anomalies := self.anomalies(asset):
            condition = Condition.CAUSE if asset in self._causes else Condition.ANOMALOUS
            return State(condition, anomalies[0].kind.replace("_", " "))
        if asset in self._involved:
            return State(Condition.AFFECTED)
        if self.errors(asset):
            return State(Condition.UNKNOWN)
        if asset not in self._metadata.monitored:
            return State(Condition.UNMONITORED)
        if table_state.checked_at is None or table_state.health.learning:
            return State(Condition.LEARNING)
        return State(Condition.HEALTHY)
