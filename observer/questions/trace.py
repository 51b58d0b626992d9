"""Every place that tagged data reaches, for an audit or an erasure request."""

from observer.landscape import Landscape
from observer.model.errors import InputError
from observer.report import Json, asset_json, dark_json, troubles_json


def trace_report(landscape: Landscape, tag: str) -> Json:
    catalog, reached = landscape.catalog, landscape.tags.reach(tag)
    if not reached and not landscape.errors:  # to an auditor, a typo must not look like "nowhere"
        raise InputError(f"no column is tagged {tag}; tag some with `column_tags`, or in dbt")
    # Where a path first goes dark, rather than all that lies beyond.
    guessed = {(each.asset, each.column) for each in reached if each.assumed}
    dark = {each.asset for each in reached if each.assumed and each.path[-2] not in guessed}
    spots = [spot for spot in landscape.problems if spot.asset in dark]
    return {
        "tag": tag,
        "reached": [
            asset_json(each.asset, catalog)
            | {
                "column": each.column,
                "type": landscape.type_of(each.asset),
                "owners": list(landscape.ownership.of_asset(each.asset)),
                "path": [catalog.display(*place) for place in each.path],
                "assumed": each.assumed,
            }
            for each in reached
        ],
        "dark": dark_json([*spots, *landscape.blind_spots], catalog),
        "errors": troubles_json(landscape.errors, catalog),
    }
