import re
from datetime import timedelta
from html import unescape
from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin

import pytest

from observer.model.charts import Chart, Point
from observer.model.findings import Anomaly, Aspect, Kind, Notice, OperationalError
from observer.model.incidents import Severity, Status
from observer.model.scans import Metric, Stat
from observer.model.states import Health
from observer.store.errors import replace_errors
from observer.web.pages import histories
from observer.web.pages.selection import MOST_EDGES, NEIGHBOURHOOD
from tests.support.web import NOW, Site, anomaly, asset, table

BROWSER = {"Accept": "text/html"}


class Page(HTMLParser):
    def __init__(self, site, path, **parameters):
        super().__init__()
        response = site.client.get(path, params=parameters, headers=BROWSER)
        assert response.status_code == 200, response.text
        self.html = response.text
        self.text = " ".join(unescape(re.sub("<[^>]*>", " ", self.html)).split())
        self.elements = []
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def nodes(self, having="node"):
        return {
            attributes["data-asset"].removeprefix("w:db.")
            for _, attributes in self.elements
            if "data-asset" in attributes and having in attributes["class"].split()
        }


def test_open_incidents_come_first_and_the_severest_of_them(site):
    for column, severity in (("id", Severity.HIGH), ("note", Severity.HIGH), ("amount", "low")):
        site.incident(anomaly("raw.orders", column), severity=Severity(severity))
    site.client.post("/incidents/2", data={"action": "acknowledge"})
    assert re.findall(r"#(\d) ·", Page(site, "/").text) == ["1", "3", "2"]


def test_no_incident_is_not_called_healthy_while_checks_fail(site):
    with site.store.write() as db:
        replace_errors(db, {"w": [OperationalError(None, "connection refused", "w")]})
    text = Page(site, "/").text
    assert "not everything could be checked" in text
    assert "connection refused" in text
    assert len(Page(site, "/lineage").nodes("unknown")) == 5


def test_an_incident_shows_its_evidence_path_and_who_is_affected(site):
    site.incident(anomaly("raw.orders"), evidence=("No SQL change.",))
    page = Page(site, "/incidents/1")
    assert "No SQL change." in page.text
    assert "@finance revenue dashboard" in page.text
    assert ("a", {"href": "https://bi.example.com/revenue", "rel": "noreferrer"}) in page.elements
    assert page.nodes() >= {"raw.orders", "stg.orders", "mart.sales", "exposure:revenue"}
    assert "raw.refunds" not in page.nodes()


def test_a_job_that_writes_no_table_has_a_page_and_is_named_once_in_its_title(site):
    failure = Anomaly(
        None, Kind.JOB_FAILURE, Aspect.FAILED, "export failed", NOW, NOW, job="export"
    )
    site.incident(failure)
    for path in ("/", "/incidents/1"):
        text = Page(site, path).text
        assert "export failed" in text
        assert "export export" not in text


def test_a_merged_incidents_address_still_works(site):
    site.incident(anomaly("raw.orders"))
    site.incident(anomaly("stg.orders"), merged_into=1)
    assert site.client.get("/incidents/2").url.path == "/incidents/1"


@pytest.mark.parametrize(
    ("form", "status", "told"),
    [
        ({"action": "acknowledge"}, Status.ACKNOWLEDGED, "Acknowledged"),
        ({"action": "mute", "for": "8h"}, Status.MUTED, "Muted for 8h"),
        ({"action": "resolve"}, Status.RESOLVED, "Resolved"),
        ({"action": "expected"}, Status.RESOLVED, "as expected"),
        ({"action": "mute", "for": "ever"}, Status.OPEN, "not a length of time"),
        ({}, Status.OPEN, "must be acknowledge"),
    ],
)
def test_actions(site, form, status, told):
    site.incident(anomaly("raw.orders"))
    assert told in site.client.post("/incidents/1", data=form, headers=BROWSER).text
    assert site.stored_incident().status is status


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/incidents/9", "no incident 9"),
        ("/incidents/x", "number"),
        ("/incidents/" + "9" * 5_000, "number"),
        ("/lineage?asset=raw.ordres", "did you mean raw.orders"),
    ],
    ids=["absent", "word", "endless", "misspelt"],
)
def test_a_wrong_address_gets_a_page_that_says_why(site, path, words):
    response = site.client.get(path, headers=BROWSER)
    assert response.status_code == 404
    assert response.headers["content-type"].startswith("text/html")
    assert words in response.text


