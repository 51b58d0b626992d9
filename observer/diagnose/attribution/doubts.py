"""Where the evidence does not settle the root: the runner-up, and why it is one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from observer.diagnose.attribution.explain import ENOUGH
from observer.diagnose.attribution.fit import edits_before
from observer.diagnose.attribution.upstream import Inquiry
from observer.diagnose.propagation.effects import folded, places
from observer.diagnose.propagation.flows import Cause, Match
from observer.diagnose.propagation.links import links_of
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.wording import and_more

_NESTED = re.compile(r"json|struct|row\(|array|\[]|map|variant|super|object", re.IGNORECASE)
_COMPARED = {
    Kind.FRESHNESS: "arrival times",
    Kind.NULLS: "null rates",
    Kind.VALUES: "the watched figures",
    Kind.SCHEMA: "columns",
    Kind.JOB_FAILURE: "columns",
}
_MOST_NAMED = 3
_AS_GOOD = 0.9  # of the best fit
NEAR_MISS = ENOUGH / 2


class Doubt(NamedTuple):
    runner_up: str
    text: str


def doubt_about(metadata: Metadata, inquiry: Inquiry, cause: Cause, root: Anomaly) -> Doubt | None:
    """None when the root's inputs are healthy, or its own evidence is enough."""
    if tie := _tie(metadata, cause, root):
        return tie
    if root.aspect in (Aspect.FAILED, Aspect.SLOW) or root.kind is Kind.SCHEMA:
        return None
    if any(edits_before(metadata.graph, asset, root) for asset in places(root)):
        return None
    entered = next((finding for finding in cause.members if finding.anomaly is root), None)
    if entered and entered.rival and entered.rival.fit >= NEAR_MISS:
        other = entered.rival.flow.witness
        if other and other.asset and other.asset not in places(root):
            return Doubt(
                other.asset, f"Not certain: {_with_summary(metadata, other)} may be behind it."
            )
    if root.job is None and (blind := inquiry.blind.get(root.key)):
        # A table in between that cannot be judged tells nothing, whatever its own inputs say.
        name = metadata.catalog.display(blind[0])
        return Doubt(blind[0], f"Not certain: it is made from {name}, which could not be checked.")
    if root.job is None and (nested := next(_nested_sources(metadata, inquiry, root), None)):
        name = metadata.catalog.display(*nested)
        return Doubt(
            nested[0], f"Not certain: it is made from {name}, whose parts are not measured."
        )
    return None


def _nested_sources(
    metadata: Metadata, inquiry: Inquiry, root: Anomaly
) -> Iterator[tuple[str, str]]:
    """The JSON, struct or array columns that the root's column, or its rows, are taken from.

    Those whose fields are watched are left out.
    """
    for source, link in links_of(metadata).entering(root.asset or "").items():
        table = metadata.catalog.tables.get(source)
        state = inquiry.state(source)
        watched = {place.column for place, _ in state.profile.roles if place.field} if state else ()
        for column in table.columns if table else ():
            targets = {target for target, _ in link.uses.get(column.name.casefold(), ())}
            feeds = folded(root.column) in targets if root.column else targets
            if feeds and _NESTED.search(column.type) and column.name not in watched:
                yield source, column.name


def what_was_compared(
    metadata: Metadata, inquiry: Inquiry, root: Anomaly, faulty: set[str]
) -> str | None:
    """If its inputs were all checked, and none is at fault."""
    visited = inquiry.visited.get(root.key)
    if not visited or inquiry.blind.get(root.key) or not faulty.isdisjoint(visited):
        return None
    names = ", ".join(map(metadata.catalog.display, visited[:_MOST_NAMED]))
    compared = _COMPARED.get(root.kind, "row counts")
    return f"Upstream, {compared} are as usual in {names}{and_more(len(visited) - _MOST_NAMED)}."


def _tie(metadata: Metadata, cause: Cause, root: Anomaly) -> Doubt | None:
    """Another fault upstream accounts for a symptom just as well."""
    for anomaly, match, rival in cause.members:
        if match and rival and metadata.alerts(anomaly) and rival.fit >= _AS_GOOD * match.fit:
            other = _root_behind(rival)
            if other and other is not root and other.asset and other.asset != root.asset:
                symptom = metadata.name(anomaly)
                text = f"Not certain: {_with_summary(metadata, other)} would explain {symptom} too."
                return Doubt(other.asset, text)
    return None


def _root_behind(match: Match) -> Anomaly | None:
    root = match.flow.cause.leader.root
    return root if isinstance(root, Anomaly) else None


def _with_summary(metadata: Metadata, anomaly: Anomaly) -> str:
    return f"{metadata.name(anomaly)} ({anomaly.summary})"
