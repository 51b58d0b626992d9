"""The ways in which a table can be wrong, and how they relate to what the monitors report."""

import math
from dataclasses import replace
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from observer.diagnose.propagation.strengths import (
    ASSUMED,
    CERTAIN,
    DOUBTFUL,
    EVEN,
    LIKELY,
    PLAUSIBLE,
    VERY_LIKELY,
)
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.scans import Metric


class Harm(IntEnum):
    STALE = auto()  # nothing new arrives
    FEWER = auto()  # rows are missing
    MORE = auto()  # there are extra rows
    REPEATED = auto()  # there are extra rows, known to be copies
    BROKEN = auto()  # it cannot be read at all
    FAILING = auto()  # the job that writes it cannot succeed
    HELD = auto()  # its job has not finished, so a scheduler may hold back the next ones
    LOADED = auto()  # its job has more to read than usual
    NULLS = auto()  # this and the rest are about one column
    VALUES = auto()
    SHIFTED = auto()  # an aggregate over the wrong set of rows
    GONE = auto()
    RETYPED = auto()


class Effect(NamedTuple):
    harm: Harm
    column: str | None = None  # case-folded. None: the whole table, or any column of it
    field: str | None = None  # within the column. None: all of it

    @property
    def in_column(self) -> bool:
        return self.harm >= Harm.NULLS

    @property
    def changes_data(self) -> bool:
        return self.harm not in (Harm.HELD, Harm.LOADED)


class Gain(Enum):
    """How much larger a fault can come out than it went in.

    The value is the power by which belief in an explanation falls once the symptom is too large.
    """

    NONE = 5.0  # rows and values pass one for one
    LESS = 4.0  # they are mixed with others, as in a union
    SOME = 0.8  # a filter or a join may concentrate it
    MUCH = 0.35  # an aggregate may amplify it
    ANY = 0.0  # sizes cannot be compared

    def then(self, other: "Gain") -> "Gain":
        return self if self.value <= other.value else other


class Step(NamedTuple):
    """An effect that follows from something, and how much to believe that it does."""

    effect: Effect
    weight: float = 1.0
    gain: Gain = Gain.NONE
    certain: bool = True  # if not, it is in a blast radius only once a symptom confirms it
    verbatim: bool = False  # the column is copied, so what is wrong in it stays as it is


STALE, FEWER, MORE, REPEATED, BROKEN, FAILING, HELD, LOADED = (
    Effect(harm) for harm in Harm if harm < Harm.NULLS
)

_STOPPED = (Step(STALE), Step(FEWER), Step(HELD))
_TABLE_EFFECTS: dict[tuple[Kind, Aspect], tuple[Step, ...]] = {
    (Kind.FRESHNESS, Aspect.STALE): (Step(STALE), Step(FEWER), Step(HELD, EVEN)),
    (Kind.VOLUME, Aspect.LOW): (Step(FEWER),),
    (Kind.VOLUME, Aspect.HIGH): (Step(MORE),),
    (Kind.VOLUME, Aspect.CHANGED): (Step(FEWER), Step(MORE), Step(Effect(Harm.NULLS), PLAUSIBLE)),
    (Kind.DUPLICATES, Aspect.HIGH): (Step(REPEATED),),
    (Kind.JOB_FAILURE, Aspect.FAILED): _STOPPED,
    (Kind.JOB_FAILURE, Aspect.MISSED): _STOPPED,
    (Kind.DURATION, Aspect.OVERRUNNING): _STOPPED,
    (Kind.DURATION, Aspect.SLOW): (Step(HELD, DOUBTFUL),),  # it completed, so its data is right
}

# What a table-level anomaly can be a sign of.
_TABLE_SIGNS: dict[tuple[Kind, Aspect], tuple[Step, ...]] = {
    (Kind.FRESHNESS, Aspect.STALE): (
        Step(STALE, CERTAIN, Gain.ANY),
        Step(FEWER, LIKELY, Gain.SOME),
    ),
    (Kind.VOLUME, Aspect.LOW): (Step(FEWER), Step(STALE, CERTAIN, Gain.ANY)),
    (Kind.VOLUME, Aspect.HIGH): (Step(MORE), Step(REPEATED)),
    (Kind.DUPLICATES, Aspect.HIGH): (Step(REPEATED), Step(MORE, VERY_LIKELY)),
    (Kind.JOB_FAILURE, Aspect.FAILED): (Step(FAILING, CERTAIN, Gain.ANY),),
    (Kind.JOB_FAILURE, Aspect.MISSED): (
        Step(HELD, CERTAIN, Gain.ANY),
        Step(FAILING, LIKELY, Gain.ANY),
    ),
    (Kind.DURATION, Aspect.OVERRUNNING): (
        Step(LOADED, LIKELY, Gain.SOME),
        Step(HELD, EVEN, Gain.ANY),
    ),
    (Kind.DURATION, Aspect.SLOW): (Step(LOADED, LIKELY, Gain.SOME),),
}

