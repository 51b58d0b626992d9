"""How well an effect that arrives at a table accounts for an anomaly there."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from observer.config.monitors import ColumnSettings, Monitors
from observer.diagnose.propagation.effects import (
    Effect,
    Gain,
    Harm,
    Step,
    excess,
    is_absence,
    is_of_the_mix,
    is_rate,
    least_magnitude,
    magnitude,
    of_share,
)
from observer.diagnose.propagation.flows import Flow
from observer.diagnose.propagation.strengths import (
    ALMOST_CERTAIN,
    ASSUMED,
    CERTAIN,
    DOUBTFUL,
    EVEN,
    LIKELY,
    NEVER,
    UNLIKELY,
    VERY_LIKELY,
)
from observer.lineage.graph import Graph
from observer.model.findings import RULE, Anomaly, Aspect, Kind, Silence
from observer.model.lineage import Derivation
from observer.model.names import glob_matches
from observer.model.states import Health, TableState

# Two measurements of one fault differ by the noise in their baselines.
_SLACK_FACTOR, _SLACK = 1.3, 0.12
_HIDDEN_ROWS, _HIDDEN_NULLS = 0.2, 0.05  # the most that a monitor is taken to overlook
_SLOWEST_ROW_SECONDS = 1.0
_CHANGE_OF_UNIT = math.log(8)
_REBUILD = timedelta(hours=26)  # within this, a daily table shows what was done to it
_OVERLAP = timedelta(minutes=5)  # checks bear their cycle's start, so this near, order is unknown
_LANDING = timedelta(hours=3)
_REPORTED_LATE = timedelta(hours=1)  # a query log or a manifest may tell of a change this late

_WATCHED_BY = {
    Harm.STALE: Kind.FRESHNESS,
    Harm.HELD: Kind.FRESHNESS,
    Harm.FEWER: Kind.VOLUME,
    Harm.MORE: Kind.VOLUME,
    Harm.REPEATED: Kind.VOLUME,
    Harm.NULLS: Kind.NULLS,
    Harm.VALUES: Kind.VALUES,
    Harm.SHIFTED: Kind.VALUES,
    Harm.GONE: Kind.SCHEMA,
    Harm.RETYPED: Kind.SCHEMA,
}
_DILUTED = (Harm.FEWER, Harm.MORE, Harm.REPEATED, Harm.NULLS, Harm.VALUES)
# Belief that is left in an effect after a monitor has looked for it and not found it.
_OVERLOOKED = {
    Harm.HELD: EVEN,
    Harm.VALUES: ASSUMED,
    Harm.SHIFTED: VERY_LIKELY,
    Harm.GONE: UNLIKELY,
}


def fit(flow: Flow, sign: Step, anomaly: Anomaly) -> float:
    """From 0, it cannot be the cause, to 1."""
    belief = flow.weight * sign.weight
    if flow.witness is None:
        return belief
    if flow.witness.kind is not Kind.VOLUME and cannot_break(flow.witness, anomaly):
        return NEVER  # once rows are known to be missing, a total may well be out of range
    gain = flow.gain.then(sign.gain).then(_comparable(flow.witness, anomaly))
    allowed, size = flow.size * _SLACK_FACTOR + _SLACK, least_magnitude(anomaly)
    if size > allowed:
        # Healthy tables are often a little odd, so a suspect has to fit more closely.
        belief *= (allowed / size) ** (gain.value * (2 if flow.witness.suspect else 1))
    unlike = (
        flow.witness.kind is anomaly.kind is Kind.VALUES and flow.witness.aspect != anomaly.aspect
    )
    if unlike and flow.gain is not Gain.ANY:
        belief *= LIKELY
    if flow.effect.harm is Harm.SHIFTED and _opposite(flow.witness, anomaly):
        belief *= EVEN  # a ratio can rise as rows are lost, but a sum or a count cannot
    if flow.effect.harm is Harm.LOADED and _too_few_to_slow(flow.witness, anomaly):
        belief *= UNLIKELY
    if _only_counts_all_rows(flow, anomaly):
        belief *= UNLIKELY
    return belief * timing(flow.witness, anomaly)


def cannot_break(cause: Anomaly, rule: Anomaly) -> bool:
    """Rows that have not come put no wrong value into those that have."""
    is_of_values = rule.aspect in (Aspect.INVALID, Aspect.UNSPECIFIED, Aspect.MISSHAPEN)
    return rule.check == RULE and is_of_values and is_absence(cause)


def _only_counts_all_rows(flow: Flow, anomaly: Anomaly) -> bool:
    """A busy or quiet day changes neither the mix of the rows nor their ratio to an input."""
    seen = flow.witness
    if seen is None or seen.kind is not Kind.VOLUME or seen.partial or not flow.hops:
        return False
    if seen.aspect is Aspect.CHANGED or (seen.relative_to and not seen.suspect):
        return False
    is_that_input = flow.previous is not None and flow.previous.asset == anomaly.relative_to
    return seen.suspect and (is_that_input or (is_of_the_mix(anomaly) and seen.bucket is not None))


def _too_few_to_slow(rows: Anomaly, run: Anomaly) -> bool:
    """Twice a handful of rows is still a handful."""
    counted = (rows.kind, rows.aspect) == (Kind.VOLUME, Aspect.HIGH)
    return counted and excess(rows) * _SLOWEST_ROW_SECONDS < excess(run) < math.inf


def _opposite(rows: Anomaly, scale: Anomaly) -> bool:
    directions = {rows.aspect, scale.aspect} == {Aspect.LOW, Aspect.HIGH}
    return directions and (rows.kind, scale.kind) == (Kind.VOLUME, Kind.VALUES)


def falls_short(flow: Flow, anomaly: Anomaly) -> bool:
    """Where rows pass one for one, a much smaller change means that something else happened too."""
    witness = flow.witness
    if witness is None or not (witness.kind is anomaly.kind is Kind.VOLUME) or not flow.hops:
        return False
    if any(each.partial or each.relative_to for each in (witness, anomaly)):
        return False
    one_for_one = flow.gain.then(_comparable(witness, anomaly)) is Gain.NONE
    return one_for_one and magnitude(anomaly) * _SLACK_FACTOR + _SLACK < flow.size


def differs_from_original(flow: Flow, anomaly: Anomaly, originals: Sequence[Anomaly]) -> bool:
    """A column that was only copied can be wrong only as its original is, and about as much."""
    measured = [each for each in originals if each.observed is not None]
    if not measured or anomaly.column is None or anomaly.observed is None:
        return False
    if any(each.name for each in originals):
        return False  # a rule is about the very values, however few
    if any(is_of_the_mix(each) or each.field for each in (anomaly, *measured)):
        return False  # which check sees such a fault depends on the table's other columns
    size = magnitude(anomaly)
    alike = [a for a in measured if (a.kind, a.aspect) == (anomaly.kind, anomaly.aspect)]
    if not alike:  # a filter may still bring out a shift in the mean
        return is_rate(anomaly) or size > _CHANGE_OF_UNIT
    one_for_one = flow.gain.then(_comparable(alike[0], anomaly)) is Gain.NONE
    return one_for_one and size > magnitude(alike[0]) * _SLACK_FACTOR + _SLACK


def is_copy(flow: Flow, anomaly: Anomaly) -> bool:
    """Whether the anomaly is just what was measured upstream, in kind and in size."""
    witness, sizes = flow.witness, (flow.size, magnitude(anomaly))
    alike = witness is not None and (witness.kind, witness.aspect) == (anomaly.kind, anomaly.aspect)
    return alike and max(sizes) <= min(sizes) * _SLACK_FACTOR + _SLACK


def fit_by_mix(flow: Flow, anomaly: Anomaly) -> float:
    """Lost or extra rows move a rate or a mean, if they are unlike the others and enough."""
    if flow.witness is None or anomaly.observed is None or anomaly.expected is None:
        return NEVER
    if not is_rate(anomaly):
        possible = magnitude(anomaly) <= flow.size
    elif anomaly.observed > anomaly.expected:
        possible = anomaly.observed <= anomaly.expected * math.exp(flow.size) * _SLACK_FACTOR + 0.02
    else:
        possible = anomaly.expected - anomaly.observed <= -math.expm1(-flow.size) * _SLACK_FACTOR
    return possible * EVEN * flow.weight * timing(flow.witness, anomaly)


def timing(cause: Anomaly, symptom: Anomaly) -> float:
    """Compares checks and not bucket dates, since a rebuilt table can rewrite its past."""
    if cause.aspect is Aspect.CHANGED:
        return float(shortly_before(cause.since, symptom))
    if cause.job:  # a run's start is known exactly
        return float(cause.since <= symptom.bad_at)
    if cause.healthy_at is None:
        return NEVER if cause.bucket and cause.since > symptom.bad_at else CERTAIN
    # A second look can find bad what had just passed as healthy.
    if cause.healthy_at >= symptom.bad_at and cause.bad_at > symptom.bad_at + _OVERLAP:
        return VERY_LIKELY if _unnoticed(cause, symptom) else NEVER
    outlasted = symptom.healthy_at is not None and symptom.healthy_at > cause.bad_at + _REBUILD
    # Lateness takes its time to cross a threshold; wrong data shows at the next rebuild.
    if not outlasted or cause.kind in (Kind.FRESHNESS, Kind.SCHEMA):
        return CERTAIN
    return UNLIKELY if cause.suspect else EVEN


def began_together(one: Anomaly, other: Anomaly) -> bool:
    first, second = sorted((one, other), key=lambda anomaly: anomaly.bad_at)
    healthy_at = second.since if second.job else second.healthy_at
    if first.bad_at == second.bad_at or (healthy_at and healthy_at < first.bad_at):
        return True
    # Some kinds are judged at once, and others only when their bucket has closed.
    width = max(_width(one), _width(other))
    return abs(one.since - other.since) < width / 2 and second.bad_at - first.bad_at <= width


def change_fits(derivation: Derivation, anomaly: Anomaly) -> bool:
    changed_at = derivation.changed_at
    return bool(derivation.previous_sql and changed_at and shortly_before(changed_at, anomaly))


def shortly_before(edit: datetime, anomaly: Anomaly) -> bool:
    last_good = anomaly.healthy_at or anomaly.since
    return last_good - _REBUILD < edit <= anomaly.bad_at + _REPORTED_LATE


def covers(silence: Silence, anomaly: Anomaly, now: datetime) -> bool:
    """After its end, a silence still covers the buckets that it overlaps."""
    if silence.start <= now < silence.end:
        return anomaly.asset == silence.asset or anomaly.bad_at >= silence.start
    if anomaly.bucket is None or anomaly.kind is Kind.FRESHNESS or now < silence.start:
        return False
    if anomaly.bad_at < silence.start:
        return False
    return anomaly.bucket[0] < silence.end and anomaly.bucket[1] > silence.start


def judges(monitors: Monitors, state: TableState, kind: Kind, column: str | None = None) -> bool:
    """Whether the table's silence about a kind of fault means anything."""
    settings = getattr(monitors, "schema_" if kind is Kind.SCHEMA else kind.value, None)
    if settings is None or kind in state.health.learning:
        return False
    if column is None or not isinstance(settings, ColumnSettings):
        return True
    return _any_match(settings.columns, column) and not _any_match(settings.exclude, column)


