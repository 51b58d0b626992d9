"""SQLite files. Declared types are only hints there, and dates are text."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sqlalchemy.engine import URL

from observer.model.tables import Defaults, Family
from observer.warehouse.engines.base import Engine, Row, Session, TableRow, ask_each, identifier
from observer.warehouse.engines.documents import JsonSyntax, Quote, dotted_path
from observer.warehouse.engines.files import change_mark

_OURS = r"m.name NOT LIKE 'sqlite\_%' ESCAPE '\'"
_COLUMNS = """
    SELECT 'main', m.name, c.name, c.type FROM sqlite_master m, pragma_table_xinfo(m.name) c
    WHERE m.type = 'table' AND m.rootpage > 0 ORDER BY c.cid
"""
_VALID_JSON = "CASE WHEN JSON_VALID(CAST({0} AS TEXT)) THEN CAST({0} AS TEXT) END"
_COLUMNS_OF = "SELECT 'main', {0}, name, type FROM pragma_table_xinfo({0}) WHERE hidden <> 1"


def _path(keys: Sequence[str], quote: Quote) -> str | None:
    """Before version 3.45 a key must be spelled as in the document, which may escape it or not."""
    is_plain = all(key.isascii() and key.isprintable() and '"' not in key for key in keys)
    return dotted_path(keys, quote) if is_plain else None


def _exp(power: float | None) -> float | None:
    return None if power is None else math.exp(power)


class SQLite(Engine):
    dialect = "sqlite"
    in_a_file = True
    names_catalog = False
    enforces_types = False
    spools_rows = True
    max_aggregates = 900  # of 2,000 terms, and an aggregate also counts its column

    as_text = "CAST({0} AS TEXT)"
    as_float = "CASE WHEN TYPEOF({0}) IN ('integer', 'real') THEN CAST({0} AS REAL) END"
    # As bytes, since the driver refuses to pass on text that is not valid UTF-8.
    matches = "CAST({0} AS BLOB) REGEXP {1}"
    has_pattern = "{0} REGEXP {1}"
    damaged = "({0} GLOB '*[^ -~]*' AND {test})"
    # The comparison turns the text into a number only if all of it is one.
    to_number = "CASE WHEN CAST({0} AS REAL) = {0} THEN CAST({0} AS REAL) END"
    non_finite = "{0} IN (9e999, -9e999)"  # it stores NaN as null
    once = "{0} LIMIT -1 OFFSET 0"
    seconds = "STRFTIME('%s', {0})"
    hour = "CAST(({0}) / 3600 AS INTEGER) % 24"
    json = JsonSyntax(
        from_text=_VALID_JSON,
        from_nested=_VALID_JSON,
        to_text="{0}",
        field="CASE JSON_TYPE({0}, {path}) WHEN 'true' THEN 'true' WHEN 'false' THEN 'false'"
        " ELSE CAST(JSON_EXTRACT({0}, {path}) AS TEXT) END",
        path=_path,
    )
    code_point = r"\u{0:04X}"
    # The date functions want an offset as +02:00, and others also write +02 and +0200.
    utc_text = (
        "STRFTIME('%Y-%m-%d %H:%M:%f', CASE WHEN {0} GLOB '*[+-]??' THEN {0} || ':00'"
        " WHEN {0} GLOB '*[+-]????' THEN SUBSTR({0}, 1, LENGTH({0}) - 2) || ':' || SUBSTR({0}, -2)"
        " ELSE {0} END)"
    )
    families = {"num": Family.NUMBER, "clob": Family.TEXT}

    def defaults(self) -> Defaults:
        return Defaults("main", "main", self.dialect)

    def quote(self, *parts: str) -> str:
        # In double quotes, the name of a column that is gone would pass for a string.
        return ".".join(identifier(part, "mysql") for part in parts)

    def driver_url(self) -> URL:
        path = self.url.database or ":memory:"
        if not path.startswith("file:"):
            path = f"file:{quote(path)}"
        return self.url.set(database=path).update_query_dict({"mode": "ro", "uri": "true"})

    def connect_args(self) -> dict[str, Any]:
        # Waiting for a writer cannot be interrupted, so it is done in short steps.
        return {"timeout": 0.1, "check_same_thread": False}

    def prepare(self, connection: Any) -> None:
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.execute("SELECT 1 FROM sqlite_master LIMIT 1")  # is it a database at all?
        (encoding,) = connection.execute("PRAGMA encoding").fetchone()

        def regexp(pattern: str, data: bytes | str | None) -> bool:
            text = data.decode(encoding, "replace") if isinstance(data, bytes) else data
            return text is not None and bool(re.search(pattern, text))

        connection.create_function("regexp", 2, regexp, deterministic=True)
        for name, function in (("ln", math.log), ("exp", _exp)):  # not every build has these
            connection.create_function(name, 1, function, deterministic=True)

    def is_locked(self, error: Exception) -> bool:
        return "is locked" in str(error)

    def describe(self, error: Exception) -> str:
        path = self.url.database or ""
        if "unable to open" in str(error) and not Path(path).exists():
            return f"{path} does not exist"
        return str(error)

    def list_tables(self, session: Session, catalog: str) -> tuple[Iterable[Row], Iterable[Row]]:
        mark = change_mark(self.url.database or "", "-wal")
        tables = session.ask(
            "SELECT 'main', name, type = 'view', CASE type WHEN 'view' THEN sql END"
            f" FROM sqlite_master m WHERE type IN ('table', 'view') AND {_OURS}"
        )
        columns = list(session.ask(_COLUMNS))
        # A broken view, or a virtual table that lacks its module, would have failed that query.
        others = sorted({row[1] for row in tables} - {row[1] for row in columns})
        selects = [_COLUMNS_OF.format(self.string(name)) for name in others]
        marked = [TableRow(*row)._replace(change_mark=mark) for row in tables]
        return marked, columns + ask_each(session, selects)


ENGINE = SQLite
