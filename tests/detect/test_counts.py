"""The volume band, as an engineer on call would expect it to behave."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from observer.detect.calendar import DAY, HOUR, WEEK, Calendar
from observer.detect.counts import UNBOUNDED, judge_counts
from tests.detect.volume_series import (
    DAY_SHAPE,
    MONDAY,
    UTC,
    WEEK_SHAPE,
    alarms,
    daily,
    hourly,
    index_of,
    judge,
    marks,
    noise,
    scaled,
    starts_of,
)


class TestRhythm:
    def test_a_weekend_count_is_quiet_on_sunday_and_fires_on_tuesday(self):
        rows = daily()
        assert alarms(rows) == []
        rows[71] = rows[69]
        assert alarms(rows) == [71]

    def test_a_night_count_is_quiet_at_night_and_fires_at_the_peak(self):
        rows = hourly()
        assert alarms(rows, step=HOUR) == []
        rows[30 * 24 + 17] = rows[30 * 24 + 4]
        assert alarms(rows, step=HOUR) == [30 * 24 + 17]

    @pytest.mark.parametrize("factor", [0.75, 1.35])
    def test_a_clean_series_shows_a_modest_change(self, factor):
        rows = np.array([daily(seed=seed) for seed in range(100)])
        bands = judge_counts(starts_of(120), rows, UTC, step_seconds=DAY)
        changed = rows * factor
        assert ((changed < bands.low) | (changed > bands.high))[:, 60:].mean() > 0.95
        assert bands.anomalous.sum() <= 1

    def test_a_weekday_only_table(self):
        rows = daily() * np.resize([1, 1, 1, 1, 1, 0, 0], 120) * 1.005 ** np.arange(120)
        assert alarms(rows) == []
        assert judge(rows).expected[110] == 0
        assert alarms(scaled(rows, 105, 0)) == [105]
        assert alarms(scaled(rows, 105, 0.6)) == [105]

    def test_a_table_loaded_once_a_week(self):
        rows = daily() * np.resize([0, 0, 1, 0, 0, 0, 0], 120)
        assert alarms(rows) == []
        assert alarms(scaled(rows, 100, 0)) == [100]

    @pytest.mark.parametrize("rate", [0.98, 1.01, 1.03])
    def test_steady_growth_or_decline_is_quiet(self, rate):
        bands = judge(daily() * rate ** np.arange(120))
        assert not bands.anomalous.any()
        assert not bands.drifting.any()

    def test_a_new_weekly_habit_is_learned_after_three_weeks(self):
        assert alarms(scaled(daily(160), np.s_[62::7], 0)) == [62, 69, 76]

    @pytest.mark.parametrize("step", [300, 900, 5 * HOUR, 6 * HOUR, 2 * DAY, WEEK, 30 * DAY])
    def test_other_bucket_sizes(self, step):
        count = max(4 * WEEK // step, 60)
        hours = np.arange(count)[:, None] * step // HOUR + np.arange(max(step // HOUR, 1))
        shape = (WEEK_SHAPE[hours // 24 % 7] * DAY_SHAPE[hours % 24]).sum(axis=1)
        rows = np.round(20_000 * shape * noise(count))
        if step == 5 * HOUR:  # its rhythm takes five weeks to repeat, which is not learned
            rows = np.round(20_000 * noise(count))
        assert alarms(scaled(rows, -2, 0.4), step=step) == [count - 2]


class TestCalendar:
    def test_a_month_end_peak_is_quiet_once_seen_in_february_too(self):
        ends = [index_of(2025, month, 1) - 1 for month in range(2, 8)]
        rows = scaled(daily(190), ends, 3)
        assert alarms(rows) == ends[:1]
        assert alarms(scaled(rows, 130, 3)) == [ends[0], 130]
        assert alarms(scaled(rows, ends[-1], 0)) == [ends[0], ends[-1]]

    def test_a_peak_on_the_last_weekday_of_the_month(self):
        ends = [index_of(2025, *day) for day in [(1, 31), (2, 28), (3, 31), (4, 30), (5, 30)]]
        assert alarms(scaled(daily(160), ends, 3)) == ends[:1]

    def test_one_odd_month_end_does_not_excuse_the_next(self):
        ends = [index_of(2025, 3, 31), index_of(2025, 4, 30)]
        assert alarms(scaled(daily(), ends, 3)) == ends

    def test_a_month_end_dip_is_quiet_once_seen_but_an_empty_day_never_is(self):
        ends = [index_of(2025, month, 1) - 1 for month in range(2, 8)]
        rows = scaled(daily(190), ends, 0.4)
        assert alarms(rows) == ends[:1]
        assert alarms(scaled(rows, ends[-1], 0.25)) == [ends[0], ends[-1]]
        assert alarms(scaled(daily(190), ends, 0)) == ends
        assert alarms(scaled(daily(), ends[2:4], 0.4)) == ends[2:4]

    def test_a_holiday_may_be_empty_where_weekends_have_only_a_few_rows(self):
        germany, may_day = Calendar(ZoneInfo("Europe/Berlin"), "DE"), index_of(2025, 5, 1)
        rows = np.resize([20.0, 20, 20, 20, 20, 7, 6], 120)
        assert alarms(scaled(rows, may_day, 0), calendar=germany) == []
        assert alarms(scaled(rows, may_day - 14 - 7, 0), calendar=germany) == [may_day - 21]

    def test_a_holiday_may_be_quiet_but_not_empty(self):
        germany, may_day = Calendar(ZoneInfo("Europe/Berlin"), "DE"), index_of(2025, 5, 1)
        rows = scaled(scaled(daily(), may_day, 0.3), may_day + 1, 0.55)  # and its bridge day
        assert alarms(rows) == [may_day, may_day + 1]
        assert alarms(rows, calendar=germany) == []
        assert alarms(scaled(rows, may_day, 0), calendar=germany) == [may_day]

    @pytest.mark.parametrize("first", [datetime(2025, 2, 24), datetime(2025, 9, 22)])
    @pytest.mark.parametrize("step", [900, HOUR, 3 * HOUR, DAY])
    def test_a_change_of_clocks_is_quiet(self, first, step):
        berlin = Calendar(ZoneInfo("Europe/Berlin"))
        starts = starts_of(6 * WEEK // step + 1, step, first, berlin)
        office = np.where(np.isin(berlin.hour(starts[:-1]), range(9, 18)), 10.0, 1.0)
        rows = np.diff(starts) * office * noise(len(office), 0.02)
        assert alarms(rows, step=step, starts=starts[:-1], calendar=berlin) == []
        rows[-3] /= 2
        assert alarms(rows, step=step, starts=starts[:-1], calendar=berlin) == [len(rows) - 3]

    def test_snapshots_with_gaps_and_uneven_times_keep_their_weekdays(self):
        kept = np.delete(np.arange(150), [30, 31, 45, *range(60, 83)])
        starts = starts_of(150) + np.random.default_rng(0).integers(-900, 900, 150) + 6 * HOUR
        rows = scaled(daily(150), 141, 0.5)
        assert kept[alarms(rows[kept], starts=starts[kept])].tolist() == [141]


class TestSmallAndYoung:
    @pytest.mark.parametrize("rows", [0, 1, 24, 10**9])
    def test_a_constant_is_quiet_and_a_jump_from_it_fires(self, rows):
        assert alarms([rows] * 60 + [2 * rows or 50, rows]) == [60]

    @pytest.mark.parametrize("step", [HOUR, DAY, WEEK])
    @pytest.mark.parametrize("seen", range(3, 20))
    def test_a_constant_that_doubles_fires_from_the_fourth_observation(self, seen, step):
        assert alarms([10] * seen + [20], step=step) == [seen]

    def test_a_young_table_is_learning(self):
        bands = judge(daily(30))
        assert bands.learning.tolist() == [True] * 14 + [False] * 16
        assert (bands.low[:3].tolist(), bands.high[:3].tolist()) == ([0] * 3, [UNBOUNDED] * 3)

    def test_unmeasured_days_are_not_a_past_of_zeros(self):
        bands = judge([np.nan] * 60 + daily(5).tolist())
        assert bands.learning.all()
        assert bands.expected[-1] > 4000

    @pytest.mark.parametrize("begins", range(7))
    def test_the_first_weekend_is_quiet_whenever_a_table_begins(self, begins):
        first = MONDAY + timedelta(days=begins)
        assert alarms(daily(40)[begins:], first=first) == []
        assert alarms(hourly()[24 * begins :], first=first, step=HOUR) == []

    def test_a_constant_first_night_does_not_make_every_day_a_fault(self):
        rows = np.resize([100] * 9 + [1000] * 9 + [100] * 6, 21 * 24)
        assert max(alarms(rows, step=HOUR)) < 24

    def test_a_missing_load_fires_even_while_learning(self):
        assert alarms(scaled(daily(12), 9, 0)) == [9]

    def test_a_small_aggregate_may_lack_a_row_but_not_a_third(self):
        rows = np.full(90, 24.0)
        rows[[20, 41, 42, 77]] = 23
        assert alarms(rows) == []
        rows[80] = 16
        assert alarms(rows) == [80]

    @pytest.mark.parametrize("mean", [0.2, 2, 20, 200])
    def test_random_arrivals_are_quiet_and_the_band_is_never_negative(self, mean):
        rows = np.random.default_rng(1).poisson(mean, (50, 100)).astype(float)
        bands = judge_counts(starts_of(100), rows, UTC, step_seconds=DAY)
        assert bands.anomalous.sum() <= 2
        assert bands.low.min() >= 0
        assert bands.expected.min() >= 0

    def test_no_rows_fire_however_wild_the_series(self):
        rows = np.round(np.random.default_rng(0).lognormal(8, 1, 100))
        assert alarms(scaled(rows, 90, 0)) == [90]


class TestFaults:
    @pytest.mark.parametrize("factor", [0, 0.5, 2, 100])
    def test_one_bad_bucket_makes_one_finding_and_the_same_again_another(self, factor):
        assert alarms(scaled(daily(), [80, 85], factor)) == [80, 85]

    def test_a_value_does_not_change_its_own_band(self):
        before, after = judge(daily()), judge(scaled(daily(), -1, 9))
        assert np.array_equal(before.low, after.low)
        assert np.array_equal(before.high, after.high)

    @pytest.mark.parametrize("factor", [0.1, 0.7, 2])
    def test_a_lasting_step_is_anomalous_for_eight_days(self, factor):
        bands = judge(scaled(daily(160), np.s_[80:], factor))
        assert np.flatnonzero(bands.anomalous).tolist() == list(range(80, 88))
        assert not bands.drifting.any()

    def test_a_lasting_hourly_fault_is_not_learned_through_its_quiet_hours(self):
        rows = np.random.default_rng(0).binomial(hourly(49).astype(int), 0.25)
        anomalous = judge(scaled(rows, np.s_[35 * 24 :], 0.4), step=HOUR).anomalous.reshape(-1, 24)
        assert anomalous[35:42, 14:20].all()
        assert not anomalous[44:].any()

    @pytest.mark.parametrize("days", [3, 7, 12, 25])
    def test_a_mended_fault_is_quiet_and_does_not_excuse_the_next(self, days):
        again = 80 + days + 3
        rows = scaled(daily(), [*range(80, 80 + days), again], 0.5)
        assert alarms(rows) == [*range(80, 80 + min(days, 8)), again]

    @pytest.mark.parametrize("healthy", [7, 60])
    def test_zero_never_becomes_normal(self, healthy):
        assert alarms(scaled(daily(300), np.s_[healthy:], 0)) == list(range(healthy, 300))

    def test_zero_stays_anomalous_when_the_history_holds_nothing_else(self):
        assert alarms(np.zeros(60), skip=marks(60, np.s_[:-1]), last=1) == [0]

    def test_skipped_buckets_do_not_train(self):
        skip = marks(120, np.s_[100:104])
        one, other = (judge(scaled(daily(), skip, f), skip=skip, last=1) for f in (0.2, 7))
        assert (one.low, one.high) == (other.low, other.high)

    def test_an_outlier_that_nobody_marked_does_not_blind_the_band(self):
        assert alarms(scaled(scaled(daily(), 80, 0), -1, 0.5), last=1) == [0]

    def test_the_score_is_one_at_the_edge(self):
        rows = daily()
        edge = judge(rows, last=1)
        for value, score in [(edge.low, -1), (edge.expected, 0), (edge.high, 1)]:
            assert judge([*rows[:-1], *value], last=1).score == pytest.approx(score, abs=1e-9)

    def test_sensitivity_orders_the_bands(self):
        low, medium, high = (
            judge(daily(), last=9, sensitivity=s) for s in ("low", "medium", "high")
        )
        assert ((low.low < medium.low) & (medium.low < high.low)).all()
        assert ((low.high > medium.high) & (medium.high > high.high)).all()


class TestAccepted:
    @pytest.mark.parametrize("factor", [0.3, 3])
    def test_the_new_level_keeps_its_rhythm_and_is_watched(self, factor):
        rows, accepted = scaled(daily(), np.s_[80:], factor), marks(120, 81)
        assert alarms(rows, accepted=accepted) == [80]
        assert alarms(scaled(rows, 84, 1 / factor), accepted=accepted) == [80, 84]

    def test_an_expected_one_off_does_not_make_the_next_day_a_fault(self):
        assert alarms(scaled(daily(), [80, 85], 3), accepted=marks(120, 80)) == [85]

    def test_a_person_can_accept_zero(self):
        assert alarms(scaled(daily(), np.s_[80:], 0), accepted=marks(120, 81)) == [80]

    def test_empty_weekends_stay_empty_at_the_new_level(self):
        rows = scaled(daily() * np.resize([1, 1, 1, 1, 1, 0, 0], 120), np.s_[78:], 50)
        assert alarms(rows, accepted=marks(120, 78)) == []


@pytest.mark.parametrize(("usual", "flood"), [(1, 30), (3, 60), (10, 80), (30, 150)])
def test_few_rows_at_random_are_quiet_and_a_flood_of_them_fires(usual, flood):
    rows = np.random.default_rng(0).poisson(usual, (100, 120)).astype(float)
    bands = judge_counts(starts_of(120), rows, UTC, step_seconds=DAY)
    assert (bands.high[:, 60:] < flood).mean() > 0.95
    assert bands.anomalous[:, 28:].mean() < 0.001
