"""Commands that report job runs."""

import logging
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

import typer

from observer.cli.common import (
    AsJson,
    Config,
    ExitStatus,
    Server,
    complain,
    print_json,
    read_settings,
)
from observer.model.errors import InputError, ObserverError
from observer.model.wording import plural

log = logging.getLogger(__name__)

_BATCH_ROUTE = "/api/v1/lineage/batch"
_EVENTS_PER_REQUEST = 500
_TRACK_SECONDS = 10  # a job is not kept waiting longer for the observer
_RUN_EVENT = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"


def ingest(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="JSON, JSON Lines, or a dbt target folder.")
    ],
    server: Server = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Store OpenLineage events or dbt artifacts. No warehouse is contacted.

    Example: observer ingest events.jsonl target/run_results.json
    """
    accepted, refusals = _upload(files, server, config) if server else _store(files, config)
    if as_json:
        errors = [{"asset": None, "asset_id": None, "message": each} for each in refusals]
        print_json({"accepted": accepted, "errors": errors})
    else:
        print(f"Stored {plural(accepted, 'event')}.")
        for refusal in refusals:
            complain(refusal)
    raise typer.Exit(ExitStatus.FAILED if refusals else ExitStatus.WELL)


def track(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND", help="The job, after --.")],
    job: Annotated[str, typer.Option(metavar="NAME", help="The name of the job.")],
    outputs: Annotated[
        list[str] | None, typer.Option("--output", metavar="TABLE", help="A table that it writes.")
    ] = None,
    server: Server = None,
    config: Config = None,
) -> None:
    """Run a cron job, record its run, and pass on its exit status.

    Example: observer track --job load_orders --output raw.orders -- ./load.sh
    """
    run_id = str(uuid4())
    reported = []

    def report(kind: str, error: str | None = None) -> None:
        """The job runs, and its status is passed on, whatever happens to the observer."""
        facets = {"errorMessage": {"message": error}} if error else {}
        reported.append(
            {
                "eventType": kind,
                "eventTime": datetime.now(UTC).isoformat(),
                "run": {"runId": run_id, "facets": facets},
                "job": {"namespace": "observer", "name": job},
                "outputs": [{"namespace": "observer", "name": name} for name in outputs or ()],
                "producer": "urn:observer:track",
                "schemaURL": _RUN_EVENT,
            }
        )
        try:
            send(reported)  # the start goes again with the end, in case it was lost
        except ObserverError as problem:
            if kind != "START":
                complain(f"the run was not recorded: {problem}")
        except Exception:
            log.exception("the run was not recorded")

    send = _sender(server, config)
    report("START")
    status, error = _execute(command)
    report("FAIL" if error else "COMPLETE", error)
    raise typer.Exit(status)


def _store(files: Sequence[Path], config: Path | None) -> tuple[int, list[str]]:
    from observer.lineage.intake import ingest_files
    from observer.store.database import Store

    settings = read_settings(config)
    with closing(Store(settings.store)) as store:
        receipt = ingest_files(
            store,
            files,
            keep_values=settings.evidence.values,
            production=settings.dbt.production,
            now=datetime.now(UTC),
        )
    return receipt.accepted, list(map(str, receipt.refusals))


def _upload(files: Sequence[Path], server: str, config: Path | None) -> tuple[int, list[str]]:
    from observer.cli.remote import Remote
    from observer.lineage.intake import RefusedEvent, read_events

    remote = Remote(server, config, writes=True)
    documents = [document for file in files for document in read_events(file)]
    refusals = [str(RefusedEvent(0, each.where, each.fault)) for each in documents if each.fault]
    readable = [each for each in documents if not each.fault]
    accepted = 0
    for start in range(0, len(readable), _EVENTS_PER_REQUEST):
        batch = readable[start : start + _EVENTS_PER_REQUEST]
        failed = remote.post(_BATCH_ROUTE, [each.value for each in batch]).get("failed_events", [])
        refusals += [f"{batch[each['index']].where}: {each['reason']}" for each in failed]
        accepted += len(batch) - len(failed)
    return accepted, refusals


def _sender(server: str | None, config: Path | None) -> Callable[[Sequence[Any]], None]:
    def to_server(events: Sequence[Any]) -> None:
        from observer.cli.remote import Remote

        answer = Remote(str(server), config, writes=True).post(_BATCH_ROUTE, events, _TRACK_SECONDS)
        if failed := answer.get("failed_events"):
            raise InputError(failed[0]["reason"])

    def to_store(events: Sequence[Any]) -> None:
        from observer.lineage.intake import ingest_events
        from observer.store.database import Store

        settings = read_settings(config)
        with closing(Store(settings.store)) as store:
            receipt = ingest_events(
                store, events, keep_values=settings.evidence.values, now=datetime.now(UTC)
            )
        if receipt.refusals:
            raise InputError(receipt.refusals[0].reason)

    return to_server if server else to_store


def _execute(command: Sequence[str]) -> tuple[int, str | None]:
    """The status as a shell would give it, and what went wrong. Arguments may hold secrets."""
    try:
        # What the shell opened for the job, as in `psql -f <(...)`, must reach it.
        process = subprocess.Popen(command, close_fds=False)
    except OSError as error:
        message = f"cannot run {command[0]}: {error.strerror}"
        complain(message)
        return 127 if isinstance(error, FileNotFoundError) else 126, message
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: process.send_signal(received))
    status = process.wait()
    if status < 0:
        return 128 - status, f"{command[0]} was ended by signal {-status}"
    return status, f"{command[0]} exited with status {status}" if status else None
