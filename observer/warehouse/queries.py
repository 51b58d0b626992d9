"""The query that counts a metric's rows by segment."""

from collections.abc import Iterable, Sequence

from observer.model.scans import Scan, Stat
from observer.model.tables import Column, Family
from observer.warehouse.engines.base import Engine
from observer.warehouse.sql.aggregates import NEVER, condition
from observer.warehouse.sql.buckets import Buckets, buckets_of
from observer.warehouse.sql.operands import column_of, column_operand
from observer.warehouse.sql.source import filtered

MAX_SEGMENTS = 50  # a column with more distinct values does not divide rows into segments


def segments_query(engine: Engine, scan: Scan, columns: Sequence[Column]) -> str:
    """Its rows are: bucket, index into `columns`, value, row count, hits.

    The table is read once, and each row is counted once for each column.
    """
    buckets = buckets_of(engine, scan.table, scan.window) if scan.window else None
    names, hit, ranks = [column.name for column in columns], "1 = 0", []
    for metric in scan.metrics[:1]:
        counted = [column_of(scan.table, name) for name in metric.columns]
        names += [column.name for column in counted]
        if metric.stat == Stat.DUPLICATES:
            hit = "observer_rank > 1"
            ranks = [f"{_rank(engine, counted, buckets)} AS observer_rank"]
        else:
            hit = condition(engine, metric.stat, column_operand(engine, counted[0])) or NEVER
    values = " ".join(f"WHEN {i} THEN {_shown(engine, c)}" for i, c in enumerate(columns))
    indexes = " UNION ALL ".join(f"SELECT {i} AS observer_index" for i in range(len(columns)))
    keys = "observer_bucket, observer_index, observer_value"
    return f"""SELECT {keys}, total, hits FROM (
  SELECT {keys}, total, hits, MAX(place) OVER (PARTITION BY observer_index) AS variety FROM (
    SELECT {keys}, COUNT(*) AS total, SUM(observer_hit) AS hits,
      DENSE_RANK() OVER (PARTITION BY observer_index ORDER BY observer_value) AS place
    FROM (
      SELECT observer_bucket, observer_index, CASE observer_index {values} END AS observer_value,
        CASE WHEN {hit} THEN 1 ELSE 0 END AS observer_hit
      FROM {_rows(engine, scan, buckets, names, ranks)}
      CROSS JOIN ({indexes}) wanted
    ) spread GROUP BY {keys}
  ) counted
) ranked WHERE variety <= {MAX_SEGMENTS}"""


def _rows(
    engine: Engine, scan: Scan, buckets: Buckets | None, names: Iterable[str], more: Sequence[str]
) -> str:
    """A subquery with each row's bucket, the named columns, and what the timestamp needs."""
    if scan.window:
        names = [*names, column_of(scan.table, scan.window.column).name]
    columns = [engine.quote(name) for name in dict.fromkeys(names)]
    selected = [f"{buckets.number if buckets else 0} AS observer_bucket", *columns, *more]
    if buckets and buckets.derived:
        selected += ["observer_utc", "observer_wall"]
    source = _source(engine, scan, buckets, columns)
    return f"(\n  SELECT {', '.join(selected)}\n  FROM {source}\n) scanned"


def _source(engine: Engine, scan: Scan, buckets: Buckets | None, columns: Sequence[str]) -> str:
    """What follows FROM."""
    bounds = buckets.bounds if buckets else None
    source = filtered(engine, scan.table, scan.window, scan.where, bounds)
    if buckets and buckets.derived:
        selected = ", ".join([*columns, *(f"{sql} AS {a}" for a, sql in buckets.derived.items())])
        return f"(SELECT {selected} FROM {source}) dated WHERE {buckets.exact_bounds}"
    return source


def _rank(engine: Engine, key: Sequence[Column], buckets: Buckets | None) -> str:
    """Numbers the rows of a bucket that share a key. Null where a part of the key is."""
    names = [engine.quote(column.name) for column in key]
    whole = " AND ".join(f"{name} IS NOT NULL" for name in names)
    # Some engines take a constant for the position of a column.
    alike = [buckets.number, *names] if buckets and not buckets.number.isdigit() else names
    window = f"PARTITION BY {', '.join(alike)} ORDER BY {names[0]}"
    return f"CASE WHEN {whole} THEN ROW_NUMBER() OVER ({window}) END"


def _shown(engine: Engine, column: Column) -> str:
    name = engine.quote(column.name)
    if column.family == Family.BOOLEAN:
        name = f"CASE WHEN {name} THEN 'true' WHEN NOT {name} THEN 'false' END"
    return engine.shortened.format(engine.as_text.format(name))
