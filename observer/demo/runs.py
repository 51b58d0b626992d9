"""The OpenLineage events that the shop's scheduler would have sent."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from random import Random
from typing import Any

_NIGHTS = 60
_SLOWING = "build_sales"  # has been getting 2% slower every night for three weeks
_JOBS = {  # name: the table that it writes, and its usual seconds
    "load_orders": ("raw.orders", 240),
    "load_charges": ("raw.charges", 150),
    "load_visits": ("raw.visits", 420),
    "build_orders": ("staging.orders", 90),
    "build_sales": ("core.sales", 360),
    "build_parcels": ("core.parcels", 180),
    "build_revenue": ("mart.revenue", 75),
    "build_routes": ("mart.routes", 60),
}


def nightly_events(now: datetime) -> Iterator[dict[str, Any]]:
    for nights_ago in range(_NIGHTS, -1, -1):
        clock = now - timedelta(days=nights_ago, hours=1)
        for job, (table, seconds) in _JOBS.items():
            run_id = f"{job}-{nights_ago}"
            slowdown = 1.02 ** max(0, 21 - nights_ago) if job == _SLOWING else 1
            yield _event("START", job, run_id, table, clock)
            clock += timedelta(seconds=seconds * slowdown * Random(run_id).uniform(0.96, 1.04))
            yield _event("COMPLETE", job, run_id, table, clock)


def _event(kind: str, job: str, run_id: str, table: str, at: datetime) -> dict[str, Any]:
    return {
        "eventType": kind,
        "eventTime": at.isoformat(),
        "run": {"runId": run_id},
        "job": {"namespace": "shop", "name": job},
        "outputs": [{"namespace": "duckdb://shop", "name": table}],
    }
