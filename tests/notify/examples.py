"""A small bike-hire pipeline, and incidents in it."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.incidents import (
    Affected,
    Diagnosis,
    Incident,
    News,
    Severity,
    Status,
    TimelineEvent,
)
from observer.model.names import join_name
from observer.model.tables import Defaults

START = datetime(2026, 3, 10, 6, tzinfo=UTC)
CATALOG = Catalog([], {"dw": Defaults("hire", "public", "postgres")})
OWNERS = {
    "docks": {"slack": "#docks", "mention": "S01DOCKS"},
    "billing": {"slack": "#billing", "mention": "U01BILL"},
    "fleet": {"slack": "#fleet", "mention": ["U01FLEET", "W02FLEET"]},
    "research": {},
}


def settings(slack=None, owners=OWNERS, **more):
    connections = {"dw": {"url": "postgresql://localhost/hire"}}
    given = {"connections": connections, "slack": slack or {}, "owners": owners}
    return Settings.model_validate(given | more)


def asset(name):
    return f"dw:hire.{join_name(*name.split('.', 1))}"


def anomaly(name, summary="40 rows, usually 900", column=None, **more):
    since = START - timedelta(hours=6)
    made = Anomaly(name and asset(name), Kind.VOLUME, Aspect.LOW, summary, since, START)
    return replace(made, column=column, **more)


def affected(name, *owners, hops=1, **more):
    return Affected(asset(name), "table", (), owners, hops, (), **more)


def incident(number=1, root="feed.rides", owners=("docks",), summary=None, **diagnosis):
    root = anomaly(root, summary or "40 rows, usually 900") if isinstance(root, str) else root
    made = Diagnosis(root, **{"severity": Severity.HIGH, "owners": owners} | diagnosis)
    return Incident(
        number, Status.OPEN, START, made, (TimelineEvent(START, News.OPENED, "Opened"),)
    )


def full_incident(number=1):
    board = Affected(
        "exposure:takings", "dashboard", (), ("billing",), 3, (), "https://bi.example/d?a=1&b=2"
    )
    return incident(
        number,
        anomaly("feed.rides", "22% null, usually 0%", column="dock_id"),
        symptoms=(anomaly("clean.rides"), anomaly("report.fares"), anomaly("feed.rides")),
        evidence=("97% of the new nulls have firmware = 'v9'", "No SQL or schema change"),
        path=tuple(map(asset, ("feed.rides", "clean.rides", "report.fares"))),
        blast_radius=(
            affected("clean.rides", "docks"),
            affected("report.fares", "billing", hops=2),
            affected("report.rebalancing", "fleet", hops=2),
            affected("lab.demand", "research", hops=2),
            affected("scratch.rides_copy", hops=2, assumed=True),
            board,
        ),
    )


_STATUS_AFTER = {
    News.ACKNOWLEDGED: Status.ACKNOWLEDGED,
    News.MUTED: Status.MUTED,
    News.UNMUTED: Status.OPEN,
    News.RECURRED: Status.OPEN,
    News.RESOLVED: Status.RESOLVED,
    News.MERGED: Status.RESOLVED,
}


def after(before, news, at, text="", actor=None, into=None, **diagnosis):
    """The incident once something has happened to it."""
    status = _STATUS_AFTER.get(news, before.status)
    return replace(
        revised(before, **diagnosis),
        status=status,
        timeline=(*before.timeline, TimelineEvent(at, news, text or news.value.title(), actor)),
        resolved_at=at if status is Status.RESOLVED else None,
        muted_until=at + timedelta(hours=4) if status is Status.MUTED else None,
        merged_into=into,
    )


def revised(before, **diagnosis):
    return replace(before, diagnosis=replace(before.diagnosis, **diagnosis))
