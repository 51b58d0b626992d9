"""Rules: no history is needed, and none is learned. A fault lasts until mended or accepted."""

from dataclasses import replace
from functools import partial

import numpy as np

from observer.checks import wording
from observer.checks.check import Buckets, Check, Finding
from observer.checks.stated.counting import wrong_types
from observer.checks.stated.results import last_result
from observer.config.rules import RuleKind
from observer.detect.calendar import WEEK
from observer.detect.verdicts import Verdicts, against_limits
from observer.metadata.stated import Rule
from observer.model.findings import RULE, Anomaly, Aspect, Kind
from observer.model.scans import Metric, Stat
from observer.model.states import Feedback
from observer.model.wording import and_more, plural
from observer.series.buckets import moment
from observer.series.context import Context
from observer.series.frame import ROWS
from observer.series.subject import Subject

_MOST_LISTED = 5
_LONGEST_SQL = 120
_WORDS = {
    "values": "one of {}",
    "forbidden": "none of {}",
    "min": "at least {}",
    "max": "at most {}",
    "above": "above {}",
    "below": "below {}",
    "pattern": "like {}",
    "min_length": "at least {} characters long",
    "max_length": "at most {} characters long",
    "required": "filled in",
}
# What a violation shows to be wrong, which is what diagnosis goes by.
_MEANINGS = {
    RuleKind.REFERENCES: (Kind.VALUES, Aspect.ORPHANED),
    RuleKind.UNIQUE: (Kind.DUPLICATES, Aspect.HIGH),
    RuleKind.QUERY: (Kind.VALUES, Aspect.UNSPECIFIED),
    RuleKind.MATCHES: (Kind.VALUES, Aspect.DIVERGED),
    RuleKind.TYPES: (Kind.VALUES, Aspect.MISSHAPEN),
}


def rule_check(rule: Rule) -> Check:
    return Check(
        id=RULE,
        monitors=(),
        unit="rows",
        title=lambda series: f"violations of {rule.settings.name}",
        metrics=partial(_in_scan, rule),
        series=lambda context: [rule.series],
        buckets=partial(_buckets, rule),
        detect=lambda context, series, index, strictness: _detect(rule, context, index),
        describe=partial(_describe, rule),
        learns=False,
    )


def parts_of(rule: Rule) -> list[Metric]:
    """The series of the fields of a Count."""
    base = Metric(Stat.BASE, name=rule.settings.name)
    return [rule.series, base, *([base._replace(detail="copy")] if rule.original else [])]


def is_bucketed(rule: Rule, context: Context) -> bool:
    """Where no bucket has rows, the table's rows may all be older."""
    return rule.has_buckets(context.layout.timestamp) and bool((context.frame.get(ROWS) > 0).any())


def first_recent(context: Context) -> int:
    """The first bucket of the last week with rows."""
    frame = context.frame
    newest = len(frame) - 1 if context.deciding is None else context.deciding
    first = int(np.searchsorted(frame.starts, frame.ends[newest] - WEEK))
    missed = np.flatnonzero(context.newly_complete & (not context.first_run))
    return min([first, newest, *missed[:1].tolist()])


def meaning_of(rule: Rule) -> tuple[Kind, Aspect]:
    if list(rule.settings.tests) == ["required"]:
        return Kind.NULLS, Aspect.HIGH
    return _MEANINGS.get(rule.settings.kind, (Kind.VALUES, Aspect.INVALID))


def summary_of(rule: Rule, bad: float, rows: float) -> str:
    stated, count = rule.settings, round(bad)
    if stated.kind is RuleKind.TYPES:
        return f"breaks the rule {stated.name}: {_listed(list(wrong_types(rule)))}"
    if stated.kind is RuleKind.QUERY:
        return f"breaks the rule {stated.name}: its query returns {plural(count, 'row')}"
    share = f" ({wording.percent(bad / rows)})" if rows > 0 else ""
    return f"{wording.rows(count)}{share} break{'s' * (count == 1)} the rule {stated.name}"


def evidence_of(rule: Rule) -> tuple[str, ...]:
    stated, named = rule.settings, ", ".join(rule.columns)
    demand = ""
    if stated.tests:
        tests = (
            _WORDS[key].format(_listed(v) if type(v) is tuple else v)
            for key, v in stated.tests.items()
        )
        demand = f"{named} must be {' and '.join(tests)}"
    elif stated.condition:
        demand = f"Each row must meet {_shortened(stated.condition)}"
    elif stated.references:
        demand = f"Each {named} must be in {', '.join(stated.references)}"
    elif stated.unique:
        demand = f"No two rows may have the same {named}"
    where = f", where {_shortened(stated.where)}" if stated.where else ""
    return tuple(filter(None, (stated.description, demand and f"{demand}{where}.")))


