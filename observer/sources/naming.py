"""From names as sources write them to asset ids, so that an asset is one node whoever saw it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.claims import TYPED, Claim, Facts, Place
from observer.model.names import Pattern, TableName, join_name, split_name, table_name
from observer.sources.namespaces import connections_of, engine_of, outside_id
from observer.sources.source import digest

# On these a dbt profile's database is no more than the name of one copy of the warehouse.
_ONE_DATABASE = ("postgres", "redshift", "duckdb", "sqlite", "mysql")


class Names:
    """Spells as the catalog does. What that lacks keeps the spelling under which it was first met.

    So a dropped table or column stays the node that it was.
    """

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        claims: Iterable[Claim],
        earlier: Iterable[Facts],
    ) -> None:
        self.settings = settings
        self.catalog = catalog
        self.owners = {name.casefold(): name for name in settings.owners}
        self.owners_digest = digest(self.owners)
        self._earlier = list(earlier)
        self._aliases = {n.place: n.aliases for claim in claims for n in claim.notes if n.aliases}
        self._listed = {asset.casefold(): asset for asset in catalog.tables}
        self._met = {asset.casefold(): asset for f in self._earlier for asset in assets_of(f)}
        self._databases = {
            (t.name.connection, t.name.catalog.casefold()) for t in catalog.tables.values()
        }
        self._connections: dict[str, list[str]] = {}
        self._spellings: dict[str, Mapping[str, str]] = {}
        self._digests: dict[str, str] = {}

    def asset(self, place: Place, homes: Sequence[Place] = (), database: str | None = None) -> str:
        """A name that is too short is completed from the first of `homes` that has the table."""
        if place.namespace == TYPED:
            return self._typed(place.name)
        spellings = [*self._aliases.get(place, ()), place]
        candidates = [
            self._complete(connection, each.name, home.name, database)
            for each in spellings
            for connection in self.connections(each)
            for home in homes or (Place(""),)
        ]
        if not candidates:
            name = _completed(spellings[0].name, homes[0].name if homes else "")
            return self._spell(outside_id(spellings[0].namespace, join_name(*name)), exact=True)
        for name in candidates:
            if listed := self.listed(name.id):
                return listed
        at_home = [name for name in candidates if self._is_default(name)]
        return self._elsewhere(candidates[0]) or self._spell((at_home or candidates)[0].id)

    def listed(self, asset: str) -> str | None:
        return asset if asset in self.catalog.tables else self._listed.get(asset.casefold())

    def has_catalog(self, connection: str | None) -> bool:
        return any(connection in (None, listed) for listed, _ in self._databases)

    def is_database(self, name: str) -> bool:
        defaults = (each.catalog.casefold() for each in self.catalog.defaults.values())
        return name.casefold() in (*defaults, *(database for _, database in self._databases))

    def connections(self, place: Place) -> list[str]:
        if place.connection:
            return [place.connection] if place.connection in self.catalog.defaults else []
        if place.namespace in ("", TYPED):
            return list(self.settings.connections)
        if place.namespace not in self._connections:
            found = connections_of(place.namespace, self.settings.connections)
            self._connections[place.namespace] = found
        return self._connections[place.namespace]

    def dialect(self, place: Place) -> str | None:
        for each in (*self._aliases.get(place, ()), place):
            for connection in self.connections(each):
                return self.catalog.defaults[connection].dialect
        return engine_of(place.namespace)

    def column(self, asset: str, name: str) -> str:
        if asset not in self._spellings:
            columns = self.catalog.columns(asset)
            self._spellings[asset] = {c.casefold(): c for c in columns} | {c: c for c in columns}
        spellings = self._spellings[asset]
        listed = spellings.get(name) or spellings.get(name.casefold())
        return listed or self._met_columns.setdefault((asset, name.casefold()), name)

    def layout_digest(self, asset: str) -> str:
        if asset not in self._digests:
            self._digests[asset] = digest(self.catalog.columns(asset))
        return self._digests[asset]

    @cached_property
    def _met_columns(self) -> dict[tuple[str, str], str]:
        met = {}
        for derivation in (each for facts in self._earlier for each in facts.derivations):
            met.update({(derivation.target, c.casefold()): c for c in derivation.columns})
            for read in derivation.inputs:
                for name in (*read.named, *(edge.source for edge in read.columns)):
                    met[read.source, name.casefold()] = name
        return met

    def _complete(self, connection: str, name: str, home: str, database: str | None) -> TableName:
        defaults = self.catalog.defaults[connection]
        parts = _completed(name, home)
        catalog, schema, table = (
            *(defaults.catalog, defaults.schema)[: 3 - len(parts[-3:])],
            *parts[-3:],
        )
        renamed = (
            catalog == database
            and defaults.dialect in _ONE_DATABASE
            and (connection, catalog.casefold()) not in self._databases
        )
        if renamed or not catalog or catalog.casefold() == defaults.catalog.casefold():
            catalog = defaults.catalog
        return TableName(connection, catalog, schema or defaults.schema, table)

    def _is_default(self, name: TableName) -> bool:
        return name.catalog == self.catalog.defaults[name.connection].catalog

    def _elsewhere(self, name: TableName) -> str | None:
        """Another database of the same kind may be configured as a connection of its own."""
        if self._is_default(name):
            return None
        dialect = self.catalog.defaults[name.connection].dialect
        host = self.settings.connections[name.connection].url.host
        for connection, settings in self.settings.connections.items():
            alike = (
                self.catalog.defaults[connection].dialect == dialect and settings.url.host == host
            )
            if alike and (listed := self.listed(name._replace(connection=connection).id)):
                return listed
        return None

    def _typed(self, text: str) -> str:
        pattern = Pattern.parse(text)
        if len(found := self.catalog.matching(pattern)) == 1:
            return found[0]
        connection = pattern.connection if pattern.connection in self.catalog.defaults else None
        if pattern.connection and not connection:
            return self._spell(text if "://" in text else outside_id(TYPED, text), exact=True)
        return self.asset(Place(join_name(*pattern.parts), connection))

    def _spell(self, asset: str, exact: bool = False) -> str:
        # Paths in object stores differ by letter case alone.
        if exact and asset.count("/") > 3:
            return asset
        return self._met.setdefault(asset.casefold(), asset)


class Scope:
    """The names of one claim."""

    def __init__(self, names: Names, claim: Claim) -> None:
        self.names = names
        self.claim = claim
        self.assets = {place: names.asset(place, (), claim.database) for place in _places(claim)}

    def in_sql(self, name: str) -> str:
        """A table that the claim also states outright is meant before any other of that name."""
        assert self.claim.script
        homes = self.claim.script.homes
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
        return self.names.asset(script.target, script.homes, self.claim.database)


def assets_of(facts: Facts) -> Iterable[str]:
    for derivation in facts.derivations:
        yield derivation.target
        yield from (read.source for read in derivation.inputs)
    yield from (annotation.asset for annotation in facts.annotations)
    yield from (asset for asset, _ in facts.layouts)


def _places(claim: Claim) -> Iterable[Place]:
    places = [build.target for build in claim.builds if build.target]
    places += [link.source for build in claim.builds for link in build.links]
    places += [note.place for note in claim.notes if note.place]
    return dict.fromkeys(places)


def _completed(name: str, home: str) -> tuple[str, ...]:
    parts = split_name(name)
    prefix = split_name(home) if home else ()
    return (*prefix[: max(0, len(prefix) + 1 - len(parts))], *parts)


def _folded(name: str) -> tuple[str, ...]:
    return split_name(name.casefold())


def _tail(asset: str, length: int) -> tuple[str, ...]:
    name = table_name(asset)
    return _folded(join_name(*name[1:]) if name else asset.rpartition("/")[2])[-length:]
