"""JSON from outside: finding the documents in a file, and reading them without trusting them."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from observer.model.errors import InputError
from observer.system.files import read_text

MAX_JSON_BYTES = 512 * 2**20

Json = Mapping[str, Any]

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # JSON can spell these; a database cannot keep them
_NEXT_DOCUMENT = re.compile(r'^(?=\{|[ \t]+\{\s?".*\}[ \t]*$)', re.MULTILINE)
_BETWEEN_DOCUMENTS = re.compile(r"[\s,\ufeff\x1a\x1e]*")
_DECODER = json.JSONDecoder(strict=False)


class JsonDocument(NamedTuple):
    where: str
    value: Any = None
    fault: str | None = None  # why there is no value


def read_documents(path: Path) -> list[JsonDocument]:
    """One value, an array of them, or several in a row. A broken one costs no other."""
    text = read_text(path, MAX_JSON_BYTES)
    try:
        return list(_unpacked(str(path), _DECODER.decode(text)))
    except (ValueError, RecursionError):
        pass  # found again below, with its line
    documents: list[JsonDocument] = []
    line = 1
    for chunk in _NEXT_DOCUMENT.split(text):
        documents += _in_chunk(chunk, path, line)
        line += chunk.count("\n")
    return documents


def read_object(path: Path) -> Json:
    try:
        value = _DECODER.decode(read_text(path, MAX_JSON_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}:{getattr(error, 'lineno', 1)}: {_fault(error)}") from error
    if not isinstance(value, dict):
        raise InputError(f"{path}: this is not a JSON object")
    return value


def _in_chunk(chunk: str, path: Path, line: int) -> Iterator[JsonDocument]:
    start = end = 0
    while True:
        gap = _BETWEEN_DOCUMENTS.match(chunk, end)
        assert gap
        if gap.end() == len(chunk):
            return
        line += chunk.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(chunk, start)
        except (ValueError, RecursionError) as error:
            line += chunk.rstrip().count("\n", start, getattr(error, "pos", start))
            yield JsonDocument(f"{path}:{line}", fault=_fault(error))
            return
        yield from _unpacked(f"{path}:{line}", value)


def _unpacked(where: str, value: Any) -> Iterator[JsonDocument]:
    if isinstance(value, list):
        yield from (JsonDocument(f"{where}, item {n}", item) for n, item in enumerate(value, 1))
    else:
        yield JsonDocument(where, value)


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"this is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return "this JSON is nested too deeply, or holds a number that is too long"


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: Any, *keys: str) -> Json:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def items(value: Any, *keys: str) -> list[Any]:
    """A single value counts as a list of one."""
    found = at(value, *keys)
    return found if isinstance(found, list) else [] if found is None else [found]


def text(value: Any, *keys: str) -> str | None:
    found = at(value, *keys)
    return _UNSTORABLE.sub("\ufffd", found) if isinstance(found, str) and found.strip() else None


def texts(value: Any, *keys: str) -> tuple[str, ...]:
    return tuple(filter(None, map(text, items(value, *keys))))


def number(value: Any, *keys: str) -> float | None:
    """One that is fit to be a count or a duration."""
    found = at(value, *keys)
    return float(found) if isinstance(found, int | float) and 0 <= found < 1e9 else None


def moment(value: Any, *keys: str) -> datetime | None:
    """ISO 8601. With no offset it is UTC."""
    try:
        found = datetime.fromisoformat((text(value, *keys) or "").strip().upper())
    except ValueError:
        return None
    if not 1970 < found.year < 3000:
        return None
    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
