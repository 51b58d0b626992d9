from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from observer.checks.jobs.pace import job_chart
from observer.checks.jobs.runs import accept_job, assess_job, tolerate_job
from observer.config.monitors import JobSettings
from observer.detect.calendar import Calendar
from observer.model.jobs import Run, RunState
from observer.model.states import JobState
from tests.checks.simulation import DAY, HOUR, MINUTE, at

CALENDAR = Calendar(ZoneInfo("UTC"))


class Job:
    def __init__(self, outputs=("w:db.core.sales",), calendar=CALENDAR, **settings):
        self.settings, self.outputs = JobSettings(name="build", **settings), outputs
        self.runs, self.state, self.calendar = [], JobState(), calendar
        self.random = np.random.default_rng(0)

    def run(self, start, seconds=600, state=RunState.COMPLETE, error=None):
        end = None if state is RunState.RUNNING else start + timedelta(seconds=seconds)
        self.runs.append(Run("build", str(len(self.runs)), state, start, end, error))
        return self

    def nightly(self, first, last, seconds=600):
        for day in range(first, last + 1):
            self.run(at(day, 1), seconds * self.random.lognormal(0, 0.04))
        return self

    def check(self, now, suspect=False):
        state = (self.outputs, self.runs[::-1], self.state, now, self.calendar)
        self.state = assess_job("build", self.settings, *state)
        return [each.aspect for each in self.state.anomalies if each.suspect == suspect]


def test_a_failure_gives_its_error_and_lasts_until_a_run_succeeds():
    job = Job().nightly(-3, -1)
    for day in (0, 1):
        job.run(at(day, 1), 5, RunState.FAILED, "no such column: x\n  at line 3")
    job.run(at(1, 1, 30), 5, RunState.ABORTED)
    assert job.check(at(1, 2)) == ["failed"]
    (anomaly,) = job.state.anomalies
    assert anomaly.summary == "build failed 2 times in a row"
    assert (anomaly.asset, anomaly.since) == ("w:db.core.sales", at(0, 1))
    assert anomaly.evidence == ("no such column: x",)
    assert job.run(at(1, 3)).check(at(1, 4)) == []


def test_a_job_with_several_outputs_has_no_asset():
    job = Job(outputs=("a", "b")).run(at(0), 5, RunState.FAILED)
    job.check(at(0, 1))
    assert [(each.asset, each.outputs) for each in job.state.anomalies] == [(None, ("a", "b"))]


def test_a_run_half_again_as_slow_fires_for_a_week_and_again_later():
    job = Job().nightly(-30, -1)
    for day in range(8):
        assert job.run(at(day, 1), 900).check(at(day, 2)) == ["slow"]
    assert job.state.anomalies[0].since == at(0, 1)
    assert job.nightly(8, 12).check(at(12, 2)) == []
    assert job.run(at(13, 1), 900).check(at(13, 2)) == ["slow"]


def test_a_frequent_job_does_not_get_used_to_being_slow():
    job = Job()
    for step in range(500):
        job.run(at(0) + step * 5 * MINUTE, 100 if step < 200 else 200)
        if step % 50 == 49:
            assert job.check(at(0) + (step + 1) * 5 * MINUTE) == ["slow"] * (step >= 200)


def test_a_constant_that_doubles_fires_from_the_fourth_run():
    assert Job().nightly(0, 1).run(at(2, 1), 1200).check(at(2, 2)) == []
    assert Job().nightly(0, 2).run(at(3, 1), 1200).check(at(3, 2)) == ["slow"]


def test_a_few_seconds_on_a_tiny_job_are_nothing():
    assert Job().nightly(-30, -1, 2).run(at(0, 1), 9).check(at(0, 2)) == []


@pytest.mark.parametrize("slow_on", [lambda day: day % 7 == 6, lambda day: day % 9 in (0, 4)])
def test_a_job_whose_first_history_shows_it_to_be_slow_by_nature_is_quiet(slow_on):
    job = Job()
    for day in range(70):
        job.nightly(day, day, 2400 if slow_on(day) else 600)
        assert day < 35 or job.check(at(day, 2)) == []


@pytest.mark.parametrize("every", [4, 7])
def test_a_slow_run_fires_however_often_it_comes_until_it_is_called_noise(every):
    job = Job().nightly(-30, -1)
    job.check(at(-1, 2))
    for day in range(6 * every + 1):
        is_slow = day % every == 0
        assert (
            job.nightly(day, day, 3000 if is_slow else 600).check(at(day, 2)) == ["slow"] * is_slow
        )
    job.state = tolerate_job(job.state, at(day, 3))
    assert job.run(at(day + 1, 1), 3000).check(at(day + 1, 2)) == []
    assert job.run(at(day + 2, 1), 6000).check(at(day + 2, 2)) == ["slow"]
    assert job.state.usual_seconds < 700


def test_a_slower_pace_stays_a_fault_even_when_its_last_healthy_run_is_forgotten():
    job = Job().nightly(-30, -1)
    job.check(at(-1, 2))
    for day in range(0, 60, 3):
        job.runs = job.nightly(day, day + 2, 1500).runs[-40:]
        assert job.check(at(day + 2, 2)) == ["slow"]
    assert job.state.anomalies[0].lasting
    assert job.nightly(60, 60).check(at(60, 2)) == []


