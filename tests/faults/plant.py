"""Warehouses whose tables can be spoilt and mended, and ways to watch them."""

import re
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import psycopg

from observer.config.settings import Settings
from observer.config.urls import parse_url
from observer.cycle.run import Scope, run_cycle
from observer.incidents.standing import incidents_report
from observer.runtime import Runtime
from observer.store.database import Store
from observer.store.tables import all_states
from observer.warehouse.connection import Warehouse

NOON = datetime(2025, 6, 2, 12, tzinfo=UTC)
# A stated limit, so that a fault is found without any history.
MONITORS = {"nulls": {"columns": ["label"], "max_rate": 0.1}, "freshness": False, "volume": False}
NEVER = "0 0 29 2 *"  # as a schedule, near enough
GATE = """
    CREATE OR REPLACE FUNCTION gate(relation oid) RETURNS boolean LANGUAGE sql SET lock_timeout = 0
    AS 'SELECT true FROM pg_advisory_xact_lock_shared(relation::bigint)'
"""
DUE = Scope(due_only=True)


class Plant:
    """A SQLite file or a PostgreSQL database. A table is spoilt by a null in every other label."""

    def __init__(self, place, *tables):
        self.place, self.is_postgres = place, isinstance(place, str)
        self.url = place if self.is_postgres else f"sqlite:///{place}"
        if self.is_postgres:
            self.execute(GATE)
        self.add(*tables)

    def execute(self, script):
        if self.is_postgres:
            with psycopg.connect(self.url, autocommit=True) as db:
                return db.execute(script)
        with closing(sqlite3.connect(self.place, timeout=60)) as db:
            return db.executescript(f"BEGIN IMMEDIATE; {script}; COMMIT")

    def add(self, *tables):
        rows = ", ".join(f"({n}, '{'ab'[n % 2]}', 'x')" for n in range(200))
        make = "CREATE TABLE {0} (id int, side text, label text); INSERT INTO {0} VALUES {1}"
        self.execute(";".join(make.format(name, rows) for name in tables))

    def spoil(self, *tables):
        self.execute(";".join(f"UPDATE {t} SET label = NULL WHERE side = 'a'" for t in tables))

    def mend(self, *tables):
        self.execute(";".join(f"UPDATE {name} SET label = 'x'" for name in tables))

    @contextmanager
    def slowed(self, *tables):
        """On PostgreSQL: every scan of the tables takes until the end of the block."""
        with psycopg.connect(self.url) as db:
            for table in tables:
                db.execute(f"SELECT pg_advisory_xact_lock('{table}'::regclass::oid::bigint)")
            yield

    def waiting(self):
        """On PostgreSQL: how many queries wait for a lock."""
        sql = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = "
        return self.execute(sql + "current_database()").rowcount

    def settings(self, slack=None, names=("*",), **connection):
        entry = {"timestamp": False, "monitors": MONITORS}
        entry |= {"where": "gate(tableoid)"} if self.is_postgres else {}
        return {
            "connections": {"plant": {"url": self.url, "schedule": "1s", **connection}},
            "tables": [{"name": name, **entry} for name in names],
            **({"slack": slack.settings()} if slack else {}),
        }


def own_channels(tables):
    """So that their alerts are no storm, which would be folded into one summary."""
    return {"owners": {name: {"slack": f"#{name}", "assets": [name]} for name in tables}}


@contextmanager
def in_process(folder, settings):
    with closing(Runtime(Settings.model_validate(settings, context={"folder": folder}))) as runtime:
        yield runtime


def cycle(runtime, now, scope=DUE):
    """One cycle as the daemon runs it. Returns the report, with resolved incidents."""
    run_cycle(runtime, now, scope)
    return incidents_report(runtime, include_resolved=True)


def statuses(incidents):
    """Each incident's table and status, the oldest first."""
    ordered = sorted(incidents, key=lambda incident: incident["id"])
    return [(each["root_cause"]["asset"].split(".")[-1], each["status"]) for each in ordered]


def checked_at(store):
    """By table."""
    with store.read() as db:
        return {asset.split(".")[-1]: each.checked_at for asset, each in all_states(db).items()}


def store_of(site):
    return closing(Store(parse_url(site.settings.get("store", "sqlite:///state.db"), site.folder)))


def metric(site, name):
    found = re.search(rf"^observer_{re.escape(name)} (\S+)$", site.get("/metrics"), re.MULTILINE)
    return found and float(found[1])


def alerts(slack, table):
    return [message for message in slack.top_level() if f".{table}.label" in message.text]


def error_notices(slack):
    return [m for m in slack.top_level() if "cannot check" in m.versions[0]["text"]]


def besides_queries(slack):
    """All messages but the query in each alert's thread, which must not have come twice."""
    queries = [message for message in slack.messages if message.text.startswith("🔎")]
    assert len({message.thread_ts for message in queries} - {None}) == len(queries)
    return [message for message in slack.messages if message not in queries]


def after_scans(monkeypatch, action):
    """Returns the tables that are scanned, which `action` is given after each."""
    scan, scanned = Warehouse.scan, []

    def scan_and_act(warehouse, request):
        readings = scan(warehouse, request)
        scanned.append(request.table.name.table)
        action(scanned)
        return readings

    monkeypatch.setattr(Warehouse, "scan", scan_and_act)
    return scanned
