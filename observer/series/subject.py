"""All that the monitors know of a table before they measure it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from observer.config.monitors import TableSettings
from observer.detect.calendar import Calendar
from observer.model.lineage import Annotation
from observer.model.states import History, TableState
from observer.model.tables import Table


@dataclass(frozen=True)
class Subject:
    table: Table
    settings: TableSettings
    calendar: Calendar
    state: TableState = field(default_factory=TableState)
    history: History = field(default_factory=History)
    silences: Sequence[tuple[datetime, datetime]] = ()
    annotations: Sequence[Annotation] = ()
    join_and_filter: Collection[
        str
    ] = ()  # the columns that SQL downstream joins, filters or groups by
