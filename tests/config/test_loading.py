import codecs
from datetime import timedelta
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from observer.config.loading import find_config, load_settings
from observer.model.errors import InputError

BASE = "connections:\n  wh: {url: 'duckdb:///w.duckdb'}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, base=BASE, **environment):
        (tmp_path / "observer.yml").write_text(base + dedent(text))
        return load_settings(tmp_path / "observer.yml", environment)

    return load


def test_only_connections_is_required_and_paths_start_from_the_file(load, tmp_path):
    loaded = load("lineage: [{type: sql, path: models}]")
    assert loaded.connections["wh"].url.database == str(tmp_path / "w.duckdb")
    assert loaded.store.database == str(tmp_path / "state.db")
    assert loaded.lineage[0].path == tmp_path / "models"


@pytest.mark.parametrize("scheme", ["postgres", "postgresql"])
def test_plain_postgres_urls_use_the_driver_that_ships(load, scheme):
    assert load(f"store: {scheme}://u@h/db").store.drivername == "postgresql+psycopg"


def test_variables_work_in_flow_mappings_and_are_never_read_as_yaml(load):
    loaded = load(
        """\
        # ${NOT_SET} in a comment is nothing
        slack: {token: ${TOKEN}, channel: ${CHANNEL:-#alerts}, webhook: ${HOOK:-}}
        tables: [{name: t, where: "note <> '$${kept}'"}]
        """,
        TOKEN="a: {b} # c",
    )
    assert loaded.slack.token.get_secret_value() == "a: {b} # c"
    assert (loaded.slack.channel, loaded.slack.webhook) == ("#alerts", None)
    assert loaded.tables[0].where == "note <> '${kept}'"


def test_values_are_read_as_people_mean_them(load):
    loaded = load(
        """\
        holidays: no
        timezone: europe/berlin
        exposures:
        tables:
          - 2024
          - {name: a, schedule: 15 min, severity: HIGH, enabled: No, timestamp: off}
          - {name: b, monitors: {nulls: {columns: on, max_rate: 5%}}}
        """
    )
    year, a, b = loaded.tables
    assert (loaded.holidays, loaded.timezone.key, year.name) == ("no", "Europe/Berlin", "2024")
    assert (a.schedule.every, a.severity) == (timedelta(minutes=15), "high")
    assert (a.enabled, a.timestamp) == (False, False)
    assert (b.monitors.nulls.columns, b.monitors.nulls.max_rate) == (("on",), 0.05)


def test_a_key_with_nothing_under_it_is_absent_unless_null_has_a_meaning(load):
    loaded = load(
        """\
        connections:
          wh: {url: 'sqlite://', timeout: , max_scan_rows: null}
        owners:
          idle:
          new:
            assets:
        tables:
          - name: a
            monitors:
              # volume: false
          - {name: b, monitors: true}
        """,
        base="",
    )
    connection = loaded.connections["wh"]
    assert (connection.timeout, connection.max_scan_rows) == (timedelta(minutes=5), None)
    assert [owner.assets for owner in loaded.owners.values()] == [(), ()]
    assert all(all(dict(each.monitors).values()) for each in loaded.tables)


def test_anchors_and_merges(load):
    loaded = load(
        "x-fast: &fast {schedule: 5m, history: 7d}\ntables: [{<<: *fast, name: a, history: 9d}]"
    )
    assert loaded.tables[0].schedule.every == timedelta(minutes=5)
    assert loaded.tables[0].history == timedelta(days=9)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-16-be"),
    ],
)
def test_files_as_editors_save_them(tmp_path, encode):
    (tmp_path / "o.yml").write_bytes(encode(BASE + "tables: [größen]\n"))
    assert load_settings(tmp_path / "o.yml").tables[0].name == "größen"


