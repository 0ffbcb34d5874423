"""Four outages that the guards prevent or report, with real clients."""

import json
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig.authority import Authority
from rig.cloud import Cloud, Handler
from rig.garden import Done, Garden, Pools, shoot
from rig.gke import FakeGke
from rig.hetzner import SERVERS_URL, running_servers
from rig.kubernetes import Kubernetes
from rig.noopgate import Noopgate, Server
from rig.programs import eventually
from rig.tofu import Tofu

StartCloud = Callable[[Handler], Cloud]

POOL = """
provider "google" {
  project      = "lab"
  access_token = "fake"
}
variable "nodes" { default = 5 }
variable "preemptible" { default = false } # changing it replaces the pool

resource "google_container_node_pool" "web" {
  name_prefix = "web-"
  cluster     = "c1"
  location    = "us-central1-a"
  node_count  = var.nodes
  node_config {
    machine_type = "e2-standard-4"
    preemptible  = var.preemptible
  }
  lifecycle { create_before_destroy = true }
}
"""


def said(done: Done) -> str:
    return " ".join((done.stdout + done.stderr).split())


def hold_id(done: Done) -> str:
    found = re.search(r"noopgate approve (\w+)", said(done))
    assert done.returncode != 0 and found, said(done)
    return found[1]


def test_a_pool_outlives_a_small_replacement_until_that_has_grown(
    noopgate: Noopgate, start_cloud: StartCloud, tofu: Tofu
) -> None:
    gke = FakeGke()
    cloud = start_cloud(gke)
    through = noopgate.run_prefix(cloud)
    tofu.configure(POOL)
    tofu.apply(through)
    [old] = gke.pools

    held = tofu.apply(through, check=False, nodes="1", preemptible="true")
    assert hold_id(held) and "has under 80% of its capacity" in said(held)
    assert cloud.count("DELETE") == 0
    state = json.loads((tofu.folder / "terraform.tfstate").read_text())
    instances = state["resources"][0]["instances"]
    assert [it["attributes"]["name"] for it in instances if "deposed" in it] == [old]

    tofu.apply(through, nodes="4", preemptible="true")
    assert old not in gke.pools and len(gke.pools) == 1


def test_a_held_pool_delete_survives_a_crash_and_passes_once_approved(
    noopgate: Noopgate, start_cloud: StartCloud, tofu: Tofu
) -> None:
    gke = FakeGke()
    server = noopgate.serve(start_cloud(gke))
    tofu.configure(POOL)
    tofu.apply(server.client_env())

    def shrink() -> Done:
        return tofu.apply(server.client_env(), check=False, nodes="1", preemptible="true")

    hold = hold_id(shrink())
    assert server.calls(verdict="held") == 1, "the provider retried the refusal"
    server.kill()
    server.start()
    assert hold_id(shrink()) == hold

    server.cli("approve", hold, "--reason", "the load has moved")
    assert shrink().returncode == 0
    assert len(gke.pools) == 1
    assert "the load has moved" in server.log()
    assert server.incidents("held_change") == []


def test_a_well_sized_replacement_an_allowed_one_and_a_destroy_pass(
    noopgate: Noopgate, start_cloud: StartCloud, tofu: Tofu
) -> None:
    gke = FakeGke()
    cloud = start_cloud(gke)
    through = noopgate.run_prefix(cloud)
    tofu.configure(POOL)
    tofu.apply(through)
    tofu.apply(through, preemptible="true")
    tofu.apply(noopgate.run_prefix(cloud, flags=["--allow=replacement:web-*"]), nodes="1")
    tofu.run(through, "destroy", "-auto-approve")
    assert gke.pools == {} and cloud.count("DELETE") == 3


@pytest.fixture(scope="module")
def garden(kubernetes: Kubernetes, authority: Authority) -> Garden:
    return Garden(kubernetes, authority)


@pytest.fixture
def webhook(garden: Garden, noopgate: Noopgate) -> Iterator[Server]:
    yield garden.guard(noopgate)
    garden.kubectl("delete", "validatingwebhookconfiguration", "noopgate")


