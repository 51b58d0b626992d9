"""Real database servers on loopback, as context managers, for tests and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest

_numbers = count(1)


def free_port():
    """It is left in TIME_WAIT, so for a minute the system hands it to no other test."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
        return address[1]


def missing(reason):
    """Skips the test, except in CI, where nothing may be skipped."""
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI must run every test", pytrace=False)
    pytest.skip(reason)


def require(program, *folders):
    """The path of a program, looked for on PATH and then in `folders`."""
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders)])
    return shutil.which(program, path=path) or missing(f"{program} is not installed")


class Process:
    """A server process with a scratch folder. `ready` raises or is false until it answers."""

    stop_signal = signal.SIGTERM
    timeout = 60
    pause = 0.05

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.process = None

    def command(self):
        raise NotImplementedError

    def ready(self):
        raise NotImplementedError

    def launch(self, **options):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command(), stdout=log, stderr=log, cwd=self.folder, **options
            )

    def start(self):
        self.launch()
        self.wait()

    def wait(self):
        deadline = time.monotonic() + self.timeout
        while self.process.poll() is None and time.monotonic() < deadline:
            if self.ready():
                return
            time.sleep(self.pause)
        log = (self.folder / "log").read_text(errors="replace")
        raise RuntimeError(f"{type(self).__name__} did not start:\n{log[-3000:]}")

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait(self.timeout)
            self.process = None

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """The server keeps its sockets open and answers nothing."""
        self.process.send_signal(signal.SIGSTOP)
        children = subprocess.run(
            [require("pgrep"), "-P", str(self.process.pid)], capture_output=True, check=False
        )
        family = [self.process.pid, *map(int, children.stdout.split())]
        _signal_all(family, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal_all(family, signal.SIGCONT)


def _signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@contextmanager
def running(kind, *args):
    # Not under pytest's tmp_path: that is too long for a socket, and closed to other users.
    with tempfile.TemporaryDirectory(prefix="observer-") as folder:
        server = kind(Path(folder), *args)
        try:
            server.start()
            yield server
        finally:
            server.stop()


class Postgres(Process):
    stop_signal = signal.SIGINT  # a fast shutdown, which does not wait for clients

    def __init__(self, folder, settings):
        super().__init__(folder)
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.bin = Path(require("initdb", *debian)).resolve().parent
        self.settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "shared_preload_libraries": "pg_stat_statements",
            "fsync": "off",
            **settings,
        }
        # PostgreSQL refuses to run as root.
        self.account = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        if self.account:
            shutil.chown(folder, "nobody")
        options = ["-D", "data", "-U", "postgres", "-A", "trust", "-N", "-E", "UTF8", "--no-locale"]
        subprocess.run(
            [self.bin / "initdb", *options],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self.account,
        )

    def command(self):
        settings = [f"--{name}={value}" for name, value in self.settings.items()]
        return [self.bin / "postgres", "-D", "data", *settings]

    def launch(self):
        super().launch(**self.account)

    def ready(self):
        import psycopg

        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def execute(self, sql, database="postgres"):
        import psycopg

        with psycopg.connect(self.url(database), autocommit=True) as connection:
            connection.execute(sql)

    @contextmanager
    def database(self):
        """The URL of a new, empty database."""
        name = f"db{next(_numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        yield self.url(name)
        if self.process:
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")


class MariaDB(Process):
    def __init__(self, folder):
        super().__init__(folder)
        self.server = require("mariadbd", "/usr/sbin")
        self.options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        # At its start it deletes every temporary table in that folder, another server's too.
        self.options.append(f"--tmpdir={folder}")
        if os.geteuid() == 0:
            self.options.append("--user=root")
        subprocess.run(
            [
                require("mariadb-install-db"),
                *self.options,
                "--auth-root-authentication-method=normal",
                "--skip-test-db",
            ],
            check=True,
            capture_output=True,
        )

    def command(self):
        return [
            self.server,
            *self.options,
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            "--character-set-server=utf8mb4",
            "--innodb-flush-log-at-trx-commit=0",
            "--performance-schema=ON",
        ]

    def ready(self):
        import pymysql

        try:
            self.execute("SELECT 1")
        except pymysql.OperationalError:
            return False
        return True

    def url(self, database="", user="root"):
        return f"mysql+pymysql://{user}@127.0.0.1:{self.port}/{database}"

    def execute(self, sql):
        import pymysql

        with pymysql.connect(host="127.0.0.1", port=self.port, user="root") as connection:
            connection.cursor().execute(sql)

    @contextmanager
    def database(self):
        """The URL of a new, empty database."""
        name = f"db{next(_numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        yield self.url(name)
        if self.process:
            self.execute(f"DROP DATABASE {name}")


class MySQL(MariaDB):
    def __init__(self, folder):
        Process.__init__(self, folder)
        # Debian's mysqld is MariaDB's.
        home = os.environ.get("MYSQL_SERVER_HOME") or missing("MYSQL_SERVER_HOME is not set")
        self.server = Path(home, "bin/mysqld")
        self.options = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        self.options += ["--user=root"] if os.geteuid() == 0 else []
        command = [self.server, *self.options, "--initialize-insecure"]
        subprocess.run(command, check=True, capture_output=True)
        self.options += ["--mysqlx=OFF", "--skip-log-bin", "--secure-file-priv=NULL"]


def postgres(**settings):
    """`with postgres(fsync="on") as server, server.database() as url: ...`"""
    return running(Postgres, settings)


def mariadb():
    return running(MariaDB)


def mysql():
    return running(MySQL)
