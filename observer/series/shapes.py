"""What kind of table it is, from how its rows lie in time and how they move."""

import numpy as np

from observer.detect.calendar import DAY
from observer.detect.robust import Floats
from observer.model.profiles import Shape
from observer.series.frame import CURRENT, ROWS, Frame
from observer.series.layout import Layout
from observer.series.subject import Subject

BATCH_ROWS = 50  # in a bucket: so many are a load, and not the odd new entry in a list
_MONTH_DAYS = 31
_WEEKLY_RISE = 1.4


def shape_of(
    subject: Subject,
    layout: Layout,
    frame: Frame,
    newly_complete: bool,
    reloaded: bool,
    period: int,
) -> Shape:
    """`reloaded` says that the last load has dated all rows anew."""
    if stated := subject.settings.profile:
        return stated
    rows, known = frame.get(ROWS), subject.profile.shape
    if period:
        return Shape.SUMMARY
    if _may_give_up(subject, layout):
        if reloaded:
            return Shape.SNAPSHOT
        if _is_dimension(rows):
            return Shape.DIMENSION
    if known is None and layout.step == DAY and _piles_up(rows):
        return Shape.UPSERTED
    if known is Shape.UPSERTED and not (newly_complete and _rows_stay(frame)):
        return Shape.UPSERTED
    return Shape.EVENTS


def summed_days(subject: Subject, rows: Floats, newest: Floats, step: int) -> int:
    """The period of a weekly or monthly summary, which dates its rows by the first day. Or 0."""
    filled, stated = rows > 0, subject.settings.profile
    gaps = np.diff(np.flatnonzero(filled))
    if step != DAY or stated not in (None, Shape.SUMMARY):
        return 0
    if not len(gaps):  # it has stopped, and the loads that showed its rhythm have rolled off
        return subject.profile.period_days
    if gaps.min() < 7 or (not stated and (newest[filled] > 0).any()):
        return 0
    is_regular = all(gap % 7 == 0 for gap in gaps) or all(28 <= gap <= _MONTH_DAYS for gap in gaps)
    return min(int(gaps.min()), _MONTH_DAYS) if is_regular else 0


def keeps_past(subject: Subject, frame: Frame) -> bool:
    """A queue or a landing table sheds its rows by design, and never shows a long history."""
    held = frame.starts[frame.get(CURRENT) > 0]
    first_sight = subject.state.scanned_at is None
    is_long = first_sight and len(held) > 4 and held[-1] - held[0] > 4 * DAY
    return subject.profile.keeps_past or bool(is_long)


def _may_give_up(subject: Subject, layout: Layout) -> bool:
    """Only a timestamp of our own choosing, and not while a fault may be what makes it look bad."""
    state = subject.state
    chosen = not (subject.settings.timestamp or subject.table.partition_column)
    return chosen and layout.step == DAY and not (state.anomalies or state.arrivals.resting)


def _is_dimension(rows: Floats) -> bool:
    active = np.flatnonzero(rows > 0)
    if len(active) < 3:
        return not len(active) or len(rows) > 7
    is_sparse = len(active) < (active[-1] - active[0]) / 2
    is_idle = len(rows) - active[-1] > 30 and len(active) < 14
    return bool((is_sparse or is_idle) and len(rows) > 7 and np.median(rows[active]) < BATCH_ROWS)


def _piles_up(rows: Floats) -> bool:
    """When rows move to the day of their last change, each week holds far more than the last."""
    if len(rows) < 22:
        return False
    older, old, last = np.nan_to_num(rows[-22:-1]).reshape(3, 7).sum(axis=1)
    return bool(last > _WEEKLY_RISE * old > _WEEKLY_RISE**2 * older > 0)


def _rows_stay(frame: Frame) -> bool:
    """Whether a bucket still has all its rows after the next has filled: the table only grew."""
    rows, current = frame.get(ROWS)[-3:-1], frame.get(CURRENT)[-3:-1]
    return len(rows) == 2 and bool((rows >= BATCH_ROWS).all() and current[0] >= rows[0])
