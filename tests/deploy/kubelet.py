"""What a kubelet, the cluster's DNS and a network plugin would make of a namespace's pods."""

import math
import re
import socket
from contextlib import suppress

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.deploy.cluster import component, container, selects


class Kubelet:
    def __init__(self, host, namespace, pods):
        self.host, self.pods = host, {pod["metadata"]["name"]: pod for pod in pods}
        self.claims, self.scratch = {}, {}
        self.secrets, self._policies = namespace.secrets(), namespace.get("networkpolicies")
        for service in namespace.get("services"):
            for name, pod in self.pods.items():
                if selects(service["spec"]["selector"], pod):
                    host.add_name(f"{service['metadata']['name']}.{namespace.name}.svc", name)

    def named(self, *components):
        return [name for name, pod in self.pods.items() if component(pod) in components]

    def running(self, *components):
        return [self.host.containers[name] for name in self.named(*components)]

    def start(self, name):
        spec, own = self.pods[name]["spec"], container(self.pods[name])
        assert own["securityContext"]["readOnlyRootFilesystem"] and not spec["enableServiceLinks"]
        volumes = {volume["name"]: self._folder_of(volume) for volume in spec["volumes"]}
        writable, readable = {}, {}
        for mount in own["volumeMounts"]:
            (readable if mount.get("readOnly") else writable)[mount["mountPath"]] = volumes[mount["name"]]
        self.scratch[name] = writable["/tmp"]
        return self.host.start(
            name, own["image"], command=own.get("command"), args=own.get("args", ()), env=self._env_of(own),
            user=spec["securityContext"]["runAsUser"], writable=writable, readable=readable,
        )  # fmt: skip

    def wait_until_ready(self, name):
        own, running = container(self.pods[name]), self.host.containers[name]
        for kind in ("startupProbe", "readinessProbe", "livenessProbe"):
            if kind in own:
                running.wait_until(lambda probe=own[kind]: _passes(probe, own, running), kind)

    def allows(self, caller, callee, port):
        """Whether the network policies let one pod, or any other in the namespace, reach another's port."""
        pod = self.pods[callee]
        source = self.pods.get(caller, {"metadata": {"labels": {}}})
        policies = [one for one in self._policies if selects(one["spec"]["podSelector"]["matchLabels"], pod)]
        return not policies or any(
            port in [_number(one["port"], container(pod)) for one in rule["ports"]]
            and any(selects(peer.get("podSelector", {}).get("matchLabels", {}), source) for peer in peers)
            for policy in policies
            for rule in policy["spec"]["ingress"]
            for peers in [rule.get("from", [{}])]
        )

    def _folder_of(self, volume):
        folder = self.host.new_folder()
        if "persistentVolumeClaim" in volume:
            return self.claims.setdefault(volume["persistentVolumeClaim"]["claimName"], folder)
        for item in volume.get("secret", {}).get("items", ()):
            (folder / item["path"]).write_text(self.secrets[volume["secret"]["secretName"]][item["key"]])
            (folder / item["path"]).chmod(0o400)
        return folder

    def _env_of(self, own):
        env = {}
        for variable in own["env"]:
            match variable:
                case {"valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}:
                    value = self.secrets[secret][key]
                case {"valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}:
                    value = str(math.ceil(float(own["resources"]["limits"].get("cpu", 1))))
                case _:
                    value = re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], variable["value"])
            env[variable["name"]] = value
        return env


def _number(port, own):
    return next((one["containerPort"] for one in own["ports"] if one["name"] == port), port)


def _passes(probe, own, running):
    with suppress(OSError, grpc.RpcError):
        match probe:
            case {"exec": {"command": command}}:
                return running.succeeds(command)
            case {"tcpSocket": {"port": port}}:
                return socket.create_connection((running.address, _number(port, own))).close() is None
        with grpc.insecure_channel(f"{running.address}:{probe['grpc']['port']}") as channel:
            request = health_pb2.HealthCheckRequest(service=probe["grpc"].get("service"))
            answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=probe["timeoutSeconds"])
            return answer.status == answer.SERVING
    return False
