"""Templates, and the words and links that they share."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from observer.metadata.snapshot import Metadata
from observer.model.durations import format_duration
from observer.model.incidents import Incident, News, Resolution, Status
from observer.model.wording import day_and_month, plural
from observer.notify.content.notes import length_text, share_text
from observer.web.access import Right
from observer.web.pages.figures import compact, figure, percent

_RESOLVED_AS: dict[Resolution | None, str] = {
    Resolution.RECOVERED: "by itself",
    Resolution.EXPECTED: "as expected",
    Resolution.NOISE: "as a false alarm",
}


def _relative(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if abs(seconds) < 60:
        return "just now"
    length = format_duration(abs(seconds) // 60 * 60)
    return f"{length} ago" if seconds > 0 else f"in {length}"


def _status_text(incident: Incident, when: Callable[[datetime], str]) -> str:
    """Reads on after the status."""
    if incident.merged_into:
        return f"merged into #{incident.merged_into}"
    event = incident.latest(News(incident.status.value))
    until = incident.muted_until if incident.status is Status.MUTED else None
    by = f"by {event.actor}" if event and event.actor else "by a silence" if until else ""
    parts = _RESOLVED_AS.get(incident.resolution), by, f"until {when(until)}" if until else ""
    return " ".join(filter(None, parts))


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
    figure=figure,
    compact=compact,
    percent=percent,
    plural=plural,
    duration=format_duration,
    share=share_text,
    length_of_time=length_text,
)
_TEMPLATES.tests["web_address"] = _is_web_address


def root_of(request: Request) -> str:
    """Links are relative, so the pages also work under a proxy's path prefix."""
    return "../" * (str(request.scope["path"]).count("/") - 1) or "./"


def _frame(request: Request) -> dict[str, Any]:
    may_act = Right.ACT in request.state.rights
    return {"root": root_of(request), "user": request.state.user, "may_act": may_act}


def render(request: Request, name: str, metadata: Metadata, /, **context: Any) -> HTMLResponse:
    root, zone = root_of(request), metadata.settings.timezone

    def url(page: str, /, **parameters: object) -> str:
        query = urlencode({key: value for key, value in parameters.items() if value})
        return f"{root}{page}?{query}".removesuffix("?")

    def when(moment: datetime) -> str:
        local = moment.astimezone(zone)
        return f"{day_and_month(local)} {local:%Y, %H:%M %Z}"

    page = _TEMPLATES.get_template(name).render(
        context,
        **_frame(request),
        url=url,
        map_url=partial(url, "lineage"),
        catalog=metadata.catalog,
        status_text=partial(_status_text, when=when),
        display=metadata.catalog.display,
        headline_of=metadata.catalog.headline,
        when=when,
        relative=_relative,
    )
    return HTMLResponse(page)


def render_error(request: Request, status: int, message: str) -> HTMLResponse:
    """Needs no store, which may be what failed."""
    page = _TEMPLATES.get_template("error.html").render(
        **_frame(request), phrase=HTTPStatus(status).phrase, message=message
    )
    return HTMLResponse(page, status)
