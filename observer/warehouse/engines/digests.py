"""Logs that keep a statement's shape put placeholders where the grammar allows none."""

import re

_LONG = 600
_MENDS = (
    (
        re.compile(r"(\b(?:date|time|timestamp|timestamptz|zone|interval)\s+)(\$\d+|\?)", re.I),
        r"\1'1'",
    ),
    (re.compile(r"(\bextract\s*\(\s*)\$\d+", re.I), r"\1day"),
    (re.compile(r"\(\.\.\.\)"), "(?)"),
    (re.compile(r"\?, \.\.\."), "?"),
    (re.compile(r"(?<![`\w])NOW\b(?!\s*\()"), "CURRENT_TIMESTAMP"),  # MySQL writes it as a bare NOW
    (re.compile(r"\bSQL_TSI_"), ""),  # MariaDB's spelling of DAY, MONTH and the like
)


def as_sql(digest: str) -> str:
    for pattern, replacement in _MENDS:
        digest = pattern.sub(replacement, digest)
    if len(digest) > _LONG and " SELECT " in digest and " FROM " not in digest:
        return f"{digest} FROM ..."  # it was cut short, and must not pass for a whole statement
    return digest
