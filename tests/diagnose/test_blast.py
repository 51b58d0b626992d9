import pytest

from observer.diagnose.propagation.blast import Origin, blast_radius
from observer.diagnose.propagation.effects import BROKEN, Effect, Harm, folded
from observer.model.findings import Aspect
from observer.model.incidents import Severity
from observer.model.scans import Metric, Reading, Stat
from tests.diagnose.world import NOW, World, asset, job, nulls, repeats, rows, short, stale, wrong

WHOLE = ()
TWO_LEFT = """SELECT fare, district, plan FROM trips
    LEFT JOIN stations USING (station_id) LEFT JOIN riders USING (rider_id)"""
CHAINED = """SELECT stars, note, district FROM ratings r LEFT JOIN trips t ON t.trip_id = r.trip_id
    LEFT JOIN stations s ON s.station_id = t.station_id"""
SUMMED_FIRST = """SELECT email, n, spent FROM riders LEFT JOIN
    (SELECT rider_id, count(*) AS n, sum(fare) AS spent FROM trips GROUP BY 1) USING (rider_id)"""
SCALAR = (
    "SELECT email, (SELECT max(fare) FROM trips t WHERE t.rider_id = r.rider_id) top FROM riders r"
)
GROUPED = (
    "SELECT district, sum(fare) takings FROM trips LEFT JOIN stations USING (station_id) GROUP BY 1"
)
MADE_INNER = "SELECT fare FROM trips LEFT JOIN stations USING (station_id) WHERE docks > 1"
SEMI = "SELECT fare FROM trips WHERE trip_id IN (SELECT trip_id FROM ratings)"
BOTH_SUMMED = """SELECT a.trip_id, spent, stars
    FROM (SELECT trip_id, sum(fare) AS spent FROM trips GROUP BY 1) a
    LEFT JOIN (SELECT trip_id, avg(stars) AS stars FROM ratings GROUP BY 1) b USING (trip_id)"""
WINDOW = "SELECT note, rank() OVER (PARTITION BY app ORDER BY fare) AS place FROM trips"


def reached(radius):
    return {short(affected.asset): affected.columns for affected in radius}


@pytest.mark.parametrize(
    ("sql", "fault", "columns"),
    [
        ("SELECT fare AS Price, note FROM trips", nulls("trips.fare"), ("Price",)),
        ("SELECT note FROM trips", nulls("trips.fare"), None),
        ("SELECT note FROM trips", rows("trips", 0.5), WHOLE),
        ("SELECT note FROM trips", job("trips", Aspect.SLOW), None),
        ("SELECT note FROM trips", job("trips"), WHOLE),
        ("SELECT note FROM trips WHERE fare > 0", wrong("trips.fare"), WHOLE),
        ("SELECT note FROM trips ORDER BY fare", wrong("trips.fare"), None),
        ("SELECT note FROM trips ORDER BY fare LIMIT 9", wrong("trips.fare"), WHOLE),
        ("SELECT app, sum(fare) s, count(*) n FROM trips GROUP BY 1", wrong("trips.fare"), ("s",)),
        ("SELECT app, count(*) n FROM trips GROUP BY 1", repeats("trips"), ("n",)),
        ("SELECT DISTINCT app FROM trips", repeats("trips"), None),
        (SEMI, rows("ratings", 2), WHOLE),
        ("SELECT count(*) n FROM trips WHERE fare > 0", repeats("trips"), ("n",)),
        ("SELECT plan FROM riders, trips WHERE fare > 0", repeats("trips"), WHOLE),
        (WINDOW, nulls("trips.app"), ("place",)),
        (TWO_LEFT, stale("stations"), ("district",)),
        (TWO_LEFT, nulls("trips.rider_id"), ("plan",)),
        (TWO_LEFT, rows("stations", 2), WHOLE),
        (CHAINED, rows("trips", 0.5), ("note", "district")),
        (CHAINED, rows("stations", 0.5), ("district",)),
        (SUMMED_FIRST, rows("trips", 2), ("n", "spent")),
        (SUMMED_FIRST, stale("trips"), ("n", "spent")),
        (BOTH_SUMMED, stale("ratings"), ("stars",)),
        (BOTH_SUMMED, rows("ratings", 2), ("stars",)),
        (BOTH_SUMMED, nulls("ratings.trip_id"), ("stars",)),
        (SCALAR, rows("trips", 2), ("top",)),
        (GROUPED, rows("stations", 0.5), WHOLE),
        (MADE_INNER, nulls("trips.station_id"), WHOLE),
    ],
)
def test_the_columns_that_a_fault_reaches(sql, fault, columns):
    (diagnosis,) = World(t=sql).diagnose(fault)
    assert reached(diagnosis.blast_radius).get("t") == columns


def test_it_runs_out_to_the_dashboards_that_use_the_column_with_their_owners():
    world = World(
        a="SELECT * FROM trips",
        b="SELECT fare AS price, note FROM a",
        views=["a"],
        boards={"prices": "b.price", "notes": "b.note", "everything": "b"},
        config={"owners": {"bi": {"assets": ["b", "prices"]}}},
    )
    (diagnosis,) = world.diagnose(nulls("trips.fare"))
    assert [(short(a.asset), a.type, a.hops, a.owners) for a in diagnosis.blast_radius] == [
        ("a", "view", 1, ()),
        ("b", "table", 2, ("bi",)),
        ("everything", "dashboard", 3, ()),
        ("prices", "dashboard", 3, ("bi",)),
    ]
    assert [short(name) for name in diagnosis.path] == ["trips", "a", "b", "everything"]


