"""The artifacts of a small dbt project, with just the keys that matter."""

GENERATED_AT = "2025-03-03T05:10:00Z"


def metadata(kind, **more):
    version = f"https://schemas.getdbt.com/dbt/{kind}/v12.json"
    return {
        "dbt_schema_version": version,
        "generated_at": GENERATED_AT,
        "invocation_id": "i1",
        **more,
    }


def model(name, sql, parents, table=None, **more):
    return {
        "resource_type": "model",
        "name": name,
        "database": "dev",
        "schema": "mart",
        "relation_name": f'"dev"."mart"."{table or name}"',
        "original_file_path": f"models/{name}.sql",
        "checksum": {"checksum": "1"},
        "raw_code": "{% too clever %}",
        "compiled_code": sql,
        "depends_on": {"nodes": parents},
        **more,
    }


def artifacts():
    source = {
        "resource_type": "source",
        "source_name": "app",
        "name": "people",
        "database": "dev",
        "relation_name": '"dev"."raw"."customers"',
        "loaded_at_field": "synced_at",
        "freshness": {
            "warn_after": {"count": 1, "period": "hour"},
            "error_after": {"count": 6, "period": "hour"},
        },
        "source_meta": {"owner": "ingest"},
        "columns": {
            "email": {"name": "email", "config": {"meta": {"contains_pii": True}}},
            "phone": {"name": "phone", "tags": ["pii"]},
            "id": {"name": "id", "meta": {"pii": False}},
        },
    }
    cleaned = 'select id, lower(email) as email from "dev"."raw"."customers"'
    nodes = {
        "model.shop.cleaned": model(
            "cleaned",
            cleaned,
            ["source.shop.app.people"],
            relation_name=None,
            config={"materialized": "ephemeral"},
        ),
        "model.shop.contacts": model(
            "contacts",
            f"with __dbt__cte__cleaned as ({cleaned}) select * from __dbt__cte__cleaned",
            ["model.shop.cleaned"],
            table="dim_contacts",
            config={"group": "crm"},
        ),
        "model.shop.copy": model(
            "copy",
            'select * from "dev"."raw"."customers"',
            ["source.shop.app.people"],
            config={"meta": {"owner": ["ops", "audit"]}, "group": "crm"},
        ),
        "test.shop.unique": model("unique", "select 1", ["model.shop.copy"], resource_type="test"),
    }
    exposure = {
        "resource_type": "exposure",
        "name": "churn",
        "type": "ml",
        "url": "https://example.com/churn",
        "owner": {"name": None, "email": ["science@example.com"]},
        "depends_on": {"nodes": ["metric.shop.reach"]},
    }
    metric = {"resource_type": "metric", "depends_on": {"nodes": ["model.shop.contacts"]}}
    columns = {name: {"name": name, "index": n} for n, name in enumerate(["id", "email"])}
    table = {"database": "dev", "schema": "raw", "name": "customers"}
    timing = [
        {"started_at": "2025-03-03T05:00:00Z", "completed_at": "2025-03-03T05:00:01Z"},
        {"started_at": "2025-03-03T05:00:01Z", "completed_at": "2025-03-03T05:01:30Z"},
    ]
    return {
        "manifest.json": {
            "metadata": metadata("manifest", project_name="shop", adapter_type="postgres"),
            "nodes": nodes,
            "sources": {"source.shop.app.people": source},
            "exposures": {"exposure.shop.churn": exposure},
            "metrics": {"metric.shop.reach": metric},
            "groups": {"group.shop.crm": {"name": "crm", "owner": {"name": "Customer Care"}}},
        },
        "catalog.json": {
            "metadata": metadata("catalog"),
            "nodes": {"model.shop.copy": {"metadata": table | {"schema": "mart", "name": "copy"}}},
            "sources": {"source.shop.app.people": {"metadata": table, "columns": columns}},
        },
        "run_results.json": {
            "metadata": metadata("run-results"),
            "args": {"which": "build"},
            "results": [
                {"unique_id": "model.shop.contacts", "status": "success", "timing": timing},
                {
                    "unique_id": "model.shop.copy",
                    "status": "error",
                    "timing": [],
                    "execution_time": 2,
                    "message": "cannot cast 'kept@out'",
                },
                {"unique_id": "model.shop.later", "status": "skipped", "timing": []},
                {"unique_id": "test.shop.unique", "status": "error", "timing": timing},
            ],
        },
    }
