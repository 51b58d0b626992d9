"""Judges the jobs that have new runs, or whose next run has come due."""

from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from observer.checks.jobs.data_tests import assess_test
from observer.checks.jobs.runs import assess_job
from observer.metadata.snapshot import Metadata
from observer.model.fingerprints import fingerprint
from observer.model.jobs import INVOCATION_PREFIX, JobKind
from observer.model.states import JobState
from observer.runtime import Runtime
from observer.store import jobs
from observer.store.jobs import JobRecord
from observer.store.state import get_value, set_value

_SETTINGS, _OUTPUTS = "jobs_basis", "jobs_outputs"
_READ_AT_ONCE = 100  # SQLite's log cannot be emptied while a read lasts


def review_jobs(runtime: Runtime, metadata: Metadata, now: datetime) -> None:
    reviewed = []
    with runtime.store.read() as db:
        changed = {k: mark for k, mark in _basis(metadata).items() if get_value(db, k) != mark}
        records = _to_review(db, now, changed)
    for start in range(0, len(records), _READ_AT_ONCE):
        with runtime.store.read() as db:
            for record in records[start : start + _READ_AT_ONCE]:
                with runtime.computing:
                    reviewed.append(_review(db, runtime, metadata, record, now))
    if reviewed or changed:
        with runtime.store.write() as db:
            jobs.save_jobs(db, reviewed, now)
            for key, mark in changed.items():
                set_value(db, key, mark)


def _to_review(db: sa.Connection, now: datetime, changed: dict[str, str]) -> list[JobRecord]:
    if _SETTINGS in changed:
        return jobs.load_jobs(db)
    records = jobs.load_jobs(db, due_at=now)
    if _OUTPUTS in changed:  # they only say where a job's findings belong
        states = ((job, job.state) for job in jobs.load_jobs(db))
        records += (job for job, s in states if s.anomalies or s.notices or not s.last_run_at)
    return list({record.name: record for record in records}.values())


def _review(
    db: sa.Connection, runtime: Runtime, metadata: Metadata, job: JobRecord, now: datetime
) -> JobRecord:
    settings = runtime.entries.job(job.name)
    if not settings.enabled:
        return replace(job, state=JobState())
    outputs, runs = metadata.job_outputs.get(job.name, ()), jobs.runs_of(db, job.name, now)
    kind = runs[-1].details.kind if runs else JobKind.TASK
    if tested := metadata.graph.tests.get(job.name):
        state = assess_test(*tested, runs, job.state, now)
    elif kind is JobKind.TEST or (kind is JobKind.MODEL and _is_removed(job.name, metadata)):
        state = JobState()
    else:
        state = assess_job(job.name, settings, outputs, runs, job.state, now, runtime.calendar)
    return replace(job, state=state)


def _is_removed(model: str, metadata: Metadata) -> bool:
    """Whether its project's manifest is known, and no longer has it."""
    project = INVOCATION_PREFIX + model.partition(".")[2].partition(".")[0]
    return model not in metadata.job_outputs and project in metadata.job_outputs


def _basis(metadata: Metadata) -> dict[str, str]:
    """Fingerprints of all that a verdict depends on besides the runs."""
    settings = metadata.settings
    facts = {
        _SETTINGS: (settings.jobs, settings.timezone, settings.holidays),
        _OUTPUTS: (sorted(metadata.job_outputs.items()), sorted(metadata.graph.tests.items())),
    }
    return {key: fingerprint(each) for key, each in facts.items()}
