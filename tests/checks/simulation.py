"""A table held in memory, checked by the monitors just as the cycle checks a real one."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from observer.checks.feedback import accept, tolerate
from observer.checks.measure import judge_schema_only, measure, plan_scan
from observer.config.monitors import TableSettings
from observer.detect.calendar import Calendar
from observer.model.names import TableName
from observer.model.scans import Reading, Recount, Stat
from observer.model.states import History, TableState
from observer.model.tables import Column, Family, Table
from observer.series.subject import Subject

MONDAY = datetime(2024, 6, 3, tzinfo=UTC)
DAY, HOUR, MINUTE = timedelta(days=1), timedelta(hours=1), timedelta(minutes=1)
COLUMNS = (
    Column("id", "BIGINT", Family.INTEGER),
    Column("price", "DECIMAL(10,2)", Family.NUMBER),
    Column("note", "VARCHAR", Family.TEXT),
    Column("sold_at", "TIMESTAMP", Family.TIMESTAMP),
)
# Text is kept as a number too, whose size is its length.
UPPER = 1.01
NULL, EMPTY, GARBLED, TEXT = np.nan, 0.0, -1.0, 1.0


def at(day, hour=0, minute=0):
    """Day 0 is a Monday."""
    return MONDAY + timedelta(days=day, hours=hour, minutes=minute)


class Sim:
    """Each row has an event time, a time at which it lands, and a value in each column."""

    def __init__(self, columns=COLUMNS, zone="UTC", holidays=None, seed=0, **settings):
        self.table = Table(TableName("w", "db", "shop", "sales"), tuple(columns))
        self.calendar = Calendar(ZoneInfo(zone), holidays)
        self.configure(**settings)
        self.state, self.history = TableState(), History()
        self.silences, self.annotations, self.join_and_filter = [], [], set()
        self.random = np.random.default_rng(seed)
        self.rows = {name: np.empty(0) for name in ("time", "lands", "id", "price", "note")}
        self.scan, self.counts_cheaply = None, True

    def configure(self, **settings):
        given = TableSettings.model_validate({"name": "shop.sales", **settings})
        # Its made-up values are too plain for these, which are tested on a real warehouse.
        monitors = given.monitors.model_copy(
            update=dict.fromkeys(("segments", "frozen", "time_of_day"))
        )
        self.settings = given.model_copy(update={"monitors": monitors})

    def add(self, start, count, length=DAY, lands=None, nulls=0.01, **values):
        """Rows spread over `length`. They land as they happen, unless `lands` says when."""
        time = start.timestamp() + np.linspace(0, length.total_seconds(), count, endpoint=False)
        new = {
            "time": time,
            "lands": time if lands is None else np.full(count, lands.timestamp()),
            "id": self.rows["id"].max(initial=0) + 1 + np.arange(count),
            "price": self.random.lognormal(3, 0.5, count),
            "note": np.where(self.random.random(count) < nulls, NULL, TEXT),
        }
        new |= {name: np.resize(np.array(value, float), count) for name, value in values.items()}
        self.rows = {name: np.append(old, new[name]) for name, old in self.rows.items()}

    def days(self, first, last, count=1000, lag=None, **options):
        """Days `first` to `last`, each landing `lag` after its end. `count` may go by the day."""
        for day in range(first, last + 1):
            rows = count(day) if callable(count) else count
            rows = round(rows * self.random.uniform(0.97, 1.03))
            self.add(at(day), rows, lands=None if lag is None else at(day + 1) + lag, **options)
        return self

    def during(self, start, end):
        return (self.rows["time"] >= start.timestamp()) & (self.rows["time"] < end.timestamp())

    def keep(self, mask):
        self.rows = {name: values[mask] for name, values in self.rows.items()}

    def check(self, now):
        """What is wrong now, as 'kind aspect column', suspects aside."""
        subject, self.queries = self.subject(), Queries(self, now)
        scan = plan_scan(subject, now)
        self.state, self.history = (
            measure(subject, scan, self.queries, now) if scan else judge_schema_only(subject, now)
        )
        self.scan = self.queries.scans[-1] if scan else None
        return self.found()

    def watch_over(self, start, end, every=HOUR):
        """Checks from `start` to `end`. Returns the first time at which each fault was seen."""
        seen = {}
        while start <= end:
            seen = dict.fromkeys(self.check(start), start) | seen
            start += every
        return seen

    def found(self, suspect=False):
        ours = (each for each in self.state.anomalies if each.suspect == suspect)
        return sorted(f"{a.kind} {a.aspect} {a.column or ''}".strip() for a in ours)

    @property
    def anomaly(self):
        (only,) = (each for each in self.state.anomalies if not each.suspect)
        return only

    def accept(self, now):
        self.state = accept(self.state, self.history, self.state.anomalies, now)

    def tolerate(self, now):
        self.state = tolerate(self.state, self.history, self.state.anomalies, now)

    def subject(self):
        state = (self.state, self.history, self.silences, self.annotations, self.join_and_filter)
        return Subject(self.table, self.settings, self.calendar, *state)


class Queries:
    """The warehouse of a Sim, at one moment."""

    def __init__(self, sim, now):
        self.sim, self.landed = sim, sim.rows["lands"] <= now.timestamp()
        self.counts_cheaply = sim.counts_cheaply
        self.scans, self.recounts = [], []

    def scan(self, scan):
        self.scans.append(scan)
        return [self._reading(scan, rows) for rows in self._buckets(scan.window)]

    def recount(self, table, window, where):
        self.recounts.append(window)
        undated = self.landed & ~(self.sim.rows["time"] > 0)
        return Recount(tuple(map(len, self._buckets(window))), int(undated.sum()))

    def _buckets(self, window):
        landed = np.flatnonzero(self.landed)
        if window is None:
            return [landed]
        landed = landed[np.argsort(self.sim.rows["time"][landed])]
        places = np.searchsorted(
            self.sim.rows["time"][landed], [e.timestamp() for e in window.edges]
        )
        return [landed[start:end] for start, end in pairwise(places)]

    def _reading(self, scan, rows):
        values, columns = {}, self.sim.rows
        for metric in scan.metrics:
            column = columns.get(metric.columns[0], columns["time"])[rows]
            present = column[~np.isnan(column)]
            if metric.stat is Stat.HOUR:
                values[metric] = float((present // 3600 % 24 == int(metric.detail)).sum())
            elif len(present) or metric.stat.counts_rows:
                values[metric] = float(_STATS[metric.stat](present, len(rows)))
        newest = (
            datetime.fromtimestamp(columns["time"][rows].max(), UTC)
            if len(rows) and scan.window
            else None
        )
        return Reading(len(rows), newest, values)


_STATS = {
    Stat.NULLS: lambda present, count: count - len(present),
    Stat.NEGATIVES: lambda present, _: (present < 0).sum(),
    Stat.ZEROS: lambda present, _: (present == 0).sum(),
    Stat.EMPTIES: lambda present, _: (present == EMPTY).sum(),
    Stat.CORRUPTED: lambda present, _: (present == GARBLED).sum(),
    Stat.MAGNITUDE: lambda present, _: np.abs(present).mean(),
    Stat.LEVEL: lambda present, _: np.abs(present).mean(),
    Stat.LENGTH: lambda present, _: np.abs(present).mean(),
    Stat.CAPITALS: lambda present, _: (present == UPPER).mean(),
    Stat.DUPLICATES: lambda present, _: len(present) - len(np.unique(present)),
    Stat.REPEATS: lambda present, _: len(present) - len(np.unique(present)),
    Stat.DISTINCT: lambda present, _: len(np.unique(present)),
    Stat.PERSONAL: lambda present, _: 0,
    Stat.DOCUMENTS: lambda present, _: 0,
}
