"""Which logged statements still count, given the tables that exist today."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from observer.config.lineage import QueryLogSource
from observer.lineage.readers.query_log import ORIGIN
from observer.lineage.resolve.naming import AssetNames
from observer.lineage.resolve.staging import bridged
from observer.model.claims import Facts, Unit
from observer.model.lineage import Derivation
from observer.model.names import Pattern, table_name
from observer.store.lineage import Key

MAX_WRITES_PER_TABLE = 20
MEMORY = timedelta(days=30)  # of a reader, and of a statement whose table is gone

_BRIDGES = ORIGIN, "bridges"


class Review:
    def __init__(
        self, units: Iterable[Unit], facts: Mapping[Key, Facts], names: AssetNames, now: datetime
    ) -> None:
        logged = (unit for unit in units if unit.claim.origin == ORIGIN)
        self.units = sorted(logged, key=lambda unit: unit.seen_at or now, reverse=True)
        self.facts = facts
        self.names = names
        self.now = now
        self.excluded = [
            Pattern.parse(pattern, names.settings.connection_of(entry.connection))
            for entry in names.settings.lineage
            if isinstance(entry, QueryLogSource)
            for pattern in entry.exclude
        ]

    def verdicts(self, before: Mapping[Key, Facts]) -> tuple[dict[Key, Facts], set[Key]]:
        """The statements' facts, hidden unless they count, and the statements to forget.

        One that does not count is kept while it recurs, since it would be parsed anew each time.
        """
        existed = {unit.id for unit in self.units if self._has_existed(unit, before)}
        writers = self._writers()
        # A table that no catalog ever had was made, used and dropped between two looks.
        staging = {
            target: [each for unit in units for each in self._writing(unit, target)]
            for target, units in writers.items()
            if not self._exists(target) and not any(unit.id in existed for unit in units)
        }
        shown = {unit.id for unit in self.units if self._is_reader(unit)}
        bridges, bridged_tables = [], set[str]()
        for target in filter(self._is_wanted, writers):
            for unit in writers[target]:
                writing = self._writing(unit, target)
                if any(read.source in staging for each in writing for read in each.inputs):
                    bridges += [bridged(each, staging, bridged_tables) for each in writing]
                else:
                    shown.add(unit.id)
        verdicts = {
            key: replace(self.facts[key], hidden=key not in shown, existed=key in existed)
            for key in (unit.id for unit in self.units)
        }
        needed = shown | {unit.id for table in bridged_tables for unit in writers[table]}
        forgotten = {u.id for u in self.units if u.id not in needed and not self._recurs(u)}
        return verdicts | ({_BRIDGES: Facts(tuple(bridges))} if bridges else {}), forgotten

    def _has_existed(self, unit: Unit, before: Mapping[Key, Facts]) -> bool:
        targets = (each.target for each in self.facts[unit.id].derivations)
        is_listed = any(target in self.names.catalog.tables for target in targets)
        return is_listed or (unit.id in before and before[unit.id].existed)

    def _writers(self) -> dict[str, Sequence[Unit]]:
        """The latest statements that bring rows into each table."""
        writers: dict[str, list[Unit]] = defaultdict(list)
        for unit in (each for each in self.units if not each.claim.exposure):
            for target in {each.target for each in self.facts[unit.id].derivations if each.inputs}:
                writers[target].append(unit)
        return {target: units[:MAX_WRITES_PER_TABLE] for target, units in sorted(writers.items())}

    def _writing(self, unit: Unit, target: str) -> list[Derivation]:
        derivations = self.facts[unit.id].derivations
        return [replace(d, seen_at=unit.seen_at) for d in derivations if d.target == target]

    def _is_reader(self, unit: Unit) -> bool:
        reads = (read for each in self.facts[unit.id].derivations for read in each.inputs)
        return (
            unit.claim.exposure is not None
            and self._is_recent(unit)
            and any(self._exists(r.source) and not self._is_excluded(r.source) for r in reads)
        )

    def _is_wanted(self, target: str) -> bool:
        """The catalog says what a view is made of today, and a log only what it once was."""
        table = self.names.catalog.tables.get(target)
        is_view = table is not None and table.definition is not None
        return self._exists(target) and not is_view and not self._is_excluded(target)

    def _recurs(self, unit: Unit) -> bool:
        """A log of counters goes on listing a statement that nobody runs."""
        return self._is_recent(unit) or unit.claim.edition is not None

    def _is_recent(self, unit: Unit) -> bool:
        return self.now - (unit.seen_at or self.now) < MEMORY

    def _exists(self, asset: str) -> bool:
        return asset in self.names.catalog.tables or not self.names.has_catalog_of(asset)

    def _is_excluded(self, asset: str) -> bool:
        name = table_name(asset)
        return name is not None and any(pattern.matches(name) for pattern in self.excluded)
