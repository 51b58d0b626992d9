"""The dashboards and alert rules, against a real Prometheus that scrapes the demo."""

import json
import re
import runpy
import shutil
import subprocess
import time
from pathlib import Path

import httpx
import pytest
import yaml

from observer.model.findings import Kind
from tests.support.servers import Process, require, running
from tests.support.web import TOKENS, bearer

ROOT = Path(__file__).parents[2]
DASHBOARDS = {p.name: p.read_text("utf-8") for p in (ROOT / "grafana/dashboards").glob("*.json")}
RULES = ROOT / "config/prometheus-rules.yml"
VARIABLES = {"$connection": "warehouse", "$table": "raw.orders", "$__rate_interval": "1m"}
QUERIES = [
    pytest.param(target["expr"], id=f"{panel['title']} {target['refId']}")
    for _, text in sorted(DASHBOARDS.items())
    for panel in json.loads(text)["panels"]
    for target in panel["targets"]
]


class Prometheus(Process):
    """With the shipped configuration, but for the target, the token's file and the pace."""

    def __init__(self, folder, target):
        super().__init__(folder)
        config = yaml.safe_load((ROOT / "config/prometheus.yml").read_text("utf-8"))
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        (job,) = config["scrape_configs"]
        job["static_configs"] = [{"targets": [target]}]
        job["authorization"]["credentials_file"] = "token"
        (folder / "token").write_text(TOKENS["read_token"])
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        shutil.copy(RULES, folder)

    def command(self):
        return [
            require("prometheus"),
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ]

    def ready(self):
        try:
            return self.query("count_over_time(observer_heartbeat_timestamp_seconds[1m]) > 2")
        except httpx.HTTPError:
            return False

    def query(self, expression):
        for name, value in VARIABLES.items():
            expression = expression.replace(name, value)
        address = f"http://127.0.0.1:{self.port}/api/v1/query"
        parameters = {"query": expression, "time": time.time()}
        answer = httpx.get(address, params=parameters, trust_env=False).raise_for_status()
        return answer.json()["data"]["result"]


@pytest.fixture(scope="module")
def prometheus(demo):
    with running(Prometheus, f"127.0.0.1:{demo.port}") as server:
        yield server


@pytest.fixture(scope="module")
def exposition(demo):
    return httpx.get(f"{demo.url}/metrics", headers=bearer("read_token"), trust_env=False).text


def promtool(*arguments, **options):
    command = [require("promtool"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # older servers cannot load those
def test_the_json_is_what_the_generator_writes():
    assert runpy.run_path(str(ROOT / "grafana/generate.py"))["render"]() == DASHBOARDS


def test_the_alert_rules_pass_their_cases_and_each_has_one():
    cases = Path(__file__).with_name("alert_rules.yml")
    promtool("test", "rules", cases)
    alerts = re.findall(r"alert: (\w+)", RULES.read_text("utf-8"))
    assert set(alerts) == set(re.findall(r"alertname: (\w+)", cases.read_text("utf-8")))


def test_promtool_accepts_the_demos_metrics(exposition):
    promtool("check", "metrics", input=exposition)


def test_rules_and_panels_name_only_what_exists(exposition):
    """A panel that falls back to zero would hide a misspelt name."""
    text = "".join([*DASHBOARDS.values(), RULES.read_text("utf-8")])
    assert set(re.findall(r"observer_\w+", text)) <= set(re.findall(r"TYPE (\w+)", exposition))
    assert set(re.findall(r'kind=\\"(\w+)', text)) <= set(Kind)


@pytest.mark.parametrize("expression", QUERIES)
def test_every_panel_gets_data(prometheus, expression):
    values = [series["value"][1] for series in prometheus.query(expression)]
    assert values
    assert "NaN" not in values


def test_the_variables_offer_the_table(prometheus):
    variables = json.loads(DASHBOARDS["observer-table.json"])["templating"]["list"]
    queries = {each["name"]: each["query"] for each in variables if each["type"] == "query"}
    assert len(queries) == 2
    for name, query in queries.items():
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
        offered = {series["metric"][label] for series in prometheus.query(selector)}
        assert VARIABLES[f"${name}"] in offered


def test_the_demos_incident_can_be_paged_on_and_no_rule_is_pending(prometheus):
    (series,) = prometheus.query('observer_incidents{severity="high"} > 0')
    assert series["metric"]["owner"] == "ingest"
    assert prometheus.query("ALERTS") == []


def test_compose_mounts_what_the_provisioning_expects():
    def load(path):
        return yaml.safe_load((ROOT / path).read_text("utf-8"))

    compose = load("compose.yaml")
    volumes = (each for s in compose["services"].values() for each in s.get("volumes", ()))
    mounts = {v.split(":")[1]: ROOT / v.split(":")[0] for v in volumes if v.startswith("./")}
    assert all(source.exists() for source in mounts.values())
    (provider,) = load("grafana/provisioning/dashboards/observer.yml")["providers"]
    assert mounts[provider["options"]["path"]] == ROOT / "grafana/dashboards"
    (job,) = load("config/prometheus.yml")["scrape_configs"]
    assert Path(job["authorization"]["credentials_file"]).name in compose["secrets"]
