"""What every check of a job is given, and what it gives back."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from observer.config.monitors import JobSettings
from observer.detect.calendar import Calendar
from observer.model.findings import Anomaly, Aspect, Kind, Notice
from observer.model.jobs import Run
from observer.model.states import JobState

RETIRED = timedelta(days=7)  # work that never ends, or never comes again, is let go after this


@dataclass(frozen=True)
class Job:
    name: str
    settings: JobSettings
    outputs: tuple[str, ...]
    previous: JobState
    now: datetime
    calendar: Calendar

    @property
    def asset(self) -> str | None:
        return self.outputs[0] if len(self.outputs) == 1 else None

    def anomaly(
        self, kind: Kind, aspect: Aspect, summary: str, since: datetime, **details: Any
    ) -> Anomaly:
        summary = f"{self.name} {summary}"
        details |= {"job": self.name, "outputs": self.outputs}
        return Anomaly(self.asset, kind, aspect, summary, since, self.now, **details)

    def notice(self, topic: str, summary: str) -> Notice:
        return Notice(self.asset, topic, f"{self.name} {summary}", self.name)

    def is_excused(self, start: datetime) -> bool:
        return self.previous.excused_until is not None and start <= self.previous.excused_until


class JobOutcome(NamedTuple):
    anomaly: Anomaly | None = None
    notice: Notice | None = None
    review_at: datetime | None = None


def began(run: Run) -> datetime:
    moment = run.started_at or run.ended_at
    assert moment is not None
    return moment


def finished(run: Run) -> datetime:
    return run.ended_at or began(run)
