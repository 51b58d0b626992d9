from dataclasses import replace

import pytest

from observer.incidents import lifecycle
from observer.model.errors import InputError
from observer.model.findings import Aspect, Kind, Silence
from observer.model.incidents import Resolution, Status
from observer.model.jobs import Run, RunState
from tests.diagnose.world import DAY, HOUR, NOW, World, asset, job, label, nulls, rows, stale

OWNERS = {"ingest": {"assets": ["trips"]}, "bi": {"assets": ["a", "b", "c"]}}


class Timeline:
    """`trips` feeds `a` and `c`, and `a` feeds `b`."""

    def __init__(self, owners=OWNERS, **options):
        models = {"a": "SELECT * FROM trips", "b": "SELECT * FROM a", "c": "SELECT * FROM trips"}
        self.world = World(**models, **options, config={"owners": owners})
        self.incidents, self.silences = {}, []

    def at(self, hours, *anomalies, due=None):
        """One cycle. Gives the news, as (incident, news)."""
        now = NOW + hours * HOUR
        previous = [
            each
            for each in self.incidents.values()
            if each.status is not Status.RESOLVED or each.resolved_at > now - lifecycle.MEMORY
        ]
        options = {"due": due, "previous": previous, "now": now, "silences": self.silences}
        diagnoses = self.world.diagnose(*anomalies, **options)
        self.changes = lifecycle.track(
            previous, diagnoses, now, len(self.incidents) + 1, self.silences
        )
        self.incidents |= {change.after.id: change.after for change in self.changes}
        return [(c.after.id, event.news) for c in self.changes for event in c.events]

    def act(self, action, *arguments):
        self.incidents[1] = action(self.incidents[1], *arguments, "sam")

    def rebuild(self, table, hours):
        start = NOW + hours * HOUR
        run = Run(f"build_{table}", "1", RunState.COMPLETE, start, start + HOUR / 10)
        self.world.job_runs[run.job] = [run]

    def root(self, number=1):
        return label(self.incidents[number].diagnosis.root)


def later(anomaly, hours):
    """The same fault, first seen so much later."""
    return replace(anomaly, bad_at=NOW + hours * HOUR, healthy_at=NOW + (hours - 1) * HOUR)


TRIPS, A, B, C = (nulls(f"{name}.note") for name in ("trips", "a", "b", "c"))


def test_an_incident_opens_once_lasts_unchanged_and_resolves():
    timeline = Timeline()
    assert timeline.at(0, TRIPS, A, B) == [(1, "opened")]
    assert timeline.at(1, TRIPS, A, B) == timeline.changes == []
    assert timeline.at(2) == [(1, "resolved")]
    assert timeline.at(3) == []


def test_tables_that_are_checked_later_join_without_news():
    timeline = Timeline()
    timeline.at(0, TRIPS, due=["trips"])
    assert timeline.at(1, TRIPS, later(A, 1), later(B, 1), due=["b"]) == []
    assert [label(each) for each in timeline.incidents[1].diagnosis.symptoms] == [
        "a.note",
        "b.note",
    ]


def test_a_late_upstream_alert_moves_the_root_and_merges_incidents():
    timeline = Timeline()
    timeline.world.unmeasurable = {"trips"}
    assert timeline.at(0, TRIPS, A, C, due=["a", "c"]) == [(1, "opened"), (2, "opened")]
    timeline.act(lifecycle.acknowledged, NOW)
    late = replace(TRIPS, bad_at=NOW + HOUR)
    assert timeline.at(1, late, A, C) == [(1, "root_moved"), (2, "merged")]
    survivor = timeline.incidents[1]
    assert (timeline.root(), survivor.diagnosis.owners) == ("trips.note", ("ingest",))
    assert survivor.status is Status.OPEN  # its new owner has acknowledged nothing
    assert timeline.incidents[2].merged_into == 1


def test_a_symptom_that_grows_past_its_cause_stays_in_its_incident():
    timeline = Timeline()
    timeline.at(0, TRIPS, A)
    assert timeline.at(1, replace(TRIPS, observed=0.1), replace(A, observed=0.6)) == []


def test_an_outage_that_changes_its_form_is_one_incident():
    timeline = Timeline()
    timeline.at(0, stale("trips"), stale("a"))
    assert timeline.at(5, later(rows("trips", 0.3), 5), later(rows("a", 0.3), 5)) == []
    assert timeline.root() == "trips:volume"


def test_another_fault_on_a_table_that_has_just_recovered_is_another_incident():
    timeline = Timeline()
    timeline.at(0, stale("trips"))
    assert timeline.at(24, nulls("trips.note", day=1)) == [(1, "resolved"), (2, "opened")]


def test_the_rest_of_one_fault_keeps_its_incident():
    timeline, fare = Timeline(), nulls("trips.fare", 0.2)
    timeline.at(0, TRIPS, fare)
    assert timeline.at(1, fare) == []
    assert timeline.root() == "trips.fare"


