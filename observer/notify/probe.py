"""Checks that the channels are set up right, for `observer validate`."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from uuid import uuid4

from observer.config.channels import SLACK, AppriseSettings, ChannelSettings, ChannelStyle
from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.incidents import Diagnosis, Incident, Severity, Status
from observer.model.messages import StateChange, Transition
from observer.notify.channels.apprise import AppriseChannel
from observer.notify.channels.base import Outgoing
from observer.notify.channels.probing import TIMEOUT_SECONDS, ProbeResult, attempt
from observer.notify.channels.registry import open_channel
from observer.notify.channels.slack.probe import check_slack
from observer.notify.content.notes import trial_message
from observer.notify.dispatch.routing import same_channel
from observer.report import incident_json
from observer.store.outbox import OutboxEntry


def check_channels(settings: Settings, send_test: bool, now: datetime) -> Iterator[ProbeResult]:
    """Sends nothing unless `send_test`."""
    if not settings.active_channels:
        text = "alerts go nowhere: set `slack.token`, `slack.webhook` or `channels`"
        yield ProbeResult(not send_test, text, is_warning=True)
    if SLACK in settings.active_channels:
        yield from check_slack(settings, send_test)
    used = {
        *settings.notify,
        *(name for owner in settings.owners.values() for name in owner.notify),
    }
    for name, channel in settings.channels.items():
        subject = f"the channel {name}"
        if not channel.enabled:
            yield ProbeResult(True, f"{subject} is off: its address or key is blank", True)
            continue
        if name not in used:
            yield ProbeResult(True, f"{subject} hears of nothing: no `notify` names it", True)
        if send_test and same_channel(name, settings) == name:
            yield attempt(subject, partial(_send_test, name, channel, now))
        elif not send_test:
            yield attempt(subject, partial(_look_at, channel))


def _look_at(channel: ChannelSettings) -> str:
    if isinstance(channel, AppriseSettings):
        AppriseChannel(channel, TIMEOUT_SECONDS).service()
    return "is set; only --send-test can tell whether it works"


def _send_test(name: str, settings: ChannelSettings, now: datetime) -> str:
    """A channel that keeps a state gets incident 0, which opens and is resolved at once."""
    channel, message = open_channel(settings, TIMEOUT_SECONDS), trial_message()
    key = f"observer-test-{uuid4().hex}"
    steps = (Transition.OPENED, Status.OPEN), (Transition.RESOLVED, Status.RESOLVED)
    changes = [_test_change(key, transition, status, now) for transition, status in steps]
    for change in changes if settings.style.keeps_state else [None]:
        channel.deliver(Outgoing(OutboxEntry(name, "", message, now, change=change)))
    is_page = settings.style is ChannelStyle.ALERTS
    return "was sent a test alert, and its resolution" if is_page else "was sent a test message"


def _test_change(key: str, transition: Transition, status: Status, now: datetime) -> StateChange:
    job = "observer validate"
    root = Anomaly(None, Kind.JOB_FAILURE, Aspect.FAILED, "a test", now, now, job=job)
    resolved_at = now if status is Status.RESOLVED else None
    incident = Incident(0, status, now, Diagnosis(root, Severity.LOW), resolved_at=resolved_at)
    data = incident_json(incident, Catalog([], {}))
    return StateChange(f"msg_{uuid4().hex}", transition, key, Severity.LOW, job, data)
