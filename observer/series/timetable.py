"""What checks have seen of when a table's buckets arrive, and so when each is due."""

from functools import cached_property

import numpy as np

from observer.detect.arrivals import Arrival, deadline
from observer.detect.calendar import DAY, HOUR, Seconds
from observer.detect.robust import STRICTNESS
from observer.model.states import Teaching
from observer.series.frame import ROWS, Frame
from observer.series.subject import Subject

BEGUN = "begun"  # its first rows are there
WHOLE = "whole"  # nearly all its rows are there
ARRIVALS = "arrivals"  # what feedback on a late load is filed under
TIMETABLE_SERIES = tuple(f"{stage}_{end}" for stage in (BEGUN, WHOLE) for end in ("after", "by"))

_REMEMBERED = 400  # buckets: two weeks of hours, and more


class Timetable:
    """The arrivals of one stage. They are kept in the frame; a late one is marked as faulty."""

    def __init__(self, subject: Subject, frame: Frame, step: int, stage: str) -> None:
        self._subject, self._frame, self._step = subject, frame, step
        self._after, self._by = frame.get(f"{stage}_after"), frame.get(f"{stage}_by")
        self._late = frame.flags(f"{stage}_by")
        # A check does not learn from itself, so it goes by these as they stand now.
        is_faulty = frame.flags(ROWS).copy()
        self._as_found = self._after.copy(), self._by.copy(), self._late.copy(), is_faulty

    def lag(self, index: int) -> float | None:
        """Seconds from the bucket's end until it is due. None if nothing is known yet."""
        end = self._frame.ends[index]
        earlier = [arrival for arrival in self._arrivals if arrival.end < end]
        freshness = self._subject.settings.monitors.freshness
        strictness = STRICTNESS[freshness.sensitivity] if freshness else 1.0
        return deadline(earlier, int(self._phases[index]), self._step, strictness)

    @property
    def lands_late(self) -> bool:
        """Whether rows have been seen to arrive after their bucket had closed."""
        return any(arrival.after >= 0 and not arrival.late for arrival in self._arrivals)

    def is_overdue(self, index: int, now: float) -> bool:
        """Whether the bucket has closed, and longer ago than any was ever seen to be missing.

        That falls short of the deadline, but may explain why a table made from this one is short.
        """
        waited = now - self._frame.ends[index]
        usual = [arrival for arrival in self._arrivals[-14:] if not arrival.late]
        excused = max((each.after + HOUR for each in usual if each.after >= 0), default=0.0)
        return bool(waited >= excused)

    def note(self, index: int, after: float | None, by: float, *, missed: bool) -> None:
        """It came between two checks. `missed` says that its absence was taken for a fault."""
        end = self._frame.ends[index]
        self._after[index] = np.nan if after is None else after - end
        self._by[index] = by - end
        lag = self.lag(index) if missed else None
        self._late[index] |= lag is not None and self._after[index] >= lag

    @cached_property
    def _phases(self) -> Seconds:
        return self._subject.calendar.local(self._frame.starts)

    @cached_property
    def _arrivals(self) -> list[Arrival]:
        frame, state = self._frame, self._subject.state
        after, by, late, is_faulty = self._as_found
        usable = (by == by) & ~is_faulty
        for each in state.feedback:
            if each.series == ARRIVALS and each.teaches is Teaching.LEVEL:
                usable &= frame.starts >= each.start  # where the present timetable begins
        usable &= frame.ends <= (state.scanned_at.timestamp() if state.scanned_at else 0)
        kept = np.flatnonzero(usable)[-min(max(30, 15 * DAY // self._step), _REMEMBERED) :]
        fields = (frame.ends, self._phases, after, by, late)
        return list(map(Arrival._make, zip(*(each[kept].tolist() for each in fields), strict=True)))


def timetables(subject: Subject, frame: Frame, step: int) -> dict[str, Timetable]:
    return {stage: Timetable(subject, frame, step, stage) for stage in (BEGUN, WHOLE)}