def past_healthy_table(
    flow: Flow, monitors: Monitors, state: TableState, has_past: bool
) -> Iterator[Flow]:
    """What is left of an effect on a table that was checked since and does not show it."""
    harm, column, field = flow.effect
    kind = _WATCHED_BY.get(harm)
    if kind is None or not judges(monitors, state, kind, column) or flow.witness is None:
        yield flow
    elif (
        field
        or flow.witness.check == RULE
        or is_of_the_mix(flow.witness)
        or flow.witness.relative_to
        or flow.witness.aspect is Aspect.ORPHANED
    ):
        yield _weakened(flow, ALMOST_CERTAIN)  # its totals would not show it
    elif harm is Harm.STALE:
        yield _weakened(flow, UNLIKELY if state.profile.timestamp else ASSUMED)
    elif flow.witness.bucket and not state.profile.timestamp and harm in _DILUTED:
        yield _weakened(flow, VERY_LIKELY)  # one bad day hardly shows in all the days
    elif not has_past and harm not in (Harm.NULLS, Harm.GONE, Harm.RETYPED, Harm.HELD):
        yield _weakened(flow, VERY_LIKELY)  # its past may have been rewritten too
    elif kind is Kind.VOLUME:
        yield _shrunk(flow, _rows_off(state.health, harm is Harm.FEWER))
    elif harm is Harm.NULLS:
        rates = (rate for name, rate in state.health.null_rates if name.casefold() == column)
        size = of_share(next(rates, 1.0))
        yield _shrunk(flow, min(size, _HIDDEN_NULLS) if has_past else size)
        # COALESCE may have turned them into a value that no monitor finds odd.
        yield flow._replace(effect=Effect(Harm.VALUES, column), weight=flow.weight * DOUBTFUL)
    elif harm is Harm.VALUES and flow.gain is Gain.ANY:  # a sum of wrong values may look ordinary
        yield _weakened(flow, _OVERLOOKED[Harm.SHIFTED])
    else:
        yield _weakened(flow, _OVERLOOKED.get(harm, UNLIKELY))


