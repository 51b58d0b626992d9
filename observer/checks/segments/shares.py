"""One value of a category has gone missing, is inflated, has been renamed, or is new.

A segment is judged by its share of the rows, so that a quiet day is one finding or none. When one
share moves all the others do, so a bucket gives one finding: the fewest values that account for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding, complete_buckets
from observer.checks.detectors import shifted_share
from observer.checks.segments.plan import dimensions
from observer.detect.robust import MAD_TO_SIGMA, Flags, median
from observer.detect.shifts import MIN_HISTORY, Matters
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.scans import Dimension, Metric, Segment, Series, Stat
from observer.model.wording import and_more
from observer.series.context import Context
from observer.series.figures import rows_with_a_value
from observer.series.frame import ROWS

_MATTERS = Matters(below=2.0, above=2.5)
_LEAST_SHARE = 0.005  # of the rows, lost or gained
_LEAST_GAIN = 0.02
_LEAST_NEW = 0.05
_LEAST_ROWS = 15
_SUMMARY_ROWS = 500  # the same groups in every bucket are no sample, and count as this many
_MOST_NAMED = 3
_ANY_GAINER = 12.0  # some value or other has always gained a little, by chance


def _series(context: Context) -> list[Series]:
    wanted = dimensions(context.subject)
    ours = (s for s in context.frame.series if isinstance(s, Metric) and s.stat is Stat.ROWS)
    return [each for each in ours if each.segment and each.segment.dimension in wanted]


def _segment(series: Series) -> Segment:
    segment = wording.metric(series).segment
    assert segment
    return segment


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    sample, frame = context.sample(series, index), context.frame
    # Among the rows that have a value: nulls are another check's.
    totals = frame.values[
        :, frame.positions([rows_with_a_value(_segment(s).dimension) for s in series])
    ]
    totals = np.where(totals > 0, totals, np.nan)
    past = sample.past.copy()
    past[:index] /= totals[:index]
    counted = sample.rows * totals[index]
    rows, past_rows = counted, sample.past_rows
    is_summary = index >= 2 * MIN_HISTORY and bool((past_rows[-28:] == past_rows[-1]).all())
    is_summary &= not (
        np.nanmax(past[-28:], axis=0, initial=0) > np.nanmin(past[-28:], axis=0, initial=1)
    ).any()
    if is_summary:
        rows, past_rows = np.maximum(rows, _SUMMARY_ROWS), np.maximum(past_rows, _SUMMARY_ROWS)
    sample = sample._replace(
        past=past, past_rows=past_rows, value=sample.value / totals[index], rows=rows
    )
    found = shifted_share(context, sample, index, strictness, _MATTERS)
    change = found.value - found.expected
    least = np.where(
        change < 0, _LEAST_SHARE, np.where(found.expected > 0, _LEAST_GAIN, _LEAST_NEW)
    )
    # A summary's new group may stand for a single row of its input.
    moved = np.abs(change) * np.where(found.expected > 0, rows, counted)
    counts = (np.abs(change) >= least * strictness) & (moved >= _LEAST_ROWS)
    if (counts & found.elevated).any():
        counts &= _is_lasting_set(context, series, index)
    return found.only(counts)


def _is_lasting_set(context: Context, series: Sequence[Series], index: int) -> Flags:
    """Versions, campaigns and batches come and go. Their shares are not expected to hold."""
    lasting = {}
    for dimension in {_segment(each).dimension for each in series}:
        ours = [each for each in _series(context) if _segment(each).dimension == dimension]
        past = context.sample(ours, index).past
        past = past[(past == past).any(axis=1)]
        week = min(context.period, len(past) // 2)
        first, last = (np.nan_to_num(each).mean(axis=0) for each in (past[:week], past[-week:]))
        came_or_went = (np.maximum(first, last) >= _LEAST_GAIN) & (np.minimum(first, last) == 0)
        one_at_a_time = median(np.nanmax(past, axis=1, keepdims=True, initial=0))[0] > 0.999
        lasting[dimension] = came_or_went.sum() < 2 and not (one_at_a_time and len(ours) > 2)
    return np.array([lasting[_segment(each).dimension] for each in series])


@dataclass(frozen=True)
class _Account:
    """One dimension's account of what has happened."""

    named: list[Finding]
    gainer: Segment | None = None  # the value that now has the rows of those that lost them

    @property
    def share(self) -> float:
        return sum(abs(each.value - each.expected) for each in self.named)


