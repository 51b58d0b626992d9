import pytest
from starlette.routing import Mount
from starlette.testclient import TestClient

from observer.model.incidents import Status
from tests.support.web import TOKENS, anomaly, bearer, event

ACKNOWLEDGE = {"action": "acknowledge"}
REQUESTS = {
    "read": [
        ("GET", "/", {}),
        ("GET", "/metrics", {}),
        ("GET", "/api/v1/incidents", {}),
        ("GET", "/static/observer.css", {}),
        ("POST", "/api/v1/impact", {"json": {"names": ["raw.orders"]}}),
    ],
    "ingest": [
        ("POST", "/api/v1/lineage", {"json": event()}),
        ("POST", "/api/v1/lineage/batch", {"json": [event()]}),
    ],
    "act": [("POST", "/incidents/1", {"data": ACKNOWLEDGE})],
}


@pytest.fixture
def guarded(site):
    site.configure(server={"listen": "0.0.0.0:9464", **TOKENS})
    site.incident(anomaly("raw.orders"))
    return site


@pytest.mark.parametrize(
    ("token", "allowed"),
    [("token", {"read", "ingest", "act"}), ("read_token", {"read"}), ("ingest_token", {"ingest"})],
)
def test_each_token_can_do_only_its_part(guarded, token, allowed):
    for kind, requests in REQUESTS.items():
        for method, path, body in requests:
            response = guarded.client.request(method, path, headers=bearer(token), **body)
            assert response.status_code == (200 if kind in allowed else 403), path
    assert (guarded.stored_incident().status is Status.ACKNOWLEDGED) == ("act" in allowed)
    assert bool(guarded.metrics.commits) == ("ingest" in allowed)


def test_only_the_health_routes_answer_without_a_token(guarded):
    answered = set()
    for route in guarded.app.routes:
        path = route.path + "/observer.css" if isinstance(route, Mount) else route.path
        for method in ("GET", "POST"):
            if (
                guarded.client.request(
                    method, path.replace(":path", "").format(id=1, name="a")
                ).status_code
                != 401
            ):
                answered.add(path)
    assert answered == {"/healthz", "/readyz"}


@pytest.mark.parametrize(
    "authorization",
    [b"", b"Bearer", b"Bearer all-s3cre", b"Bearer \xff", b"all-s3cret", b"Basic !", b"Basic \xff"],
)
def test_a_wrong_token_is_told_how_to_sign_in(guarded, authorization):
    response = guarded.client.get("/", headers={b"Authorization": authorization})
    assert response.status_code == 401
    assert response.headers["WWW-Authenticate"].startswith("Basic")
    assert "s3cre" not in response.text


@pytest.mark.parametrize(
    ("user", "actor"), [("on-call", "on-call"), (TOKENS["token"], "someone on the web page")]
)
def test_the_name_given_to_the_browser_is_the_actor_unless_it_is_the_token(guarded, user, actor):
    guarded.client.post("/incidents/1", data=ACKNOWLEDGE, auth=(user, TOKENS["token"]))
    assert guarded.stored_incident().timeline[-1].actor == actor


def test_a_reader_sees_no_buttons(guarded):
    assert "Acknowledge" in guarded.client.get("/incidents/1", headers=bearer("token")).text
    assert (
        "Acknowledge" not in guarded.client.get("/incidents/1", headers=bearer("read_token")).text
    )


def test_a_token_is_needed_on_loopback_too_once_it_is_set(site):
    assert site.client.get("/metrics").status_code == 200
    site.configure(server={"token": TOKENS["token"] + "\n"})
    assert site.client.get("/metrics").status_code == 401
    assert site.client.get("/metrics", headers=bearer("token")).status_code == 200


@pytest.mark.parametrize(
    ("headers", "accepted"),
    [
        ({}, True),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://proxy.example.com"}, True),
        ({"Origin": "http://localhost"}, True),
        ({"Origin": "https://observer.example.com"}, True),
        ({"Sec-Fetch-Site": "cross-site"}, False),
        ({"Sec-Fetch-Site": "same-site"}, False),
        ({"Origin": "http://localhost:3000"}, False),
        ({"Origin": "https://observer.example"}, False),
        ({"Origin": "null"}, False),
    ],
)
def test_another_site_can_neither_act_nor_send_events(site, headers, accepted):
    site.configure(server={"public_url": "https://observer.example.com/data"})
    site.incident(anomaly("raw.orders"))
    site.client.post("/incidents/1", data=ACKNOWLEDGE, headers=headers)
    site.client.post("/api/v1/lineage", json=event(), headers=headers)
    assert (site.stored_incident().status is Status.ACKNOWLEDGED) == accepted
    assert bool(site.metrics.commits) == accepted


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9464", 200),
        ("127.0.0.1:9464", 200),
        ("[::1]:9464", 200),
        ("Observer.example.com", 200),
        ("rebound.example.com", 403),
        ("localhost.example.com", 403),
        ("[", 403),
    ],
)
def test_without_a_token_only_known_host_names_are_served(site, host, status):
    site.configure(server={"public_url": "https://observer.example.com"})
    assert site.client.get("/api/v1/incidents", headers={"Host": host}).status_code == status


def test_a_socket_off_loopback_is_never_served_without_a_token(site):
    # In process: the address only tells the app which socket the request came in on.
    client = TestClient(site.app, base_url="http://192.0.2.1")
    assert client.get("/metrics").status_code == 403
    assert client.get("/healthz").status_code == 200


def test_pages_forbid_inline_code_and_framing(site):
    policy = site.client.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
