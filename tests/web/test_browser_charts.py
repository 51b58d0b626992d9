"""An incident's page shows its fault, whatever has happened since."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from observer.cycle.run import run_cycle
from observer.daemon.server import serving
from observer.incidents import actions
from observer.model.incidents import Resolution
from observer.web.app import create_app
from observer.web.metrics import Metrics
from tests.faults.plant import NOON, Plant, in_process
from tests.support.servers import free_port

pytestmark = pytest.mark.slow

HOUR = timedelta(hours=1)


def load(plant, hours, null_share=0.0):
    """A hundred rows for each of these hours after noon."""
    plant.execute(
        f"""WITH RECURSIVE n(i) AS (SELECT {hours.start * 100} UNION ALL
            SELECT i + 1 FROM n WHERE i + 1 < {hours.stop * 100})
        INSERT INTO rides SELECT datetime({NOON.timestamp()} + i * 36, 'unixepoch'),
            CASE WHEN abs(i) % 100 >= {null_share * 100} THEN 'x' END FROM n"""
    )


@pytest.mark.parametrize("since", ["repaired", "accepted", "six days on", "six days of it"])
def test_the_chart_and_the_figure_are_those_of_the_fault(tmp_path, visit, since):
    plant = Plant(tmp_path / "plant.db", "idle")
    plant.execute("CREATE TABLE rides (at timestamp, dock text)")
    entry = {"name": "rides", "timestamp": "at", "bucket": "1h", "monitors": ["nulls"]}
    settings = plant.settings() | {
        "tables": [entry],
        "server": {"listen": f"127.0.0.1:{free_port()}"},
    }
    with in_process(tmp_path, settings) as runtime:
        for hours, share in ((range(-200, 0), 0), (range(1), 0.6), (range(1, 2), 0.3)):
            load(plant, hours, share)
            run_cycle(runtime, NOON + (hours.stop + 0.2) * HOUR)
        if since == "repaired":
            plant.execute("UPDATE rides SET dock = 'x'")
        elif since == "accepted":
            actions.resolve(runtime, 1, NOON + 2.3 * HOUR, "sam", Resolution.EXPECTED)
        hours = range(2, 146 if since.startswith("six") else 5)
        load(plant, hours, 0.3 if since in ("accepted", "six days of it") else 0)
        run_cycle(runtime, NOON + (hours.stop + 0.2) * HOUR)
        app = create_app(lambda: runtime, Metrics(), lambda: True)
        with serving(app, runtime.settings.server) as address:
            page = visit(address, "/incidents/1")
            worst = page.locator(".facts" if since == "six days of it" else "h1")
            expect(worst).to_contain_text("60% null")
            points = page.locator(".chart .hover title").all_text_contents()
            assert page.locator(".chart .outlier").count() >= 2
    began = next(n for n, text in enumerate(points) if text.startswith("Mon 02 Jun 12:00"))
    assert "60%" in points[began] and began >= 20
