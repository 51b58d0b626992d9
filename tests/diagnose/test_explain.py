from dataclasses import replace

import pytest

from observer.model.findings import Aspect, Silence
from observer.model.jobs import Run, RunState
from tests.diagnose.world import (
    DAY,
    HOUR,
    MIDNIGHT,
    NOW,
    World,
    asset,
    dropped,
    job,
    label,
    nulls,
    reformatted,
    repeats,
    rows,
    scaled,
    stale,
    wrong,
)

COPY = "SELECT trip_id, fare AS price, trim(note) AS remark, began_at FROM trips"
STAR = "SELECT * FROM trips"
FILTER = "SELECT trip_id, fare FROM trips WHERE app = 'kiosk'"
INNER = "SELECT trip_id, fare, district FROM trips JOIN stations USING (station_id)"
LEFT = "SELECT trip_id, fare, district FROM trips LEFT JOIN stations USING (station_id)"
ANTI = "SELECT fare FROM trips t WHERE NOT EXISTS (FROM ratings r WHERE r.trip_id = t.trip_id)"
LEFT_ANTI = "SELECT fare FROM trips t LEFT JOIN ratings r USING (trip_id) WHERE r.trip_id IS NULL"
SUM = "SELECT app, sum(fare) AS takings, count(*) AS n FROM trips GROUP BY app"
UNION = "SELECT trip_id FROM trips UNION ALL SELECT trip_id FROM ratings"
MIXED = "SELECT fare FROM trips UNION ALL SELECT stars FROM ratings"
DIFFERENCE = "SELECT fare - coalesce(stars, 0) AS gap FROM trips LEFT JOIN ratings USING (trip_id)"
FILLED = "SELECT coalesce(fare, 0) AS price FROM trips"
UNRESOLVED = "SELECT 1 AS anything FROM trips -- unresolved"

