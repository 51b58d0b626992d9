from dataclasses import replace

import pytest

from observer.diagnose.attribution.upstream import BUDGET
from observer.incidents.lifecycle import track
from observer.model.states import Health
from tests.diagnose.world import HOUR, NOW, World, asset, label, nulls, rows, scaled, wrong

CHAIN = {"a": "SELECT * FROM trips", "b": "SELECT * FROM a"}
JOINED = """SELECT fare, district, stars FROM trips
    JOIN stations USING (station_id) JOIN ratings USING (trip_id)"""


def test_inputs_that_are_not_yet_due_are_measured_before_a_table_is_blamed():
    world = World(**CHAIN)
    found = world.grouping(rows("trips", 0.2), rows("a", 0.2), rows("b", 0.2), due=["b"])
    assert found == {"trips:volume": {"a:volume", "b:volume"}}
    assert world.inspected == ["a", "trips"]


def test_a_table_without_monitors_can_be_the_root_but_opens_no_incident_alone():
    world = World(**CHAIN, unmonitored=["trips", "a"])
    upstream = nulls("trips.note"), nulls("a.note")
    assert world.grouping(*upstream, due=["trips", "a", "b"]) == {}
    assert world.grouping(*upstream, nulls("b.note")) == {"trips.note": {"b.note"}}


def test_a_suspect_can_be_the_root_but_opens_no_incident_alone():
    world = World(t="SELECT app, sum(fare) AS takings FROM trips GROUP BY 1")
    suspect = scaled("trips.fare", 1.3, suspect=True)
    assert world.grouping(suspect) == {}
    assert world.grouping(suspect, scaled("t.takings", 6)) == {"trips.fare": {"t.takings"}}


def test_the_search_stops_at_healthy_inputs_and_says_so():
    world = World(**CHAIN)
    (diagnosis,) = world.diagnose(rows("b", 0.2), due=["b"])
    assert world.inspected == ["a"]
    assert "Upstream, row counts are as usual in s.a." in diagnosis.evidence
    assert diagnosis.runner_up is None


def test_only_inputs_that_could_be_to_blame_are_measured():
    world = World(t=JOINED)
    world.diagnose(nulls("t.stars"), due=["t"])
    assert world.inspected == ["ratings"]


def test_the_search_passes_a_sound_aggregate():
    world = World(
        a="SELECT app, sum(fare) AS takings FROM trips GROUP BY 1",
        b="SELECT app FROM a WHERE takings > 100",
        unmonitored=["trips"],
    )
    assert world.grouping(rows("trips", 0.6), rows("b", 0.4)) == {"trips:volume": {"b:volume"}}


def test_an_input_that_cannot_be_measured_is_the_runner_up():
    world = World(**CHAIN, unmonitored=["a"])
    world.unmeasurable = {"a"}
    (diagnosis,) = world.diagnose(rows("b", 0.2))
    assert diagnosis.runner_up == asset("a")
    assert diagnosis.evidence[-1] == "Not certain: it is made from s.a, which could not be checked."


def test_an_input_whose_parts_are_not_measured_is_the_runner_up():
    world = World(t="SELECT note->>'city' AS city, fare FROM trips")
    trips = world.metadata.catalog.tables[asset("trips")]
    columns = tuple(replace(c, type="JSON") if c.name == "note" else c for c in trips.columns)
    world.metadata.catalog.tables[trips.id] = replace(trips, columns=columns)
    (diagnosis,) = world.diagnose(nulls("t.city"))
    assert diagnosis.evidence[-1].endswith("from s.trips.note, whose parts are not measured.")
    assert world.diagnose(nulls("t.fare"))[0].runner_up is None


def test_an_input_that_is_still_learning_vouches_for_nothing():
    world = World(**CHAIN)
    world.health = {"a": Health(learning=("volume",))}
    (diagnosis,) = world.diagnose(rows("b", 0.2), due=["b"])
    assert diagnosis.runner_up == asset("a")


class TestARewrittenPast:
    """A table without monitors is first measured after the fault, and sees nothing odd."""

    def test_it_does_not_clear_its_inputs(self):
        a = "SELECT fare, began_at FROM trips JOIN stations USING (station_id)"
        world = World(a=a, b="SELECT * FROM a", unmonitored=["a"])
        found = world.grouping(rows("stations", 2, bucket=None), rows("b", 2), due=["b"])
        assert found == {"stations:volume": {"b:volume"}}

    @pytest.mark.parametrize(
        ("symptom", "health", "root"),
        [
            (nulls("b.note", 0.4), Health(null_rates=(("note", 0.4),)), "trips.note"),
            (nulls("b.note", 0.4), Health(null_rates=(("note", 0.0), ("app", 0.4))), "b.note"),
            (wrong("b.fare"), Health(value_shares=(("fare", "negatives", 0.3),)), "trips.fare"),
            (wrong("b.fare"), Health(value_shares=(("fare", "zeros", 0.3),)), "b.fare"),
            (rows("b", 2), Health(rows=2000), "trips:volume"),
            (rows("b", 2), Health(rows=1000), "b:volume"),
        ],
    )
    def test_it_is_compared_with_its_reader(self, symptom, health, root):
        world = World(**CHAIN, unmonitored=["trips", "a"])
        world.health = {"trips": health, "a": health}
        assert list(world.grouping(symptom)) == [root]


def test_two_suspects_that_fit_alike_are_one_incident_with_a_runner_up():
    suspects = rows("trips", 0.8, suspect=True), rows("ratings", 0.8, suspect=True)
    (diagnosis,) = World(t=JOINED).diagnose(*suspects, rows("t", 0.7))
    assert {diagnosis.root.asset, diagnosis.runner_up} == {asset("trips"), asset("ratings")}
    assert diagnosis.evidence[-1].startswith("Not certain: ")


def test_a_fault_without_monitors_is_not_hidden_by_another_with_the_same_symptom():
    world = World(t=JOINED, unmonitored=["trips", "ratings"])
    diagnoses = world.diagnose(rows("trips", 0.4), rows("ratings", 0.4), rows("t", 0.2))
    assert {label(each.root) for each in diagnoses} == {"trips:volume", "ratings:volume"}
    assert sum(len(each.symptoms) for each in diagnoses) == 1


def test_the_budget_holds_and_goes_first_to_the_only_input_of_a_table():
    parts = {f"part{n}": "SELECT trip_id FROM trips" for n in range(BUDGET + 10)}
    union = " UNION ALL ".join(f"SELECT trip_id FROM {name}" for name in parts)
    world = World(**parts, wide=union, narrow="SELECT * FROM stations")
    faults = rows("wide", 0.5), rows("narrow", 0.5), rows("stations", 0.5)
    diagnoses = {label(d.root): d for d in world.diagnose(*faults, due=["wide", "narrow"])}
    assert len(world.inspected) == BUDGET
    assert set(diagnoses) == {"wide:volume", "stations:volume"}
    assert diagnoses["wide:volume"].runner_up


def test_an_unchanged_incident_costs_no_further_queries():
    world = World(**CHAIN, unmonitored=["a"])
    world.unmeasurable = {"a"}
    first = world.diagnose(nulls("b.note"))
    previous = [change.after for change in track([], first, NOW, 1)]
    assert world.inspected and world.probed
    world.inspected, world.probed = [], []
    assert world.diagnose(nulls("b.note"), due=[], previous=previous, now=NOW + HOUR) == first
    assert world.inspected == world.probed == []
