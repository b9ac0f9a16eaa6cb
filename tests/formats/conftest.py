import gzip
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from refiner.cli import main
from refiner.formats.file import Hints, InputFile


@pytest.fixture
def notes():
    """What the readers have told the user."""
    return []


@pytest.fixture
def opened(notes):
    def open_file(path, label=None, **hints):
        return InputFile(Path(path), Hints(cycle([label] if label else []), **hints), notes.append, Path(path).name)

    return open_file


@pytest.fixture
def saved(tmp_path, opened):
    """Saves text or bytes under a name, zipped if the name says so, and opens it as an input."""

    def save(name, content, **hints):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return opened(tmp_path / name, **hints)

    return save


@pytest.fixture
def samples():
    """Other people's files, which are not part of the repository."""
    folder = Path(__file__).parents[3] / "shared" / "formats"
    if not folder.is_dir():
        pytest.skip("../shared/formats is absent")
    return folder


@pytest.fixture
def refiner(tmp_path, monkeypatch):
    """Runs the command in the test's folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*args, status=0, input=None):
        result = CliRunner().invoke(main, list(map(str, args)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def files(tmp_path):
    """Two clusters of 40 items, a classifier that errs on one in five, and the truth. Gives the inputs as options."""
    random = np.random.default_rng(0)
    ids, is_dog = [f"{row:03}" for row in range(80)], np.arange(80) % 2
    np.save(tmp_path / "rows.npy", np.eye(2, 8)[is_dog] + random.normal(0, 0.15, (80, 8)))
    dog = np.where(is_dog ^ (np.arange(80) % 5 == 0), 0.7, 0.3) + random.uniform(-0.2, 0.2, 80)
    (tmp_path / "ids.txt").write_text("\n".join(ids))
    pd.DataFrame({"id": ids, "cat": 1 - dog, "dog": dog}).round(4).to_csv(tmp_path / "cnn.csv", index=False)
    pd.DataFrame({"id": ids, "label": np.array(["cat", "dog"])[is_dog]}).to_csv(tmp_path / "truth.csv", index=False)
    return ["--ids", "ids.txt", "--vectors", "view=rows.npy", "--scores", "cnn=cnn.csv", "--exclusive"]
