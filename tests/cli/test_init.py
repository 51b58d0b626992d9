import json
from pathlib import Path

import jsonschema
import psycopg
import pytest
import yaml

from observer.config.loading import load_settings

REPOSITORY = Path(__file__).parents[2]


def test_check_works_at_once_on_what_init_writes(observer, postgres_url, tmp_path):
    with psycopg.connect(postgres_url) as db:
        db.execute("""
            CREATE SCHEMA "Odd: one";
            CREATE TABLE "Odd: one"."no, #1" AS
            SELECT n AS id, now() - n * interval '20 min' AS created_at
            FROM generate_series(1, 2000) n;
            CREATE TABLE people AS SELECT 1 AS id, timestamp '2001-01-01' AS created_at;
            CREATE VIEW recent AS SELECT id FROM people;
        """)
    (tmp_path / "models").mkdir()
    (tmp_path / "models/m.sql").write_text("CREATE TABLE copied AS SELECT id FROM people")
    printed = observer("init", postgres_url.replace("@", ":it's%20%40%24ecret@")).out
    assert "2 tables, 1 view" in printed and "events; dated by created_at; key id" in printed

    assert "ecret" not in (tmp_path / "observer.yml").read_text()
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0
    settings = load_settings(tmp_path / "observer.yml", {})
    assert settings.connections["warehouse"].url.password == "it's @$ecret"
    written = (tmp_path / "observer.yml").read_text()
    (tmp_path / "stated.yml").write_text(written.replace("  # - {name", "  - {name"))
    stated = load_settings(tmp_path / "stated.yml", {}).tables[len(settings.tables) :]
    assert [(each.profile, each.timestamp) for each in stated] == [
        ("events", "created_at"),
        ("dimension", None),
    ]
    assert [source.type for source in settings.lineage] == ["sql"]
    assert "Checked 3 tables: all is well" in observer("check").out
    assert "--force" in observer("init", postgres_url, status=2).err


def test_a_password_among_the_options_stays_out_of_the_file_too(observer, postgres_url, tmp_path):
    observer("init", f"{postgres_url}?password=hush%26hush&sslmode=disable")
    assert "hush" not in (tmp_path / "observer.yml").read_text()
    url = load_settings(tmp_path / "observer.yml", {}).connections["warehouse"].url
    assert url.query == {"password": "hush&hush", "sslmode": "disable"}


def test_init_writes_nothing_if_it_cannot_connect(observer, tmp_path):
    assert "absent.duckdb" in observer("init", "duckdb:///absent.duckdb", status=2).err
    assert list(tmp_path.iterdir()) == []


def test_the_json_schema_accepts_the_example_and_refuses_a_typo(observer):
    schema = json.loads(observer("schema").out)
    for path in [REPOSITORY / "config/owners.yml", *REPOSITORY.glob("monitors/*.yml")]:
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    jsonschema.validate(yaml.safe_load((REPOSITORY / "config/observer.yml").read_text()), schema)
    short = [
        "a",
        {"name": "b", "monitors": ["volume"]},
        {"name": "c", "monitors": {"values": False}},
    ]
    jsonschema.validate({"tables": short}, schema)
    nulls = schema["$defs"]["NullsSettings"]["properties"]
    assert nulls["max_rate"]["description"] == "Replaces the learned limit."
    assert nulls["columns"]["description"] == "Names or globs."  # inherited
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"tables": [{"name": "a", "timestmp": "b"}]}, schema)
