"""Finds the configuration, and reads it with the files that it includes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from observer.config.document import MAX_BYTES, Node, read_document
from observer.config.entries import overlay
from observer.config.monitors import Entry
from observer.config.settings import Included, OwnerSettings, Settings
from observer.model.catalog import did_you_mean
from observer.model.errors import InputError
from observer.system.files import find_files, read_text

S = TypeVar("S", bound=Included, covariant=True)

DOTENV = ".env"  # beside the main file: variables that the environment does not set
_USUAL_PLACES = (Path("observer.yml"), Path("config/observer.yml"))
_SUFFIXES = (".yml", ".yaml")
_LISTS = ("tables", "jobs", "exposures")
_MOST_ERRORS = 10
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
class _File(Generic[S]):
    path: Path
    root: Node
    content: S

    @property
    def includes(self) -> list[Path]:
        return [self.path.parent / Path(name).expanduser() for name in self.content.include]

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
    environment = {**_dotenv(path.parent / DOTENV), **environment}
    main = _read(path, Settings, environment)
    files: list[_File[Included]] = [main, *_included(main, environment, {path.resolve()})]
    _check_connections(main, files)
    _check_channels(main, files)
    owners: dict[str, OwnerSettings] = {}
    for file in files:
        for name, owner in file.content.owners.items():
            owners[name] = overlay(owners.pop(name, owner), owner)
    lists = {key: tuple(entry for file in files for entry in _entries(file, key)) for key in _LISTS}
    places = (path.absolute(), *(place.absolute() for file in files for place in file.includes))
    return main.content.model_copy(update={**lists, "owners": owners, "files": places})


def files_of(settings: Settings) -> list[Path]:
    """The files that loading would read now, unless the includes themselves have changed."""
    return [file for place in settings.files for file in find_files(place, _SUFFIXES)]


def _dotenv(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    values = dotenv_values(stream=StringIO(read_text(path, MAX_BYTES)), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _read(path: Path, shape: type[S], environment: Mapping[str, str]) -> _File[S]:
    root = read_document(path, environment)
    values = root.plain()
    if isinstance(values, dict):  # x- keys are a place to define anchors
        values = {key: value for key, value in values.items() if not key.startswith("x-")}
    try:
        content = shape.model_validate(values, context={"folder": path.absolute().parent})
    except ValidationError as error:
        problems = list(dict.fromkeys(_explain(path, root, each) for each in _causes(error)))
        # Not chained: pydantic's message repeats the input, which may hold a secret.
        raise InputError("\n".join(problems[:_MOST_ERRORS])) from None
    return _File(path, root, content)


def _causes(error: ValidationError) -> list[ErrorDetails]:
    """A mapping whose only item is wrong is also reported as empty, which would mislead."""
    details = error.errors()
    return [each for each in details if each["type"] != "too_short"] or details


def _explain(path: Path, root: Node, error: ErrorDetails) -> str:
    steps = [step for step in error["loc"] if step != "[key]"]
    message = _PLAINER.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    message = message.replace("Input should", "must")
    context = error.get("ctx", {})
    if error["type"] == "union_tag_invalid":
        message = f"unknown type `{context['tag']}`; it must be one of {context['expected_tags']}"
    line = root.line_of([*steps, context.get("key", "")])
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return f"{path}:{line}: {where[1:] + ': ' if where else ''}{message}"


def _included(
    parent: _File[Included], environment: Mapping[str, str], seen: set[Path]
) -> Iterator[_File[Included]]:
    paths = set()
    for number, place in enumerate(parent.includes):
        found = find_files(place, _SUFFIXES)
        if not found and not place.is_dir() and "*" not in str(place):
            raise InputError(f"{parent.place('include', number)}: include: {place} does not exist")
        paths.update(found)
    for path in sorted(paths):
        if path.resolve() not in seen:
            seen.add(path.resolve())
            file = _read(path, Included, environment)
            yield file
            yield from _included(file, environment, seen)


def _entries(file: _File[Included], key: str) -> Iterator[Entry]:
    for number, entry in enumerate(getattr(file.content, key)):
        yield entry.model_copy(update={"source": file.place(key, number)})


def _check_channels(main: _File[Settings], files: Sequence[_File[Included]]) -> None:
    known = main.content.channels
    lists = [(main.content.notify, main.place("notify"))]
    for file in files:
        owners = file.content.owners.items()
        lists += [(owner.notify, file.place("owners", name, "notify")) for name, owner in owners]
    for names, place in lists:
        for name in names:
            if name not in known:
                hint = did_you_mean(name, known) or "; add it to `channels`"
                raise InputError(f"{place}: there is no channel {name}{hint}")


def _check_connections(main: _File[Settings], files: Sequence[_File[Included]]) -> None:
    known = main.content.connections
    lists = [(main, "lineage"), *((file, key) for file in files for key in _LISTS)]
    for file, key in lists:
        for number, entry in enumerate(getattr(file.content, key)):
            if (named := entry.connection) and named not in known:
                place = file.place(key, number, "connection")
                raise InputError(
                    f"{place}: there is no connection {named}{did_you_mean(named, known)}"
                )
    for number, source in enumerate(main.content.lineage):
        names_its_own = source.type in ("replica", "declared")
        if len(known) > 1 and not source.connection and not names_its_own:
            place = main.place("lineage", number)
            raise InputError(f"{place}: add `connection:`, one of {', '.join(known)}")
