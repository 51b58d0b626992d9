"""Short ways to write scans."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from observer.model.scans import Metric, Scan, Stat, Window
from observer.model.tables import Family

BERLIN = ZoneInfo("Europe/Berlin")
_STATS = {
    Family.INTEGER: (Stat.NEGATIVES, Stat.ZEROS, Stat.MAGNITUDE),
    Family.NUMBER: (Stat.NEGATIVES, Stat.ZEROS, Stat.MAGNITUDE),
    Family.TEXT: (Stat.EMPTIES, Stat.CORRUPTED, Stat.LENGTH, Stat.CAPITALS),
}


def march(day, hour=0, minute=0, zone=UTC):
    return datetime(2025, 3, day, hour, minute, tzinfo=zone)


def window(*edges, zone=UTC, format=None, column="at"):
    return Window(column, edges, ZoneInfo(str(zone)), format)


def days(first, count, **options):
    return window(*(march(first) + timedelta(days=i) for i in range(count + 1)), **options)


def metric(stat, *columns):
    return Metric(Stat(stat), columns)


def field(stat, column, path):
    return Metric(Stat(stat), (column,), path)


def hours(column):
    return tuple(Metric(Stat.HOUR, (column,), detail=str(hour)) for hour in range(24))


def values(warehouse, table, metrics, window=None):
    """Each metric's value in each bucket."""
    readings = warehouse.scan(Scan(table, tuple(metrics), window))
    return {metric: [reading.values.get(metric) for reading in readings] for metric in metrics}


def every_metric(table):
    return tuple(
        Metric(stat, (column.name,))
        for column in table.columns
        for stat in (Stat.NULLS, *_STATS.get(column.family, ()))
    )


def counts(warehouse, table, window=None, where=None):
    return [reading.rows for reading in warehouse.scan(Scan(table, (), window, where))]


def measure(warehouse, table):
    """Every metric that fits, over the whole table, keyed by statistic and column."""
    (reading,) = warehouse.scan(Scan(table, every_metric(table), None))
    return {(m.stat.value, m.columns[0]): value for m, value in reading.values.items()}
