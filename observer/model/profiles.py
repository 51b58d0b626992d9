"""What kind of table it is, and what each of its columns is for."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from observer.model.scans import Dimension


class Shape(StrEnum):
    EVENTS = "events"  # rows are added, and keep their date
    SUMMARY = "summary"  # by week or month: rows are dated by a period that is still being summed
    UPSERTED = "upserted"  # a row that changes gets a new date, and so moves between buckets
    SNAPSHOT = "snapshot"  # every load replaces all rows
    DIMENSION = "dimension"  # no column tells when its rows came

    @property
    def is_dated(self) -> bool:
        return self not in (Shape.SNAPSHOT, Shape.DIMENSION)


class ColumnRole(StrEnum):
    TIME = "time"
    KEY = "key"  # identifies something: this row, or one elsewhere
    CATEGORY = "category"
    MEASURE = "measure"
    TEXT = "text"
    NESTED = "nested"
    PERSONAL = "personal"  # its values are never stored or shown


@dataclass(frozen=True, slots=True)
class Profile:
    """Inferred from the table. What the configuration states comes first."""

    shape: Shape | None = None  # None until it has been measured
    timestamp: str | None = None  # the column in use
    bucket_seconds: int | None = None
    rejected: str | None = None  # an inferred timestamp that proved of no use
    keeps_past: bool = False  # its old rows have been seen to stay
    fill_seconds: int = 0  # how long after a bucket's end its rows keep arriving
    period_days: int = 0  # that each row of a summary covers
    loads_monthly: bool = False  # each load brings the days of one calendar month
    maturing: tuple[tuple[str, int], ...] = ()  # columns that are filled in late, and since when
    roles: tuple[tuple[Dimension, ColumnRole], ...] = ()
    key: tuple[str, ...] = ()  # the columns that seem to identify a row
    discovered_at: datetime | None = None  # when the roles were last looked for

    def having(self, role: ColumnRole) -> list[Dimension]:
        return [place for place, found in self.roles if found is role]

    @property
    def summary(self) -> str:
        parts = [str(self.shape or "not measured yet")]
        parts += [f"dated by {self.timestamp}"] if self.timestamp else []
        parts += [f"key {self.key[0]}"] if len(self.key) == 1 else []
        for role, words in ((ColumnRole.CATEGORY, "categories"), (ColumnRole.PERSONAL, "personal")):
            if places := self.having(role):
                parts.append(f"{words} {', '.join(place.name for place in places)}")
        return "; ".join(parts)
