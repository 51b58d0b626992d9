"""The daemon beside a warehouse's own writers."""

import random
import time
from datetime import timedelta

import psycopg
import pymysql
import pytest

from observer.cycle.run import EVERYTHING
from observer.system.threads import in_background
from tests.faults.plant import NOON, checked_at, cycle, in_process, store_of
from tests.support.site import eventually

FILL = "INSERT INTO {} SELECT id, id FROM seed"
# In each, the order of the locks is the opposite of the view's.
ON_POSTGRES = [
    ["TRUNCATE b", FILL.format("b"), "TRUNCATE a", FILL.format("a")],
    [
        "ALTER TABLE b ADD COLUMN extra int",
        "ALTER TABLE a ALTER n SET DEFAULT 1",
        "ALTER TABLE b DROP COLUMN extra",
    ],
    ["CREATE TABLE fresh AS SELECT * FROM c", "DROP TABLE c", "ALTER TABLE fresh RENAME TO c"],
    ["DELETE FROM b", FILL.format("b"), "LOCK TABLE a"],
]
ON_MYSQL = [
    ["TRUNCATE b", FILL.format("b"), "TRUNCATE a", FILL.format("a")],
    ["ALTER TABLE b ADD COLUMN extra int", "ALTER TABLE b DROP COLUMN extra"],
    [
        "CREATE TABLE fresh AS SELECT * FROM b",
        "RENAME TABLE b TO old, fresh TO b",
        "DROP TABLE old",
    ],
    ["LOCK TABLES b WRITE, a WRITE", "UPDATE a SET n = n + 1", "UNLOCK TABLES"],
]


def test_a_locked_table_holds_up_no_other_and_is_checked_once_it_is_free(tmp_path, postgres_plant):
    plant = postgres_plant
    plant.execute(";".join(f"CREATE VIEW a{n} AS SELECT * FROM orders" for n in range(3)))
    settings = {"connections": {"plant": {"url": plant.url, "concurrency": 1}}}
    with in_process(tmp_path, settings) as runtime:
        with psycopg.connect(plant.url) as writer:
            writer.execute("LOCK TABLE orders")
            checking = in_background(lambda: cycle(runtime, NOON, EVERYTHING))
            assert set(eventually(lambda: checked_at(runtime.store))) == {"refunds"}
        assert checking.result(60)["errors"] == []
        assert len(checked_at(runtime.store)) == 5


def test_only_a_lock_that_lasts_is_reported(tmp_path, postgres_plant):
    with (
        in_process(tmp_path, postgres_plant.settings(timeout="1s")) as runtime,
        psycopg.connect(postgres_plant.url) as writer,
    ):
        writer.execute("LOCK TABLE orders")
        found = [cycle(runtime, NOON + timedelta(hours=n))["errors"] for n in range(4)]
    assert found[:3] == [[]] * 3
    assert "a writer has kept it locked" in found[3][0]["message"]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_no_load_swap_or_alter_is_aborted_or_kept_waiting(site, request, engine):
    server = request.getfixturevalue(f"{engine}_server")
    with server.database() as url:
        if engine == "postgres":
            db, loads = psycopg.connect(url), ON_POSTGRES
            pause, limit = "pg_sleep(0.2)", "SET lock_timeout = '10s'"
        else:
            name = url.rpartition("/")[2]
            db = pymysql.connect(host="127.0.0.1", port=server.port, user="root", database=name)
            loads, pause, limit = ON_MYSQL, "SLEEP(0.2)", "SET lock_wait_timeout = 10"

        def run(statements):
            for sql in statements:
                db.cursor().execute(sql)
                time.sleep(chance.uniform(0, 0.03))
            db.commit()

        chance = random.Random(1)
        with db:
            rows = ", ".join(f"({n})" for n in range(200))
            run([limit, "CREATE TABLE seed (id int)", f"INSERT INTO seed VALUES {rows}"])
            run(f"CREATE TABLE {name} AS SELECT id, id AS n FROM seed" for name in "abc")
            run(["CREATE VIEW quick AS SELECT a.id, b.n FROM a JOIN b USING (id)"])
            # It takes 40 seconds, so the writers get in only because its scan gives way.
            run([f"CREATE VIEW slow AS SELECT id, n FROM quick WHERE CONCAT({pause}, n) <> 'x'"])
            site.configure(connections={"shop": {"url": url, "schedule": "1s"}})
            with site.daemon():
                eventually(lambda: len(checked_at_of(site)) >= 4)
                for _ in range(300):
                    run(chance.choice(loads))
                    time.sleep(chance.uniform(0, 0.1))
                site.wait_for_cycles()
    assert "cannot reach" not in site.log
    assert "internal error" not in site.log


def checked_at_of(site):
    with store_of(site) as store:
        return checked_at(store)
