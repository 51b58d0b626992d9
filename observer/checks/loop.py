"""The one loop over checks, series and buckets, and the one policy for what is learned.

A faulty bucket never trains, however long the fault lasts or however often it comes. Only a person
makes it normal. Every verdict is written to the frame, where charts and metrics read it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from observer.checks.check import Buckets, Check, Finding, Report
from observer.checks.lasting import has_returned
from observer.detect.robust import Flags
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Notice
from observer.model.scans import Series
from observer.model.states import Feedback, Teaching
from observer.model.wording import day_and_month
from observer.series.buckets import moment
from observer.series.context import Context
from observer.series.frame import GROWTH, ROWS

_NOTICE_LIFE = timedelta(days=2)
_MARGIN = 0.15  # of its distance from the usual, beyond a value that a person has allowed


def series_of(check: Check, context: Context) -> list[Series]:
    if not check.is_on(context.settings.monitors):
        return []
    series = check.series(context) if check.series else check.metrics(context.subject)
    return [each for each in series if each in context.frame]


def evaluate(check: Check, context: Context) -> Report:
    if check.has_nothing_new(context) or not (series := series_of(check, context)):
        return Report()
    buckets = check.buckets(context)
    deciding = buckets.deciding
    present: dict[str, Anomaly] = {}
    passed: dict[str, Anomaly] = {}
    for findings in filter(None, _in_order(check, context, series, buckets)):
        judged = {each.series: (each.value, each.expected) for each in findings}
        for finding in check.select(findings):
            anomaly = _anomaly(check, finding, judged[finding.series])
            if finding.index >= deciding and (finding.firing or anomaly.key not in present):
                present[anomaly.key] = anomaly
            elif context.newly_complete[finding.index] and not anomaly.suspect:
                passed[anomaly.key] = anomaly
    ended = (each for key, each in passed.items() if key not in present)
    notices = [*_ended(context, ended), *check.notices(context)]
    limits = context.frame.high[deciding:, context.frame.positions(series)]
    return Report(list(present.values()), notices, learning=not np.isfinite(limits).any())


def _in_order(
    check: Check, context: Context, series: Sequence[Series], buckets: Buckets
) -> Iterator[list[Finding]]:
    """On a first run, a column's earlier buckets matter only as the start of a present fault."""
    indexes, deciding = buckets
    if context.first_run and deciding in indexes and series != [ROWS]:
        findings = judge(check, context, series, deciding)
        if not any(each.firing for each in findings):
            yield findings
            indexes = [index for index in indexes if index > deciding]
    for index in indexes:
        may_stand = index < deciding or (context.is_as_before and context.complete[index])
        if not (may_stand and _is_unchanged(context, series, index)):
            yield judge(check, context, series, index)


def _is_unchanged(context: Context, series: Sequence[Series], index: int) -> bool:
    """Whether the bucket has been judged on the very figures that it has now."""
    frame, before = context.frame, context.before[index]
    if context.newly_complete[index] or np.isnan(frame.low[index, frame.positions(series)]).any():
        return False
    return bool(frame.values[index].tobytes() == before.tobytes())


def judge(check: Check, context: Context, series: Sequence[Series], index: int) -> list[Finding]:
    """Gives the verdicts on one bucket, and returns those that are news."""
    frame, positions = context.frame, context.frame.positions(series)
    learned = series if check.learns else ()
    _end_outdated_levels(context, learned, index)
    verdicts = check.detect(context, series, index, check.strictness(context.settings.monitors))
    verdicts = _hold_lasting(context, learned, index, verdicts)
    low, high, suspect = verdicts.low.copy(), verdicts.high.copy(), verdicts.suspect.copy()
    firing = verdicts.anomalous.copy()
    if verdicts.elevated.any():
        firing |= verdicts.elevated & _was_firing(context, positions, index)
    if check.waits and context.layout.refined and firing.any():
        pending = firing & _is_first_and_mild(context, positions, index, verdicts)
        firing, suspect = firing & ~pending, suspect | pending
    excused = np.zeros(len(series), dtype=bool)
    for position, said in _feedback_on(context, learned):
        value, expected = verdicts.value[position], verdicts.expected[position]
        if said.teaches is Teaching.NOISE:
            least, most = _allowed(said, expected if check.unit != "rate" else np.nan)
            low[position], high[position] = (
                np.minimum(low[position], least),
                np.maximum(high[position], most),
            )
            excused[position] |= least <= value <= most  # it stays faulty, so as not to train
        elif said.start == frame.starts[index]:
            least, most = _allowed(said, np.nan)
            excused[position] |= least <= value <= most
    frame.faulty[index, positions] = firing
    frame.low[index, positions] = np.where(low == low, low, -np.inf)
    frame.high[index, positions] = np.where(high == high, high, np.inf)
    figures = (verdicts.value, verdicts.expected, low, high)
    findings = []
    for i in np.flatnonzero((firing | suspect) & ~excused).tolist():
        value, expected, least, most = (float(each[i]) for each in figures)
        findings.append(
            Finding(context, series[i], index, value, expected, least, most, bool(firing[i]))
        )
    return findings


