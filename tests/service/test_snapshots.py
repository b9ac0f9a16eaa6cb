"""The snapshot format. `format-1.npz` must never be written again: every later release has to open it."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

from refiner import events, questions
from refiner.core.engine import Engine
from refiner.errors import BadSnapshot
from refiner.owner.replica import Replica
from refiner.store import snapshots
from refiner.store.log import Entry
from refiner.store.snapshots import Shelf, Snapshot, Stored

FORMAT_1 = Path(__file__).with_name("format-1.npz")

IDS = [f"{kind}{number}" for kind in ("cat", "dog") for number in range(20)]
ANGLES = np.append(np.linspace(0, 0.5, 20), np.linspace(1, 1.5, 20))
VECTORS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SCORES = np.repeat([[0.75, 0.25], [0.125, 0.875]], 20, axis=0)
HISTORY = [
    events.Configure(exclusive=True, top=7, views={"colour": events.ViewOptions(metric="chi2")}),
    events.Items(["gone", *IDS], {"shape": np.vstack([[1, 1], VECTORS]), "colour": np.vstack([[1, 1], VECTORS])}),
    events.Scores("model", IDS, ["cat", "dog"], SCORES),
    events.Ranking("search", "cat", ["cat3", "no vector", "dog0"]),
    events.Verdicts("dog", positive=["dog5"], negative=["cat5"], by="judge", event_id="once"),
    events.Delete(["gone"]),
    events.Image("waiting", b"pixels"),
]
ARRAYS = {"numbers": np.arange(12.0).reshape(3, 4), "a/b": np.frombuffer(b"text", np.uint8), "empty": np.zeros((0, 5))}


def entry(number, event):
    return Entry(f"{1000 + number}-0", events.encode(event), 0)


def replayed():
    replica = Replica(Engine())
    for number, event in enumerate(HISTORY):
        replica.apply(entry(number, event))
    replica.refresh()
    return replica


def test_a_snapshot_of_format_1_opens_with_all_that_it_held():
    with FORMAT_1.open("rb") as file:
        replica = Replica.restored(Snapshot(file))
    engine, expected = replica.engine, replayed().engine
    assert (replica.position, replica.events, replica.complete.position) == ("1006-0", 7, "1005-0")
    assert engine.options == expected.options
    for question in (questions.Inputs("model"), questions.Inputs("search"), questions.ListVerdicts()):
        assert engine.answer(question) == expected.answer(question)
    engine.settle()
    expected.settle()
    assert engine.table().ids == [*IDS, "no vector"]
    assert np.abs(engine.table().scores - expected.table().scores).mean() < 0.01
    assert "cat8" in {each.id for each in engine.answer(questions.Explain("cat7", "cat")).neighbours}
    assert not replica.apply(entry(9, events.Delete(IDS, event_id="once")))


def packed():
    snapshots.pack(file := io.BytesIO(), "uid", "5-0", 5, ARRAYS.items())
    return file.getvalue()


def same(snapshot):
    return snapshot.keys() == ARRAYS.keys() and all(np.array_equal(snapshot[name], ARRAYS[name]) for name in ARRAYS)


def test_no_damaged_byte_or_cut_goes_unnoticed_and_changes_what_is_read():
    whole, refused = packed(), 0
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            try:
                assert same(Snapshot(io.BytesIO(damaged)))
            except BadSnapshot:
                refused += 1
    assert refused > 1.5 * len(whole)


def test_pickle_is_neither_written_nor_read():
    objects = np.array([{}], object)
    with pytest.raises(ValueError, match="allow_pickle"):
        snapshots.pack(io.BytesIO(), "uid", "5-0", 5, [("numbers", objects)])
    with zipfile.ZipFile(forged := io.BytesIO(), "w") as archive, zipfile.ZipFile(io.BytesIO(packed())) as original:
        archive.writestr("header.json", original.read("header.json"))
        with archive.open("1.npy", "w") as member:
            np.save(member, objects, allow_pickle=True)
    with pytest.raises(BadSnapshot, match="allow_pickle"):
        Snapshot(forged)["numbers"]


@pytest.mark.parametrize("protocol", ["file", "memory"])
def test_a_shelf_works_on_any_file_system_and_knows_its_own_collection(tmp_path, protocol):
    shelf, stranger = (Shelf(f"{protocol}://{tmp_path}", "name", uid) for uid in ("ours", "theirs"))
    older, newer = Stored("9-0", 1, 1), Stored("10-0", 1, 2)
    for stored in (older, newer):
        shelf.write(stored, 5, ARRAYS.items())
    assert (shelf.newest_first(), stranger.newest_first(), stranger.predecessors()) == ([newer, older], [], ["ours"])
    with shelf.open(newer) as snapshot:
        assert same(snapshot)
    stranger.folder = shelf.folder
    with pytest.raises(BadSnapshot, match="another collection"), stranger.open(newer):
        pass
    shelf.clear()
    assert shelf.newest_first() == []