def test_a_fault_that_reaches_further_says_so():
    timeline = Timeline(boards={"fares": "b.fare"})
    timeline.at(0, TRIPS)
    assert timeline.at(1, TRIPS, nulls("trips.fare", 0.2)) == [(1, "widened")]
    assert timeline.changes[0].events[0].text == "Now also affects fares. Severity rose to high"


class TestRecovery:
    def recovered(self, **options):
        timeline = Timeline(**options)
        timeline.at(0, TRIPS, A, B)
        assert timeline.at(1, A, B) == []
        return timeline

    def test_symptoms_wait_for_their_rebuild_in_the_same_incident(self):
        timeline = self.recovered()
        first_line = timeline.incidents[1].diagnosis.evidence[0]
        assert (
            first_line == "Recovering: s.trips.note is healthy again; waiting for s.a and 1 more."
        )
        timeline.rebuild("a", 2)
        assert timeline.at(3, B) == []
        assert timeline.at(4) == [(1, "resolved")]

    def test_a_symptom_that_survives_its_rebuild_becomes_its_own_incident(self):
        timeline = self.recovered()
        timeline.rebuild("a", 2)
        assert timeline.at(2.5, A, B, due=["trips"]) == []  # it has not been looked at since
        assert timeline.at(3, A, B) == [(1, "resolved"), (2, "opened")]
        assert timeline.root(2) == "a.note"

    def test_with_no_runs_to_go_by_it_gets_a_day(self):
        timeline = self.recovered()
        assert timeline.at(24, A, B) == []
        assert timeline.at(28, A, B) == [(1, "resolved"), (2, "opened")]

    def test_new_rows_that_are_bad_too_need_no_wait(self):
        timeline = Timeline()
        timeline.at(0, TRIPS, A)
        next_day = replace(A, bucket=nulls("a.note", day=1).bucket)
        assert timeline.at(24, next_day) == [(1, "resolved"), (2, "opened")]

    def test_a_root_that_was_only_suspected_gives_way_without_a_new_incident(self):
        timeline = Timeline(views=["a"])
        timeline.at(0, replace(TRIPS, suspect=True), A)
        assert timeline.at(1, A) == [(1, "root_moved")]

    def test_a_view_needs_no_rebuild(self):
        timeline = Timeline(views=["a"])
        timeline.at(0, TRIPS, A)
        assert timeline.at(1, A) == [(1, "resolved"), (2, "opened")]

    def test_a_table_without_monitors_is_waited_for_too(self):
        timeline = self.recovered(unmonitored=["a"])
        assert timeline.root() == "trips.note"

    def test_a_job_that_succeeds_again_waits_for_its_table_to_be_checked(self):
        timeline = Timeline()
        timeline.at(0, job("a"), stale("a"))
        assert timeline.at(1, stale("a"), due=[]) == []
        assert timeline.at(2) == [(1, "resolved")]

    def test_a_root_that_fails_again_meanwhile_is_no_news(self):
        timeline = self.recovered()
        assert timeline.at(2, later(TRIPS, 2), A, B) == []
        assert timeline.incidents[1].diagnosis.recovered_at is None


def test_flapping_revives_the_incident_as_it_was_and_a_later_outage_is_new():
    timeline = Timeline()
    timeline.at(0, TRIPS)
    timeline.act(lifecycle.acknowledged, NOW)
    for hour in (1, 3, 5):
        assert timeline.at(hour) == [(1, "resolved")]
        assert timeline.at(hour + 1, later(TRIPS, hour + 1)) == [(1, "recurred")]
        assert timeline.incidents[1].status is Status.ACKNOWLEDGED
    timeline.at(7)
    assert timeline.at(120, nulls("trips.note", day=5)) == [(2, "opened")]


def test_a_mute_ends_on_time_and_survives_a_flap():
    timeline = Timeline()
    timeline.at(0, TRIPS)
    timeline.act(lifecycle.muted, NOW + 4 * HOUR, NOW)
    timeline.at(1)
    timeline.at(2, later(TRIPS, 2))
    assert timeline.incidents[1].status is Status.MUTED
    assert timeline.at(4, later(TRIPS, 2)) == [(1, "unmuted")]
    assert timeline.incidents[1].status is Status.OPEN


class TestResolvedByHand:
    def resolved(self):
        timeline = Timeline()
        timeline.at(0, TRIPS, A)
        timeline.act(lifecycle.resolved, NOW + HOUR)
        return timeline

    def test_the_same_anomalies_do_not_reopen_it(self):
        timeline = self.resolved()
        assert timeline.at(2, TRIPS, A, later(B, 2)) == timeline.at(3, A) == []

    def test_a_fix_that_did_not_work_is_reported_again(self):
        assert self.resolved().at(26, TRIPS, A) == [(2, "opened")]

    def test_a_job_that_fails_once_more_brings_it_back(self):
        timeline = Timeline()
        timeline.at(0, job("a"))
        timeline.act(lifecycle.resolved, NOW)
        assert timeline.at(1, job("a")) == []
        assert timeline.at(2, replace(job("a"), observed=2)) == [(1, "recurred")]

    def test_nothing_more_can_be_done_to_it(self):
        with pytest.raises(InputError, match="incident 1 is already resolved"):
            self.resolved().act(lifecycle.acknowledged, NOW)


