"""The HTTP server at 1,000 and 10,000 tables, and event intake beside a route that does nothing.

python -m benchmarks.server
"""

import http.client
import json
import random
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from observer.config.settings import ServerSettings
from observer.config.urls import parse_url
from observer.daemon.server import serving
from observer.model.jobs import Run, RunState
from observer.model.states import Health, History, JobState, TableState
from observer.store import jobs
from observer.store import tables as stored_tables
from observer.store.database import Store
from tests.support.web import NOW, Site, anomaly, event, table

COLUMNS = tuple(f"c{n}" for n in range(10))
LAYERS = 10
EVENTS = 2_000
PATHS = ("/metrics", "/", "/incidents/1", "/lineage?asset=s5.t5.c1", "/lineage?q=t7", "/coverage")


def pipeline(size):
    """Ten layers. Past the first, each table joins two of the layer before."""
    chance, width = random.Random(0), size // LAYERS
    for layer in range(LAYERS):
        for n in range(width):
            a, b = (f"s{layer - 1}.t{other}" for other in chance.sample(range(width), 2))
            sql = f"select a.* from {a} a join {b} b on a.c0 = b.c0" if layer else None
            yield table(f"s{layer}.t{n}", COLUMNS, sql)


@contextmanager
def platform(size):
    """As many jobs as tables, and ten incidents."""
    with (
        TemporaryDirectory() as folder,
        closing(Store(parse_url("sqlite:///state.db", Path(folder)))) as store,
    ):
        tables = list(pipeline(size))
        site = Site(store, tables)
        health = Health(100, 80, 120, NOW, NOW, tuple((name, 0.01) for name in COLUMNS))
        state = TableState(checked_at=NOW, health=health)
        ran = JobState(last_run_at=NOW, last_seconds=60, usual_seconds=55, limit_seconds=90)
        with store.write() as db:
            checked = [
                stored_tables.Revision(stored_tables.Record(t.id), state, History()) for t in tables
            ]
            stored_tables.save(db, checked, NOW)
            jobs.record_runs(db, (Run(t.id, "1", RunState.COMPLETE, NOW, NOW) for t in tables))
            jobs.save_jobs(db, [replace(job, state=ran) for job in jobs.load_jobs(db)], NOW)
        for n in range(10):
            site.incident(anomaly(f"s4.t{n}", "c1"))
        yield site


def seconds(work):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return median(once() for _ in range(5))


def page_times(site):
    times = {"refreshing the metrics": seconds(lambda: site.metrics.refresh(site.runtime))}
    for path in PATHS:
        times[path] = seconds(lambda path=path: site.client.get(path).raise_for_status())
    return times


def send(port, count):
    """A start and an end for each run, one request each, with an input and an output."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    for n in range(count // 2):
        read, written = ([{"namespace": "w", "name": f"db.s{i}.t{n % 100}"}] for i in (0, 1))
        run = event(f"job{n % 100}") | {"inputs": read, "outputs": written}
        for kind in ("START", "COMPLETE"):
            body = json.dumps(run | {"eventType": kind}).encode()
            connection.request("POST", "/api/v1/lineage", body)
            with connection.getresponse() as response:
                assert response.status == 200, response.read()
                response.read()


async def do_nothing(scope, receive, reply):
    if scope["type"] == "http":
        await receive()
        await reply({"type": "http.response.start", "status": 200})
        await reply({"type": "http.response.body"})


def events_a_second(app, senders):
    """The senders are threads of another process, so that they share no lock with the server."""
    with (
        serving(app, ServerSettings(listen="127.0.0.1:0")) as address,
        ProcessPoolExecutor(1, get_context("spawn")) as process,
    ):
        return process.submit(send_together, int(address.rpartition(":")[2]), senders).result()


def send_together(port, senders):
    began = time.perf_counter()
    with ThreadPoolExecutor(senders) as threads:
        list(threads.map(send, [port] * senders, [EVENTS // senders] * senders))
    return EVENTS / (time.perf_counter() - began)


def main():
    with platform(1_000) as small, platform(10_000) as large:
        few, many = page_times(small), page_times(large)
        print(f"{'seconds':28} {'1,000':>7} {'10,000':>7}  ratio")
        for name, taken in many.items():
            print(f"{name:28} {few[name]:7.3f} {taken:7.3f}  {taken / few[name]:5.1f}")
        print(f"\n{'single events a second':28} {'stored':>7} {'dropped':>7}  ratio")
        for senders in (1, 8):
            ours, bare = (events_a_second(app, senders) for app in (large.app, do_nothing))
            print(f"{f'{senders} at a time':28} {ours:7.0f} {bare:7.0f}  {ours / bare:5.2f}")


if __name__ == "__main__":
    main()
