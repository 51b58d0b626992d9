"""The `observer` command in this process, which spares each test the start-up time."""

import json
import logging
import os
import shutil
import sys
from dataclasses import dataclass

import pytest

from observer.cli.main import run_command


@dataclass
class Outcome:
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def invoke(*arguments):
    """The exit status."""
    root, handlers = logging.getLogger(), logging.getLogger().handlers[:]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["observer", *map(str, arguments)])
        patch.setattr(root, "handlers", handlers)
        for name in list(os.environ):
            if name.startswith(("OBSERVER_", "SLACK_", "WAREHOUSE_")):
                patch.delenv(name)
        return run_command()


@pytest.fixture
def observer(capfd, tmp_path, monkeypatch):
    """Runs a command in `tmp_path`, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capfd.readouterr()
        code = invoke(*arguments)
        outcome = Outcome(*capfd.readouterr())
        assert code == status and "Traceback" not in outcome.err, outcome
        return outcome

    return run


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("observer.demo.shop.HIDDEN_FAULT", "SELECT 1")
        assert invoke("demo", "--no-serve", "--folder", folder) == 0
    return folder


@pytest.fixture
def shop(demo_folder, tmp_path):
    """A copy of the demo, with only the first of its faults, in `tmp_path`."""
    return shutil.copytree(demo_folder, tmp_path, dirs_exist_ok=True)
