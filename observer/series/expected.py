"""The rows to expect in each bucket. Volume is judged by them, and other checks ask too."""

from typing import NamedTuple

import numpy as np

from observer.detect.counts import UNBOUNDED, judge_counts
from observer.detect.robust import Flags, Floats
from observer.model.fingerprints import fingerprint
from observer.model.profiles import Shape
from observer.model.states import ExpectedRows, TableState, Teaching
from observer.series.frame import GROWTH, ROWS, Frame
from observer.series.layout import Layout
from observer.series.subject import Subject


class ExpectedRange(NamedTuple):
    """For each bucket; NaN where it was not judged or too little is known."""

    rows: Floats
    low: Floats
    high: Floats
    learning: bool  # only overwhelming changes can be told so far
    drift: tuple[float, int] | None

    @classmethod
    def of(cls, found: ExpectedRows, buckets: int, first: int) -> "ExpectedRange":
        figures = np.full((buckets, 3), np.nan)
        for index, bucket in enumerate(found.buckets, first):
            figures[index] = bucket or np.nan
        rows, low, high = figures.T
        return cls(rows, low, high, found.learning, found.drift)


def expect_rows(
    subject: Subject, state: TableState, layout: Layout, frame: Frame, usable: Flags, first: int
) -> ExpectedRows:
    """From bucket `first` on. Rows in an open bucket change none of it, so it is often kept."""
    series, volume = ROWS if layout.timestamp else GROWTH, subject.settings.monitors.volume
    since = state.watched_since.timestamp() if state.watched_since else np.inf
    watched = int(np.searchsorted(frame.ends, since, side="right"))
    rows = np.where(usable, np.maximum(frame.get(series), 0), np.nan)
    if state.profile.shape is Shape.UPSERTED:
        rows[:watched] = np.nan  # what is left of those buckets says nothing of what they had
    if not (rows > 0).any():
        return ExpectedRows()
    skip = frame.flags(series).copy()
    if any(each.lasting and each.series == series for each in state.anomalies):
        skip[first:] = True  # by now the range may be too wide to keep the fault from training
    levels = [f.start for f in state.feedback if (f.series, f.teaches) == (series, Teaching.LEVEL)]
    sensitivity = volume.sensitivity if volume else "medium"
    terms = levels, subject.calendar, layout.step, first, watched, sensitivity
    basis = fingerprint(*terms, data=frame.starts.tobytes() + rows.tobytes() + skip.tobytes())
    if basis == state.expected_rows.basis:
        return state.expected_rows
    accepted = np.isin(frame.starts, levels)
    found = judge_counts(
        frame.starts,
        rows[None, :],
        subject.calendar,
        step_seconds=layout.step,
        skip=skip[None, :],
        accepted=accepted[None, :] if accepted.any() else None,
        watched_from=watched,
        last=len(frame) - first,
        sensitivity=sensitivity,
    )
    figures = np.concatenate([found.expected, found.low, found.high]).T.tolist()
    buckets = tuple((mid, low, high) if high < UNBOUNDED else None for mid, low, high in figures)
    drifts = (i for i in np.flatnonzero(usable[first:])[-1:] if found.drifting[0, i])
    drift = [(float(found.drift_change[0, i]), int(found.drift_points[0, i])) for i in drifts]
    return ExpectedRows(basis, buckets, bool(found.learning[0, -1]), drift[0] if drift else None)