# What an anomaly in a column can be a sign of, in that column.
_Signs = tuple[tuple[Harm, float, Gain], ...]
_WRONG_VALUES = (Harm.VALUES, CERTAIN, Gain.ANY)
_COLUMN_SIGNS: dict[tuple[Kind, Aspect], _Signs] = {
    (Kind.NULLS, Aspect.HIGH): (
        (Harm.NULLS, CERTAIN, Gain.NONE),
        (Harm.VALUES, EVEN, Gain.SOME),  # NULLIF, TRY_CAST, a CASE without ELSE
        (Harm.SHIFTED, EVEN, Gain.SOME),
    ),
    (Kind.NULLS, Aspect.LOW): (_WRONG_VALUES, (Harm.SHIFTED, EVEN, Gain.SOME)),
    (Kind.VALUES, Aspect.CORRUPTED): (_WRONG_VALUES,),
    (Kind.VALUES, Aspect.ORPHANED): (_WRONG_VALUES,),
    # A balance may turn negative when rows are lost.
    (Kind.VALUES, Aspect.NEGATIVES): (_WRONG_VALUES, (Harm.SHIFTED, DOUBTFUL, Gain.SOME)),
    (Kind.VALUES, Aspect.EMPTIES): (_WRONG_VALUES, (Harm.NULLS, LIKELY, Gain.SOME)),  # COALESCE
    (Kind.VALUES, Aspect.MISSHAPEN): (
        (Harm.GONE, CERTAIN, Gain.ANY),
        (Harm.RETYPED, CERTAIN, Gain.ANY),
    ),
    (Kind.SCHEMA, Aspect.RETYPED): ((Harm.RETYPED, CERTAIN, Gain.ANY),),
    (Kind.SCHEMA, Aspect.DROPPED): ((Harm.GONE, CERTAIN, Gain.ANY),),
    (Kind.SCHEMA, Aspect.RENAMED): ((Harm.GONE, CERTAIN, Gain.ANY),),
}
_NUMBER_SIGNS: _Signs = (
    _WRONG_VALUES,
    (Harm.SHIFTED, VERY_LIKELY, Gain.SOME),
    (Harm.NULLS, PLAUSIBLE, Gain.SOME),  # COALESCE
)
_OF_ANY_ROWS = (Aspect.UNSPECIFIED, Aspect.DIVERGED)
_SCHEMA_HARM = {Aspect.RETYPED: Harm.RETYPED}

_HOLDS_BACK_SECONDS = 900  # a shorter delay is within the grace of the jobs that wait for it
_LARGEST_LOSS = 0.9  # beyond this, so few rows are left that their exact number is noise


def effects_of(anomaly: Anomaly) -> tuple[Step, ...]:
    """What the readers of the anomaly's table will meet."""
    if anomaly.blocks:
        return (*effects_of(replace(anomaly, blocks=False)), *_STOPPED)
    column = folded(anomaly.column)
    if anomaly.kind is Kind.SCHEMA:
        harm = _SCHEMA_HARM.get(anomaly.aspect, Harm.GONE)
        return (Step(Effect(harm, column) if column else BROKEN),)
    if anomaly.kind is Kind.NULLS and anomaly.aspect is Aspect.HIGH:
        return (Step(Effect(Harm.NULLS, column, anomaly.field)),)
    if anomaly.aspect in _OF_ANY_ROWS:
        return Step(Effect(Harm.VALUES)), Step(FEWER, PLAUSIBLE), Step(MORE, PLAUSIBLE)
    if anomaly.kind in (Kind.NULLS, Kind.VALUES):
        wrong = map(folded, columns_of(anomaly) or [""])
        return tuple(Step(Effect(Harm.VALUES, each, anomaly.field)) for each in wrong)
    if anomaly.kind is Kind.VOLUME and anomaly.observed == 0 and not anomaly.partial:
        return (Step(FEWER), Step(STALE))
    if anomaly.aspect is Aspect.SLOW and excess(anomaly) < _HOLDS_BACK_SECONDS:
        return ()
    return _TABLE_EFFECTS.get((anomaly.kind, anomaly.aspect), ())


def effects_when(anomaly: Anomaly, cause: Effect | None) -> tuple[Step, ...]:
    """The same, once its cause is known: a segment that was only renamed has lost no rows."""
    is_relabelled = anomaly.segment and anomaly.kind is Kind.VOLUME and cause and cause.in_column
    return (Step(cause),) if is_relabelled and cause else effects_of(anomaly)


def signs_of(anomaly: Anomaly, clock: str | None) -> list[Step]:
    """The effects that can appear as this anomaly, on a table whose rows `clock` dates."""
    if anomaly.aspect is Aspect.CHANGED:
        return []
    signs = _direct_signs(anomaly, clock)
    if is_of_the_mix(anomaly) or anomaly.relative_to:  # a filter's ratio follows the mix
        signs += (Step(rows, PLAUSIBLE, Gain.ANY) for rows in (FEWER, MORE, REPEATED))
        if anomaly.segment:  # its rows may have moved to or from another segment
            column, field = anomaly.segment.dimension
            signs += _in_column(
                ((Harm.VALUES, VERY_LIKELY, Gain.ANY), (Harm.NULLS, LIKELY, Gain.ANY)),
                column,
                field,
            )
        if clock and anomaly.column != clock:
            signs.append(Step(Effect(Harm.VALUES, folded(clock)), ASSUMED, Gain.ANY))
    return signs


