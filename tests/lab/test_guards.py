"""Guards with a real AWS SDK, across replicas and behind a real API server, and their commands."""

import json
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import boto3
import pytest
import requests
from botocore.config import Config
from botocore.exceptions import ClientError

from rig.authority import Authority
from rig.cloud import Cloud, Handler
from rig.garden import Garden, Pools, presenting_certificate, shoot
from rig.gke import CLUSTER_URL, FakeGke
from rig.hetzner import SERVERS_URL, running_servers
from rig.kubernetes import Kubernetes
from rig.noopgate import Noopgate, Server
from rig.programs import eventually
from rig.valkey import Valkey

StartCloud = Callable[[Handler], Cloud]


def test_two_replicas_share_one_budget_and_keep_its_holds_without_their_store(
    noopgate: Noopgate, start_cloud: StartCloud, valkey: Valkey, tmp_path: Path
) -> None:
    cloud = start_cloud(running_servers(20))
    key = tmp_path / "fingerprint.key"
    key.write_text(secrets.token_hex(32))
    flags = [f"--store={valkey.url}", f"--fingerprint-key={key}"]
    replicas = [noopgate.serve(cloud, 'protect: ["prod-*"]', flags) for _ in range(2)]
    replicas[0].session().get(SERVERS_URL)

    def delete(number: int) -> int:
        return replicas[number % 2].session().delete(f"{SERVERS_URL}/{number}").status_code

    with ThreadPoolExecutor(20) as threads:
        statuses = list(threads.map(delete, range(1, 21)))
    assert sorted(statuses) == [200] + [403] * 19

    approved, held = [n for n, status in enumerate(statuses, 1) if status == 403][:2]
    refusal = replicas[approved % 2].session().delete(f"{SERVERS_URL}/{approved}")
    other = replicas[(approved + 1) % 2]
    hold = refusal.headers["x-noopgate-incident"]
    eventually(lambda: other.cli("approve", hold, check=False).returncode == 0, "the approval")
    assert delete(approved) == 200

    valkey.kill()
    assert delete(held) == 403
    assert cloud.count("DELETE") == 2


def test_approvals_and_freezes_are_given_listed_audited_and_ended(
    noopgate: Noopgate, start_cloud: StartCloud
) -> None:
    gke = FakeGke()
    gke.add_pool("web")
    server = noopgate.serve(start_cloud(gke))
    client, pool = server.session(), f"{CLUSTER_URL}/nodePools/web"
    client.get(pool)

    def listed(command: str) -> list[str]:
        return [order["cluster"] for order in json.loads(server.cli(command, "--json").stdout)]

    server.cli("freeze", "clusters/c*", "--reason", "upgrade \x1b[2J")
    assert "\x1b" not in server.cli("freeze").stdout
    assert client.delete(pool).headers["x-noopgate"] == "held"
    server.cli("approve", "--cluster=c1", "--resource=batch", "--for=10m")
    assert client.delete(pool).headers["x-noopgate"] == "held"
    server.cli("approve", "--cluster=c1", "--resource=web")
    assert client.delete(pool).ok
    assert (listed("freeze"), listed("approve")) == (["clusters/c*"], ["c1", "c1"])

    server.cli("freeze", "clusters/c*", "--lift")
    server.cli("approve", "--cluster=c1", "--revoke")
    assert listed("freeze") == listed("approve") == []
    lines = [json.loads(line) for line in server.log().splitlines()]
    actions = {line["action"] for line in lines if line.get("event") == "audit"}
    assert actions >= {"froze", "held", "approved", "let through", "thawed", "revoked"}

    assert "no incident" in server.cli("approve", "0123456789ab", check=False).stderr
    assert "none is in force" in server.cli("freeze", "c1", "--lift", check=False).stderr
    for body in [{}, {"cluster": "", "for": "1h"}, {"cluster": "c1", "for": "0s"}, {"for": 3}]:
        assert server.api("POST", "/api/v1/freezes", body).status_code == 400


def aws_client(server: Server, service: str) -> Any:
    config = Config(region_name="us-east-1", proxies={"https": server.proxy_url})
    return boto3.client(service, config=config, verify=str(server.bundle))


def test_boto3_reports_a_held_batch_of_instances_and_does_not_retry_it(
    noopgate: Noopgate, moto: Cloud
) -> None:
    server = noopgate.serve(moto, 'protect: ["prod-*"]')
    ec2 = aws_client(server, "ec2")
    tag = {"Key": "kubernetes.io/cluster/prod-a", "Value": "owned"}
    tags = [{"ResourceType": "instance", "Tags": [tag]}]
    made = ec2.run_instances(ImageId="ami-1", MinCount=3, MaxCount=3, TagSpecifications=tags)
    ids = [instance["InstanceId"] for instance in made["Instances"]]
    ec2.describe_instances(InstanceIds=ids)

    with pytest.raises(ClientError, match=r"UnauthorizedOperation.*machine_deletes: at most 1"):
        ec2.terminate_instances(InstanceIds=ids)
    assert server.calls(verdict="held") == 1
    ec2.stop_instances(InstanceIds=ids[1:])
    ec2.describe_instances(Filters=[{"Name": "tag-key", "Values": [tag["Key"]]}])
    ec2.terminate_instances(InstanceIds=ids)


