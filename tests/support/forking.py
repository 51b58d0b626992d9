"""Commands that start in an instant: real processes, forked from one that did the importing."""

import multiprocessing
import os
import subprocess
import sys
from tempfile import NamedTemporaryFile

from tests.support.site import Site

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "__main__",
        __name__,
        "observer.cli.main",
        "observer.daemon.service",
        "alembic.command",
        "psycopg",
        "sqlglot.dialects.postgres",
        "sqlglot.dialects.sqlite",
    ]
)


def _observer(site, arguments, outputs):
    from observer.cli.main import main
    from observer.cycle import executor as survey
    from observer.daemon import service

    service.TICK_SECONDS, survey.STRAGGLER_SECONDS = 0.2, 1
    os.chdir(site.folder)
    os.environ.clear()
    os.environ.update(site.environment)
    for number, path in outputs.items():
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), number)
    sys.argv = ["observer", *arguments]
    main()


class _Forked:
    """As much of Popen as the tests need."""

    def __init__(self, site, arguments, outputs):
        self._process = _CONTEXT.Process(target=_observer, args=(site, arguments, outputs))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("observer", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()


class QuickSite(Site):
    """Its daemon also keeps house more often, and waits less for a slow table."""

    def launch(self):
        (self.folder / "daemon.log").touch()
        return _Forked(self, ["run", "--verbose"], {2: "daemon.log"})

    def run(self, *arguments, status=0):
        with NamedTemporaryFile("r") as stdout, NamedTemporaryFile("r") as stderr:
            process = _Forked(self, arguments, {1: stdout.name, 2: stderr.name})
            try:
                code = process.wait(180)
            finally:
                process.kill()
            done = subprocess.CompletedProcess(arguments, code, stdout.read(), stderr.read())
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or code == status, done.stdout + done.stderr
        return done
