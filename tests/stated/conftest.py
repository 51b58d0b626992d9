import pytest

from tests.checks.market import Market

MODELS = {
    "stg.orders": "SELECT order_id, product_id, country AS land, amount AS total, placed_at"
    " FROM raw.orders",
    "stg.sales": "SELECT order_id, land, aisle, total, placed_at"
    " FROM stg.orders LEFT JOIN raw.products USING (product_id)",
    "mart.sales": "SELECT order_id, land, aisle, total AS price, total / 5 AS tax, placed_at"
    " FROM stg.sales",
    "mart.daily": "SELECT placed_at::DATE AS day, sum(price) AS takings FROM mart.sales GROUP BY 1",
    "mart.lands": "SELECT DISTINCT land FROM mart.sales",
}


@pytest.fixture
def market(tmp_path):
    """Takes the entries of tables by name, with _ for the dot."""

    def make(settings=(), **entries):
        tables = [{"name": name.replace("_", "."), **keys} for name, keys in entries.items()]
        return Market(tmp_path, models=MODELS, tables=tables, **dict(settings))

    return make


def roots(incidents):
    return sorted(
        (i["root_cause"]["asset"], i["root_cause"]["check"] or i["root_cause"]["kind"])
        for i in incidents
    )
