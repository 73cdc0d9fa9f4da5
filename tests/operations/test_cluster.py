"""Two replicas of everything, disturbed while clients stream, and watched by Prometheus meanwhile."""

import json
import math
import re
import subprocess
from functools import cache
from pathlib import Path
from string import Template

import pytest
import requests

from benchmarks.endurance.replicas import cut_redis, faults_under, restart_in_turn
from benchmarks.rigs.servers import until
from natvocab.rpc.errors import NotFound
from tests.operations.prometheus import FILES, INSTALLATION

pytestmark = pytest.mark.operations


@pytest.fixture(scope="module")
def streamed(cluster, prometheus):
    """The faults of a stream through a disturbance. Each is made once."""
    return cache(lambda disturb: faults_under(disturb, cluster))


@pytest.fixture
def watched(streamed, prometheus):
    streamed(cut_redis)
    return prometheus


def rules(prometheus):
    return [rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"]]


def test_restarting_every_replica_in_turn_shows_to_no_client_and_changes_no_result(streamed):
    assert streamed(restart_in_turn) == []


def test_a_silent_cut_between_the_workers_and_redis_only_delays_the_result(streamed, cluster):
    assert streamed(cut_redis) == []
    assert cluster.proxy.dropped_bytes > 0


def test_the_cut_shows_in_the_metrics_and_the_recovery_too(watched):
    assert watched.values("max(max_over_time(natvocab_oldest_stale_seconds[10m]))")[0] > 20
    until(
        lambda: watched.values("natvocab_backlog_points") == [0, 0], "both replicas to report no backlog", 30
    )


def test_prometheus_scrapes_every_process(watched, cluster):
    until(lambda: watched.values("up") == [1] * len(cluster.replicas), "every target to be up", 30)


def test_every_process_s_metrics_pass_promtool_and_name_no_dataset(watched, cluster):
    for replica in cluster.replicas:
        text = requests.get(f"http://{replica.metrics_address}/metrics", timeout=30).text
        done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)

        assert (done.returncode, done.stderr) == (0, ""), replica.component
        assert "cut_redis" not in text


def test_every_query_of_the_dashboard_returns_numbers(watched, cluster):
    dashboard = json.loads((FILES / "dashboard.json").read_bytes())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    # One panel shows failed calls, and a rate takes two scrapes.
    with cluster.client("misspelt") as client, pytest.raises(NotFound):
        client.status()
    until(lambda: watched.values('rate(natvocab_rpc_calls_total{code="NOT_FOUND"}[10m])'), "two scrapes", 30)

    assert len(queries) > 20
    for query in queries:
        values = watched.values(Template(query).substitute(INSTALLATION, __rate_interval="10m"))
        assert values and all(map(math.isfinite, values)), query


def test_every_rule_evaluates_and_names_only_series_and_labels_that_exist(watched):
    for rule in rules(watched):
        selectors = re.findall(r"\b((?:natvocab_|process_)\w+|up)\b(\{.*?\})?", rule["query"])

        assert rule["health"] == "ok" and selectors, rule["name"]
        for name, matchers in selectors:
            # No call need have failed, so failures are looked for under any code.
            selector = name + re.sub(r'(code|status)=~".*?"', r'\1!=""', matchers)
            assert watched.values(f"last_over_time({selector}[10m])"), f"{rule['name']}: {selector}"


def test_every_alert_passes_its_unit_test_and_is_in_the_runbook(prometheus):
    tests = Path(__file__).with_name("alerts_test.yaml")
    runbook = Path(__file__).parents[2] / "docs" / "reference" / "servers.md"

    subprocess.run(["promtool", "test", "rules", tests], check=True)

    for page in (tests, runbook):
        named = re.findall(r"Natvocab[A-Z]\w+", page.read_text(encoding="utf-8"))
        assert set(named) == {rule["name"] for rule in rules(prometheus)}
