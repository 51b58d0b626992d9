"""One table's page."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from starlette.requests import Request
from starlette.responses import Response

from observer.checks.check import Check
from observer.metadata.snapshot import Metadata
from observer.model.scans import Metric, Series
from observer.runtime import Runtime
from observer.store import incidents
from observer.web.pages.conditions import Situation
from observer.web.pages.details import describe
from observer.web.pages.histories import Histories
from observer.web.pages.rendering import render
from observer.web.pages.search import find


def table(runtime: Runtime, request: Request) -> Response:
    metadata = runtime.metadata()
    asset, _ = find(metadata, request.query_params.get("name", ""))
    with runtime.store.read() as db:
        situation, histories = Situation(db, metadata), Histories(runtime, metadata, db)
        details = describe(metadata, situation, histories, asset, None)
        past = [
            i for i in incidents.recent(db) if asset in i.diagnosis.assets and not i.merged_into
        ]
        checks = histories.checks(asset)
        titled = {check.title(each): each for check, series in checks for each in series}
        chosen = request.query_params.get("chart")
        plot = histories.of_series(asset, titled[chosen]) if chosen in titled else None
        reason = situation.states([asset])[asset].reason
    return render(
        request,
        "table.html",
        metadata,
        asset=asset,
        details=details,
        reason=reason,
        incidents=past,
        monitors=_monitors(metadata, asset, checks),
        segments=_segments(titled.values()),
        chosen=chosen,
        plot=plot,
        writers=metadata.writers.get(asset, ()),
    )


def _monitors(
    metadata: Metadata, asset: str, checks: Sequence[tuple[Check, Sequence[Series]]]
) -> list[tuple[str, list[str]]]:
    """Each that is on, with the titles of its charts. Some have none, such as `schema`."""
    if asset not in metadata.monitored:
        return []
    titles: dict[str, list[str]] = {
        name.removesuffix("_"): [] for name, settings in metadata.monitors(asset) if settings
    }
    for check, series in checks:
        name = next((each for each in check.monitors if each in titles), check.id)
        name = name if check.monitors else f"{name}s"  # rules, metrics
        titles.setdefault(name, []).extend(map(check.title, series))
    return [(name, list(dict.fromkeys(own))) for name, own in titles.items()]


def _segments(series: Iterable[Series]) -> list[tuple[str, list[str]]]:
    """Each column whose values are watched one by one, with those values."""
    labels: dict[str, dict[str, None]] = defaultdict(dict)
    for each in series:
        if isinstance(each, Metric) and each.segment and not each.name:
            labels[each.segment.dimension.name][each.segment.label] = None
    return [(column, list(values)) for column, values in labels.items()]
