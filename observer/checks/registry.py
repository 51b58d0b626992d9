"""Every check of a table's series. A new one is a file of its own and a line here."""

from observer.checks.check import Check
from observer.checks.columns import formats, frozen, keys, nulls, scale, values
from observer.checks.segments import figures, shares
from observer.checks.stated.metrics import metric_check
from observer.checks.stated.rules import rule_check
from observer.checks.table import history, hours, ratio, replayed, totals, undated, volume
from observer.series.subject import Subject

# First, since freshness and every other check ask which buckets have the wrong number of rows.
OF_VOLUME: list[Check] = [volume.CHECK, totals.SIZE, totals.GROWTH]
# In this order: each sees what those before it have found in the same bucket.
OF_CONTENT: list[Check] = [
    history.CHECK,
    undated.CHECK,
    hours.CLOCK,
    hours.GAPS,
    keys.CHECK,
    nulls.CHECK,
    values.CHECK,
    scale.CHECK,
    formats.CHECK,
    frozen.CHECK,
    replayed.CHECK,
    shares.CHECK,
    figures.COUNTS,
    figures.SCALE,
]
# Once the table's inputs have been measured too.
OF_INPUTS: list[Check] = [ratio.CHECK]


def stated_checks(subject: Subject) -> list[Check]:
    return [*map(rule_check, subject.stated.rules), *map(metric_check, subject.stated.metrics)]


def all_checks(subject: Subject) -> list[Check]:
    return [*OF_VOLUME, *OF_CONTENT, *OF_INPUTS, *stated_checks(subject)]
