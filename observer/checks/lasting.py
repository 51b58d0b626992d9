"""A fault that lasts is one fault, and stays one until it ends or a person accepts it."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from observer.model.findings import RULE, Anomaly, Aspect, Kind

LASTING = timedelta(days=7)  # after this, people are asked whether it is the new normal


def carry_over(
    previous: Iterable[Anomaly], found: Iterable[Anomaly], now: datetime
) -> tuple[Anomaly, ...]:
    """One anomaly for each key, with the times at which it began and was first seen."""
    known = {anomaly.key: anomaly for anomaly in previous}
    latest: dict[str, Anomaly] = {}
    for anomaly in found:
        if not anomaly.suspect or anomaly.key not in latest:
            latest[anomaly.key] = anomaly
    for key, anomaly in latest.items():
        if (old := known.get(key)) is None:
            continue
        latest[key] = replace(anomaly, healthy_at=old.healthy_at)
        if anomaly.suspect or not old.suspect:
            lasting = _is_level(anomaly) and now - old.bad_at >= LASTING
            latest[key] = replace(latest[key], since=old.since, bad_at=old.bad_at, lasting=lasting)
    return tuple(latest.values())


def has_returned(old: Anomaly, value: float, expected: float) -> bool:
    """Whether it is nearer to the level before the fault than to the fault's.

    A range cannot be trusted to say so: it widens as the last healthy buckets leave the history.
    """
    if old.judged is None:
        return True
    faulty, usual = old.judged
    if expected > 0 and usual > 0:  # another day of the week may have another usual level
        value *= usual / expected
    return abs(value - usual) <= abs(value - faulty)


def _is_level(anomaly: Anomaly) -> bool:
    is_figure = anomaly.observed is not None and anomaly.kind is not Kind.FRESHNESS
    is_figure &= anomaly.check != RULE
    return is_figure and not anomaly.suspect and anomaly.aspect is not Aspect.OVERRUNNING
