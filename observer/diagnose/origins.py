"""Where a blast radius starts: all that is known to have happened because of one cause."""

from collections.abc import Iterator

from observer.diagnose.blast import Origin
from observer.diagnose.edits import edited
from observer.diagnose.effects import MORE, REPEATED, Effect, effects_of, places
from observer.diagnose.flows import Cause
from observer.diagnose.scene import Scene
from observer.model.findings import Anomaly


def origins_of(scene: Scene, root: Anomaly, cause: Cause) -> Iterator[Origin]:
    """The root's effects, and all that its symptoms show to have happened on the way to them."""
    for asset in places(root):
        yield from (Origin(asset, step.effect) for step in effects_of(root))
        for derivation in scene.changes(asset, root):
            yield from (Origin(asset, effect) for effect in edited(scene, derivation))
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
            yield from (_origin(asset, s.effect, path, entered) for s in effects_of(anomaly))


def _origin(asset: str, effect: Effect, path: list[str], entered: tuple[str, ...]) -> Origin:
    if asset in entered:
        return Origin(asset, effect)
    via = path[: path.index(asset)] if asset in path else path
    return Origin(asset, effect, tuple(via) or entered[:1])


def as_copies(scene: Scene, origin: Origin) -> Origin:
    """Copies make no new groups further down, unless a table on the way shows that they did."""
    made_groups = origin.via and scene.links.reader(origin.asset).regrouped
    return origin._replace(effect=REPEATED) if origin.effect == MORE and not made_groups else origin
