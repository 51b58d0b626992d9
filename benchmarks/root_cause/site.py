"""A folder with a warehouse, its models and the observer's store, run one night at a time."""

import shutil
import uuid
from contextlib import closing, contextmanager
from datetime import UTC, datetime, time, timedelta
from random import Random

import duckdb

from benchmarks.root_cause.faults import Fault
from benchmarks.root_cause.pipelines import HOURS
from observer.config.settings import Settings
from observer.lineage.intake import ingest_events
from observer.runtime import Runtime

_NAMESPACE = "duckdb://bench"


class Site:
    def __init__(self, pipeline, folder):
        self.pipeline = pipeline
        self.folder = folder
        self.live = folder / "live"
        (self.live / "models").mkdir(parents=True)
        for table in pipeline.tables.values():
            self.write_model(table, table.select)
        with duckdb.connect(folder / "world.duckdb") as world:
            world.execute("CREATE SCHEMA raw")
            for table in pipeline.tables.values():
                if not table.inputs:
                    world.execute(f"CREATE TABLE {table.name} AS {table.select}")
        with self.connect() as db:
            db.execute("CREATE SCHEMA raw; CREATE SCHEMA model")
        self.settings = Settings.model_validate(self._configuration())

    def _configuration(self):
        url = f"duckdb:///{self.live / 'warehouse.duckdb'}"
        connection = {"url": url, "namespaces": [_NAMESPACE], "concurrency": 1}
        return {
            "store": f"sqlite:///{self.live / 'state.db'}",
            "connections": {"bench": connection | {"schedule": f"0 {HOURS[0]} * * *"}},
            "lineage": [{"type": "sql", "path": self.live / "models"}],
            "tables": [
                {
                    "name": name,
                    "timestamp": self.pipeline.tables[name].clock or False,
                    "schedule": f"0 {hour} * * *",
                }
                for name, hour in self.pipeline.hours.items()
            ],
        }

    def save(self):
        shutil.copytree(self.live, self.folder / "saved")

    def restore(self):
        shutil.rmtree(self.live)
        shutil.copytree(self.folder / "saved", self.live)

    def runtime(self):
        return closing(Runtime(self.settings))

    @contextmanager
    def connect(self):
        # Small blocks keep a file of many little tables quick to copy.
        config = {"threads": 1, "default_block_size": 16_384}
        with duckdb.connect(self.live / "warehouse.duckdb", config=config) as db:
            db.execute(f"ATTACH '{self.folder / 'world.duckdb'}' AS world (READ_ONLY)")
            # A model that no longer binds is a failed run, and the night goes on.
            policy = "'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'"
            db.execute(f"SET default_transaction_invalidation_policy = {policy}")
            db.execute("SET force_compression = 'uncompressed'; BEGIN")
            yield db
            db.execute("COMMIT")

    def write_model(self, table, select):
        if table.inputs:
            (self.live / "models" / f"{table.name}.sql").write_text(_create(table, select))

    def build(self, db, day, names, faults=()):
        """Builds the tables as on the night before `day`. Returns how each one's run went."""
        by_table = {fault.table: fault for fault in faults}
        for failure in (fault for fault in faults if fault.holds_back):
            for name in self.pipeline.downstream([failure.table])[1:]:
                if self.pipeline.tables[name].has_job:
                    by_table[name] = Fault("held back", name, run="skipped")
        return {n: self._build(db, day, self.pipeline.tables[n], by_table.get(n)) for n in names}

    def _build(self, db, day, table, fault):
        run = fault.run if fault else "complete"
        select = (fault and fault.select) or table.select
        if not table.inputs:
            loaded = f"WHERE {table.clock} < DATE '{day}'" if table.clock else ""
            select = f"SELECT * FROM world.{table.name} {loaded}"
        if run not in ("skipped", "failed"):
            try:
                db.execute(_create(table, select))
                if fault and fault.after:
                    db.execute(fault.after)
                return run
            except duckdb.BinderException:
                run = "failed"
        if table.clock and not table.is_view:  # what is left is yesterday's table
            db.execute(f"DELETE FROM {table.name} WHERE {table.clock} >= DATE '{day}' - 1")
        return run

    def report_runs(self, runtime, day, runs):
        """As OpenLineage events. A table that is not in `runs` had a run like any other."""
        tables = (table for table in self.pipeline.tables.values() if table.has_job)
        events = [e for t in tables for e in _events(t.name, day, runs.get(t.name, "complete"))]
        ingest_events(runtime.store, events, keep_values=True, now=at(day, HOURS[0]))


def at(day, hour):
    return datetime.combine(day, time(hour), UTC)


def fingerprints(db, names):
    """For each table its row count, under None, and a digest of each column."""
    found = {}
    for name in names:
        try:
            result = db.execute(f"SELECT count(*), sum(hash(COLUMNS(*))) AS '\\0' FROM {name}")
        except duckdb.BinderException:
            found[name] = {None: "broken"}
        else:
            columns = [None, *(each[0] for each in result.description[1:])]
            found[name] = dict(zip(columns, result.fetchall()[0], strict=True))
    return found


def _create(table, select):
    return f"CREATE OR REPLACE {'VIEW' if table.is_view else 'TABLE'} {table.name} AS {select}"


def _events(table, day, run):
    if run == "skipped":
        return
    usual, tonight = Random(table), Random(f"{table} {day}")
    start = at(day, 0) + timedelta(minutes=usual.uniform(10, 30))
    seconds = usual.uniform(200, 600) * tonight.lognormvariate(0, 0.05)
    end = start + timedelta(seconds={"failed": 4, "slow": 2 * seconds}.get(run, seconds))
    run_id = str(uuid.UUID(int=tonight.getrandbits(128), version=4))
    for kind, moment in (("START", start), ("FAIL" if run == "failed" else "COMPLETE", end)):
        yield {
            "eventType": kind,
            "eventTime": moment.isoformat(),
            "run": {"runId": run_id},
            "job": {"namespace": "bench", "name": f"build {table}"},
            "outputs": [{"namespace": _NAMESPACE, "name": f"warehouse.{table}"}],
            "producer": "urn:observer:benchmark",
            "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        }
