"""All that a fault reaches, column by column, out to dashboards and models."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from observer.diagnose.propagation.effects import Effect
from observer.diagnose.propagation.links import links_of
from observer.metadata.snapshot import Metadata
from observer.model.incidents import Affected


class Origin(NamedTuple):
    """An effect that is known to be on a table."""

    asset: str
    effect: Effect
    via: tuple[str, ...] = ()  # the tables from the root cause to this one, itself left out


@dataclass(slots=True)
class _Reached:
    path: tuple[str, ...]
    assumed: bool
    effects: set[Effect] = field(default_factory=set)


def blast_radius(
    metadata: Metadata, origins: Iterable[Origin], with_origins: bool = False
) -> tuple[Affected, ...]:
    """The nearest first. The tables where a fault starts are left out, unless `with_origins`."""
    origins = sorted(origins, key=lambda o: (len(o.via), o.asset, o.effect.harm, o.via))
    roots = {o.asset for o in origins if not o.via}
    roots -= {o.asset for o in origins if with_origins and o.effect.changes_data}
    reached: dict[str, _Reached] = {}
    # First all that lineage shows, then what can only be assumed.
    assumed = _spread(metadata, reached, [o for o in origins if not o.via], assuming=False)
    _spread(metadata, reached, assumed, assuming=True)
    # Symptoms add what their cause could, but need not, have done.
    assumed = _spread(metadata, reached, [o for o in origins if o.via], assuming=False)
    _spread(metadata, reached, assumed, assuming=True)
    found = (_affected(metadata, *entry) for entry in reached.items() if entry[0] not in roots)
    return tuple(sorted(found, key=lambda affected: (affected.hops, affected.asset)))


def _spread(
    metadata: Metadata, reached: dict[str, _Reached], origins: Iterable[Origin], assuming: bool
) -> list[Origin]:
    """Breadth first. Unless `assuming`, it stops at unresolved lineage, and returns the rest."""
    beyond: list[Origin] = []
    queue = deque((origin.asset, {origin.effect}, origin.via) for origin in origins)
    while queue:
        asset, effects, via = queue.popleft()
        here = reached.get(asset)
        if here is None:
            here = reached[asset] = _Reached((*via, asset), assuming)
        elif len(via) + 1 < len(here.path) and assuming == here.assumed:
            here.path = (*via, asset)
        if not (new := effects - here.effects):
            continue
        here.effects |= new
        # Lost or extra rows reach a reader whatever it does with the columns.
        in_columns = all(effect.in_column for effect in new)
        for reader, link in links_of(metadata).leaving(asset).items():
            steps = (step for effect in new for step in link.carry(effect))
            carried = {step.effect for step in steps if step.certain and step.effect.changes_data}
            if link.is_unresolved and in_columns and not assuming:
                beyond += (Origin(reader, effect, here.path) for effect in carried)
            elif carried:
                queue.append((reader, carried, here.path))
    return beyond


def _affected(metadata: Metadata, asset: str, reached: _Reached) -> Affected:
    exposure = metadata.graph.exposures.get(asset)
    kind = "view" if links_of(metadata).reader(asset).is_view else "table"
    names = {effect.column for effect in reached.effects if effect.changes_data}
    return Affected(
        asset=asset,
        type=exposure.type if exposure else kind,
        columns=() if None in names else _spelt(metadata, asset, names),
        owners=metadata.ownership.of_asset(asset),
        hops=len(reached.path) - 1,
        path=reached.path,
        url=exposure.url if exposure else None,
        assumed=reached.assumed,
    )


def _spelt(metadata: Metadata, asset: str, names: set[str | None]) -> tuple[str, ...]:
    """As the table spells and orders them. One that has vanished comes last."""
    known = metadata.catalog.columns(asset) or metadata.graph.columns.get(asset, ())
    found = [column for column in known if column.casefold() in names]
    vanished = names.difference(map(str.casefold, found))
    return (*found, *sorted(name for name in vanished if name))
