"""Commands that keep running."""

import gc
import logging
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from observer.cli.common import Config, read_settings
from observer.logs import start_logging
from observer.system.threads import in_background

if TYPE_CHECKING:
    from observer.config.settings import Settings

log = logging.getLogger(__name__)

_STOP_SECONDS = 7.5


def run(
    verbose: Annotated[bool, typer.Option("--verbose", help="Log every cycle.")] = False,
    config: Config = None,
) -> None:
    """Run the daemon: schedules, the HTTP server and delivery.

    Example: observer run --config config/observer.yml
    """
    start_logging(logging.DEBUG if verbose else logging.INFO)
    _serve(partial(read_settings, config), partial(log.info, "serving on %s"))


def demo(
    serve: Annotated[
        bool | None,
        typer.Option("--serve/--no-serve", help="Keep serving the pages. Default: at a terminal."),
    ] = None,
    folder: Annotated[
        Path | None, typer.Option(help="A new folder to build the shop in, and leave behind.")
    ] = None,
) -> None:
    """Build a small warehouse, break it, and show the alert and the web pages.

    Example: observer demo --folder shop
    """
    from observer.cli import display
    from observer.demo import story
    from observer.incidents.standing import standing
    from observer.runtime import Runtime

    console = display.console()
    with ExitStack() as stack:
        home = folder or Path(stack.enter_context(TemporaryDirectory(prefix="observer-demo-")))
        load = story.set_up(home)
        with closing(Runtime(load())) as runtime:
            for line in story.play(runtime, datetime.now(UTC)):
                console.print(line, style="dim")
            result = standing(runtime)
        console.print()
        display.show_alerts(result.incidents, runtime.settings, result.catalog)
        display.show_notices(result.notices, result.catalog)
        display.show_errors(result.errors, result.catalog)
        if folder:
            console.print(f"\nThe shop stays in {folder}. There, try `observer incidents 1`.")
        if not (sys.stdout.isatty() if serve is None else serve):
            return
        _serve(load, lambda address: print(f"\nSee it at {address} (Ctrl-C stops)", flush=True))


def _serve(load: Callable[[], "Settings"], announce: Callable[[str], None]) -> None:
    """This thread only waits, so a signal ends the daemon in time whatever it is stuck on."""
    signals: list[int] = []  # a handler must take no lock
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    serving, stop = threading.Event(), threading.Event()

    def on_serving(address: str) -> None:
        serving.set()
        announce(address)

    def serve() -> None:
        import sqlglot  # noqa: F401 - or two threads could deadlock, each importing a part of it

        from observer.daemon.service import Daemon

        gc.set_threshold(50_000)  # its garbage must not pile up as a short command's may
        Daemon(load).run(stop, on_serving)

    daemon = in_background(serve)
    # In short waits, since a signal that lands on another thread does not wake this one.
    while not signals and not daemon.done():
        wait([daemon], 0.1)
    stop.set()
    if wait([daemon], _STOP_SECONDS if serving.is_set() else 0).done:
        daemon.result()