EXPLAINED = [
    (COPY, stale("trips"), stale("t")),
    (COPY, stale("trips"), rows("t", 0.1)),
    (COPY, rows("trips", 0.5), rows("t", 0.45)),
    (COPY, rows("trips", 2), repeats("t")),
    (COPY, repeats("trips"), rows("t", 2)),
    (COPY, nulls("trips.note"), nulls("t.remark")),
    (COPY, wrong("trips.fare"), wrong("t.price")),
    (COPY, wrong("trips.note", Aspect.CORRUPTED), wrong("t.remark", Aspect.CORRUPTED)),
    (COPY, nulls("trips.began_at", 0.5), rows("t", 0.5)),
    (COPY, dropped("trips.fare"), job("t")),
    (COPY, replace(dropped("trips.fare"), healthy_at=NOW, bad_at=NOW), job("t")),
    (COPY, dropped("trips.FARE", Aspect.RENAMED), stale("t")),
    (COPY, dropped("trips.fare", Aspect.RETYPED), dropped("t.price", Aspect.RETYPED)),
    (COPY, dropped("trips.fare", Aspect.RETYPED), job("t")),
    (COPY, dropped("trips"), job("t")),
    (COPY, rows("trips", 2), job("t", Aspect.SLOW)),
    (COPY, replace(job("trips", Aspect.SLOW), observed=7200), job("t", Aspect.MISSED)),
    (COPY, job("trips"), job("t", Aspect.MISSED)),
    (COPY, job("trips", Aspect.OVERRUNNING), stale("t")),
    (COPY, job("trips"), job("t", error="no partition of trips for today")),
    (COPY, nulls("trips.fare"), job("t", error='null value in column "price"')),
    (COPY, rows("trips", 2), job("t", error="UNIQUE constraint failed")),
    (STAR, dropped("trips.fare"), dropped("t.fare")),
    (STAR, dropped("trips.vanished"), dropped("t.vanished")),
    (FILTER, rows("trips", 0.7), rows("t", 0.1)),
    (FILTER, rows("trips", 0.5), stale("t")),
    (FILTER, nulls("trips.app"), rows("t", 0.6)),
    (INNER, nulls("trips.station_id", 0.5), rows("t", 0.5)),
    (INNER, rows("stations", 2), rows("t", 2)),
    (INNER, stale("stations"), rows("t", 0.7)),
    (LEFT, nulls("trips.station_id"), nulls("t.district")),
    (LEFT, rows("stations", 0.5), nulls("t.district", 0.5)),
    (LEFT, stale("stations"), nulls("t.district", 1.0)),
    (LEFT, rows("stations", 2), rows("t", 2)),
    (ANTI, rows("ratings", 0.2), rows("t", 3)),
    (ANTI, nulls("ratings.trip_id"), rows("t", 2)),
    (LEFT_ANTI, nulls("trips.trip_id"), rows("t", 2)),
    (LEFT_ANTI.replace("r.trip_id IS", "r.stars IS"), rows("ratings", 0.2), rows("t", 2)),
    (FILLED, wrong("trips.fare"), scaled("t.price", 100)),
    (DIFFERENCE, rows("ratings", 0.3), scaled("t.gap", 300_000)),
    (DIFFERENCE.replace("LEFT", "FULL"), rows("ratings", 0.3), scaled("t.gap", 300_000)),
    (
        f"{INNER} UNION ALL SELECT 1, stars, '' FROM ratings",
        rows("stations", 0.6),
        scaled("t.fare", 0.5),
    ),
    (FILTER, nulls("trips.fare"), scaled("t.fare", 1.6)),
    (INNER, reformatted("stations.station_id"), rows("t", 0.1)),
    (LEFT, reformatted("trips.station_id"), nulls("t.district", 1.0)),
    (SUM, rows("trips", 0.3), scaled("t.takings", 0.3)),
    (SUM, rows("trips", 2), scaled("t.n", 2)),
    (SUM, nulls("trips.app", 0.03), nulls("t.app", 0.25)),
    (SUM, nulls("trips.fare", 0.6), scaled("t.takings", 0.4)),
    (SUM, rows("trips", 0.88, suspect=True), rows("t", 0.5)),
    (UNION, rows("ratings", 0.2), rows("t", 0.7)),
    (MIXED, stale("ratings"), scaled("t.fare", 0.3)),
    (UNION, stale("ratings"), rows("t", 0.6)),
    (FILLED, nulls("trips.fare"), wrong("t.price", Aspect.ZEROS)),
    (UNRESOLVED, nulls("trips.note"), nulls("t.anything")),
]

UNRELATED = [
    (COPY, nulls("trips.note"), rows("t", 2)),
    (COPY, nulls("trips.note"), nulls("t.price")),
    (COPY, nulls("trips.note"), wrong("t.remark", Aspect.CORRUPTED)),
    (COPY, nulls("trips.note", 0.05), nulls("t.remark", 0.8)),
    (COPY, rows("trips", 0.5), rows("t", 2)),
    (COPY, rows("trips", 2), rows("t", 0.5)),
    (COPY, rows("trips", 0.98), rows("t", 0.1)),
    (COPY, rows("trips", 0.5), rows("t", 0.2)),
    (COPY, rows("trips", 0.3), rows("t", 0.6)),
    (COPY, rows("trips", 0.5), nulls("t.price")),
    (COPY, rows("trips", 0.5), job("t", Aspect.SLOW)),
    (COPY, dropped("trips.app"), job("t")),
    (COPY, stale("trips"), job("t", error="out of memory")),
    (COPY, job("trips"), job("t")),
    (COPY, job("trips", Aspect.SLOW), rows("t", 0.5)),
    (COPY, job("trips", Aspect.SLOW), job("t", Aspect.MISSED)),
    (COPY, replace(rows("trips", 2), observed=12, expected=6), job("t", Aspect.SLOW)),
    (COPY, nulls("trips.note", day=0), nulls("t.remark", day=-1)),
    (COPY, stale("trips", day=0), stale("t", day=-1)),
    (COPY, job("trips", day=0), stale("t", day=-1)),
    (COPY, wrong("trips.fare"), scaled("t.price", 100)),
    (COPY, scaled("trips.fare", 100), nulls("t.price")),
    (COPY, scaled("trips.fare", 100), scaled("t.price", 10_000)),
    (FILTER, nulls("trips.fare"), wrong("t.fare", Aspect.ZEROS)),
    (MIXED, rows("trips", 2), wrong("t.fare", rate=0.6)),
    (INNER, nulls("trips.note"), rows("t", 0.5)),
    (INNER, nulls("trips.station_id"), rows("t", 2)),
    (LEFT, nulls("trips.station_id"), rows("t", 0.5)),
    (LEFT, rows("stations", 0.5), nulls("t.fare")),
    (SUM, rows("trips", 0.5), scaled("t.takings", 40)),
    (SUM, repeats("trips"), rows("t", 2)),
    (SUM, rows("trips", 2), scaled("t.takings", 100)),
    (SUM, rows("trips", 0.5), wrong("t.takings", rate=0.9)),
    (SUM, wrong("trips.fare"), scaled("t.n", 3)),
    ("SELECT fare FROM trips ORDER BY app", nulls("trips.app"), rows("t", 0.5)),
]


