"""The SQL of every query that reads a table. Only aggregates ever leave the warehouse.

sqlglot quotes the names and constants. They are joined as text, since building and printing a
syntax tree for each table would cost more than its scan.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from observer.model.scans import Metric, Scan, Stat
from observer.model.tables import Column, Family, Table
from observer.warehouse.buckets import Buckets, buckets_of, column_of, partition_filter
from observer.warehouse.conditions import check_where
from observer.warehouse.corruption import damage_pattern
from observer.warehouse.engines.base import Engine

MAX_SEGMENTS = 50  # a column with more distinct values does not divide rows into segments


@dataclass(frozen=True, slots=True)
class ScanQuery:
    """Its rows are: bucket, row count, one value for each metric, then the newest timestamps."""

    sql: str
    metrics: tuple[Metric, ...]
    buckets: Buckets | None


def scan_queries(engine: Engine, scan: Scan) -> list[ScanQuery]:
    """One query, unless the table is too wide for the engine."""
    metrics = [m for m in scan.metrics if engine.matches or m.stat != Stat.CORRUPTED]
    step = engine.max_aggregates
    return [
        _scan_query(engine, scan, tuple(metrics[start : start + step]))
        for start in range(0, len(metrics) or 1, step)
    ]


def _scan_query(engine: Engine, scan: Scan, metrics: tuple[Metric, ...]) -> ScanQuery:
    buckets = buckets_of(engine, scan.table, scan.window) if scan.window else None
    known = {column.name: column for column in scan.table.columns}
    used: dict[str, None] = {}
    aggregates = ["COUNT(*)"]
    ranks: list[str] = []
    for metric in metrics:
        columns = [known.get(name) or column_of(scan.table, name) for name in metric.columns]
        for column in columns:
            used[column.name] = None
        if len(columns) == 1:
            aggregates.append(_aggregate(engine, metric.stat, columns[0]))
        else:
            alias = f"observer_rank{len(ranks)}"
            ranks.append(f"{_rank(engine, columns, buckets)} AS {alias}")
            aggregates.append(_count(f"{alias} > 1"))
    rows = _rows(engine, scan, buckets, used, ranks)
    if buckets is None:
        return ScanQuery(
            f"SELECT 0 AS observer_bucket, {', '.join(aggregates)}\nFROM {rows}", metrics, None
        )
    selected = ", ".join([*aggregates, *(sql for sql, _ in buckets.newest)])
    sql = f"SELECT observer_bucket, {selected}\nFROM {rows}\nGROUP BY observer_bucket"
    return ScanQuery(sql, metrics, buckets)


def newest_query(engine: Engine, scan: Scan, buckets: Buckets) -> str:
    selected = ", ".join(sql for sql, _ in buckets.newest)
    return f"SELECT {selected} AS observer_probe\nFROM {_source(engine, scan, buckets, [])}"


def count_query(engine: Engine, table: Table, limit: int) -> str:
    source = _source(engine, Scan(table, (), None), None, [])
    return f"SELECT COUNT(*) FROM ({engine.limited('1 AS observer_probe', source, limit)}) counted"


def sample_query(engine: Engine, table: Table, column: Column) -> str:
    name = engine.quote(column.name)
    filled = f"{engine.as_text.format(name)} NOT IN ('', '0')"
    return engine.limited(f"{name} AS observer_probe", f"{_table(engine, table)} WHERE {filled}", 1)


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
            hit = _condition(engine, metric.stat, counted[0])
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
    conditions = [
        buckets.bounds if buckets else None,
        partition_filter(engine, scan.table, scan.window),
        scan.where and f"({check_where(scan.where, engine.dialect)})",
    ]
    source = _table(engine, scan.table)
    if any(conditions):
        source += f" WHERE {' AND '.join(filter(None, conditions))}"
    if buckets and buckets.derived:
        selected = ", ".join([*columns, *buckets.derived])
        return f"(SELECT {selected} FROM {source}) dated WHERE {buckets.exact_bounds}"
    return source


def _table(engine: Engine, table: Table) -> str:
    return engine.quote(*table.name[1 if engine.names_catalog else 2 :])


@lru_cache(maxsize=16_384)
def _aggregate(engine: Engine, stat: Stat, column: Column) -> str:
    name = engine.quote(column.name)
    text = engine.as_text.format(name)
    match stat:
        case Stat.NULLS:
            return engine.nulls.format(name)
        case Stat.DUPLICATES:
            return f"COUNT({name}) - COUNT(DISTINCT {name})"
        case Stat.MAGNITUDE | Stat.LEVEL:
            if column.family == Family.INTEGER and engine.enforces_types:
                return f"AVG(ABS({engine.as_float.format(name)}))"  # the least integer has no ABS
            return engine.magnitude.format(name, float=engine.as_float.format(name))
        case Stat.LENGTH:
            return f"AVG({engine.as_float.format(engine.length.format(text))})"
        case Stat.CAPITALS | Stat.TRUES:
            test = f"{text} <> LOWER({text})" if stat is Stat.CAPITALS else name
            flag = f"CASE WHEN {test} THEN 1 WHEN {name} IS NOT NULL THEN 0 END"
            return f"AVG({engine.as_float.format(flag)})"
    return _count(_condition(engine, stat, column))


def _count(condition: str) -> str:
    return f"COUNT(CASE WHEN {condition} THEN 1 END)"


def _condition(engine: Engine, stat: Stat, column: Column) -> str:
    name = engine.quote(column.name)
    match stat:
        case Stat.NULLS:
            return f"{name} IS NULL"
        case Stat.NEGATIVES:
            return f"{name} < 0"
        case Stat.ZEROS:
            return f"{name} = 0"
        case Stat.EMPTIES:
            return engine.is_empty.format(engine.as_text.format(name))
        case Stat.CORRUPTED if engine.matches:
            pattern = engine.string(damage_pattern(engine.code_point))
            return engine.matches.format(engine.as_text.format(name), pattern)
    raise ValueError(f"{stat} does not count rows here")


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
