"""The many ways to pick a field out of a JSON or struct value."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from sqlglot import exp

# None is a step that names no one field: an index, a wildcard, or a key known only at run time.
Steps = Iterator[str | None]


class Access(NamedTuple):
    holder: exp.Expr
    path: tuple[str, ...]  # as far as it is constant
    is_exact: bool  # the result is the very value at `path`


_EXTRACTORS = (
    exp.JSONExtract, exp.JSONExtractScalar, exp.JSONExtractArray, exp.JSONValue, exp.JSONValueArray,
)  # fmt: skip
_BY_ARRAY = (exp.JSONBExtract, exp.JSONBExtractScalar)
_BY_KEY = (exp.StructExtract, exp.GetExtract)
_PARSERS = (exp.ParseJSON, exp.FromJson, exp.ToVariant)
ACCESSORS = (*_EXTRACTORS, *_BY_ARRAY, *_BY_KEY, *_PARSERS, exp.Bracket, exp.Cast, exp.Anonymous)

_DOCUMENT_TYPES = {
    exp.DType.JSON, exp.DType.JSONB, exp.DType.OBJECT, exp.DType.SUPER, exp.DType.VARIANT,
}  # fmt: skip
_MODE = re.compile(r"(?i)\s*(?:lax|strict)\s+(?=\$)")
_STEP = re.compile(r"""\.(?:([^\W\d][\w$-]*)|"([^"\\]*)")|\[(?:"([^"\\]*)"|'([^'\\]*)')\]|.+""")


def access_of(node: exp.Expr) -> Access | None:
    """None unless it is a field of a value, or that value read as a document."""
    if isinstance(node, exp.Cast):
        return Access(_uncast(node), (), True) if node.to.this in _DOCUMENT_TYPES else None
    if isinstance(node, _PARSERS):
        return Access(node.this, (), True)
    if isinstance(node, exp.Anonymous):
        steps_of = _FUNCTIONS.get(node.name.lower())
        if not steps_of or not node.expressions:
            return None
        return _access(node.expressions[0], steps_of(node.expressions[1:]))
    if isinstance(node, exp.Bracket):
        is_keyed = len(node.expressions) == 1 and _text(node.expressions[0]) is not None
        return _access(node.this, _keys(node.expressions)) if is_keyed else None
    arguments = [*filter(None, [node.args.get("path") or node.expression]), *node.expressions]
    if isinstance(node, _BY_KEY):
        return _access(node.this, _keys(arguments))
    if isinstance(node, _BY_ARRAY):
        return _access(node.this, _array(arguments))
    return _access(node.this, _extracted(arguments)) if isinstance(node, _EXTRACTORS) else None


def _access(holder: exp.Expr, steps: Steps) -> Access:
    listed = list(steps)
    constant = takewhile(lambda step: step and not step.lstrip("-").isdecimal(), listed)
    path = tuple(filter(None, constant))
    return Access(holder, path, len(path) == len(listed))


def _uncast(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Cast | exp.Paren):
        node = node.this
    return node


def _text(node: exp.Expr) -> str | None:
    node = _uncast(node.expression if isinstance(node, exp.Introducer) else node)
    return node.name if node.is_string or isinstance(node, exp.National | exp.RawString) else None


def _keys(arguments: Sequence[exp.Expr]) -> Steps:
    """`f(doc, 'a', 'b')`, perhaps with a flag at the end."""
    for argument in arguments:
        array = _uncast(argument.this if isinstance(argument, exp.Variadic) else argument)
        if isinstance(array, exp.Array):
            yield from _keys(array.expressions)
        elif not isinstance(argument, exp.Boolean):
            yield _text(argument)


def _typed_keys(arguments: Sequence[exp.Expr]) -> Steps:
    """`f(doc, 'a', 'b', 'Int8')`."""
    return _keys(arguments[:-1])


def _first_key(arguments: Sequence[exp.Expr]) -> Steps:
    return _keys(arguments[:1])


def _array(arguments: Sequence[exp.Expr]) -> Steps:
    """`doc #> '{a,b}'`."""
    if not arguments or (text := _text(arguments[0])) is None:
        return _keys(arguments)
    keys = (key.strip() for key in text.strip("{}").split(","))
    return (None if '"' in key else key for key in keys)


def _extracted(arguments: Sequence[exp.Expr]) -> Steps:
    """A path, or keys, as the parser's few kinds of node hold either."""
    first = arguments[0] if arguments else None
    if isinstance(first, exp.JSONPath) or (first and re.match(r"[$/]|\w+ +\$", _text(first) or "")):
        return _path(arguments) if len(arguments) == 1 else iter([None])  # several paths at once
    return iter([None]) if isinstance(first, exp.Array) else _keys(arguments)


def _path(arguments: Sequence[exp.Expr]) -> Steps:
    """`'$.a.b'`, or the JSON pointer `'/a/b'`."""
    if arguments and isinstance(arguments[0], exp.JSONPath):
        for part in arguments[0].expressions:
            if not isinstance(part, exp.JSONPathRoot):
                is_key = isinstance(part, exp.JSONPathKey | exp.JSONPathSubscript)
                yield part.this if is_key and isinstance(part.this, str) else None
        return
    text = _MODE.sub("", (_text(arguments[0]) if arguments else None) or "", count=1)
    if text.startswith("/"):
        yield from (key.replace("~1", "/").replace("~0", "~") for key in text[1:].split("/"))
    elif text.startswith("$") and "$" not in text[1:]:  # a filter may look anywhere with another
        yield from (next(filter(None, step), None) for step in _STEP.findall(text[1:]))
    else:
        yield None


# The functions that the parser does not know, by how their further arguments give the path.
_SPELLINGS: dict[Callable[[Sequence[exp.Expr]], Steps], str] = {
    _path: """json_value json_query json_exists jsonb_path_query jsonb_path_query_first
        jsonb_path_query_array jsonb_path_exists jsonb_extract variant_get try_variant_get""",
    _keys: """json_extract_path json_extract_path_text jsonb_extract_path jsonb_extract_path_text
        jsonextractstring jsonextractint jsonextractuint jsonextractfloat jsonextractbool
        jsonextractraw jsonextractarrayraw jsonhas jsonlength json jsonb json_parse""",
    _typed_keys: "jsonextract",
    _first_key: "tupleelement get_ignore_case try_element_at",
}
_FUNCTIONS = {name: steps_of for steps_of, names in _SPELLINGS.items() for name in names.split()}
