"""What people can teach the checks. Nothing else makes a fault normal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from observer.checks.measure import Measured
from observer.checks.table.replayed import REPLAYED
from observer.checks.table.schema import accept_columns
from observer.detect.robust import latest, median
from observer.model.findings import Anomaly, Kind
from observer.model.scans import Series
from observer.model.states import Feedback, History, TableState, Teaching
from observer.series.frame import CHANGED, CURRENT, GROWTH, PAUSE, ROWS, SETTLED
from observer.series.layout import unlearned
from observer.series.timetable import ARRIVALS, TIMETABLE_SERIES

_NOT_LEVELS = (CURRENT, REPLAYED)  # what happened to one bucket says nothing of the next
_UNJUDGED = (CHANGED, PAUSE, *TIMETABLE_SERIES)  # marked only so that an outage does not train


def accept(
    state: TableState, history: History, anomalies: Sequence[Anomaly], now: datetime
) -> TableState:
    """The level that was seen is the normal one from now on. A worse one is not."""
    return _teach(state, history, anomalies, now, Teaching.LEVEL)


def tolerate(
    state: TableState, history: History, anomalies: Sequence[Anomaly], now: datetime
) -> TableState:
    """Such values are no fault, and the usual level stays."""
    return _teach(state, history, anomalies, now, Teaching.NOISE)


def withdraw(state: TableState, anomalies: Sequence[Anomaly], taught_at: datetime) -> TableState:
    """Takes back what was taught at that time. The anomalies stand until the next check."""
    taken = [each for each in state.feedback if each.at == taught_at]
    former = {each.series: each.expected for each in taken if each.teaches is Teaching.LEVEL}
    keys = {each.key for each in state.anomalies}
    state = replace(
        state,
        anomalies=(*state.anomalies, *(each for each in anomalies if each.key not in keys)),
        feedback=tuple(each for each in state.feedback if each.at != taught_at),
        baseline=tuple((series, former.get(series, value)) for series, value in state.baseline),
    )
    if any(map(_has_stopped, anomalies)):
        state = replace(state, arrivals=replace(state.arrivals, resting=False))
    if state.former_columns and any(each.kind is Kind.SCHEMA and each.column for each in anomalies):
        state = replace(state, columns=state.former_columns, former_columns=())
    return state


def forget(state: TableState, history: History, since: datetime | None) -> Measured:
    """Drops what was measured from `since` on, or everything, so that it is read again."""
    schema = tuple(anomaly for anomaly in state.anomalies if anomaly.kind is Kind.SCHEMA)
    cleared, profile = unlearned(state), state.profile
    anew = replace(cleared.profile, rejected=None, roles=(), key=(), discovered_at=None)
    arrivals = replace(cleared.arrivals, resting=False)
    cleared = replace(cleared, anomalies=schema, notices=(), profile=anew, arrivals=arrivals)
    count = 0
    if since is not None:  # the bucket that holds `since` goes too
        ends = np.append(history.starts[1:], history.starts[-1:] + (profile.bucket_seconds or 0))
        count = int(np.count_nonzero(ends <= since.timestamp()))
    if not count:
        return Measured(cleared, History())
    if profile.timestamp is None:  # past snapshots cannot be taken again
        return Measured(replace(cleared, profile=profile), History())
    feedback = tuple(each for each in state.feedback if each.start <= history.starts[count - 1])
    return Measured(replace(cleared, profile=profile, feedback=feedback), history.until(count))


def _teach(
    state: TableState,
    history: History,
    anomalies: Sequence[Anomaly],
    now: datetime,
    teaches: Teaching,
) -> TableState:
    keys = {anomaly.key for anomaly in anomalies}
    ours = [each for each in state.anomalies if each.key in keys] or list(anomalies)
    others = tuple(each for each in state.anomalies if each.key not in keys)
    taught = [
        said
        for anomaly in (ours if len(history.starts) else ())
        for said in _feedback(anomaly, history, now, teaches)
        if all(said.series != each.series or each.suspect for each in others)
    ]
    levels = {each.series: each.value for each in taught if each.teaches is Teaching.LEVEL}
    # A series has one level at a time. The detector of counts follows each in turn.
    kept = (
        f._replace(teaches=Teaching.EXCUSED)
        if f.teaches is Teaching.LEVEL and f.series in levels and f.series not in (ROWS, GROWTH)
        else f
        for f in state.feedback
    )
    baseline = dict(state.baseline)
    stopped = any(
        _has_stopped(each) and (each in state.anomalies or each.kind is Kind.SCHEMA)
        for each in ours
    )
    rests = stopped and (
        teaches is Teaching.LEVEL or all(each.kind is Kind.SCHEMA for each in ours)
    )
    return replace(
        accept_columns(state, (each.column for each in ours if each.kind is Kind.SCHEMA)),
        anomalies=others,
        feedback=tuple(dict.fromkeys((*kept, *taught))),
        baseline=tuple((baseline | {s: v for s, v in levels.items() if s in baseline}).items()),
        arrivals=replace(state.arrivals, resting=state.arrivals.resting or rests),
    )


def _feedback(
    anomaly: Anomaly, history: History, now: datetime, teaches: Teaching
) -> Iterator[Feedback]:
    """On every series that is faulty with it, since one finding may stand for several."""
    end = anomaly.bucket[0] if anomaly.bucket else now
    first, last = (
        np.searchsorted(history.starts, [anomaly.since.timestamp(), end.timestamp()], "right") - 1
    )
    last = max(int(last), 0)
    if anomaly.kind is Kind.FRESHNESS:
        ages = anomaly.observed or 0.0, anomaly.expected or 0.0
        yield Feedback(teaches, ARRIVALS, int(history.starts[last]), *ages, now)
    if anomaly.kind in (Kind.FRESHNESS, Kind.SCHEMA):
        return
    for position in np.flatnonzero(history.faulty[:, last]).tolist():
        series, values, faulty = (
            history.series[position],
            history.values[position],
            history.faulty[position],
        )
        if series in _UNJUDGED:
            continue
        usual = _usual(anomaly, history, series, last)
        for index in np.flatnonzero(faulty & (values == values)).tolist():
            is_latest = index == last and series not in _NOT_LEVELS
            if series == CURRENT:
                usual = float(history.values[history.series.index(SETTLED), index])
            if index >= min(first, last) or series == anomaly.series:
                what = teaches if is_latest else Teaching.EXCUSED
                yield Feedback(
                    what, series, int(history.starts[index]), float(values[index]), usual, now
                )


def _usual(anomaly: Anomaly, history: History, series: Series, index: int) -> float:
    if series == anomaly.series and anomaly.judged:
        return anomaly.judged[1]
    position = history.series.index(series)
    healthy = np.where(history.faulty[position], np.nan, history.values[position])[:index]
    usual = float(median(latest(healthy[:, None], 14))[0])
    return usual if usual == usual else anomaly.expected or 0.0


def _has_stopped(anomaly: Anomaly) -> bool:
    return anomaly.kind is Kind.FRESHNESS or (anomaly.kind is Kind.SCHEMA and not anomaly.column)
