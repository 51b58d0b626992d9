"""A short stand-in for some values, to tell later whether they have changed."""

from hashlib import blake2b


def fingerprint(*values: object, data: bytes = b"") -> str:
    """Of values whose repr is whole and the same in every process: no sets, and arrays as `data`.

    Fingerprints are stored, so the way in which they are computed is part of the store's format.
    """
    text = repr(values).encode(errors="backslashreplace")
    return blake2b(text + data, digest_size=12).hexdigest()
