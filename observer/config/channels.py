"""Settings of the channels that alerts go to."""

import re
from base64 import b64decode
from enum import Enum, auto
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr

from observer.config.fields import Duration, ScheduleField, Secret, Section, SeverityField, Text
from observer.config.schedule import Schedule
from observer.model.incidents import Severity

SLACK = "slack"  # the name of the channel that the `slack` section sets up

_DAILY = Schedule(cron="0 9 * * *")


class ChannelStyle(Enum):
    """What a channel can be told. Dispatch goes by this, and never by a channel's type."""

    THREADS = auto()  # messages for people, which can be edited and replied to
    MESSAGES = auto()  # messages for people, each standing alone
    ALERTS = auto()  # pages, each of which is open, acknowledged or resolved
    EVENTS = auto()  # every change of every incident, for a program

    @property
    def keeps_state(self) -> bool:
        return self in (ChannelStyle.ALERTS, ChannelStyle.EVENTS)


def signing_key(secret: SecretStr) -> bytes:
    """A Standard Webhooks secret is base64, often without its padding, after `whsec_`."""
    return b64decode(secret.get_secret_value().strip().removeprefix("whsec_") + "==")


def _channel_name(name: str) -> str:
    if name == SLACK or not re.fullmatch(r"[\w-]+", name):
        raise ValueError("a channel is named with letters, digits, _ and -, and not `slack`")
    return name


def _web_address(url: SecretStr | None) -> SecretStr | None:
    if url and not re.fullmatch(r"(?i)https?://[^\s/]\S*", url.get_secret_value().strip()):
        raise ValueError("must be an address that starts with https:// or http://")
    return url


def _signing_secret(secret: SecretStr | None) -> SecretStr | None:
    advice = "must be base64, such as `whsec_` and the output of `openssl rand -base64 32`"
    try:
        is_usable = secret is None or signing_key(secret)
    except ValueError:
        raise ValueError(advice) from None
    if not is_usable:
        raise ValueError(advice)
    return secret


ChannelName = Annotated[str, AfterValidator(_channel_name)]
_WebAddress = Annotated[Secret, AfterValidator(_web_address)]


class ChannelSettings(Section):
    min_severity: SeverityField = Severity.LOW
    reminder: Duration | None = None
    """How often to remind of an incident that nobody has acknowledged."""

    @property
    def style(self) -> ChannelStyle:
        raise NotImplementedError

    @property
    def enabled(self) -> bool:
        """A channel whose address or key is blank is turned off."""
        raise NotImplementedError

    @property
    def secrets(self) -> tuple[SecretStr | None, ...]:
        return tuple(value for _, value in self if isinstance(value, SecretStr))


class ProseSettings(ChannelSettings):
    """A channel that people read, and that therefore also gets what is no incident."""

    digest: ScheduleField = _DAILY
    """When the notices are sent."""


class SlackSettings(ProseSettings):
    token: Secret = None
    webhook: Secret = None
    app_token: Secret = None
    """For buttons, through Socket Mode."""
    channel: Text = None
    """For incidents that no team with a channel owns."""
    base_url: str = "https://slack.com/api/"

    @property
    def style(self) -> ChannelStyle:
        return ChannelStyle.THREADS if self.token else ChannelStyle.MESSAGES

    @property
    def enabled(self) -> bool:
        return bool(self.token or self.webhook)


class AppriseSettings(ProseSettings):
    type: Literal["apprise"]
    url: Secret
    """One Apprise URL, such as workflows://… or mailtos://…."""

    @property
    def style(self) -> ChannelStyle:
        return ChannelStyle.MESSAGES

    @property
    def enabled(self) -> bool:
        return bool(self.url)


class PagerDutySettings(ChannelSettings):
    type: Literal["pagerduty"]
    routing_key: Secret
    """The integration key of an Events API v2 integration."""
    url: _WebAddress = SecretStr("https://events.pagerduty.com/v2/enqueue")

    @property
    def style(self) -> ChannelStyle:
        return ChannelStyle.ALERTS

    @property
    def enabled(self) -> bool:
        return bool(self.routing_key and self.url)


class WebhookSettings(ChannelSettings):
    type: Literal["webhook"]
    url: _WebAddress
    secret: Annotated[Secret, AfterValidator(_signing_secret)] = None
    """Signs each request, as Standard Webhooks says."""

    @property
    def style(self) -> ChannelStyle:
        return ChannelStyle.EVENTS

    @property
    def enabled(self) -> bool:
        return bool(self.url)


NamedChannel = Annotated[
    AppriseSettings | PagerDutySettings | WebhookSettings, Field(discriminator="type")
]