def test_boto3_reports_a_held_node_group_until_its_replacement_has_grown(
    noopgate: Noopgate, moto: Cloud
) -> None:
    eks = aws_client(noopgate.serve(moto), "eks")
    role = "arn:aws:iam::123456789012:role/nodes"
    eks.create_cluster(name="c1", roleArn=role, resourcesVpcConfig={})

    def group(name: str) -> dict[str, str]:
        return {"clusterName": "c1", "nodegroupName": name}

    def size(nodes: int) -> dict[str, int]:
        return {"minSize": 1, "maxSize": 10, "desiredSize": nodes}

    for name, nodes in [("old", 10), ("new", 2)]:
        eks.create_nodegroup(**group(name), nodeRole=role, subnets=["s"], scalingConfig=size(nodes))
        eks.describe_nodegroup(**group(name))
    with pytest.raises(ClientError, match=r"AccessDeniedException.*under 80% of its capacity"):
        eks.delete_nodegroup(**group("old"))

    eks.update_nodegroup_config(**group("new"), scalingConfig=size(8))
    eks.describe_nodegroup(**group("new"))
    eks.delete_nodegroup(**group("old"))


@pytest.fixture(scope="module")
def client_ca(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    return Authority(tmp_path_factory.mktemp("client-ca"), "API servers")


@pytest.fixture(scope="module")
def garden(
    tmp_path_factory: pytest.TempPathFactory, authority: Authority, client_ca: Authority
) -> Iterator[Garden]:
    folder = tmp_path_factory.mktemp("garden")
    cluster = Kubernetes(folder, authority, [presenting_certificate(folder, client_ca)])
    try:
        cluster.wait_until_ready()
        yield Garden(cluster, authority)
    finally:
        cluster.stop()


@pytest.fixture
def webhook(garden: Garden, noopgate: Noopgate, client_ca: Authority) -> Server:
    flags = [f"--webhook-client-ca={client_ca.certificate}", "--webhook-allow-source=127.0.0.1"]
    return garden.guard(noopgate, 'protect: ["prod-*"]', flags)


def only_hold(server: Server) -> str:
    [incident] = server.incidents("held_change")
    return str(incident["id"])


def test_the_webhook_hears_the_api_server_and_no_caller_without_its_certificate(
    garden: Garden, webhook: Server, authority: Authority
) -> None:
    garden.kubernetes.apply(shoot("heard", "a"))
    assert "noopgate held" in garden.kubernetes.apply(shoot("heard", "b"), check=False).stderr
    with pytest.raises(requests.ConnectionError):
        requests.post(garden.url, json={}, verify=str(authority.certificate), timeout=30)
    eventually(lambda: "refused a caller" in webhook.log(), "the log to name the caller")


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_a_protected_deployment_is_neither_scaled_to_zero_nor_deleted(
    garden: Garden, webhook: Server, version: str
) -> None:
    pools = Pools(garden, f"prod-{version}", version)
    assert pools.run("scale", "worker", "--replicas=1").returncode == 0
    assert "to zero" in pools.run("scale", "worker", "--replicas=0").stderr
    webhook.cli("approve", only_hold(webhook))
    assert pools.run("scale", "worker", "--replicas=0").returncode == 0
    assert pools.run("delete", "worker").returncode == 0

    assert "still has machines" in pools.run("delete", "etcd").stderr
    everything = f"/apis/cluster.x-k8s.io/{version}/namespaces/default/machinedeployments"
    selected = f"{everything}?fieldSelector=metadata.name={pools.cluster}-etcd"
    assert "still has machines" in garden.kubectl("delete", "--raw", selected, check=False).stderr
    pools.run("annotate", "etcd", f"noopgate/confirm-removal={pools.cluster}-etcd")
    assert pools.run("delete", "etcd").returncode == 0


def test_a_protected_cluster_and_its_deployments_go_with_one_approval(
    garden: Garden, webhook: Server
) -> None:
    garden.kubernetes.apply(shoot("prod-shoot", "a"))
    refused = garden.kubectl("delete", "shoot", "prod-shoot", check=False)
    assert "protected_delete" in refused.stderr
    webhook.cli("approve", only_hold(webhook))
    garden.kubectl("delete", "shoot", "prod-shoot")

    pools = Pools(garden, "prod-old", "v1beta2")
    cluster = {"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster"}
    garden.kubernetes.apply(json.dumps(cluster | {"metadata": {"name": pools.cluster}}))
    refused = garden.kubectl("delete", "cluster", pools.cluster, check=False)
    assert "protected_delete" in refused.stderr
    webhook.cli("approve", only_hold(webhook))
    garden.kubectl("delete", "cluster", pools.cluster)
    assert [pools.run("delete", pool).returncode for pool in Pools.NAMES] == [0, 0, 0]


def test_a_controller_that_sends_a_dry_run_first_gets_an_id_that_can_be_approved(
    garden: Garden, webhook: Server
) -> None:
    pools = Pools(garden, "gitops", "v1beta2")
    assert pools.update("etcd").returncode == 0
    refused = pools.update("worker", "--dry-run=server", "--field-manager=capi-topology")
    hold = only_hold(webhook)
    assert refused.returncode != 0 and f"noopgate approve {hold}" in refused.stderr

    flux = "--field-manager=kustomize-controller"
    warned = pools.update("worker", "--dry-run=server", flux)
    assert warned.returncode == 0 and f"noopgate approve {hold}" in warned.stderr
    assert pools.update("worker", flux).returncode != 0

    webhook.cli("approve", hold)
    assert pools.update("worker", "--dry-run=server").returncode == 0
    assert pools.update("worker").returncode == 0
