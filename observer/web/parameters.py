"""What requests may say, in their address or their body. Anything else is refused."""

from datetime import datetime, timedelta, tzinfo
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from observer.incidents.search import IncidentFilter
from observer.model.durations import parse_since
from observer.model.errors import InputError
from observer.model.incidents import Severity, Status

Shape = TypeVar("Shape", bound=BaseModel)


def _split(given: Any) -> Any:
    """`status=open,muted` is `status=open&status=muted`, and `status=` is nothing."""
    values = [given] if isinstance(given, str) else given
    return [part.strip().lower() for value in values for part in value.split(",") if part.strip()]


class Parameters(BaseModel, extra="forbid", use_attribute_docstrings=True):
    pass


class IncidentsQuery(Parameters):
    asset: str = ""
    """A name or a glob: the root cause, or anything that it reaches."""
    owner: str = ""
    """Of the root cause."""
    status: Annotated[list[Status], BeforeValidator(_split)] = []
    """Left out: all but resolved."""
    severity: Annotated[list[Severity], BeforeValidator(_split)] = []
    since: str = ""
    """Opened from this time on, or within this length of time, such as 7d."""
    until: str = ""
    all: bool = False
    """Include resolved ones."""

    def to_filter(self, zone: tzinfo, now: datetime) -> IncidentFilter:
        def moment(text: str) -> datetime | None:
            given = parse_since(text, zone) if text else None
            return now - given if isinstance(given, timedelta) else given

        return IncidentFilter(
            asset=self.asset,
            owner=self.owner,
            statuses=self.status,
            severities=self.severity,
            since=moment(self.since),
            until=moment(self.until),
            include_resolved=self.all,
        )


class AssetsQuery(Parameters):
    name: list[str] = []
    """Names or globs. Left out: all monitored tables."""


class SilencesQuery(Parameters):
    all: bool = False
    """Include past ones."""


class ReportQuery(Parameters):
    since: str = "30d"
    """A length of time, or a time."""


class ActionBody(Parameters):
    actor: str | None = Field(None, min_length=1, max_length=80)
    """Who acts, for the timeline. Nothing vouches for it."""


class MuteBody(ActionBody):
    length: str = Field("2h", alias="for")


class ResolveBody(ActionBody):
    expected: bool = False
    """Accept the new level as normal."""
    noise: bool = False
    """A false alarm: have its check allow such a value."""


class SilenceBody(ActionBody):
    assets: list[str] = Field(min_length=1)
    """Names or globs."""
    length: str = Field(alias="for")
    start: str | None = Field(None, alias="from")
    reason: str | None = Field(None, max_length=1_000)


class ImpactBody(Parameters):
    names: list[str] = []
    sql: str | None = None
    allow: list[str] = []
    connection: str | None = None


def checked(shape: type[Shape], given: Any) -> Shape:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(explained(first["loc"], first["type"], first["msg"])) from error


def explained(place: tuple[int | str, ...], kind: str, message: str) -> str:
    where = ".".join(map(str, place))
    if kind == "extra_forbidden":
        return f"{where}: there is no such parameter"
    return f"{where}: {message}" if where else "the request's body must be an object"
