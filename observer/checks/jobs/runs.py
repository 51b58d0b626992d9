"""Jobs: a run that failed, took too long, is still going, or never started."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from observer.checks import wording
from observer.checks.jobs.failures import failed
from observer.checks.jobs.job import RETIRED, Job, JobOutcome, began, finished
from observer.checks.jobs.pace import TimedRun, time_runs
from observer.checks.lasting import carry_over, has_returned
from observer.config.monitors import JobSettings
from observer.detect.calendar import DAY, HOUR, WEEK, Calendar
from observer.detect.drift import judge_drift
from observer.detect.durations import ExpectedDuration, expect_run
from observer.model.durations import format_duration
from observer.model.findings import Aspect, Kind
from observer.model.jobs import JobKind, Run, RunState
from observer.model.states import JobState
from observer.model.wording import day_and_month
from observer.series.buckets import moment


def assess_job(
    name: str,
    settings: JobSettings,
    outputs: Sequence[str],
    runs: Sequence[Run],
    previous: JobState,
    now: datetime,
    calendar: Calendar,
) -> JobState:
    """Judges a job by its runs up to `now`, given in any order."""
    job = Job(name, settings, tuple(outputs), previous, now, calendar)
    runs = sorted((run for run in runs if run.started_at or run.ended_at), key=began)
    if not settings.enabled or not runs:
        return replace(previous, anomalies=(), notices=(), review_at=None, failed=False)
    previous = replace(previous, watched_since=previous.watched_since or now)
    # A dbt command may build one model or all, so its length says nothing.
    timed = [] if runs[-1].details.kind is JobKind.INVOCATION else runs
    timings, pace = time_runs(timed, settings, calendar, previous)
    allowance = pace.allow(began(runs[-1]))
    failure = failed(job, runs)
    outcomes = [
        failure,
        _slow(job, timings),
        _overrunning(job, runs[-1], allowance),
        _absent(job, runs),
        _drift(job, timings),
    ]
    return replace(
        previous,
        anomalies=carry_over(previous.anomalies, (o.anomaly for o in outcomes if o.anomaly), now),
        notices=tuple(each.notice for each in outcomes if each.notice),
        review_at=min((each.review_at for each in outcomes if each.review_at), default=None),
        last_run_at=began(runs[-1]),
        last_seconds=timings[-1].seconds if timings else None,
        usual_seconds=allowance.usual if allowance else None,
        limit_seconds=allowance.limit if allowance and not allowance.learning else None,
        failed=failure.anomaly is not None,
    )


def accept_job(state: JobState, now: datetime) -> JobState:
    """What is wrong now was expected, and a slow run sets the new pace."""
    slow = any(each.kind is Kind.DURATION for each in state.anomalies)
    return _taught(state, now, level_from=state.last_run_at if slow else state.level_from)


def tolerate_job(state: JobState, now: datetime) -> JobState:
    """A run as long as this, or as late, is no fault. The usual pace stays."""
    lengths = (each.observed or 0 for each in state.anomalies if each.kind is Kind.DURATION)
    delays = (
        (now - each.since).total_seconds()
        for each in state.anomalies
        if each.aspect is Aspect.MISSED
    )
    return _taught(
        state,
        now,
        tolerated_seconds=max([state.tolerated_seconds, *lengths]),
        tolerated_delay=max([state.tolerated_delay, *delays]),
    )


def withdraw_job(state: JobState, taught_at: datetime) -> JobState:
    """Takes back what was taught at that time, if nothing has been since."""
    if state.excused_until != taught_at or state.before_teaching is None:
        return state
    return replace(state.before_teaching, review_at=taught_at)


def _taught(state: JobState, now: datetime, **changes: Any) -> JobState:
    before = replace(state, before_teaching=None)
    return replace(before, anomalies=(), excused_until=now, before_teaching=before, **changes)


def _slow(job: Job, timings: Sequence[TimedRun]) -> JobOutcome:
    if not timings or not (allowance := timings[-1].expected):
        return JobOutcome()
    last = timings[-1]
    for old in job.previous.anomalies:  # its healthy runs may all have left the history
        if (
            old.aspect is Aspect.SLOW
            and old.lasting
            and not last.slow
            and not has_returned(old, last.seconds, old.expected or 0.0)
        ):
            last, allowance = (
                last._replace(slow=True),
                replace(allowance, usual=old.expected or 0.0),
            )
    halfway = (allowance.usual * allowance.limit) ** 0.5
    suspect = not allowance.learning and last.seconds > max(halfway, 1.2 * allowance.usual)
    if not (last.slow or suspect) or job.is_excused(last.start):
        return JobOutcome()
    healthy = [index for index, timing in enumerate(timings[:-1]) if not timing.slow]
    anomaly = job.anomaly(
        Kind.DURATION,
        Aspect.SLOW,
        f"took {format_duration(last.seconds)}, {_usually(job, allowance, last.slow)}",
        timings[healthy[-1] + 1 if healthy else 0].start,
        healthy_at=timings[healthy[-1]].run.ended_at if healthy else None,
        observed=last.seconds,
        expected=allowance.usual,
        size=1 - allowance.usual / last.seconds,
        judged=(last.seconds, allowance.usual),
        suspect=not last.slow,
    )
    return JobOutcome(anomaly)


def _overrunning(job: Job, run: Run, allowance: ExpectedDuration | None) -> JobOutcome:
    """Only the latest run counts: an earlier one that never ended has lost its last event."""
    start = run.started_at
    if run.state is not RunState.RUNNING or not start or job.is_excused(start):
        return JobOutcome()
    if allowance is None or allowance.learning:
        return JobOutcome()
    limit = allowance.limit
    if job.settings.max_duration is None:  # the event that ends it may be on its way
        limit = max(limit, 1.5 * allowance.usual) + 60
    due, seconds = start + timedelta(seconds=limit), (job.now - start).total_seconds()
    if job.now < due:
        return JobOutcome(review_at=due)
    if job.now >= due + RETIRED:
        return JobOutcome(
            notice=job.notice("unfinished", "began a run that never reported its end")
        )
    anomaly = job.anomaly(
        Kind.DURATION,
        Aspect.OVERRUNNING,
        f"has been running for {format_duration(seconds)}, {_usually(job, allowance, True)}",
        start,
        healthy_at=start,
        observed=seconds,
        expected=allowance.usual,
        size=1 - allowance.usual / seconds,
    )
    return JobOutcome(anomaly, review_at=min(job.now + timedelta(hours=1), due + RETIRED))


def _absent(job: Job, runs: Sequence[Run]) -> JobOutcome:
    """dbt's project speaks for its models. After any command, a build may only have gone unseen."""
    if runs[-1].details.kind is JobKind.MODEL:
        return JobOutcome()
    outcome = _missed(job, runs)
    builds = [run for run in runs if run.details.builds]
    if outcome.anomaly or not builds or runs[-1].details.builds:
        return outcome
    unseen = _missed(job, builds)
    review_at = min(filter(None, (outcome.review_at, unseen.review_at)), default=None)
    return JobOutcome(unseen.anomaly and replace(unseen.anomaly, suspect=True), review_at=review_at)


