"""Gets one message into Slack, by another way if Slack refuses the usual one."""

import logging
from typing import NamedTuple

from observer.config.channels import SlackSettings
from observer.notify.channels.base import Outgoing
from observer.notify.channels.slack.blocks import Payload, render, with_note
from observer.notify.channels.slack.transport import SlackError, Transport
from observer.notify.dispatch.routing import room_name
from observer.store.outbox import Receipt

log = logging.getLogger(__name__)

BAD_PAYLOAD = {
    "invalid_blocks",
    "invalid_blocks_format",
    "invalid_payload",
    "invalid_attachments",
    "invalid_arguments",
    "msg_too_long",
    "msg_blocks_too_long",
}
BAD_CHANNEL = {
    "channel_not_found",
    "not_in_channel",
    "is_archived",
    "no_permission",
    "access_denied",
    "ekm_access_denied",
    "messages_tab_disabled",
    "team_access_not_granted",
    "restricted_action",
    "restricted_action_read_only_channel",
    "restricted_action_thread_only_channel",
}
LOST_MESSAGE = {
    "message_not_found",
    "thread_not_found",
    "invalid_thread_ts",
    "cant_update_message",
    "edit_window_closed",
    "cannot_reply_to_message",
    "restricted_action_thread_locked",
    "restricted_action_non_threadable_channel",
}


class _Address(NamedTuple):
    """What a receipt from this channel holds."""

    channel_id: str
    ts: str
    detour: str = ""  # why it is not in the channel that it was meant for


class SlackChannel:
    def __init__(self, settings: SlackSettings, timeout: int) -> None:
        self._transport = Transport(settings, timeout)
        self._has_token = settings.token is not None
        self._default = room_name(settings.channel)

    def deliver(self, outgoing: Outgoing) -> Receipt | None:
        if outgoing.entry.is_edit and not (outgoing.post and self._has_token):
            return None  # its post went through a webhook, or there is only a webhook now
        payload = render(outgoing.entry.message)
        if outgoing.link_to and self._has_token:
            link = self._link(_Address(**outgoing.link_to))
            payload = with_note(payload, "It continues here", link)
        try:
            address = self._send(outgoing, payload)
        except SlackError as refusal:
            if refusal.code not in BAD_PAYLOAD or "blocks" not in payload:
                raise
            log.warning("%s; sending the message as plain text", refusal)
            address = self._send(outgoing, {"text": payload["text"]})
        return address._asdict() if address else None

    def _send(self, outgoing: Outgoing, payload: Payload) -> _Address | None:
        if not self._has_token:
            self._transport.hook(payload)
            return None
        try:
            if outgoing.entry.is_edit and outgoing.post:
                post = _Address(**outgoing.post)
                self._transport.edit(post.channel_id, post.ts, _explained(payload, post.detour))
                return post
            if outgoing.under:
                under = _Address(**outgoing.under)
                return _Address(*self._transport.post(under.channel_id, payload, under.ts))
        except SlackError as refusal:
            if refusal.code not in LOST_MESSAGE | BAD_CHANNEL:
                raise
            log.warning("%s; posting the message afresh", refusal)
        return self._post(outgoing.entry.room or self._default, payload)

    def _post(self, channel: str, payload: Payload) -> _Address:
        if not channel:
            raise SlackError("channel_not_found", "set `slack.channel`, the default channel")
        try:
            return _Address(*self._transport.post(channel, payload))
        except SlackError as refusal:
            if refusal.code not in BAD_CHANNEL or self._default in ("", channel):
                raise
            detour = f"Meant for {channel}. {refusal}"
        log.warning("%s; using %s instead", detour, self._default)
        return _Address(*self._transport.post(self._default, _explained(payload, detour)), detour)

    def _link(self, address: _Address) -> str:
        """A link is not worth holding a message back for."""
        try:
            found = self._transport.permalink(address.channel_id, address.ts)
        except SlackError as refusal:
            log.warning("%s; making up the link to a message from its id", refusal)
            found = None
        ts = address.ts.replace(".", "")
        return found or f"https://slack.com/archives/{address.channel_id}/p{ts}"


def _explained(payload: Payload, detour: str | None) -> Payload:
    return with_note(payload, detour) if detour else payload
