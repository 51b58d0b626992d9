"""How one asset is made from others.

Fresh from SQL, tables go by their dotted names. In the graph they go by asset id.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

FRESHNESS = "freshness"  # as the generic kind of a test


class Role(StrEnum):
    """What a source column does for its reader."""

    VALUE = "value"
    AGGREGATE = "aggregate"  # a value edge that passes through an aggregate function
    JOIN = "join"
    OUTER_JOIN = "outer_join"  # a key whose mismatch leaves nulls instead of losing rows
    FILTER = "filter"
    GROUP = "group"
    ORDER = "order"  # window keys and sort keys

    @property
    def carries_value(self) -> bool:
        return self in (Role.VALUE, Role.AGGREGATE)


class ColumnEdge(NamedTuple):
    source: str
    target: str | None  # None: it decides which rows the reader has, or the reader is an exposure
    role: Role


class FieldEdge(NamedTuple):
    """A column edge that reads only one field of a JSON or struct column."""

    edge: ColumnEdge
    field: str  # a dotted path


class Join(NamedTuple):
    """An equality between a column of one input and a column of another."""

    column: str
    other: str  # the other input, named as `Input.source` is
    other_column: str


@dataclass(frozen=True, slots=True)
class Input:
    """One table that is read, and how."""

    source: str
    columns: frozenset[ColumnEdge] = frozenset()
    optional: bool = False  # only behind an outer join or a scalar subquery: lost rows become nulls
    filtered: bool = False  # behind a filter or an inner join, which may drop any of its rows
    negated: bool = False  # behind NOT EXISTS, NOT IN or EXCEPT: fewer rows here give more there
    unioned: bool = False  # one of several branches, so it supplies only part of the rows
    partial: bool = (
        False  # column lineage is unresolved: assume that every column feeds every column
    )
    grouped: bool = False  # its rows are all merged by GROUP BY or DISTINCT on their way
    named: frozenset[str] = frozenset()  # columns with no edge whose loss still breaks the SQL
    # An edge of `columns` that is listed here reads nothing of its column but the listed fields.
    fields: frozenset[FieldEdge] = frozenset()
    joins: frozenset[Join] = frozenset()  # each is listed on both of its inputs


@dataclass(frozen=True, slots=True)
class Derivation:
    """One statement, model or job that writes `target`."""

    target: str
    inputs: tuple[Input, ...]
    columns: tuple[str, ...] = ()  # what it writes, in order, as far as that is known
    tallies: frozenset[str] = frozenset()  # aggregates such as count(*): they move with the rows
    copies: frozenset[str] = frozenset()  # those that are one source column, passed on unchanged
    grouped: bool = False  # GROUP BY or DISTINCT stands between input rows and output rows
    unresolved: str | None = None  # why column lineage is partial
    sql: str | None = None
    line: int | None = None
    origin: str = "sql"  # the kind of source that reported it
    location: str | None = None  # the file, dbt node, job or log that it came from
    seen_at: datetime | None = None
    previous_sql: str | None = None  # the text before its last change, formatting aside
    changed_at: datetime | None = None  # when that change was first seen


@dataclass(frozen=True, slots=True)
class Exposure:
    """A dashboard, model, application or reader. It is the target of a derivation, like a table."""

    id: str
    name: str
    type: str
    url: str | None = None
    user: str | None = None  # for a reader found in a query log
    last_used: datetime | None = None
    label: str | None = None  # shown in place of its name


class DataTest(NamedTuple):
    """A test of an asset that some other tool runs."""

    job: str
    name: str
    generic: str | None = None  # such as not_null
    column: str | None = None


class LoadedAt(NamedTuple):
    """How a dbt source tells the time of its last load, where a column alone does not."""

    expression: str | None = None
    where: str | None = None
    query: str | None = None


@dataclass(frozen=True, slots=True)
class Annotation:
    """What a source of lineage says about an asset besides its edges."""

    asset: str
    owners: tuple[str, ...] = ()
    tags: frozenset[tuple[str, str]] = frozenset()  # (column, tag)
    timestamp: str | None = None  # dbt's loaded_at_field
    max_age_seconds: float | None = None  # dbt's freshness limit
    keys: tuple[tuple[str, ...], ...] = ()  # stated to be unique, by dbt's tests or constraints
    loaded_at: LoadedAt | None = None
    tests: tuple[DataTest, ...] = ()
    abandoned: bool = False  # production no longer builds it, or never did
    successor: str | None = None  # the asset that is built in its place


class Definition(NamedTuple):
    """Something in a catalog that bears on lineage, and is no view."""

    kind: str  # routine, partition, or table for one that says where its rows come from
    schema: str
    name: str
    text: str  # its SQL, empty if unreadable now; for a partition, the name of the whole table
