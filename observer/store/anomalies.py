"""All that is wrong now, whichever check found it."""

from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from observer.model.findings import Anomaly
from observer.store.schema import Document, metadata

# `holder` names what judges it and will end it: a table, a job, or any other source of findings.
anomalies = sa.Table(
    "observer_anomalies",
    metadata,
    sa.Column("holder", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("anomaly", Document(Anomaly), nullable=False),
)

_ALL = sa.select(anomalies.c.holder, anomalies.c.anomaly).order_by(*anomalies.primary_key)
_OF = _ALL.where(anomalies.c.holder.in_(sa.bindparam("holders")))
_DELETE = anomalies.delete().where(anomalies.c.holder == sa.bindparam("gone"))


def job_holder(name: str) -> str:
    return f"job {name}"


def load_anomalies(
    db: sa.Connection, holders: Collection[str] | None = None
) -> dict[str, tuple[Anomaly, ...]]:
    """Of those holders, or of all."""
    rows = db.execute(_ALL) if holders is None else db.execute(_OF, {"holders": list(holders)})
    found: dict[str, tuple[Anomaly, ...]] = {}
    for holder, anomaly in rows:
        found[holder] = (*found.get(holder, ()), anomaly)
    return found


def replace_anomalies(db: sa.Connection, found: Mapping[str, Sequence[Anomaly]]) -> None:
    """An empty sequence clears its holder."""
    if found:
        db.execute(_DELETE, [{"gone": holder} for holder in found])
    rows = [
        {"holder": holder, "position": position, "anomaly": anomaly}
        for holder, own in found.items()
        for position, anomaly in enumerate(own)
    ]
    if rows:
        db.execute(anomalies.insert(), rows)