def test_a_gradual_slowing_is_a_notice_and_never_an_incident():
    job = Job().nightly(-40, -1)
    for day in range(24):
        assert job.nightly(day, day, 600 * 1.02**day).check(at(day, 2)) == []
    assert [notice.summary[:20] for notice in job.state.notices] == ["build has slowed by "]


def test_a_run_that_goes_on_is_reviewed_reported_and_at_last_given_up():
    job = Job().nightly(-30, -1).run(at(0, 1), state=RunState.RUNNING)
    assert job.check(at(0, 1, 12)) == []
    assert at(0, 1, 15) < job.state.review_at < at(0, 1, 20)
    assert job.check(job.state.review_at) == ["overrunning"]
    assert job.check(at(8)) == []
    assert [notice.topic for notice in job.state.notices] == ["unfinished"]


def test_a_lost_end_and_a_stream_are_not_overrunning():
    lost = Job().nightly(-30, -2).run(at(-1, 1), state=RunState.RUNNING).nightly(0, 0)
    assert lost.check(at(0, 2)) == []
    assert Job().run(at(0), state=RunState.RUNNING).check(at(3)) == []


def test_a_stated_duration_needs_no_history():
    job = Job(max_duration="5m").run(at(0), 400)
    assert job.check(at(0, 1)) == ["slow"]
    assert job.state.anomalies[0].summary == "build took 6m 40s, over the limit of 5m"


def test_a_missed_run_is_a_suspect_then_an_anomaly_then_a_notice():
    job = Job().nightly(-30, -1)
    assert job.check(at(0, 1, 10), suspect=True) == []
    assert job.check(job.state.review_at, suspect=True) == ["missed"]
    assert job.check(job.state.review_at) == ["missed"]
    assert job.state.anomalies[0].bad_at < at(0, 3)
    assert job.check(at(9)) == []
    assert [notice.summary for notice in job.state.notices] == ["build has not run since 2 Jun"]


@pytest.mark.parametrize("first", [-7, -9, -35])
def test_a_weekday_job_is_not_missed_at_the_weekend(first):
    job = Job()
    for day in range(first, 26):
        if day % 7 < 5:
            job.nightly(day, day)
        assert job.check(at(day, 12)) == []
    assert (job.check(at(27, 23)), job.check(at(28, 3))) == ([], ["missed"])


def test_a_rerun_does_not_break_the_timetable():
    job = Job().nightly(-30, -8).run(at(-8, 14)).nightly(-7, -1)
    assert (job.check(at(-1, 20)), job.check(at(0, 3))) == ([], ["missed"])


def test_an_office_hours_job_is_not_missed_at_night():
    job = Job()
    for hour in range(16 * 24 + 11):
        if 8 <= hour % 24 <= 18 and hour // 24 % 7 < 5:
            job.run(at(0, hour), 60)
        assert job.check(at(0, hour, 50)) == []
    assert job.check(at(16, 13)) == ["missed"]


def test_a_job_without_a_timetable_is_never_missed():
    job, start = Job(), at(0)
    for _ in range(150):
        wait = job.random.exponential(8) * HOUR + 20 * MINUTE
        assert job.run(start).check(start + wait) == []
        start += wait


@pytest.mark.parametrize("follows_clocks", [True, False])
@pytest.mark.parametrize("change", [datetime(2024, 3, 31), datetime(2024, 10, 27)])
def test_a_change_of_clocks_misses_no_run(follows_clocks, change):
    zone = ZoneInfo("Europe/Berlin")
    job = Job(calendar=Calendar(zone))
    for day in range(-30, 16):
        start = (change + day * DAY + 5 * HOUR).replace(tzinfo=zone if follows_clocks else UTC)
        assert job.check(start.astimezone(UTC) + 15 * MINUTE) == []
        job.run(start.astimezone(UTC), 60)


def test_an_accepted_pace_is_normal_and_an_accepted_failure_excuses_only_itself():
    job = Job().nightly(-30, -1).nightly(0, 0, 1500)
    assert job.check(at(0, 2)) == ["slow"]
    job.state = accept_job(job.state, at(0, 3))
    assert job.check(at(0, 4)) == job.nightly(1, 6, 1500).check(at(6, 2)) == []
    assert job.run(at(7, 1), 5, RunState.FAILED).check(at(7, 2)) == ["failed"]
    job.state = accept_job(job.state, at(7, 3))
    assert job.check(at(7, 4)) == []
    assert job.run(at(8, 1), 5, RunState.FAILED).check(at(8, 2)) == ["failed"]


def test_runs_known_only_by_their_end_have_no_duration():
    job = Job().nightly(-30, -1)
    job.runs = [replace(run, started_at=None) for run in job.runs]
    assert (job.check(at(-1, 2)), job.state.last_seconds) == ([], None)


def test_the_chart_shows_each_run_against_its_own_limit():
    job = Job().nightly(-20, -3).run(at(-2, 1), 1000).nightly(-1, -1)
    points = job_chart(job.runs, job.settings, CALENDAR, job.state).points
    assert [point.start for point in points if point.anomalous] == [at(-2, 1)]
    assert points[0].high is None
    assert 700 < points[-1].high < 900
