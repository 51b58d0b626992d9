"""What keeping the lineage graph costs at scale, and how fast events are taken in.

    python benchmarks/lineage_store.py [--models 10000] [--events 2000] [--store URL]

Each model is a SQL file that joins two tables of 20 columns, and has a job that reports it.
Refreshes are given as a share of the first one, and intake beside bare one-row commits.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from observer.config.settings import Settings
from observer.lineage.intake import ingest_events
from observer.lineage.loading import load_lineage
from observer.lineage.refresh import refresh_lineage
from observer.model.catalog import Catalog
from observer.model.names import TableName
from observer.model.tables import Column, Defaults, Family, Table
from observer.store.database import Store
from observer.store.state import set_value

NOW = datetime(2025, 3, 3, tzinfo=UTC)
COLUMNS = tuple(Column(f"c{n}", "integer", Family.INTEGER) for n in range(20))
DEFAULTS = {"wh": Defaults("shop", "public", "postgres")}


def model(n: int) -> str:
    picked = ", ".join(f"{'ab'[i % 2]}.c{i}" for i in range(len(COLUMNS)))
    return (
        f"create table s.t{n} as select {picked} from s.t{n // 2} a join s.t{n // 3} b using (c0)"
    )


def event(n: int, night: int, kind: str) -> dict[str, object]:
    def dataset(table: int) -> dict[str, str]:
        return {"namespace": "postgres://db:5432", "name": f"shop.s.t{table}"}

    return {
        "eventType": kind,
        "eventTime": (NOW + timedelta(hours=night, seconds=kind == "COMPLETE")).isoformat(),
        "run": {"runId": f"{night}-{n}"},
        "job": {"namespace": "nightly", "name": f"build_{n}"},
        "inputs": [dataset(n // 2), dataset(n // 3)],
        "outputs": [dataset(n)],
    }


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def refreshes(settings: Settings, store: Store, folder: Path, models: int) -> None:
    tables = [Table(TableName("wh", "shop", "s", f"t{n}"), COLUMNS) for n in range(models + 1)]
    for n in range(1, models + 1):
        (folder / f"t{n}.sql").write_text(model(n))
    reports = [event(n, 0, "COMPLETE") for n in range(1, models + 1)]
    ingest_events(store, reports, keep_values=True, now=NOW)

    def refresh(minute: int) -> float:
        catalog, now = Catalog(tables, DEFAULTS), NOW + timedelta(minutes=minute)
        return timed(lambda: refresh_lineage(settings, store, catalog, now))

    seconds = {"first refresh": refresh(0), "nothing changed": refresh(1)}
    (folder / "t1.sql").write_text(f"{model(1)} where a.c1 > 0")
    seconds["one file edited"] = refresh(2)
    tables[1] = replace(tables[1], columns=COLUMNS[:-1])
    seconds["one column dropped"] = refresh(3)
    with store.read() as db:
        seconds["loading the graph"] = timed(lambda: load_lineage(db))
    for name, took in seconds.items():
        print(f"{name:<28}{took:8.2f} s {took / seconds['first refresh']:8.1%}")


def intake(store: Store, count: int) -> None:
    def night(number: int) -> list[dict[str, object]]:
        jobs = range(1, count // 2 + 1)
        return [event(n, number, kind) for n in jobs for kind in ("START", "COMPLETE")]

    def commits() -> None:
        for n in range(count):
            with store.write() as db:
                set_value(db, "benchmark", str(n))

    def send(batches: list[list[dict[str, object]]]) -> float:
        return timed(lambda: [ingest_events(store, b, keep_values=True, now=NOW) for b in batches])

    seconds = {
        "bare commits": timed(commits),
        "events, one a call": send([[each] for each in night(1)]),
        "events, in one call": send([night(2)]),
    }
    for name, took in seconds.items():
        print(f"{name:<28}{count / took:8.0f}/s {seconds['bare commits'] / took:8.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=10_000)
    parser.add_argument("--events", type=int, default=2_000)
    parser.add_argument("--store", default="sqlite:///state.db", help="an empty database")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        config = {
            "store": options.store,
            "connections": {"wh": {"url": "postgresql://db/shop"}},
            "lineage": [{"type": "sql", "path": "."}],
            "_files": [folder / "observer.yml"],
        }
        settings = Settings.model_validate(config, context={"folder": folder})
        with closing(Store(settings.store)) as store:
            refreshes(settings, store, folder, options.models)
            intake(store, options.events)


if __name__ == "__main__":
    main()
