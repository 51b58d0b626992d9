"""Finds the contracts, and makes an entry for each table in them."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from observer.config.contracts.parts import (
    Part,
    Unenforceable,
    column_called,
    element_called,
    physical_name,
)
from observer.config.contracts.tables import Promises
from observer.config.document import SUFFIXES, read_document
from observer.config.monitors import TableSettings
from observer.config.settings import ContractSource, Settings
from observer.model.durations import parse_duration
from observer.model.errors import InputError
from observer.model.names import join_name
from observer.system.files import find_files

_FRESHNESS = ("latency", "ly", "freshness")
_ISO_DURATION = re.compile(r"P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?")
_NO_TABLES = ("topic", "file", "stream")


@dataclass(slots=True)
class Contracts:
    tables: list[TableSettings] = field(default_factory=list)
    unenforced: list[str] = field(default_factory=list)
    mistakes: list[str] = field(default_factory=list)


def read_contracts(settings: Settings, place_of: Callable[[int], str]) -> Contracts:
    found = Contracts()
    for number, source in enumerate(settings.contracts):
        paths = find_files(source.path, SUFFIXES)
        if not paths and not source.path.is_dir():
            found.mistakes.append(f"{place_of(number)}: contracts: no file matches {source.path}")
        for path in paths:
            try:
                contract = _Contract(path, source, settings.connections)
                found.tables += contract.entries()
                found.unenforced += contract.unenforced
            except InputError as error:
                found.mistakes.append(str(error))
    return found


class _Contract:
    def __init__(self, path: Path, source: ContractSource, connections: Collection[str]) -> None:
        # Another team may have written it, so it gets none of our environment's secrets.
        self._root = root = Part(path, read_document(path, None))
        if root["kind"].text != "DataContract" or not re.match(r"v?3\.", root["apiVersion"].text):
            raise root.error("needs `kind: DataContract` and an `apiVersion` of v3")
        servers = list(root["servers"])
        servers = [
            s for s in servers if s["environment"].text.lower().startswith("prod")
        ] or servers
        schemas = {each["schema"].text or each["dataset"].text for each in servers}
        stated = schemas.pop() if len(schemas) == 1 else ""
        self._schema = source.schema_ or ("" if "${" in stated else stated)
        named = [each["server"].text for each in servers if each["server"].text in connections]
        self._connection = source.connection or (named[0] if len(named) == 1 else None)
        self.unenforced: list[str] = []

    def entries(self) -> Iterator[TableSettings]:
        root = self._root
        if root["status"].text.lower() == "retired":
            self._leave(root["status"], "a retired contract")
            return
        freshness, team = dict(self._freshness()), _team(root["team"])
        for table in root["schema"]:
            if (kind := table["physicalType"].text.lower()) in _NO_TABLES:
                self._leave(table, f"the {kind} {physical_name(table)}")
                continue
            promises = Promises(table, self._locate)
            self.unenforced += promises.unenforced
            yield TableSettings.model_validate(
                {
                    "name": self._table_name(physical_name(table)),
                    "rules": tuple(promises.rules.values()),
                    "column_tags": promises.tags,
                    "_source": table.place,
                    "_team": team,
                    **({"connection": self._connection} if self._connection else {}),
                    **freshness.get(physical_name(table), {}),
                }
            )

    def _table_name(self, name: str) -> str:
        return name if "." in name or not self._schema else f"{self._schema}.{name}"

    def _locate(self, reference: str) -> tuple[str, str]:
        """`orders.id`, or `schema/orders/properties/id`."""
        if "#" in reference:
            raise Unenforceable("a relationship to another contract")
        steps = reference.strip("/").split("/")[1::2] if "/" in reference else reference.split(".")
        table = element_called(self._root["schema"], steps[0]) if steps else None
        if len(steps) < 2 or (table and len(steps) > 2):
            raise Unenforceable(f"a relationship to {reference}, which is no column")
        if table is None:
            return self._table_name(".".join(steps[:-1])), steps[-1]
        return self._table_name(physical_name(table)), join_name(column_called(table, steps[1]))

    def _freshness(self) -> Iterator[tuple[str, dict[str, object]]]:
        """The settings that it gives each table."""
        for level in self._root["slaProperties"]:
            name = level["property"].text
            element = level["element"].text or self._root["slaDefaultElement"].text
            targets = [each for text in element.split(",") for each in self._dated(text.strip())]
            if name.lower() not in _FRESHNESS:
                self._leave(level, f"the service level {name}")
            elif not targets:
                self._leave(level, f"the {name} of {element}, which the contract does not describe")
            else:
                monitors = {"monitors": {"freshness": {"max_age": _duration(level)}}}
                for table, column in targets:
                    yield table, monitors | ({"timestamp": column} if column else {})

    def _dated(self, element: str) -> list[tuple[str, str | None]]:
        """The tables that `orders.placed_at`, `placed_at` or `orders` means, and the column."""
        tables, (outer, _, last) = self._root["schema"], element.rpartition(".")
        if not element:
            return [(physical_name(each), None) for each in tables]
        if not outer and (table := element_called(tables, last)):
            return [(physical_name(table), None)]
        named = element_called(tables, outer.rpartition(".")[2]) if outer else None
        having = [named] if named else [t for t in tables if element_called(t["properties"], last)]
        if outer and len(having) > 1:
            return []
        return [(physical_name(each), column_called(each, last)) for each in having]

    def _leave(self, part: Part, what: str) -> None:
        self.unenforced.append(f"{part.place}: not enforced: {what}")


def _duration(level: Part) -> timedelta:
    value, unit = level["value"].text, level["unit"].text.lower()
    if iso := _ISO_DURATION.fullmatch(value):
        value, unit = "".join(n + u for n, u in zip(iso.groups(), "wdhms", strict=True) if n), ""
    days = 365 if unit in ("y", "yr", "year", "years") else 31 if unit.startswith("mo") else 0
    try:
        return parse_duration(f"{value}d") * days if days else parse_duration(value + unit)
    except (InputError, OverflowError) as error:
        raise InputError(f"{level.place}: {error}") from None


def _team(team: Part) -> str | None:
    """Its name or else, of those who have not left, its owner or its first member."""
    if not team.is_list and team["name"]:
        return team["name"].text
    members = [each for each in (team if team.is_list else team["members"]) if not each["dateOut"]]
    members.sort(key=lambda each: "owner" not in each["role"].text.lower())
    return next((each["username"].text for each in members), None)
