"""Checks the Slack set-up, for `observer validate`."""

from collections.abc import Iterator
from functools import partial

from observer.config.settings import Settings
from observer.model.messages import Row
from observer.notify.channels.probing import TIMEOUT_SECONDS, ProbeResult, attempt
from observer.notify.channels.slack.blocks import Payload, render
from observer.notify.channels.slack.mrkdwn import mention
from observer.notify.channels.slack.transport import Transport
from observer.notify.content.incident import teams
from observer.notify.content.notes import trial_message
from observer.notify.dispatch.routing import room_of


def check_slack(settings: Settings, send_test: bool) -> list[ProbeResult]:
    """Posts nothing unless `send_test`, and then one message to each channel, mentioning nobody."""
    slack, transport = settings.slack, Transport(settings.slack, TIMEOUT_SECONDS)
    checks = list(_settings_checks(settings))
    if not slack.token:
        return [*checks, _check_webhook(settings, transport, send_test)]
    token = attempt("`slack.token`", lambda: "is that of {} in {}".format(*transport.identity()))
    checks.append(token)
    if slack.app_token:
        checks.append(attempt("`slack.app_token`", partial(_open_socket, transport)))
    if send_test and token.ok:
        channels = {room_of([owner], settings) for owner in ("", *settings.owners)} - {""}
        for channel in sorted(channels):
            checks.append(attempt(channel, partial(_post_test, channel, settings, transport)))
    return checks


def _settings_checks(settings: Settings) -> Iterator[ProbeResult]:
    slack = settings.slack
    if slack.token and not slack.channel:
        yield ProbeResult(
            False, "`slack.channel` is not set, so unowned incidents have nowhere to go"
        )
    if slack.app_token and not slack.token:
        yield ProbeResult(False, "`slack.app_token` needs `slack.token`: a webhook has no buttons")
    for name, owner in settings.owners.items():
        for given in owner.mention:
            if not mention(given):
                advice = "is not a Slack id such as U012AB3CD or S012AB3CD, so it notifies nobody"
                yield ProbeResult(
                    True, f"the mention of {name}, {given}, {advice}", is_warning=True
                )


def _check_webhook(settings: Settings, transport: Transport, send_test: bool) -> ProbeResult:
    def post() -> str:
        transport.hook(_test_message("", settings))
        return "was sent a test message"

    url = settings.slack.webhook.get_secret_value() if settings.slack.webhook else ""
    if not url.strip().lower().startswith(("http://", "https://")):
        return ProbeResult(False, "`slack.webhook` is not a web address")
    if send_test:
        return attempt("`slack.webhook`", post)
    return ProbeResult(True, "`slack.webhook` is set; only --send-test can tell whether it works")


def _open_socket(transport: Transport) -> str:
    transport.socket_address()
    return "opens Socket Mode, for the buttons"


def _post_test(channel: str, settings: Settings, transport: Transport) -> str:
    transport.post(channel, _test_message(channel, settings))
    return "was sent a test message"


def _test_message(channel: str, settings: Settings) -> Payload:
    owners = [owner for owner in settings.owners if room_of([owner], settings) == channel]
    rows = (Row("For", (teams(owners, settings, mention=False),)),) if owners else ()
    return render(trial_message(rows))
