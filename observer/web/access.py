"""Who may do what. Every request passes here first, so a new route is closed by default."""

import hmac
from base64 import b64decode
from collections.abc import Callable
from enum import Flag, auto
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from observer.config.settings import ServerSettings


class Right(Flag):
    READ = auto()
    INGEST = auto()
    ACT = auto()


_EVERYTHING = Right.READ | Right.INGEST | Right.ACT
_OPEN_PATHS = ("/healthz", "/readyz")
_READING_METHODS = ("GET", "HEAD")
_POSTS = {
    "/api/v1/lineage": Right.INGEST,
    "/api/v1/lineage/batch": Right.INGEST,
    "/api/v1/impact": Right.READ,
}
_DEEDS = {Right.READ: "read", Right.INGEST: "send events", Right.ACT: "change anything"}
_LONGEST_NAME = 80

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_RESPONSE_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]


class Guard:
    """ASGI middleware. Leaves the caller's `rights` and `user` name in the request's state."""

    def __init__(self, app: ASGIApp, settings: Callable[[], ServerSettings]) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_RESPONSE_HEADERS]
            await send(message)

        app = self._app
        if scope["type"] == "http" and scope["path"] not in _OPEN_PATHS:
            try:
                _admit(scope, self._settings())
            except HTTPException as refusal:
                app = JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)
        await app(scope, receive, send_with_headers)


def _admit(scope: Scope, settings: ServerSettings) -> None:
    headers = Headers(scope=scope)
    reading = scope["method"] in _READING_METHODS
    if not settings.token:
        _require_local(scope, headers, settings)
    if not reading and _is_from_another_site(headers, settings):
        raise HTTPException(403, "a request from another site's page is refused")
    user, token = _credentials(headers.get("authorization", ""))
    rights = _rights(token, settings)
    needed = Right.READ if reading else _POSTS.get(scope["path"].rstrip("/"), Right.ACT)
    if not rights:
        raise HTTPException(
            401,
            "a valid token is needed: send `Authorization: Bearer TOKEN`, "
            "or in a browser give your name, and the token as the password",
            {"WWW-Authenticate": 'Basic realm="observer", charset="UTF-8"'},
        )
    if needed not in rights:
        raise HTTPException(403, f"this token may not {_DEEDS[needed]}")
    scope.setdefault("state", {}).update(rights=rights, user=user)


def _rights(given: bytes, settings: ServerSettings) -> Right:
    rights = Right(0)
    for token, granted in (
        (settings.token, _EVERYTHING),
        (settings.read_token, Right.READ),
        (settings.ingest_token, Right.INGEST),
    ):
        # A token that was read from a file often ends in a newline, which no header can carry.
        if (
            token
            and given
            and hmac.compare_digest(token.get_secret_value().strip().encode(), given)
        ):
            rights |= granted
    return rights if rights or settings.token else _EVERYTHING


def _credentials(authorization: str) -> tuple[str, bytes]:
    """The name that the caller gives, which nothing vouches for, and the token."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return "", value.encode("latin-1").strip()
    try:
        pair = b64decode(value) if scheme.lower() == "basic" else b""
    except ValueError:
        return "", b""
    user, _, password = pair.partition(b":")
    # Some people put the token in both fields, and the name goes into the timeline.
    shown = "" if password.strip() in user else user.decode(errors="replace")
    return "".join(filter(str.isprintable, shown)).strip()[:_LONGEST_NAME], password.strip()


def _require_local(scope: Scope, headers: Headers, settings: ServerSettings) -> None:
    # A reloaded configuration can drop the token while the socket stays bound as it was.
    bound = _address((scope.get("server") or ("",))[0])
    if bound and not bound.is_loopback:
        raise HTTPException(403, "`server.token` must be set to serve on this address")
    # A hostile site can point its own name at 127.0.0.1, but the browser still sends that name.
    host = _hostname(f"//{headers.get('host', 'localhost')}")
    local = host == "localhost" or host.endswith(".localhost") or _address(host)
    if not local and not (host and host == _hostname(settings.public_url or "")):
        raise HTTPException(
            403, "to be reached by this host name, set `server.public_url` or `server.token`"
        )


def _is_from_another_site(headers: Headers, settings: ServerSettings) -> bool:
    """Browsers set these headers and pages cannot. Other clients send neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    if origin is None or f"{settings.public_url or ''}/".lower().startswith(f"{origin}/"):
        return False
    return origin.partition("://")[2] != headers.get("host")


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


@lru_cache(maxsize=16)
def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
