"""Volume: too few or too many rows, in a bucket or in a whole table."""

from dataclasses import replace

import numpy as np

from observer.checks import wording
from observer.config.monitors import VolumeSettings
from observer.detect.calendar import DAY
from observer.detect.robust import STRICTNESS
from observer.detect.totals import Range, expect_total
from observer.model.findings import Anomaly, Aspect, Kind, Notice
from observer.series.context import Monitor, Report, Survey
from observer.series.frame import GROWTH, LEFT, ROWS

_SUSPECT_CHANGE = 0.1  # the least that could explain anything downstream
_AFTER_WEEKEND_DAYS = (5, 6, 0)  # on which a snapshot may hold a weekend's data
_FIRST_WEEKEND = 4.0
_STEADY_GROWTH = 20  # rows a bucket


def judge(survey: Survey) -> Report:
    settings = survey.subject.settings.monitors.volume
    if settings is None:
        return Report()
    return _judge_buckets(survey, settings) if survey.dated else _judge_whole(survey, settings)


def _judge_buckets(survey: Survey, settings: VolumeSettings) -> Report:
    frame, band = survey.frame, survey.band
    rows, found = frame.get(ROWS), {}
    for index in range(survey.fresh, len(frame)):
        anomaly = _judge_bucket(survey, settings, index)
        frame.flags(ROWS)[index] = bool(anomaly and not anomaly.suspect)
        if anomaly:
            found[index] = anomaly

    # Empty buckets with nothing after them are the freshness monitor's to report.
    judged = np.flatnonzero(survey.complete)
    if survey.subject.settings.monitors.freshness and settings.min is None:
        judged = judged[judged <= max(np.flatnonzero(rows > 0), default=-1)]
    deciding = int(judged[-1]) if len(judged) else len(frame) - 1
    current = [
        each if each.suspect else replace(each, since=survey.began(ROWS, index))
        for index, each in found.items()
        if index == deciding or (index > deciding and (each.observed or 0) > 0)
    ]
    passed = [each for i, each in found.items() if i < deciding and survey.newly_complete[i]]
    passed = [each for each in passed if not each.suspect and all(c.suspect for c in current)]
    learned = (np.nan, np.nan) if band.learning else (band.low[deciding], band.high[deciding])
    return Report(
        anomalies=[*_rewritten(survey), *current],  # of two with one key, the later is kept
        remember={"keeps_past": _keeps_past(survey)},
        notices=[*survey.ended(passed), *_drift(survey)],
        learning=band.learning,
        health=_health(rows[deciding], *limits(settings, *learned)),
    )


def _judge_bucket(survey: Survey, settings: VolumeSettings, index: int) -> Anomaly | None:
    band, rows = survey.band, float(survey.frame.get(ROWS)[index])
    expected = float(band.expected[index])
    low, high = limits(settings, band.low[index], band.high[index])
    aspect = Aspect.LOW if rows < low or (rows < expected and not rows > high) else Aspect.HIGH
    if np.isnan(rows) or survey.is_excused(ROWS, index):
        return None
    summary = f"{wording.rows(rows)} {wording.per_bucket(survey.layout.step)}"
    if aspect is Aspect.LOW and not survey.complete[index]:
        if 0 < rows < band.low[index] and survey.whole.is_overdue(index, survey.now.timestamp()):
            return _anomaly(survey, index, aspect, summary, rows, expected, None, suspect=True)
        return None
    stated = settings.min if aspect is Aspect.LOW else settings.max
    outside = rows < low or rows > high
    if stated is None and outside:
        outside = _is_convincing(survey, index, rows, low if aspect is Aspect.LOW else high)
    elif not outside and not (survey.complete[index] and _is_suspect(rows, expected, low, high)):
        return None
    summary += "" if survey.frame.ends[index] <= survey.now.timestamp() else " that is not over"
    return _anomaly(survey, index, aspect, summary, rows, expected, stated, suspect=not outside)


def _keeps_past(survey: Survey) -> bool:
    """A queue or a landing table sheds its rows by design, and never shows a long history."""
    filled = survey.frame.starts[survey.frame.get(ROWS) > 0]
    at_first_sight = survey.first_run and len(filled) > 4 and filled[-1] - filled[0] > 4 * DAY
    return survey.subject.state.keeps_past or bool(at_first_sight)


