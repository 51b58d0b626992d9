"""Each asset's health as the pages show it: that of `observer status`, with symptoms set apart."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from observer.diagnose.propagation.effects import places
from observer.incidents.health import AssetHealth, Fitness, HealthReader
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly
from observer.model.incidents import Incident


class Condition(StrEnum):
    """The worst first. Each has an icon and words of its own, besides a colour."""

    CAUSE = "root cause"
    ANOMALOUS = "anomalous"
    AFFECTED = "affected"
    UNKNOWN = "unknown"
    LEARNING = "learning"
    HEALTHY = "healthy"
    UNMONITORED = "not monitored"


class AssetCondition(NamedTuple):
    condition: Condition
    detail: str = ""  # the kind of its fault
    reason: str = ""  # why it is not known to be healthy, if no fault is the reason


class Situation:
    def __init__(self, db: sa.Connection, metadata: Metadata) -> None:
        self._health = HealthReader(db, metadata, datetime.now(UTC))
        faults = self._health.faults
        self.incidents = [fault.incident for fault in faults if fault.incident]
        self._causes = {asset for fault in faults if fault.incident for asset in fault.faulty}
        self._anomalies: dict[str, dict[str, Anomaly]] = defaultdict(dict)
        # An incident may hold more than the monitors do, such as a root that was only suspected.
        held = (a for i in self.incidents if not i.resolved_at for a in i.diagnosis.anomalies)
        found = (each for each in self._health.findings.anomalies if not each.suspect)
        for anomaly in (*held, *found):
            for asset in filter(self._health.faults_of, places(anomaly)):
                self._anomalies[asset][anomaly.key] = anomaly

    def anomalies(self, asset: str) -> list[Anomaly]:
        return list(self._anomalies.get(asset, {}).values())

    def incidents_of(self, asset: str) -> list[Incident]:
        return [fault.incident for fault in self._health.faults_of(asset) if fault.incident]

    def errors(self, asset: str) -> list[str]:
        return self._health.errors_of(asset)

    def urgency(self, asset: str) -> int:
        signs = asset in self._causes, self._anomalies.get(asset), self._health.faults_of(asset)
        return sum(map(bool, signs))

    def states(self, assets: Collection[str]) -> dict[str, AssetCondition]:
        return {each.asset: self._state(each) for each in self._health.of(assets)}

    def _state(self, health: AssetHealth) -> AssetCondition:
        if anomalies := self.anomalies(health.asset):
            condition = Condition.CAUSE if health.asset in self._causes else Condition.ANOMALOUS
            return AssetCondition(condition, anomalies[0].kind.replace("_", " "))
        if health.fitness in (Fitness.FAULTY, Fitness.AFFECTED):
            return AssetCondition(Condition.AFFECTED)
        return AssetCondition(Condition[health.fitness.name], reason=health.reason)
