"""The chart against a real API server and its controllers."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from benchmarks.rigs.servers import until
from tests.deploy.cluster import CHART, PARTS, PRODUCTION, component, container, run, selects
from tests.deploy.variables import unread

pytestmark = pytest.mark.deploy

TRIAL = sorted([*PARTS, "migrate", "postgresql", "redis"])


def rendered(*options, release="demo"):
    return [item for item in yaml.safe_load_all(run("helm", "template", release, CHART, *options)) if item]


def variables(item):
    return {variable["name"]: variable.get("value") for variable in container(item)["env"]}


def by_part(items, kind):
    return {component(item): item for item in items if item["kind"] == kind}


def test_secrets_and_data_outlive_an_upgrade_and_an_uninstall(namespace):
    namespace.helm("install", "demo", CHART)
    assert sorted(map(component, namespace.pods(10))) == TRIAL
    secrets, [claim] = namespace.secrets(), namespace.get("persistentvolumeclaims")
    assert len(set(secrets["demo-secrets"].values())) == 5
    assert not any(secret.get("immutable") for secret in namespace.get("secrets"))

    namespace.helm("upgrade", "demo", CHART, "--set", "image.tag=next,tls.mutual=true")

    def upgraded():
        return sorted(
            component(pod) for pod in namespace.get("pods") if container(pod)["image"].endswith(":next")
        )

    until(lambda: upgraded() == sorted([*PARTS, "migrate"]), "the next release's pods", 120)
    assert namespace.secrets() == secrets

    namespace.helm("uninstall", "demo")
    namespace.pods(0)
    namespace.helm("install", "demo", CHART)
    assert namespace.secrets() == secrets
    assert [one["metadata"]["uid"] for one in namespace.get("persistentvolumeclaims")] == [
        claim["metadata"]["uid"]
    ]


def test_a_rendering_that_cannot_see_the_cluster_cannot_replace_the_secrets(namespace):
    def apply():
        secrets = namespace.helm("template", "demo", CHART, "--show-only", "templates/secrets.yaml")
        namespace.kubectl("apply", "--filename", "-", input=secrets)

    apply()
    secrets = namespace.secrets()

    with pytest.raises(AssertionError, match="immutable"):
        apply()
    assert namespace.secrets() == secrets


def test_the_namespace_refuses_a_pod_that_runs_as_root(namespace):
    namespace.helm("install", "demo", CHART, "--set", "parts.vocab.podSecurityContext.runAsUser=0")

    def refusals():
        return [event["message"] for event in namespace.get("events") if event["reason"] == "FailedCreate"]

    until(lambda: any('violates PodSecurity "restricted' in one for one in refusals()), "a refusal", 120)
    assert "vocab" not in map(component, namespace.pods(9))


def test_two_releases_with_awkward_names_share_a_namespace(namespace):
    releases = ["9." + "x" * 50 + end for end in "ab"]

    for release in releases:
        namespace.helm("install", release, CHART)

    pods = namespace.pods(20)
    for service in namespace.get("services"):
        chosen = [pod for pod in pods if selects(service["spec"]["selector"], pod)]
        assert len(chosen) == 1
    assert len({json.dumps(secret) for secret in namespace.secrets().values()}) == 4


def test_production_migrates_first_and_has_every_optional_object(namespace):
    for kind in ("ServiceMonitor", "PrometheusRule"):
        namespace.create(_definition(kind))
    namespace.kubectl("wait", "--for=condition=Established", "customresourcedefinitions", "--all")
    options = ["--values", PRODUCTION, "--set", "parts.vocab.ingress.host=grpc.example.com"]
    options += ["--set", "parts.clusterer.autoscaling.enabled=true"]

    def images():
        return {container(one)["image"].rpartition(":")[2] for one in namespace.get("deployments")}

    for command, before, tag in (("install", set(), "first"), ("upgrade", {"first"}, "second")):
        with ThreadPoolExecutor(1) as pool:
            arguments = (command, "demo", CHART, *options, "--set", f"image.tag={tag}", "--timeout", "2m")
            helm = pool.submit(namespace.helm, *arguments)
            migration = _pending_migration(namespace, helm)
            assert images() == before
            done = json.dumps({"status": {"phase": "Succeeded"}})
            namespace.kubectl("patch", "pod", migration, "--subresource", "status", "--patch", done)
            helm.result()
        assert images() == {tag}

    until(lambda: sorted({*map(component, namespace.get("pods"))}) == PARTS, "the pods", 120)
    assert namespace.secrets() == {}
    items = namespace.get(
        "deployments,ingresses,horizontalpodautoscalers,servicemonitors,prometheusrules,configmaps"
    )
    assert container(by_part(items, "Deployment")["embedder"])["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert sorted(by_part(items, "Ingress")) == ["gateway", "vocab"]
    [metric] = by_part(items, "HorizontalPodAutoscaler")["worker"]["spec"]["metrics"]
    assert metric["external"]["metric"]["name"] == "natvocab_backlog_points"
    [endpoint] = by_part(items, "ServiceMonitor")["monitoring"]["spec"]["endpoints"]
    assert [rule["targetLabel"] for rule in endpoint["relabelings"]] == ["component", "release"]
    rules = yaml.safe_load((CHART / "files" / "alerts.yaml").read_bytes())
    assert by_part(items, "PrometheusRule")["monitoring"]["spec"] == rules
    dashboard = (CHART / "files" / "dashboard.json").read_text(encoding="utf-8")
    assert by_part(items, "ConfigMap")["dashboard"]["data"] == {"natvocab.json": dashboard}


def _definition(kind):
    """The Prometheus operator's own schemas are not at hand, so this one takes any fields."""
    plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def _pending_migration(namespace, helm):
    def pending():
        assert not helm.done(), helm.result()
        return namespace.get(
            "pods", "-l", "app.kubernetes.io/component=migrate", "--field-selector=status.phase=Pending"
        )

    until(pending, "the migration's pod", 120)
    return pending()[0]["metadata"]["name"]


