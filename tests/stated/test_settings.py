"""Rules and metrics as people write them, and the commands that show them."""

import pytest

from observer.config.entries import Entries
from observer.config.loading import load_settings
from observer.model.errors import InputError
from observer.model.names import TableName
from observer.warehouse.user_sql import read_sql

HEAD = "connections: {w: {url: 'duckdb:///w.duckdb'}}\n"


def load(folder, text):
    (folder / "observer.yml").write_text(HEAD + text)
    return load_settings(folder / "observer.yml")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("column: a", "states nothing"),
        ("values: [x]", "`values` needs one `column`"),
        ("column: a, values: []", "must not be empty"),
        ("column: a, min: 0, query: SELECT 1", "`min` and `query` each need a rule"),
        ("column: a, references: [t.a, t.b]", "a `column` for each"),
        ("condition: a > 0, sums: [a]", "`sums` goes with `matches`"),
        ("condition: a > 0, tolerate: 1.5", "a number of rows"),
        ("query: SELECT 1, tolerate: 1%", "no rows to take a share of"),
        ("column: a, vaules: [x]", "did you mean values?"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, keys, words):
    with pytest.raises(InputError) as caught:
        load(tmp_path, f"tables:\n  - name: t\n    rules:\n      - {{name: r, {keys}}}")
    assert "observer.yml:5: " in str(caught.value) and words in str(caught.value)


def test_all_mistakes_are_reported_at_once(tmp_path):
    (tmp_path / "more.yml").write_text("jobs: [{name: j, severty: low}]")
    text = "timezon: UTC\nholiday: DE\ninclude: more.yml\ntables: [{name: t, bucket: 7h, wher: x}]"
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert len(str(caught.value).splitlines()) == 5


def test_two_entries_of_one_name_may_not_differ_in_their_filter(tmp_path):
    with pytest.raises(InputError, match=r":4: t has another `where` at .*:3, .*`segments`"):
        load(tmp_path, "tables:\n  - {name: t, where: a = 1}\n  - {name: t, where: a = 2}")


def test_rules_add_up_and_one_of_the_same_name_replaces_another(tmp_path):
    text = """tables:
  - {name: "*", rules: [{name: a, condition: x}, {name: b, condition: x}]}
  - {name: t, rules: [{name: b, condition: y}, {name: c, condition: y}]}"""
    entry = Entries(load(tmp_path, text)).table(TableName("w", "d", "s", "t"))
    assert [rule.name + rule.condition for rule in entry.rules] == ["ax", "by", "cy"]


@pytest.mark.parametrize(
    ("form", "sql"),
    [
        ("query", "SELECT 1; DROP TABLE t"),
        ("query", "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone"),
        ("query", "SELECT * INTO other FROM t"),
        ("query", "SELECT * FROM t FOR UPDATE"),
        ("query", "SELECT 1) a; SELECT (1"),
        ("aggregate", "amount"),
        ("aggregate", "sum(a), sum(b)"),
        ("aggregate", "SELECT sum(a) FROM t"),
    ],
)
def test_sql_is_one_piece_that_only_reads(form, sql):
    with pytest.raises(InputError, match=f"must be one SQL {form}"):
        read_sql(sql, "postgres", "key", form)


def test_validate_gives_the_line_of_each_that_the_warehouse_refuses(observer, shop):
    (shop / "extra.yml").write_text(
        """tables:
  - name: raw.orders
    rules:
      - {name: typo, condition: totl > 0}
      - {name: open_group, column: app, pattern: "("}
      - {name: words, column: total_cents, min: none}
    metrics:
      - {name: nested, sql: sum(sum(total_cents))}
"""
    )
    config = next(shop.rglob("observer.yml"))
    config.write_text(config.read_text().replace("include: [", f"include: [{shop / 'extra.yml'}, "))
    errors = observer("validate", "--json", "--config", config, status=2).json["errors"]
    assert sorted(int(each["message"].split(":")[1]) for each in errors) == [4, 5, 6, 8]


def test_the_examples_show_in_backtest_and_in_a_dry_run(observer, shop):
    series = observer("backtest", "raw.orders", "--json", status=1).json["series"]
    charts = {each["title"]: each["points"] for each in series}
    assert {point["value"] for point in charts["violations of known_app"]} == {0}
    last = charts["takings where app = 'web'"][-1]
    assert last["low"] < last["value"] < last["high"]
    planned = observer("check", "raw.orders", "--dry-run", "--json").json["queries"]
    scan, orphans, takings = (each["sql"] for each in planned if each["asset"] == "raw.orders")
    assert "'android'" in scan and "customers" in orphans and "sum(total_cents)" in takings
