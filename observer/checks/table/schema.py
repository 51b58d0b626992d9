"""Schema: a column or the table itself was dropped, renamed or retyped.

The table is compared with its accepted schema, so a change stays open until it is undone or
accepted. Added columns and wider types are adopted at once.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from difflib import SequenceMatcher

from observer.checks.check import Report
from observer.model.findings import Anomaly, Aspect, Kind, Notice
from observer.model.states import SchemaColumns, TableState
from observer.model.tables import Column, Family
from observer.series.subject import Subject

_NEARBY = 20
_NOTICE_LIFE = timedelta(days=7)
_ADOPT = ""  # in place of a type: whatever stands here now has been accepted
_WIDER = {(Family.INTEGER, Family.NUMBER)}
_SIZE = re.compile(r"\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)")
_INTEGER_BYTES = {"tinyint": 1, "smallint": 2, "mediumint": 3, "int": 4, "integer": 4, "bigint": 8}


def judge_schema(subject: Subject, now: datetime) -> tuple[Report, SchemaColumns]:
    """Also gives the schema that is accepted from now on."""
    table, state = subject.table, subject.state
    present = tuple((column.name, column.type, column.family) for column in table.columns)
    if present == state.columns:
        return Report(), present
    if not state.columns or (present and subject.settings.monitors.schema_ is None):
        return Report(), present
    if not present:
        summary = "its columns cannot be read"
        return Report(
            [_anomaly(table.id, state, now, Aspect.DROPPED, summary, column=None)]
        ), state.columns
    known = [Column(*entry) for entry in state.columns]
    by_name = {column.name: column for column in table.columns}
    old_names = {column.name for column in known}
    new = [column for column in table.columns if column.name not in old_names]
    renames = _renames(known, list(table.columns), new)
    kept, found = [], []
    for old in known:
        column = by_name.get(old.name) or renames.get(old.name)
        change = None if old.type == _ADOPT else _change(old, column)
        if change:
            found.append(_anomaly(table.id, state, now, *change, column=old.name))
            kept.append(old)
        elif column:
            kept.append(column)
    renamed = set(renames.values())
    added = [column for column in new if column not in renamed]
    notices = [
        Notice(table.id, f"added:{c.name}", f"column {c.name} was added", until=now + _NOTICE_LIFE)
        for c in added
    ]
    columns = tuple((column.name, column.type, column.family) for column in (*kept, *added))
    return Report(found, notices), columns if found else present


def table_dropped(asset: str, state: TableState, now: datetime) -> Anomaly:
    return _anomaly(asset, state, now, Aspect.DROPPED, "the table no longer exists", column=None)


def accept_columns(state: TableState, names: Iterable[str | None]) -> TableState:
    accepted = set(names)
    columns = tuple((n, _ADOPT if n in accepted else t, family) for n, t, family in state.columns)
    return replace(state, columns=columns, former_columns=state.columns) if accepted else state


def _anomaly(
    asset: str, state: TableState, now: datetime, aspect: Aspect, summary: str, column: str | None
) -> Anomaly:
    return Anomaly(asset, Kind.SCHEMA, aspect, summary, now, now, state.checked_at, column)


def _change(old: Column, new: Column | None) -> tuple[Aspect, str] | None:
    if new is None:
        return Aspect.DROPPED, "was dropped"
    if new.name != old.name:
        return Aspect.RENAMED, f"was renamed to {new.name}"
    if new.type != old.type and not _is_harmless(old, new):
        return Aspect.RETYPED, f"changed type from {old.type} to {new.type}"
    return None


def _renames(known: list[Column], present: list[Column], new: list[Column]) -> dict[str, Column]:
    """A new column of the same kind replaces a lost one if it has its place or a like name."""
    lasting = {column.name for column in present} & {column.name for column in known}
    lost = [column for column in known if column.name not in lasting]
    was_after, is_after = _predecessors(known, lasting), _predecessors(present, lasting)
    pairs = []
    for index, old in enumerate(lost):
        # Where many have changed, each is compared only with those at about its own place.
        start = max(min(index * len(new) // len(lost) - _NEARBY, len(new) - 2 * _NEARBY), 0)
        for column in new[start : start + 2 * _NEARBY]:
            if column.family is not old.family:
                continue
            likeness = SequenceMatcher(None, old.name.casefold(), column.name.casefold()).ratio()
            in_place = was_after[old.name] == is_after[column.name]
            if in_place or likeness >= 0.6:
                pairs.append((in_place + likeness, old.name, column))
    renames: dict[str, Column] = {}
    taken: set[str] = set()
    for _, name, column in sorted(pairs, key=lambda pair: -pair[0]):
        if name not in renames and column.name not in taken:
            renames[name] = column
            taken.add(column.name)
    return renames


def _predecessors(columns: list[Column], lasting: set[str]) -> dict[str, str | None]:
    """For each column, the nearest one before it that is in both schemas."""
    found: dict[str, str | None] = {}
    last = None
    for column in columns:
        found[column.name] = last
        last = column.name if column.name in lasting else last
    return found


def _is_harmless(old: Column, new: Column) -> bool:
    """Whether every value of the old type fits the new one, and still means the same."""
    if old.family is not new.family:
        return (old.family, new.family) in _WIDER
    before, after = old.type.casefold(), new.type.casefold()
    if old.family is Family.OTHER:
        return before == after or after.startswith(before.rstrip(")>") + ",")  # a field was added
    if old.family is Family.INTEGER:
        return _INTEGER_BYTES.get(after, 99) >= _INTEGER_BYTES.get(before, 0)
    sizes = [_SIZE.search(text) for text in (before, after)]
    if not sizes[0] or not sizes[1] or old.family.is_temporal:
        return True
    (digits, scale), (new_digits, new_scale) = ((int(s[1]), int(s[2] or 0)) for s in sizes if s)
    return new_scale >= scale and new_digits - new_scale >= digits - scale
