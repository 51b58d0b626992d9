"""Incidents over time: which diagnosis continues which incident, and what is news about it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count

from observer.diagnose.propagation.effects import magnitude, places
from observer.incidents.consequences import consequence, undone
from observer.model.durations import format_duration
from observer.model.errors import ConflictError
from observer.model.findings import Anomaly, Aspect, Kind, Silence
from observer.model.incidents import (
    Change,
    Diagnosis,
    Incident,
    News,
    Resolution,
    Status,
    TimelineEvent,
)
from observer.model.names import join_name, table_name

# How long a resolved incident, or a silence that has ended, can still matter.
MEMORY = timedelta(days=2)
_FLAPPING = timedelta(hours=6)  # a fault that is back within this is the same incident
_BENEFIT_OF_THE_DOUBT = timedelta(days=1)  # for the fix of whoever resolved an incident
_DOUBLE_CLICK = timedelta(seconds=10)

# One outage shows as each of these in turn: the run fails, the table is stale, a bucket is short.
_OUTAGE = (Kind.JOB_FAILURE, Kind.DURATION, Kind.FRESHNESS, Kind.VOLUME)
_DECIDES_ATTENTION = (News.ACKNOWLEDGED, News.ROOT_MOVED, News.REOPENED)
_SAYS_MORE = {
    (Resolution.MANUAL, Resolution.EXPECTED),
    (Resolution.MANUAL, Resolution.NOISE),
    (Resolution.RECOVERED, Resolution.NOISE),
}
_RESOLVED_AS = {
    Resolution.MANUAL: "Resolved",
    Resolution.EXPECTED: "Resolved as expected",
    Resolution.NOISE: "Resolved as a false alarm",
}


def track(
    previous: Sequence[Incident],
    diagnoses: Sequence[Diagnosis],
    now: datetime,
    next_id: int,
    silences: Sequence[Silence] = (),
) -> list[Change]:
    """`previous` holds the unresolved incidents, and those resolved within `MEMORY`."""
    unresolved = [each for each in previous if each.status is not Status.RESOLVED]
    closed = {
        anomaly.key: incident
        for incident in sorted(previous, key=lambda each: (each.resolved_at or now, each.id))
        if incident.status is Status.RESOLVED and incident.merged_into is None
        for anomaly in incident.diagnosis.anomalies
    }
    heirs, ids = _heirs(unresolved, diagnoses), count(next_id)
    after: dict[int, Incident] = {}
    for index, diagnosis in enumerate(diagnoses):
        last = closed.get(diagnosis.root.key)
        if index in heirs:
            survivor, *others = heirs[index]
            after[survivor.id] = _absorbing(
                _continued(survivor, diagnosis, now), survivor, others, now
            )
            after |= {other.id: _merged(other, survivor, now) for other in others}
        elif last and _was_dismissed(last, diagnosis.root, now):
            continue
        elif last and last.id not in after and _is_flapping(last, diagnosis.root, now):
            after[last.id] = _revived(last, diagnosis, now)
        else:
            opened = Incident(next(ids), Status.OPEN, now, diagnosis)
            after[opened.id] = _told(opened, now, News.OPENED, _headline(diagnosis.root))
    for incident in unresolved:
        if incident.id not in after:
            after[incident.id] = _unseen(incident, silences, now)
    before = {incident.id: incident for incident in previous}
    changes = (Change(before.get(number), after[number]) for number in sorted(after))
    return [change for change in changes if change.before != change.after]


def acknowledged(incident: Incident, now: datetime, actor: str) -> Incident:
    """Acknowledging a muted incident ends the mute."""
    if _unresolved(incident).status is Status.ACKNOWLEDGED:
        return incident
    taken = replace(incident, status=Status.ACKNOWLEDGED, muted_until=None)
    return _told(taken, now, News.ACKNOWLEDGED, "Acknowledged", actor)


def muted(incident: Incident, until: datetime, now: datetime, actor: str) -> Incident:
    """A double click is one mute."""
    is_muted = _unresolved(incident).status is Status.MUTED
    if is_muted and incident.muted_until and abs(until - incident.muted_until) < _DOUBLE_CLICK:
        return incident
    quiet = replace(incident, status=Status.MUTED, muted_until=until)
    return _told(quiet, now, News.MUTED, f"Muted for {format_duration(until - now)}", actor)


def resolved(
    incident: Incident, now: datetime, actor: str, how: Resolution = Resolution.MANUAL
) -> Incident:
    """A resolved one can be resolved again, in a way that says more."""
    if (incident.resolution, how) not in _SAYS_MORE:
        _unresolved(incident)
    ended = replace(incident, status=Status.RESOLVED, resolved_at=incident.resolved_at or now)
    detail = consequence(incident.diagnosis.root, how)
    return _told(ended, now, News.RESOLVED, _RESOLVED_AS[how], actor, resolution=how, detail=detail)


def reopened(incident: Incident, now: datetime, actor: str) -> Incident:
    if incident.status is Status.OPEN:
        return incident
    is_open = replace(incident, status=Status.OPEN, resolved_at=None, muted_until=None)
    return _told(is_open, now, News.REOPENED, "Reopened", actor, detail=undone(incident))


def unsilenced(incident: Incident, left: Sequence[Silence], now: datetime, actor: str) -> Incident:
    """Cuts the mute that a silence brought down to the silences `left`. A person's mute stays."""
    mute = incident.latest(News.MUTED)
    if incident.status is not Status.MUTED or (mute and mute.actor):
        return incident
    if left:
        return replace(incident, muted_until=max(each.end for each in left))
    awake = replace(incident, status=_awake(incident), muted_until=None)
    return _told(awake, now, News.UNMUTED, "Its silence was ended", actor)


