"""Gives every anomaly one cause, in a single sweep down the graph.

Each table is visited after its inputs. An anomaly there joins the cause whose effects account for
it best, and then vouches for that cause further down. What nothing accounts for is a root.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from observer.diagnose.attribution import fit
from observer.diagnose.attribution.edits import touches
from observer.diagnose.attribution.fit import edits_before
from observer.diagnose.attribution.matches import matches
from observer.diagnose.attribution.upstream import Inquiry
from observer.diagnose.propagation.effects import (
    HELD,
    LOADED,
    MORE,
    REPEATED,
    Effect,
    Gain,
    Harm,
    Step,
    effects_of,
    effects_when,
    folded,
    is_absence,
    magnitude,
    places,
    signs_of,
)
from observer.diagnose.propagation.flows import Cause, Flow, Flows, Match, Member
from observer.diagnose.propagation.links import links_of
from observer.diagnose.propagation.strengths import CERTAIN, LIKELY, PLAUSIBLE, VERY_LIKELY
from observer.lineage.graph import Graph
from observer.metadata.snapshot import Metadata
from observer.model.findings import RULE, Anomaly, Aspect, Kind, Silence
from observer.model.incidents import Incident, Status
from observer.series.frame import UNDATED_SHARE

ENOUGH = 0.3  # the least fit that explains an anomaly
_ENOUGH_DESPITE_CHANGE = 0.5  # on a table whose own SQL has just changed
_CONTRIBUTES = 0.5  # the fit by which a second cause has a share in a symptom
_NEGLIGIBLE = 0.1
_SUSPECT = PLAUSIBLE  # belief in the effects of an anomaly that is under its threshold
_SILENCED = VERY_LIKELY

# Of several anomalies with one cause on one table, the first here says most about the cause.
_TELLING: tuple[object, ...] = (
    Kind.SCHEMA,
    Kind.JOB_FAILURE,
    Aspect.OVERRUNNING,
    Kind.DUPLICATES,
    Aspect.DISPLACED,
    UNDATED_SHARE,  # like a wrong clock, it takes rows out of their bucket
    Kind.FRESHNESS,
    Kind.VOLUME,
    Kind.NULLS,
    Kind.VALUES,
    Aspect.FROZEN,
    Kind.DURATION,
)


def telling(anomaly: Anomaly) -> tuple[bool, int, datetime, tuple[bool, ...], float, str]:
    """Sorts the most telling first."""
    traits = (anomaly.series, anomaly.aspect, anomaly.kind)
    rank = _TELLING.index(next(each for each in traits if each in _TELLING))
    rank += len(_TELLING) * (anomaly.aspect is Aspect.CHANGED)
    # One that a team has stated comes first, and then one that says where.
    where = anomaly.check != RULE, not anomaly.partial, bool(anomaly.relative_to)
    return anomaly.suspect, rank, anomaly.bad_at, where, -magnitude(anomaly), anomaly.key


def explain(
    metadata: Metadata,
    inquiry: Inquiry,
    previous: Sequence[Incident],
    silences: Sequence[Silence],
    now: datetime,
) -> list[Cause]:
    return _Sweep(metadata, inquiry, previous, silences, now).run()


class _Sweep:
    def __init__(
        self,
        metadata: Metadata,
        inquiry: Inquiry,
        previous: Sequence[Incident],
        silences: Sequence[Silence],
        now: datetime,
    ) -> None:
        self.metadata, self.inquiry, self.now = metadata, inquiry, now
        self.silences: dict[str, list[Silence]] = defaultdict(list)
        for silence in silences:
            self.silences[silence.asset].append(silence)
        self.anomalies: dict[str, list[Anomaly]] = defaultdict(list)
        self.causes: list[Cause] = []
        for anomaly in sorted(inquiry.anomalies, key=telling):
            for asset in places(anomaly):
                self.anomalies[asset].append(anomaly)
            if not places(anomaly):
                self.causes.append(Cause(anomaly, [Member(anomaly)]))
        self.blamed_before = {
            (symptom.key, symptom.bad_at): incident.diagnosis.root.key
            for incident in previous
            if incident.status is not Status.RESOLVED
            for symptom in incident.diagnosis.symptoms
        }
        self.cause_of: dict[str, Cause] = {}
        self.flows: dict[str, Flows] = defaultdict(lambda: defaultdict(dict))
        self.pending: dict[str, list[Flow]] = defaultdict(list)  # not yet passed on
        self.unjudged = {*self.anomalies, *self.silences}
        self.ranks = _ranks(metadata.graph, self.unjudged)
        self.queue: list[tuple[int, int, datetime, str]] = []

    def run(self) -> list[Cause]:
        for asset in self.unjudged:
            self._enqueue(asset, reached=False)
        while self.queue:
            asset = heapq.heappop(self.queue)[-1]
            if asset in self.unjudged:
                self.unjudged.remove(asset)
                self._judge_table(asset)
            self._pass_on(asset)
        return [cause for cause in self.causes if cause.absorbed_by is None]

    def _enqueue(self, asset: str, reached: bool) -> None:
        """Within a cycle, a table that no cause has reached waits; then the oldest goes first."""
        waits = 0 if asset not in self.unjudged else 1 if reached else 2
        definite = (a.bad_at for a in self.anomalies.get(asset, ()) if not a.suspect)
        heapq.heappush(
            self.queue, (self.ranks[asset], waits, min(definite, default=self.now), asset)
        )

    def _add(self, flow: Flow) -> bool:
        """Keeps the strongest flow of each effect of each cause."""
        flows = self.flows[flow.asset][flow.effect]
        known = flows.get(flow.cause)
        if known is not None and flow.hops and known.hops:
            # It arrives by two routes, whose effects may add up.
            strongest = flow if flow.weight > known.weight else known
            gain = Gain.SOME.then(strongest.gain)
            size, verbatim = max(flow.size, known.size), flow.verbatim and known.verbatim
            flow = strongest._replace(gain=gain, size=size, verbatim=verbatim)
        if known is not None and flow.hops and flow.weight <= known.weight:
            if known.hops:
                flows[flow.cause] = flow
            return False
        flows[flow.cause] = flow
        self.pending[flow.asset].append(flow)
        return True

    def _pass_on(self, asset: str) -> None:
        here = self.flows[asset]
        fresh = {(f.effect, f.cause): here[f.effect][f.cause] for f in self.pending.pop(asset, ())}
        links = [
            each for each in links_of(self.metadata).leaving(asset).items() if each[0] in self.ranks
        ]
        if asset in self.metadata.writers and not any(a.job for a in self.anomalies.get(asset, ())):
            # Its job ran as usual, so it holds back no other.
            fresh = {key: flow for key, flow in fresh.items() if flow.effect != HELD}
        flows = list(self._tested(asset, fresh.values())) if links else []
        for reader, link in links:
            changed = False
            for flow in flows:
                for step in link.carry(flow.effect):
                    if flow.weight * step.weight >= _NEGLIGIBLE:
                        changed |= self._add(flow.onward(reader, step))
            if changed:
                self._enqueue(reader, reached=True)

    def _tested(self, asset: str, flows: Iterable[Flow]) -> Iterator[Flow]:
        """Weakens the effects that the table's own monitors should have seen and did not."""
        state = self.inquiry.state(asset)
        anomalies = self.anomalies.get(asset, ())
        if state is None or asset in self.inquiry.unseen:
            yield from flows
            return
        # With no new rows, there was nothing to judge.
        stopped = any(a.kind is Kind.FRESHNESS and not a.suspect for a in anomalies)
        shown = {
            sign.effect for a in anomalies for sign in signs_of(a, None) if sign.weight > LIKELY
        }
        monitors, has_past = (
            self.metadata.monitors(asset),
            self.inquiry.has_past(self.metadata, asset),
        )
        counted = {
            s.effect
            for a in anomalies
            if a.kind is Kind.VOLUME and not (a.suspect or a.partial)
            for s in effects_of(a)
        }
        for flow in flows:
            if flow.hops and flow.effect in counted:
                continue  # whatever changed its rows, the count itself now speaks for that
            checked_since = flow.witness and self.inquiry.checked_since(asset, flow.witness.bad_at)
            if flow.hops and checked_since and not stopped and flow.effect not in shown:
                yield from fit.past_healthy_table(flow, monitors, state, has_past)
            else:
                yield flow

    def _judge_table(self, asset: str) -> None:
        if loop := links_of(self.metadata).leaving(asset).get(asset):
            for flow in list(self.pending[asset]):
                for step in loop.carry(flow.effect):
                    self._add(flow.onward(asset, step))
        own = [self._silence(silence) for silence in self.silences.get(asset, ())]
        # A count that a cause upstream has changed goes first: it may explain the columns.
        anomalies = self.anomalies.get(asset, ())
        for anomaly in sorted(
            anomalies, key=lambda each: not self._is_inherited_count(asset, each)
        ):
            best, rival = self._best_matches(asset, anomaly)
            cause = self._assign(asset, Member(anomaly, best, rival), own)
            self._vouch(asset, anomaly, cause, best)

    def _is_inherited_count(self, asset: str, anomaly: Anomaly) -> bool:
        is_slight = anomaly.suspect and anomaly.kind is Kind.VOLUME
        return is_slight and self._best_matches(asset, anomaly)[0] is not None

    def _silence(self, silence: Silence) -> Cause:
        """A backfill may do anything to the data, whether or not its own table shows it."""
        anything = Cause(silence)
        for harm in Harm:
            if harm not in (Harm.BROKEN, Harm.GONE, Harm.RETYPED):
                self._add(
                    Flow(anything, silence.asset, Effect(harm), _SILENCED, 0.0, Gain.ANY, None)
                )
        return Cause(silence)  # of what it does show, which reaches older symptoms too

    def _assign(self, asset: str, finding: Member, own: list[Cause]) -> Cause:
        """`own` holds the causes that entered on this table."""
        anomaly, best, rival = finding
        if anomaly.key in self.cause_of:  # a job, met again at another table that it writes
            cause = self.cause_of[anomaly.key].leader
            if best and cause.root is anomaly:
                best.flow.cause.leader.absorb(cause)
            return cause.leader
        found = next((cause for cause in own if self._silences(cause, anomaly)), None)
        if found is None and best:
            found = best.flow.cause.leader
            if rival and rival.fit >= _CONTRIBUTES:
                rival.flow.cause.leader.shares.append(Member(anomaly, rival))
        if found is None:
            found = next((c.leader for c in own if self._same_fault(asset, c, anomaly)), None)
        if found is None:
            found = Cause(anomaly)
            own.append(found)
            self.causes.append(found)
        found.members.append(finding)
        self.cause_of[anomaly.key] = found
        return found

    def _silences(self, cause: Cause, anomaly: Anomaly) -> bool:
        return isinstance(cause.root, Silence) and fit.covers(cause.root, anomaly, self.now)

    def _applies(self, flow: Flow, anomaly: Anomaly) -> bool:
        return flow.witness is not None or self._silences(flow.cause, anomaly)

    def _same_fault(self, asset: str, cause: Cause, anomaly: Anomaly) -> bool:
        """What goes wrong at one moment on one table has one cause, a slow run aside."""
        root = cause.root
        if isinstance(root, Silence):
            return False
        if anomaly.aspect is Aspect.CHANGED:
            return bool(edits_before(self.metadata.graph, asset, root))
        if not fit.began_together(root, anomaly) or _is_rule_beside_absence(root, anomaly):
            return False
        apart = Aspect.SLOW in (root.aspect, anomaly.aspect) and root.job != anomaly.job
        return not apart or bool(edits_before(self.metadata.graph, asset, anomaly))

    def _vouch(self, asset: str, anomaly: Anomaly, cause: Cause, match: Match | None) -> None:
        """From here on the cause's effects are as large as they were measured here."""
        belief = max(_SUSPECT, match.fit if match else 0.0) if anomaly.suspect else 1.0
        steps = effects_when(anomaly, match.flow.effect if match else None)
        if any(step.effect in (MORE, REPEATED) for step in steps):
            steps += (Step(LOADED),)
        size, previous = magnitude(anomaly), match.flow if match else None
        if previous and previous.witness and previous.witness.bucket and not anomaly.bucket:
            size = max(size, previous.size)  # here it is diluted by all the other days
        for effect, weight, gain, *_ in steps:
            known = self.flows[asset][effect].get(cause)
            if known and not known.hops and (known.weight, known.size) >= (belief * weight, size):
                continue
            self._add(Flow(cause, asset, effect, belief * weight, size, gain, anomaly, 0, previous))

    def _originals(self, flow: Flow) -> list[Anomaly]:
        """All that is wrong with the column that the flow is a copy of, if it is one."""
        seen = flow.witness
        if not (flow.hops and seen and seen.asset and seen.column):
            return []
        # A computed column counts as a copy if the fault has come through it unchanged.
        here = (a for a in self.anomalies[flow.asset] if folded(a.column) == flow.effect.column)
        if not (flow.verbatim or any(fit.is_copy(flow, anomaly) for anomaly in here)):
            return []
        return [each for each in self.anomalies[seen.asset] if each.column == seen.column]

    def _best_matches(self, asset: str, anomaly: Anomaly) -> tuple[Match | None, Match | None]:
        """The match that explains the anomaly, if any, and the best one of another cause."""
        changes = edits_before(self.metadata.graph, asset, anomaly)
        enough = _ENOUGH_DESPITE_CHANGE if changes else ENOUGH
        touched = any(touches(self.metadata, derivation, anomaly) for derivation in changes)
        blamed = self.blamed_before.get((anomaly.key, anomaly.bad_at))
        best: dict[Cause, Match] = {}
        monitors, state = self.metadata.monitors(asset), self.inquiry.state(asset)
        for match in matches(anomaly, self.flows[asset], monitors, state):
            cause = match.flow.cause.leader
            if cause.root is anomaly or not self._applies(match.flow, anomaly):
                continue
            if anomaly.name and any(m.anomaly.traced_from == anomaly.key for m in cause.members):
                match = Match(CERTAIN, match.flow)
            elif isinstance(cause.root, Anomaly) and cause.root.key == blamed:
                # Sizes waver while a fault lasts. That is no reason to page anew.
                match = Match(max(match.fit, enough) + 0.05, match.flow)
            elif fit.differs_from_original(match.flow, anomaly, self._originals(match.flow)):
                match = Match(match.fit / 4, match.flow)
            elif changes and _yields_to_edit(match.flow, anomaly, touched):
                match = Match(match.fit / 2, match.flow)
            if match.fit > (best[cause].fit if cause in best else 0.0):
                best[cause] = match
        first, second, *_ = [*sorted(best.values(), key=lambda match: -match.fit), None, None]
        return (first, second) if first and first.fit >= enough else (None, first)


def _is_rule_beside_absence(*pair: Anomaly) -> bool:
    """Where the one could break the other, its effects have already said so."""
    return any(each.check == RULE for each in pair) and any(map(is_absence, pair))


def _yields_to_edit(flow: Flow, anomaly: Anomaly, touched: bool) -> bool:
    """The table's SQL has just changed. If in this very respect, only a perfect fit excuses it."""
    if flow.witness is None:
        return False
    return flow.witness.suspect or (touched and not fit.is_copy(flow, anomaly))


def _ranks(graph: Graph, assets: set[str]) -> Mapping[str, int]:
    """The tables between the assets, inputs before readers. Those of one cycle share a rank."""
    import networkx as nx  # slow to import, and a quiet cycle never gets here

    between = graph.downstream(assets) & graph.upstream(assets)
    part: nx.DiGraph[str] = nx.DiGraph()
    part.add_nodes_from(sorted(between))
    for source in sorted(between):
        readers = graph.readers(source)
        part.add_edges_from((source, reader) for reader in sorted(readers) if reader in between)
    # Tarjan's algorithm gives a component only after all those that it leads to.
    components = list(nx.strongly_connected_components(part))[::-1]
    return {asset: rank for rank, component in enumerate(components) for asset in component}
