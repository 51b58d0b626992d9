"""Which column dates a table's rows."""

import re

from observer.model.catalog import did_you_mean
from observer.model.errors import InputError
from observer.model.tables import Column, Family, Table
from observer.model.wording import words
from observer.series.subject import Subject

_FILLER = {"at", "on", "date", "time", "timestamp", "ts", "dt", "datetime", "utc", "local", "tz"}
_PERIODS = {"day", "hour", "ds"}
_LOADS = {"loaded", "load", "ingested", "ingestion", "inserted", "insert", "received", "imported"}
_EVENTS = {"event", "occurred", "created", "create", "creation", "recorded", "logged", "snapshot"}
_MOMENTS = {"at", "on", "date", "timestamp", "ts", "datetime"}  # a `time` may be a duration
_UNTYPED = (Family.TEXT, Family.INTEGER, Family.NUMBER)
_CLEAR_FIT = 3
# Dates that are facts about a row, that lie ahead, or that change and so move it between buckets.
_UNFIT = re.compile(
    r"birth\w*|dob|born|death|due|deadline|expir\w*|valid|effective|until|to|from|since|end|ended"
    r"|next|recent|last|latest|first|min|max|prev\w*|planned|scheduled|expected|estimated|promised|target"
    r"|updated?|modif\w*|changed|edited|synced|refreshed|extracted|deleted|cancel\w*|closed"
    r"|archived|refunded|returned|hired?|founded|released?|renew\w*|maturity|week|month|quarter|year"
)


def is_awaited(subject: Subject, name: str) -> bool:
    """Whether the column has vanished, and nobody has said that it was meant to."""
    known = (each.casefold() for each, kind, _ in subject.state.columns if kind)
    return subject.table.column(name) is None and name.casefold() in known


def named_column(subject: Subject, name: str, role: str) -> Column | None:
    """A column that the settings name. None if it has vanished: that is a finding, not a typo."""
    if column := subject.table.column(name):
        return column
    if is_awaited(subject, name):
        return None
    hint = did_you_mean(name, (column.name for column in subject.table.columns))
    raise InputError(f"{_place(subject)}{role} {name!r} is not a column of this table{hint}")


def check_dates_rows(subject: Subject, column: Column) -> None:
    """Text is taken for ISO 8601 if a sample can confirm that, which partitions make costly."""
    is_text = column.family is Family.TEXT and not subject.table.partition_column
    if not (column.family.is_temporal or is_text or subject.settings.timestamp_format):
        raise InputError(
            f"{_place(subject)}timestamp {column.name!r} is of type {column.type or 'unknown'}; "
            "set timestamp_format to iso, yyyymmdd, epoch_s, epoch_ms or epoch_us"
        )


def infer_timestamp(subject: Subject) -> Column | None:
    """The column that clearly fits, if there is one."""
    table = subject.table
    stated = (annotation.timestamp for annotation in subject.annotations)
    for name in (table.partition_column, *stated, subject.profile.timestamp):
        if name and (column := table.column(name)) and column.family.is_temporal:
            return column
    temporal = (column for column in table.columns if column.family.is_temporal)
    ranked = [(rank, column) for column in temporal if (rank := _fit(column, table))]
    best = [column for rank, column in ranked if rank == max(rank for rank, _ in ranked)]
    precise = [column for column in best if column.family is not Family.DATE]
    stems = {frozenset(words(column.name)) - _FILLER for column in best}
    return (precise or best)[0] if len(stems) == 1 else None


def timestamp_advice(subject: Subject) -> str | None:
    """What to set, if only its type keeps a column from being inferred."""
    if subject.settings.timestamp is not None or infer_timestamp(subject):
        return None
    for column in subject.table.columns:
        is_moment = not _MOMENTS.isdisjoint(words(column.name)[-1:])
        if column.family in _UNTYPED and is_moment and _fit(column, subject.table) >= _CLEAR_FIT:
            keys = "" if column.family is Family.TEXT else " and `timestamp_format`"
            return (
                f"is measured whole, since {column.name} is of type {column.type or 'unknown'}; "
                f"set `timestamp: {column.name}`{keys} to use it, or `timestamp: false`"
            )
    return None


def _fit(column: Column, table: Table) -> int:
    """Event times come before load times, which a full reload gives to every row at once."""
    stem = set(words(column.name)) - _FILLER
    if any(map(_UNFIT.fullmatch, stem)):
        return 0
    if stem <= _PERIODS:
        return 5
    if stem <= _EVENTS:
        return 4
    if stem & _LOADS:
        return 1
    own = {word[:4] for word in words(table.name.table)}  # ordered_at in orders
    return 3 if any(word[:4] in own for word in stem) or stem & _EVENTS else 2


def _place(subject: Subject) -> str:
    return f"{subject.settings.source}: " if subject.settings.source else ""
