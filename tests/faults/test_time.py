"""Clock changes, clock steps and downtime, on a shop that takes a few orders every hour."""

import random
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from observer.config.schedule import Schedule
from observer.cycle.agenda import agenda
from observer.cycle.run import Scope
from observer.daemon.scheduling import ScheduleTrigger
from observer.incidents import actions
from observer.model.jobs import Run, RunState
from observer.store import outbox
from observer.store.jobs import record_runs
from observer.store.tables import all_states, load_record
from tests.faults.plant import (
    NEVER,
    NOON,
    alerts,
    besides_queries,
    checked_at,
    cycle,
    in_process,
    statuses,
)
from tests.support.servers import missing
from tests.support.site import Site, eventually

BERLIN = ZoneInfo("Europe/Berlin")
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
CLOCK_CHANGES = [date(2025, 3, 30), date(2025, 10, 26)]
NO_TABLES = Scope(connections=[], due_only=True)


class Shop:
    def __init__(self, plant, opened):
        self.plant, self.until, self.random = plant, opened, random.Random(1)
        plant.execute("CREATE TABLE sales (id int, sold_at timestamp)")

    def trade(self, until):
        rows = []
        while self.until < until:
            self.until += timedelta(seconds=self.random.randint(200, 400))
            rows.append(f"(1, '{self.until:%Y-%m-%d %H:%M:%S}+00:00')")
        self.plant.execute(f"INSERT INTO sales VALUES {', '.join(rows)}")
        return until

    def settings(self, schedule="1h"):
        table = {"name": "sales", "timestamp": "sold_at", "history": "35d"}
        return self.plant.settings(schedule=schedule) | {"tables": [table], "timezone": BERLIN.key}


def history(runtime):
    with runtime.store.read() as db:
        (asset,) = all_states(db)
        found = load_record(db, asset).history
    return dict(zip(found.starts.tolist(), found.values[0].tolist(), strict=True))


def midnight(day):
    return datetime(day.year, day.month, day.day, tzinfo=BERLIN).astimezone(UTC)


def assert_quiet(report):
    assert (report["incidents"], report["errors"]) == ([], [])


@pytest.mark.parametrize("change", CLOCK_CHANGES)
@pytest.mark.parametrize("schedule", ["30 2 * * *", "1d"])
def test_a_daily_schedule_runs_once_on_each_day_around_a_clock_change(
    tmp_path, plant, change, schedule
):
    timetable, fired = ScheduleTrigger(Schedule.parse(schedule), BERLIN), []
    now, end, ran = midnight(change - DAY) - MINUTE, midnight(change + 2 * DAY) - HOUR, []
    while (moment := timetable.get_next_fire_time(None, fired[-1] if fired else now)) < end:
        fired.append(moment)
    with in_process(tmp_path, plant.settings(schedule=schedule) | {"timezone": BERLIN.key}) as rt:
        cycle(rt, now)
        now += MINUTE
        while now < end:
            if agenda(rt, now).connections:
                cycle(rt, now)
                ran.append(now)
            now += 30 * MINUTE
    assert ran == fired
    assert [moment.astimezone(BERLIN).date() for moment in ran] == [
        change - DAY,
        change,
        change + DAY,
    ]


@pytest.mark.parametrize("change", CLOCK_CHANGES)
def test_a_short_or_long_day_raises_no_alarm(tmp_path, plant, change):
    shop = Shop(plant, midnight(change - 30 * DAY))
    with in_process(tmp_path, shop.settings()) as runtime:
        for step in range(-2, 12):
            assert_quiet(cycle(runtime, shop.trade(midnight(change) + step * 3 * HOUR)))


def test_the_zone_of_the_host_changes_nothing(tmp_path, plant, monkeypatch):
    shop, seen = Shop(plant, NOON - 30 * DAY), []
    shop.trade(NOON)
    try:
        for number, zone in enumerate(["UTC", "Pacific/Kiritimati", "America/St_Johns"]):
            monkeypatch.setenv("TZ", zone)
            time.tzset()
            with in_process(tmp_path / str(number), shop.settings()) as runtime:
                cycle(runtime, NOON)
                report = cycle(runtime, NOON + 3 * DAY)
                seen.append((report, repr(history(runtime)), checked_at(runtime.store)))
    finally:
        monkeypatch.undo()
        time.tzset()
    assert seen[0][0]["incidents"][0]["root_cause"]["kind"] == "freshness"
    assert seen == [seen[0]] * 3


