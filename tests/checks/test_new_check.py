"""The manual's recipe for a new check, followed to the letter."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from observer.checks import registry
from observer.notify.dispatch.sender import Sender
from observer.store import incidents
from tests.checks.market import Market
from tests.support.fake_slack import FakeSlack

RECIPE = Path(__file__).parents[2] / "docs/adding-a-check.md"


@pytest.fixture
def padding(monkeypatch):
    module = {}
    exec(re.search(r"```python\n(.*?)```", RECIPE.read_text("utf-8"), re.DOTALL)[1], module)
    monkeypatch.setattr(registry, "OF_CONTENT", [*registry.OF_CONTENT, module["CHECK"]])


def test_it_reaches_diagnosis_the_blast_radius_slack_its_chart_and_backtest(
    padding, tmp_path, observer
):
    damage = (
        "UPDATE raw.orders SET email = email || ' ' WHERE placed_at >= {day} AND order_id % 4 = 0"
    )
    models = {"mart.mails": "SELECT email, placed_at FROM raw.orders"}
    with FakeSlack() as slack:
        market = Market(tmp_path, models=models, slack=slack.settings())
        assert market.night() == []
        (incident,) = market.night(damage)
        with market.runtime() as runtime:
            Sender(runtime.store, runtime.settings).drain(lambda: datetime.now(UTC), timeout=20)
            with runtime.store.read() as db:
                chart = incidents.get(db, incident["id"]).diagnosis.chart
        (message,) = (each for each in slack.top_level() if "Digest" not in each.shown)

    root = incident["root_cause"]
    assert (root["asset"], root["column"], root["summary"]) == (
        "raw.orders",
        "email",
        "25% end in a space",
    )
    assert [each["asset"] for each in incident["symptoms"]] == ["mart.mails"]
    assert [(each["asset"], each["columns"]) for each in incident["blast_radius"]] == [
        ("mart.mails", ["email"])
    ]
    assert "25% end in a space" in message.shown and "mart.mails" in message.shown
    assert (chart.title, chart.points[-1].anomalous) == ("padding in email", True)
    assert {row[3][-1] for row in market.execute(root["query"])} == {" "}

    (tmp_path / "observer.yml").write_text(
        yaml.safe_dump({"connections": {"w": {"url": "duckdb:///w.duckdb"}}})
    )
    series = observer("backtest", "raw.orders", "--json", status=1).json["series"]
    (ours,) = (each for each in series if each["title"] == "padding in email")
    assert [point["at"][:10] for point in ours["points"] if point["anomalous"]] == ["2025-03-10"]
