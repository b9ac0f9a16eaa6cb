import json
import re
import urllib.request
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.support.processes import Serve, until

RULE_TESTS = Path(__file__).with_name("alerts.test.yml")


@pytest.fixture
def rules(deploy):
    return yaml.safe_load((deploy / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]


@pytest.fixture
def queries(deploy):
    panels = json.loads((deploy / "grafana/dashboard.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def test_each_alert_fires_when_it_should_and_only_then(tool):
    done = tool("promtool", "test", "rules", RULE_TESTS)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_has_a_rule_test_and_a_remedy_in_the_docs(rules, deploy):
    docs = (deploy.parent / "docs/operations.md").read_text()
    for rule in rules:
        assert f"alertname: {rule['alert']}\n" in RULE_TESTS.read_text()
        assert f"| `{rule['alert']}` |" in docs


def test_prometheus_accepts_its_configuration(tool, deploy):
    done = tool("promtool", "check", "config", "--syntax-only", deploy / "prometheus/prometheus.yml")
    assert done.returncode == 0, done.stderr


def test_the_dashboards_queries_parse(tool, queries, tmp_path):
    recorded = [{"record": f"q{n}", "expr": query.replace("$__rate_interval", "1m")} for n, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": recorded}]}))
    done = tool("promtool", "check", "rules", tmp_path / "rules.yml")
    assert done.returncode == 0, done.stderr


def test_every_metric_that_a_rule_or_panel_names_is_served(rules, queries, redis_server, tmp_path):
    named = set(re.findall(r"refiner_\w+", " ".join([*queries, *(rule["expr"] for rule in rules)])))
    ids, rng = [str(number) for number in range(40)], np.random.default_rng(0)
    with Serve(redis_server.url, tmp_path / "data", snapshot_seconds=0.1) as serve:
        collection = serve.client.collection("c")
        collection.add_items(ids, {"v": rng.normal(size=(40, 4))})
        collection.wait(collection.push_scores("cnn", ids, ["cat"], rng.random((40, 1))), settled=True)
        collection.push_verdicts("cat", ids[:10], ids[10:20])

        def absent():
            text = urllib.request.urlopen(f"{serve.http}/metrics").read().decode()
            return named - set(re.findall(r"^refiner_\w+", text, re.M))

        assert len(named) > 20
        try:
            until(lambda: not absent(), 20)
        finally:
            assert not absent()