def test_a_week_of_downtime_is_made_up_for_in_one_quiet_cycle(tmp_path, plant):
    shop = Shop(plant, NOON - 25 * DAY)
    with in_process(tmp_path, shop.settings()) as runtime:
        for hours in range(4):
            cycle(runtime, shop.trade(NOON + hours * HOUR))
    back = shop.trade(NOON + 7 * DAY)
    with in_process(tmp_path, shop.settings()) as runtime:
        assert_quiet(cycle(runtime, back))
        assert not agenda(runtime, back).connections
        first, last = midnight(NOON.date()), midnight(back.date())
        rows = [
            n for at, n in history(runtime).items() if first.timestamp() <= at < last.timestamp()
        ]
        assert sum(rows) == pytest.approx(7 * DAY / (5 * MINUTE), rel=0.02)
        assert_quiet(cycle(runtime, shop.trade(back + HOUR)))


@pytest.mark.parametrize("step", [-2 * HOUR, -3 * DAY])
def test_a_clock_that_steps_back_stops_no_check_and_raises_no_alarm(tmp_path, plant, step):
    shop = Shop(plant, NOON - 30 * DAY)
    with in_process(tmp_path, shop.settings()) as runtime:
        cycle(runtime, shop.trade(NOON))
        for now in (NOON + step, NOON + step + HOUR, shop.trade(NOON + HOUR)):
            assert_quiet(cycle(runtime, now))
            assert checked_at(runtime.store) == {"sales": now}


@pytest.mark.parametrize("step", [3 * DAY, 500 * DAY])
def test_all_is_well_again_once_a_clock_that_leapt_ahead_is_put_right(tmp_path, plant, step):
    shop = Shop(plant, NOON - 30 * DAY)
    with in_process(tmp_path, shop.settings()) as runtime:
        cycle(runtime, shop.trade(NOON))
        false_alarms = len(cycle(runtime, NOON + step)["incidents"])
        for hours in (1, 2, 26, 50):
            report = cycle(runtime, shop.trade(NOON + hours * HOUR))
            assert statuses(report["incidents"]) == [("sales", "resolved")] * false_alarms
            assert report["errors"] == []
        # And it still knows what is usual.
        assert statuses(cycle(runtime, NOON + 5 * DAY)["incidents"])[-1] == ("sales", "open")


def test_a_running_daemon_goes_on_when_its_clock_steps(tmp_path, plant, slack):
    def set_clock(offset):
        (tmp_path / "next").write_text(offset)
        (tmp_path / "next").replace(tmp_path / "clock")

    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    site = Site(tmp_path, **plant.settings(slack, schedule="1h"))
    site.environment |= {
        "LD_PRELOAD": str(library or missing("libfaketime is not installed")),
        "FAKETIME_TIMESTAMP_FILE": str(tmp_path / "clock"),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    set_clock("+0d")
    with site.daemon():
        eventually(site.cycles)
        for offset, table in [("-1d", "orders"), ("+7d", "refunds")]:
            plant.spoil(table)
            set_clock(offset)
            eventually(lambda: alerts(slack, table))  # noqa: B023
    assert len(besides_queries(slack)) == 2
    assert site.cycles() < 12


def test_reminders_mutes_and_the_digest_do_not_wait_for_a_table(tmp_path, plant, slack):
    def sent_at(now):
        """The messages for Slack, after a daemon has done what was due."""
        assert not agenda(runtime, now - MINUTE).conclusion
        assert agenda(runtime, now).conclusion
        cycle(runtime, now, NO_TABLES)
        assert not agenda(runtime, now).conclusion
        return take_messages()

    def take_messages():
        with runtime.store.write() as db:
            return db.execute(outbox.outbox.delete()).rowcount

    settings = plant.settings(schedule=NEVER)
    settings["slack"] = slack.settings(reminder="2h", digest="0 13 * * *")
    plant.spoil("orders")
    with in_process(tmp_path, settings) as runtime:
        cycle(runtime, NOON)
        assert take_messages() == 2  # the alert and its query
        assert sent_at(NOON + HOUR) == 1  # the digest of tables without an owner
        assert sent_at(NOON + 2 * HOUR) == 1
        actions.mute(runtime, 1, 5 * HOUR, NOON + 2 * HOUR, "oncall")
        take_messages()
        assert sent_at(NOON + 7 * HOUR)


def test_a_run_dated_in_the_future_is_reviewed_then_and_not_all_the_while(tmp_path, plant):
    run = Run("load", "1", RunState.FAILED, NOON + HOUR, NOON + 2 * HOUR)
    with in_process(tmp_path, plant.settings()) as runtime:
        with runtime.store.write() as db:
            record_runs(db, [run])
        for now in (NOON, run.started_at):
            assert agenda(runtime, now).conclusion
            assert_quiet(cycle(runtime, now))
            assert not agenda(runtime, now + MINUTE).conclusion
        assert agenda(runtime, run.ended_at).conclusion
        assert cycle(runtime, run.ended_at)["incidents"][0]["root_cause"]["job"] == "load"
