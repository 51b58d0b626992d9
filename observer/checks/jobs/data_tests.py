"""A test that dbt or another tool has run is a finding on its table, until it passes again."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile

from observer.checks.jobs.failures import cause_of
from observer.checks.jobs.job import began, finished
from observer.checks.lasting import carry_over
from observer.model.findings import TEST, Anomaly, Aspect, Kind, Notice
from observer.model.jobs import Run, RunState
from observer.model.lineage import FRESHNESS, DataTest
from observer.model.states import JobState
from observer.model.wording import plural

# What a failure shows to be wrong, which is all that diagnosis needs to know of a test.
_INVALID = Kind.VALUES, Aspect.INVALID
_MEANINGS = {
    "not_null": (Kind.NULLS, Aspect.HIGH),
    "expect_column_values_to_not_be_null": (Kind.NULLS, Aspect.HIGH),
    "unique": (Kind.DUPLICATES, Aspect.HIGH),
    "unique_combination_of_columns": (Kind.DUPLICATES, Aspect.HIGH),
    "expect_column_values_to_be_unique": (Kind.DUPLICATES, Aspect.HIGH),
    "relationships": (Kind.VALUES, Aspect.ORPHANED),
    FRESHNESS: (Kind.FRESHNESS, Aspect.STALE),
}


def assess_test(
    asset: str, test: DataTest, runs: Sequence[Run], previous: JobState, now: datetime
) -> JobState:
    ended = sorted((run for run in runs if run.ended_at), key=finished, reverse=True)
    failures = list(takewhile(lambda run: run.state is RunState.FAILED, ended))
    state = replace(previous, anomalies=(), notices=(), review_at=None, failed=bool(failures))
    if not ended:
        return state
    last, state = ended[0], replace(state, last_run_at=began(ended[0]))
    count = f", with {plural(last.details.failures, 'failure')}" if last.details.failures else ""
    if last.details.warns:
        notice = Notice(
            asset, f"{TEST} {test.name}", f"the test {test.name} warns{count}", test.job
        )
        return replace(state, notices=(notice,))
    if not failures or (previous.excused_until and finished(last) <= previous.excused_until):
        return state
    kind, aspect = _MEANINGS.get(test.generic or "", _INVALID)
    summary = f"the test {test.name} fails{count}"
    if last.error and not count and test.generic != FRESHNESS and test.job.startswith("test."):
        kind, aspect, summary = Kind.JOB_FAILURE, Aspect.FAILED, f"the test {test.name} cannot run"
    passed = ended[len(failures) :]
    anomaly = Anomaly(
        asset,
        kind,
        aspect,
        summary,
        began(failures[-1]),
        now,
        healthy_at=finished(passed[0]) if passed else None,
        column=test.column,
        job=test.job,
        observed=last.details.failures,
        size=0.0,  # a count of failures is no share of the rows
        evidence=cause_of(last.error),
        check=TEST,
        name=test.name,
        query=last.details.query,
        blocks=last.details.blocks,
    )
    return replace(state, anomalies=carry_over(previous.anomalies, [anomaly], now))