def _missed(job: Job, runs: Sequence[Run]) -> JobOutcome:
    starts = np.array([began(run).timestamp() for run in runs], dtype=np.int64)
    expected = None if runs[-1].state is RunState.RUNNING else expect_run(starts, job.calendar)
    if expected is None or job.is_excused(moment(expected.usual)):
        return JobOutcome()
    # Some sources report a run only when it has ended.
    busy = finished(runs[-1]) - began(runs[-1])
    usual, late, missed = moment(expected.usual), moment(expected.late), moment(expected.missed)
    missed = max(missed + busy, usual + 1.1 * timedelta(seconds=job.previous.tolerated_delay))
    if job.now < late:
        return JobOutcome(review_at=late)
    idle = format_duration(job.now - began(runs[-1]))
    if job.now >= missed + RETIRED:
        day = began(runs[-1]).astimezone(job.calendar.zone)
        return JobOutcome(notice=job.notice("retired", f"has not run since {day_and_month(day)}"))
    local = usual.astimezone(job.calendar.zone)
    anomaly = job.anomaly(
        Kind.JOB_FAILURE,
        Aspect.MISSED,
        f"has not run for {idle}; it was due on {day_and_month(local)} at about {local:%H:%M}",
        usual,
        healthy_at=finished(runs[-1]),
        suspect=job.now < missed,
    )
    review_at = missed if job.now < missed else job.now + timedelta(seconds=HOUR)
    return JobOutcome(anomaly, review_at=review_at)


def _drift(job: Job, timings: Sequence[TimedRun]) -> JobOutcome:
    """Judged by the day, so that a frequent job and a nightly one drift alike."""
    if len(timings) < 10 or (timings[-1].start - timings[0].start).total_seconds() < 3 * WEEK:
        return JobOutcome()
    days = job.calendar.day(np.array([t.start.timestamp() for t in timings], dtype=np.int64))
    totals = np.bincount(days - days[0], [timing.seconds for timing in timings])
    counts = np.bincount(days - days[0])
    daily = totals / np.where(counts > 0, counts, np.nan)
    drift = judge_drift(daily[None, :], floor=20.0, last=1)
    change = float(drift.change[0, 0])
    if not drift.drifting[0, 0] or change <= 0:
        return JobOutcome()
    over = wording.span(int(drift.points[0, 0]) * DAY)
    return JobOutcome(notice=job.notice("drift", f"has slowed by {change:.0%} over {over}"))


def _usually(job: Job, allowance: ExpectedDuration, over: bool) -> str:
    if job.settings.max_duration and over:
        return f"over the limit of {format_duration(allowance.limit)}"
    return f"usually {format_duration(allowance.usual)}"
