"""Runs as they are reported, and each job's state."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from observer.logs import redact
from observer.model.claims import TYPED
from observer.model.jobs import JobKind, Run, RunDetails, RunState, in_namespace
from observer.model.states import JobState
from observer.store.anomalies import job_holder, load_anomalies, replace_anomalies
from observer.store.locks import lock_until_commit
from observer.store.schema import Document, Moment, metadata, upsert

RUNS_JUDGED = 1_000  # of one job; six weeks of hourly runs
_CHUNK = 400  # keeps a statement under SQLite's limit on parameters

runs = sa.Table(
    "observer_runs",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("started_at", Moment),
    sa.Column("ended_at", Moment),
    sa.Column("error", sa.Text),
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("parent", sa.Text),
    sa.Column("details", Document(RunDetails)),
    sa.Column("first_at", Moment, nullable=False),
    sa.Index(None, "job", "first_at"),
)
jobs = sa.Table(
    "observer_jobs",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("reports", sa.Integer, nullable=False),  # shows whether one came in during a review
    sa.Column("latest_at", Moment, nullable=False),
    sa.Column("review_at", Moment, index=True),
    sa.Column("state", Document(JobState)),
    sa.Column("namespace", sa.Text),
)

_RUN = sa.select(*(column for column in runs.c if column.name != "first_at"))
_RUNS_OF = (
    _RUN.where(runs.c.job == sa.bindparam("job"), runs.c.first_at <= sa.bindparam("until"))
    .order_by(runs.c.first_at.desc())
    .limit(RUNS_JUDGED)
)
_RUNS_BY_ID = _RUN.where(runs.c.job.in_(sa.bindparam("jobs")), runs.c.id.in_(sa.bindparam("ids")))
_JOBS = sa.select(jobs.c.name, jobs.c.reports, jobs.c.latest_at)
_JOBS_BY_NAME = _JOBS.where(jobs.c.name.in_(sa.bindparam("jobs")))
_NAMESPACES = sa.select(jobs.c.name, jobs.c.namespace).where(jobs.c.name.in_(sa.bindparam("jobs")))
_AT_ONCE = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True, slots=True)
class JobRecord:
    name: str
    reports: int
    latest_at: datetime
    state: JobState


def job_names(
    db: sa.Connection, jobs_seen: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], str]:
    """By each job's own name and namespace. The first namespace to report a name keeps it.

    A name that a user has typed, as for `observer track`, is in no namespace.
    """
    seen = list(dict.fromkeys(jobs_seen))
    lock_until_commit(db, "runs")
    homes: dict[str, str] = {}
    for start in range(0, len(seen), _CHUNK):
        names = [name for name, _ in seen[start : start + _CHUNK]]
        stored = db.execute(_NAMESPACES, {"jobs": names})
        homes |= {name: home for name, home in stored if home and home != TYPED}
    return {
        (name, space): name
        if space == TYPED or homes.setdefault(name, space) == space
        else in_namespace(name, space)
        for name, space in seen
    }


def rename_job(db: sa.Connection, old: str, new: str) -> None:
    """The new one takes over the runs of the old."""
    lock_until_commit(db, "runs")
    taken = sa.select(runs.c.id).where(runs.c.job == new)
    db.execute(runs.update().where(runs.c.job == old, runs.c.id.not_in(taken)).values(job=new))
    db.execute(jobs.update().where(jobs.c.name.in_((old, new))).values(review_at=_AT_ONCE))


def record_runs(db: sa.Connection, reports: Iterable[Run]) -> None:
    """Reports of one run add up, in any order and however often they are repeated."""
    timed = [_without_secrets(run) for run in reports if run.started_at or run.ended_at]
    lock_until_commit(db, "runs")
    for start in range(0, len(timed), _CHUNK):
        chunk = timed[start : start + _CHUNK]
        names = [run.job for run in chunk]
        chunk = _without_quiet_tests(db, chunk)
        rows = db.execute(_RUNS_BY_ID, {"jobs": names, "ids": [run.id for run in chunk]})
        stored = {(row.job, row.id): _run(row) for row in rows}
        merged = dict(stored)
        for run in chunk:
            merged[run.job, run.id] = _combine(merged.get((run.job, run.id), run), run)
        changed = [run for key, run in merged.items() if stored.get(key) != run]
        upsert(db, runs, [_row(run) for run in changed])
        _ask_for_review(db, changed)


def runs_of(db: sa.Connection, job: str, until: datetime) -> list[Run]:
    """The latest runs, oldest first, as they stood at `until`."""
    rows = db.execute(_RUNS_OF, {"job": job, "until": until}).all()
    return [
        replace(run, state=RunState.RUNNING, ended_at=None, error=None)
        if run.ended_at and run.ended_at > until
        else run
        for run in map(_run, reversed(rows))
    ]


def review_due(db: sa.Connection, now: datetime) -> bool:
    return bool(db.scalar(sa.select(sa.exists().where(jobs.c.review_at <= now))))


def load_jobs(db: sa.Connection, due_at: datetime | None = None) -> list[JobRecord]:
    query = _JOBS.add_columns(jobs.c.state)
    rows = db.execute(query.where(jobs.c.review_at <= due_at) if due_at else query).all()
    found = load_anomalies(db) if rows else {}
    return [
        JobRecord(
            name,
            reports,
            latest_at,
            replace(state or JobState(), anomalies=found.get(job_holder(name), ())),
        )
        for name, reports, latest_at, state in rows
    ]


def all_job_states(db: sa.Connection) -> dict[str, JobState]:
    return {record.name: record.state for record in load_jobs(db)}


def save_jobs(db: sa.Connection, records: Sequence[JobRecord], now: datetime) -> None:
    """A job stays due if it was reported on meanwhile."""
    if not records:
        return
    lock_until_commit(db, "runs")
    unchanged = jobs.c.reports == sa.bindparam("seen")
    review_at = sa.case((unchanged, sa.bindparam("next", type_=Moment)), else_=jobs.c.review_at)
    rows = [
        {
            "job": record.name,
            "seen": record.reports,
            "next": _next_review(db, record, now),
            "state": replace(record.state, anomalies=()),
        }
        for record in records
    ]
    db.execute(
        jobs.update().where(jobs.c.name == sa.bindparam("job")).values(review_at=review_at), rows
    )
    replace_anomalies(db, {job_holder(each.name): each.state.anomalies for each in records})


def prune(db: sa.Connection, before: datetime) -> None:
    lock_until_commit(db, "runs")
    db.execute(runs.delete().where(runs.c.first_at < before))
    idle = ~sa.exists().where(runs.c.job == jobs.c.name)
    gone = db.scalars(sa.select(jobs.c.name).where(idle))
    replace_anomalies(db, dict.fromkeys(map(job_holder, gone), ()))
    db.execute(jobs.delete().where(idle))


def _next_review(db: sa.Connection, record: JobRecord, now: datetime) -> datetime | None:
    """What is dated after `now` was hidden, and calls for a review when its time comes."""
    moments = [record.state.review_at]
    if record.latest_at > now:
        moments += [
            db.scalar(sa.select(sa.func.min(time)).where(runs.c.job == record.name, time > now))
            for time in (runs.c.started_at, runs.c.ended_at)
        ]
    return min(filter(None, moments), default=None)


def _ask_for_review(db: sa.Connection, changed: Sequence[Run]) -> None:
    stored = db.execute(_JOBS_BY_NAME, {"jobs": [run.job for run in changed]})
    known = {name: (reports, latest_at) for name, reports, latest_at in stored}
    for run in changed:
        reports, latest_at = known.get(run.job, (0, _AT_ONCE))
        known[run.job] = reports + 1, max(filter(None, (latest_at, run.started_at, run.ended_at)))
    spaces = {run.job: run.namespace for run in changed}
    rows = [
        {
            "name": name,
            "reports": reports,
            "latest_at": latest_at,
            "review_at": _AT_ONCE,
            "namespace": spaces[name],
        }
        for name, (reports, latest_at) in known.items()
    ]
    upsert(db, jobs, rows)


def _without_quiet_tests(db: sa.Connection, reports: list[Run]) -> list[Run]:
    """A project has thousands of tests. Each becomes a job when it first fails or warns."""
    tests = [run for run in reports if run.details.kind is JobKind.TEST]
    if not tests:
        return reports
    known = set(db.scalars(_NAMESPACES, {"jobs": [run.job for run in tests]}))
    known |= {run.job for run in tests if run.state is RunState.FAILED or run.details.warns}
    return [run for run in reports if run.details.kind is not JobKind.TEST or run.job in known]


def _without_secrets(run: Run) -> Run:
    return replace(run, error=redact(run.error)) if run.error else run


def _row(run: Run) -> dict[str, object]:
    row = {field.name: getattr(run, field.name) for field in fields(run)}
    return row | {"first_at": run.started_at or run.ended_at}


def _run(row: Sequence[Any]) -> Run:
    job, run_id, state, *rest, details = row
    return replace(Run(job, run_id, RunState(state), *rest), details=details or RunDetails())


def _combine(one: Run, other: Run) -> Run:
    """The earliest start, and the outcome of the latest end. On a tie, the worse outcome."""
    earlier, later = sorted((one, other), key=_finality)
    return replace(
        later,
        started_at=min(filter(None, (one.started_at, other.started_at)), default=None),
        error=later.error or (earlier.error if later.state is not RunState.COMPLETE else None),
        parent=later.parent or earlier.parent,
        details=replace(
            later.details,
            parent_run=later.details.parent_run or earlier.details.parent_run,
            writes=tuple(sorted({*later.details.writes, *earlier.details.writes})),
            gate=later.details.gate or earlier.details.gate,
        ),
    )


def _finality(run: Run) -> tuple[float, int]:
    return run.ended_at.timestamp() if run.ended_at else 0.0, list(RunState).index(run.state)
