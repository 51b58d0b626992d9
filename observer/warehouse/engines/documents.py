"""How an engine reads JSON."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Quote = Callable[[str], str]  # writes a string constant


@dataclass(frozen=True, slots=True)
class JsonSyntax:
    """SQL fragments. A document is whatever the engine's JSON functions take."""

    from_text: str  # a document, or null if the text is not valid JSON
    from_nested: str  # a document, from a JSON, variant or struct value
    to_text: str
    # What document {0} has at {path}, as text. A string has no quotes, and JSON's null is null.
    field: str
    path: Callable[[Sequence[str], Quote], str | None]  # None: these keys cannot be written


def arguments(keys: Sequence[str], quote: Quote) -> str:
    return ", ".join(map(quote, keys))


def subscripts(keys: Sequence[str], quote: Quote) -> str:
    return "".join(f"[{quote(key)}]" for key in keys)


def quoted_key(key: str) -> str:
    return json.dumps(key, ensure_ascii=False)


def dotted_path(keys: Sequence[str], quote: Quote) -> str:
    return quote("$" + "".join(f".{quoted_key(key)}" for key in keys))
