"""Ratio to inputs: a copy, filter or join keeps more or fewer of an input's rows than it used to.

The ratio is steady where each count alone is noisy, and it needs no query. A bucket stays faulty
until it is mended or accepted, as when an incremental model has skipped late rows.
"""

from collections.abc import Sequence

import numpy as np

from observer.checks import wording
from observer.checks.check import Buckets, Check, Finding
from observer.checks.detectors import shifted_level
from observer.detect.calendar import HOUR
from observer.detect.robust import Flags, Floats
from observer.detect.shifts import Matters
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Kind
from observer.model.names import join_name, table_name
from observer.model.profiles import Shape
from observer.model.scans import Metric, Series, Stat
from observer.series.context import Context
from observer.series.frame import COMPLETE, CURRENT, REVISED, SETTLED, Frame
from observer.series.subject import Subject

_MATTERS = Matters(below=1.04, above=1.04)
_LEAST_ROWS = 5  # lost or gained
_INPUT_ROWS = 30  # in a bucket, for a ratio to mean anything
_STEADY = 2.0  # a range that is wider than this factor shows that the rows do not correspond
_REBUILD = 26 * HOUR  # within this, a table has taken in what its input has gained
_CHECKS_APART = 12 * HOUR  # so far that changes seen together have had time to follow each other
_LOOK_BACK = 14


def _series(context: Context) -> list[Series]:
    frame, upstream = context.frame, np.zeros(len(context.frame), dtype=bool)
    for source in context.subject.inputs.values():
        theirs = Frame(source.history, np.append(frame.starts, frame.ends[-1]))
        upstream |= theirs.faulty.any(axis=1)
        if _corresponds(context.subject, source):
            ratios = frame.add(series := Metric(Stat.ROWS, detail=source.table.id))
            # A rebuild may rewrite the past, which must not then pass for the usual ratio.
            is_open = (ratios != ratios) | _recent(context) | frame.flags(series)
            with np.errstate(all="ignore"):
                latest = frame.get(CURRENT) / theirs.get(CURRENT)
            due = (_is_comparable(context, theirs) & is_open) | _is_mended(frame, series, latest)
            ratios[due] = latest[due]
    # What a fault in an input did to a past bucket is over when that fault is.
    upstream[context.deciding or 0 :] = False
    for each in _ratios(frame):
        frame.get(each)[upstream] = np.nan
    return _ratios(frame)


def _ratios(frame: Frame) -> list[Series]:
    return [s for s in frame.series if isinstance(s, Metric) and s.stat is Stat.ROWS and s.detail]


def _corresponds(subject: Subject, source: Subject) -> bool:
    ours, theirs = subject.profile, source.profile
    is_counted = all(CURRENT in each.history.series for each in (subject, source))
    has_events = ours.shape is theirs.shape is Shape.EVENTS
    is_source = source.table.id in subject.row_sources
    return is_source and is_counted and has_events and ours.bucket_seconds == theirs.bucket_seconds


def _is_comparable(context: Context, theirs: Frame) -> Flags:
    """Where both have their rows, and the table has been counted since it could have caught up."""
    frame = context.frame
    ours, rows, changed = frame.get(CURRENT), theirs.get(CURRENT), theirs.get(REVISED)
    is_whole = context.complete & (theirs.get(COMPLETE) == 1) & (rows >= _INPUT_ROWS)
    # An empty bucket, or one whose old rows have gone, is for other checks to report.
    is_whole &= (ours > 0) & ~frame.flags(CURRENT) & ~theirs.flags(CURRENT)
    is_whole &= (rows >= np.nan_to_num(theirs.get(SETTLED))) & ~context.silenced
    for counts in (ours, rows):  # the oldest may have been trimmed in part
        is_whole[: int(np.argmax(counts > 0)) + 1] = False
    return np.asarray(
        is_whole & (_counted_at(context) >= changed) & _had_its_turn(context, changed)
    )


def _is_mended(frame: Frame, series: Series, ratios: Floats) -> Flags:
    """A faulty bucket whose counts agree again has nothing to wait for, whichever side moved."""
    (position,) = frame.positions([series])
    is_usual = (frame.low[:, position] <= ratios) & (ratios <= frame.high[:, position])
    return np.asarray(frame.flags(series) & is_usual)


