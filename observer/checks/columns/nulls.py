"""Nulls: a column is empty in more rows than usual."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding
from observer.checks.columns import maturing
from observer.checks.columns.choice import chosen_places
from observer.checks.detectors import rising_share
from observer.detect.calendar import DAY, WEEK
from observer.detect.drift import judge_drift
from observer.detect.robust import Flags, known
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Kind, Notice
from observer.model.scans import Metric, Series, Stat
from observer.series.context import Context
from observer.series.frame import ROWS
from observer.series.subject import Subject, once_per_subject

_MIN_RISE = 0.02
_SETTLED = 28  # buckets
_DRIFT_FLOOR = 0.05  # added to rates before comparing them, so that 0.1% to 0.3% is no drift


@once_per_subject
def metrics(subject: Subject) -> list[Metric]:
    settings = subject.settings.monitors.nulls
    places = chosen_places(subject, settings, "nulls column")
    # A stated limit is about columns. A field may be optional by design.
    stated = settings is not None and settings.max_rate is not None
    return [
        Metric(Stat.NULLS, (column,), field) for column, field in places if not (field and stated)
    ]


def _series(context: Context) -> list[Metric]:
    ours = [each for each in metrics(context.subject) if each in context.frame]
    if _stated(context) is None:
        maturing.recognise(context, ours)
    return ours


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    found = rising_share(context, series, index, strictness, _MIN_RISE)
    if (limit := _stated(context)) is not None:
        over, limits = found.value > limit, np.full(len(series), limit)
        suspect = (found.anomalous | found.suspect) & ~over
        return replace(
            found, low=0 * limits, high=limits, anomalous=over, elevated=over, suspect=suspect
        )
    anomalous = found.anomalous
    if (found.value == 1).any():
        anomalous = anomalous | _blank_in_a_summary(context, series, index)
    return replace(found, anomalous=anomalous).only(~maturing.is_too_early(context, series, index))


def _blank_in_a_summary(context: Context, series: Sequence[Series], index: int) -> Flags:
    """One row a day is no sample. A figure that it has always had, and now lacks, is missing."""
    past, past_rows, rates, rows, _ = context.sample(series, index)
    is_summary = context.dated and (past_rows[-_SETTLED:] == rows).all()
    always_there = (known(past) >= _SETTLED) & ~(past > 0).any(axis=0)
    return np.asarray((rates == 1) & always_there & is_summary & context.complete[index])


def _select(findings: list[Finding]) -> list[Finding]:
    """Where the column itself is null, its fields add nothing."""
    columns = {each.metric.columns for each in findings if each.firing and not each.metric.field}
    return [each for each in findings if not (each.metric.field and each.metric.columns in columns)]


def _describe(finding: Finding) -> Anomaly:
    limit = _stated(finding.context)
    summary = f"{wording.in_field(finding.series)}{wording.percent(finding.value)} null, "
    if limit is not None and finding.firing:
        summary += f"over the limit of {wording.percent(limit)}"
        finding = replace(finding, expected=finding.expected if finding.expected < limit else limit)
    else:
        summary += f"usually {wording.percent(finding.expected)}"
    return finding.anomaly(Kind.NULLS, finding.aspect, summary)


def _drift(context: Context) -> Iterator[Notice]:
    step, deciding = context.layout.step, context.deciding or 0
    if not context.newly_complete.any() or deciding * step < 3 * WEEK:
        return
    ours = [each for each in metrics(context.subject) if each in context.frame]
    past, rows, latest, *_ = context.sample(ours, deciding)
    latest[context.frame.faulty[deciding, context.frame.positions(ours)]] = np.nan
    past = np.vstack([np.where(rows[: len(past)] >= 100, past, np.nan), latest])
    moving = np.flatnonzero(np.fmax.reduce(past) - np.fmin.reduce(past) > _MIN_RISE)
    if not len(moving) or context.frame.get(ROWS)[deciding] < 100:
        return
    drift = judge_drift(past[:, moving].T, period=context.period, floor=_DRIFT_FLOOR, last=1)
    for position in np.flatnonzero(drift.drifting[:, 0] & (drift.change[:, 0] > 0)).tolist():
        column, series = wording.target(ours[moving[position]]), past[:, moving[position]]
        rate = float(np.median(series[series == series][-3:]))
        summary = f"{column} has crept up to {wording.percent(rate)} null"
        summary += f" over {wording.span(int(drift.points[position, 0]) * step)}"
        yield context.notice(
            f"drift:nulls:{column}", summary, timedelta(seconds=max(step, DAY) * 1.5)
        )


def _stated(context: Context) -> float | None:
    settings = context.settings.monitors.nulls
    return settings.max_rate if settings else None


CHECK = Check(
    id="nulls",
    monitors=("nulls",),
    unit="rate",
    title=lambda series: f"nulls in {wording.target(series)}",
    metrics=metrics,
    series=_series,
    detect=_detect,
    select=_select,
    describe=_describe,
    notices=_drift,
)
