"""`serve --find-owners` with a real API server: one incident from the wire and the object."""

import json
import shlex
from collections.abc import Callable
from typing import Any

from rig.cloud import Cloud, Handler
from rig.gke import CLUSTER, CLUSTER_URL, FakeGke
from rig.go_controller import BACKGROUND, REORDERED_SCOPES, SORTED_SCOPES, GoController
from rig.kubernetes import Kubernetes
from rig.noopgate import QUICK_LOOPS, Noopgate
from rig.programs import eventually
from rig.stand_ins import create_looping, install_kind, service_account

MANAGED, COMPOSITE = "container.gcp.upbound.io", "platform.example.org"
SECRET = "hunter2"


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


def test_a_field_that_no_update_sends_is_found_by_comparing_the_spec_with_the_reads(
    kubernetes: Kubernetes, noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud]
) -> None:
    """A classic provider's status has no settings, and the proxy has not seen the create."""
    group = "container.gcp.crossplane.io"
    install_kind(kubernetes, group, "NodePool", ["v1"], "Cluster", ["managed"])
    spec = {"forProvider": {"cluster": CLUSTER, "config": REORDERED_SCOPES}}
    kind = {"apiVersion": f"{group}/v1", "kind": "NodePool"}
    kubernetes.apply(json.dumps(kind | {"metadata": {"name": "adopted"}, "spec": spec}))
    gke = FakeGke()
    gke.add_pool("adopted")
    gke.pools["adopted"]["config"]["oauthScopes"] = SORTED_SCOPES
    flags = ["--find-owners", f"--kubeconfig={kubernetes.kubeconfig}"]
    server = noopgate.serve(start_cloud(gke), QUICK_LOOPS, flags)
    client, url = server.session(), f"{CLUSTER_URL}/nodePools/adopted"

    def joined() -> list[dict[str, Any]]:
        client.get(url)
        client.put(url, json={"imageType": "COS_CONTAINERD"})
        return [incident for incident in server.incidents("noop_loop") if incident["owner"]]

    [incident] = eventually(joined, "the owner")
    assert incident["cause"]["field"] == "spec.forProvider.config.oauthScopes"
    patch = {"spec": {"forProvider": {"config": {"oauthScopes": SORTED_SCOPES}}}}
    assert incident["fixes"][0]["patch"] == patch


def posted_events(kubernetes: Kubernetes) -> dict[str, dict[str, Any]]:
    query = ["--all-namespaces", "--field-selector=reason=ReconcileLoop", "--output=json"]
    events = json.loads(kubernetes.kubectl("get", "events", *query).stdout)["items"]
    return {event["involvedObject"]["kind"]: event for event in events}


def test_both_sides_make_one_incident_whose_patch_ends_the_loop(
    kubernetes: Kubernetes,
    go_controller: GoController,
    noopgate: Noopgate,
    gke: FakeGke,
    gke_cloud: Cloud,
) -> None:
    gke.pools.clear()
    flags = ["--find-owners", f"--kubeconfig={kubernetes.kubeconfig}"]
    server = noopgate.serve(gke_cloud, QUICK_LOOPS, flags)
    go_controller.start(server.client_env())
    go_controller.create(BACKGROUND, "joined", REORDERED_SCOPES)

    def fields() -> list[str]:
        return [incident["cause"]["field"] for incident in server.incidents()]

    field = "spec.forProvider.nodeConfig.oauthScopes"
    go_controller.wait_until(lambda: fields() == [field], "one incident with the manifest's path")
    calls = server.calls(kind="update")
    go_controller.wait_until(lambda: server.calls(kind="update") > calls + 10, "more updates")
    [incident] = server.incidents()
    assert (incident["cause"]["field"], incident["controller"]) == (field, "crossplane")
    assert incident["resource"].endswith("/nodePools/joined")
    assert lineage(incident["owner"]) == ["NodePool/joined"]
    assert posted_events(kubernetes) == {}

    kubernetes.kubectl(*shlex.split(incident["fixes"][0]["snippet"])[1:], "--warnings-as-errors")

    def updates_in_some_passes() -> int:
        reads, updates = server.calls(kind="read"), server.calls(kind="update")
        go_controller.wait_until(lambda: server.calls(kind="read") > reads + 8, "more passes")
        return server.calls(kind="update") - updates

    updates_in_some_passes()
    assert updates_in_some_passes() == 0


def test_a_loop_through_a_tunnel_gets_an_incident_and_events_without_its_secrets(
    kubernetes: Kubernetes, noopgate: Noopgate
) -> None:
    group = "repo.github.upbound.io"
    install_kind(kubernetes, group, "Repository", ["v1"], "Cluster", ["managed"])
    install_kind(kubernetes, COMPOSITE, "XRepo", ["v1"], "Cluster", ["composite"])
    install_kind(kubernetes, COMPOSITE, "Repo", ["v1"], "Namespaced", ["claim"])
    kubernetes.kubectl("create", "namespace", "sales")
    names = {"name": "shop", "namespace": "sales"}
    claim, composite = ({"apiVersion": f"{COMPOSITE}/v1", "kind": it} for it in ["Repo", "XRepo"])
    kubernetes.apply(json.dumps(claim | {"metadata": names}))
    spec = {"claimRef": claim | names}
    kubernetes.apply(json.dumps(composite | {"metadata": {"name": "shop-1"}, "spec": spec}))
    parent = composite | {"name": "shop-1", "uid": "1", "controller": True}
    manifest = {
        "apiVersion": f"{group}/v1",
        "kind": "Repository",
        "metadata": {"name": "shop-repo", "ownerReferences": [parent]},
        "spec": {"forProvider": {"description": f"old {SECRET}", "token": SECRET}},
    }
    status = {"atProvider": {"description": f"new {SECRET}", "token": SECRET}}
    create_looping(kubernetes, manifest, status, message=SECRET)
    rules = [
        {"apiGroups": [group, COMPOSITE], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["events"], "verbs": ["list", "watch", "create", "patch"]},
    ]
    kubeconfig = service_account(kubernetes, "poster", rules)
    server = noopgate.serve(flags=["--find-owners", "--post-events", f"--kubeconfig={kubeconfig}"])

    def repositories() -> list[dict[str, Any]]:
        return [it for it in server.incidents("noop_loop") if it["service"] == group]

    [incident] = eventually(repositories, "the incident", 60)
    assert incident["cause"]["field"] == "spec.forProvider.description"
    assert lineage(incident["owner"]) == ["Repository/shop-repo", "XRepo/shop-1", "Repo/shop"]
    assert "hosts:\n  intercept: [github]" in [fix["snippet"] for fix in incident["fixes"]]

    events = posted_events(kubernetes)
    for kind in ["Repository", "Repo"]:
        assert "spec.forProvider.description" in events[kind]["message"]
        assert f"noopgate explain {incident['id']}" in events[kind]["message"]
    assert "ReconcileLoop" in kubernetes.kubectl("describe", "-n", "sales", "repo", "shop").stdout

    kubernetes.kubectl("delete", "repository", "shop-repo")
    eventually(lambda: not repositories(), "the end of the incident", 60)
    server.stop()
    stored = [path.read_bytes() for path in server.state_dir.rglob("*") if path.is_file()]
    assert any(b"shop-repo" in content for content in stored)
    assert not any(SECRET.encode() in content for content in stored)
    assert SECRET not in json.dumps([incident, events, server.log()])
