"""Messages for the terminal."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from observer.model.messages import Line, Message, Name, NameList, Span, Team
from observer.model.wording import and_more
from observer.notify.channels.plain import MOST_NAMES, NO_CONTROLS


def render(message: Message) -> RenderableType:
    title = _line((message.mark, " ", *message.title))
    title.stylize("bold")
    rows = Table.grid(padding=(0, 3))
    rows.add_column(style="dim", no_wrap=True)
    rows.add_column(overflow="fold")
    for row in message.rows:
        rows.add_row(Text(row.label), Text("\n").join(map(_line, row.lines)))
    footer = " · ".join(filter(None, (*message.footer, message.url)))
    return Group(title, rows, *map(_plain, message.remarks), _plain(footer, "dim"))


def render_query(query: str) -> Text:
    return Text("\n").join(
        _plain(line, "dim") for line in ("-- To see the rows:", *query.split("\n"))
    )


def _line(line: Line) -> Text:
    return Text.assemble(*map(_span, line))


def _span(span: Span) -> Text:
    match span:
        case Name():
            return _plain(span.text, "cyan")
        case Team():
            return _plain(f"@{span.name}", "magenta")
        case NameList():
            shown = Text(", ").join(map(_span, span.names[:MOST_NAMES]))
            return shown.append(and_more(len(span.names) - MOST_NAMES))
        case _:
            return _plain(span)


def _plain(text: str, style: str = "") -> Text:
    """Data must not steer the screen."""
    return Text(text.translate(NO_CONTROLS), style)
