"""What the scan measures by segment."""

from itertools import chain

from observer.checks.columns import nulls, scale
from observer.model.profiles import ColumnRole
from observer.model.scans import Dimension, Metric, Stat
from observer.series.subject import Subject, once_per_subject
from observer.series.timestamps import named_column

MOST_DIMENSIONS = 5  # that are chosen from the data
MOST_MEASURES = 4
MOST_NULLABLE = 16


@once_per_subject
def dimensions(subject: Subject) -> tuple[Dimension, ...]:
    settings = subject.settings
    if settings.monitors.segments is None:
        return ()
    if settings.segments is None:
        return tuple(subject.having(ColumnRole.CATEGORY)[:MOST_DIMENSIONS])
    stated = (
        # A glob's tables need not all have the column.
        subject.table.column(name)
        if settings.pattern.is_glob
        else named_column(subject, name, "segment")
        for name in settings.segments
    )
    return tuple(dict.fromkeys(Dimension(column.name) for column in stated if column))


@once_per_subject
def segment_metrics(subject: Subject) -> tuple[Metric, ...]:
    """Of what SQL downstream uses, first."""
    rank = {place: position for position, place in enumerate(subject.roles)}
    nullable = [
        each for each in nulls.metrics(subject) if each.columns[0] != subject.profile.timestamp
    ]
    nullable.sort(key=lambda each: rank.get(each.dimension, len(rank)))
    measures = sorted(scale.measures(subject), key=lambda place: rank.get(place, len(rank)))
    figures = (
        (Metric(Stat.ZEROS, (column,), field), Metric(Stat.LOG_SIZE, (column,), field))
        for column, field in measures[:MOST_MEASURES]
    )
    return (*nullable[:MOST_NULLABLE], *chain(*figures))
