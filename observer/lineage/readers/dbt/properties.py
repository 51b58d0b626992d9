"""Owners, tags and freshness limits, wherever the versions of dbt and its users put them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from observer.lineage.readers.documents import Json, items, mapping, number, text, texts
from observer.model.claims import Owner
from observer.model.lineage import LoadedAt

_SECONDS = {"minute": 60, "hour": 3_600, "day": 86_400}
_COLUMN = re.compile(r'(?:(\w+)|["`]([^"`]+)["`])(?:\s*::\s*\w+)?')
_FLAG_PREFIX = re.compile(r"^(?:contains|is|has)_")
_NO = ("false", "no", "none")


def owners(node: Json, groups: Mapping[str | None, Any]) -> tuple[Owner, ...]:
    for meta in _metas(node):
        named = [*items(meta, "owner"), *items(meta, "owners")]
        if found := tuple(owner for each in named for owner in contact(each)):
            return found
    group = text(node, "config", "group") or text(node, "group")
    if group is None:
        return ()
    other_names = (name for each in contact(mapping(groups.get(group), "owner")) for name in each)
    return ((group, *other_names),)


def contact(owner: Any) -> tuple[Owner, ...]:
    """A name, or a mapping with a name and addresses."""
    names = (*texts(owner), *texts(owner, "name"), *texts(owner, "email"))
    return ((*names, names[0].lstrip("@#")),) if names else ()


def tags(node: Json) -> tuple[tuple[str, str], ...]:
    found = {
        (name, tag)
        for key, column in mapping(node, "columns").items()
        if (name := (text(column, "name") or text(key) or "").strip('"`'))
        for tag in _column_tags(column)
    }
    return tuple(sorted(found))


def loaded_at(source: Json) -> str | None:
    """The column, unless it is a longer expression."""
    field = text(source, "config", "loaded_at_field") or text(source, "loaded_at_field") or ""
    found = _COLUMN.fullmatch(field.strip())
    return (found[1] or found[2]) if found else None


def loaded_at_sql(source: Json, is_trusted: bool) -> LoadedAt | None:
    """What dbt itself would ask, for a source that has a limit.

    Whoever may send artifacts may not have SQL run for it, so of those only a column is taken.
    """
    config, limits = (
        mapping(source, "config"),
        (mapping(source, "config", "freshness"), mapping(source, "freshness")),
    )
    found = LoadedAt(
        text(config, "loaded_at_field") or text(source, "loaded_at_field"),
        next(filter(None, (text(each, "filter") for each in limits)), None),
        text(config, "loaded_at_query") or text(source, "loaded_at_query"),
    )
    if not is_trusted and (found.where or found.query or not loaded_at(source)):
        return None
    return found if max_age_seconds(source) and (found.expression or found.query) else None


def max_age_seconds(source: Json) -> float | None:
    """The limit for an error, or else the one for a warning."""
    for level in ("error_after", "warn_after"):
        for freshness in (mapping(source, "config", "freshness"), mapping(source, "freshness")):
            count, period = number(freshness, level, "count"), text(freshness, level, "period")
            if count and period in _SECONDS:
                return count * _SECONDS[period]
    return None


def position(column: Any) -> float:
    return number(column, "index") or 0


def _metas(node: Any) -> tuple[Json, ...]:
    return mapping(node, "config", "meta"), mapping(node, "meta"), mapping(node, "source_meta")


def _column_tags(column: Any) -> Iterator[str]:
    """`tags: [pii]`, or in `meta` a flag such as `contains_pii: true`, or `pii: email`."""
    yield from (*texts(column, "tags"), *texts(column, "config", "tags"))
    for meta in _metas(column):
        yield from texts(meta, "tags")
        for key, value in meta.items():
            tag, word = _FLAG_PREFIX.sub("", text(key) or ""), (text(value) or "no").lower()
            is_set = value is True or word in ("true", "yes") or (tag == "pii" and word not in _NO)
            if tag and is_set:
                yield tag
