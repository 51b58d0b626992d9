"""From a scan's readings to the figures of series. Counts become shares of their rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from observer.detect.robust import Flags, Floats
from observer.model.fingerprints import fingerprint
from observer.model.personal import is_personal_value
from observer.model.scans import MOST_VALUES, Dimension, Metric, Reading, Scan, Segment, Stat
from observer.model.states import History
from observer.series.frame import ROWS, Frame
from observer.series.subject import Subject

MOST_SEGMENT_SERIES = 600  # of one table
_LEAST_SHARE = 0.003  # of a bucket's rows, for a value to be watched
LEAST_ROWS = 15  # in a bucket, for a segment's columns to be watched
_NEGLIGIBLE = 0.05  # of a segment's rows


def rows_of(segment: Segment) -> Metric:
    return Metric(Stat.ROWS, segment=segment)


def rows_with_a_value(dimension: Dimension) -> Metric:
    return Metric(Stat.ROWS, (dimension.column,), dimension.field)


def tabulate(
    subject: Subject, scan: Scan, readings: Sequence[Reading]
) -> tuple[list[Metric], Floats]:
    """The series that the readings tell of, and their figures as [reading, series]."""
    series, columns = list(scan.metrics), [_figures(readings, scan.metrics)]
    if scan.dimensions:
        readings = as_kept(subject, readings)
        ours = _segment_series(subject.history, scan, readings)
        series += [*map(rows_with_a_value, scan.dimensions), *ours]
        columns.append(_segment_figures(scan, readings, ours))
    return series, np.hstack(columns)


def without_values(subject: Subject) -> Subject:
    """Its state with digests in place of the values that may no longer be kept."""
    history, state = subject.history, subject.state
    segments = {each.segment for each in history.series if not isinstance(each, str)}
    hidden = {old: new for old in segments if old and (new := _kept(subject, old)) is not old}
    if not hidden:
        return subject

    def kept(series: Metric | str) -> Metric | str:
        if isinstance(series, str) or not series.segment:
            return series
        return series._replace(segment=hidden.get(series.segment, series.segment))

    series = tuple(map(kept, history.series))
    feedback = tuple(each._replace(series=kept(each.series)) for each in state.feedback)
    anomalies = tuple(each for each in state.anomalies if not each.segment)  # they are found anew
    subject = subject.with_state(feedback=feedback, anomalies=anomalies)
    return replace(subject, history=replace(history, series=series))


def fill_in_zeros(frame: Frame, new: Sequence[Metric]) -> None:
    """A segment's count has no series while it is zero, so that is what it has been."""
    for series in new:
        if series.segment and series.stat is Stat.ROWS:
            values = frame.get(series)
            measured = frame.get(rows_with_a_value(series.segment.dimension)) > 0
            values[measured & (values != values)] = 0
    counts = [s for s in new if s.segment and s.stat.counts_rows and s.stat is not Stat.ROWS]
    for series, was_counted in [(each, _was_counted(frame, each)) for each in counts]:
        values = frame.get(series)
        values[was_counted & (values != values)] = 0


def _was_counted(frame: Frame, series: Metric) -> Flags:
    """The buckets in which its count would have been kept, or cannot have been far from zero."""
    assert series.segment
    share, whole = frame.get(rows_of(series.segment)), series.unsegmented
    stats = (Stat.ZEROS, Stat.LOG_SIZE) if series.stat is Stat.ZEROS else (series.stat,)
    alike = [
        each
        for each in frame.series
        if isinstance(each, Metric) and each.segment and each.stat in stats
        if (each.dimension, each.segment.dimension) == (series.dimension, series.segment.dimension)
    ]
    counted = ~np.isnan(frame.values[:, frame.positions(alike)]).all(axis=1)
    if whole in frame:
        counted |= frame.get(whole) <= _NEGLIGIBLE * share
    return np.asarray(counted & (share * frame.get(ROWS) >= LEAST_ROWS) & (share >= _LEAST_SHARE))


