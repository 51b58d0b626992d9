"""Judges the jobs that have new runs, or whose next run has come due."""

from dataclasses import replace
from datetime import datetime
from hashlib import sha256

from observer.landscape import Landscape
from observer.model.watches import JobWatch
from observer.monitors.jobs import assess_job
from observer.runtime import Runtime
from observer.store import jobs
from observer.store.state import get_value, set_value


def review_jobs(runtime: Runtime, landscape: Landscape, now: datetime) -> None:
    basis = _basis(landscape)
    with runtime.store.read() as db:
        same_basis = get_value(db, "jobs_basis") == basis
        reviewed = []
        for record in jobs.load_jobs(db, due_at=now if same_basis else None):
            name, settings, watch = record.name, runtime.rules.job(record.name), JobWatch()
            if settings.enabled:
                outputs, runs = landscape.job_outputs.get(name, ()), jobs.runs_of(db, name, now)
                watch = assess_job(
                    name, settings, outputs, runs, record.watch, now, runtime.calendar
                )
            reviewed.append(replace(record, watch=watch))
    if reviewed or not same_basis:
        with runtime.store.write() as db:
            jobs.save_jobs(db, reviewed, now)
            set_value(db, "jobs_basis", basis)


def _basis(landscape: Landscape) -> str:
    """A fingerprint of all that a verdict depends on besides the runs."""
    settings = landscape.settings
    facts = (
        settings.jobs,
        settings.timezone,
        settings.holidays,
        sorted(landscape.job_outputs.items()),
    )
    return sha256(repr(facts).encode()).hexdigest()
