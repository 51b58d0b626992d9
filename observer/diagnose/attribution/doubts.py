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

_NESTED = re.compile(r"json|struct|row\(|array|\[]|map|variant|super|object", re.IGNORECASE)
_AS_GOOD = 0.9  # of the best fit
NEAR_MISS = ENOUGH / 2


class Doubt(NamedTuple):
    runner_up: str
    text: str


def doubt_about(metadata: Metadata, inquiry: Inquiry, cause: Cause, root: Anomaly) -> Doubt | None:
    """None when the root's inputs are sound, or its own evidence is enough."""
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
        # A table in between that cannot be judged tells nothing, even if its own inputs are sound.
        name = metadata.catalog.display(blind[0])
        return Doubt(blind[0], f"Not certain: it is made from {name}, which could not be checked.")
    if root.job is None and (nested := next(_nested_sources(metadata, root), None)):
        name = metadata.catalog.display(*nested)
        return Doubt(
            nested[0], f"Not certain: it is made from {name}, whose parts are not measured."
        )
    return None


def _nested_sources(metadata: Metadata, root: Anomaly) -> Iterator[tuple[str, str]]:
    """The JSON, struct or array columns that the root's column, or its rows, are taken from."""
    for source, link in links_of(metadata).entering(root.asset or "").items():
        table = metadata.catalog.tables.get(source)
        for column in table.columns if table else ():
            targets = {target for target, _ in link.uses.get(column.name.casefold(), ())}
            feeds = folded(root.column) in targets if root.column else targets
            if feeds and _NESTED.search(column.type):
                yield source, column.name


def inputs_are_sound(inquiry: Inquiry, root: Anomaly, faulty: set[str]) -> bool:
    visited = inquiry.visited.get(root.key)
    return bool(visited and not inquiry.blind.get(root.key) and faulty.isdisjoint(visited))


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
