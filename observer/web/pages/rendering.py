"""Templates, and the words and links that they share."""

import re
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from observer.metadata.snapshot import Metadata
from observer.model.durations import format_duration
from observer.model.wording import day_and_month, plural
from observer.web.pages.figures import compact, figure, percent


def _relative(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if abs(seconds) < 60:
        return "just now"
    length = format_duration(abs(seconds) // 60 * 60)
    return f"{length} ago" if seconds > 0 else f"in {length}"


def _is_web_address(url: str | None) -> bool:
    """An exposure's URL is a stranger's text, and `javascript:` is a URL too."""
    return bool(url and re.match(r"https?://", url, re.IGNORECASE))


_TEMPLATES = Environment(
    loader=PackageLoader("observer.web.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    figure=figure, compact=compact, percent=percent, plural=plural, duration=format_duration
)
_TEMPLATES.tests["web_address"] = _is_web_address


def root_of(request: Request) -> str:
    """Links are relative, so the pages also work under a proxy's path prefix."""
    return "../" * (str(request.scope["path"]).count("/") - 1) or "./"


def render(request: Request, name: str, metadata: Metadata, **context: Any) -> HTMLResponse:
    root, zone = root_of(request), metadata.settings.timezone

    def map_url(**parameters: str | None) -> str:
        query = urlencode({key: value for key, value in parameters.items() if value})
        return f"{root}lineage?{query}".removesuffix("?")

    def when(moment: datetime) -> str:
        local = moment.astimezone(zone)
        return f"{day_and_month(local)} {local:%Y, %H:%M %Z}"

    page = _TEMPLATES.get_template(name).render(
        context,
        root=root,
        map_url=map_url,
        display=metadata.catalog.display,
        headline_of=metadata.catalog.headline,
        when=when,
        relative=_relative,
    )
    return HTMLResponse(page)


def render_error(request: Request, status: int, message: str) -> HTMLResponse:
    """Needs no store, which may be what failed."""
    page = _TEMPLATES.get_template("error.html").render(
        root=root_of(request), phrase=HTTPStatus(status).phrase, message=message
    )
    return HTMLResponse(page, status)
