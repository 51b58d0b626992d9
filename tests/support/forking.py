"""Daemons that start in an instant: real processes, forked from one that has done the importing."""

import multiprocessing
import os
import subprocess
import sys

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


def _run_daemon(folder, environment):
    from observer.cli.main import main
    from observer.cycle import survey
    from observer.daemon import service

    service.TICK_SECONDS, survey.PATIENCE_SECONDS = 0.2, 1
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open("daemon.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    sys.argv = ["observer", "run", "--verbose"]
    main()


class _Forked:
    """As much of Popen as the tests need."""

    def __init__(self, folder, environment):
        self._process = _CONTEXT.Process(target=_run_daemon, args=(folder, environment))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("observer run", timeout)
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
        return _Forked(self.folder, self.environment)
