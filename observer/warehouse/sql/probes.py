"""The small queries that are asked beside a scan."""

from datetime import UTC, datetime
from typing import NamedTuple

from observer.model.scans import ForeignKey, Scan, Window
from observer.model.tables import SHARD_DAY, Column, Family, Table
from observer.warehouse.engines.base import Engine
from observer.warehouse.sql.buckets import buckets_of
from observer.warehouse.sql.operands import column_of, column_operand
from observer.warehouse.sql.source import Source, filtered

UNDATED = -1  # in place of a bucket's number
LONGEST_DOCUMENT = 20_000  # characters
UNMATCHED = "COALESCE(observer_found, 0) = 0"  # ClickHouse fills such a row with zeros, not nulls
_SAMPLES = 20
_FIRST_REAL_YEAR = datetime(1971, 1, 1, tzinfo=UTC)
_NUMERIC = {Family.INTEGER, Family.NUMBER}


def newest_query(engine: Engine, table: Table, window: Window, where: str | None) -> str:
    selected = ", ".join(sql for sql, _ in buckets_of(engine, table, window).newest)
    rows = Source(engine, Scan(table, (), window, where)).sql()
    return f"SELECT {selected} AS observer_probe\nFROM ({rows}) observer_rows"


def count_query(engine: Engine, table: Table, limit: int) -> str:
    rows = engine.limited("1 AS observer_probe", filtered(engine, table, None, None), limit)
    return f"SELECT COUNT(*) FROM ({rows}) observer_rows"


def presence_query(engine: Engine, table: Table) -> str:
    name = table.name._replace(table=table.parts[-1].table) if table.is_sharded else table.name
    return f"SELECT 1 AS observer_probe FROM {engine.path(name)} WHERE 1 = 0"


def sample_query(engine: Engine, table: Table, column: Column) -> str:
    name = engine.quote(column.name)
    filled = f"{engine.as_text.format(name)} NOT IN ('', '0')"
    rows = filtered(engine, table, None, None, filled)
    return engine.limited(f"{name} AS observer_probe", rows, _SAMPLES)


def recount_query(engine: Engine, table: Table, window: Window, where: str | None) -> str:
    """Its rows are: bucket or UNDATED, and row count."""
    dated = Source(engine, Scan(table, (), window, where)).sql()
    counts = (
        f"SELECT observer_bucket, COUNT(*) FROM ({dated}) observer_rows\nGROUP BY observer_bucket"
    )
    if table.column(window.column) == SHARD_DAY:
        return counts
    undated = filtered(engine, table, None, where, is_undated(engine, table, window))
    return f"{counts}\nUNION ALL SELECT {UNDATED}, COUNT(*) FROM {undated}"


def is_undated(engine: Engine, table: Table, window: Window) -> str:
    """On the bare column, so that an index or the partitions answer it."""
    name = engine.quote(column_of(table, window.column).name)
    scale = buckets_of(engine, table, window).newest[0][1]
    return f"({name} IS NULL OR {name} < {scale.write(scale.position(_FIRST_REAL_YEAR))})"


def documents_query(engine: Engine, scan: Scan, column: Column, limit: int) -> str | None:
    """Its rows are JSON texts. None if the engine cannot write the column as JSON."""
    source = Source(engine, scan)
    operand = source.operand(column.name)
    if not operand or not operand.text:
        return None
    fits = f"{engine.length.format(operand.text)} <= {LONGEST_DOCUMENT}"
    rows = f"({source.sql()}) observer_rows WHERE {operand.value} IS NOT NULL AND {fits}"
    return engine.limited(f"{operand.text} AS observer_probe", rows, limit)


def orphans_query(engine: Engine, scan: Scan, key: ForeignKey) -> str:
    """Its rows are: bucket, rows that have a key, and those of them that have no parent."""
    source = Source(engine, scan)
    source.expose(key.columns)
    join = parent_join(engine, scan.table, key)
    return f"""SELECT observer_bucket, COUNT(*) AS observer_keyed,
  COUNT(CASE WHEN {UNMATCHED} THEN 1 END) AS observer_orphaned
FROM ({source.sql()}) observer_rows
{join.sql}
WHERE {join.has_key}
GROUP BY observer_bucket"""


class ParentJoin(NamedTuple):
    sql: str
    has_key: str


def parent_join(engine: Engine, table: Table, key: ForeignKey) -> ParentJoin:
    pairs = [
        _join_keys(engine, column_of(table, ours), column_of(key.parent, theirs))
        for ours, theirs in zip(key.columns, key.parent_columns, strict=True)
    ]
    listed = ", ".join(f"{theirs} AS observer_key{i}" for i, (_, theirs) in enumerate(pairs))
    parents = filtered(engine, key.parent, None, None, *(f"{p} IS NOT NULL" for _, p in pairs))
    matched = " AND ".join(f"{ours} = observer_key{i}" for i, (ours, _) in enumerate(pairs))
    sql = f"""LEFT JOIN (
  SELECT DISTINCT {listed}, 1 AS observer_found FROM {parents}
) observer_parents ON {matched}"""
    return ParentJoin(sql, " AND ".join(f"{ours} IS NOT NULL" for ours, _ in pairs))


def violations_query(sql: str) -> str:
    """Counts the rows of a query that has been checked."""
    return f"SELECT COUNT(*) AS observer_probe FROM (\n{sql}\n) observer_violations"


def _join_keys(engine: Engine, one: Column, other: Column) -> tuple[str, str]:
    """Columns of unlike types are compared as text."""
    first, second = column_operand(engine, one), column_operand(engine, other)
    families = {one.family, other.family}
    is_alike = families <= _NUMERIC or (
        len(families) == 1 and (one.family is not Family.OTHER or one.type == other.type)
    )
    if is_alike or not first.text or not second.text:
        return first.value, second.value
    return first.text, second.text
