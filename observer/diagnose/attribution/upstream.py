"""The look upstream before blaming: inputs that are not yet due, or have no monitors."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from observer.diagnose.attribution.fit import judges
from observer.diagnose.attribution.rewritten import inherited
from observer.diagnose.inspector import Inspector
from observer.diagnose.propagation.effects import columns_of, is_of_the_mix, places
from observer.diagnose.propagation.links import Link, links_of
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.incidents import Incident
from observer.model.lineage import Role
from observer.model.states import TableState

BUDGET = 60  # tables measured out of turn in one cycle
_REACH = 6  # tables in a row that say nothing, before a search gives up

# The monitor of an input that would find the cause of a symptom, where it is of another kind.
_FOUND_BY = {
    Kind.JOB_FAILURE: Kind.SCHEMA,
    Kind.DURATION: Kind.VOLUME,
    Kind.DUPLICATES: Kind.VOLUME,
}


class Lead(NamedTuple):
    """A reason to look at a table: it may have caused an anomaly further down."""

    symptom: Anomaly
    columns: frozenset[str] | None  # those that matter. None: its rows, and so any column
    distance: int = 0
    link: Link | None = None  # the last hop back


@dataclass
class Inquiry:
    """What is known after looking."""

    inspector: Inspector
    now: datetime
    anomalies: list[Anomaly] = field(default_factory=list)
    measured: dict[str, TableState] = field(default_factory=dict)
    unseen: set[str] = field(default_factory=set)  # wanted, but beyond the budget or unmeasurable
    # By anomaly key, the nearest first: the tables that may have caused it and do not say.
    blind: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Likewise, all the tables that were considered.
    visited: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def state(self, asset: str) -> TableState | None:
        return self.measured.get(asset) or self.inspector.state(asset)

    def checked_since(self, asset: str, moment: datetime, kind: Kind | None = None) -> bool:
        """A check may look at the schema alone, and then says nothing of the data."""
        state = self.state(asset) or TableState()
        last = state.checked_at if kind is Kind.SCHEMA else state.scanned_at
        return last is not None and last >= moment

    def has_past(self, metadata: Metadata, asset: str) -> bool:
        """Whether it is judged by what it held at the time, not by what it says of that now."""
        state = self.state(asset)
        return asset in metadata.monitored or state is None or state.profile.timestamp is None

    def judged(self, metadata: Metadata, asset: str, kind: Kind, since: datetime) -> bool:
        """Whether a monitor of that kind has given its verdict on the table since then."""
        state = self.state(asset)
        if state is None or not self.checked_since(asset, since, kind):
            return False
        return judges(metadata.monitors(asset), state, kind)


def look_upstream(
    metadata: Metadata,
    anomalies: Iterable[Anomaly],
    inspector: Inspector,
    previous: Sequence[Incident],
    now: datetime,
    is_lead: Callable[[Anomaly], bool],
) -> Inquiry:
    return _Search(metadata, anomalies, inspector, previous, now).run(is_lead)


class _Search:
    """Breadth first from all that may open an incident, measuring each layer in one batch."""

    def __init__(
        self,
        metadata: Metadata,
        anomalies: Iterable[Anomaly],
        inspector: Inspector,
        previous: Sequence[Incident],
        now: datetime,
    ) -> None:
        self.metadata, self.now = metadata, now
        self.inquiry = Inquiry(inspector, now)
        self.known = {
            (anomaly.key, anomaly.bad_at)
            for incident in previous
            for anomaly in incident.diagnosis.anomalies
        }
        self.of_jobs: list[Anomaly] = []
        self.of_tables: dict[str, list[Anomaly]] = defaultdict(list)
        for anomaly in sorted(anomalies, key=lambda anomaly: anomaly.key):
            own = self.of_tables[anomaly.asset] if anomaly.asset and not anomaly.job else None
            (self.of_jobs if own is None else own).append(anomaly)
        self.budget = BUDGET
        self.followed: set[str] = set()  # anomalies
        self.seen: set[tuple[str, str]] = set()  # (table, anomaly)

    def run(self, is_lead: Callable[[Anomaly], bool]) -> Inquiry:
        layer = [
            entry for each in filter(is_lead, self._anomalies()) for entry in self._follow(each)
        ]
        while layer:
            leads: dict[str, list[Lead]] = defaultdict(list)
            for asset, lead in layer:
                for source, link in links_of(self.metadata).entering(asset).items():
                    if source != asset and (further := _through(link, lead)):
                        leads[source].append(further._replace(link=link))
            self._measure(leads)
            layer = [
                entry for asset, found in leads.items() for entry in self._onward(asset, found)
            ]
        self.inquiry.anomalies = self._anomalies()
        return self.inquiry

    def _anomalies(self) -> list[Anomaly]:
        return [*self.of_jobs, *(each for found in self.of_tables.values() for each in found)]

    def _follow(self, anomaly: Anomaly) -> list[tuple[str, Lead]]:
        if anomaly.key in self.followed:
            return []
        self.followed.add(anomaly.key)
        columns = frozenset(name.casefold() for name in columns_of(anomaly))
        lead = Lead(anomaly, columns if columns and not is_of_the_mix(anomaly) else None)
        return [(asset, lead) for asset in places(anomaly)]

    def _measure(self, leads: Mapping[str, Sequence[Lead]]) -> None:
        due = [asset for asset, found in leads.items() if self._is_due(asset, found)]
        due.sort(key=lambda asset: (-self._promise(leads[asset]), asset))
        wanted = [asset for asset in due if any(self._is_news(lead) for lead in leads[asset])]
        batch = wanted[: self.budget]
        states = self.inquiry.inspector.inspect(batch) if batch else {}
        self.budget -= len(batch)
        for asset in due:
            if state := states.get(asset):
                self.inquiry.measured[asset] = state
                self.of_tables[asset] = list(state.anomalies)
            elif not all(self.inquiry.checked_since(asset, f.symptom.bad_at) for f in leads[asset]):
                self.inquiry.unseen.add(asset)

    def _is_due(self, asset: str, leads: Sequence[Lead]) -> bool:
        if asset in self.inquiry.measured or asset in self.inquiry.unseen:
            return False
        if asset not in self.metadata.catalog.tables:
            self.inquiry.unseen.add(asset)
            return False
        symptoms = [lead.symptom for lead in leads]
        closed = (s.bucket[1] for s in symptoms if s.bucket and s.bucket[1] <= self.now)
        return not self.inquiry.checked_since(asset, max([*closed, *(s.bad_at for s in symptoms)]))

    def _is_news(self, lead: Lead) -> bool:
        """An old anomaly is worth queries only in a cycle that has measured it again."""
        symptom = lead.symptom
        return (symptom.key, symptom.bad_at) not in self.known or any(
            self.inquiry.checked_since(asset, self.now) for asset in places(symptom)
        )

    def _promise(self, leads: Sequence[Lead]) -> float:
        """An input is more likely to blame the more it feeds that has no other explanation."""
        promise = 0.0
        for lead in leads:
            inputs = [
                s for a in places(lead.symptom) for s in links_of(self.metadata).reader(a).inputs
            ]
            explained = any(self.of_tables.get(source) for source in inputs)
            promise += (0.1 if explained else 1.0) / len(inputs)
        return promise

    def _onward(self, asset: str, leads: Sequence[Lead]) -> Iterator[tuple[str, Lead]]:
        has_past = self.inquiry.has_past(self.metadata, asset)
        if not has_past:
            self._infer(asset, leads)
        anomalies = self.of_tables.get(asset, ())
        for anomaly in anomalies:
            yield from self._follow(anomaly)
        for lead in leads:
            symptom = lead.symptom
            if (asset, symptom.key) in self.seen:
                continue
            self.seen.add((asset, symptom.key))
            self.inquiry.visited[symptom.key].append(asset)
            kind = _FOUND_BY.get(symptom.kind, symptom.kind)
            blind = not self.inquiry.judged(self.metadata, asset, kind, symptom.bad_at)
            if blind and not anomalies:
                self.inquiry.blind[symptom.key].append(asset)
            if lead.distance < _REACH and (
                blind or not (has_past or anomalies) or self._may_hide(asset, lead)
            ):
                yield asset, lead

    def _infer(self, asset: str, leads: Sequence[Lead]) -> None:
        own, state = self.of_tables[asset], self.inquiry.state(asset)
        for lead in sorted(leads, key=lambda lead: lead.symptom.bad_at):
            symptom = lead.symptom
            fresh = self.inquiry.checked_since(asset, symptom.bad_at)
            if state and fresh and lead.link and lead.distance == 1 and not symptom.job:
                for suspect in inherited(symptom, lead.link, state.health):
                    if all(each.key != suspect.key for each in own):
                        own.append(suspect)

    def _may_hide(self, asset: str, lead: Lead) -> bool:
        """Whether a fault can pass through a table that looks healthy."""
        reader = links_of(self.metadata).reader(asset)
        if lead.symptom.kind is Kind.JOB_FAILURE:
            return reader.is_view  # it breaks with no change to its own columns
        wanted = reader.aggregates if lead.columns is None else reader.aggregates & lead.columns
        return bool(wanted) and lead.distance == 1


def _through(link: Link, lead: Lead) -> Lead | None:
    """The lead as it applies to an input, or None if that cannot be to blame."""
    symptom, columns, distance, _ = lead
    if symptom.aspect is Aspect.SLOW or columns is None or link.read.partial:
        return Lead(symptom, None, distance + 1)
    if symptom.kind is Kind.SCHEMA or link.read.unioned:
        return Lead(symptom, None, distance + 1)
    if columns & link.reader.aggregates or (
        link.read.optional and columns & link.reader.fed_by([link.read])
    ):
        return Lead(symptom, None, distance + 1)
    keyed = bool(columns & link.reader.nullable)
    sources = frozenset(
        source
        for source, uses in link.uses.items()
        if any(target in columns or (keyed and role is Role.OUTER_JOIN) for target, role in uses)
    )
    return Lead(symptom, sources, distance + 1) if sources else None
