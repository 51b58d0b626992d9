"""The configuration as a whole."""

import re
from datetime import timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from observer.config.channels import (
    SLACK,
    ChannelName,
    ChannelSettings,
    NamedChannel,
    SlackSettings,
)
from observer.config.fields import (
    Duration,
    Name,
    Names,
    RelativePath,
    ScheduleField,
    Secret,
    Section,
    SeverityField,
    Text,
    Zone,
    listed,
)
from observer.config.lineage import LineageSource
from observer.config.monitors import Entry, JobSettings, TableSettings
from observer.config.schedule import Schedule
from observer.config.urls import DatabaseUrl, secret_options, secrets_in
from observer.model.incidents import Severity

_Option = str | bool | int | float


def _connection_name(name: str) -> str:
    if name == "exposure" or not re.fullmatch(r"[\w-]+", name):
        raise ValueError("a connection is named with letters, digits, _ and -, and not `exposure`")
    return name


class ConnectionSettings(Section):
    url: DatabaseUrl
    options: dict[str, _Option | list[str] | dict[str, _Option]] = Field({}, repr=False)
    """Passed to the driver, such as `private_key_file` for Snowflake."""
    namespaces: Names = ()
    """OpenLineage namespaces that mean this connection."""
    timeout: Duration = timedelta(minutes=5)
    """Per query."""
    concurrency: int = Field(4, ge=1, le=256)
    schedule: ScheduleField = Schedule(every=timedelta(hours=1))
    scan: bool = True
    """false: read the catalog only."""
    max_scan_rows: int | None = Field(50_000_000, ge=0)
    """The most that one query may read. A table that needs more gets a notice instead."""
    max_scan_bytes: ByteSize | None = ByteSize(10 * 10**9)
    """On BigQuery, the most that one query may bill."""


class OwnerSettings(Section):
    slack: Text = None
    """The channel."""
    notify: Names = ()
    """Names from `channels`."""
    mention: Names = ()
    """Slack user or group ids."""
    assets: Names = ()
    jobs: Names = ()
    min_severity: SeverityField = Severity.LOW
    weekly_summary: bool = False
    """On Monday mornings, to the team's Slack channel and its Apprise channels."""


class ExposureSettings(Entry):
    type: Name = "dashboard"
    owner: Names = ()
    url: Text = None
    depends_on: Names = ()
    """Tables or columns."""


class EvidenceSettings(Section):
    values: bool = True
    """false keeps data values and error texts out of the store, Slack and the pages."""


class DbtSettings(Section):
    production: Names = ()
    """Its schemas, as `[database.]schema` with globs. Left out, the artifacts tell."""


class ServerSettings(Section):
    listen: str = "127.0.0.1:9464"
    token: Secret = None
    ingest_token: Secret = None
    read_token: Secret = None
    public_url: Text = None
    """For links in messages."""

    @field_validator("listen")
    @classmethod
    def _host_and_port(cls, listen: str) -> str:
        found = re.fullmatch(r"\S*:(\d{1,5})", listen)
        if not found or int(found[1]) > 65_535:
            raise ValueError("write it as host:port, such as 127.0.0.1:9464")
        return listen

    @field_validator("public_url")
    @classmethod
    def _has_a_scheme(cls, url: str | None) -> str | None:
        if url and not url.lower().startswith(("http://", "https://")):
            raise ValueError("start it with https:// or http://, or Slack cannot link to it")
        return url

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if not self.token and not self.is_loopback:
            raise ValueError(f"`token` is required, since {self.listen} is not a loopback address")
        return self

    @property
    def host(self) -> str:
        return self.listen.rpartition(":")[0].strip("[]") or "0.0.0.0"

    @property
    def port(self) -> int:
        return int(self.listen.rpartition(":")[2])

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


class ContractSource(Section):
    path: RelativePath
    """A file, folder or glob."""
    connection: str | None = None
    schema_: str | None = Field(default=None, alias="schema")
    """Where the tables are. Left out: as the contract's production server says."""

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given


class Included(Section):
    """What an included file may hold."""

    tables: tuple[TableSettings, ...] = ()
    jobs: tuple[JobSettings, ...] = ()
    owners: dict[str, OwnerSettings] = {}
    exposures: tuple[ExposureSettings, ...] = ()
    include: Names = ()
    """Other files (paths, folders or globs) that add tables, jobs, owners and exposures."""


class Settings(Included):
    connections: dict[Annotated[str, AfterValidator(_connection_name)], ConnectionSettings] = Field(
        min_length=1
    )
    store: DatabaseUrl = Field(default="sqlite:///state.db", validate_default=True)
    timezone: Zone = ZoneInfo("UTC")
    holidays: Text = None
    """A country, such as DE, or a part of one, such as DE-BY."""
    lineage: tuple[LineageSource, ...] = ()
    contracts: Annotated[tuple[ContractSource, ...], BeforeValidator(listed)] = ()
    """In the Open Data Contract Standard 3."""
    slack: SlackSettings = SlackSettings()
    channels: dict[ChannelName, NamedChannel] = {}
    notify: Names = ()
    """The channels that hear of every incident."""
    dbt: DbtSettings = DbtSettings()
    evidence: EvidenceSettings = EvidenceSettings()
    server: ServerSettings = ServerSettings()
    files: SkipJsonSchema[tuple[Path, ...]] = Field((), exclude=True, alias="_files")
    """The main file, then the files, folders and globs that were included."""
    unenforced: SkipJsonSchema[tuple[str, ...]] = Field((), exclude=True, alias="_unenforced")
    """What the contracts promise and no check looks at."""

    @property
    def secrets(self) -> set[str]:
        server, channels = self.server, (self.slack, *self.channels.values())
        tokens = [secret for channel in channels for secret in channel.secrets]
        tokens += [server.token, server.ingest_token, server.read_token]
        urls = self.store, *(connection.url for connection in self.connections.values())
        passwords = {secret for url in urls for secret in secrets_in(url).values()}
        passwords.update(*(secret_options(each.options) for each in self.connections.values()))
        return passwords | {token.get_secret_value().strip() for token in tokens if token}

    @property
    def active_channels(self) -> dict[str, ChannelSettings]:
        """Those that are set up, by name, Slack among them."""
        named: dict[str, ChannelSettings] = {SLACK: self.slack, **self.channels}
        return {name: channel for name, channel in named.items() if channel.enabled}

    def connection_of(self, named: str | None) -> str:
        """`connection:` may be left out when there is only one."""
        return named or next(iter(self.connections))
