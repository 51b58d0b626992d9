"""The API's answers, for its description. `observer.report` makes them; a test holds both alike."""

from datetime import datetime

from pydantic import BaseModel

from observer.incidents.health import Fitness
from observer.model.incidents import Resolution, Severity, Status


class ErrorAnswer(BaseModel):
    error: str


class _OfAsset(BaseModel, use_attribute_docstrings=True):
    asset: str | None
    """Its name, as shown."""
    asset_id: str | None


class SegmentAnswer(BaseModel, use_attribute_docstrings=True):
    column: str
    value: str | None
    """Null if it may not be shown."""


class SymptomAnswer(_OfAsset):
    column: str | None
    job: str | None
    kind: str
    check: str | None
    """The name of the rule, metric or test."""
    segment: SegmentAnswer | None
    field: str | None
    """The path within a JSON or struct column."""
    query: str | None
    """SQL that returns the bad rows, or the counts that show a gap."""
    summary: str
    since: datetime
    """Where the bad data begins."""


class RootCauseAnswer(SymptomAnswer):
    owners: list[str]
    evidence: list[str]


class AffectedAnswer(_OfAsset):
    type: str
    columns: list[str]
    """Empty: all of them."""
    owners: list[str]
    hops: int
    path: list[str]
    assumed: bool
    """It is reached through lineage without columns."""


class EventAnswer(BaseModel):
    at: datetime
    type: str
    text: str
    actor: str | None


class IncidentAnswer(BaseModel):
    id: int
    status: Status
    severity: Severity
    opened_at: datetime
    resolved_at: datetime | None
    muted_until: datetime | None
    merged_into: int | None
    resolution: Resolution | None
    root_cause: RootCauseAnswer
    runner_up: _OfAsset | None
    symptoms: list[SymptomAnswer]
    blast_radius: list[AffectedAnswer]
    timeline: list[EventAnswer]


class NoticeAnswer(_OfAsset):
    job: str | None
    summary: str


class OperationalErrorAnswer(_OfAsset):
    connection: str | None
    message: str


class SilenceAnswer(_OfAsset):
    id: int
    assets: list[str]
    start: datetime
    end: datetime
    reason: str | None
    actor: str | None


class SilencesAnswer(BaseModel):
    silences: list[SilenceAnswer]


class IncidentsAnswer(SilencesAnswer):
    incidents: list[IncidentAnswer]
    notices: list[NoticeAnswer]
    errors: list[OperationalErrorAnswer]
    undelivered: int


class AssetAnswer(_OfAsset):
    health: Fitness
    reason: str | None
    incidents: list[int]
    checked_at: datetime | None


class AssetsAnswer(BaseModel):
    assets: list[AssetAnswer]


class ScorecardAnswer(BaseModel):
    healthy_share: float | None
    incidents: int
    noise_share: float | None
    seconds_to_acknowledge: float | None
    seconds_to_resolve: float | None


class OwnerScorecardAnswer(ScorecardAnswer):
    owner: str | None


class TableScorecardAnswer(ScorecardAnswer, _OfAsset):
    pass


class NoisyCheckAnswer(BaseModel):
    subject: str
    check: str
    owners: list[str]
    incidents: int
    noise: int


class ReportAnswer(BaseModel):
    since: datetime
    until: datetime
    total: ScorecardAnswer
    owners: list[OwnerScorecardAnswer]
    tables: list[TableScorecardAnswer]
    noisiest: list[NoisyCheckAnswer]
