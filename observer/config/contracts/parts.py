"""The parts of a contract file, each of which knows its place."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from observer.config.document import Node
from observer.model.errors import InputError


@dataclass(frozen=True, slots=True)
class Part:
    """A key that is absent gives an empty part. One of the wrong shape is an error."""

    path: Path
    node: Node
    key: str = "the contract"

    @property
    def place(self) -> str:
        return f"{self.path}:{self.node.line}"

    def __bool__(self) -> bool:
        return self.node.value is not None

    def __getitem__(self, key: str) -> "Part":
        return Part(self.path, self.keys.get(key, Node(None, self.node.line)), f"`{key}`")

    def __iter__(self) -> Iterator["Part"]:
        items = self.node.value or []
        if not isinstance(items, list):
            raise self.error("must be a list")
        return (Part(self.path, item, f"an item of {self.key}") for item in items)

    @property
    def keys(self) -> dict[str, Node]:
        if self and not isinstance(self.node.value, dict):
            raise self.error("must be a mapping of keys to values")
        return self.node.value if isinstance(self.node.value, dict) else {}

    @property
    def is_list(self) -> bool:
        return isinstance(self.node.value, list)

    @property
    def text(self) -> str:
        if isinstance(self.node.value, list | dict):
            raise self.error("must be text")
        return self.node.value or ""

    @property
    def texts(self) -> list[str]:
        """Of a list, less its nulls, or of a single value."""
        return [each.text for each in (self if self.is_list else [self]) if each]

    @property
    def flag(self) -> bool:
        if self and self.text.lower() not in ("true", "yes", "on", "false", "no", "off"):
            raise self.error("must be true or false")
        return self.text.lower() in ("true", "yes", "on")

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {self.key} {problem}")


def physical_name(element: Part) -> str:
    """Of a table or a column, as the warehouse has it."""
    if not (name := element["physicalName"].text or element["name"].text):
        raise element.error("needs a `name`")
    return name


def element_called(elements: Part, name: str) -> Part | None:
    keys = ("id", "name", "physicalName")
    return next((e for key in keys for e in elements if e[key].text.lower() == name.lower()), None)


def column_called(table: Part, name: str) -> str:
    """A column that the contract does not describe is taken by its name."""
    found = element_called(table["properties"], name)
    return physical_name(found) if found else name


class Unenforceable(Exception):
    """Says why a promise cannot be made into a rule."""
