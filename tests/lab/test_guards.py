"""Guards with a real AWS SDK and across replicas, and the commands that approve and freeze."""

import json
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from rig.cloud import Cloud, Handler
from rig.gke import CLUSTER_URL, FakeGke
from rig.hetzner import SERVERS_URL, running_servers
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
