"""False incidents on healthy simulated tables, and the share of injected faults that is caught.

    python benchmarks/false_alarms.py [--tables 200] [--days 90] [--seed 1] [--verbose]

Each table has 20 columns, a job, and all default monitors. Its readings go through `plan_scan` and
`assess`, as in the daemon. An incident is a table, or its job, going from sound to anomalous.
Faults are injected into copies of the state, so they leave the healthy run alone.
"""

import argparse
import sys
import time
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np

from observer.checks.jobs.runs import assess_job
from observer.checks.measure import measure, plan_scan
from observer.config.monitors import JobSettings, TableSettings
from observer.detect.calendar import DAY, HOUR, Calendar
from observer.model.findings import Aspect, Kind
from observer.model.jobs import Run, RunState
from observer.model.names import TableName
from observer.model.scans import Metric, Reading, Stat
from observer.model.states import JobState
from observer.model.tables import Column, Family, Table
from observer.series.subject import Subject

ORIGIN = datetime(2024, 1, 1, tzinfo=UTC)  # a Monday
PAST = 90  # days that exist before the first check
CALENDAR = Calendar(ZoneInfo("UTC"))
MOST_FALSE, LEAST_CAUGHT = 1.0, 0.95
SIMULATED = ["freshness", "volume", "nulls", "values", "schema"]  # it makes up figures, not rows
RHYTHMS = (
    (1, 1, 1, 1, 1, 1, 1),
    (1, 1.05, 1.05, 1, 0.9, 0.4, 0.35),
    (0.8, 0.8, 0.85, 0.9, 1.2, 1.6, 1.3),
    (1.1, 1, 1, 1, 0.9, 0, 0),
)
NUMBERS = ("amount", "weight", "quantity", "discount", "balance", "revenue")
TEXTS = ("address", "comment", "weather", "coupon", "device", "city", "status", "label", "email")
COLUMNS = (
    *(Column(name, "BIGINT", Family.INTEGER) for name in ("id", "user_id", "position")),
    *(Column(name, "DOUBLE", Family.NUMBER) for name in NUMBERS),
    *(Column(name, "VARCHAR", Family.TEXT) for name in TEXTS),
    Column("is_gift", "BOOLEAN", Family.BOOLEAN),
    Column("created_at", "TIMESTAMP", Family.TIMESTAMP),
)


@dataclass(frozen=True)
class Fault:
    """What it does to one day's data, and the anomaly that must follow."""

    kind: Kind
    aspect: Aspect
    metric: Metric | None = None
    share: float = 0.0
    factor: float = 1.0


FAULTS = {
    "missing load": Fault(Kind.FRESHNESS, Aspect.STALE),
    "nulls 1% to 15%": Fault(Kind.NULLS, Aspect.HIGH, Metric(Stat.NULLS, ("address",)), 0.15),
    "10% negative": Fault(Kind.VALUES, Aspect.NEGATIVES, Metric(Stat.NEGATIVES, ("amount",)), 0.1),
    "10% zero": Fault(Kind.VALUES, Aspect.ZEROS, Metric(Stat.ZEROS, ("weight",)), 0.1),
    "10% empty": Fault(Kind.VALUES, Aspect.EMPTIES, Metric(Stat.EMPTIES, ("city",)), 0.1),
    "10% corrupted": Fault(Kind.VALUES, Aspect.CORRUPTED, Metric(Stat.CORRUPTED, ("city",)), 0.1),
    "cents for dollars": Fault(
        Kind.VALUES, Aspect.HIGH, Metric(Stat.MAGNITUDE, ("amount",)), factor=100
    ),
}
SLOWER = "run 50% slower"


