"""What a contract promises of one table, as rules and tags."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import get_args

from pydantic import ValidationError

from observer.config.contracts.parts import (
    Part,
    Unenforceable,
    column_called,
    physical_name,
)
from observer.config.contracts.quality import Keys, quality_rule
from observer.config.rules import LogicalType, RuleSettings

# From a reference to a property: its table as the catalog would name it, and its column.
Locate = Callable[[str], tuple[str, str]]

_OPTIONS = {
    "minimum": "min",
    "maximum": "max",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
    "pattern": "pattern",
    "minLength": "min_length",
    "maxLength": "max_length",
}
_OPEN_CLASSES = ("", "public", "internal", "open", "none", "unclassified")


class Promises:
    def __init__(self, table: Part, locate: Locate) -> None:
        self.rules: dict[str, RuleSettings] = {}
        self.tags: dict[str, tuple[str, ...]] = {}
        self.unenforced: list[str] = []
        self._table, self._locate = table, locate
        columns = [each for each in table["properties"] if self._is_column(each)]
        self._read_shape(columns)
        for column in columns:
            self._read_column(column, physical_name(column))
        self._read_checks(table, None)

    def _is_column(self, element: Part) -> bool:
        """A measure is an expression, which no table stores."""
        is_computed = element["semanticType"].text == "measure"
        if is_computed:
            self._leave(element, f"the measure {physical_name(element)}")
        return not is_computed

    def _read_shape(self, columns: list[Part]) -> None:
        types = {physical_name(each): each["logicalType"].text.lower() for each in columns}
        if types:
            known = {k: v if v in get_args(LogicalType) else "any" for k, v in types.items()}
            self._add(self._table["properties"], {"name": "schema", "types": known})
        if key := [each for each in columns if each["primaryKey"].flag]:
            self._add(key[0], {"name": "primary_key", "unique": list(map(physical_name, key))})

    def _read_column(self, column: Part, name: str) -> None:
        def add(part: Part, suffix: str, **keys: object) -> None:
            self._add(part, {"name": f"{name}_{suffix}", "column": name, **keys})

        if column["required"].flag or column["primaryKey"].flag:
            add(column, "required", required=True)
        if column["unique"].flag and not self._is_the_key(name):
            add(column["unique"], "unique", unique=name)
        if enum := column["enum"]:
            listed = (each["value"] if isinstance(each.node.value, dict) else each for each in enum)
            add(enum, "enum", values=[each.text for each in listed if each])
        if options := dict(self._options(column["logicalTypeOptions"], name)):
            add(column["logicalTypeOptions"], "limits", **options)
        if any(column[key] for key in ("properties", "items", "map")):
            self._leave(column, f"what lies within {name}")
        if (logical := column["logicalType"].text.lower()) not in ("", *get_args(LogicalType)):
            self._leave(column["logicalType"], f"the type {logical} of {name}")
        classification = column["classification"].text.lower()
        tags = [
            classification,
            *column["tags"].texts,
            "pii" * (classification not in _OPEN_CLASSES),
        ]
        if any(tags):
            self.tags[name] = tuple(dict.fromkeys(filter(None, tags)))
        self._read_checks(column, name)

    def _is_the_key(self, name: str) -> bool:
        key = self.rules.get("primary_key")
        return key is not None and key.unique == (name,)

    def _options(self, options: Part, column: str) -> Iterator[tuple[str, str]]:
        for key in options.keys:
            option = options[key]
            if key not in _OPTIONS:
                self._leave(option, f"{key} of {column}")
            elif key.startswith("exclusive") and option.text.lower() in ("true", "false"):
                # In 3.0 it is a flag on the plain limit.
                if option.flag and (limit := options[key.removeprefix("exclusive").lower()]):
                    yield _OPTIONS[key], limit.text
            elif option:
                yield _OPTIONS[key], option.text

    def _read_checks(self, element: Part, column: str | None) -> None:
        readers = {
            "quality": partial(quality_rule, table=self._table, column=column),
            "relationships": partial(self._reference, column=column),
        }
        for key, read in readers.items():
            for part in element[key]:
                try:
                    self._add(part, read(part))
                except Unenforceable as reason:
                    self._leave(part, str(reason))

    def _reference(self, relationship: Part, column: str | None) -> Keys:
        if (kind := relationship["type"].text) not in ("", "foreignKey"):
            raise Unenforceable(f"a relationship of type {kind}")
        named = (each.replace("/", ".").rpartition(".")[2] for each in relationship["from"].texts)
        ours = [column] if column else [column_called(self._table, name) for name in named]
        theirs = [".".join(self._locate(each)) for each in relationship["to"].texts]
        if len(ours) != len(theirs) or not ours:
            raise Unenforceable("a relationship whose two ends do not pair up")
        name = relationship["id"].text or f"{'_'.join(ours)}_references"
        return {"name": name, "column": ours, "references": theirs}

    def _add(self, part: Part, keys: Keys) -> None:
        """Checks need no names in a contract, and rules do."""
        numbered = (keys["name"] if n == 1 else f"{keys['name']}_{n}" for n in count(1))
        name = next(each for each in numbered if each not in self.rules)
        try:
            rule = RuleSettings.model_validate(keys | {"name": name, "_source": part.place})
        except ValidationError as error:
            raise part.error(f"cannot be used: {error.errors()[0]['msg']}") from None
        self.rules[name] = rule

    def _leave(self, part: Part, what: str) -> None:
        self.unenforced.append(f"{part.place}: not enforced: {what}")
