"""What holds for any graph, cycles included, and any anomalies on it."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from observer.diagnose.investigate import investigate
from observer.incidents.lifecycle import track
from observer.lineage.graph import Graph
from observer.lineage.loading import Lineage
from observer.metadata.snapshot import Metadata
from observer.model.findings import Aspect
from observer.model.incidents import Status
from observer.model.lineage import ColumnEdge, Derivation, Input, Role
from tests.diagnose.world import (
    HOUR,
    NOW,
    World,
    asset,
    dropped,
    job,
    nulls,
    repeats,
    rows,
    stale,
    wrong,
)

NAMES = [f"t{n}" for n in range(6)]
BASE = dict.fromkeys(NAMES, "SELECT note, app FROM trips")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=50)

tables, columns = st.sampled_from(NAMES), st.sampled_from(["note", "app"])
edges = st.builds(ColumnEdge, columns, columns | st.none(), st.sampled_from(Role))
flags = dict.fromkeys(["optional", "filtered", "negated", "unioned", "grouped"], st.booleans())
reads = st.builds(Input, tables.map(asset), st.frozensets(edges, max_size=4), **flags)
derivations = st.lists(
    st.builds(Derivation, tables.map(asset), st.tuples(reads)), min_size=3, max_size=12
)
details = {"day": st.integers(-1, 0), "suspect": st.sampled_from([False, False, True])}
in_columns = st.builds("{}.{}".format, tables, columns)
anomalies = st.lists(
    st.one_of(
        st.builds(rows, tables, st.sampled_from([0, 0.5, 2]), **details),
        *(st.builds(kind, tables, **details) for kind in (stale, repeats)),
        *(st.builds(kind, in_columns, **details) for kind in (nulls, wrong, dropped)),
        st.builds(
            job, tables, st.sampled_from([Aspect.FAILED, Aspect.MISSED, Aspect.SLOW]), **details
        ),
    ),
    min_size=2,
    max_size=10,
    unique_by=lambda anomaly: anomaly.key,
)
METADATA = World(**BASE, unmonitored=NAMES[:2]).metadata


def world_of(lineage):
    world = World()
    world.columns |= {name: ["note", "app"] for name in NAMES}
    world.metadata = Metadata(
        METADATA.settings,
        METADATA.entries,
        METADATA.catalog,
        (),
        Lineage(Graph(lineage), METADATA.job_outputs, {}, (), ()),
    )
    world.metadata.monitored = METADATA.monitored
    return world


@seeded
@given(derivations, anomalies)
def test_every_alert_is_in_exactly_one_incident_downstream_of_its_root(lineage, found):
    world = world_of(lineage)
    diagnoses = world.diagnose(*found)
    held = Counter(anomaly.key for each in diagnoses for anomaly in each.anomalies)
    assert all(held[anomaly.key] == 1 for anomaly in found if world.metadata.alerts(anomaly))
    for each in diagnoses:
        radius = [affected.asset for affected in each.blast_radius]
        assert len(radius) == len(set(radius)) and each.root.asset not in radius
        assert {symptom.asset for symptom in each.symptoms} <= {each.root.asset, *radius}
        assert set(radius) <= world.metadata.graph.downstream([each.root.asset])
        for affected in each.blast_radius:
            assert (affected.path[0], affected.path[-1]) == (each.root.asset, affected.asset)


@seeded
@given(derivations, anomalies, st.randoms(use_true_random=False))
def test_the_order_of_anomalies_and_of_lineage_does_not_matter(lineage, found, random):
    first = world_of(lineage)
    first.diagnose(*found, due=NAMES)
    second = world_of(random.sample(lineage, len(lineage)))
    second.states = first.states
    shuffled = random.sample(found, len(found))
    assert investigate(first.metadata, found, first, [], NOW) == investigate(
        second.metadata, shuffled, second, [], NOW
    )


@seeded
@given(derivations, st.lists(anomalies, min_size=1, max_size=3))
def test_incidents_settle_hold_every_alert_once_and_end_with_the_faults(lineage, nights):
    world, incidents, now = world_of(lineage), {}, NOW

    def cycle(found):
        previous = list(incidents.values())
        diagnoses = world.diagnose(*found, due=NAMES, previous=previous, now=now)
        changes = track(previous, diagnoses, now, len(incidents) + 1)
        incidents.update((change.after.id, change.after) for change in changes)
        return [event for change in changes for event in change.events]

    for found in nights:
        now += HOUR
        cycle(found)
        assert cycle(found) == []
        unresolved = (each for each in incidents.values() if each.status is not Status.RESOLVED)
        held = Counter(a.key for each in unresolved for a in each.diagnosis.anomalies)
        assert all(held[anomaly.key] == 1 for anomaly in found if world.metadata.alerts(anomaly))
    cycle([])
    assert all(each.status is Status.RESOLVED for each in incidents.values())
