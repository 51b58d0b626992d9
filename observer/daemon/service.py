"""The daemon's life: start its parts, keep house, reload, stop."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from observer import logs
from observer.config.settings import Settings
from observer.daemon.delivery import Delivery
from observer.daemon.reloading import Reloader
from observer.daemon.scheduling import Cycles
from observer.daemon.server import serving
from observer.model.errors import ObserverError, StoreError
from observer.runtime import Runtime
from observer.store import leases
from observer.web.app import create_app
from observer.web.metrics import Metrics

log = logging.getLogger(__name__)

_TICK_SECONDS = 2


class Daemon:
    def __init__(self, load: Callable[[], Settings]) -> None:
        self._runtime = Runtime(load())
        self._reloader = Reloader(self._runtime.settings, load)
        self._metrics = Metrics()
        self._cycles = Cycles(self._runtime, self._metrics)
        self._delivery = Delivery(self._runtime)
        self._store_works = True

    @contextmanager
    def running(self) -> Iterator[str]:
        """Yields the address of the server."""
        logs.hide(self._runtime.settings.secrets)
        with ExitStack() as stack:
            if not self._runtime.store.is_shared:
                self._take_sole_charge(stack)
            self._metrics.config_loaded(True)
            self._metrics.refresh(self._runtime)
            app = create_app(
                lambda: self._runtime, self._metrics, lambda: self._store_works, lambda: None
            )
            address = stack.enter_context(serving(app, self._runtime.settings.server))
            self._start_work()
            stack.callback(self._stop_work)
            yield address

    def keep_house(self, stop: threading.Event) -> None:
        """Until told to stop. It is timed by the monotonic clock, whatever the wall clock does."""
        while not stop.wait(_TICK_SECONDS):
            try:
                self._reload()
                self._metrics.heartbeat(datetime.now(UTC))
                self._metrics.refresh_incidents(self._runtime)
                self._cycles.sweep()
                self._store_works = True
            except StoreError as error:
                if self._store_works:
                    log.error("%s", error)
                self._store_works = False
            except Exception:  # the next tick may fare better; without one, nothing is swept
                log.exception("housekeeping failed")

    def _take_sole_charge(self, stack: ExitStack) -> None:
        store = self._runtime.store
        if not stack.enter_context(store.exclusive("daemon")):
            raise StoreError(
                f"another daemon is already using {self._runtime.settings.store.database}; "
                "several replicas need a PostgreSQL store"
            )
        with store.write() as db:
            leases.release(db)  # they can only be those of a daemon that died

    def _start_work(self) -> None:
        self._delivery.start()
        self._cycles.start()

    def _stop_work(self) -> None:
        self._cycles.stop()
        # Cancelling a query means reaching the warehouse, which may be the thing that hangs.
        retiring = threading.Thread(target=self._runtime.retire, daemon=True)
        retiring.start()
        self._delivery.stop()
        retiring.join(1)

    def _reload(self) -> None:
        try:
            settings = self._reloader.poll()
            if settings is None:
                return
            runtime = Runtime(settings, self._runtime.store)
        except ObserverError as error:
            log.error("keeping the old configuration: %s", error)
            self._metrics.config_loaded(False)
            return
        logs.hide(settings.secrets)
        self._stop_work()
        self._runtime = runtime
        self._cycles, self._delivery = Cycles(runtime, self._metrics), Delivery(runtime)
        self._start_work()
        self._metrics.config_loaded(True)
        log.info("reloaded the configuration")
