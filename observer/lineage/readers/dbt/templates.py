"""The SQL of a model that dbt has not compiled, if its template does no more than name tables.

Templates are code, and are never run here.
"""

import re
from collections.abc import Mapping

from observer.lineage.readers.documents import Json, text, texts

_COMMENT = re.compile(r"\{#.*?(?:#\}|\Z)", re.DOTALL)
_EXPRESSION = re.compile(r"\{\{-?(.*?)(?:-?\}\}|\Z)", re.DOTALL)
_CALL = re.compile(r"(ref|source|config)\s*\((.*)\)", re.DOTALL)
_STRING = re.compile(r"""['"]([^'"]*)['"]""")


def render(key: str, nodes: Mapping[str, Json]) -> str | None:
    node = nodes[key]
    template = _COMMENT.sub(_blank, text(node, "raw_code") or "")
    if "{%" in template:
        return None
    parents = [nodes[parent] for parent in texts(node, "depends_on", "nodes") if parent in nodes]
    pieces, end = [], 0
    for found in _EXPRESSION.finditer(template):
        value = _value(found[1].strip(), node, parents)
        if value is None:
            return None
        pieces += [template[end : found.start()], value, _blank(found)]
        end = found.end()
    return text("".join([*pieces, template[end:]]))


def _blank(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")  # so that lines keep their numbers


def _value(expression: str, node: Json, parents: list[Json]) -> str | None:
    if expression == "this":
        return text(node, "relation_name")
    call = _CALL.fullmatch(expression)
    if call is None:
        return None
    if call[1] == "config":
        return ""
    names = _STRING.findall(call[2])
    if not names or _STRING.sub("", call[2]).strip(", \n\t"):
        return None
    source = names[0] if call[1] == "source" else None
    meant = [p for p in parents if p.get("name") == names[-1] and p.get("source_name") == source]
    return text(meant[0], "relation_name") if len(meant) == 1 else None
