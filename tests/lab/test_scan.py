"""`noopgate scan` on a real API server, and its patches on a real managed reconciler."""

import json
import shlex
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from rig.cloud import Cloud
from rig.gke import FakeGke, Json
from rig.go_controller import (
    DROPPED_DISK_TYPE,
    KINDS,
    REORDERED_SCOPES,
    SORTED_SCOPES,
    GoController,
    Kind,
)
from rig.kubernetes import Kubernetes
from rig.noopgate import Noopgate
from rig.programs import BINARY, free_port, run
from rig.stand_ins import create_looping, install_kind, service_account

GROUP, COMPOSITES = "edge.acme.upbound.io", "platform.example.org"
SECRET = "hunter2"


def scan(kubeconfig: Path, *flags: str) -> subprocess.CompletedProcess[str]:
    return run([BINARY, "scan", f"--kubeconfig={kubeconfig}", *flags], check=False)


def loops_of(name: str, kubeconfig: Path, *flags: str) -> list[Json]:
    done = scan(kubeconfig, "--json", *flags)
    assert done.returncode in (0, 1), done.stderr
    return [it for it in json.loads(done.stdout)["incidents"] if it["owner"]["name"] == name]


def run_as_printed(kubernetes: Kubernetes, fix: Json) -> None:
    """The API server only warns of a field that the CRD lacks, so a warning fails too."""
    program, *arguments = shlex.split(fix["snippet"])
    assert program == "kubectl"
    kubernetes.kubectl(*arguments, "--warnings-as-errors")


def firewall(name: str, settings: Json, **metadata: Any) -> Json:
    kind = {"apiVersion": f"{GROUP}/v1", "kind": "Firewall"}
    return kind | {"metadata": {"name": name, **metadata}, "spec": {"forProvider": settings}}


@pytest.fixture
def firewalls(kubernetes: Kubernetes) -> Kubernetes:
    install_kind(kubernetes, GROUP, "Firewall", ["v1"], "Cluster", ["managed"])
    return kubernetes


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_each_patch_ends_its_loop(
    kubernetes: Kubernetes,
    go_controller: GoController,
    noopgate: Noopgate,
    gke: FakeGke,
    gke_cloud: Cloud,
    kind: Kind,
) -> None:
    gke.pools.clear()
    gke.dropped_config = {"diskType"}
    # The proxy is only the way to the fake cloud.
    go_controller.start(noopgate.serve(gke_cloud, "mode: bypass").client_env())
    faults: dict[str, Json] = {"reordered": REORDERED_SCOPES, "dropped": DROPPED_DISK_TYPE}
    healthy: Json = {"imageType": "COS_CONTAINERD", "oauthScopes": SORTED_SCOPES}
    pools = go_controller.create_all(kind, faults | {"healthy": healthy})

    for name, field in {"reordered": "oauthScopes", "dropped": "diskType"}.items():
        go_controller.wait_until(partial(loops_of, name, kubernetes.kubeconfig), name)
        [loop] = loops_of(name, kubernetes.kubeconfig)
        assert loop["cause"]["field"] == f"spec.forProvider.nodeConfig.{field}"
        run_as_printed(kubernetes, loop["fixes"][0])
    assert loops_of("healthy", kubernetes.kubeconfig) == []

    def updates_in_some_passes() -> int:
        reads, updates = gke_cloud.count("GET"), gke_cloud.count("PUT")
        go_controller.wait_until(lambda: gke_cloud.count("GET") > reads + 15, "more passes")
        return gke_cloud.count("PUT") - updates

    updates_in_some_passes()
    assert updates_in_some_passes() == 0
    assert all(pool.is_healthy() for pool in pools)


def test_a_patch_can_copy_and_remove_hidden_values(firewalls: Kubernetes) -> None:
    def rules(**more: Any) -> Json:
        return {"rule": [{"port": 1, "description": SECRET}, {"port": 2, **more}]}

    for name, wanted, kept in [
        ("copied", rules(userData="old"), rules(userData=SECRET)),
        ("removed", rules(options={"captcha": {}}), rules()),
    ]:
        create_looping(firewalls, firewall(name, wanted), {"atProvider": kept})
        [loop] = loops_of(name, firewalls.kubeconfig)
        assert SECRET not in json.dumps(loop)
        run_as_printed(firewalls, loop["fixes"][0])
        patched = json.loads(firewalls.kubectl("get", "firewall", name, "-ojson").stdout)
        assert patched["spec"]["forProvider"] == kept


def test_a_namespace_shows_the_loops_of_its_claims(firewalls: Kubernetes) -> None:
    install_kind(firewalls, COMPOSITES, "XEdge", ["v1"], "Cluster", ["composite"])
    types = {"apiVersion": f"{COMPOSITES}/v1", "kind": "XEdge"}
    claim = types | {"kind": "Edge", "name": "shop", "namespace": "sales"}
    firewalls.apply(json.dumps(types | {"metadata": {"name": "x1"}, "spec": {"claimRef": claim}}))
    parent = types | {"name": "x1", "uid": "1", "controller": True}
    manifest = firewall("composed", {"port": 1}, ownerReferences=[parent])
    create_looping(firewalls, manifest, {"atProvider": {"port": 2}})

    text = scan(firewalls.kubeconfig, "-n", "sales").stdout
    assert "Firewall composed, part of XEdge x1, part of Edge sales/shop" in text
    assert scan(firewalls.kubeconfig, "-n", "other").returncode == 0


def test_it_says_which_permission_is_missing(firewalls: Kubernetes) -> None:
    create_looping(firewalls, firewall("guarded", {"port": 1}), {"atProvider": {"port": 2}})
    events = {"apiGroups": [""], "resources": ["events"], "verbs": ["list"]}
    objects = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get"]}

    done = scan(service_account(firewalls, "no-events", [objects]))
    assert (done.returncode, "no permission to list events" in done.stderr) == (2, True)

    done = scan(service_account(firewalls, "no-objects", [events]))
    assert (done.returncode, "Firewall guarded" in done.stdout) == (1, True)
    assert f"no permission to get firewalls.{GROUP}" in done.stderr

    # Nothing but Events is ever listed.
    enough = service_account(firewalls, "enough", [events, objects])
    assert loops_of("guarded", enough)[0]["cause"]["field"] == "spec.forProvider.port"
    assert scan(enough).stderr == ""


def test_it_says_when_the_cluster_does_not_answer(kubernetes: Kubernetes, tmp_path: Path) -> None:
    done = scan(kubernetes.kubeconfig_for("stranger", "not-a-token"))
    assert (done.returncode, "does not accept" in done.stderr) == (2, True)

    elsewhere = tmp_path / "kubeconfig"
    closed = f"https://127.0.0.1:{free_port()}"
    elsewhere.write_text(kubernetes.kubeconfig.read_text().replace(kubernetes.url, closed))
    done = scan(elsewhere)
    assert (done.returncode, "cannot reach the cluster" in done.stderr) == (2, True)
