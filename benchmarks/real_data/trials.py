"""The two experiments: months of healthy nights, and faults on copies of a few of them."""

from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from benchmarks.real_data.deployment import Deployment, morning_after
from benchmarks.real_data.faults import Fault, load_faults

HISTORY_DAYS = 56  # in the warehouse when observer first sees it
_ACCEPTED_AFTER = timedelta(days=3)
_FAULT_DATES = (0.4, 0.65, 0.9)  # as shares of the data set's length
_NIGHTS_BEFORE = 10
_FAULT_NIGHTS = 2


@dataclass
class HealthyRun:
    table_days: int = 0
    incidents: dict[int, tuple[date, dict]] = field(default_factory=dict)  # as each opened
    three_sigma: int = 0  # runs of days on which one table alarmed
    errors: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Trial:
    """What was said of a fault, less what was said of the same nights without it."""

    fault: Fault
    day: date
    root: str
    incidents: list[dict]
    alarmed: set[str]  # tables, by the three-sigma rule
    errors: set[str]

    @property
    def roots(self):
        return [incident["root_cause"]["asset"] for incident in self.incidents]


def run_healthy(dataset, archive, folder, most_days=None):
    days = dataset.days[HISTORY_DAYS:][:most_days]
    run, alarming = HealthyRun(), set()
    with closing(Deployment(dataset, archive, folder / "healthy", days[0])) as deployment:
        for day in days:
            morning = deployment.night(day)
            run.table_days += len(dataset.tables)
            run.errors |= _messages(morning)
            before, alarming = alarming, {table for table, _ in morning.alarms}
            run.three_sigma += len(alarming - before)
            for incident in morning.incidents:
                run.incidents.setdefault(incident["id"], (day, incident))
                opened = datetime.fromisoformat(incident["opened_at"])
                if morning_after(day) - opened >= _ACCEPTED_AFTER:
                    deployment.accept(incident, day)
    return run


def run_faults(dataset, archive, folder, faults, keep=False):
    """Yields a trial for each fault that changes some row. A fault's date is always the same."""
    for index, share in enumerate(_FAULT_DATES):
        due = [fault for fault in _dealt(index) if fault in faults]
        if not due:
            continue
        start = int(share * len(dataset.days))
        before = dataset.days[start - _NIGHTS_BEFORE : start]
        days = dataset.days[start : start + _FAULT_NIGHTS]
        with closing(Deployment(dataset, archive, folder / "faults", before[0])) as deployment:
            for day in before:
                for incident in deployment.night(day).incidents:
                    deployment.accept(incident, day)
            with deployment.undone_afterwards():
                controls = {day: deployment.night(day) for day in days}
            for fault in due:
                with deployment.undone_afterwards():
                    trial = _try(deployment, fault, controls)
                    if keep:
                        deployment.copy_to(folder / fault.name)
                if trial:
                    yield trial


def _dealt(index):
    """The faults for one of the dates, such that each date gets all sizes."""
    faults, dates = load_faults(), len(_FAULT_DATES)
    kinds = list(dict.fromkeys(fault.kind for fault in faults))
    siblings = {kind: [fault for fault in faults if fault.kind == kind] for kind in kinds}
    return [f for f in faults if (kinds.index(f.kind) + siblings[f.kind].index(f)) % dates == index]


def _try(deployment, fault, controls):
    """The fault goes on for all the nights, and the first morning that says anything counts."""
    incidents, alarmed, errors, changed = [], set(), set(), False
    for number, (day, control) in enumerate(controls.items(), 1):
        morning = deployment.night(day, fault, number)
        anyway = [_subject(incident) for incident in control.incidents]
        incidents = incidents or [i for i in morning.incidents if _subject(i) not in anyway]
        alarmed = alarmed or {table for table, _ in morning.alarms - control.alarms}
        errors |= _messages(morning)
        changed |= morning.changed
        if incidents and alarmed:
            break
    root = fault.root(deployment.dataset)
    return Trial(fault, min(controls), root, incidents, alarmed, errors) if changed else None


def _subject(incident):
    root = incident["root_cause"]
    return [root.get(key) for key in ("asset", "kind", "column", "segment", "field")]


def _messages(morning):
    return {f"{error['asset']}: {error['message']}" for error in morning.errors}
