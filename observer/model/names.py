"""Dotted names and the globs that match them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

_PART = re.compile(r'"((?:[^"]|"")*)"(?=\.|$)|([^.]*)')
_CONNECTION = re.compile(r'([^."]+?):(.*)', re.DOTALL)
_WILDCARD = re.compile(r"[*?]")


def join_name(*parts: str) -> str:
    """Joins with dots. A part that `split_name` would otherwise misread is double-quoted."""
    return ".".join(
        '"' + part.replace('"', '""') + '"' if "." in part or part.startswith('"') else part
        for part in parts
    )


@lru_cache(maxsize=65_536)
def _id(name: "TableName") -> str:
    return f"{name.connection}:{join_name(name.catalog, name.schema, name.table)}"


def split_name(text: str) -> tuple[str, ...]:
    if '"' not in text:
        return tuple(text.split("."))
    parts, position = [], 0
    while position <= len(text) and (found := _PART.match(text, position)):
        parts.append(found[2] if found[1] is None else found[1].replace('""', '"'))
        position = found.end() + 1
    return tuple(parts)


def split_connection(text: str) -> tuple[str | None, str]:
    found = _CONNECTION.fullmatch(text)
    return (found[1], found[2]) if found else (None, text)


def glob_matches(pattern: str, name: str) -> bool:
    """Only `*` and `?` are special, since brackets occur in real names. Case is ignored."""
    return fnmatchcase(name.casefold(), pattern.casefold().replace("[", "[[]"))


def specificity(pattern: str) -> tuple[bool, int]:
    """A plain name beats any glob; then the more literal characters, the more specific."""
    return not _WILDCARD.search(pattern), len(re.sub(r"[*?.]", "", pattern))


class TableName(NamedTuple):
    connection: str
    catalog: str
    schema: str
    table: str

    @property
    def id(self) -> str:
        return _id(self)


@lru_cache(maxsize=65_536)
def table_name(asset: str) -> TableName | None:
    """The parts of a table's asset id. None for exposures and datasets outside any connection."""
    connection, dotted = split_connection(asset)
    parts = split_name(dotted)
    if connection in (None, "exposure") or len(parts) != 3 or dotted.startswith("//"):
        return None
    return TableName(str(connection), *parts)


@dataclass(frozen=True, slots=True)
class Pattern:
    """`[connection:][[catalog.]schema.]table`, with globs. Parts left out match anything."""

    connection: str | None
    parts: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, connection: str | None = None) -> "Pattern":
        named, dotted = split_connection(text)
        return cls(named or connection, split_name(dotted))

    @property
    def is_glob(self) -> bool:
        return any(_WILDCARD.search(part) for part in self.parts)

    @property
    def specificity(self) -> tuple[bool, int, int]:
        """Schema and table count first, or `warehouse:*` would outweigh `raw.*` by mere length."""
        is_plain, in_all = specificity(str(self))
        return is_plain, specificity(join_name(*self.parts[-2:]))[1], in_all

    def matches(self, name: TableName) -> bool:
        if self.connection and not glob_matches(self.connection, name.connection):
            return False
        return len(self.parts) <= 3 and all(map(glob_matches, self.parts[::-1], name[:0:-1]))

    def __str__(self) -> str:
        return (f"{self.connection}:" if self.connection else "") + join_name(*self.parts)


class PatternIndex(Generic[T]):
    """Finds the entries that match a table, without trying thousands of plain names in turn."""

    def __init__(self, entries: Iterable[tuple[Pattern, T]]) -> None:
        self._by_table: dict[str | None, list[tuple[int, Pattern, T]]] = defaultdict(list)
        ranked = sorted(entries, key=lambda entry: entry[0].specificity)
        for rank, (pattern, value) in enumerate(ranked):
            last = pattern.parts[-1].casefold()
            self._by_table[None if _WILDCARD.search(last) else last].append((rank, pattern, value))

    def matching(self, name: TableName) -> list[T]:
        """Weakest first: the more specific pattern wins, and then the later one."""
        candidates = self._by_table.get(None, []) + self._by_table.get(name.table.casefold(), [])
        return [value for _, pattern, value in sorted(candidates) if pattern.matches(name)]
