"""However late and in whatever order results come, a collection ends as if each image were embedded on arrival."""

import contextlib
import random

import numpy as np
import pytest

from refiner import events
from refiner.core.options import Options
from refiner.errors import BadEvent
from refiner.owner.darkroom import Darkroom, Place
from refiner.store.images import Result

VIEWS = {"gist": events.ViewOptions(model="gist"), "sift": events.ViewOptions(model="sift")}


class Ledger:
    """Stands where the engine does, and keeps the number that was last put in each item's view."""

    options = Options().merged(events.Configure(views=VIEWS))

    def __init__(self):
        self.numbers = {}

    def apply(self, event):
        if isinstance(event, events.Items):
            self.numbers |= {(event.ids[0], view): rows.item() for view, rows in event.vectors.items()}
        else:
            self.numbers = {key: n for key, n in self.numbers.items() if not {*event.ids, *event.views} & {*key}}


def items(id, views, number):
    return events.Items(ids=[id], vectors={view: np.float32([[number]]) for view in views})


def random_event(rng, number):
    id, view, pixels = rng.choice("ab"), rng.choice([*VIEWS, "own"]), rng.choice([b"good", b"good", b"broken"])
    kinds = [events.Image(id, pixels), events.Thumbnail(id, pixels), items(id, [view], number)]
    return rng.choice([*kinds, *kinds, events.Delete(ids=[id]), events.Delete(views=[view])])


def result_of(event, number):
    if event.image == b"broken":
        return Result(f"{number}-0", refusal="broken")
    return Result(f"{number}-0", b"%d" % number, events.encode(items(event.id, VIEWS, number)))


def outcome(history, rng, patience):
    ledger, thumbnails, late = Ledger(), {}, []
    darkroom = Darkroom(ledger)
    darkroom.take_changes()
    for number, event in enumerate(history, 1):
        if isinstance(event, events.Image | events.Thumbnail):
            darkroom.admit(event, f"{number}-0", Place(f"{number - 1}-0", number - 1))
            late += [result_of(event, number)] * 2  # a reissued job may answer twice
        else:
            ledger.apply(event)
            darkroom.overtake(event)
        while late and (number == len(history) or rng.random() >= patience):
            with contextlib.suppress(BadEvent):
                darkroom.develop(late.pop(rng.randrange(len(late))))
        thumbnails |= darkroom.take_changes().thumbnails
        saved, darkroom = darkroom.saved(), Darkroom(ledger)
        darkroom.load(saved)
        darkroom.take_changes()
    assert not darkroom
    return ledger.numbers, {id: jpeg for id, jpeg in thumbnails.items() if jpeg}


def test_late_results_give_what_immediate_ones_would():
    for seed in range(500):
        rng = random.Random(seed)
        history = [random_event(rng, number) for number in range(1, 13)]
        assert outcome(history, rng, patience=0.7) == outcome(history, rng, patience=0), seed


def test_a_result_cannot_write_another_item():
    darkroom = Darkroom(ledger := Ledger())
    darkroom.admit(events.Image("a", b"good"), "1-0", Place("0-0", 0))
    with pytest.raises(BadEvent, match="not that item's"):
        darkroom.develop(result_of(events.Image("b", b"good"), 1))
    assert not ledger.numbers
