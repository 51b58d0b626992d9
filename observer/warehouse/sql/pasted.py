"""SQL for a person to paste into their own client. The observer never runs it."""

from collections.abc import Mapping
from datetime import time

from observer.model.scans import ForeignKey, Metric, Scan, Segment, Stat, Window
from observer.model.tables import Table
from observer.warehouse.engines.base import Engine
from observer.warehouse.sql import aggregates
from observer.warehouse.sql.buckets import buckets_of
from observer.warehouse.sql.operands import Operand, column_of, operand_of, segment_value
from observer.warehouse.sql.probes import UNMATCHED, is_undated, parent_join
from observer.warehouse.sql.source import filtered

_LONGEST_VALUE = 200  # a segment's value of this length may have been cut
_MOST_LISTED = 200  # buckets that are shown even if empty; engines limit a UNION's length


def rows_sql(
    engine: Engine,
    table: Table,
    metric: Metric,
    window: Window | None,
    where: str | None,
    segment: Segment | None,
) -> str:
    """A condition that the engine cannot express is left out, which gives more rows."""
    found = [operand_of(engine, column_of(table, name), metric.field) for name in metric.columns]
    operands = [operand for operand in found if operand]
    tests = [_in_segment(engine, table, segment or metric.segment)]
    if len(operands) == len(found):
        tests.append(_counted(engine, table, metric, window, operands))
    rows = _rows(engine, table, window, where, *tests)
    key = ", ".join(operand.key or operand.value for operand in operands)
    if not key or metric.stat not in (Stat.DUPLICATES, Stat.REPEATS, Stat.TOP):
        return f"SELECT *\nFROM {rows}"

    alike = key
    if metric.stat is Stat.DUPLICATES and window and len(window.edges) > 2:
        buckets = buckets_of(engine, table, window)
        alike += f", {buckets.inline(buckets.number)}"
    wanted = "= (SELECT MAX(observer_copies) FROM counted)" if metric.stat is Stat.TOP else "> 1"
    return f"""WITH counted AS (
  SELECT candidates.*, COUNT(*) OVER (PARTITION BY {alike}) AS observer_copies
  FROM (
    SELECT * FROM {rows}
  ) candidates
)
SELECT * FROM counted WHERE observer_copies {wanted} ORDER BY {key}"""


def counts_sql(
    engine: Engine, table: Table, window: Window | None, where: str | None, segment: Segment | None
) -> str:
    rows = _rows(engine, table, window, where, _in_segment(engine, table, segment))
    if window is None:
        return f"SELECT COUNT(*) AS row_count\nFROM {rows}"
    buckets = buckets_of(engine, table, window)
    labels = [engine.string(label) for label in _labels(window)]
    steps = "".join(
        f"\n    WHEN {test} THEN {label}" for test, label in zip(buckets.ends, labels, strict=True)
    )
    if buckets.derived:
        times = ", ".join(f"{sql} AS {alias}" for alias, sql in buckets.derived.items())
        rows = f"(SELECT {times}\nFROM {rows}) dated"
    empty = labels if len(labels) <= _MOST_LISTED else []
    zeros = "".join(f"\n  UNION ALL SELECT {label}, 0" for label in empty)
    return f"""SELECT bucket_start, SUM(n) AS row_count
FROM (
  SELECT CASE{steps}
  END AS bucket_start, 1 AS n
  FROM {rows}{zeros}
) counted
GROUP BY bucket_start ORDER BY bucket_start"""


def orphan_rows_sql(engine: Engine, scan: Scan, key: ForeignKey) -> str:
    join = parent_join(engine, scan.table, key)
    return f"""SELECT children.*
FROM (
  SELECT * FROM {_rows(engine, scan.table, scan.window, scan.where, join.has_key)}
) children
{join.sql}
WHERE {UNMATCHED}"""


def totals_sql(engine: Engine, sides: Mapping[str, Scan]) -> str:
    """A row for each, with its count and the aggregates of its metrics."""
    selects = []
    for side, scan in sides.items():
        figures = [f"{engine.string(side)} AS side", "COUNT(*) AS row_count"]
        figures += (f"{each.detail} AS {engine.quote(str(each.name))}" for each in scan.metrics)
        rows = _rows(engine, scan.table, scan.window, scan.where)
        selects.append(f"SELECT {', '.join(figures)}\nFROM {rows}")
    return "\nUNION ALL\n".join(selects)


def undated_rows_sql(engine: Engine, table: Table, window: Window | None, where: str | None) -> str:
    """Without a window there is no timestamp, and so no row is dated."""
    test = is_undated(engine, table, window) if window else None
    return f"SELECT *\nFROM {_rows(engine, table, None, where, test)}"


def _rows(
    engine: Engine, table: Table, window: Window | None, where: str | None, *tests: str | None
) -> str:
    if window:
        buckets = buckets_of(engine, table, window)
        exact = buckets.exact_bounds and f"({buckets.inline(buckets.exact_bounds)})"
        tests = (buckets.bounds, exact, *tests)
    return filtered(engine, table, window, where, *tests, separator="\n  ")


def _counted(
    engine: Engine, table: Table, metric: Metric, window: Window | None, operands: list[Operand]
) -> str | None:
    match metric.stat:
        case Stat.VIOLATIONS:
            return f"({metric.detail})"
        case Stat.MATCHING:
            return aggregates.stated_condition(engine, table, metric, next(iter(operands), None))
        case Stat.DUPLICATES | Stat.REPEATS | Stat.TOP | Stat.DISTINCT:
            return " AND ".join(f"{operand.value} IS NOT NULL" for operand in operands)
        case Stat.HOUR:
            buckets = buckets_of(engine, table, window) if window else None
            hour = buckets.inline(buckets.hour) if buckets and buckets.hour else None
            return hour and f"{hour} = {int(metric.detail or 0)}"
        case stat if stat.counts_rows and stat is not Stat.ROWS:
            return aggregates.condition(engine, stat, operands[0])
    return None


def _in_segment(engine: Engine, table: Table, segment: Segment | None) -> str | None:
    if segment is None:
        return None
    column, field = segment.dimension
    operand = operand_of(engine, column_of(table, column), field)
    if operand is None:
        return None
    is_cut = len(segment.value) >= _LONGEST_VALUE
    value = segment_value(engine, operand) if is_cut else operand.text
    return value and f"{value} = {engine.string(segment.value)}"


def _labels(window: Window) -> list[str]:
    starts = [edge.astimezone(window.zone) for edge in window.edges[:-1]]
    if all(start.time() == time() for start in starts):
        return [str(start.date()) for start in starts]
    return [start.isoformat(" ", "minutes") for start in starts]
