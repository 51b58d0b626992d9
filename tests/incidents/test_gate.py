"""`observer check ASSET` and `observer status` go by the data, whatever was done about it."""

from datetime import UTC, datetime, timedelta

import pytest

from observer.cycle.listing import look_around
from observer.cycle.run import run_cycle
from tests.faults.plant import in_process
from tests.incidents.conftest import STATED

ALL = "orders", "sales", "board", "refunds"
BROKEN = ["faulty", "affected", "affected", "healthy"]


@pytest.mark.parametrize("action", ["ack 1", "mute 1", "resolve 1", "silence orders --for 1h"])
def test_no_action_short_of_a_repair_opens_the_gate(broken, observer, action):
    observer(*action.split())
    for name in ("orders", "sales"):
        assert "all is well" not in observer("check", name, status=1).out
    observer("check", "refunds")
    assert broken.health(*ALL, status=1) == BROKEN
    assert observer("status", "sales", "--json", status=1).json["assets"][0]["incidents"] == [1]


@pytest.mark.parametrize("action", ["mute 1", "resolve 1"])
def test_a_repair_opens_it(broken, observer, action):
    observer(*action.split())
    broken.plant.mend("orders")
    assert "all is well" in observer("check", "sales").out
    assert broken.health("orders", "sales", status=0) == ["healthy", "healthy"]


@pytest.mark.parametrize("flag", ["--expected", "--noise"])
def test_so_does_a_verdict_even_after_a_plain_resolve(shop, observer, flag):
    observer("resolve", 1)
    assert "`observer resolve 1 --expected`" in observer("check", "mart.routes", status=1).out
    observer("resolve", 1, flag)
    observer("status", "mart.routes")
    observer("check", "mart.routes")


def test_a_fault_under_the_stated_severity_passes(broken, observer):
    broken.configure(tables=[each | {"severity": "low"} for each in broken.settings["tables"]])
    broken.plant.spoil("refunds")
    observer("check", "refunds", "--fail-on", "medium")
    observer("check", "refunds", status=1)


def test_a_table_that_is_mended_may_be_read_while_its_copy_awaits_a_rebuild(works, observer):
    copy = "CREATE TABLE copy AS SELECT id, side, label FROM orders"
    (works.folder / "copy.sql").write_text(copy)
    works.configure(lineage=[{"type": "sql", "path": "copy.sql"}])
    works.plant.execute(copy)
    observer("check")
    works.plant.spoil("orders", "copy")
    observer("check", status=1)
    works.plant.mend("orders")
    observer("check", "orders")
    observer("check", "copy", status=1)
    assert works.health("orders", "copy", status=1) == ["healthy", "affected"]


def test_what_is_not_measured_is_never_healthy(works, observer):
    works.plant.add("off", "unlisted", "huge")
    works.plant.execute("INSERT INTO huge SELECT * FROM huge")
    entries = [{"name": n, "timestamp": False, "monitors": STATED} for n in ("orders", "huge")]
    works.configure(**works.plant.settings(max_scan_rows=300))
    works.configure(tables=[*entries, {"name": "off", "monitors": []}])
    with in_process(works.folder, works.settings) as runtime:
        look_around(runtime, datetime.now(UTC))  # listed, and not yet measured
    assert works.health("orders", status=0) == ["unknown"]
    observer("check")
    assert works.health("off", "unlisted", "huge", "board", status=0) == ["unmonitored"] * 4
    assert works.health("orders", "--strict", status=0) == ["healthy"]
    assert "max_scan_rows" in observer("status", "huge", "--strict", status=1).out
    assert "did you mean" in observer("status", "ordrs", status=2).err


def test_a_table_that_cannot_be_checked_is_unknown(works, observer):
    observer("check")
    (works.folder / "plant.db").write_text("not a database " * 100)
    observer("check", status=2)
    assert works.health("orders", status=0) == ["unknown"]


def test_so_is_one_that_nothing_has_checked_for_long(works, observer):
    then = datetime.now(UTC) - timedelta(days=2)
    with in_process(works.folder, works.settings) as runtime:
        run_cycle(runtime, then)
    assert works.health("orders", status=0) == ["unknown"]
    observer("check", "--at", (then + timedelta(hours=1)).isoformat())
    assert works.health("orders", status=0) == ["healthy"]  # as of the replay
