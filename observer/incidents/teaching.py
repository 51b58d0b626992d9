"""Passes a person's verdict on an incident to the checks that found it, and takes it back."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from observer.checks.feedback import accept, tolerate, withdraw
from observer.checks.jobs.runs import accept_job, tolerate_job, withdraw_job
from observer.model.findings import Anomaly
from observer.model.incidents import Incident, News, Resolution
from observer.model.states import JobState, TableState
from observer.store import jobs, tables

_LESSONS = {Resolution.EXPECTED: (accept, accept_job), Resolution.NOISE: (tolerate, tolerate_job)}


def teach(db: sa.Connection, incident: Incident, how: Resolution, now: datetime) -> None:
    """The symptoms' checks too, or they would open an incident of their own."""
    if how in _LESSONS:
        for_table, for_job = _LESSONS[how]
        _amend(
            db,
            incident,
            lambda record, own: for_table(record.state, record.history, own, now),
            lambda state: for_job(state, now),
            now,
        )


def unteach(db: sa.Connection, incident: Incident, now: datetime) -> None:
    """Whatever resolving it taught."""
    if incident.resolution in _LESSONS and (said := incident.latest(News.RESOLVED)):
        _amend(
            db,
            incident,
            lambda record, own: withdraw(record.state, own, said.at),
            lambda state: withdraw_job(state, said.at),
            now,
        )


def _amend(
    db: sa.Connection,
    incident: Incident,
    table: Callable[[tables.Record, Sequence[Anomaly]], TableState],
    job: Callable[[JobState], JobState],
    now: datetime,
) -> None:
    anomalies, by_table = incident.diagnosis.anomalies, defaultdict(list)
    for anomaly in anomalies:
        if anomaly.asset and not anomaly.job:
            by_table[anomaly.asset].append(anomaly)
    for asset, own in by_table.items():
        record = tables.load_record_for_update(db, asset)
        tables.save(db, [tables.Revision(record, table(record, own), record.history)], now)
    names = {anomaly.job for anomaly in anomalies}
    records = (record for record in jobs.load_jobs(db) if record.name in names)
    jobs.save_jobs(db, [replace(record, state=job(record.state)) for record in records], now)
