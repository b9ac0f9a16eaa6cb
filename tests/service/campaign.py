"""Break a loaded service again and again, then compare it with what was acknowledged and with an undisturbed run.

python -m tests.service.campaign --faults 210 --seed 1
"""

import json
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import click
import numpy as np
import pytest
import redis

from refiner.errors import BadEvent, Unavailable
from refiner.events import Delete, Items
from refiner.store.positions import order
from tests.service.cluster import Cluster
from tests.service.workload import LABELS, Model, Workload, whole_table
from tests.support.processes import until

FLAGS = {"lease_seconds": 2, "hang_seconds": 8, "snapshot_seconds": 0.3}
PAUSE_SECONDS = 0.03  # between two events of one producer


def poison(source):
    def send(_, collection):
        with pytest.raises(BadEvent, match="crashed or hung"):
            collection.wait(collection.push_ranking(source, LABELS[0], ["never an item"]))

    return send


def tripwire(point):
    return lambda cluster, _: cluster.trip(point)


FAULTS = {
    "kill worker": Cluster.kill_worker,
    "kill supervisor": Cluster.kill_supervisor,
    "kill host": Cluster.kill_host,
    "kill redis": Cluster.kill_redis,
    "kill in mid-publish": tripwire("mid_publish"),
    "kill in mid-snapshot": tripwire("mid_snapshot"),
    "kill before trim": tripwire("before_trim"),
    "exception in mid-update": tripwire("exception"),
    "pause past lease": Cluster.pause_past_lease,
    "corrupt snapshot": Cluster.corrupt_snapshot,
    "missing snapshot": Cluster.delete_snapshot,
    "full disk": Cluster.fill_disk,
    "full redis": Cluster.fill_redis,
    "hang": tripwire("hang"),
    "event that raises": poison("exception"),
    "event that kills": poison("segfault"),
}
SLOW = {"hang", "event that kills"}


class Subject:
    """A collection with its producer, and a reader that watches it all the while."""

    def __init__(self, client, seed):
        self.collection, self._twin = client.collection(f"load{seed}"), client.collection(f"calm{seed}")
        self._workload = Workload(seed)
        self.acknowledged = self._workload.opening()
        self.collection.wait(self.collection.send_all(self.acknowledged))

    def produce(self, stop):
        for event in self._workload:
            self.collection.send(event)
            self.acknowledged.append(event)
            if stop.wait(PAUSE_SECONDS) and not isinstance(event, Delete | Items):
                return

    def watch(self, stop):
        collection, seen, marks = self.collection, "0-0", [(0, 0), (0, 0)]
        while not stop.is_set():
            with suppress(redis.ConnectionError, Unavailable):
                for _, updates in collection.redis.xread({collection.keys.updates: seen}, block=100):
                    for seen, update in updates:  # noqa: B007 (the next read starts from the last)
                        before, marks = marks, [order(update[mark].decode()) for mark in (b"position", b"settled")]
                        assert marks[0] >= before[0] and marks[1] >= before[1], "a mark went back"
                assert len(collection.top(LABELS[0], 100)) == 100, "a reader lost the scores"
            stop.wait(0.05)

    def await_progress(self, settled=False):
        with suppress(BadEvent):
            self.collection.wait(until(self.collection.end), settled)

    def verify(self):
        """Gives the mean difference of the scores from an undisturbed run's, and that of mAP."""
        self.await_progress(settled=True)
        Model(self.acknowledged).check(self.collection)
        self._twin.wait(self._twin.send_all(self.acknowledged), settled=True)
        ours = whole_table(self.collection)
        theirs = self._twin.scores(ours.ids)
        precision = self._workload.mean_average_precision
        return np.abs(ours.scores - theirs.scores).mean(), abs(precision(ours) - precision(theirs))


def schedule(count, seed):
    """Rounds of every kind in a random order. The two slowest come only in every third."""
    chance, kinds = random.Random(seed), []
    for number in range(count):
        kinds += [kind for kind in chance.sample(list(FAULTS), len(FAULTS)) if number % 3 == 0 or kind not in SLOW]
    return kinds[:count]


def run(folder, kinds, seed=0, sabotage="", report=lambda _: None):
    chance, stop = random.Random(seed), threading.Event()
    with Cluster(folder, sabotage=sabotage, **FLAGS) as cluster, ThreadPoolExecutor(4) as threads:
        subjects = [Subject(cluster.client, 2 * seed + number) for number in range(2)]
        tasks = [threads.submit(task, stop) for each in subjects for task in (each.produce, each.watch)]
        try:
            for kind in kinds:
                time.sleep(chance.uniform(0, 0.3))  # so that faults fall at any moment of the work
                started = time.monotonic()
                FAULTS[kind](cluster, chance.choice(subjects).collection)
                for subject in subjects:
                    subject.await_progress()
                report(f"{kind}: {time.monotonic() - started:.1f} s")
        finally:
            stop.set()
        for task in tasks:
            task.result()
        scores, precision = np.max([subject.verify() for subject in subjects], axis=0)
    assert scores <= 0.01 and precision <= 0.005, f"off an undisturbed run by {scores} in scores, {precision} in mAP"
    acknowledged = sum(len(subject.acknowledged) for subject in subjects)
    return {"faults": Counter(kinds), "events": acknowledged, "score_difference": scores, "map_difference": precision}


@click.command()
@click.option("--faults", default=210)
@click.option("--seed", default=1)
@click.option("--folder", type=click.Path(), help="Keep the logs here.")
def main(faults, seed, folder):
    with tempfile.TemporaryDirectory() as scratch:
        click.echo(json.dumps(run(folder or scratch, schedule(faults, seed), seed, report=click.echo)))


if __name__ == "__main__":
    main()
