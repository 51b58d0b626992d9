"""The columns that a dbt project states to be unique."""

import re
from collections.abc import Iterable, Iterator

from observer.lineage.readers.documents import Json, items, mapping, text, texts

Key = tuple[str, ...]

# Each generic test of uniqueness, with the argument that holds its columns.
_TESTS = {
    "unique": "column_name",
    "unique_combination_of_columns": "combination_of_columns",
    "expect_column_values_to_be_unique": "column_name",
    "expect_compound_columns_to_be_unique": "column_list",
}
_CONSTRAINTS = ("primary_key", "unique")
_UNKEYED_STRATEGIES = ("append", "insert_overwrite", "microbatch")
_COLUMN = re.compile(r'([^\W\d][\w$]*)|["`\[]([^"`\]]+)["`\]]')


def keys(node: Json, tests: Iterable[Json]) -> tuple[Key, ...]:
    """A key that holds an expression is left out."""
    found: dict[frozenset[str], Key] = {}
    for stated in (*_constraints(node), *map(_tested, tests), _unique_key(node)):
        names = [_COLUMN.fullmatch(name.strip()) for name in stated]
        if names and all(names):
            key = tuple(name[1] or name[2] for name in names if name)
            found.setdefault(frozenset(map(str.casefold, key)), key)
    return tuple(found.values())


def _constraints(node: Json) -> Iterator[Key]:
    for constraint in items(node, "constraints"):
        if text(constraint, "type") in _CONSTRAINTS:
            yield texts(constraint, "columns")
    for column in mapping(node, "columns").values():
        if any(text(each, "type") in _CONSTRAINTS for each in items(column, "constraints")):
            yield texts(column, "name")


def _tested(test: Json) -> Key:
    """A test of some rows only, or one that puts up with some repeats, states no key."""
    argument = _TESTS.get(text(test, "test_metadata", "name") or "")
    arguments = mapping(test, "test_metadata", "kwargs")
    limit = (text(test, "config", "error_if") or "!=0").replace(" ", "")
    is_partial = text(test, "config", "where") or text(arguments, "row_condition")
    is_strict = limit in ("!=0", ">0") and not is_partial
    return texts(arguments, argument) if argument and is_strict else ()


def _unique_key(node: Json) -> Key:
    """A snapshot has one too, and keeps many rows for each of its values."""
    config = mapping(node, "config")
    if text(config, "materialized") != "incremental":
        return ()
    if text(config, "incremental_strategy") in _UNKEYED_STRATEGIES:
        return ()
    return tuple(name for names in texts(config, "unique_key") for name in names.split(","))
