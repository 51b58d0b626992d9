"""Where a broken rule comes from: a table that it copies from, or one that it names."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from observer.checks.stated.rules import summary_of
from observer.config.rules import RuleKind
from observer.diagnose.attribution.fit import edits_before, timing
from observer.diagnose.attribution.upstream import Inquiry
from observer.diagnose.propagation.effects import columns_of, folded, places
from observer.diagnose.propagation.flows import Cause
from observer.diagnose.propagation.links import links_of
from observer.metadata.snapshot import Metadata
from observer.metadata.stated import Rule
from observer.model.errors import InputError
from observer.model.findings import RULE, Anomaly, Aspect, Kind
from observer.model.incidents import Incident, Status
from observer.model.lineage import Input, Role

log = logging.getLogger(__name__)

_MOST_TRACED = 10  # in one cycle
_MOST_INPUTS = 5  # of one union
_TRACEABLE = (RuleKind.COLUMN, RuleKind.CONDITION, RuleKind.REFERENCES, RuleKind.UNIQUE)


class _Unanswered(Exception):
    """A probe has failed, or is late."""


def trace_rules(
    metadata: Metadata, inquiry: Inquiry, previous: Sequence[Incident]
) -> list[Anomaly]:
    """For each broken rule, the same on the first table upstream that breaks it too."""
    earlier = {
        (each.key, each.bad_at): incident.diagnosis
        for incident in previous
        if incident.status is not Status.RESOLVED
        for each in incident.diagnosis.anomalies
    }
    found, budget = [], _MOST_TRACED
    for anomaly in inquiry.anomalies:
        rule = _rule_of(metadata, anomaly)
        if not rule or rule.settings.kind not in _TRACEABLE or anomaly.silenced:
            continue
        old = earlier.get((anomaly.key, anomaly.bad_at))
        known = [a for a in (old.anomalies if old else ()) if a.traced_from == anomaly.key]
        is_due = (
            not old or old.probes is None or any(_was_read(inquiry, a) for a in (anomaly, *known))
        )
        if is_due and budget and any(_copied_from(metadata, rule)):
            budget -= 1
            try:
                known = _origin(metadata, inquiry, anomaly, rule)
            except _Unanswered:
                log.info("the rule %s could not be tried upstream", anomaly.name)
        found += known
    taken = {each.key for each in inquiry.anomalies}
    return list({each.key: each for each in found if each.key not in taken}.values())


def fold_rules(metadata: Metadata, causes: Sequence[Cause]) -> None:
    """A rule that compares with another table joins a fault of that table, lineage or not."""
    rooted = [(c.root, c) for c in causes if isinstance(c.root, Anomaly)]
    for root, cause in ((root, cause) for root, cause in rooted if root.check == RULE):
        rules = filter(None, (_rule_of(metadata, each.anomaly) for each in cause.members))
        rule = next((each for each in rules if each.settings.name == root.name), None)
        faults = (
            other.leader
            for _, other in (rooted if rule else ())
            for anomaly, *_ in other.members
            if rule and _breaks(anomaly, rule) and not anomaly.suspect and timing(anomaly, root)
            if other.leader is not cause.leader
        )
        if cause.absorbed_by is None and (fault := next(faults, None)):
            fault.absorb(cause)


def _breaks(fault: Anomaly, rule: Rule) -> bool:
    """Whether it is on the table that the rule compares with, and could break it from there."""
    has_lost_rows = (fault.kind, fault.aspect) == (Kind.VOLUME, Aspect.LOW)
    if rule.original and rule.original.table.id == fault.asset:
        is_summed = not set(map(folded, rule.columns)).isdisjoint(map(folded, columns_of(fault)))
        return is_summed or fault.kind in (Kind.VOLUME, Kind.DUPLICATES)
    if not rule.key or rule.key.parent.id not in places(fault):
        return False
    is_of_key = folded(fault.column) in map(folded, rule.key.parent_columns)
    return has_lost_rows or is_of_key or fault.kind in (Kind.FRESHNESS, Kind.JOB_FAILURE)


def _rule_of(metadata: Metadata, anomaly: Anomaly) -> Rule | None:
    is_own = anomaly.check == RULE and not anomaly.traced_from
    rules = metadata.stated(anomaly.asset or "").rule_called if is_own else {}
    return rules.get(anomaly.name or "")


def _was_read(inquiry: Inquiry, anomaly: Anomaly) -> bool:
    """In this cycle, and not just found unchanged."""
    state = inquiry.state(anomaly.asset or "")
    at = state and (state.last_read.at if state.last_read else state.scanned_at)
    return bool(at and at >= inquiry.now)


def _origin(metadata: Metadata, inquiry: Inquiry, anomaly: Anomaly, rule: Rule) -> list[Anomaly]:
    found, seen, span = [], {rule.table.id}, anomaly.bucket
    while not edits_before(metadata.graph, rule.table.id, anomaly):
        inputs = [each for each in _copied_from(metadata, rule) if each[0].table.id not in seen]
        for upstream, read in inputs[:_MOST_INPUTS]:
            seen.add(asset := upstream.table.id)
            within = span if _has_same_clock(metadata, inquiry, rule.table.id, read) else None
            if (violations := inquiry.inspector.violations(upstream, within or ())) is None:
                raise _Unanswered
            if violations.bad:
                share = violations.bad / violations.rows if violations.rows > 0 else None
                traced = replace(
                    anomaly,
                    asset=asset,
                    column=upstream.columns[0] if anomaly.column else None,
                    summary=summary_of(upstream, violations.bad, violations.rows),
                    evidence=(*anomaly.evidence, _note(metadata, anomaly)),
                    bucket=within,
                    series=upstream.series,
                    observed=share,
                    size=share or 0.0,
                    query=violations.query,
                    traced_from=anomaly.key,
                )
                found, rule, span = [traced], upstream, within
                break
        else:
            break
    return found


def _note(metadata: Metadata, anomaly: Anomaly) -> str:
    return f"The rule is stated on {metadata.name(anomaly)}, which only copies these values."


def _copied_from(metadata: Metadata, rule: Rule) -> Iterator[tuple[Rule, Input]]:
    """The rule on each input from which all of its columns come unchanged."""
    asset, stated = rule.table.id, rule.settings
    columns = {*rule.columns, *metadata.binder(asset).columns_of(stated)}
    for read in links_of(metadata).reader(asset).inputs.values():
        names = _copies(metadata, asset, read)
        # An outer join makes nulls, and a filter or a grouping may be what removes repeats.
        makes_nulls = read.optional and (stated.required or stated.condition)
        picks_rows = stated.unique and (read.filtered or read.grouped or read.optional)
        if makes_nulls or picks_rows or read.source not in metadata.watched:
            continue
        if columns and all(column.casefold() in names for column in columns):
            try:
                yield metadata.binder(read.source).renamed(rule, names), read
            except InputError:  # it does not apply there, as when the input has another type
                continue


def _copies(metadata: Metadata, asset: str, read: Input) -> dict[str, str]:
    """The input's columns, by the case-folded names of their copies."""
    copies = links_of(metadata).reader(asset).copies
    edges = (edge for edge in sorted(read.columns, key=str) if edge.role is Role.VALUE)
    return {name: e.source for e in edges if (name := folded(e.target)) and name in copies}


def _has_same_clock(metadata: Metadata, inquiry: Inquiry, asset: str, read: Input) -> bool:
    ours, theirs = (inquiry.state(each) for each in (asset, read.source))
    if not (ours and theirs and ours.profile.timestamp and theirs.profile.timestamp):
        return False
    source = _copies(metadata, asset, read).get(ours.profile.timestamp.casefold())
    return folded(source) == folded(theirs.profile.timestamp)
