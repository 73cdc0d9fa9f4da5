"""A real Prometheus that scrapes a cluster, with the labels that the chart's ServiceMonitor gives."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import requests

from benchmarks.rigs.servers import free_ports, until

FILES = Path(__file__).parents[2] / "deploy" / "helm" / "natvocab" / "files"
INSTALLATION = {"namespace": "labels", "release": "trial"}


class Prometheus:
    def __init__(self, cluster):
        targets = [
            {"targets": [replica.metrics_address], "labels": {"component": replica.component, **INSTALLATION}}
            for replica in cluster.replicas
        ]
        settings = {
            "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
            "rule_files": [str(FILES / "alerts.yaml")],
            "scrape_configs": [{"job_name": "natvocab", "static_configs": targets}],
        }
        (cluster.folder / "prometheus.yml").write_text(json.dumps(settings), encoding="utf-8")
        self._address = f"127.0.0.1:{free_ports()}"
        command = [
            "prometheus",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=series",
            f"--web.listen-address={self._address}",
            "--log.level=warn",
        ]
        self._process = subprocess.Popen(command, cwd=cluster.folder)

    def __enter__(self):
        try:
            until(self._has_scraped, "Prometheus to scrape", 60)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def ask(self, path, **parameters):
        answer = requests.get(f"http://{self._address}/api/v1/{path}", parameters, timeout=30)
        answer.raise_for_status()
        return answer.json()["data"]

    def values(self, query):
        return [float(series["value"][1]) for series in self.ask("query", query=query)["result"]]

    def _has_scraped(self):
        with suppress(requests.RequestException):
            return self.values("up")
        return False
