"""What the names in one claim mean."""

from collections.abc import Iterable

from observer.lineage.parts import is_address, model_of
from observer.lineage.resolve.naming import AssetNames
from observer.model.claims import Claim, Place
from observer.model.names import join_name, split_name, table_name


class ClaimScope:
    def __init__(self, names: AssetNames, claim: Claim) -> None:
        self.names = names
        self.claim = claim
        self.assets = {place: names.asset(place, (), claim.database) for place in _places(claim)}

    def in_sql(self, name: str) -> str:
        """A table that the claim also states outright is meant before any other of that name."""
        assert self.claim.script
        if is_address(name):
            scheme, _, rest = name.partition("://")
            host, _, path = rest.partition("/")
            place = (
                Place(path, namespace=f"{scheme}://{host}") if host else Place(rest, None, scheme)
            )
            return self.names.asset(place)
        homes = self.claim.script.homes
        name = model_of(name) if self.claim.job else name
        wanted = _folded(name)
        stated = {
            asset
            for place, asset in self.assets.items()
            if wanted in (_folded(place.name)[-len(wanted) :], _tail(asset, len(wanted)))
        }
        if len(stated) == 1:
            return stated.pop()
        return self.names.asset(homes[0]._replace(name=name), homes, self.claim.database)

    def dialects(self) -> tuple[str | None, ...]:
        """The one that the claim states, and that of the place where its SQL runs."""
        script = self.claim.script
        return (script.dialect, self.names.dialect(script.homes[0])) if script else ()

    def target(self) -> str | None:
        """What a bare SELECT builds."""
        script = self.claim.script
        if self.claim.exposure or script is None or script.target is None:
            return self.claim.exposure.id if self.claim.exposure else None
        if script.target in self.assets:
            return self.assets[script.target]
        places = (*script.other_targets, script.target)
        *others, usual = (self.names.asset(p, script.homes, self.claim.database) for p in places)
        return next((asset for asset in others if asset in self.names.catalog.tables), usual)


def _places(claim: Claim) -> Iterable[Place]:
    places = [build.target for build in claim.builds if build.target]
    places += [link.source for build in claim.builds for link in build.links]
    places += [place for note in claim.notes for place in (note.place, note.successor) if place]
    return dict.fromkeys((*places, *claim.outputs))


def _folded(name: str) -> tuple[str, ...]:
    return split_name(name.casefold())


def _tail(asset: str, length: int) -> tuple[str, ...]:
    name = table_name(asset)
    return _folded(join_name(*name[1:]) if name else asset.rpartition("/")[2])[-length:]
