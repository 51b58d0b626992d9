"""A table that is kept as one table for each day, read as their union."""

from datetime import UTC, date, timedelta

from observer.model.scans import Window
from observer.model.tables import SHARD_DAY, Family, Part, Table
from observer.warehouse.engines.base import Engine
from observer.warehouse.sql.buckets import PARTITION_SLACK
from observer.warehouse.timestamps import first_day


def shards_in(table: Table, window: Window | None) -> list[Part]:
    """Oldest first."""
    first, end = date.min, date.max
    if window and table.column(window.column) == SHARD_DAY:
        first, end = (first_day(window.edges[i], window.zone) for i in (0, -1))
    elif window:  # the shards' days may be those of another time zone
        first = first_day(window.edges[0] - PARTITION_SLACK, UTC)
        end = first_day(window.edges[-1], UTC) + timedelta(days=1)
    return [part for part in table.parts if part.day and first <= part.day < end]


def union(engine: Engine, table: Table, window: Window | None) -> str:
    """With no window, the newest shards that one query can take stand for them all."""
    shards = shards_in(table, window)
    shards = shards if window else shards[-engine.max_shards :]
    # The newest shard has every column, and so gives a type to the nulls of those that do not.
    newest = table.parts[-1]
    first = _select(engine, table, newest) + ("" if newest in shards else " WHERE 1 = 0")
    others = (_select(engine, table, shard) for shard in shards if shard != newest)
    return "(\n    " + "\n    UNION ALL ".join([first, *others]) + "\n  ) observer_shards"


def _select(engine: Engine, table: Table, shard: Part) -> str:
    day = engine.constants[Family.DATE] if engine.enforces_types else "'{0}'"
    stand_ins = {SHARD_DAY.name: day.format(shard.day), **dict.fromkeys(shard.lacks, "NULL")}
    columns = ", ".join(
        f"{stand_ins[name]} AS {engine.quote(name)}" if name in stand_ins else engine.quote(name)
        for name in (column.name for column in table.columns)
    )
    return f"SELECT {columns} FROM {engine.path(table.name._replace(table=shard.table))}"
