"""Who may do what. Every request passes here first, so a new route is closed by default."""

import hmac
from base64 import b64decode
from collections.abc import Callable
from enum import Flag, auto
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import quote, unquote, urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from observer.config.settings import ServerSettings
from observer.web.refusal import STYLE_SOURCE, refusal_page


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
_NAME_COOKIE = "observer_name"
_A_YEAR = 365 * 86_400

_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {STYLE_SOURCE}; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_RESPONSE_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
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
        scope.setdefault("state", {}).update(rights=Right(0), user="")
        if scope["type"] == "http" and scope["path"] not in _OPEN_PATHS:
            try:
                _admit(scope, self._settings())
            except HTTPException as refusal:
                app = _refused(scope, refusal)
        await app(scope, receive, send_with_headers)


def wants_page(scope: Scope) -> bool:
    accepted = Headers(scope=scope).get("accept", "")
    return "text/html" in accepted and not scope["path"].startswith("/api/")


def tidy_name(given: str) -> str:
    return "".join(filter(str.isprintable, given)).strip()[:_LONGEST_NAME]


def remember_name(response: Response, name: str) -> None:
    """It only saves asking again, and grants nothing."""
    response.set_cookie(_NAME_COOKIE, quote(name), max_age=_A_YEAR, httponly=True)


def _refused(scope: Scope, refusal: HTTPException) -> Response:
    if not wants_page(scope):
        return JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)
    # A page that refreshes itself must get its answer, and not set off the browser's prompt.
    headers = None if "x-requested-with" in Headers(scope=scope) else refusal.headers
    status = refusal.status_code
    return HTMLResponse(refusal_page(status, refusal.detail), status, headers)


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
    remembered = unquote(cookie_parser(headers.get("cookie", "")).get(_NAME_COOKIE, ""))
    scope["state"].update(rights=rights, user=user or tidy_name(remembered))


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
    return tidy_name(shown), password.strip()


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
