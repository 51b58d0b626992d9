from datetime import UTC, datetime, timedelta

import pytest

from observer.cycle.agenda import agenda
from observer.cycle.run import run_cycle
from observer.incidents import actions
from observer.incidents.reliability import reliability
from observer.model.incidents import Resolution
from observer.notify.dispatch.sender import Sender
from observer.report import reliability_json
from tests.faults.plant import in_process
from tests.notify.conftest import QUICK
from tests.support.fake_slack import FakeSlack

HOUR = timedelta(hours=1)
TUESDAY = datetime(2025, 6, 3, tzinfo=UTC)


def live_through(runtime, plant):
    """`orders` is broken from hour 10 to 20 and from 50 to 60. `refunds` cries wolf at 70."""

    def at(hour, change, table):
        change(table)
        run_cycle(runtime, TUESDAY + hour * HOUR, notify=False)

    run_cycle(runtime, TUESDAY)
    for number, hour in ((1, 10), (2, 50)):
        at(hour, plant.spoil, "orders")
        actions.acknowledge(runtime, number, TUESDAY + (hour + number) * HOUR, "sam")
        at(hour + 10, plant.mend, "orders")
    at(70, plant.spoil, "refunds")
    at(72, plant.mend, "refunds")
    actions.resolve(runtime, 3, TUESDAY + 80 * HOUR, "sam", Resolution.NOISE)


def figures(runtime, since):
    metadata = runtime.metadata()
    with runtime.store.read() as db:
        found = reliability(db, metadata, since, TUESDAY + 100 * HOUR)
    return reliability_json(found, metadata.catalog)


def test_the_figures_by_owner_and_by_table(works):
    with in_process(works.folder, works.settings) as runtime:
        live_through(runtime, works.plant)
        report, lately = figures(runtime, timedelta(days=30)), figures(runtime, 45 * HOUR)
    finance, shop = report["owners"]
    assert shop == {
        "owner": "shop",
        "healthy_share": pytest.approx(0.8),  # of the 100 hours since the first cycle
        "incidents": 2,
        "noise_share": 0,
        "seconds_to_acknowledge": 1.5 * 3_600,
        "seconds_to_resolve": 10 * 3_600,
    }
    assert (finance["healthy_share"], finance["noise_share"]) == (pytest.approx(0.9), 1)
    assert [(t["asset"], t["incidents"], t["healthy_share"]) for t in report["tables"]] == [
        ("main.orders", 2, pytest.approx(0.8)),
        ("main.refunds", 1, 1),
        ("main.sales", 0, pytest.approx(0.8)),
    ]
    noisiest = [(each["subject"], each["incidents"], each["noise"]) for each in report["noisiest"]]
    assert noisiest == [("main.refunds.label", 1, 1), ("main.orders.label", 2, 0)]
    assert lately["owners"][1]["incidents"] == 0
    assert lately["owners"][1]["healthy_share"] == pytest.approx(40 / 45)


def test_an_owner_who_wants_it_gets_the_week_on_monday_morning(works):
    owners = works.settings["owners"]
    owners["finance"] |= {"slack": "#finance", "weekly_summary": True}
    monday = TUESDAY + timedelta(days=6, hours=9)
    with FakeSlack(rate=None) as slack:
        works.configure(slack=slack.settings(digest="0 0 1 1 *"))
        with in_process(works.folder, works.settings) as runtime:
            live_through(runtime, works.plant)
            assert [agenda(runtime, at).conclusion for at in (monday - HOUR, monday)] == [
                False,
                True,
            ]
            for at in (monday, monday + HOUR):
                run_cycle(runtime, at)
            Sender(runtime.store, runtime.settings, QUICK).drain(lambda: monday)
    (summary,) = (each for each in slack.messages if "The week of" in each.text)
    assert summary.channel == "#finance" and "orders" not in summary.text
    assert "Noisiest checks: main.refunds.label (nulls): 1 incident, 1 false alarm" in summary.text


def test_the_command_shows_them(broken, observer):
    observer("ack", 1)
    said = observer("report", "--since", "2020-01-01").out
    assert all(
        part in said for part in ("shop", "main.orders", "No incident reached 1 other table")
    )
    assert "not a length of time" in observer("report", "--since", "soon", status=2).err
