"""What stands in the store now, narrowed to the tables that are still being watched."""

from dataclasses import dataclass

import sqlalchemy as sa

from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly, Notice
from observer.model.states import JobState, TableState
from observer.store.jobs import all_job_states
from observer.store.tables import all_states


@dataclass(frozen=True, slots=True)
class Findings:
    anomalies: tuple[Anomaly, ...]
    notices: tuple[Notice, ...]


def load_findings(db: sa.Connection, metadata: Metadata) -> Findings:
    tables = all_states(db, with_findings=True)
    states: list[TableState | JobState] = [
        tables[a] for a in sorted(tables.keys() & metadata.watched.keys())
    ]
    states += all_job_states(db).values()
    notices = (notice for state in states for notice in state.notices)
    return Findings(
        anomalies=tuple(anomaly for state in states for anomaly in state.anomalies),
        notices=tuple(
            notice
            for notice in (*notices, *metadata.notices)
            if notice.job or notice.asset in metadata.monitored
        ),
    )
