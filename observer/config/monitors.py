"""Settings of tables, their monitors, and jobs."""

from collections import Counter
from datetime import timedelta
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from observer.config.fields import (
    AnyCase,
    Duration,
    Name,
    Names,
    Rate,
    ScheduleField,
    Section,
    Sensitivity,
    SeverityField,
    is_off,
    is_on,
)
from observer.config.rules import MetricSettings, RuleSettings, Statement
from observer.model.fingerprints import fingerprint
from observer.model.names import Pattern
from observer.model.profiles import ColumnRole, Shape
from observer.model.scans import TimestampFormat


class FreshnessSettings(Section):
    max_age: Duration | None = None
    """Replaces the learned limit."""
    sensitivity: Sensitivity = "medium"


class VolumeSettings(Section):
    min: float | None = Field(default=None, ge=0)
    """Fewest rows in a bucket. Replaces the learned lower limit."""
    max: float | None = Field(default=None, ge=0)
    """Most rows in a bucket. Replaces the learned upper limit."""
    sensitivity: Sensitivity = "medium"

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`, so every count would be a fault")
        return self


class ColumnSettings(Section):
    columns: Names = ("*",)
    """Names or globs."""
    exclude: Names = ()
    sensitivity: Sensitivity = "medium"


class NullsSettings(ColumnSettings):
    max_rate: Rate | None = None
    """Replaces the learned limit."""


class LearnedSettings(Section):
    sensitivity: Sensitivity = "medium"


class DuplicatesSettings(LearnedSettings):
    key: Names = ()
    """The columns that together identify a row. Left out: inferred."""


class NoSettings(Section):
    pass


class Monitors(Section):
    """List the only monitors to run, or map their names to settings, or to `false`."""

    freshness: FreshnessSettings | None = FreshnessSettings()
    volume: VolumeSettings | None = VolumeSettings()
    nulls: NullsSettings | None = NullsSettings()
    values: ColumnSettings | None = ColumnSettings()
    duplicates: DuplicatesSettings | None = DuplicatesSettings()
    segments: LearnedSettings | None = LearnedSettings()
    time_of_day: LearnedSettings | None = LearnedSettings()
    ratio: LearnedSettings | None = LearnedSettings()
    orphans: NoSettings | None = NoSettings()
    nested: NoSettings | None = NoSettings()
    frozen: ColumnSettings | None = ColumnSettings()
    history: LearnedSettings | None = LearnedSettings()
    schema_: NoSettings | None = Field(default=NoSettings(), alias="schema")

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, given: Any) -> Any:
        if is_on(given):
            given = {f.alias or k: True for k, f in cls.model_fields.items()}
        elif isinstance(given, str) or given is False:
            given = [] if is_off(given) else [given]
        if isinstance(given, list):
            spelt: dict[Any, Any] = {f.alias or k: False for k, f in cls.model_fields.items()}
            for item in given:
                spelt |= item if isinstance(item, dict) else {str(item).lower(): True}
            given = spelt
        if not isinstance(given, dict):
            return given
        return {
            kind: None if is_off(value) else {} if value is None or is_on(value) else value
            for kind, value in given.items()
        }


class Entry(Section):
    """An item of a list that is matched by name."""

    name: Name
    connection: str | None = None
    source: SkipJsonSchema[str | None] = Field(default=None, exclude=True, alias="_source")
    """Its file and line, for messages."""

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class TableSettings(Entry):
    enabled: bool = True
    """false: never queried, not even as a possible cause."""
    timestamp: Annotated[
        Literal[False] | str | None, BeforeValidator(lambda v: False if is_off(v) else v)
    ] = None
    """The column that dates a row. Left out: inferred; false: none."""
    timestamp_format: Annotated[TimestampFormat | None, AnyCase] = None
    """For a timestamp kept as text or as a number."""
    bucket: Duration | None = None
    schedule: ScheduleField | None = None
    history: Duration = timedelta(days=90)
    """How much of the past to learn from at the first check."""
    severity: SeverityField | None = None
    where: str | None = None
    """One SQL condition that rows must meet."""
    profile: Annotated[Shape | None, AnyCase] = None
    """What kind of table it is. Left out: inferred."""
    roles: dict[str, Annotated[ColumnRole, AnyCase]] = {}
    """What columns are for, by name or glob. Left out: inferred."""
    segments: Annotated[Names | None, BeforeValidator(lambda v: () if is_off(v) else v)] = None
    """The columns whose values are each watched. Left out: chosen from the data; false: none."""
    column_tags: dict[str, Names] = {}
    monitors: Monitors = Monitors()
    rules: tuple[RuleSettings, ...] = ()
    metrics: tuple[MetricSettings, ...] = ()
    team: SkipJsonSchema[str | None] = Field(default=None, exclude=True, alias="_team")
    """Its owner according to a contract."""

    @field_validator("rules", "metrics")
    @classmethod
    def _named_once(cls, listed: tuple[Statement, ...]) -> tuple[Statement, ...]:
        for name, count in Counter(each.name for each in listed).items():
            if count > 1:
                raise ValueError(f"the name {name} is given twice")
        return listed

    @field_validator("bucket")
    @classmethod
    def _fits_the_calendar(cls, bucket: timedelta | None) -> timedelta | None:
        day = timedelta(days=1)
        if bucket and bucket != 7 * day and (day % bucket or bucket < timedelta(minutes=1)):
            raise ValueError("a bucket is 1w, 1d, or an even part of a day such as 1h or 15m")
        return bucket

    @field_validator("history")
    @classmethod
    def _is_not_meant_as_months(cls, history: timedelta) -> timedelta:
        if history < timedelta(hours=1):
            raise ValueError(
                "under an hour is too little; `m` is minutes, so write 6 months as 180d"
            )
        return history

    @property
    def pattern(self) -> Pattern:
        return Pattern.parse(self.name, self.connection)

    @property
    def digest(self) -> str:
        """Of what it says, and not of where it stands in the file."""
        return _digest(self)

    def __hash__(self) -> int:
        return hash((self.name, self.connection))


@lru_cache(maxsize=1024)  # many tables share one entry
def _digest(settings: TableSettings) -> str:
    return fingerprint(dict(settings, source=None))


ANY_TABLE = TableSettings.model_validate("*")  # all the defaults


class JobSettings(Entry):
    enabled: bool = True
    max_duration: Duration | None = None
    """Replaces the learned limit."""
    sensitivity: Sensitivity = "medium"
    severity: SeverityField | None = None
    outputs: Names = ()
    """Tables that it writes, besides those that its events name."""
