"""The statement of a scan. Only aggregates leave the warehouse, and the names of segments."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, zip_longest
from typing import TypeVar

from observer.model.scans import Dimension, Metric, Scan, Stat
from observer.warehouse.engines.base import Engine
from observer.warehouse.sql import aggregates, groups
from observer.warehouse.sql.buckets import BucketSql
from observer.warehouse.sql.groups import FREQUENCIES, ROWS, Key
from observer.warehouse.sql.operands import operand_of, segment_value
from observer.warehouse.sql.source import Source

T = TypeVar("T")
TOTALS = 0  # the part that has a bucket's own aggregates


@dataclass(frozen=True, slots=True)
class ScanQuery:
    """Its rows are: part, bucket, a segment's value, figures, and last the newest timestamps.

    The figures of the totals and of a segment are its row count, then one for each of its
    metrics. Those of a key are the FREQUENCIES. The shorter rows are filled up.
    """

    sql: str
    buckets: BucketSql | None
    metrics: tuple[Metric, ...]
    keys: Mapping[int, Sequence[Metric]]  # by part
    dimensions: Mapping[int, Dimension]  # by part
    segment_metrics: tuple[Metric, ...]


def scan_queries(engine: Engine, scan: Scan) -> list[ScanQuery]:
    """One query, unless the table is too wide for the engine."""
    plain: list[Metric] = []
    by_key: dict[tuple[object, ...], list[Metric]] = defaultdict(list)
    for metric in dict.fromkeys(scan.metrics):
        if metric.stat in FREQUENCIES:
            by_key[metric.columns, metric.field].append(metric)
        else:
            plain.append(metric)
    shares = zip_longest(
        _chunks(plain, engine.max_aggregates) or [[]],
        _chunks(list(by_key.values()), engine.max_keys),
        [scan.dimensions],
        fillvalue=(),
    )
    return [_scan_query(engine, scan, *share) for share in shares]


def _chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _scan_query(
    engine: Engine,
    scan: Scan,
    metrics: Sequence[Metric],
    of_keys: Sequence[Sequence[Metric]],
    dimensions: Sequence[Dimension],
) -> ScanQuery:
    source = Source(engine, scan, narrow=engine.spools_rows and bool(of_keys or dimensions))
    parts = count(TOTALS + 1)
    totals = _aggregates(source, scan, metrics)
    keyed = {next(parts): (key, some) for some in of_keys if (key := _key(source, some[0]))}
    divided = {next(parts): (d, v) for d in dict.fromkeys(dimensions) if (v := _value(source, d))}
    within = _aggregates(source, scan, scan.segment_metrics if divided else ())

    others: list[tuple[str, Sequence[str], str]] = []  # value, figures, and what follows FROM
    if keyed:
        others.append(("''", list(FREQUENCIES.values()), _frequencies(source, keyed)))
    if divided:
        figures = ["COUNT(*)", *within.values()]
        values = {part: value for part, (_, value) in divided.items()}
        names = [f"observer_{i}" for i in range(len(figures))]
        others.append(("observer_value", names, groups.segments(engine, values, figures)))
    return ScanQuery(
        _statement(source, ["COUNT(*)", *totals.values()], others),
        source.buckets,
        tuple(totals),
        {part: some for part, (_, some) in keyed.items()},
        {part: dimension for part, (dimension, _) in divided.items()},
        tuple(within),
    )


def _statement(
    source: Source, totals: Sequence[str], others: Sequence[tuple[str, Sequence[str], str]]
) -> str:
    engine, buckets = source.engine, source.buckets
    width = max([len(totals), *(len(figures) for _, figures, _ in others)])
    newest = [sql for sql, _ in buckets.newest] if buckets else []

    def select(start: Sequence[str], figures: Sequence[str], end: Sequence[str]) -> str:
        if others and engine.figure:
            figures = list(map(engine.figure.format, figures))
        # Some engines cannot tell two columns apart if they are written alike.
        named = (f"{sql} AS observer_out{i}" for i, sql in enumerate([*start, *figures, *end]))
        return f"SELECT {', '.join(named)}"

    rows = ROWS if others else f"(\n  {source.sql()}\n) {ROWS}"
    if source.derives:
        rows = f"({engine.once.format(f'SELECT * FROM {rows}')}) observer_derived"
    start = [str(TOTALS), "observer_bucket" if buckets else "0", "''"]
    # The first select gives the columns their types. The others can be filled up with nulls.
    totals = [*totals, *["0"] * (width - len(totals))]
    selects = [f"{select(start, totals, newest)}\nFROM {rows}"]
    if buckets:
        selects[0] += "\nGROUP BY observer_bucket"
    for value, figures, rest in others:
        start = ["observer_part", "observer_bucket", value]
        nulls = ["NULL"] * (width - len(figures) + len(newest))
        selects.append(f"{select(start, figures, nulls)}\nFROM {rest}")
    hint = engine.read_again if source.is_plain else ""
    shared = f"WITH {ROWS} AS {hint}(\n  {source.sql()}\n)\n" if others else ""
    return shared + "\nUNION ALL\n".join(selects)


def _aggregates(source: Source, scan: Scan, metrics: Iterable[Metric]) -> dict[Metric, str]:
    """Of those that the engine can measure."""
    return {metric: sql for metric in metrics if (sql := _aggregate(source, scan, metric))}


def _aggregate(source: Source, scan: Scan, metric: Metric) -> str | None:
    stat = metric.stat
    if stat is Stat.HOUR:
        hour = source.hour(metric.columns[0])
        return hour and f"COUNT(CASE WHEN {hour} = {int(metric.detail or 0)} THEN 1 END)"
    if stat is Stat.ROWS:
        return "COUNT(*)"
    if stat is Stat.AGGREGATE:
        source.expose(metric.columns)
        return source.engine.as_float.format(f"({metric.detail})")
    if stat is Stat.VIOLATIONS:
        found: aggregates.Aggregate | None = aggregates.count(source.flag(f"({metric.detail})"))
    elif stat is Stat.MATCHING:
        found = _matching(source, scan, metric)
    else:
        operand = source.operand(metric.columns[0], metric.field)
        found = aggregates.aggregate(source.engine, stat, operand) if operand else None
    return found.function.format(source.term(found.argument)) if found else None


def _matching(source: Source, scan: Scan, metric: Metric) -> aggregates.Aggregate | None:
    field = None
    if metric.field is not None:
        field = operand_of(source.engine, source.column(metric.columns[0]), metric.field)
        if field is None:
            return None
    stated = aggregates.stated_condition(source.engine, scan.table, metric, field)
    return aggregates.count(source.flag(stated))


def _key(source: Source, metric: Metric) -> Key | None:
    found = [source.operand(name, metric.field) for name in metric.columns]
    key = tuple(source.term(operand.key) for operand in found if operand and operand.key)
    return key if len(key) == len(found) else None


def _value(source: Source, dimension: Dimension) -> str | None:
    operand = source.operand(*dimension)
    value = segment_value(source.engine, operand) if operand else None
    return value and source.term(value)


def _frequencies(source: Source, keyed: Mapping[int, tuple[Key, Sequence[Metric]]]) -> str:
    has_earlier = source.buckets is not None and source.buckets.count > 1
    followed = {
        part: key
        for part, (key, metrics) in keyed.items()
        if has_earlier and any(metric.stat is Stat.REPEATS for metric in metrics)
    }
    keys = {part: key for part, (key, _) in keyed.items() if part not in followed}
    return groups.frequencies(source.engine, keys, followed)
