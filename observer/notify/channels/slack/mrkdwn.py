"""Lines of a message in Slack's markup. Whatever came from data stays text."""

import re
from dataclasses import dataclass
from html import escape as escape_html
from urllib.parse import quote

from observer.model.messages import Line, Name, NameList, Span, Team
from observer.model.wording import and_more

# Slack has no escape for its emphasis marks, but leaves them alone inside code.
_EMPHASIS = re.compile(r"(?<![^\W_])([*_~])\S(?:.*?\S)??\1(?![^\W_])")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_MENTION = re.compile(r"[<@!]*(?:subteam\^)?(?:([UW][A-Z0-9]+)|(S[A-Z0-9]+)|(here|channel))>?")
_LONGEST_URL = 500


@dataclass(frozen=True, slots=True)
class Room:
    names: int  # of one list
    characters: int  # of one name or sentence
    styled: bool = True  # false: no code marks and no links, as notifications show them raw


def write(line: Line, room: Room) -> str:
    return "".join(_span(span, room) for span in line)


def escape(text: str, most: int) -> str:
    """At most `most` characters, on one line."""
    safe = escape_html(_UNPRINTABLE.sub(" ", text)[: most + 1].replace("`", "'"), quote=False)
    return safe if len(safe) <= most else re.sub(r"&\w*$", "", safe[: most - 1]) + "…"


def code_block(text: str, most: int) -> str | None:
    """None if Slack cannot show it whole: nothing escapes the end of a block."""
    block = f"```\n{escape_html(text, quote=False)}\n```"
    return block if len(block) <= most and "```" not in text else None


def web_address(url: str | None) -> str | None:
    """None unless Slack can link to it."""
    if not url or not url.lower().startswith(("http://", "https://")):
        return None
    quoted = quote(url, safe="%/:?#[]@!$&'()+,;=", errors="replace")
    return quoted if len(quoted) <= _LONGEST_URL else None


def link(url: str | None, label: str) -> str:
    address = web_address(url)
    return f"<{escape_html(address, quote=False)}|{label}>" if address else label


def mention(given: str) -> str | None:
    """None for what is not an id: Slack does not mention by name."""
    found = _MENTION.fullmatch(given)
    if not found:
        return None
    user, group, everyone = found.groups()
    return f"<@{user}>" if user else f"<!subteam^{group}>" if group else f"<!{everyone}>"


def _span(span: Span, room: Room) -> str:
    match span:
        case Name():
            name = escape(span.text, room.characters)
            if not room.styled:
                return name
            return link(span.url, name) if web_address(span.url) else f"`{name}`"
        case NameList():
            shown = ", ".join(_span(name, room) for name in span.names[: room.names])
            return shown + and_more(len(span.names) - room.names)
        case Team():
            mentions = (mention(given) or _span(given, room) for given in span.mentions)
            return " ".join((_span(span.name, room), *mentions))
        case _:
            text = escape(span, room.characters)
            return _EMPHASIS.sub(r"`\g<0>`", text) if room.styled else text
