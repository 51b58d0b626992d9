"""What new facts inherit from the old: the SQL before a change, and edges of vanished columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from observer.model.catalog import Catalog
from observer.model.claims import Facts
from observer.model.lineage import ColumnEdge, Derivation

# A column that `*` carried along is gone from both ends within one night, and the edge is the
# only thing that ties the two findings together.
GRACE = timedelta(days=14)


def remember(
    new: Facts,
    old: Facts | None,
    catalog: Catalog,
    same: Callable[[str, str], bool],
    now: datetime,
) -> Facts:
    if old is None:
        return new
    earlier: dict[str, list[Derivation]] = defaultdict(list)
    for derivation in old.derivations:
        earlier[derivation.target].append(derivation)
    lenient = old.review_at is None or now < old.review_at
    derivations, review_at = [], None
    for derivation, before in _paired(new.derivations, earlier):
        last_sql = (before.sql or before.previous_sql) if before else None
        if before is None or last_sql is None:
            derivations.append(derivation)
        elif derivation.sql is None:  # not at hand for now, but its next text is compared
            derivations.append(replace(derivation, previous_sql=last_sql))
        elif not same(last_sql, derivation.sql):
            derivations.append(replace(derivation, previous_sql=last_sql, changed_at=now))
        elif before.sql is None:
            derivations.append(derivation)
        else:
            kept = _with_vanished(derivation, before, catalog, lenient)
            if kept != _with_vanished(derivation, before, catalog, lenient=False):
                review_at = old.review_at or now + GRACE
            derivations.append(
                replace(kept, previous_sql=before.previous_sql, changed_at=before.changed_at)
            )
    return replace(new, derivations=tuple(derivations), review_at=review_at)


def _with_vanished(new: Derivation, old: Derivation, catalog: Catalog, lenient: bool) -> Derivation:
    """The same statement over tables that have lost columns keeps the edges that still matter."""
    reads = {read.source: read for read in old.inputs}

    def matters(source: str, edge: ColumnEdge) -> bool:
        named = re.search(rf"(?<!\w){re.escape(edge.source)}(?!\w)", new.sql or "", re.IGNORECASE)
        in_grace = lenient and source in catalog.tables
        return in_grace or bool(named) or edge.target in catalog.columns(new.target)

    inputs, lost_any = [], False
    for read in new.inputs:
        missing = reads.get(read.source, read).columns - read.columns
        lost = {edge for edge in missing if edge.source not in catalog.columns(read.source)}
        lost_any = lost_any or bool(lost)
        kept = {edge for edge in lost if matters(read.source, edge)}
        fields = {path for path in reads.get(read.source, read).fields if path.edge in kept}
        inputs.append(replace(read, columns=read.columns | kept, fields=read.fields | fields))
    if lost_any and new.unresolved and not old.unresolved:
        # It is unresolved only because it names what is gone, and what it meant is still known.
        return replace(old, sql=new.sql, line=new.line)
    return replace(new, inputs=tuple(inputs))


def _paired(
    derivations: Sequence[Derivation], earlier: dict[str, list[Derivation]]
) -> list[tuple[Derivation, Derivation | None]]:
    """Each statement with its earlier self: the same text if that is still there, else in order."""
    twins: list[Derivation | None] = []
    for derivation in derivations:
        candidates = earlier[derivation.target]
        found = next((n for n, each in enumerate(candidates) if each.sql == derivation.sql), None)
        twins.append(None if found is None else candidates.pop(found))
    return [
        (each, twin or (earlier[each.target].pop(0) if earlier[each.target] else None))
        for each, twin in zip(derivations, twins, strict=True)
    ]
