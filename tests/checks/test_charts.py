import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from observer.checks.charts import all_charts, chart
from observer.model.profiles import Profile
from observer.model.scans import Metric, Stat
from observer.model.states import Arrivals, TableState
from observer.series.buckets import moment
from observer.series.frame import COMPLETE, ROWS
from observer.store import incidents
from tests.checks.simulation import DAY, HOUR, Sim, at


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


DAMAGE = [
    {},
    {},
    {},
    {"count": 222},
    {"count": 30},
    {"nulls": 0.06},
    {"nulls": 0.5},
    {"price": 900},
]


@settings(derandomize=True, database=None, deadline=None, max_examples=20, phases=[Phase.generate])
@given(
    st.lists(
        st.tuples(st.sampled_from(DAMAGE), st.sampled_from([None] * 4 + ["accept", "tolerate"])),
        min_size=4,
        max_size=9,
    ),
    st.sampled_from(
        [
            (DAY, {}),
            (HOUR, {"bucket": "1h"}),
            (HOUR, {}),
            (DAY, {"monitors": {"volume": {"min": 250}}}),
        ]
    ),
)
def test_charts_and_backtest_give_the_daemons_verdicts(turns, layout):
    """`backtest` prints `all_charts`. With hours and no stated bucket, the hours are our choice."""
    (step, options), verdicts = layout, {}
    sim, now = Sim(**options), at(0)
    for back in range(1, 30 if step == DAY else 9 * 24):
        sim.add(now - back * step, 300, step)
    if step == HOUR and not options:
        sim.state = TableState(arrivals=Arrivals(quick=50), profile=Profile(bucket_seconds=3600))
    sim.check(now)
    for damage, teach in turns:
        sim.add(now, **{"count": 300, "length": step, **damage})
        now += step
        sim.add(now, 1, 0 * step)
        sim.check(now + step / 60)
        complete = sim.history.values[sim.history.series.index(COMPLETE)] == 1
        start = moment(sim.history.starts[complete][-1])
        firing = {a.series for a in sim.state.anomalies if not a.suspect and a.bucket[0] == start}
        for series in (ROWS, Metric(Stat.NULLS, ("note",)), Metric(Stat.MAGNITUDE, ("price",))):
            verdicts[series, start] = series in firing
        if teach and firing:
            getattr(sim, teach)(now + step / 30)
            if teach == "tolerate":  # the next check then finds it healthy, and so does the chart
                verdicts |= {(series, start): None for series in firing}
    everything = {each.title: each for each in all_charts(sim.subject())}
    for series in {series for series, _ in verdicts}:
        drawn = chart(sim.subject(), series)
        assert everything[drawn.title] == drawn
        for point in drawn.points:
            assert verdicts.get((series, point.start)) in (point.anomalous, None), (series, point)


def test_an_incident_keeps_its_chart_through_a_repair(market):
    (incident,) = market.night("UPDATE raw.orders SET buyer_id = NULL WHERE placed_at >= {day}")
    market.execute("UPDATE raw.orders SET buyer_id = order_id % 1000 WHERE buyer_id IS NULL")
    assert market.check() == []
    with market.runtime() as runtime, runtime.store.read() as db:
        last = incidents.get(db, incident["id"]).diagnosis.chart.points[-1]
    assert (last.value, last.anomalous) == (1, True) and last.high < 0.1
