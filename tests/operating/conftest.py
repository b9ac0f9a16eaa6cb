import pytest
from click.testing import CliRunner

from refiner.cli import main


@pytest.fixture
def run(service):
    """Run a command against the shared service; later options override these."""

    def run(command, *arguments, input=None):
        where = ["--redis-url", service.url, "--data-dir", str(service.data_dir)]
        return CliRunner().invoke(main, [command, *where, *map(str, arguments)], input=input, catch_exceptions=False)

    return run