def _select(findings: list[Finding]) -> list[Finding]:
    context, index = findings[0].context, findings[0].index
    findings = [each for each in findings if each.firing] or findings
    by_dimension: dict[Dimension, list[Finding]] = {}
    for each in sorted(findings, key=lambda each: -abs(each.value - each.expected)):
        by_dimension.setdefault(_segment(each.series).dimension, []).append(each)
    known = {each.series for each in context.subject.state.anomalies}
    accounts = [_account(context, index, own) for own in by_dimension.values()]
    best = max(accounts, key=lambda a: (a.named[0].series in known, a.share / len(a.named) ** 0.5))
    value, expected = (
        sum(getattr(each, name) for each in best.named) for name in ("value", "expected")
    )
    if not best.gainer and _is_part_of_volume(context, index, value, expected):
        return []
    labels = [_segment(each.series).label for each in best.named]
    about = ", ".join(labels[:_MOST_NAMED]) + and_more(len(labels) - _MOST_NAMED)
    first = min(best.named, key=lambda each: each.series not in known)
    low, high = (np.inf, np.inf) if value < expected else (0.0, 0.0)
    return [
        replace(
            first,
            value=value,
            expected=expected,
            low=low,
            high=high,
            about=about,
            other=best.gainer,
        )
    ]


def _account(context: Context, index: int, findings: list[Finding]) -> _Account:
    """The likeliest of three stories: rows were lost, rows were added, or rows changed their value.

    Each predicts the other values' shares and the table's size, and is scored by the squares of
    its errors, in standard deviations.
    """
    dimension = _segment(findings[0].series).dimension
    ours = [each for each in _series(context) if _segment(each).dimension == dimension]
    found, (past, _, _, rows, _) = _detect(context, ours, index, 1.0), context.sample(ours, index)
    now, usual = np.nan_to_num(found.value), np.nan_to_num(found.expected)
    chance = np.sqrt(usual * (1 - usual) / rows + 1 / rows**2)
    spread = np.fmax(MAD_TO_SIGMA * median(np.abs(past - median(past))), chance)

    def misfit(rest: Flags, scale: float) -> float:
        """If the rest have kept their rows, each one's share is `scale` times the usual."""
        errors = ((now - scale * usual) / (max(scale, 1) * spread))[rest]
        return float((errors**2).sum()) + _size_error(context, index, scale) ** 2

    stories: list[tuple[float, _Account]] = []
    for aspect in (Aspect.LOW, Aspect.HIGH):
        named = [each for each in findings if each.aspect is aspect]
        rest = np.array([all(each != finding.series for finding in named) for each in ours])
        if named:
            scale = now[rest].sum() / max(usual[rest].sum(), 1e-9) if rest.any() else 1.0
            stories.append((misfit(rest, scale) + len(named), _Account(named)))
        if named and aspect is Aspect.LOW and rest.any():
            gainer = int(np.argmax(np.where(rest, now - usual, -np.inf)))
            rest[gainer] = False
            doubt = _ANY_GAINER if usual[gainer] else 0.0
            stories.append((misfit(rest, 1.0) + doubt, _Account(named, _segment(ours[gainer]))))
    return min(stories, key=lambda story: story[0])[1]


def _size_error(context: Context, index: int, scale: float) -> float:
    rows, (usual, _, high) = (
        context.frame.get(ROWS)[index],
        (each[index] for each in context.expected[:3]),
    )
    if not (context.dated and high > usual > 0):
        rows, usual, high = 1.0, 1.0, 2.0  # then the smaller change is the likelier
    return float(np.log(max(rows * scale, 1e-3 * usual) / usual) / (np.log(high / usual) / 4))


def _is_part_of_volume(context: Context, index: int, value: float, expected: float) -> bool:
    """Whether the table has far too few or too many rows, and these account for little of that."""
    if not context.dated or not context.frame.flags(ROWS)[index]:
        return False
    rows, usual = context.frame.get(ROWS)[index], context.expected.rows[index]
    return bool((value * rows - expected * usual) / (rows - usual) < 0.6)


def _describe(finding: Finding) -> Anomaly:
    dimension, value, expected = _segment(finding.series).dimension, finding.value, finding.expected
    share = f"{wording.percent(value)} of the rows" if value else "no rows"
    usual = f"usually {wording.usual_share(expected)}"
    if finding.other or not expected:
        field = f"field {dimension.field}: " if dimension.field else ""
        summary = f"{field}{share} have the {'value' if expected else 'new value'} {finding.about}"
        summary += f", {usual}; they have gone to {finding.other.label}" if finding.other else ""
        figures = {"observed": abs(value - expected), "expected": 0.0}
        return finding.anomaly(
            Kind.VALUES, Aspect.RELABELLED, summary, **dimension._asdict(), **figures
        )
    rows = finding.context.frame.get(ROWS)[finding.index]
    seen, others = value * rows, (1 - value) * rows
    wanted = others * expected / max(1 - expected, 0.02)
    return finding.anomaly(
        Kind.VOLUME,
        finding.aspect,
        f"{share} have {dimension.name} = {finding.about}, {usual}",
        observed=seen,
        expected=wanted,
        size=abs(seen - wanted) / max(rows, others + wanted),
        partial=True,
    )


CHECK = Check(
    id="segments",
    monitors=("segments",),
    unit="rate",
    title=lambda series: f"share of the rows where {_segment(series).condition}",
    series=_series,
    buckets=complete_buckets,
    detect=_detect,
    select=_select,
    describe=_describe,
    waits=True,
)
