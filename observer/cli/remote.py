"""Talks to a running daemon, for `--server`."""

import gzip
import json
import os
import re
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from observer.cli.common import read_settings
from observer.model.errors import InputError

_TIMEOUT_SECONDS = 60
_ADDRESS = re.compile(r"https?://(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?(/\S*)?", re.IGNORECASE)


class Remote:
    def __init__(self, url: str, config: Path | None, *, writes: bool) -> None:
        if not _ADDRESS.fullmatch(url):  # not repeated, since it may hold a password
            raise InputError("--server takes an address such as http://127.0.0.1:9464")
        self._url = url.rstrip("/")
        self._token = os.environ.get("OBSERVER_TOKEN", "").strip() or _configured_token(
            config, writes
        )

    def post(self, route: str, body: Any, timeout: float = _TIMEOUT_SECONDS) -> Any:
        request = Request(self._url + route, gzip.compress(json.dumps(body).encode(), 1))
        request.add_header("Content-Type", "application/json")
        request.add_header("Content-Encoding", "gzip")
        return self._send(request, timeout)

    def get(self, route: str) -> Any:
        return self._send(Request(self._url + route), _TIMEOUT_SECONDS)

    def _send(self, request: Request, timeout: float) -> Any:
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urlopen(request, timeout=timeout) as response:
                return json.loads(response.read() or "{}")
        except HTTPError as error:
            raise InputError(f"{self._url} answered {error.code}: {_reason(error)}") from error
        except OSError as error:
            raise InputError(
                f"cannot reach {self._url}: {getattr(error, 'reason', error)}"
            ) from error
        except (HTTPException, ValueError) as error:
            raise InputError(f"{self._url} did not answer as an observer daemon does") from error


def _configured_token(config: Path | None, writes: bool) -> str | None:
    if config is None and "OBSERVER_CONFIG" not in os.environ:
        return None
    server = read_settings(config).server
    token = (server.ingest_token if writes else server.read_token) or server.token
    return token.get_secret_value() if token else None


def _reason(error: HTTPError) -> str:
    if error.code in (401, 403):
        return "set OBSERVER_TOKEN to a token that may do this"
    try:
        return str(json.load(error)["error"])
    except (ValueError, KeyError, TypeError):
        return str(error.reason)
