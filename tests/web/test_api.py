import asyncio
import gzip
import json
from uuid import uuid4

import httpx
import pytest
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState
from openlineage.client.transport.http import (
    ApiKeyTokenProvider,
    HttpCompression,
    HttpConfig,
    HttpTransport,
)

from observer.config.settings import ServerSettings
from observer.daemon.server import serving
from observer.incidents.standing import incidents_report
from observer.store.jobs import runs_of
from observer.web import bodies
from tests.support.web import NOW, TOKENS, Site, anomaly, event

SINGLE, BATCH, IMPACT = "/api/v1/lineage", "/api/v1/lineage/batch", "/api/v1/impact"
ZIPPED = {"Content-Encoding": "gzip"}


def stored_runs(site):
    with site.store.read() as db:
        return {run.id for run in runs_of(db, "load", NOW)}


def test_readiness_follows_the_daemon_while_health_stays(site):
    assert site.client.get("/readyz").status_code == 200
    site.ready = False
    assert site.client.get("/readyz").status_code == 503
    assert site.client.get("/healthz").status_code == 200


def test_incidents_are_those_of_the_command(site):
    site.incident(anomaly("raw.orders"))
    site.incident(anomaly("stg.orders"), merged_into=1)
    answer = site.client.get("/api/v1/incidents").json()
    assert answer == incidents_report(site.runtime)
    assert [each["root_cause"]["asset"] for each in answer["incidents"]] == ["raw.orders"]
    assert len(site.client.get("/api/v1/incidents?all=true").json()["incidents"]) == 2


def test_impact_answers_for_a_migration(site):
    question = {"sql": "alter table stg.orders drop column amount", "allow": ["revenue"]}
    radius = site.client.post(IMPACT, json=question).json()["blast_radius"]
    assert [(each["asset"], each["allowed"]) for each in radius] == [
        ("mart.sales", False),
        ("revenue", True),
    ]


@pytest.mark.parametrize(
    ("encode", "headers"),
    [
        (str.encode, {}),
        (lambda text: text.encode("utf-8-sig"), {}),
        (lambda text: text.encode("utf-16"), {}),
        (lambda text: (text + " " * 100_000).encode(), {}),
        (lambda text: gzip.compress(text.encode()), ZIPPED),
    ],
)
def test_an_event_is_stored_once_however_it_is_encoded_or_repeated(site, encode, headers):
    body = encode(json.dumps(event(run="r1")))
    for _ in range(2):
        assert site.client.post(SINGLE, content=body, headers=headers).status_code == 200
    assert stored_runs(site) == {"r1"}


def test_a_batch_keeps_its_good_events_and_names_the_bad(site):
    answer = site.client.post(BATCH, json=[event(run="r1"), 7, event(run="r2")]).json()
    assert answer["status"] == "partial_success"
    assert answer["summary"]["successful"] == 2
    assert [each["index"] for each in answer["failed_events"]] == [1]
    assert stored_runs(site) == {"r1", "r2"}


@pytest.mark.parametrize(
    "name", ["\ud800", "a\0b", "x" * 100_000], ids=["surrogate", "nul", "long"]
)
def test_text_that_a_database_may_refuse_costs_no_other_event(any_store, name):
    site = Site(any_store)
    body = json.dumps([event(job=name), event(job="other", run=name), event(run="r1")])
    assert site.client.post(BATCH, content=body).status_code == 200
    assert stored_runs(site) == {"r1"}


def test_concurrent_senders_share_commits_and_each_gets_its_own_answer(site):
    events = [event(run=f"r{n}") if n % 5 else {"n": n} for n in range(50)]

    async def send_all():
        transport = httpx.ASGITransport(site.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await asyncio.gather(*(client.post(SINGLE, json=each) for each in events))

    statuses = [response.status_code for response in asyncio.run(send_all())]
    assert statuses == [200 if n % 5 else 400 for n in range(50)]
    assert stored_runs(site) == {f"r{n}" for n in range(50) if n % 5}
    assert len(site.metrics.commits) < 40


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "words"),
    [
        (SINGLE, b"", {}, 400, "not JSON"),
        (SINGLE, b'{"a": "\xff"}', {}, 400, "not JSON"),
        (SINGLE, b"[" * 100_000, {}, 400, "nested too deeply"),
        (SINGLE, b"[]", {}, 400, "/batch"),
        (BATCH, b"{}", {}, 400, "array"),
        (BATCH, b"[" + b"0," * 100_000 + b"0]", {}, 400, "100,000"),
        (SINGLE, b"{}", ZIPPED, 400, "gzip"),
        (SINGLE, gzip.compress(b"{}")[:-4], ZIPPED, 400, "gzip"),
        (SINGLE, b"{}", {"Content-Encoding": "br"}, 415, "gzip"),
        (IMPACT, b"[]", {}, 400, "must be an object"),
        (IMPACT, b'{"names": "raw.orders"}', {}, 400, "names: "),
        (IMPACT, b'{"name": ["raw.orders"]}', {}, 400, "name: "),
        (IMPACT, b'{"names": ["raw.ordres"]}', {}, 400, "did you mean raw.orders"),
        (IMPACT, b'{"names": ["\\ud800"]}', {}, 400, "no table"),
        ("/api/v1/nothing", b"{}", {}, 404, "Not Found"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_bad_request_is_told_why(site, path, body, headers, status, words):
    response = site.client.post(path, content=body, headers=headers)
    assert response.status_code == status
    assert words in response.json()["error"]


def test_the_size_limit_holds_when_announced_when_streamed_and_after_gunzip(site):
    large = b" " * bodies.MAX_BODY_BYTES + b"[]"
    for content, headers in ((large, {}), (iter([large]), {}), (gzip.compress(large, 1), ZIPPED)):
        response = site.client.post(BATCH, content=content, headers=headers)
        assert response.status_code == 413
        assert "67,108,864 bytes" in response.json()["error"]


def test_a_failing_store_asks_the_sender_to_retry(site):
    def rename(old, new):
        with site.store.write() as db:
            db.exec_driver_sql(f"alter table {old} rename to {new}")

    rename("observer_runs", "away")
    response = site.client.post(SINGLE, json=event(run="r1"))
    assert response.status_code == 503
    assert "cannot use the store" in response.json()["error"]
    rename("away", "observer_runs")
    assert site.client.post(SINGLE, json=event(run="r1")).status_code == 200
    assert stored_runs(site) == {"r1"}


@pytest.mark.parametrize("compression", [None, HttpCompression.GZIP])
def test_the_openlineage_client_is_served_over_a_real_socket(site, compression):
    site.configure(server=TOKENS)
    run = Run(str(uuid4()))
    with serving(site.app, ServerSettings(listen="127.0.0.1:0")) as address:
        auth = ApiKeyTokenProvider({"api_key": TOKENS["ingest_token"]})
        transport = HttpTransport(HttpConfig(address, auth=auth, compression=compression))
        job = Job("scheduler", "load")
        transport.emit(
            RunEvent(eventType=RunState.START, eventTime=NOW.isoformat(), run=run, job=job)
        )
    assert stored_runs(site) == {run.runId}
