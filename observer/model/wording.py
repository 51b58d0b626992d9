"""Small pieces of English that many messages share."""

import re
from datetime import date
from functools import lru_cache


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def and_more(left_out: int) -> str:
    """The end of a list that may have been cut short."""
    return f" and {left_out:,} more" if left_out > 0 else ""


def day_and_month(day: date) -> str:
    """`3 Mar`. strftime has no portable way to drop the leading zero."""
    return f"{day.day} {day:%b}"


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`orderDate` and `ORDER_DATE` both give order, date."""
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))
