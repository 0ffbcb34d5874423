"""The lab's Crossplane controller, written in Go, and the node pools that it manages."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.gke import CLUSTER, PROJECT, VERSION, ZONE, Json
from rig.kubernetes import Kubernetes
from rig.programs import Command, Daemon, eventually, installed

CRDS = Path(__file__).parent.parent / "controller/crds"

SORTED_SCOPES = [f"https://www.googleapis.com/auth/{name}" for name in ["compute", "monitoring"]]
REORDERED_SCOPES = {"imageType": "COS_CONTAINERD", "oauthScopes": SORTED_SCOPES[::-1]}
"""A `nodeConfig` whose loop can be proven: GKE sorts the scopes, and has all that is written."""
DROPPED_DISK_TYPE = {"imageType": "COS_CONTAINERD", "diskType": "pd-ssd"}
"""A `nodeConfig` whose loop cannot be proven, once `FakeGke.dropped_config` has `diskType`."""


@dataclass(frozen=True)
class Kind:
    """One of the controller's two `NodePool` kinds."""

    name: str
    namespace: str | None

    @property
    def group(self) -> str:
        return f"container.gcp.{self.name}.example.org"

    @property
    def resource(self) -> str:
        return f"nodepools.{self.group}"

    def manifest(self, name: str, node_config: Json) -> Json:
        place = {"project": PROJECT, "location": ZONE, "cluster": CLUSTER}
        pool = {"version": VERSION, "nodeLocations": [ZONE], "nodeConfig": node_config}
        return {
            "apiVersion": f"{self.group}/v1",
            "kind": "NodePool",
            "metadata": {"name": name} | ({"namespace": self.namespace} if self.namespace else {}),
            "spec": {"forProvider": place | pool},
        }


SYNC = Kind("sync", None)
"""Writes within its reconcile and then waits for its poll interval, as provider-gcp does."""
BACKGROUND = Kind("background", "default")
"""Writes in the background and then requeues at once, as Upjet does."""
KINDS = [SYNC, BACKGROUND]


@dataclass(frozen=True)
class ManagedPool:
    """One object in the cluster."""

    kubernetes: Kubernetes
    kind: Kind
    name: str

    def get(self) -> Json | None:
        text = self._kubectl("get", "--ignore-not-found", "--output=json")
        return json.loads(text) if text else None

    def conditions(self) -> dict[str, Json]:
        listed = (self.get() or {}).get("status", {}).get("conditions", [])
        return {condition["type"]: condition for condition in listed}

    def is_healthy(self) -> bool:
        statuses = {name: condition["status"] for name, condition in self.conditions().items()}
        return statuses.keys() >= {"Ready", "Synced"} and set(statuses.values()) == {"True"}

    def events(self) -> list[Json]:
        uid = (self.get() or {})["metadata"]["uid"]
        query = ["--all-namespaces", f"--field-selector=involvedObject.uid={uid}", "--output=json"]
        return list(json.loads(self.kubernetes.kubectl("get", "events", *query).stdout)["items"])

    def patch(self, merge_patch: Json) -> None:
        """Fails on a field that the CRD lacks, which `kubectl patch` only warns of."""
        patch = f"--patch={json.dumps(merge_patch)}"
        self._kubectl("patch", "--type=merge", "--warnings-as-errors", patch)

    def configure(self, **node_config: Any) -> None:
        self.patch({"spec": {"forProvider": {"nodeConfig": node_config}}})

    def delete(self) -> None:
        self._kubectl("delete", "--wait=false")

    def _kubectl(self, verb: str, *flags: str) -> str:
        return self.kubernetes.kubectl(verb, self.kind.resource, self.name, *flags).stdout


class GoController:
    """Installs the CRDs, and runs the controller against the lab's API server."""

    def __init__(self, kubernetes: Kubernetes, folder: Path) -> None:
        self._kubernetes, self._log = kubernetes, folder / "controller.log"
        self._daemon: Daemon | None = None
        kubernetes.kubectl("apply", f"--filename={CRDS}")
        kubernetes.kubectl("wait", "--for=condition=Established", f"--filename={CRDS}")

    def start(self, env: Mapping[str, str], poll: str = "200ms", flags: Command = ()) -> None:
        """Replaces the controller that is running. `env` is usually `Server.client_env()`."""
        self.stop()
        quick = [f"--poll={poll}", "--max-backoff=1s"]
        command: Command = [installed("go/bin/controller"), *quick, *flags]
        kubeconfig = {"KUBECONFIG": str(self._kubernetes.kubeconfig)}
        self._daemon = Daemon(command, self._log, {**env, **kubeconfig})

    def stop(self) -> None:
        if self._daemon:
            self._daemon.kill()

    def create(self, kind: Kind, name: str, node_config: Json) -> ManagedPool:
        return self.create_all(kind, {name: node_config})[0]

    def create_all(self, kind: Kind, node_configs: Mapping[str, Json]) -> list[ManagedPool]:
        items = [kind.manifest(name, config) for name, config in node_configs.items()]
        manifests = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        self._kubernetes.kubectl("create", "--filename=-", stdin=manifests)
        return [ManagedPool(self._kubernetes, kind, name) for name in node_configs]

    def wait_until(self, condition: Callable[[], object], what: str, timeout: float = 60) -> None:
        """Like `eventually`, but it fails at once if the controller has exited."""

        def holds() -> object:
            assert self._daemon and self._daemon.process.poll() is None, self.log()[-4000:]
            return condition()

        eventually(holds, what, timeout)

    def log(self) -> str:
        return self._log.read_text() if self._log.exists() else ""

    def failures(self) -> list[str]:
        """Every error so far, other than a lost race with an edit of the object."""
        lines = self.log().splitlines()
        errors = [line for line in lines if '"error":' in line or '"err":' in line]
        return [line for line in errors if "the object has been modified" not in line]

    def remove_objects(self) -> None:
        """Leaves the cluster empty for the next test, whatever state the cloud is in."""
        self.stop()
        for kind in KINDS:
            listed = self._kubernetes.kubectl("get", kind.resource, "--output=json").stdout
            objects = json.loads(listed)
            if objects["items"]:
                for item in objects["items"]:
                    item["metadata"]["finalizers"] = []
                self._kubernetes.kubectl("replace", "--filename=-", stdin=json.dumps(objects))
                self._kubernetes.kubectl("delete", kind.resource, "--all", "--wait=false")
