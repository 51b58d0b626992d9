"""The API's OpenAPI description."""

from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi

from observer.web.api.routes import router, takes

_EVENT = {"type": "object", "description": "An OpenLineage event."}


def describe() -> dict[str, Any]:
    description = get_openapi(title="observer", version=version("observer"), routes=router.routes)
    # These bypass FastAPI, which would cost more than storing the event does.
    for path, summary, body in (
        ("/api/v1/lineage", "Store One Event", _EVENT),
        ("/api/v1/lineage/batch", "Store Events", {"type": "array", "items": _EVENT}),
    ):
        stored = {"200": {"description": "The events that were not refused are in the store."}}
        description["paths"][path] = {
            "post": {"summary": summary, "responses": stored} | takes(body)
        }
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return description | {"security": [{"token": []}]}
