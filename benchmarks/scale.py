"""The daemon with 1,000 and with 10,000 PostgreSQL tables, each written by a daily job.

python -m benchmarks.scale [--tables N]
"""

import argparse
import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from statistics import mean
from uuid import uuid4

import sqlalchemy as sa

from benchmarks import orders
from benchmarks.live import conclude, daemon_of, site_for, timed, writing_to_store
from observer.store import jobs
from tests.support.servers import postgres
from tests.support.site import eventually

ROWS, DAYS, SCHEMAS, SENDERS, ROUNDS = 600, 60, 10, 8, 2
RUN_TIME = timedelta(minutes=2)

FIRST, CYCLE = "first cycle, which reads the history, s", "full cycle, s"
QUIET = "cycle with no table changed, s"
MEMORY, METRICS, EVENTS = (
    "peak memory, MB",
    "slowest /metrics during it, s",
    "single events a second",
)
CYCLE_COST, EVENT_COST = "processor time for it, s", "processor time for each, ms"


def table(n):
    return f"layer{n % SCHEMAS}.orders{n // SCHEMAS}"


def job(n):
    return f"build_{table(n)}"


def record_past_runs(site, url, size, now):
    """Yesterday's are ingested, and copied to each day before, which is far quicker."""
    yesterday, runs = now - timedelta(days=1), jobs.runs
    site.write("runs.jsonl", "\n".join(events_of_a_day(url, size, yesterday)))
    seconds = timed(site.run, "ingest", "runs.jsonl")
    with writing_to_store(site) as db:
        for days in range(1, DAYS):
            end = yesterday - timedelta(days=days)
            start = end - RUN_TIME - timedelta(seconds=days % 7)
            new = {"id": str(days), "started_at": start, "first_at": start, "ended_at": end}
            row = (sa.literal(new[c.name], c.type) if c.name in new else c for c in runs.c)
            copies = sa.select(*row).where(runs.c.job.in_(sa.select(jobs.jobs.c.name)))
            copies = copies.where(runs.c.first_at == yesterday - RUN_TIME)
            db.execute(runs.insert().from_select(runs.c, copies))
    return {"events a second through `observer ingest`": 2 * size / seconds}


def events_of_a_day(url, size, ended):
    """A start and an end for each job. Past the first layer, each reads a table of the last."""
    address = sa.make_url(url)

    def dataset(n):
        namespace = f"postgres://{address.host}:{address.port}"
        return {"namespace": namespace, "name": f"{address.database}.{table(n)}"}

    for n in range(size):
        run = {
            "run": {"runId": str(uuid4())},
            "job": {"namespace": "scheduler", "name": job(n)},
            "inputs": [dataset(n - 1)] if n % SCHEMAS else [],
            "outputs": [dataset(n)],
        }
        for kind, moment in (("START", ended - RUN_TIME), ("COMPLETE", ended)):
            yield json.dumps(run | {"eventType": kind, "eventTime": moment.isoformat()})


def events_a_second(site, events):
    """One request for each event, as OpenLineage clients send them."""

    def send(share):
        with closing(http.client.HTTPConnection("127.0.0.1", site.port)) as connection:
            for event in share:
                connection.request("POST", "/api/v1/lineage", event.encode())
                response = connection.getresponse()
                assert (response.read(), response.status)[1] == 200

    with ThreadPoolExecutor(SENDERS) as senders:
        shares = [events[n::SENDERS] for n in range(SENDERS)]
        return len(events) / timed(lambda: list(senders.map(send, shares)))


def full_cycle(daemon):
    """Every table and every job is judged, while /metrics is scraped."""

    def jobs_are_judged():
        with writing_to_store(daemon.site) as db:
            return not jobs.review_due(db, datetime.now(UTC))

    with writing_to_store(daemon.site) as db:
        db.execute(jobs.jobs.update().values(review_at=datetime.now(UTC)))
    before = daemon.processor_seconds
    with ThreadPoolExecutor(1) as thread:
        cycle, scrapes = thread.submit(daemon.cycle), []
        while not cycle.done():
            scrapes.append(timed(daemon.site.get, "/metrics"))
            time.sleep(1)
    eventually(jobs_are_judged)
    return {
        CYCLE: cycle.result(),
        CYCLE_COST: daemon.processor_seconds - before,
        METRICS: max(scrapes),
    }


@contextmanager
def warmed_up(server, size):
    """Gives the figures so far, and a function that adds a row to each table and times a cycle."""
    ended, tables = datetime.now(UTC), [table(n) for n in range(size)]
    with server.database() as url, site_for(url, [{"name": "*.*"}]) as site:
        orders.execute(url, [f"CREATE SCHEMA layer{n}" for n in range(SCHEMAS)])
        orders.create(url, tables, ROWS, DAYS)
        figures = record_past_runs(site, url, size, ended)
        with daemon_of(site) as daemon:
            figures[FIRST] = daemon.await_cycle()
            events, before = list(events_of_a_day(url, size, ended)), daemon.processor_seconds
            figures[EVENTS] = events_a_second(site, events)
            figures[EVENT_COST] = 1_000 * (daemon.processor_seconds - before) / len(events)

            def cycle():
                orders.add_a_row(url, tables)
                full = full_cycle(daemon)
                return full | {QUIET: daemon.cycle(changed=False), MEMORY: daemon.peak_megabytes}

            yield figures, cycle
            assert site.incidents() == []
            assert site.get("/metrics").count("\nobserver_job_max_duration_seconds{") == size


def main():
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("--tables", type=int, default=10_000, help="in the larger of the two")
    most = options.parse_args().tables
    least = most // 10
    with (
        postgres(autovacuum="off") as server,
        warmed_up(server, least) as (small, small_cycle),
        warmed_up(server, most) as (large, large_cycle),
    ):
        # They take turns, since a shared machine's speed drifts.
        rounds = [(small_cycle(), large_cycle()) for _ in range(ROUNDS)]
    for figures, cycles in zip((small, large), zip(*rounds, strict=True), strict=True):
        print("cycles, s:", *(f"{each[CYCLE]:.1f}" for each in cycles))
        figures |= {name: mean(each[name] for each in cycles) for name in cycles[0]}
        figures |= {name: max(each[name] for each in cycles) for name in (MEMORY, METRICS)}
    print(f"{'tables, and job runs a day':42}{least:9,}{most:9,}  ratio")
    for name, figure in large.items():
        print(f"{name:42}{small[name]:9.2f}{figure:9.2f}{figure / small[name]:7.1f}")
    conclude(
        [
            (CYCLE, large[CYCLE], "<=", 120),
            ("an unchanged cycle over a full one", large[QUIET] / large[CYCLE], "<=", 0.1),
            (MEMORY, large[MEMORY], "<=", 600),
            ("time for ten times the tables", large[CYCLE] / small[CYCLE], "<=", 12),
            ("memory for ten times the tables", large[MEMORY] / small[MEMORY], "<=", 12),
            (METRICS, large[METRICS], "<=", 2),
            (EVENTS, large[EVENTS], ">=", 500),
        ]
    )


if __name__ == "__main__":
    main()
