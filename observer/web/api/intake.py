"""The OpenLineage routes. An event is acknowledged only once it is in the store."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from observer.lineage.intake import Receipt, ingest_events
from observer.model.errors import InputError
from observer.runtime import Runtime
from observer.web.bodies import Answer, read_json
from observer.web.metrics import Metrics

MAX_BATCH_EVENTS = 100_000

_Verdict = asyncio.Future[str | None]  # the reason, if the event is refused


class Intake:
    """Single events that arrive during one commit share the next, so senders need not batch.

    Commits run on asyncio's threads rather than the framework's, which pages may all be using.
    """

    def __init__(self, runtime: Callable[[], Runtime], metrics: Metrics) -> None:
        self._runtime = runtime
        self._metrics = metrics
        self._waiting: list[tuple[Any, _Verdict]] = []
        self._writer: asyncio.Task[None] | None = None

    async def single(self, request: Request) -> Response:
        event = await read_json(request)
        if isinstance(event, list):
            raise InputError("an array of events goes to /api/v1/lineage/batch")
        verdict: _Verdict = asyncio.get_running_loop().create_future()
        self._waiting.append((event, verdict))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting())
        if reason := await asyncio.shield(verdict):
            raise InputError(reason)
        return Answer({"status": "success"})

    async def batch(self, request: Request) -> Response:
        events = await read_json(request)
        if not isinstance(events, list):
            raise InputError("the request's body must be an array of events")
        if len(events) > MAX_BATCH_EVENTS:
            raise InputError(f"a batch may hold {MAX_BATCH_EVENTS:,} events at most")
        return Answer(_batch_answer(await asyncio.to_thread(self._store, events)))

    async def _write_waiting(self) -> None:
        while group := self._waiting:
            self._waiting = []
            try:
                receipt = await asyncio.to_thread(self._store, [event for event, _ in group])
            except Exception as error:  # noqa: BLE001 - raised again in each of the requests
                for _, verdict in group:
                    verdict.set_exception(error)
            else:
                reasons = {refusal.index: refusal.reason for refusal in receipt.refusals}
                for index, (_, verdict) in enumerate(group):
                    verdict.set_result(reasons.get(index))

    def _store(self, events: Sequence[Any]) -> Receipt:
        runtime = self._runtime()
        keep_values, now = runtime.settings.evidence.values, datetime.now(UTC)
        receipt = ingest_events(
            runtime.store,
            events,
            keep_values=keep_values,
            now=now,
            production=runtime.settings.dbt.production,
        )
        self._metrics.events_received(receipt.accepted, len(receipt.refusals))
        return receipt


def _batch_answer(receipt: Receipt) -> dict[str, Any]:
    """In the shape that OpenLineage specifies."""
    failed = len(receipt.refusals)
    return {
        "status": "partial_success" if failed else "success",
        "summary": {
            "received": receipt.accepted + failed,
            "successful": receipt.accepted,
            "failed": failed,
            "retriable": 0,
            "non_retriable": failed,
        },
        "failed_events": [
            {"index": refusal.index, "reason": refusal.reason, "retriable": False}
            for refusal in receipt.refusals
        ],
    }
