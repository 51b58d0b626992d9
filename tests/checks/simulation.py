"""A table held in memory, checked by the monitors just as the cycle checks a real one."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from observer.checks.amend import accept
from observer.checks.tables import assess, plan_scan
from observer.config.monitors import TableSettings
from observer.detect.calendar import Calendar
from observer.model.names import TableName
from observer.model.scans import Reading, Stat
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
        self.scan = None

    def configure(self, **settings):
        self.settings = TableSettings.model_validate({"name": "shop.sales", **settings})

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
        subject = self.subject()
        self.scan = plan_scan(subject, now)
        readings = self._read(self.scan, now) if self.scan else []
        self.state, self.history = assess(subject, self.scan, readings, now)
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
        self.state, self.history = accept(self.state, self.history, self.state.anomalies, now)

    def subject(self):
        state = (self.state, self.history, self.silences, self.annotations, self.join_and_filter)
        return Subject(self.table, self.settings, self.calendar, *state)

    def _read(self, scan, now):
        landed = self.rows["lands"] <= now.timestamp()
        if scan.window is None:
            return [self._reading(scan, landed)]
        edges = scan.window.edges
        return [
            self._reading(scan, landed & self.during(start, end)) for start, end in pairwise(edges)
        ]

    def _reading(self, scan, mask):
        count, values = int(mask.sum()), {}
        for metric in scan.metrics:
            column = self.rows.get(metric.columns[0], self.rows["time"])[mask]
            present = column[~np.isnan(column)]
            if len(present) or metric.stat.counts_rows:
                values[metric] = float(_STATS[metric.stat](present, count))
        newest = datetime.fromtimestamp(self.rows["time"][mask].max(), UTC) if count else None
        return Reading(count, newest if scan.window else None, values)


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
}
