"""What must hold whatever happens to a table, in whatever order."""

import re
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter

from observer.checks.charts import all_charts
from observer.checks.feedback import forget
from observer.model.states import ExpectedRows, TableState
from tests.checks.simulation import COLUMNS, DAY, HOUR, MINUTE, NULL, Sim, at

SETTINGS = (
    {},
    {"timestamp": "sold_at"},
    {"timestamp": False},
    {"timestamp": False, "bucket": "1h"},
    {"timestamp": "sold_at", "bucket": "6h", "history": "10d"},
    {"timestamp": "sold_at", "bucket": "1w"},
    {"timestamp": "sold_at", "history": "1h"},
    {"monitors": ["freshness"]},
    {"monitors": ["nulls", {"duplicates": {"key": "id"}}]},
    {"monitors": {"volume": {"min": 5, "max": 400}, "freshness": {"max_age": "2h"}}},
    {"timestamp": False, "monitors": {"volume": {"min": 5}, "nulls": {"max_rate": 0}}},
)
STATE = TypeAdapter(TableState)


def disturb(sim, now):
    def pick(*choices):
        return choices[sim.random.integers(len(choices))]

    match int(sim.random.integers(14)):
        case 0:
            sim.keep(sim.random.random(len(sim.rows["id"])) < pick(0, 0.1, 0.7))
        case 1:
            sim.add(now - DAY, pick(1, 900), price=pick(0, -5, 1e300, np.inf, NULL), nulls=0.5)
        case 2:
            sim.accept(now)
        case 3:
            since = pick(None, now - 3 * DAY, now + DAY)
            sim.state, sim.history = forget(sim.state, sim.history, since)
        case 4:
            sim.silences = [(now - HOUR, now + pick(HOUR, 3 * DAY))]
        case 5:
            lost = pick(None, None, *COLUMNS[1:3])
            sim.table = replace(sim.table, columns=tuple(c for c in COLUMNS if c != lost))
        case 6 if sim.random.random() < 0.3:
            sim.configure(**pick(*SETTINGS))
    return now + pick(MINUTE, HOUR, HOUR, 7 * HOUR, DAY, DAY, DAY, 9 * DAY)


@pytest.mark.parametrize("seed", range(len(SETTINGS)))
def test_any_history_gives_finite_figures_and_a_second_check_agrees(seed):
    zone = ("UTC", "America/Santiago", "Asia/Kathmandu")[seed % 3]
    sim, now = Sim(zone=zone, seed=seed, **SETTINGS[seed % len(SETTINGS)]), at(0)
    sim.days(-int(sim.random.choice([0, 3, 40])), 45, int(sim.random.choice([1, 20, 200])))
    for _ in range(20):
        found = sim.check(now)
        stored = STATE.dump_json(sim.state).decode()
        assert STATE.validate_json(stored) == sim.state
        assert not re.search(r"\b(nan|inf)\b", repr(sim.state))
        assert all(0 <= a.size <= 1 and a.since <= now for a in sim.state.anomalies)
        if sim.state.scanned_at and not sim.state.health.learning:
            assert sim.check(now) == found
        now = disturb(sim, now)
    for chart in all_charts(sim.subject()):
        assert all(np.isfinite(point.value) for point in chart.points)


def test_a_kept_expected_rows_is_the_one_that_would_be_worked_out():
    sim = Sim().days(0, 39).days(40, 41, count=300)
    sim.check(at(39, 1))
    changes = {
        at(39, 12): lambda: sim.configure(monitors={"volume": {"sensitivity": "low"}}),
        at(40, 9): lambda: sim.add(at(39), 200),
        at(41, 6): lambda: sim.accept(at(41, 6)),
        at(41, 15): lambda: sim.silences.append((at(41), at(41, 20))),
    }
    kept = 0
    for now in (at(39, hour) for hour in range(3, 80, 3)):
        changes.get(now, lambda: None)()
        afresh, before = copy(sim), sim.state.expected_rows
        afresh.state = replace(sim.state, expected_rows=ExpectedRows())
        assert sim.check(now) == afresh.check(now)
        assert sim.state.expected_rows == afresh.state.expected_rows
        kept += sim.state.expected_rows is before
    assert kept > 12
