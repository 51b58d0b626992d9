"""Tells production's artifacts from those of a developer's sandbox or a pull request."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from observer.model.names import glob_matches, split_name

Tables = Mapping[str, str]  # the dotted name of each model's table, by its unique id

_SILENCE = timedelta(days=8)  # of production, after which it may simply have moved
_SANDBOX = re.compile(
    r"(?i)^dbt_(?!prod)|(?:^|[_-])(?:dev|develop\w*|sandbox|scratch|ci|pr|mr|test|qa|uat)(?:$|[_\d-])"
)


def schema_of(tables: Tables) -> str:
    """The `database.schema` that most of the models are in. Custom schemas begin with it."""
    homes = Counter(".".join(split_name(name)[:-1]) for name in tables.values())
    return min(homes, key=lambda home: (-homes[home], home), default="")


def is_production(
    tables: Tables, known: Tables, stated: Sequence[str], known_at: datetime | None, at: datetime
) -> bool:
    """`known` is what has been taken for production so far, and `stated` its schemas, as globs."""
    if stated:
        return not tables or _most([_is_within(name, stated) for name in tables.values()])
    shared = tables.keys() & known.keys()
    moved = [key for key in shared if _home(tables[key]) != _home(known[key])]
    if 2 * len(moved) <= len(shared):
        return True
    if _most([_has_sandbox_name(tables[key], known[key]) for key in moved]):
        return _most([_has_sandbox_name(known[key], tables[key]) for key in moved])
    was_sandbox = _most([_has_sandbox_name(known[key], tables[key]) for key in moved])
    return was_sandbox or (known_at is not None and at - known_at > _SILENCE)


def _most(votes: Sequence[bool]) -> bool:
    return 2 * sum(votes) > len(votes)


def _home(table: str) -> tuple[str, ...]:
    return split_name(table.casefold())[:-1]


def _has_sandbox_name(table: str, other: str) -> bool:
    """Only the parts in which the two differ count."""
    return any(_SANDBOX.search(part) for part in set(_home(table)) - set(_home(other)))


def _is_within(table: str, schemas: Sequence[str]) -> bool:
    home = _home(table)[::-1]
    return any(all(map(glob_matches, split_name(schema)[::-1], home)) for schema in schemas)
