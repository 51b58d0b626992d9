"""Which settings apply to a table or a job, when several entries match it."""

from functools import reduce
from typing import TypeVar

from observer.config.fields import Section
from observer.config.monitors import ANY_TABLE, JobSettings, TableSettings
from observer.config.settings import Settings
from observer.model.jobs import names_of
from observer.model.names import PatternIndex, TableName, glob_matches, specificity

S = TypeVar("S", bound=Section)
_ADDING_UP = ("rules", "metrics")  # one of the same name replaces another


def overlay(base: S, top: S) -> S:
    """`base` with the keys that `top` states, and so on within sections."""
    stated = {}
    for key in top.model_fields_set:
        under, over = getattr(base, key), getattr(top, key)
        if isinstance(under, Section) and isinstance(over, Section):
            over = overlay(under, over)
        elif isinstance(over, dict):
            over = under | over
        elif key in _ADDING_UP:
            over = tuple({each.name: each for each in (*under, *over)}.values())
        stated[key] = over
    return base.model_copy(update=stated)


class Entries:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # A configuration that names no table means them all.
        self._entries = settings.tables or (ANY_TABLE,)
        self._tables = PatternIndex((entry.pattern, i) for i, entry in enumerate(self._entries))
        self._merged: dict[tuple[int, ...], TableSettings] = {}
        self._jobs = sorted(settings.jobs, key=lambda entry: specificity(entry.name))
        self._any_job = JobSettings.model_validate("*")

    def table(self, name: TableName) -> TableSettings | None:
        """None if no entry matches. Tables that match the same entries share one object."""
        matched = tuple(self._tables.matching(name))
        if matched and matched not in self._merged:
            self._merged[matched] = reduce(overlay, (self._entries[i] for i in matched))
        return self._merged.get(matched)

    def job(self, name: str) -> JobSettings:
        matched = (
            entry
            for entry in self._jobs
            if any(glob_matches(entry.name, each) for each in names_of(name))
        )
        return reduce(overlay, matched, self._any_job)
