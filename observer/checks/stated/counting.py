"""The queries of each kind of rule: those that count its bad rows, and the one that shows them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from observer.config.rules import RuleKind
from observer.metadata.stated import BusinessMetric, Rule
from observer.model.errors import InputError
from observer.model.scans import ForeignKey, Metric, Reading, Scan, Stat, Window
from observer.model.tables import Family
from observer.warehouse.conditions import all_of
from observer.warehouse.connection import Warehouse

_ROUNDING = {False: 1e-11, True: 1e-7}  # by which two sums may differ, of decimals and of floats
_TIMES = {Family.TIMESTAMP, Family.TIMESTAMPTZ}
_FAMILIES = {
    "string": {Family.TEXT},
    "integer": {Family.INTEGER, Family.NUMBER},  # which is all that Snowflake has
    "number": {Family.INTEGER, Family.NUMBER},
    "boolean": {Family.BOOLEAN, Family.INTEGER},
    "date": {Family.DATE, *_TIMES},
    "timestamp": _TIMES,
}


class StatedQueries(Protocol):
    """Each goes to the connection of its table, and may be refused for its cost."""

    def scan(self, scan: Scan) -> Sequence[Reading]: ...

    def orphans(self, scan: Scan, key: ForeignKey) -> Sequence[tuple[int, int]]: ...

    def returned_rows(self, rule: Rule) -> int: ...


class Count(NamedTuple):
    """In one bucket."""

    bad: float
    rows: float = math.nan  # that the rule applies to. For a copy, those of its original
    copied: float = math.nan


def count_violations(rule: Rule, window: Window | None, ask: StatedQueries) -> list[Count]:
    scan = Scan(rule.table, (), window, rule.where)
    if rule.key:
        return [Count(bad, keyed) for keyed, bad in ask.orphans(scan, rule.key)]
    match rule.settings.kind:
        case RuleKind.TYPES:
            return [Count(len(list(wrong_types(rule))))]
        case RuleKind.QUERY:
            return [Count(ask.returned_rows(rule))]
        case RuleKind.UNIQUE:
            repeats = Metric(Stat.DUPLICATES, rule.columns)
            readings = ask.scan(replace(scan, metrics=(repeats,)))
            return [Count(each.values.get(repeats, math.nan), each.rows) for each in readings]
        case RuleKind.MATCHES:
            ours, theirs = map(ask.scan, _sides(rule, window))
            return [_difference(rule, *pair) for pair in zip(ours, theirs, strict=True)]
    if window is None and not rule.settings.tolerate.share:  # as a filter, an index may serve it
        return [Count(ask.scan(replace(scan, where=all_of(rule.where, rule.sql)))[0].rows)]
    return counts_in(rule, ask.scan(replace(scan, metrics=rule.metrics)))


def counts_in(rule: Rule, readings: Sequence[Reading]) -> list[Count]:
    """From a scan that had its metrics."""
    bad, *within = rule.metrics
    return [
        Count(each.values.get(bad, 0), each.values.get(within[0], 0) if within else each.rows)
        for each in readings
    ]


def metric_scan(metrics: Sequence[BusinessMetric], window: Window | None) -> Scan:
    """For those of one table that have the same `by` and `where`."""
    first, series = metrics[0], tuple(each.series for each in metrics)
    if first.by:
        return Scan(first.table, (), window, first.where, (first.by,), series)
    return Scan(first.table, series, window, first.where)


def violations_sql(rule: Rule, window: Window | None, warehouse: Warehouse) -> str | None:
    """For a person to run."""
    if rule.key:
        return warehouse.orphan_rows_sql(Scan(rule.table, (), window, rule.where), rule.key)
    match rule.settings.kind:
        case RuleKind.TYPES:
            return None
        case RuleKind.QUERY:
            return rule.sql
        case RuleKind.UNIQUE:
            return warehouse.rows_sql(
                rule.table, Metric(Stat.DUPLICATES, rule.columns), None, rule.where
            )
        case RuleKind.MATCHES:
            sides = zip(("copy", "original"), _sides(rule, window), strict=True)
            return warehouse.totals_sql(
                {side: scan for side, scan in sides if scan.table.name.connection == warehouse.name}
            )
    return warehouse.rows_sql(rule.table, rule.series, window, rule.where)


def wrong_types(rule: Rule) -> Iterator[str]:
    """A type that has no family, such as a UUID, may stand for anything."""
    for name, stated in rule.settings.types.items():
        if (column := rule.table.column(name)) is None:
            yield f"{name} is missing"
        elif column.family not in {*_FAMILIES.get(stated, Family), Family.OTHER}:
            yield f"{name} is {column.type.lower()}, not {stated}"


def _sides(rule: Rule, window: Window | None) -> tuple[Scan, Scan]:
    original, theirs = rule.original, None
    assert original
    if window and original.timestamp:
        theirs = replace(window, column=original.timestamp, format=original.timestamp_format)
    elif window:
        if (column := original.table.column(window.column)) is None:
            raise InputError(
                f"{original.shown} has no column {window.column}; give its entry a `timestamp`"
            )
        theirs = replace(window, format=None if column.family.is_temporal else window.format)
    return (
        Scan(rule.table, rule.sums, window, rule.where),
        Scan(original.table, original.sums, theirs, original.where),
    )


def _difference(rule: Rule, ours: Reading, theirs: Reading) -> Count:
    """Sums that differ count as the rows of average size that would make up for it."""
    assert rule.original
    bad, tables = abs(ours.rows - theirs.rows), (rule.table, rule.original.table)
    for pair in zip(rule.sums, rule.original.sums, strict=True) if not bad else ():
        one, other = ours.values.get(pair[0], 0.0), theirs.values.get(pair[1], 0.0)
        columns = (table.column(pair[0].columns[0]) for table in tables)
        rounding = _ROUNDING[any(column and column.is_float for column in columns)]
        if not math.isclose(one, other, rel_tol=rounding, abs_tol=1e-6):
            bad = max(bad, math.ceil(ours.rows * abs(one - other) / (abs(one) + abs(other)) * 2))
    return Count(bad, theirs.rows, ours.rows)
