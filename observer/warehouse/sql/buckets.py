"""The SQL that picks a window's rows, and numbers their buckets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from observer.model.scans import TimestampFormat, Window
from observer.model.tables import Column, Family, Table
from observer.warehouse.engines.base import Engine
from observer.warehouse.sql import hours
from observer.warehouse.sql.operands import column_of
from observer.warehouse.timestamps import Scale, format_of, scale_of, zoned

_DAY = timedelta(days=1)
# How much older than its timestamp a row's partition may be, where they are different columns.
PARTITION_SLACK = 3 * _DAY
_SHORT_LADDER = 32
_LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class BucketSql:
    """`bounds` and `derived` see the table's columns. The rest see the derived ones too."""

    bounds: str
    number: str
    ends: tuple[str, ...]  # for each bucket, whether a row comes before its end
    newest: tuple[tuple[str, Scale], ...]  # aggregates, of which the latest counts
    hour: str | None  # of the local day
    derived: Mapping[str, str] = field(default_factory=dict)  # by alias
    exact_bounds: str | None = None

    @property
    def count(self) -> int:
        return len(self.ends)

    def inline(self, sql: str) -> str:
        """In terms of the table's own columns."""
        for alias, derived in self.derived.items():
            sql = sql.replace(alias, derived)
        return sql


class _Division(NamedTuple):
    bounds: str
    number: str
    ends: tuple[str, ...]


def buckets_of(engine: Engine, table: Table, window: Window) -> BucketSql:
    column = column_of(table, window.column)
    form = format_of(engine, column, window.format)
    # In UTC, since two readings of a repeated hour are equal as long as they share a zone.
    edges = tuple(edge.astimezone(UTC) for edge in window.edges)
    return _buckets(engine, column, form, edges, window.zone)


@lru_cache(maxsize=256)  # the tables of one cycle mostly share their edges
def _buckets(
    engine: Engine,
    column: Column,
    form: TimestampFormat | None,
    edges: tuple[datetime, ...],
    zone: tzinfo,
) -> BucketSql:
    name = engine.quote(column.name)
    if form == "iso":
        return _text_buckets(engine, column, edges, zone)
    scale = scale_of(engine, column.family, form, zone)
    latest = engine.latest.format(name)
    newest = latest if form else engine.fetched_time.format(latest)
    hour = hours.of_column(engine, column, scale, edges, zone)
    return BucketSql(*_divide(engine, name, scale, edges), ((newest, scale),), hour)


def _text_buckets(
    engine: Engine, column: Column, edges: Sequence[datetime], zone: tzinfo
) -> BucketSql:
    """ISO text may have a T or a space, and an offset or none, even within one column.

    Only its date sorts reliably. That bounds the bare column, and a normal form does the rest.
    """
    name = engine.quote(column.name)
    has_offset = f"{name} LIKE '%Z' OR {name} LIKE '%:%+%' OR {name} LIKE '%:%-%'"
    in_utc, on_the_wall = (scale_of(engine, Family.TEXT, "iso", z) for z in (UTC, zone))
    utc = _divide(engine, "observer_utc", in_utc, edges)
    wall = _divide(engine, "observer_wall", on_the_wall, edges)
    return BucketSql(
        bounds=_between(
            name, [f"'{(edges[0] - _DAY).date()}'", f"'{(edges[-1] + 2 * _DAY).date()}'"]
        ),
        derived={
            "observer_utc": f"CASE WHEN {has_offset} THEN {engine.utc_text.format(name)} END",
            "observer_wall": f"CASE WHEN NOT ({has_offset}) THEN REPLACE({name}, 'T', ' ') END",
        },
        exact_bounds=f"{utc.bounds} OR {wall.bounds}",
        number=f"CASE WHEN observer_wall IS NULL THEN {utc.number} ELSE {wall.number} END",
        ends=tuple(map("{} OR {}".format, utc.ends, wall.ends)),
        hour=hours.of_text(engine, "observer_utc", "observer_wall", in_utc, edges, zone),
        newest=(("MAX(observer_utc)", in_utc), ("MAX(observer_wall)", on_the_wall)),
    )


def _divide(engine: Engine, name: str, scale: Scale, edges: Sequence[datetime]) -> _Division:
    # Wall clocks run backwards when daylight saving ends, and edges must not.
    positions = list(accumulate(map(scale.position, edges), max))
    constants = [scale.write(position) for position in positions]
    ends = tuple(f"{name} < {constant}" for constant in constants[1:])
    if engine.search is None or len(edges) <= _SHORT_LADDER:
        return _Division(_between(name, constants), _ladder(name, constants), ends)
    if isinstance(positions[0], int):
        value, numbers = engine.as_float.format(name), positions
    else:
        value = engine.as_seconds.format(name)
        numbers = [int(zoned(position, UTC).timestamp()) for position in positions]
    starts = {number: bucket for bucket, number in enumerate(numbers[:-1])}
    found = engine.search.format(value, edges=list(starts), buckets=list(starts.values()))
    return _Division(_between(name, constants), found, ends)


def _between(name: str, constants: Sequence[str]) -> str:
    return f"{name} >= {constants[0]} AND {name} < {constants[-1]}"


def _ladder(name: str, constants: Sequence[str], first: int = 0) -> str:
    """A balanced search: a thousand buckets cost a row about ten comparisons."""
    count = len(constants) - 1
    if count <= 1:
        return str(first)
    if count <= 4:
        steps = (f"WHEN {name} < {constants[i]} THEN {first + i - 1}" for i in range(1, count))
        return f"CASE {' '.join(steps)} ELSE {first + count - 1} END"
    half = count // 2
    earlier = _ladder(name, constants[: half + 1], first)
    later = _ladder(name, constants[half:], first + half)
    return f"CASE WHEN {name} < {constants[half]} THEN {earlier} ELSE {later} END"


def partition_filter(engine: Engine, table: Table, window: Window | None) -> str | None:
    """For a table that refuses queries without one, unless the window's bounds already are one."""
    if table.partition_column is None:
        return None
    # One that is not listed is a pseudo-column that holds the time of loading.
    column = table.column(table.partition_column) or Column(
        table.partition_column, "", Family.TIMESTAMPTZ
    )
    if window and table.column(window.column) == column:
        return None
    if column.family.is_temporal:
        scale = scale_of(engine, column.family, format_of(engine, column, None), UTC)
        start = window.edges[0] - PARTITION_SLACK if window else _LONG_AGO
        least = scale.write(scale.position(start))
    else:
        least = "''" if column.family == Family.TEXT else str(1 - 2**63)
    name = engine.quote(column.name)
    return f"({name} >= {least} OR {name} IS NULL)"
