"""Gets one letter into Slack, by another way if Slack refuses the usual one."""

import logging
from dataclasses import dataclass

from observer.config.settings import SlackSettings
from observer.notify.channels.slack.blocks import Payload, with_note
from observer.notify.channels.slack.transport import Refusal, Transport
from observer.notify.dispatch.routing import channel_name
from observer.store.outbox import Address, OutboxEntry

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


@dataclass(frozen=True, slots=True)
class Delivery:
    """A letter, and the addresses of the posts that it names."""

    letter: OutboxEntry
    post: Address | None
    under: Address | None
    link_to: Address | None


class SlackChannel:
    def __init__(self, settings: SlackSettings, transport: Transport) -> None:
        self._transport = transport
        self._has_token = settings.token is not None
        self._default = channel_name(settings.channel)

    def deliver(self, delivery: Delivery) -> Address | None:
        """Says where the message now is, if Slack does. A `Refusal` means that it is still owed."""
        if delivery.letter.is_edit and not (delivery.post and self._has_token):
            return None  # its post went through a webhook, or there is only a webhook now
        payload = delivery.letter.payload
        if delivery.link_to and self._has_token:
            payload = with_note(payload, "It continues here", self._link(delivery.link_to))
        try:
            return self._send(delivery, payload)
        except Refusal as refusal:
            if refusal.code not in BAD_PAYLOAD or "blocks" not in payload:
                raise
            log.warning("%s; sending the message as plain text", refusal)
        return self._send(delivery, {"text": payload["text"]})

    def _send(self, delivery: Delivery, payload: Payload) -> Address | None:
        if not self._has_token:
            self._transport.hook(payload)
            return None
        try:
            if delivery.letter.is_edit and (post := delivery.post):
                self._transport.edit(post.channel_id, post.ts, _explained(payload, post.detour))
                return post
            if under := delivery.under:
                return Address(*self._transport.post(under.channel_id, payload, under.ts))
        except Refusal as refusal:
            if refusal.code not in LOST_MESSAGE | BAD_CHANNEL:
                raise
            log.warning("%s; posting the message afresh", refusal)
        return self._post(delivery.letter.channel or self._default, payload)

    def _post(self, channel: str, payload: Payload) -> Address:
        if not channel:
            raise Refusal("channel_not_found", "set `slack.channel`, the default channel")
        try:
            return Address(*self._transport.post(channel, payload))
        except Refusal as refusal:
            if refusal.code not in BAD_CHANNEL or self._default in ("", channel):
                raise
            detour = f"Meant for {channel}. {refusal}"
        log.warning("%s; using %s instead", detour, self._default)
        return Address(*self._transport.post(self._default, _explained(payload, detour)), detour)

    def _link(self, address: Address) -> str:
        """A link is not worth holding a message back for."""
        try:
            found = self._transport.permalink(address.channel_id, address.ts)
        except Refusal as refusal:
            log.warning("%s; making up the link to a message from its id", refusal)
            found = None
        ts = address.ts.replace(".", "")
        return found or f"https://slack.com/archives/{address.channel_id}/p{ts}"


def _explained(payload: Payload, detour: str | None) -> Payload:
    return with_note(payload, detour) if detour else payload
