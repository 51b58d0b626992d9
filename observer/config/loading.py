"""Finds the configuration, and reads it with the files that it includes."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from observer.config.contracts.reading import read_contracts
from observer.config.document import MAX_BYTES, SUFFIXES, Node, read_document
from observer.config.entries import overlay
from observer.config.monitors import ANY_TABLE, TableSettings
from observer.config.settings import Included, OwnerSettings, Settings
from observer.model.catalog import did_you_mean
from observer.model.errors import InputError
from observer.model.wording import and_more
from observer.system.files import find_files, read_text

DOTENV = ".env"  # beside the main file: variables that the environment does not set
_USUAL_PLACES = (Path("observer.yml"), Path("config/observer.yml"))
_LISTS = ("tables", "jobs", "exposures")
_MOST_ERRORS = 50
_PLAINER = {
    "missing": "is required",
    "model_type": "must be a mapping of keys to values",
    "model_attributes_type": "must be a mapping of keys to values",
    "dict_type": "must be a mapping of keys to values",
    "tuple_type": "must be a list",
    "string_type": "must be text",
    "string_too_short": "must not be empty",
    "too_short": "must not be empty",
    "bool_parsing": "must be true or false",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number",
    "union_tag_not_found": "needs a `type`",
}


@dataclass(frozen=True, slots=True)
class _File:
    path: Path
    root: Node
    content: Included  # with mistakes, only what it includes
    mistakes: tuple[str, ...] = ()

    @property
    def includes(self) -> list[Path]:
        return [self.path.parent / Path(name).expanduser() for name in self.content.include]

    @property
    def contracts(self) -> list[Path]:
        named = self.content.contracts if isinstance(self.content, Settings) else ()
        return [source.path for source in named]

    def place(self, *steps: str | int) -> str:
        return f"{self.path}:{self.root.line_of(steps)}"


def find_config(given: Path | None) -> Path:
    if chosen := given or os.environ.get("OBSERVER_CONFIG"):
        return Path(chosen)
    for path in _USUAL_PLACES:
        if path.exists():
            return path
    raise InputError("there is no observer.yml here; pass --config, or run `observer init URL`")


def load_settings(path: Path, environment: Mapping[str, str] = os.environ) -> Settings:
    """Its error lists the mistakes of all files."""
    environment = {**_dotenv(path.parent / DOTENV), **environment}
    main = _read(path, Settings, environment)
    # A folder that is included may hold contracts too.
    taken = {path, *(file for place in main.contracts for file in find_files(place, SUFFIXES))}
    files = [main, *_included(main, environment, {each.resolve() for each in taken})]
    if not isinstance(settings := main.content, Settings):
        others = (file for file in files[1:] if "apiVersion" not in (file.root.plain() or ()))
        raise _refusal(mistake for file in (main, *others) for mistake in file.mistakes)
    mistakes = [mistake for file in files for mistake in file.mistakes]
    lists = {key: tuple(entry for file in files for entry in _entries(file, key)) for key in _LISTS}
    contracts = read_contracts(settings, lambda number: main.place("contracts", number))
    mistakes += [*_unknown_connections(settings, files), *_unknown_channels(settings, files)]
    mistakes += [*_rival_filters(lists["tables"]), *contracts.mistakes]
    if mistakes:
        raise _refusal(mistakes)
    owners: dict[str, OwnerSettings] = {}
    for file in files:
        for name, owner in file.content.owners.items():
            owners[name] = overlay(owners.pop(name, owner), owner)
    if contracts.tables:  # they come first, so that the configuration can overrule them
        lists["tables"] = (*contracts.tables, *(lists["tables"] or [ANY_TABLE]))
    included = [place for file in files for place in file.includes]
    places = (path, *included, *main.contracts)
    found = {"files": tuple(map(Path.absolute, places)), "unenforced": tuple(contracts.unenforced)}
    return settings.model_copy(update={**lists, "owners": owners, **found})


def files_of(settings: Settings) -> list[Path]:
    """The files that loading would read now, unless the includes themselves have changed."""
    return [file for place in settings.files for file in find_files(place, SUFFIXES)]


def _dotenv(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    values = dotenv_values(stream=StringIO(read_text(path, MAX_BYTES)), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _read(path: Path, shape: type[Included], environment: Mapping[str, str]) -> _File:
    root = read_document(path, environment)
    values = root.plain()
    if isinstance(values, dict):  # x- keys are a place to define anchors
        values = {key: value for key, value in values.items() if not key.startswith("x-")}
    try:
        content = shape.model_validate(values, context={"folder": path.absolute().parent})
    except ValidationError as error:
        # Not passed on: pydantic's message repeats the input, which may hold a secret.
        mistakes = tuple(_explain(path, root, each) for each in _causes(error))
        can_include = all(each["loc"][:1] != ("include",) for each in error.errors())
        named = values.get("include") if can_include and isinstance(values, dict) else None
        return _File(path, root, Included(include=named or ()), mistakes)
    return _File(path, root, content)


def _refusal(mistakes: Iterable[str]) -> InputError:
    lines = list(dict.fromkeys(mistakes))
    return InputError("\n".join(lines[:_MOST_ERRORS]) + and_more(len(lines) - _MOST_ERRORS))


def _causes(error: ValidationError) -> list[ErrorDetails]:
    """Pydantic also calls a mapping of wrong items empty, and a misspelt key missing."""
    details = [each for each in error.errors() if each["type"] != "too_short"] or error.errors()
    misspelt = {each["loc"][:-1] for each in details if each["type"] == "extra_forbidden"}
    return [e for e in details if e["type"] != "missing" or e["loc"][:-1] not in misspelt]


def _explain(path: Path, root: Node, error: ErrorDetails) -> str:
    steps = [step for step in error["loc"] if step != "[key]"]
    message = _PLAINER.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    message = message.replace("Input should", "must")
    context = error.get("ctx", {})
    if error["type"] == "union_tag_invalid":
        message = f"unknown type `{context['tag']}`; it must be one of {context['expected_tags']}"
    line = root.line_of(steps)
    if error["type"] == "extra_forbidden":
        message = f"unknown key `{steps.pop()}`{error['input']}"
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return f"{path}:{line}: {where[1:] + ': ' if where else ''}{message}"


def _included(parent: _File, environment: Mapping[str, str], seen: set[Path]) -> Iterator[_File]:
    paths = set()
    for number, place in enumerate(parent.includes):
        found = find_files(place, SUFFIXES)
        if not found and not place.is_dir() and "*" not in str(place):
            raise InputError(f"{parent.place('include', number)}: include: {place} does not exist")
        paths.update(found)
    for path in sorted(paths):
        if path.resolve() not in seen:
            seen.add(path.resolve())
            file = _read(path, Included, environment)
            yield file
            yield from _included(file, environment, seen)


def _entries(file: _File, key: str) -> Iterator[Any]:
    for number, entry in enumerate(getattr(file.content, key)):
        placed: dict[str, object] = {"source": file.place(key, number)}
        for own in entry.model_fields_set & {"rules", "metrics"}:
            placed[own] = tuple(
                each.model_copy(update={"source": file.place(key, number, own, position)})
                for position, each in enumerate(getattr(entry, own))
            )
        yield entry.model_copy(update=placed)


def _rival_filters(tables: Iterable[TableSettings]) -> Iterator[str]:
    """Entries are merged, so one `where` would silently be lost."""
    first: dict[str, TableSettings] = {}
    for entry in (each for each in tables if each.where):
        earlier = first.setdefault(str(entry.pattern).casefold(), entry)
        if earlier.where != entry.where:
            yield (
                f"{entry.source}: {entry.name} has another `where` at {earlier.source}, and a table"
                " is watched only once; to watch its parts, name a column under `segments`"
            )


def _unknown_channels(settings: Settings, files: Sequence[_File]) -> Iterator[str]:
    known = settings.channels
    lists = [(settings.notify, files[0].place("notify"))]
    for file in files:
        owners = file.content.owners.items()
        lists += [(owner.notify, file.place("owners", name, "notify")) for name, owner in owners]
    for names, place in lists:
        for name in names:
            if name not in known:
                hint = did_you_mean(name, known) or "; add it to `channels`"
                yield f"{place}: there is no channel {name}{hint}"


def _unknown_connections(settings: Settings, files: Sequence[_File]) -> Iterator[str]:
    known, main = settings.connections, files[0]
    lists = [(main, "lineage"), (main, "contracts"), *product(files, _LISTS)]
    for file, key in lists:
        for number, entry in enumerate(getattr(file.content, key)):
            if (named := entry.connection) and named not in known:
                place = file.place(key, number, "connection")
                yield f"{place}: there is no connection {named}{did_you_mean(named, known)}"
    for number, source in enumerate(settings.lineage):
        names_its_own = source.type in ("replica", "declared")
        if len(known) > 1 and not source.connection and not names_its_own:
            yield f"{main.place('lineage', number)}: add `connection:`, one of {', '.join(known)}"