def _counted_at(context: Context) -> Floats:
    frame, state = context.frame, context.subject.state
    counted = np.nan_to_num(frame.get(REVISED))
    if last := state.recount:
        within = (frame.starts >= last.first) & (frame.starts <= last.last)
        counted[within] = np.maximum(counted[within], last.at.timestamp())
    if state.scanned_at:
        counted[-3:] = state.scanned_at.timestamp()  # every scan reads these
    return counted


def _had_its_turn(context: Context, changed: Floats) -> Flags:
    """Whether the table has been written to since its input changed, or should have been."""
    frame, state = context.frame, context.subject.state
    written, seconds = np.nanmax(frame.get(REVISED), initial=0), context.now.timestamp()
    apart = state.scan_interval is None or state.scan_interval >= _CHECKS_APART
    together = (written == changed) & (apart | (frame.get(REVISED) == changed))
    return np.asarray((written > changed) | together | (seconds >= changed + _REBUILD))


def _recent(context: Context) -> Flags:
    """What a first check finds in old buckets has long been lived with."""
    frame, since, deciding = context.frame, context.state.watched_since, context.deciding or 0
    watched = int(np.searchsorted(frame.ends, since.timestamp() if since else np.inf)) - 1
    return np.arange(len(frame)) >= min(max(watched, deciding - _LOOK_BACK), deciding)


def _buckets(context: Context) -> Buckets:
    """Those that are new or faulty, or have left the range in which they were found healthy."""
    frame, at = context.frame, np.s_[:, context.frame.positions(_ratios(context.frame))]
    values = frame.values[at]
    moved = (values == values) & ~((frame.low[at] <= values) & (values <= frame.high[at]))
    wanted = (moved.any(axis=1) & _recent(context)) | frame.faulty[at].any(axis=1)
    return Buckets(np.flatnonzero(wanted).tolist(), 0)


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    sample = context.sample(series, index)
    found = shifted_level(context, sample, index, strictness, _MATTERS)
    moved = np.abs(1 - found.expected / found.value) * context.frame.get(CURRENT)[index]
    counts = (moved >= _LEAST_ROWS) & (found.high < _STEADY * found.low)
    return found.only(counts)


def _select(findings: list[Finding]) -> list[Finding]:
    """If the ratio to the input that it follows most closely holds, the table is right."""
    frame, index = findings[0].context.frame, findings[0].index
    at = index, frame.positions(_ratios(frame))
    narrowest = min(
        high / low for low, high in zip(frame.low[at], frame.high[at], strict=True) if low > 0
    )
    closest = min(findings, key=lambda each: (not each.firing, each.high / each.low))
    return [closest] if closest.high / closest.low <= 1.05 * narrowest else []


def _describe(finding: Finding) -> Anomaly:
    context, source = finding.context, finding.metric.detail
    rows = context.frame.get(CURRENT)[finding.index]
    usual = rows * finding.expected / finding.value
    change = f"{abs(rows / usual - 1):.0%} {'fewer' if rows < usual else 'more'}"
    names = (name for name, each in context.subject.inputs.items() if each.table.id == source)
    summary = f"{wording.rows(rows)} {wording.per_bucket(context.layout.step)}"
    summary += f", {change} than the {usual:,.0f} to expect from {next(names, 'its input')}"
    size = abs(rows - usual) / max(rows, usual)
    details = {"observed": rows, "expected": usual, "size": size, "relative_to": source}
    return finding.anomaly(Kind.VOLUME, finding.aspect, summary, **details)


def _title(source: str) -> str:
    name = table_name(source)
    return f"rows for each row of {join_name(name.schema, name.table) if name else source}"


CHECK = Check(
    id="ratio",
    monitors=("ratio",),
    unit="mean",
    title=lambda series: _title(wording.metric(series).detail or ""),
    series=_series,
    buckets=_buckets,
    detect=_detect,
    select=_select,
    describe=_describe,
)
