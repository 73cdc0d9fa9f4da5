"""The pods that the API server admits, run from the images that the Dockerfiles make."""

import os
import re
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest
import requests

from benchmarks.rigs.servers import NATVOCAB, differing_files, natvocab, until
from tests.clicks import EXAMPLE
from tests.deploy.cluster import CHART, PARTS, Namespace, component, container, run
from tests.deploy.containers import Host
from tests.deploy.kubelet import Kubelet
from tests.vision.pictures import ONTOLOGY, annotated_tiles

pytestmark = pytest.mark.deploy

# A large one shows the memory that the parts need.
CORPUS = os.environ.get("CORPUS", EXAMPLE)
VALUES = """
tls: {mutual: true}
parts:
  clusterer: {replicas: 2}
  embedder:
    images: [/photos]
    mounts:
      photos: {path: /photos, volume: {persistentVolumeClaim: {claimName: photos}}}
"""


@dataclass
class Release:
    kubelet: Kubelet
    folder: Path
    env: dict

    def natvocab(self, *arguments):
        return run(*NATVOCAB, *arguments, env=self.env, cwd=self.folder)


@pytest.fixture(scope="module")
def release(cluster, images, tmp_path_factory):
    """Installed and started, and it has taken in a corpus."""
    folder, namespace = tmp_path_factory.mktemp("release"), Namespace(cluster)
    (folder / "values.yaml").write_text(VALUES)
    notes = namespace.helm("install", "demo", CHART, "--values", folder / "values.yaml")
    with Host(folder, images) as host:
        kubelet = Kubelet(host, namespace, namespace.pods(11))
        # All at once, as in a cluster. Only vocab exits without its server, for a kubelet to start it again.
        [vocab] = kubelet.named("vocab")
        for name in sorted(kubelet.pods.keys() - {vocab}):
            kubelet.start(name)
        [migration] = kubelet.running("migrate")
        assert migration.process.wait() == 0, migration.log.read_text()
        kubelet.start(vocab)
        for name in kubelet.named("postgresql", "redis", *PARTS):
            kubelet.wait_until_ready(name)

        release = Release(kubelet, folder, _follow(notes, kubelet, folder, namespace.env))
        release.natvocab("send", CORPUS, "--dataset", "shops", "--wait")
        yield release


def _follow(notes, kubelet, folder, env):
    """Run the notes' commands, which create a dataset, and give the variables that they set."""
    [vocab] = kubelet.running("vocab")
    forwarded = {"NATVOCAB_SERVER": f"{vocab.address}:7070", "NATVOCAB_TLS_NAME": "localhost"}
    commands = [line for line in re.findall(r"(?m)^  (.*)", notes) if not line.startswith("kubectl")]
    script = "\n".join(["{", *commands, "} >&2", "env -0"])
    variables = run("sh", "-ec", script, env=env | forwarded, cwd=folder).rstrip("\0").split("\0")
    return dict(variable.split("=", 1) for variable in variables)


def test_the_export_equals_a_build(release, tmp_path):
    release.natvocab("export", "--dataset", "shops", "--out", tmp_path / "streamed", "--size", 8)
    natvocab("build", CORPUS, "--out", tmp_path / "built", "--size", 8)

    of_the_embedder = {
        "refinements.csv",
        "skipped-images.csv",
        ".natvocab-record",
    }  # differ if it has had its round
    assert set(differing_files(tmp_path / "streamed", tmp_path / "built")) <= of_the_embedder


def test_the_embedder_suggests_from_mounted_photos_without_a_model_hub(release, tmp_path):
    tiles = annotated_tiles(release.kubelet.claims["photos"], examples=4, general=1)
    tiles.with_columns(image_uri="/photos/" + pl.col("image_uri")).write_csv(tmp_path / "tiles.csv")
    ONTOLOGY.write_csv(tmp_path / "ontology.csv")

    release.natvocab("dataset", "create", "tiles", "--ontology", tmp_path / "ontology.csv")
    release.natvocab("images", "add", "file:///photos", "--dataset", "tiles")
    release.natvocab("send", tmp_path / "tiles.csv", "--dataset", "tiles")
    release.natvocab("export", "--dataset", "tiles", "--out", tmp_path / "out", "--suggestions")

    suggested = pl.read_csv(tmp_path / "out" / "refinements.csv").select("id", "suggested")
    assert sorted(suggested.rows()) == [("dotted-4", "t:dotted"), ("striped-4", "t:striped")]


