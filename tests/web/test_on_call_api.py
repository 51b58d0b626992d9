import jsonschema
import pytest
from openapi_spec_validator import validate

from observer.daemon.server import serving
from observer.model.incidents import Severity
from tests.support.servers import free_port
from tests.support.web import TOKENS, Site, anomaly, bearer, table

OWNERS = {"ingest": {"assets": ["raw.*"]}, "bi": {"assets": ["mart.*"]}}


@pytest.fixture
def site(store):
    sales = table("mart.sales", sql="SELECT * FROM raw.orders")
    made = Site(store, [table("raw.orders"), table("mart.other"), sales], owners=OWNERS)
    made.incident(anomaly("raw.orders"))
    made.incident(anomaly("mart.other"), severity=Severity.LOW)
    return made


def ids(site, query):
    return [
        each["id"] for each in site.client.get(f"/api/v1/incidents?{query}").json()["incidents"]
    ]


def test_incidents_are_filtered(site):
    assert ids(site, "asset=&owner=&status=") == [1, 2]
    assert ids(site, "asset=mart.sales") == ids(site, "owner=Ingest") == [1]
    assert ids(site, "asset=mart.*&severity=low") == [2]
    assert ids(site, "since=1d") == []
    site.client.post("/api/v1/incidents/1/resolve")
    assert (ids(site, "status=resolved"), ids(site, "status=open,resolved")) == ([1], [2, 1])


@pytest.mark.parametrize(
    ("call", "status", "said"),
    [
        ("GET incidents?assset=x", 400, "assset: there is no such parameter"),
        ("GET incidents?status=closed", 400, "'resolved'"),
        ("GET incidents?asset=raw.ordrs", 400, "did you mean raw.orders"),
        ("GET incidents?since=soon", 400, "not a length of time"),
        ("GET incidents/99", 404, "no incident 99"),
        ("GET assets/raw.ordrs", 404, "did you mean raw.orders"),
        ("GET assets/mart.*", 400, "several"),
        ("POST incidents/one/ack", 400, "id: "),
        ("POST incidents/99999999999999999999/ack", 404, "no incident"),
        ("POST incidents/1/mute?for=ever", 400, "not a length of time"),
        ("POST incidents/1/resolve?expectd=true", 400, "no such parameter"),
        ("POST silences", 400, "assets"),
        ("DELETE silences/7", 404, "no silence 7"),
    ],
)
def test_a_mistake_is_named(site, call, status, said):
    method, path = call.split()
    response = site.client.request(method, f"/api/v1/{path}")
    assert response.status_code == status and said in response.json()["error"]
    assert site.stored_incident().status == "open"


def test_the_actions_need_the_full_token_and_record_who_acted(site):
    site.configure(server=TOKENS)

    def post(action, token="token", **body):
        return site.client.post(f"/api/v1/incidents/1/{action}", json=body, headers=bearer(token))

    for action in ("ack", "mute", "resolve", "reopen"):
        assert post(action, "read_token").status_code == 403
    assert post("ack", actor="sam").json()["status"] == "acknowledged"
    assert post("mute", **{"for": "3d"}).json()["timeline"][-1]["text"] == "Muted for 3d"
    assert post("resolve", noise=True).json()["resolution"] == "noise"
    assert post("ack").status_code == 409
    timeline = post("reopen").json()["timeline"]
    assert [event["actor"] for event in timeline] == [None, "sam", *["the API"] * 3]


def test_a_silence_shows_in_the_metrics(site):
    site.client.post("/api/v1/silences", json={"assets": ["raw.*"], "for": "60d"})
    site.metrics.refresh(site.runtime)
    text = site.client.get("/metrics").text
    assert "observer_silenced_tables 2.0" in text
    assert 'observer_silence_end_timestamp_seconds{asset="raw.orders",silence="1"}' in text


def test_status_is_a_gate_that_needs_only_an_address_and_the_read_token(site, observer, tmp_path):
    site.configure(server=TOKENS | {"listen": f"127.0.0.1:{free_port()}"})
    config = tmp_path / "gate.yml"
    config.write_text(
        "connections: {w: {url: 'sqlite:///absent.db'}}\n"
        f"server: {{read_token: {TOKENS['read_token']}}}"
    )
    with serving(site.app, site.runtime.settings.server) as address:
        gate = "status", "--server", address
        (found,) = observer(*gate, "mart.sales", "--config", config, "--json", status=1).json[
            "assets"
        ]
        assert "OBSERVER_TOKEN" in observer(*gate, "mart.sales", status=2).err
    assert (found["health"], found["incidents"]) == ("affected", [1])
    assert (
        site.client.get("/api/v1/assets/mart.sales", headers=bearer("read_token")).json() == found
    )


def test_the_description_is_valid_and_has_every_route_and_field(site):
    description = site.client.get("/api/v1/openapi.json").json()
    validate(description)
    routes = {each.path_format for each in site.app.routes if each.path.startswith("/api/")}
    assert routes - description["paths"].keys() == {"/api/v1/openapi.json"}
    for shape in description["components"]["schemas"].values():
        shape["additionalProperties"] = False
    for method, path, body in (
        ("post", "silences", {"assets": ["mart.other"], "for": "1h"}),
        ("post", "incidents/{id}/ack", None),
        *(("get", each, None) for each in ("incidents", "incidents/{id}", "silences", "report")),
        ("get", "assets", None),
        ("get", "assets/{name}", None),
        ("delete", "silences/{id}", None),
    ):
        address = f"/api/v1/{path}".format(id=1, name="raw.orders")
        answer = description["paths"][f"/api/v1/{path}"][method]["responses"]["200"]
        schema = answer["content"]["application/json"]["schema"]
        found = site.client.request(method, address, json=body).json()
        jsonschema.validate(found, schema | {"components": description["components"]})
