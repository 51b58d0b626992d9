"""Conditions that come from the user, as text."""

import re

_VOLATILE = re.compile(
    r"\b(now|today|current_\w+|cur(date|time)|\w*(sys|get|utc_?)(date|time)\w*|localtime\w*"
    r"|\w+_timestamp|age|rand(om)?|read_\w+|\w+_scan|dblink)\b",
    re.IGNORECASE,
)


def check_where(text: str, dialect: str | None) -> str:
    from observer.warehouse.user_sql import read_sql  # sqlglot is slow to import

    return read_sql(text, dialect, "where", "condition").text


def is_volatile(sql: str) -> bool:
    """Whether its result may change while its tables do not."""
    return bool(_VOLATILE.search(sql))


def all_of(*conditions: str | None) -> str | None:
    """Each has been checked."""
    given = [f"({each})" for each in conditions if each]
    return " AND ".join(given) or None
