"""Every place that tagged data reaches, for an audit or an erasure request."""

from observer.metadata.snapshot import Metadata
from observer.model.errors import InputError
from observer.report import Json, asset_json, errors_json, unresolved_json


def trace_report(metadata: Metadata, tag: str) -> Json:
    catalog, reached = metadata.catalog, metadata.tags.reach(tag)
    if not reached and not metadata.errors:  # to an auditor, a typo must not look like "nowhere"
        raise InputError(f"no column is tagged {tag}; tag some with `column_tags`, or in dbt")
    # Where a path is first unresolved, rather than all that lies beyond.
    guessed = {(each.asset, each.column) for each in reached if each.assumed}
    unresolved = {each.asset for each in reached if each.assumed and each.path[-2] not in guessed}
    spots = [spot for spot in metadata.problems if spot.asset in unresolved]
    return {
        "tag": tag,
        "reached": [
            asset_json(each.asset, catalog)
            | {
                "column": each.column,
                "type": metadata.type_of(each.asset),
                "owners": list(metadata.ownership.of_asset(each.asset)),
                "path": [catalog.display(*place) for place in each.path],
                "assumed": each.assumed,
            }
            for each in reached
        ],
        "dark": unresolved_json([*spots, *metadata.blind_spots], catalog),
        "errors": errors_json(metadata.errors, catalog),
    }
