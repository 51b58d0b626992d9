"""The app over a real store whose contents a test writes directly."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from starlette.testclient import TestClient

from observer.config.settings import Settings
from observer.diagnose.propagation.blast import Origin, blast_radius
from observer.diagnose.propagation.effects import Effect, Harm
from observer.lineage.refresh import refresh_lineage
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.incidents import Diagnosis, Incident, News, Severity, Status, TimelineEvent
from observer.model.names import TableName
from observer.model.states import History, TableState
from observer.model.tables import Column, Defaults, Family, Table
from observer.runtime import Runtime
from observer.store import catalog, incidents
from observer.store import tables as stored_tables
from observer.web.app import create_app
from observer.web.metrics import Metrics

NOW = datetime(2025, 3, 4, 12, tzinfo=UTC)
TOKENS = {"token": "all-s3cret", "read_token": "read-s3cret", "ingest_token": "ingest-s3cret"}


def asset(name):
    return TableName("w", "db", *name.split(".", 1)).id


def table(name, columns=("id", "amount", "note"), sql=None):
    described = tuple(Column(column, "text", Family.TEXT) for column in columns)
    return Table(TableName("w", "db", *name.split(".", 1)), described, bool(sql), sql)


def anomaly(name, column="amount", **fields):
    fields = {"summary": "15% null, usually 1%", "since": NOW - timedelta(days=1), **fields}
    return Anomaly(asset(name), Kind.NULLS, Aspect.HIGH, bad_at=NOW, column=column, **fields)


def event(job="load", run=None):
    return {
        "eventType": "COMPLETE",
        "eventTime": NOW.isoformat(),
        "run": {"runId": run or str(uuid4())},
        "job": {"namespace": "scheduler", "name": job},
    }


def bearer(name):
    return {"Authorization": f"Bearer {TOKENS[name]}"}


class RecordingMetrics(Metrics):
    """Also lists the commits that stored events, by how many each held."""

    def __init__(self):
        super().__init__()
        self.commits = []

    def events_received(self, accepted, refused):
        super().events_received(accepted, refused)
        if accepted:
            self.commits.append(accepted)


class Site:
    def __init__(self, store, listing=(), **settings):
        self.store = store
        self.metrics = RecordingMetrics()
        self.ready = True
        with store.write() as db:
            catalog.save_listing(db, "w", Defaults("db", "public", "postgres"), listing, (), NOW)
        self.configure(**settings)
        self.app = create_app(lambda: self.runtime, self.metrics, lambda: self.ready)
        self.client = TestClient(self.app, base_url="http://localhost")

    def configure(self, **settings):
        base = {"connections": {"w": {"url": "postgresql://localhost/db"}}, "tables": ["*"]}
        self.runtime = Runtime(Settings.model_validate(base | settings), self.store)
        refresh_lineage(self.runtime.settings, self.store, self.runtime.catalog(), NOW)

    def state(self, name, **fields):
        with self.store.write() as db:
            record = stored_tables.load_record(db, asset(name))
            revision = stored_tables.Revision(
                record, TableState(checked_at=datetime.now(UTC), **fields), History()
            )
            stored_tables.save(db, [revision], NOW)

    def incident(self, root, merged_into=None, **fields):
        metadata = self.runtime.metadata()
        fields.setdefault("severity", Severity.HIGH)
        if root.asset:
            origin = Origin(root.asset, Effect(Harm.NULLS, root.column.casefold()))
            fields["owners"] = metadata.ownership.of_asset(root.asset)
            fields["blast_radius"] = blast_radius(metadata, [origin])
        with self.store.write() as db:
            incident = Incident(
                id=incidents.next_id(db),
                status=Status.RESOLVED if merged_into else Status.OPEN,
                opened_at=NOW,
                diagnosis=Diagnosis(root, **fields),
                timeline=(TimelineEvent(NOW, News.OPENED, "Opened"),),
                resolved_at=NOW if merged_into else None,
                merged_into=merged_into,
            )
            incidents.save(db, [incident])
        return incident

    def stored_incident(self, number=1):
        with self.store.read() as db:
            return incidents.get(db, number)