def _weakened(flow: Flow, strength: float) -> Flow:
    return flow._replace(weight=flow.weight * strength)


def _shrunk(flow: Flow, size: float) -> Flow:
    return flow._replace(weight=flow.weight * ASSUMED, size=min(flow.size, size), gain=Gain.LESS)


def _rows_off(health: Health, fewer: bool) -> float:
    """How far the rows may be from their usual number, which is taken to be mid-band."""
    if not (health.rows and health.rows_low and health.rows_high):
        return _HIDDEN_ROWS
    off = math.log(health.rows / math.sqrt(health.rows_low * health.rows_high))
    return max(0.0, -off if fewer else off)


def _comparable(cause: Anomaly, symptom: Anomaly) -> Gain:
    """Sizes measured over different stretches of data say less about each other."""
    if cause.bucket == symptom.bucket:
        return Gain.NONE
    return Gain.SOME if _width(cause) == _width(symptom) else Gain.MUCH


def _unnoticed(cause: Anomaly, symptom: Anomaly) -> bool:
    """Whether the cause was under way, with no monitor able to tell yet, when it looked healthy."""
    if cause.kind is Kind.FRESHNESS:
        return cause.since <= symptom.since + _width(symptom) / 2
    # A bucket is judged once it has closed and its rows have had their usual time to land.
    judged_by = cause.since + _width(cause) + max(_width(cause), _LANDING)
    return bool(cause.bucket) and cause.since <= symptom.since and symptom.bad_at < judged_by


def _width(anomaly: Anomaly) -> timedelta:
    return anomaly.bucket[1] - anomaly.bucket[0] if anomaly.bucket else timedelta(0)


def _any_match(patterns: Sequence[str], column: str) -> bool:
    return any(glob_matches(pattern, column) for pattern in patterns)


def edits_before(graph: Graph, asset: str, anomaly: Anomaly) -> list[Derivation]:
    """The statements that write the asset and changed shortly before the anomaly."""
    return [each for each in graph.derivations.get(asset, ()) if change_fits(each, anomaly)]