def _rewritten(survey: Survey) -> list[Anomaly]:
    """The newest rows are there, but older ones are gone or doubled: an overwrite, or a replay."""
    left, rows = survey.frame.get(LEFT), survey.frame.get(ROWS)
    changed = np.flatnonzero((left >= 0) & (rows != left) & ~survey.silenced).tolist()
    if not changed or not survey.subject.state.keeps_past or survey.is_excused(ROWS, changed[-1]):
        return []
    index = changed[-1]
    now, before = float(left[index]), float(rows[index])
    if now < before:
        aspect, summary = Aspect.LOW, f"vanished: {wording.rows(now)} left of {before:,.0f}"
    else:
        aspect, summary = Aspect.HIGH, f"multiplied: {wording.rows(now)} for {before:,.0f}"
    summary = f"older rows have {summary} {wording.per_bucket(survey.layout.step)}"
    return [survey.anomaly(Kind.VOLUME, aspect, summary, index, observed=now, expected=before)]


def _is_convincing(survey: Survey, index: int, rows: float, limit: float) -> bool:
    """Whether a count outside its band is worth an alert."""
    if not survey.layout.refined:
        return True
    # Nobody asked for 24 chances a day of a false alarm, so a mild one must last two buckets.
    band, previous = survey.band, survey.frame.get(ROWS)[index - 1]
    expected = band.expected[index]
    if not rows or _distance(rows, expected) > 2 * _distance(limit, expected):
        return True
    was_out = previous < band.low[index - 1] or previous > band.high[index - 1]
    return bool(was_out or survey.frame.flags(ROWS)[index - 1])


def _is_suspect(rows: float, expected: float, low: float, high: float) -> bool:
    limit = low if rows < expected else high
    change = abs(rows - expected)
    real = change > max(_SUSPECT_CHANGE * expected, 3 * expected**0.5)
    return real and _distance(rows, expected) > min(_distance(limit, expected) / 2, 1.0)


def _judge_whole(survey: Survey, settings: VolumeSettings) -> Report:
    frame, state = survey.frame, survey.subject.state
    today, rows = len(frame) - 1, float(frame.get(ROWS)[-1])
    usual = expected_total(survey, today, dict(state.baseline).get(ROWS, rows))
    learning = state.snapshots < 3
    low, high = limits(settings, *((np.nan, np.nan) if learning else (usual.low, usual.high)))
    outside = frame.flags(ROWS)[today] = rows < low or rows > high
    found = [] if outside else _judge_growth(survey)
    if outside or (not found and _total_is_suspect(rows, usual)):
        aspect = Aspect.LOW if rows < (low if outside else usual.expected) else Aspect.HIGH
        stated = settings.min if aspect is Aspect.LOW else settings.max
        summary = f"{wording.rows(rows)} in all"
        expected = usual.expected if state.snapshots else np.nan
        found = [_anomaly(survey, today, aspect, summary, rows, expected, stated, not outside)]
    elif not found:  # the baseline has moved on, but what the change caused may yet be found
        found = [
            each
            for each in state.anomalies
            if each.kind is Kind.VOLUME and each.suspect and each.observed == rows
            if (survey.now - each.bad_at).days < 2
        ]
    return Report(found, _drift(survey), learning, _health(rows, low, high))


def expected_total(survey: Survey, index: int, base: float) -> Range:
    """The range for a whole table whose last sound size was `base`."""
    frame, settings = survey.frame, survey.subject.settings.monitors.volume
    past, faulty = frame.get(ROWS)[:index], frame.flags(ROWS)[:index]
    if faulty.any():
        faulty = faulty & ~survey.habitual(faulty[:, None], past[:, None] >= 0)[:, 0]
    past = np.where(faulty | survey.silenced[:index], np.nan, past)
    past[frame.starts[:index] < survey.accepted.get(ROWS, 0)] = np.nan
    elapsed = index - max(np.flatnonzero(past == past), default=index)
    strictness = STRICTNESS[settings.sensitivity if settings else "medium"]
    weekday = survey.subject.calendar.weekday(frame.starts[: index + 1])
    first_weekend = weekday[-1] in _AFTER_WEEKEND_DAYS and weekday[-1] not in weekday[:-1]
    if first_weekend and (np.diff(past) < 0).any():  # it is rebuilt, perhaps from one day's data
        strictness *= _FIRST_WEEKEND
    return expect_total(past, base, int(elapsed), strictness)


