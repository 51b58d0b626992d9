from datetime import UTC, date, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from observer.config.schedule import Schedule

BERLIN = ZoneInfo("Europe/Berlin")


def firings(text, start, count, zone=BERLIN):
    moment, schedule = start.astimezone(UTC), Schedule.parse(text)
    return [(moment := schedule.after(moment, zone)).astimezone(zone) for _ in range(count)]


@pytest.mark.parametrize("text", ["30 2 * * *", "1d", "@daily"])
@pytest.mark.parametrize("month, day", [(3, 27), (10, 23)])
def test_a_daily_schedule_runs_once_on_both_daylight_saving_days(text, month, day):
    days = [time.date() for time in firings(text, datetime(2025, month, day, 12, tzinfo=BERLIN), 4)]
    assert days == [date(2025, month, day + n) for n in range(1, 5)]


@pytest.mark.parametrize("text", ["1h", "0 * * * *"])
def test_an_hourly_schedule_keeps_its_pace_through_the_repeated_hour(text):
    times = firings(text, datetime(2025, 10, 26, tzinfo=BERLIN), 6)
    assert {b.timestamp() - a.timestamp() for a, b in pairwise(times)} == {3600}


def test_weekdays_and_day_fields_mean_what_they_do_in_cron():
    start = datetime(2025, 6, 1, 12, tzinfo=BERLIN)  # a Sunday
    assert [t.day for t in firings("0 9 * * 1-5", start, 6)] == [2, 3, 4, 5, 6, 9]
    assert [t.day for t in firings("0 9 * * 7", start, 2)] == [8, 15]
    assert [t.day for t in firings("0 9 4 * mon", start, 3)] == [2, 4, 9]


def test_intervals_are_aligned_to_the_clock():
    times = firings("15m", datetime(2025, 6, 1, 12, 7, 3, tzinfo=BERLIN), 2)
    assert [(t.minute, t.second) for t in times] == [(15, 0), (30, 0)]
