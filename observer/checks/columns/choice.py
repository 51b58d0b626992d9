"""Which columns and fields a monitor's settings choose."""

from observer.config.monitors import ColumnSettings
from observer.model.names import glob_matches
from observer.model.scans import Dimension
from observer.model.tables import Column
from observer.series.subject import Subject
from observer.series.timestamps import named_column


def chosen_columns(subject: Subject, settings: ColumnSettings | None, role: str) -> list[Column]:
    if settings is None:
        return []
    if settings.columns == ("*",) and not settings.exclude:
        return list(subject.table.columns)
    if not subject.settings.pattern.is_glob:  # a glob's tables need not all have the column
        for name in settings.columns:
            if "*" not in name and "?" not in name:
                named_column(subject, name, role)
    return [
        column
        for column in subject.table.columns
        if any(glob_matches(pattern, column.name) for pattern in settings.columns)
        and not any(glob_matches(pattern, column.name) for pattern in settings.exclude)
    ]


def chosen_places(subject: Subject, settings: ColumnSettings | None, role: str) -> list[Dimension]:
    """Those columns, and then the fields within them."""
    names = [column.name for column in chosen_columns(subject, settings, role)]
    fields = [place for place in subject.roles if place.field and place.column in names]
    return [*map(Dimension, names), *fields]
