"""How each rule and business metric last came out, for errors and for Prometheus."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from observer.metadata.stated import BusinessMetric, Rule
from observer.model.findings import Anomaly
from observer.model.fingerprints import fingerprint
from observer.model.scans import Metric
from observer.model.states import Figure, StatedResult, TableState
from observer.series.context import Context
from observer.series.subject import Subject


def result_of(each: Rule | BusinessMetric, error: str | None = None) -> StatedResult:
    by = each.by if isinstance(each, BusinessMetric) else None
    return StatedResult(each.check, each.settings.name, fingerprint(each.series, by), error)


def last_result(each: Rule | BusinessMetric, state: TableState) -> StatedResult | None:
    """None if it is new, or has been changed."""
    digest = result_of(each).digest
    known = (result for result in state.stated if result.digest == digest)
    return next(known, None) if state.scanned_at else None


def standing_results(subject: Subject) -> Iterator[StatedResult]:
    """For a table that was not scanned."""
    yield from filter(None, (last_result(each, subject.state) for each in subject.stated))
    yield from subject.stated.mistakes


def with_figures(context: Context, anomalies: Sequence[Anomaly]) -> Iterator[StatedResult]:
    """Once the checks have given their verdicts."""
    subject, known = context.subject, {each.digest: each for each in context.state.stated}
    for each in subject.stated:
        result = known.get(result_of(each).digest, result_of(each))
        if isinstance(each, Rule):
            is_spread = any(a.series == each.series and a.bucket for a in anomalies)
            figures = _of_rule(each, context, is_spread)
        else:
            figures = _of_metric(each, context)
        yield replace(result, figures=() if result.error else tuple(figures))
    yield from subject.stated.mistakes


def metric_series(metric: BusinessMetric, context: Context) -> list[Metric]:
    """One, or one for each value of its `by` that has been seen."""
    ours = (s for s in context.frame.series if isinstance(s, Metric) and s.name)
    return [
        each
        for each in ours
        if each.unsegmented == metric.series
        if (each.segment and each.segment.dimension) == metric.by
    ]


def may_show(metric: BusinessMetric, subject: Subject) -> bool:
    """An aggregate is a value from the data."""
    return subject.keeps_values and set(metric.columns).isdisjoint(subject.personal)


def _of_rule(rule: Rule, context: Context, is_spread: bool) -> Iterator[Figure]:
    """The bad rows that are an incident, or else those of its latest bucket."""
    if rule.series in context.frame:
        counts, faulty = context.frame.get(rule.series), context.frame.flags(rule.series)
        found = counts[faulty] if is_spread else counts[counts == counts][-1:]
        yield from [Figure(float(found.sum()))] if len(found) else ()


def _of_metric(metric: BusinessMetric, context: Context) -> Iterator[Figure]:
    frame, index = context.frame, context.deciding
    if index is None or not may_show(metric, context.subject):
        return
    for series in metric_series(metric, context):
        (position,), segment = frame.positions([series]), series.segment
        figures = (float(each[index, position]) for each in (frame.values, frame.low, frame.high))
        value, low, high = (each if np.isfinite(each) else None for each in figures)
        if value is not None:
            yield Figure(value, low, high, segment.value if segment else "")
