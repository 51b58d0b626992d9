import copy
import json
from contextlib import closing
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from observer.config.urls import parse_url
from observer.lineage.intake import ingest_files
from observer.lineage.readers import documents
from observer.store.database import Store
from observer.store.jobs import runs_of
from tests.lineage.readers.dbt_project import artifacts
from tests.lineage.readers.events import column_lineage, dataset, event, field
from tests.lineage.readers.site import START, Site

EVENTS = [event("START", job="läuft"), event("COMPLETE", 7, job="läuft")]
LINES = [json.dumps(each, ensure_ascii=False) for each in EVENTS]


def ingest(site, content):
    site.write("events.json", content)
    return ingest_files(site.store, [site.folder / "events.json"], keep_values=True, now=START)


def durations(site):
    with site.store.read() as db:
        found = runs_of(db, "läuft", START + timedelta(days=1))
    return [run.ended_at - run.started_at for run in found]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(LINES),
        "\r\n\r\n".join(LINES) + "\r\n",
        "".join(LINES),
        ",\n".join(LINES),
        "\n".join(f"  {line}" for line in LINES),
        "\n".join(f"\ufeff{line}" for line in LINES),
        "\n".join(LINES).encode("utf-16"),
        json.dumps(EVENTS),
        json.dumps(EVENTS, indent="\t"),
        json.dumps(EVENTS, indent=0),
        "\n".join(json.dumps(each, indent=2) for each in EVENTS),
        "\n".join(json.dumps([each]) for each in EVENTS),
        "\n".join(LINES).replace("COMPLETE", "complete").replace("+00:00", ""),
        "\n".join(LINES).replace("T06:07:00+00:00", " 08:07:00.000000000+0200"),
    ],
    ids=range(14),
)
def test_files_as_people_save_them(site, content):
    receipt = ingest(site, content)
    assert (receipt.accepted, receipt.refusals) == (2, ())
    assert durations(site) == [timedelta(minutes=7)]


def test_a_broken_line_is_named_and_costs_no_other(site):
    receipt = ingest(site, "\n".join([LINES[0], LINES[0][:40], "{}", "", "oops", LINES[1]]))
    assert [r.where.rpartition("/")[2] for r in receipt.refusals] == [
        "events.json:2",
        "events.json:3",
        "events.json:5",
    ]
    assert "not valid JSON" in receipt.refusals[0].reason
    assert (receipt.accepted, durations(site)) == (2, [timedelta(minutes=7)])


def test_a_fault_in_an_indented_file_is_given_with_its_line(site):
    (refusal,) = ingest(site, json.dumps(EVENTS, indent=2).replace('"r1"', "r1", 1)).refusals
    assert refusal.where.endswith("events.json:6")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"eventTime": "last night"}, "`eventTime` must be a time"),
        ({"eventTime": "0001-01-01T00:00:00+09:00"}, "`eventTime` must be a time"),
        ({"eventType": "DONE"}, "`eventType` must be one of START"),
        ({"run": {}}, "`run.runId` is missing"),
        ({"job": {"name": " "}}, "`job.name` is missing"),
        ({"job": {"name": "x" * 501}}, "limit of 500 characters"),
        ({"outputs": ["core.out"]}, "a dataset in `outputs` needs"),
        ({"inputs": [dataset("a")] * 400, "outputs": [dataset("b")] * 400}, "limit of 100,000"),
    ],
)
def test_a_bad_event_is_refused_with_its_reason_and_the_rest_is_kept(site, change, reason):
    receipt = site.send(EVENTS[0], EVENTS[0] | change, EVENTS[1])
    assert [(r.index, reason in r.reason) for r in receipt.refusals] == [(1, True)]
    assert durations(site) == [timedelta(minutes=7)]


def test_a_missing_file_stops_no_other(site):
    site.write("a/events.jsonl", "\n".join(LINES))
    paths = [site.folder / "gone.json", site.folder / "a"]
    receipt = ingest_files(site.store, paths, keep_values=True, now=START)
    assert receipt.accepted == 2
    assert "gone.json: there is no such file" in str(receipt.refusals[0])


def test_limits_on_size_and_nesting(site, monkeypatch):
    assert "nested too deeply" in ingest(site, "[" * 200_000).refusals[0].reason
    monkeypatch.setattr(documents, "MAX_JSON_BYTES", 2**20)
    assert "limit of 1 MiB" in ingest(site, " " * 2**21).refusals[0].reason


RICH = event(
    "COMPLETE",
    inputs=[dataset("/a", "s3://b", symlinks={"identifiers": [dataset("shop.raw.a")]})],
    outputs=[
        dataset(
            "shop.core.out",
            columnLineage=column_lineage(x=[field("shop.raw.a", "x", "DIRECT/IDENTITY")]),
            schema={"fields": [{"name": "x"}]},
            ownership={"owners": [{"name": "ops"}]},
            tags={"tags": [{"key": "pii", "value": "true", "field": "x"}]},
        ),
        dataset("core.typed", "observer"),
    ],
    facets={
        "sql": {"query": "insert into out select * from a", "dialect": "postgres"},
        "lineage": {
            "entries": [dataset("shop.core.more") | {"inputs": [field("shop.raw.a", "y")]}]
        },
    },
    parent={"job": {"name": "dag"}, "run": {"runId": "p"}},
    errorMessage={"message": "oops"},
)
ODD_TEXT = st.text('."*:/\0\ud800 a', max_size=6) | st.text(max_size=12)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ODD_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ODD_TEXT, inner, max_size=3),
    max_leaves=4,
)


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@pytest.mark.parametrize("document", [RICH, *artifacts().values()], ids=["event", *artifacts()])
@seed(5)
@settings(max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_whatever_is_wrong_in_a_document_it_is_taken_or_refused(tmp_path, document, data):
    damaged = copy.deepcopy(document)
    places = list(slots(damaged))
    for n in data.draw(st.lists(st.integers(0, len(places) - 1), min_size=1, max_size=5)):
        holder, key = places[n]
        holder[key] = data.draw(ODD_TEXT | ANY_JSON)
    with closing(Store(parse_url("sqlite:///fuzz.db", tmp_path))) as store:
        site = Site(tmp_path, store)
        receipt = site.send(damaged, keep_values=data.draw(st.booleans()))
        assert receipt.accepted + len(receipt.refusals) == 1
        assert site.refresh().lineage.errors == ()
