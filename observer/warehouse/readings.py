"""Turns the rows of a scan's queries into readings."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from observer.model.scans import Metric, Reading, Scan, Segment
from observer.warehouse.engines.base import Row
from observer.warehouse.sql.buckets import BucketSql
from observer.warehouse.sql.groups import FREQUENCIES
from observer.warehouse.sql.scan import TOTALS, ScanQuery

_PLACES = {stat: place for place, stat in enumerate(FREQUENCIES)}


@dataclass(slots=True)
class _Bucket:
    rows: int = 0
    newest: datetime | None = None
    values: dict[Metric, float] = field(default_factory=dict)
    segments: dict[Segment, Reading] = field(default_factory=dict)


def read_scan(scan: Scan, answers: Iterable[tuple[ScanQuery, Sequence[Row]]]) -> list[Reading]:
    """One reading for each bucket, empty ones too."""
    starts: Sequence[datetime | None] = scan.window.edges[:-1] if scan.window else [None]
    buckets = [_Bucket() for _ in starts]
    for query, rows in answers:
        asked = [*query.metrics, *(metric for some in query.keys.values() for metric in some)]
        nothing = {metric: 0.0 for metric in asked if metric.stat.counts_rows}
        for bucket in buckets:
            bucket.values |= nothing
        for row in rows:
            index = int(row[1])
            _enter(buckets[index], query, row, starts[index])
    return [Reading(b.rows, b.newest, b.values, b.segments) for b in buckets]


def read_newest(buckets: BucketSql, row: Row, start: datetime | None) -> datetime | None:
    """From the last values of a row. `start` stands in for one such as 2025-06-00."""
    found = zip(buckets.newest, row[-len(buckets.newest) :], strict=True)
    try:
        return max((scale.read(v) for (_, scale), v in found if v is not None), default=None)
    except (ValueError, OverflowError):
        return start


def _enter(bucket: _Bucket, query: ScanQuery, row: Row, start: datetime | None) -> None:
    part, figures = int(row[0]), row[3:]
    if part == TOTALS:
        # Rows may arrive between the queries of a split scan: no count may exceed them.
        bucket.rows = max(bucket.rows, int(figures[0]))
        bucket.values |= _finite(query.metrics, figures[1:])
        bucket.newest = read_newest(query.buckets, row, start) if query.buckets else None
    elif part in query.keys:
        bucket.values |= {m: float(figures[_PLACES[m.stat]]) for m in query.keys[part]}
    else:
        values = _finite(query.segment_metrics, figures[1:])
        segment = Segment(query.dimensions[part], row[2])
        bucket.segments[segment] = Reading(int(figures[0]), None, values)


def _finite(metrics: Sequence[Metric], values: Row) -> dict[Metric, float]:
    pairs = zip(metrics, values, strict=False)
    return {metric: float(v) for metric, v in pairs if v is not None and math.isfinite(v)}
