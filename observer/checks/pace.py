"""How long a job's runs have taken, each judged from those before it."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from observer.config.monitors import JobSettings
from observer.detect.calendar import DAY, Calendar
from observer.detect.durations import Allowance, allow_duration, least_limit
from observer.detect.robust import STRICTNESS
from observer.model.jobs import Run, RunState

_NEW_LEVEL = 14 * DAY  # slow for this long is the job's new pace
_HABIT, _HABIT_RUNS = 3, 60  # slow on so many separate occasions in so many runs: slow by nature


class Timing(NamedTuple):
    run: Run
    start: datetime
    seconds: float
    allowance: Allowance | None
    slow: bool


class Pace:
    """The durations that a job's next run is judged by."""

    def __init__(self, settings: JobSettings, calendar: Calendar) -> None:
        self._settings, self._zone = settings, calendar.zone
        self._sound: list[float] = []
        self._by_slot: dict[tuple[int, int], list[float]] = {}
        self._slow: list[tuple[datetime, float]] = []  # the present spell
        self._spells: list[tuple[int, float]] = []  # past ones: when, and their slowest run

    def allow(self, start: datetime) -> Allowance | None:
        alike = self._by_slot.get(self._slot(start), ())
        strictness = STRICTNESS[self._settings.sensitivity]
        learned = allow_duration(self._sound, alike, strictness)
        if self._settings.max_duration is None:
            return learned
        limit = self._settings.max_duration.total_seconds()
        return Allowance(min(learned.usual, limit) if learned else limit, limit, learning=False)

    def may_be_slow(self, seconds: float) -> bool:
        if self._settings.max_duration is not None:
            return seconds > self._settings.max_duration.total_seconds()
        return seconds >= least_limit(self._sound, STRICTNESS[self._settings.sensitivity])

    def learn(self, start: datetime, seconds: float, *, slow: bool) -> None:
        if not (slow and self._slow):  # a weekly full refresh is slow alone, not in a row
            self._by_slot.setdefault(self._slot(start), []).append(seconds)
        if not slow:
            self._end_slow_spell()
            self._sound.append(seconds)
            return
        self._slow.append((start, seconds))
        if (start - self._slow[0][0]).total_seconds() >= _NEW_LEVEL and len(self._slow) >= 3:
            self._sound, self._slow = [seconds for _, seconds in self._slow], []

    def _end_slow_spell(self) -> None:
        if not self._slow:
            return
        position = len(self._sound)
        self._spells = [spell for spell in self._spells if spell[0] > position - _HABIT_RUNS]
        self._spells.append((position, max(seconds for _, seconds in self._slow)))
        self._slow = []
        if len(self._spells) >= _HABIT:
            self._sound += [seconds for _, seconds in self._spells]
            self._spells = []

    def _slot(self, start: datetime) -> tuple[int, int]:
        local = start.astimezone(self._zone)
        return local.weekday(), local.hour // 2


def time_runs(
    runs: Sequence[Run],
    settings: JobSettings,
    calendar: Calendar,
    level_from: datetime | None,
    judged: int,
    shown: int = 1,
) -> tuple[list[Timing], Pace]:
    """Judges each of the last completed runs from those before it.

    Before the last `shown`, a run that was plainly quick enough gets no allowance.
    """
    spans = [
        (run, run.started_at, (run.ended_at - run.started_at).total_seconds())
        for run in runs
        if run.state is RunState.COMPLETE and run.started_at and run.ended_at
        if run.ended_at > run.started_at and not (level_from and run.started_at < level_from)
    ]
    pace, timings = Pace(settings, calendar), []
    for position, (run, start, seconds) in enumerate(spans):
        age = len(spans) - position
        wanted = age <= judged and (age <= shown or pace.may_be_slow(seconds))
        allowance = pace.allow(start) if wanted else None
        slow = bool(allowance and not allowance.learning and seconds > allowance.limit)
        pace.learn(start, seconds, slow=slow)
        timings.append(Timing(run, start, seconds, allowance, slow))
    return timings, pace
