"""For each anomaly in the data, the SQL that a person can run to see it. We never do."""

from dataclasses import replace
from datetime import datetime

from observer.checks.stated.counting import violations_sql
from observer.detect.calendar import HOUR
from observer.model.findings import METRIC, RULE, Anomaly, Aspect, Kind
from observer.model.scans import Metric, Stat, Window
from observer.model.states import TableState
from observer.series.buckets import edges, moment
from observer.series.frame import UNDATED_SHARE
from observer.series.layout import window_between
from observer.series.subject import Subject
from observer.warehouse.connection import Warehouse

_BUCKETS_BEFORE = 7  # for counts, which show a gap only beside others
_MOST_BUCKETS = 48


def with_queries(
    subject: Subject, state: TableState, warehouse: Warehouse, now: datetime
) -> TableState:
    if not state.anomalies or not subject.table.columns:
        return state
    subject = replace(subject, state=state)
    found = (replace(a, query=_query(subject, a, warehouse, now)) for a in state.anomalies)
    return replace(state, anomalies=tuple(found))


def _query(subject: Subject, anomaly: Anomaly, warehouse: Warehouse, now: datetime) -> str | None:
    table, where, series = subject.table, subject.settings.where, anomaly.series
    if anomaly.check == RULE:
        rule = subject.stated.rule_called.get(anomaly.name or "")
        window = window_between(subject, anomaly.bucket or ())
        return violations_sql(rule, window, warehouse) if rule else anomaly.query
    if anomaly.check == METRIC:
        where = next(
            (m.where for m in subject.stated.metrics if m.settings.name == anomaly.name), where
        )
    named = [subject.profile.timestamp, anomaly.segment and anomaly.segment.dimension.column]
    named += series.columns if isinstance(series, Metric) else ()
    if anomaly.kind is Kind.SCHEMA or not all(map(table.column, filter(None, named))):
        return None
    segment = anomaly.segment if anomaly.segment and not anomaly.segment.hidden else None
    if series == UNDATED_SHARE:
        return warehouse.undated_rows_sql(table, _window(subject, anomaly, 0, now), where)
    if anomaly.kind in (Kind.FRESHNESS, Kind.VOLUME) or anomaly.aspect is Aspect.RELABELLED:
        window = _window(subject, anomaly, _BUCKETS_BEFORE, now)
        if window and isinstance(series, Metric) and series.stat is Stat.HOUR:
            window = _window(subject, anomaly, 0, now, HOUR)
        return warehouse.counts_sql(table, window, where, segment)
    metric = series.unsegmented if isinstance(series, Metric) else Metric(Stat.ROWS)
    before = 2 if metric.stat is Stat.REPEATS else 0  # where the first of them may be
    return warehouse.rows_sql(table, metric, _window(subject, anomaly, before, now), where, segment)


def _window(
    subject: Subject, anomaly: Anomaly, before: int, now: datetime, step: int | None = None
) -> Window | None:
    """From that many buckets before the fault to its end."""
    column, length, zone = (
        subject.profile.timestamp,
        subject.profile.bucket_seconds,
        subject.calendar.zone,
    )
    if not (column and length and anomaly.bucket):
        return None
    first = min(anomaly.since, anomaly.bucket[0]).timestamp() - before * length
    last = now.timestamp() if anomaly.kind is Kind.FRESHNESS else anomaly.bucket[1].timestamp() - 1
    grid = edges(first, max(first, last), step or length, zone).tolist()
    if anomaly.kind in (Kind.FRESHNESS, Kind.VOLUME):
        grid = grid[: _MOST_BUCKETS + 1]
    return Window(column, tuple(map(moment, grid)), zone, subject.settings.timestamp_format)
