"""Small pieces of English that many messages share."""

from datetime import date


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def and_more(left_out: int) -> str:
    """The end of a list that may have been cut short."""
    return f" and {left_out:,} more" if left_out > 0 else ""


def day_and_month(day: date) -> str:
    """`3 Mar`. strftime has no portable way to drop the leading zero."""
    return f"{day.day} {day:%b}"
