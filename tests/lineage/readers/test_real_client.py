"""The real OpenLineage client sends a run to the real HTTP server."""

from datetime import timedelta

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import column_lineage_dataset as columns
from openlineage.client.facet_v2 import ownership_job
from openlineage.client.transport.http import HttpConfig, HttpTransport
from openlineage.client.uuid import generate_new_uuid

from observer.config.settings import ServerSettings
from observer.daemon.server import serving
from observer.runtime import Runtime
from observer.store.jobs import runs_of
from observer.web.app import create_app
from observer.web.metrics import Metrics
from tests.lineage.readers.events import NAMESPACE
from tests.lineage.readers.site import START


def server_of(site):
    runtime = Runtime(site.settings, site.store)
    app = create_app(lambda: runtime, Metrics(), lambda: True)
    return serving(app, ServerSettings(listen="127.0.0.1:0"))


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_lineage_owners_and_durations_arrive(site, compression):
    site.config["server"] = {"token": "all-of-it", "ingest_token": "events-only"}
    owners = ownership_job.OwnershipJobFacet(owners=[ownership_job.Owner(name="billing")])
    job, run = Job("nightly", "sum_up", {"ownership": owners}), Run(str(generate_new_uuid()))
    summed = columns.Transformation(type="DIRECT", subtype="AGGREGATION")
    amount = columns.InputField(NAMESPACE, "shop.raw.bills", "amount", [summed])
    facet = columns.ColumnLineageDatasetFacet({"total": columns.Fields([amount])})
    read = InputDataset(NAMESPACE, "shop.raw.bills")
    written = OutputDataset(NAMESPACE, "shop.mart.totals", {"columnLineage": facet})

    with server_of(site) as url:
        auth = {"type": "api_key", "apiKey": "events-only"}
        config = HttpConfig.from_dict({"url": url, "compression": compression, "auth": auth})
        client = OpenLineageClient(transport=HttpTransport(config))
        for state, minute, datasets in (
            (RunState.START, 0, {"inputs": [read]}),
            (RunState.COMPLETE, 4, {"outputs": [written]}),
        ):
            at = (START + timedelta(minutes=minute)).isoformat()
            client.emit(RunEvent(eventType=state, eventTime=at, run=run, job=job, **datasets))
        client.close()

    assert site.refresh().columns() == {"raw.bills.amount > mart.totals.total"}
    assert site.lineage.job_owners == {"sum_up": ("billing",)}
    with site.store.read() as db:
        (stored,) = runs_of(db, "sum_up", site.now)
    assert stored.ended_at - stored.started_at == timedelta(minutes=4)
