"""Data-quality assertions, as dbt-ol and Great Expectations send them. Each is a test."""

from collections.abc import Iterator
from datetime import datetime

from observer.lineage.readers.documents import Json, at, items, text
from observer.model.claims import Place
from observer.model.fingerprints import fingerprint
from observer.model.jobs import JobKind, Run, RunDetails, RunState
from observer.model.lineage import DataTest

_LONGEST_NAME = 200


def assertions(
    dataset: Json, place: Place, run: str, when: datetime
) -> Iterator[tuple[DataTest, Run]]:
    for holder in ("inputFacets", "facets"):
        for each in items(dataset, holder, "dataQualityAssertions", "assertions"):
            generic, passed = text(each, "assertion"), at(each, "success")
            if generic is None or not isinstance(passed, bool):
                continue
            name, column = (text(each, "name") or generic)[:_LONGEST_NAME], text(each, "column")
            test = DataTest(f"test.{name}.{fingerprint(place, column)[:10]}", name, generic, column)
            warns = not passed and (text(each, "severity") or "").lower().startswith("warn")
            details = RunDetails(JobKind.TEST, warns=warns)
            state = RunState.COMPLETE if passed or warns else RunState.FAILED
            yield test, Run(test.job, run, state, ended_at=when, details=details)
