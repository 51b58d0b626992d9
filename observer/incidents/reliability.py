"""Works out the figures of `observer report` and the weekly summary, from the stored incidents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from statistics import fmean, median
from typing import TypeAlias

import sqlalchemy as sa

from observer.diagnose.propagation.effects import places
from observer.incidents.health import why_unmonitored
from observer.metadata.snapshot import Metadata
from observer.model.incidents import Incident, News, Resolution
from observer.model.reliability import NoisyCheck, Reliability, Scorecard
from observer.store import incidents
from observer.store.cycles import first_cycle, present
from observer.store.tables import all_states

_Period: TypeAlias = tuple[datetime, datetime]


def reliability(
    db: sa.Connection, metadata: Metadata, since: datetime | timedelta, now: datetime
) -> Reliability:
    """From a time, or over a length of time. What came before the first cycle does not count."""
    until = present(db, now)
    start = until - since if isinstance(since, timedelta) else since
    start = min(max(start, first_cycle(db) or start), until)
    overlapping = incidents.unresolved(db, or_resolved_since=start)
    opened = [each for each in overlapping if each.opened_at >= start and not each.merged_into]
    states = all_states(db)
    measured = [a for a, state in states.items() if not why_unmonitored(metadata, a, state)]
    healthy = _healthy_shares(measured, overlapping, start, until)

    by_table: dict[str, list[Incident]] = {asset: [] for asset in healthy}
    by_owner: dict[str | None, list[Incident]] = {owner: [] for owner in metadata.settings.owners}
    for incident in opened:
        for asset in places(incident.diagnosis.root):
            by_table.setdefault(asset, []).append(incident)
        for owner in incident.diagnosis.owners or (None,):
            by_owner.setdefault(owner, []).append(incident)
    owned: dict[str | None, list[float | None]] = defaultdict(list)
    for asset, share in healthy.items():
        for owner in metadata.ownership.of_asset(asset) or (None,):
            owned[owner].append(share)
    owners = sorted({*by_owner, *owned}, key=lambda owner: (owner is None, owner))
    tables = {asset: _scorecard(own, [healthy.get(asset)]) for asset, own in by_table.items()}
    return Reliability(
        since=start,
        until=until,
        total=_scorecard(opened, healthy.values()),
        owners={owner: _scorecard(by_owner.get(owner, ()), owned[owner]) for owner in owners},
        tables=dict(sorted(tables.items(), key=_worst_first)),
        noisiest=_noisiest(metadata, opened),
    )


def _worst_first(table: tuple[str, Scorecard]) -> tuple[int, float, str]:
    asset, card = table
    return -card.incidents, card.healthy_share or 0, asset


def _scorecard(own: Sequence[Incident], shares: Iterable[float | None]) -> Scorecard:
    known = [share for share in shares if share is not None]
    to_acknowledge = [
        min(times) - each.opened_at
        for each in own
        if (times := [event.at for event in each.timeline if event.news is News.ACKNOWLEDGED])
    ]
    return Scorecard(
        healthy_share=fmean(known) if known else None,
        incidents=len(own),
        noise=sum(each.resolution is Resolution.NOISE for each in own),
        time_to_acknowledge=_median(to_acknowledge),
        time_to_resolve=_median([e.resolved_at - e.opened_at for e in own if e.resolved_at]),
    )


def _median(lengths: Sequence[timedelta]) -> timedelta | None:
    """An acknowledgement that came with a merge may precede the incident."""
    seconds = [max(length.total_seconds(), 0) for length in lengths]
    return timedelta(seconds=median(seconds)) if seconds else None


def _healthy_shares(
    assets: Iterable[str], overlapping: Sequence[Incident], start: datetime, until: datetime
) -> dict[str, float | None]:
    """A table is unhealthy while an incident reaches it, unless that was a false alarm."""
    if until <= start:
        return dict.fromkeys(assets)
    periods: dict[str, list[_Period]] = defaultdict(list)
    for incident in overlapping:
        if incident.resolution is not Resolution.NOISE:
            own = list(_open_periods(incident, until))
            for asset in incident.diagnosis.assets:
                periods[asset] += own
    return {a: 1 - _covered(periods[a], start, until) / (until - start) for a in assets}


def _open_periods(incident: Incident, until: datetime) -> Iterator[_Period]:
    """Reopening takes a resolve back, so that leaves no gap. A recurrence does."""
    began, ended = incident.opened_at, None
    for event in incident.own_events:
        if event.news is News.RESOLVED:
            ended = ended or event.at
        elif event.news in (News.RECURRED, News.REOPENED):
            if ended and event.news is News.RECURRED:
                yield began, ended
                began = event.at
            ended = None
    yield began, incident.resolved_at or until


def _covered(periods: Iterable[_Period], start: datetime, until: datetime) -> timedelta:
    total, reached = timedelta(), start
    for began, ended in sorted(periods):
        total += max(min(ended, until) - max(began, reached), timedelta())
        reached = max(reached, ended)
    return total


def _noisiest(metadata: Metadata, opened: Sequence[Incident]) -> tuple[NoisyCheck, ...]:
    """The checks that raised a false alarm, or more than one incident."""
    by_check = defaultdict(list)
    for incident in opened:
        root = incident.diagnosis.root
        by_check[
            root.job or metadata.name(root), root.name or root.check or root.kind.value
        ].append(incident)
    checks = (
        NoisyCheck(
            subject,
            check,
            own[-1].diagnosis.owners,
            incidents=len(own),
            noise=sum(each.resolution is Resolution.NOISE for each in own),
        )
        for (subject, check), own in sorted(by_check.items())
    )
    noisy = (each for each in checks if each.noise or each.incidents > 1)
    return tuple(sorted(noisy, key=lambda each: (-each.noise, -each.incidents)))
