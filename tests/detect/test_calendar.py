import subprocess
import sys
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from observer.detect.calendar import Calendar
from observer.model.errors import InputError

BERLIN = ZoneInfo("Europe/Berlin")


def seconds(*times):
    return np.array([int(datetime.fromisoformat(time).timestamp()) for time in times])


def test_answers_are_in_local_time():
    calendar, times = Calendar(BERLIN), seconds("2024-02-28T23:30Z", "2024-06-30T22:30Z")
    assert calendar.weekday(times).tolist() == [3, 0]
    assert calendar.hour(times).tolist() == [0, 0]
    assert calendar.month_end(times).tolist() == [True, False]


def test_an_hour_repeats_when_clocks_go_back():
    times = seconds("2025-10-26T00:00Z", "2025-10-26T01:00Z", "2025-10-26T02:00Z")
    assert Calendar(BERLIN).hour(times).tolist() == [2, 2, 3]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (None, [False, False]),
        ("DE", [True, False]),
        ("DE-BY", [True, True]),
        ("de-by", [True, True]),
    ],
)
def test_holidays_of_a_country_and_of_a_region(code, expected):
    christmas_and_epiphany = seconds("2024-12-24T23:30Z", "2025-01-06T12:00Z")
    assert Calendar(BERLIN, code).holiday(christmas_and_epiphany).tolist() == expected


@pytest.mark.parametrize("code", ["XX", "DE-XX", "", "-BY", "utils", "HolidayBase"])
def test_an_unknown_calendar_is_named(code):
    with pytest.raises(InputError, match=f"unknown holiday calendar '{code}'"):
        Calendar(BERLIN, code)


def test_the_holidays_package_is_not_loaded_without_need():
    code = (
        "import sys, datetime, observer;"
        "observer.backtest([datetime.datetime(2025, 1, 1)], [1]);"
        "sys.exit('holidays' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
