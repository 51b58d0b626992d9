"""Data contracts, from the file to the incident."""

import json
from importlib.resources import files
from pathlib import Path

import duckdb
import jsonschema
import pytest
import yaml

from observer.config.entries import Entries
from observer.config.loading import load_settings
from observer.config.rules import Tolerance
from observer.model.errors import InputError
from observer.model.names import TableName

EXAMPLE = Path(__file__).parents[2] / "monitors/contracts/labels.odcs.yaml"
CONFIG = "connections: {warehouse: {url: 'duckdb:///w.duckdb'}}\ncontracts: [contracts]\n"
HEAD = "apiVersion: v3.1.0\nkind: DataContract\n"
AT = ("--at", "2025-03-11 06:00")
SHOP = """
CREATE SCHEMA raw;
CREATE TABLE raw.orders AS SELECT id AS order_id FROM range(2000) t(id);
CREATE TABLE raw.labels AS
SELECT order_id, ['van', 'bike'][1 + order_id % 2] AS carrier, 100 + order_id % 900 AS grams,
       TIMESTAMP '2025-03-01' + INTERVAL (432 * order_id) SECOND AS created_at
FROM raw.orders;
"""


@pytest.fixture
def write(tmp_path):
    def write(contract, more=""):
        (tmp_path / "contracts").mkdir(exist_ok=True)
        (tmp_path / "contracts/c.yaml").write_text(contract)
        (tmp_path / "observer.yml").write_text(CONFIG + more)
        return tmp_path / "observer.yml"

    return write


def test_the_example_meets_the_official_schema():
    schema = json.loads((files("open_data_contract_standard") / "schema.json").read_text("utf-8"))
    jsonschema.validate(yaml.safe_load(EXAMPLE.read_text("utf-8")), schema)


@pytest.mark.parametrize(
    ("damage", "broken"),
    [
        ("SELECT 1", None),
        ("UPDATE raw.labels SET order_id = 0 WHERE order_id = 1999", "primary_key"),
        ("UPDATE raw.labels SET order_id = 5000 WHERE order_id = 1999", "order_id_references"),
        ("UPDATE raw.labels SET carrier = NULL WHERE order_id = 1999", "carrier_required"),
        ("UPDATE raw.labels SET carrier = 'drone' WHERE order_id = 1999", "carrier_enum"),
        ("UPDATE raw.labels SET grams = 0 WHERE order_id = 1999", "grams_limits"),
        ("UPDATE raw.labels SET grams = NULL WHERE order_id = 1999", None),
        ("UPDATE raw.labels SET grams = NULL WHERE order_id > 1997", "grams_nullValues"),
        ("UPDATE raw.labels SET grams = 20000 WHERE order_id = 1", "bikes_carry_little"),
        ("ALTER TABLE raw.labels ALTER order_id TYPE TEXT", "schema"),
        ("UPDATE raw.labels SET created_at = created_at - INTERVAL 4 DAY", "freshness"),
    ],
)
def test_the_example_is_enforced(write, observer, tmp_path, damage, broken):
    write(EXAMPLE.read_text("utf-8"), "tables: [{name: raw.labels, monitors: [freshness]}]")
    with duckdb.connect(tmp_path / "w.duckdb") as db:
        db.execute(SHOP + damage)
    report = observer("check", "--json", *AT, status=int(bool(broken))).json
    roots = [each["root_cause"] for each in report["incidents"]]
    assert [(r["check"] or r["kind"], r["owners"]) for r in roots] == [(broken, ["ingest"])][
        : bool(broken)
    ]


def test_a_missing_column_breaks_the_contract_and_is_no_error(write, observer, tmp_path):
    write(EXAMPLE.read_text("utf-8").replace("carrier = 'bike' AND ", ""))
    with duckdb.connect(tmp_path / "w.duckdb") as db:
        db.execute(SHOP + "ALTER TABLE raw.labels DROP carrier")
    (incident,) = observer("check", "--json", *AT, status=1).json["incidents"]
    assert incident["root_cause"]["summary"] == "breaks the rule schema: carrier is missing"


