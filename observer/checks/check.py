"""What a check is made of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from observer.config.monitors import Monitors
from observer.detect.robust import STRICTNESS
from observer.detect.verdicts import Verdicts
from observer.model.charts import Unit
from observer.model.findings import Anomaly, Aspect, Kind, Notice
from observer.model.scans import Metric, Segment, Series
from observer.series.context import Context
from observer.series.frame import ROWS
from observer.series.subject import Subject

LOOK_BACK = 30  # buckets, on a first run or after downtime
_OPEN_ROWS = 50  # an unfinished bucket is judged once it has these, and a fifth of its usual rows


@dataclass(frozen=True, slots=True)
class Finding:
    """One series in one bucket, outside its range or nearly so."""

    context: Context
    series: Series
    index: int
    value: float
    expected: float
    low: float
    high: float
    firing: bool  # if not, it is a suspect
    about: str = ""  # words from `select` for `describe`, where one finding stands for several
    other: Segment | None = None  # likewise, where its rows have gone

    @property
    def metric(self) -> Metric:
        assert isinstance(self.series, Metric)
        return self.series

    @property
    def aspect(self) -> Aspect:
        is_low = self.value < self.low or (
            self.value < self.expected and not self.value > self.high
        )
        return Aspect.LOW if is_low else Aspect.HIGH

    def anomaly(self, kind: Kind, aspect: Aspect, summary: str, **details: Any) -> Anomaly:
        """With its target and figures, where `details` do not give others."""
        given: dict[str, Any] = {
            "series": self.series,
            "observed": self.value,
            "expected": self.expected,
            "size": min(abs(self.value - self.expected), 1.0),
            "suspect": not self.firing,
        }
        if isinstance(metric := self.series, Metric):
            column = metric.columns[0] if len(metric.columns) == 1 else None
            given |= {"column": column, "field": metric.field, "segment": metric.segment}
        return self.context.anomaly(kind, aspect, summary, self.index, **(given | details))


class Buckets(NamedTuple):
    """Those to judge, in order. A fault in `deciding` or later is present, and others are over."""

    indexes: Sequence[int]
    deciding: int


class Report(NamedTuple):
    anomalies: Sequence[Anomaly] = ()
    notices: Sequence[Notice] = ()
    learning: bool | None = None  # None: it has nothing to judge


def filled_buckets(context: Context, open_rows: float | None = None) -> Buckets:
    """The complete ones that have rows, and an unfinished one once it has `open_rows`."""
    rows, deciding = context.frame.get(ROWS), context.deciding
    if not context.dated:
        return Buckets([len(rows) - 1], len(rows) - 1)
    first = context.fresh
    if deciding is not None:
        # A bucket that is not judged trains, so none is passed over while a fault stands.
        is_faulty = any(not anomaly.suspect for anomaly in context.state.anomalies)
        first = max(min(first, deciding), 0 if is_faulty else deciding - LOOK_BACK)
    enough = open_rows or np.fmax(_OPEN_ROWS, context.expected.rows / 5)
    judged = np.flatnonzero(rows >= np.where(context.complete, 1, enough))
    return Buckets(judged[judged >= first].tolist(), deciding or 0)


def complete_buckets(context: Context) -> Buckets:
    """For figures that the first hours of a day say nothing of."""
    return filled_buckets(context, np.inf)


@dataclass(frozen=True, kw_only=True)
class Check:
    """Series, a detector for them, and words. The loop decides what trains, opens and stays open.

    The kind and aspect that `describe` gives are the check's effects on the table's readers.
    """

    id: str
    # It runs if one of these is on, with the first one's settings. What a team states has none.
    monitors: tuple[str, ...]
    unit: Unit
    title: Callable[[Series], str]  # of its chart
    detect: Callable[[Context, Sequence[Series], int, float], Verdicts]  # a bucket; the strictness
    describe: Callable[[Finding], Anomaly]
    metrics: Callable[[Subject], Iterable[Metric]] = lambda subject: ()  # for the scan
    # What it judges, if not those metrics. It may work them out, and add them to the frame.
    series: Callable[[Context], Iterable[Series]] | None = None
    buckets: Callable[[Context], Buckets] = filled_buckets
    # Of one bucket's findings, those worth telling. All of them are kept from training.
    select: Callable[[list[Finding]], Iterable[Finding]] = lambda findings: findings
    notices: Callable[[Context], Iterable[Notice]] = lambda context: ()
    alerts: bool = True  # if not, its findings only ever explain others
    waits: bool = False  # in buckets that we have made hours, a mild fault must last for two
    learns: bool = True  # if not, what its detector says is final

    def is_on(self, monitors: Monitors) -> bool:
        return not self.monitors or self.settings(monitors) is not None

    def has_nothing_new(self, context: Context) -> bool:
        """At most checks of a day only the unfinished bucket has changed."""
        return self.buckets is complete_buckets and context.past_is_as_before

    def settings(self, monitors: Monitors) -> Any:
        for name in self.monitors:
            if (settings := getattr(monitors, name)) is not None:
                return settings
        return None

    def strictness(self, monitors: Monitors) -> float:
        return STRICTNESS[getattr(self.settings(monitors), "sensitivity", "medium")]
