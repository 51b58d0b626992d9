"""The real dialects and drivers, up to where they would reach a server. See test_logins.py."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from observer.model.errors import LimitError, UnreachableError
from observer.model.names import TableName
from observer.model.scans import Scan
from observer.model.tables import Table
from observer.warehouse.engines.databricks import service_principal
from tests.warehouse.sites import warehouse_at


def given_to(monkeypatch, function, url, **settings):
    connect = Mock(side_effect=OSError("no further"))
    monkeypatch.setattr(function, connect)
    with pytest.raises(UnreachableError, match="no further"):
        warehouse_at(url, **settings).tables()
    return connect.call_args.kwargs


@contextmanager
def serving(answer):
    """`answer` is given a request's path and body, and returns a status and JSON."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply = answer(self.path, body)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_snowflake_key_comes_from_a_file_or_from_text(monkeypatch):
    url, connect = "snowflake://me@account/shop", "snowflake.connector.connect"
    given = given_to(monkeypatch, connect, f"{url}?private_key_file=/k.p8&private_key_file_pwd=pw")
    assert (given["private_key_file"], given["private_key_file_pwd"]) == ("/k.p8", "pw")

    key = rsa.generate_private_key(65537, 2048)
    locked = serialization.BestAvailableEncryption(b"pw")
    text = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, locked)
    options = {"private_key": text.decode(), "private_key_file_pwd": "pw"}
    given = given_to(monkeypatch, connect, url, options=options | {"session_parameters": {"A": 1}})
    assert given["private_key"].private_numbers() == key.private_numbers()
    assert given["session_parameters"].items() >= {"A": 1, "TIMEZONE": "UTC"}.items()


def test_a_databricks_service_principal_gets_a_token(monkeypatch):
    client = {"client_id": "id", "client_secret": "secret"}
    url = "databricks://127.0.0.1?http_path=/p"
    given = given_to(monkeypatch, "databricks.sql.connect", url, options=client)
    assert given["credentials_provider"].args == ("127.0.0.1", client)

    def answer(path, body):
        if b"client_credentials" in body:
            return 200, {"access_token": "t", "token_type": "Bearer", "expires_in": 3600}
        endpoints = ("oidc_endpoint", "authorization_endpoint", "token_endpoint")
        return 200, dict.fromkeys(endpoints, f"{host}/oidc")

    with serving(answer) as host:
        assert service_principal(host, client)() == {"Authorization": "Bearer t"}


def test_bigquery_caps_the_bytes_by_default_and_estimates_for_free(monkeypatch):
    jobs = []

    def answer(path, body):
        jobs.append(job := json.loads(body))
        if job["configuration"].get("dryRun"):
            return 200, job | {"statistics": {"query": {"totalBytesProcessed": "123"}}}
        return 400, {"error": {"message": "Query exceeded limit for bytes billed: 10000000000."}}

    scan = Scan(Table(TableName("wh", "p", "raw", "t"), ()), (), None)
    monkeypatch.setattr(bigquery.Client, "_ensure_bqstorage_client", lambda *_: None)
    with serving(answer) as host:
        client = bigquery.Client("p", AnonymousCredentials(), client_options={"api_endpoint": host})
        monkeypatch.setattr(
            "sqlalchemy_bigquery._helpers.create_bigquery_client", lambda **_: client
        )
        assert warehouse_at("bigquery://p").estimate(scan).bytes == 123
        for url in ("bigquery://p", "bigquery://p?maximum_bytes_billed=5"):
            with pytest.raises(LimitError, match="bytes billed"):
                warehouse_at(url).scan(scan)
    caps = [job["configuration"]["query"]["maximumBytesBilled"] for job in jobs[1:]]
    assert caps == ["10000000000", "5"]
    assert jobs[1]["jobReference"]["jobId"].startswith("observer_")
