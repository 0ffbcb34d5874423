"""Real clients under a budget, and the commands for policies and throttles."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import boto3
import jsonschema
import pytest
import yaml
from azure.core.credentials import AccessToken
from azure.mgmt.compute import ComputeManagementClient
from botocore.config import Config

from rig.cloud import Cloud, Handler, Response
from rig.gke import CLUSTER_URL, FakeGke
from rig.noopgate import Noopgate
from rig.programs import BINARY, PROJECT, run
from rig.tofu import Tofu

TIGHT = "limits: [{ rate: 2/s, burst: 1, max_wait: 0s }]"

TOPICS = """
provider "aws" { region = "us-east-1" }
resource "aws_sns_topic" "topic" {
  count = 2
  name  = "topic-${count.index}"
}
"""


class FixedToken:
    def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        return AccessToken("lab-token", 2**32)


@pytest.mark.parametrize("retry_mode", ["standard", "legacy"])
def test_boto3_retries_a_made_up_throttle_in_each_protocol(
    noopgate: Noopgate, moto: Cloud, retry_mode: str
) -> None:
    server = noopgate.serve(
        moto, policy="limits: [{ per: [service], rate: 4/s, burst: 1, max_wait: 0s }]"
    )
    retries = {"mode": retry_mode, "max_attempts": 10}
    config = Config(proxies={"https": server.proxy_url}, retries=retries)
    lists = {
        "ec2": "describe_vpcs",
        "sns": "list_topics",
        "sqs": "list_queues",
        "eks": "list_clusters",
        "route53": "list_hosted_zones",
    }
    for service, operation in lists.items():
        client = boto3.client(service, "us-east-1", config=config, verify=str(server.bundle))
        attempts = (getattr(client, operation)()["ResponseMetadata"] for _ in range(20))
        assert any(attempt["RetryAttempts"] for attempt in attempts), service
        assert server.calls(service=service, verdict="throttled") > 0


def test_the_aws_provider_retries_a_made_up_throttle_and_finishes(
    noopgate: Noopgate, moto: Cloud, tofu: Tofu
) -> None:
    server = noopgate.serve(moto, policy=TIGHT)
    tofu.configure(TOPICS)
    assert "2 added" in tofu.apply(server.client_env()).stdout
    assert server.calls(verdict="throttled") > 0


def test_azures_sdk_retries_a_made_up_throttle_and_never_sees_an_empty_list(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud]
) -> None:
    cloud = start_cloud(lambda _: Response.json({"value": [{"name": "vm1", "location": "x"}]}))
    server = noopgate.serve(cloud, policy=TIGHT)
    through: Any = {"proxies": {"https": server.proxy_url}, "connection_verify": str(server.bundle)}
    client: Any = ComputeManagementClient(FixedToken(), "subscription", **through)
    for _ in range(4):
        assert [machine.name for machine in client.virtual_machines.list("rg")] == ["vm1"]
    assert cloud.count("GET") == 4
    assert server.calls(verdict="throttled") > 0


def test_a_throttle_outlasts_a_crash_until_it_is_lifted(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud]
) -> None:
    server = noopgate.serve(start_cloud(FakeGke()), policy="queue: { max_wait: 0s }")

    def statuses(client: str) -> list[int]:
        return [server.session(client).get(CLUSTER_URL).status_code for _ in range(2)]

    assert statuses("noisy") == [200, 200]
    assert "exactly this name" in server.cli("throttle", "--client=nosy").stdout
    server.cli("throttle", "--client=nosy", "--lift")
    shown = server.cli("throttle", "--client=noisy", "--for=1h", "--rate=1/m", "--reason=loops")
    assert re.fullmatch(r"CLIENT .*\nnoisy +1/m .* loops\n", shown.stdout)

    server.kill()
    server.start()
    assert (statuses("noisy"), statuses("other")) == ([200, 429], [200, 200])
    [listed] = json.loads(server.cli("throttle", "--json").stdout)["throttles"]
    assert (listed["client"], listed["rate"]) == ("noisy", "1/m")

    assert server.cli("throttle", "--client=noisy", "--lift").stdout == "No throttles.\n"
    assert statuses("noisy") == [200, 200]
    assert "not throttled" in server.cli("throttle", "--client=noisy", "--lift", check=False).stderr
    for body in [{}, {"client": "a", "for": "0s"}, {"client": "a", "rate": "fast"}]:
        assert server.api("POST", "/api/v1/throttles", body).status_code == 400


def test_policy_check_and_the_schema_agree(tmp_path: Path) -> None:
    schema = json.loads(run([BINARY, "policy", "schema"]).stdout)
    good = [PROJECT / f"policies/{name}.yaml" for name in ["default", "observe", "production"]]
    for file in [*good, PROJECT / "tests/policy/example.yaml"]:
        assert ": ok" in run([BINARY, "policy", "check", file]).stdout
        jsonschema.validate(yaml.safe_load(file.read_text()), schema)

    (tmp_path / "bad.yaml").write_text("loops:\n  setle: 1s\n")
    refused = run([BINARY, "policy", "check", tmp_path / "bad.yaml"], check=False)
    assert (refused.returncode, "line 2" in refused.stderr) == (1, True)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"loops": {"setle": "1s"}}, schema)
