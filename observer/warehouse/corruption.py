"""The regular expression that recognises damaged text."""

from functools import cache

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