def test_the_map_shows_each_assets_health(site):
    site.configure(tables=["raw.*", "mart.*"])
    site.state("raw.refunds")
    site.state("mart.notes", health=Health(learning=("volume",)))
    site.incident(anomaly("raw.orders", "id"), symptoms=(anomaly("mart.sales", "total"),))
    page = Page(site, "/lineage")
    assert page.nodes("cause") == {"raw.orders"}
    assert page.nodes("anomalous") == {"mart.sales"}
    assert page.nodes("affected") >= {"stg.orders"}
    assert page.nodes("healthy") == {"raw.refunds"}


@pytest.mark.parametrize(
    ("name", "lit"),
    [
        ("stg.orders.amount", {"raw.orders", "stg.orders", "mart.sales", "exposure:revenue"}),
        ("MART.notes.NOTE", {"raw.orders", "stg.orders", "mart.notes"}),
        ("raw.orders.id", {"raw.orders", "stg.orders"}),
    ],
)
def test_a_column_lights_its_own_path_only(site, name, lit):
    assert Page(site, "/lineage", asset=name).nodes("lit") == lit


def test_a_column_reaches_whatever_reads_its_whole_table(site):
    site.configure(
        exposures=[{"name": "board", "depends_on": ["raw.refunds"]}],
        lineage=[{"type": "declared", "source": "raw.refunds", "target": "mart.notes"}],
    )
    page = Page(site, "/lineage", asset="raw.refunds.id")
    assert page.nodes("lit") == {"raw.refunds", "mart.notes", "exposure:board"}


def test_search_puts_tables_before_columns(site):
    text = Page(site, "/lineage", q="NOTE").text
    assert "4 results mart.notes raw.orders.note raw.refunds.note stg.orders.note" in text


def test_a_large_graph_opens_on_the_root_cause_and_counts_what_it_leaves_out(store):
    readers = [table(f"mart.t{n}", sql="select * from raw.hub") for n in range(150)]
    site = Site(store, [table("raw.hub"), table("raw.lonely"), *readers])
    site.state("mart.t99", anomalies=(anomaly("mart.t99"),))
    page = Page(site, "/lineage", asset="raw.hub")
    assert "mart.t99" in page.nodes()
    assert len(page.nodes()) <= NEIGHBOURHOOD
    assert f"{151 - len(page.nodes())} more downstream" in page.text
    site.incident(anomaly("raw.lonely"))
    page = Page(site, "/lineage")
    assert page.nodes() == {"raw.lonely"}
    assert "the busiest raw.lonely root cause mart.t99 anomalous raw.hub" in page.text


def test_a_dense_graph_draws_a_bounded_number_of_edges_and_counts_the_rest(store):
    union = " union all ".join(f"select id from raw.t{n}" for n in range(20))
    tables = [table(f"raw.t{n}") for n in range(20)]
    page = Page(
        Site(store, tables + [table(f"mart.t{n}", sql=union) for n in range(20)]), "/lineage"
    )
    assert page.html.count('class="wire') == MOST_EDGES
    assert sum(map(int, re.findall(r"(\d+) more upstream", page.text))) == 400 - MOST_EDGES


def test_the_map_copes_with_cycles_and_with_nothing(store):
    site = Site(store)
    assert "no lineage is known" in Page(site, "/lineage").text
    assert "No table is monitored" in Page(site, "/").text
    assert "0 of 0" in Page(site, "/coverage").text
    edges = [("s.a.id", "s.b.id"), ("s.b.id", "s.a.id"), ("s.a.id", "s.a.note")]
    lineage = [{"type": "declared", "source": s, "target": t} for s, t in edges]
    site = Site(store, [table("s.a"), table("s.b")], lineage=lineage)
    assert Page(site, "/lineage", asset="s.a.id").nodes("lit") == {"s.a", "s.b"}


