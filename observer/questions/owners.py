"""Who answers for what."""

from collections import defaultdict

from observer.landscape import Landscape
from observer.report import Json, asset_json, troubles_json


def owners_report(landscape: Landscape) -> Json:
    """Unowned assets come in order of how much depends on them."""
    graph, catalog, configured = landscape.graph, landscape.catalog, landscape.settings.owners
    owned: dict[str, list[Json]] = defaultdict(list, {name: [] for name in configured})
    unowned = []
    for asset in sorted({*landscape.monitored, *graph.network}):
        described = asset_json(asset, catalog) | {"type": landscape.type_of(asset)}
        owners = landscape.ownership.of_asset(asset)
        for owner in owners:
            owned[owner].append(described)
        if not owners:
            unowned.append(described | {"dependents": len(graph.downstream([asset])) - 1})
    return {
        "owners": [
            {
                "name": name,
                "slack": configured[name].slack if name in configured else None,
                "assets": assets,
            }
            for name, assets in sorted(owned.items())
        ],
        "unowned": sorted(unowned, key=lambda each: -each["dependents"]),
        "errors": troubles_json(landscape.errors, catalog),
    }
