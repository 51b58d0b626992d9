"""A message as plain text, for channels without markup of their own."""

from collections.abc import Iterator

from observer.model.messages import Line, Message, Name, NameList, Span, Team
from observer.model.wording import and_more

MOST_NAMES = 12
LONGEST_TEXT = 600  # of one name or sentence
NO_CONTROLS = dict.fromkeys((*range(32), *range(127, 160), 0x2028, 0x2029), " ")


def plain_line(line: Line) -> str:
    return "".join(map(_span, line))


def plain_body(message: Message) -> str:
    return "\n".join(_paragraphs(message))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _paragraphs(message: Message) -> Iterator[str]:
    for row in message.rows:
        lines = [plain_line(line) for line in row.lines]
        if row.label and len(lines) == 1:
            yield f"{row.label}: {lines[0]}"
        else:
            yield from (f"{row.label}:", *(f"• {line}" for line in lines)) if row.label else lines
    yield from map(_span, message.remarks)
    yield from filter(None, (" · ".join(map(_span, message.footer)), message.url))
    if message.query:
        yield from ("", "To see the rows:", message.query)


def _span(span: Span) -> str:
    match span:
        case Name():
            return _span(span.text)
        case Team():
            return _span(span.name)
        case NameList():
            shown = ", ".join(map(_span, span.names[:MOST_NAMES]))
            return shown + and_more(len(span.names) - MOST_NAMES)
        case _:
            return shortened(span, LONGEST_TEXT).translate(NO_CONTROLS)
