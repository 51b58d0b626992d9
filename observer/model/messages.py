"""A message as it is before any platform renders it. All its text is plain text."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeAlias

from observer.model.incidents import Severity


@dataclass(frozen=True, slots=True)
class Name:
    """An asset, a column, a job or a command."""

    text: str
    url: str | None = None


@dataclass(frozen=True, slots=True)
class NameList:
    """A renderer that is short of room shows the first few, and counts the rest."""

    names: tuple[Name, ...]


@dataclass(frozen=True, slots=True)
class Team:
    name: str
    mentions: tuple[str, ...] = ()  # ids to notify


Span: TypeAlias = str | Name | NameList | Team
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
    NOISE = "noise"
    REOPEN = "reopen"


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
    query: str | None = None  # SQL to paste, so it is shown whole or not at all


@dataclass(frozen=True, slots=True, order=True)
class Destination:
    channel: str  # its name in the configuration
    room: str = ""  # within it, such as a Slack channel. Empty: its default, or its only one


class Transition(StrEnum):
    OPENED = "opened"
    UPDATED = "updated"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


@dataclass(frozen=True, slots=True)
class StateChange:
    """What a program is told, beside the message: about one incident, or about a storm."""

    id: str  # the same for every attempt to deliver it
    transition: Transition
    key: str  # the same for every change of its incident or storm
    severity: Severity
    source: str  # the table, column or job at fault
    incident: dict[str, Any] | None = None  # as public JSON. None for a storm


def joined(spans: Iterable[Span], separator: str = ", ") -> Line:
    return tuple(part for span in spans for part in (separator, span))[1:]
