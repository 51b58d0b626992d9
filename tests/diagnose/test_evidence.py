from dataclasses import replace

import pytest

from observer.incidents.lifecycle import track
from observer.model.findings import Aspect
from observer.model.jobs import Run, RunState
from observer.model.scans import Metric, Reading, Stat
from tests.diagnose.world import DAY, HOUR, NOW, World, dropped, job, nulls, rows, scaled, stale

NO_VALUES = {"evidence": {"values": False}}
KIOSK = "SELECT trip_id, fare FROM trips WHERE app = 'kiosk'"
ALL_APPS = "select trip_id,\n  fare from trips"


def tagged(column):
    return {"tables": ["*", {"name": "trips", "column_tags": {column: ["PII"]}}]}


def evidence(world, *anomalies, **options):
    (diagnosis,) = world.diagnose(*anomalies, **options)
    return diagnosis.evidence


def segments(column, earlier, bad):
    """Each bucket is {value: (rows, hits)}."""
    return [(column, earlier), (column, bad)]


IN_KIOSKS = segments(
    "app", {"kiosk": (700, 7), "web": (6300, 63)}, {"kiosk": (100, 91), "web": (900, 19)}
)


class TestEdits:
    def test_a_change_just_before_the_fault_is_shown(self):
        world = World(t=KIOSK, edits={"t": (ALL_APPS, NOW - 9 * HOUR)})
        assert evidence(world, rows("t", 0.2))[0] == "Its SQL changed: + WHERE app = 'kiosk'"

    @pytest.mark.parametrize("when", [NOW - 5 * DAY, NOW + 5 * HOUR])
    def test_an_old_change_or_a_later_one_is_not(self, when):
        world = World(t=KIOSK, edits={"t": (ALL_APPS, when)})
        assert evidence(world, rows("t", 0.2))[0] == "No SQL or schema change."

    @pytest.mark.parametrize("config", [NO_VALUES, tagged("app")])
    def test_literals_can_be_private(self, config):
        world = World(t=KIOSK, edits={"t": (ALL_APPS, NOW)}, config=config)
        line = evidence(world, rows("t", 0.2))[0]
        assert "WHERE app" in line and "kiosk" not in line

    def test_a_change_upstream_that_no_monitor_saw_is_the_root(self):
        models = {
            "a": "SELECT station_id + 1000 AS station_id, fare FROM trips",
            "t": "SELECT fare FROM a JOIN stations USING (station_id)",
        }
        world = World(**models, edits={"a": ("SELECT station_id, fare FROM trips", NOW)})
        (diagnosis,) = world.diagnose(rows("t", 0.1))
        assert (diagnosis.root.asset[-2:], diagnosis.root.column) == (".a", "station_id")
        assert diagnosis.evidence[0].startswith("Its SQL changed: ")

    def test_a_change_upstream_that_cannot_have_done_it_is_not(self):
        models = {
            "a": "SELECT station_id, fare * 2 AS fare FROM trips",
            "t": "SELECT fare FROM a JOIN stations USING (station_id)",
        }
        world = World(**models, edits={"a": ("SELECT station_id, fare FROM trips", NOW)})
        assert list(world.grouping(rows("t", 0.1))) == ["t:volume"]


class TestSegments:
    def test_the_segment_that_holds_the_new_nulls(self):
        world = World()
        world.segmented = IN_KIOSKS
        found = evidence(world, nulls("trips.note", 0.11, 0.01))
        assert found == ("90% of the new nulls have app = 'kiosk'.", "No SQL or schema change.")

    def test_a_segment_that_is_merely_large_is_no_evidence(self):
        world = World()
        world.segmented = segments("app", {}, {"kiosk": (100, 40), "web": (900, 360)})
        assert evidence(world, nulls("trips.note")) == ("No SQL or schema change.",)

    def test_the_segment_whose_rows_are_missing(self):
        world = World()
        world.segmented = segments("app", {"kiosk": (2800, 0), "web": (4200, 0)}, {"web": (600, 0)})
        assert (
            evidence(world, rows("trips", 0.6))[0] == "All of the missing rows have app = 'kiosk'."
        )

    def test_a_column_that_inherits_pii_is_not_even_queried(self):
        world = World(
            t="SELECT upper(app) AS app, note, note AS other FROM trips", config=tagged("app")
        )
        world.segmented = IN_KIOSKS
        assert "kiosk" not in str(world.diagnose(nulls("t.note")))
        assert world.probed == [("other",)]

    def test_nothing_is_queried_when_values_are_off(self):
        world = World(config=NO_VALUES)
        world.diagnose(nulls("trips.note"))
        assert world.probed == []

    @pytest.mark.parametrize("config", [NO_VALUES, tagged("app")])
    def test_a_value_is_withdrawn_once_it_becomes_private(self, config):
        world = World()
        world.segmented = IN_KIOSKS
        (opened,) = track([], world.diagnose(nulls("trips.note")), NOW, 1)
        assert "kiosk" in str(opened)
        again = World(config=config).diagnose(nulls("trips.note"), previous=[opened.after])
        assert "kiosk" not in str(again)


