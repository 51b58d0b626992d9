"""How things stand: the incidents, and all else that whoever is on call should know."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from observer.config.channels import SLACK
from observer.config.settings import Settings
from observer.findings import load_findings
from observer.model.catalog import Catalog
from observer.model.findings import Notice, OperationalError
from observer.model.incidents import Incident
from observer.model.wording import plural
from observer.report import Json, asset_json, errors_json, incident_json
from observer.runtime import Runtime
from observer.store import incidents as stored_incidents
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

    def to_json(self) -> Json:
        catalog = self.catalog
        return {
            "incidents": [incident_json(incident, catalog) for incident in self.incidents],
            "notices": [
                asset_json(notice.asset, catalog) | {"job": notice.job, "summary": notice.summary}
                for notice in self.notices
            ],
            "errors": errors_json(self.errors, catalog),
            "undelivered": self.backlog.count,
        }


def standing(runtime: Runtime, include_resolved: bool = False) -> Standing:
    metadata = runtime.metadata()
    with runtime.store.read() as db:
        incidents = (
            stored_incidents.recent(db) if include_resolved else stored_incidents.unresolved(db)
        )
        notices = load_findings(db, metadata).notices
        errors = [*all_errors(db), *_delivery_errors(db, runtime.settings)]
        backlog = undelivered(db)
    return Standing(metadata.catalog, incidents, notices, errors, backlog)


def incidents_report(runtime: Runtime, include_resolved: bool = False) -> Json:
    return standing(runtime, include_resolved).to_json()


def _delivery_errors(db: sa.Connection, settings: Settings) -> Iterator[OperationalError]:
    for name in settings.active_channels:
        if (backlog := undelivered(db, name)).error:
            count = plural(backlog.count, "undelivered message")
            label = "Slack" if name == SLACK else f"the channel {name}"
            yield OperationalError(None, f"{count} for {label}: {backlog.error}")
