"""A series with the verdicts on it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

Unit = Literal["rows", "rate", "mean", "seconds"]  # a rate runs from 0 to 1
_POINTS_AFTER = 7


@dataclass(frozen=True, slots=True)
class Point:
    start: datetime
    value: float
    low: float | None = None  # None while learning, or where there is no limit
    high: float | None = None
    anomalous: bool = False


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    unit: Unit
    points: tuple[Point, ...] = ()

    def within(self, later: "Chart") -> "Chart":
        """These points, with the ranges that they lack and a few more from a later chart."""
        theirs = {point.start: point for point in later.points if later.title == self.title}
        ours = [
            theirs.get(p.start, p) if p.high is None and not p.anomalous else p for p in self.points
        ]
        after = [point for start, point in theirs.items() if ours and start > ours[-1].start]
        return replace(self, points=(*ours, *after[:_POINTS_AFTER]))