def named(value):
    return value[-24:] if isinstance(value, str) else f"{label(value)}-{value.aspect}"


@pytest.mark.parametrize(("sql", "upstream", "downstream"), EXPLAINED, ids=named)
def test_it_could_have_caused_it(sql, upstream, downstream):
    assert World(t=sql).grouping(upstream, downstream) == {label(upstream): {label(downstream)}}


@pytest.mark.parametrize(("sql", "upstream", "downstream"), UNRELATED, ids=named)
def test_it_could_not_have_caused_it(sql, upstream, downstream):
    expected = {label(upstream): set(), label(downstream): set()}
    assert World(t=sql).grouping(upstream, downstream) == expected


def test_effects_change_kind_on_their_way_through_tables_that_cannot_be_measured():
    world = World(
        a="SELECT station_id AS place, fare FROM trips",
        b="SELECT district, fare FROM a JOIN stations ON station_id = place",
        c="SELECT district, sum(fare) AS takings FROM b GROUP BY 1",
        unmonitored=["a", "b"],
    )
    world.unmeasurable = {"a", "b"}
    found = world.grouping(nulls("trips.station_id", 0.6), scaled("c.takings", 0.4))
    assert found == {"trips.station_id": {"c.takings"}}


@pytest.mark.parametrize(
    ("upstream", "between", "downstream"),
    [
        (rows("trips", 0.3), rows("a", 0.3, suspect=True), rows("b", 0.3)),
        (nulls("trips.fare"), nulls("a.fare", suspect=True), nulls("b.fare")),
        (stale("trips"), stale("a", suspect=True), stale("b")),
    ],
)
def test_a_sound_table_between_breaks_the_chain_and_a_suspect_does_not(
    upstream, between, downstream
):
    def roots(*anomalies):
        return list(World(a=STAR, b="SELECT * FROM a").grouping(*anomalies))

    assert len(roots(upstream, downstream)) == 2
    assert roots(upstream, between, downstream) == [label(upstream)]


def test_nulls_that_were_filled_in_still_explain_new_groups():
    world = World(
        a="SELECT coalesce(app, '?') AS app FROM trips",
        b="SELECT app, count(*) n FROM a GROUP BY 1",
    )
    assert world.grouping(nulls("trips.app"), rows("b", 1.4)) == {"trips.app": {"b:volume"}}


def test_a_broken_view_fails_its_readers_and_a_table_that_was_not_rebuilt_does_not():
    models = {"a": COPY, "b": "SELECT trip_id FROM a"}
    faults = dropped("trips.fare"), job("b")
    assert len(World(views=["a"], **models).grouping(*faults)) == 1
    assert len(World(**models).grouping(*faults)) == 2


def test_a_job_that_ran_holds_back_no_other():
    world = World(a=STAR, b="SELECT * FROM a")
    found = world.grouping(stale("trips"), stale("a"), job("b", Aspect.MISSED), stale("b"))
    assert found == {"trips:freshness": {"a:freshness"}, "build_b": {"b:freshness"}}


