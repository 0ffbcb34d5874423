"""The Crossplane objects behind a looping resource, found in a real API server."""

import json
from collections.abc import Callable
from typing import Any

from rig.cloud import Cloud, Handler
from rig.gke import CLUSTER, CLUSTER_URL, FakeGke
from rig.kubernetes import Kubernetes
from rig.noopgate import QUICK_LOOPS, Noopgate
from rig.programs import eventually
from rig.stand_ins import install_kind, service_account

MANAGED, COMPOSITE = "container.gcp.upbound.io", "platform.example.org"


def node_pool(name: str, external_name: str, cluster: str, composite: str) -> str:
    parent = {"apiVersion": f"{COMPOSITE}/v1", "kind": "XCluster", "name": composite}
    metadata = {
        "name": name,
        "annotations": {"crossplane.io/external-name": external_name},
        "ownerReferences": [parent | {"uid": "1", "controller": True}],
    }
    spec = {"forProvider": {"cluster": cluster}}
    kind = {"apiVersion": f"{MANAGED}/v1beta1", "kind": "NodePool"}
    return json.dumps(kind | {"metadata": metadata, "spec": spec})


def lineage(owner: dict[str, Any] | None) -> list[str]:
    return [f"{owner['kind']}/{owner['name']}", *lineage(owner.get("composite"))] if owner else []


def test_a_loop_names_its_managed_resource_up_to_the_claim(
    kubernetes: Kubernetes, noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud]
) -> None:
    install_kind(kubernetes, MANAGED, "NodePool", ["v1beta1"], "Cluster", ["managed"])
    install_kind(kubernetes, COMPOSITE, "XCluster", ["v1"], "Cluster", ["composite"])
    claim = {"kind": "ClusterClaim", "name": "shop", "namespace": "team-a"}
    composite = {"apiVersion": f"{COMPOSITE}/v1", "kind": "XCluster", "spec": {"claimRef": claim}}
    kubernetes.apply(json.dumps(composite | {"metadata": {"name": "shop-x7k2p"}}))
    kubernetes.apply(node_pool("shop-web", "web", CLUSTER, "shop-x7k2p"))
    kubernetes.apply(node_pool("other-web", "web", "another-cluster", "other"))
    kubernetes.apply(node_pool("other-batch", "batch", "another-cluster", "other"))
    kubernetes.apply(node_pool("shop-tagged", "not-the-pools-name", CLUSTER, "shop-x7k2p"))
    rule = {"apiGroups": [MANAGED, COMPOSITE], "resources": ["*"], "verbs": ["get", "list"]}
    kubeconfig = service_account(kubernetes, "owners", [rule])

    gke = FakeGke()
    for name in ["web", "batch", "tagged"]:
        gke.add_pool(name)
    tags = {
        "crossplane-kind": "nodepool_container_gcp_upbound_io",
        "crossplane-name": "shop-tagged",
    }
    gke.pools["tagged"]["config"]["resourceLabels"] = tags
    flags = ["--find-owners", f"--kubeconfig={kubeconfig}"]
    server = noopgate.serve(start_cloud(gke), QUICK_LOOPS, flags)
    client = server.session()

    def owners() -> dict[str, list[str]] | None:
        for name in gke.pools:
            client.get(f"{CLUSTER_URL}/nodePools/{name}")
            client.put(f"{CLUSTER_URL}/nodePools/{name}", json={"imageType": "cos_containerd"})
        loops = server.incidents("noop_loop")
        found = {it["resource"].rpartition("/")[2]: lineage(it.get("owner")) for it in loops}
        return found if len(found) == 3 and found["web"] and len(found["tagged"]) > 1 else None

    above = ["XCluster/shop-x7k2p", "ClusterClaim/shop"]
    assert eventually(owners, "the owners") == {
        "web": ["NodePool/shop-web", *above],
        "tagged": ["NodePool/shop-tagged", *above],
        "batch": [],
    }
