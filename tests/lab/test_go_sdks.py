"""The Go SDKs of AWS, Azure and Google accept made-up successes, operations, throttles and holds."""

import re
from collections.abc import Callable
from pathlib import Path

import boto3
import pytest
from botocore.config import Config

from clients.aws_settings import SETTINGS
from rig.cloud import Cloud, Handler
from rig.gke import FakeGke
from rig.go_clouds import NAME, FakeAks, FakeGoogleServices, gke_over_grpc, with_eks_updates
from rig.go_sdk import GoSetting, Outcome
from rig.moto import MOTO_QUIRKS
from rig.noopgate import QUICK_LOOPS, Clouds, Noopgate, Server
from rig.programs import eventually

AWS = ["sns", "sqs", "eks", "route53", "cloudwatch"]
AZURE = ["aks", "aks-tags"]
GOOGLE = ["gke", "gke-grpc", "sql", "dns-zone", "dns-record", "pubsub", "certificate-map"]
ANSWERED_WITH_THE_RESOURCE = [*AZURE, "pubsub", "certificate-map"]

Connect = Callable[[str], tuple[Server, GoSetting]]


@pytest.fixture
def cloud(
    request: pytest.FixtureRequest, api: str, start_cloud: Callable[[Handler], Cloud]
) -> Clouds:
    if api in AWS:
        return start_cloud(with_eks_updates(request.getfixturevalue("moto").handler))
    if not api.startswith("gke"):
        return start_cloud(FakeAks() if api in AZURE else FakeGoogleServices())
    gke = FakeGke()
    gke.operation_status = "RUNNING"
    gke.add_pool(NAME)["config"]["labels"] = {"team": "1"}
    if api == "gke":
        return start_cloud(gke)
    start_grpc = request.getfixturevalue("start_grpc")
    return dict(start_grpc("google.container.v1.ClusterManager", gke_over_grpc(gke)))


@pytest.fixture
def connect(go_sdk_call: Path, noopgate: Noopgate, api: str, cloud: Clouds) -> Connect:
    """Starts noopgate with a policy, and gives the client `go` a setting whose value is 1."""

    def start(policy: str) -> tuple[Server, GoSetting]:
        server = noopgate.serve(cloud, policy)
        id = create_in_aws(server, api) if api in AWS else "c1" if api == "aks-tags" else NAME
        return server, GoSetting(go_sdk_call, server.client_env("go"), api, id)

    return start


def create_in_aws(server: Server, service: str) -> str:
    [setting] = (setting for setting in SETTINGS if setting.service == service)
    config = Config(proxies={"https": server.proxy_url})
    client = boto3.client(service, "us-east-1", config=config, verify=str(server.bundle))
    id = setting.create(client)
    setting.write(client, id, 1)
    return id


@pytest.mark.parametrize("api", AWS + AZURE + GOOGLE)
def test_a_made_up_success_and_its_operation_are_accepted(connect: Connect, api: str) -> None:
    server, setting = connect(QUICK_LOOPS + MOTO_QUIRKS)

    def suppressed_write() -> Outcome | None:
        written = setting.do("read", "write=1")
        return written if written.verdicts[0] == "suppressed" else None

    # The fakes know only their own operations, so a made-up one that reached them would fail.
    written = eventually(suppressed_write, "the loop to be suppressed")
    assert written.value == ("1" if api in ANSWERED_WITH_THE_RESOURCE else "")

    assert setting.do("read", "write=2").verdicts[0] == "forwarded"
    assert setting.do("read").value == "2"
    assert server.calls(verdict="throttled") == 0


def first_throttled(setting: GoSetting) -> Outcome:
    def throttled_write() -> Outcome | None:
        read, written = setting.attempt("read", "write=2")
        return written if not read.error and written.verdicts[0] == "throttled" else None

    return eventually(throttled_write, "a write to be throttled")


ONE_CALL_A_SECOND = "limits: [{ match: { client: go }, rate: 1/s, burst: 1, max_wait: 0s }]"


@pytest.mark.parametrize("api", [*AWS, "aks"])
def test_a_throttled_write_is_retried_and_arrives(connect: Connect, api: str) -> None:
    _, setting = connect(ONE_CALL_A_SECOND)
    written = first_throttled(setting)
    assert written.error == "" and "forwarded" in written.verdicts
    assert setting.do("read").value == "2"


@pytest.mark.parametrize(
    ("api", "code"),
    [
        ("gke", "429 rateLimitExceeded"),
        ("certificate-map", "429 rateLimitExceeded"),
        ("gke-grpc", "ResourceExhausted"),
    ],
)
def test_googles_clients_leave_a_throttle_to_their_caller(connect: Connect, code: str) -> None:
    _, setting = connect(ONE_CALL_A_SECOND)
    written = first_throttled(setting)
    assert (written.code, written.verdicts) == (code, ["throttled"])


@pytest.mark.parametrize(
    ("api", "code"),
    [
        ("eks", "AccessDeniedException"),
        ("aks", "RequestDisallowedByPolicy"),
        ("gke", "400 noopgateHold"),
        ("gke-grpc", "FailedPrecondition"),
    ],
)
def test_a_held_delete_is_not_retried_and_finishes_after_approval(
    connect: Connect, code: str
) -> None:
    server, setting = connect("")
    server.cli("freeze", "*")
    _, held = setting.attempt("read", "delete")
    assert (held.code, held.verdicts) == (code, ["held"])

    [hold] = set(re.findall(r"noopgate approve (\w+)", held.error))
    server.cli("approve", hold)
    assert set(setting.do("delete").verdicts) == {"forwarded"}


@pytest.mark.parametrize(
    ("api", "code"),
    [
        ("sns", "AccessDenied"),
        ("sqs", "AccessDeniedException"),
        ("route53", "AccessDenied"),
        ("cloudwatch", "AccessDeniedException"),
        ("certificate-map", "400 noopgateHold"),
    ],
)
def test_a_held_write_is_not_retried_and_arrives_after_the_freeze(
    connect: Connect, code: str
) -> None:
    server, setting = connect("")
    server.cli("freeze", "--client=go")
    _, held = setting.attempt("read", "write=2")
    assert (held.code, held.verdicts) == (code, ["held"])
    assert "noopgate held" in held.error
    assert setting.do("read").value == "1"

    server.cli("freeze", "--client=go", "--lift")
    assert setting.do("write=2", "read").value == "2"
