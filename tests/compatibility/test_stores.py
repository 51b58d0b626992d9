"""A store of every released format opens, whole, and carries on."""

import json
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from observer.cycle.run import run_cycle
from observer.incidents.standing import incidents_report
from observer.notify.dispatch.sender import Sender
from observer.store.schema import metadata
from observer.store.tables import load_record
from observer.store.upgrade import MIGRATIONS
from tests.compatibility.freeze import HERE, HOUR, NOW, execute, open_site
from tests.support.fake_slack import FakeSlack

STORES = sorted(HERE.glob("stores/*.sql"))


def as_far_as(found, frozen):
    """`found` without the fields that later versions have added."""
    if isinstance(frozen, dict):
        return {key: as_far_as(found[key], inner) for key, inner in frozen.items()}
    if isinstance(frozen, list):
        return [as_far_as(*pair) for pair in zip(found, frozen, strict=True)]
    return found


def test_every_format_has_a_store():
    formats = [path.name.split("_")[0] for path in sorted(MIGRATIONS.glob("versions/[0-9]*.py"))]
    assert [store.stem for store in STORES] == formats


@pytest.mark.parametrize("dump", STORES, ids=lambda path: path.stem)
def test_an_old_store_opens_whole_and_carries_on(dump, tmp_path):
    execute(tmp_path / "state.db", dump.read_text())
    frozen = json.loads(dump.with_suffix(".json").read_text())
    with FakeSlack(rate=None) as slack, open_site(tmp_path, slack) as runtime:
        assert as_far_as(incidents_report(runtime, include_resolved=True), frozen) == frozen
        with runtime.store.read() as db:
            rows = {
                name: db.execute(sa.select(table)).all() for name, table in metadata.tables.items()
            }
            history = load_record(db, "dwh:main.main.rides").history
        assert rows["observer_runs"] and rows["observer_silences"]
        assert history.values[history.series.index("rows")].tolist().count(100) == 30

        run_cycle(runtime, NOW + 2 * HOUR)
        Sender(runtime.store, runtime.settings).drain(lambda: datetime.now(UTC), timeout=20)
        report = incidents_report(runtime)
        assert [(i["id"], i["status"]) for i in report["incidents"]] == [
            (2, "acknowledged"),
            (3, "open"),
        ]
        assert (report["errors"], report["undelivered"]) == ([], 0)
        (unsent,) = slack.top_level()
        assert "export" in unsent.text
