"""Feed hostile entries to the decoder and the engine, under caps on time and memory.

    python -m tests.service.fuzz --cases 2000

Each case is a short history drawn from its own seed, so `--first SEED --cases 1` repeats one that failed.
"""

import faulthandler
import json
import random
import resource
from collections import Counter

import click
import msgspec
import numpy as np
import psutil

from refiner import limits
from refiner.core.engine import Engine, warm_up
from refiner.errors import BadEvent
from refiner.owner.replica import Replica
from refiner.questions import Summary
from refiner.store.log import Entry

ENTRIES = 25
SECONDS = 30  # for a case
BYTES = 2 << 30  # of address space, beyond what a warm worker has

NUMBERS = [0, 0, 1, 1, -1, 0.5, 0.25, 7, 1e-45, 1e-20, 1e20, 3e38, -3e38]
STRANGE = [
    *(None, True, "", "\ud800", "\0", [], {}, [[]], [[[1]]], [None], {"": {}}, -1, 2**31, 2**64, 10**400, 1e39),
    *(float("nan"), float("inf"), "x" * (limits.ID_LENGTH + 1), ["a"] * 3000, [[0.5] * (limits.DIMENSIONS + 1)]),
]


class Author:
    """Writes events that are nearly right, over so few names that they collide, and then damages some."""

    def __init__(self, seed):
        self._chance = random.Random(seed)

    def fields(self):
        event, chance = self._event(), self._chance
        binary = self._to_binary(event) if chance.random() < 0.3 else {}
        if chance.random() < 0.25:
            self._replace_a_part(event)
        fields = {b"json": json.dumps(event).encode(), **binary}
        if chance.random() < 0.15:
            name = chance.choice([*fields, b"image", b"scores", b"vectors:", b"vectors:\xff", chance.randbytes(3)])
            fields[name] = self._garbled(fields.get(name, chance.randbytes(8)))
        return fields

    def _event(self):
        pick, some, chance = self._chance.choice, self._some, self._chance
        ids, labels, source, label = some("abcdefghijklmnopqrst", 20), some("XYZ", 3), pick("STU"), pick("XYZ")
        views = {"v": 1, "w": 3}
        settings = {
            "exclusive": pick([True, False, [some("XYZ", 3)], [["X"], ["Y", "Q"]], []]),
            "sources": {source: pick([{"lower_is_better": True}, {"trust": pick([0, 1, None])}, {"muted": True}])},
            "views": {pick("vw"): pick([{"metric": pick(["cosine", "l2", "chi2"])}, {"dimension": 3}, {"model": "m"}])},
            "method": pick(["auto", "lgc", "tag", "fmbg"]),
            "neighbours": pick([1, 100]),
            "top": pick([1, 5]),
            "mu": pick([0.01, 100]),
            "eta": pick([0, 100]),
            "r": pick([1.0001, 100]),
        }
        bodies = {
            "items": {"ids": ids, "vectors": {view: self._rows(ids, views[view]) for view in some("vw", 2)}},
            "scores": {"source": source, "ids": ids, "labels": labels, "scores": self._rows(ids, len(labels), None)},
            "ranking": {"source": source, "label": label, "ids": ids},
            "verdicts": {"label": label, **{side: some("abcdefgh", 2) for side in ("positive", "negative", "clear")}},
            "delete": dict([pick([("ids", ids), ("labels", labels[:1]), ("views", some("vw", 1))])]),
            "retract": {"source": source, "labels": pick([None, labels])},
            "configure": dict(chance.sample(sorted(settings.items()), 2)),
            "image": {"id": pick("ab")},
        }
        [kind] = chance.choices(list(bodies), [5, 5, 2, 2, 2, 1, 2, 0.5])
        return {"type": kind, **bodies[kind]}

    def _some(self, names, most):
        return self._chance.choices(names, k=self._chance.randint(0, most))

    def _rows(self, ids, width, *more):
        values = self._chance.sample([*NUMBERS, *more], self._chance.randint(1, 6))
        return [self._chance.choices(values, k=width) for _ in ids]

    def _to_binary(self, event):
        arrays = {f"vectors:{view}": rows for view, rows in event.pop("vectors", {}).items()}
        arrays |= {"scores": event.pop("scores")} if "scores" in event else {}
        return {name.encode(): np.array(rows, "<f4").tobytes() for name, rows in arrays.items()}

    def _replace_a_part(self, node):
        key = self._chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if isinstance(node[key], dict | list) and node[key] and self._chance.random() < 0.6:
            self._replace_a_part(node[key])
        else:
            node[key] = self._chance.choice(STRANGE)

    def _garbled(self, data):
        at, pick = self._chance.randint(0, len(data)), self._chance.choice
        inserted = pick([b"", self._chance.randbytes(4), b"[" * 100_000, b'{"a":' * 100_000, b"9" * 5000, data])
        return data[:at] + inserted + pick([b"", data[at:], data[at + len(inserted) :]])


def run_case(seed, outcomes):
    author, replica, chance = Author(seed), Replica(Engine()), random.Random(seed)
    for number in range(1, ENTRIES + 1):
        fields = author.fields()
        try:
            replica.apply(Entry(f"{number}-0", fields, sum(map(len, fields.values()))))
            outcomes["applied"] += 1
        except BadEvent as error:
            assert str(error)
            outcomes["rejected"] += 1
        if chance.random() < 0.4:
            replica.refresh()
            replica.engine.take_changes()
    replica.refresh()
    replica.engine.settle()
    scores = replica.engine.table().scores
    assert ((scores >= 0) & (scores <= 1)).all()
    msgspec.json.decode(msgspec.json.encode(replica.engine.summary()), type=Summary)


@click.command()
@click.option("--first", default=0, help="The first seed.")
@click.option("--cases", default=2000)
def main(first, cases):
    warm_up()
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + BYTES,) * 2)
    outcomes = Counter()
    for seed in range(first, first + cases):
        click.echo(f"\rseed {seed} ", nl=False, err=True)
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        run_case(seed, outcomes)
    click.echo(json.dumps(outcomes))


if __name__ == "__main__":
    main()
