"""Measures what a team has stated, and files it beside the table's other series."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from observer.checks.stated import metrics, rules
from observer.checks.stated.counting import (
    Count,
    StatedQueries,
    count_violations,
    counts_in,
    metric_scan,
)
from observer.checks.stated.results import last_result, metric_series, result_of
from observer.detect.calendar import DAY, HOUR
from observer.metadata.stated import BusinessMetric, Rule, failure
from observer.model.errors import BusyError, InputError, UnreachableError, WarehouseError
from observer.model.scans import MOST_VALUES, Metric, Reading, Scan, Segment, Stat, Window
from observer.series.buckets import moment
from observer.series.context import Context
from observer.series.figures import as_kept
from observer.series.frame import ROWS
from observer.series.layout import is_week_due, window_between
from observer.warehouse.scanner import reason_of

S = TypeVar("S", Rule, BusinessMetric)

_MOST_SEGMENTS = 100  # of one metric
_REPLICATION_LAG = HOUR
_EMPTY = Reading(0, None, {})


def without_rules(scan: Scan) -> Scan:
    return replace(scan, metrics=tuple(m for m in scan.metrics if m.stat is not Stat.VIOLATIONS))


def file_stated(
    context: Context,
    scan: Scan,
    readings: Sequence[Reading],
    ask: StatedQueries,
    is_unchanged: bool,
) -> None:
    """`scan` is the table's own, in which its row rules have ridden."""
    stated, last = context.subject.stated, context.subject.state
    is_same_bucket = context.subject.history.starts[-1:].tolist() == [context.frame.starts[-1]]
    is_settled = is_unchanged and is_same_bucket and not context.newly_complete.any()
    if is_settled and not any(each.error and each.digest for each in last.stated):
        return
    filer = _Filer(context, ask)
    filer.file_rules(scan, () if is_unchanged else readings)
    filer.file_metrics()
    results = (result_of(each, filer.errors.get(each.series)) for each in stated)
    context.remember(stated=(*results, *stated.mistakes))
    if not is_unchanged and is_week_due(context.subject, context.now.timestamp()):
        context.remember(week_read_at=context.now)


