"""Why the root is to blame, in a few short lines, the most telling first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from observer.diagnose.attribution.edits import describe, shorten
from observer.diagnose.attribution.fit import edits_before
from observer.diagnose.attribution.upstream import Inquiry
from observer.diagnose.evidence.probes import may_show
from observer.diagnose.propagation.effects import columns_of, is_rate, places
from observer.diagnose.propagation.links import links_of
from observer.metadata.snapshot import Metadata
from observer.metadata.tags import PII
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.incidents import Probe
from observer.model.jobs import RunState
from observer.model.personal import hide_personal
from observer.model.wording import day_and_month

_LASTING = (
    "It has stayed like this for over a week. If that is the new normal, resolve it as expected."
)
_MOST_OTHERS = 2
_LONGEST_LINE = 300
# Where database errors put values: in quotes, or as in `Key (a)=(1)` and `row contains (1, 2)`.
_VALUE_IN_ERROR = re.compile(r"""'[^']*'|"([^"]*)"|(?:(?<==)|(?<=contains ))\(.*\)""", re.DOTALL)


def evidence_for(
    metadata: Metadata,
    inquiry: Inquiry,
    root: Anomaly,
    symptoms: Sequence[Anomaly],
    probes: Sequence[Probe],
) -> list[str]:
    beside = [each for each in symptoms if set(places(each)) & set(places(root))]
    beside.sort(key=lambda each: (bool(each.relative_to), each.column != root.column))
    edits = list(_edits(metadata, root))
    lines = [*edits, *own_evidence(metadata, root), *(probe.text for probe in probes)]
    if root.lasting:
        lines.insert(0, _LASTING)
    if root.job is None and not any(each.job for each in beside):
        lines += _runs(metadata, inquiry, root)
    lines += (f"Also {_told(each)}." for each in beside[:_MOST_OTHERS])
    if root.kind is Kind.SCHEMA:
        failed = (each for each in symptoms if each.aspect is Aspect.FAILED and each not in beside)
        lines += [_failure(metadata, each) for each in failed][:1]
    elif not edits and root.job is None and not any(a.kind is Kind.SCHEMA for a in beside):
        lines.append("No SQL or schema change.")
    return lines


def fit_to_keep(metadata: Metadata, anomaly: Anomaly) -> Anomaly:
    """Without the data values that an incident may not hold. A column's mean is one."""
    is_mean = anomaly.kind is Kind.VALUES and not is_rate(anomaly)
    shown = (may_show(metadata, anomaly.asset or "", c) for c in columns_of(anomaly) or [""])
    if is_mean and not all(shown):
        return replace(anomaly, observed=None, expected=None)
    return (
        replace(anomaly, evidence=own_evidence(metadata, anomaly)) if anomaly.evidence else anomaly
    )


def own_evidence(metadata: Metadata, anomaly: Anomaly) -> tuple[str, ...]:
    """What its monitor found. A job's error may quote the data that it choked on."""
    if anomaly.aspect is not Aspect.FAILED:
        return anomaly.evidence
    if not metadata.settings.evidence.values:
        return ()
    lines = anomaly.evidence
    if any(touches_pii(metadata, asset) for asset in places(anomaly)):
        lines = tuple(_masked(metadata, anomaly, line) for line in lines)
    return tuple(shorten(hide_personal(line), _LONGEST_LINE) for line in lines)


def touches_pii(metadata: Metadata, asset: str) -> bool:
    """Whether the table, or one that it reads, has such a column."""
    return any(metadata.tags.within(table, PII) for table in (asset, *metadata.graph.inputs(asset)))


def _masked(metadata: Metadata, anomaly: Anomaly, line: str) -> str:
    tables = [t for asset in places(anomaly) for t in (asset, *metadata.graph.inputs(asset))]
    names = {name.casefold() for table in tables for name in metadata.catalog.columns(table)}
    names.update(word for table in tables for word in re.findall(r"\w+", table.casefold()))
    for table in tables:
        names.update(
            name for link in links_of(metadata).entering(table).values() for name in link.uses
        )

    def mask(found: re.Match[str]) -> str:
        return found[0] if found[1] and found[1].casefold() in names else "[hidden]"

    return _VALUE_IN_ERROR.sub(mask, line)


def _edits(metadata: Metadata, root: Anomaly) -> Iterator[str]:
    for asset in places(root):
        # A view's edit is reported by its file and again, reworded, by the catalog.
        changes = edits_before(metadata.graph, asset, root)
        for derivation in (each for each in changes if each.origin == changes[0].origin):
            literals = metadata.settings.evidence.values and not touches_pii(metadata, asset)
            if change := describe(metadata, derivation, literals):
                whose = "Its SQL" if root.asset else f"The SQL of {metadata.catalog.display(asset)}"
                yield f"{whose} changed: {hide_personal(change)}"


def _runs(metadata: Metadata, inquiry: Inquiry, root: Anomaly) -> Iterator[str]:
    """What the table's jobs did, though their own monitors found nothing wrong."""
    for job in metadata.writers.get(root.asset or "", ())[:_MOST_OTHERS]:
        runs = inquiry.inspector.runs(job)
        ends = [run.ended_at for run in runs if run.ended_at and run.state is RunState.COMPLETE]
        if not ends or root.healthy_at is None:
            continue
        since = [end for end in ends if root.healthy_at < end <= root.bad_at]
        if root.kind is Kind.FRESHNESS:
            if since:
                yield f"{job} completed on {_moment(since[-1])}, but added no rows."
            elif runs[-1].state is not RunState.RUNNING:
                yield f"{job} last completed on {_moment(ends[-1])}."
        elif root.aspect is Aspect.HIGH and root.kind in (Kind.VOLUME, Kind.DUPLICATES):
            start = root.healthy_at - (root.bad_at - root.healthy_at)
            before = [end for end in ends if start < end <= root.healthy_at]
            if len(since) > max(len(before), 1) and len(since) >= 1.5 * len(before):
                yield f"{job} ran {len(since)} times, last on {_moment(since[-1])}."


def _told(anomaly: Anomaly) -> str:
    if anomaly.job or anomaly.column is None:  # a job's summary begins with its name
        return anomaly.summary
    return f"{anomaly.column}: {anomaly.summary}"


def _failure(metadata: Metadata, anomaly: Anomaly) -> str:
    error = own_evidence(metadata, anomaly)
    return f"It broke {anomaly.job}" + (f": {error[0]}" if error else ".")


def _moment(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{day_and_month(moment)} at {moment:%H:%M} UTC"