def test_coverage_names_each_kind_of_gap(site):
    site.configure(
        tables=["mart.*"],
        owners={"all": {"assets": ["raw.*", "mart.*"]}},
        lineage=[{"type": "declared", "source": "raw.refunds", "target": "mart.notes"}],
    )
    site.state("mart.sales")
    site.state("mart.notes", health=Health(learning=("volume",)))
    html = Page(site, "/coverage").html
    sections = re.findall(r'<section class="card" id="(\w+)">(.*?)</section>', html, re.DOTALL)
    assert {name: re.findall(r'class="name"[^>]*>([^<]*)', part) for name, part in sections} == {
        "unmonitored": ["stg.orders", "raw.orders", "raw.refunds"],
        "unowned": ["stg.orders"],
        "learning": ["mart.notes"],
        "dark": ["mart.notes"],
    }


def test_names_and_values_stay_text_on_every_page(store):
    markup = "\"'><marquee onstart=x>{{7*7}}&lt;"
    name = f"raw.{markup}"
    site = Site(
        store,
        [table(name, [markup]), table("s.v", sql=f"select 1 as id /* {markup} */ from s.t")],
        owners={markup: {"assets": ["*"]}},
        exposures=[{"name": markup, "type": markup, "url": "javascript:x", "depends_on": "raw.*"}],
    )
    fault = anomaly(name, markup, summary=markup)
    notice = Notice(asset(name), "drift", markup)
    site.state(name, anomalies=(fault,), notices=(notice,), health=Health(learning=("nulls",)))
    site.incident(fault, evidence=(markup,), symptoms=(fault,))
    site.client.post("/incidents/1", data={"action": "acknowledge"}, auth=(markup, "none"))
    with site.store.write() as db:
        replace_errors(db, {"t": [OperationalError(asset(name), markup)]})
    pages = [Page(site, path) for path in ("/", "/incidents/1", "/coverage")]
    pages += [
        Page(site, "/lineage", **parameters)
        for parameters in (
            {"asset": asset(name), "column": markup},
            {"asset": f"exposure:{markup}"},
            {"asset": "s.v"},
            {"q": markup},
        )
    ]
    for page in pages:
        assert markup in page.text
        assert "<marquee" not in page.html
        assert "javascript:" not in page.html
    assert (
        "<marquee"
        not in site.client.get("/lineage", params={"asset": markup * 2}, headers=BROWSER).text
    )


@pytest.mark.parametrize(
    ("settings", "charted"),
    [
        ({}, True),
        ({"evidence": {"values": False}}, False),
        ({"tables": [{"name": "raw.orders", "column_tags": {"amount": ["pii"]}}]}, False),
    ],
)
def test_a_mean_is_charted_only_where_values_may_be_shown(site, monkeypatch, settings, charted):
    points = (Point(NOW - timedelta(days=1), 4_321), Point(NOW, 8_765))
    monkeypatch.setattr(histories, "chart", lambda *_: Chart("mean", "mean", points))
    site.configure(**settings)
    site.incident(anomaly("raw.orders", series=Metric(Stat.MAGNITUDE, ("amount",))))
    assert ("8,765" in Page(site, "/incidents/1").text) == charted


@pytest.mark.parametrize("path", ["/", "/incidents/1", "/lineage?asset=raw.orders", "/coverage"])
def test_every_link_stays_under_a_proxys_prefix_and_leads_somewhere(site, path):
    site.incident(anomaly("raw.orders"))
    proxy = "https://proxy.example.com/observer"
    links = re.findall(r'(?:href|src|action)="([^"]*)"', site.client.get(path).text)
    own = {urljoin(proxy + path, unescape(link)) for link in links if "://" not in link}
    assert len(own) > 5
    for link in {urldefrag(link).url for link in own}:
        assert link.startswith(f"{proxy}/")
        assert site.client.get(link.removeprefix(proxy)).status_code == 200, link
