"""Time of day: hours that are missing from a day, and a clock that has shifted."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding, complete_buckets
from observer.checks.detectors import shifted_share
from observer.detect.calendar import DAY, HOUR
from observer.detect.robust import Floats, known, median, natural_peak
from observer.detect.shifts import MIN_HISTORY, Matters
from observer.detect.verdicts import Verdicts, against_limits
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.scans import Metric, Series, Stat
from observer.series.context import Context
from observer.series.frame import ROWS
from observer.series.layout import choose_layout
from observer.series.subject import Subject

CLOCK_SHIFT = "clock_shift"  # hours by which a day's rows are later than usual
_LEAST_ROWS = 100  # in a usual day
_BUSY_HOURS = 6  # with fewer, the times are those of a load, which is for freshness to judge
_BUSY = 0.015  # of a day's rows
_GAP = Matters(below=5.0, above=np.inf)
_LEAST_LOSS = 0.03  # of a day's rows
_LEAST_SHIFT = 1.5  # hours: one is a change to or from summer time somewhere
_BETTER_FIT = 2.0
_WIDTHS = (1, 2, 4)  # of the runs of hours that are judged: few rows show only a longer gap


@lru_cache(maxsize=256)
def _hours(column: str) -> tuple[Metric, ...]:
    return tuple(Metric(Stat.HOUR, (column,), detail=str(hour)) for hour in range(24))


def _metrics(subject: Subject) -> Iterable[Metric]:
    layout, history = choose_layout(subject), subject.history
    if not (layout and layout.timestamp) or layout.has_dates or layout.step != DAY:
        return ()
    hours = _hours(layout.timestamp)
    if hours[0] not in history.series or subject.state.backfill:
        return hours
    shares = history.values[[history.series.index(each) for each in hours]]
    return hours if known(shares[0]) < MIN_HISTORY or _is_spread(median(shares.T)) else ()


def _is_spread(shares: Floats) -> bool:
    return bool(np.count_nonzero(shares > _BUSY) >= _BUSY_HOURS)


def _series(context: Context) -> Sequence[Series]:
    hours = _hours(context.layout.timestamp or "")
    if hours[0] not in context.frame or median(context.frame.get(ROWS)[:, None])[0] < _LEAST_ROWS:
        return ()
    return (
        hours if _is_spread(median(context.frame.values[:, context.frame.positions(hours)])) else ()
    )


def _detect_gaps(
    context: Context, series: Sequence[Series], index: int, strictness: float
) -> Verdicts:
    """An hour is missing if it is in a run of hours that has almost none of its usual rows."""
    sample = context.sample(_hours(context.layout.timestamp or ""), index)
    if CLOCK_SHIFT in context.frame and abs(shift := context.frame.get(CLOCK_SHIFT)[index]) == 1:
        sample = sample._replace(past=np.roll(sample.past, int(shift), axis=1))
    sample.past[:, _skipped_hours(context, index)] = 0
    runs = np.array([[s <= h < s + w for h in range(24)] for w in _WIDTHS for s in range(25 - w)])
    past = np.where(np.isnan(sample.past) @ runs.T, np.nan, np.nan_to_num(sample.past) @ runs.T)
    rows = np.full(len(runs), sample.rows[0])
    of_runs = sample._replace(
        past=past, past_rows=sample.past_rows[:, :1], value=runs @ sample.value, rows=rows
    )
    found = shifted_share(context, of_runs, index, strictness, _GAP)
    lost = (found.value < found.expected) & (found.expected - found.value >= _LEAST_LOSS)
    hours = [int(each.detail or 0) for each in series if isinstance(each, Metric)]
    value, expected, low = (each[:24] for each in (found.value, found.expected, found.low))
    firing, near = (
        (runs[lost & flags].any(axis=0) & (value < expected / 2))[hours]
        for flags in (found.anomalous, found.elevated)
    )
    high = np.where(low == low, 1.0, np.nan)
    return Verdicts(
        value[hours], expected[hours], low[hours], high[hours], firing, near, near & ~firing
    )


def _skipped_hours(context: Context, index: int) -> list[int]:
    """Those that the clock jumps over when summer time begins."""
    start, end = context.frame.starts[index], context.frame.ends[index]
    hours = context.subject.calendar.local(np.arange(start, end, HOUR)) % DAY // HOUR
    return sorted(set(range(24)) - set(hours.tolist()))


def _select_gaps(findings: list[Finding]) -> list[Finding]:
    """One finding, on the first hour, for all of them. With the wrong clock, none is missing."""
    context, index = findings[0].context, findings[0].index
    if CLOCK_SHIFT in context.frame and context.frame.flags(CLOCK_SHIFT)[index]:
        return []
    gap = [each for each in findings if each.firing] or findings
    value, expected = (sum(getattr(each, name) for each in gap) for name in ("value", "expected"))
    hours = [int(each.metric.detail or 0) for each in gap]
    return [replace(gap[0], value=value, expected=expected, about=_spans(hours))]


def _spans(hours: Sequence[int]) -> str:
    starts = [hour for hour in hours if hour - 1 not in hours]
    ends = [hour + 1 for hour in hours if hour + 1 not in hours]
    return " and ".join(f"from {a:02}:00 to {b:02}:00" for a, b in zip(starts, ends, strict=True))


def _describe_gap(finding: Finding) -> Anomaly:
    rows = finding.context.frame.get(ROWS)[finding.index]
    seen = finding.value * rows
    usual = (rows - seen) * finding.expected / max(1 - finding.expected, 0.02)
    return finding.anomaly(
        Kind.VOLUME,
        Aspect.LOW,
        f"{wording.rows(round(seen))} {finding.about}, usually about {wording.roughly(usual)}",
        column=None,
        observed=seen,
        expected=usual,
        partial=True,
    )


def _clock_series(context: Context) -> list[Series]:
    if not _series(context):
        return []
    context.frame.add(CLOCK_SHIFT)
    return [CLOCK_SHIFT]


def _detect_clock(
    context: Context, series: Sequence[Series], index: int, strictness: float
) -> Verdicts:
    """The day is unlike any other, and like the usual one again once it is moved by some hours."""
    past, _, today, *_ = context.sample(_hours(context.layout.timestamp or ""), index)
    past[context.frame.flags(CLOCK_SHIFT)[:index]] = np.nan
    if level := context.levels().get(CLOCK_SHIFT):
        before = context.frame.starts[:index] < level.start
        past[before] = np.roll(past[before], round(level.value), axis=1)
    usual, shift = median(past), 0
    limit = _LEAST_SHIFT if known(past).min() >= MIN_HISTORY else np.nan
    if limit == limit and today.sum() > 0:
        misfits = np.abs(past - usual).sum(axis=1, keepdims=True)
        misfit = {by: np.abs(np.roll(usual, by) - today).sum() for by in range(-11, 13)}
        best = min(misfit, key=misfit.__getitem__)
        natural = strictness * 1.3 * natural_peak(misfits, 7, 0.1)[0]
        shift = best if misfit[0] > max(natural, _BETTER_FIT * misfit[best]) else 0
    context.frame.get(CLOCK_SHIFT)[index] = shift
    figures = (shift, 0, -limit, limit)
    return against_limits(*(np.array([each], dtype=float) for each in figures))


def _describe_clock(finding: Finding) -> Anomaly:
    way = "later" if finding.value > 0 else "earlier"
    summary = f"times of day are about {abs(finding.value):.0f} hours {way} than usual"
    column = finding.context.layout.timestamp
    details = {"column": column, "observed": None, "expected": None, "size": 1.0}
    return finding.anomaly(Kind.VALUES, Aspect.DISPLACED, summary, **details)


GAPS = Check(
    id="hours",
    monitors=("time_of_day",),
    unit="rate",
    title=lambda series: f"share of rows from {wording.metric(series).detail:0>2}:00",
    metrics=_metrics,
    series=_series,
    buckets=complete_buckets,
    detect=_detect_gaps,
    select=_select_gaps,
    describe=_describe_gap,
)
CLOCK = Check(
    id="clock",
    monitors=("time_of_day",),
    unit="rows",
    title=lambda series: "hours by which the times of day have moved",
    series=_clock_series,
    buckets=complete_buckets,
    detect=_detect_clock,
    describe=_describe_clock,
)
