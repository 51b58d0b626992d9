"""What people can tell the monitors: that a change was expected, or to learn the table again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from observer.checks.schema import accept_columns
from observer.checks.spelling import STEPS
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.scans import Stat
from observer.model.states import History, TableState
from observer.series.frame import GROWTH, ROWS
from observer.series.layout import unlearned
from observer.series.timetable import ARRIVALS

# Other aspects of values bear the name of their statistic.
_VALUE_STATS: dict[Aspect, Iterable[str]] = {
    Aspect.LOW: [Stat.MAGNITUDE],
    Aspect.HIGH: [Stat.MAGNITUDE],
    Aspect.RESPELT: STEPS,
}


def accept(
    state: TableState, history: History, anomalies: Sequence[Anomaly], now: datetime
) -> tuple[TableState, History]:
    """Takes the present level of each of these anomalies as the normal one."""
    keys = {anomaly.key for anomaly in anomalies}
    ours = [each for each in state.anomalies if each.key in keys] or list(anomalies)
    ours = [each for each in ours if each.job is None]
    accepted, baseline = dict(state.accepted), dict(state.baseline)
    faulty, resting = history.faulty.copy(), state.resting
    for anomaly in ours:
        stopped = anomaly.kind is Kind.SCHEMA and anomaly.column is None
        resting |= stopped or (anomaly.kind is Kind.FRESHNESS and anomaly in state.anomalies)
        if not len(history.starts):
            continue
        start = anomaly.bucket[0].timestamp() if anomaly.bucket else now.timestamp()
        index = max(int(np.searchsorted(history.starts, start, side="right")) - 1, 0)
        if anomaly.kind is Kind.FRESHNESS:
            accepted[ARRIVALS] = int(history.starts[index])
        for series in series_behind(anomaly, history):
            position = history.series.index(series)
            if series == ROWS and not anomaly.bucket and not faulty[position, index]:
                continue  # it was the growth that was off, not the size
            accepted[series] = int(history.starts[index])
            if series in baseline:
                baseline[series] = float(history.values[position, index])
                faulty[position, index] = False
    state = replace(
        accept_columns(state, (each.column for each in ours if each.kind is Kind.SCHEMA)),
        anomalies=tuple(each for each in state.anomalies if each.key not in keys),
        accepted=tuple(accepted.items()),
        baseline=tuple(baseline.items()),
        resting=resting,
    )
    return state, replace(history, faulty=faulty)


def forget(
    state: TableState, history: History, since: datetime | None
) -> tuple[TableState, History]:
    """Drops what was measured from `since` on, or everything, so that it is read again."""
    schema = tuple(anomaly for anomaly in state.anomalies if anomaly.kind is Kind.SCHEMA)
    cleared = replace(unlearned(state), anomalies=schema, notices=(), undated=None, resting=False)
    count = 0
    if since is not None:  # the bucket that holds `since` goes too
        ends = np.append(history.starts[1:], history.starts[-1:] + (state.bucket_seconds or 0))
        count = int(np.count_nonzero(ends <= since.timestamp()))
    if not count:
        return replace(cleared, quick_arrivals=state.quick_arrivals), History()
    if state.timestamp is None:  # past snapshots cannot be taken again
        return replace(cleared, undated=state.undated), History()
    starts = history.starts[:count]
    kept = History(history.series, starts, history.values[:, :count], history.faulty[:, :count])
    accepted = tuple(mark for mark in state.accepted if mark[1] <= starts[-1])
    return replace(cleared, accepted=accepted), kept


def series_behind(anomaly: Anomaly, history: History) -> list[str]:
    if anomaly.kind is Kind.VOLUME:
        return [name for name in (ROWS, GROWTH) if name in history.series]
    if anomaly.kind is Kind.DUPLICATES:
        return [name for name in history.series if name.startswith(f"{Stat.DUPLICATES}:")]
    stats: Iterable[str] = [anomaly.kind]
    if anomaly.kind is Kind.VALUES:
        stats = _VALUE_STATS.get(anomaly.aspect, [anomaly.aspect])
    wanted = {f"{stat}:{anomaly.column}" for stat in stats}
    return [name for name in history.series if name in wanted]
