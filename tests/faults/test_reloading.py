import pytest

from observer.config.loading import load_settings
from observer.daemon.reloading import Reloader
from observer.model.errors import InputError
from tests.faults.plant import NEVER, alerts, besides_queries, error_notices, metric, statuses
from tests.support.site import eventually

LIMIT = "tables: [{{name: {}, timestamp: false, monitors: {{nulls: {{max_rate: {}}}}}}}]"


def test_changes_take_effect_without_waiting_for_the_schedule(site, plant, slack):
    slack.rate = None
    plant.spoil("orders", "refunds")
    site.write("teams/shop.yml", LIMIT.format("orders", 0.9))
    site.configure(**plant.settings(names=[], schedule=NEVER), include=["teams"])
    with site.daemon():
        eventually(site.cycles)
        assert site.incidents() == []
        site.write("teams/shop.yml", LIMIT.format("orders", 0.1))
        eventually(lambda: alerts(slack, "orders"))
        site.write("teams/finance.yml", LIMIT.format("refunds", 0.1))
        eventually(lambda: alerts(slack, "refunds"))
        assert metric(site, 'cycles_total{result="failed"}') == 0
    assert site.log.count("reloaded the configuration") == 2
    assert len(besides_queries(slack)) == 2


def test_an_invalid_configuration_leaves_the_old_one_in_force(site, plant, slack):
    with site.daemon():
        site.configure(timezone="Europe/Atlantis")
        eventually(lambda: metric(site, "config_valid") == 0)
        plant.spoil("orders")
        eventually(lambda: alerts(slack, "orders"))
        site.configure(timezone="UTC")
        eventually(lambda: metric(site, "config_valid") == 1)
    (complaint,) = (line for line in site.log.splitlines() if "keeping the old" in line)
    assert "observer.yml:" in complaint
    assert "Atlantis" in complaint


def test_a_reload_repeats_no_message_and_reports_no_cancelled_query(site, postgres_plant, slack):
    plant = postgres_plant
    site.configure(**plant.settings(slack))
    plant.spoil("refunds")
    slack.slow(3, times=1)
    with site.daemon():
        with plant.slowed("orders"):
            slack.wait_for(lambda: slack.messages, 60)
            site.configure(slack=slack.settings(channel="#elsewhere"))
            eventually(lambda: "reloaded" in site.log)
        plant.spoil("orders")
        eventually(lambda: alerts(slack, "orders") and metric(site, "undelivered_messages") == 0)
    assert [message.channel for message in alerts(slack, "orders")] == ["#elsewhere"]
    assert [message.channel for message in alerts(slack, "refunds")].count("#data-alerts") == 1
    assert not error_notices(slack)


def test_a_new_table_that_matches_a_glob_is_picked_up(site, plant):
    with site.daemon():
        eventually(site.cycles)
        plant.add("parcels")
        plant.spoil("parcels")
        assert statuses(eventually(site.incidents)) == [("parcels", "open")]


@pytest.fixture
def reloader(site):
    def load():
        return load_settings(site.folder / "observer.yml", {})

    return Reloader(load(), load)


def settle(reloader):
    settings = reloader.poll() or reloader.poll()
    if settings:
        reloader.accept()
    return settings


def test_files_that_stay_as_they_are_are_not_read_again(reloader):
    assert settle(reloader)
    assert settle(reloader) is None


def test_a_file_is_not_read_while_it_is_being_written(site, reloader):
    settle(reloader)
    site.write("observer.yml", "connec")
    assert reloader.poll() is None
    site.configure(holidays="DE")
    assert reloader.poll() is None
    assert reloader.poll().holidays == "DE"


def test_mending_a_newly_included_file_is_noticed(site, reloader):
    site.write("more.yml", "tabels: []")
    site.configure(include=["more.yml"])
    with pytest.raises(InputError, match="tabels"):
        settle(reloader)
    site.write("more.yml", "tables: [parcels]")
    assert settle(reloader).tables[-1].name == "parcels"


def test_a_secret_that_is_rotated_in_the_dotenv_file_is_noticed(site, reloader):
    site.configure(slack={"token": "${BOT_TOKEN:-}"})
    settle(reloader)
    site.write(".env", "BOT_TOKEN=xoxb-new")
    assert settle(reloader).slack.token.get_secret_value() == "xoxb-new"


@pytest.mark.parametrize("change", [{"store": "sqlite:///b.db"}, {"server": {"listen": "[::1]:1"}}])
def test_what_needs_a_restart_is_refused(site, reloader, change):
    site.configure(**change)
    with pytest.raises(InputError, match="needs a restart"):
        settle(reloader)
