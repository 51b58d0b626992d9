import subprocess
import sys
import venv
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_demo_works_from_a_wheel_with_nothing_else_installed(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", REPOSITORY)
    venv.create(tmp_path / "env", with_pip=True)
    constraints = ["--constraint", REPOSITORY / "constraints.txt"]
    run("env/bin/pip", "install", "--no-compile", *constraints, *tmp_path.glob("*.whl"))
    assert "raw.orders.postcode" in run("env/bin/observer", "demo", "--folder", "shop")
    assert (tmp_path / "shop/grafana").is_dir()
