"""OpenLineage events, in few words."""

from datetime import timedelta

from tests.lineage.readers.site import START

NAMESPACE = "postgres://db.internal:5432"


def dataset(name, namespace=NAMESPACE, **facets):
    return {"namespace": namespace, "name": name, "facets": facets}


def field(table, column, *kinds, namespace=NAMESPACE):
    """`kinds` such as "INDIRECT/JOIN"."""
    steps = [dict(zip(("type", "subtype"), kind.split("/"), strict=True)) for kind in kinds]
    return {"namespace": namespace, "name": table, "field": column, "transformations": steps}


def column_lineage(**fields):
    return {"fields": {name: {"inputFields": inputs} for name, inputs in fields.items()}}


def event(kind, minute=0, run="r1", job="load", inputs=(), outputs=(), facets=None, **run_facets):
    def described(datasets):
        return [dataset(each) if isinstance(each, str) else each for each in datasets]

    return {
        "eventType": kind,
        "eventTime": (START + timedelta(minutes=minute)).isoformat(),
        "run": {"runId": run, "facets": run_facets},
        "job": {"namespace": "nightly", "name": job, "facets": facets or {}},
        "inputs": described(inputs),
        "outputs": described(outputs),
    }
