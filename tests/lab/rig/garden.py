"""Stand-ins for Gardener and Cluster API on a real API server, behind noopgate's webhook."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from rig.authority import Authority
from rig.kubernetes import Kubernetes
from rig.noopgate import Noopgate, Server
from rig.programs import PROJECT, eventually, free_port, installed, run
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
        self._authority, self.url = authority, ""
        install_kind(kubernetes, "core.gardener.cloud", "Shoot", ["v1beta1"])
        install_kind(kubernetes, "cluster.x-k8s.io", "MachineDeployment", ["v1beta1", "v1beta2"])
        install_kind(kubernetes, "cluster.x-k8s.io", "Cluster", ["v1beta2"])
        scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
        paths = [f"/spec/versions/{number}/subresources/scale" for number in range(2)]
        patch = json.dumps([{"op": "add", "path": path, "value": scale} for path in paths])
        definition = "crd/machinedeployments.cluster.x-k8s.io"
        self.kubectl("patch", definition, "--type=json", f"--patch={patch}")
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

    def guard(self, noopgate: Noopgate, policy: str = "", flags: Sequence[str] = ()) -> Server:
        """Starts a webhook, and registers it by URL as the chart does."""
        port = free_port()
        self.url = f"https://127.0.0.1:{port}/validate"
        certificate, key = self._authority.issue("127.0.0.1")
        listener = [
            f"--webhook-listen=127.0.0.1:{port}",
            f"--webhook-cert={certificate}",
            f"--webhook-key={key}",
            f"--kubeconfig={self.kubeconfig}",
        ]
        server = noopgate.serve(policy=policy, flags=[*listener, *flags])
        webhook = {
            "enabled": True,
            "url": self.url,
            "sources": ["127.0.0.1"],
            "secretName": "webhook",
            "caBundle": self._authority.certificate.read_text(),
        }
        chart = [str(PROJECT / "deploy/helm/noopgate"), "--show-only=templates/webhook.yaml"]
        helm = [str(installed("k8s/bin/helm")), "template", "noopgate", *chart, "--values=-"]
        configuration = yaml.safe_load(run(helm, stdin=json.dumps({"webhook": webhook})).stdout)
        self.kubernetes.apply(json.dumps(configuration | {"metadata": {"name": "noopgate"}}))
        self.wait_until_guarded()
        return server

    def wait_until_guarded(self) -> None:
        """The probe gives only a warning, so that it leaves no incident."""

        def warns() -> bool:
            emptied = shoot("probe", "a").replace('"maximum": 6', '"maximum": 0')
            flags = ["--dry-run=server", "--filename=-"]
            return "to zero" in self.kubectl("apply", *flags, stdin=emptied).stderr

        eventually(warns, "the API server to call the webhook")


def presenting_certificate(folder: Path, client_ca: Authority) -> str:
    """The flag with which an API server shows every webhook a client certificate."""
    certificate, key = client_ca.issue_client()
    user = {"client-certificate": str(certificate), "client-key": str(key)}
    kubeconfig = {"apiVersion": "v1", "kind": "Config", "users": [{"name": "*", "user": user}]}
    (folder / "webhooks.kubeconfig").write_text(json.dumps(kubeconfig))
    version = {"apiVersion": "apiserver.config.k8s.io/v1"}
    configuration = version | {
        "kind": "WebhookAdmissionConfiguration",
        "kubeConfigFile": str(folder / "webhooks.kubeconfig"),
    }
    plugins = [{"name": "ValidatingAdmissionWebhook", "configuration": configuration}]
    path = folder / "admission.json"
    path.write_text(json.dumps({**version, "kind": "AdmissionConfiguration", "plugins": plugins}))
    return f"--admission-control-config-file={path}"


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

    def run(self, verb: str, pool: str, *flags: str) -> Done:
        return self._kubectl(verb, self._kind, f"{self.cluster}-{pool}", *flags, check=False)

    def _patch(self, pool: str, change: dict[str, Any], *flags: str) -> Done:
        return self.run("patch", pool, "--type=merge", f"--patch={json.dumps(change)}", *flags)
