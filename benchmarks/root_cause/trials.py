"""Warms a pipeline up on healthy days, then breaks copies of its next night."""

from dataclasses import dataclass, field
from datetime import timedelta
from random import Random

from benchmarks.root_cause.faults import Fault, draw
from benchmarks.root_cause.pipelines import DAYS, FIRST_DAY, HOURS, Pipeline
from benchmarks.root_cause.site import Site, at, fingerprints
from observer.cycle.run import Scope, run_cycle
from observer.findings import load_findings
from observer.model.findings import Anomaly, Kind
from observer.model.incidents import Incident, Status

FAULT_DAY = FIRST_DAY + timedelta(days=DAYS - 5)  # a Wednesday
HEALTHY_DAYS = 6
STACKED = 0.5  # the share of further faults that are forced onto one path with the last
_DAYS_OF_RUNS = 14


@dataclass
class Trial:
    """One night. With no faults it is a healthy control."""

    pipeline: Pipeline
    label: str
    # What would be different without each fault: tables, with their columns. None stands for
    # the number of rows, and "job" for how the run went.
    faults: dict[Fault, dict[str, set]] = field(default_factory=dict)
    changed: set[str] = field(default_factory=set)  # the tables that differ from a healthy night's
    alerts: list[Anomaly] = field(default_factory=list)
    incidents: dict[int, Incident] = field(default_factory=dict)  # all that were opened

    @property
    def diagnoses(self):
        return [i.diagnosis for i in self.incidents.values() if i.status is not Status.RESOLVED]

    def reaches_a_monitor(self, fault):
        changes = self.faults[fault].items()
        return any(name in self.pipeline.hours or "job" in parts for name, parts in changes)

    def is_noticed(self, fault):
        """Whether a monitor alerts on something that the fault changed."""
        return any(_part(a) in self.faults[fault].get(table_of(a.asset), ()) for a in self.alerts)


class _Only(Scope):
    """Tables that no fault reaches are as in the healthy control, so they are not due."""

    def assets(self, metadata):
        return {metadata.catalog.resolve(name).asset for name in self.names}


def table_of(asset):
    return asset.partition(".")[2]


def _part(anomaly):
    return "job" if anomaly.job else None if anomaly.kind is Kind.FRESHNESS else anomaly.column


def run_trials(pipeline, seed, numbers, folder, stacked=STACKED):
    """Yields the healthy nights, and then the broken ones with these numbers."""
    site = Site(pipeline, folder)
    yield from _warm_up(site, seed)
    with site.connect() as db:
        site.build(db, FAULT_DAY, pipeline.tables)
        healthy = fingerprints(db, pipeline.tables)
    site.save()
    yield _check(site, Trial(pipeline, f"{seed}/healthy"), FAULT_DAY, {})
    for number in numbers:
        random = Random(f"faults {seed} {number}")
        faults = draw(random, pipeline, FAULT_DAY, random.randint(1, 3), stacked)
        yield _break(site, Trial(pipeline, f"{seed}/{number}"), faults, healthy)


def _warm_up(site, seed):
    first = FAULT_DAY - timedelta(days=HEALTHY_DAYS)
    with site.runtime() as runtime:
        for back in range(_DAYS_OF_RUNS, 0, -1):
            site.report_runs(runtime, first - timedelta(days=back), {})
    for day in (first + timedelta(days=n) for n in range(HEALTHY_DAYS)):
        with site.connect() as db:
            site.build(db, day, site.pipeline.tables)
        yield _check(site, Trial(site.pipeline, f"{seed}/{day}"), day, {})


def _break(site, trial, faults, healthy):
    names = site.pipeline.downstream([fault.table for fault in faults])
    without = {}
    site.restore()
    with site.connect() as db:
        for fault in faults if len(faults) > 1 else ():
            without[fault] = _night(
                site, db, [each for each in faults if each is not fault], healthy
            )
            db.execute("ROLLBACK; BEGIN")
        state, runs = _night(site, db, faults, healthy)
    for fault in faults:
        trial.faults[fault] = _differences(state, runs, *without.get(fault, (healthy, {})))
        if fault.select:
            site.write_model(site.pipeline.tables[fault.table], fault.select)
    trial.changed = set(_differences(state, {}, healthy, {}))
    return _check(site, trial, FAULT_DAY, runs, names)


def _night(site, db, faults, healthy):
    """Builds anew all that the faults can reach. Gives every table's state, and the jobs' runs."""
    names = site.pipeline.downstream([fault.table for fault in faults])
    runs = site.build(db, FAULT_DAY, names, faults)
    jobs = {name: run for name, run in runs.items() if site.pipeline.tables[name].has_job}
    return healthy | fingerprints(db, names), jobs


def _differences(state, runs, other_state, other_runs):
    found = {}
    for name, parts in state.items():
        other = other_state[name]
        differing = {part for part in {*parts, *other} if parts.get(part) != other.get(part)}
        if runs.get(name, "complete") != other_runs.get(name, "complete"):
            differing.add("job")
        if differing:
            found[name] = differing
    return found


def _check(site, trial, day, runs, names=()):
    """One cycle at each hour, for the tables that are due then."""

    def record(changes):
        opened = (c.after for c in changes if c.before is None or c.after.id in trial.incidents)
        trial.incidents |= {incident.id: incident for incident in opened}

    with site.runtime() as runtime:
        site.report_runs(runtime, day, runs)
        for hour in HOURS:
            scope = (_Only if names else Scope)(names=names, due_only=True)
            run_cycle(runtime, at(day, hour), scope, notify=False, on_concluded=record)
        metadata = runtime.metadata()
        with runtime.store.read() as db:
            anomalies = load_findings(db, metadata).anomalies
    trial.alerts = list(filter(metadata.alerts, anomalies))
    return trial
