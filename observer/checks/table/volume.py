"""Volume: too few or too many rows in a bucket."""

from collections.abc import Iterator, Sequence

import numpy as np

from observer.checks import wording
from observer.checks.check import Buckets, Check, Finding
from observer.config.monitors import VolumeSettings
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Aspect, Kind, Notice
from observer.model.scans import Series
from observer.series.context import Context
from observer.series.frame import ROWS
from observer.series.timetable import WHOLE

_SUSPECT_CHANGE = 0.1  # the least that could explain anything downstream


def deciding_bucket(context: Context) -> int:
    """Unlike a column, a count can be judged in an empty bucket."""
    judged = np.flatnonzero(context.complete)
    if _leaves_gaps_to_freshness(context):
        judged = judged[judged <= max(np.flatnonzero(context.frame.get(ROWS) > 0), default=-1)]
    return int(judged[-1]) if len(judged) else len(context.frame) - 1


def _buckets(context: Context) -> Buckets:
    frame, expected, deciding = context.frame, context.expected, deciding_bucket(context)
    rows, indexes = frame.get(ROWS), np.arange(len(frame))
    # In a long history, only the buckets that must not train need a verdict now.
    low, high = limits(context, expected.low, expected.high)
    wanted = (indexes >= deciding - 1) | (rows < low) | (rows > high) | frame.flags(ROWS)
    wanted |= context.newly_complete & (not context.first_run)
    return Buckets(indexes[wanted & (indexes >= context.fresh) & (rows == rows)].tolist(), deciding)


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    """Sensitivity is in the expected range already."""
    rows, usual, learned_low, learned_high = (
        each[index : index + 1] for each in (context.frame.get(ROWS), *context.expected[:3])
    )
    low, high = limits(context, learned_low, learned_high)
    if context.complete[index]:
        outside = (rows < low) | (rows > high)
        suspect = ~outside & is_suspect(rows[0], usual[0], low[0], high[0])
    else:
        outside, suspect = rows > high, (rows > 0) & (rows < learned_low)
        suspect &= bool(suspect[0]) and context.timetable(WHOLE).is_overdue(
            index, context.now.timestamp()
        )
    return Verdicts(rows, usual, low, high, outside, outside, suspect)


def _select(findings: list[Finding]) -> list[Finding]:
    """Empty buckets with nothing after them are for freshness to report."""
    (finding,) = findings
    later = finding.context.frame.get(ROWS)[finding.index :]
    return findings if (later > 0).any() or not _leaves_gaps_to_freshness(finding.context) else []


def _describe(finding: Finding) -> Anomaly:
    context = finding.context
    summary = f"{wording.rows(finding.value)} {wording.per_bucket(context.layout.step)}"
    if context.frame.ends[finding.index] > context.now.timestamp():
        summary += " that is not over"
    return described(finding, summary)


def described(finding: Finding, summary: str, has_limits: bool = True) -> Anomaly:
    rows, expected, aspect = max(finding.value, 0), finding.expected, finding.aspect
    settings = _settings(finding.context)
    stated = settings.min if aspect is Aspect.LOW else settings.max
    if stated is not None and has_limits and finding.firing:
        summary += f", {'under' if aspect is Aspect.LOW else 'over'} the limit of {stated:,.0f}"
        if not (expected > rows if aspect is Aspect.LOW else expected < rows):
            expected = stated
    elif finding.context.dated or expected != round(expected):
        summary += f", usually {'about ' * (expected >= 1)}{wording.roughly(expected)}"
    else:
        summary += f", usually {expected:,.0f}"
    size = abs(rows - expected) / max(rows, expected, 1)
    return finding.anomaly(
        Kind.VOLUME, aspect, summary, observed=rows, expected=expected, size=size
    )


def drift(context: Context) -> Iterator[Notice]:
    if context.expected.drift:
        change, buckets = context.expected.drift
        summary = f"volume has {'risen' if change > 0 else 'fallen'} by {abs(change):.0%}"
        over = wording.span(buckets * context.layout.step)
        yield context.notice("drift:volume", f"{summary} over {over}")


def limits(context: Context, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A stated one replaces the learned one."""
    settings = _settings(context)
    return (
        low if settings.min is None else np.full(low.shape, settings.min),
        high if settings.max is None else np.full(high.shape, settings.max),
    )


def is_suspect(rows: float, expected: float, low: float, high: float) -> bool:
    real = abs(rows - expected) > max(_SUSPECT_CHANGE * expected, 3 * expected**0.5)
    limit = low if rows < expected else high
    return real and distance(rows, expected) > min(distance(limit, expected) / 2, 1.0)


def distance(rows: float, expected: float) -> float:
    return float(abs(np.log1p(rows) - np.log1p(expected)))


def _settings(context: Context) -> VolumeSettings:
    return context.settings.monitors.volume or VolumeSettings()


def _leaves_gaps_to_freshness(context: Context) -> bool:
    return context.settings.monitors.freshness is not None and _settings(context).min is None


CHECK = Check(
    id="volume",
    monitors=("volume",),
    unit="rows",
    title=lambda series: "rows",
    series=lambda context: [ROWS] if context.dated else [],
    buckets=_buckets,
    detect=_detect,
    select=_select,
    describe=_describe,
    notices=drift,
    waits=True,
)
