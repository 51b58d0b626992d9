"""Scores the observer, and two simpler rules on the very same anomalies."""

from collections import Counter
from dataclasses import dataclass, field

import networkx as nx

from benchmarks.root_cause.trials import table_of


def one_alert_per_table(trial):
    return {table_of(anomaly.asset) for anomaly in trial.alerts}


def most_upstream_wins(trial):
    alerting = one_alert_per_table(trial)
    return {name for name in alerting if not nx.ancestors(trial.pipeline.graph, name) & alerting}


RULES = {"one alert per table": one_alert_per_table, "most upstream wins": most_upstream_wins}
OBSERVER = "observer"


@dataclass
class Scores:
    reaching: int = 0  # faults that changed a monitored table or a job's run
    noticed: int = 0  # of those, the ones that a monitor alerted on
    right: Counter = field(default_factory=Counter)  # by rule
    incidents: Counter = field(default_factory=Counter)
    misses: Counter = field(default_factory=Counter)  # by kind of case
    unnoticed: Counter = field(default_factory=Counter)  # by kind of fault
    radius: Counter = field(default_factory=Counter)  # tables: changed, reported, both
    healthy_table_days: int = 0
    false_incidents: int = 0

    def __str__(self):
        right, incidents = self.right[OBSERVER], self.incidents[OBSERVER]
        return f"{right} of {self.noticed} faults right, in {incidents} incidents"

    def add(self, trial):
        """Returns a line for each mistake."""
        if not trial.faults:
            self.healthy_table_days += len(trial.pipeline.hours)
            self.false_incidents += len(trial.incidents)
            return [f"false: {told(each.diagnosis.root)}" for each in trial.incidents.values()]
        reaching = [fault for fault in trial.faults if trial.reaches_a_monitor(fault)]
        noticed = [fault for fault in reaching if trial.is_noticed(fault)]
        self.reaching += len(reaching)
        self.noticed += len(noticed)
        self.unnoticed.update(fault.kind for fault in reaching if fault not in noticed)
        for name, rule in RULES.items():
            blamed = rule(trial)
            self.incidents[name] += len(blamed)
            self.right[name] += sum(fault.table in blamed for fault in noticed)
        self.incidents[OBSERVER] += len(trial.incidents)
        missed = [fault for fault in noticed if not _is_blamed(trial, fault)]
        self.right[OBSERVER] += len(noticed) - len(missed)
        self.misses.update(_kind_of_miss(trial, fault) for fault in missed)
        mistakes = [f"missed: {f.kind} in {f.table}, {_kind_of_miss(trial, f)}" for f in missed]
        mistakes += _surplus(trial)
        if len(noticed) == len(trial.faults) and not missed:
            mistakes += self._add_radius(trial)
        return mistakes

    def _add_radius(self, trial):
        roots = {fault.table for fault in trial.faults}
        reported = {table_of(a.asset) for d in trial.diagnoses for a in d.blast_radius} - roots
        changed = trial.changed - roots
        self.radius.update(
            changed=len(changed), reported=len(reported), both=len(changed & reported)
        )
        return [f"not in the blast radius: {name}" for name in sorted(changed - reported)]


def _is_blamed(trial, fault):
    """The table must be right, and the column too where the fault is in one."""
    roots = (diagnosis.root for diagnosis in trial.diagnoses)
    return any(table_of(r.asset) == fault.table and fault.column in (None, r.column) for r in roots)


def _kind_of_miss(trial, fault):
    if any(table_of(diagnosis.root.asset) == fault.table for diagnosis in trial.diagnoses):
        return "right table, wrong column"
    others = [other.table for other in trial.faults if other is not fault]
    if fault.table in trial.pipeline.downstream(others):
        return "taken for a symptom of another fault upstream"
    if set(trial.pipeline.downstream([fault.table])) & set(trial.pipeline.downstream(others)):
        return "hidden by another fault on the tables that it reaches"
    return "blamed on another table"


def _surplus(trial):
    left = {fault.table for fault in trial.faults}
    for incident in trial.incidents.values():
        root = incident.diagnosis.root
        if incident.merged_into or table_of(root.asset) not in left:
            yield f"surplus: {told(root)}" + " (merged later)" * bool(incident.merged_into)
        else:
            left.remove(table_of(root.asset))


def told(anomaly):
    return f"{table_of(anomaly.asset)} {anomaly.column or anomaly.kind}: {anomaly.summary}"