def _figures(readings: Sequence[Reading], metrics: Sequence[Metric]) -> Floats:
    found = [each.values.get(metric, np.nan) for each in readings for metric in metrics]
    values = np.array(found, dtype=float).reshape(len(readings), len(metrics))
    counted = np.array([metric.stat.counts_rows for metric in metrics], dtype=bool)
    values[:, counted] /= np.array([each.rows or np.nan for each in readings])[:, None]
    return np.where(np.isfinite(values), values, np.nan)


def _kept(subject: Subject, segment: Segment) -> Segment:
    dimension, value, hidden = segment
    if hidden or (subject.may_keep(dimension) and not is_personal_value(value)):
        return segment
    return _hidden(subject, segment)


def _hidden(subject: Subject, segment: Segment) -> Segment:
    return Segment(segment.dimension, fingerprint(subject.table.id, *segment), hidden=True)


def as_kept(subject: Subject, readings: Sequence[Reading]) -> Sequence[Reading]:
    """A value that has been hidden stays so, or its series would begin again."""
    stored = {each.segment for each in subject.history.series if isinstance(each, Metric)}
    has_digests = {each.dimension for each in stored if each and each.hidden}
    renamed = {}
    for segment in {segment for reading in readings for segment in reading.segments}:
        if segment.dimension in has_digests and (digest := _hidden(subject, segment)) in stored:
            renamed[segment] = digest
        elif (kept := _kept(subject, segment)) is not segment:
            renamed[segment] = kept
    if not renamed:
        return readings
    return [
        replace(r, segments={renamed.get(s, s): part for s, part in r.segments.items()})
        for r in readings
    ]


def _segment_series(history: History, scan: Scan, readings: Sequence[Reading]) -> list[Metric]:
    """Those in the history, and as many new ones as there is room for, the largest first."""
    measured = set(scan.segment_metrics)
    stored = dict.fromkeys(s for s in history.series if isinstance(s, Metric) and s.segment)
    counted = {each.segment for each in stored if each.stat is Stat.ROWS}
    known = dict.fromkeys(
        each
        for each in stored
        if each.segment in counted and each.segment and each.segment.dimension in scan.dimensions
        if each.stat is Stat.ROWS or each.unsegmented in measured
    )
    room = max(MOST_SEGMENT_SERIES - len(stored), 0)
    return [*known, *[each for each in _candidates(scan, readings) if each not in known][:room]]


def _candidates(scan: Scan, readings: Sequence[Reading]) -> Iterator[Metric]:
    parts: dict[Segment, list[Reading]] = {}
    sizes: Counter[Segment] = Counter()
    for reading in readings:
        for segment, part in reading.segments.items():
            if part.rows >= _LEAST_SHARE * reading.rows:
                parts.setdefault(segment, []).append(part)
                sizes[segment] += part.rows
    largest = [segment for segment, _ in sizes.most_common(MOST_VALUES * len(scan.dimensions))]
    yield from map(rows_of, largest)
    for segment in largest:
        telling = [part for part in parts[segment] if part.rows >= LEAST_ROWS]
        for metric in scan.segment_metrics if telling else ():
            is_present = any(part.values.get(metric) for part in telling)
            if is_present and metric.dimension != segment.dimension:
                yield metric._replace(segment=segment)


def _segment_figures(scan: Scan, readings: Sequence[Reading], series: Sequence[Metric]) -> Floats:
    places = [(each.segment, each.unsegmented) for each in series if each.segment]
    figures = np.full((len(readings), len(scan.dimensions) + len(series)), np.nan)
    for index, reading in enumerate(readings):
        if not reading.rows:
            continue
        listed: dict[Dimension, list[int]] = {dimension: [] for dimension in scan.dimensions}
        for segment, each in reading.segments.items():
            listed[segment.dimension].append(each.rows)
        row = [sum(counts) / reading.rows for counts in listed.values()]
        for segment, metric in places:
            part = reading.segments.get(segment)
            if metric.stat is Stat.ROWS:
                # Where the list was cut, one that it lacks may have as many rows as its last.
                counts = listed[segment.dimension]
                most = min(counts) if len(counts) >= MOST_VALUES else 0
                row.append((part.rows if part else most) / reading.rows)
            else:
                value = part.values.get(metric, np.nan) if part else np.nan
                row.append(value / part.rows if part and metric.stat.counts_rows else value)
        figures[index] = row
    return figures
