"""Who answers for what."""

from collections import defaultdict

from observer.metadata.snapshot import Metadata
from observer.report import Json, asset_json, errors_json


def owners_report(metadata: Metadata) -> Json:
    """Unowned assets come in order of how much depends on them."""
    graph, catalog, configured = metadata.graph, metadata.catalog, metadata.settings.owners
    owned: dict[str, list[Json]] = defaultdict(list, {name: [] for name in configured})
    unowned = []
    for asset in sorted({*metadata.monitored, *graph.network}):
        described = asset_json(asset, catalog) | {"type": metadata.type_of(asset)}
        owners = metadata.ownership.of_asset(asset)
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
        "errors": errors_json(metadata.errors, catalog),
    }
