"""Checks the Slack set-up, for `observer validate`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from observer.config.settings import Settings
from observer.notify.channels.slack.blocks import Payload, render
from observer.notify.channels.slack.mrkdwn import mention
from observer.notify.channels.slack.transport import Refusal, Transport
from observer.notify.content.incident import teams
from observer.notify.content.message import Message, Row
from observer.notify.dispatch.routing import channel_of

_TIMEOUT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Check:
    ok: bool
    text: str
    is_warning: bool = False  # it passes, but is probably not what was meant


def check_slack(settings: Settings, send_test: bool) -> list[Check]:
    """Posts nothing unless `send_test`, and then one message to each channel, mentioning nobody."""
    slack, transport = settings.slack, Transport(settings.slack, _TIMEOUT_SECONDS)
    if not slack.enabled:
        text = "Slack is not set up: set `slack.token` or `slack.webhook`"
        return [Check(not send_test, text, is_warning=True)]
    checks = list(_settings_checks(settings))
    if not slack.token:
        return [*checks, _check_webhook(settings, transport, send_test)]
    token = _attempt("`slack.token`", lambda: "is that of {} in {}".format(*transport.identity()))
    checks.append(token)
    if slack.app_token:
        checks.append(_attempt("`slack.app_token`", partial(_open_socket, transport)))
    if send_test and token.ok:
        channels = {channel_of([owner], settings) for owner in ("", *settings.owners)} - {""}
        for channel in sorted(channels):
            checks.append(_attempt(channel, partial(_post_test, channel, settings, transport)))
    return checks


def _settings_checks(settings: Settings) -> Iterator[Check]:
    slack = settings.slack
    if slack.token and not slack.channel:
        yield Check(False, "`slack.channel` is not set, so unowned incidents have nowhere to go")
    if slack.app_token and not slack.token:
        yield Check(False, "`slack.app_token` needs `slack.token`: a webhook has no buttons")
    for name, owner in settings.owners.items():
        for given in owner.mention:
            if not mention(given):
                advice = "is not a Slack id such as U012AB3CD or S012AB3CD, so it notifies nobody"
                yield Check(True, f"the mention of {name}, {given}, {advice}", is_warning=True)


def _check_webhook(settings: Settings, transport: Transport, send_test: bool) -> Check:
    def post() -> str:
        transport.hook(_test_message("", settings))
        return "was sent a test message"

    url = settings.slack.webhook.get_secret_value() if settings.slack.webhook else ""
    if not url.strip().lower().startswith(("http://", "https://")):
        return Check(False, "`slack.webhook` is not a web address")
    if send_test:
        return _attempt("`slack.webhook`", post)
    return Check(True, "`slack.webhook` is set; only --send-test can tell whether it works")


def _attempt(subject: str, call: Callable[[], str]) -> Check:
    try:
        return Check(True, f"{subject} {call()}")
    except Refusal as refusal:
        return Check(False, f"{subject}: {refusal}")


def _open_socket(transport: Transport) -> str:
    transport.socket_address()
    return "opens Socket Mode, for the buttons"


def _post_test(channel: str, settings: Settings, transport: Transport) -> str:
    transport.post(channel, _test_message(channel, settings))
    return "was sent a test message"


def _test_message(channel: str, settings: Settings) -> Payload:
    owners = [owner for owner in settings.owners if channel_of([owner], settings) == channel]
    rows = (Row("For", (teams(owners, settings, mention=False),)),) if owners else ()
    return render(Message("👋", ("A test: the observer's alerts will arrive here",), rows))
