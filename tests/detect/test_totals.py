import numpy as np

from observer.detect.totals import expect_total


def test_a_static_table_may_move_by_a_tenth_and_a_tiny_one_by_a_row():
    large, tiny = (expect_total(np.full(9, size), size, 1) for size in (5000.0, 3.0))
    assert large.static
    assert 4400 < large.low < 4600 < 5400 < large.high < 5600
    assert 1 < tiny.low < 2 < 4 < tiny.high < 6


def test_growth_is_expected_to_go_on_through_a_gap():
    past = 1000 * 1.05 ** np.arange(10)
    later = expect_total(past, past[-1], 10)
    assert later.low < past[-1] < past[-1] * 1.05**10 < later.high < past[-1] * 2


def test_a_table_that_swings_gets_a_wide_range():
    queue = expect_total(np.array([100, 900, 30, 400, 10, 700, np.nan, 200]), 200, 1)
    assert queue.low < 10 < 900 < queue.high
