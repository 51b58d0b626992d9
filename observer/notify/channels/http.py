"""One POST of JSON, for the channels that need no more."""

from collections.abc import Mapping
from functools import cached_property

import httpx
from pydantic import SecretStr

from observer.notify.channels.base import DeliveryError
from observer.store.outbox import Hold


def reveal(secret: SecretStr | None) -> str:
    """One that was read from a file often ends in a newline."""
    return secret.get_secret_value().strip() if secret else ""


class Endpoint:
    """Follows no redirect. `holds` has the statuses after which a retry would be of no use."""

    def __init__(
        self, name: str, url: SecretStr | None, timeout: int, holds: Mapping[int, Hold]
    ) -> None:
        self._name = name
        self._url = url
        self._timeout = timeout
        self._holds = holds

    @cached_property
    def _client(self) -> httpx.Client:
        headers = {"Content-Type": "application/json", "User-Agent": "observer"}
        no_pool = httpx.Limits(max_keepalive_connections=0)  # so that there is nothing to close
        return httpx.Client(headers=headers, timeout=self._timeout, limits=no_pool)

    def post(self, body: bytes, headers: Mapping[str, str] | None = None) -> None:
        """The library's errors may quote the address, so none is passed on or chained."""
        try:
            request = self._client.stream("POST", reveal(self._url), content=body, headers=headers)
            with request as response:
                status, asked = response.status_code, response.headers.get("retry-after", "")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DeliveryError(f"{self._name} cannot be reached: {_reason(error)}") from None
        if not httpx.codes.is_success(status):
            hold = self._holds.get(status)
            advice = "; it is not tried again until the channel's settings change" if hold else ""
            retry_after = float(asked) if asked.isdecimal() else None
            raise DeliveryError(f"{self._name} answered HTTP {status}{advice}", retry_after, hold)


def _reason(error: Exception) -> str:
    if isinstance(error, httpx.TimeoutException):
        return "it did not answer in time"
    if isinstance(error, httpx.InvalidURL):
        return "the address is malformed"
    if isinstance(error, httpx.ConnectError):
        return "no connection, or its certificate is not trusted"
    return "the connection was lost"
