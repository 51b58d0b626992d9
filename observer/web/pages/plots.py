"""The geometry of a chart, in percent of its width and height."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from math import ceil, floor, log10
from zoneinfo import ZoneInfo

from observer.model.charts import Chart, Point, Unit
from observer.model.durations import format_duration
from observer.web.pages.figures import compact, figure, percent

_POINTS = 120
_LEAD_IN = 24
_LEVELS = 4
_DATES = 4
_HEADROOM = 2  # a loose limit may stretch the axis this far above the values, and no further
_CLOCK_STEPS = (15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 21_600, 43_200)
_FINEST_STEP: dict[Unit, float] = {"rows": 1, "seconds": 1, "rate": 1e-5, "mean": 1e-9}

Words = Callable[[float], str]
_WORDS: dict[Unit, tuple[Words, Words]] = {  # on the axis, and for a point
    "rows": (compact, figure),
    "mean": (compact, figure),
    "rate": (percent, percent),
    "seconds": (format_duration, format_duration),
}


@dataclass(frozen=True, slots=True)
class Mark:
    x: float
    y: float
    anomalous: bool
    text: str


@dataclass(frozen=True, slots=True)
class Plot:
    title: str
    marks: Sequence[Mark]
    step: float  # between marks
    curve: str  # SVG path data, like the band
    band: str
    levels: Sequence[tuple[float, str]]
    dates: Sequence[tuple[float, str]]
    failures: Sequence[tuple[float, str]]  # runs that failed, and so have no duration to draw


def plot(
    chart: Chart,
    title: str,
    zone: ZoneInfo,
    since: datetime | None = None,
    failures: Sequence[datetime] = (),
) -> Plot | None:
    """The latest points, and more if it takes more to show how a fault began at `since`."""
    before = sum(point.start < since for point in chart.points) if since else len(chart.points)
    points = chart.points[max(min(len(chart.points) - _POINTS, before - _LEAD_IN), 0) :]
    if len(points) < 2 or points[0].start == points[-1].start:
        return None
    first, failures = points[0].start, [each for each in failures if each >= points[0].start]
    span = max((points[-1].start, *failures)) - first
    levels = _levels(points, chart.unit)
    on_axis, exactly = _WORDS[chart.unit]

    def x(moment: datetime) -> float:
        return round((moment - first) / span * 100, 2)

    def y(value: float) -> float:
        return round(100 - min(max((value - levels[0]) / (levels[-1] - levels[0]), 0), 1) * 100, 2)

    def line(pairs: Iterable[tuple[datetime, float]]) -> str:
        return "L".join(f"{x(moment)} {y(value)}" for moment, value in pairs)

    def area(run: Sequence[Point]) -> str:
        upper = line((p.start, levels[-1] if p.high is None else p.high) for p in run)
        lower = line((p.start, levels[0] if p.low is None else p.low) for p in reversed(run))
        return f"M{upper}L{lower}Z"

    runs = groupby(points, key=lambda point: point.low is not None or point.high is not None)
    dated = dict.fromkeys(
        points[n * (len(points) - 1) // (_DATES - 1)].start for n in range(_DATES)
    )
    style = "%d %b" if span >= timedelta(days=_DATES) else "%a %H:%M"
    return Plot(
        title=title,
        marks=[Mark(x(p.start), y(p.value), p.anomalous, _text(p, exactly, zone)) for p in points],
        step=round(100 / (len(points) - 1), 2),
        curve="M" + line((point.start, point.value) for point in points),
        band="".join(area(list(run)) for judged, run in runs if judged),
        levels=[(y(level), on_axis(level)) for level in levels],
        dates=[
            (x(moment), moment.astimezone(zone).strftime(style).lstrip("0")) for moment in dated
        ],
        failures=[(x(at), f"{at.astimezone(zone):%a %d %b %H:%M}: failed") for at in failures],
    )


def _levels(points: Sequence[Point], unit: Unit) -> list[float]:
    """Round figures from zero, or below the lowest that is drawn, to just above the highest."""
    highest = max(point.value for point in points)
    # The first limits are loose, having little to go by, so the later ones decide.
    limit = max(point.high or point.low or 0 for point in points[len(points) // 2 :])
    bottom = min(0, *(point.value for point in points))
    top = max(highest, min(limit, highest * _HEADROOM), 0) or (0 if bottom else limit or 1)
    rough = max((top - bottom) / _LEVELS, _FINEST_STEP[unit])
    power = 10.0 ** floor(log10(rough))
    steps = [power * factor for factor in (1, 2, 5, 10)]
    if unit == "seconds" and 10 < rough <= _CLOCK_STEPS[-1]:
        steps = list(_CLOCK_STEPS)
    step = next(each for each in steps if each >= rough)
    first = floor(bottom / step)
    return [n * step for n in range(first, max(ceil(round(top / step, 9)), first + 1) + 1)]


def _text(point: Point, words: Words, zone: ZoneInfo) -> str:
    moment = f"{point.start.astimezone(zone):%a %d %b %H:%M}".removesuffix(" 00:00")
    limits = [
        f"{side} {words(limit)}"
        for side, limit in (("at least", point.low or None), ("at most", point.high))
        if limit is not None
    ]
    expected = f" (expected {' and '.join(limits)})" if limits else ""
    return f"{moment}: {words(point.value)}{expected}"