class World:
    """The true contents of one table, day by day, and when each day lands."""

    def __init__(self, number: int, days: int, seed: int) -> None:
        self.random = random = np.random.default_rng([seed, number])
        self.table = Table(TableName("w", "db", "sim", f"t{number}"), COLUMNS)
        self.days = np.arange(PAST + days + 2)
        self.rows = self._volume()
        # One table in forty is checked hourly and the rest daily, all after a nightly load.
        self.every = HOUR if number % 40 == 0 else DAY
        usual = random.uniform(1, 4) * HOUR
        self.lands = (self.days + 1) * DAY + usual + random.normal(0, 900, len(self.days))
        self.figures = {**self._shares(), **self._magnitudes()}
        self.seconds = random.uniform(60, 3600) * random.lognormal(
            0, random.uniform(0.02, 0.07), len(self.days)
        )

    def _wander(self, sigma: float, memory: float = 0.5) -> np.ndarray:
        noise = self.random.normal(0, sigma * (1 - memory**2) ** 0.5, len(self.days))
        return np.convolve(noise, memory ** np.arange(60))[: len(noise)]

    def _volume(self) -> np.ndarray:
        random = self.random
        level = 10 ** random.uniform(2.3, 5.3) * np.exp(random.normal(0, 0.002) * self.days)
        rhythm = np.array(RHYTHMS[random.integers(len(RHYTHMS))])[self.days % 7]
        month_end = CALENDAR.month_end(int(ORIGIN.timestamp()) + self.days * DAY)
        peak = np.where(month_end & (random.random() < 0.1), 2.0, 1.0)
        noise = np.exp(self._wander(random.uniform(0.02, 0.12)))
        return random.poisson(level * rhythm * peak * noise)

    def _shares(self) -> dict[Metric, np.ndarray]:
        random, count = self.random, len(self.days)

        def swinging(rate: float, sigma: float) -> np.ndarray:
            return 1 / (1 + (1 - rate) / rate * np.exp(-self._wander(sigma)))

        rainy = random.random(count) < 0.35
        rates = {
            (Stat.NULLS, "address"): swinging(0.01, 0.1),
            (Stat.NULLS, "comment"): swinging(random.uniform(0.6, 0.95), 0.15),
            (Stat.NULLS, "coupon"): swinging(random.uniform(0.3, 0.7), 0.4),
            (Stat.NULLS, "weather"): np.where(rainy, random.uniform(0.05, 1, count), 0.05),
            (Stat.NULLS, "device"): np.where(self.days % 7 > 4, 0.3, 0.1),
            (Stat.NULLS, "email"): swinging(0.001, 0.5),
            (Stat.NULLS, "user_id"): swinging(random.uniform(0.02, 0.2), 0.2),
            (Stat.ZEROS, "discount"): swinging(0.6, 0.3),
            (Stat.ZEROS, "quantity"): swinging(0.002, 0.3),
            (Stat.NEGATIVES, "balance"): swinging(0.05, 0.25),
            (Stat.EMPTIES, "label"): swinging(0.1, 0.2),
            (Stat.CORRUPTED, "comment"): swinging(0.0005, 0.5),
        }
        rows = np.maximum(self.rows, 1)
        return {
            Metric(stat, (name,)): random.binomial(rows, rate) / rows
            for (stat, name), rate in rates.items()
        }

    def _magnitudes(self) -> dict[Metric, np.ndarray]:
        def mean_of_rows(sigma: float) -> np.ndarray:
            sizes = np.clip(self.rows, 1, 2000)
            return np.array([self.random.lognormal(3, sigma, size).mean() for size in sizes])

        means = {
            "amount": mean_of_rows(1.0) * np.exp(self._wander(0.04)),
            "weight": mean_of_rows(0.4),
            "quantity": mean_of_rows(0.7),
            "discount": mean_of_rows(1.0) * np.exp(self._wander(0.25)),
            "balance": mean_of_rows(2.0),  # a few rows carry the mean
            "revenue": self.rows * np.exp(self._wander(0.05)),  # a total, with the table's rhythm
            "position": np.cumsum(self.rows) - self.rows / 2,  # only grows
        }
        return {Metric(Stat.MAGNITUDE, (name,)): values for name, values in means.items()}

    def read(self, scan, now: datetime, fault: Fault | None, bad_day: int) -> list[Reading]:
        readings = []
        for start, end in pairwise(scan.window.edges):
            day = (start - ORIGIN).days
            broken = fault if day == bad_day else None
            landed = (now - ORIGIN).total_seconds() >= self.lands[day]
            rows = int(self.rows[day]) if landed and not (broken and not broken.metric) else 0
            values = dict.fromkeys(scan.metrics, 0.0) if rows else {}
            for metric, series in self.figures.items() if rows else ():
                values[metric] = series[day] * (1 if metric.stat is Stat.MAGNITUDE else rows)
            if broken and broken.metric and rows:
                hits = self.random.binomial(rows, broken.share)
                values[broken.metric] = max(values[broken.metric] * broken.factor, hits)
            newest = end - timedelta(seconds=DAY / (rows + 1)) if rows else None
            readings.append(Reading(rows, newest, values))
        return readings

    def runs(self, last: int, factor: float = 1.0) -> list[Run]:
        runs = []
        for day in range(last - 35, last + 1):
            start = ORIGIN + timedelta(days=day + 1, minutes=10)
            end = start + timedelta(seconds=self.seconds[day] * (factor if day == last else 1))
            runs.append(Run("build", str(day), RunState.COMPLETE, start, end))
        return runs


