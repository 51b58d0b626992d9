"""What a day of checks will cost, worked out without scanning anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ByteSize

from observer.config.schedule import Schedule
from observer.cycle.measuring import Measurer
from observer.cycle.stated import stated_sql
from observer.model.catalog import Catalog
from observer.model.scans import Cost, Scan
from observer.model.wording import plural
from observer.runtime import Runtime

_RECENT_EDGES = 4  # those of a scan once the history has been read
_SMALL_TABLE = 10_000  # rows; not worth asking the planner about
_NAMED = 3
_WEEK = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class TableCost:
    asset: str
    queries: int  # in one scan
    scan: Cost
    fewest: float  # scans a day, if the table does not change
    most: float  # if it has changed before every check


def table_cost(runtime: Runtime, measurer: Measurer, scan: Scan, now: datetime) -> TableCost:
    """Where the engine has no estimate, the whole table stands for what a scan reads."""
    table, metadata = scan.table, runtime.metadata()
    warehouse = runtime.warehouse(table.name.connection)
    if scan.window:
        scan = replace(scan, window=replace(scan.window, edges=scan.window.edges[-_RECENT_EDGES:]))
    size = measurer.size(table.id)
    cost = Cost() if size is not None and size <= _SMALL_TABLE else warehouse.estimate(scan)
    connection = runtime.settings.connections[table.name.connection]
    schedule = metadata.watched[table.id].schedule or connection.schedule
    most = _checks_a_day(schedule, now, runtime.settings.timezone)
    fewest = min(most, 1) if measurer.mark(table.id) else most
    cost = Cost(size) if cost == Cost() else cost
    # The queries of rules and metrics are each taken to read as much again.
    more = len(stated_sql(runtime, scan))
    cost = Cost(*(each and each * (1 + more) for each in cost))
    return TableCost(table.id, len(warehouse.sql(scan)) + more, cost, fewest, most)


def cost_json(costs: Sequence[TableCost], catalog: Catalog) -> dict[str, Any]:
    """Each figure is a day's, from a day without changes to one with a change at every check."""

    def span(amounts: Sequence[int | None]) -> dict[str, int] | None:
        known = [
            (amount, c) for amount, c in zip(amounts, costs, strict=True) if amount is not None
        ]
        least = sum(amount * cost.fewest for amount, cost in known)
        most = sum(amount * cost.most for amount, cost in known)
        return {"least": round(least), "most": round(most)} if known else None

    return {
        "queries": span([cost.queries for cost in costs]),
        "rows": span([cost.scan.rows for cost in costs]),
        "bytes": span([cost.scan.bytes for cost in costs]),
        "unknown_tables": sum(cost.scan == Cost() for cost in costs),
        "dearest": [
            {"asset": catalog.display(cost.asset), **cost.scan._asdict()}
            for cost in _dearest(costs)
        ],
    }


def cost_lines(costs: Sequence[TableCost], catalog: Catalog) -> list[str]:
    if not costs:
        return []
    day = cost_json(costs, catalog)
    read = [
        " to ".join(dict.fromkeys(map(written, day[unit].values()))) + suffix
        for unit, written, suffix in (("rows", "{:,}".format, " rows"), ("bytes", _size, ""))
        if day[unit]
    ]
    scans = " to ".join(dict.fromkeys(f"{count:,}" for count in day["queries"].values()))
    line = f"A day of checks will take {scans} scans"
    line += f", which read about {' or '.join(read)}" if read else ""
    is_range = day["queries"]["least"] < day["queries"]["most"]
    lines = [line + (", depending on how often the tables change." if is_range else ".")]
    if unknown := day["unknown_tables"]:
        lines.append(f"The warehouse does not tell the size of {plural(unknown, 'table')}.")
    if dearest := day["dearest"]:
        named = (f"{each['asset']} ({_amount(each['rows'], each['bytes'])})" for each in dearest)
        lines.append(f"Dearest to scan: {', '.join(named)}.")
    return lines


def _dearest(costs: Sequence[TableCost]) -> list[TableCost]:
    ranked = sorted(
        costs, key=lambda c: (-(c.scan.bytes or 0) * c.most, -(c.scan.rows or 0) * c.most)
    )
    return [cost for cost in ranked[:_NAMED] if any(cost.scan)]


@lru_cache(maxsize=64)
def _checks_a_day(schedule: Schedule, now: datetime, zone: ZoneInfo) -> float:
    if schedule.every:
        return timedelta(days=1) / schedule.every
    count, moment = 0, schedule.after(now, zone)
    while moment <= now + _WEEK:
        count, moment = count + 1, schedule.after(moment, zone)
    return count / _WEEK.days


def _amount(rows: int, size: int | None) -> str:
    return _size(size) if size else f"{rows:,} rows"


def _size(count: int) -> str:
    return ByteSize(count).human_readable(decimal=True, separator=" ")
