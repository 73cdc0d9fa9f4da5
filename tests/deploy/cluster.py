"""A real Kubernetes control plane on loopback. It has no nodes, so pods are admitted and stay pending."""

import json
import os
import secrets
import subprocess
from base64 import b64decode
from contextlib import ExitStack

from benchmarks.rigs.servers import free_ports, until
from tests.deploy.images import ROOT

CHART = ROOT / "deploy" / "helm" / "natvocab"
PRODUCTION = CHART.with_name("production.yaml")
PARTS = ["clusterer", "disambiguator", "embedder", "gateway", "normalizer", "vocab", "worker"]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def component(item):
    return item["metadata"]["labels"]["app.kubernetes.io/component"]


def container(item):
    return item["spec"].get("template", item)["spec"]["containers"][0]


def selects(labels, pod):
    return labels.items() <= pod["metadata"]["labels"].items()


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}

    def start(self):
        port, token, folder = free_ports(3), secrets.token_hex(), self._folder
        etcd, key = f"http://127.0.0.1:{port + 1}", folder / "accounts.key"
        run("openssl", "genrsa", "-out", key, 2048)
        (folder / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "certs/apiserver.crt"}
        config = {
            "clusters": [{"name": "here", "cluster": server}],
            "users": [{"name": "here", "user": {"token": token}}],
            "contexts": [{"name": "here", "context": {"cluster": "here", "user": "here"}}],
            "current-context": "here",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        self._spawn(
            "etcd", f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls=http://127.0.0.1:{port + 2}",
        )  # fmt: skip
        self._spawn(
            "kube-apiserver", f"--etcd-servers={etcd}", "--bind-address=127.0.0.1", f"--secure-port={port}",
            "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--cert-dir=certs",
            "--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-account-issuer=natvocab",
            f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}",
        )  # fmt: skip
        ask = ["kubectl", "get", "--raw", "/readyz"]
        until(
            lambda: subprocess.run(ask, env=self.env, capture_output=True).returncode == 0, "the API server"
        )
        self._spawn(
            "kube-controller-manager", "--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false",
            "--kube-api-qps=200",
            "--controllers=deployment,replicaset,statefulset,job,serviceaccount,garbagecollector",
        )  # fmt: skip

    def _spawn(self, program, *arguments):
        log = self.enter_context((self._folder / f"{program}.log").open("wb"))
        process = subprocess.Popen(
            [program, *arguments], cwd=self._folder, env=self.env, stdout=log, stderr=log
        )
        self.enter_context(process)
        self.callback(process.kill)


class Namespace:
    """A new one, which enforces the restricted pod security standard."""

    def __init__(self, cluster):
        self.env, self.name = cluster.env, f"test-{secrets.token_hex(3)}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.create(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name, "labels": labels}}
        )

    def kubectl(self, *arguments, **options):
        return run("kubectl", "--namespace", self.name, *arguments, env=self.env, **options)

    def helm(self, *arguments):
        return run("helm", "--namespace", self.name, *arguments, env=self.env)

    def create(self, item):
        self.kubectl("create", "--filename", "-", input=json.dumps(item))

    def get(self, kinds, *options):
        items = json.loads(self.kubectl("get", kinds, "--output", "json", *options))["items"]
        return [item for item in items if "deletionTimestamp" not in item["metadata"]]

    def secrets(self):
        return {
            secret["metadata"]["name"]: {
                key: b64decode(value).decode() for key, value in secret["data"].items()
            }
            for secret in self.get("secrets", "--selector", "owner!=helm")
        }

    def pods(self, count):
        until(lambda: len(self.get("pods")) == count, f"{count} pods to be admitted", 120)
        return self.get("pods")
