from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from observer.model.charts import Chart, Point
from observer.web.pages.plots import plot
from tests.support.web import NOW

FIGURES = st.floats(0, 1e15)


def drawn(unit, *figures):
    points = tuple(Point(NOW + timedelta(days=n), *each) for n, each in enumerate(figures))
    return plot(Chart("", unit, points), "title", ZoneInfo("Asia/Tokyo"))


@pytest.mark.parametrize(
    ("unit", "highest", "labels"),
    [
        ("rows", 0, ["0", "1"]),
        ("rows", 3, ["0", "1", "2", "3"]),
        ("rows", 1_300_000, ["0", "500k", "1M", "1.5M"]),
        ("rate", 0.16, ["0%", "5%", "10%", "15%", "20%"]),
        ("rate", 1, ["0%", "50%", "100%"]),
        ("rate", 2e-7, ["0%", "0.001%"]),
        ("seconds", 500, ["0s", "5m", "10m"]),
    ],
)
def test_the_axis_has_round_figures(unit, highest, labels):
    assert [label for _, label in drawn(unit, (0,), (highest,)).levels] == labels


def test_the_band_is_drawn_only_where_points_were_judged():
    chart = drawn("rows", (2,), (2, 1, 3), (4, 1, 3, True))
    assert chart.band == "M50.0 25.0L100.0 25.0L100.0 75.0L50.0 75.0Z"
    assert chart.marks[-1].text == "Thu 06 Mar 21:00: 4 (expected at least 1 and at most 3)"


def test_a_rate_is_rounded_neither_to_an_exponent_nor_to_all():
    marks = drawn("rate", (2e-7,), (0.99996,), (1,)).marks
    assert [mark.text.split()[-1] for mark in marks] == ["<0.0001%", ">99.9%", "100%"]


def test_a_single_point_is_no_chart():
    assert drawn("rows", (1,)) is None


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(["rows", "rate", "mean", "seconds"]),
    st.lists(st.tuples(FIGURES, st.none() | FIGURES, st.none() | FIGURES), min_size=2, max_size=6),
)
def test_any_figures_stay_inside_the_frame(unit, figures):
    chart = drawn(unit, *figures)
    assert all(0 <= mark.x <= 100 and 0 <= mark.y <= 100 for mark in chart.marks)
    assert 2 <= len(chart.levels) <= 6