@pytest.mark.parametrize(
    "anomalies",
    [
        [job("t"), stale("t")],
        [job("t", Aspect.OVERRUNNING), rows("t", 0.2)],
        [dropped("t.fare"), nulls("t.note")],
        [repeats("t"), rows("t", 2), job("t", Aspect.SLOW)],
        [rows("t", 1.3), nulls("t.note", 0.2)],
        [nulls("t.note", 0.9), nulls("t.app", 0.2)],
        [job("t", day=-1), stale("t", day=0)],
    ],
    ids=lambda anomalies: label(anomalies[0]),
)
def test_one_fault_on_one_table_is_named_by_its_most_telling_anomaly(anomalies):
    expected = {label(anomalies[0]): {label(each) for each in anomalies[1:]}}
    assert World(t=STAR).grouping(*anomalies[::-1]) == expected


@pytest.mark.parametrize(
    "anomalies",
    [
        [nulls("t.note", day=-3), wrong("t.fare")],
        [nulls("t.note", day=-1), job("t")],
        [nulls("t.note"), job("t", Aspect.SLOW)],
    ],
)
def test_unrelated_faults_on_one_table_stay_apart(anomalies):
    assert len(World(t=STAR).grouping(*anomalies)) == 2


def test_two_faults_on_one_path_each_keep_their_own_symptoms():
    found = World(a=STAR, b="SELECT * FROM a").grouping(
        nulls("trips.note"), nulls("a.note"), nulls("b.note"), rows("a", 2), rows("b", 2)
    )
    assert found == {"trips.note": {"a.note", "b.note"}, "a:volume": {"b:volume"}}


def test_losing_rows_moves_a_null_rate_only_as_far_as_arithmetic_allows():
    def roots(rate):
        lost = rows("trips", 0.4), rows("t", 0.4)
        return len(World(t=STAR).grouping(*lost, nulls("t.note", rate, usually=0.2)))

    assert (roots(0.5), roots(0.95)) == (1, 2)


def test_a_rewritten_past_is_timed_by_checks_and_not_by_buckets():
    symptom = rows("t", 2, since=MIDNIGHT - 60 * DAY)
    assert len(World(t=INNER).grouping(rows("stations", 2), symptom)) == 1
    later = rows("stations", 2, since=MIDNIGHT - 60 * DAY)
    assert len(World(t=INNER).grouping(later, rows("t", 2, day=-1))) == 2


def test_a_cause_whose_bucket_was_still_open_can_be_seen_after_its_symptom():
    start = MIDNIGHT - 12 * HOUR
    hourly = rows("t", 0.1, since=start, bucket=(start, start + HOUR), bad_at=start + HOUR)
    daily = rows("trips", 0.55, healthy_at=MIDNIGHT - HOUR)
    assert World(t=STAR).grouping(daily, hourly) == {"trips:volume": {"t:volume"}}


def test_a_cause_whose_rows_were_not_yet_due_can_be_seen_after_its_symptom():
    late = nulls("trips.note", healthy_at=NOW, bad_at=NOW + 2 * HOUR)
    assert World(t=STAR).grouping(late, nulls("t.note")) == {"trips.note": {"t.note"}}


def test_a_table_whose_sql_just_changed_is_not_excused_by_a_suspect():
    anomalies = rows("trips", 0.85, suspect=True), rows("t", 0.75)
    assert list(World(t=FILTER).grouping(*anomalies)) == ["trips:volume"]
    edited = World(t=FILTER, edits={"t": ("SELECT trip_id, fare FROM trips", NOW)})
    assert list(edited.grouping(*anomalies)) == ["t:volume"]


def test_an_edit_of_the_very_column_is_blamed_unless_the_fault_merely_passes_through():
    def roots(rate):
        edits = {"t": ("SELECT fare FROM trips", NOW)}
        world = World(t="SELECT 10 - fare AS fare FROM trips", edits=edits)
        return len(world.grouping(wrong("trips.fare", rate=0.6), wrong("t.fare", rate=rate)))

    assert (roots(0.6), roots(0.2)) == (1, 2)