def test_validate_lists_what_is_not_enforced(write, observer, tmp_path):
    write(
        HEAD
        + """schema:
  - name: labels
    properties:
      - {name: carrier, logicalTypeOptions: {format: email}, relationships: [{to: "x.yaml#a.b"}]}
    quality:
      - {type: text, description: Looks right.}
      - {type: sql, query: "SELECT ${SECRET}", mustBe: 0}
      - {type: sql, query: SELECT 1, mustBe: "1 OR true"}
  - {name: scans, physicalType: topic}
slaProperties:
  - {property: retention, value: 3, unit: y}
"""
    )
    with duckdb.connect(tmp_path / "w.duckdb") as db:
        db.execute(SHOP)
    warnings = observer("validate", "--json").json["warnings"]
    lines = [int(each.split(":")[1]) for each in warnings if "not enforced" in each]
    assert sorted(lines) == [6, 6, 8, 9, 10, 11, 13]


def entry(path, name="t"):
    return Entries(load_settings(path)).table(TableName("warehouse", "w", "raw", name))


@pytest.mark.parametrize(
    ("check", "keys"),
    [
        ("metric: nullValues, mustBeLessThan: 5", {"required": True, "tolerate": Tolerance(4)}),
        ("metric: nullValues, mustBeLessOrEqualTo: 2, unit: percent", {"tolerate": (0, 0.02)}),
        (
            "metric: missingValues, mustBe: 0, arguments: {missingValues: [null, '', N/A]}",
            {"required": True, "forbidden": ("", "N/A")},
        ),
        (
            "metric: invalidValues, mustBe: 0, arguments: {validValues: [NO, 1]}",
            {"values": ("NO", "1")},
        ),
        ("metric: invalidValues, mustBe: 0, arguments: {pattern: '^a'}", {"pattern": "^a"}),
        (
            "rule: duplicateCount, mustBe: 0, severity: warning",
            {"unique": ("c",), "severity": "low"},
        ),
    ],
)
def test_library_checks_become_rules(write, check, keys):
    path = write(f"{HEAD}schema: [{{name: t, properties: [{{name: c, quality: [{{{check}}}]}}]}}]")
    assert {key: getattr(entry(path).rules[-1], key) for key in keys} == keys


def test_classes_teams_and_service_levels(write):
    contract = """schema:
  - name: t
    properties:
      - {name: when, physicalName: at}
      - {name: who, classification: Restricted}
      - {name: what, classification: public, enum: [a]}
team:
  - {username: left, role: Owner, dateOut: 2024-01-01}
  - {username: helps, role: Analyst}
  - {username: owns, role: Owner}
slaProperties: [{property: freshness, value: PT36H, element: t.when}]
"""
    own = "tables: [{name: t, rules: [{name: what_enum, column: what, values: [b]}]}]"
    found = entry(write(HEAD + contract, own))
    assert found.column_tags == {"who": ("restricted", "pii"), "what": ("public",)}
    assert (found.team, found.timestamp) == ("owns", "at")
    assert found.monitors.freshness.max_age.total_seconds() == 36 * 3600
    assert [rule.values for rule in found.rules] == [None, ("b",)]
    assert entry(write(HEAD + contract), "any_other") is not None


@pytest.mark.parametrize(
    ("contract", "line", "words"),
    [
        ("dataContractSpecification: 1.1.0", 1, "needs `kind: DataContract`"),
        (HEAD + "schema: {name: t}", 3, "`schema` must be a list"),
        (HEAD + "schema:\n  - properties: []", 4, "needs a `name`"),
        (HEAD + "schema:\n  - name: t\n    properties: [{name: c, required: maybe}]", 5, "true or"),
        (
            HEAD + "schema: [{name: t}]\nslaProperties: [{property: ly, value: 4}]",
            4,
            "length of time",
        ),
    ],
)
def test_a_mistake_is_named_with_file_and_line(write, contract, line, words):
    with pytest.raises(InputError, match=rf"c\.yaml:{line}: .*{words}"):
        load_settings(write(contract))
