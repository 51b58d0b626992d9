"""Jobs and their runs."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class RunState(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    FAILED = "failed"
    ABORTED = "aborted"


@dataclass(frozen=True, slots=True)
class Run:
    job: str
    id: str
    state: RunState
    started_at: datetime | None = None  # None while only its end has been reported
    ended_at: datetime | None = None
    error: str | None = None
    namespace: str = ""
    parent: str | None = None  # the job of the enclosing run, such as a DAG
