"""From all that is wrong now to one diagnosis for each fault."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from observer.diagnose.attribution.doubts import NEAR_MISS, doubt_about, what_was_compared
from observer.diagnose.attribution.edits import follows_edit, unseen_edits
from observer.diagnose.attribution.explain import explain, telling
from observer.diagnose.attribution.orphans import find_orphans, known_orphans
from observer.diagnose.attribution.parents import fold_gates, fold_parents
from observer.diagnose.attribution.recovery import keep_recovering
from observer.diagnose.attribution.rules import fold_rules, trace_rules
from observer.diagnose.attribution.upstream import Inquiry, look_upstream
from observer.diagnose.evidence.lines import evidence_for, fit_to_keep
from observer.diagnose.evidence.probes import may_show, probe
from observer.diagnose.inspector import Inspector
from observer.diagnose.propagation.blast import blast_radius
from observer.diagnose.propagation.effects import columns_of, places
from observer.diagnose.propagation.flows import Cause, Member
from observer.diagnose.propagation.origins import as_copies, origins_of
from observer.diagnose.severity import severity_of
from observer.metadata.snapshot import Metadata
from observer.model.catalog import EXPOSURE_PREFIX
from observer.model.charts import Chart
from observer.model.findings import Anomaly, Kind, Silence
from observer.model.incidents import Affected, Diagnosis, Incident, Probe, Status

PROBE_BUDGET = 20  # incidents in one cycle; the others get their turn in the next


def investigate(
    metadata: Metadata,
    anomalies: Iterable[Anomaly],
    inspector: Inspector,
    previous: Sequence[Incident],
    now: datetime,
    silences: Sequence[Silence] = (),
) -> list[Diagnosis]:
    """`previous` holds the incidents that are unresolved, or were resolved of late."""

    def may_alert(anomaly: Anomaly) -> bool:
        return metadata.alerts(anomaly) or follows_edit(metadata, anomaly)

    inquiry = look_upstream(metadata, anomalies, inspector, previous, now, may_alert)
    if not inquiry.anomalies:
        return []
    inquiry.anomalies += {each.key: each for each in unseen_edits(metadata, inquiry)}.values()
    inquiry.anomalies += known_orphans(inquiry.anomalies, previous)
    inquiry.anomalies += trace_rules(metadata, inquiry, previous)
    causes = explain(metadata, inquiry, previous, silences, now)
    roots = [
        c.root
        for c in causes
        if isinstance(c.root, Anomaly) and any(metadata.alerts(f.anomaly) for f in c.members)
    ]
    if orphans := find_orphans(metadata, inquiry, roots, previous):
        inquiry.anomalies += orphans
        causes = explain(metadata, inquiry, previous, silences, now)
    fold_rules(metadata, causes)
    fold_parents(inspector, causes)
    fold_gates(metadata, inspector, causes)
    recovering = keep_recovering(metadata, inquiry, causes, previous, now)
    writer = _Writer(metadata, inquiry, previous, recovering)
    rooted = [
        (cause.root, cause)
        for cause in (*causes, *recovering)
        if isinstance(cause.root, Anomaly) and cause.absorbed_by is None
    ]
    rooted.sort(key=lambda each: (each[0].bad_at, each[0].key))
    return [writer.diagnose(root, cause) for root, cause in rooted if writer.matters(root, cause)]


class _Writer:
    def __init__(
        self,
        metadata: Metadata,
        inquiry: Inquiry,
        previous: Sequence[Incident],
        recovering: Mapping[Cause, datetime],
    ) -> None:
        self.metadata, self.inquiry, self.recovering = metadata, inquiry, recovering
        self.earlier = {(i.diagnosis.root.key, i.diagnosis.root.bad_at): i for i in previous}
        self.faulty = {asset for anomaly in inquiry.anomalies for asset in places(anomaly)}
        self.probes_left = PROBE_BUDGET

    def matters(self, root: Anomaly, cause: Cause) -> bool:
        if root.silenced:  # a backfill elsewhere does not end an incident that was already open
            earlier = self.earlier.get((root.key, root.bad_at))
            return earlier is not None and earlier.status is not Status.RESOLVED
        harmed = cause.members if root.suspect else (*cause.members, *cause.shares)
        if any(self.metadata.alerts(finding.anomaly) for finding in harmed):
            return True
        own = (f.anomaly for f in cause.members if not (f.match or _has_rival(f)))
        return any(follows_edit(self.metadata, anomaly) for anomaly in own)

    def diagnose(self, root: Anomaly, cause: Cause) -> Diagnosis:
        metadata = self.metadata
        probes = self._probes(root, cause)
        origins = origins_of(metadata, root, cause)
        if root.kind is Kind.DUPLICATES or any(each.copies for each in probes or ()):
            origins = (as_copies(metadata, origin) for origin in origins)
        radius = blast_radius(metadata, origins, with_origins=root.asset is None)
        hops = {affected.asset: affected.hops for affected in radius}
        symptoms = sorted(
            (a for a, *_ in cause.members if a is not root and _is_listed(metadata, root, a)),
            key=lambda symptom: (hops.get(symptom.asset or "", 0), telling(symptom)),
        )
        evidence = evidence_for(metadata, self.inquiry, root, symptoms, probes or ())
        doubt = (
            None if cause in self.recovering else doubt_about(metadata, self.inquiry, cause, root)
        )
        if cause in self.recovering:
            evidence = [_recovering(metadata, root, symptoms), *evidence]
        elif doubt:
            evidence.append(doubt.text)
        elif compared := what_was_compared(metadata, self.inquiry, root, self.faulty):
            evidence.append(compared)
        return Diagnosis(
            root=fit_to_keep(metadata, root),
            severity=severity_of(metadata, root, symptoms, radius),
            owners=_owners(metadata, root, radius),
            symptoms=tuple(fit_to_keep(metadata, each) for each in symptoms),
            evidence=tuple(evidence),
            blast_radius=radius,
            path=_path(root, symptoms, radius),
            runner_up=doubt.runner_up if doubt else None,
            probes=probes,
            recovered_at=self.recovering.get(cause),
            chart=self._chart(root, cause),
        )

    def _chart(self, root: Anomaly, cause: Cause) -> Chart | None:
        earlier = self.earlier.get((root.key, root.bad_at))
        old = earlier and earlier.diagnosis
        is_same = (
            old
            and old.chart
            and (old.root.bucket, old.root.observed) == (root.bucket, root.observed)
        )
        if old and (is_same or cause in self.recovering):
            return old.chart
        found = self.inquiry.inspector.chart(root)
        is_shown = all(
            may_show(self.metadata, root.asset or "", c) for c in columns_of(root) or [""]
        )
        return found if found and (found.unit != "mean" or is_shown) else None

    def _probes(self, root: Anomaly, cause: Cause) -> tuple[Probe, ...] | None:
        earlier = self.earlier.get((root.key, root.bad_at))
        if earlier and (known := earlier.diagnosis.probes) is not None:
            # A column may have been tagged since.
            asset = root.asset or ""
            return tuple(
                p for p in known if not p.reveals or may_show(self.metadata, asset, p.reveals)
            )
        if root.job or cause in self.recovering:
            return ()
        if not self.probes_left:
            return None
        self.probes_left -= 1
        return probe(self.metadata, self.inquiry.inspector, root)


def _has_rival(finding: Member) -> bool:
    return finding.rival is not None and finding.rival.fit >= NEAR_MISS


def _is_listed(metadata: Metadata, root: Anomaly, anomaly: Anomaly) -> bool:
    return metadata.alerts(anomaly) or (not anomaly.suspect and anomaly.asset == root.asset)


def _owners(metadata: Metadata, root: Anomaly, radius: Sequence[Affected]) -> tuple[str, ...]:
    if root.job:
        written = places(root) or [affected.asset for affected in radius if not affected.hops]
        return metadata.ownership.of_job(root.job, written)
    return metadata.ownership.of_asset(root.asset or "")


def _path(
    root: Anomaly, symptoms: Sequence[Anomaly], radius: Sequence[Affected]
) -> tuple[str, ...]:
    """To the farthest symptom or, with none downstream, to the nearest exposure."""
    seen = {symptom.asset for symptom in symptoms}
    ends = [affected for affected in radius if affected.asset in seen][::-1]
    ends = ends or [each for each in radius if each.asset.startswith(EXPOSURE_PREFIX)]
    ends = ends or list(radius[::-1])
    return ends[0].path if ends else places(root)[:1]


def _recovering(metadata: Metadata, root: Anomaly, symptoms: Sequence[Anomaly]) -> str:
    names = list(dict.fromkeys(metadata.name(replace(each, column=None)) for each in symptoms))
    others = f" and {len(names) - 1} more" if len(names) > 1 else ""
    return f"Recovering: {metadata.name(root)} is healthy again; waiting for {names[0]}{others}."
