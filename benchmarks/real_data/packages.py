"""Public data, installed from packages into a cache outside the repository."""

import os
import subprocess
import sys
from pathlib import Path

from pydantic import BaseModel

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "observer-benchmarks"
_READERS = "rdata==1.1.0"  # with pandas, for to_csv.py alone


class PackagedFile(BaseModel, extra="forbid", frozen=True):
    path: str
    pip: str | None = None
    conda: str | None = None

    def csv(self, name):
        """The rows as a CSV file. `name` picks them from a file that holds several tables."""
        folder = _conda(self.conda) if self.conda else _pip(self.pip, "--no-deps")
        source = folder / self.path
        if source.suffix == ".csv":
            return source
        target = source.with_name(f"{name}.csv")
        if not target.exists():
            script = Path(__file__).with_name("to_csv.py")
            environment = os.environ | {"PYTHONPATH": str(_pip(_READERS))}
            subprocess.run(
                [sys.executable, "-P", script, source, target], env=environment, check=True
            )
        return target


def _pip(requirement, *options):
    return _install(requirement, sys.executable, "-m", "pip", "install", "-q", *options, "--target")


def _conda(requirement):
    options = "--quiet", "--yes", "--no-deps", "--channel", "conda-forge", "--prefix"
    return _install(requirement, "micromamba", "create", *options)


def _install(requirement, *command):
    folder = CACHE / requirement.replace("==", "-").replace("=", "-")
    if not (folder / "installed").exists():
        subprocess.run([*command, folder, requirement], check=True)
        (folder / "installed").touch()
    return folder
