"""A folder with a configuration, and the `observer` command run in it as a user would."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.request import urlopen

import yaml

from tests.support.servers import free_port

OBSERVER = [sys.executable, "-m", "observer"]


def eventually(condition, seconds=60):
    """The first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.1)
    return result


class Site:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.port = free_port()
        self.settings = {"server": {"listen": f"127.0.0.1:{self.port}"}}
        # The developer's own settings must not leak in, least of all a real Slack token.
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OBSERVER_", "SLACK_", "WAREHOUSE_"))
        }
        self.configure(**settings)

    def configure(self, **settings):
        self.settings |= settings
        self.write("observer.yml", yaml.safe_dump(self.settings))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def run(self, *arguments, status=0):
        done = subprocess.run(
            [*OBSERVER, *arguments],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return (self.folder / "daemon.log").read_text()

    def get(self, route):
        with urlopen(self.url + route, timeout=30) as response:
            return response.read().decode()

    def incidents(self):
        return json.loads(self.get("/api/v1/incidents"))["incidents"]

    def launch(self):
        with (self.folder / "daemon.log").open("a") as log:
            command = [*OBSERVER, "run", "--verbose"]
            return subprocess.Popen(command, cwd=self.folder, env=self.environment, stderr=log)

    def cycles(self):
        return self.log.count("cycle of ")

    def wait_for_cycles(self, count=1):
        wanted = self.cycles() + count
        eventually(lambda: self.cycles() >= wanted)

    @contextmanager
    def daemon(self):
        (self.folder / "daemon.log").touch()
        starts, process = self.log.count("serving on"), self.launch()
        try:
            eventually(lambda: self.log.count("serving on") > starts or process.poll() is not None)
            assert process.poll() is None, self.log
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(20)
            finally:
                process.kill()
        assert "Traceback" not in self.log, self.log