def is_of_the_mix(anomaly: Anomaly) -> bool:
    """Whether it is about which rows there are, so that losing or gaining any may cause it."""
    return anomaly.partial or anomaly.aspect in (Aspect.RELABELLED, Aspect.FROZEN, Aspect.DISPLACED)


def _direct_signs(anomaly: Anomaly, clock: str | None) -> list[Step]:
    key = anomaly.kind, anomaly.aspect
    if key in _TABLE_SIGNS:
        signs = list(_TABLE_SIGNS[key])
        if clock and anomaly.kind in (Kind.FRESHNESS, Kind.VOLUME):
            # A row with no date, or a wrong one, is counted in no bucket or in another.
            signs.append(Step(Effect(Harm.VALUES, folded(clock)), LIKELY, Gain.ANY))
            if anomaly.aspect is not Aspect.HIGH:
                signs.append(Step(Effect(Harm.NULLS, folded(clock)), VERY_LIKELY, Gain.SOME))
        if anomaly.kind is Kind.DUPLICATES and isinstance(anomaly.series, Metric):
            # Wrong values in a key make rows collide.
            collide = ((Harm.VALUES, PLAUSIBLE, Gain.ANY),)
            signs += (sign for name in anomaly.series.columns for sign in _in_column(collide, name))
        return signs
    if anomaly.column is None and anomaly.kind is Kind.SCHEMA:
        return [Step(BROKEN, CERTAIN, Gain.ANY)]
    in_any = _COLUMN_SIGNS.get(key, _NUMBER_SIGNS)
    signs = [s for c in columns_of(anomaly) or [""] for s in _in_column(in_any, c, anomaly.field)]
    if anomaly.aspect in _OF_ANY_ROWS:
        signs += (Step(rows, LIKELY, Gain.ANY) for rows in (FEWER, MORE, REPEATED))
    return signs


def columns_of(anomaly: Anomaly) -> tuple[str, ...]:
    """Its column, or all that its rule or business metric names."""
    if anomaly.name and isinstance(anomaly.series, Metric):
        return anomaly.series.columns
    return (anomaly.column,) if anomaly.column else ()


def is_absence(anomaly: Anomaly) -> bool:
    """Whether all that is wrong is that rows have not come."""
    is_short = (anomaly.kind, anomaly.aspect) == (Kind.VOLUME, Aspect.LOW)
    return is_short or anomaly.kind in (Kind.FRESHNESS, Kind.JOB_FAILURE, Kind.DURATION)


def _in_column(signs: _Signs, column: str | None, field: str | None = None) -> list[Step]:
    """An effect on that field, on all of its column, or on any column."""
    places = dict.fromkeys(((folded(column), field), (folded(column), None), (None, None)))
    return [
        Step(Effect(harm, *place), weight, gain) for harm, weight, gain in signs for place in places
    ]


def magnitude(anomaly: Anomaly) -> float:
    """The size of a fault as a log ratio, so that halving, doubling and 50% null are all ln 2."""
    observed, expected = anomaly.observed, anomaly.expected
    if observed is None or expected is None or anomaly.kind not in _MEASURED:
        return of_share(anomaly.size if anomaly.kind in _MEASURED else 1.0)
    low, high = sorted((abs(observed), abs(expected)))
    if anomaly.kind is Kind.DUPLICATES:
        return of_share(anomaly.size)
    if is_rate(anomaly):
        return of_share((high - low) / (1 - low) if low < 1 else 0.0)
    if anomaly.kind is Kind.VALUES and low > 0:
        return math.log(high / low)
    return of_share(1 - low / high if high else 0.0)


def least_magnitude(anomaly: Anomaly) -> float:
    """That of a cause which would be enough, if it hit just the rows in question."""
    return of_share(anomaly.size) if anomaly.partial else magnitude(anomaly)


def excess(anomaly: Anomaly) -> float:
    """The rows or seconds beyond the usual. With no figures, there may be any number."""
    if anomaly.observed is None or anomaly.expected is None:
        return math.inf
    return anomaly.observed - anomaly.expected


def of_share(share: float) -> float:
    return -math.log1p(-min(share, _LARGEST_LOSS))


def is_rate(anomaly: Anomaly) -> bool:
    """Whether its figures are shares of the rows."""
    return anomaly.kind is Kind.NULLS or (
        anomaly.kind is Kind.VALUES and anomaly.aspect not in (Aspect.LOW, Aspect.HIGH)
    )


def places(anomaly: Anomaly) -> tuple[str, ...]:
    """The tables that it is on: its own, or all that its job writes."""
    return (anomaly.asset,) if anomaly.asset else anomaly.outputs


def folded(column: str | None) -> str | None:
    """SQL may spell a column in another case than the catalog did before the column vanished."""
    return column.casefold() if column else None


_MEASURED = (Kind.VOLUME, Kind.NULLS, Kind.VALUES, Kind.DUPLICATES, Kind.DURATION)
