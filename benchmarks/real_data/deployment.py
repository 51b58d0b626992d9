"""A folder with a warehouse, its models and observer's store, run one night at a time.

observer is driven from outside only, and is told nothing but the holidays and the models' SQL.
"""

import shutil
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

import yaml

from benchmarks.real_data import three_sigma
from benchmarks.real_data.dataset import connect
from observer.config.loading import load_settings
from observer.cycle.run import run_cycle
from observer.incidents.actions import resolve
from observer.incidents.standing import incidents_report
from observer.runtime import Runtime

_CHECK_HOUR = 6


@dataclass(frozen=True)
class Morning:
    """What was said after a night's load."""

    incidents: list  # those open, as in `observer incidents --json`
    errors: list
    alarms: set  # of the three-sigma rule: (table, measure)
    changed: bool  # whether the night's fault touched any row


class Deployment:
    def __init__(self, dataset, archive, folder, first_night):
        """Starts with the rows from before `first_night`, which observer has not seen yet."""
        self.dataset, self.archive, self.folder = dataset, archive, folder
        self._runtime = None
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "models").mkdir(parents=True)
        self._configure()
        with self._warehouse() as db:
            self._create_tables(db, first_night)
            self._plans = {name: three_sigma.plan(db, name) for name in dataset.tables}
            earlier = (first_night - timedelta(n) for n in range(three_sigma.DAYS - 1, 0, -1))
            self._measures = [self._measure(db, day) for day in earlier]

    def night(self, day, fault=None, number=1):
        """Loads the rows of `day`, builds the models, and checks them the next morning."""
        changed = False
        with self._warehouse() as db:
            for name in self.dataset.tables:
                self._load(db, name, day)
                if fault and name == fault.root(self.dataset):
                    sql = fault.statement(db, self.dataset, day, number)
                    changed = bool(sql) and db.execute(sql).fetchall() != [(0,)]
            self._measures = [*self._measures[1 - three_sigma.DAYS :], self._measure(db, day)]
        alarms = {
            (name, label)
            for name in self.dataset.tables
            for label in three_sigma.alarms([each[name] for each in self._measures])
        }
        run_cycle(self.runtime, morning_after(day), notify=False)
        report = incidents_report(self.runtime)
        return Morning(report["incidents"], report["errors"], alarms, changed)

    def accept(self, incident, day):
        resolve(self.runtime, incident["id"], morning_after(day), "benchmark", expected=True)

    @property
    def runtime(self):
        self._runtime = self._runtime or Runtime(load_settings(self.folder / "observer.yml"))
        return self._runtime

    def close(self):
        if self._runtime:
            self._runtime.close()
        self._runtime = None

    @contextmanager
    def undone_afterwards(self):
        saved, measures = self.folder.with_name("saved"), self._measures
        self.copy_to(saved)
        yield
        self.close()
        shutil.rmtree(self.folder)
        saved.rename(self.folder)
        self._measures = measures

    def copy_to(self, folder):
        self.close()
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.folder, folder)

    def _configure(self):
        connection = {"url": "duckdb:///warehouse.duckdb", "schedule": f"0 {_CHECK_HOUR} * * *"}
        configuration = {
            "holidays": self.dataset.holidays,
            "connections": {"warehouse": connection},
            "lineage": [{"type": "sql", "path": "models"}],
        }
        (self.folder / "observer.yml").write_text(yaml.safe_dump(configuration))
        for name, table in self.dataset.models.items():
            (self.folder / "models" / f"{name}.sql").write_text(_create(name, table))

    @contextmanager
    def _warehouse(self):
        with closing(connect(self.folder / "warehouse.duckdb")) as db:
            db.execute(f"ATTACH '{self.archive}' AS archive (READ_ONLY)")
            db.execute("SET force_compression = 'uncompressed'")  # it is written every night
            yield db

    def _create_tables(self, db, first_night):
        for schema in {name.partition(".")[0] for name in self.dataset.tables}:
            db.execute(f"CREATE SCHEMA {schema}")
        for name, table in self.dataset.sources.items():
            loaded = f"{table.clock} < '{first_night}'" if table.clock else "true"
            db.execute(f"CREATE TABLE {name} AS FROM archive.{name} WHERE {loaded}")
        for name, table in self.dataset.models.items():
            db.execute(_create(name, table))

    def _load(self, db, name, day):
        """Sources and models alike gain one day's rows. Dimensions stay as they are."""
        table = self.dataset.tables[name]
        if table.clock and not table.view:
            rows = f"archive.{name}" if name in self.dataset.sources else f"({table.select})"
            db.execute(f"INSERT INTO {name} BY NAME FROM {rows} WHERE {_on(table, day)}")

    def _measure(self, db, day):
        return {
            name: three_sigma.measure(db, name, self._plans[name], _on(table, day))
            for name, table in self.dataset.tables.items()
        }


def morning_after(day):
    return datetime.combine(day + timedelta(1), time(_CHECK_HOUR), UTC)


def _on(table, day):
    if not table.clock:
        return "true"
    return f"{table.clock} >= '{day}' AND {table.clock} < '{day + timedelta(1)}'"


def _create(name, table):
    return f"CREATE {'VIEW' if table.view else 'TABLE'} {name} AS\n{table.select}"
