"""Plants every kind of secret, provokes errors that could quote them, and searches everything."""

import json
import subprocess
from datetime import UTC, datetime
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from tests.faults.plant import alerts
from tests.support.fake_slack import TOKEN
from tests.support.forking import QuickSite
from tests.support.site import eventually

MARK = "secret-0f9"  # in each of them, so that one that is escaped or cut short is found too
PASSWORD, ADMIN, READER = f"p@ss/{MARK}-warehouse", f"{MARK}-admin", f"{MARK}-reader"
ROUTES = [
    "/",
    "/incidents/1",
    "/incidents/2",
    "/incidents/99",
    "/lineage",
    "/lineage?asset=orders",
    "/coverage",
    "/metrics",
    "/api/v1/incidents?all=true",
]


def fetch(site, route, token=ADMIN, body=None):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = Request(site.url + route, body and json.dumps(body).encode(), headers)
    try:
        with urlopen(request, timeout=60) as response:
            return response.read().decode()
    except HTTPError as refusal:
        with refusal:
            return refusal.read().decode()


def failed_run(url):
    """A pipeline that shares the password, and is careless with it."""
    return {
        "eventType": "FAIL",
        "eventTime": datetime.now(UTC).isoformat(),
        "producer": "test",
        "job": {"namespace": "cron", "name": "load"},
        "run": {"runId": "1", "facets": {"errorMessage": {"message": f"cannot open {url}"}}},
        "inputs": [{"namespace": f"postgres://loader:{MARK}-source@db:5432", "name": "app.a.b"}],
        "outputs": [{"namespace": url.rpartition("/")[0], "name": "elsewhere.public.copy"}],
    }


def test_no_secret_reaches_logs_errors_pages_messages_or_the_store(
    tmp_path, postgres_server, postgres_plant, slack
):
    def with_password(url):
        return url.replace("postgres@", f"postgres:{quote(PASSWORD, safe='')}@")

    def wait_for(text):
        eventually(lambda: text in site.log)
        seen.extend(fetch(site, route) for route in ROUTES)

    plant, seen = postgres_plant, []
    url, refused = with_password(plant.url), with_password(postgres_server.url("absent"))
    plant.spoil("orders")
    slack.rate = None
    with postgres_server.database() as store:
        site = QuickSite(tmp_path, **plant.settings(slack, url=url), store=with_password(store))
        site.settings["connections"] |= {
            "refused": {"url": refused},
            "option": {"url": f"{postgres_server.url('absent')}?sslpassword={MARK}-option"},
            "driverless": {"url": refused.replace("postgresql", "nosuchbase")},
        }
        site.settings["tables"].append({"name": "refunds", "where": "no_such_column = 1"})
        site.configure(server=site.settings["server"] | {"token": ADMIN, "read_token": READER})
        with site.daemon():
            eventually(lambda: alerts(slack, "orders"))
            seen.append(fetch(site, "/api/v1/lineage", READER, failed_run(url)))
            seen.append(fetch(site, "/api/v1/lineage", ADMIN, failed_run(url)))
            seen.append(fetch(site, "/", f"{ADMIN}-mistyped"))
            wait_for("incident 2 opened")
            # From here on nothing gets through, so what waits in line would never be seen.
            eventually(lambda: any("cannot reach refused" in m.text for m in slack.messages))

            site.configure(slack=slack.settings(token=f"xoxb-{MARK}-revoked"))
            wait_for("reloaded the configuration")
            plant.mend("orders")
            wait_for("invalid_auth")
            site.configure(slack={"webhook": f"{slack.webhook_url}-{MARK}"})
            wait_for("no_service")
            site.configure(slack={"webhook": f"{slack.webhook_url} {MARK}\n"})
            wait_for("malformed")

            good = (tmp_path / "observer.yml").read_text()
            mistakes = [
                f'x-a: "{MARK}-unclosed',
                f"evidence: xoxb-{MARK}",
                f"x-b: {{a: {MARK}: b}}",
            ]
            for number, mistake in enumerate(mistakes, 1):
                site.write("observer.yml", f"{good}{mistake}\n")
                eventually(lambda: site.log.count("keeping the old") >= number)  # noqa: B023
        site.write("observer.yml", good)
        commands = [site.run("validate", status=2), site.run("check", "--no-notify", status=2)]
        site.configure(store=refused)
        commands.append(site.run("incidents", "--json", status=2))
        dump = subprocess.check_output([postgres_server.bin / "pg_dump", store], text=True)

    places = {
        "pages": "\n".join(seen),
        "commands": "\n".join(done.stdout + done.stderr for done in commands),
        "log": site.log,
        "messages": json.dumps([call.body for call in slack.calls]),
        "store": dump,
    }
    for name, text in places.items():
        assert "cannot reach refused" in text, f"the errors never got to the {name}"
        leaks = [line for line in text.splitlines() if MARK in line or TOKEN in line]
        assert not leaks, f"in the {name}: {leaks[0][:2000]}"
