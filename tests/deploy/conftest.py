import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def deploy():
    return Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="session")
def secrets(deploy, tmp_path_factory):
    """A file made by deploy/secrets."""
    file = tmp_path_factory.mktemp("secrets") / "env"
    subprocess.run([deploy / "secrets", file], check=True)
    return file


@pytest.fixture
def tool():
    """Run another project's checker, or skip where it is not installed."""

    def tool(name, *arguments):
        if not shutil.which(name):
            pytest.skip(f"{name} is not installed")
        return subprocess.run([name, *map(str, arguments)], capture_output=True, text=True)

    return tool
