"""The regular expressions that recognise kinds of text, in a syntax that all engines share."""

from functools import cache

DOCUMENT = r'^\s*[{]\s*["}]'

_HEX = "[0-9A-Fa-f]"
# A plain run of digits is more often an id than a phone number, and a date must not pass for one.
_WHOLE_VALUES = (
    "[+][0-9][0-9 ()./-]{6,18}[0-9]",  # phone numbers: international,
    "(1[ .-])?[(]?[0-9]{3}[)]?[ .-]?[0-9]{3}[ .-][0-9]{4}",  # North American,
    "[(]?0[0-9]{1,4}[)]?[ /-][0-9]{3,4}[ -]?[0-9]{3,4}",  # and national ones that start with 0
    "0[0-9]([ .][0-9]{2}){4}",
    "[3-6][0-9]{3}([ -]?[0-9]{4}){3}",  # cards
    "3[47][0-9]{2}[ -]?[0-9]{6}[ -]?[0-9]{5}",
    "([0-9]{1,3}[.]){3}[0-9]{1,3}(/[0-9]+)?",  # IP addresses
    f"({_HEX}{{1,4}}:){{7}}{_HEX}{{1,4}}",
    f"({_HEX}{{1,4}}:)+(:{_HEX}{{1,4}})+",
)
_EMAIL = "[^ @]@[^ @]+[.][A-Za-z]{2}"  # anywhere in the text
PERSONAL = f"{_EMAIL}|^({'|'.join(_WHOLE_VALUES)})$"

# How Latin-1 and Windows-1252 show a continuation byte of UTF-8, control characters aside.
_NEXT = "[\xa0-¿ŒœŠšŸŽžƒˆ˜–-›€™]"

# Lead bytes that are also common letters need more evidence: "été »" and "PÅ…" are honest.
_SIGNS = (
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd]",  # control characters, and the replacement one
    f"([ÂÃ]|[a-z][ÄÅ]){_NEXT}",  # Latin letters: Ã© for é
    f"[ÄÅ]{_NEXT}[a-z]",
    f"([Î-Ù]{_NEXT}){{2}}",  # Greek, Cyrillic, Hebrew and Arabic words
    f"[âïð]{_NEXT}{{2}}",  # punctuation, byte-order marks and emoji: â€™ for an apostrophe
    f"([à-î]{_NEXT}{{2}}){{2}}",  # Asian scripts
)


@cache
def damage_pattern(code_point: str | None) -> str:
    """`code_point` formats an escape. With one the pattern is ASCII, and so suits any encoding."""
    pattern = "|".join(_SIGNS)
    if code_point is None:
        return pattern.replace("\x00", "\x01")  # a statement cannot hold a NUL
    return "".join(c if " " <= c <= "~" else code_point.format(ord(c)) for c in pattern)
