"""How long a job's runs have taken, each judged from those before it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from observer.config.monitors import JobSettings
from observer.detect.calendar import DAY, Calendar
from observer.detect.durations import ExpectedDuration, allow_duration, least_limit
from observer.detect.robust import STRICTNESS
from observer.model.charts import Chart, Point
from observer.model.jobs import Run, RunState
from observer.model.states import JobState

_NEW_LEVEL = 14 * DAY  # in a first history, slow for this long is the job's new pace
_FIRST_WEEKS = timedelta(days=15)  # of a job that is watched from its first run count as that too
_SWINGS = 0.15  # slow on its own in so many of those runs, it is like that by nature
_REPLAYED = 90  # runs of a first history that are judged in turn, so that slow ones do not train
_MOST_POINTS = 400
_MARGIN = 1.1  # beyond a run that was called a false alarm


class TimedRun(NamedTuple):
    run: Run
    start: datetime
    seconds: float
    expected: ExpectedDuration | None
    slow: bool


class Pace:
    """The durations that a job's next run is judged by.

    A slow run never trains. Only in the history that was there before anyone watched may a change
    that lasts, or keeps recurring, be taken for the job's nature.
    """

    def __init__(self, settings: JobSettings, calendar: Calendar, tolerated: float) -> None:
        self._settings, self._zone, self._tolerated = settings, calendar.zone, tolerated
        self._healthy: list[float] = []
        self._by_slot: dict[tuple[int, int], list[float]] = {}
        self._slow: list[tuple[datetime, float]] = []  # the latest runs, while all are slow
        self._peaks: list[float] = []  # the slowest of each earlier such row

    def allow(self, start: datetime) -> ExpectedDuration | None:
        alike = self._by_slot.get(self._slot(start), ())
        found = allow_duration(self._healthy, alike, STRICTNESS[self._settings.sensitivity])
        if self._settings.max_duration is not None:
            limit = self._settings.max_duration.total_seconds()
            found = ExpectedDuration(
                min(found.usual, limit) if found else limit, limit, learning=False
            )
        return found and replace(found, limit=max(found.limit, _MARGIN * self._tolerated))

    def may_be_slow(self, seconds: float) -> bool:
        if self._settings.max_duration is not None:
            return seconds > self._settings.max_duration.total_seconds()
        return seconds >= least_limit(self._healthy, STRICTNESS[self._settings.sensitivity])

    def learn(self, start: datetime, seconds: float) -> None:
        self._by_slot.setdefault(self._slot(start), []).append(seconds)
        self._healthy.append(seconds)
        if self._slow:
            self._peaks.append(max(seconds for _, seconds in self._slow))
            self._slow = []
        if len(self._peaks) >= max(3, _SWINGS * len(self._healthy)):
            self._healthy, self._peaks = self._healthy + self._peaks, []

    def adapt(self, start: datetime, seconds: float) -> None:
        """To a slow run in a first history."""
        if not self._slow:  # a weekly full refresh is slow alone, not in a row
            self._by_slot.setdefault(self._slot(start), []).append(seconds)
        self._slow.append((start, seconds))
        if (start - self._slow[0][0]).total_seconds() >= _NEW_LEVEL and len(self._slow) >= 3:
            self._healthy, self._slow = [seconds for _, seconds in self._slow], []

    def _slot(self, start: datetime) -> tuple[int, int]:
        local = start.astimezone(self._zone)
        return local.weekday(), local.hour // 2


def time_runs(
    runs: Sequence[Run],
    settings: JobSettings,
    calendar: Calendar,
    state: JobState,
    shown: int = 1,
) -> tuple[list[TimedRun], Pace]:
    """Judges each of the last completed runs from those before it.

    Before the last `shown`, a run that was plainly quick enough gets no expected duration.
    """
    spans = [
        (run, run.started_at, (run.ended_at - run.started_at).total_seconds())
        for run in runs
        if run.state is RunState.COMPLETE and run.started_at and run.ended_at
        if run.ended_at > run.started_at
        and not (state.level_from and run.started_at < state.level_from)
    ]
    pace, timed, since = Pace(settings, calendar, state.tolerated_seconds), [], state.watched_since
    for position, (run, start, seconds) in enumerate(spans):
        is_watched = since is not None and start > since
        age = len(spans) - position
        wanted = (is_watched or age <= _REPLAYED) and (age <= shown or pace.may_be_slow(seconds))
        expected = pace.allow(start) if wanted else None
        slow = bool(expected and not expected.learning and seconds > expected.limit)
        if not slow:
            pace.learn(start, seconds)
        elif not is_watched or (since and start < min(spans[0][1], since) + _FIRST_WEEKS):
            pace.adapt(start, seconds)
        timed.append(TimedRun(run, start, seconds, expected, slow))
    return timed, pace


def job_chart(
    runs: Sequence[Run], settings: JobSettings, calendar: Calendar, state: JobState
) -> Chart:
    """The completed runs' durations."""
    ordered = sorted((run for run in runs if run.started_at), key=lambda run: run.started_at or 0)
    timed, _ = time_runs(ordered, settings, calendar, state, shown=_MOST_POINTS)
    points = []
    for each in timed[-_MOST_POINTS:]:
        limit = each.expected.limit if each.expected and not each.expected.learning else None
        points.append(Point(each.start, each.seconds, limit and 0.0, limit, each.slow))
    return Chart("duration", "seconds", tuple(points))
