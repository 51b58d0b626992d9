"""When a join loses rows or yields nulls and nothing upstream says why, a probe asks which side.

If only new rows fail to match, their keys have changed. If old rows that used to match fail too,
the table that they refer to has lost its keys. So it has if its own new rows, which come with
theirs, all find their partners still.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from observer.diagnose.attribution.fit import edits_before
from observer.diagnose.attribution.upstream import Inquiry
from observer.diagnose.evidence.probes import edges_around
from observer.diagnose.propagation.effects import folded
from observer.diagnose.propagation.links import links_of
from observer.metadata.snapshot import Metadata
from observer.model.catalog import Reference
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.incidents import Incident, Status
from observer.model.lineage import Role

_CHECK = "orphans"
_MOST_JOINS = 3  # probed for one anomaly
_MOST_ANOMALIES = 10  # in one cycle
_ACCOUNTS_FOR = 0.4  # of the fault


def known_orphans(anomalies: Sequence[Anomaly], previous: Sequence[Incident]) -> Iterator[Anomaly]:
    """They were found by a probe, and stand for as long as what they caused does."""
    present = {(each.key, each.bad_at) for each in anomalies if not each.suspect}
    for old in (incident.diagnosis for incident in previous):
        if old.root.check == _CHECK and any((s.key, s.bad_at) in present for s in old.symptoms):
            yield old.root


def find_orphans(
    metadata: Metadata, inquiry: Inquiry, roots: Sequence[Anomaly], previous: Sequence[Incident]
) -> list[Anomaly]:
    probed = {
        (each.diagnosis.root.key, each.diagnosis.root.bad_at)
        for each in previous
        if each.diagnosis.probes is not None and each.status is not Status.RESOLVED
    }
    wanted = (
        root
        for root in roots
        if (root.key, root.bad_at) not in probed and any(_joins(metadata, inquiry, root))
    )
    found = (_blame(metadata, inquiry, root) for root in islice(wanted, _MOST_ANOMALIES))
    return list({each.key: each for each in found if each}.values())


def _joins(
    metadata: Metadata, inquiry: Inquiry, root: Anomaly
) -> Iterator[tuple[Reference, Reference]]:
    """The child and parent key of each join that could cause the anomaly."""
    asset, is_nulls = root.asset or "", (root.kind, root.aspect) == (Kind.NULLS, Aspect.HIGH)
    if root.job or root.observed is None or metadata.monitors(asset).orphans is None:
        return
    if not (is_nulls or (root.kind, root.aspect) == (Kind.VOLUME, Aspect.LOW)):
        return
    if edits_before(metadata.graph, asset, root):
        return
    reader = links_of(metadata).reader(asset)
    for read in sorted(reader.inputs.values(), key=lambda each: each.source != root.relative_to):
        state = inquiry.state(read.source)
        is_dated = bool(state and state.profile.timestamp)
        if read.optional or read.negated or is_dated != bool(root.bucket):
            continue
        for join in sorted(read.joins):
            other = reader.inputs.get(join.other)
            if other is None or other.negated or other.optional != is_nulls:
                continue
            if not is_nulls or folded(root.column) in reader.fed_by([other]):
                yield (
                    Reference(read.source, join.column),
                    Reference(other.source, join.other_column),
                )


def _blame(metadata: Metadata, inquiry: Inquiry, root: Anomaly) -> Anomaly | None:
    edges, observed, expected = edges_around(root), root.observed or 0.0, root.expected or 0.0
    is_nulls = root.kind is Kind.NULLS
    fault = root.size if is_nulls or root.partial else 1 - observed / max(expected, 1)
    for child, parent in islice(_joins(metadata, inquiry, root), _MOST_JOINS):
        if (found := inquiry.inspector.orphans(child, parent, edges)) is None:
            continue
        before, now = (
            unmatched / max(keyed, 1) for keyed, unmatched in (found.counts[0], found.counts[-1])
        )
        usual = expected if is_nulls else 0.0
        explains_all = abs(now - usual - fault) < (1 - _ACCOUNTS_FOR) * fault
        if not (now - before >= _ACCOUNTS_FOR * fault or explains_all):
            continue
        is_old_too = now - before < _ACCOUNTS_FOR * fault
        usual = usual if is_old_too else before
        is_short = is_old_too or _is_short(inquiry, root, child, parent, found.counts[-1])
        if is_short and _has_changed(inquiry, root, parent):
            culprit = _origin(metadata, parent, root, partial(_has_changed, inquiry, root))
            summary = f"lacks the keys of {now:.0%} of {metadata.catalog.display(child.asset)}"
        else:
            culprit = _origin(
                metadata, child, root, partial(_is_orphaned, inquiry, root, parent, now)
            )
            summary = f"{now:.0%} match no {metadata.catalog.display(*parent)}"
        return Anomaly(
            culprit.asset,
            Kind.VALUES,
            Aspect.ORPHANED,
            f"{summary}, usually {f'{usual:.0%}' if usual >= 0.005 else 'none'}",
            root.since,
            root.bad_at,
            root.healthy_at,
            culprit.column,
            bucket=root.bucket,
            observed=now,
            expected=usual,
            size=now - usual,
            check=_CHECK,
            query=found.query,
        )
    return None


def _is_short(
    inquiry: Inquiry, root: Anomaly, child: Reference, parent: Reference, counts: tuple[int, int]
) -> bool:
    """Had the child's keys changed, about as many rows of its partner would be left over."""
    state, (keyed, unmatched) = inquiry.state(parent.asset), counts
    if not (root.bucket and state and state.profile.timestamp):
        return False
    if (found := inquiry.inspector.orphans(parent, child, edges_around(root))) is None:
        return False
    (_, before), (theirs, left_over) = found.counts[0], found.counts[-1]
    return 2 * theirs > keyed and left_over - before < _ACCOUNTS_FOR * unmatched


def _has_changed(inquiry: Inquiry, root: Anomaly, key: Reference) -> bool:
    state = inquiry.state(key.asset)
    changed = state and state.arrivals.last_at
    return bool(changed and root.healthy_at and changed > root.healthy_at)


def _is_orphaned(
    inquiry: Inquiry, root: Anomaly, parent: Reference, share: float, child: Reference
) -> bool:
    found = inquiry.inspector.orphans(child, parent, edges_around(root)[-2:])
    keyed, unmatched = found.counts[-1] if found else (0, 0)
    return unmatched > _ACCOUNTS_FOR * share * keyed


def _origin(
    metadata: Metadata, key: Reference, root: Anomaly, has_it_too: Callable[[Reference], bool]
) -> Reference:
    """The first table that has the fault, among those from which the key is only copied."""
    seen = {key.asset}
    while not edits_before(metadata.graph, key.asset, root):
        reader, column = links_of(metadata).reader(key.asset), folded(key.column)
        sources = [
            Reference(read.source, edge.source)
            for read in reader.inputs.values()
            for edge in read.columns
            if edge.role is Role.VALUE and folded(edge.target) == column
        ]
        if column not in reader.copies or len(sources) != 1 or sources[0].asset in seen:
            break
        if not has_it_too(sources[0]):
            break
        key = sources[0]
        seen.add(key.asset)
    table = metadata.catalog.tables.get(key.asset)
    spelt = table and table.column(key.column or "")
    return key._replace(column=spelt.name) if spelt else key
