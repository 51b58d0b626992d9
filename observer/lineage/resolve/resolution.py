"""Brings all facts up to date, parsing only the SQL whose meaning may have changed."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from observer.lineage.readers.statements import same_wording
from observer.lineage.resolve.facts import facts_of
from observer.lineage.resolve.memory import remember
from observer.lineage.resolve.naming import AssetNames
from observer.lineage.resolve.scope import ClaimScope
from observer.model.claims import Facts, Unit
from observer.model.fingerprints import fingerprint
from observer.model.tables import SHARD_DAY
from observer.store.lineage import Key

RULES = 2  # raise it when the same input should now give other claims or facts

_MAX_PASSES = 4
_AMENDS = re.compile("update|delete|merge", re.IGNORECASE)  # these name only some of the columns


def resolve(
    units: Sequence[Unit], stored: Mapping[Key, Facts], names: AssetNames, now: datetime
) -> dict[Key, Facts]:
    resolver = _Resolver(units, stored, names, now)
    # Which model feeds which is known only after a first pass. If some exist as SQL alone, their
    # readers may have been read before their columns were. Only cycles need a third.
    for _ in range(_MAX_PASSES):
        resolver.layouts.changed = resolver.definitions.changed = False
        for key in _in_dependency_order(resolver.units, resolver.facts, names.catalog.tables):
            resolver.update(key)
        if not (resolver.layouts.changed or resolver.definitions.changed):
            break
    return resolver.facts


class _Layouts:
    """The columns of every table: from the catalog, or else from whatever defines or writes it."""

    def __init__(self, names: AssetNames) -> None:
        self.names = names
        self.changed = False
        self._defined: dict[str, dict[Key, tuple[str, ...]]] = defaultdict(dict)
        self._written: dict[str, dict[Key, tuple[str, ...]]] = defaultdict(dict)

    def learn(self, key: Key, facts: Facts, old: Facts | None = None) -> None:
        for known, columns_in in ((self._defined, _defined), (self._written, _written)):
            before, after = (self._unlisted(columns_in(each)) for each in (old or Facts(), facts))
            for asset in before.keys() - after.keys():
                del known[asset][key]
            for asset, columns in after.items():
                known[asset][key] = columns
            self.changed = self.changed or before != after

    def columns(self, asset: str, reader: Key) -> tuple[str, ...] | None:
        """What `reader` says of a table is left out, or reading it would change its own basis."""
        if asset in self.names.catalog.tables:
            listed = self.names.catalog.columns(asset)  # with a column that no query can see
            return tuple(column for column in listed if column != SHARD_DAY.name) or None
        found: dict[str, str] = {}
        for known in (self._defined, self._written):
            for key, columns in sorted(known.get(asset, {}).items()):
                for column in columns if key != reader else ():
                    found.setdefault(column.casefold(), column)
        return tuple(found.values()) or None

    def digest(self, asset: str, reader: Key) -> str:
        if asset in self.names.catalog.tables:
            return self.names.layout_digest(asset)
        return fingerprint(self.columns(asset, reader), "unlisted")

    def _unlisted(
        self, layouts: Iterable[tuple[str, tuple[str, ...]]]
    ) -> dict[str, tuple[str, ...]]:
        found: dict[str, tuple[str, ...]] = {}
        for asset, columns in layouts:
            if asset not in self.names.catalog.tables:
                found[asset] = found.get(asset, ()) + columns
        return found


class _Definitions:
    """The SQL of the routines and aliases that each connection has, from files or its catalog."""

    def __init__(self) -> None:
        self.changed = False
        self._known: dict[tuple[str | None, str], dict[Key, list[str]]] = defaultdict(dict)

    def learn(self, key: Key, connection: str | None, facts: Facts, old: Facts | None) -> None:
        before = old.definitions if old else ()
        for name, _ in before:
            self._known[connection, name].pop(key, None)
        for name, sql in facts.definitions:
            self._known[connection, name].setdefault(key, []).append(sql)
        self.changed = self.changed or before != facts.definitions

    def of(self, name: str, connection: str | None, reader: Key) -> list[str]:
        known = self._known.get((connection, name), {})
        return [sql for key in sorted(known) if key != reader for sql in known[key]]


def _defined(facts: Facts) -> Iterable[tuple[str, tuple[str, ...]]]:
    created = ((d.target, d.columns) for d in facts.derivations if d.sql and not d.inputs)
    return (*facts.layouts, *created)


def _written(facts: Facts) -> Iterable[tuple[str, tuple[str, ...]]]:
    return ((d.target, d.columns) for d in facts.derivations if d.sql and not _AMENDS.match(d.sql))


class _Resolver:
    def __init__(
        self, units: Sequence[Unit], stored: Mapping[Key, Facts], names: AssetNames, now: datetime
    ) -> None:
        self.units = {unit.id: unit for unit in units}
        self.stored = stored
        self.facts = {key: stored[key] for key in self.units if key in stored}
        self.names = names
        self.now = now
        self.layouts = _Layouts(names)
        self.definitions = _Definitions()
        for key, facts in self.facts.items():
            self.layouts.learn(key, facts)
            if facts.definitions:
                self.definitions.learn(key, names.connection(self.units[key].claim), facts, None)

    def update(self, key: Key) -> None:
        unit, current = self.units[key], self.facts.get(key)
        scope = ClaimScope(self.names, unit.claim)
        is_due = current and current.review_at and current.review_at <= self.now
        if current and not is_due and current.basis == self._basis(key, scope, current):
            return
        columns_of = partial(self.layouts.columns, reader=key)
        connection = self.names.connection(unit.claim)
        definitions_of = partial(self.definitions.of, connection=connection, reader=key)
        facts = facts_of(scope, columns_of, definitions_of)
        rendered = bool(unit.claim.script and unit.claim.script.rendered)
        same = partial(same_wording, dialects=scope.dialects(), rendered=rendered)
        facts = remember(facts, self.stored.get(key), self.names.catalog, same, self.now)
        if facts.notices:  # each has a claim of its own
            standing = tuple(
                each for each in facts.notices if not each.until or each.until > self.now
            )
            facts = replace(
                facts, notices=standing, review_at=standing[0].until if standing else None
            )
        self.facts[key] = replace(facts, basis=self._basis(key, scope, facts))
        self.layouts.learn(key, facts, current)
        self.definitions.learn(key, connection, facts, current)

    def _basis(self, key: Key, scope: ClaimScope, facts: Facts) -> str:
        claim = scope.claim
        in_sql = facts.names if claim.script else ()
        connection = self.names.connection(claim)
        assets = [
            *scope.assets.values(),
            *map(scope.in_sql, in_sql),
            *filter(None, [scope.target()]),
        ]
        is_owned = claim.job_owners or any(note.owners for note in claim.notes)
        return fingerprint(
            RULES,
            self.units[key].digest,
            [(asset, self.layouts.digest(asset, key)) for asset in assets],
            [self.names.tables_like(asset) for asset in assets if asset.endswith("*")],
            [self.definitions.of(name, connection, key) for name in facts.lookups],
            scope.dialects(),
            is_owned and self.names.owners_digest,
        )


def _in_dependency_order(
    keys: Iterable[Key], facts: Mapping[Key, Facts], listed: Container[str]
) -> list[Key]:
    """Writers before their readers, as far as cycles allow. Listed tables wait for no writer."""
    if not facts:
        return list(keys)
    import networkx as nx  # slow to import

    needs: nx.DiGraph[Key | str] = nx.DiGraph()
    for key, each in facts.items():
        written = [asset for asset, _ in each.layouts] + [d.target for d in each.derivations]
        read = [read.source for derivation in each.derivations for read in derivation.inputs]
        for asset in written:
            if asset not in listed:
                needs.add_edge(asset, key)
        for asset in read:
            if asset not in listed:
                needs.add_edge(key, asset)
    ordered = [node for node in nx.dfs_postorder_nodes(needs) if isinstance(node, tuple)]
    return [key for key in keys if key not in needs] + ordered
