"""/metrics, as Prometheus reads it."""

import re
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from refiner.web.metrics import COUNTERS, GAUGES, HISTOGRAMS
from tests.support.processes import until
from tests.web.calling import CATS, DOGS, HOSTILE, IDS, call


def scrape(service, collection):
    """Values by name and further labels, of the whole service and of one collection."""
    families = text_string_to_metric_families(call(f"{service.http}/metrics").body.decode())
    return {
        (sample.name.removeprefix("refiner_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
        if sample.labels.pop("collection", collection.name) == collection.name
    }


def test_metrics_follow_the_collection(service, pets):
    pets.add_items(["flat"], {"look": [[1, 2]]})
    pets.push_ranking(HOSTILE[-1], "cat", CATS)
    pets.wait(pets.push_verdicts("cat", positive=CATS[:3], negative=DOGS[:3]), settled=True)
    until(lambda: ("refined_error",) in scrape(service, pets))
    values, summary = scrape(service, pets), pets.status().summary

    expected = {"events_total": 5, "rejected_events_total": 1, "backlog_events": 0, "items": len(IDS), "verdicts": 6}
    expected |= dict.fromkeys(["redis_up", "redis_durable", "owned", "accepting", "settled"], 1)
    expected |= {"input_error": summary.quality.input_error, "refined_error": summary.quality.refined_error}
    assert {name: values[name,] for name in expected} == expected
    assert values["graph_edges", "look"] == summary.views[0].edges > 0
    assert len(summary.sources) == 2
    assert all(values["source_reliability", source.name] == source.reliability for source in summary.sources)
    assert values["publish_latency_seconds_bucket", "+Inf"] == values["publish_latency_seconds_count",] > 0
    assert values["stage_seconds_total", "publish"] > 0


def test_the_docs_list_exactly_the_metrics():
    documented = re.findall(r"^\| `refiner_(\w+)`", (Path(__file__).parents[2] / "docs/metrics.md").read_text(), re.M)
    assert sorted(documented) == sorted([*GAUGES, *HISTOGRAMS, *(f"{name}_total" for name in COUNTERS)])
