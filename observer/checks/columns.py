"""What the monitors of columns share: which columns, which buckets, and which bucket decides."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from observer.config.monitors import ColumnSettings
from observer.detect.calendar import DAY, WEEK
from observer.detect.rates import RateVerdict, judge_rates
from observer.detect.robust import Floats
from observer.model.findings import Anomaly
from observer.model.names import glob_matches
from observer.model.scans import Metric
from observer.model.tables import Column
from observer.series.context import Report, Survey
from observer.series.frame import CHANGED, ROWS, series_of
from observer.series.subject import Subject
from observer.series.timestamps import named_column

Finding = tuple[Metric, Anomaly]
BucketJudge = Callable[[int], Sequence[Finding]]

_LOOK_BACK = 30  # buckets, on a first run or after downtime
_OPEN_ROWS = 50  # an unfinished bucket is judged once it has these, and a fifth of its usual rows
_OPEN_STRICTNESS = 1.5  # the first hours of a day are not like the whole of it
_STATIC_ROWS = 500  # a table that keeps its rows is no sample, so a small one counts as this many


def chosen_columns(subject: Subject, settings: ColumnSettings, role: str) -> list[Column]:
    if settings.columns == ("*",) and not settings.exclude:
        return list(subject.table.columns)
    if not subject.settings.pattern.is_glob:  # a glob's tables need not all have the column
        for name in settings.columns:
            if "*" not in name and "?" not in name:
                named_column(subject, name, role)
    return [
        column
        for column in subject.table.columns
        if any(glob_matches(pattern, column.name) for pattern in settings.columns)
        and not any(glob_matches(pattern, column.name) for pattern in settings.exclude)
    ]


def deciding_bucket(survey: Survey) -> int | None:
    """The newest complete bucket that has rows."""
    if not survey.dated:
        return len(survey.frame) - 1
    filled = np.flatnonzero(survey.complete & (survey.frame.get(ROWS) > 0))
    return int(filled[-1]) if len(filled) else None


def follow(
    survey: Survey, metrics: Sequence[Metric], judge: BucketJudge, least_rows: int | None = None
) -> Report:
    """Judges the buckets in order, marking faults as it goes so that none of them trains.

    `least_rows` is how many an unfinished bucket needs, for a monitor that takes no sample.
    """
    frame, deciding = survey.frame, deciding_bucket(survey)
    positions = frame.positions([series_of(metric) for metric in metrics])
    current: dict[str, Anomaly] = {}
    passed: dict[str, Anomaly] = {}
    for index in _buckets(survey, deciding, judge, least_rows):
        findings = judge(index)
        frame.faulty[index, positions] = False
        for metric, anomaly in findings:
            series = series_of(metric)
            if survey.is_excused(series, index):
                continue
            if anomaly.suspect:
                current |= {anomaly.key: anomaly} if index == deciding else {}
                continue
            frame.flags(series)[index] = True
            if deciding is None or index >= deciding:
                since = survey.began(series, index) if survey.dated else anomaly.since
                current[anomaly.key] = replace(anomaly, since=since)
            elif survey.newly_complete[index]:
                passed[anomaly.key] = anomaly
    ended = survey.ended(each for key, each in passed.items() if key not in current)
    return Report(list(current.values()), ended)


def judge_shares(
    survey: Survey,
    metrics: Sequence[Metric],
    index: int,
    min_rise: Floats | float,
    strictness: float,
) -> tuple[Floats, RateVerdict]:
    """The shares of rows that the metrics count in one bucket, and the verdict on them."""
    series = [series_of(metric) for metric in metrics]
    shares = survey.frame.values[index, survey.frame.positions(series)]
    past, past_rows = survey.past(series, index)
    rows = float(survey.frame.get(ROWS)[index])
    if survey.dated and not survey.complete[index]:
        strictness *= _OPEN_STRICTNESS
    if _is_static(survey, index) and (past_rows[past_rows > 0] == rows).all():
        rows, past_rows = max(rows, _STATIC_ROWS), np.maximum(past_rows, _STATIC_ROWS)
    holiday = survey.subject.calendar.holiday(survey.frame.starts[index : index + 1])[0]
    verdict = judge_rates(
        past,
        past_rows,
        shares,
        rows,
        min_rise=min_rise,
        block=max(7, DAY // survey.layout.step),
        period=WEEK // survey.layout.step if survey.dated and not holiday else 1,
        strictness=strictness,
    )
    return shares, verdict


def _is_static(survey: Survey, index: int) -> bool:
    return not survey.dated and int((survey.frame.get(CHANGED)[:index][-14:] == 1).sum()) < 2


def _buckets(
    survey: Survey, deciding: int | None, judge: BucketJudge, least_rows: int | None
) -> Iterator[int]:
    if not survey.dated:
        yield len(survey.frame) - 1
        return
    rows, first = survey.frame.get(ROWS), survey.fresh
    if deciding is not None:
        # On a first run, earlier buckets matter only as the beginning of a present fault.
        sound = survey.first_run and not judge(deciding)
        first = deciding if sound else max(min(first, deciding), deciding - _LOOK_BACK)
    for index in range(first, len(rows)):
        enough = least_rows or max(_OPEN_ROWS, np.nan_to_num(survey.band.expected[index]) / 5)
        if rows[index] >= (1 if survey.complete[index] else enough):
            yield index