def test_a_silence_mutes_an_open_incident_and_does_not_pass_for_a_recovery():
    timeline = Timeline()
    timeline.at(0, TRIPS, A)
    timeline.silences = [Silence(asset("trips"), NOW + HOUR, NOW + 3 * HOUR)]
    assert timeline.at(1, TRIPS, A) == [(1, "muted")]
    assert timeline.at(2, TRIPS, A) == []
    today = replace(TRIPS, bucket=nulls("trips.note", day=1).bucket)
    assert timeline.at(3, today, A) == [(1, "unmuted")]


def test_a_backfill_upstream_does_not_end_an_older_incident():
    timeline = Timeline()
    timeline.at(0, B)
    timeline.silences = [Silence(asset("trips"), NOW + HOUR, NOW + DAY)]
    assert timeline.at(2, replace(B, silenced=True)) == []
    assert timeline.incidents[1].status is Status.OPEN


class TestMerge:
    def merged(self, owners):
        """Someone has acknowledged incident 2, and then it turns out to share its cause with 1."""
        timeline = Timeline(owners=owners)
        timeline.world.unmeasurable = {"trips"}
        timeline.at(0, TRIPS, A, C, due=["a", "c"])
        timeline.incidents[2] = lifecycle.acknowledged(timeline.incidents[2], NOW + HOUR / 2, "sam")
        timeline.at(1, replace(TRIPS, bad_at=NOW + HOUR), A, C)
        return timeline.incidents[1]

    def test_it_keeps_the_acknowledgement_and_the_timeline(self):
        survivor = self.merged({"bi": {"assets": ["*"]}})
        assert survivor.status is Status.ACKNOWLEDGED
        assert [(e.merged_from, e.news, e.actor) for e in survivor.history] == [
            (None, "opened", None),
            (2, "opened", None),
            (2, "acknowledged", "sam"),
            (None, "root_moved", None),
            (None, "acknowledged", "sam"),
        ]

    def test_an_owner_who_has_heard_of_neither_is_still_alerted(self):
        survivor = self.merged(OWNERS)
        assert survivor.status is Status.OPEN
        assert "Incident 2: Acknowledged" in [event.in_full for event in survivor.timeline]


@pytest.mark.parametrize(
    "act",
    [
        lambda timeline: timeline.act(lifecycle.acknowledged, NOW),
        lambda timeline: timeline.act(lifecycle.muted, NOW + DAY, NOW),
        lambda timeline: timeline.act(lifecycle.resolved, NOW),
    ],
)
def test_reopening_takes_an_action_back_for_good(act):
    timeline = Timeline()
    timeline.at(0, TRIPS)
    act(timeline)
    timeline.act(lifecycle.reopened, NOW)
    assert timeline.at(1, TRIPS) == []
    timeline.at(2)
    timeline.at(3, later(TRIPS, 3))
    assert timeline.incidents[1].status is Status.OPEN


@pytest.mark.parametrize(
    ("root", "said"),
    [
        (TRIPS, "the new level is normal"),
        (stale("trips"), "not stale again until new data"),
        (job("trips"), "the next failure or missed run alerts"),
        (replace(TRIPS, kind=Kind.SCHEMA, aspect=Aspect.DROPPED), "the new schema"),
        (replace(TRIPS, kind=Kind.SCHEMA, aspect=Aspect.DROPPED, column=None), "meant to be gone"),
    ],
)
def test_accepting_says_what_was_accepted(root, said):
    timeline = Timeline()
    timeline.at(0, root)
    accepted = lifecycle.resolved(timeline.incidents[1], NOW, "sam", Resolution.EXPECTED)
    assert said in accepted.timeline[-1].in_full


def test_an_incident_remembers_its_worst_figure():
    timeline = Timeline()
    for hour, rate in enumerate((0.2, 0.6, 0.4, 0.1)):
        timeline.at(hour, nulls("trips.note", rate))
    timeline.at(4)
    incident = timeline.incidents[1]
    assert (incident.worst.observed, incident.diagnosis.root.observed) == (0.6, 0.1)


def test_a_fault_that_lasts_asks_once_whether_it_is_the_new_normal():
    timeline = Timeline()
    timeline.at(0, TRIPS)
    assert timeline.at(170, replace(TRIPS, lasting=True)) == [(1, "lasting")]
    assert "resolve 1 --expected" in timeline.changes[0].events[0].in_full
    assert timeline.at(171, replace(TRIPS, lasting=True)) == []
