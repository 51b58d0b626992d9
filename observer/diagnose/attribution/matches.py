"""All the ways in which the effects that arrive at a table could account for an anomaly there."""

import re
from collections.abc import Iterator

from observer.config.monitors import Monitors
from observer.diagnose.attribution.fit import falls_short, fit, fit_by_mix, judges
from observer.diagnose.propagation.effects import (
    FEWER,
    MORE,
    REPEATED,
    Effect,
    Gain,
    Harm,
    Step,
    signs_of,
)
from observer.diagnose.propagation.flows import Flow, Flows, Match
from observer.diagnose.propagation.strengths import EVEN, LIKELY, UNLIKELY
from observer.model.findings import RULE, Anomaly, Aspect, Kind
from observer.model.names import table_name
from observer.model.states import TableState


def matches(
    anomaly: Anomaly, arriving: Flows, monitors: Monitors, state: TableState | None
) -> Iterator[Match]:
    signs = signs_of(anomaly, state.profile.timestamp if state else None)
    # Rows that are lost in one input and added by another can come out as any number.
    opposed = _counted(arriving, FEWER) and _counted(arriving, MORE, REPEATED)
    for sign in signs:
        for flow in arriving.get(sign.effect, {}).values():
            doubt = UNLIKELY if not opposed and falls_short(flow, anomaly) else 1.0
            yield Match(fit(flow, sign, anomaly) * doubt, flow)
    if anomaly.aspect is Aspect.FAILED:
        yield from _named_in_error(anomaly, arriving)
    if anomaly.kind in (Kind.NULLS, Kind.VALUES) and anomaly.check != RULE:
        # Rows that were lost or added would have shown in the table's own count.
        counted = state is not None and judges(monitors, state, Kind.VOLUME)
        for effect in (FEWER, MORE, REPEATED):
            flows = (
                f
                for f in arriving.get(effect, {}).values()
                if not (counted and f.hops and not _is_partial(f))
            )
            yield from (Match(fit_by_mix(flow, anomaly), flow) for flow in flows)


def _is_partial(flow: Flow) -> bool:
    return flow.witness is not None and (flow.witness.partial or bool(flow.witness.relative_to))


def _counted(arriving: Flows, *effects: Effect) -> bool:
    """Whether one of these effects comes from a count of rows, and not from a guess about a key."""
    flows = (flow for effect in effects for flow in arriving.get(effect, {}).values())
    return any(f.witness and not f.witness.column and f.weight > EVEN for f in flows)


def _named_in_error(failure: Anomaly, arriving: Flows) -> Iterator[Match]:
    """Bad data fails a job only now and then, so its error has to point there."""
    words = set(re.findall(r"\w+", " ".join(failure.evidence).casefold()))
    for effect, flows in arriving.items():
        for flow in flows.values():
            if flow.hops and flow.previous and words & _clues(flow, flow.previous):
                yield Match(fit(flow, Step(effect, LIKELY, Gain.ANY), failure), flow)


def _clues(flow: Flow, at_input: Flow) -> set[str | None]:
    if flow.effect.column:
        return {flow.effect.column, at_input.effect.column}
    if flow.effect in (MORE, REPEATED):
        return {"duplicate", "duplicates", "unique"}
    if flow.effect.harm is Harm.HELD:
        name = table_name(at_input.asset)
        return {"upstream", "sensor", name.table.casefold() if name else None}
    return set()
