import numpy as np
import pytest

from observer.detect.calendar import HOUR
from observer.detect.drift import judge_drift
from tests.detect.volume_series import daily, hourly, judge, noise


def ramp(flat, moving, factor):
    return np.concatenate([np.ones(flat), np.geomspace(1, factor, moving + 1)[1:]])


def test_a_job_that_slows_is_reported_with_its_size_and_length():
    drift = judge_drift(300 * (ramp(40, 24, 1.47) * noise(64, 0.02))[None, :], last=1)
    assert drift.drifting.item()
    assert drift.change.item() == pytest.approx(0.4, abs=0.05)
    assert drift.points.item() == 21


def test_a_slower_drift_shows_over_a_longer_span():
    drift = judge_drift(ramp(40, 50, 1.45)[None, :], last=1)
    assert drift.points.item() == 42


@pytest.mark.parametrize(
    "values",
    [
        np.ones(100),
        np.zeros(100),
        np.full(100, np.nan),
        1.02 ** np.arange(100),
        np.repeat([1.0, 2.0], 50) * noise(100),
        ramp(60, 40, 1.1),
        np.ones(3),
        np.ones(0),
    ],
    ids=["flat", "zero", "unknown", "steady growth", "step", "small", "short", "empty"],
)
def test_what_is_not_a_drift(values):
    drift = judge_drift(values[None, :])
    assert drift.drifting.shape == (1, len(values))
    assert not drift.drifting.any()
    assert not drift.change.any()


@pytest.mark.parametrize("sigma", [0.05, 0.2, 0.6])
def test_noise_is_rarely_a_drift(sigma):
    values = np.random.default_rng(0).lognormal(0, sigma, (200, 100))
    assert judge_drift(values).drifting.mean() < 0.002


def test_the_floor_keeps_changes_near_zero_small():
    rates = np.array([ramp(40, 30, 4) * 0.0001, ramp(40, 30, 4) * 0.02])
    assert judge_drift(rates, floor=0.01, last=1).drifting.tolist() == [[False], [True]]


def test_a_fading_table_is_a_notice_and_not_an_alarm():
    bands = judge(daily() * ramp(90, 30, 0.55))
    assert not bands.drifting[:100].any()
    assert bands.drifting[-1]
    assert bands.drift_change[-1] == pytest.approx(-0.35, abs=0.08)
    assert not bands.anomalous.any()


def test_five_weeks_of_hours_are_enough():
    bands = judge(hourly() * ramp(10 * 24, 25 * 24, 0.55), step=HOUR, last=1)
    assert bands.drift_points.tolist() == [21 * 24]