def silences_over(incident: Incident, silences: Sequence[Silence], now: datetime) -> list[Silence]:
    assets = places(incident.diagnosis.root)
    return [each for each in silences if each.asset in assets and each.start <= now < each.end]


def _unresolved(incident: Incident) -> Incident:
    if incident.status is Status.RESOLVED:
        advice = f"`observer reopen {incident.id}` takes that back"
        raise ConflictError(f"incident {incident.id} is already resolved; {advice}")
    return incident


def _heirs(
    unresolved: Sequence[Incident], diagnoses: Sequence[Diagnosis]
) -> dict[int, list[Incident]]:
    """For each diagnosis, by index, the incidents that it continues, the survivor first."""
    holder = {a.key: index for index, each in enumerate(diagnoses) for a in each.anomalies}
    rooted_at = defaultdict(list)
    for index, diagnosis in enumerate(diagnoses):
        for asset in places(diagnosis.root):
            rooted_at[asset].append(index)

    def candidates(old: Diagnosis) -> Iterator[int]:
        if old.root.key in holder:
            yield holder[old.root.key]
        listed = {symptom.key for symptom in old.symptoms}
        for index in (i for asset in places(old.root) for i in rooted_at.get(asset, ())):
            root = diagnoses[index].root
            is_gone = root.aspect is Aspect.DROPPED and not root.column and not old.root.job
            # Which of a table's checks tells a fault best may change while it lasts.
            is_same = not root.job and root.since <= old.root.since < root.bad_at
            if (
                root.key in listed
                or is_gone
                or is_same
                or (root.kind in _OUTAGE and old.root.kind in _OUTAGE)
            ):
                yield index
        for index in (holder[each.key] for each in old.symptoms if each.key in holder):
            # A symptom that outlived its cause is a new incident. One with a new cause is not,
            # and nor is one whose cause was only ever suspected.
            is_new_cause = diagnoses[index].root.key not in listed
            if old.root.suspect or (is_new_cause and _could_replace(diagnoses[index], old)):
                yield index

    heirs: dict[int, list[Incident]] = defaultdict(list)
    for incident in sorted(unresolved, key=lambda each: each.id):
        if (found := next(candidates(incident.diagnosis), None)) is not None:
            same_root = incident.diagnosis.root.key == diagnoses[found].root.key
            heirs[found].insert(0 if same_root else len(heirs[found]), incident)
    return heirs


def _could_replace(new: Diagnosis, old: Diagnosis) -> bool:
    """A new root that lies downstream of the old one is what is left of it."""
    return new.root.asset not in {affected.asset for affected in old.blast_radius}


def _continued(incident: Incident, diagnosis: Diagnosis, now: datetime) -> Incident:
    old = incident.diagnosis
    moved = (old.root.asset or old.root.job) != (diagnosis.root.asset or diagnosis.root.job)
    if not moved and diagnosis.severity.rank < old.severity.rank:
        diagnosis = replace(diagnosis, severity=old.severity)  # so that it cannot rise again
    incident = replace(incident, diagnosis=diagnosis, peak=_peak(incident, diagnosis.root))
    if incident.status is Status.MUTED and incident.muted_until and incident.muted_until <= now:
        incident = replace(incident, status=_awake(incident), muted_until=None)
        incident = _told(incident, now, News.UNMUTED, "The mute has ended, and the fault has not")
    if moved:
        if incident.status is Status.ACKNOWLEDGED and set(diagnosis.owners) - set(old.owners):
            incident = replace(incident, status=Status.OPEN)  # its new owner has not seen it
        text = f"The root cause moved from {_name(old.root)} to {_name(diagnosis.root)}"
        return _told(incident, now, News.ROOT_MOVED, text)
    if diagnosis.root.lasting and not incident.latest(News.LASTING):
        text = f"It has lasted {format_duration(now - diagnosis.root.bad_at)}"
        advice = f"if this is the new normal, run `observer resolve {incident.id} --expected`"
        incident = _told(incident, now, News.LASTING, text, detail=advice)
    if news := _widening(old, diagnosis):
        return _told(incident, now, News.WIDENED, news)
    return incident


def _peak(incident: Incident, root: Anomaly) -> Anomaly | None:
    worst = incident.worst
    return worst if worst.key == root.key and magnitude(worst) > magnitude(root) else None


