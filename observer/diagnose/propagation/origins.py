"""Where a blast radius starts: all that is known to have happened because of one cause."""

from collections.abc import Iterator

from observer.diagnose.attribution.edits import edited
from observer.diagnose.attribution.fit import edits_before
from observer.diagnose.propagation.blast import Origin
from observer.diagnose.propagation.effects import (
    MORE,
    REPEATED,
    Effect,
    effects_of,
    effects_when,
    places,
)
from observer.diagnose.propagation.flows import Cause
from observer.diagnose.propagation.links import links_of
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly


def origins_of(metadata: Metadata, root: Anomaly, cause: Cause) -> Iterator[Origin]:
    """The root's effects, and all that its symptoms show to have happened on the way to them."""
    for asset in places(root):
        yield from (Origin(asset, step.effect) for step in effects_of(root))
        for derivation in edits_before(metadata.graph, asset, root):
            yield from (Origin(asset, effect) for effect in edited(metadata, derivation))
    entered = places(root)
    for anomaly, match, _ in (*cause.members, *cause.shares):
        if anomaly.suspect:
            continue
        path = [] if match else list(entered[:1])
        for flow in match.flow.trail() if match else ():
            if flow.asset not in path:
                path.append(flow.asset)
            yield _origin(flow.asset, flow.effect, path, entered)
        for asset in places(anomaly):
            steps = effects_when(anomaly, match.flow.effect if match else None)
            yield from (_origin(asset, step.effect, path, entered) for step in steps)


def _origin(asset: str, effect: Effect, path: list[str], entered: tuple[str, ...]) -> Origin:
    if asset in entered:
        return Origin(asset, effect)
    via = path[: path.index(asset)] if asset in path else path
    return Origin(asset, effect, tuple(via) or entered[:1])


def as_copies(metadata: Metadata, origin: Origin) -> Origin:
    """Copies make no new groups further down, unless a table on the way shows that they did."""
    made_groups = origin.via and links_of(metadata).reader(origin.asset).regrouped
    return origin._replace(effect=REPEATED) if origin.effect == MORE and not made_groups else origin
