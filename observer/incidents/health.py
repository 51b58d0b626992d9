"""Whether an asset can be trusted now, from the store alone."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

import sqlalchemy as sa

from observer.findings import load_findings
from observer.incidents.faults import Fault, standing_faults
from observer.metadata.snapshot import Metadata
from observer.model.findings import SKIPPED
from observer.model.names import table_name
from observer.model.states import TableState
from observer.notify.content.incident import local_time
from observer.report import Json, asset_json, time_json
from observer.runtime import Runtime
from observer.store.cycles import present
from observer.store.errors import all_errors
from observer.store.silences import all_silences
from observer.store.tables import states_of

# A table is overdue once it has missed two checks, and the second has had this long to finish.
_GRACE = timedelta(minutes=30)


class Fitness(StrEnum):
    FAULTY = "faulty"
    AFFECTED = "affected"  # by a fault upstream
    UNKNOWN = "unknown"
    UNMONITORED = "unmonitored"
    LEARNING = "learning"
    HEALTHY = "healthy"

    @property
    def is_bad(self) -> bool:
        return self in (Fitness.FAULTY, Fitness.AFFECTED)


@dataclass(frozen=True, slots=True)
class AssetHealth:
    asset: str
    fitness: Fitness
    reason: str  # empty for a healthy one
    incidents: tuple[int, ...]
    checked_at: datetime | None


class HealthReader:
    """Reads only what is wrong, so that it stays quick however many tables are healthy."""

    def __init__(self, db: sa.Connection, metadata: Metadata, now: datetime) -> None:
        self._db = db
        self._metadata = metadata
        self._now = present(db, now)
        self._errors = all_errors(db)
        self._silenced = _silenced_until(db, metadata, self._now)
        self.findings = load_findings(db, metadata)
        self.faults = standing_faults(db, metadata, self.findings.anomalies, self._silenced, now)
        self._by_asset: dict[str, list[Fault]] = defaultdict(list)
        for fault in self.faults:
            for asset in fault.faulty | fault.affected:
                self._by_asset[asset].append(fault)

    def of(self, assets: Collection[str]) -> list[AssetHealth]:
        states = states_of(self._db, list(assets))
        return [self._health(asset, states.get(asset, TableState())) for asset in assets]

    def faults_of(self, asset: str) -> list[Fault]:
        return self._by_asset.get(asset, [])

    def errors_of(self, asset: str) -> list[str]:
        name = table_name(asset)
        connection = name.connection if name and asset in self._metadata.monitored else None
        return [
            each.message
            for each in self._errors
            if each.asset == asset
            or (connection and not each.asset and each.connection == connection)
        ]

    def _health(self, asset: str, state: TableState) -> AssetHealth:
        faults = self.faults_of(asset)
        fitness, reason = self._judge_faults(asset, faults) or self._judge_checks(asset, state)
        numbers = tuple(fault.incident.id for fault in faults if fault.incident)
        return AssetHealth(asset, fitness, reason, numbers, state.checked_at)

    def _judge_faults(self, asset: str, faults: Sequence[Fault]) -> tuple[Fitness, str] | None:
        if not faults:
            return None
        # Without an incident nothing says which anomaly is the cause, so the topmost is taken.
        inherited = [fault for fault in faults if asset in fault.affected]
        own = [f for f in faults if asset in f.faulty and (f.incident or not inherited)]
        reason = ": ".join(self._metadata.catalog.headline((own or inherited)[0].root))
        return Fitness.FAULTY if own else Fitness.AFFECTED, reason

    def _judge_checks(self, asset: str, state: TableState) -> tuple[Fitness, str]:
        settings = self._metadata.settings
        if reason := why_unmonitored(self._metadata, asset, state):
            return Fitness.UNMONITORED, reason
        if errors := self.errors_of(asset):
            return Fitness.UNKNOWN, errors[0]
        if state.checked_at is None:
            return Fitness.UNKNOWN, "it has not been checked yet"
        if self._is_overdue(asset, state.checked_at):
            return Fitness.UNKNOWN, f"not checked since {local_time(state.checked_at, settings)}"
        if until := self._silenced.get(asset):
            return Fitness.UNKNOWN, f"silenced until {local_time(until, settings)}"
        if state.health.learning:
            return Fitness.LEARNING, f"too little history for {', '.join(state.health.learning)}"
        return Fitness.HEALTHY, ""

    def _is_overdue(self, asset: str, checked_at: datetime) -> bool:
        metadata, zone = self._metadata, self._metadata.settings.timezone
        connection = metadata.settings.connections[metadata.tables[asset].name.connection]
        schedule = metadata.monitored[asset].schedule or connection.schedule
        return schedule.after(schedule.after(checked_at, zone), zone) + _GRACE < self._now


def why_unmonitored(metadata: Metadata, asset: str, state: TableState) -> str | None:
    """None if its data is being measured."""
    entry = metadata.monitored.get(asset)
    if entry is None:
        return "no entry under `tables` covers it" if asset in metadata.tables else "it is no table"
    if not (any(monitor for _, monitor in entry.monitors) or entry.rules or entry.metrics):
        return "all its monitors are turned off"
    if not metadata.settings.connections[metadata.tables[asset].name.connection].scan:
        return "its connection has `scan: false`"
    return next((notice.summary for notice in state.notices if notice.topic == SKIPPED), None)


def status_report(runtime: Runtime, names: Sequence[str], now: datetime) -> Json:
    """A column stands for its table. Without names, every monitored table."""
    metadata = runtime.metadata()
    catalog = metadata.catalog
    named = [each.asset for name in names for each in catalog.expand(name)]
    with runtime.store.read() as db:
        assets = dict.fromkeys(named if names else sorted(metadata.monitored))
        found = HealthReader(db, metadata, now).of(assets)
    return {
        "assets": [
            asset_json(each.asset, catalog)
            | {
                "health": each.fitness.value,
                "reason": each.reason or None,
                "incidents": list(each.incidents),
                "checked_at": time_json(each.checked_at),
            }
            for each in found
        ]
    }


def _silenced_until(db: sa.Connection, metadata: Metadata, now: datetime) -> dict[str, datetime]:
    by_end = defaultdict(list)
    for silence in all_silences(db):
        if silence.start <= now < silence.end:
            by_end[silence.end].append(silence.asset)
    return {a: end for end in sorted(by_end) for a in metadata.graph.downstream(by_end[end])}
