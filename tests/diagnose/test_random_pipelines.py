"""A slice of benchmarks/root_cause: real SQL on DuckDB, through the real cycle."""

import pytest

from benchmarks.root_cause.pipelines import generate
from benchmarks.root_cause.scores import OBSERVER, Scores
from benchmarks.root_cause.trials import run_trials

SEED = 21


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return list(run_trials(generate(SEED, 30), SEED, range(8), tmp_path_factory.mktemp("site")))


def test_each_fault_is_one_incident_with_the_right_root_and_healthy_nights_are_quiet(trials):
    scores = Scores()
    assert [mistake for trial in trials for mistake in scores.add(trial)] == []
    assert scores.right[OBSERVER] == scores.incidents[OBSERVER] == scores.noticed >= 10
    assert scores.right["most upstream wins"] < scores.noticed
    assert scores.incidents["one alert per table"] > scores.noticed
    assert scores.healthy_table_days > 100
