from datetime import timedelta

import pytest

from observer.config.entries import Entries
from observer.config.settings import Settings
from observer.model.names import TableName

ORDERS = TableName("wh", "db", "raw", "Orders")


def entries(**keys):
    return Entries(Settings.model_validate({"connections": {"wh": {"url": "sqlite://"}}, **keys}))


def test_the_more_specific_entry_wins_key_by_key_and_then_the_later():
    entry = entries(
        tables=[
            {"name": "raw.orders", "timestamp": "first", "monitors": {"volume": {"min": 5}}},
            {"name": "RAW.ORDERS", "timestamp": "second"},
            {"name": "raw.*", "timestamp": "glob", "monitors": {"volume": {"min": 1, "max": 9}}},
            {"name": "*", "history": "7d", "monitors": {"values": False}},
        ]
    ).table(ORDERS)
    assert (entry.timestamp, entry.history) == ("second", timedelta(days=7))
    assert (entry.monitors.volume.min, entry.monitors.volume.max) == (5, 9)
    assert entry.monitors.values is None
    assert entry.monitors.nulls is not None


@pytest.mark.parametrize(
    ("weaker", "stronger"),
    [
        ("warehouse:*", "raw.*"),
        ("analytics.*.*", "raw.*"),
        ("warehouse:raw.*", "raw.ord*"),
        ("raw.*", "warehouse:raw.*"),
        ("warehouse:analytics.raw.order?", "orders"),
    ],
)
def test_a_long_connection_or_catalog_does_not_outweigh_schema_and_table(weaker, stronger):
    found = entries(tables=[{"name": name, "timestamp": name} for name in (stronger, weaker)])
    assert found.table(TableName("warehouse", "analytics", "raw", "orders")).timestamp == stronger


def test_a_list_of_monitors_means_only_these_and_keeps_their_settings():
    tables = [
        {"name": "*", "monitors": {"volume": {"min": 3}}},
        {"name": "orders", "monitors": ["volume"]},
    ]
    monitors = entries(tables=tables).table(ORDERS).monitors
    assert [kind for kind, settings in monitors if settings] == ["volume"]
    assert monitors.volume.min == 3


def test_which_tables_are_matched():
    assert entries().table(ORDERS).enabled
    assert entries(tables=["wh:db.raw.ord?rs"]).table(ORDERS)
    assert entries(tables=["stg.*", "other:raw.orders", "x.raw.orders"]).table(ORDERS) is None


def test_every_job_is_monitored_unless_an_entry_says_otherwise():
    found = entries(
        jobs=[{"name": "load_x", "enabled": True}, {"name": "load_*", "enabled": False}]
    )
    assert [found.job(name).enabled for name in ("load_x", "load_y", "other")] == [
        True,
        False,
        True,
    ]
