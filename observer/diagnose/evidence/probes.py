"""Evidence that takes a query: repeated keys, and the segment that holds the fault."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from observer.diagnose.attribution.edits import shorten
from observer.diagnose.inspector import Inspector
from observer.diagnose.propagation.links import links_of
from observer.metadata.snapshot import Metadata
from observer.metadata.tags import PII
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.incidents import Probe
from observer.model.scans import Metric, SegmentCount, Stat
from observer.model.tables import Family, Table

_BUCKETS_COMPARED = 7
_MOST_COLUMNS = 12
_MOST_OF_THE_FAULT = 0.8  # a segment holds at least this share of it,
_BEYOND_ITS_SHARE = 0.15  # and this much more than its share of the rows
_FEWEST_ROWS = 10  # below this, a segment may hold a fault by chance

_KEY_NAME = re.compile(r"(?i:(^|_)(id|key|uuid|guid|pk))$|[a-z](Id|ID|Key)$")
_SEGMENT_FAMILIES = (Family.TEXT, Family.BOOLEAN, Family.INTEGER)
_COUNTED = {
    (Kind.NULLS, Aspect.HIGH): (Stat.NULLS, "new nulls"),
    (Kind.VALUES, Aspect.NEGATIVES): (Stat.NEGATIVES, "negative values"),
    (Kind.VALUES, Aspect.ZEROS): (Stat.ZEROS, "new zeros"),
    (Kind.VALUES, Aspect.EMPTIES): (Stat.EMPTIES, "empty strings"),
    (Kind.VALUES, Aspect.CORRUPTED): (Stat.CORRUPTED, "corrupted values"),
    (Kind.VOLUME, Aspect.LOW): (None, "missing rows"),
    (Kind.VOLUME, Aspect.HIGH): (None, "extra rows"),
}


class _Share(NamedTuple):
    column: str
    value: str | None
    of_fault: float
    of_rows: float


def probe(metadata: Metadata, inspector: Inspector, root: Anomaly) -> tuple[Probe, ...]:
    """At most two queries, and usually one."""
    table = metadata.catalog.tables.get(root.asset or "")
    if table is None or root.observed is None or root.expected is None:
        return ()
    found = None
    if (root.kind, root.aspect) == (Kind.VOLUME, Aspect.HIGH):
        found = _repeated_keys(metadata, inspector, table, root, root.observed - root.expected)
    if found is None and metadata.settings.evidence.values and (root.kind, root.aspect) in _COUNTED:
        found = _segment(metadata, inspector, table, root)
    return (found,) if found else ()


def may_show(metadata: Metadata, asset: str, column: str) -> bool:
    return metadata.settings.evidence.values and not metadata.tags.has(asset, column, PII)


def _edges(root: Anomaly) -> tuple[datetime, ...]:
    """The stretch before the fault, and the fault itself."""
    if root.bucket is None:
        return ()
    start, end = root.bucket
    first, stretch = min(root.since, start), (end - start) * _BUCKETS_COMPARED
    return first - stretch, first, min(end, first + stretch)


def _repeated_keys(
    metadata: Metadata, inspector: Inspector, table: Table, root: Anomaly, extra: float
) -> Probe | None:
    if not (key := _likely_key(metadata, table)):
        return None
    metric = Metric(Stat.DUPLICATES, key)
    readings = inspector.read(table.id, _edges(root), metric)
    if not readings or not (repeats := readings[-1].values.get(metric, 0.0)):
        return None
    was_unique = root.bucket and readings[0].values.get(metric, 0.0) <= 0.001 * readings[0].rows
    # If all of the table was doubled, only the count shows that the column used to be a key.
    if repeats < 0.5 * extra or not (was_unique or repeats <= 1.3 * extra):
        return None
    named = key[0] if len(key) == 1 else f"({', '.join(key)})"
    return Probe(f"{repeats:,.0f} rows repeat the {named} of another.", copies=True)


def _likely_key(metadata: Metadata, table: Table) -> tuple[str, ...]:
    """The declared key, else what the SQL groups by, else a column that is named like one."""
    declared = metadata.monitors(table.id).duplicates
    if declared and declared.key:
        return tuple(column.name for name in declared.key if (column := table.column(name)))
    columns = [column.name for column in table.columns if column.family is not Family.OTHER]
    reader = links_of(metadata).reader(table.id)
    if reader.regrouped:
        return tuple(name for name in columns if name.casefold() not in reader.aggregates)

    def is_its_own(name: str) -> bool:
        stem = re.sub(r"_?[a-z]*$", "", name.casefold()) if "_" in name else ""
        return name.casefold() == "id" or bool(
            stem and stem.rstrip("y") in table.name.table.lower()
        )

    keys = sorted(filter(_KEY_NAME.search, columns), key=lambda name: not is_its_own(name))
    return tuple((keys or columns)[:1])


def _segment(metadata: Metadata, inspector: Inspector, table: Table, root: Anomaly) -> Probe | None:
    stat, noun = _COUNTED[root.kind, root.aspect]
    columns = _segment_columns(metadata, table, root.column)
    if not columns or (stat is None and not (root.bucket and root.observed)):
        return None
    metric = Metric(stat, (root.column,)) if stat and root.column else None
    edges = _edges(root)
    by_column = defaultdict(list)
    for segment in inspector.segments(table.id, edges, metric, columns):
        by_column[segment.column].append(segment)
    shares = (s for found in by_column.values() for s in _shares(root, found, int(bool(edges))))
    telling = [
        share
        for share in shares
        if share.of_fault >= _MOST_OF_THE_FAULT
        and share.of_fault - share.of_rows >= _BEYOND_ITS_SHARE
        # A column that went null in the same rows is part of the fault and not its whereabouts.
        and not (share.value is None and stat is Stat.NULLS)
    ]
    if not telling:
        return None
    best = max(telling, key=lambda share: (share.of_fault - share.of_rows, share.column))
    most = "All" if best.of_fault >= 0.995 else f"{best.of_fault:.0%}"
    return Probe(f"{most} of the {noun} have {_condition(table, best)}.", best.column)


def _segment_columns(metadata: Metadata, table: Table, faulty: str | None) -> list[str]:
    columns = [
        column
        for column in table.columns
        if column.family in _SEGMENT_FAMILIES
        and column.name != faulty
        and may_show(metadata, table.id, column.name)
    ]
    # A key has too many values, but a foreign one such as `store_id` may be just the thing.
    columns.sort(key=lambda c: (bool(_KEY_NAME.search(c.name)), _SEGMENT_FAMILIES.index(c.family)))
    return [column.name for column in columns[:_MOST_COLUMNS]]


def _shares(root: Anomaly, segments: Sequence[SegmentCount], bad_bucket: int) -> Iterator[_Share]:
    """For each value of one column, its share of the fault and its share of the rows."""
    bad = {each.value: each for each in segments if each.bucket == bad_bucket}
    earlier = {each.value: each for each in segments if each.bucket != bad_bucket}
    if root.kind is Kind.VOLUME:
        excess, usual = _excess_rows(root, bad, earlier), earlier
    else:
        excess, usual = _excess_hits(root, bad, earlier), bad
    total, rows = sum(max(0.0, each) for each in excess.values()), _rows(usual.values())
    if total < _FEWEST_ROWS or not rows:
        return
    for value, own in excess.items():
        of_rows = usual[value].rows / rows if value in usual else 0.0
        yield _Share(segments[0].column, value, own / total, of_rows)


_ByValue = dict[str | None, SegmentCount]


def _excess_hits(root: Anomaly, bad: _ByValue, earlier: _ByValue) -> dict[str | None, float]:
    def usual_rate(value: str | None) -> float:
        known = earlier.get(value)
        return known.hits / known.rows if known and known.rows else root.expected or 0.0

    return {value: each.hits - each.rows * usual_rate(value) for value, each in bad.items()}


def _excess_rows(root: Anomaly, bad: _ByValue, earlier: _ByValue) -> dict[str | None, float]:
    """Rows beyond or short of each value's usual share of the rows that were expected."""
    if not (root.observed and root.expected and (before := _rows(earlier.values()))):
        return {}
    scale = _rows(bad.values()) * root.expected / root.observed / before
    direction = 1 if root.aspect is Aspect.HIGH else -1
    excess = {value: -direction * scale * each.rows for value, each in earlier.items()}
    for value, each in bad.items():
        excess[value] = excess.get(value, 0.0) + direction * each.rows
    return excess


def _rows(segments: Iterable[SegmentCount]) -> int:
    return sum(segment.rows for segment in segments)


def _condition(table: Table, share: _Share) -> str:
    if share.value is None:
        return f"no {share.column}"
    column, value = table.column(share.column), shorten(share.value, 60)
    is_text = column is None or column.family is Family.TEXT
    return f"{share.column} = '{value}'" if is_text else f"{share.column} = {value}"
