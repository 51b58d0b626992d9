"""Virtual environments for tools that cannot share ours, kept between runs."""

import subprocess
import venv
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def environment_with(name, packages):
    """Its folder. It is built again when the list of packages changes."""
    folder = REPOSITORY / ".cache" / name
    installed = folder / "installed"
    if not installed.exists() or installed.read_text() != str(packages):
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
        installed.write_text(str(packages))
    return folder
