"""All that is known about the assets short of measuring them: names, lineage, owners, settings."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from observer.config.entries import Entries
from observer.config.monitors import ANY_TABLE, Monitors, TableSettings
from observer.config.schedule import Schedule
from observer.config.settings import Settings
from observer.lineage.loading import Lineage
from observer.lineage.parts import model_of
from observer.lineage.usage import join_and_filter_columns
from observer.metadata.owners import Ownership
from observer.metadata.stated import NOTHING, Stated
from observer.metadata.tags import Tags
from observer.model.catalog import Catalog, did_you_mean
from observer.model.claims import Unresolved
from observer.model.errors import InputError
from observer.model.findings import Anomaly, OperationalError
from observer.model.jobs import INVOCATION_PREFIX
from observer.model.lineage import Derivation
from observer.model.scans import Dimension
from observer.model.tables import Table

if TYPE_CHECKING:
    from observer.metadata.binding import Binder


class Metadata:
    """A snapshot. The runtime makes a new one when the catalog or the lineage changes."""

    def __init__(
        self,
        settings: Settings,
        entries: Entries,
        listed: Catalog,
        dropped: Sequence[Table],
        lineage: Lineage,
        busy: Collection[str] = (),
    ) -> None:
        self.settings = settings
        self.entries = entries
        self.graph = lineage.graph
        self.problems = lineage.problems
        self.errors = lineage.errors
        self.notices = lineage.notices
        self.job_outputs = lineage.job_outputs
        self.ownership = Ownership(settings, self.graph, lineage.job_owners)
        # Scratch tables come and go. A dropped table matters if it is named, if something
        # reads it, or if it was `busy` with regular loads.
        self.dropped = {
            table.id: table
            for table in dropped
            if self.graph.readers(table.id) or self.is_named(table) or table.id in busy
        }
        last_seen = {
            t.id: tuple(column.name for column in t.columns) for t in self.dropped.values()
        }
        labels = {each.id: each.label for each in self.graph.exposures.values() if each.label}
        self.catalog = listed.including({**self.graph.columns, **last_seen}, labels)
        self._stated: dict[str, Stated] = {}

    @cached_property
    def tables(self) -> Mapping[str, Table]:
        """Those that exist, and the dropped ones that matter."""
        return self.dropped | self.catalog.tables

    @cached_property
    def monitored(self) -> Mapping[str, TableSettings]:
        """The tables that may open an incident."""
        entries = ((asset, self._entry(table)) for asset, table in self.tables.items())
        return {asset: entry for asset, entry in entries if entry and entry.enabled}

    @cached_property
    def watched(self) -> Mapping[str, TableSettings]:
        """The monitored tables, and those upstream of them, which may be named as a cause."""
        written = {asset for outputs in self.job_outputs.values() for asset in outputs}
        upstream = self.graph.upstream(self.monitored.keys() | written) - self.monitored.keys()
        suspects = {
            asset: ANY_TABLE
            for asset in sorted(upstream & self.tables.keys())
            if self.entries.table(self.tables[asset].name) is None
        }
        return {**self.monitored, **suspects}

    @cached_property
    def by_schedule(self) -> Mapping[Schedule, Sequence[str]]:
        """The watched tables."""
        found: dict[Schedule, list[str]] = {}
        for asset, entry in self.watched.items():
            connection = self.settings.connections[self.tables[asset].name.connection]
            found.setdefault(entry.schedule or connection.schedule, []).append(asset)
        return found

    @cached_property
    def join_and_filter(self) -> Mapping[str, set[str]]:
        return join_and_filter_columns(self.graph, self.tables)

    @cached_property
    def fields_read(self) -> Mapping[str, set[Dimension]]:
        """The fields of each table's nested columns that the SQL of its readers extracts."""
        found: dict[str, set[Dimension]] = {}
        for read in (
            read for reader in self.graph.derivations for read in self.graph.inputs(reader).values()
        ):
            if read.fields:
                found.setdefault(read.source, set()).update(
                    Dimension(e.source, path) for e, path in read.fields
                )
        return found

    def row_sources(self, asset: str) -> list[str]:
        """The inputs whose rows become the table's own, one for one or fewer."""
        reads = self.graph.inputs(asset).values()
        kept = (
            r for r in reads if not (r.optional or r.grouped or r.negated or r.unioned or r.partial)
        )
        return sorted(
            read.source for read in kept if read.source != asset and read.source in self.watched
        )

    def stated(self, asset: str) -> Stated:
        entry = self.watched.get(asset)
        if not (entry and (entry.rules or entry.metrics)):
            return NOTHING
        if asset not in self._stated:
            self._stated[asset] = self.binder(asset).stated()
        return self._stated[asset]

    def binder(self, asset: str) -> "Binder":
        from observer.metadata.binding import Binder  # sqlglot is slow to import

        return Binder(self.settings, self.entries, self.catalog, self.tables[asset])

    @cached_property
    def tags(self) -> Tags:
        return Tags(self.entries, self.catalog, self.graph)

    @cached_property
    def writers(self) -> Mapping[str, Sequence[str]]:
        """The jobs that write each table."""
        writers: dict[str, list[str]] = {}
        for job, outputs in sorted(self.job_outputs.items()):
            for asset in () if job.startswith(INVOCATION_PREFIX) else outputs:
                writers.setdefault(asset, []).append(job)
        return writers

    @cached_property
    def edited(self) -> Sequence[Derivation]:
        """The statements that have ever been seen to change."""
        derivations = (each for own in self.graph.derivations.values() for each in own)
        return [each for each in derivations if each.previous_sql and each.changed_at]

    def alerts(self, anomaly: Anomaly) -> bool:
        """Whether it is reason enough for an incident. Any anomaly can be the root of one."""
        watched = anomaly.job is not None or anomaly.asset in self.monitored
        return watched and not anomaly.suspect and not anomaly.silenced

    def monitors(self, asset: str) -> Monitors:
        """A table that has no monitors is measured, when it is, with the default ones."""
        return self.monitored.get(asset, ANY_TABLE).monitors

    def name(self, anomaly: Anomaly) -> str:
        return self.catalog.headline(anomaly).subject

    @property
    def blind_spots(self) -> list[Unresolved]:
        """Where not even the tables that are read are known, so that anything might be."""
        return [s for s in self.problems if s.hides_rows or not self.graph.inputs(s.asset or "")]

    def type_of(self, asset: str) -> str:
        if exposure := self.graph.exposures.get(asset):
            return exposure.type
        return "view" if asset in self.tables and self.tables[asset].is_view else "table"

    def require_watched(self, asset: str) -> None:
        """For commands about a table's history, which only a watched table has."""
        name = self.catalog.display(asset)
        if asset not in self.tables:
            raise InputError(f"{name} is not among the tables that the warehouse has listed")
        if asset not in self.watched:
            raise InputError(f"{name} is not monitored; add it to `tables`")

    def is_named(self, table: Table) -> bool:
        """Whether the configuration names this table itself, rather than through a glob."""
        entry = self.entries.table(table.name)
        return entry is not None and not entry.pattern.is_glob

    def configuration_errors(self, outages: Iterable[OperationalError]) -> list[OperationalError]:
        """Those of the configuration. While a connection is down, its names are not judged."""
        down = {outage.connection for outage in outages}
        misnamed = [
            t for t in self._misnamed() if not (t.connection in down if t.connection else down)
        ]
        return [*misnamed, *self.errors]

    def _misnamed(self) -> Iterator[OperationalError]:
        """The entries that name a table which the warehouse has never had, or more than one."""
        for entry in self.settings.tables:
            if not entry.enabled or entry.pattern.is_glob:
                continue
            found = sorted(self.tables.keys() & set(self.catalog.matching(entry.pattern)))
            if len(found) == 1:
                continue
            if found:
                reason = f"is ambiguous; it could be {', '.join(found)}"
            else:
                names = map(self.catalog.display, self.catalog.tables)
                reason = f"does not exist, or may not be read{did_you_mean(entry.name, names)}"
            message = f"{entry.source}: the table {entry.name} {reason}"
            yield OperationalError(entry.name, message, entry.pattern.connection)

    def _entry(self, table: Table) -> TableSettings | None:
        """A dbt source with a freshness limit needs no entry of its own."""
        if model_of(table.name.table) != table.name.table or self.graph.is_abandoned(table.id):
            return None
        has_limit = any(note.max_age_seconds for note in self.graph.annotations.get(table.id, ()))
        return self.entries.table(table.name) or (ANY_TABLE if has_limit else None)
