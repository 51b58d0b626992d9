"""A YAML file as plain values that remember their lines.

Every scalar stays text until a setting asks for its type, so `no` can be Norway and `0123` an id.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from observer.model.errors import InputError
from observer.system.files import read_text

SUFFIXES = (".yml", ".yaml")  # of the files that are read from a folder
MAX_BYTES = 16 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 1_000_000  # with aliases expanded

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}\n]*))?\}")
_STAND_IN = re.compile("\ue000(\\d+)\ue001")
# Valid YAML that does not mean what it seems to.
_TRAPS = (
    (
        re.compile(r"^[^#\n]+\b(?:slack|channel):[ \t]+(#[\w-]+)", re.MULTILINE),
        '# starts a comment; write "{}" in quotes',
    ),
    (re.compile(r"^[^#\n]*(\xa0)", re.MULTILINE), "a no-break space; retype it as a plain one"),
)
_SYNTAX_HINTS = (
    (re.compile(r"^ *\t"), "indent with spaces, not tabs"),
    (re.compile(r"^```"), "remove the ``` lines"),
    (re.compile(r"[\s\[,][*@%]"), "put quotes around a value that starts with *, @ or %"),
)


@dataclass(slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    line: int
    size: int = 1

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def line_of(self, path: Sequence[str | int]) -> int:
        """The line of the deepest part of `path` that the file has."""
        node = self
        for step in path:
            if isinstance(node.value, dict) and isinstance(step, str):
                node = node.value.get(step, node)
            elif isinstance(node.value, list) and isinstance(step, int):
                node = node.value[step]
        return node.line


def read_document(path: Path, environment: Mapping[str, str] | None) -> Node:
    """With no environment, a variable that has no default stays as it is written."""
    text = read_text(path, MAX_BYTES)
    for trap, message in _TRAPS:
        if found := trap.search(text):
            line = text.count("\n", 0, found.end()) + 1
            raise InputError(f"{path}:{line}: {message.format(found[1])}")
    try:
        return _Reader(path, text, environment).document()
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a secret.
        number = error.problem_mark.line if error.problem_mark else 0
        source = "".join(text.split("\n")[number : number + 1])
        hint = next((f"; {hint}" for sign, hint in _SYNTAX_HINTS if sign.search(source)), "")
        raise InputError(f"{path}:{number + 1}: invalid YAML: {error.problem}{hint}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path}: invalid YAML: {error.reason}") from None


class _Reader:
    def __init__(self, path: Path, text: str, environment: Mapping[str, str] | None) -> None:
        self._path = path
        self._environment = environment
        self._anchors: dict[str, Node] = {}
        # Variables are set aside while parsing: their braces would end a {flow: mapping}, and
        # their values must never be read as YAML.
        self._variables: dict[str, re.Match[str]] = {}
        text = _VARIABLE.sub(self._set_aside, text)
        self._events: Iterator[Any] = yaml.parse(text, _PARSER)

    def document(self) -> Node:
        starts = (e for e in self._events if isinstance(e, yaml.DocumentStartEvent))
        found = [node for _ in starts if (node := self._node(next(self._events), 0)).value]
        if len(found) > 1:
            raise self._error(found[1].line, "a second YAML document starts here; remove the ---")
        return found[0] if found else Node({}, 1)

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(line, f"no anchor &{event.anchor}; put quotes around a glob")
            return self._anchors[event.anchor]
        if depth > MAX_DEPTH:
            raise self._error(line, f"nested more than {MAX_DEPTH} levels deep")
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise self._error(line, "tags are not supported; quote a value that starts with !")
        if isinstance(event, yaml.ScalarEvent):
            is_null = not event.style and event.value in _NULLS
            node = Node(None if is_null else self._expand(event.value, line), line)
        else:
            items = list(self._items(depth + 1))
            size = 1 + sum(item.size for item in items)
            if size > MAX_VALUES:
                raise self._error(line, f"more than {MAX_VALUES:,} values, counting aliases")
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = Node(items if is_list else self._mapping(items), line, size)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _items(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, depth)

    def _mapping(self, items: list[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        for key, node in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key.value, str):
                raise self._error(key.line, "a key must be plain text")
            if key.value in own:
                first = own[key.value].line
                raise self._error(key.line, f"`{key.value}` is given twice; first on line {first}")
            own[key.value] = Node(node.value, key.line, node.size)
        merged = own.pop("<<", Node([], 0))
        for base in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(base.value, dict):
                raise self._error(merged.line, "<< takes a mapping")
            own = base.value | own
        return own

    def _set_aside(self, variable: re.Match[str]) -> str:
        number = str(len(self._variables))
        self._variables[number] = variable
        return f"\ue000{number}\ue001"

    def _expand(self, text: str, line: int) -> str:
        def value(stand_in: re.Match[str]) -> str:
            variable = self._variables.get(stand_in[1])
            if variable is None:
                return stand_in[0]
            escaped, name, default = variable.groups()
            if escaped:
                return variable[0][1:]
            if self._environment is None:
                return variable[0] if default is None else default
            if default is None and name not in self._environment:
                raise self._error(line, f"the environment variable {name} is not set")
            return self._environment.get(name) or default or ""

        return _STAND_IN.sub(value, text)

    def _error(self, line: int, message: str) -> InputError:
        return InputError(f"{self._path}:{line}: {message}")
