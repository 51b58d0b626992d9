"""Nulls: a column is empty in more rows than usual."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np

from observer.checks import maturing, wording
from observer.checks.columns import (
    Finding,
    chosen_columns,
    deciding_bucket,
    follow,
    judge_shares,
)
from observer.config.monitors import NullsSettings
from observer.detect.calendar import DAY, WEEK
from observer.detect.drift import judge_drift
from observer.detect.robust import STRICTNESS, Flags, Floats, known
from observer.model.findings import Aspect, Kind, Notice
from observer.model.scans import Metric, Stat
from observer.series.context import Monitor, Report, Survey
from observer.series.frame import ROWS, series_of
from observer.series.subject import Subject

MIN_RISE = 0.02
_SETTLED = 28  # buckets
_DRIFT_FLOOR = 0.05  # added to rates before comparing them, so that 0.1% to 0.3% is no drift


def metrics(subject: Subject) -> list[Metric]:
    settings = subject.settings.monitors.nulls
    columns = chosen_columns(subject, settings, "nulls column") if settings else []
    return [Metric(Stat.NULLS, (column.name,)) for column in columns]


def judge(survey: Survey) -> Report:
    settings = survey.subject.settings.monitors.nulls
    ours = [metric for metric in survey.metrics if metric.stat is Stat.NULLS]
    if not settings or not ours:
        return Report()
    deciding = deciding_bucket(survey)
    survey = maturing.recognise(survey, ours, deciding) if settings.max_rate is None else survey
    report = follow(survey, ours, partial(_judge_bucket, survey, settings, ours))
    if deciding is None:
        return replace(report, learning=settings.max_rate is None)
    series = [series_of(metric) for metric in ours]
    rates = survey.frame.values[deciding, survey.frame.positions(series)].tolist()
    seen = tuple((m.columns[0], rate) for m, rate in zip(ours, rates, strict=True) if rate >= 0)
    return replace(
        report,
        notices=[*report.notices, *_drift(survey, ours, deciding)],
        learning=settings.max_rate is None and survey.is_young(deciding),
        health={"null_rates": seen},
        remember={"maturing": survey.subject.state.maturing},
    )


def _judge_bucket(
    survey: Survey, settings: NullsSettings, ours: Sequence[Metric], index: int
) -> list[Finding]:
    rates, verdict = judge_shares(survey, ours, index, MIN_RISE, STRICTNESS[settings.sensitivity])
    limit = settings.max_rate
    faulty = verdict.anomalous if limit is None else rates > limit
    if limit is None and (rates == 1).any():
        faulty = faulty | _blank_in_a_summary(survey, ours, rates, index)
    notable = verdict.anomalous | verdict.suspect | verdict.fallen
    findings = []
    for position in np.flatnonzero(faulty | notable | verdict.elevated).tolist():
        metric, rate = ours[position], float(rates[position])
        column, usual = metric.columns[0], float(verdict.usual[position])
        lasts = verdict.elevated[position] and survey.is_open(Kind.NULLS, Aspect.HIGH, column)
        certain = bool(faulty[position] or (lasts and limit is None))
        if not (certain or notable[position]) or maturing.is_too_early(survey, column, index):
            continue
        summary = f"{wording.percent(rate)} null, "
        if limit is not None and certain:
            summary += f"over the limit of {wording.percent(limit)}"
            usual = usual if usual < limit else limit
        else:
            summary += f"usually {wording.percent(usual)}"
        aspect = Aspect.HIGH if rate > usual else Aspect.LOW
        details = {"observed": rate, "expected": usual, "size": abs(rate - usual)}
        anomaly = survey.anomaly(Kind.NULLS, aspect, summary, index, column=column, **details)
        findings.append((metric, replace(anomaly, suspect=not certain)))
    return findings


def _blank_in_a_summary(survey: Survey, ours: Sequence[Metric], rates: Floats, index: int) -> Flags:
    """One row a day is no sample. A figure that it has always had, and now lacks, is missing."""
    past, rows = survey.past([series_of(metric) for metric in ours], index)
    is_summary = survey.dated and (rows[-_SETTLED:] == survey.frame.get(ROWS)[index]).all()
    always_there = (known(past) >= _SETTLED) & ~(past > 0).any(axis=0)
    return np.asarray((rates == 1) & always_there & is_summary & survey.complete[index])


def _drift(survey: Survey, ours: Sequence[Metric], deciding: int) -> list[Notice]:
    step = survey.layout.step
    if not survey.newly_complete.any() or deciding * step < 3 * WEEK:
        return []
    past, rows = survey.past([series_of(metric) for metric in ours], deciding + 1)
    moving = np.flatnonzero(np.fmax.reduce(past) - np.fmin.reduce(past) > MIN_RISE)
    if not len(moving) or survey.frame.get(ROWS)[deciding] < 100:
        return []
    past = np.where(rows[:, None] >= 100, past[:, moving], np.nan)
    drift = judge_drift(past.T, period=max(WEEK // step, 1), floor=_DRIFT_FLOOR, last=1)
    notices = []
    for position in np.flatnonzero(drift.drifting[:, 0] & (drift.change[:, 0] > 0)).tolist():
        column, series = ours[moving[position]].columns[0], past[:, position]
        rate = float(np.median(series[series == series][-3:]))
        summary = f"{column} has crept up to {wording.percent(rate)} null"
        summary += f" over {wording.span(int(drift.points[position, 0]) * step)}"
        life = timedelta(seconds=max(step, DAY) * 1.5)
        notices.append(survey.notice(f"drift:nulls:{column}", summary, life))
    return notices


MONITOR = Monitor(Kind.NULLS, judge, metrics)