BOMB = "x-0: &a0 [x]\n" + "".join(
    f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("tabels: []", 3, "unknown key `tabels`; did you mean tables?"),
        ("Tables: []", 3, "did you mean tables?"),
        ("tables:\n  - name: a\n    timestmp: b", 5, "did you mean timestamp?"),
        ("tables:\n  - name: a\n    monitors: [volumn]", 5, "did you mean volume?"),
        ("tables:\n  - name: a\n    monitors:\n      volume: {min: x}", 6, "must be a number"),
        ("tables:\n  - {name: a, schedule: 5 moons}", 4, "not a length of time"),
        ("tables:\n  - {name: a, schedule: daily}", 4, "neither an interval such as 1d nor a cron"),
        ("tables:\n  - {name: a, history: 6M}", 4, "`m` is minutes"),
        ("tables:\n  - {name: a, monitors: {volume: {min: 9, max: 1}}}", 4, "`min` is above `max`"),
        ("server: {public_url: observer.example.com}", 3, "start it with https://"),
        ("tabels:", 3, "unknown key `tabels`"),
        ("tables:\n  - {name: a, schedule: '61 * * * *'}", 4, "not a valid cron line"),
        ("tables:\n  - {name: a, bucket: 7h}", 4, "even part of a day"),
        ("tables:\n  - {name: a, connection: whh}", 4, "no connection whh; did you mean wh?"),
        ("tables:\n  - timestamp: b", 4, "name: is required"),
        ("tables:\n  - name: *.orders", 4, "quotes"),
        ("tables:\n\t- name: a", 4, "not tabs"),
        ("tables:\n  - name:\xa0a", 4, "no-break space"),
        ("```", 3, "remove the ``` lines"),
        ("tables: []\ntables: []", 4, "given twice; first on line 3"),
        ("owners:\n  a:\n    slack: #data", 5, 'write "#data" in quotes'),
        ("owners:\n  a: {slack: #data, assets: [x]}", 4, 'write "#data" in quotes'),
        ("lineage:\n  - {type: sqll}", 4, "unknown type `sqll`"),
        ("lineage:\n  - type: sql\n    pth: x", 5, "did you mean path?"),
        ("timezone: Europe", 3, "is not a time zone"),
        ("timezone: Europe/Berln", 3, "did you mean Europe/Berlin?"),
        ("store: ${NOWHERE}", 3, "NOWHERE is not set"),
        ("server: {listen: '0.0.0.0:9464'}", 3, "`token` is required"),
        ("include: [absent.yml]", 3, "does not exist"),
        ("---\ntables: []", 4, "second YAML document"),
        ("tables: " + "[" * 500 + "]" * 500, 3, "nested more than"),
        (BOMB, 9, "counting aliases"),
    ],
)
def test_mistakes_are_named_with_file_and_line(load, tmp_path, text, line, message):
    with pytest.raises(InputError) as caught:
        load(text)
    assert str(caught.value).startswith(f"{tmp_path / 'observer.yml'}:{line}: ")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "line",
    [
        "store: hunter2",
        "store: 'postgresql://u:hunter2@h:port/db'",
        "store: [a: b: hunter2",
        "store: postgres://u:a@hunter2@h/db",
    ],
)
def test_errors_never_repeat_a_secret(load, line):
    with pytest.raises(InputError) as caught:
        load(line)
    assert "hunter2" not in str(caught.value)


def test_included_files_follow_in_name_order_and_loops_end(load, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/b.yaml").write_text("tables: [b]\nowners: {team: {slack: '#new'}}")
    (tmp_path / "more/a.yml").write_text("\ntables: [a]\ninclude: [../observer.yml]")
    (tmp_path / "more/empty.yml").write_text("# nothing yet\n")
    loaded = load("include: more\ntables: [main]\nowners: {team: {slack: '#old', assets: [x]}}")
    assert [table.name for table in loaded.tables] == ["main", "a", "b"]
    assert loaded.tables[1].source == f"{tmp_path / 'more/a.yml'}:2"
    assert (loaded.owners["team"].slack, loaded.owners["team"].assets) == ("#new", ("x",))


def test_where_the_configuration_is_looked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OBSERVER_CONFIG", raising=False)
    with pytest.raises(InputError, match="observer init"):
        find_config(None)
    (tmp_path / "config").mkdir()
    for name in ("config/observer.yml", "observer.yml"):
        (tmp_path / name).touch()
        assert str(find_config(None)) == name
    monkeypatch.setenv("OBSERVER_CONFIG", "other.yml")
    assert str(find_config(None)) == "other.yml"
    assert find_config(tmp_path) == tmp_path


KEYS = ["tables", "jobs", "owners", "lineage", "slack", "server", "store", "timezone"]
INNER_KEYS = ["name", "monitors", "nulls", "type", "path", "bucket", "max_rate", "listen", "<<"]
WORDS = [*KEYS, *INNER_KEYS, "sql", "a", "1", "0s", "1e999", ".%", "false", "~"]
YAML = st.recursive(
    st.sampled_from(WORDS) | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3).map(
            lambda pairs: "{" + ", ".join(f"{k}: {v}" for k, v in pairs.items()) + "}"
        )
    ),
)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.sampled_from(KEYS), YAML)
def test_any_file_loads_or_gets_a_plain_error(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "any.yml"
    path.write_text(f"{BASE}{key}: {value}\n")
    try:
        assert "wh" in load_settings(path, {}).connections
    except InputError as error:
        assert str(error).startswith(str(path))
