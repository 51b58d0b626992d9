"""Gives columns their roles, from a sample of recent rows. Verdicts never rest on the sample."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from observer.model.personal import is_personal_name, is_personal_value
from observer.model.profiles import ColumnRole
from observer.model.scans import Dimension, Metric, Reading, Scan, Stat
from observer.model.tables import Column, Family
from observer.model.wording import words
from observer.series.subject import Subject

SAMPLED_DOCUMENTS = 200
MOST_COLUMNS = 100  # that get a role
MOST_FIELDS = 20  # in one table
_SAMPLED_ROWS = 10_000
_SAMPLED_PAST = timedelta(days=35)
_INTERVAL, _INTERVAL_IF_EMPTY = timedelta(days=7), timedelta(days=1)
_MOST_VALUES = 100  # of a category
_ROWS_PER_VALUE = 5
_ENOUGH_ROWS = 50  # for columns to be unique by more than chance
_MOST_KEY_COLUMNS = 8
_MOST_DEPTH = 4

_LABELS = {"id", "key", "uuid", "guid", "sk", "pk", "fk", "hash", "code", "seq", "version", "zip"}
_KINDS = {"type", "kind", "status", "state", "category", "class", "code", "tier", "flag", "is"}
_CLOCK = {"year", "quarter", "month", "week", "day", "weekday", "dow", "doy", "hour", "minute"}
_CLOCK_FILLER = {"of", "iso", "fiscal", "number", "num", "no", "is", "name"}
_PLAIN_KEY = re.compile(r"[^\W\d][\w-]{0,63}")  # others are data, as in a map by address or by id
_NUMBERS = (Family.INTEGER, Family.NUMBER)


def is_label(name: str) -> bool:
    """Whether the name is that of a key or code, which has no size even if it is a number."""
    parts = words(name) or ("",)
    return parts[-1] in _LABELS or parts[0] == "id"


def is_part_of_date(name: str) -> bool:
    parts = set(words(name))
    return bool(parts & _CLOCK) and parts <= _CLOCK | _CLOCK_FILLER


def plan_discovery(subject: Subject, scan: Scan, now: datetime) -> Scan | None:
    """The sample to take before `scan`, if one is due."""
    profile = subject.profile
    interval = _INTERVAL if profile.roles else _INTERVAL_IF_EMPTY
    if profile.discovered_at and timedelta(0) <= now - profile.discovered_at < interval:
        return None
    metrics = [Metric(stat, (c.name,)) for c in _columns(subject) for stat in _stats(c)]
    window = scan.window and replace(scan.window, edges=(now - _SAMPLED_PAST, now))
    return Scan(subject.table, tuple(metrics), window, scan.where, sample=_SAMPLED_ROWS)


def nested_columns(subject: Subject, sample: Reading) -> list[str]:
    if subject.settings.monitors.nested is None or not sample.rows:
        return []
    return [c.name for c in _columns(subject) if _role(subject, c, sample) is ColumnRole.NESTED]


def with_roles(
    subject: Subject,
    sample: Reading,
    documents: Mapping[str, Sequence[Mapping[str, Any]]],
    now: datetime,
) -> Subject:
    """A known role stays, or a fault that was there during the sample would end its own watch."""
    old, columns = subject.profile, _columns(subject) if sample.rows else []
    found = {Dimension(column.name): _role(subject, column, sample) for column in columns}
    fields = dict(each for name, some in documents.items() for each in _fields(name, some))
    faulty = {Dimension(a.column, a.field) for a in subject.state.anomalies if a.column}
    names = {column.name for column in subject.table.columns}
    roles = {
        place: role
        for place, role in old.roles
        if place in faulty
        or (place in fields if place.field and place.column in documents else place.column in names)
    }
    for place, role in (found | fields).items():
        if roles.get(place, ColumnRole.TEXT) is ColumnRole.TEXT or role is ColumnRole.PERSONAL:
            roles[place] = role
    nested = sorted((p for p in roles if p.field), key=lambda place: not subject.is_used(place))
    kept = tuple(each for each in roles.items() if each[0] not in nested[MOST_FIELDS:])
    key = old.key if old.key and names.issuperset(old.key) else _key(subject, roles, sample)
    is_new = bool(set(kept) - set(old.roles)) or key != old.key
    profile = replace(old, roles=kept, key=key, discovered_at=now)
    return subject.with_state(profile=profile, backfill=subject.state.backfill or is_new)


def _columns(subject: Subject) -> list[Column]:
    used = {*subject.join_and_filter, *(place.column for place in subject.fields_read)}
    first = sorted(subject.table.columns, key=lambda c: c.name not in used)[:MOST_COLUMNS]
    return [column for column in subject.table.columns if column in first]


def _stats(column: Column) -> tuple[Stat, ...]:
    if column.family is Family.TEXT:
        return Stat.NULLS, Stat.DISTINCT, Stat.PERSONAL, Stat.DOCUMENTS
    return () if column.family is Family.OTHER else (Stat.NULLS, Stat.DISTINCT)


def _count(sample: Reading, stat: Stat, column: str) -> float:
    return sample.values.get(Metric(stat, (column,)), 0.0)


def _role(subject: Subject, column: Column, sample: Reading) -> ColumnRole:
    name = column.name
    present = sample.rows - _count(sample, Stat.NULLS, name)
    if column.is_nested or _count(sample, Stat.DOCUMENTS, name) > present / 2:
        return ColumnRole.NESTED
    if is_personal_name(name, subject.table.name.table):
        return ColumnRole.PERSONAL
    if _count(sample, Stat.PERSONAL, name) > present / 20:
        return ColumnRole.PERSONAL
    return _by_variety(name, column.family, _count(sample, Stat.DISTINCT, name), present)


def _by_variety(name: str, family: Family, distinct: float, rows: float) -> ColumnRole:
    if family.is_temporal or (is_part_of_date(name) and family is not Family.NUMBER):
        return ColumnRole.TIME
    names_kinds = is_label(name) or not _KINDS.isdisjoint(words(name))
    divides = family in (Family.TEXT, Family.BOOLEAN) or (family is Family.INTEGER and names_kinds)
    if divides and 2 <= distinct <= min(_MOST_VALUES, rows / _ROWS_PER_VALUE):
        return ColumnRole.CATEGORY
    if is_label(name) and family is not Family.OTHER:
        return ColumnRole.KEY
    return ColumnRole.MEASURE if family in _NUMBERS else ColumnRole.TEXT


def _fields(
    column: str, documents: Sequence[Mapping[str, Any]]
) -> Iterator[tuple[Dimension, ColumnRole]]:
    """Those that are no rarity, the most frequent first."""
    values: dict[str, list[Any]] = defaultdict(list)
    for document in documents:
        for path, value in _leaves(document, ()):
            values[path].append(value)
    for path, found in sorted(values.items(), key=lambda each: -len(each[1])):
        if len(found) < len(documents) / 5:
            return
        name, kind = path.rpartition(".")[2], Counter(map(type, found)).most_common(1)[0][0]
        families = {bool: Family.BOOLEAN, str: Family.TEXT, int: Family.INTEGER}
        family = Family.OTHER if kind is list else families.get(kind, Family.NUMBER)
        texts = [each for each in found if isinstance(each, str)]
        if is_personal_name(name, path) or any(map(is_personal_value, texts)):
            yield Dimension(column, path), ColumnRole.PERSONAL
        else:
            role = _by_variety(name, family, len(set(map(repr, found))), len(found))
            yield Dimension(column, path), role


def _leaves(document: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if value is None or not _PLAIN_KEY.fullmatch(key):
            continue
        if not isinstance(value, Mapping):
            yield ".".join((*path, key)), value
        elif len(path) + 1 < _MOST_DEPTH:
            yield from _leaves(value, (*path, key))


def _key(
    subject: Subject, roles: Mapping[Dimension, ColumnRole], sample: Reading
) -> tuple[str, ...]:
    """Only a candidate: the table's history shows whether it ever repeats."""
    table = subject.table
    for stated in (*table.keys, *(key for each in subject.annotations for key in each.keys)):
        columns = [column.name for name in stated if (column := table.column(name))]
        if len(columns) == len(stated):
            return tuple(columns)
    variety = {
        place.column: _count(sample, Stat.DISTINCT, place.column)
        for place, role in roles.items()
        if not place.field and role is not ColumnRole.NESTED
        if _count(sample, Stat.NULLS, place.column) < sample.rows / 20
    }
    ranked = sorted(filter(variety.__getitem__, variety), key=lambda name: -variety[name])
    for name in ranked:
        names_rows = is_label(name) or name in subject.join_and_filter
        is_time = roles[Dimension(name)] is ColumnRole.TIME
        if names_rows and not is_time and variety[name] > max(0.9 * sample.rows, 1):
            return (name,)
    # With no key of its own, a row is told by its most varied columns together.
    varied = tuple(name for name in ranked[:_MOST_KEY_COLUMNS] if variety[name] > 1)
    return varied if len(varied) > 1 and sample.rows >= _ENOUGH_ROWS else ()
