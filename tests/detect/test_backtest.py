import json
import time
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

import observer
from observer.model.errors import InputError
from tests.detect.volume_series import MONDAY, daily, index_of, judge, scaled


def days(count, zone=None):
    return [(MONDAY + timedelta(days=i)).replace(tzinfo=zone) for i in range(count)]


def alarms(verdicts):
    return [i for i, verdict in enumerate(verdicts) if verdict.anomalous]


def test_verdicts_are_the_daemons_as_plain_values():
    rows = scaled(daily(), 100, 0.5)
    verdicts = observer.backtest(days(120), rows.tolist())
    assert alarms(verdicts) == [100]
    assert [verdict.low for verdict in verdicts] == judge(rows).low.tolist()
    assert {type(value) for value in asdict(verdicts[100]).values()} == {bool, float}
    json.dumps([asdict(verdict) for verdict in verdicts], allow_nan=False)


@pytest.mark.parametrize(
    "zone", [None, UTC, ZoneInfo("Europe/Berlin"), timezone(timedelta(hours=9))]
)
def test_holidays_fall_on_the_timestamps_own_dates(zone):
    may_day = index_of(2025, 5, 1)
    rows = scaled(daily(), may_day, 0.2)
    assert alarms(observer.backtest(days(120, zone), rows)) == [may_day]
    assert alarms(observer.backtest(days(120, zone), rows, holidays="DE")) == []


def test_the_hosts_time_zone_changes_nothing(monkeypatch):
    before = observer.backtest(days(120), daily(), "US")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Auckland")
        time.tzset()
        after = observer.backtest(days(120), daily(), "US")
    time.tzset()
    assert after == before


def test_no_point_and_one_point():
    assert observer.backtest([], []) == []
    [only] = observer.backtest([MONDAY], [5])
    assert only.learning
    assert not only.anomalous


def test_unmeasured_points_are_not_anomalous():
    rows = daily().tolist()
    rows[50], rows[51] = None, float("nan")
    assert alarms(observer.backtest(days(120), rows)) == []


@pytest.mark.parametrize(
    ("timestamps", "rows", "message"),
    [
        (days(3), [1, 2], "3 timestamps but 2 counts"),
        (days(2)[::-1], [1, 2], "timestamp 1 .* is earlier than"),
        ([MONDAY, MONDAY], [1, 2], "timestamp 1 .* repeats"),
        ([MONDAY, datetime(2025, 2, 1, tzinfo=UTC)], [1, 2], "mixes naive and zoned"),
        ([date(2025, 1, 1)], [1], "not a datetime"),
        (days(2), [1, -2], "count 1 is -2"),
        (days(2), [1, float("inf")], "count 1 is inf"),
        (days(2), [1, "many"], "must be numbers"),
        (days(2), [[1], [2]], "flat sequence"),
    ],
)
def test_bad_input_is_named(timestamps, rows, message):
    with pytest.raises(InputError, match=message):
        observer.backtest(timestamps, rows)


@pytest.mark.parametrize("weekend_rows", [0, 400])
@pytest.mark.parametrize("first_weekday", range(7))
def test_the_first_weekend_of_a_table_that_is_constant_on_weekdays_is_quiet(
    first_weekday, weekend_rows
):
    days = [datetime(2025, 1, 6) + timedelta(days=first_weekday + n) for n in range(30)]
    rows = [weekend_rows if day.weekday() > 4 else 1000 for day in days]
    assert not any(verdict.anomalous for verdict in observer.backtest(days, rows))
