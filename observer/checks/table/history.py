"""History: buckets that had settled have lost their rows, or have been loaded again."""

from collections.abc import Sequence

import numpy as np

from observer.checks import wording
from observer.checks.check import Buckets, Check, Finding
from observer.detect.robust import Flags, Floats
from observer.detect.verdicts import Verdicts, against_limits
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.profiles import Shape
from observer.model.scans import Series
from observer.model.wording import day_and_month
from observer.series.buckets import moment
from observer.series.context import Context
from observer.series.frame import CURRENT, ROWS, SETTLED
from observer.series.recounts import retained_from

_LOST, _GAINED = 0.3, 0.4  # of a bucket's rows, from one count to the next
_FEW_ROWS = 10  # that may come or go in any bucket, short of its last


def _series(context: Context) -> list[Series]:
    profile = context.state.profile
    is_kept = context.dated and profile.keeps_past and profile.shape is not Shape.UPSERTED
    return [CURRENT] if is_kept else []


def _buckets(context: Context) -> Buckets:
    """Those that have changed by much. Small changes are followed, so that they never add up."""
    if context.past_is_as_before:
        return Buckets([], 0)
    frame, deciding = context.frame, context.deciding or 0
    current, settled, faulty = frame.get(CURRENT), frame.get(SETTLED), frame.flags(CURRENT)
    is_old = np.arange(len(frame)) < deciding
    np.copyto(settled, frame.get(ROWS), where=settled != settled)
    low, high = _limits(context, CHECK.strictness(context.settings.monitors))
    changed = ((current < low) | (current > high)) & is_old & ~context.silenced
    changed &= ~frame.flags(ROWS) & ~context.newly_complete  # that is for volume to judge
    trimmed = np.arange(len(frame)) < retained_from(frame)
    follows = (~changed | trimmed) & (current == current) & (is_old | (current > 0))
    settled[follows] = current[follows]
    # A load that was wrong for the newest bucket may have touched older ones: one fault.
    if frame.flags(ROWS)[deciding] and not faulty.any():
        return Buckets([], 0)
    return Buckets(np.flatnonzero((changed & ~trimmed) | faulty).tolist(), 0)


def _limits(context: Context, strictness: float) -> tuple[Floats, Floats]:
    settled = context.frame.get(SETTLED)
    # Late rows fill a bucket up to the size of its like, and no further.
    alike = np.full((5, len(settled)), np.nan)
    for weeks in range(min(5, -(-len(settled) // context.period))):
        alike[weeks, weeks * context.period :] = settled[: len(settled) - weeks * context.period]
    low = settled - np.maximum(min(_LOST * strictness, 0.9) * settled, _FEW_ROWS)
    most = np.fmax(settled, np.fmax.reduce(alike[1:], initial=0) / (1 + _GAINED / 2))
    high = most + np.maximum(_GAINED * strictness * most, _FEW_ROWS)
    # A summary has few rows in a bucket. A sparse table's single row may simply be deleted.
    is_full = np.nanmin(settled[settled == settled][:-1], initial=1) > 0
    return np.maximum(low, np.minimum(settled, 0.5) * is_full), high


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    frame, at = context.frame, slice(index, index + 1)
    low, high = _limits(context, strictness)
    return against_limits(frame.get(CURRENT)[at], frame.get(SETTLED)[at], low[at], high[at])


def _describe(finding: Finding) -> Anomaly:
    context, frame = finding.context, finding.context.frame
    current, settled = frame.get(CURRENT), frame.get(SETTLED)
    alike: Flags = frame.flags(CURRENT) & ((current < settled) == (finding.aspect is Aspect.LOW))
    now, before = float(current[alike].sum()), float(settled[alike].sum())
    if finding.aspect is Aspect.LOW:
        summary = f"older rows have vanished: {wording.rows(now)} left of {before:,.0f}"
    else:
        summary = f"older rows have multiplied: {wording.rows(now)} for {before:,.0f}"
    zone = context.subject.calendar.zone
    days = [day_and_month(moment(start).astimezone(zone)) for start in frame.starts[alike][[0, -1]]]
    summary += f" dated {' to '.join(dict.fromkeys(days))}"
    size = abs(now - before) / max(now, before)
    return finding.anomaly(
        Kind.VOLUME, finding.aspect, summary, observed=now, expected=before, size=size
    )


CHECK = Check(
    id="history",
    monitors=("history", "volume"),  # the buckets that the scan reads again cost nothing more
    unit="rows",
    title=lambda series: "rows as last counted",
    series=_series,
    buckets=_buckets,
    detect=_detect,
    describe=_describe,
)