def _in_scan(rule: Rule, subject: Subject) -> tuple[Metric, ...]:
    last = last_result(rule, subject.state)
    rides = rule.rides_in_scan(subject.profile.timestamp) and not (last and last.error)
    return rule.metrics if rides else ()


def _buckets(rule: Rule, context: Context) -> Buckets:
    last = len(context.frame) - 1
    if not is_bucketed(rule, context):
        _follow_accepted(rule, context)
        return Buckets([last], last)
    faulty = np.flatnonzero(context.frame.flags(rule.series)).tolist()
    return Buckets(sorted({*faulty, *range(first_recent(context), last + 1)}), 0)


def _detect(rule: Rule, context: Context, index: int) -> Verdicts:
    frame, (rows, share) = context.frame, rule.settings.tolerate
    bucketed, allowed = is_bucketed(rule, context), float(rows)
    if share and (base := parts_of(rule)[1]) in frame:
        # The first rows of a bucket are too few to take a share of.
        so_far = frame.get(base)[: index + 1]
        is_open = bucketed and not context.complete[index]
        allowed = share * np.nanmax(so_far[-context.period - 1 if is_open else -1 :], initial=0)
    accepted = [
        f for f in _accepted(rule, context) if not bucketed or f.start == frame.starts[index]
    ]
    allowed = max([allowed, *(each.value for each in accepted[-1:])])
    bad, none = frame.get(rule.series)[index : index + 1], np.zeros(1)
    return against_limits(bad, none, none, none + allowed)


def _accepted(rule: Rule, context: Context) -> list[Feedback]:
    ours = (each for each in context.state.feedback if each.series == rule.series)
    return sorted(ours, key=lambda each: (each.at, each.start))


def _follow_accepted(rule: Rule, context: Context) -> None:
    """As accepted rows of a whole table are mended, they make no room for new ones."""
    frame, accepted = context.frame, _accepted(rule, context)
    is_emptied = not context.dated and not frame.get(ROWS)[-1]  # as in the middle of a reload
    if accepted and not is_emptied:
        left = float(np.fmin(accepted[-1].value, frame.get(rule.series)[-1]))
        kept = accepted[-1]._replace(value=left, start=int(frame.starts[-1]))
        others = (each for each in context.state.feedback if each.series != rule.series)
        context.remember(feedback=(*others, *([kept] if left else [])))


def _describe(rule: Rule, finding: Finding) -> Anomaly:
    context, frame = finding.context, finding.context.frame
    bucketed = is_bucketed(rule, context)
    at = np.flatnonzero(frame.flags(rule.series)) if bucketed else [finding.index]
    bad, rows, *copied = (float(frame.add(series)[at].sum()) for series in parts_of(rule))
    summary = _mismatch(rule, rows, *copied) if copied else summary_of(rule, bad, rows)
    share = min(bad / rows, 1.0) if rows > 0 else None
    anomaly = finding.anomaly(
        *meaning_of(rule),
        summary,
        name=rule.settings.name,
        severity=rule.settings.severity,
        evidence=evidence_of(rule),
        observed=share,
        size=share or 0.0,
    )
    if rule.original or rule.settings.types:
        anomaly = replace(anomaly, column=None)
    if not bucketed:
        return replace(anomaly, since=context.now, bucket=None, silenced=False)
    start, end = moment(frame.starts[at[0]]), moment(frame.ends[at[-1]])
    return replace(anomaly, since=start, bucket=(start, end))


def _mismatch(rule: Rule, theirs: float, ours: float) -> str:
    assert rule.original
    start, shown = f"breaks the rule {rule.settings.name}: ", rule.original.shown
    if ours != theirs:
        return f"{start}{wording.rows(ours)} for {theirs:,.0f} in {shown}"
    what = f"the sum of {' or '.join(rule.columns)} differs" if rule.columns else "its days differ"
    return f"{start}as many rows as {shown}, but {what}"


def _listed(items: tuple[str, ...] | list[str]) -> str:
    return ", ".join(items[:_MOST_LISTED]) + and_more(len(items) - _MOST_LISTED)


def _shortened(sql: str) -> str:
    text = " ".join(sql.split())
    return text if len(text) <= _LONGEST_SQL else f"{text[: _LONGEST_SQL - 1]}…"