def _widening(old: Diagnosis, new: Diagnosis) -> str:
    known = {affected.asset for affected in old.blast_radius}
    added = [_shown(each.asset) for each in new.blast_radius if each.asset not in known]
    more = f" and {len(added) - 3} more" if len(added) > 3 else ""
    news = [f"Now also affects {', '.join(added[:3])}{more}"] if added else []
    if new.severity.rank > old.severity.rank:
        news.append(f"Severity rose to {new.severity}")
    return ". ".join(news)


def _absorbing(
    incident: Incident, before: Incident, others: Sequence[Incident], now: datetime
) -> Incident:
    """The survivor of a merge takes over the others' timelines, and whoever was working on one."""
    for other in others:
        theirs = (replace(e, merged_from=e.merged_from or other.id) for e in other.timeline)
        incident = replace(incident, timeline=(*incident.timeline, *theirs))
        taken = other.latest(News.ACKNOWLEDGED) if _awake(other) is Status.ACKNOWLEDGED else None
        told = {*before.diagnosis.owners, *other.diagnosis.owners}
        is_known = told.issuperset(incident.diagnosis.owners)  # a new owner has yet to see it
        if taken and is_known and incident.status is Status.OPEN:
            incident = replace(incident, status=Status.ACKNOWLEDGED)
            detail = f"carried over from incident {other.id}"
            incident = _told(
                incident, now, News.ACKNOWLEDGED, taken.text, taken.actor, detail=detail
            )
    return incident


def _merged(incident: Incident, survivor: Incident, now: datetime) -> Incident:
    ended = replace(incident, status=Status.RESOLVED, resolved_at=now, merged_into=survivor.id)
    return _told(ended, now, News.MERGED, f"It has the same cause as incident {survivor.id}")


def _unseen(incident: Incident, silences: Sequence[Silence], now: datetime) -> Incident:
    """No diagnosis continues it. Under a silence, that does not mean that it is over."""
    ends = [each.end for each in silences_over(incident, silences, now)]
    if not ends:
        ended = replace(incident, status=Status.RESOLVED, resolved_at=now)
        lasted = format_duration(now - incident.opened_at)
        return _told(
            ended, now, News.RESOLVED, f"Recovered after {lasted}", resolution=Resolution.RECOVERED
        )
    if incident.muted_until and incident.muted_until >= max(ends):
        return incident
    quiet = replace(incident, status=Status.MUTED, muted_until=max(ends))
    return _told(quiet, now, News.MUTED, f"Silenced for {format_duration(max(ends) - now)}")


def _was_dismissed(incident: Incident, root: Anomaly, now: datetime) -> bool:
    """Someone resolved it, and nothing has gone wrong since that they did not know of."""
    if not incident.resolved_at or incident.resolution is Resolution.RECOVERED:
        return False
    seen = (a for a in incident.diagnosis.anomalies if (a.key, a.bad_at) == (root.key, root.bad_at))
    if (known := next(seen, None)) is None or now >= incident.resolved_at + _BENEFIT_OF_THE_DOUBT:
        return False
    if root.aspect is Aspect.FAILED:
        return (root.observed or 1) <= (known.observed or 1)  # the failures in a row
    return root.kind is Kind.FRESHNESS or not root.bucket or root.bucket[0] < incident.resolved_at


def _is_flapping(incident: Incident, root: Anomaly, now: datetime) -> bool:
    recent = incident.resolved_at is not None and now <= incident.resolved_at + _FLAPPING
    return recent and root.asset == incident.diagnosis.root.asset


def _revived(incident: Incident, diagnosis: Diagnosis, now: datetime) -> Incident:
    still_muted = incident.muted_until is not None and incident.muted_until > now
    incident = replace(
        incident,
        status=Status.MUTED if still_muted else _awake(incident),
        muted_until=incident.muted_until if still_muted else None,
        resolved_at=None,
        diagnosis=diagnosis,
        peak=_peak(incident, diagnosis.root),
    )
    return _told(incident, now, News.RECURRED, f"It is back: {diagnosis.root.summary}")


def _awake(incident: Incident) -> Status:
    """The status apart from a mute: an acknowledgement lasts until the root moves."""
    deciding = incident.latest(*_DECIDES_ATTENTION)
    return Status.ACKNOWLEDGED if deciding and deciding.news is News.ACKNOWLEDGED else Status.OPEN


def _told(
    incident: Incident,
    now: datetime,
    news: News,
    text: str,
    actor: str | None = None,
    *,
    resolution: Resolution | None = None,
    detail: str = "",
) -> Incident:
    event = TimelineEvent(now, news, text, actor, resolution, detail)
    return replace(incident, timeline=(*incident.timeline, event))


def _headline(root: Anomaly) -> str:
    return root.summary if root.job else f"{_name(root)}: {root.summary}"


def _name(anomaly: Anomaly) -> str:
    if anomaly.job or anomaly.asset is None:
        return anomaly.job or ""
    return _shown(anomaly.asset) + (f".{join_name(anomaly.column)}" if anomaly.column else "")


def _shown(asset: str) -> str:
    name = table_name(asset)
    return join_name(name.schema, name.table) if name else asset.removeprefix("exposure:")
