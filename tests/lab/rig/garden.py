"""Stand-ins for Gardener and Cluster API on a real API server, behind noopgate's webhook."""

import base64
import json
import subprocess
from typing import Any

from rig.authority import Authority
from rig.kubernetes import Kubernetes
from rig.noopgate import Noopgate, Server
from rig.programs import eventually, free_port
from rig.stand_ins import install_kind, service_account

Done = subprocess.CompletedProcess[str]


def shoot(name: str, worker: str, annotations: dict[str, str] | None = None) -> str:
    workers = [{"name": worker, "machine": {"type": "n2-standard-4"}, "minimum": 3, "maximum": 6}]
    return json.dumps(
        {
            "apiVersion": "core.gardener.cloud/v1beta1",
            "kind": "Shoot",
            "metadata": {"name": name, "annotations": annotations or {}},
            "spec": {"kubernetes": {"version": "1.33.4"}, "provider": {"workers": workers}},
        }
    )


class Garden:
    """The kinds, and an account with the least that the webhook and the node watch need."""

    def __init__(self, kubernetes: Kubernetes, authority: Authority) -> None:
        self.kubernetes, self.kubectl = kubernetes, kubernetes.kubectl
        self._authority = authority
        install_kind(kubernetes, "core.gardener.cloud", "Shoot", ["v1beta1"])
        install_kind(kubernetes, "cluster.x-k8s.io", "MachineDeployment", ["v1beta1", "v1beta2"])
        rules = [
            {
                "apiGroups": ["cluster.x-k8s.io"],
                "resources": ["machinedeployments"],
                "verbs": ["list"],
            },
            {"apiGroups": [""], "resources": ["nodes"], "verbs": ["list", "watch"]},
            {"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]},
        ]
        self.kubeconfig = service_account(kubernetes, "noopgate", rules)
        self.kubernetes.apply(shoot("probe", "a"))

    def guard(self, noopgate: Noopgate) -> Server:
        port = free_port()
        certificate, key = self._authority.issue("127.0.0.1")
        flags = [
            f"--webhook-listen=127.0.0.1:{port}",
            f"--webhook-cert={certificate}",
            f"--webhook-key={key}",
            f"--kubeconfig={self.kubeconfig}",
        ]
        server = noopgate.serve(flags=flags)
        rule = {
            "apiGroups": ["core.gardener.cloud", "cluster.x-k8s.io"],
            "apiVersions": ["v1beta1", "v1beta2"],
            "resources": ["shoots", "machinedeployments"],
            "operations": ["UPDATE", "DELETE"],
        }
        trusted = base64.b64encode(self._authority.certificate.read_bytes()).decode()
        webhook = {
            "name": "guards.noopgate.example",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "NoneOnDryRun",
            "failurePolicy": "Ignore",
            "clientConfig": {"url": f"https://127.0.0.1:{port}/validate", "caBundle": trusted},
            "rules": [rule],
        }
        configuration = {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "noopgate"},
            "webhooks": [webhook],
        }
        self.kubernetes.apply(json.dumps(configuration))
        self.wait_until_guarded()
        return server

    def wait_until_guarded(self) -> None:
        def refuses() -> bool:
            flags = ["--dry-run=server", "--filename=-"]
            return (
                self.kubectl("apply", *flags, stdin=shoot("probe", "b"), check=False).returncode
                != 0
            )

        eventually(refuses, "the API server to call the webhook")


class Pools:
    """One cluster's MachineDeployments, with the test for their controller."""

    NAMES = ("etcd", "control", "worker")

    def __init__(self, garden: Garden, cluster: str, version: str) -> None:
        self._kubectl, self.cluster, self._version = garden.kubectl, cluster, version
        self._kind = f"machinedeployments.{version}.cluster.x-k8s.io"
        for pool in self.NAMES:
            template = {"version": "v1.33.4", "infrastructureRef": {"kind": "T", "name": "old"}}
            deployment = {
                "apiVersion": f"cluster.x-k8s.io/{version}",
                "kind": "MachineDeployment",
                "metadata": {"name": f"{cluster}-{pool}"},
                "spec": {"clusterName": cluster, "replicas": 3, "template": {"spec": template}},
            }
            garden.kubernetes.apply(json.dumps(deployment))
            self.report(pool, generation=1)

    def update(self, pool: str, *flags: str, template: str = "new") -> Done:
        change = {"spec": {"template": {"spec": {"infrastructureRef": {"name": template}}}}}
        return self._patch(pool, change, *flags)

    def report(
        self, pool: str, generation: int, machines: int = 3, current: int = 3, available: int = 3
    ) -> None:
        current_field = "updatedReplicas" if self._version == "v1beta1" else "upToDateReplicas"
        status = {
            "observedGeneration": generation,
            "replicas": machines,
            current_field: current,
            "availableReplicas": available,
        }
        assert self._patch(pool, {"status": status}, "--subresource=status").returncode == 0

    def _patch(self, pool: str, change: dict[str, Any], *flags: str) -> Done:
        target = [self._kind, f"{self.cluster}-{pool}", "--type=merge"]
        return self._kubectl("patch", *target, f"--patch={json.dumps(change)}", *flags, check=False)