@pytest.mark.parametrize("missing", [["TOKEN"], ["TLS_CERT", "TLS_KEY"]])
def test_a_call_needs_a_token_and_a_client_certificate(release, missing):
    env = {
        name: value for name, value in release.env.items() if name.removeprefix("NATVOCAB_") not in missing
    }

    assert "shops" in release.natvocab("dataset", "list")
    assert subprocess.run([*NATVOCAB, "dataset", "list"], env=env, cwd=release.folder).returncode == 1


def test_the_gateway_serves_https_under_its_services_name(release):
    [gateway] = release.kubelet.running("gateway")
    [name] = re.findall(r"\S+-gateway\.\S+", (release.folder / "hosts").read_text())
    script = """
import requests, sys
url, token, status = sys.argv[1:]
answer = requests.get(url, headers={"Authorization": f"Bearer {token}"}, verify="/tls/ca.crt")
assert answer.status_code == int(status)
"""
    ask = ["python", "-c", script, f"https://{name}:7074/v1/datasets/shops/connections"]

    assert gateway.succeeds([*ask, release.env["NATVOCAB_TOKEN"], "200"])
    assert gateway.succeeds([*ask, "wrong", "401"])


def metrics(running):
    return requests.get(f"http://{running.address}:9090/metrics", timeout=60).text


def test_every_part_serves_metrics(release):
    for one in release.kubelet.running(*PARTS):
        assert "process_resident_memory_bytes" in metrics(one)


def test_a_services_replicas_take_turns(release, tmp_path):
    def both_were_called():
        (tmp_path / "one.csv").write_text(f"image,annotator,text\n{uuid.uuid4()},ann,dog\n")
        release.natvocab("send", tmp_path / "one.csv", "--wait")
        return all("ClustererService/" in metrics(one) for one in release.kubelet.running("clusterer"))

    assert any(both_were_called() for _ in range(5))


def test_the_policies_allow_the_connections_in_use_and_no_stranger(release):
    kubelet, connections = release.kubelet, set()
    by_address = {one.address: name for name, one in kubelet.host.containers.items()}

    def seen_all():
        for one in kubelet.running(*PARTS):
            for link in one.main.net_connections("tcp"):
                if link.raddr and (callee := by_address.get(link.raddr.ip.removeprefix("::ffff:"))):
                    connections.add((one.name, callee, link.raddr.port))
        return {port for *_, port in connections} >= {5432, 6379, 7070, 7071, 7072, 7073}

    until(seen_all, "a connection to every server", 60)
    # Those that are open only for a moment: the migration's, and the checks of users' tokens.
    [database], [vocab] = kubelet.named("postgresql"), kubelet.named("vocab")
    brief = {(name, database, 5432) for name in kubelet.named("migrate")}
    brief |= {(name, vocab, 7070) for name in kubelet.named(*PARTS)}

    assert [one for one in connections | brief if not kubelet.allows(*one)] == []
    reached = {callee for _, callee, port in connections if kubelet.allows("a stranger", callee, port)}
    assert reached == {vocab}
    assert not kubelet.allows(*kubelet.named("gateway"), database, 5432)


def test_no_pod_compiled_a_kernel_or_fetched_weights(release):
    for name in release.kubelet.named("clusterer"):
        assert any(release.kubelet.scratch[name].rglob("numba/*")), "this is not where it would keep them"
    for name in release.kubelet.named(*PARTS):
        scratch = release.kubelet.scratch[name]
        cached = [*scratch.rglob("*.nbc"), *scratch.rglob("*.safetensors")]
        assert [file.name for file in cached if not file.is_symlink() or file.exists()] == [], name


def test_each_part_stays_within_its_memory_limit(release):
    for one in release.kubelet.running("redis", *PARTS):
        pod, status = release.kubelet.pods[one.name], Path(f"/proc/{one.main.pid}/status").read_text()
        now, peak = (int(re.search(rf"{field}:\s+(\d+)", status)[1]) >> 10 for field in ("VmRSS", "VmHWM"))
        amount, unit = re.fullmatch(r"(\d+)(Mi|Gi)", container(pod)["resources"]["limits"]["memory"]).groups()
        print(f"{component(pod)}: {now} MiB now, {peak} MiB at most")
        assert peak < int(amount) * {"Mi": 1, "Gi": 1024}[unit]


def test_every_part_stops_cleanly_and_logged_no_secret(release):
    parts = release.kubelet.running(*PARTS)
    for one in parts:
        one.main.terminate()

    for one in parts:
        assert one.process.wait() == 0, one.log.read_text()
    logs = "".join(one.log.read_text() for one in release.kubelet.host.containers.values())
    assert [key for key, value in release.kubelet.secrets["demo-secrets"].items() if value in logs] == []