class Trial:
    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.false, self.tried, self.caught = Counter(), Counter(), Counter()
        self.checks, self.seconds, self.suspects = 0, 0.0, 0

    def check(self, world, subject, now, fault=None, bad_day=-1) -> Subject:
        started = time.process_time()
        scan = plan_scan(subject, now)
        planned = time.process_time()
        readings = world.read(scan, now, fault, bad_day)
        read = time.process_time()
        state, history = measure(
            subject, scan, SimpleNamespace(scan=lambda _: readings, counts_cheaply=False), now
        )
        self.seconds += planned - started + time.process_time() - read
        self.checks += 1
        return replace(subject, state=state, history=history)

    def day(self, world, subject, day, fault=None):
        """The states after each check of the 24 hours that end at 08:00 after `day`."""
        end = ORIGIN + timedelta(days=day + 1, hours=8)
        for back in range(DAY - world.every, -1, -world.every) if subject.state.checked_at else [0]:
            subject = self.check(world, subject, end - timedelta(seconds=back), fault, day)
            yield subject

    def job(self, world, day, factor=1.0):
        now, runs = ORIGIN + timedelta(days=day + 1, hours=8), world.runs(day, factor)
        state = assess_job("build", JobSettings(name="build"), (), runs, JobState(), now, CALENDAR)
        return [each for each in state.anomalies if not each.suspect]

    def run(self, world: World, days: int) -> None:
        subject = Subject(world.table, TableSettings(name="sim.*", monitors=SIMULATED), CALENDAR)
        was_bad = was_slow = False
        fault_days = world.random.choice(np.arange(PAST + 1, PAST + days), 3, replace=False)
        for day in range(PAST, PAST + days):
            if day in fault_days and world.rows[day]:
                self.inject(world, subject, day)
            for state in self.day(world, subject, day):
                found = [each for each in state.state.anomalies if not each.suspect]
                was_bad = self.count(world, day, found, was_bad)
            subject = state
            self.suspects += len(subject.state.anomalies) - len(found)
            was_slow = self.count(world, day, self.job(world, day), was_slow)

    def count(self, world, day, found, was_bad) -> bool:
        if found and not was_bad:
            self.false[found[0].kind.value] += 1
            self.say("false", world, day, f"{found[0].column or ''} {found[0].summary}")
        return bool(found)

    def inject(self, world: World, subject: Subject, day: int) -> None:
        for name, fault in FAULTS.items():
            *_, state = self.day(world, subject, day, fault)
            wanted = (fault.kind, fault.aspect, fault.metric and fault.metric.columns[0], False)
            seen = [(a.kind, a.aspect, a.column, a.suspect) for a in state.state.anomalies]
            self.score(name, world, day, wanted in seen)
        self.score(SLOWER, world, day, bool(self.job(world, day, 1.5)))

    def score(self, name: str, world: World, day: int, caught: bool) -> None:
        self.tried[name] += 1
        self.caught[name] += caught
        if not caught:
            self.say("missed", world, day, name)

    def say(self, what: str, world: World, day: int, text: str) -> None:
        if self.verbose:
            print(f"{what} {world.table.name.table} day {day} ({world.rows[day]} rows): {text}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="list each mistake")
    options = parser.parse_args()
    trial = Trial(options.verbose)
    for number in range(1, options.tables + 1):
        trial.run(World(number, options.days, options.seed), options.days)

    table_days = options.tables * options.days
    rate = 1000 * trial.false.total() / table_days
    print(f"false incidents: {trial.false.total()} in {table_days:,} table-days", dict(trial.false))
    print(f"  {rate:.2f} per 1,000 (needed: at most {MOST_FALSE:g})")
    shares = {name: trial.caught[name] / tried for name, tried in trial.tried.items()}
    for name, share in shares.items():
        print(f"{name:20} {share:6.1%} of {trial.tried[name]} caught")
    print(f"suspects: {trial.suspects / table_days:.3f} per table-day")
    print(f"plan and assess: {1000 * trial.seconds / trial.checks:.1f} ms of CPU a check")
    return 0 if rate <= MOST_FALSE and min(shares.values()) >= LEAST_CAUGHT else 1


if __name__ == "__main__":
    sys.exit(main())