class TestRepeatedKeys:
    metric = Metric(Stat.DUPLICATES, ("trip_id",))

    def doubled(self, earlier, now=1000):
        world = World(t="SELECT rider_id, trip_id FROM trips")
        world.readings = [
            Reading(7000, None, {self.metric: earlier}),
            Reading(2000, None, {self.metric: now}),
        ]
        return world

    @pytest.mark.parametrize("earlier", [0, 3500])
    def test_a_likely_key_is_probed_without_being_declared(self, earlier):
        line = evidence(self.doubled(earlier), rows("trips", 2))[0]
        assert line == "1,000 rows repeat the trip_id of another."

    def test_a_column_that_always_repeats_is_no_key(self):
        assert "repeat" not in str(evidence(self.doubled(3000, now=1450), rows("trips", 2)))

    def test_a_second_run_is_pointed_out(self):
        world = self.doubled(earlier=0)
        ends = NOW - 25 * HOUR, NOW - 2 * HOUR, NOW - HOUR
        world.job_runs["build_t"] = [Run("build_t", "", RunState.COMPLETE, e, e) for e in ends]
        assert "build_t ran 2 times, last on 11 Mar at 01:00 UTC." in evidence(world, rows("t", 2))


class TestRuns:
    error = 'duplicate in "t": Key (app)=(kiosk) exists, near \'kiosk\' and "kiosk"'

    def test_a_failure_gives_its_error(self):
        assert evidence(World(t=KIOSK), job("t", error=self.error))[0] == self.error

    def test_values_in_an_error_are_hidden_if_the_job_reads_pii(self):
        (diagnosis,) = World(t=KIOSK, config=tagged("app")).diagnose(job("t", error=self.error))
        assert diagnosis.evidence[0].startswith('duplicate in "t": Key (app)=[hidden]')
        assert "kiosk" not in str(diagnosis)

    def test_no_error_is_kept_when_values_are_off(self):
        diagnoses = World(t=KIOSK, config=NO_VALUES).diagnose(job("t", error=self.error))
        assert diagnoses and "duplicate" not in str(diagnoses)

    def test_a_schema_change_names_the_job_that_it_broke(self):
        faults = dropped("trips.fare", Aspect.RENAMED), job("t", error="no column fare")
        assert evidence(World(t=KIOSK), *faults) == ("It broke build_t: no column fare",)

    @pytest.mark.parametrize(
        ("end", "line"),
        [
            (NOW - HOUR, "build_t completed on 11 Mar at 01:00 UTC, but added no rows."),
            (NOW - 25 * HOUR, "build_t last completed on 10 Mar at 01:00 UTC."),
        ],
    )
    def test_a_stale_table_tells_of_its_last_run(self, end, line):
        world = World(t=KIOSK)
        world.job_runs["build_t"] = [Run("build_t", "1", RunState.COMPLETE, end, end)]
        assert evidence(world, stale("t"))[0] == line


def test_the_other_anomalies_of_the_root_table_are_told():
    other = replace(nulls("trips.note"), summary="40% null, usually 0%")
    assert "Also note: 40% null, usually 0%." in evidence(World(), rows("trips", 2), other)


@pytest.mark.parametrize("config", [NO_VALUES, tagged("fare")])
def test_the_mean_of_a_private_column_is_not_kept(config):
    (diagnosis,) = World(config=config).diagnose(scaled("trips.fare", 100))
    assert diagnosis.root.observed is diagnosis.root.expected is None
