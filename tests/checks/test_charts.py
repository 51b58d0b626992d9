import pytest

from observer.checks.charts import all_charts, chart
from observer.model.scans import Metric, Stat
from tests.checks.simulation import DAY, Sim, at


@pytest.mark.parametrize(
    ("fault", "about", "title"),
    [
        ({"count": 100}, None, "rows"),
        ({"nulls": 0.3}, Metric(Stat.NULLS, ("note",)), "nulls in note"),
        ({"price": -22}, Metric(Stat.NEGATIVES, ("price",)), "negatives in price"),
        ({"price": 2200}, Metric(Stat.MAGNITUDE, ("price",)), "mean size of price"),
    ],
)
def test_a_past_fault_is_the_one_point_outside_its_range(fault, about, title):
    sim = Sim().days(-30, -11).days(-10, -10, **fault).days(-9, 0)
    assert sim.check(at(0, 2)) == []
    shown = chart(sim.subject(), about)
    judged = [point for point in shown.points if point.high is not None]
    assert [p.start for p in judged if not p.low <= p.value <= p.high] == [at(-10)]
    assert [p.start for p in shown.points if p.anomalous] == [at(-10)]
    assert (shown.points[0].high, shown.points[-1].start) == (None, at(-1))
    marked = [c.title for c in all_charts(sim.subject()) if any(p.anomalous for p in c.points)]
    assert marked == [title]


def test_a_whole_table_is_charted_by_its_snapshots():
    sim = Sim(timestamp=False).days(-9, -9)
    sim.add(at(-9), 1000, lands=at(6))
    sim.watch_over(at(0), at(7), DAY)
    points = chart(sim.subject()).points
    assert [point.anomalous for point in points] == [False] * 6 + [True] * 2


def test_a_table_that_was_never_measured_has_an_empty_chart():
    assert chart(Sim().subject()).points == ()
