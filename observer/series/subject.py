"""All that is known of a table before it is measured."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, wraps
from typing import Any, TypeVar

from observer.config.monitors import TableSettings
from observer.detect.calendar import Calendar
from observer.metadata.stated import NOTHING, Stated
from observer.model.fingerprints import fingerprint
from observer.model.lineage import Annotation
from observer.model.names import glob_matches
from observer.model.profiles import ColumnRole, Profile
from observer.model.scans import Dimension
from observer.model.states import History, TableState
from observer.model.tables import Table

T = TypeVar("T")


@dataclass(frozen=True)
class Subject:
    table: Table
    settings: TableSettings
    calendar: Calendar
    state: TableState = field(default_factory=TableState)
    history: History = field(default_factory=History)
    silences: Sequence[tuple[datetime, datetime]] = ()
    annotations: Sequence[Annotation] = ()
    join_and_filter: Collection[str] = ()  # what SQL downstream joins, filters or groups by
    fields_read: Collection[Dimension] = ()  # the fields that it extracts
    personal: Collection[str] = ()  # the columns that are so by their tags, names or lineage
    keeps_values: bool = True  # whether values from the data may be stored
    stated: Stated = NOTHING
    inputs: Mapping[str, "Subject"] = field(default_factory=dict)  # by name, when compared to them
    row_sources: Collection[str] = ()  # the ids of those whose rows become its own
    doubted_since: datetime | None = None  # its counts and another table's differ from then on
    _answers: dict[object, Any] = field(default_factory=dict, init=False, compare=False)

    @property
    def profile(self) -> Profile:
        return self.state.profile

    @cached_property
    def roles(self) -> Mapping[Dimension, ColumnRole]:
        """Of the columns that exist and of their fields. What SQL downstream uses comes first."""
        names = {column.name for column in self.table.columns}
        roles = {place: role for place, role in self.profile.roles if place.column in names}
        roles |= {place: ColumnRole.PERSONAL for place in roles if place.column in self.personal}
        for pattern, role in self.settings.roles.items():
            roles |= {
                Dimension(name): role for name in sorted(names) if glob_matches(pattern, name)
            }
        if self.settings.monitors.nested is None:
            roles = {place: role for place, role in roles.items() if not place.field}
        return dict(sorted(roles.items(), key=lambda each: not self.is_used(each[0])))

    @cached_property
    def terms(self) -> str:
        """A digest of all that a verdict rests on, besides the figures."""
        settings, used = self.settings.digest, sorted(self.join_and_filter)
        return fingerprint(settings, self.calendar, self.annotations, used, self.state.feedback)

    def having(self, *roles: ColumnRole) -> list[Dimension]:
        return [place for place, role in self.roles.items() if role in roles]

    def is_used(self, place: Dimension) -> bool:
        return place in self.fields_read if place.field else place.column in self.join_and_filter

    def may_keep(self, place: Dimension) -> bool:
        """Whether its values may be stored and shown."""
        tagged = place.column in self.personal
        return self.keeps_values and not tagged and self.roles.get(place) is not ColumnRole.PERSONAL

    def with_state(self, **changes: Any) -> "Subject":
        return replace(self, state=replace(self.state, **changes))


def once_per_subject(function: Callable[[Subject], T]) -> Callable[[Subject], T]:
    """For what the plan and several checks ask. They share the answer, so none may change it."""

    @wraps(function)
    def answer(subject: Subject) -> T:
        if function not in subject._answers:
            subject._answers[function] = function(subject)
        found: T = subject._answers[function]
        return found

    return answer
