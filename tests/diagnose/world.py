"""A small warehouse on paper: real SQL for its lineage, and anomalies that a test states."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from observer.config.entries import Entries
from observer.config.settings import Settings
from observer.diagnose.inspector import Orphans
from observer.diagnose.investigate import investigate
from observer.lineage.graph import Graph
from observer.lineage.loading import Lineage
from observer.lineage.sql import derive, parse_script
from observer.metadata.snapshot import Metadata
from observer.model.catalog import Catalog
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.lineage import ColumnEdge, Derivation, Exposure, Input, Role
from observer.model.names import TableName
from observer.model.profiles import ColumnRole, Profile
from observer.model.scans import Dimension, Metric, Reading, Segment, Stat
from observer.model.states import Health, TableState
from observer.model.tables import Column, Defaults, Family, Table

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
MIDNIGHT = datetime(2026, 3, 11, tzinfo=UTC)
NOW = MIDNIGHT + 2 * HOUR
PREFIX = "w:db.s."

SOURCES = {
    "trips": "trip_id rider_id station_id fare app note began_at",
    "stations": "station_id district docks",
    "ratings": "trip_id stars rated_at",
    "riders": "rider_id email plan",
}
_COUNTED = {(Kind.NULLS, Aspect.HIGH): Stat.NULLS, (Kind.VALUES, Aspect.NEGATIVES): Stat.NEGATIVES}
_FAMILIES = {"id": Family.INTEGER, "at": Family.TIMESTAMP, "fare": Family.NUMBER}


def asset(name):
    return PREFIX + name


def short(asset_id):
    return asset_id.removeprefix(PREFIX).removeprefix("exposure:")


def label(anomaly):
    """`trips.fare` for a column, `trips:volume` for a table, and a job by its name."""
    if anomaly.job:
        return anomaly.job
    return short(anomaly.asset) + (f".{anomaly.column}" if anomaly.column else f":{anomaly.kind}")


class World:
    """Models are `name="SELECT ..."`, in the order of building. It is its own inspector."""

    def __init__(self, unmonitored=(), views=(), boards=None, edits=None, config=None, **models):
        self.columns = {name: columns.split() for name, columns in SOURCES.items()}
        derivations = [self._derive(name, sql) for name, sql in models.items()]
        for index, each in enumerate(derivations):
            if edit := (edits or {}).get(short(each.target)):
                old = f"CREATE TABLE {short(each.target)} AS {edit[0]}"
                derivations[index] = replace(each, previous_sql=old, changed_at=edit[1])
        exposures = [Exposure(f"exposure:{name}", name, "dashboard") for name in boards or {}]
        derivations += [_board(name, reads) for name, reads in (boards or {}).items()]
        tables = [_table(name, columns, name in views) for name, columns in self.columns.items()]
        settings = Settings.model_validate(
            {"connections": {"w": {"url": "duckdb:///db"}}} | (config or {})
        )
        entries, graph = Entries(settings), Graph(derivations, exposures)
        catalog = Catalog(tables, {"w": Defaults("db", "s", "duckdb")})
        outputs = {f"build_{name}": (asset(name),) for name in models if name not in views}
        self.metadata = Metadata(
            settings, entries, catalog, (), Lineage(graph, outputs, {}, (), ())
        )
        self.metadata.monitored = {
            name: entry
            for name, entry in self.metadata.monitored.items()
            if short(name) not in unmonitored
        }
        self.states, self.job_runs, self.health = {}, {}, {}
        self.unmeasurable, self.inspected, self.probed = set(), [], []
        self.readings, self.segmented, self.unmatched = [], [], {}
        self._truth, self._now = [], NOW

    def _derive(self, name, sql):
        script = parse_script(
            sql if sql.startswith("UPDATE") else f"CREATE TABLE {name} AS {sql}", "duckdb"
        )
        (found,) = derive(script, columns_of=self.columns.get).derivations
        self.columns.setdefault(name, list(found.columns) or ["anything"])
        inputs = tuple(replace(read, source=asset(read.source)) for read in found.inputs)
        if sql.endswith("-- unresolved"):
            inputs = tuple(Input(read.source, partial=True) for read in inputs)
        return replace(found, target=asset(name), inputs=inputs)

    def diagnose(self, *anomalies, due=None, previous=(), now=NOW, silences=()):
        """A cycle in which these are true. It measures `due`, or all monitored tables."""
        self._truth, self._now = anomalies, now
        for name in self.metadata.monitored if due is None else map(asset, due):
            self._measure(name)
        stored = [each for state in self.states.values() for each in state.anomalies]
        known = [*stored, *(each for each in anomalies if each.job)]
        return investigate(self.metadata, known, self, previous, now, silences)

    def grouping(self, *anomalies, **options):
        """Each root, with its symptoms."""
        diagnoses = self.diagnose(*anomalies, **options)
        return {label(d.root): {label(each) for each in d.symptoms} for d in diagnoses}

    def _measure(self, name):
        found = tuple(each for each in self._truth if each.asset == name and not each.job)
        clock = next((c for c in self.columns[short(name)] if c.endswith("_at")), None)
        health = self.health.get(short(name), Health())
        columns = self.columns[short(name)]
        texts = (c for c in columns if c.rpartition("_")[2] not in _FAMILIES)
        roles = tuple((Dimension(column), ColumnRole.CATEGORY) for column in texts)
        key = tuple(column for column in columns if column == "trip_id")
        profile = Profile(timestamp=clock, roles=roles, key=key)
        self.states[name] = TableState(self._now, found, (), health, profile, scanned_at=self._now)
        return self.states[name]

    def state(self, name):
        return self.states.get(name)

    def runs(self, job):
        return self.job_runs.get(job, [])

    def inspect(self, names):
        self.inspected += map(short, names)
        return {n: None if short(n) in self.unmeasurable else self._measure(n) for n in names}

    def chart(self, anomaly):
        return None

    def scan(self, name, edges, metric, dimensions=()):
        self.probed.append(tuple(each.column for each in dimensions) or metric)
        if not dimensions:
            return self.readings
        return [_segmented(metric, dimensions, *bucket) for bucket in self.segmented]

    def orphans(self, child, parent, edges):
        counts = self.unmatched.get(f"{short(child.asset)}.{child.column}")
        return counts and Orphans(counts, "SELECT 1")


def _segmented(metric, dimensions, column, counts):
    parts = {
        Segment(Dimension(column), value): Reading(rows, None, {metric: hits})
        for value, (rows, hits) in counts.items()
    }
    rows, hits = (sum(each[n] for each in counts.values()) for n in (0, 1))
    return Reading(rows, None, {metric: hits}, parts if Dimension(column) in dimensions else {})


def _table(name, columns, is_view):
    typed = (Column(c, "", _FAMILIES.get(c.rpartition("_")[2], Family.TEXT)) for c in columns)
    return Table(TableName("w", "db", "s", name), tuple(typed), is_view)


def _board(name, reads):
    table, _, column = reads.partition(".")
    edges = frozenset([ColumnEdge(column, None, Role.VALUE)] if column else [])
    return Derivation(f"exposure:{name}", (Input(asset(table), edges),))


def found(name, kind, aspect, observed=None, expected=None, day=0, **details):
    """An anomaly in the bucket that ended last, first seen at the check `day` days from NOW."""
    table, _, column = name.partition(".")
    start, seen = MIDNIGHT + (day - 1) * DAY, NOW + day * DAY
    fields = {
        "since": start,
        "bad_at": seen,
        "healthy_at": seen - DAY,
        "bucket": (start, start + DAY),
    }
    fields |= {"column": column or None, "observed": observed, "expected": expected}
    if column and (stat := _COUNTED.get((kind, aspect))):
        fields["series"] = Metric(stat, (column,))
    return Anomaly(asset(table), kind, aspect, f"{kind} {aspect}", **(fields | details))


def rows(name, factor, **details):
    aspect = Aspect.LOW if factor < 1 else Aspect.HIGH
    return found(name, Kind.VOLUME, aspect, 1000 * factor, 1000, **details)


def stale(name, **details):
    return found(name, Kind.FRESHNESS, Aspect.STALE, **details)


def repeats(name, **details):
    return found(name, Kind.DUPLICATES, Aspect.HIGH, 0.5, 0, size=0.5, **details)


def nulls(name, rate=0.4, usually=0.0, **details):
    return found(name, Kind.NULLS, Aspect.HIGH, rate, usually, **details)


def wrong(name, aspect=Aspect.NEGATIVES, rate=0.3, **details):
    return found(name, Kind.VALUES, aspect, rate, 0, **details)


def scaled(name, factor, **details):
    aspect = Aspect.LOW if factor < 1 else Aspect.HIGH
    return found(name, Kind.VALUES, aspect, 50 * factor, 50, **details)


def reformatted(name, **details):
    return found(name, Kind.VALUES, Aspect.REFORMATTED, suspect=True, **details)


def dropped(name, aspect=Aspect.DROPPED, **details):
    return found(name, Kind.SCHEMA, aspect, bucket=None, **details)


def job(name, aspect=Aspect.FAILED, error=None, day=0, **details):
    """An anomaly of the job that builds the table."""
    kind = Kind.JOB_FAILURE if aspect in (Aspect.FAILED, Aspect.MISSED) else Kind.DURATION
    fields = {"job": f"build_{name}", "outputs": (asset(name),), "bucket": None}
    fields |= {"since": MIDNIGHT + day * DAY + HOUR, "evidence": (error,) if error else ()}
    figures = (600, 300) if kind is Kind.DURATION else (None, None)
    return found(name, kind, aspect, *figures, day=day, **(fields | details))
