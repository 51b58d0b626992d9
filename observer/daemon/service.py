"""The daemon's life: start its parts, keep house, reload, stop."""

import gc
import logging
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from time import monotonic

from observer import logs
from observer.config.settings import Settings
from observer.cycle.agenda import bring_forward
from observer.daemon.delivery import DeliveryLoop
from observer.daemon.journal import Journal
from observer.daemon.reloading import Reloader
from observer.daemon.scheduling import Cycles
from observer.daemon.server import serving
from observer.model.errors import StoreError
from observer.runtime import Runtime
from observer.store import leases
from observer.system.threads import in_background
from observer.web.app import create_app
from observer.web.metrics import Metrics

log = logging.getLogger(__name__)

TICK_SECONDS = 2.0
_STUCK_SECONDS = 60  # without a tick, as when the store hangs
_CANCEL_SECONDS = 1.5


class Daemon:
    def __init__(self, load: Callable[[], Settings]) -> None:
        self._runtime = Runtime(load())
        self._reloader = Reloader(self._runtime.settings, load)
        self._metrics = Metrics()
        self._journal = Journal()
        self._cycles = Cycles(self._runtime, self._metrics, self._journal)
        self._delivery = DeliveryLoop(self._runtime, self._journal)
        self._ticked: float | None = monotonic()  # None after a tick that failed
        self._changing = threading.Lock()  # a reload, or the end

    def run(self, stop: threading.Event, on_serving: Callable[[str], None]) -> None:
        """Until told to stop. `on_serving` is given the address of the server."""
        logs.hide(self._runtime.settings.secrets)
        with ExitStack() as stack:
            if not self._runtime.store.is_shared:
                self._take_sole_charge(stack)
            bring_forward(self._runtime)
            self._metrics.refresh(self._runtime)
            app = create_app(lambda: self._runtime, self._metrics, self._is_ready)
            on_serving(stack.enter_context(serving(app, self._runtime.settings.server)))
            self._delivery.start()
            self._cycles.start()
            # Housekeeping may be stuck on a locked store. Stopping must not have to wait for it.
            in_background(partial(self._keep_house, stop))
            stop.wait()
            with self._changing:
                self._stop_cycles()
                self._delivery.stop()

    def _is_ready(self) -> bool:
        ticks = self._ticked is not None and monotonic() < self._ticked + _STUCK_SECONDS
        return ticks and not self._cycles.store_fails

    def _take_sole_charge(self, stack: ExitStack) -> None:
        store = self._runtime.store
        if not stack.enter_context(store.exclusive("daemon")):
            raise StoreError(
                f"another daemon is already using {self._runtime.settings.store.database}; "
                "several replicas need a PostgreSQL store"
            )
        with store.write() as db:
            leases.release(db)  # they can only be those of a daemon that died

    def _keep_house(self, stop: threading.Event) -> None:
        """It is timed by the monotonic clock, whatever the wall clock does."""
        while not stop.wait(TICK_SECONDS):
            self._reload(stop)
            try:
                self._metrics.heartbeat(datetime.now(UTC))
                self._metrics.refresh_incidents(self._runtime)
                self._cycles.sweep()
            except Exception as error:  # noqa: BLE001 - the next tick may fare better
                self._ticked = None
                self._journal.failed("housekeeping", error)
            else:
                self._ticked = monotonic()
                self._journal.worked("housekeeping")

    def _reload(self, stop: threading.Event) -> None:
        activity = "reloading the configuration"
        try:
            settings = self._reloader.poll()
            if settings is None:
                return
            if settings != self._runtime.settings:
                self._switch_to(settings, stop)
                gc.collect()  # the old catalog and graph are in reference cycles, which last long
        except Exception as error:  # noqa: BLE001 - whatever is wrong, the old one stays in force
            self._metrics.config_loaded(False)
            self._journal.failed(activity, error, "keeping the old configuration")
        else:
            self._reloader.accept()
            self._metrics.config_loaded(True)
            self._journal.worked(activity)

    def _switch_to(self, settings: Settings, stop: threading.Event) -> None:
        logs.hide(settings.secrets)
        before, runtime = self._runtime.metadata(), Runtime(settings, self._runtime.store)
        cycles = Cycles(runtime, self._metrics, self._journal)
        runtime.metadata()  # what it refuses, it must refuse before anything has stopped
        with self._changing:
            if stop.is_set():
                return
            self._stop_cycles()
            self._runtime, self._cycles = runtime, cycles
            self._delivery.use(runtime)
            try:
                bring_forward(runtime, before)
            finally:
                cycles.start()
        log.info("reloaded the configuration")

    def _stop_cycles(self) -> None:
        self._cycles.stop()
        # Cancelling a query means reaching the warehouse, which may be the thing that hangs.
        wait([in_background(self._runtime.retire)], _CANCEL_SECONDS)
