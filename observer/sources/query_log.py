"""Lineage from a warehouse's log of statements, and the readers that nobody has declared."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from observer.config.lineage import QueryLogSource
from observer.model.catalog import EXPOSURE_PREFIX
from observer.model.claims import Claim, Facts, Place, Script, Unit
from observer.model.lineage import Exposure
from observer.model.names import Pattern, join_name, table_name
from observer.model.scans import LoggedQuery
from observer.sources.naming import Names
from observer.sources.source import Batch, Context, Source, digest
from observer.sources.statements import MAX_SQL_BYTES, without_literals
from observer.store.lineage import Key

ORIGIN = "query_log"
MAX_READS = 2_000  # SELECTs kept for a connection, the latest first
MAX_WRITES = 20_000
MAX_WRITES_PER_TABLE = 20
MEMORY = timedelta(days=30)  # of a reader, and of a statement whose table is gone
_OVERLAP = timedelta(hours=3)  # Snowflake's history can lag that long

_START = r"(?:\s|\(|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*+\*/)*+"
_USEFUL = re.compile(_START + r"(?:select|with|insert|update|merge|create|alter)\b", re.IGNORECASE)
_WRITES = re.compile(r"\b(?:into|insert|merge|create|alter|(?<!for )update)\b", re.IGNORECASE)


class QueryLog(Source):
    def __init__(self, entry: QueryLogSource, context: Context) -> None:
        self.connection = context.settings.connection_of(entry.connection)
        self.id = f"{ORIGIN}:{self.connection}"
        self.context = context

    def stamp(self) -> str | None:
        return self.context.now.isoformat() if self.connection in self.context.query_logs else None

    def read(self, known: Mapping[str, Unit], since: datetime | None) -> Batch:
        now = self.context.now
        claims = {key: unit.claim for key, unit in known.items()}
        seen_at = {key: unit.seen_at or now for key, unit in known.items()}
        calls: Counter[str] = Counter()
        for query in self.context.query_logs[self.connection](since and since - _OVERLAP):
            if claim := self._claim(query):
                key = digest(claim)
                claims.setdefault(key, claim)
                if query.at:
                    seen_at[key] = max(query.at, seen_at.get(key, query.at))
                else:
                    calls[key] += query.calls or 0
        # A log without times has counters, which move when a statement is run.
        for key, count in calls.items():
            if not count or claims[key].edition != str(count):
                claims[key], seen_at[key] = replace(claims[key], edition=str(count)), now
        latest = sorted(claims, key=lambda key: (seen_at[key], key), reverse=True)
        reads = [key for key in latest if claims[key].exposure][:MAX_READS]
        writes = [key for key in latest if not claims[key].exposure][:MAX_WRITES]
        return Batch({key: claims[key] for key in (*reads, *writes)}, seen_at=seen_at)

    def _claim(self, query: LoggedQuery) -> Claim | None:
        if len(query.sql) > MAX_SQL_BYTES or not _USEFUL.match(query.sql):
            return None
        defaults = self.context.catalog.defaults[self.connection]
        sql = without_literals(query.sql, defaults.dialect)
        if sql is None:
            return None
        home = join_name(query.catalog or defaults.catalog, query.schema or defaults.schema)
        target = query.destination and Place(join_name(*query.destination[1:]), self.connection)
        script = Script(sql, (Place(home, self.connection),), target=target, rendered=True)
        location = f"query log of {self.connection}"
        if target or _WRITES.search(sql):
            return Claim(ORIGIN, location, script)
        name = f"queries by {query.user or 'an unknown user'}"
        reader = Exposure(EXPOSURE_PREFIX + name, name, "reader", user=query.user)
        return Claim(ORIGIN, location, script, exposure=reader)


def irrelevant(
    units: Sequence[Unit], facts: Mapping[Key, Facts], names: Names, now: datetime
) -> set[Key]:
    """The logged statements that say nothing about the tables that exist today.

    One that fills a staging table, dropped since, counts while a later one carries its rows on.
    """
    logged = sorted(
        (unit for unit in units if unit.claim.origin == ORIGIN),
        key=lambda unit: unit.seen_at or now,
        reverse=True,
    )
    excluded = [
        Pattern.parse(pattern, names.settings.connection_of(entry.connection))
        for entry in names.settings.lineage
        if isinstance(entry, QueryLogSource)
        for pattern in entry.exclude
    ]
    relevant: set[Key] = set()
    writers: dict[str, list[Key]] = {}
    for unit in logged:
        key = unit.source, unit.key
        derivations = facts[key].derivations
        sources = [read.source for each in derivations for read in each.inputs]
        if unit.claim.exposure:
            recent = now - (unit.seen_at or now) < MEMORY
            if recent and any(_exists(s, names) and not _matches(excluded, s) for s in sources):
                relevant.add(key)
        elif sources:
            for target in {
                each.target for each in derivations if not _matches(excluded, each.target)
            }:
                writers.setdefault(target, []).append(key)
    wanted = [target for target in writers if _exists(target, names)]
    while wanted:
        for key in writers.pop(wanted.pop(), [])[:MAX_WRITES_PER_TABLE]:
            relevant.add(key)
            wanted += [read.source for each in facts[key].derivations for read in each.inputs]
    return {(unit.source, unit.key) for unit in logged} - relevant


def _exists(asset: str, names: Names) -> bool:
    name = table_name(asset)
    return asset in names.catalog.tables or bool(name and not names.has_catalog(name.connection))


def _matches(patterns: Sequence[Pattern], asset: str) -> bool:
    name = table_name(asset)
    return name is not None and any(pattern.matches(name) for pattern in patterns)
