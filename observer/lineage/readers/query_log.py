"""Lineage from a warehouse's log of statements, and the readers that nobody has declared."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import uuid4

from observer.config.lineage import QueryLogSource
from observer.lineage.readers.source import Batch, LineageReader, SourceContext
from observer.lineage.readers.statements import MAX_SQL_BYTES, without_literals
from observer.model.catalog import EXPOSURE_PREFIX
from observer.model.claims import ANY_SCHEMA, Claim, Place, Script, Unit
from observer.model.fingerprints import fingerprint
from observer.model.lineage import Exposure
from observer.model.names import join_name
from observer.model.scans import LoggedQuery

ORIGIN = "query_log"
MAX_READS = 5_000  # SELECTs kept for a connection, the latest first
MAX_WRITES = 20_000
_OVERLAP = timedelta(hours=3)  # Snowflake's history can lag that long

_START = r"(?:\s|\(|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*+\*/)*+"
_VERBS = "select|with|from|insert|replace|update|merge|create|alter|rename|copy|export|load|unload"
_USEFUL = re.compile(rf"{_START}(?:{_VERBS})\b", re.IGNORECASE)
_WRITES = re.compile(
    r"(?i)\b(?:into|insert|merge|create|alter|(?<!for )update"
    r"|^(?:rename|replace|copy|export|unload))\b"
)


class QueryLog(LineageReader):
    def __init__(self, entry: QueryLogSource, context: SourceContext) -> None:
        self.connection = context.settings.connection_of(entry.connection)
        self.id = f"{ORIGIN}:{self.connection}"
        self.context = context
        self._queries: Sequence[LoggedQuery] | None = None

    def fetch(self, since: datetime | None) -> None:
        if log := self.context.query_logs.get(self.connection):
            self._queries = log(since and since - _OVERLAP)

    def stamp(self) -> str | None:
        return None if self._queries is None else uuid4().hex

    def read(self, known: Mapping[str, Unit]) -> Batch:
        now = self.context.now
        claims = {key: replace(unit.claim, edition=None) for key, unit in known.items()}
        seen_at = {key: unit.seen_at or now for key, unit in known.items()}
        keys = {claim: key for key, claim in claims.items()}
        calls: Counter[str] = Counter()
        for query in self._queries or ():
            if claim := self._claim(query):
                key = keys.get(claim) or fingerprint(claim)
                claims.setdefault(key, claim)
                if query.at:
                    seen_at[key] = max(query.at, seen_at.get(key, query.at))
                else:
                    calls[key] += query.calls or 0
        # A log without times has counters, which move when a statement is run.
        for key, count in calls.items():
            claims[key] = replace(claims[key], edition=str(count))
            if not count or key not in known or known[key].claim != claims[key]:
                seen_at[key] = now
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
        homes = (home,) if query.schema else (home, ANY_SCHEMA)  # the search path is not logged
        script = Script(sql, tuple(Place(each, self.connection) for each in homes), target=target)
        location = f"query log of {self.connection}"
        if target or _WRITES.search(sql):
            return Claim(ORIGIN, location, script)
        name = f"queries by {query.user or 'an unknown user'}"
        reader = Exposure(EXPOSURE_PREFIX + name, name, "reader", user=query.user)
        return Claim(ORIGIN, location, script, exposure=reader)
