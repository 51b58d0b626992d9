"""Text files as people really save them."""

import json
import os
from collections.abc import Iterator
from glob import glob
from io import BytesIO, TextIOWrapper
from pathlib import Path

from observer.model.errors import InputError


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8, UTF-16 or UTF-32, with any line ending. Anything else is refused."""
    try:
        with path.open("rb") as file:
            # Asking for the whole limit would allocate it. A pipe has no size, and gets that.
            data = file.read(min(os.fstat(file.fileno()).st_size or max_bytes, max_bytes) + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 2**20} MiB")
    try:
        return TextIOWrapper(BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save it as UTF-8") from error


def find_files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """A file, the matching files below a folder, or all that a glob gives, in name order."""
    places = [path] if path.exists() else map(Path, glob(str(path), recursive=True))  # noqa: PTH207
    found = {
        file
        for place in places
        for file in (_below(place, suffixes) if place.is_dir() else [place])
    }
    return sorted(found, key=lambda file: file.parts)


def _below(folder: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    try:
        with os.scandir(folder) as listing:
            # Hidden files are editors' leftovers, or the inner links of a Kubernetes volume.
            entries = [entry for entry in listing if not entry.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _below(folder / entry.name, suffixes)
        elif entry.name.lower().endswith(suffixes) and entry.is_file():
            yield folder / entry.name
