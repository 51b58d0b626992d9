"""What a change of SQL says, and what it can have done to its table."""

from collections.abc import Iterator
from dataclasses import replace

from observer.diagnose.attribution.fit import edits_before, shortly_before
from observer.diagnose.attribution.upstream import Inquiry
from observer.diagnose.propagation.effects import (
    FEWER,
    Effect,
    Harm,
    folded,
    is_of_the_mix,
    magnitude,
    of_share,
    places,
)
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.lineage import Derivation
from observer.model.names import table_name

_LONGEST_CHANGE = 120
_REDEFINED = "has a new definition"
_GLARING = of_share(0.5)


def describe(metadata: Metadata, derivation: Derivation, literals: bool) -> str:
    from observer.lineage.sql.diff import sql_diff  # slow to import, and seldom needed

    old, new = derivation.previous_sql or "", derivation.sql or ""
    changes = sql_diff(old, new, _dialect(metadata, derivation), literals=literals).changes
    return "; ".join(shorten(change, _LONGEST_CHANGE) for change in changes)


def shorten(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def edited(metadata: Metadata, derivation: Derivation) -> Iterator[Effect]:
    """An edit may do more than the monitors see, and its readers are affected all the same."""
    for column in _touched(metadata, derivation):
        # Whether it leaves fewer rows or more, every reader is affected alike.
        yield Effect(Harm.VALUES, column.casefold()) if column else FEWER


def touches(metadata: Metadata, derivation: Derivation, anomaly: Anomaly) -> bool:
    """Whether the edit is of the anomaly's column or, for a count of rows, of what selects them."""
    measured = anomaly.kind in (Kind.VOLUME, Kind.NULLS, Kind.VALUES)
    return measured and folded(anomaly.column) in map(folded, _touched(metadata, derivation))


def follows_edit(metadata: Metadata, anomaly: Anomaly) -> bool:
    """Whether a monitored table is a little off in just what an edit of its SQL has touched.

    Either alone is no news. Fewer nulls are none even then: that is what a repair looks like.
    """
    asset = anomaly.asset
    if not anomaly.suspect or anomaly.silenced or asset is None or asset not in metadata.monitored:
        return False
    if is_of_the_mix(anomaly):  # among so many series, one is always a little off
        return False
    if anomaly.observed is None or (anomaly.kind, anomaly.aspect) == (Kind.NULLS, Aspect.LOW):
        return False
    # Other rows bring other values, but so does chance, in one of many columns.
    as_rows = [replace(anomaly, column=None)] if magnitude(anomaly) >= _GLARING else []
    changes = edits_before(metadata.graph, asset, anomaly)
    return any(touches(metadata, edit, each) for edit in changes for each in (anomaly, *as_rows))


def unseen_edits(metadata: Metadata, inquiry: Inquiry) -> Iterator[Anomaly]:
    """Suspects for recent edits upstream: a key spelt anew looks healthy, and joins nothing."""
    alerts = list(filter(metadata.alerts, inquiry.anomalies))
    upstream = (
        metadata.graph.upstream(a for each in alerts for a in places(each))
        if metadata.edited
        else ()
    )
    for derivation in metadata.edited:
        asset, at = derivation.target, derivation.changed_at
        if not at or asset not in upstream or not any(shortly_before(at, each) for each in alerts):
            continue
        counted = inquiry.has_past(metadata, asset) and inquiry.judged(
            metadata, asset, Kind.VOLUME, at
        )
        edit = Anomaly(asset, Kind.VALUES, Aspect.CHANGED, _REDEFINED, at, at, suspect=True)
        for column in _touched(metadata, derivation):
            if column is None and not counted:
                yield replace(edit, kind=Kind.VOLUME)
            # As many rows as before may have found other partners, if something shows it.
            elif column or any(each.asset == asset and each.column for each in alerts):
                yield replace(edit, column=column)


def _touched(metadata: Metadata, derivation: Derivation) -> list[str | None]:
    """The columns that are computed anew, and None if other rows may be selected."""
    from observer.lineage.sql.diff import sql_diff  # slow to import, and seldom needed

    old, new = derivation.previous_sql or "", derivation.sql or ""
    _, rows, names = sql_diff(old, new, _dialect(metadata, derivation))
    columns = (column for column in derivation.columns if column.casefold() in names)
    return [*([None] if rows else []), *columns]


def _dialect(metadata: Metadata, derivation: Derivation) -> str | None:
    name = table_name(derivation.target)
    defaults = metadata.catalog.defaults.get(name.connection) if name else None
    return defaults.dialect if defaults else None
