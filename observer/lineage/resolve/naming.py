"""From names as sources write them to asset ids, so that an asset is one node whoever saw it."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from observer.config.settings import Settings
from observer.lineage.parts import all_shards, undecorated, whole_address
from observer.lineage.readers.namespaces import connections_of, engine_of, outside_id
from observer.model.catalog import Catalog
from observer.model.claims import ANY_SCHEMA, TYPED, Claim, Facts, Place
from observer.model.fingerprints import fingerprint
from observer.model.names import Pattern, TableName, join_name, split_name, table_name
from observer.model.tables import Family

# On these a dbt profile's database is no more than the name of one copy of the warehouse.
_ONE_DATABASE = ("postgres", "redshift", "duckdb", "sqlite", "mysql")


class AssetNames:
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
        self.owners_digest = fingerprint(self.owners)
        self._earlier = list(earlier)
        claims = list(claims)
        self._aliases = {n.place: n.aliases for claim in claims for n in claim.notes if n.aliases}
        self._listed = {asset.casefold(): asset for asset in catalog.tables}
        self._listed |= {
            table.name._replace(schema=part.schema, table=part.table).id.casefold(): asset
            for asset, table in catalog.tables.items()
            for part in table.parts
        }
        self._met = {asset.casefold(): asset for f in self._earlier for asset in _assets_of(f)}
        self._databases = {
            (t.name.connection, t.name.catalog.casefold()) for t in catalog.tables.values()
        }
        self._assets: dict[tuple[Place, tuple[Place, ...], str | None], str] = {}
        self._connections: dict[str, list[str]] = {}
        self._spellings: dict[str, Mapping[str, str]] = {}
        self._digests: dict[str, str] = {}
        self._listed |= {
            self.asset(part).casefold(): self.asset(whole)
            for claim in claims
            for part, whole in claim.parts
        }
        self._assets.clear()

    def asset(
        self, place: Place, homes: tuple[Place, ...] = (), database: str | None = None
    ) -> str:
        """A name that is too short is completed from the first of `homes` that has the table."""
        if (place, homes, database) not in self._assets:
            self._assets[place, homes, database] = self._find(place, homes, database)
        return self._assets[place, homes, database]

    def tables_like(self, asset: str) -> list[str]:
        """The names of the tables that a wildcard stands for, unless they are listed as one."""
        name = table_name(asset)
        if name is None or asset in self.catalog.tables:
            return []
        found = self.catalog.matching(Pattern(name.connection, name[1:]))
        return sorted(each.partition(":")[2] for each in found if each in self.catalog.tables)

    def connection(self, claim: Claim) -> str | None:
        """The one where its SQL runs."""
        if claim.script is None:
            return claim.connection
        return next(iter(self._connections_of(claim.script.homes[0])), None)

    def has_catalog(self, connection: str | None) -> bool:
        return any(connection in (None, listed) for listed, _ in self._databases)

    def has_catalog_of(self, asset: str) -> bool:
        name = table_name(asset)
        return name is not None and self.has_catalog(name.connection)

    def is_database(self, name: str) -> bool:
        defaults = (each.catalog.casefold() for each in self.catalog.defaults.values())
        return name.casefold() in (*defaults, *(database for _, database in self._databases))

    def dialect(self, place: Place) -> str | None:
        for each in (*self._aliases.get(place, ()), place):
            for connection in self._connections_of(each):
                return self.catalog.defaults[connection].dialect
        return engine_of(place.namespace)

    def column(self, asset: str, name: str) -> str:
        if asset not in self._spellings:
            columns = self.catalog.columns(asset)
            self._spellings[asset] = {c.casefold(): c for c in columns} | {c: c for c in columns}
        spellings = self._spellings[asset]
        listed = spellings.get(name) or spellings.get(name.casefold())
        return listed or self._met_columns.setdefault((asset, name.casefold()), name)

    def family(self, asset: str, column: str) -> Family | None:
        table = self.catalog.tables.get(asset)
        return next((c.family for c in table.columns if c.name == column), None) if table else None

    def layout_digest(self, asset: str) -> str:
        if asset not in self._digests:
            self._digests[asset] = fingerprint(self.catalog.columns(asset))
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

    def _find(self, place: Place, homes: tuple[Place, ...], database: str | None) -> str:
        if place.namespace == TYPED:
            return self._typed(place.name)
        spellings = [*self._aliases.get(place, ()), place]
        candidates = [
            self._complete(connection, each.name, home.name, database)
            for each in spellings
            for connection in self._likeliest_first(each)
            for home in homes or (Place(""),)
        ]
        if not candidates:
            name = _completed(spellings[0].name, homes[0].name if homes else "")
            return self._spell(whole_address(outside_id(spellings[0].namespace, join_name(*name))))
        wholes = [each._replace(table=all_shards(undecorated(each.table))) for each in candidates]
        plain = (each._replace(table=undecorated(each.table)) for each in candidates)
        for name in (*candidates, *plain, *wholes):
            if listed := self._in_catalog(name.id):
                return listed
        candidates = candidates if self._has_parts(candidates[0]) else wholes
        first = candidates[0]
        if first.id.casefold() not in self._met and (only := self._only(candidates[-1])):
            return only
        return self._elsewhere(first) or self._spell(first.id)

    def _has_parts(self, name: TableName) -> bool:
        """Whether it is a wildcard over tables that the catalog lists one by one."""
        return name.table.endswith("*") and bool(self.tables_like(name.id))

    def _in_catalog(self, asset: str) -> str | None:
        return asset if asset in self.catalog.tables else self._listed.get(asset.casefold())

    def _connections_of(self, place: Place) -> list[str]:
        if place.connection:
            return [place.connection] if place.connection in self.catalog.defaults else []
        if place.namespace in ("", TYPED):
            return list(self.settings.connections)
        if place.namespace not in self._connections:
            found = connections_of(place.namespace, self.settings.connections)
            self._connections[place.namespace] = found
        return self._connections[place.namespace]

    def _likeliest_first(self, place: Place) -> list[str]:
        """Several connections may share a server, each with a database of its own."""
        first = split_name(place.name)[0].casefold()
        defaults = self.catalog.defaults
        return sorted(
            self._connections_of(place), key=lambda c: defaults[c].catalog.casefold() != first
        )

    def _complete(self, connection: str, name: str, home: str, database: str | None) -> TableName:
        defaults = self.catalog.defaults[connection]
        catalog, schema, table = ("", "", *_completed(name, home))[-3:]
        renamed = (
            catalog == database
            and defaults.dialect in _ONE_DATABASE
            and (connection, catalog.casefold()) not in self._databases
        )
        if renamed or not catalog or catalog.casefold() == defaults.catalog.casefold():
            catalog = defaults.catalog
        return TableName(connection, catalog, schema or defaults.schema, table)

    def _only(self, name: TableName) -> str | None:
        """The one table that fits, where its schema or the connection's database is left open."""
        if name.catalog and name.schema != ANY_SCHEMA:
            return None
        parts = name[3:] if name.schema == ANY_SCHEMA else name[2:]
        found = self.catalog.matching(Pattern(name.connection, parts))
        return found[0] if len(found) == 1 else None

    def _elsewhere(self, name: TableName) -> str | None:
        """Another database of the same kind may be configured as a connection of its own."""
        defaults = self.catalog.defaults[name.connection]
        if name.catalog == defaults.catalog:
            return None
        host = self.settings.connections[name.connection].url.host
        for connection, settings in self.settings.connections.items():
            alike = self.catalog.defaults[connection].dialect == defaults.dialect
            listed = self._in_catalog(name._replace(connection=connection).id)
            if listed and alike and settings.url.host == host:
                return listed
        return None

    def _typed(self, text: str) -> str:
        pattern = Pattern.parse(text)
        if len(found := self.catalog.matching(pattern)) == 1:
            return found[0]
        connection = pattern.connection if pattern.connection in self.catalog.defaults else None
        if pattern.connection and not connection:
            return self._spell(text if "://" in text else outside_id(TYPED, text))
        return self.asset(Place(join_name(*pattern.parts), connection))

    def _spell(self, asset: str) -> str:
        if "://" in asset and asset.count("/") > 3:
            return asset  # two paths in an object store may differ by letter case alone
        return self._met.setdefault(asset.casefold(), asset)


def _assets_of(facts: Facts) -> Iterable[str]:
    for derivation in facts.derivations:
        yield derivation.target
        yield from (read.source for read in derivation.inputs)
    yield from (annotation.asset for annotation in facts.annotations)
    yield from (asset for asset, _ in facts.layouts)


def _completed(name: str, home: str) -> tuple[str, ...]:
    parts = split_name(name)
    prefix = split_name(home) if home else ()
    return (*prefix[: max(0, len(prefix) + 1 - len(parts))], *parts)
