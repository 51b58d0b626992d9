"""Faults in a table that was rebuilt before it was ever measured.

A table without monitors has its history read on demand. If the fault rewrote that too, the table
looks normal against itself. But its reader has a true past, and the two can be compared.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from observer.diagnose.propagation.effects import folded
from observer.diagnose.propagation.links import Link
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.lineage import Role
from observer.model.states import Health

_EVIDENCE = "Its past was rewritten too, so what is usual is taken from a table that reads it."
_SAME_COUNT = 0.01
_SAME_RATE = 0.3  # of the rise in the reader


def inherited(symptom: Anomaly, link: Link, health: Health) -> Iterator[Anomaly]:
    """Suspects on the link's source, for the figures that its reader merely copies."""
    observed, expected, read = symptom.observed, symptom.expected, link.read
    if observed is None or expected is None or read.grouped or read.unioned:
        return
    if symptom.partial or symptom.relative_to or symptom.field:
        return
    suspect = replace(
        symptom, asset=read.source, suspect=True, series=None, query=None, evidence=(_EVIDENCE,)
    )
    if symptom.kind is Kind.VOLUME:
        one_for_one = not (read.filtered or read.optional or read.partial)
        if one_for_one and health.rows and abs(health.rows - observed) <= _SAME_COUNT * observed:
            yield suspect
    else:
        for column, rate in _rates(symptom, health):
            copied = (folded(symptom.column), Role.VALUE) in link.uses.get(column.casefold(), ())
            if copied and abs(rate - observed) <= _SAME_RATE * (observed - expected):
                yield replace(suspect, column=column)


def _rates(symptom: Anomaly, health: Health) -> Iterable[tuple[str, float]]:
    """The share of each column that is wrong in the way that the symptom is."""
    if (symptom.kind, symptom.aspect) == (Kind.NULLS, Aspect.HIGH):
        return health.null_rates
    return (
        (name, share) for name, aspect, share in health.value_shares if aspect == symptom.aspect
    )
