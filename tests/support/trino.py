"""A Trino cluster of a coordinator and a worker, with the memory and tpch catalogs."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

from tests.support.servers import Process, missing, require, running

JVM = """\
-server
-Xmx1G
-XX:+UseG1GC
-XX:TieredStopAtLevel=1
-Djdk.attach.allowAttachSelf=true
-Djava.net.preferIPv4Stack=true
"""
CATALOGS = {"memory": {"memory.max-data-per-node": "400MB"}, "tpch": {}}


def _installation():
    """Trino's own folder, and the one to look in first for Java."""
    home = os.environ.get("TRINO_HOME")
    if home and Path(home, "bin/launcher").exists():
        return Path(home), Path(home, "bin")
    # conda-forge's package has a wrapper, beside its own Java.
    programs = (
        Path(require("trino-server", *([Path(home, "bin")] if home else []))).resolve().parent
    )
    inner = programs.parent / "opt/trino-server"
    return (inner, programs) if inner.is_dir() else missing("Trino's launcher was not found")


class Node(Process):
    stop_signal = signal.SIGKILL  # it has nothing to save
    timeout = 600
    pause = 2

    def __init__(self, folder, coordinator=None):
        super().__init__(folder)
        self.home, self.programs = _installation()
        self.coordinator = coordinator or self
        (folder / "etc/catalog").mkdir(parents=True)
        (folder / "plugin").mkdir()
        for catalog, properties in CATALOGS.items():
            (folder / "plugin" / catalog).symlink_to(self.home / "plugin" / catalog)
            self._write(f"catalog/{catalog}", {"connector.name": catalog, **properties})
        (folder / "etc/jvm.config").write_text(JVM)
        addresses = {"node.bind-ip": "127.0.0.1", "node.internal-address": "127.0.0.1"}
        self._write("node", {"node.environment": "test", "node.id": f"n{self.port}", **addresses})
        role = {"node-scheduler.include-coordinator": "false"} if coordinator is None else {}
        self._write(
            "config",
            {
                "coordinator": str(coordinator is None).lower(),
                "http-server.http.port": self.port,
                "discovery.uri": f"http://127.0.0.1:{self.coordinator.port}",
                "plugin.dir": folder / "plugin",
                **role,
            },
        )

    def _write(self, name, properties):
        lines = "".join(f"{key}={value}\n" for key, value in properties.items())
        (self.folder / f"etc/{name}.properties").write_text(lines)

    def command(self):
        folders = ["--etc-dir", self.folder / "etc", "--data-dir", self.folder / "data"]
        return [self.home / "bin/launcher", "run", *folders]

    def start(self):
        """Does not wait, so that both nodes start side by side."""
        path = f"{self.programs}{os.pathsep}{os.environ['PATH']}"
        self.launch(env=os.environ | {"PATH": path})

    def ready(self):
        from trino.exceptions import Error, HttpError

        try:
            active = self.execute("SELECT 1 FROM system.runtime.nodes WHERE state = 'active'")
            return len(active) == 2 and self.execute("SELECT count(*) FROM tpch.tiny.region")
        except (Error, HttpError):
            return False

    def url(self, catalog="memory", schema="default"):
        return f"trino://test@127.0.0.1:{self.coordinator.port}/{catalog}/{schema}"

    def execute(self, sql):
        from trino.dbapi import connect

        with connect(host="127.0.0.1", port=self.coordinator.port, user="test") as connection:
            return connection.cursor().execute(sql).fetchall()


@contextmanager
def trino():
    """The coordinator, once its worker has joined."""
    with running(Node) as coordinator, running(Node, coordinator) as worker:
        worker.wait()
        yield coordinator