def test_with_secrets_by_reference_every_rendering_is_the_same():
    options = ("--set", "secrets.existingSecret=keys,tls.existingSecret=certificate")

    assert rendered(*options) == rendered(*options)
    assert rendered() != rendered()


@pytest.mark.parametrize(
    "options", [(), ("--set", "tls.mutual=true"), ("--set", "tls.enabled=false"), ("--values", PRODUCTION)]
)
def test_each_command_reads_every_variable_that_it_is_given(options):
    items = rendered(*options)
    pods = by_part(items, "Deployment") | by_part(items, "Job")

    for name in (*PARTS, "migrate"):
        assert unread(container(pods[name])["args"], [*variables(pods[name]), "NATVOCAB_TYPO"]) == [
            "NATVOCAB_TYPO"
        ]


def test_each_secret_reaches_only_the_parts_that_need_it():
    items = rendered()
    holders = {}
    for item in items:
        if "template" in item.get("spec", ()):
            for variable in container(item)["env"]:
                if key := variable.get("valueFrom", {}).get("secretKeyRef", {}).get("key"):
                    holders.setdefault(key, set()).add(component(item))

    assert holders == {
        "admin-token": {"vocab"},
        "connections-key": {"gateway"},
        "postgresql-password": {"migrate", "postgresql", "vocab"},
        "redis-password": {"embedder", "redis", "vocab", "worker"},
        "service-token": set(PARTS),
    }


def test_grpc_services_are_headless():
    services = by_part(rendered(), "Service")

    assert {part for part in PARTS if services[part]["spec"].get("clusterIP") != "None"} == {"gateway"}


def test_a_service_names_and_numbers_its_ports_as_its_pods_do():
    items = rendered()
    pods = by_part(items, "Deployment") | by_part(items, "StatefulSet")

    for name, service in by_part(items, "Service").items():
        opened = {(port["name"], port["containerPort"]) for port in container(pods[name])["ports"]}
        assert {(port["name"], port["port"]) for port in service["spec"]["ports"]} <= opened


def test_a_pods_scratch_folder_does_not_keep_its_node():
    worker = by_part(rendered("--set", "common.podAnnotations.team=labels"), "Deployment")["worker"]

    assert worker["spec"]["template"]["metadata"]["annotations"] == {
        "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "tmp",
        "team": "labels",
    }


def test_a_parts_settings_are_merged_into_the_common_ones(tmp_path):
    common = {"env": {"NATVOCAB_LOG_LEVEL": "warning", "NATVOCAB_RATE_LIMIT": 5}}
    parts = {"vocab": {"env": {"NATVOCAB_RATE_LIMIT": 0, "NATVOCAB_BACKLOG_POINTS": 2_000_000}}}
    (tmp_path / "values.yaml").write_text(json.dumps({"common": common, "parts": parts}))

    deployments = by_part(rendered("--values", tmp_path / "values.yaml"), "Deployment")

    names = ("NATVOCAB_LOG_LEVEL", "NATVOCAB_RATE_LIMIT", "NATVOCAB_BACKLOG_POINTS")
    assert [*map(variables(deployments["vocab"]).get, names)] == ["warning", "0", "2000000"]
    assert [*map(variables(deployments["worker"]).get, names)] == ["warning", "5", None]


def test_suggestions_are_asked_for_only_of_an_embedder_with_images():
    images = "parts.embedder.images={/photos}"
    default, seeing, absent = (
        by_part(rendered(*options), "Deployment")
        for options in ((), ("--set", images), ("--set", f"{images},parts.embedder.enabled=false"))
    )

    assert [variables(one["vocab"]).get("NATVOCAB_SUGGEST") for one in (default, seeing, absent)] == [
        None,
        "true",
        None,
    ]
    assert "embedder" in default.keys() - absent.keys()


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("postgres.storage=1Gi", "postgres"),
        ("parts.vocab.replica=2", "replica"),
        ("parts.vocab.replicas=0", "replicas"),
        ("parts.worker.ingress.host=a.example.com", "ingress"),
        ("parts.vocab.resources.limits.memory=2GB", "memory"),
        ("parts.embedder.images={photos}", "images"),
        ("parts.gateway.ingress.host=https://a.example.com", "host"),
        ("parts.worker.replicas=9,parts.worker.autoscaling.enabled=true", "maxReplicas"),
        ("image.repository=natvocab:0.1.0", "repository"),
        ("common.env.NATVOCAB_SERVICE_TOKEN=secret", "NATVOCAB_SERVICE_TOKEN"),
        ("common.mounts.models.path=/models", "volume"),
        ("tls.enabled=false,tls.mutual=true", "enabled"),
    ],
)
def test_a_bad_value_is_refused_by_name(setting, named):
    with pytest.raises(AssertionError, match=f"(?s)Error: .*{named}"):
        rendered("--set", setting)
