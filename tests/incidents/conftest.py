import json

import pytest

from tests.faults.plant import MONITORS, Plant
from tests.support.receivers import FakePagerDuty

STATED = [{"nulls": MONITORS["nulls"]}]  # the only one, so that nothing is learning


class Works:
    """`orders` feeds the view `sales`, which a dashboard reads. `refunds` stands alone."""

    def __init__(self, folder, observer):
        self.folder, self.observer = folder, observer
        self.plant = Plant(folder / "plant.db", "orders", "refunds")
        self.plant.execute("CREATE VIEW sales AS SELECT id, label FROM orders")
        self.settings = self.plant.settings(schedule="1h")
        self.configure(
            tables=[{"name": "*", "timestamp": False, "monitors": STATED}],
            exposures=[{"name": "board", "depends_on": ["sales"]}],
            owners={"shop": {"assets": ["orders"]}, "finance": {"assets": ["sales", "refunds"]}},
        )

    def configure(self, **settings):
        self.settings |= settings
        (self.folder / "observer.yml").write_text(json.dumps(self.settings))

    def health(self, *names, status):
        found = self.observer("status", *names, "--json", status=status).json["assets"]
        return [each["health"] for each in found]


@pytest.fixture
def works(tmp_path, observer):
    return Works(tmp_path, observer)


@pytest.fixture
def broken(works, observer):
    """With incident 1, whose root cause is in `orders`."""
    observer("check")
    works.plant.spoil("orders")
    observer("check", status=1)
    return works


@pytest.fixture
def pager(works):
    with FakePagerDuty() as fake:
        works.configure(channels={"pager": fake.settings()}, notify=["pager"])
        yield fake
