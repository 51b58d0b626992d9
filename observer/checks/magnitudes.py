"""The part of the values monitor that finds a change in the size of a column's numbers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from observer.checks import wording
from observer.checks.columns import Finding
from observer.detect.calendar import WEEK
from observer.detect.counts import judge_counts
from observer.detect.robust import Flags, Floats, median
from observer.detect.scale import CLEAR_SHIFT, GROSS_SHIFT, ScaleVerdict, judge_scale
from observer.model.findings import Aspect, Kind
from observer.model.scans import Metric
from observer.series.context import Survey
from observer.series.frame import ROWS, series_of

_MANY_ROWS = 1e6  # as a count, too many for sampling noise to widen its band


def find_shifts(
    survey: Survey, metrics: Sequence[Metric], strictness: float, index: int
) -> list[Finding]:
    means, verdict = judge_magnitudes(survey, metrics, strictness, index)
    findings = []
    for position in np.flatnonzero(verdict.anomalous | verdict.suspect).tolist():
        mean, expected = float(means[position]), float(verdict.expected[position])
        aspect, ratio = Aspect.HIGH if mean > expected else Aspect.LOW, mean / expected
        column = metrics[position].columns[0]
        is_clear = min(mean, expected) < max(mean, expected) * np.exp(-CLEAR_SHIFT)
        lasts = is_clear and survey.is_open(Kind.VALUES, aspect, column)
        anomaly = survey.anomaly(
            Kind.VALUES,
            aspect,
            _summary(ratio),
            index,
            column=column,
            observed=mean,
            expected=expected,
            size=1 - min(mean, expected) / max(mean, expected),
            suspect=not (verdict.anomalous[position] or lasts),
        )
        findings.append((metrics[position], anomaly))
    return findings


def judge_magnitudes(
    survey: Survey, metrics: Sequence[Metric], strictness: float, index: int
) -> tuple[Floats, ScaleVerdict]:
    """The mean sizes in one bucket, and the verdict on them."""
    frame, calendar = survey.frame, survey.subject.calendar
    series = [series_of(metric) for metric in metrics]
    means = frame.values[index, frame.positions(series)]
    past, rows = survey.past(series, index)
    start = frame.starts[index : index + 1]
    unfinished = survey.dated and not survey.complete[index]
    recent = np.sort(rows[rows > 0][-14:])
    judge = partial(
        judge_scale,
        value=means,
        period=WEEK // survey.layout.step if survey.dated else 1,
        thinness=recent[len(recent) // 4] / max(frame.get(ROWS)[index], 1) if len(recent) else 1,
        gross_only=bool(unfinished or calendar.holiday(start)[0] or calendar.month_end(start)[0]),
        strictness=strictness,
    )
    verdict = judge(past)
    anomalous, suspect = verdict.anomalous.copy(), verdict.suspect
    if anomalous.any() and survey.dated:
        mild = anomalous & (np.abs(np.log(np.fmax(means / verdict.expected, 1e-9))) < GROSS_SHIFT)
        anomalous[mild] = _would_be_a_volume_fault(survey, past[:, mild], means[mild])
        suspect = suspect | (mild & ~anomalous)
    if verdict.anomalous.any() and survey.accepted:  # a return to the former level is no fault
        former = judge(survey.past(series, index, honour_accepted=False)[0])
        anomalous &= former.anomalous | former.learning
    if unfinished:  # a running total is small until its bucket ends
        anomalous &= means > verdict.expected
        suspect = suspect & (means > verdict.expected)
    return means, replace(verdict, anomalous=anomalous, suspect=suspect)


def _would_be_a_volume_fault(survey: Survey, past: Floats, means: Floats) -> Flags:
    """A total must not raise an alarm on a day when the rows that it sums would raise none."""
    counts = np.vstack([past, means]) * _MANY_ROWS / median(past)
    starts, calendar = survey.frame.starts[: len(counts)], survey.subject.calendar
    bands = judge_counts(starts, counts.T, calendar, step_seconds=survey.layout.step, last=1)
    return bands.anomalous[:, 0]


def _summary(ratio: float) -> str:
    if not ratio:
        return "has fallen to zero"
    if ratio > 1:
        return f"values are {wording.times(ratio)} times their usual size"
    if ratio > 0.1:
        return f"values are {wording.percent(ratio)} of their usual size"
    return f"values are {wording.times(1 / ratio)} times smaller than usual"