def test_a_fault_that_comes_through_a_formula_unchanged_explains_no_other_there():
    found = World(t=FILLED).grouping(wrong("trips.fare"), wrong("t.price"), scaled("t.price", 100))
    assert found == {"trips.fare": {"t.price"}, "t.price": set()}


def test_lost_rows_can_turn_a_difference_of_totals_negative():
    world = World(a=SUM, b="SELECT takings - n AS margin FROM a", unmonitored=["a"])
    assert len(world.grouping(rows("trips", 0.5), wrong("b.margin", rate=1.0))) == 1


@pytest.mark.parametrize(
    ("upstream", "between", "downstream"),
    [
        (rows("trips", 0.4), [], rows("b", 0.4)),
        (nulls("trips.fare"), [], nulls("b.fare")),
        (nulls("trips.fare"), [nulls("a.fare", 0.01, suspect=True, bucket=None)], nulls("b.fare")),
    ],
)
def test_one_bad_day_passes_through_a_table_that_is_measured_whole(upstream, between, downstream):
    world = World(
        a="SELECT fare, began_at AS began FROM trips", b="SELECT fare, began AS began_at FROM a"
    )
    assert world.grouping(upstream, *between, downstream) == {label(upstream): {label(downstream)}}


def test_a_loss_of_rows_that_is_no_alert_still_explains_a_shifted_mean():
    found = World(t=INNER).grouping(
        reformatted("trips.station_id"), rows("t", 0.45, suspect=True), scaled("t.fare", 1.7)
    )
    assert found == {"trips.station_id": {"t.fare"}}


def test_an_edited_join_that_shows_in_one_column_may_have_changed_the_others():
    models = {"a": LEFT, "b": "SELECT district, sum(fare) AS takings FROM a GROUP BY 1"}
    anomalies = nulls("a.trip_id"), scaled("b.takings", 0.05)
    assert len(World(**models).grouping(*anomalies)) == 2
    edits = {"a": (LEFT.replace("USING (station_id)", "ON docks = rider_id"), NOW)}
    assert World(**models, edits=edits).grouping(*anomalies) == {"a.trip_id": {"b.takings"}}


def test_a_new_spelling_alone_is_no_incident_and_an_old_one_explains_nothing():
    world = World(t=INNER)
    assert world.grouping(reformatted("stations.station_id")) == {}
    found = world.grouping(reformatted("stations.station_id", day=-5), rows("t", 0.1))
    assert found == {"t:volume": set()}


class TestJustUnderTheThresholdAfterAnEdit:
    slight = rows("t", 0.85, suspect=True)

    def roots(self, old, *anomalies, **options):
        return list(World(t=INNER, edits={"t": (old, NOW)}, **options).grouping(*anomalies))

    def test_is_an_incident(self):
        assert self.roots(LEFT, self.slight) == ["t:volume"]

    def test_is_one_in_any_column_if_other_rows_are_selected_and_it_is_far_off(self):
        assert self.roots(LEFT, scaled("t.fare", 0.3, suspect=True)) == ["t.fare"]
        assert self.roots(LEFT, scaled("t.fare", 0.8, suspect=True)) == []

    def test_unless_the_edit_touched_something_else(self):
        assert self.roots(INNER.replace("fare", "-fare AS fare"), self.slight) == []

    def test_unless_an_input_is_off_as_well(self):
        assert self.roots(LEFT, self.slight, rows("trips", 0.85, suspect=True)) == []

    def test_unless_the_table_has_no_monitors(self):
        assert self.roots(LEFT, self.slight, unmonitored=["t"]) == []

    def test_unless_it_looks_like_a_repair(self):
        fewer = replace(nulls("t.fare", 0.0, usually=0.2, suspect=True), aspect=Aspect.LOW)
        assert self.roots(INNER.replace("fare", "nullif(fare, 0) AS fare"), fewer) == []


def test_a_count_in_between_overrules_a_guess_from_further_up():
    world = World(a=FILTER, b="SELECT * FROM a")
    found = world.grouping(wrong("trips.app", Aspect.CORRUPTED), rows("a", 0.3), rows("b", 0.6))
    assert found == {"trips.app": {"a:volume"}, "b:volume": set()}