def test_a_renamed_worker_group_is_refused_until_it_is_confirmed(
    garden: Garden, webhook: Server
) -> None:
    apply = garden.kubernetes.apply
    apply(shoot("edp", "edp-g-pe1"))
    refused = apply(shoot("edp", "default"), check=False)
    assert hold_id(refused) and "noopgate/confirm-removal: edp-g-pe1" in refused.stderr
    assert [it["resource"] for it in webhook.incidents()] == ["kubernetes/Shoot/default/edp"]
    assert hold_id(apply(shoot("edp", "default", {"noopgate/confirm-removal": "edp"}), check=False))

    apply(shoot("edp", "default", {"noopgate/confirm-removal": "edp-g-pe1"}))
    assert webhook.incidents() == []

    webhook.kill()
    assert apply(shoot("edp", "fails-open"), check=False).returncode == 0


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_machine_deployments_roll_one_at_a_time_and_not_while_frozen(
    garden: Garden, webhook: Server, version: str
) -> None:
    pools = Pools(garden, f"prod-{version}", version)
    webhook.cli("freeze", "prod-*", "--for=1h", "--reason=Rancher upgrade")
    for pool in Pools.NAMES:
        assert "frozen" in pools.update(pool).stderr
    webhook.cli("freeze", "prod-*", "--lift")

    assert pools.update("worker", "--dry-run=server").returncode == 0
    with ThreadPoolExecutor() as threads:
        answers = dict(zip(Pools.NAMES, threads.map(pools.update, Pools.NAMES), strict=True))
    [first] = [pool for pool, answer in answers.items() if answer.returncode == 0]
    second, third = (pool for pool in Pools.NAMES if pool != first)
    assert f'"{pools.cluster}-{first}" is still rolling' in answers[second].stderr

    pools.report(first, generation=2, machines=4, current=1)
    assert hold_id(pools.update(second))
    pools.report(first, generation=2)
    assert pools.update(second).returncode == 0
    assert hold_id(pools.update(third))
    pools.report(second, generation=2)
    assert pools.update(third).returncode == 0
    assert webhook.incidents() == []


def test_a_server_with_no_memory_of_a_broken_rollout_admits_only_its_repair(
    garden: Garden, noopgate: Noopgate
) -> None:
    pools = Pools(garden, "broken", "v1beta2")
    assert pools.update("worker", template="bad").returncode == 0
    pools.report("worker", generation=2, current=1, available=2)

    server = garden.guard(noopgate)
    assert hold_id(pools.update("etcd"))
    server.cli("freeze", "broken", "--for=1h")
    pools.report("control", generation=1, available=0)
    assert pools.update("control", template="mended").returncode == 0
    assert pools.update("worker", template="mended").returncode == 0


def test_a_dead_node_names_its_missing_taint_and_its_delete_is_never_held(
    garden: Garden, noopgate: Noopgate, start_cloud: StartCloud
) -> None:
    def add_node(number: int, ready: str, cordoned: bool = False) -> None:
        since = "2020-01-01T00:00:00Z"
        node = {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": f"prod-worker-{number}"},
            "spec": {"providerID": f"hcloud://{number}", "unschedulable": cordoned},
            "status": {
                "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": since}]
            },
        }
        garden.kubernetes.apply(json.dumps(node))

    def delete(number: int) -> int:
        return client.delete(f"{SERVERS_URL}/{number}").status_code

    def summaries() -> list[str]:
        return [it["cause"]["summary"] for it in server.incidents("stalled_repair")]

    add_node(2, "True")
    add_node(4, "True", cordoned=True)
    flags = ["--watch-nodes", f"--kubeconfig={garden.kubeconfig}"]
    server = noopgate.serve(start_cloud(running_servers(4)), 'protect: ["prod-*"]', flags)
    client = server.session()
    add_node(3, "Unknown")
    [summary] = eventually(summaries, "the incident")
    assert "prod-worker-3" in summary
    assert "node.kubernetes.io/unreachable:NoExecute is missing" in summary

    client.get(SERVERS_URL)
    assert [delete(1), delete(2), delete(3)] == [200, 403, 200]
    eventually(lambda: delete(4) == 200, "the empty, cordoned node to count as drained")

    garden.kubectl("taint", "node", "prod-worker-3", "node.kubernetes.io/unreachable:NoExecute")
    eventually(lambda: "missing" not in summaries()[0], "the incident to see the taint")
    garden.kubectl("delete", "node", "prod-worker-3")
    eventually(lambda: not summaries(), "the incident to resolve")
