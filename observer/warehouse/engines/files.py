"""What the engines whose database is a file have in common."""

from pathlib import Path


def change_mark(database: str, log_suffix: str) -> str | None:
    """Changes with any write to the file or to its write-ahead log. None if there is no file."""
    file = Path(database)
    if not file.is_file():
        return None
    states = (_state(path) for path in (file, Path(f"{file}{log_suffix}")))
    return " ".join(states)


def _state(path: Path) -> str:
    try:
        found = path.stat()
    except FileNotFoundError:
        return "-"
    # A reader may create an empty log.
    return f"{found.st_ino:x}:{found.st_size:x}:{found.st_mtime_ns:x}" if found.st_size else "-"
