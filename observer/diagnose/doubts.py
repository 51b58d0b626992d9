"""Where the evidence does not settle the root: the runner-up, and why it is one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from observer.diagnose.effects import folded, places
from observer.diagnose.explain import ENOUGH
from observer.diagnose.flows import Cause, Match
from observer.diagnose.scene import Scene
from observer.diagnose.upstream import Inquiry
from observer.model.findings import Anomaly, Aspect, Kind

_NESTED = re.compile(r"json|struct|row\(|array|\[]|map|variant|super|object", re.IGNORECASE)
_AS_GOOD = 0.9  # of the best fit
NEAR_MISS = ENOUGH / 2


class Doubt(NamedTuple):
    runner_up: str
    text: str


def doubt_about(scene: Scene, inquiry: Inquiry, cause: Cause, root: Anomaly) -> Doubt | None:
    """None when the root's inputs are sound, or its own evidence is enough."""
    if tie := _tie(scene, cause, root):
        return tie
    if root.aspect in (Aspect.FAILED, Aspect.SLOW) or root.kind is Kind.SCHEMA:
        return None
    if any(scene.changes(asset, root) for asset in places(root)):
        return None
    entered = next((finding for finding in cause.members if finding.anomaly is root), None)
    if entered and entered.rival and entered.rival.fit >= NEAR_MISS:
        other = entered.rival.flow.witness
        if other and other.asset and other.asset not in places(root):
            return Doubt(
                other.asset, f"Not certain: {_with_summary(scene, other)} may be behind it."
            )
    if root.job is None and (blind := inquiry.blind.get(root.key)):
        # A table in between that cannot be judged tells nothing, even if its own inputs are sound.
        name = scene.catalog.display(blind[0])
        return Doubt(blind[0], f"Not certain: it is made from {name}, which could not be checked.")
    if root.job is None and (nested := next(_nested_sources(scene, root), None)):
        name = scene.catalog.display(*nested)
        return Doubt(
            nested[0], f"Not certain: it is made from {name}, whose parts are not measured."
        )
    return None


def _nested_sources(scene: Scene, root: Anomaly) -> Iterator[tuple[str, str]]:
    """The JSON, struct or array columns that the root's column, or its rows, are taken from."""
    for source, link in scene.links.entering(root.asset or "").items():
        table = scene.catalog.tables.get(source)
        for column in table.columns if table else ():
            targets = {target for target, _ in link.uses.get(column.name.casefold(), ())}
            feeds = folded(root.column) in targets if root.column else targets
            if feeds and _NESTED.search(column.type):
                yield source, column.name


def inputs_are_sound(inquiry: Inquiry, root: Anomaly, faulty: set[str]) -> bool:
    visited = inquiry.visited.get(root.key)
    return bool(visited and not inquiry.blind.get(root.key) and faulty.isdisjoint(visited))


def _tie(scene: Scene, cause: Cause, root: Anomaly) -> Doubt | None:
    """Another fault upstream accounts for a symptom just as well."""
    for anomaly, match, rival in cause.members:
        if match and rival and scene.alerts(anomaly) and rival.fit >= _AS_GOOD * match.fit:
            other = _root_behind(rival)
            if other and other is not root and other.asset and other.asset != root.asset:
                symptom = scene.name(anomaly)
                text = f"Not certain: {_with_summary(scene, other)} would explain {symptom} too."
                return Doubt(other.asset, text)
    return None


def _root_behind(match: Match) -> Anomaly | None:
    root = match.flow.cause.leader.root
    return root if isinstance(root, Anomaly) else None


def _with_summary(scene: Scene, anomaly: Anomaly) -> str:
    return f"{scene.name(anomaly)} ({anomaly.summary})"