class _Filer:
    def __init__(self, context: Context, ask: StatedQueries) -> None:
        self.errors: dict[object, str] = {}
        self._context, self._frame, self._ask = context, context.frame, ask

    def file_rules(self, scan: Scan, readings: Sequence[Reading]) -> None:
        """Without readings, the counts of the rules in the scan stand."""
        context, together = self._context, []
        for rule in context.subject.stated.rules:
            self._frame.add(rule.series)
            is_bucketed = rules.is_bucketed(rule, context)
            if not rule.is_of_rows or (context.dated and not is_bucketed):
                self._attempt([rule], self._count_alone)
            elif rule.series not in scan.metrics or (readings and self._is_behind(rule)):
                together.append(rule)
            elif readings:
                self._file_counts(rule, scan.window, counts_in(rule, readings))
        if together:
            self._attempt(together, partial(self._count_together, scan))

    def file_metrics(self) -> None:
        for group in self._context.subject.stated.metric_groups:
            self._attempt(group, self._measure)

    def _attempt(self, group: Sequence[S], work: Callable[[Sequence[S]], None]) -> None:
        """If several fail in one query, each is tried alone."""
        try:
            work(group)
        except (BusyError, UnreachableError):
            raise
        except (WarehouseError, InputError) as error:
            if len(group) > 1:
                for each in group:
                    self._attempt([each], work)
                return
            (one,) = group
            self.errors[one.series] = failure(one.check, one.settings, reason_of(error))
            if isinstance(one, Rule) and not rules.is_bucketed(one, self._context):
                # What it last found stands.
                counts = self._frame.get(one.series)
                counts[-1] = next(iter(counts[counts == counts][::-1]), np.nan)

    def _count_alone(self, group: Sequence[Rule]) -> None:
        (rule,) = group
        window = self._window(self._first(rule)) if rules.is_bucketed(rule, self._context) else None
        self._file_counts(rule, window, count_violations(rule, window, self._ask))

    def _count_together(self, scan: Scan, group: Sequence[Rule]) -> None:
        window = self._window(min(map(self._first, group)))
        asked = tuple(metric for rule in group for metric in rule.metrics)
        readings = self._ask.scan(Scan(scan.table, asked, window, scan.where))
        for rule in group:
            self._file_counts(rule, window, counts_in(rule, readings))

    def _is_behind(self, rule: Rule) -> bool:
        return self._first(rule) < self._context.first_read

    def _first(self, each: Rule | BusinessMetric) -> int:
        """The first bucket to read: a new series gets its past, and a fault is followed up."""
        context, last = self._context, last_result(each, self._context.subject.state)
        if not context.dated:
            return context.first_read
        recent, first = rules.first_recent(context), context.first_read
        if isinstance(each, BusinessMetric):
            return min(first, recent if last.error else first) if last else 0
        if not last or last.error:
            first = 0 if each.is_of_rows and not last else recent
        elif not each.is_of_rows and is_week_due(context.subject, context.now.timestamp()):
            first = recent
        return min([first, *np.flatnonzero(self._frame.flags(each.series))[:1].tolist()])

    def _window(self, first: int) -> Window | None:
        now, starts = self._context.now, list(map(moment, self._frame.starts[first:].tolist()))
        edges = [each for each in starts if each < now] or [moment(now.timestamp() - 1)]
        return window_between(self._context.subject, (*edges, now))

    def _places(self, window: Window | None) -> list[tuple[int, int]]:
        """For each of its buckets that the history has: its index there, and in the window."""
        if window is None:
            return [(len(self._frame) - 1, 0)]
        known = {start: index for index, start in enumerate(self._frame.starts.tolist())}
        starts = enumerate(int(edge.timestamp()) for edge in window.edges[:-1])
        return [(known[start], position) for position, start in starts if start in known]

    def _file_counts(self, rule: Rule, window: Window | None, counts: Sequence[Count]) -> None:
        places = self._places(window)
        if rule.original and window:
            places = [each for each in places if self._has_settled(each[0])]
        for part, series in enumerate(rules.parts_of(rule)):
            values = self._frame.add(series)
            for index, position in places:
                values[index] = counts[position][part]

    def _has_settled(self, index: int) -> bool:
        """Beyond its newest rows, a copy may only be waiting for its load."""
        context, frame, now = self._context, self._frame, self._context.now.timestamp()
        is_due = frame.get(ROWS)[index:].any() or frame.ends[index] + DAY < now
        is_old = frame.ends[index] + _REPLICATION_LAG <= now
        return bool(context.complete[index] and is_due and is_old)

    def _measure(self, group: Sequence[BusinessMetric]) -> None:
        context = self._context
        window = self._window(min(map(self._first, group)))
        readings = as_kept(context.subject, self._ask.scan(metric_scan(group, window)))
        for metric in group:
            known = [s.segment for s in metric_series(metric, context) if self._had_rows(s)]
            found = (segment for reading in readings[::-1] for segment in reading.segments)
            segments = list(dict.fromkeys((*known, *found)))[:_MOST_SEGMENTS]
            for segment in segments if metric.by else [None]:
                parts = list(_parts(readings, segment, segment in known))
                self._file_figures(metric, metric.series._replace(segment=segment), window, parts)

    def _had_rows(self, series: Metric) -> bool:
        """A value that has gone for good makes room for another."""
        return bool((self._frame.add(metrics.base_of(series)) > 0).any())

    def _file_figures(
        self,
        metric: BusinessMetric,
        series: Metric,
        window: Window | None,
        parts: Sequence[Reading | None],
    ) -> None:
        """As for any learned series, what was stored as healthy stays."""
        context, frame = self._context, self._frame
        frame.add(metrics.base_of(series))
        values, rows = frame.add(series), frame.get(metrics.base_of(series))
        follows = (values != values) | frame.flags(series) | context.newly_complete
        follows[context.deciding or 0 :] = True
        for index, position in self._places(window):
            if follows[index] and (part := parts[position]):
                values[index] = part.values.get(metric.series, 0.0 if metric.is_total else np.nan)
                rows[index] = part.rows


def _parts(
    readings: Sequence[Reading], segment: Segment | None, was_seen: bool
) -> Iterator[Reading | None]:
    """None where a value is yet to appear, or may have been cut from the list."""
    for reading in readings:
        part = reading.segments.get(segment) if segment else reading
        was_seen = was_seen or part is not None
        yield part or (_EMPTY if was_seen and len(reading.segments) < MOST_VALUES else None)
