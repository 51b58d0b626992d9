"""One check of one table: plan its scan, then assess what came back."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from observer.checks import duplicates, freshness, nulls, values, volume
from observer.checks.lasting import carry_over
from observer.checks.schema import judge_schema, table_dropped
from observer.model.findings import Anomaly, Aspect, Kind, Notice
from observer.model.scans import Reading, Scan
from observer.model.states import Health, History, Outlook, TableState
from observer.series.context import Survey
from observer.series.dated import survey_dated
from observer.series.frame import ROWS
from observer.series.layout import choose_layout, dates_too_few_rows, on_basis, unlearned, window
from observer.series.snapshots import new_baseline, survey_whole
from observer.series.subject import Subject
from observer.series.timestamps import timestamp_advice

# In this order: each sees the buckets that those before it have marked as faulty.
MONITORS = (volume.MONITOR, freshness.MONITOR, nulls.MONITOR, values.MONITOR, duplicates.MONITOR)
_KEPT_OUTLOOK = 8  # buckets; a longer one comes of reading a history, and is not asked for again


def plan_scan(subject: Subject, now: datetime) -> Scan | None:
    """The one query that serves all monitors. None if only the schema can or need be judged."""
    settings = subject.settings
    if not any(getattr(settings.monitors, monitor.kind) for monitor in MONITORS):
        return None
    if subject.state.columns and not subject.table.columns:  # a view that has broken
        return None
    layout = choose_layout(subject)
    if layout is None:
        return None
    metrics = tuple(metric for monitor in MONITORS for metric in monitor.metrics(subject))
    buckets = window(on_basis(subject, layout), layout, now)
    return Scan(subject.table, metrics, buckets, settings.where)


def assess(
    subject: Subject, scan: Scan | None, readings: Sequence[Reading], now: datetime
) -> tuple[TableState, History]:
    """The table's new state. Without a scan, only the schema is judged afresh.

    If the result has no `scanned_at` although there was a scan, the table turned out to be better
    measured another way, and may be planned and assessed again at once.
    """
    previous, schema = subject.state, judge_schema(subject, now)
    layout = choose_layout(subject) if scan else None
    if scan is None or layout is None:
        monitors = subject.settings.monitors
        kept = [a for a in previous.anomalies if a.kind is not Kind.SCHEMA]
        found = tuple(each for each in kept if getattr(monitors, each.kind))
        state, history = replace(previous, anomalies=found), subject.history
        if monitors.freshness is None:  # nothing else would notice that a dropped table is back
            state = replace(state, resting=False)
    else:
        subject = on_basis(subject, layout)
        if scan.window:
            survey = survey_dated(subject, layout, scan, scan.window, readings, now)
        else:
            survey = survey_whole(subject, layout, scan, readings[0], now)
        state, history = _judge(survey)
    state = replace(
        state,
        checked_at=now,
        anomalies=carry_over(previous.anomalies, [*schema.anomalies, *state.anomalies]),
        notices=_standing(previous.notices, [*state.notices, *schema.notices], now),
        **schema.remember,
    )
    return state, history


def assess_missing(state: TableState, asset: str, now: datetime) -> TableState:
    """The table is gone from the catalog. Whatever else was wrong with it is moot."""
    dropped = [] if state.resting else [table_dropped(asset, state, now)]
    anomalies = carry_over(state.anomalies, dropped)
    return replace(state, checked_at=now, anomalies=anomalies, notices=(), health=Health())


def _judge(survey: Survey) -> tuple[TableState, History]:
    state, frame = survey.subject.state, survey.frame
    if dates_too_few_rows(survey.subject, survey.layout, frame):
        return replace(unlearned(state), undated=state.timestamp, notices=()), History()
    reports = {monitor.kind: monitor.judge(survey) for monitor in MONITORS}
    health = {name: value for report in reports.values() for name, value in report.health.items()}
    remember = {name: value for each in reports.values() for name, value in each.remember.items()}
    notices = [notice for report in reports.values() for notice in report.notices]
    if not survey.dated:
        if advice := timestamp_advice(survey.subject):
            notices.append(survey.notice("timestamp", advice))
        remember |= {"baseline": new_baseline(survey), "snapshots": min(state.snapshots + 1, 999)}
        if dict(state.baseline).get(ROWS) == 0 and frame.get(ROWS)[-1]:
            remember["undated"] = None  # it was empty when its timestamp was tried
    state = replace(
        state,
        scanned_at=survey.now,
        anomalies=_one_per_bucket([a for report in reports.values() for a in report.anomalies]),
        notices=tuple(notices),
        health=Health(learning=tuple(k.value for k, r in reports.items() if r.learning), **health),
        accepted=tuple(mark for mark in state.accepted if mark[1] >= frame.starts[0]),
        outlook=survey.outlook if len(survey.outlook.buckets) <= _KEPT_OUTLOOK else Outlook(),
        **remember,
    )
    return state, frame.history()


def _one_per_bucket(anomalies: list[Anomaly]) -> tuple[Anomaly, ...]:
    """Rows that are short because the table has stopped are part of its being stale."""
    if not any(each.kind is Kind.FRESHNESS and not each.suspect for each in anomalies):
        return tuple(anomalies)
    return tuple(a for a in anomalies if (a.kind, a.aspect) != (Kind.VOLUME, Aspect.LOW))


def _standing(old: Iterable[Notice], new: Iterable[Notice], now: datetime) -> tuple[Notice, ...]:
    notices = {each.topic: each for each in old if each.until and each.until > now}
    notices |= {each.topic: each for each in new if not each.until or each.until > now}
    return tuple(notices.values())
