"""Which class delivers for which settings."""

from collections.abc import Callable
from typing import Any

from observer.config import channels
from observer.notify.channels.apprise import AppriseChannel
from observer.notify.channels.base import Channel
from observer.notify.channels.pagerduty import PagerDutyChannel
from observer.notify.channels.slack.channel import SlackChannel
from observer.notify.channels.webhook import WebhookChannel

_CHANNELS: dict[type[channels.ChannelSettings], Callable[[Any, int], Channel]] = {
    channels.AppriseSettings: AppriseChannel,
    channels.PagerDutySettings: PagerDutyChannel,
    channels.SlackSettings: SlackChannel,
    channels.WebhookSettings: WebhookChannel,
}


def open_channel(settings: channels.ChannelSettings, timeout: int) -> Channel:
    """Contacts nobody."""
    return _CHANNELS[type(settings)](settings, timeout)
