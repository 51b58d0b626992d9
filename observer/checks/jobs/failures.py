"""A failed run stands until the same work succeeds. A try that will be retried is not yet one."""

import re
from collections.abc import Sequence
from datetime import datetime

from observer.checks.jobs.job import RETIRED, Job, JobOutcome, began, finished
from observer.model.findings import Aspect, Kind
from observer.model.jobs import Run, RunState
from observer.model.wording import and_more

_ERROR_LENGTH = 300
_MOST_NAMED = 5
_DBT_HEADING = re.compile(r"\w+ Error in \w+ ")  # it only names the model, and the cause follows
_RETRY_SLACK = 1.5  # on the longest that a retry has taken to come


def failed(job: Job, runs: Sequence[Run]) -> JobOutcome:
    """An aborted run was stopped on purpose: it is neither a failure nor the end of one."""
    successes = [run for run in runs if run.state is RunState.COMPLETE]
    standing, review_at = [], None
    for run in sorted((run for run in runs if run.state is RunState.FAILED), key=finished):
        later = (each for each in reversed(successes) if finished(each) >= finished(run))
        is_forsaken = bool(successes) and finished(successes[-1]) > finished(run) + RETIRED
        if is_forsaken or any(_makes_up_for(each, run, runs) for each in later):
            continue
        if not run.details.retry_by:
            standing.append(run)
        elif not any(_is_retry(each, run) for each in runs):
            due = _retry_due(run, runs)
            if job.now < due:
                review_at = min(due, review_at or due)
            else:
                standing.append(run)
    if not standing or job.is_excused(finished(standing[-1])):
        return JobOutcome(review_at=review_at)
    before = (finished(run) for run in successes if finished(run) <= began(standing[0]))
    anomaly = job.anomaly(
        Kind.JOB_FAILURE,
        Aspect.FAILED,
        _summary(standing),
        began(standing[0]),
        observed=len(standing),
        healthy_at=max(before, default=None),
        evidence=cause_of(standing[-1].error),
    )
    return JobOutcome(anomaly, review_at=review_at)


def cause_of(error: str | None) -> tuple[str, ...]:
    """The line of an error that says what went wrong."""
    lines = [line.strip() for line in (error or "").splitlines() if line.strip()]
    if lines and lines[0].startswith("Traceback"):
        lines = lines[-1:]
    while len(lines) > 1 and (_DBT_HEADING.match(lines[0]) or lines[0].endswith(" Error")):
        del lines[0]
    return tuple(line[:_ERROR_LENGTH] for line in lines[:1])


def _summary(failures: Sequence[Run]) -> str:
    last = failures[-1].details
    if last.retry_by:
        return "failed, and its retry has not come"
    if last.map_index is not None:
        indexes = sorted({run.details.map_index or 0 for run in failures})
        shown = ", ".join(map(str, indexes[:_MOST_NAMED]))
        return f"failed for map index {shown}{and_more(len(indexes) - _MOST_NAMED)}"
    return "failed" if len(failures) == 1 else f"failed {len(failures)} times in a row"


def _makes_up_for(success: Run, failure: Run, runs: Sequence[Run]) -> bool:
    ours, theirs = failure.details, success.details
    is_sibling = ours.parent_run is not None and ours.parent_run == theirs.parent_run
    if ours.map_index != theirs.map_index:
        # The next run of its DAG may have fewer mapped tasks, which shows once they have ended.
        group = (run for run in runs if run.details.parent_run == theirs.parent_run)
        return not is_sibling and not any(run.state is RunState.RUNNING for run in group)
    if ours.writes and theirs.writes and ours.map_index is None:
        return not set(ours.writes).isdisjoint(theirs.writes)
    return not is_sibling or began(success) >= finished(failure)


def _is_retry(run: Run, failure: Run) -> bool:
    ours, theirs = failure.details, run.details
    is_same = (ours.parent_run, ours.map_index) == (theirs.parent_run, theirs.map_index)
    return is_same and run is not failure and began(run) >= finished(failure)


def _retry_due(failure: Run, runs: Sequence[Run]) -> datetime:
    """What the scheduler said, or later if this job's retries have taken longer before."""
    assert failure.details.retry_by
    tries = (run for run in runs if run.details.retry_by and run.details.parent_run)
    retried = ((run, next((r for r in runs if _is_retry(r, run)), None)) for run in tries)
    waits = (began(retry) - finished(run) for run, retry in retried if retry)
    return max([failure.details.retry_by, *(finished(failure) + _RETRY_SLACK * w for w in waits)])
