"""Prometheus metrics, read at each scrape from what the workers keep in Redis. docs/metrics.md lists them."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from prometheus_client import Metric
from prometheus_client.registry import Collector

from refiner.client import Client
from refiner.errors import BadSetup, NotFound, Unavailable
from refiner.questions import Summary
from refiner.store.metrics import Histogram, Metrics
from refiner.store.status import Status

GAUGES = {
    "redis_up": "1 if Redis answers",
    "redis_durable": "1 if Redis syncs each event to disk before it acknowledges it",
    "redis_memory_bytes": "Memory that Redis uses",
    "redis_memory_limit_bytes": "Redis's maxmemory, or else half its machine's memory",
    "workers": "Live workers that can own collections",
    "collections": "Collections",
    "backlog_events": "Events that are not published yet",
    "accepting": "0 while producers are asked to wait",
    "settled": "1 if the estimates have caught up with the published position",
    "owned": "1 if a live worker holds the lease",
    "halted": "1 if state is missing, so that only the last published scores are served",
    "problem": "1 if the collection cannot be served or saved; refiner status says why",
    "lost_tail": "1 if Redis came back without writes that it had acknowledged",
    "snapshot_age_seconds": "Age of the newest snapshot",
    "unsnapshotted_events": "Events read since the newest snapshot",
    "items": "Items",
    "items_without_vector": "Items that have evidence but no vector yet",
    "images_waiting": "Images that wait for an embedder",
    "labels": "Labels",
    "verdicts": "Verdicts that stand",
    "input_error": "Brier score of the input on recent verdicts",
    "refined_error": "Brier score of the refined scores on recent verdicts, each taken before it was applied",
    "quality_verdicts": "Verdicts behind the two errors",
    "graph_items": "Items in a view's graph",
    "graph_edges": "Edges in a view's graph",
    "view_weight": "A view's learnt weight",
    "source_reliability": "From 0 (says nothing about the truth) to 1 (always right)",
    "source_muted": "1 if the source is muted",
}
TALLIES = {
    "duplicates": "Events skipped because their event_id was seen before",
    "recoveries": "Times that an owner loaded the collection",
    "failures": "Times that an owner dropped its state after an error",
    "snapshots": "Snapshots written",
    "snapshot_failures": "Snapshots that could not be written",
}
COUNTERS = TALLIES | {
    "events": "Events read from the log, rejections included",
    "rejected_events": "Bad events set aside",
    "images_done": "Images embedded, refused or overtaken",
    "stage_seconds": "Time spent in each stage",
    "stage_runs": "Runs of each stage",
}
HISTOGRAMS = {"publish_latency_seconds": "From an event's arrival in Redis until its scores are published"}

_Values = dict[str, float | None]


class ServiceCollector(Collector):
    def __init__(self, client: Client) -> None:
        self._client = client

    def collect(self) -> Iterable[Metric]:
        scrape = _Scrape()
        try:
            self._read(scrape)
        except (Unavailable, BadSetup):
            scrape = _Scrape()
            scrape.add({"redis_up": 0})
        return scrape.families()

    def _read(self, scrape: _Scrape) -> None:
        client = self._client
        memory, names = client.memory(), client.collections()
        scrape.add({"redis_up": 1, "redis_durable": client.durability().durable, "workers": len(client.workers())})
        scrape.add({"redis_memory_bytes": memory.used, "redis_memory_limit_bytes": memory.limit})
        scrape.add({"collections": len(names)})
        for collection in map(client.collection, names):
            with suppress(NotFound):  # dropped meanwhile
                status = collection.status()
                scrape.add(_progress(status), collection=status.name)
                _add_work(scrape, collection.metrics(), status.name)
                if status.summary:
                    _add_summary(scrape, status.summary, status.name)


class _Scrape:
    def __init__(self) -> None:
        kinds = {"gauge": GAUGES, "counter": COUNTERS, "histogram": HISTOGRAMS}
        self._families = {
            name: Metric(f"refiner_{name}", meaning, kind)
            for kind, meanings in kinds.items()
            for name, meaning in meanings.items()
        }

    def add(self, values: _Values, **labels: str) -> None:
        """A value of None is not known, and is left out."""
        for name, value in values.items():
            if value is not None:
                self._sample(name, "_total" if name in COUNTERS else "", value, labels)

    def add_histogram(self, name: str, histogram: Histogram, **labels: str) -> None:
        for bound, count in histogram.buckets:
            self._sample(name, "_bucket", count, labels | {"le": "+Inf" if bound == math.inf else str(float(bound))})
        self._sample(name, "_count", histogram.buckets[-1][1], labels)
        self._sample(name, "_sum", histogram.sum, labels)

    def families(self) -> Iterator[Metric]:
        return (family for family in self._families.values() if family.samples)

    def _sample(self, name: str, suffix: str, value: float, labels: dict[str, str]) -> None:
        family = self._families[name]
        family.add_sample(family.name + suffix, labels, float(value))


def _progress(status: Status) -> _Values:
    return {
        "events": status.events,
        "rejected_events": status.rejected,
        "backlog_events": status.backlog,
        "accepting": status.accepting,
        "settled": status.settled == status.position,
        "owned": status.owner is not None,
        "halted": status.halted,
        "problem": status.problem is not None,
        "lost_tail": status.lost is not None,
        "snapshot_age_seconds": status.snapshot_at and max(0, time.time() - status.snapshot_at),
        "unsnapshotted_events": status.events - status.snapshot_events,
        "images_waiting": status.images_waiting,
        "images_done": status.images_done,
        "items": status.items,
        "items_without_vector": status.without_vector,
    }


def _add_work(scrape: _Scrape, metrics: Metrics, collection: str) -> None:
    scrape.add({name: metrics.counters.get(name, 0) for name in TALLIES}, collection=collection)
    for stage, times in metrics.histograms.items():
        if stage == "latency":
            scrape.add_histogram("publish_latency_seconds", times, collection=collection)
        else:
            spent: _Values = {"stage_seconds": times.sum, "stage_runs": times.buckets[-1][1]}
            scrape.add(spent, collection=collection, stage=stage)


def _add_summary(scrape: _Scrape, summary: Summary, collection: str) -> None:
    scrape.add({"labels": len(summary.labels), "verdicts": summary.verdicts}, collection=collection)
    if quality := summary.quality:
        errors: _Values = {"input_error": quality.input_error, "refined_error": quality.refined_error}
        scrape.add(errors | {"quality_verdicts": quality.verdicts}, collection=collection)
    for view in summary.views:
        graph: _Values = {"graph_items": view.items, "graph_edges": view.edges, "view_weight": view.weight}
        scrape.add(graph, collection=collection, view=view.name)
    for source in summary.sources:
        trust: _Values = {"source_reliability": source.reliability, "source_muted": source.muted}
        scrape.add(trust, collection=collection, source=source.name)
