"""Lineage commands, from SQL files alone: the warehouse does not exist."""

import csv
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import duckdb
import pytest

CONFIG = """
connections: {wh: {url: 'duckdb:///absent.duckdb'}}
lineage: [{type: sql, path: models}]
tables: [{name: raw.people, column_tags: {"*mail*": [pii]}}]
owners:
  crm: {slack: "#crm", assets: ["stg.*"]}
exposures:
  - {name: "=board|*x*", owner: sales, depends_on: [mart.contacts.contact]}
  - {name: totals, depends_on: [mart.spend.total]}
"""
MODELS = """
CREATE TABLE stg.people AS SELECT id, lower(email) AS email, legacy_id, city FROM raw.people;
CREATE TABLE mart.contacts AS SELECT id, email AS contact FROM stg.people;
CREATE TABLE mart.spend AS
SELECT p.city, sum(o.amount) AS total
FROM stg.people p JOIN raw.orders o ON o.buyer = p.legacy_id GROUP BY 1;
CREATE TABLE mart.loop AS SELECT a.id FROM mart.loop a JOIN mart.contacts c ON c.id = a.id;
"""


@pytest.fixture(autouse=True)
def project(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/all.sql").write_text(MODELS)
    (tmp_path / "observer.yml").write_text(CONFIG)


def radius(report):
    return {each["asset"]: each["columns"] for each in report["blast_radius"]}


def test_impact_follows_a_column_by_value(observer):
    done = observer("impact", "RAW.people.Email", "--json", status=1)
    assert radius(done.json) == {
        "stg.people": ["email"],
        "mart.contacts": ["contact"],
        "=board|*x*": [],
    }
    assert done.json["blast_radius"][-1]["owners"] == ["sales"]
    assert "mart.spend" in [each["asset"] for each in done.json["stalled"]]
    assert done.err.startswith("warning:")


def test_a_join_key_takes_the_whole_reader_with_it(observer):
    report = observer("impact", "raw.people.legacy_id", "--json", status=1).json
    assert radius(report) == {"stg.people": ["legacy_id"], "mart.spend": [], "totals": []}


@pytest.mark.parametrize(
    ("sql", "broken"),
    [
        ("ALTER TABLE raw.orders DROP COLUMN amount", {"mart.spend", "totals"}),
        ("ALTER TABLE raw.orders RENAME amount TO cents", {"mart.spend", "totals"}),
        ("ALTER TABLE raw.orders ALTER amount TYPE text", {"mart.spend", "totals"}),
        ("DROP TABLE mart.spend; DROP TABLE raw.orders", {"totals"}),
        ("ALTER TABLE raw.orders ADD COLUMN note text; DROP TABLE unheard.of_table", set()),
        ("ALTER TABLE raw.orders DROP COLUMN unread", set()),
    ],
)
def test_impact_of_a_migration(observer, tmp_path, sql, broken):
    (tmp_path / "m.sql").write_text(sql)
    report = observer(
        "impact", "--sql", "m.sql", "--offline", "--json", status=int(bool(broken))
    ).json
    assert set(radius(report)) == broken


def test_allowed_assets_do_not_block(observer):
    observer("impact", "raw.orders", "--allow", "mart.spend", status=1)
    observer("impact", "raw.orders", "--allow", "mart.*", "--allow", "totals")


def test_markdown_keeps_names_as_text(observer):
    printed = observer("impact", "stg.people.email", "--format", "markdown", status=1).out
    assert "| =board\\|\\*x\\* | dashboard | all | sales |" in printed


def test_a_tree_ends_on_a_loop_and_diagrams_hold_every_edge(observer):
    assert observer("lineage", "raw.people", "--downstream").out.count("mart.spend") == 1
    edges = observer("lineage", "--json").json["edges"]
    assert observer("lineage", "--format", "dot").out.count(" -> ") == len(edges) >= 7
    assert '"#61;board#124;#42;x#42;"' in observer("lineage", "--format", "mermaid").out


def test_upstream_of_a_column_tells_values_from_keys(observer):
    edges = observer("lineage", "mart.spend.total", "--upstream", "--json").json["edges"]
    assert {(edge["source"]["column"], edge["role"]) for edge in edges} == {
        ("amount", "aggregate"),
        ("buyer", "join"),
        ("legacy_id", "join"),
        ("city", "group"),
    }


def test_trace_as_csv_is_safe_to_open_in_a_spreadsheet(observer):
    rows = list(
        csv.DictReader(observer("trace", "--tag", "pii", "--format", "csv").out.splitlines())
    )
    assert [row["asset"] for row in rows] == [
        "raw.people",
        "stg.people",
        "mart.contacts",
        "'=board|*x*",
    ]
    assert rows[2]["path"] == "raw.people.email > stg.people.email > mart.contacts.contact"
    assert "no column is tagged pi;" in observer("trace", "--tag", "pi", status=2).err


def test_trace_admits_where_lineage_is_unresolved(observer, tmp_path):
    (tmp_path / "models/odd.sql").write_text(
        "\nINSERT INTO mart.export SELECT a b c FROM mart.contacts"
    )
    (spot,) = observer("trace", "--tag", "pii", "--json", status=1).json["dark"]
    assert (spot["asset"], spot["line"], "odd.sql" in spot["location"]) == ("mart.export", 2, True)
    assert "odd.sql:2" in observer("lineage").out


def test_unowned_assets_come_by_how_much_depends_on_them(observer):
    unowned = observer("owners", "--unowned", "--json").json["unowned"]
    assert (unowned[0]["asset"], unowned[0]["dependents"]) == ("raw.people", 6)
    assert "stg.people" not in [each["asset"] for each in unowned]
    assert "#crm" in observer("owners").out


def test_a_column_that_nothing_is_known_of_is_pointed_out(observer):
    assert "did you mean email?" in observer("impact", "stg.people.emial", "--offline").err
    assert not observer("impact", "stg.people.EMAIL", "--offline", status=1).err


def test_an_edge_without_columns_is_listed_as_unresolved_wherever_it_matters(observer, tmp_path):
    copy = {
        "eventTime": datetime.now(UTC).isoformat(),
        "job": {"namespace": "cron", "name": "copy"},
        "inputs": [{"namespace": "observer", "name": "stg.people"}],
        "outputs": [{"namespace": "observer", "name": "lake.copy"}],
    }
    (tmp_path / "job.json").write_text(json.dumps(copy))
    observer("ingest", "job.json")
    for question, status in ((["lineage"], 0), (["trace"], 1), (["impact", "stg.people.id"], 1)):
        (spot,) = observer(*question, "--json", status=status).json["dark"]
        assert (spot["asset"], spot["reason"]) == (
            "lake.copy",
            "its events name tables but no columns",
        )


def test_impact_is_not_called_assumed_where_a_longer_path_is_known(observer, tmp_path):
    shortcut = "{type: declared, source: raw.people, target: mart.spend}"
    (tmp_path / "observer.yml").write_text(CONFIG.replace("models}]", f"models}}, {shortcut}]"))
    report = observer("impact", "raw.people.legacy_id", "--json", status=1).json
    assert [each["asset"] for each in report["blast_radius"] if each["assumed"]] == []


@pytest.mark.parametrize(
    "question",
    [
        ("impact", "raw.people.city"),
        ("lineage",),
        ("trace", "--tag", "pii"),
        ("owners",),
        ("validate",),
        ("check", "--dry-run"),
    ],
    ids=lambda words: words[0],
)
def test_a_question_changes_nothing_in_the_store(observer, tmp_path, question):
    def stored():
        (path,) = tmp_path.rglob("state.db")
        with closing(sqlite3.connect(path)) as db:
            return list(db.iterdump())

    duckdb.connect(tmp_path / "absent.duckdb").execute(
        "CREATE SCHEMA raw; CREATE TABLE raw.people (id int, email text, legacy_id int, city text)"
    ).close()
    observer("check")
    before = stored()
    (tmp_path / "models/branch.sql").write_text("SELECT city FROM raw.people")

    assert "branch" in observer("lineage", "--json").out
    observer(*question, status=int(question[0] == "impact"))
    assert stored() == before
