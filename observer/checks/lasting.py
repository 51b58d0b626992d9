"""A fault that lasts is one fault."""

from collections.abc import Iterable
from dataclasses import replace

from observer.model.findings import Anomaly


def carry_over(previous: Iterable[Anomaly], found: Iterable[Anomaly]) -> tuple[Anomaly, ...]:
    """One anomaly for each key, with the times at which it began and was first seen."""
    known = {anomaly.key: anomaly for anomaly in previous}
    latest: dict[str, Anomaly] = {}
    for anomaly in found:
        if not anomaly.suspect or anomaly.key not in latest:
            latest[anomaly.key] = anomaly
    for key, anomaly in latest.items():
        if (old := known.get(key)) is None:
            continue
        latest[key] = replace(anomaly, sound_at=old.sound_at)
        if anomaly.suspect or not old.suspect:
            latest[key] = replace(latest[key], since=old.since, bad_at=old.bad_at)
    return tuple(latest.values())
