"""Two tables whose rows come in pairs, and a join that finds no partner for some new ones."""

from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from tests.faults.plant import cycle, in_process

NIGHT = datetime(2025, 3, 31, 4, tzinfo=UTC)
WORLD = """
    SELECT setseed(0.5);
    CREATE SCHEMA world;
    CREATE TABLE world.rows AS
    SELECT day * 10000 + n AS id, DATE '2025-03-01' + to_days(day) + to_minutes(n) AS created_at
    FROM (SELECT range::INT AS day, 900 + random() * 400 AS size FROM range(31)), range(1400) t(n)
    WHERE n < size;
    CREATE TABLE calls AS SELECT id AS call_id, created_at FROM world.rows WHERE id < 300000;
    CREATE TABLE bills AS SELECT call_id, 5 AS fee, created_at FROM calls;
    CREATE VIEW billed AS SELECT c.created_at, fee FROM calls c LEFT JOIN bills USING (call_id)
"""
NEXT_DAY = """
    INSERT INTO calls SELECT {key}, created_at FROM world.rows WHERE id >= 300000;
    INSERT INTO bills SELECT id, 5, created_at FROM world.rows WHERE id >= 300000 AND {kept}
"""


@pytest.mark.parametrize(
    ("key", "kept", "culprit"),
    [("id", "id % 9 > 0", "main.bills"), ("id + 5000 * (id % 9 = 0)::INT", "true", "main.calls")],
)
def test_the_side_that_changed_is_blamed(tmp_path, key, kept, culprit):
    settings = {
        "connections": {"wh": {"url": "duckdb:///w.duckdb"}},
        "tables": [{"name": "main.*"}],
    }
    for script, now in (
        (WORLD, NIGHT),
        (NEXT_DAY.format(key=key, kept=kept), NIGHT + timedelta(1)),
    ):
        with duckdb.connect(tmp_path / "w.duckdb") as db:
            db.execute(script)
        with in_process(tmp_path, settings) as runtime:
            incidents = cycle(runtime, now)["incidents"]
    assert [each["root_cause"]["asset"] for each in incidents] == [culprit]