def _total_is_suspect(rows: float, usual: Range) -> bool:
    if usual.static:
        return abs(rows - usual.expected) > 0.01 * usual.expected
    limit = usual.low if rows < usual.expected else usual.high
    return _distance(rows, usual.expected) > _distance(limit, usual.expected) / 2


def _grows_steadily(survey: Survey) -> bool:
    growth = survey.frame.get(GROWTH)[:-1][~survey.frame.flags(GROWTH)[:-1]]
    growth = growth[growth == growth][-28:]
    return len(growth) >= 5 and (growth >= 0).all() and np.median(growth) >= _STEADY_GROWTH


def _judge_growth(survey: Survey) -> list[Anomaly]:
    """One short load hardly shows in a large table's size, but it does in what the table gained."""
    if not _grows_steadily(survey):
        return []
    frame, band = survey.frame, survey.band
    growth, faulty = frame.get(GROWTH), frame.flags(GROWTH)
    found: list[Anomaly] = []
    for index in range(max(survey.fresh, 1), len(frame)):
        gained, expected = float(growth[index]), float(band.expected[index])
        short = survey.complete[index] and max(gained, 0) < band.low[index]
        if faulty[index - 1] and (growth[index - 1] < expected) != (gained < expected):
            growth[index], short, gained = np.nan, False, np.nan  # making up for the day before
        excused = frame.starts[index] <= survey.accepted.get(GROWTH, -1)
        faulty[index] = not excused and (short or gained > band.high[index])
        if survey.complete[index] or faulty[index]:
            found = []
        if faulty[index] and (gained or not survey.subject.settings.monitors.freshness):
            summary = f"{'gained' if gained >= 0 else 'lost'} {wording.rows(abs(gained))}"
            summary += f" {wording.per_bucket(survey.layout.step)}"
            aspect = Aspect.LOW if short else Aspect.HIGH
            found = [_anomaly(survey, index, aspect, summary, max(gained, 0), expected, None)]
    return found


def _anomaly(
    survey: Survey,
    index: int,
    aspect: Aspect,
    summary: str,
    rows: float,
    expected: float,
    stated: float | None,
    suspect: bool = False,
) -> Anomaly:
    if stated is not None and not suspect:
        summary += f", {'under' if aspect is Aspect.LOW else 'over'} the limit of {stated:,.0f}"
        if not (expected > rows if aspect is Aspect.LOW else expected < rows):
            expected = stated
    elif survey.dated or expected != round(expected):
        summary += f", usually {'about ' * (expected >= 1)}{wording.roughly(expected)}"
    else:
        summary += f", usually {expected:,.0f}"
    size = abs(rows - expected) / max(rows, expected, 1)
    details = {"observed": rows, "expected": expected, "size": size, "suspect": suspect}
    return survey.anomaly(Kind.VOLUME, aspect, summary, index, **details)


def _drift(survey: Survey) -> list[Notice]:
    if not (survey.dated or _grows_steadily(survey)) or not survey.band.drift:
        return []
    change, buckets = survey.band.drift
    summary = f"volume has {'risen' if change > 0 else 'fallen'} by {abs(change):.0%}"
    summary += f" over {wording.span(buckets * survey.layout.step)}"
    return [survey.notice("drift:volume", summary)]


def limits(settings: VolumeSettings, low: float, high: float) -> tuple[float, float]:
    return (
        float(low if settings.min is None else settings.min),
        float(high if settings.max is None else settings.max),
    )


def _health(rows: float, low: float, high: float) -> dict[str, float]:
    figures = {"rows": float(rows), "rows_low": low, "rows_high": high}
    return {name: value for name, value in figures.items() if np.isfinite(value)}


def _distance(rows: float, expected: float) -> float:
    return float(abs(np.log1p(rows) - np.log1p(expected)))


MONITOR = Monitor(Kind.VOLUME, judge)
