import numpy as np
import pytest

from observer.detect.scale import judge_scale


def noisy(sigma, count=60):
    return 50 * np.random.default_rng(1).lognormal(0, sigma, count)


def fires(past, value, **options):
    return judge_scale(np.array(past, float)[:, None], np.array([value]), **options).anomalous[0]


@pytest.mark.parametrize(
    ("past", "value", "expected"),
    [
        (noisy(0.02), 100, True),
        (noisy(0.02), 60, False),
        (noisy(0.4), 150, False),
        (noisy(0.4), 5000, True),
        (noisy(0.4), 0.5, True),
        (noisy(0.02, 3), 5000, True),
        (noisy(0.02, 3), 100, False),
        (noisy(0.02, 2), 5000, False),
        ([0.19] * 30, 0.07, False),
        ([10] * 30, 1000, True),
        ([0] * 30, 5, False),
        (noisy(0.02), np.nan, False),
        ([11] * 30 + [12] * 31, 1, False),
        (range(40, 53), 1, False),
    ],
)
def test_a_shift_must_stand_out_from_the_series_own_past(past, value, expected):
    assert fires(past, value) == expected


def test_few_rows_and_unusual_days_allow_more():
    assert not fires(noisy(0.03), 100, thinness=50)
    assert not fires(noisy(0.03), 100, gross_only=True)
    assert fires(noisy(0.03), 5000, thinness=50, gross_only=True)
