from math import nan

from observer.detect.arrivals import Arrival, deadline
from observer.detect.calendar import DAY, HOUR


def due(*brackets, late=()):
    """In hours, for the day after those whose arrivals are given."""
    arrivals = [
        Arrival((day + 1) * DAY, day * DAY, after * HOUR, by * HOUR, day in late)
        for day, (after, by) in enumerate(brackets)
    ]
    lag = deadline(arrivals, len(brackets) * DAY, DAY)
    return lag and lag / HOUR


def test_nothing_is_due_before_anything_is_known():
    assert due() is None


def test_a_daily_check_is_its_own_deadline():
    assert 1.5 < due((nan, 2), *[(-22, 2)] * 5) < 2


def test_hourly_checks_leave_grace_for_one_more():
    assert 3 < due(*[(2, 3)] * 5) < 4


def test_a_first_sighting_gives_way_to_a_watched_arrival():
    assert due((nan, 20)) > 19
    assert due((nan, 20), (2, 3)) < 4


def test_downtime_and_a_single_straggler_change_nothing():
    usual = [(2, 3)] * 3
    assert due(*usual, (-10, 20), (2, 3)) == due(*usual, (3, 4), (2, 3)) == due(*usual)


def test_late_loads_never_move_the_deadline():
    on_time, late = [(2, 3)] * 2, [(9, 10)]
    assert due(*on_time, *late * 4, late=range(2, 99)) < 4
    assert due(*on_time, *late * 20, late=range(2, 99)) < 4
