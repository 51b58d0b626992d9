"""A root recovers before its symptoms do, since their tables have yet to be rebuilt.

Until a symptom has had that chance it stays in its incident. After that it is a fault of its own.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from observer.diagnose.attribution.upstream import Inquiry
from observer.diagnose.propagation.effects import places
from observer.diagnose.propagation.flows import Cause
from observer.diagnose.propagation.links import links_of
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly, Kind
from observer.model.incidents import Diagnosis, Incident, Status
from observer.model.jobs import RunState

_GRACE = timedelta(hours=26)  # for a table whose rebuilds cannot be seen, taken to be daily


def keep_recovering(
    metadata: Metadata,
    inquiry: Inquiry,
    causes: Sequence[Cause],
    previous: Iterable[Incident],
    now: datetime,
) -> dict[Cause, datetime]:
    """Puts waiting symptoms back under their old roots. Gives those, with when each recovered."""
    present = {anomaly.key for anomaly in inquiry.anomalies}
    cause_of = {(f.anomaly.key, f.anomaly.bad_at): c for c in causes for f in c.members}
    recovering = {}
    for incident in previous:
        old = incident.diagnosis
        if incident.status is Status.RESOLVED or old.root.key in present:
            continue
        recovered_at, kept = old.recovered_at or now, Cause(old.root)
        below: set[str] = set()
        for symptom in old.symptoms:
            cause = cause_of.get((symptom.key, symptom.bad_at))
            if cause is None or cause.absorbed_by or not isinstance(cause.root, Anomaly):
                continue
            below = below or metadata.graph.downstream(places(old.root))
            if _was_part(metadata, old, cause.root, below) and not _had_its_chance(
                metadata, inquiry, old.root, cause.root, recovered_at
            ):
                kept.absorb(cause)
        if kept.members:
            recovering[kept] = recovered_at
    return recovering


def _was_part(metadata: Metadata, old: Diagnosis, anomaly: Anomaly, below: set[str]) -> bool:
    """A table in between that has no monitors is never listed as a symptom."""
    if any((each.key, each.bad_at) == (anomaly.key, anomaly.bad_at) for each in old.symptoms):
        return True
    return not metadata.alerts(anomaly) and anomaly.asset in below - set(places(old.root))


def _had_its_chance(
    metadata: Metadata, inquiry: Inquiry, root: Anomaly, symptom: Anomaly, recovered_at: datetime
) -> bool:
    if symptom.job:
        starts = [run.started_at for run in inquiry.inspector.runs(symptom.job) if run.ended_at]
        tried = any(start and start >= recovered_at for start in starts)
        return tried or inquiry.now >= recovered_at + _GRACE
    asset = symptom.asset or ""
    if not inquiry.checked_since(asset, recovered_at, symptom.kind):
        return False
    if asset in places(root) or _is_newer_data(root, symptom):
        return True
    if links_of(metadata).reader(asset).is_view and not _is_newer_data(symptom, root):
        return all(
            inquiry.checked_since(name, recovered_at) for name in metadata.graph.inputs(asset)
        )
    rebuilds = (
        run.ended_at
        for job in metadata.writers.get(asset, ())
        for run in inquiry.inspector.runs(job)
        if run.state is RunState.COMPLETE and run.started_at and run.started_at >= recovered_at
    )
    rebuilt_by = min([*filter(None, rebuilds), recovered_at + _GRACE])
    return inquiry.checked_since(asset, rebuilt_by, symptom.kind)


def _is_newer_data(earlier: Anomaly, later: Anomaly) -> bool:
    """Whether `later` is in rows that came after the last that `earlier` was seen to spoil."""
    if earlier.bucket is None or later.bucket is None or later.kind is Kind.FRESHNESS:
        return False
    has_rows = later.kind is not Kind.VOLUME or bool(later.observed)
    return has_rows and later.bucket[0] >= earlier.bucket[1]