def test_a_symptom_confirms_what_was_only_possible():
    models = {
        "a": "SELECT fare, stars FROM trips LEFT JOIN ratings USING (trip_id)",
        "b": "SELECT fare FROM a",
        "c": "SELECT fare FROM a",
    }
    world = World(**models, unmonitored=["a", "c"])
    world.unmeasurable = {"a"}
    (alone,) = world.diagnose(rows("ratings", 0.3))
    assert reached(alone.blast_radius) == {"a": ("stars",)}
    (confirmed,) = world.diagnose(rows("ratings", 0.3), rows("b", 0.5))
    assert reached(confirmed.blast_radius) == {"a": WHOLE, "b": WHOLE, "c": WHOLE}


def test_extra_rows_that_a_probe_finds_to_be_copies_stop_at_distinct():
    world = World(a="SELECT * FROM trips", b="SELECT DISTINCT app FROM a")
    faults = rows("trips", 2), rows("a", 2)
    assert reached(world.diagnose(*faults)[0].blast_radius) == {"a": WHOLE, "b": WHOLE}
    repeated = Reading(2000, None, {Metric(Stat.DUPLICATES, ("trip_id",)): 1000})
    world.readings = [Reading(7000, None, {}), repeated]
    assert reached(world.diagnose(*faults)[0].blast_radius) == {"a": WHOLE}


def test_unresolved_lineage_is_assumed_to_carry_everything_and_marked():
    world = World(
        a="SELECT 1 AS x FROM trips -- unresolved", b="SELECT x FROM a", c="SELECT note FROM trips"
    )

    def assumed(fault):
        return {short(each.asset): each.assumed for each in world.diagnose(fault)[0].blast_radius}

    assert assumed(nulls("trips.note")) == {"a": True, "b": True, "c": False}
    assert assumed(stale("trips")) == {"a": False, "b": False, "c": False}


@pytest.mark.parametrize(
    ("old", "expected"),
    [
        ("SELECT fare, note, app FROM trips", {"fares", "notes", "apps"}),
        ("SELECT fare, lower(note) AS note, app FROM trips WHERE app > ''", {"fares", "notes"}),
        ("SELECT * REPLACE ('' AS app) FROM trips WHERE app > ''", {"fares", "apps"}),
        ("SELECT fare + 1 AS fare, note, app FROM trips WHERE app > ''", {"fares"}),
    ],
)
def test_an_edit_reaches_all_that_it_changed_though_monitors_see_one_column(old, expected):
    world = World(
        t="SELECT fare, note, app FROM trips WHERE app > ''",
        boards={"fares": "t.fare", "notes": "t.note", "apps": "t.app"},
        edits={"t": (old, NOW)},
    )
    (diagnosis,) = world.diagnose(nulls("t.fare"))
    assert set(reached(diagnosis.blast_radius)) == expected


def test_a_cycle_lists_each_table_once_and_never_the_root():
    world = World(a="SELECT * FROM trips UNION ALL FROM b UNION ALL FROM a", b="SELECT * FROM a")
    (diagnosis,) = world.diagnose(rows("a", 2))
    assert [short(each.asset) for each in diagnosis.blast_radius] == ["b"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (BROKEN, {"star", "named", "after", "other", "board"}),
        (Effect(Harm.GONE, folded("FARE")), {"star", "named", "after", "board"}),
        (Effect(Harm.GONE, "note"), {"star", "other"}),
        (Effect(Harm.RETYPED, "fare"), {"star", "named"}),
    ],
)
def test_the_reach_of_a_schema_change(change, expected):
    world = World(
        star="SELECT * FROM trips",
        named="SELECT fare, app FROM star",
        after="SELECT app FROM named",
        other="WITH unused AS (SELECT note, app FROM trips) SELECT app FROM unused",
        boards={"board": "after.app"},
    )
    assert set(reached(blast_radius(world.metadata, [Origin(asset("trips"), change)]))) == expected


@pytest.mark.parametrize(
    ("fault", "tables", "severity"),
    [
        (nulls("trips.fare", 0.3), [], Severity.HIGH),
        (nulls("trips.fare", 0.04), [], Severity.MEDIUM),
        (nulls("trips.note", 0.3), [], Severity.MEDIUM),
        (nulls("trips.note", 0.04), [], Severity.LOW),
        (job("t", Aspect.SLOW), [], Severity.LOW),
        (job("t"), [], Severity.HIGH),
        (stale("trips"), [{"name": "trips", "severity": "low"}], Severity.LOW),
    ],
)
def test_severity_follows_size_and_reach_unless_it_is_stated(fault, tables, severity):
    world = World(t="SELECT * FROM trips", boards={"b": "t.fare"}, config={"tables": tables})
    assert world.diagnose(fault)[0].severity is severity


def test_a_symptom_in_a_table_of_high_severity_raises_the_incident():
    world = World(
        t="SELECT * FROM trips", config={"tables": ["*", {"name": "t", "severity": "high"}]}
    )
    (diagnosis,) = world.diagnose(nulls("trips.note", 0.04), nulls("t.note", 0.04))
    assert diagnosis.severity is Severity.HIGH
