"""What looks like personal data. In doubt it is taken to be, which only hides its values."""

import re
from functools import lru_cache

from observer.model.wording import words

_DETAILS = re.compile(
    r"e?mail|(tele)?phone|mobile|msisdn|fax|ssn|passport|iban|address|street|ip|birth\w*|dob"
    r"|(sur|first|last|full|given|family|nick|user)name|login|password|secret|token|salary"
)
_PERSONS = re.compile(
    r"(customer|client|user|member|person|people|employee|staff|agent|rep|author|owner|driver"
    r"|patient|student|assignee|manager|contact|recipient|sender|buyer|seller|guest|passenger"
    r"|holder|cashier|doctor|teacher|reviewer|approver|subscriber|by)s?"
)
_NAME_PARTS = {"first", "last", "full", "given", "family", "middle", "display"}
# `email_status` and `address_type` say something of a detail, and are none themselves.
_ABOUT = {"type", "status", "kind", "count", "flag", "verified", "provider", "category", "at"}
_VALUE = re.compile(
    r"[\w.+-]+@[\w.-]+\.\w+|\b\d{1,3}(\.\d{1,3}){3}\b|\+\d[\d ().-]{7,}\d"
    r"|\b\d{3}[ .-]\d{2,3}[ .-]\d{4}\b|\b\d{4}([ -]?\d{4}){3}\b"
)


@lru_cache(maxsize=16_384)
def is_personal_name(column: str, within: str = "") -> bool:
    """`within` is the table or path: `name` is personal among customers, and not among cities."""
    parts = words(column)
    if not parts or parts[-1] in _ABOUT or parts[0] in ("is", "has"):
        return False
    if any(map(_DETAILS.fullmatch, parts)) or _PERSONS.fullmatch(parts[-1]):
        return True
    if parts[-1] != "name":
        return False
    whose = parts[:-1] or words(within)
    return any(part in _NAME_PARTS or _PERSONS.fullmatch(part) for part in whose)


def is_personal_value(value: str) -> bool:
    return _VALUE.search(value) is not None


def hide_personal(text: str) -> str:
    return _VALUE.sub("[hidden]", text)
