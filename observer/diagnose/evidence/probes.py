"""Evidence that takes a query: repeated keys, and the segment that holds the fault."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from observer.diagnose.inspector import Inspector
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.incidents import Probe
from observer.model.personal import is_personal_value
from observer.model.profiles import ColumnRole, Profile
from observer.model.scans import Dimension, Metric, Reading, Segment, Stat

_BUCKETS_COMPARED = 7
_MOST_COLUMNS = 6
_MOST_OF_THE_FAULT = 0.8  # a segment holds at least this share of it,
_BEYOND_ITS_SHARE = 0.15  # and this much more than its share of the rows
_FEWEST_ROWS = 10  # below this, a segment may hold a fault by chance

_NOUNS = {
    Stat.NULLS: "new nulls",
    Stat.NEGATIVES: "negative values",
    Stat.ZEROS: "new zeros",
    Stat.NON_FINITE: "NaN and infinite values",
    Stat.EMPTIES: "empty strings",
    Stat.CORRUPTED: "corrupted values",
    Stat.MATCHING: "rows in question",
}


class _Share(NamedTuple):
    segment: Segment
    of_fault: float
    of_rows: float


def probe(metadata: Metadata, inspector: Inspector, root: Anomaly) -> tuple[Probe, ...]:
    """At most two queries, and usually one."""
    state = inspector.state(root.asset or "")
    if state is None or root.observed is None or root.expected is None or root.partial:
        return ()
    found = None
    if (root.kind, root.aspect) == (Kind.VOLUME, Aspect.HIGH):
        found = _repeated_keys(inspector, state.profile, root)
    if found is None and metadata.monitors(root.asset or "").segments:
        found = _segment(metadata, inspector, state.profile, root)
    return (found,) if found else ()


def may_show(metadata: Metadata, asset: str, column: str) -> bool:
    return metadata.settings.evidence.values and not metadata.tags.is_personal(asset, column)


def edges_around(root: Anomaly) -> tuple[datetime, ...]:
    """The stretch before the fault, and the fault itself."""
    if root.bucket is None:
        return ()
    start, end = root.bucket
    first, stretch = min(root.since, start), (end - start) * _BUCKETS_COMPARED
    return first - stretch, first, min(end, first + stretch)


def _repeated_keys(inspector: Inspector, profile: Profile, root: Anomaly) -> Probe | None:
    """For a table that is too young for its key to be watched."""
    asset, extra = root.asset or "", (root.observed or 0) - (root.expected or 0)
    if not profile.key:
        return None
    metric = Metric(Stat.DUPLICATES, profile.key)
    readings = inspector.scan(asset, edges_around(root), metric)
    if not readings or not (repeats := readings[-1].values.get(metric, 0.0)):
        return None
    was_unique = root.bucket and readings[0].values.get(metric, 0.0) <= 0.001 * readings[0].rows
    # If all of the table was doubled, only the count shows that the column used to be a key.
    if repeats < 0.5 * extra or not (was_unique or repeats <= 1.3 * extra):
        return None
    named = profile.key[0] if len(profile.key) == 1 else f"({', '.join(profile.key)})"
    return Probe(f"{repeats:,.0f} rows repeat the {named} of another.", copies=True)


def _segment(
    metadata: Metadata, inspector: Inspector, profile: Profile, root: Anomaly
) -> Probe | None:
    asset, series = root.asset or "", root.series
    metric = series if isinstance(series, Metric) and series.stat in _NOUNS else None
    counts_rows = root.kind is Kind.VOLUME and root.bucket and root.observed
    dimensions = [
        place
        for place, role in profile.roles
        if role is ColumnRole.CATEGORY and place != Dimension(root.column or "", root.field)
        if may_show(metadata, asset, place.column)
    ][:_MOST_COLUMNS]
    if not dimensions or not (counts_rows or (metric and root.aspect is not Aspect.LOW)):
        return None
    readings = inspector.scan(asset, edges_around(root), metric, dimensions)
    telling = [
        share
        for dimension in (dimensions if readings else ())
        for share in _shares(root, metric, readings, dimension)
        if share.of_fault >= _MOST_OF_THE_FAULT
        and share.of_fault - share.of_rows >= _BEYOND_ITS_SHARE
        if not is_personal_value(share.segment.value)
    ]
    if not telling:
        return None
    best = max(
        telling, key=lambda share: (share.of_fault - share.of_rows, share.segment.dimension.column)
    )
    most = "All" if best.of_fault >= 0.995 else f"{best.of_fault:.0%}"
    rows = "extra rows" if root.aspect is Aspect.HIGH else "missing rows"
    noun = _NOUNS[metric.stat] if metric else rows
    text = f"{most} of the {noun} have {best.segment.condition}."
    return Probe(text, best.segment.dimension.column)


def _shares(
    root: Anomaly, metric: Metric | None, readings: Sequence[Reading], dimension: Dimension
) -> Iterator[_Share]:
    """For each value of one column, its share of the fault and its share of the rows."""
    bad, earlier = readings[-1], readings[0] if len(readings) > 1 else Reading(0, None, {})
    now, before = (_parts(each, dimension, metric) for each in (bad, earlier))
    if metric:
        rates = {value: hits / rows for value, (rows, hits) in before.items() if rows}
        excess = {
            v: hits - rows * rates.get(v, root.expected or 0) for v, (rows, hits) in now.items()
        }
    elif earlier.rows:  # beyond or short of each value's usual share of the rows that were expected
        scale = bad.rows * (root.expected or 0) / (root.observed or 1) / earlier.rows
        sign, nothing = 1 if root.aspect is Aspect.HIGH else -1, (0, 0)
        excess = {
            v: sign * (now.get(v, nothing)[0] - scale * before.get(v, nothing)[0])
            for v in now | before
        }
    else:
        return
    total, (usual, rows) = (
        sum(max(0.0, each) for each in excess.values()),
        (now, bad.rows) if metric else (before, earlier.rows),
    )
    for segment, own in excess.items():
        if segment and total >= _FEWEST_ROWS:
            yield _Share(segment, own / total, usual.get(segment, (0, 0))[0] / rows)


def _parts(
    reading: Reading, dimension: Dimension, metric: Metric | None
) -> dict[Segment | None, tuple[float, float]]:
    """The rows of each segment and those that the metric counts. None stands for all other rows."""

    def counts(part: Reading) -> tuple[float, float]:
        return part.rows, part.values.get(metric, 0.0) if metric else 0.0

    parts: dict[Segment | None, tuple[float, float]]
    parts = {s: counts(part) for s, part in reading.segments.items() if s.dimension == dimension}
    rows, hits = (
        whole - sum(each[i] for each in parts.values()) for i, whole in enumerate(counts(reading))
    )
    return {**parts, None: (rows, hits)}
