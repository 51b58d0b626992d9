"""A message as it is before any platform renders it. All its text is plain text."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class Name:
    """An asset, a column, a job or a command."""

    text: str
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Names:
    """A renderer that is short of room shows the first few, and counts the rest."""

    names: tuple[Name, ...]


@dataclass(frozen=True, slots=True)
class Team:
    name: str
    mentions: tuple[str, ...] = ()  # ids to notify


Span: TypeAlias = str | Name | Names | Team
Line: TypeAlias = tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    lines: tuple[Line, ...]


class Action(StrEnum):
    ACKNOWLEDGE = "acknowledge"
    MUTE = "mute"
    RESOLVE = "resolve"
    EXPECTED = "expected"


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    action: Action
    incident: int


@dataclass(frozen=True, slots=True)
class Message:
    mark: str  # an emoji
    title: Line
    rows: tuple[Row, ...] = ()
    footer: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # small print, above the footer
    url: str | None = None  # the page that tells more
    buttons: tuple[Button, ...] = ()


def joined(spans: Iterable[Span], separator: str = ", ") -> Line:
    return tuple(part for span in spans for part in (separator, span))[1:]
