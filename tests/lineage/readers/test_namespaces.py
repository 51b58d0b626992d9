import pytest

from observer.config.settings import ConnectionSettings
from observer.lineage.readers.namespaces import connections_of
from tests.lineage.readers.events import dataset, event

REDSHIFT = "u@shop.c1x2.eu-west-1.redshift.amazonaws.com:5439/dev"
ATHENA = "awsathena+rest://@athena.eu-west-1.amazonaws.com/shop"


@pytest.mark.parametrize(
    ("url", "namespace", "is_it"),
    [
        (f"redshift://{REDSHIFT}", "redshift://shop.eu-west-1:5439", True),
        (f"postgresql://{REDSHIFT}", "redshift://shop.eu-west-1:5439", True),
        (f"redshift://{REDSHIFT}", "redshift://shop.us-east-1:5439", False),
        ("snowflake://u@xy123.eu-west-1/db", "snowflake://xy123.eu-west-1.aws", True),
        ("snowflake://u@acme-prod_1/db", "snowflake://ACME-PROD-1", True),
        ("snowflake://u@acme-prod/db", "snowflake://acme-dev", False),
        (
            "databricks://token:t@a.cloud.databricks.com",
            "unitycatalog://a.cloud.databricks.com",
            True,
        ),
        ("clickhousedb://u@ch/db", "clickhouse://ch:8123", True),
        ("clickhousedb://u@ch:8124/db", "clickhouse://ch:8123", False),
        (ATHENA, "arn:aws:glue:eu-west-1:123456789012", True),
        (ATHENA, "arn:aws:glue:us-east-1:123456789012", False),
    ],
)
def test_the_specifications_namespaces_find_their_connection(url, namespace, is_it):
    assert connections_of(namespace, {"wh": ConnectionSettings(url=url)}) == ["wh"] * is_it


def test_glues_names_and_dbts_copies_are_the_tables_own(site):
    glue = "arn:aws:glue:eu-west-1:123456789012"
    site.config["connections"]["wh"]["namespaces"] = [glue]
    site.send(
        event("COMPLETE", inputs=[dataset("table/raw/a", glue)], outputs=["shop.mart.b__dbt_tmp"])
    )
    assert site.refresh().edges() == {"raw.a > mart.b?"}