def _anomaly(check: Check, finding: Finding, judged: tuple[float, float]) -> Anomaly:
    anomaly, context = check.describe(finding), finding.context
    anomaly = replace(anomaly, check="" if check.id == anomaly.kind else check.id)
    if np.isfinite(judged).all():
        anomaly = replace(anomaly, judged=judged)
    if finding.firing and context.dated and check.learns:
        anomaly = replace(anomaly, since=_began(context, finding.series, finding.index))
    return anomaly if check.alerts else replace(anomaly, suspect=True)


def _began(context: Context, series: Series, index: int) -> datetime:
    """The start of the run of faulty buckets that ends at `index`. Empty ones break no run."""
    frame = context.frame
    faulty, values, filled = frame.flags(series), frame.get(series), frame.get(ROWS) > 0
    healthy = np.flatnonzero((~faulty & (values == values) & filled)[:index])
    start = healthy[-1] + 1 if len(healthy) else 0
    return moment(frame.starts[start + np.argmax(faulty[start : index + 1])])


def _was_firing(context: Context, positions: Sequence[int], index: int) -> Flags:
    """In this bucket at the last check, or in the last one before it that has rows."""
    faulty, filled = context.frame.faulty, np.flatnonzero(context.frame.get(ROWS)[:index] > 0)
    return np.asarray(faulty[[*filled[-1:], index]][:, positions].any(axis=0))


def _is_first_and_mild(
    context: Context, positions: Sequence[int], index: int, verdicts: Verdicts
) -> Flags:
    """Nobody asked for 24 chances a day of a false alarm."""
    frame, before = context.frame, (index - 1, positions)
    was_out = (frame.values[before] < frame.low[before]) | (
        frame.values[before] > frame.high[before]
    )
    limit = np.where(verdicts.value < verdicts.expected, verdicts.low, verdicts.high)
    with np.errstate(all="ignore"):
        off, allowed = (
            np.abs(np.log(each / verdicts.expected)) for each in (verdicts.value, limit)
        )
    return np.asarray(
        (off <= 2 * allowed) & (verdicts.value > 0) & ~was_out & ~frame.faulty[before]
    )


def _hold_lasting(
    context: Context, series: Sequence[Series], index: int, verdicts: Verdicts
) -> Verdicts:
    for old in context.subject.state.anomalies:
        if not (old.lasting and old.judged and old.series in series):
            continue
        if context.dated and (
            context.frame.starts[index] < old.since.timestamp() or not context.complete[index]
        ):
            continue
        position = series.index(old.series)
        value, expected = verdicts.value[position], verdicts.expected[position]
        expected = old.judged[1] if verdicts.learning[position] else expected
        if value == value and not has_returned(old, value, expected):
            at = np.arange(len(series)) == position
            held = np.where(at, expected, verdicts.expected)
            verdicts = replace(verdicts, expected=held, anomalous=verdicts.anomalous | at)
    return verdicts


def _feedback_on(context: Context, series: Sequence[Series]) -> Iterator[tuple[int, Feedback]]:
    positions = {each: i for i, each in enumerate(series)} if context.state.feedback else {}
    return ((positions[f.series], f) for f in context.state.feedback if f.series in positions)


def _allowed(said: Feedback, expected: float) -> tuple[float, float]:
    """From the usual to the value that was allowed, in proportion to what is `expected` now."""
    scale = expected / said.expected if said.expected > 0 and expected > 0 else 1.0
    ends = said.expected, said.value + _MARGIN * (said.value - said.expected)
    if 0 < said.value < said.expected:  # by a factor, or allowing a tenth would allow none at all
        ends = said.expected, max(ends[1], said.value * (1 - _MARGIN))
    return scale * min(ends), scale * max(ends)


def _end_outdated_levels(context: Context, series: Sequence[Series], index: int) -> None:
    """What was accepted may have been a one-off. A return to the former level restores it."""
    frame = context.frame
    for _, said in list(_feedback_on(context, series)):
        # The detector of counts, which knows their rhythm, sees to this itself.
        if said.teaches is not Teaching.LEVEL or said.series in (ROWS, GROWTH):
            continue
        value = frame.get(said.series)[index]
        is_later = frame.starts[index] > said.start and (
            context.complete[index] or not context.dated
        )
        if is_later and abs(value - said.expected) < abs(value - said.value) / 3:
            frame.flags(said.series)[:index] |= frame.starts[:index] >= said.start
            kept = (
                f._replace(teaches=Teaching.EXCUSED) if f is said else f
                for f in context.state.feedback
            )
            context.remember(feedback=tuple(kept))


def _ended(context: Context, anomalies: Iterable[Anomaly]) -> Iterator[Notice]:
    """Of faults that came and went between two checks."""
    known = {each.key for each in context.subject.state.anomalies if not each.suspect}
    for each in anomalies:
        if context.first_run or each.silenced or each.key in known:
            continue
        start = each.since.astimezone(context.subject.calendar.zone)
        when = day_and_month(start) + (f" {start:%H:%M}" if start.hour else "")
        what = f"{each.column}: {each.summary}" if each.column else each.summary
        topic = f"ended:{each.kind}:{each.aspect}:{each.column or ''}"
        yield context.notice(topic, f"on {when}, and not since: {what}", _NOTICE_LIFE)
