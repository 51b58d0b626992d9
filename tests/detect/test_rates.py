import numpy as np
import pytest

from observer.detect.rates import judge_rates


def verdict(past, rate, rows=1000, **options):
    past = np.array(past, dtype=float)[:, None]
    return judge_rates(
        past, np.full(len(past), rows), np.array([rate]), rows, min_rise=0.02, **options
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
        found = judge_rates(some[:-1], np.full(30, rows), some[-1], rows, min_rise=0.02)
        assert not found.anomalous.any()


def test_one_past_outage_sets_no_precedent_but_recurring_peaks_do():
    assert verdict([0.01] * 30 + [1, 1] + [0.01] * 4, 0.15).anomalous[0]
    assert not verdict(([0.01] * 10 + [0.5]) * 4, 0.6).anomalous[0]


def test_gaps_are_left_out_and_too_few_points_are_learning():
    young = verdict([0, np.nan, 0, np.nan], 1)
    assert (young.learning[0], young.anomalous[0], young.suspect[0]) == (True, False, True)
    assert verdict([0, np.nan, 0, 0], 1).anomalous[0]
    assert verdict([], 1).learning[0]


def test_strictness_moves_the_limit():
    limits = [verdict([0.1] * 30, 0.1, 1e5, strictness=each).high[0] for each in (0.7, 1, 1.5)]
    assert 0.1 < limits[0] < limits[1] < limits[2]
