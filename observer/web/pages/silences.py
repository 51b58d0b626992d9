"""The page of silences, and making and ending one."""

from collections.abc import Mapping
from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from observer.incidents import silences
from observer.model.durations import parse_duration, parse_time
from observer.model.errors import InputError, NotFoundError
from observer.runtime import Runtime
from observer.web.pages.rendering import render, root_of


def listing(runtime: Runtime, request: Request) -> Response:
    metadata, now = runtime.metadata(), datetime.now(UTC)
    with runtime.store.read() as db:
        current = silences.list_silences(db, now)
        past = [each for each in silences.list_silences(db, now, ended=True) if each not in current]
    return render(
        request,
        "silences.html",
        metadata,
        silences=current,
        past=past[::-1],
        asset=request.query_params.get("asset", ""),
    )


def change(runtime: Runtime, request: Request, form: Mapping[str, str], actor: str) -> Response:
    now = datetime.now(UTC)
    if number := form.get("end"):
        if not number.isdecimal():
            raise NotFoundError("a silence goes by its number")
        silences.unsilence(runtime, int(number), now, actor)
    elif name := form.get("asset", "").strip():
        start = parse_time(form["from"], runtime.settings.timezone) if form.get("from") else now
        length = parse_duration(form.get("for", ""))
        silences.silence(runtime, [name], start, length, form.get("reason"), actor)
    else:
        raise InputError("name a table, or several with a glob such as raw.*")
    return RedirectResponse(f"{root_of(request)}silences", 303)
