"""How things stand: the incidents, and all else that whoever is on call should know."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from observer.config.channels import SLACK
from observer.config.settings import Settings
from observer.incidents.faults import Fault
from observer.incidents.health import HealthReader
from observer.incidents.search import UNRESOLVED, IncidentFilter, find_incidents
from observer.incidents.silences import list_silences
from observer.model.catalog import Catalog
from observer.model.findings import Notice, OperationalError
from observer.model.incidents import Incident, SilenceGroup
from observer.model.wording import plural
from observer.report import Json, asset_json, errors_json, incident_json, silence_json
from observer.runtime import Runtime
from observer.store.errors import all_errors
from observer.store.outbox import Backlog, undelivered


@dataclass(frozen=True, slots=True)
class Standing:
    """How things stand, as the store has it."""

    catalog: Catalog
    incidents: Sequence[Incident]
    notices: Sequence[Notice]
    errors: Sequence[OperationalError]
    backlog: Backlog
    silences: Sequence[SilenceGroup]
    faults: Sequence[Fault]  # all that are in the data, whatever the filter

    def to_json(self) -> Json:
        catalog = self.catalog
        return {
            "incidents": [incident_json(incident, catalog) for incident in self.incidents],
            "notices": [
                asset_json(notice.asset, catalog) | {"job": notice.job, "summary": notice.summary}
                for notice in self.notices
            ],
            "errors": errors_json(self.errors, catalog),
            "silences": [silence_json(each, catalog) for each in self.silences],
            "undelivered": self.backlog.count,
        }


def standing(
    runtime: Runtime, wanted: IncidentFilter = UNRESOLVED, now: datetime | None = None
) -> Standing:
    metadata, now = runtime.metadata(), now or datetime.now(UTC)
    with runtime.store.read() as db:
        health = HealthReader(db, metadata, now)
        return Standing(
            catalog=metadata.catalog,
            incidents=find_incidents(db, metadata.catalog, wanted),
            notices=health.findings.notices,
            errors=[*all_errors(db), *_delivery_errors(db, runtime.settings)],
            backlog=undelivered(db),
            silences=list_silences(db, now),
            faults=health.faults,
        )


def incidents_report(runtime: Runtime, include_resolved: bool = False) -> Json:
    return standing(runtime, IncidentFilter(include_resolved=include_resolved)).to_json()


def _delivery_errors(db: sa.Connection, settings: Settings) -> Iterator[OperationalError]:
    for name in settings.active_channels:
        if (backlog := undelivered(db, name)).error:
            count = plural(backlog.count, "undelivered message")
            label = "Slack" if name == SLACK else f"the channel {name}"
            yield OperationalError(None, f"{count} for {label}: {backlog.error}")
