"""Database URLs as people write them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator, ValidationInfo
from sqlalchemy.engine import URL, make_url
from sqlalchemy.exc import ArgumentError

_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}
_IN_A_FILE = ("sqlite", "duckdb")
_SECRET_OPTION = re.compile(
    r"\w*(password|passwd|passphrase|passcode|pwd|secret|token|(private|access|api|secret)_?key"
    r"|credentials?(_base64|_info)?|headers?|authorization|odbc_connect)",
    re.IGNORECASE,
)


def parse_url(text: str, folder: Path) -> URL:
    """Picks the driver that we ship, and anchors a relative file at `folder`."""
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        # The text is not repeated, here or in a chained error: it may hold a password.
        examples = "postgresql://user@host/db or sqlite:///file.db"
        raise ValueError(f"this is not a database URL such as {examples}") from None
    if "@" in (url.host or ""):
        raise ValueError("write an @ in a user name or password as %40")
    url = url.set(drivername=_DRIVERS.get(url.drivername.lower(), url.drivername.lower()))
    path = url.database
    if url.get_backend_name() in _IN_A_FILE and path and not path.startswith((":", "md:", "file:")):
        return url.set(database=str((folder / Path(path).expanduser()).resolve()))
    return url


def secrets_in(url: URL) -> dict[str, str]:
    """Its `password`, and options such as `access_token`, each under its name."""
    options = {k: v[-1] for k, v in url.normalized_query.items() if _SECRET_OPTION.fullmatch(k)}
    return options | ({"password": str(url.password)} if url.password else {})


def secret_options(options: Mapping[str, object], all_secret: bool = False) -> Iterator[str]:
    """The secrets among a driver's options, however deep they lie."""
    for name, value in options.items():
        is_secret = all_secret or bool(_SECRET_OPTION.fullmatch(str(name)))
        if isinstance(value, Mapping):
            yield from secret_options(value, is_secret)
        elif is_secret and value:
            yield str(value)


def _validate(value: object, info: ValidationInfo) -> URL:
    folder = (info.context or {}).get("folder", Path())
    return value if isinstance(value, URL) else parse_url(str(value), folder)


DatabaseUrl = Annotated[URL, PlainValidator(_validate, json_schema_input_type=str)]
