"""Tables as a warehouse's catalog describes them."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from observer.model.names import TableName


class Family(StrEnum):
    """Column types, as coarsely as the monitors need them."""

    INTEGER = "integer"
    NUMBER = "number"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    TIMESTAMPTZ = "timestamptz"
    OTHER = "other"  # JSON, arrays, binary and the like: only their nulls are counted

    @property
    def is_temporal(self) -> bool:
        return self in (Family.DATE, Family.TIMESTAMP, Family.TIMESTAMPTZ)


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: str  # as the warehouse spells it
    family: Family
    is_nested: bool = False  # JSON, a variant, a struct or a map: it may have fields
    is_float: bool = False  # it can hold NaN or infinity


SHARD_DAY = Column("_shard_date", "DATE", Family.DATE)  # the day in the name of a row's shard


class Part(NamedTuple):
    """A table that holds some of another's rows: a date shard, or a child that inherits."""

    schema: str
    table: str
    day: date | None = None  # of a shard
    lacks: tuple[str, ...] = ()  # columns of the newest shard


@dataclass(frozen=True, slots=True)
class Table:
    name: TableName
    columns: tuple[Column, ...]
    is_view: bool = False
    definition: str | None = None  # of a view or a materialized view; empty if unreadable now
    row_estimate: int | None = None
    partition_column: str | None = None  # every query filters on it, to bound what it reads
    keys: tuple[tuple[str, ...], ...] = ()  # declared unique, and not enforced by the engine
    parts: tuple[Part, ...] = ()  # shards oldest first
    change_mark: str | None = None  # differs once its rows have changed; None if unknown

    @property
    def id(self) -> str:
        return self.name.id

    @property
    def is_sharded(self) -> bool:
        return self.partition_column == SHARD_DAY.name

    def column(self, name: str) -> Column | None:
        """The column of that name, in any letter case, an exact match first."""
        for column in self.columns:
            if column.name == name:
                return column
        return next((c for c in self.columns if c.name.casefold() == name.casefold()), None)


@dataclass(frozen=True, slots=True)
class Defaults:
    """What a connection assumes for the parts of a name that are left out."""

    catalog: str
    schema: str
    dialect: str | None  # sqlglot's name for it
