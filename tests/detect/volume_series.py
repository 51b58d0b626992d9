"""Made-up count series, and a short way to judge one."""

from dataclasses import fields
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from observer.detect.calendar import DAY, HOUR, Calendar
from observer.detect.counts import CountVerdicts, judge_counts

UTC = Calendar(ZoneInfo("UTC"))
MONDAY = datetime(2025, 1, 6)
WEEK_SHAPE = np.array([1.0, 1.1, 1.05, 1.0, 0.9, 0.5, 0.4])
DAY_SHAPE = 1.1 - np.cos((np.arange(24) - 5) / 24 * 2 * np.pi)  # quiet at 05:00, busy at 17:00


def starts_of(count, step=DAY, first=MONDAY, calendar=UTC):
    start = first.replace(tzinfo=calendar.zone)
    if step <= HOUR:
        return int(start.timestamp()) + step * np.arange(count)
    return np.array([int((start + timedelta(seconds=step * i)).timestamp()) for i in range(count)])


def judge(rows, step=DAY, first=MONDAY, calendar=UTC, starts=None, **options):
    """Judge one series, and drop the series axis from the answer."""
    starts = starts_of(len(rows), step, first, calendar) if starts is None else starts
    options = {k: v[None, :] if isinstance(v, np.ndarray) else v for k, v in options.items()}
    rows = np.array([rows], dtype=float)
    bands = judge_counts(starts, rows, calendar, step_seconds=step, **options)
    return CountVerdicts(*(getattr(bands, field.name)[0] for field in fields(CountVerdicts)))


def alarms(rows, **options):
    return np.flatnonzero(judge(rows, **options).anomalous).tolist()


def noise(count, size=0.06, seed=0):
    return np.random.default_rng(seed).uniform(1 - size, 1 + size, count)


def daily(days=120, seed=0):
    return np.round(5000 * np.resize(WEEK_SHAPE, days) * noise(days, seed=seed))


def hourly(days=35, seed=0):
    shape = np.outer(np.resize(WEEK_SHAPE, days), DAY_SHAPE).ravel()
    return np.random.default_rng(seed).poisson(400 * shape * noise(len(shape))).astype(float)


def scaled(rows, where, factor):
    rows = np.array(rows, dtype=float)
    rows[where] = np.round(rows[where] * factor)
    return rows


def marks(count, where):
    marked = np.zeros(count, dtype=bool)
    marked[where] = True
    return marked


def index_of(*date):
    return (datetime(*date) - MONDAY).days
