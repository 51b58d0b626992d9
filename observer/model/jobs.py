"""Jobs and their runs."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

INVOCATION_PREFIX = "dbt "  # followed by a project's name


class RunState(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    FAILED = "failed"
    ABORTED = "aborted"


class JobKind(StrEnum):
    TASK = "task"
    MODEL = "model"  # of dbt, which may overwrite the record of a run before it is read
    INVOCATION = "invocation"  # any dbt command in one project
    TEST = "test"


@dataclass(frozen=True, slots=True)
class RunDetails:
    """Stored as JSON, so a new field needs a default."""

    kind: JobKind = JobKind.TASK
    # These three tell apart the runs of one job that do different work.
    parent_run: str | None = None
    map_index: int | None = None
    writes: tuple[str, ...] = ()  # a fingerprint of each output
    retry_by: datetime | None = None  # of a failure: when its retry should have begun at the latest
    gate: tuple[str, ...] = ()  # the assets that it asks `observer check` or `status` about
    builds: bool = True  # of an invocation: False if it only tests, documents or compiles
    # Of a test.
    failures: int | None = None
    query: str | None = None  # returns them
    warns: bool = False
    blocks: bool = False  # models were skipped in the same invocation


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
    details: RunDetails = RunDetails()


def in_namespace(job: str, namespace: str) -> str:
    """The name of a job whose own is already that of another, in another namespace."""
    return f"{job} ({namespace})"


def names_of(job: str) -> tuple[str, ...]:
    """What the configuration may call it: its own name too, if the namespace was added."""
    own, _, namespace = job.rpartition(" (")
    return (job, own) if own and namespace.endswith(")") else (job,)
