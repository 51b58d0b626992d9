import pytest

from observer.config.settings import Settings
from observer.lineage.graph import Graph
from observer.metadata.owners import Ownership
from observer.metadata.tags import Tags
from observer.model.lineage import Annotation
from tests.diagnose.world import World, asset, job, short

SETTINGS = Settings.model_validate(
    {
        "connections": {"w": {"url": "duckdb:///db"}},
        "owners": {
            "exact": {"assets": ["s.trips"], "jobs": ["load_trips"]},
            "first": {"assets": ["s.t*"], "jobs": ["load_*"]},
            "Second": {"assets": ["s.t*", "s3://lake/*"]},
        },
        "exposures": [{"name": "board", "owner": "second"}],
    }
)
NOTES = [Annotation(asset(name), owners=("from dbt",)) for name in ("trips", "riders")]


@pytest.mark.parametrize(
    ("name", "owners"),
    [
        (asset("TRIPS"), ("exact",)),
        (asset("trips"), ("exact",)),
        (asset("tolls"), ("Second",)),
        (asset("riders"), ("from dbt",)),
        (asset("stations"), ()),
        ("exposure:board", ("Second",)),
        ("s3://lake/trips", ("Second",)),
    ],
)
def test_the_owner_of_an_asset(name, owners):
    assert Ownership(SETTINGS, Graph(annotations=NOTES)).of_asset(name) == owners


@pytest.mark.parametrize(
    ("name", "owners"),
    [
        ("load_trips", ("exact",)),
        ("load_tolls", ("first",)),
        ("reported", ("from airflow",)),
        ("other", ("Second",)),
    ],
)
def test_the_owner_of_a_job(name, owners):
    reported = {"reported": ["from airflow"], "load_trips": ["from airflow"]}
    assert Ownership(SETTINGS, Graph(), reported).of_job(name, [asset("tolls")]) == owners


def test_a_failed_job_goes_to_its_own_owner():
    owners = {"tables": {"assets": ["*"]}, "jobs": {"jobs": ["build_*"]}}
    world = World(t="SELECT * FROM trips", config={"owners": owners})
    assert world.diagnose(job("t"))[0].owners == ("jobs",)


def tagged_world():
    return World(
        a="SELECT lower(email) AS login, plan FROM riders WHERE email LIKE '%@%'",
        b="SELECT login || plan AS Both_, plan FROM a UNION ALL SELECT * FROM b",
        c="SELECT 1 AS x FROM a -- unresolved",
        boards={"logins": "a.login", "plans": "a.plan"},
        config={"tables": [{"name": "riders", "column_tags": {"*MAIL*": "pii"}}]},
    )


def test_a_tag_follows_values_and_not_filters():
    tags = tagged_world().metadata.tags
    assert [
        (short(t.asset), t.column, t.assumed) for t in tags.reach("pii") if t.asset != asset("b")
    ] == [
        ("riders", "email", False),
        ("a", "login", False),
        ("logins", None, False),
        ("c", None, True),
    ]
    assert tags.has(asset("b"), "both_", "pii") and tags.has(asset("c"), "x", "pii")
    assert not tags.has(asset("a"), "plan", "pii")


def test_a_tag_keeps_its_path():
    found = next(t for t in tagged_world().metadata.tags.reach("pii") if t.asset == asset("b"))
    steps = [f"{short(step.asset)}.{step.column}" for step in found.path]
    assert steps == ["riders.email", "a.login", "b.Both_"]


def test_a_tag_can_come_from_dbt():
    metadata = World().metadata
    graph = Graph(annotations=[Annotation(asset("trips"), tags=frozenset({("note", "PII")}))])
    assert Tags(metadata.entries, metadata.catalog, graph).has(asset("trips"), "note", "pii")
