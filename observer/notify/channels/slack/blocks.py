"""A message as Slack takes it: blocks, and plain text for notifications. Both always fit."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

from observer.model.messages import Button, Message, joined
from observer.notify.channels.slack.mrkdwn import Room, code_block, escape, link, web_address, write

Payload: TypeAlias = dict[str, Any]

# Under Slack's limits, which leaves space for the notes that are added on delivery.
MOST_TEXT = 3_400
MOST_SECTION = 3_000
MOST_IN_ALL = 11_000
MOST_BLOCKS = 45

_NO_ROOM_FOR_QUERY = "The query does not fit here. `observer incidents ID` prints it."

_ROOMS = (
    Room(30, 600),
    Room(20, 400),
    Room(10, 400),
    Room(5, 250),
    Room(3, 150),
    Room(1, 80),
    Room(1, 40),
)


def render(message: Message) -> Payload:
    """Lists and long texts are shortened, step by step, until the message fits."""
    payload: Payload = {"text": _fitting_text(message)}
    for room in (*_ROOMS, replace(_ROOMS[-1], styled=False)):
        blocks = list(_blocks(message, room))
        if _fit(blocks):
            return payload | {"blocks": blocks}
    return payload


def with_note(payload: Payload, note: str, url: str | None = None) -> Payload:
    """Adds a last line, for what is only known on delivery."""
    line = link(url, escape(note, 250))
    noted = payload | {"text": f"{payload['text']}\n{line}"}
    return (
        noted | {"blocks": [*payload["blocks"], _context(line)]} if "blocks" in payload else noted
    )


def _fit(blocks: list[Payload]) -> bool:
    sections = (block["text"]["text"] for block in blocks if block["type"] == "section")
    return (
        len(blocks) <= MOST_BLOCKS
        and all(len(text) <= MOST_SECTION for text in sections)
        and len(json.dumps(blocks, ensure_ascii=False)) <= MOST_IN_ALL
    )


def _fitting_text(message: Message) -> str:
    for room in _ROOMS:
        text = "\n".join(_text(message, replace(room, styled=False)))
        if len(text) <= MOST_TEXT:
            return text
    return text[:MOST_TEXT].rpartition("\n")[0] + "\n…"


def _text(message: Message, room: Room) -> Iterator[str]:
    yield f"{message.mark} {write(message.title, room)}"
    for row in message.rows:
        lines = "\n".join(write(line, room) for line in row.lines)
        yield f"{row.label}: {lines}" if row.label else lines
    yield from _small_print(message, room)
    if message.query:
        yield code_block(message.query, MOST_TEXT // 2) or _NO_ROOM_FOR_QUERY


def _blocks(message: Message, room: Room) -> Iterator[Payload]:
    yield _section(f"{message.mark} *{write(message.title, room)}*")
    yield from map(_section, _packed(_rows(message, room)))
    if message.query:
        yield _section(code_block(message.query, MOST_SECTION) or _NO_ROOM_FOR_QUERY)
    yield from map(_context, _small_print(message, room))
    buttons = [_action_button(button) for button in message.buttons]
    url = web_address(message.url)
    if url and buttons:
        buttons.insert(
            0, {"type": "button", "text": _plain("Open"), "action_id": "open", "url": url}
        )
    elif url:  # even a link button shows a warning unless an app answers its click
        yield _context(link(url, "Open"))
    if buttons:
        yield {"type": "actions", "elements": buttons}


def _rows(message: Message, room: Room) -> Iterator[str]:
    for row in message.rows:
        lines = [write(line, room) for line in row.lines]
        if not row.label:
            yield from lines
        elif len(lines) == 1:
            yield f"*{row.label}*  {lines[0]}"
        else:
            yield f"*{row.label}*"
            yield from (f"• {line}" for line in lines)


def _packed(lines: Iterator[str]) -> list[str]:
    sections: list[str] = []
    for line in lines:
        if sections and len(sections[-1]) + len(line) < MOST_SECTION:
            sections[-1] += f"\n{line}"
        else:
            sections.append(line)
    return sections


def _small_print(message: Message, room: Room) -> Iterator[str]:
    for parts, separator in ((message.remarks, " "), (message.footer, " · ")):
        if parts:
            yield write(joined(parts, separator), replace(room, characters=250))


def _action_button(button: Button) -> Payload:
    action = {"action_id": button.action.value, "value": str(button.incident)}
    return {"type": "button", "text": _plain(button.label), **action}


def _section(text: str) -> Payload:
    return {"type": "section", "text": _mrkdwn(text)}


def _context(text: str) -> Payload:
    return {"type": "context", "elements": [_mrkdwn(text)]}


def _mrkdwn(text: str) -> Payload:
    # Without `verbatim`, Slack would turn "@channel" in a data value into a mention.
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _plain(text: str) -> Payload:
    return {"type": "plain_text", "text": text}
