"""The examples in docs/producers.md, run as they are printed but for the collection's name and the port."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from refiner.settings import Settings
from tests.support.processes import environment

PAGE = (Path(__file__).parents[2] / "docs/producers.md").read_text()
RUNNERS = {"python": [sys.executable, "-c"], "sh": ["sh", "-ec"]}


@pytest.mark.parametrize("section", ["Python", "redis-cli", "curl"])
def test_a_documented_producer_prints_the_two_cats(service, collection, section):
    if section != "Python" and not shutil.which(section):
        pytest.skip(f"{section} is not installed")
    language, program = re.search(rf"^## {section}\n\n```(\w+)\n(.*?)```", PAGE, re.M | re.S).groups()
    program = program.replace("pets", collection.name).replace(f":{Settings().port}", f":{service.port}")
    env = environment(REFINER_REDIS_URL=service.url)
    done = subprocess.run([*RUNNERS[language], program], env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert re.findall("tabby|ginger|beagle|poodle", done.stdout) == ["tabby", "ginger"]
    assert (collection.status().events, collection.rejected()) == (3, [])
