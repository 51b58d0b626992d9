import numpy as np
import pytest

from observer.detect.rates import judge_rates


def verdict(past, rate, rows=1000, **options):
    past = np.array(past, dtype=float)[:, None]
    return judge_rates(
        past,
        np.full(past.shape, rows),
        np.array([rate]),
        np.array([rows]),
        min_rise=0.02,
        **options,
    )


@pytest.mark.parametrize(
    ("usual", "rate", "rows", "fires"),
    [
        (0.01, 0.15, 1000, True),
        (0.01, 0.15, 100, True),
        (0.01, 0.15, 13, False),
        (0.01, 0.02, 1e7, False),
        (0, 0.03, 1000, True),
        (0, 0.005, 1e7, False),
        (0, 1, 4, True),
        (0.6, 0.66, 1e6, False),
        (0.6, 0.8, 1000, True),
        (0.9, 1, 1000, True),
        (1, 1, 1000, False),
        (0.3, 0, 1000, False),
    ],
)
def test_a_rise_must_be_both_improbable_and_large(usual, rate, rows, fires):
    assert verdict([usual] * 60, rate, rows).anomalous[0] == fires


@pytest.mark.parametrize("rows", [5, 40, 300, 20_000])
def test_sampling_alone_raises_no_alarm_in_thousands_of_series(rows):
    random = np.random.default_rng(rows)
    rates = random.binomial(rows, 10 ** random.uniform(-3, 0, 4000), (31, 4000)) / rows
    for some in np.split(rates, 100, axis=1):
        found = judge_rates(
            some[:-1], np.full((30, 1), rows), some[-1], np.full(40, rows), min_rise=0.02
        )
        assert not found.anomalous.any()


@pytest.mark.parametrize("outages", [1, 2, 3, 4])
def test_a_few_past_outages_set_no_precedent(outages):
    past = [0.01] * 90
    past[5 : 20 * outages : 20] = [0.4] * outages
    assert verdict(past, 0.4).anomalous[0]


def test_peaks_that_recur_often_or_trail_off_are_the_columns_nature():
    assert not verdict(([0.01] * 4 + [0.5]) * 12, 0.6).anomalous[0]
    storms = [0.02, 0.03, 0.05, 0.02, 0.09, 0.04, 0.3, 0.02, 0.15, 0.03, 0.45, 0.02]
    assert not verdict([rate for peak in storms for rate in [0.01] * 6 + [peak]], 0.4).anomalous[0]


def test_gaps_are_left_out_and_too_few_points_are_learning():
    young = verdict([0, np.nan, 0, np.nan], 1)
    assert (young.learning[0], young.anomalous[0], young.suspect[0]) == (True, False, True)
    assert verdict([0, np.nan, 0, 0], 1).anomalous[0]
    assert verdict([], 1).learning[0]


def test_strictness_moves_the_limit():
    limits = [verdict([0.1] * 30, 0.1, 1e5, strictness=each).high[0] for each in (0.7, 1, 1.5)]
    assert 0.1 < limits[0] < limits[1] < limits[2]