def test_lost_rows_in_one_input_and_extra_in_another_explain_what_is_left():
    found = World(t=LEFT).grouping(rows("trips", 0.3), rows("stations", 2), rows("t", 0.6))
    assert found == {"trips:volume": {"t:volume"}, "stations:volume": set()}


def test_in_a_cycle_the_fault_is_where_it_came_in():
    world = World(b="SELECT * FROM trips UNION ALL SELECT * FROM a", a="SELECT * FROM b")
    found = world.grouping(rows("a", 0.5), rows("b", 0.5), rows("trips", 0.5))
    assert found == {"trips:volume": {"a:volume", "b:volume"}}


def test_a_table_that_reads_itself_does_not_explain_itself():
    world = World(t="SELECT * FROM trips UNION ALL SELECT * FROM t")
    assert world.grouping(rows("t", 2)) == {"t:volume": set()}


def test_a_job_that_writes_two_tables_is_one_cause_and_can_be_a_symptom_through_either():
    world = World(a=STAR, b="SELECT stars FROM ratings")
    failure = replace(job("a", outputs=(asset("a"), asset("b"))), asset=None)
    effects = failure, stale("a"), stale("b")
    assert world.grouping(*effects) == {"build_a": {"a:freshness", "b:freshness"}}
    (diagnosis,) = world.diagnose(failure)  # it names no table, so its blast radius must
    assert [each.asset for each in diagnosis.blast_radius] == [asset("a"), asset("b")]
    for cause in (dropped("ratings.stars"), dropped("trips")):
        assert list(world.grouping(cause, *effects)) == [label(cause)]


def test_a_dag_that_fails_with_its_task_is_no_second_incident():
    world = World(t=STAR)
    dag = replace(job("t"), asset=None, outputs=(), job="nightly")
    assert len(world.grouping(dag, job("t"))) == 2
    world.job_runs["build_t"] = [Run("build_t", "1", RunState.FAILED, NOW, NOW, parent="nightly")]
    assert world.grouping(dag, job("t")) == {"build_t": {"nightly"}}


def test_a_dag_that_never_began_is_the_root_of_all_its_tasks():
    owners = {"owners": {"bi": {"assets": ["*"]}}}
    world = World(a=STAR, b="SELECT * FROM ratings", c="SELECT * FROM b", config=owners)
    for name in ("build_a", "build_b"):
        world.job_runs[name] = [Run(name, "1", RunState.COMPLETE, NOW, NOW, parent="nightly")]
    tasks = job("a", Aspect.MISSED), job("b", Aspect.MISSED)
    dag = replace(tasks[0], asset=None, outputs=(), job="nightly")
    (diagnosis,) = world.diagnose(dag, *tasks, stale("c"))
    assert (diagnosis.root.job, diagnosis.owners, len(diagnosis.symptoms)) == (
        "nightly",
        ("bi",),
        3,
    )
    assert [each.asset for each in diagnosis.blast_radius] == [asset(name) for name in "abc"]


class TestSilence:
    silence = Silence(asset("a"), NOW - HOUR, NOW + HOUR)

    def grouping(self, *anomalies, now=NOW):
        world = World(a=STAR, b="SELECT * FROM a", c=STAR)
        return world.grouping(*anomalies, silences=[self.silence], now=now)

    def test_covers_the_table_and_what_is_made_from_it(self):
        assert self.grouping(rows("a", 5), rows("b", 5), nulls("b.note")) == {}

    def test_covers_downstream_though_the_table_itself_shows_nothing(self):
        assert self.grouping(rows("b", 5)) == {}

    def test_spares_other_tables_and_older_faults(self):
        found = self.grouping(rows("c", 5), nulls("b.note", day=-1), nulls("trips.fare"))
        assert set(found) == {"c:volume", "b.note", "trips.fare"}

    def test_ends_except_for_the_buckets_that_it_overlaps(self):
        assert self.grouping(rows("a", 5, day=1), now=NOW + DAY) == {}
        assert list(self.grouping(rows("a", 5, day=2), now=NOW + 2 * DAY)) == ["a:volume"]
