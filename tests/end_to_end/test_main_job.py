"""From a short load in PostgreSQL to one Slack message, through the running daemon."""

import json
import sys
from datetime import UTC, datetime

import psycopg

from tests.support.fake_slack import FakeSlack
from tests.support.site import Site, eventually

SOURCE = """
CREATE SCHEMA raw; CREATE SCHEMA staging; CREATE SCHEMA mart;
SELECT setseed(0.25);
CREATE TABLE truth AS
SELECT row_number() OVER () AS id, (ARRAY['north', 'south'])[1 + n % 2] AS station,
       day + interval '1 second' * floor(86400 * random()) AS started_at
FROM (SELECT (now() AT TIME ZONE 'UTC')::date - back AS day, 0.95 + random() / 10 AS weather
      FROM generate_series(1, 60) back) days,
     generate_series(1, (weather * CASE WHEN extract(isodow FROM day) > 5
                                   THEN 360 ELSE 600 END)::int) n;
CREATE TABLE raw.rides AS SELECT * FROM truth;
CREATE VIEW staging.rides AS SELECT id, upper(station) AS station, started_at FROM raw.rides;
CREATE TABLE mart.trips AS SELECT * FROM staging.rides;
CREATE VIEW mart.northern AS SELECT id, started_at FROM mart.trips WHERE station = 'NORTH';
"""
BUILD = "TRUNCATE mart.trips; INSERT INTO mart.trips SELECT * FROM staging.rides;"
CUT = """
DELETE FROM raw.rides WHERE id % 10 > 0 AND started_at >= (SELECT max(started_at)::date FROM truth);
"""
RESTORE = "INSERT INTO raw.rides SELECT * FROM truth EXCEPT SELECT * FROM raw.rides;"


def test_one_fault_is_one_message_and_resolves_when_the_rows_are_back(tmp_path, postgres_url):
    def execute(sql):
        with psycopg.connect(postgres_url) as db:
            db.execute(sql)

    execute(SOURCE)
    with FakeSlack() as slack:
        site = Site(
            tmp_path,
            connections={"warehouse": {"url": postgres_url, "schedule": "2s"}},
            lineage=[{"type": "sql", "path": "trips.sql"}],
            tables=["raw.*", "staging.*", "mart.*"],
            owners={
                "ingest": {"slack": "#ingest", "mention": "S0INGEST", "assets": ["raw.*"]},
                "analytics": {"assets": ["staging.*"]},
                "planning": {"assets": ["mart.*"]},
            },
            slack=slack.settings(),
        )
        site.write("trips.sql", BUILD)
        with site.daemon():
            site.wait_for_cycles(2)
            assert (site.incidents(), slack.messages) == ([], [])
            execute(CUT + BUILD)
            eventually(
                lambda: [
                    i
                    for i in site.incidents()
                    if len({s["asset"] for s in i["symptoms"]} - {"raw.rides"}) == 3
                ]
            )
            eventually(slack.top_level)
        with site.daemon():  # an incident outlasts a restart, and is not posted again
            site.wait_for_cycles(2)
            (message,) = slack.top_level()
            assert slack.top_level("#ingest") == [message]
            named = ["raw.rides", "<!subteam^S0INGEST>", "staging.rides", "analytics"]
            for part in [*named, "mart.trips", "mart.northern", "planning"]:
                assert part in message.shown
            assert 'observer_incidents{owner="ingest"' in site.get("/metrics")

            execute(RESTORE + BUILD)
            eventually(lambda: not site.incidents())
            eventually(lambda: "Resolved" in message.shown and slack.replies(message))
        assert slack.top_level() == [message]


def test_commands_reach_a_daemon_from_another_machine(tmp_path, shop):
    daemon = Site(
        shop, connections={"wh": {"url": "duckdb:///config/shop.duckdb"}}, tables=["raw.visits"]
    )
    daemon.configure(
        server=daemon.settings["server"] | {"token": "admin-token", "ingest_token": "ingest-token"}
    )
    (tmp_path / "elsewhere").mkdir()
    client, server = Site(tmp_path / "elsewhere"), ["--server", daemon.url]
    event = {
        "eventType": "START",
        "eventTime": datetime.now(UTC).isoformat(),
        "run": {"runId": "1"},
    }
    client.write(
        "events.jsonl", json.dumps(event | {"job": {"namespace": "n", "name": "j"}}) + "\n{}\n"
    )
    with daemon.daemon():
        assert "OBSERVER_TOKEN" in client.run("ingest", "events.jsonl", *server, status=2).stderr
        client.environment["OBSERVER_TOKEN"] = "ingest-token"
        report = client.json("ingest", "events.jsonl", *server, status=2)
        assert (report["accepted"], "events.jsonl:2" in report["errors"][0]["message"]) == (1, True)
        client.run(
            "track", "--job", "nightly", *server, "--", sys.executable, "-c", "exit(4)", status=4
        )
        eventually(lambda: "nightly" in daemon.log)

        client.environment["OBSERVER_TOKEN"] = "admin-token"
        report = client.json("impact", "raw.customers.email", *server, status=1)
        assert [each["asset"] for each in report["blast_radius"]] == ["staging.customers"]
